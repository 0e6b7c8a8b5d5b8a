#include "messages/events/traces.hpp"

#include <boost/core/demangle.hpp>

#include "core/fabric/scheduling/mad_job.hpp"
#include "core/fabric/topology/subnet.hpp"
#include "core/services/queries/sa_mad.hpp"

namespace weft {
namespace {

std::string message_name(const std::type_info* type) {
  if (type == nullptr) return "system";
  const std::string name = boost::core::demangle(type->name());
  return name.substr(name.rfind(':') + 1);
}

std::string attribute_name(const MadHeader& header) {
  const std::uint16_t attribute = header.attribute;
  if (header.management_class == ManagementClass::administration)
    return to_string(SaAttribute{attribute});
  if (queue_pair_of(header.management_class) == 0) return to_string(SmpAttribute{attribute});
  return fmt::format("0x{:02x}:0x{:04x}", raw(header.management_class), attribute);
}

/// The ports by which a directed-route SMP leaves each node from here on; nothing for other MADs.
std::optional<std::vector<PortNumber>> outward_ports(const MadSeen& seen) {
  const auto header = decode<MadHeader>(seen.mad);
  if (header.management_class != ManagementClass::directed_route) return std::nullopt;
  constexpr std::size_t path_size = 64;
  const auto hops = std::min<std::size_t>(header.hop_count, path_size - 1);
  const bool is_ours = seen.sent != is_response(header.method);
  const auto* first = seen.mad.end() - (is_ours ? 2 : 1) * path_size + 1;
  std::vector<PortNumber> ports(first, first + hops);
  if (!is_ours) std::ranges::reverse(ports);
  return ports;
}

std::string route_text(const std::vector<PortNumber>& ports) {
  return ports.empty() ? "0" : fmt::format("0,{}", fmt::join(ports, ","));
}

std::uint16_t status_of(const MadHeader& header) {
  const bool directed = header.management_class == ManagementClass::directed_route;
  return directed ? header.status & ~mad_status::returning : header.status.value();
}

}  // namespace

std::string MessageSeen::text() const {
  return fmt::format("{} to {}: {}", from, to, message_name(type));
}

std::vector<Field> MessageSeen::fields() const {
  return {{"from", std::string(from)}, {"to", std::string(to)}, {"type", message_name(type)}};
}

NodeIndex MadSeen::other_end(const Subnet& subnet) const {
  const Topology& topology = *subnet.topology;
  const auto ports = outward_ports(*this);
  PortIndex at = ports ? topology.sm_port() : no_port;
  if (!ports && is_unicast(lid)) at = subnet.lids.owner(lid);
  for (const PortNumber number : ports.value_or(std::vector<PortNumber>())) {
    if (at == no_port || number > topology.node_of(at).info.port_count) return no_node;
    at = topology.port(topology.node_of(at).port(number)).peer;
  }
  return at == no_port ? no_node : topology.port(at).node;
}

std::string MadSeen::text() const {
  const auto header = decode<MadHeader>(mad);
  const auto ports = outward_ports(*this);
  return fmt::format(
      "{} {} {}({:#x}){} {} {}", sent ? "sent" : "received", to_string(header.method),
      attribute_name(header), header.modifier.value(),
      status_of(header) == 0 ? "" : fmt::format(" with status {:#06x}", status_of(header)),
      sent ? "to" : "from", ports ? "route " + route_text(*ports) : fmt::format("LID {}", lid));
}

std::vector<Field> MadSeen::fields() const {
  const auto header = decode<MadHeader>(mad);
  std::string digits;
  for (const std::uint8_t byte : mad) {
    digits += "0123456789abcdef"[byte >> 4];
    digits += "0123456789abcdef"[byte & 0xf];
  }
  std::vector<Field> all{{"direction", std::string(sent ? "sent" : "received")},
                         {"class", std::uint64_t{raw(header.management_class)}},
                         {"method", to_string(header.method)},
                         {"attribute", attribute_name(header)},
                         {"modifier", std::uint64_t{header.modifier}},
                         {"status", std::uint64_t{status_of(header)}},
                         {"transaction_id", fmt::format("{:#018x}", header.transaction_id.value())},
                         {"lid", std::uint64_t{raw(lid)}},
                         {"sl", std::uint64_t{raw(sl)}},
                         {"size", size},
                         {"bytes", std::move(digits)}};
  if (const auto ports = outward_ports(*this)) {
    Field& route = all.emplace_back();
    route.name = "route";
    route.value.emplace<std::string>(route_text(*ports));
  }
  return all;
}

}  // namespace weft
