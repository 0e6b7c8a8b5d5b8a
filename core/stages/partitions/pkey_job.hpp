#pragma once

#include <memory>
#include <unordered_map>
#include <vector>

#include "core/fabric/scheduling/node_job.hpp"
#include "core/stages/partitions/pkey_tables.hpp"

namespace weft {

/// What the P_Key tables of ports are known to hold, across sweeps.
class ShadowPKeys {
 public:
  struct Table {
    PKeyLayout keys;
    bool known = false;
    /// The sweep whose topology it was last checked against.
    Generation generation = 0;
  };

  /// A node's tables by port number. Those that may have been lost since are made unknown.
  std::vector<Table>& check(const Topology& topology, NodeIndex index, Generation generation);
  void forget_all() { nodes_.clear(); }
  /// Drops the tables of nodes that have left the fabric.
  void keep_only(const Topology& topology);

 private:
  std::unordered_map<Guid, std::vector<Table>> nodes_;
};

/// Programs the P_Key tables of end ports and of the switch ports that face them. It reads the
/// tables that the shadow table does not know, and then writes the blocks that differ.
class PKeyJob : public SmpJob {
 public:
  /// `generation` is that of the sweep that made the topology. The shadow table outlives the job.
  PKeyJob(std::shared_ptr<const Topology> topology, std::shared_ptr<const PKeyTables> tables,
          Generation generation, ShadowPKeys& shadow);
  /// Reads and mends the tables of some nodes, whatever the shadow table knows. It has no
  /// `programmed`.
  PKeyJob(std::shared_ptr<const Topology> topology, std::shared_ptr<const PKeyTables> tables,
          Generation generation, ShadowPKeys& shadow, std::span<const NodeIndex> audited);
  ~PKeyJob() override;

  void produce(std::vector<SmpRequest>& requests, std::size_t room) override;
  void absorb(const SmpResult& result) override;

  /// A port among the failures may hold keys that it should not: it must not be activated.
  JobReport report() const;
  /// The tables with each key at the index that it has on its port. For when the job is over.
  std::shared_ptr<const PKeyTables> programmed() const;

 private:
  class Pass;
  class Reader;
  class Writer;

  std::shared_ptr<const Topology> topology_;
  std::shared_ptr<const PKeyTables> tables_;
  /// By node: its tables in the shadow table, or null if the job leaves it alone.
  std::vector<std::vector<ShadowPKeys::Table>*> held_;
  std::unique_ptr<Reader> reader_;
  std::unique_ptr<Writer> writer_;
  std::size_t reads_outstanding_ = 0;
};

}  // namespace weft
