#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "core/services/sa/path_search.hpp"
#include "tests/support/subnets.hpp"
#include "tests/support/views.hpp"

namespace weft {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
namespace bit = path_component;

SelectedValue selected(PathSelector selector, std::uint8_t code) {
  SelectedValue value = SelectedValue::exact(code);
  value.selector = selector;
  return value;
}

const std::string tenants =
    "Default=0x7fff : ALL=limited, SELF=full;\n"
    "A=0x10, sl=2 : 0x100021=full, 0x100031=full, 0x100051;\n"
    "B=0x20, sl=3 : 0x100021, 0x100031=full, 0x100041=full;\n";

const std::string levels = R"(qos-levels
qos-level
  name: DEFAULT
end-qos-level
qos-level
  name: capped
  sl: 5
  mtu-limit: 3
  rate-limit: 6
  packet-life: 9
  pkey: 0x20
end-qos-level
end-qos-levels
qos-match-rules
qos-match-rule
  qos-class: 1
  qos-level-name: capped
end-qos-match-rule
end-qos-match-rules
)";

class Paths : public ::testing::Test {
 protected:
  PortIndex port(std::string_view node, PortNumber number = 1) const {
    return testing::port_named(topology, node, number);
  }
  PathEnd end(PortIndex index) const { return {index, view.subnet->lids.of(index).base}; }
  void publish(const testing::ViewPlan& plan = {}) { view = testing::make_view(topology, plan); }

  PathDecision path(PortIndex from, PortIndex to, const PathDemands& demands = {}) const {
    const PathResolver resolver(view, settings);
    return resolver.resolve(resolver.prepare(demands), end(from), end(to));
  }
  /// From compute1 on the switch edge to compute2 on the switch core.
  PathDecision across(const PathDemands& demands = {}) const {
    return path(port("compute1"), port("compute2"), demands);
  }
  std::string why(const PathDecision& refused) const { return explain_refusal(refused, topology); }

  template <class Change>
  void change_routes(Change change) {
    auto routes = std::make_shared<Routes>(*view.routes);
    change(*routes);
    view.routes = routes;
    view.reaches_all_hosts = false;
  }

  /// It takes the smallest slices, so that every state of a search is resumed.
  std::vector<PathRecord> search(std::uint64_t mask, std::string_view requester = "admin",
                                 bool single = false) {
    const PathResolver resolver(view, settings);
    PathSearch search(resolver, port(requester), query, mask, single,
                      [this](Guid guid) { return guid == Guid{0xa1} ? port("slow") : no_port; });
    std::vector<PathRecord> records;
    while (!search.advance(1, records)) {
    }
    fault = search.fault();
    reason = search.reason();
    return records;
  }

  Topology topology = testing::small_site();
  SubnetView view;
  SaSettings settings;
  PathRecord query{};
  PathQueryFault fault{};
  std::string reason;
};

TEST_F(Paths, TakeTheLeastMtuAndRateAndNameThePort) {
  topology.port(port("core", 1)).info.mtu_capacity = Mtu::bytes_1024;
  publish();
  const PathDecision found = path(port("compute1"), port("slow"));
  EXPECT_EQ(std::tuple(found.mtu, found.mtu_port), std::tuple(Mtu::bytes_1024, port("edge", 4)));
  EXPECT_EQ(std::tuple(found.rate, found.rate_port), std::tuple(Rate::gbps_10, port("core", 4)));
  EXPECT_EQ(found.packet_life, 18);
  EXPECT_TRUE(found.reversible);
  EXPECT_EQ(PathResolver(view).hops(port("compute1"), end(port("slow"))).size(), 3U);
}

TEST_F(Paths, JoinEveryPairOfEndPortsAndLoopBackWithLifetime0) {
  publish();
  const auto records = search(0);
  EXPECT_EQ(records.size(), 9U * 9U);
  for (const PathRecord& record : records)
    EXPECT_EQ(record.packet_life.value == 0, record.slid.value() == record.dlid.value());
}

TEST_F(Paths, CarryTheRuleAndLevelThatShapedThem) {
  publish({tenants, levels});
  const PathDecision found = across({.traits = {.qos_class = 1}});
  EXPECT_EQ(found.match.rule->where.brief(), "policy.conf:15");
  EXPECT_EQ(found.match.level->name, "capped");
  EXPECT_EQ(std::tuple(found.mtu, found.rate, found.packet_life, found.sl, found.pkey),
            std::tuple(Mtu::bytes_1024, Rate::gbps_20, 9, Sl{5}, PKey{0x20}));
  EXPECT_THAT((std::array{found.mtu_cause, found.rate_cause, found.packet_life_cause,
                          found.sl_cause, found.pkey_cause}),
              ::testing::Each(PathCause::level));
  EXPECT_EQ(std::tuple(across().sl, across().sl_cause, across().pkey),
            std::tuple(Sl{2}, PathCause::partition, PKey{0x8010}));
}

