#include "config/policy_file.hpp"

#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

#include "core/stages/policy/policy_checks.hpp"
#include "tests/support/views.hpp"

namespace weft {
namespace {

using ::testing::AllOf;
using ::testing::HasSubstr;
using testing::policy_of;
using Cases = std::vector<std::pair<std::string, std::string>>;

std::string block(std::string_view name, std::string_view body) {
  return fmt::format("{0}\n{1}\nend-{0}\n", name, body);
}
std::string group(std::string_view body) { return block("port-groups", block("port-group", body)); }
std::string level(std::string_view body) { return block("qos-levels", block("qos-level", body)); }
std::string rule(std::string_view body) {
  return block("qos-match-rules", block("qos-match-rule", body));
}
std::string ulps(std::string_view body) { return block("qos-ulps", body); }
const std::string fallback = level("name: DEFAULT\nsl: 0");

std::string said_of_policy(std::string_view text, bool loads,
                           std::string_view partitions = "Default=0x7fff:ALL; A=0x10:ALL;") {
  Diagnostics diagnostics;
  const auto policy = parse_policy({"q.conf", text}, diagnostics);
  EXPECT_EQ(policy != nullptr, loads) << text << diagnostics.to_string();
  if (policy) check_policy(*policy, *testing::partitions_of(partitions), diagnostics);
  return diagnostics.to_string();
}

TEST(PolicyFile, ReadsEverySectionInAnyOrder) {
  const auto policy = policy_of(
      rule("use: disks, mostly\nsource: Virtual Servers, \"a, b\"\nqos-class: 9-7, 11\n"
           "qos-class: 10\nservice-id: 0x10,\n  0x20-0x2f # two lines\npkey: 0x8010-0x8012,\n"
           "qos-level-name: whole") +
      level("name: Whole\nsl: 1\nmtu-limit: 4\nrate-limit: 5\npkey: 0x9234\npacket-life: 8") +
      group("name: Virtual Servers\nport-name: vs/1 HCA-1/P2\nnode-type: CA, self") +
      group("name: \"a, b\"\npartition: Part1\npkey: 0x1234\nport-guid: 0x1, 5-9") + fallback);
  const MatchRule& first = policy->rules.at(0);
  EXPECT_EQ(first.use, "disks, mostly");
  EXPECT_EQ(first.sources, (GroupList{0, 1}));
  EXPECT_EQ(first.qos_classes, RangeSet({{7, 11}}));
  EXPECT_EQ(first.service_ids, RangeSet({{0x10, 0x10}, {0x20, 0x2f}}));
  EXPECT_EQ(first.pkeys, RangeSet({{0x10, 0x12}}));
  EXPECT_EQ(first.where.brief(), "policy.conf:2");
  const QosLevel& whole = policy->levels.at(first.level);
  EXPECT_EQ(std::tuple(whole.sl, whole.mtu_limit, whole.rate_limit, whole.packet_life),
            std::tuple(Sl{1}, Mtu::bytes_2048, Rate::gbps_5, 8));
  EXPECT_EQ(whole.pkeys, RangeSet({{0x1234, 0x1234}}));
  EXPECT_EQ(policy->groups[0].port_names.at(0).description, "vs/1 HCA-1");
  EXPECT_EQ(policy->groups[0].port_names.at(0).number, 2);
  EXPECT_EQ(policy->groups[0].node_types,
            (std::vector{PortSelector::adapters, PortSelector::self}));
  EXPECT_EQ(policy->groups[1].guids.at(1).range, (NumberRange{5, 9}));
  EXPECT_EQ(policy->default_level, 1U);
}

TEST(PolicyFile, EachUlpMatchesItsServiceIds) {
  for (const auto& [line, range] : std::vector<std::pair<std::string, NumberRange>>{
           {"sdp", {0x10000, 0x1ffff}},
           {"sdp, port-num 16-32", {0x10010, 0x10020}},
           {"rds", {0x10648ca, 0x10648ca}},
           {"RDS,port-num 5", {0x1060005, 0x1060005}},
           {"iser", {0x1060cbc, 0x1060cbc}},
           {"iser, port-num 1, 2", {0x1060001, 0x1060002}},
           {"any, service-id 7", {7, 7}}}) {
    EXPECT_EQ(policy_of(ulps("default:0\n" + line + ":3"))->rules.at(0).service_ids,
              RangeSet({range}))
        << line;
  }
}

TEST(PolicyFile, SpellingsOfRealSitesLoad) {
  const auto policy =
      policy_of(ulps("default : 4\nany, service-id 0x100- 0x1ff : 2") +
                group("name: g\nport-guid: 0x21, 0x21") + level("name: default\nsl: 1"));
  EXPECT_EQ(policy->rules.at(0).service_ids, RangeSet({{0x100, 0x1ff}}));
  EXPECT_EQ(policy->levels.at(policy->default_level.value()).sl, Sl{1});
}

TEST(PolicyFile, NamesThePlaceAndCauseOfEachFault) {
  const auto scope = [](std::string_view body) {
    return block("qos-setup", block("sl2vl-tables", block("sl2vl-scope", body)));
  };
  for (const auto& [text, message] :
       Cases{{"qos-ulps\ndefault : 0\n", "1:1: qos-ulps is never closed"},
             {"qos-levels\nqos-level\nend-qos-levels\n",
              "close the block of line 2 with end-qos-level"},
             {"qos-levels\nqos-level\nqos-level\n", "3:1: qos-level cannot be here"},
             {"qos-level\n", "put it between qos-levels and end-qos-levels"},
             {"end-qos-ulps\n", "closes nothing"},
             {"qos-ulp\n", "did you mean 'qos-ulps'?"},
             {"sl: 1\n", "1:1: 'sl' cannot be here"},
             {level("name: DEFAULT\nsl 1"), "4:1: this line is not a keyword"},
             {level("name: DEFAULT\nsl: 16"), "4:5: sl: the value must be 0 to 15"},
             {level("name: DEFAULT\nsl:"), "sl has no value"},
             {level("name: DEFAULT\nsl: 1\nsl: 2"), "5:1: this qos-level has a second sl"},
             {level("name: DEFAULT\nmtu-limt: 1"), "did you mean 'mtu-limit'?"},
             {level("name: DEFAULT\nrate-limit: 1"), "must be 2 to 24"},
             {level("sl: 1"), "2:1: this qos-level has no name"},
             {level("name: gold\nsl: 1"), "no default level"},
             {fallback + rule("qos-level-name: DEFALT"), "did you mean 'DEFAULT'?"},
             {fallback + rule("source: g\nqos-level-name: DEFAULT"), "no port-group is named 'g'"},
             {fallback + rule("qos-class: 4096\nqos-level-name: DEFAULT"), "0 to 4095"},
             {fallback + rule("qos-class: 1,,2\nqos-level-name: DEFAULT"), "0 to 4095"},
             {fallback + rule("pkey: 0x7000-0x8010\nqos-level-name: DEFAULT"), "ends before"},
             {group("name: g\nport-name: node-01"), "is not a port's name"},
             {group("name: g\nnode-type: HCA"), "did you mean 'CA'?"},
             {ulps("ipoib : 16"), "the SL must be 0 to 15"},
             {ulps("lustre : 1"), "unknown ULP 'lustre'"},
             {ulps("srp : 1"), "srp needs a comma and a criterion"},
             {ulps("sdp, pkey 1 : 1"), "sdp has no 'pkey'"},
             {ulps("sdp, port-num 65536 : 1"), "0 to 65535"},
             {ulps("any, pkey : 1"), "0 to 65535"},
             {scope("sl2vl-table: 0,1,2"), "there must be 16 VLs, not 3"},
             {scope("to: 1"), "has no sl2vl-table"}}) {
    EXPECT_THAT(said_of_policy(text, false), HasSubstr(message));
  }
}

TEST(PolicyFile, RefusesMoreRulesThanItsLimit) {
  std::string lines = "default:0\n";
  for (std::size_t i = 0; i <= QosPolicy::most_rules; ++i) lines += "sdp:1\n";
  EXPECT_THAT(said_of_policy(ulps(lines), false),
              HasSubstr("16387:1: a policy has at most 16384 rules"));
}

TEST(PolicyChecks, WarnsOfWhatCanNeverTakeEffect) {
  for (const auto& [text, message] : Cases{
           {ulps("default:0\nsdp:1\nsdp, port-num 5:2"),
            "4:1: warning: this rule can never match: that of line 3"},
           {ulps("default:0\nany,target-port-guid 1-9:1\nsrp,target-port-guid 5:2"),
            "that of line 3"},
           {ulps("default:0\nipoib, pkey 0x11:1"), "no partition has any of its P_Keys"},
           {ulps("default:0\ndefault:1"), "overrides the default of line 2"},
           {ulps("default:0") + fallback, "the level DEFAULT of line 5 overrides this"},
           {ulps("default:0\nany, source-target-port-guid 1:1"), "only if both ends"},
           {fallback + fallback, "that of line 3 has the same name"},
           {fallback + group("name: g\npartition: B") + rule("source: g\nqos-level-name: DEFAULT"),
            "its port groups are empty"},
           {level("name: DEFAULT\npkey: 0x10") + rule("pkey: 0x7fff\nqos-level-name: DEFAULT"),
            "can never yield a path"},
           {level("name: DEFAULT\npath-bits: 1"), "path-bits has no effect"}}) {
    EXPECT_THAT(said_of_policy(text, true), HasSubstr(message));
  }
  EXPECT_EQ(
      said_of_policy(ulps("default:0\nsdp, port-num 5:2\nsdp:1\nipoib:3\nany,pkey 0x10:3"), true),
      "");
}

TEST(PolicyChecks, NamesBothLinesWhenIpoibHasTwoSls) {
  const std::string partitions = "Default=0x7fff,ipoib,sl=1:ALL;\nA=0x10,ipoib,sl=2:ALL;";
  EXPECT_THAT(said_of_policy(ulps("default:1\nipoib, pkey 0x10 : 7"), true, partitions),
              AllOf(HasSubstr("q.conf:3:1: warning: IPoIB unicast in partition 0x0010 gets SL 7"),
                    HasSubstr("has SL 2 (partitions.conf:2)")));
  EXPECT_THAT(said_of_policy(ulps("default:1"), true, partitions),
              HasSubstr("q.conf:2:1: warning: IPoIB"));
  EXPECT_EQ(said_of_policy(ulps("default:1\nipoib, pkey 0x10 : 2"), true, partitions), "");
}

std::string any_spelling(std::vector<std::string> choices) { return *rc::gen::elementOf(choices); }

RC_GTEST_PROP(PolicyFile, SpellingDoesNotChangeTheRanges, ()) {
  const auto blank = [] { return any_spelling({"", " ", "\t "}); };
  const auto end = [] { return any_spelling({"\n", "\r\n", "\n\n", " # a: b, c\n"}); };
  const auto number = [](int value) {
    return any_spelling({fmt::format("{}", value), fmt::format("0x{:04X}", value)});
  };
  std::set<int> expected;
  std::string text = fallback + any_spelling({"qos-match-rules", "QOS-Match-Rules"}) + end() +
                     blank() + "qos-match-rule" + end() + "qos-class" + blank() + ":";
  for (int count = *rc::gen::inRange(1, 6); count > 0; --count) {
    const auto [a, b] = *rc::gen::pair(rc::gen::inRange(0, 60), rc::gen::inRange(0, 60));
    for (int value = std::min(a, b); value <= std::max(a, b); ++value) expected.insert(value);
    text += blank() + number(a) + blank() + "-" + blank() + number(b) + blank();
    if (count > 1) text += any_spelling({",", "," + end(), end() + "qos-class:"});
  }
  text += end() + "qos-level-name:default" + end() + "end-qos-match-rule\nend-qos-match-rules";
  const auto policy = policy_of(text);
  for (int value = 0; value <= 60; ++value)
    RC_ASSERT(policy->rules.at(0).qos_classes.contains(value) == expected.contains(value));
}

RC_GTEST_PROP(PolicyFile, AFileThatIsCutShortWithinASectionIsRefused, ()) {
  const std::string text = block("qos-levels", block("qos-level", "name: DEFAULT\nsl: 1") +
                                                   block("qos-level", "name: b\nsl: 12"));
  const auto size = *rc::gen::resize(100, rc::gen::inRange<std::size_t>(1, text.size() - 1));
  Diagnostics diagnostics;
  RC_ASSERT(!parse_policy({"q.conf", text.substr(0, size)}, diagnostics));
  RC_ASSERT(diagnostics.all().at(0).where.column > 0U);
}

}  // namespace
}  // namespace weft
