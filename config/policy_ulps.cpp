#include "config/policy_ulps.hpp"

#include "config/vocabulary.hpp"
#include "core/base/text.hpp"

namespace weft {
namespace {

enum class Ulp { fallback, sdp, rds, iser, ipoib, srp, any };
constexpr std::array<std::string_view, 7> ulp_names{"default", "sdp", "rds", "iser",
                                                    "ipoib",   "srp", "any"};

enum class Criterion { port, target, pkey, service_id, source, source_and_target };
constexpr std::array<std::string_view, 6> criterion_names{
    "port-num",   "target-port-guid", "pkey",
    "service-id", "source-port-guid", "source-target-port-guid"};

/// SDP and the RDMA connection manager put the TCP port in the low 16 bits of a service ID.
constexpr std::uint64_t sdp_service = 0x1'0000;
constexpr std::uint64_t rdma_cm_service = 0x106'0000;
constexpr std::uint64_t rds_port = 18634;
constexpr std::uint64_t iser_port = 3260;

std::span<const std::string_view> criteria_of(Ulp ulp) {
  const auto from = [](Criterion first) { return std::span(criterion_names).subspan(raw(first)); };
  switch (ulp) {
    case Ulp::fallback: return {};
    case Ulp::ipoib: return from(Criterion::pkey).first(1);
    case Ulp::srp: return from(Criterion::target).first(1);
    case Ulp::any: return from(Criterion::target);
    default: return from(Criterion::port).first(1);
  }
}

RangeSet services_of(Ulp ulp, std::vector<NumberRange> ports) {
  const std::uint64_t base = ulp == Ulp::sdp ? sdp_service : rdma_cm_service;
  for (NumberRange& range : ports) range = {base + range.first, base + range.last};
  return RangeSet(std::move(ports));
}

/// What a ULP matches when the line has no criterion.
void match_usual(Ulp ulp, MatchRule& rule) {
  switch (ulp) {
    case Ulp::sdp: rule.service_ids = services_of(ulp, {{0, 0xffff}}); break;
    case Ulp::rds: rule.service_ids = services_of(ulp, {{rds_port, rds_port}}); break;
    case Ulp::iser: rule.service_ids = services_of(ulp, {{iser_port, iser_port}}); break;
    default: rule.pkeys = RangeSet({{raw(default_pkey), raw(default_pkey)}}); break;
  }
}

void match_criterion(Ulp ulp, const PolicyNode& line, const PolicyValues& values, MatchRule& rule,
                     QosPolicy& policy) {
  const auto& items = line.criterion_items;
  const auto group = [&] {
    policy.groups.push_back({.guids = values.guids(line.criterion, items), .where = rule.where});
    return GroupList{static_cast<std::uint32_t>(policy.groups.size() - 1)};
  };
  switch (static_cast<Criterion>(*find_word(line.criterion, criterion_names))) {
    case Criterion::port:
      rule.service_ids = services_of(ulp, values.ranges(line.criterion, items, 0xffff));
      break;
    case Criterion::service_id:
      rule.service_ids = RangeSet(values.ranges(line.criterion, items, Range{}.most));
      break;
    case Criterion::pkey: rule.pkeys = RangeSet(values.pkeys(items)); break;
    case Criterion::target: rule.destinations = group(); break;
    case Criterion::source: rule.sources = group(); break;
    case Criterion::source_and_target:
      rule.sources = rule.destinations = group();
      values.warn(line.criterion, "as in OpenSM, this matches only if both ends are in the list",
                  "for either end, write a source-port-guid line and a target-port-guid line");
      break;
  }
}

void set_default(const PolicyValues& values, const PolicyNode& line, QosPolicy& policy) {
  if (policy.default_level) {
    const QosLevel& earlier = policy.levels[*policy.default_level];
    if (equal_ignoring_case(earlier.name, "DEFAULT")) {
      return values.warn(line.keyword, fmt::format("the level DEFAULT of line {} overrides this",
                                                   earlier.where.line));
    }
    values.warn(line.keyword,
                fmt::format("this overrides the default of line {}", earlier.where.line));
  }
  policy.default_level = policy.levels.size() - 1;
}

}  // namespace

void add_ulp_line(const PolicyNode& line, const PolicyValues& values, QosPolicy& policy) {
  const auto index = find_word(line.keyword, ulp_names);
  if (!index) {
    return values.error(line.keyword, fmt::format("unknown ULP {}", quoted_word(line.keyword)),
                        suggest_word(line.keyword, ulp_names));
  }
  const auto ulp = static_cast<Ulp>(*index);
  const auto criteria = criteria_of(ulp);
  if (line.criterion.empty() && (ulp == Ulp::srp || ulp == Ulp::any)) {
    return values.error(line.keyword, fmt::format("{} needs a comma and a criterion", line.keyword),
                        suggest_word({}, criteria));
  }
  if (!line.criterion.empty() && !find_word(line.criterion, criteria)) {
    return values.error(line.criterion,
                        fmt::format("{} has no {}", line.keyword, quoted_word(line.criterion)),
                        suggest_word(line.criterion, criteria));
  }
  const auto sl = Range{0, 15}.read(values.given(line), line.value, "the SL");
  policy.levels.push_back({.name = fmt::format("qos-ulps {}", ulp_names[*index]),
                           .sl = static_cast<Sl>(sl.value_or(0)),
                           .where = values.locate(line.keyword)});
  if (ulp == Ulp::fallback) return set_default(values, line, policy);

  MatchRule rule{.use = std::string(ulp_names[*index]),
                 .level = static_cast<std::uint32_t>(policy.levels.size() - 1),
                 .is_ulp = true,
                 .where = policy.levels.back().where};
  if (line.criterion.empty()) {
    match_usual(ulp, rule);
  } else {
    rule.use += fmt::format(", {} {}", line.criterion, fmt::join(line.criterion_items, ", "));
    match_criterion(ulp, line, values, rule, policy);
  }
  policy.rules.push_back(std::move(rule));
}

}  // namespace weft