TEST_F(Paths, EveryRefusalHasItsReason) {
  publish({tenants, levels});
  const QueryTraits capped{.qos_class = 1};
  for (const auto& [refused, reason] : std::vector<std::pair<PathDecision, std::string>>{
           {across({capped, Sl{4}}), "SL 4, but QoS level \"capped\" (policy.conf:5) sets SL 5"},
           {across({.traits = capped, .mtu = SelectedValue::exact(4)}), "1024 bytes, set by QoS"},
           {across({.rate = SelectedValue::exact(16)}), "40 Gb/s, set by \"compute1\""},
           {across({.packet_life = SelectedValue::exact(19)}), "has 18, set by default"},
           {across({{.pkey = PKey{0xffff}}}), "do not share P_Key 0xffff"},
           {across({{.qos_class = 1, .pkey = PKey{0x10}}}), "0x0010 is not among those of"},
           {path(port("compute1"), port("slow"), {capped}), "share none of the P_Keys"},
           {path(port("storage"), port("slow")), "share no partition"}}) {
    EXPECT_THAT(why(refused), HasSubstr(reason));
  }
}

TEST_F(Paths, SelectorsLowerValuesButNeverRaiseThem) {
  publish();
  using enum PathSelector;
  const auto mtu = [&](PathSelector selector, int code) {
    const PathDecision found = across({.mtu = selected(selector, code)});
    return found.found() ? raw(found.mtu) : 0;
  };
  EXPECT_THAT((std::array{mtu(greater_than, 4), mtu(greater_than, 5), mtu(less_than, 5),
                          mtu(less_than, 1), mtu(exactly, 2), mtu(best, 1)}),
              ElementsAre(5, 0, 4, 0, 2, 5));
  const auto rate = [&](PathSelector selector, Rate code) {
    const PathDecision found = across({.rate = selected(selector, raw(code))});
    return found.found() ? megabits(found.rate) / 1000 : 0;
  };
  EXPECT_THAT((std::array{rate(greater_than, Rate::gbps_25), rate(greater_than, Rate::gbps_40),
                          rate(less_than, Rate::gbps_20), rate(less_than, Rate::gbps_56),
                          rate(less_than, Rate::gbps_2_5), rate(exactly, Rate::gbps_10)}),
              ElementsAre(40, 0, 14, 40, 0, 0));
}

TEST_F(Paths, ADroppedSlCountsOnlyForTheRealInputPort) {
  publish({.policy = "qos-setup\nsl2vl-tables\nsl2vl-scope\nfrom: 2\nto: 4\n"
                     "sl2vl-table: 15,15,0,0,0,0,0,0,0,0,0,0,0,0,0,0\n"
                     "end-sl2vl-scope\nend-sl2vl-tables\nend-qos-setup\n"});
  EXPECT_THAT(why(across()),
              HasSubstr("is mapped to VL15 at \"edge\" (0x0000000000200001) port 4"));
  EXPECT_TRUE(across({.sl = Sl{2}}).found());
  EXPECT_TRUE(path(port("admin"), port("compute2")).found());
  const PathDecision raw_path = across({.raw_traffic = true});
  EXPECT_EQ(std::tuple(raw_path.sl, raw_path.pkey), std::tuple(Sl{2}, PKey{}));

  const PathDecision back = path(port("compute2"), port("compute1"));
  EXPECT_TRUE(back.found() && !back.reversible);
  EXPECT_EQ(path(port("compute2"), port("compute1"), {.reversible = true}).refusal,
            PathRefusal::not_reversible);
}

TEST_F(Paths, TheEngineHasTheLastWordOnTheSl) {
  struct Dateline : RoutingHooks {
    bool shapes_path_sl() const override { return true; }
    Sl path_sl(PortIndex /*source*/, Lid /*destination*/, Sl hint) const override {
      return static_cast<Sl>((raw(hint) & 8) | 1);
    }
  };
  publish();
  change_routes([](Routes& routes) { routes.hooks = std::make_shared<Dateline>(); });
  EXPECT_EQ(std::tuple(across().sl, across().sl_cause), std::tuple(Sl{1}, PathCause::engine));
  EXPECT_TRUE(across({.sl = Sl{9}}).found());
  EXPECT_EQ(across({.sl = Sl{8}}).refusal, PathRefusal::sl_overruled);
}

TEST_F(Paths, ARouteThatEndsShortOrLoopsIsNoPath) {
  publish();
  // No entry, the switch itself, the way back, another host, and a port without a cable.
  for (const int exit : {int{no_route}, 0, 1, 3, 6}) {
    change_routes([&](Routes& routes) {
      routes.tables.set(routes.graph->home_of(port("compute2")), end(port("compute2")).lid, exit);
    });
    EXPECT_EQ(across().refusal, PathRefusal::no_route) << exit;
    EXPECT_THAT(why(across()), HasSubstr("ends at"));
  }
}

