#include "core/stages/links/drains.hpp"

#include "core/base/text.hpp"
#include "core/stages/links/quarantine.hpp"

namespace weft {
namespace {

/// Reads `SINCE OWNER REASON`. Any other comment is all reason.
MaintenanceNote read_note(std::string_view line) {
  const auto hash = line.find('#');
  if (hash == std::string_view::npos) return {};
  const std::string_view text = trimmed(line.substr(hash + 1));
  const auto is_plain = [](char byte) { return byte >= ' ' && byte <= '~'; };
  if (!std::ranges::all_of(text, is_plain)) return {.reason = printable(text)};
  const auto words = split(text);
  const auto since = words.size() < 2 ? std::nullopt : parse_number(words[0]);
  if (!since || *since > UINT32_MAX) return {.reason = std::string(text)};
  return {std::string(words[1] == "-" ? "" : words[1]),
          std::string(trimmed(text.substr(words[1].end() - text.begin()))), *since};
}

std::string line_end_with(const MaintenanceNote& note) {
  if (note == MaintenanceNote{}) return "\n";
  return fmt::format(" # {} {}{}{}\n", note.since, note.owner.empty() ? "-" : note.owner,
                     note.reason.empty() ? "" : " ", note.reason);
}

bool read_drain(std::span<const std::string_view> words, MaintenanceNote note, Drains& drains) {
  std::vector<std::uint64_t> numbers;
  for (const std::string_view word : words.subspan(1)) {
    const auto number = parse_number(word);
    if (!number) return false;
    numbers.push_back(*number);
  }
  const bool is_switch = words[0] == "switch" && numbers.size() == 1;
  if (is_switch) numbers.resize(4);
  if (numbers.size() != 4 || std::max(numbers[1], numbers[3]) > 255) return false;
  const PortId end{Guid{numbers[0]}, PortNumber(numbers[1])};
  const PortId other_end{Guid{numbers[2]}, PortNumber(numbers[3])};
  if (words[0] == "disabled") {
    drains.disabled[end] = {other_end, std::move(note)};
    return true;
  }
  if (!is_switch && words[0] != "link") return false;
  if (is_switch) drains.switches.insert(end.guid);
  if (!is_switch) drains.links[end] = other_end;
  if (note != MaintenanceNote{}) drains.notes[end] = std::move(note);
  return true;
}

}  // namespace

bool Drains::covers(const Topology& topology, PortIndex port) const {
  if (!joins_switches(topology, port)) return false;
  const auto is_drained = [&](PortIndex end) {
    const PortId id = PortId::of(topology.port(end));
    return switches.contains(topology.node_of(end).guid()) || disabled.contains(id) ||
           std::ranges::any_of(
               links, [id](const auto& link) { return link.first == id || link.second == id; });
  };
  return is_drained(port) || is_drained(topology.port(port).peer);
}

bool Drains::names(PortId end) const {
  return disables(end) || std::ranges::any_of(links, [end](const auto& link) {
           return link.first == end || link.second == end;
         });
}

bool Drains::disables(PortId end) const {
  return std::ranges::any_of(
      disabled, [end](const auto& port) { return port.first == end || port.second.peer == end; });
}

void Drains::apply(Subnet& subnet) const {
  const Topology& topology = *subnet.topology;
  const auto take_out = [&](PortIndex port) {
    if (port == no_port || !joins_switches(topology, port) || !subnet.parameters[port].usable ||
        !has_way_round(subnet, port))
      return;
    subnet.hold_back(port);
  };
  for (const auto& [end, port] : disabled) take_out(find_port(topology, end));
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
  const auto erased = std::erase_if(
      links, [end](const auto& link) { return link.first == end || link.second == end; });
  std::erase_if(notes, [this](const auto& note) {
    return note.first.number != 0 && !links.contains(note.first);
  });
  return erased > 0;
}

Drains parse_drains(const SourceText& text, Diagnostics& diagnostics) {
  Drains drains;
  bool has_heading = false;
  for (const std::string_view line : text.lines()) {
    const auto words = split(without_comment(line));
    if (words.empty()) continue;
    if (std::exchange(has_heading, true)) {
      if (!read_drain(words, read_note(line), drains)) {
        diagnostics.warning(
            text.locate(words[0]), "this line is skipped",
            "write 'switch GUID', or 'link' or 'disabled' and 'GUID PORT GUID PORT'");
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
  const auto ending = [&](PortId id) {
    const auto note = drains.notes.find(id);
    return line_end_with(note == drains.notes.end() ? MaintenanceNote{} : note->second);
  };
  const auto ends = [](PortId a, PortId b) {
    return fmt::format("{} {} {} {}", a.guid, a.number, b.guid, b.number);
  };
  for (const Guid guid : drains.switches) text += fmt::format("switch {}{}", guid, ending({guid}));
  for (const auto& [a, b] : drains.links) text += "link " + ends(a, b) + ending(a);
  for (const auto& [a, port] : drains.disabled)
    text += "disabled " + ends(a, port.peer) + line_end_with(port.note);
  return text;
}

}  // namespace weft
