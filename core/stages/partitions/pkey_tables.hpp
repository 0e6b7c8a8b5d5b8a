#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "core/fabric/mad/tables.hpp"
#include "core/fabric/topology/difference.hpp"
#include "core/stages/partitions/partition_config.hpp"
#include "core/stages/partitions/settings.hpp"

namespace weft {

/// A port's P_Key table by index, without the zeros at its end.
using PKeyLayout = std::vector<PKey>;

/// One block of a table.
PKeyBlock block_of(std::span<const PKey> layout, unsigned number);

/// The order in which a path prefers partitions: OpenSM's, by the key's low byte first.
constexpr unsigned preference_of(PKey key) {
  return (raw(key) & 0xffU) << 8 | raw(base_of(key)) >> 8;
}

/// A port that is given more keys than it, or the switch port that faces it, can hold.
struct PKeyOverflow {
  PortIndex end_port = no_port;
  /// The port whose table is too small.
  PortIndex limit = no_port;
  unsigned capacity = 0;
  /// The keys that the end port goes without.
  std::vector<PKey> dropped;
};

/// What a port has said to its P_Key table.
struct HeldKeys {
  /// What it last acknowledged or returned. Null if that is unknown.
  const PKeyLayout* layout = nullptr;
  /// Whether that is what it is to hold.
  bool is_current = false;
  bool refused = false;
};

/// Which keys each port of one topology has. Equal sets are stored once. It never changes.
class PKeyTables {
 public:
  PKeyTables(const Topology& topology, std::shared_ptr<const PartitionConfig> config,
             const PartitionSettings& settings);
  /// The same tables for a topology with the same indices, in which these nodes have changed.
  PKeyTables revised(const Topology& topology, const NodeSelection& changed) const;
  /// See `SharedArray::shares_with`.
  bool shares_with(const PKeyTables& other, PortIndex port) const {
    return ports_.shares_with(other.ports_, port);
  }

  const PartitionConfig& config() const { return *config_; }
  const PartitionSettings& settings() const { return settings_; }
  /// The partition of a key, whatever its membership bit, or null.
  const Partition* partition(PKey key) const {
    const auto index = partition_index_[raw(base_of(key))];
    return index < config_->partitions.size() ? &config_->partitions[index] : nullptr;
  }

  /// One key for each partition of an end port, the full one if it has both, by `preference_of`.
  std::span<const PKey> keys(PortIndex end_port) const { return set(end_port).memberships; }
  /// The end port's key in the partition of `key`, if it is a member.
  std::optional<PKey> key_in(PortIndex end_port, PKey key) const;
  /// Whether the end port is a member, full or limited, of the partition of `key`.
  bool is_member(PortIndex end_port, PKey key) const { return key_in(end_port, key).has_value(); }
  /// Whether both end ports are in the partition of `key`, and one of them as a full member.
  bool share(PortIndex a, PortIndex b, PKey key) const;
  /// `a`'s key in the first partition that it shares with `b` and that `accept` takes.
  template <class Predicate>
  std::optional<PKey> first_shared(PortIndex a, PortIndex b, Predicate accept) const;
  std::optional<PKey> first_shared(PortIndex a, PortIndex b) const {
    return first_shared(a, b, [](PKey /*key*/) { return true; });
  }
  /// Whether the SA may tell one end port of another: they are the same, or share a partition.
  bool visible(PortIndex requester, PortIndex other) const {
    return requester == other || first_shared(requester, other).has_value();
  }
  /// Numbers the different sets of keys, below `set_count()`.
  std::uint32_t set_of(PortIndex end_port) const { return ports_[end_port].set; }
  std::size_t set_count() const { return sets_.size(); }

  /// Whether the keys keep anyone apart: not every host is a full member of every partition.
  bool isolates() const { return isolates_; }

  /// The enforcement bits of a port's PortInfo. Only switch ports that face end ports have any, and
  /// those on an Active link to a node that is left out, which get the default limited key alone.
  bool enforces_inbound(PortIndex port) const { return ports_[port].inbound; }
  bool enforces_outbound(PortIndex port) const { return ports_[port].outbound; }

  /// The entries in a port's table; 0 if Weft leaves it alone, as between switches.
  unsigned capacity(PortIndex port) const { return ports_[port].capacity; }
  unsigned block_count(PortIndex port) const { return (capacity(port) + 31) / 32; }
  /// Every key that a port's table is to hold. The first belongs at index 0.
  std::span<const PKey> wanted(PortIndex port) const { return set(port).table; }
  /// A block as the port last acknowledged it, if that is known; else as on a blank port.
  PKeyBlock block(PortIndex port, unsigned number) const {
    const auto layout = ports_[port].layout;
    return block_of(layout < layouts_.size() ? layouts_[layout] : wanted(port), number);
  }
  /// Nothing is known unless these are `PKeyJob::programmed()`.
  HeldKeys held(PortIndex port) const {
    const Entry& entry = ports_[port];
    return {entry.layout < layouts_.size() ? &layouts_[entry.layout] : nullptr, entry.is_current,
            entry.refused};
  }
  /// A copy that knows what these ports hold. Unless the keys isolate, a switch port that has
  /// refused its table enforces nothing.
  PKeyTables with_held(std::span<const PortIndex> ports,
                       const std::function<HeldKeys(PortIndex)>& held_by) const;
  /// False only if no port has refused its table.
  bool has_refusals() const { return has_refusals_; }

  std::span<const PKeyOverflow> overflows() const { return overflows_; }
  /// Each overflow, and warnings of members that are not in the fabric.
  const Diagnostics& diagnostics() const { return diagnostics_; }

 private:
  class Builder;

  struct KeySet {
    std::vector<PKey> table;
    std::vector<PKey> memberships;
  };

  struct Entry {
    /// Set 0 is empty.
    std::uint32_t set = 0;
    std::uint32_t layout = ~0U;
    std::uint16_t capacity = 0;
    bool inbound = false;
    bool outbound = false;
    bool is_current = false;
    bool refused = false;

    bool operator==(const Entry&) const = default;
  };

  const KeySet& set(PortIndex port) const { return sets_[ports_[port].set]; }

  std::shared_ptr<const PartitionConfig> config_;
  PartitionSettings settings_;
  std::vector<std::uint16_t> partition_index_;
  SharedArray<Entry> ports_;
  std::vector<KeySet> sets_;
  std::vector<PKeyLayout> layouts_;
  std::vector<PKeyOverflow> overflows_;
  Diagnostics diagnostics_;
  bool isolates_ = false;
  bool has_refusals_ = false;
};

/// The message that names an overflow's port, its cause and the remedy. It is an error for a
/// host, and a warning for a switch, whose own keys carry no host's traffic.
Diagnostic describe(const PKeyOverflow& overflow, const Topology& topology,
                    const PartitionConfig& config);

template <class Predicate>
std::optional<PKey> PKeyTables::first_shared(PortIndex a, PortIndex b, Predicate accept) const {
  const auto others = keys(b);
  auto other = others.begin();
  for (const PKey own : keys(a)) {
    while (other != others.end() && preference_of(*other) < preference_of(own)) ++other;
    if (other == others.end()) break;
    if (base_of(*other) == base_of(own) && (is_full_member(own) || is_full_member(*other)) &&
        accept(own))
      return own;
  }
  return std::nullopt;
}

}  // namespace weft
