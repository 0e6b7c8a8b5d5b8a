#include "core/stages/partitions/pkey_tables.hpp"

#include <algorithm>
#include <map>
#include <set>
#include <unordered_map>

#include "core/base/text.hpp"

namespace weft {
namespace {

/// Sets of keys as a tree: each node is its parent's set and one partition more. Ports that are
/// given the same keys end at the same node, so a set is spelled out once, however many have it.
struct Grant {
  std::uint32_t parent = 0;
  PKey pkey{};
  Membership membership = Membership::limited;
  bool indx0 = false;
};

/// The end ports of each selector.
using Selections = std::array<std::vector<PortIndex>, raw(PortSelector::self) + 1>;

Selections select_among(const Topology& topology, std::span<const PortIndex> end_ports) {
  Selections selections;
  for (const PortIndex port : end_ports) {
    for (std::size_t selector = 0; selector < selections.size(); ++selector) {
      if (selects(static_cast<PortSelector>(selector), topology, port))
        selections[selector].push_back(port);
    }
  }
  return selections;
}

}  // namespace

class PKeyTables::Builder {
 public:
  /// It gives these end ports their keys, and leaves the others as they are.
  Builder(PKeyTables& tables, const Topology& topology, std::span<const PortIndex> end_ports)
      : tables_(tables),
        topology_(topology),
        selections_(select_among(topology, end_ports)),
        inherited_sets_(tables.sets_.size()),
        grant_of_(topology.ports().size()),
        entry_of_(topology.ports().size()) {}

  void build() {
    for (const Partition& partition : tables_.config_->partitions) add(partition);
    for (const PortIndex port : selections_[raw(PortSelector::all)]) finish(port);
    tables_.isolates_ = isolates();
    guard_against_strangers();
    std::ranges::sort(tables_.overflows_, {}, &PKeyOverflow::end_port);
    for (const PKeyOverflow& overflow : tables_.overflows_) {
      if (tables_.diagnostics_.saturated()) break;
      tables_.diagnostics_.add(describe(overflow, topology_, *tables_.config_));
    }
  }

 private:
  struct Pending {
    std::optional<Membership> membership;
    bool indx0 = false;
  };

  struct Cut {
    std::uint32_t set = 0;
    std::uint32_t guard_set = 0;
    std::vector<PKey> dropped;
    bool guard_limits = false;
  };

  bool isolates() const {
    std::vector<bool> is_confined;
    is_confined.reserve(tables_.sets_.size());
    for (const KeySet& set : tables_.sets_) {
      is_confined.push_back(std::ranges::count_if(set.memberships, is_full_member) !=
                            std::ssize(tables_.config_->partitions));
    }
    return std::ranges::any_of(topology_.end_ports(), [&](PortIndex port) {
      return is_confined[tables_.set_of(port)] && topology_.port(port).number != 0;
    });
  }

  void add(const Partition& partition) {
    const bool is_default = partition.pkey == default_pkey;
    // Every port needs the default key to reach the SA, and the SA must be able to answer.
    if (is_default) enter({.selector = PortSelector::all});
    const PartitionMember* first_absent = nullptr;
    std::size_t absent = 0;
    for (const PartitionMember& member : partition.members) {
      if (!enter(member) && absent++ == 0) first_absent = &member;
    }
    if (is_default && entry_of_[topology_.sm_port()].membership == Membership::limited)
      enter({.selector = PortSelector::self, .membership = Membership::full});
    if (first_absent != nullptr && !partition.is_run_time)
      warn_absent(partition, *first_absent, absent);
    grant(partition.pkey);
  }

