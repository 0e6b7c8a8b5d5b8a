#pragma once

#include <map>
#include <unordered_map>

#include "core/multicast/group_table.hpp"
#include "core/routing/switch_graph.hpp"
#include "core/scheduling/node_job.hpp"

namespace weft {

/// A switch port by which the packets of an MLID leave.
struct MulticastExit {
  SwitchIndex at;
  PortNumber port;

  auto operator<=>(const MulticastExit&) const = default;
};

/// What the multicast tables of switches should hold, and which blocks are not known to hold it.
/// Only blocks that are not all zero take room.
class MulticastTables {
 public:
  static constexpr unsigned block_size = std::tuple_size_v<MftBlock>;

  /// Turns to the switches of a new sweep. The tables of new and rebooted ones are unknown.
  /// Every MLID must then be `set` again.
  void bind(std::shared_ptr<const SwitchGraph> graph, Generation generation);
  /// Replaces the ports of an MLID on all switches.
  void set(Lid mlid, std::vector<MulticastExit> exits);
  /// One more than the offset of the highest MLID that has ports.
  std::size_t mlid_span() const { return masks_.size(); }

  /// The job that writes the blocks that are due; null if none is. Unknown tables are written up
  /// to the block of the MLID before `mlid_span`, to clear what an earlier SM left there. Nothing
  /// may be bound or set while it runs; a job that is abandoned leaves its blocks due.
  std::shared_ptr<NodeJob> job(std::size_t mlid_span);

  /// The blocks of a switch that Weft manages, each with one mask for 16 ports.
  unsigned block_count(SwitchIndex at) const { return bound_[at]->block_count(); }
  unsigned position_count(SwitchIndex at) const { return bound_[at]->positions; }
  MftBlock block(SwitchIndex at, unsigned block, unsigned position) const;

 private:
  class Writer;

  struct Table {
    /// By slot, which is the block times `positions`, plus the position.
    std::map<std::uint32_t, MftBlock> blocks;
    std::vector<bool> due;
    bool any_due = false;
    unsigned positions = 1;
    unsigned capacity_in_blocks = 0;
    Generation generation = 0;

    unsigned block_count() const { return due.size() / positions; }
    void extend(unsigned count);
  };

  /// One MLID's mask at one position of one switch.
  struct Mask {
    Guid node;
    std::uint8_t position;
    std::uint16_t ports;

    auto operator<=>(const Mask&) const = default;
  };

  void write(Lid mlid, const Mask& mask);

  std::shared_ptr<const SwitchGraph> graph_;
  std::unordered_map<Guid, Table> tables_;
  /// By switch.
  std::vector<Table*> bound_;
  /// By MLID, from the first; each in order.
  std::vector<std::vector<Mask>> masks_;
};

}  // namespace weft
