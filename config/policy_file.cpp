#include "config/policy_file.hpp"

#include <algorithm>
#include <cctype>
#include <map>

#include "config/policy_ulps.hpp"
#include "config/qos_values.hpp"
#include "config/vocabulary.hpp"
#include "core/base/text.hpp"

namespace weft {
namespace {

using Field = PolicyValues::Field;
using Line = const PolicyNode&;

/// By `PortSelector`, from `all` on.
constexpr std::array<std::string_view, 5> node_type_names{"ALL", "CA", "SWITCH", "ROUTER", "SELF"};

template <class T>
void append(std::vector<T>& list, const std::vector<T>& more) {
  list.insert(list.end(), more.begin(), more.end());
}

/// A value that is one name or text, which needs no quotes for its commas.
std::string_view text_of(Line line) { return line.items.size() == 1 ? line.items[0] : line.value; }

/// The groups or the levels by their names, in any letter case.
class Names {
 public:
  Names(std::string_view kind, const PolicyValues& values) : kind_(kind), values_(values) {}

  /// Of two with one name, the first keeps it.
  void define(std::string_view name, std::uint32_t index) {
    if (name.empty()) return;
    const auto [first, added] = known_.try_emplace(key_of(name), name, index);
    if (added) return spellings_.push_back(name);
    values_.warn(name, fmt::format("this {} is never used: that of line {} has the same name",
                                   kind_, values_.locate(first->second.first).line));
  }

  std::optional<std::uint32_t> find(std::string_view name) const {
    const auto found = known_.find(key_of(name));
    return found == known_.end() ? std::nullopt : std::optional(found->second.second);
  }

  /// It reports a name that is not defined.
  std::optional<std::uint32_t> use(std::string_view name) const {
    constexpr std::size_t longest_compared = 100;
    const auto index = find(name);
    if (!index && !values_.hopeless()) {
      values_.error(name, fmt::format("no {} is named {}", kind_, quoted_word(name)),
                    suggest_word(name.substr(0, longest_compared), spellings_));
    }
    return index;
  }

 private:
  static std::string key_of(std::string_view name) {
    std::string key(name);
    for (char& letter : key) letter = std::tolower(static_cast<unsigned char>(letter));
    return key;
  }

  std::string_view kind_;
  const PolicyValues& values_;
  std::map<std::string, std::pair<std::string_view, std::uint32_t>> known_;
  std::vector<std::string_view> spellings_;
};

class PolicyReader {
 public:
  PolicyReader(QosPolicy& policy, Diagnostics& diagnostics)
      : policy_(policy), values_(*policy.source, diagnostics) {}

  /// Sections may come in any order, so each kind is read after those that it refers to.
  void read(const PolicyNode& file) {
    refuse_stray_lines(file);
    read_each(file, "port-group", &PolicyReader::read_group);
    read_each(file, "qos-level", &PolicyReader::read_level);
    policy_.default_level = levels_.find("DEFAULT");
    read_each(file, "qos-match-rule", &PolicyReader::read_rule);
    read_each(file, "qos-ulps", &PolicyReader::read_ulps);
    read_each(file, "vlarb-scope", &PolicyReader::read_vlarb_scope);
    read_each(file, "sl2vl-scope", &PolicyReader::read_sl2vl_scope);
  }

 private:
  void read_each(const PolicyNode& parent, std::string_view kind,
                 void (PolicyReader::*read_block)(const PolicyNode&)) {
    for (const PolicyNode& node : parent.children) {
      if (!node.is_block || values_.hopeless()) continue;
      if (equal_ignoring_case(node.keyword, kind)) {
        (this->*read_block)(node);
      } else {
        read_each(node, kind, read_block);
      }
    }
  }

  void refuse_stray_lines(const PolicyNode& block) {
    constexpr std::array<std::string_view, 6> with_lines{
        "port-group", "qos-level", "qos-match-rule", "qos-ulps", "vlarb-scope", "sl2vl-scope"};
    if (find_word(block.keyword, with_lines)) return;
    for (const PolicyNode& node : block.children) {
      if (node.is_block) {
        refuse_stray_lines(node);
      } else if (!values_.hopeless()) {
        values_.error(node.keyword, fmt::format("{} cannot be here", quoted_word(node.keyword)),
                      fmt::format("such lines belong in one of: {}", fmt::join(with_lines, ", ")));
      }
    }
  }

  /// A keyword whose value names port groups.
  Field groups_field(std::string_view keyword, GroupList& list) const {
    return {keyword, Field::repeats, [this, &list](Line line) { add_groups(line, list); }};
  }

  void add_groups(Line line, GroupList& list) const {
    GroupList more;
    for (const std::string_view name : line.items) {
      if (const auto index = groups_.use(name)) more.push_back(*index);
    }
    std::ranges::sort(more);
    const auto middle = list.insert(list.end(), more.begin(), more.end());
    std::ranges::inplace_merge(list, middle);
    list.erase(std::ranges::unique(list).begin(), list.end());
  }

