#include "core/stages/links/link_history.hpp"

#include <algorithm>
#include <set>
#include <span>
#include <utility>

#include "core/base/stored_words.hpp"
#include "core/base/text.hpp"
#include "core/fabric/discovery/changes.hpp"

namespace weft {
namespace {

using HistoryWords = std::span<const std::string_view>;

bool has_cable(const Topology& topology, const DownLink::End& end) {
  const NodeIndex node = topology.find_node(end.node);
  return node != no_node && end.port <= topology.node(node).info.port_count &&
         topology.port(topology.node(node).port(end.port)).peer != no_port;
}

DownLink::End lost_end(const Topology& topology, PortIndex port) {
  const Node& node = topology.node_of(port);
  return {node.guid(), node.label(), topology.port(port).number, node.is_switch()};
}

std::optional<PortId> read_port_id(HistoryWords words) {
  const auto guid = parse_number(words[0]);
  const auto number = parse_number(words[1]);
  if (!guid || !number || *number > 254) return std::nullopt;
  return PortId{Guid{*guid}, static_cast<PortNumber>(*number)};
}

std::optional<DownLink::End> read_lost_end(HistoryWords words) {
  const auto port = read_port_id(words);
  auto name = from_quoted_word(words[3]);
  if (!port || !name || (words[2] != "switch" && words[2] != "host")) return std::nullopt;
  return DownLink::End{port->guid, std::move(*name), port->number, words[2] == "switch"};
}

bool read_history_line(HistoryWords words, LinkHistory& history) {
  const auto date = words.size() > 1 ? read_date(words[1]) : std::nullopt;
  if (date && words[0] == "flaps" && words.size() == 5) {
    const auto port = read_port_id(words.subspan(2));
    const auto faults = parse_number(words[4]);
    if (!port || !faults || *faults > 0x7fff'ffff) return false;
    history.flaps[*port] = {static_cast<unsigned>(*faults), *date};
    return true;
  }
  if (!date || words[0] != "lost" || words.size() != 10) return false;
  const auto first = read_lost_end(words.subspan(2));
  const auto second = read_lost_end(words.subspan(6));
  if (first && second) history.lost.push_back({{*first, *second}, *date});
  return first && second;
}

}  // namespace

void LinkHistory::note_losses(const Topology* before, const Topology& after, Date now) {
  if (before != nullptr && before != &after) {
    for (const PortIndex port : compare(*before, after).lost_links) {
      const std::array ends{lost_end(*before, port), lost_end(*before, before->port(port).peer)};
      lost.push_back({ends, now});
    }
  }
  std::set<std::pair<Guid, PortNumber>> listed;
  std::erase_if(lost, [&](const DownLink& link) {
    if (link.since + memory < now) return true;
    const auto& [first, second] = link.ends;
    if (has_cable(after, first) || has_cable(after, second)) return true;
    return !listed.emplace(first.node, first.port).second ||
           !listed.emplace(second.node, second.port).second;
  });
}

LinkHistory parse_link_history(const SourceText& text, Diagnostics& diagnostics) {
  LinkHistory history;
  read_stored_lines(text, "weft-links", diagnostics,
                    [&](HistoryWords words) { return read_history_line(words, history); });
  return history;
}

std::string format_link_history(const LinkHistory& history) {
  std::string text = "weft-links 1\n";
  for (const auto& [port, flaps] : history.flaps) {
    text += fmt::format("flaps {} {} {} {}\n", milliseconds_of(flaps.last_fault), port.guid,
                        port.number, flaps.faults);
  }
  for (const DownLink& link : history.lost) {
    text += fmt::format("lost {}", milliseconds_of(link.since));
    for (const DownLink::End& end : link.ends) {
      text += fmt::format(" {} {} {} {}", end.node, end.port, end.is_switch ? "switch" : "host",
                          as_quoted_word(end.name));
    }
    text += '\n';
  }
  return text + "end\n";
}

}  // namespace weft