  /// False if the member is a GUID that no end port has.
  bool enter(const PartitionMember& member) {
    const auto enter_port = [&](PortIndex port) {
      Pending& entry = entry_of_[port];
      if (!entry.membership) entered_.push_back(port);
      const bool folds =
          member.membership == Membership::both && !tables_.settings_.allow_both_pkeys;
      entry = {folds ? Membership::full : member.membership, entry.indx0 || member.indx0};
    };
    std::ranges::for_each(selections_[raw(member.selector)], enter_port);
    if (member.selector != PortSelector::guid) return true;
    const PortIndex port = topology_.find_end_port(member.guid);
    const auto& due = selections_[raw(PortSelector::all)];
    const bool are_all_due = due.size() == topology_.end_ports().size();
    if (port != no_port && (are_all_due || std::ranges::binary_search(due, port))) enter_port(port);
    return port != no_port;
  }

  void grant(PKey pkey) {
    std::unordered_map<std::uint64_t, std::uint32_t> children;
    for (const PortIndex port : entered_) {
      const auto [membership, indx0] = std::exchange(entry_of_[port], {});
      const auto edge =
          std::uint64_t{grant_of_[port]} << 3 | raw(*membership) << 1 | unsigned{indx0};
      const auto [child, added] = children.try_emplace(edge, grants_.size());
      if (added) grants_.push_back({grant_of_[port], pkey, *membership, indx0});
      grant_of_[port] = child->second;
    }
    entered_.clear();
  }

  void warn_absent(const Partition& partition, const PartitionMember& first, std::size_t count) {
    const NodeIndex node = topology_.find_node(first.guid);
    tables_.diagnostics_.warning(
        tables_.config_->locate(first),
        fmt::format("port {} of partition {} is not in the fabric{}", first.guid, partition.pkey,
                    count == 1 ? "" : fmt::format(", and {} more of its ports", count - 1)),
        node == no_node
            ? "a port gets its P_Keys when it appears"
            : fmt::format("this is the node GUID of {}: list its port GUID", topology_.name(node)));
  }

  /// The switch port that is to hold a copy of an end port's keys, or `no_port`.
  PortIndex guard_of(PortIndex end_port) const {
    const PortIndex peer = topology_.port(end_port).peer;
    if (peer == no_port || tables_.settings_.part_enforce == Enforcement::off) return no_port;
    return topology_.node_of(peer).switch_info.partition_enforcement_capacity == 0 ? no_port : peer;
  }

  void finish(PortIndex port) {
    Entry& own = tables_.ports_.edit(port) = {
        .capacity = std::max<std::uint16_t>(topology_.node_of(port).info.partition_capacity, 1)};
    const PortIndex guard = guard_of(port);
    if (guard != no_port) set_up_guard(guard);
    const unsigned guard_capacity = tables_.capacity(guard != no_port ? guard : port);

    const auto [found, added] = cuts_.try_emplace(std::uint64_t{grant_of_[port]} << 32 |
                                                  guard_capacity << 16 | own.capacity);
    Cut& cut = found->second;
    if (added) cut = spell_out(grant_of_[port], own.capacity, guard_capacity);
    own.set = cut.set;
    if (guard != no_port) tables_.ports_.edit(guard).set = cut.guard_set;
    const PortIndex limit = cut.guard_limits ? guard : port;
    if (!cut.dropped.empty())
      tables_.overflows_.push_back({port, limit, tables_.capacity(limit), cut.dropped});
  }

  /// Nobody can say which keys a node that is left out should have, and it may hold old ones.
  void guard_against_strangers() {
    if (tables_.settings_.part_enforce == Enforcement::off) return;
    // Partitions of which every known host is a full member may yet leave that node out.
    const bool guards = tables_.isolates_ || tables_.config_->partitions.size() > 1;
    const std::uint32_t least = guards ? store({default_pkey}, default_pkey) : 0;
    for (const PortIndex index : topology_.unsettled_ports()) {
      const Port& port = topology_.port(index);
      if (port.peer != no_port || port.info.state != PortState::active ||
          topology_.node(port.node).switch_info.partition_enforcement_capacity == 0)
        continue;
      tables_.ports_.set(index, {});
      if (!guards) continue;
      set_up_guard(index);
      tables_.ports_.edit(index).set = least;
    }
  }