  Field ranges_field(std::string_view keyword, std::vector<NumberRange>& list,
                     std::uint64_t most) const {
    return {keyword, Field::repeats, [this, &list, most](Line line) {
              append(list, values_.ranges(line.keyword, line.items, most));
            }};
  }

  Field pkeys_field(std::vector<NumberRange>& list) const {
    return {"pkey", Field::repeats,
            [this, &list](Line line) { append(list, values_.pkeys(line.items)); }};
  }

  /// A keyword whose items are read one by one.
  static Field items_field(std::string_view keyword, std::function<void(std::string_view)> read) {
    return {keyword, Field::repeats,
            [read = std::move(read)](Line line) { std::ranges::for_each(line.items, read); }};
  }

  void add_port_name(PortGroup& group, std::string_view item) const {
    const std::size_t slash = std::min(item.rfind('/'), item.size());
    const std::string_view port = item.substr(slash);
    const auto number =
        equal_ignoring_case(port.substr(0, 2), "/P") ? parse_number(port.substr(2)) : std::nullopt;
    if (number.value_or(no_route) >= no_route) {
      return values_.error(item, fmt::format("{} is not a port's name", quoted_word(item)),
                           "write the node's description and the port, as in 'node-01 HCA-1/P1'");
    }
    group.port_names.push_back({std::string(trimmed(item.substr(0, slash))),
                                static_cast<PortNumber>(*number), values_.offset_of(item)});
  }

  void add_node_type(PortGroup& group, std::string_view item) const {
    const auto index = find_word(item, node_type_names);
    if (!index) {
      return values_.error(item, fmt::format("unknown node type {}", quoted_word(item)),
                           suggest_word(item, node_type_names));
    }
    const auto type = static_cast<PortSelector>(raw(PortSelector::all) + *index);
    if (std::ranges::count(group.node_types, type) == 0) group.node_types.push_back(type);
  }

  void read_group(const PolicyNode& block) {
    PortGroup group{.where = values_.locate(block.keyword)};
    std::string_view name;
    std::vector<NumberRange> pkeys;
    const auto add_guids = [&](Line line) {
      append(group.guids, values_.guids(line.keyword, line.items));
    };
    const auto add_partition = [&](std::string_view item) {
      group.partitions.push_back({std::string(item), values_.offset_of(item)});
    };
    values_.read_fields(block,
                        {{"name", Field::required, [&](Line line) { name = text_of(line); }},
                         {"use", Field::once, [](Line /*line*/) {}},
                         {"port-guid", Field::repeats, add_guids},
                         items_field("port-name", [&](auto item) { add_port_name(group, item); }),
                         items_field("node-type", [&](auto item) { add_node_type(group, item); }),
                         items_field("partition", add_partition),
                         pkeys_field(pkeys)});
    group.name = name;
    group.pkeys = RangeSet(std::move(pkeys));
    groups_.define(name, policy_.groups.size());
    policy_.groups.push_back(std::move(group));
  }

  void read_level(const PolicyNode& block) {
    QosLevel level{.where = values_.locate(block.keyword)};
    std::string_view name;
    std::vector<NumberRange> pkeys;
    const auto read_sl = [&](Line line) {
      level.sl = static_cast<Sl>(values_.number(line, 15).value_or(0));
    };
    const auto read_path_bits = [&](Line line) {
      values_.warn(line.keyword, "path-bits has no effect, in OpenSM either");
    };
    values_.read_fields(
        block, {{"name", Field::required, [&](Line line) { name = text_of(line); }},
                {"use", Field::once, [](Line /*line*/) {}},
                {"sl", Field::once, read_sl},
                {"mtu-limit", Field::once,
                 [&](Line line) { level.mtu_limit = read_mtu_code(values_.given(line)); }},
                {"rate-limit", Field::once,
                 [&](Line line) { level.rate_limit = read_rate_code(values_.given(line)); }},
                {"packet-life", Field::once,
                 [&](Line line) { level.packet_life = values_.number(line, 63); }},
                {"path-bits", Field::repeats, read_path_bits},
                pkeys_field(pkeys)});
    level.name = name;
    level.pkeys = RangeSet(std::move(pkeys));
    levels_.define(name, policy_.levels.size());
    policy_.levels.push_back(std::move(level));
  }

  void read_rule(const PolicyNode& block) {
    MatchRule rule{.where = values_.locate(block.keyword)};
    std::vector<NumberRange> service_ids;
    std::vector<NumberRange> qos_classes;
    std::vector<NumberRange> pkeys;
    values_.read_fields(block,
                        {{"qos-level-name", Field::required,
                          [&](Line line) { rule.level = levels_.use(text_of(line)).value_or(0); }},
                         {"use", Field::once, [&](Line line) { rule.use = text_of(line); }},
                         groups_field("source", rule.sources),
                         groups_field("destination", rule.destinations),
                         ranges_field("service-id", service_ids, Range{}.most),
                         ranges_field("qos-class", qos_classes, 0xfff),
                         pkeys_field(pkeys)});
    rule.service_ids = RangeSet(std::move(service_ids));
    rule.qos_classes = RangeSet(std::move(qos_classes));
    rule.pkeys = RangeSet(std::move(pkeys));
    policy_.rules.push_back(std::move(rule));
  }

