#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "core/services/queries/fabric_records.hpp"
#include "tests/unit/sa/rigs.hpp"

namespace weft::testing {
namespace {

using namespace std::chrono_literals;

TEST(Requests, EachRefusalHasItsStatus) {
  SaRig rig(small_tree());
  const auto status = [&](Method method, SaAttribute attribute, std::uint64_t mask = 0) {
    return rig.ask(host(1), raw_sa_request(method, attribute, {}, mask)).status();
  };
  EXPECT_EQ(status(Method::get, SaAttribute::node), SaStatus::too_many_records);
  EXPECT_EQ(status(Method::get, SaAttribute::node, with_lid), SaStatus::no_records);
  EXPECT_EQ(status(Method::get_table, SaAttribute::node, with_lid), SaStatus::ok);
  EXPECT_EQ(status(Method::set, SaAttribute::node), SaStatus::unsupported_attribute);
  EXPECT_EQ(status(Method::get_trace_table, SaAttribute::path), SaStatus::unsupported_method);
  EXPECT_EQ(status(Method::set, SaAttribute::mc_member), SaStatus::insufficient_components);
  EXPECT_EQ(status(Method::get_table, SaAttribute::pkey_table), SaStatus::invalid);

  rig.post(rig.lid(host(1)), with_key(whole_table(SaAttribute::node), 0xbad));
  rig.settle();
  EXPECT_TRUE(rig.replies.empty());
}

TEST(Requests, AHostSeesOnlyThePortsThatItSharesAPartitionWith) {
  SaRig rig(LiveView(
      survey(blueprint_of("ft2:4")),
      {.partitions =
           "Default=0x7fff:ALL=limited,SELF=full;A=0x10:0x2c90100000003=full,0x2c90100000005;"}));
  EXPECT_EQ(rig.ask(host(0), whole_table(SaAttribute::node)).count(), 14U);
  EXPECT_EQ(rig.ask(host(1), whole_table(SaAttribute::node)).count(), 3U);
  EXPECT_EQ(rig.ask(host(5), whole_table(SaAttribute::node)).count(), 2U);
}

TEST(Requests, AServiceEndsWithItsLeaseAndIsGuardedByItsKey) {
  SaRig rig(small_tree());
  ASSERT_TRUE(rig.ask(host(1), service_request(1, rig.gid(host(1)), 10)).ok());
  rig.now += 4s;
  EXPECT_EQ(rig.ask(host(2), whole_table(SaAttribute::service)).record<ServiceRecord>().lease, 6U);
  rig.now += 6s;
  EXPECT_EQ(rig.ask(host(2), whole_table(SaAttribute::service)).count(), 0U);

  const auto keyed = [&](Method method, std::uint8_t key) {
    return sa_request(method, SaAttribute::service, ServiceRecord{.id = 2, .key = {key}},
                      ServiceRecord::with_id | ServiceRecord::with_gid | ServiceRecord::with_key);
  };
  ASSERT_TRUE(rig.ask(host(1), keyed(Method::set, 7)).ok());
  EXPECT_EQ(rig.ask(host(2), whole_table(SaAttribute::service)).record<ServiceRecord>().key,
            ServiceKey{});
  EXPECT_TRUE(rig.ask(host(2), keyed(Method::get, 7)).ok());
  EXPECT_EQ(rig.ask(host(2), keyed(Method::get, 8)).status(), SaStatus::no_records);
  EXPECT_EQ(rig.ask(host(2), keyed(Method::remove, 8)).status(), SaStatus::denied);
  EXPECT_TRUE(rig.ask(host(2), keyed(Method::remove, 7)).ok());
  ASSERT_TRUE(rig.ask(host(1), keyed(Method::set, 7)).ok());
  EXPECT_TRUE(rig.ask(host(1), keyed(Method::remove, 0)).ok());
}

TEST(Requests, AHostThatLeavesAPartitionLosesItsServicesThere) {
  SaRig rig(small_tree());
  const auto offer = [&](unsigned owner, unsigned provider, std::uint16_t pkey) {
    const ServiceRecord record{
        .id = owner, .gid = WireGid::from(rig.gid(host(provider))), .pkey = PKey{pkey}};
    const auto mask = ServiceRecord::with_id | ServiceRecord::with_gid | ServiceRecord::with_pkey;
    return rig.ask(host(owner), sa_request(Method::set, SaAttribute::service, record, mask)).ok();
  };
  ASSERT_TRUE(offer(1, 1, 0x8010) && offer(0, 1, 0x8010) && offer(0, 0, 0x8010));
  ASSERT_TRUE(offer(1, 1, 0xffff) && offer(1, 1, 0));
  rig.publish(LiveView(survey(blueprint_of("ft2:4")),
                       {.partitions = "Default=0x7fff:ALL=full;A=0x10:0x2c90100000001=full;"}, 2));
  EXPECT_EQ(rig.ask(host(0), whole_table(SaAttribute::service)).count(), 3U);
}

TEST(Requests, ARefusalWaitsForNewPartitionsButNotForEver) {
  for (const bool arrives : {true, false}) {
    SaRig rig(small_tree());
    const Gid own = rig.gid(host(6));
    rig.sa.expect_partitions(rig.now);
    rig.post(rig.lid(host(6)), plain_join({0xff12'401b'8010'0000, 0xffff'ffff}, own));
    rig.post(rig.lid(host(6)), path_request(own, rig.gid(host(0)), std::nullopt, PKey{0x8010}));
    EXPECT_TRUE(rig.ask(host(6), path_request(own, rig.gid(host(0)))).ok());
    if (arrives) {
      rig.publish(LiveView(survey(blueprint_of("ft2:4")),
                           {.partitions = "Default=0x7fff:ALL=full;A=0x10,ipoib:ALL=full;"}, 2));
    } else {
      rig.now += Administrator::longest_hold;
    }
    rig.settle();
    ASSERT_EQ(rig.replies.size(), 2U);
    EXPECT_EQ(std::ranges::count_if(rig.replies, &SaReply::ok), arrives ? 2 : 0);
  }
}

TEST(Requests, APortsServicesAndSubscriptionsAreCapped) {
  SaRig rig(small_tree());
  for (std::size_t count = 0; count <= ServiceRegistry::most_per_port; ++count)
    ASSERT_EQ(rig.ask(host(1), service_request(count, rig.gid(host(1)))).ok(),
              count < ServiceRegistry::most_per_port);
  for (std::size_t count = 0; count <= Subscriptions::most_per_port; ++count)
    ASSERT_EQ(rig.ask(host(1), subscription_request(count)).ok(),
              count < Subscriptions::most_per_port);
  EXPECT_TRUE(rig.ask(host(2), service_request(9999, rig.gid(host(2)))).ok());
}

TEST(Requests, AnAliasServesInPathsAndJoinsUntilItIsDeleted) {
  SaRig rig(small_tree());
  const Gid alias{default_subnet_prefix, 0xa1};
  const Lid lid = rig.lid(host(1));
  EXPECT_EQ(rig.ask(host(2), alias_request(Method::set, lid, 1, alias.guid())).status(),
            SaStatus::denied);
  ASSERT_TRUE(rig.ask(host(1), alias_request(Method::set, lid, 1, alias.guid())).ok());
  EXPECT_EQ(
      rig.ask(host(2), path_request(rig.gid(host(2)), alias)).record<PathRecord>().dlid.value(),
      lid);
  ASSERT_TRUE(rig.ask(host(1), plain_join(broadcast_mgid, alias)).ok());

  ASSERT_TRUE(rig.ask(host(1), alias_request(Method::remove, lid, 1)).ok());
  EXPECT_FALSE(rig.ask(host(2), path_request(rig.gid(host(2)), alias)).ok());
  EXPECT_TRUE(rig.sa.groups().at(broadcast_mgid)->members.empty());
}

TEST(Requests, AReportIsRepeatedUntilItIsAnsweredOrGivenUp) {
  for (const bool answered : {false, true}) {
    SaRig rig(small_tree());
    ASSERT_TRUE(rig.ask(host(2), subscription_request(66)).ok());
    rig.ask(host(1), join_like(usual_group(), ip_group(5), rig.gid(host(1))));
    rig.settle();
    ASSERT_EQ(rig.reports.size(), 1U);
    EXPECT_EQ(rig.reports[0].notice(), std::pair(66U, ip_group(5)));
    if (answered) rig.post(rig.lid(host(2)), acknowledgement_of(rig.reports[0].packet));
    for (int second = 0; second < 60; ++second) {
      rig.now += 1s;
      rig.settle();
    }
    EXPECT_EQ(rig.reports.size(), answered ? 1 : Reporter::attempts);
    EXPECT_EQ(rig.silent_subscribers.empty(), answered);
  }
}

/// The slices of work after which a host has the answer to a query for one path.
unsigned slices_until_answered(SaRig& rig, const std::string& requester) {
  rig.replies.clear();
  rig.post(rig.lid(requester), path_request(rig.gid(requester), rig.gid(host(0))));
  const auto is_answer = [&](const SaReply& reply) {
    return reply.packet.address.lid == rig.lid(requester) && reply.ok();
  };
  unsigned slices = 0;
  for (; slices < 1000 && std::ranges::none_of(rig.replies, is_answer); ++slices) rig.step();
  return slices;
}

TEST(Overload, AFloodIsDroppedWithoutAStatusAndDelaysNoOtherHost) {
  SaRig rig(small_tree());
  for (int count = 0; count < 10'000; ++count)
    rig.post(rig.lid(host(1)), path_request(rig.gid(host(1)), rig.gid(host(0))));
  EXPECT_EQ(slices_until_answered(rig, host(2)), 1U);
  EXPECT_TRUE(std::ranges::all_of(rig.replies, &SaReply::ok));
  EXPECT_EQ(rig.replies.size() + rig.sa.backlog(), Administrator::usual_limits.per_sender + 1);

  rig.replies.clear();
  rig.now += 11s;
  rig.settle();
  EXPECT_TRUE(rig.replies.empty());
  EXPECT_GT(rig.stale, 0U);
}

TEST(Overload, AWholeTableDelaysNoPath) {
  SaRig rig(small_tree(1, "ft2:24"));
  rig.post(rig.lid(host(1)), whole_table(SaAttribute::sl2vl));
  rig.step();
  EXPECT_EQ(slices_until_answered(rig, host(2)), 1U);
  EXPECT_EQ(rig.replies.size(), 1U);
  rig.settle();
  EXPECT_EQ(rig.replies.back().count(), 36 * 25 * 25 + 288U);
}

}  // namespace
}  // namespace weft::testing
