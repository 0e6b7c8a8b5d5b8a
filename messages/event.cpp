#include "messages/event.hpp"

#include "core/base/text.hpp"

namespace weft {

std::string_view to_string(Topic topic) {
  constexpr std::array names{"daemon",  "config",   "sweep", "links",     "traps",
                             "routing", "qos",      "sa",    "multicast", "election",
                             "health",  "messages", "mads"};
  return names.at(raw(topic));
}

std::string_view to_string(Severity severity) {
  constexpr std::array names{"debug", "verbose", "info", "warning", "error"};
  return names.at(raw(severity));
}

std::vector<EventKind>& event_kinds() {
  static std::vector<EventKind> kinds;
  return kinds;
}

Place Place::of_node(const Topology& topology, NodeIndex node) {
  return {topology.node(node).guid(), topology.node(node).label()};
}

Place Place::of_port(const Topology& topology, PortIndex port) {
  const Node& node = topology.node_of(port);
  return {node.guid(), node.label(), topology.port(port).number};
}

std::string Place::to_string() const {
  const std::string node = fmt::format("\"{}\" ({})", printable(description), guid);
  return port ? fmt::format("{} port {}", node, *port) : node;
}

}  // namespace weft