  void set_up_guard(PortIndex guard) {
    const SwitchInfo& info = topology_.node_of(guard).switch_info;
    const Enforcement mode = tables_.settings_.part_enforce;
    tables_.ports_.edit(guard) = {
        .capacity = info.partition_enforcement_capacity,
        .inbound = info.can_enforce_inbound != 0 && mode != Enforcement::out,
        .outbound = info.can_enforce_outbound != 0 && mode != Enforcement::in};
  }

  /// A table that is too small keeps the default key, the key of index 0, and then the keys that
  /// come first in the file. A guard needs only the full key of two, which admits both memberships.
  Cut spell_out(std::uint32_t last, unsigned capacity, unsigned guard_capacity) {
    std::vector<PKey> keys;
    std::optional<PKey> first;
    for (std::uint32_t at = last; at != 0; at = grants_[at].parent) {
      const Grant& grant = grants_[at];
      if (grant.membership != Membership::full) keys.push_back(grant.pkey);
      if (grant.membership != Membership::limited) keys.push_back(full_member_of(grant.pkey));
      if (grant.indx0 && !first) first = keys.back();
    }
    std::ranges::reverse(keys);
    const PKey front = first.value_or(keys.front());
    if (const auto at = std::ranges::find(keys, front); at != keys.begin())
      std::rotate(keys.begin() + 1, at, at + 1);

    std::vector<PKey> guarded;
    std::set<PKey> partitions;
    std::size_t kept = 0;
    for (; kept < std::min<std::size_t>(keys.size(), capacity); ++kept) {
      if (!partitions.insert(base_of(keys[kept])).second) continue;
      if (guarded.size() == guard_capacity) break;
      guarded.push_back(keys[kept]);
    }
    Cut cut{.dropped = {keys.begin() + std::ptrdiff_t(kept), keys.end()},
            .guard_limits = kept < capacity};
    keys.resize(kept);
    cut.set = store(keys, front);
    cut.guard_set = guarded == keys ? cut.set : store(guarded, front);
    return cut;
  }

  std::uint32_t store(std::vector<PKey> keys, PKey front) {
    if (const auto at = std::ranges::find(keys, front); at != keys.end())
      std::iter_swap(keys.begin(), at);
    const auto inherited = std::span(tables_.sets_).first(inherited_sets_);
    if (const auto same = std::ranges::find(inherited, keys, &KeySet::table);
        same != inherited.end())
      return same - inherited.begin();
    tables_.sets_.push_back({keys, memberships_of(keys)});
    return tables_.sets_.size() - 1;
  }

  static std::vector<PKey> memberships_of(std::vector<PKey> keys) {
    std::ranges::sort(keys, {},
                      [](PKey key) { return std::pair(preference_of(key), !is_full_member(key)); });
    keys.erase(std::ranges::unique(keys, {}, base_of).begin(), keys.end());
    return keys;
  }

