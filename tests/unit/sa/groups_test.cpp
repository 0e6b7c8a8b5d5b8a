#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <malloc.h>

#include <random>

#include "tests/unit/sa/rigs.hpp"

namespace weft::testing {
namespace {

using ::testing::HasSubstr;

SaReply join(SaRig& rig, unsigned number, Gid mgid, std::uint8_t states = join_state::full) {
  return rig.ask(host(number), join_like(usual_group(), mgid, rig.gid(host(number)), states));
}

/// By group and host: the join states.
using JoinModel = std::map<std::uint64_t, std::map<unsigned, unsigned>>;

void assert_groups_match(SaRig& rig, const JoinModel& model) {
  std::set<Lid> mlids;
  for (const auto& [mgid, held] : rig.sa.groups()) {
    ASSERT_TRUE(mlids.insert(held->mlid).second);
    if (held->declared) continue;
    ASSERT_EQ(held->members.size(), model.at(mgid.low).size());
    for (const auto& [number, wanted] : model.at(mgid.low))
      ASSERT_EQ(held->find(rig.gid(host(number)).guid())->states, wanted);
  }
  ASSERT_EQ(mlids.size(), model.size() + 2);
  ASSERT_LT(offset_of(*mlids.rbegin()), 14U);
}

TEST(Groups, JoinsAndLeavesMatchAModelAndLeakNothing) {
  SaRig rig(small_tree());
  std::mt19937 random(1);
  JoinModel model;
  const auto play = [&](unsigned steps) {
    for (unsigned step = 0; step < steps; ++step) {
      const std::uint64_t group = 1 + random() % 12;
      const unsigned member = random() % 3;
      const auto states =
          static_cast<std::uint8_t>(random() % 4 == 0 ? 1 + random() % 15 : 1U << random() % 4);
      auto& members = model[group];
      if (random() % 5 < 2) {
        const bool allowed = !members.empty() || (states & join_state::sustaining) != 0;
        ASSERT_EQ(join(rig, member, ip_group(group), states).ok(), allowed) << rig.last_reason();
        if (allowed) members[member] |= states;
      } else {
        const bool allowed = members.contains(member) && (states & ~members[member]) == 0;
        ASSERT_EQ(
            rig.ask(host(member), leave_request(ip_group(group), rig.gid(host(member)), states))
                .ok(),
            allowed);
        if (allowed) members[member] &= ~states;
        std::erase_if(members, [](auto each) { return each.second == 0; });
      }
      if (std::ranges::none_of(
              members, [](auto each) { return (each.second & join_state::sustaining) != 0; }))
        model.erase(group);

      ASSERT_NO_FATAL_FAILURE(assert_groups_match(rig, model));
      rig.multicast.program();
      rig.refusals.clear();
    }
  };
  play(2'000);
  const std::size_t warm = mallinfo2().uordblks;
  const char* steps = std::getenv("WEFT_JOINS");
  play(steps == nullptr ? 10'000 : std::stoul(steps));
  EXPECT_LE(mallinfo2().uordblks, warm + 32'000);
}

TEST(Groups, OnlyMembersOfThePartitionJoinItsGroups) {
  SaRig rig(small_tree());
  const Gid tenants{0xff12'401b'8010'0000, 0xffff'ffff};
  EXPECT_TRUE(rig.ask(host(1), plain_join(tenants, rig.gid(host(1)))).ok());
  EXPECT_EQ(rig.ask(host(6), plain_join(tenants, rig.gid(host(6)))).status(), SaStatus::invalid);
  EXPECT_THAT(rig.last_reason(), HasSubstr("is not in partition 0x0010"));
  EXPECT_EQ(rig.ask(host(6), whole_table(SaAttribute::mc_member)).count(), 1U);
  EXPECT_EQ(rig.ask(host(1), whole_table(SaAttribute::mc_member)).count(), 2U);
}

TEST(Groups, NoPortCreatesAnIpGroupInTheNameOfAnotherPartition) {
  SaRig rig(small_tree());
  for (const Gid theirs : {Gid{0xff12'401b'8010'0000, 1}, Gid{0xff12'601b'8010'0000, 0x1'ff00'0001},
                           Gid{0xff12'401b'8020'0000, 0xffff'ffff}}) {
    EXPECT_EQ(join(rig, 6, theirs).status(), SaStatus::invalid);
    EXPECT_THAT(rig.last_reason(), HasSubstr("is a group of partition"));
  }
}

TEST(Groups, AnotherPortEndsOnlyItsOwnProxyJoin) {
  SaRig rig(small_tree());
  ASSERT_TRUE(rig.ask(host(1), plain_join(broadcast_mgid, rig.gid(host(2)))).ok());
  ASSERT_TRUE(rig.ask(host(3), plain_join(broadcast_mgid, rig.gid(host(3)))).ok());
  EXPECT_FALSE(rig.ask(host(4), leave_request(broadcast_mgid, rig.gid(host(2)))).ok());
  EXPECT_TRUE(rig.ask(host(1), leave_request(broadcast_mgid, rig.gid(host(2)))).ok());
  EXPECT_FALSE(rig.ask(host(4), leave_request(broadcast_mgid, rig.gid(host(3)))).ok());
  EXPECT_TRUE(rig.ask(host(4), with_key(leave_request(broadcast_mgid, rig.gid(host(3))))).ok());
}

TEST(Groups, SolicitedNodeGroupsShareAnMlidOnRequest) {
  for (const bool consolidate : {false, true}) {
    SaSettings settings;
    settings.consolidate_ipv6_snm_req = consolidate;
    SaRig rig(small_tree(), settings);
    std::set<Lid> mlids;
    for (unsigned number = 0; number < 8; ++number)
      mlids.insert(join(rig, number, {0xff12'601b'ffff'0000, 0x1'ff00'0000UL + number})
                       .record<McMemberRecord>()
                       .mlid);
    EXPECT_EQ(mlids.size(), consolidate ? 1U : 8U);
  }
}

TEST(Groups, APathToAGroupHasItsParameters) {
  SaRig rig(small_tree());
  const auto group = join(rig, 1, ip_group(5)).record<McMemberRecord>();
  const auto path =
      rig.ask(host(2), path_request(rig.gid(host(2)), ip_group(5))).record<PathRecord>();
  EXPECT_EQ(path.dlid.value(), group.mlid.value());
  EXPECT_EQ(path.mtu.value, raw(Mtu{group.mtu}));
  EXPECT_EQ(rig.ask(host(2), path_request(rig.gid(host(2)), ip_group(6))).status(),
            SaStatus::no_records);
}

TEST(Groups, ACodeThatDoesNotExistPassesNoSelector) {
  SaRig rig(small_tree());
  for (const auto selector :
       {PathSelector::greater_than, PathSelector::less_than, PathSelector::exactly}) {
    std::array wanted{usual_group(), usual_group()};
    wanted[0].mtu = Mtu{6};
    wanted[1].rate = Rate{60};
    wanted[0].mtu_selector = wanted[1].rate_selector = selector;
    for (const McMemberRecord& like : wanted)
      EXPECT_EQ(rig.ask(host(1), join_like(like, ip_group(1), rig.gid(host(1)))).status(),
                SaStatus::invalid);
  }
}

TEST(Groups, OnePortCannotUseUpTheMlids) {
  SaRig rig(small_tree());
  std::uint64_t made = 0;
  while (made < 20'000 && join(rig, 1, ip_group(made + 1)).ok()) ++made;
  EXPECT_THAT(rig.last_reason(), HasSubstr("a port may"));
  EXPECT_TRUE(join(rig, 2, ip_group(30'000)).ok());
}

TEST(Groups, ASlowLinkIsRefusedWithBothRatesAndTheRemedy) {
  Topology topology = survey(blueprint_of("ft2:4"));
  const PortIndex slow = port_named(topology, host(3), 1);
  for (const PortIndex end : {slow, topology.port(slow).peer}) {
    PortInfo& info = topology.port(end).info;
    info.width_active = 1;
    info.speed_active = 1;
    info.extended_speed_active = 0;
  }
  SaRig rig(LiveView(std::move(topology), {.partitions = "Default=0x7fff,ipoib:ALL=full;"}));
  EXPECT_EQ(rig.ask(host(3), plain_join(broadcast_mgid, rig.gid(host(3)))).status(),
            SaStatus::invalid);
  EXPECT_EQ(rig.refusals.back().severity, Severity::warning);
  for (const char* part : {"host-3", "2.5 Gb/s", "10 Gb/s", "reseat or replace the cable"})
    EXPECT_THAT(rig.last_reason(), HasSubstr(part));
}

LiveView tree_with_flags(std::string_view flags, Generation generation) {
  return LiveView(survey(blueprint_of("ft2:4")),
                  {.partitions = fmt::format("Default=0x7fff,ipoib{}:ALL=full;", flags)},
                  generation);
}

TEST(Groups, IpGroupsFollowTheirBroadcastGroupAndKeepTheirMembers) {
  for (const char* flags : {",mtu=3", ",rate=2", ",Q_Key=0x1234", ",TClass=8"}) {
    SaRig rig(tree_with_flags("", 1));
    const Gid plain{0xff12'0000'0000'0000, 9};
    ASSERT_TRUE(join(rig, 1, ip_group(1)).ok() && join(rig, 1, plain).ok());
    EXPECT_THAT(rig.publish(tree_with_flags("", 2)).redefined, ::testing::IsEmpty());
    const GroupParameters before = rig.sa.groups().at(plain)->parameters;

    EXPECT_EQ(rig.publish(tree_with_flags(flags, 3)).redefined, std::vector{broadcast_mgid});
    const Gid own = rig.gid(host(2));
    const auto like = rig.ask(host(2), plain_join(broadcast_mgid, own)).record<McMemberRecord>();
    EXPECT_TRUE(rig.ask(host(2), join_like(like, ip_group(1), own)).ok()) << rig.last_reason();
    EXPECT_EQ(rig.sa.groups().at(ip_group(1))->members.size(), 2U);
    EXPECT_TRUE(rig.sa.groups().at(plain)->parameters == before);
  }
}

TEST(Groups, HostsThatCannotCarryAChangedGroupAreFoundAndLeaveIt) {
  const LiveView usual = tree_with_flags("", 1);
  const LiveView fast = tree_with_flags(",rate=24", 2);
  const auto losses = find_join_losses(usual.view.get(), *fast.view);
  ASSERT_EQ(losses.size(), 1U);
  EXPECT_EQ(losses[0].ports.size(), 8U);
  EXPECT_TRUE(find_join_losses(fast.view.get(), *fast.view).empty());
  EXPECT_TRUE(find_join_losses(nullptr, *usual.view).empty());

  SaRig rig(usual);
  ASSERT_TRUE(rig.ask(host(1), plain_join(broadcast_mgid, rig.gid(host(1)))).ok());
  rig.publish(fast);
  EXPECT_TRUE(rig.sa.groups().at(broadcast_mgid)->members.empty());
}

TEST(Backbones, AreReadAsWrittenAndAnyDamageIsHarmless) {
  SaRig rig(small_tree());
  for (unsigned number = 0; number < 24; ++number) join(rig, number % 8, ip_group(1 + number / 8));
  rig.multicast.program();
  const StoredBackbones stored = rig.multicast.trees().stored();
  ASSERT_EQ(stored.size(), 3U);
  const std::string text = format_backbones(stored);
  Diagnostics diagnostics;
  EXPECT_TRUE(parse_backbones({"trees", text}, diagnostics) == stored);
  EXPECT_EQ(diagnostics.to_string(), "");
  EXPECT_TRUE(parse_backbones({"trees", text + "switch 1 256\n"}, diagnostics).empty());
  EXPECT_THAT(diagnostics.to_string(), HasSubstr("chosen afresh"));

  const LiveView live = small_tree();
  std::mt19937 random(1);
  for (int round = 0; round < 300; ++round) {
    std::string damaged = text;
    for (int count = 0; count < 2; ++count) damaged[random() % text.size()] = '0' + random() % 10;
    MulticastRouter router;
    router.inherit(parse_backbones({"trees", damaged}, diagnostics), false);
    router.apply({.all = rig.sa.groups()});
    router.set_view(live.view, live.proof, true);
    router.program();
    ASSERT_TRUE(router.trees().is_whole()) << damaged;
    ASSERT_EQ(router.tables().entries().size(), rig.multicast.tables().entries().size());
  }
}

}  // namespace
}  // namespace weft::testing
