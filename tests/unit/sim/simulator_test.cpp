#include <gmock/gmock.h>

#include <future>

#include "sim/fault_schedule.hpp"
#include "tests/support/programming.hpp"
#include "tests/support/shapes.hpp"
#include "transport/simulated_port.hpp"

namespace weft::testing {
namespace {

using namespace std::chrono_literals;
using ::testing::HasSubstr;
using ::testing::SizeIs;
using ::testing::ThrowsMessage;

constexpr auto sa_class = ManagementClass::administration;

sim::Fabric running_ring() {
  sim::Fabric fabric(blueprint_of("ring:4,hosts=2"));
  bring_up(fabric);
  return fabric;
}

MadPacket packet_of(const SmpPacket& smp, Lid to = permissive_lid) {
  return {{.lid = to}, {bytes_of(smp).begin(), bytes_of(smp).end()}};
}

MadPacket node_info_request(std::uint64_t id,
                            const DirectedRoute& route = DirectedRoute().then(1)) {
  return packet_of(directed_packet(Smp::get(SmpAttribute::node_info), route, id));
}

MadPacket sa_mad(Method method, std::uint64_t id, Lid to, std::size_t size = mad_size) {
  MadPacket packet{{.lid = to, .queue_pair = 1, .qkey = gsi_qkey}, std::vector<std::uint8_t>(size)};
  encode(MadHeader{1, sa_class, 2, method, {}, 0, 0, id}, packet.bytes);
  return packet;
}

/// A program with an open port and one agent.
struct Program {
  Program(sim::Simulator& simulator, std::string_view host, ManagementClass management_class,
          std::optional<Method> takes = {})
      : port(simulator.fabric().port_named(host, 1)),
        lid(simulator.fabric().port(port).info.lid),
        file(simulator.driver(), port,
             [this](sim::Reception each) { got.push_back(std::move(each)); }) {
    const bool is_sa = management_class == sa_class;
    sim::Registration registration{management_class, static_cast<std::uint8_t>(1 + is_sa), is_sa};
    if (takes) registration.methods.set(raw(*takes));
    file.register_agent(registration);
  }

  PortIndex port;
  Lid lid;
  std::vector<sim::Reception> got;
  sim::UmadFile file;
};

class Simulation : public ::testing::Test {
 protected:
  explicit Simulation(sim::TimeModel time = {})
      : shared(std::make_shared<sim::Simulator>(running_ring(), time)) {}
  void pass(Duration time) { simulator.timeline().advance_to(simulator.timeline().now() + time); }
  std::string name_of_leaf() {
    return simulator.fabric().device_of(simulator.fabric().port(tool.port).peer).name;
  }

