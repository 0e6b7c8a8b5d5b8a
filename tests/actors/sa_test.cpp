#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <filesystem>

#include "sim/checker.hpp"
#include "tests/actors/host.hpp"

namespace weft::testing {
namespace {

/// The end ports that the tables deliver a group's packets to.
std::size_t receivers_of(World& world, Lid mlid) {
  return sim::check(world.fabric()).receivers[mlid].size();
}

/// What Linux asks when IPoIB comes up with IPv4 and IPv6, and RDMA-CM then connects to a peer.
std::vector<MadPacket> boot_requests(const Host& host, const Host& peer) {
  std::vector<MadPacket> requests{raw_sa_request(Method::get, SaAttribute::class_port_info, {}, 0),
                                  plain_join(broadcast_mgid, host.gid())};
  constexpr std::uint64_t ipv6 = 0xff12'601b'ffff'0000;
  for (const Gid mgid : {Gid{broadcast_mgid.high, 1}, Gid{ipv6, 1},
                         Gid{ipv6, 0x1'ff00'0000 | (host.gid().low & 0xff'ffff)}})
    requests.push_back(join_like(usual_group(), mgid, host.gid()));
  // Router solicitations and MLD reports are only sent.
  for (const Gid mgid : {Gid{ipv6, 2}, Gid{ipv6, 0x16}})
    requests.push_back(
        join_like(usual_group(), mgid, host.gid(), join_state::sustaining & ~join_state::full));
  requests.push_back(path_request(host.gid(), peer.gid()));
  requests.push_back(path_request(host.gid(), peer.gid(), 0x0106'0000 + 18515));
  return requests;
}

TEST(SaAtWork, AllHostsBootAtOnce) {
  World world("ft3:36,pods=8");
  world.bring_up({.options = "consolidate_ipv6_snm_req TRUE"});
  std::deque<Host> hosts;
  for (const NodeIndex node : world.fabric().node_indices()) {
    if (!world.fabric().device(node).is_switch()) hosts.emplace_back(world, node);
  }
  ASSERT_EQ(hosts.size(), 2592U);
  world.counters() = {};
  for (std::size_t index = 0; index < hosts.size(); ++index) {
    for (MadPacket& request : boot_requests(hosts[index], hosts[(index + 1000) % hosts.size()]))
      hosts[index].post(std::move(request));
  }
  world.run_for(2s);
  for (const Host& host : hosts) ASSERT_EQ(std::ranges::count_if(host.replies, &SaReply::ok), 9);

  const sim::CheckReport report = sim::check(world.fabric(), {.multicast_sl = Sl{0}});
  EXPECT_EQ(report.to_string(), "");
  const auto reaches_all = [](const auto& group) { return group.second.size() == 2592; };
  EXPECT_EQ(std::ranges::count_if(report.receivers, reaches_all), 4);
  // 18,144 joins share a few writes of each switch's one block.
  EXPECT_LT(world.counters().smps[SmpAttribute::multicast_forwarding].sets, 4000U);
}

TEST(SaAtWork, ATreeIsRepairedWhenLinksAndMembersGo) {
  World world("ft2:4");
  world.bring_up();
  std::deque<Host> hosts;
  for (NodeIndex node = 0; node < 8; ++node)
    ASSERT_TRUE(hosts.emplace_back(world, node)
                    .gets(plain_join(broadcast_mgid,
                                     {default_subnet_prefix,
                                      raw(world.fabric().port(world.fabric().seat(node)).guid)})));
  for (const auto& [fault, members] : {std::pair{"heal", 8U},
                                       {"kill spine-0", 8U},
                                       {"heal", 8U},
                                       {"kill spine-1", 8U},
                                       {"kill host-5", 7U},
                                       {"kill leaf-3", 5U},
                                       {"heal", 5U}}) {
    world.apply(fault);
    world.run_for(3s);
    EXPECT_EQ(world.faults(), "") << fault;
    EXPECT_EQ(receivers_of(world, first_multicast_lid), members) << fault;
  }
}

TEST(SaAtWork, APortIsReportedOnlyOnceItIsRouted) {
  World world("ft2:4", 1, sim::TimeModel::assumed());
  world.apply("kill host-6");
  world.bring_up();
  Host subscriber(world, 1);
  ASSERT_TRUE(subscriber.gets(subscription_request(64)));
  world.apply("revive host-6");
  ASSERT_TRUE(world.run_until([&] { return !subscriber.reports.empty(); }));
  EXPECT_EQ(world.faults(), "");
  const Gid newcomer = Host(world, 6).gid();
  EXPECT_EQ(subscriber.reports[0].notice(), std::pair(64U, newcomer));
  EXPECT_TRUE(subscriber.gets(path_request(subscriber.gid(), newcomer)));
}

TEST(SaAtWork, AnAliasReachesThePortsGuidTable) {
  World world("ft2:4");
  world.bring_up();
  Host host(world, 3);
  world.counters() = {};
  ASSERT_TRUE(host.gets(alias_request(Method::set, host.lid(), 2, Guid{0xa1})));
  world.run_for(1s);
  const auto written = world.counters().smps[SmpAttribute::guid_info];
  EXPECT_EQ(std::pair(written.sets, written.refused), std::pair(1UL, 0UL));
}

TEST(SaAtWork, StateOutlivesARestartOrElseHostsRegisterAgain) {
  for (const std::string_view file : {"kept", "missing", "corrupt"}) {
    const TemporaryFolder folder;
    World world("ft2:4");
    TestDaemon& first = world.bring_up({.cache_dir = folder.path()});
    Host host(world, 3);
    ASSERT_TRUE(host.gets(plain_join(broadcast_mgid, host.gid())));
    ASSERT_TRUE(host.gets(service_request(1, host.gid())));
    first.stop();
    const unsigned told = host.port().reregistrations;
    if (file == "missing") std::filesystem::remove(folder.path("weft-sa.state"));
    if (file == "corrupt") folder.write("weft-sa.state", "weft-sa-state version=1 complete=1\ngro");

    world.bring_up({.cache_dir = folder.path()});
    const unsigned kept = file == "kept" ? 1 : 0;
    EXPECT_EQ(host.ask(whole_table(SaAttribute::service))->count(), kept);
    EXPECT_EQ(receivers_of(world, first_multicast_lid), kept);
    EXPECT_EQ(host.port().reregistrations, told + 1 - kept);
    EXPECT_EQ(std::filesystem::exists(folder.path("weft-sa.state.rejected")), file == "corrupt");
  }
}

TEST(SaAtWork, AStopAtAnyMomentLeavesNoHostUntoldToRegisterAgain) {
  for (Duration delay = 100us; delay < 100ms; delay += delay / 8) {
    const TemporaryFolder folder;
    World world("ft2:4", 1, sim::TimeModel::assumed());
    world.bring_up().stop();
    Host host(world, 7);
    const unsigned told = host.port().reregistrations;
    TestDaemon& brief = world.start({.cache_dir = folder.path()});
    world.run_for(delay);
    brief.stop();
    world.bring_up({.cache_dir = folder.path()});
    EXPECT_GT(host.port().reregistrations, told) << brief.log();
  }
}

}  // namespace
}  // namespace weft::testing
