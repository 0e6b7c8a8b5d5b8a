#pragma once

#include <memory>
#include <set>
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
    /// While it is not known: what the port held before the Sets or Gets that have failed.
    std::optional<PKeyLayout> last_known;
    /// The port has refused `keys`, and the fabric can do without. They are not sent again.
    bool refused = false;
    /// The sweep whose topology it was last checked against.
    Generation generation = 0;
  };

  /// A node's tables by port number, up to the last port that can have one. Those that may have
  /// been lost since are made unknown.
  std::vector<Table>& check(const Topology& topology, NodeIndex index, Generation generation);
  void forget(Guid node) { nodes_.erase(node); }
  void forget_all() { nodes_.clear(); }
  /// Has the tables that were refused tried again.
  void forget_refusals();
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
  /// Reads and mends the tables of some nodes, whatever the shadow table knows, unless they were
  /// refused. It has no `programmed`.
  PKeyJob(std::shared_ptr<const Topology> topology, std::shared_ptr<const PKeyTables> tables,
          Generation generation, ShadowPKeys& shadow, std::span<const NodeIndex> audited);
  /// Programs only the nodes that differ from those of `earlier`, or whose keys differ from those
  /// in `before`, which are its `programmed` tables.
  PKeyJob(const std::shared_ptr<const Topology>& topology,
          const std::shared_ptr<const PKeyTables>& tables, const Topology& earlier,
          std::shared_ptr<const PKeyTables> before, Generation generation, ShadowPKeys& shadow);
  ~PKeyJob() override;

  void produce(std::vector<SmpRequest>& requests, std::size_t room) override;
  void absorb(const SmpResult& result) override;

  /// A port among the failures may hold keys that it should not: it must not be activated. A
  /// refusal is no failure on a switch's port 0, or if the keys keep nobody apart.
  JobReport report() const;
  /// The nodes that Sets were sent to.
  std::set<NodeIndex> written() const;
  /// The tables with what each port holds. For when the job is over.
  std::shared_ptr<const PKeyTables> programmed() const;

 private:
  class Pass;
  class Reader;
  class Writer;

  /// The job works on these nodes, and leaves all others alone.
  PKeyJob(std::shared_ptr<const Topology> topology, std::shared_ptr<const PKeyTables> tables,
          NodeSelection nodes, Generation generation, ShadowPKeys& shadow);

  std::shared_ptr<const Topology> topology_;
  std::shared_ptr<const PKeyTables> tables_;
  /// Says what the nodes hold that the job leaves alone. May be null.
  std::shared_ptr<const PKeyTables> before_;
  /// Lines the ports up with those of `before_`.
  std::optional<TopologyDifference> difference_;
  /// By node: its tables in the shadow table, or null if the job leaves it alone.
  std::vector<std::vector<ShadowPKeys::Table>*> held_;
  NodeSelection nodes_;
  std::unique_ptr<Reader> reader_;
  std::unique_ptr<Writer> writer_;
  std::size_t reads_outstanding_ = 0;
};

}  // namespace weft