  std::shared_ptr<sim::Simulator> shared;
  sim::Simulator& simulator = *shared;
  Program tool{simulator, "host-0", ManagementClass::directed_route};
};

TEST_F(Simulation, TheDriverOwnsTheUpperHalfOfATransactionId) {
  Program other(simulator, "host-0", ManagementClass::directed_route);
  tool.file.send(0, node_info_request(0xdead'0000'0007), 1s);
  other.file.send(0, node_info_request(7), 1s);
  ASSERT_THAT(tool.got, SizeIs(1));
  ASSERT_THAT(other.got, SizeIs(1));
  const std::uint64_t id = tool.got[0].packet.header().transaction_id;
  EXPECT_EQ(id & 0xffff'ffff, 7U);
  EXPECT_NE(id >> 32, 0xdeadU);
  EXPECT_NE(id, other.got[0].packet.header().transaction_id);
}

TEST_F(Simulation, ARequestIsRetriedAndThenComesBackAsItsHeader) {
  simulator.apply("silence " + name_of_leaf());
  tool.file.send(0, node_info_request(1), 100ms, 2);
  EXPECT_THROW(tool.file.send(0, node_info_request(1), 100ms), std::system_error);
  pass(299ms);
  EXPECT_THAT(tool.got, SizeIs(0));
  pass(1ms);
  ASSERT_THAT(tool.got, SizeIs(1));
  EXPECT_TRUE(tool.got[0].timed_out);
  EXPECT_THAT(tool.got[0].packet.bytes, SizeIs(sizeof(MadHeader)));

  tool.file.send(0, node_info_request(1), 100ms, 2);
  simulator.apply("heal");
  pass(100ms);
  EXPECT_FALSE(tool.got.at(1).timed_out);
}

TEST_F(Simulation, OneAgentTakesAMethodAndAGetThatNobodyTakesIsRefused) {
  Program server(simulator, "host-5", sa_class, Method::get_table);
  EXPECT_THROW(Program(simulator, "host-5", sa_class, Method::get_table), std::system_error);
  Program client(simulator, "host-0", sa_class);
  client.file.send(0, sa_mad(Method::get, 1, server.lid), 1s);
  EXPECT_THAT(server.got, SizeIs(0));
  EXPECT_EQ(client.got.at(0).packet.header().status, mad_status::unsupported_attribute);
}

TEST_F(Simulation, AnRmppMessageArrivesWholeWithItsFirstSegmentsHeader) {
  Program server(simulator, "host-5", sa_class, Method::get_table);
  Program client(simulator, "host-0", sa_class);
  client.file.send(0, sa_mad(Method::get_table, 1, server.lid), 1s);
  const MadPacket& request = server.got.at(0).packet;
  EXPECT_EQ(request.address.lid, client.lid);

  auto table = sa_mad(Method::get_table_response, request.header().transaction_id, client.lid, 556);
  EXPECT_THROW(server.file.send(0, table), std::system_error) << "too long without RMPP";
  table.bytes[26] = 1;
  server.file.send(0, table);
  const std::span bytes(client.got.at(0).packet.bytes);
  EXPECT_EQ(bytes.size(), 556U);
  EXPECT_EQ(bytes[26] & 7, 3);
  EXPECT_EQ(decode<Big<std::uint32_t>>(bytes.subspan(32)), 500U + 3 * 20);
}

TEST_F(Simulation, AGeneralMadNeedsASharedPKeyWhoseIndexTheReceiverLearns) {
  Program server(simulator, "host-5", sa_class, Method::send);
  Program client(simulator, "host-0", sa_class);
  simulator.fabric().port(client.port).pkeys.open(0, 1)[0] = PKey{0x0012};
  auto& entry = simulator.fabric().port(server.port).pkeys.open(3, 1)[0] = PKey{0x0012};
  client.file.send(0, sa_mad(Method::send, 1, server.lid));
  EXPECT_THAT(server.got, SizeIs(0)) << "two limited members";
  EXPECT_EQ(simulator.fabric().port(server.port).info.p_key_violations, 1);
  entry = PKey{0x8012};
  client.file.send(0, sa_mad(Method::send, 2, server.lid));
  EXPECT_EQ(server.got.at(0).packet.address.pkey_index, 3);
}

TEST_F(Simulation, ATrapRepeatsUntilItIsRepressed) {
  Program sm(simulator, "host-0", ManagementClass::lid_routed, Method::trap);
  simulator.apply("pull host-5 1");
  pass(2500ms);
  ASSERT_THAT(sm.got, SizeIs(3));
  auto trap = decode<SmpPacket>(sm.got[0].packet.bytes);
  EXPECT_EQ(decode<Notice>(trap.data).number.value(), TrapNumber::link_state_change);
  trap.header.method = Method::trap_repress;
  sm.file.send(0, packet_of(trap, sm.got[0].packet.address.lid));
  pass(10s);
  EXPECT_THAT(sm.got, SizeIs(3));
  EXPECT_EQ(simulator.network().unrepressed_traps(), 0U);
}

TEST_F(Simulation, StormsAndFlapsLastTheirTime) {
  Program sm(simulator, "host-0", ManagementClass::lid_routed, Method::trap);
  simulator.apply("storm " + name_of_leaf() + " 2 129 50 100");
  pass(100ms);
  EXPECT_THAT(sm.got, SizeIs(50));
  simulator.apply("flap host-1 1 3 60");
  pass(60ms);
  EXPECT_THAT(sm.got, SizeIs(56));
  EXPECT_EQ(simulator.fabric().port(simulator.fabric().port_named("host-1", 1)).info.state,
            PortState::init);
}

TEST_F(Simulation, WireFaultsLoseAndReorder) {
  const auto answered = [&] {
    tool.got.clear();
    for (unsigned id = 0; id < 1000; ++id) tool.file.send(0, node_info_request(id), 1s);
    pass(1s);
    std::vector<std::uint64_t> ids;
    for (const sim::Reception& each : tool.got) {
      if (!each.timed_out) ids.push_back(each.packet.header().transaction_id);
    }
    return ids;
  };
  simulator.apply("lose 0.5");
  EXPECT_NEAR(answered().size(), 250, 50) << "half of the requests, and half of the responses";
  simulator.apply("heal");
  simulator.apply("reorder 0.5");
  simulator.apply("duplicate 1");
  simulator.network().counters() = {};
  const auto ids = answered();
  EXPECT_THAT(ids, SizeIs(1000));
  EXPECT_FALSE(std::ranges::is_sorted(ids));
  EXPECT_EQ(simulator.network().counters().total().gets, 2000U);
  simulator.apply("delay 1 600");
  EXPECT_THAT(answered(), SizeIs(0));
}

class TimedSimulation : public Simulation {
 protected:
  TimedSimulation() : Simulation({.hop_latency = 10us, .switch_service = 1ms, .agent_queue = 4}) {}
};

TEST_F(TimedSimulation, AnAgentServesOneSmpAtATimeAndDropsOnOverflow) {
  for (unsigned id = 0; id < 6; ++id) tool.file.send(0, node_info_request(id), 1s);
  pass(1019us);
  EXPECT_THAT(tool.got, SizeIs(0));
  pass(1us);
  EXPECT_THAT(tool.got, SizeIs(1));
  pass(3ms);
  EXPECT_THAT(tool.got, SizeIs(4));
  EXPECT_EQ(simulator.network().counters().overflowed, 2U);
}

TEST_F(Simulation, BadCommandsAreRefusedWithTheCause) {
  const std::pair<const char*, const char*> cases[] = {
      {"pul host-1 1", "did you mean pull?"},
      {"pull host-1", "pull takes NODE PORT"},
      {"pull host-99 1", "no node \"host-99\""},
      {"pull host-1 2", "its ports are 1 to 1"},
      {"lose 5%", "from 0 to 1"},
      {"slow host-1 -3", "whole number"},
      {"cable host-1 1 host-1 1", "two different"}};
  for (const auto& each : cases) {
    EXPECT_THAT([&] { simulator.apply(each.first); },
                ThrowsMessage<std::invalid_argument>(HasSubstr(each.second)));
  }
}

TEST(FaultSchedules, ReplayFromTheirWordsAndEndHealed) {
  const sim::Fabric fresh = running_ring();
  std::set<sim::FaultKind> kinds;
  for (std::uint64_t seed = 0; seed < 200; ++seed) {
    const auto schedule = sim::random_schedule(fresh, seed);
    ASSERT_EQ(to_string(fresh, schedule), to_string(fresh, sim::random_schedule(fresh, seed)));
    for (const auto& [at, fault] : schedule) {
      ASSERT_EQ(sim::parse_fault(fresh, sim::to_words(fresh, fault)), fault) << seed;
      kinds.insert(fault.kind);
    }
    sim::Simulator simulator(fresh);
    sim::play(simulator, schedule);
    simulator.timeline().advance_to(Instant(10s));
    for (const PortIndex port : fresh.port_indices()) {
      ASSERT_EQ(simulator.fabric().link_peer(port), fresh.link_peer(port)) << seed;
      ASSERT_EQ(simulator.fabric().port(port).guid, fresh.port(port).guid) << seed;
      ASSERT_FALSE(simulator.fabric().device_of(port).silent) << seed;
    }
  }
  EXPECT_THAT(kinds, SizeIs(16)) << "all but cable and describe";
}

TEST_F(Simulation, SeveralSubnetManagersShareOneModel) {
  const PortIndex far = simulator.fabric().port_named("host-5", 1);
  auto first = open_simulated_port(shared);
  auto second = open_simulated_port(shared, far);
  EXPECT_THROW(open_simulated_port(shared, far), std::system_error);
  std::vector<ReceivedMad> got;
  first->start([&](std::vector<ReceivedMad> batch) { got = std::move(batch); });
  second->set_is_sm(true);
  EXPECT_THAT(got, SizeIs(0)) << "nothing is handed over until the clock runs";
  pass({});
  const auto notice = decode<Notice>(decode<SmpPacket>(got.at(0).packet.bytes).data);
  EXPECT_NE(decode<LocalChangeDetails>(notice.details).capability_mask & capability::is_sm, 0U);
  second.reset();
  EXPECT_EQ(simulator.fabric().port(far).info.capability_mask & capability::is_sm, 0U);
}

TEST(LiveSimulator, AnswersAndTimesOutByItself) {
  const auto port = LiveSimulator(running_ring(), sim::TimeModel::assumed()).open_port();
  std::vector<bool> timed_out;
  std::promise<void> done;
  port->start([&](const std::vector<ReceivedMad>& batch) {
    for (const ReceivedMad& each : batch) timed_out.push_back(each.timed_out);
    if (timed_out.size() == 2) done.set_value();
  });
  ASSERT_TRUE(port->send({}, node_info_request(1).bytes, 5ms));
  ASSERT_TRUE(port->send({}, node_info_request(2, DirectedRoute().then(7)).bytes, 5ms));
  done.get_future().wait();
  EXPECT_THAT(timed_out, ::testing::ElementsAre(false, true));
}

}  // namespace
}  // namespace weft::testing
