#include "core/stages/policy/compiled_policy.hpp"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <random>

#include "config/validation.hpp"
#include "core/stages/policy/port_groups.hpp"
#include "tests/support/subnets.hpp"
#include "tests/support/views.hpp"

namespace weft {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using testing::policy_of;
using ::testing::UnorderedElementsAreArray;

std::string groups(std::initializer_list<std::string_view> bodies) {
  return fmt::format("port-groups\nport-group\n{}\nend-port-group\nend-port-groups\n",
                     fmt::join(bodies, "\nend-port-group\nport-group\n"));
}

std::string scopes(std::string_view kind, std::initializer_list<std::string_view> bodies) {
  return fmt::format(
      "qos-setup\n{0}-tables\n{0}-scope\n{1}\nend-{0}-scope\nend-{0}-tables\nend-qos-setup\n", kind,
      fmt::join(bodies, fmt::format("\nend-{0}-scope\n{0}-scope\n", kind)));
}

class Site : public ::testing::Test {
 protected:
  PortIndex port(std::string_view node, PortNumber number = 1) const {
    return testing::port_named(topology, node, number);
  }

  QosTables tables_of(const std::string& policy) const {
    const CompiledPolicy compiled(policy_of(policy), topology, pkeys);
    return {*testing::make_subnet(topology), {.enabled = true}, compiled.overrides(), {}};
  }

  std::string validate(const std::string& policy,
                       const QosSettings& qos = {.enabled = true}) const {
    const Configuration configuration{
        .options = {.qos = qos}, .partitions = default_partitions(), .policy = policy_of(policy)};
    return validate_against_fabric(configuration, topology).to_string();
  }