  PKeyTables& tables_;
  const Topology& topology_;
  const Selections selections_;
  const std::size_t inherited_sets_;
  std::vector<Grant> grants_{1};
  std::vector<std::uint32_t> grant_of_;
  /// What the partition at hand gives each port, and the ports that it has named.
  std::vector<Pending> entry_of_;
  std::vector<PortIndex> entered_;
  /// By grant and capacities.
  std::unordered_map<std::uint64_t, Cut> cuts_;
};

PKeyTables::PKeyTables(const Topology& topology, std::shared_ptr<const PartitionConfig> config,
                       const PartitionSettings& settings)
    : config_(std::move(config)),
      settings_(settings),
      partition_index_(raw(default_pkey) + 1, 0xffff),
      ports_(topology.ports().size()),
      sets_(1) {
  for (std::size_t index = 0; index < config_->partitions.size(); ++index)
    partition_index_[raw(config_->partitions[index].pkey)] = index;
  Builder(*this, topology, topology.end_ports()).build();
}

PKeyTables PKeyTables::revised(const Topology& topology, const NodeSelection& changed) const {
  // What a refusal has done to a port's entry depends on all others.
  if (has_refusals_) return {topology, config_, settings_};
  PKeyTables tables = *this;
  std::set<PortIndex> due;
  for (const PortIndex port : changed.ports(topology)) {
    tables.ports_.set(port, {});
    for (const PortIndex end : {port, topology.port(port).peer}) {
      if (end != no_port && topology.is_end_port(end)) due.insert(end);
    }
  }
  std::erase_if(tables.overflows_, [&](const PKeyOverflow& overflow) {
    return due.contains(overflow.end_port) || !topology.is_end_port(overflow.end_port);
  });
  tables.diagnostics_ = {};
  Builder(tables, topology, std::vector(due.begin(), due.end())).build();
  return tables;
}

std::optional<PKey> PKeyTables::key_in(PortIndex end_port, PKey key) const {
  const auto own = keys(end_port);
  const auto found = std::ranges::lower_bound(own, preference_of(key), {}, preference_of);
  if (found == own.end() || base_of(*found) != base_of(key)) return std::nullopt;
  return *found;
}

bool PKeyTables::share(PortIndex a, PortIndex b, PKey key) const {
  const auto one = key_in(a, key);
  const auto other = key_in(b, key);
  return one && other && (is_full_member(*one) || is_full_member(*other));
}

PKeyTables PKeyTables::with_held(std::span<const PortIndex> ports,
                                 const std::function<HeldKeys(PortIndex)>& held_by) const {
  PKeyTables copy = *this;
  std::map<PKeyLayout, std::uint32_t> places;
  for (const PKeyLayout& layout : layouts_) places.emplace(layout, places.size());
  auto place = places.end();
  for (const PortIndex port : ports) {
    if (capacity(port) == 0) continue;
    const HeldKeys held = held_by(port);
    Entry entry = ports_[port];
    entry.layout = ~0U;
    entry.is_current = held.is_current;
    entry.refused = held.refused;
    copy.has_refusals_ |= held.refused;
    if (held.refused && !isolates_) entry.inbound = entry.outbound = false;
    if (held.layout != nullptr) {
      if (place == places.end() || place->first != *held.layout)
        place = places.try_emplace(*held.layout, copy.layouts_.size()).first;
      if (place->second == copy.layouts_.size()) copy.layouts_.push_back(*held.layout);
      entry.layout = place->second;
    }
    copy.ports_.set(port, entry);
  }
  return copy;
}

PKeyBlock block_of(std::span<const PKey> layout, unsigned number) {
  PKeyBlock block{};
  const std::size_t first = number * block.size();
  for (std::size_t i = 0; i < block.size() && first + i < layout.size(); ++i)
    block[i] = layout[first + i];
  return block;
}

Diagnostic describe(const PKeyOverflow& overflow, const Topology& topology,
                    const PartitionConfig& config) {
  constexpr std::size_t most_shown = 8;
  const std::span<const PKey> dropped = overflow.dropped;
  const bool own = overflow.limit == overflow.end_port;
  const Partition* partition = config.find(dropped.front());
  const bool on_switch = topology.node_of(overflow.end_port).is_switch();
  return {on_switch ? Severity::warning : Severity::error,
          partition != nullptr ? partition->where : SourceLocation{},
          fmt::format("{} needs {}, but {} holds {}: there is no room for {}{}",
                      topology.port_name(overflow.end_port),
                      counted(overflow.capacity + dropped.size(), "P_Key"),
                      own ? "its table" : "the table of " + topology.port_name(overflow.limit),
                      overflow.capacity,
                      fmt::join(dropped.first(std::min(dropped.size(), most_shown)), ", "),
                      dropped.size() > most_shown ? " and more" : ""),
          on_switch
              ? "take the switch out of some partitions; ALL_CAS, unlike ALL, leaves switches out"
              : "take the port out of some partitions"};
}

}  // namespace weft
