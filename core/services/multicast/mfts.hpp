#pragma once

#include <map>
#include <unordered_map>

#include "core/fabric/discovery/switch_settings.hpp"
#include "core/fabric/scheduling/job_sequence.hpp"
#include "core/services/multicast/group_table.hpp"
#include "core/stages/routing/dumps.hpp"
#include "core/stages/routing/switch_graph.hpp"

namespace weft {

/// A switch port by which the packets of an MLID leave.
struct MulticastExit {
  SwitchIndex at;
  PortNumber port;

  auto operator<=>(const MulticastExit&) const = default;
};

/// What the multicast tables of switches should hold, and which blocks are not known to hold it.
/// Only blocks that are not all zero take room.
class Mfts {
 public:
  static constexpr unsigned block_size = std::tuple_size_v<MftBlock>;

  /// Turns to the switches of a new sweep. The tables of new and rebooted ones are unknown.
  /// Every MLID must then be `set` again. With `use_top`, MulticastFDBTop ends each table after
  /// the blocks that Weft manages; without, it is 0, which switches ignore.
  void bind(std::shared_ptr<const SwitchGraph> graph, Generation generation, bool use_top);
  /// Replaces the ports of an MLID on all switches.
  void set(Lid mlid, std::vector<MulticastExit> exits);
  /// One more than the offset of the highest MLID that has ports.
  std::size_t mlid_span() const { return masks_.size(); }

  /// The job that writes the blocks that are due; null if none is. Unknown tables are
  /// written up to the block of the MLID before `mlid_span`, to clear what an earlier SM left.
  /// Nothing may be bound or set while it runs; a job that is abandoned leaves its blocks due.
  std::shared_ptr<JobSequence> job(std::size_t mlid_span);
  /// Takes the switches to hold all that has been set, as the last master left it. Jobs between
  /// sweeps then read a few blocks of each switch back, and write those that differ.
  void take_on_trust(std::size_t mlid_span);
  /// Has all blocks read back in the same way, since another SM may have written them.
  void doubt_all();
  /// The same for one node, if it is a switch that is bound.
  void doubt(Guid node);
  /// Whether blocks are still to be read back.
  bool has_unread() const;

  /// For the switches that have the field. They are to be written after the blocks.
  MulticastTops tops() const;
  /// The blocks of a switch that Weft manages, each with one mask for 16 ports.
  unsigned block_count(SwitchIndex at) const { return bound_[at]->block_count(); }
  unsigned position_count(SwitchIndex at) const { return bound_[at]->positions; }
  MftBlock block(SwitchIndex at, unsigned block, unsigned position) const;
  /// What the switches should hold, for the dump.
  std::vector<MulticastEntry> entries() const;

 private:
  class Job;
  class BlockWriter;
  class BlockReader;

  struct Table {
    /// By slot, which is the block times `positions`, plus the position.
    std::map<std::uint32_t, MftBlock> blocks;
    std::vector<bool> due;
    bool any_due = false;
    /// The slots that were taken on trust, and have been neither read nor written since.
    std::set<std::uint32_t> unread;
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
  bool use_top_ = true;
  /// The next job is the first since `bind`, and so a stage of that sweep.
  bool in_sweep_ = false;
};

}  // namespace weft