  Topology topology = testing::small_site();
  PKeyTables pkeys{topology, testing::partitions_of("A=0x10 : 0x100021=full, 0x100042;"), {}};
};

TEST_F(Site, GroupsFindTheirEndPorts) {
  for (const auto& [line, ports] : std::vector<std::pair<std::string, std::vector<PortIndex>>>{
           {"port-guid: 0x100021-0x100031, 0x100021", {port("compute1"), port("compute2")}},
           {"port-name: storage/P2, core/P3, storage/P9", {port("storage", 2), port("core", 0)}},
           {"partition: A", {port("compute1"), port("storage", 2)}},
           {"pkey: 0x8001-0x8010", {port("compute1"), port("storage", 2)}},
           {"node-type: ROUTER, SELF", {port("gateway"), port("admin")}},
           {"node-type: SWITCH", {port("edge", 0), port("core", 0)}}}) {
    const auto policy = policy_of(groups({"name: g\n" + line}));
    EXPECT_THAT(GroupFinder(*policy, topology, pkeys).end_ports(policy->groups[0]),
                UnorderedElementsAreArray(ports))
        << line;
  }
}

/// Most criteria are narrow, so that first matches are spread over the whole list.
std::shared_ptr<QosPolicy> random_policy(std::size_t rules, std::span<const PortIndex> ports,
                                         const Topology& topology, std::mt19937& random) {
  auto policy = std::make_shared<QosPolicy>();
  policy->levels.resize(1);
  for (int i = 0; i < 12; ++i) {
    const auto guid = raw(topology.port(ports[random() % ports.size()]).guid);
    policy->groups.push_back({.guids = {{{guid, guid + random() % 0x20}}}});
  }
  const auto numbers = [&](unsigned one_in) {
    std::vector<NumberRange> ranges;
    for (unsigned count = random() % one_in == 0 ? 0 : 2; count > 0; --count) {
      const std::uint64_t first = random() % 200;
      ranges.push_back({first, first + random() % 9});
    }
    return RangeSet(ranges);
  };
  const auto some_groups = [&] {
    const std::uint32_t first = random() % 11;
    return random() % 3 == 0 ? GroupList{} : GroupList{first, first + 1};
  };
  while (policy->rules.size() < rules) {
    policy->rules.push_back({.sources = some_groups(),
                             .destinations = some_groups(),
                             .service_ids = numbers(rules),
                             .qos_classes = numbers(rules / 1000 + 2),
                             .pkeys = numbers(rules / 1000 + 2)});
  }
  return policy;
}

TEST_F(Site, TheIndexFindsTheRuleThatAScanFinds) {
  std::vector<PortIndex> ports;
  std::ranges::copy_if(topology.port_indices(), std::back_inserter(ports),
                       [&](PortIndex index) { return topology.is_end_port(index); });
  std::mt19937 random(1);
  std::size_t latest = 0;
  for (const std::size_t size : {1, 5, 63, 64, 65, 1000, 4096, 9000}) {
    const auto policy = random_policy(size, ports, topology, random);
    const CompiledPolicy compiled(policy, topology, pkeys);
    const auto has_port = [&](const GroupList& list, PortIndex index) {
      return list.empty() || std::ranges::any_of(list, [&](auto group) {
               return RangeSet({policy->groups[group].guids[0].range})
                   .contains(raw(topology.port(index).guid));
             });
    };
    const auto has = [](const RangeSet& set, std::optional<std::uint16_t> value) {
      return set.empty() || (value && set.contains(*value));
    };
    const auto draw = [&] {
      return random() % 5 == 0 ? std::nullopt : std::optional<std::uint16_t>(random() % 210);
    };
    for (int i = 0; i < 150; ++i) {
      const PortIndex from = ports[random() % ports.size()];
      const PortIndex to = ports[random() % ports.size()];
      const std::array values{draw(), draw(), draw()};
      QueryTraits traits{values[0], values[1]};
      if (values[2]) traits.pkey = full_member_of(PKey{*values[2]});
      const auto first = std::ranges::find_if(policy->rules, [&](const MatchRule& rule) {
        return has(rule.service_ids, values[0]) && has(rule.qos_classes, values[1]) &&
               has(rule.pkeys, values[2]) && has_port(rule.sources, from) &&
               has_port(rule.destinations, to);
      });
      const bool found = first != policy->rules.end();
      ASSERT_EQ(compiled.match(compiled.select(traits), from, to).rule, found ? &*first : nullptr);
      if (found) latest = std::max<std::size_t>(latest, first - policy->rules.begin());
    }
  }
  EXPECT_GT(latest, 4096U);
}

TEST_F(Site, ArbitrationScopesOverrideTheClassAndEarlierScopes) {
  const QosTables tables =
      tables_of(groups({"name: disks\nport-guid: 0x100041", "name: hosts\nnode-type: CA"}) +
                scopes("vlarb", {"group: hosts\nvl-high-limit: 9\nvlarb-low: 1:10, 2:20",
                                 "group: disks\nacross: disks\nvlarb-low: 3:30"}));
  const auto summary = [&](PortIndex index) {
    const Arbitration& arbitration = *tables.arbitration(index);
    return std::tuple<int, int, int>(arbitration.high_limit, raw(arbitration.low[0].vl),
                                     arbitration.high[0].weight);
  };
  EXPECT_EQ(summary(port("compute1")), std::tuple(9, 1, 4));
  EXPECT_EQ(summary(port("storage")), std::tuple(9, 3, 4));
  EXPECT_EQ(summary(port("core", 3)), std::tuple(0, 3, 4));
  EXPECT_EQ(summary(port("core", 2)), std::tuple(0, 0, 4));
}

TEST_F(Site, MapScopesSelectInputsAndOutputs) {
  const auto table = [](int vl) {
    return fmt::format("\nsl2vl-table: {}", fmt::join(std::vector(16, vl), ","));
  };
  const QosTables tables =
      tables_of(groups({"name: core\nport-guid: 0x200002", "name: disks\nport-name: storage/P1"}) +
                scopes("sl2vl", {"group: core\nfrom: *\nto: 1-2" + table(1),
                                 "group: core\nfrom: 4\nacross-from: disks\nto: 2" + table(2),
                                 "across-to: disks" + table(3), "group: disks" + table(12)}));
  const auto vls = [&](PortIndex output) {
    std::vector<int> by_input(6);
    for (PortNumber input = 0; input < 6; ++input)
      by_input[input] = raw(tables.sl2vl(output, input)[Sl{0}]);
    return by_input;
  };
  EXPECT_THAT(vls(port("core", 1)), ElementsAre(1, 1, 1, 1, 1, 1));
  EXPECT_THAT(vls(port("core", 2)), ElementsAre(1, 1, 1, 2, 2, 1));
  EXPECT_THAT(vls(port("core", 3)), ElementsAre(3, 3, 3, 3, 3, 3));
  EXPECT_THAT(vls(port("edge", 1)), ElementsAre(0, 0, 0, 0, 0, 0));
  EXPECT_EQ(tables.sl2vl(port("storage"), 0)[Sl{0}], Vl{4}) << "VL12 is folded into 8 VLs";
}

TEST_F(Site, ValidationCountsOnlyThePortsThatSetupChanges) {
  EXPECT_THAT(validate(groups({"name: all\nnode-type: ALL", "name: r\nnode-type: ROUTER"}) +
                       scopes("vlarb", {"group: all\nvl-high-limit: 0",
                                        "group: r\nacross: r\nvl-high-limit: 7"})),
              HasSubstr("changes the tables of 2 ports"));
}

TEST_F(Site, AbsentPortsAndIdleScopesAreWarnings) {
  const std::string said = validate(groups({"name: g\nport-guid: 0x100020\nport-name: gone/P1"}) +
                                    scopes("vlarb", {"group: g\nvl-high-limit: 1"}));
  EXPECT_THAT(said,
              HasSubstr("4:12: warning: no port in the fabric has the GUID 0x0000000000100020"));
  EXPECT_THAT(said, HasSubstr("the node GUID of \"compute1\""));
  EXPECT_THAT(said, HasSubstr("warning: this scope selects no port"));
}

TEST_F(Site, WarnsOfSlsThatAreStarvedOrDropped) {
  const std::string policy = "qos-ulps\ndefault: 0\nsdp: 1\nrds: 2\niser: 3\nend-qos-ulps";
  EXPECT_EQ(validate(policy), "");
  QosSettings qos{.enabled = true};
  qos.classes[raw(PortClass::router)] = {.high_limit = 255,
                                         .vlarb_low = VlArbTable{{{Vl{1}, 0}, {Vl{3}, 8}}},
                                         .sl2vl = Sl2VlMap{{0x01, 0xf3}}};
  const std::string said = validate(policy, qos);
  EXPECT_THAT(said, HasSubstr("policy.conf:3:1: warning: SL 1 is starved: \"gateway\""));
  EXPECT_THAT(said, HasSubstr("policy.conf:4:1: warning: SL 2 is dropped"));
  EXPECT_THAT(said, HasSubstr("policy.conf:5:1: warning: SL 3 can be starved"));
  EXPECT_THAT(said, ::testing::Not(HasSubstr("SL 0")));
}

}  // namespace
}  // namespace weft
