#include "transport/umad_port.hpp"

#include <gmock/gmock.h>

#include <future>
#include <thread>

#include "tests/unit/transport/fake_umad.hpp"

namespace weft::testing {
namespace {

using namespace std::chrono_literals;
using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::ThrowsMessage;

LocalPort local(std::string device, std::uint64_t guid, const char* layer = "InfiniBand",
                std::uint32_t capabilities = 0) {
  return {std::move(device), 1, Guid{guid}, layer, capabilities, PhysicalState::link_up};
}

LocalPort without_smi(std::string device, std::uint64_t guid) {
  return local(std::move(device), guid, "InfiniBand", capability::sm_disabled);
}

std::string why_not_open(Guid guid = {}) {
  try {
    open_umad_port(guid);
  } catch (const std::runtime_error& error) {
    return error.what();
  }
  return "it opened";
}

std::vector<std::uint8_t> mad_of(ManagementClass management_class, std::size_t size = mad_size,
                                 bool rmpp = false) {
  std::vector<std::uint8_t> bytes(size);
  bytes[1] = raw(management_class);
  if (rmpp) bytes[26] = 1;
  return bytes;
}

/// What a port makes of one message that arrives on a device.
ReceivedMad received_of(FakeUmad& host, int device, FakeUmad::Message message) {
  host.devices[device].arrived.push_back(std::move(message));
  std::promise<ReceivedMad> first;
  const auto port = open_umad_port({});
  port->start([&first](std::vector<ReceivedMad> batch) { first.set_value(std::move(batch[0])); });
  return first.get_future().get();
}

TEST(PortChoice, PassesOverEthernetPortsWithoutSmiAndPortsWithoutALink) {
  LocalPort unplugged = local("mlx5_2", 3);
  unplugged.physical_state = PhysicalState::polling;
  const FakeUmad host(
      {local("mlx5_0", 1, "Ethernet"), without_smi("mlx5_1", 2), unplugged, local("mlx5_3", 4)});
  EXPECT_EQ(open_umad_port({})->guid(), Guid{4});
  EXPECT_EQ(open_umad_port(Guid{3})->guid(), Guid{3});
}

TEST(PortChoice, SaysWhyEachPortIsUnfit) {
  const FakeUmad host({local("mlx5_0", 1, "Ethernet"),
                       without_smi("mlx5_1", 2),
                       local("mlx5_2", 3),
                       {.device = "hfi1_0", .readable = false}});
  EXPECT_THAT(why_not_open(Guid{2}),
              AllOf(HasSubstr("mlx5_0 port 1 (0x0000000000000001): its link layer is Ethernet"),
                    HasSubstr("mlx5_1 port 1 (0x0000000000000002): it offers no subnet management"),
                    HasSubstr("mlx5_2 port 1 (0x0000000000000003): it is not 0x0000000000000002"),
                    HasSubstr("hfi1_0: its entries in /sys/class/infiniband cannot be read")));
}

TEST(PortChoice, FindsThePortAfterAHundredVirtualFunctions) {
  std::vector<LocalPort> ports;
  for (int i = 1; i <= 130; ++i) ports.push_back(without_smi(fmt::format("vf{}", i), i));
  ports.push_back(local("pf", 999));
  const FakeUmad host(ports);
  EXPECT_EQ(open_umad_port({})->guid(), Guid{999});
}

TEST(UmadPort, SeparateSmiAndGsiDevicesEachCarryTheirOwnTraffic) {
  FakeUmad host({without_smi("mlx5_0", 7), without_smi("mlx5_1", 8), local("smi0", 7)});
  {
    const auto port = open_umad_port({});
    port->send({}, mad_of(ManagementClass::directed_route), 1s);
    port->send({.queue_pair = 1}, mad_of(ManagementClass::administration), {});
  }
  EXPECT_THAT(host.devices[0].agents, ElementsAre(0x03));
  EXPECT_THAT(host.devices[2].agents, ElementsAre(0x01, 0x81));
  EXPECT_EQ(host.devices[0].sent.at(0).bytes[1], 0x03);
  EXPECT_EQ(host.devices[2].sent.at(0).agent, 1);
  EXPECT_FALSE(host.devices[0].is_open || host.devices[2].is_open);

  for (const int device : {0, 2}) {
    const auto bytes = mad_of(ManagementClass::administration);
    EXPECT_EQ(received_of(host, device, {.bytes = bytes}).packet.bytes, bytes);
  }
}

TEST(UmadPort, AFailureGivesTheKernelsCauseAndARemedy) {
  FakeUmad host({local("mlx5_0", 1)});
  host.open_error = EACCES;
  EXPECT_THAT(why_not_open(), HasSubstr("Permission denied; run as root"));
  host.open_error = 0;
  host.register_error = EINVAL;
  EXPECT_THAT(why_not_open(), HasSubstr("another subnet manager runs on this port"));
  host.register_error = EPROTONOSUPPORT;
  EXPECT_THAT(why_not_open(), HasSubstr("lacks that queue pair"));
  EXPECT_FALSE(host.devices[0].is_open);
}

TEST(UmadPort, TheKernelRetriesSegmentsOfRmppAndNothingElse) {
  const FakeUmad host({local("mlx5_0", 1)});
  const auto port = open_umad_port({});
  port->send({}, mad_of(ManagementClass::directed_route, mad_size, true), 1500us);
  port->send({}, mad_of(ManagementClass::administration), {});
  port->send({}, mad_of(ManagementClass::administration, 5000, true), {});
  const auto& sent = host.devices[0].sent;
  EXPECT_EQ(sent.at(0).timeout, 2);
  EXPECT_EQ(sent.at(0).retries + sent.at(1).retries, 0);
  EXPECT_GT(sent.at(2).retries, 0);
  EXPECT_EQ(sent.at(2).bytes.size(), 5000U);
}

TEST(UmadPort, AnRmppMessageOfAnySizeArrivesWhole) {
  FakeUmad host({local("mlx5_0", 1)});
  for (const std::size_t size : {80, 256, 257, 70'000}) {
    auto bytes = mad_of(ManagementClass::administration, size, true);
    bytes.back() = 0xee;
    EXPECT_EQ(received_of(host, 0, {.agent = 2, .bytes = bytes}).packet.bytes, bytes);
  }
}

TEST(UmadPort, ATimeoutIsAHeaderAlone) {
  FakeUmad host({local("mlx5_0", 1)});
  const auto header = mad_of(ManagementClass::directed_route, sizeof(MadHeader));
  EXPECT_TRUE(received_of(host, 0, {.status = ETIMEDOUT, .bytes = header}).timed_out);
}

TEST(UmadPort, AReplyGoesBackByTheRequestsAddress) {
  FakeUmad host({local("mlx5_0", 1)});
  ib_mad_addr_t from{.qpn = htobe32(1),
                     .lid = htobe16(0x1234),
                     .sl = 5,
                     .path_bits = 3,
                     .grh_present = 1,
                     .gid_index = 2,
                     .hop_limit = 64,
                     .traffic_class = 9,
                     .flow_label = htobe32(0xabcde)};
  from.gid[0] = 0xfe;
  from.gid[15] = 0x42;
  const auto bytes = mad_of(ManagementClass::administration);
  const auto request = received_of(host, 0, {.agent = 2, .address = from, .bytes = bytes}).packet;
  EXPECT_EQ(request.address.lid, Lid{0x1234});
  open_umad_port({})->send(request.address, bytes, {});
  from.qkey = htobe32(gsi_qkey);
  const ib_mad_addr_t& to = host.devices[0].sent.at(0).address;
  EXPECT_EQ(std::memcmp(&to, &from, offsetof(ib_mad_addr_t, pkey_index)), 0);
}

TEST(UmadPort, EachFurtherClassGetsOneAgentOnTheGsiDevice) {
  FakeUmad host({without_smi("mlx5_0", 7), local("smi0", 7)});
  const auto port = open_umad_port({});
  host.register_error = ENOMEM;
  EXPECT_FALSE(port->send({.queue_pair = 1}, mad_of(ManagementClass{0x21}), 1s));
  host.register_error = 0;
  for (const std::uint8_t management_class : {0x21, 0x04, 0x21})
    EXPECT_TRUE(port->send({.queue_pair = 1}, mad_of(ManagementClass{management_class}), 1s));
  EXPECT_THAT(host.devices[0].agents, ElementsAre(0x03, 0x21, 0x04));
  EXPECT_EQ(host.devices[0].sent.at(2).agent, 1);
  EXPECT_EQ(host.devices[0].sent.at(2).address.qkey, htobe32(gsi_qkey));
}

TEST(UmadPort, ADeviceThatHasGoneIsReportedThoughNothingIsSent) {
  FakeUmad host({local("mlx5_0", 1)});
  host.devices[0].is_gone = true;
  std::promise<ReceivedMad> first;
  const auto port = open_umad_port({});
  port->start([&first](std::vector<ReceivedMad> batch) { first.set_value(std::move(batch[0])); });
  EXPECT_TRUE(first.get_future().get().device_is_gone);
  EXPECT_THAT([&port] { port->send({}, mad_of(ManagementClass::directed_route), 1s); },
              ThrowsMessage<std::runtime_error>(HasSubstr("has gone")));
}

}  // namespace
}  // namespace weft::testing
