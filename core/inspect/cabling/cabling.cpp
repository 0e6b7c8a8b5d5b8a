#include "core/inspect/cabling/cabling.hpp"

#include "core/base/text.hpp"
#include "core/fabric/topology/aggregation_node.hpp"
#include "core/fabric/topology/topology_draft.hpp"
#include "core/fabric/topology/topology_file.hpp"
#include "core/inspect/cabling/ndt_file.hpp"

namespace weft {
namespace {

using topology_file::BadLine;
using topology_file::Scanner;

constexpr std::string_view stored_heading = "weft-cabling";

/// Undoes `printable`.
std::string unescaped(std::string_view text) {
  std::string bytes;
  for (std::size_t at = 0; at < text.size(); ++at) {
    const bool is_escape = text.substr(at, 2) == "\\x" && at + 4 <= text.size();
    const auto byte =
        is_escape ? parse_number(fmt::format("0x{}", text.substr(at + 2, 2))) : std::nullopt;
    bytes += byte ? static_cast<char>(*byte) : text[at];
    if (byte) at += 3;
  }
  return bytes;
}

/// `switch GUID "NAME"` or `host GUID PORT_GUID... "NAME"`.
Cabling::Device read_stored_device(Scanner& scanner, bool is_switch) {
  Cabling::Device device{.is_switch = is_switch, .guid = Guid{scanner.hexadecimal("the GUID")}};
  while (!scanner.rest().starts_with('"'))
    device.port_guids.push_back(Guid{scanner.hexadecimal("a port's GUID")});
  const std::string_view quoted = scanner.rest();
  if (quoted.size() < 2 || !quoted.ends_with('"')) throw BadLine{quoted, "the name has no end"};
  device.name = unescaped(quoted.substr(1, quoted.size() - 2));
  return device;
}

/// `cable DEVICE PORT DEVICE PORT 4xEDR`, where devices count from 0.
Cabling::Cable read_stored_cable(Scanner& scanner, std::size_t devices) {
  if (devices == 0) throw BadLine{scanner.rest(), "no device comes before this cable"};
  Cabling::Cable cable;
  for (Cabling::End& end : cable.ends) {
    end.device = scanner.decimal("the device", 0, devices - 1);
    end.port = scanner.port_number();
  }
  if (scanner.rest().empty()) return cable;
  const auto lanes = static_cast<std::uint8_t>(scanner.decimal("the link's width", 1, 12));
  scanner.expect("x");
  const auto speed = parse_lane_speed(scanner.rest());
  if (!speed) throw BadLine{scanner.rest(), "this is not a link speed"};
  cable.speed = {lanes, *speed};
  return cable;
}

std::optional<Cabling> parse_stored(const SourceText& source, Diagnostics& diagnostics) {
  Cabling cabling;
  try {
    for (const std::string_view line : source.lines()) {
      Scanner scanner(trimmed(line));
      const std::string_view word = scanner.word();
      if (word == "end") return cabling;
      if (word == stored_heading) {
        if (scanner.rest() != "1") throw BadLine{scanner.rest(), "this is not version 1"};
      } else if (word == "switch" || word == "host") {
        cabling.devices.push_back(read_stored_device(scanner, word == "switch"));
      } else if (word == "cable") {
        cabling.cables.push_back(read_stored_cable(scanner, cabling.devices.size()));
      } else if (!word.empty() && word[0] != '#') {
        throw BadLine{word, "expected switch, host, cable or end"};
      }
    }
    diagnostics.error({.file = source.name()}, "it has no line 'end', so it was cut short");
  } catch (const BadLine& bad) {
    diagnostics.error(source.locate(bad.at), bad.cause);
  }
  return std::nullopt;
}

}  // namespace

Cabling Cabling::of(const Blueprint& blueprint) {
  Cabling cabling;
  std::vector<std::uint32_t> places(blueprint.nodes.size(), no_node);
  for (NodeIndex index = 0; index < blueprint.nodes.size(); ++index) {
    if (is_aggregation_node(blueprint, index)) continue;
    const Blueprint::Node& node = blueprint.nodes[index];
    places[index] = cabling.devices.size();
    Device device{node.description, node.type == NodeType::switch_node,
                  node.guid_is_made_up ? Guid{} : node.guid};
    for (std::size_t number = 1; number < node.ports.size(); ++number) {
      const Blueprint::Port& port = node.ports[number];
      if (port.peer == no_node) continue;
      if (!device.is_switch && !node.guid_is_made_up) device.port_guids.push_back(port.guid);
      // Each cable is taken at its second end.
      if (places[port.peer] == no_node || (port.peer == index && port.peer_port > number)) continue;
      Cable cable{{End{places[port.peer], port.peer_port},
                   End{places[index], static_cast<PortNumber>(number)}}};
      if (!port.rate_is_assumed) cable.speed = {port.lanes, port.speed};
      cabling.cables.push_back(cable);
    }
    cabling.devices.push_back(std::move(device));
  }
  return cabling;
}

std::optional<Cabling> parse_cabling(const SourceText& source, Diagnostics& diagnostics) {
  if (trimmed(source.text()).starts_with(stored_heading)) return parse_stored(source, diagnostics);
  if (is_ndt(source)) return parse_ndt(source, diagnostics);
  const auto blueprint = parse_topology(source, diagnostics);
  return blueprint ? std::optional(Cabling::of(*blueprint)) : std::nullopt;
}

std::string format_cabling(const Cabling& cabling) {
  std::string text = fmt::format("{} 1\n", stored_heading);
  const auto out = std::back_inserter(text);
  for (const Cabling::Device& device : cabling.devices) {
    fmt::format_to(out, "{} {}", device.is_switch ? "switch" : "host", device.guid);
    for (const Guid guid : device.port_guids) fmt::format_to(out, " {}", guid);
    fmt::format_to(out, " \"{}\"\n", printable(device.name));
  }
  for (const auto& [ends, speed] : cabling.cables) {
    fmt::format_to(out, "cable {} {} {} {}{}\n", ends[0].device, ends[0].port, ends[1].device,
                   ends[1].port, speed ? " " + speed->name() : "");
  }
  return text + "end\n";
}

}  // namespace weft
