#include <gmock/gmock.h>

#include <map>
#include <random>

#include "core/cluster/election/election.hpp"

namespace weft {
namespace {

using namespace std::chrono_literals;
using ::testing::HasSubstr;

constexpr Guid local{5};
constexpr Guid other{9};
constexpr Instant start{1h};

SmInfo sm(Guid guid, SmState state, std::uint64_t key = 1) {
  SmInfo info{};
  info.guid = guid;
  info.sm_key = key;
  info.state = state;
  return info;
}

SmpPacket control(SmControl what, std::uint64_t key = 1) {
  SmpPacket packet =
      directed_packet(Smp::set(SmpAttribute::sm_info, raw(what), sm(other, SmState::master, key)),
                      DirectedRoute{}.then(1).then(4), 0x1234'0000'0042);
  packet.return_path[1] = 7;
  packet.return_path[2] = 2;
  return packet;
}

SmpPacket get() { return directed_packet(Smp::get(SmpAttribute::sm_info), {}, 1); }

std::optional<SmpPacket> ask(Election& election, const SmpPacket& request) {
  election.take_effects();
  election.receive(directed_mad(request), start);
  const ElectionEffects effects = election.take_effects();
  if (effects.replies.empty()) return std::nullopt;
  return decode<SmpPacket>(effects.replies.at(0).bytes);
}

/// Answers every poll that is waiting.
void answer_polls(Election& election, const SmInfo& info, Instant now) {
  for (const MadPacket& poll : election.take_effects().requests)
    election.receive(sm_info_reply(poll, mad_status::ok, to_smp_data(info)), now);
}

Election election_in(SmState state, ElectionRules rules = {}) {
  rules.settings.sm_inactive = state == SmState::not_active;
  Election election(local, rules);
  if (state == SmState::master) election.explored({local}, start);
  if (state == SmState::standby) {
    election.explored({local, {{other, DirectedRoute{}.then(1), "other"}}}, start);
    answer_polls(election, sm(other, SmState::master, rules.settings.sm_key), start);
  }
  return election;
}

TEST(SmInfoRequests, EachControlActsOnlyInItsStates) {
  using enum SmState;
  const std::map<std::pair<SmState, SmControl>, SmState> accepted{
      {{discovering, SmControl::handover}, master},
      {{standby, SmControl::handover}, master},
      {{master, SmControl::handover}, master},
      {{discovering, SmControl::acknowledge}, discovering},
      {{standby, SmControl::acknowledge}, standby},
      {{not_active, SmControl::acknowledge}, not_active},
      {{standby, SmControl::disable}, not_active},
      {{not_active, SmControl::disable}, not_active},
      {{standby, SmControl::standby}, standby},
      // It knows no master to stand by for.
      {{not_active, SmControl::standby}, discovering},
      {{standby, SmControl::discover}, discovering}};
  for (const SmState from : {not_active, discovering, standby, master}) {
    for (std::uint32_t modifier = 0; modifier <= 6; ++modifier) {
      SCOPED_TRACE(fmt::format("{} in {}", modifier, to_string(from)));
      Election election = election_in(from);
      ASSERT_EQ(election.state(), from);
      const auto reply = ask(election, control(SmControl{modifier}));
      const auto found = accepted.find({from, SmControl{modifier}});
      const bool is_valid = found != accepted.end();
      EXPECT_EQ(reply->header.status & ~mad_status::returning,
                is_valid ? mad_status::ok : mad_status::invalid_value);
      EXPECT_EQ(election.state(), is_valid ? found->second : from);
    }
  }
}

TEST(SmInfoRequests, RepliesGoBackAsTheyCame) {
  Election election = election_in(SmState::discovering);
  SmpPacket request = get();
  request.header.transaction_id = 0x1234'0000'0042;
  const auto directed = ask(election, request);
  EXPECT_EQ(directed->header.status, mad_status::returning);
  EXPECT_EQ(directed->header.transaction_id, 0x1234'0000'0042);
  EXPECT_EQ(decode<SmInfo>(directed->data).guid.value(), local);

  request.header.management_class = ManagementClass::lid_routed;
  MadPacket routed = directed_mad(request);
  routed.address = {.lid = Lid{12}, .sl = Sl{3}};
  election.receive(routed, start);
  const MadPacket reply = election.take_effects().replies.at(0);
  EXPECT_EQ(reply.address.lid, Lid{12});
  EXPECT_EQ(reply.header().status, 0);
  EXPECT_GT(decode<SmInfo>(decode<SmpPacket>(reply.bytes).data).activity_count,
            decode<SmInfo>(directed->data).activity_count);
}

TEST(SmInfoRequests, HandoverIsAcknowledgedByTheWayBackAndCountsOnce) {
  Election election = election_in(SmState::discovering);
  election.receive(directed_mad(control(SmControl::handover)), start);
  const auto sent = decode<SmpPacket>(election.take_effects().requests.back().bytes);
  EXPECT_EQ(sent.header.modifier, raw(SmControl::acknowledge));
  EXPECT_THAT(std::span(sent.initial_path).subspan(1, sent.header.hop_count),
              ::testing::ElementsAre(2, 7));
  election.receive(directed_mad(control(SmControl::handover)), start + 50ms);
  EXPECT_EQ(election.epoch(), 1);
}

TEST(SmInfoRequests, ASetNeedsTheSmKeyAndNeverLearnsIt) {
  for (const std::uint64_t key : {0, 1, 0x5ec2e6}) {
    Election election = election_in(SmState::standby, {{.sm_key = 0x5ec2e7}});
    election.take_effects();
    election.receive(directed_mad(control(SmControl::handover, key)), start);
    const ElectionEffects effects = election.take_effects();
    EXPECT_EQ(election.state(), SmState::standby);
    EXPECT_EQ(decode<SmInfo>(decode<SmpPacket>(effects.replies.at(0).bytes).data).sm_key, 0);
    EXPECT_THAT(effects.problems.at(0).text, HasSubstr("SM_Key is wrong"));
  }
  Election by_default = election_in(SmState::standby);
  ask(by_default, control(SmControl::disable, 0));
  EXPECT_EQ(by_default.state(), SmState::not_active);
}

TEST(SmInfoRequests, OnlyTheAllowedSmsCount) {
  for (const auto& allowed : {std::vector<Guid>{}, {Guid{7}}, {Guid{7}, other}}) {
    const bool counts = allowed.size() == 2;
    Election election(local, {{.allowed_sm_guids = allowed}});
    election.explored({local, {{other, DirectedRoute{}.then(1), "other"}}}, start);
    answer_polls(election, sm(other, SmState::master), start);
    EXPECT_EQ(election.state(), counts ? SmState::standby : SmState::master);
    EXPECT_EQ(ask(election, control(SmControl::handover))->header.status & ~mad_status::returning,
              counts ? mad_status::ok : mad_status::invalid_value);

    SmpPacket poll = control(SmControl{});
    poll.header.method = Method::get;
    election.receive(directed_mad(poll), start + 1s);
    EXPECT_TRUE(counts || election.take_effects().requests.empty());
  }
}

TEST(SmInfoRequests, ARetiredMKeyOpensNothing) {
  KeyHistory keys({0xabc});
  keys.give({0xdef, true});
  for (const bool is_retired : {false, true}) {
    if (is_retired) keys.retire();
    Election election = election_in(SmState::master, {{}, keys, 2});
    SmpPacket request = get();
    for (const std::uint64_t key :
         {0xabcUL, 0xdefUL, keys.given().for_port(other), keys.given().for_port(local)}) {
      request.m_key = key;
      EXPECT_EQ(ask(election, request).has_value(),
                key == keys.given().for_port(local) || (key == 0xabc && !is_retired));
    }
  }
}

TEST(SmInfoRequests, MKeyGuardsThemByProtectionLevel) {
  for (const std::uint8_t level : {0, 1, 2}) {
    Election election = election_in(SmState::standby, {{}, KeyHistory({0xabc}), level});
    EXPECT_FALSE(ask(election, control(SmControl::handover)));
    SmpPacket request = get();
    const auto reply = ask(election, request);
    ASSERT_EQ(reply.has_value(), level < 2);
    if (reply) {
      EXPECT_EQ(decode<SmInfo>(reply->data).sm_key, level == 0 ? 1 : 0);
    }
    request.m_key = 0xabc;
    EXPECT_EQ(decode<SmInfo>(ask(election, request)->data).sm_key, 1);
  }
}

TEST(SmInfoRequests, PollsCarryNoKey) {
  Election election = election_in(SmState::discovering, {{.sm_key = 0x5ec2e7}});
  election.explored({local, {{other, DirectedRoute{}.then(1), "other"}}}, start);
  const auto poll = decode<SmpPacket>(election.take_effects().requests.at(0).bytes);
  EXPECT_EQ(decode<SmInfo>(poll.data).sm_key, 0);
}

TEST(SmInfoRequests, AMasterWhoseActivityCountStandsStillIsReplaced) {
  Election election = election_in(SmState::standby);
  Instant now = start;
  const auto poll = [&] {
    election.tick(now = *election.deadline());
    answer_polls(election, sm(other, SmState::master), now);
  };
  while (election.state() == SmState::standby && now < start + 5min) poll();
  EXPECT_GE(now - start, 60s);
  election.explored({local, {{other, DirectedRoute{}.then(1), "other"}}}, now);
  answer_polls(election, sm(other, SmState::master), now);
  EXPECT_EQ(election.state(), SmState::master);
}

TEST(SmInfoRequests, AMasterOfNothingRejoinsAsStandby) {
  Election election(local, {{.sm_priority = 9}});
  election.explored({.local = local, .isolated = true}, start);
  const Exploration rejoined{local, {{other, DirectedRoute{}.then(1), "other"}}};
  election.explored(rejoined, start);
  answer_polls(election, sm(other, SmState::master), start);
  EXPECT_EQ(election.state(), SmState::standby);
}

TEST(SmInfoRequests, RandomPacketsWithoutTheKeyChangeNothing) {
  std::mt19937 random(1);
  Election election = election_in(SmState::master, {{.sm_key = 0x5ec2e7}});
  for (int round = 0; round < 5000; ++round) {
    MadPacket mad;
    for (std::size_t size = round % 50 == 0 ? 30 : mad_size; size > 0; --size)
      mad.bytes.push_back(random());
    MadHeader header = get().header;
    header.method = std::array{Method::get, Method::set, Method::get_response}[round % 3];
    header.modifier = random() % 6;
    header.hop_count = random() % 70;
    encode(header, mad.bytes);
    if (mad.bytes.size() == mad_size) std::fill_n(mad.bytes.begin() + 32, 4, 0xff);
    election.receive(mad, start + round * 1ms);
    ASSERT_LE(election.take_effects().requests.size(), Peers::most_introduced);
  }
  EXPECT_EQ(election.epoch(), 1);
  EXPECT_EQ(election.managers().size(), 1);
}

}  // namespace
}  // namespace weft
