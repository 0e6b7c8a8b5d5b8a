// Reads the input as a series of MADs from hosts, for the SA and for the handling of traps.

#include <cstdlib>

#include "core/fabric/traps/trap_gate.hpp"
#include "core/fabric/traps/trap_scope.hpp"
#include "tests/support/sa_rig.hpp"

namespace {

using namespace weft;

/// Pushes random bytes towards what a client might send, or nearly all would fail the first check.
MadPacket mad_from(std::span<const std::uint8_t> bytes, std::uint8_t style, const Subnet& subnet) {
  MadPacket packet{{.queue_pair = 1}, {bytes.begin(), bytes.end()}};
  packet.bytes.resize(
      std::max(packet.bytes.size(), style % 16 == 0 ? sizeof(MadHeader) : mad_size));
  if (style % 8 == 0) return packet;
  MadHeader header = packet.header();
  const bool is_trap = style % 8 == 1;
  header.base_version = 1;
  header.management_class = is_trap ? ManagementClass::lid_routed : ManagementClass::administration;
  header.class_version = is_trap ? 1 : SaHeader::class_version;
  header.attribute = is_trap ? raw(SmpAttribute::notice) : header.attribute & 0xff;
  if (is_trap) header.method = Method::trap;
  encode(header, packet.bytes);
  if (is_trap) return packet;
  packet = testing::with_key(std::move(packet), style / 8 % 2);
  // Records have their GIDs at these places.
  for (const std::size_t offset : {8, 16, 24}) {
    const auto place = std::span(packet.bytes).subspan(sizeof(SaHeader) + offset);
    const PortIndex port = subnet.lids.owner(static_cast<Lid>(place[1] % 16));
    if (place[0] == 0xfe && port != no_port) encode(WireGid::from(subnet.gid(port)), place);
  }
  return packet;
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {  // NOLINT
  static const testing::LiveView live(
      testing::small_site(),
      {.partitions = "Default=0x7fff,ipoib:ALL=full;A=0x10,ipoib:ALL_CAS=limited,SELF=full;",
       .lmc = 1});
  const bool is_strict = size % 4 == 0;
  testing::SaRig rig(live, {.sa_enhanced_trust_model = is_strict,
                            .sa_etm_allow_untrusted_proxy_requests = false,
                            .sa_etm_max_num_mcgs = 2,
                            .sa_rate_threshold = is_strict ? 8U : 0U});
  TrapGate gate;
  for (std::span input(data, size); input.size() > 3;) {
    const std::size_t length = std::min<std::size_t>(input[2] * 2, input.size() - 3);
    MadPacket packet = mad_from(input.subspan(3, length), input[1], *live.view->subnet);
    packet.address.lid = static_cast<Lid>(input[0] % 16);
    rig.now += std::chrono::milliseconds(input[0] / 16 * 100);
    input = input.subspan(3 + length);

    gate.accept(packet, rig.now);
    for (const Trap& trap : gate.release(rig.now)) {
      ExplorationScope scope;
      widen_for_trap(scope, trap.notice, live.view->subnet.get());
      describe(trap.notice);
      rig.sa.forward(trap.notice);
    }
    rig.post(packet.address.lid, packet);
    rig.settle();
    rig.multicast.program();
  }
  // Whatever clients have registered must survive a restart.
  Diagnostics diagnostics;
  if (!parse_sa_state({"state", format_sa_state(rig.sa.state(rig.now))}, diagnostics)) std::abort();
  return 0;
}
