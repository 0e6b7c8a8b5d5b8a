#pragma once

#include <set>
#include <unordered_map>

#include "core/fabric/scheduling/node_job.hpp"

namespace weft {

/// Whether a device has said no, and not merely that it is busy.
inline bool is_refusal(const SmpResult& result) {
  return result.outcome == SmpOutcome::rejected && (result.status & mad_status::busy) == 0;
}

/// What devices have acknowledged of one kind of table, across sweeps. A node's table is a row of
/// numbered slots, each of one SMP. A slot holds a 64-bit digest of that SMP, or is unknown.
class ShadowTable {
 public:
  /// By slot, where 0 means unknown. A switch has thousands of slots with a few different contents,
  /// so each digest is stored once.
  class Digests {
   public:
    std::size_t size() const { return places_.size(); }
    /// New slots are unknown.
    void resize(std::size_t count) { places_.resize(count); }
    std::uint64_t operator[](std::uint32_t slot) const { return values_[places_[slot]]; }
    void set(std::uint32_t slot, std::uint64_t digest);
    /// Makes a slot and all later ones unknown.
    void forget_from(std::uint32_t slot) { std::fill(places_.begin() + slot, places_.end(), 0); }

   private:
    void drop_unused();

    std::vector<std::uint16_t> places_;
    std::vector<std::uint64_t> values_{0};
  };

  struct Row {
    Digests digests;
    /// The sweep whose topology the row was last checked against.
    Generation generation = 0;
    /// The slots whose digest is that of a Set which the node has refused.
    std::set<std::uint32_t> refused;
    /// It has refused a Set that overwrites later slots, and gets those one by one.
    bool refuses_overwrite = false;
  };

  /// The digest of a Set: of its attribute and data, and the upper half of its modifier. The slot
  /// implies the lower half. Never 0.
  static std::uint64_t digest(const Smp& smp);

  Row& row(Guid node) { return rows_[node]; }
  /// Makes every slot of a node unknown.
  void forget(Guid node) { rows_.erase(node); }
  void forget_all() { rows_.clear(); }
  /// Makes the slots that were refused unknown, so that they are tried again.
  void forget_refusals();
  /// Drops the rows of nodes that have left the fabric.
  void keep_only(const Topology& topology);

 private:
  std::unordered_map<Guid, Row> rows_;
};

/// Brings one kind of table to its desired state: it sends only the slots that differ from the
/// shadow table, and records what is acknowledged. Slots of a node that rebooted, and of a port
/// whose link went down, count as unknown.
class TableWriter : public NodeJob {
 public:
  /// `generation` is that of the sweep that made the topology. The shadow table outlives the job.
  TableWriter(std::shared_ptr<const Topology> topology, Generation generation, ShadowTable& shadow,
              NodeSelection nodes = {});

 protected:
  /// How many slots a node has. A slot's number must mean the same in every sweep.
  virtual std::uint32_t slot_count(NodeIndex node) const = 0;
  /// The Set that a slot should hold, or nothing to leave it alone.
  virtual std::optional<Step> desired(NodeIndex node, std::uint32_t slot) const = 0;
  /// Whether the fabric can do without the table. A refusal is then no failure, and the same Set is
  /// not sent again.
  virtual bool is_optional() const { return false; }
  /// Whether a slot's Set overwrites the later slots of its node, which must then be sent again.
  virtual bool overwrites_later_slots(NodeIndex /*node*/, std::uint32_t /*slot*/) const {
    return false;
  }
  /// Whether such a Set leaves a later slot as it should be.
  virtual bool is_implied(NodeIndex /*node*/, std::uint32_t /*slot*/) const { return false; }

  /// For when the job is over. Null for a node with no slots, or that was not selected.
  const ShadowTable::Row* row(NodeIndex node) const { return rows_[node]; }

 private:
  std::uint32_t begin_node(NodeIndex node) final;
  std::optional<Step> step(NodeIndex node, std::uint32_t number) final;
  bool finish_step(NodeIndex node, std::uint32_t number, const SmpResult& result) final;

  Generation generation_;
  ShadowTable& shadow_;
  std::vector<ShadowTable::Row*> rows_;
  /// By node: the generation that its row had before this job.
  std::vector<Generation> checked_;
  /// By node: this job has sent a Set that overwrites later slots.
  std::vector<bool> overwritten_;
};

}  // namespace weft