  void read_ulps(const PolicyNode& block) {
    for (Line line : block.children) {
      if (!values_.hopeless()) add_ulp_line(line, values_, policy_);
    }
  }

  /// A keyword whose value is written as in `opensm.conf`.
  Field option_field(std::string_view keyword, Value value) const {
    return {keyword, Field::once,
            [this, read = std::move(value.read)](Line line) { read(values_.given(line)); }};
  }

  void read_vlarb_scope(const PolicyNode& block) {
    VlArbScope scope{.where = values_.locate(block.keyword)};
    values_.read_fields(block,
                        {groups_field("group", scope.groups), groups_field("across", scope.across),
                         option_field("vlarb-high", arbitration_value(scope.high)),
                         option_field("vlarb-low", arbitration_value(scope.low)),
                         option_field("vl-high-limit", high_limit_value(scope.high_limit))});
    policy_.vlarb_scopes.push_back(std::move(scope));
  }

  Field port_numbers_field(std::string_view keyword, std::vector<NumberRange>& list) const {
    return items_field(keyword, [this, keyword, &list](std::string_view item) {
      constexpr NumberRange all{0, no_route - 1};
      if (const auto range = item == "*" ? all : values_.range(keyword, item, all.last))
        list.push_back(*range);
    });
  }

  void read_sl2vl_scope(const PolicyNode& block) {
    Sl2VlScope scope{.where = values_.locate(block.keyword)};
    std::vector<NumberRange> from;
    std::vector<NumberRange> to;
    const auto read_across = [&](Line line) {
      GroupList both;
      add_groups(line, both);
      for (GroupList* side : {&scope.from.across, &scope.to.across}) {
        GroupList merged;
        std::ranges::set_union(*side, both, std::back_inserter(merged));
        *side = std::move(merged);
      }
    };
    const auto read_table = [&](Line line) {
      if (line.items.size() != sl_count) {
        return values_.error(line.value, fmt::format("sl2vl-table: there must be 16 VLs, not {}",
                                                     line.items.size()));
      }
      for (std::uint8_t sl = 0; sl < sl_count; ++sl) {
        const auto vl = Range{0, 15}.read(values_.given(line), line.items[sl], "a VL");
        scope.map.set(Sl{sl}, static_cast<Vl>(vl.value_or(0)));
      }
    };
    values_.read_fields(block, {groups_field("group", scope.groups),
                                port_numbers_field("from", from),
                                port_numbers_field("to", to),
                                groups_field("across-from", scope.from.across),
                                groups_field("across-to", scope.to.across),
                                {"across", Field::repeats, read_across},
                                {"sl2vl-table", Field::required, read_table}});
    scope.from.numbers = RangeSet(std::move(from));
    scope.to.numbers = RangeSet(std::move(to));
    policy_.sl2vl_scopes.push_back(std::move(scope));
  }

  QosPolicy& policy_;
  PolicyValues values_;
  Names groups_{"port-group", values_};
  Names levels_{"qos-level", values_};
};

void check_whole(const QosPolicy& policy, Diagnostics& diagnostics) {
  if (!policy.default_level && !policy.levels.empty()) {
    diagnostics.error(policy.levels.front().where, "the policy has no default level",
                      "add a qos-level named DEFAULT, or 'default : 0' to qos-ulps");
  }
  std::size_t ranges = 0;
  for (std::size_t index = 0; index < policy.rules.size(); ++index) {
    const MatchRule& rule = policy.rules[index];
    for (const RangeSet* set : {&rule.service_ids, &rule.qos_classes, &rule.pkeys})
      ranges += set->ranges().size();
    if (index < QosPolicy::most_rules && ranges <= QosPolicy::most_ranges_in_rules) continue;
    return diagnostics.error(
        rule.where,
        fmt::format("a policy has at most {} rules, with {} numbers or ranges in them all",
                    QosPolicy::most_rules, QosPolicy::most_ranges_in_rules),
        "join the rules that name the same level, and write ranges such as 7-9");
  }
}

}  // namespace

std::shared_ptr<const QosPolicy> parse_policy(SourceText source, Diagnostics& diagnostics) {
  auto policy = std::make_shared<QosPolicy>();
  policy->source = std::make_shared<const SourceText>(std::move(source));
  Diagnostics found;
  const PolicyNode file = parse_policy_syntax(*policy->source, found);
  if (!found.has_errors()) PolicyReader(*policy, found).read(file);
  if (!found.has_errors()) check_whole(*policy, found);
  for (const Diagnostic& diagnostic : found.all()) diagnostics.add(diagnostic);
  return found.has_errors() ? nullptr : policy;
}

}  // namespace weft
