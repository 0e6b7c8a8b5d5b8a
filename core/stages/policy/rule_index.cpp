#include "core/stages/policy/rule_index.hpp"

#include <algorithm>
#include <limits>
#include <map>
#include <unordered_map>

#include "core/stages/policy/port_groups.hpp"

namespace weft {

class RuleIndex::Builder {
 public:
  Builder(RuleIndex& index, const QosPolicy& policy) : index_(index), policy_(policy) {
    const std::size_t words = policy.rules.size() / 64 + 1;
    const std::size_t per_part = index.words_per_part_ = (words + 63) / 64;
    words_ = (words + per_part - 1) / per_part * per_part;
  }

  Axis axis(RangeSet MatchRule::*criterion) {
    // A rule's ranges do not touch, so its bit flips at each of their edges.
    std::map<std::uint64_t, std::vector<std::uint32_t>> flips{{0, {}}};
    for (std::uint32_t rule = 0; rule < policy_.rules.size(); ++rule) {
      for (const NumberRange& range : (policy_.rules[rule].*criterion).ranges()) {
        flips[range.first].push_back(rule);
        if (range.last != std::numeric_limits<std::uint64_t>::max())
          flips[range.last + 1].push_back(rule);
      }
    }
    Row row = rules_without(criterion);
    Axis axis{.absent = store(row)};
    for (const auto& [start, rules] : flips) {
      for (const std::uint32_t rule : rules) row[rule / 64] ^= bit_of(rule);
      axis.starts.push_back(start);
      axis.rows.push_back(store(row));
    }
    return axis;
  }

  /// Sorts the ports into classes that are in the same groups, and makes one row for each class.
  void fill_ports(const GroupFinder& finder, GroupList MatchRule::*criterion,
                  std::uint32_t PortRows::*side) {
    std::map<std::uint32_t, std::vector<std::uint32_t>> rules_of_group;
    for (std::uint32_t rule = 0; rule < policy_.rules.size(); ++rule) {
      for (const auto group : policy_.rules[rule].*criterion) rules_of_group[group].push_back(rule);
    }
    std::vector<PortClass> classes(1);
    std::vector<std::uint32_t> class_of(index_.ports_.size());
    for (const auto& [group, rules] : rules_of_group) {
      std::unordered_map<std::uint32_t, std::uint32_t> children;
      for (const PortIndex port : finder.end_ports(policy_.groups[group])) {
        const auto [child, added] = children.try_emplace(class_of[port], classes.size());
        if (added) classes.push_back({class_of[port], &rules});
        class_of[port] = child->second;
      }
    }
    const Row indifferent = rules_without(criterion);
    for (PortIndex port = 0; port < class_of.size(); ++port) {
      auto& row = classes[class_of[port]].row;
      if (!row) row = store(row_of(classes, class_of[port], indifferent));
      index_.ports_[port].*side = *row;
    }
  }

 private:
  using Row = std::vector<std::uint64_t>;

  /// The ports that are in the groups of `parent`, and in one more, which `rules` name.
  struct PortClass {
    std::uint32_t parent = 0;
    const std::vector<std::uint32_t>* rules = nullptr;
    std::optional<std::uint32_t> row;
  };

  static std::uint64_t bit_of(std::uint32_t rule) { return std::uint64_t{1} << rule % 64; }

  static Row row_of(const std::vector<PortClass>& classes, std::uint32_t at, Row row) {
    for (; at != 0; at = classes[at].parent) {
      for (const std::uint32_t rule : *classes[at].rules) row[rule / 64] |= bit_of(rule);
    }
    return row;
  }

  template <class Criterion>
  Row rules_without(Criterion MatchRule::*criterion) const {
    Row row(words_);
    for (std::uint32_t rule = 0; rule < policy_.rules.size(); ++rule) {
      if ((policy_.rules[rule].*criterion).empty()) row[rule / 64] |= bit_of(rule);
    }
    return row;
  }

  std::uint32_t store(const Row& row) {
    const auto [place, added] = places_.try_emplace(row, index_.rows_.size());
    if (!added) return place->second;
    std::uint64_t summary = 0;
    for (std::size_t word = 0; word < row.size(); ++word) {
      if (row[word] != 0) summary |= bit_of(word / index_.words_per_part_);
    }
    index_.rows_.push_back(summary);
    index_.rows_.insert(index_.rows_.end(), row.begin(), row.end());
    return place->second;
  }

  RuleIndex& index_;
  const QosPolicy& policy_;
  std::size_t words_ = 0;
  std::map<Row, std::uint32_t> places_;
};

RuleIndex::RuleIndex(const QosPolicy& policy, const Topology& topology, const GroupFinder& finder)
    : ports_(topology.ports().size()) {
  Builder builder(*this, policy);
  service_ids_ = builder.axis(&MatchRule::service_ids);
  qos_classes_ = builder.axis(&MatchRule::qos_classes);
  pkeys_ = builder.axis(&MatchRule::pkeys);
  builder.fill_ports(finder, &MatchRule::sources, &PortRows::as_source);
  builder.fill_ports(finder, &MatchRule::destinations, &PortRows::as_destination);
}

std::uint32_t RuleIndex::Axis::row_of(std::uint64_t value) const {
  // Unlike `std::upper_bound`, this has no branch for the processor to guess wrongly.
  std::size_t first = 0;
  for (std::size_t count = starts.size(); count > 1; count -= count / 2)
    first += starts[first + count / 2] <= value ? count / 2 : 0;
  return rows[first];
}

RuleIndex::Selection RuleIndex::select(const QueryTraits& traits) const {
  return {traits.service_id ? service_ids_.row_of(*traits.service_id) : service_ids_.absent,
          traits.qos_class ? qos_classes_.row_of(*traits.qos_class) : qos_classes_.absent,
          traits.pkey ? pkeys_.row_of(raw(base_of(*traits.pkey))) : pkeys_.absent};
}

}  // namespace weft
