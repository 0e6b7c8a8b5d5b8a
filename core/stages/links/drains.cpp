#include "core/stages/links/drains.hpp"

#include "core/base/text.hpp"
#include "core/stages/links/quarantine.hpp"

namespace weft {
namespace {

bool read_drain(std::span<const std::string_view> words, Drains& drains) {
  std::vector<std::uint64_t> numbers;
  for (const std::string_view word : words.subspan(1)) {
    const auto number = parse_number(word);
    if (!number) return false;
    numbers.push_back(*number);
  }
  if (words[0] == "switch" && numbers.size() == 1) {
    drains.switches.insert(Guid{numbers[0]});
    return true;
  }
  if (words[0] != "link" || numbers.size() != 4 || std::max(numbers[1], numbers[3]) > 255)
    return false;
  drains.links[{Guid{numbers[0]}, PortNumber(numbers[1])}] = {Guid{numbers[2]},
                                                              PortNumber(numbers[3])};
  return true;
}

}  // namespace

bool Drains::covers(const Topology& topology, PortIndex port) const {
  if (!joins_switches(topology, port)) return false;
  const auto is_drained = [&](PortIndex end) {
    const PortId id = PortId::of(topology.port(end));
    return switches.contains(topology.node_of(end).guid()) ||
           std::ranges::any_of(
               links, [id](const auto& link) { return link.first == id || link.second == id; });
  };
  return is_drained(port) || is_drained(topology.port(port).peer);
}

void Drains::apply(Subnet& subnet) const {
  const Topology& topology = *subnet.topology;
  const auto take_out = [&](PortIndex port) {
    if (port == no_port || !joins_switches(topology, port) || !subnet.parameters[port].usable ||
        !has_way_round(subnet, port))
      return;
    subnet.parameters[port].usable = subnet.parameters[topology.port(port).peer].usable = false;
  };
  for (const auto& [end, other_end] : links) {
    take_out(find_port(topology, end));
    take_out(find_port(topology, other_end));
  }
  for (const Guid guid : switches) {
    const NodeIndex node = topology.find_node(guid);
    if (node != no_node)
      std::ranges::for_each(topology.node(node).ports() | std::views::reverse, take_out);
  }
}

bool Drains::restore(PortId end) {
  return std::erase_if(links, [end](const auto& link) {
           return link.first == end || link.second == end;
         }) > 0;
}

Drains parse_drains(const SourceText& text, Diagnostics& diagnostics) {
  Drains drains;
  bool has_heading = false;
  for (const std::string_view line : text.lines()) {
    const auto words = split(without_comment(line));
    if (words.empty()) continue;
    if (std::exchange(has_heading, true)) {
      if (!read_drain(words, drains)) {
        diagnostics.warning(text.locate(words[0]), "this line is skipped",
                            "write 'switch GUID' or 'link GUID PORT GUID PORT'");
      }
    } else if (words != std::vector<std::string_view>{"weft-drains", "1"}) {
      diagnostics.warning(text.locate(words[0]),
                          "not a weft-drains file of version 1; nothing is drained");
      break;
    }
  }
  return drains;
}

std::string format_drains(const Drains& drains) {
  std::string text = "weft-drains 1\n";
  for (const Guid guid : drains.switches) text += fmt::format("switch {}\n", guid);
  for (const auto& [a, b] : drains.links)
    text += fmt::format("link {} {} {} {}\n", a.guid, a.number, b.guid, b.number);
  return text;
}

}  // namespace weft
