#include "core/fabric/scheduling/mad_job.hpp"

namespace weft {

MadRequest MadRequest::of(const SmpRequest& request) {
  return {.node = request.node,
          .mad = std::bit_cast<MadBytes>(directed_packet(request.smp, request.route, 0)),
          .port_guid = request.port_guid,
          .slow = request.slow,
          .tag = request.tag};
}

SmpResult MadResult::as_smp() const {
  const auto packet = decode<SmpPacket>(mad);
  const MadHeader& header = packet.header;
  return {tag,
          outcome,
          status,
          {header.method, SmpAttribute{header.attribute.value()}, header.modifier, packet.data}};
}

}  // namespace weft