TEST_F(Paths, RoundsDownToARateThatBothEndsKnow) {
  const auto rate_with = [&](LaneSpeed speed, std::uint32_t lacking, unsigned vls = 2) {
    topology = testing::small_site();
    for (const PortIndex index : topology.port_indices())
      set_link_rate(topology.port(index).info, 4, LaneSpeed::ndr);
    for (const PortIndex index : {port("edge", 4), port("core", 1)})
      set_link_rate(topology.port(index).info, vls, speed);
    PortInfo& old = topology.port(port("compute2")).info;
    old.capability_mask = old.capability_mask & ~lacking;
    publish();
    EXPECT_EQ(across().rate, path(port("compute2"), port("compute1")).rate);
    return across().rate;
  };
  EXPECT_EQ(rate_with(LaneSpeed::edr, 0), Rate::gbps_50);
  EXPECT_EQ(rate_with(LaneSpeed::edr, capability::mask2), Rate::gbps_40);
  EXPECT_EQ(rate_with(LaneSpeed::fdr, 0), Rate::gbps_28);
  EXPECT_EQ(rate_with(LaneSpeed::fdr, capability::mask2), Rate::gbps_25);
  EXPECT_EQ(rate_with(LaneSpeed::fdr, capability::mask2 | capability::extended_speeds),
            Rate::gbps_20);
  EXPECT_EQ(rate_with(LaneSpeed::ndr, 0, 4), Rate::gbps_400);
  settings.use_original_extended_sa_rates_only = true;
  EXPECT_EQ(across().rate, Rate::gbps_300);
}

TEST_F(Paths, LmcGivesPairsWithEqualOffsetsFirst) {
  publish({.lmc = 1});
  query.sgid = WireGid::from(view.subnet->gid(port("compute1")));
  query.dgid = WireGid::from(view.subnet->gid(port("slow")));
  std::vector<std::array<int, 3>> pairs;
  for (const PathRecord& record : search(bit::sgid | bit::dgid))
    pairs.push_back(
        {raw(record.slid.value()) % 2, raw(record.dlid.value()) % 2, record.preference});
  EXPECT_EQ(pairs, (std::vector<std::array<int, 3>>{{0, 0, 0}, {1, 1, 0}, {0, 1, 2}, {1, 0, 2}}));
  query.path_count = 3;
  EXPECT_EQ(search(bit::sgid | bit::dgid | bit::path_count).size(), 3U);
  query.path_count = 1;
  EXPECT_EQ(search(bit::sgid | bit::path_count).size(), 9U) << "NumbPath counts for each pair";
  EXPECT_EQ(search(bit::sgid, "admin", true).size(), 1U);
}

TEST_F(Paths, TheRequesterSeesOnlyPortsThatItSharesAPartitionWith) {
  publish({tenants});
  query.slid = end(port("compute1")).lid;
  std::vector<PortIndex> seen;
  for (const PathRecord& record : search(bit::slid, "slow"))
    seen.push_back(view.subnet->lids.owner(record.dlid));
  EXPECT_THAT(seen, ElementsAre(port("admin"), port("compute1"), port("compute2"), port("slow")));
  EXPECT_TRUE(search(bit::slid, "gateway").empty());
  EXPECT_THAT(reason, HasSubstr("shares no partition with \"compute1\""));
}

TEST_F(Paths, GidsNameAliasesAndOtherSubnets) {
  settings.prefix_routes = {PrefixRoute{}};
  publish();
  query.slid = end(port("compute1")).lid;
  query.dgid = WireGid::from({default_subnet_prefix, 0xa1});
  const PathRecord alias = search(bit::slid | bit::dgid).at(0);
  EXPECT_EQ(std::tuple(alias.dlid.value(), alias.dgid.value().low, alias.hop_limit),
            std::tuple(end(port("slow")).lid, 0xa1U, 0));
  query.dgid = WireGid::from({0xfec0'0000'0000'0002, 7});
  const PathRecord remote = search(bit::slid | bit::dgid).at(0);
  EXPECT_EQ(std::tuple(remote.dlid.value(), remote.hop_limit),
            std::tuple(end(port("gateway")).lid, 255));
}

TEST_F(Paths, MalformedQueriesAreFaults) {
  publish();
  query.sgid = WireGid::from(view.subnet->gid(port("slow")));
  query.slid = end(port("admin")).lid;
  query.dlid = Lid{999};
  query.dgid = WireGid::from({default_subnet_prefix, 7});
  using enum PathQueryFault;
  for (const auto& [mask, expected] :
       std::vector<std::pair<std::uint64_t, PathQueryFault>>{{1, insufficient_components},
                                                             {bit::mtu, invalid},
                                                             {bit::rate, invalid},
                                                             {bit::dlid, no_records},
                                                             {bit::dgid, invalid_gid},
                                                             {bit::sgid | bit::slid, no_records}}) {
    EXPECT_TRUE(search(mask).empty());
    EXPECT_EQ(fault, expected) << reason;
  }
}

}  // namespace
}  // namespace weft
