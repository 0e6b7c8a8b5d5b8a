// What one tenant can do to another through the SA, and what the enhanced trust model serves.

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <random>

#include "tests/unit/sa/rigs.hpp"

namespace weft::testing {
namespace {

using namespace std::chrono_literals;

/// Hosts 1 to 8 are tenant A, hosts 9 and 10 tenant B, and the SM is on host 0.
LiveView two_tenants(const std::string& shape = "ft2:6") {
  const auto guids = [](unsigned first, unsigned last) {
    std::vector<Guid> all;
    for (unsigned each = first; each <= last; ++each)
      all.push_back(Guid{0x2c90100000001U + 2 * each});
    return fmt::format("{}", fmt::join(all, ","));
  };
  return LiveView(survey(blueprint_of(shape)),
                  {.partitions = fmt::format("Default=0x7fff:ALL=limited,SELF=full;\n"
                                             "A=0x10,ipoib,defmember=full:{};\n"
                                             "B=0x20,ipoib,defmember=full:{};",
                                             guids(1, 8), guids(9, 10))});
}

/// Nothing if the request is dropped.
std::optional<SaStatus> outcome(SaRig& rig, unsigned sender, MadPacket request) {
  rig.replies.clear();
  rig.post(rig.lid(host(sender)), std::move(request));
  rig.settle();
  return rig.replies.empty() ? std::nullopt : std::optional(rig.replies.back().status());
}

MadPacket new_group(std::uint64_t number, std::uint16_t pkey, Gid member) {
  McMemberRecord like = usual_group();
  like.pkey = PKey{pkey};
  return join_like(like, {0xff12'0000'0000'0000, number}, member);
}

/// Has a host create groups for a port until it is refused, and counts them in `made`.
void take_mlids(SaRig& rig, unsigned sender, unsigned member, std::uint16_t pkey, unsigned& made) {
  while (rig.ask(host(sender), new_group(made + 1, pkey, rig.gid(host(member)))).ok()) ++made;
}

MadPacket service_call(Method method, std::uint64_t id, Gid provider, std::uint16_t pkey,
                       std::uint8_t key = 0) {
  return sa_request(
      method, SaAttribute::service,
      ServiceRecord{.id = id, .gid = WireGid::from(provider), .pkey = PKey{pkey}, .key = {key}},
      ServiceRecord::with_id | ServiceRecord::with_gid | ServiceRecord::with_pkey |
          ServiceRecord::with_key);
}

MadPacket sent_from(Gid source, MadPacket request) {
  request.address.global = GlobalRoute{.gid = source};
  return request;
}

std::size_t mlid_capacity(const SaRig& rig) {
  return rig.view().topology().node_of(rig.port("leaf-0")).switch_info.multicast_capacity;
}

TEST(Tenants, ProxyJoinsCountTowardsTheQuotaOfTheHostThatMakesThem) {
  SaRig rig(two_tenants());
  unsigned made = 0;
  take_mlids(rig, 1, 2, 0x8010, made);
  take_mlids(rig, 1, 1, 0x8010, made);
  take_mlids(rig, 1, 0, 0x7fff, made);
  EXPECT_EQ(made, mlid_capacity(rig) / 2 + 1);

  // A restart forgets nothing of that.
  Diagnostics diagnostics;
  const auto stored =
      parse_sa_state({"state", format_sa_state(rig.sa.state(rig.now))}, diagnostics);
  SaRig next(two_tenants(), {}, stored.value());
  EXPECT_EQ(outcome(next, 1, new_group(9001, 0x8010, rig.gid(host(3)))), SaStatus::no_resources);
  EXPECT_EQ(outcome(next, 2, new_group(9002, 0x8010, rig.gid(host(2)))), SaStatus::ok);
  EXPECT_EQ(outcome(next, 9, new_group(9003, 0x8020, rig.gid(host(9)))), SaStatus::ok);
}

TEST(Tenants, AllHostsOfOneTogetherLeaveAnotherItsShareOfMlids) {
  SaRig rig(two_tenants());
  unsigned made = 0;
  for (unsigned each = 1; each <= 8; ++each) {
    take_mlids(rig, each, each, 0x8010, made);
    take_mlids(rig, each, each, 0x7fff, made);
  }
  EXPECT_THAT(rig.last_reason(), ::testing::HasSubstr("kept for other partitions"));
  const unsigned by_the_first = made;
  take_mlids(rig, 9, 9, 0x8020, made);
  // The broadcast group has one of the share.
  EXPECT_EQ(made - by_the_first + 1, mlid_capacity(rig) / 16);
}

TEST(Tenants, WithOnePartitionEveryMlidIsGivenOut) {
  SaRig rig(LiveView(survey(blueprint_of("ft2:4")), {.partitions = "Default=0x7fff:ALL=full;"}));
  unsigned made = 0;
  for (const unsigned each : {1, 2, 3}) take_mlids(rig, each, each, 0xffff, made);
  EXPECT_EQ(made, mlid_capacity(rig));
}

TEST(Tenants, NeitherAHostNorATenantHoldsAllSlotsForLargeTables) {
  for (const unsigned greedy_hosts : {1, 8}) {
    SaRig rig(two_tenants("ft2:24"));
    const auto table = whole_table(SaAttribute::sl2vl);
    const auto slices_for = [&](unsigned sender) {
      rig.replies.clear();
      rig.post(rig.lid(host(sender)), table);
      const auto is_own = [&](const SaReply& reply) {
        return reply.packet.address.lid == rig.lid(host(sender));
      };
      unsigned slices = 0;
      for (; slices < 10'000 && std::ranges::none_of(rig.replies, is_own); ++slices) rig.step();
      return slices;
    };
    // No path has such an MTU, so every pair is tried.
    const auto slow =
        sa_request(Method::get_table, SaAttribute::path,
                   PathRecord{.mtu = {raw(Mtu::bytes_4096), PathSelector::greater_than}}, 3U << 16);
    const unsigned alone = slices_for(0);
    for (unsigned each = 0; each < 16 * greedy_hosts; ++each)
      rig.post(rig.lid(host(1 + each % greedy_hosts)), slow);
    rig.step();
    EXPECT_GT(alone, 1U);
    EXPECT_LE(slices_for(0),
              (alone + 1) *
                  (1 + std::min<std::size_t>(greedy_hosts, Administrator::most_scans_per_tenant)));
    EXPECT_LT(rig.replies.size(), 16 * greedy_hosts);
  }
}

TEST(Tenants, OneCannotSeeDeleteOrSquatOnAnothersServices) {
  for (const std::uint16_t pkey : {0, 0xffff}) {
    SaRig rig(two_tenants());
    const Gid owner = rig.gid(host(9));
    ASSERT_EQ(outcome(rig, 9, service_call(Method::set, 1, owner, pkey)), SaStatus::ok);
    EXPECT_EQ(rig.ask(host(1), whole_table(SaAttribute::service)).count(), 0U);
    EXPECT_EQ(rig.ask(host(0), whole_table(SaAttribute::service)).count(), 1U);
    EXPECT_EQ(outcome(rig, 1, service_call(Method::remove, 1, owner, pkey)), SaStatus::no_records);
    EXPECT_EQ(outcome(rig, 1, service_call(Method::set, 2, owner, pkey, 7)), SaStatus::invalid);

    // All can reach the SM's host, which still has the say over its own GID.
    const Gid shared = rig.gid(host(0));
    ASSERT_EQ(outcome(rig, 1, service_call(Method::set, 3, shared, pkey, 7)), SaStatus::ok);
    EXPECT_EQ(outcome(rig, 9, service_call(Method::get, 3, shared, pkey, 7)), SaStatus::no_records);
    EXPECT_EQ(outcome(rig, 0, service_call(Method::set, 3, shared, pkey)), SaStatus::ok);
    EXPECT_EQ(outcome(rig, 1, service_call(Method::set, 3, shared, pkey)), SaStatus::denied);
    EXPECT_EQ(outcome(rig, 1, service_call(Method::remove, 3, shared, pkey)), SaStatus::denied);
    EXPECT_EQ(outcome(rig, 1, with_key(service_call(Method::remove, 3, shared, pkey))),
              SaStatus::ok);
  }
}

TEST(Tenants, WhateverOneSendsAnothersRecordsStay) {
  SaRig rig(two_tenants());
  constexpr std::array<std::uint16_t, 4> pkeys{0, 0xffff, 0x8020, 0x8010};
  for (const unsigned provider : {9, 0}) {
    for (const std::uint16_t pkey : {0, 0xffff})
      ASSERT_EQ(outcome(rig, 9, service_call(Method::set, 1, rig.gid(host(provider)), pkey)),
                SaStatus::ok);
    ASSERT_EQ(outcome(rig, 9, new_group(1, 0xffff, rig.gid(host(provider)))), SaStatus::ok);
  }
  const auto of_the_victim = [&] {
    std::string lines;
    const Guid victim = rig.gid(host(9)).guid();
    const SaState state = rig.sa.state(rig.now);
    for (const Service& service : state.services)
      lines += service.owner == victim ? state_line(service) : "";
    for (const auto& [mgid, group] : state.groups) {
      for (const Member& member : group->members)
        lines += member.charged_to() == victim ? state_line(mgid, member) : "";
    }
    return lines;
  };
  const std::string before = of_the_victim();
  std::mt19937 random(1);
  for (unsigned step = 0; step < 2000; ++step) {
    const Gid subject = rig.gid(host(std::array{0U, 1U, 9U, 10U}[random() % 4]));
    const std::uint16_t pkey = pkeys[random() % pkeys.size()];
    const std::uint64_t number = 1 + random() % 2;
    const std::array requests{service_call(Method::set, number, subject, pkey, random() % 2),
                              service_call(Method::remove, number, subject, pkey, random() % 2),
                              new_group(number, pkey, subject),
                              leave_request({0xff12'0000'0000'0000, number}, subject)};
    outcome(rig, 1 + random() % 2, requests[random() % requests.size()]);
    ASSERT_EQ(of_the_victim(), before) << step;
  }
}

TEST(TrustModel, AnUntrustedHostIsServedOnlyWhatItNeeds) {
  SaRig rig(small_tree(), {.sa_enhanced_trust_model = true});
  using enum SaAttribute;
  const std::set<std::pair<SaAttribute, Method>> served{
      {class_port_info, Method::get}, {path, Method::get},         {mc_member, Method::get},
      {mc_member, Method::set},       {mc_member, Method::remove}, {service, Method::get},
      {service, Method::set},         {service, Method::remove},   {inform_info, Method::set},
      {guid_info, Method::set},       {guid_info, Method::remove}};
  for (unsigned attribute = 0; attribute <= 0xff; ++attribute) {
    for (const Method method :
         {Method::get, Method::get_table, Method::get_multi, Method::set, Method::remove}) {
      const MadPacket request = raw_sa_request(method, static_cast<SaAttribute>(attribute), {}, 0);
      const auto status = outcome(rig, 1, request);
      EXPECT_EQ(status && status != SaStatus::unsupported_attribute,
                served.contains({static_cast<SaAttribute>(attribute), method}))
          << attribute << ' ' << to_string(method);
      EXPECT_TRUE(outcome(rig, 1, with_key(request)));
    }
  }
  const PathRecord ends{.dlid = rig.lid(host(2)), .slid = rig.lid(host(1))};
  EXPECT_EQ(outcome(rig, 1,
                    sa_request(Method::get_table, path, ends,
                               path_component::slid | path_component::dlid)),
            SaStatus::ok);
  EXPECT_FALSE(outcome(rig, 1, sa_request(Method::get_table, path, ends, path_component::slid)));
  EXPECT_FALSE(outcome(rig, 1, subscription_request(256)));
  EXPECT_THAT(rig.last_reason(), ::testing::HasSubstr("sa_enhanced_trust_model"));
}

TEST(TrustModel, ProxyRequestsAndAliasesCanBeForbidden) {
  for (const bool is_on : {false, true}) {
    SaRig rig(small_tree(), {.sa_enhanced_trust_model = is_on,
                             .sa_etm_allow_untrusted_proxy_requests = false,
                             .sa_etm_allow_untrusted_guidinfo_rec = false,
                             .sa_etm_allow_guidinfo_rec_by_vf = false});
    const Gid own = rig.gid(host(1));
    const Gid other = rig.gid(host(2));
    const Gid alias{default_subnet_prefix, 0xa1};
    const MadPacket set_alias = alias_request(Method::set, rig.lid(host(1)), 1, alias.guid());
    for (const MadPacket& request :
         {plain_join(broadcast_mgid, other), service_request(1, other), set_alias}) {
      EXPECT_EQ(outcome(rig, 1, request).has_value(), !is_on);
      EXPECT_EQ(outcome(rig, 1, with_key(request)), SaStatus::ok);
    }
    EXPECT_EQ(outcome(rig, 1, plain_join(broadcast_mgid, alias)), SaStatus::ok);
    EXPECT_EQ(outcome(rig, 1, sent_from(alias, plain_join(broadcast_mgid, alias))), SaStatus::ok);
    EXPECT_EQ(outcome(rig, 1, sent_from(alias, plain_join(broadcast_mgid, own))).has_value(),
              !is_on);
    EXPECT_EQ(outcome(rig, 1, sent_from(alias, with_key(set_alias))).has_value(), !is_on);
  }
}

TEST(TrustModel, AForgedSourceGidIsDropped) {
  for (const bool checks : {true, false}) {
    SaRig rig(small_tree(), {.sa_check_sgid_spoofing = checks});
    const MadPacket request = path_request(rig.gid(host(1)), rig.gid(host(2)));
    EXPECT_EQ(outcome(rig, 1, sent_from(rig.gid(host(1)), request)), SaStatus::ok);
    for (const Gid forged : {rig.gid(host(2)), Gid{default_subnet_prefix, 0xbad}})
      EXPECT_EQ(outcome(rig, 1, sent_from(forged, with_key(request))).has_value(), !checks);
  }
}

TEST(TrustModel, EachPortHasItsLimits) {
  SaRig rig(small_tree(), {.sa_enhanced_trust_model = true,
                           .sa_etm_max_num_mcgs = 3,
                           .sa_etm_max_num_srvcs = 2,
                           .sa_etm_max_num_event_subs = 1});
  for (const unsigned sender : {1, 2}) {
    for (unsigned count = 1; count <= 4; ++count) {
      const Gid member = rig.gid(host(count));
      const auto limited_to = [&](unsigned most) {
        return count <= most ? SaStatus::ok : SaStatus::no_resources;
      };
      EXPECT_EQ(outcome(rig, sender, new_group(10 * sender + count, 0xffff, member)),
                limited_to(3));
      EXPECT_EQ(outcome(rig, sender, service_request(sender, member)), limited_to(2));
      EXPECT_EQ(outcome(rig, sender, subscription_request(63 + count)), limited_to(1));
    }
  }
  EXPECT_EQ(outcome(rig, 1, with_key(service_request(9, rig.gid(host(1))))), SaStatus::ok);
}

TEST(TrustModel, RequestsBeyondAPortsRateAreDroppedAndToldOnce) {
  SaRig rig(small_tree(), {.sa_rate_threshold = 5});
  const MadPacket request = path_request(rig.gid(host(1)), rig.gid(host(2)));
  for (unsigned period = 1; period <= 2; ++period) {
    for (unsigned count = 1; count <= 20; ++count)
      EXPECT_EQ(outcome(rig, 1, request).has_value(), count <= 5);
    EXPECT_TRUE(outcome(rig, 2, request));
    EXPECT_TRUE(outcome(rig, 1, with_key(request)));
    EXPECT_EQ(rig.refusals.size(), period);
    rig.now += 100ms;
  }
}

TEST(TrustModel, TheTableOfAllPathsCanBeRefused) {
  for (const bool allowed : {true, false}) {
    SaRig rig(small_tree(), {.sa_pr_full_world_queries_allowed = allowed});
    EXPECT_EQ(outcome(rig, 1, whole_table(SaAttribute::path)),
              allowed ? SaStatus::ok : SaStatus::denied);
    EXPECT_EQ(outcome(rig, 1,
                      sa_request(Method::get_table, SaAttribute::path,
                                 PathRecord{.slid = rig.lid(host(1))}, path_component::slid)),
              SaStatus::ok);
  }
}

}  // namespace
}  // namespace weft::testing
