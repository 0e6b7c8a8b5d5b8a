#pragma once

#include <bit>
#include <optional>
#include <vector>

#include "core/stages/policy/qos_policy.hpp"

namespace weft {

class GroupFinder;

/// The components of a query that rules match on besides its ports, as far as it carries them.
struct QueryTraits {
  std::optional<std::uint64_t> service_id;
  std::optional<std::uint16_t> qos_class;
  std::optional<PKey> pkey;
};

/// Finds the first rule that matches without visiting the others. Each value of each criterion has
/// a row of bits, one for each rule that it satisfies, and a query intersects five rows. A row
/// starts with a summary of which of its parts have any bit, so that most parts are never read.
class RuleIndex {
 public:
  /// The rows of one query's traits, good for any pair of ports.
  struct Selection {
    std::uint32_t service_id = 0;
    std::uint32_t qos_class = 0;
    std::uint32_t pkey = 0;
  };

  static constexpr std::uint32_t no_rule = ~0U;

  RuleIndex() = default;
  RuleIndex(const QosPolicy& policy, const Topology& topology, const GroupFinder& finder);

  Selection select(const QueryTraits& traits) const;
  /// End ports for which this is the same match the same rules.
  std::uint64_t class_of(PortIndex port) const {
    return std::uint64_t{ports_[port].as_source} << 32 | ports_[port].as_destination;
  }
  /// An index into `QosPolicy::rules`, or `no_rule`.
  std::uint32_t first_match(const Selection& query, PortIndex source, PortIndex destination) const {
    const auto common = [&](std::size_t word) {
      return rows_[query.service_id + word] & rows_[query.qos_class + word] &
             rows_[query.pkey + word] & rows_[ports_[source].as_source + word] &
             rows_[ports_[destination].as_destination + word];
    };
    for (std::uint64_t parts = common(0); parts != 0; parts &= parts - 1) {
      const std::uint32_t first = std::countr_zero(parts) * words_per_part_;
      for (std::uint32_t word = first; word < first + words_per_part_; ++word) {
        if (const auto rules = common(1 + word)) return word * 64 + std::countr_zero(rules);
      }
    }
    return no_rule;
  }

 private:
  class Builder;

  /// A numeric criterion, cut into the intervals within which all rules agree.
  struct Axis {
    /// Where each interval begins; the first at 0.
    std::vector<std::uint64_t> starts;
    std::vector<std::uint32_t> rows;
    /// For a query that does not carry the component.
    std::uint32_t absent = 0;

    std::uint32_t row_of(std::uint64_t value) const;
  };

  struct PortRows {
    std::uint32_t as_source = 0;
    std::uint32_t as_destination = 0;
  };

  /// Equal rows are stored once, and named by the place of their summary.
  std::vector<std::uint64_t> rows_;
  std::uint32_t words_per_part_ = 1;
  Axis service_ids_;
  Axis qos_classes_;
  Axis pkeys_;
  std::vector<PortRows> ports_;
};

}  // namespace weft
