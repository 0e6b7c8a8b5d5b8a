#include "core/inspect/names.hpp"

#include "core/base/text.hpp"

namespace weft {
namespace {

constexpr std::size_t most_candidates_named = 5;

bool is_spelt(std::string_view description, std::string_view name) {
  return description == name || (name.find('\\') != name.npos && printable(description) == name);
}

std::optional<Named> by_description(const Topology& topology, std::string_view name,
                                    bool (*fits)(std::string_view, std::string_view)) {
  std::vector<NodeIndex> found;
  for (const NodeIndex index : topology.node_indices()) {
    const Node& node = topology.node(index);
    if (fits(node.description, name) || fits(node.label(), name)) found.push_back(index);
  }
  if (found.empty()) return std::nullopt;
  if (found.size() == 1) return Named{found.front()};
  std::vector<std::string> some;
  for (const NodeIndex node : found | std::views::take(most_candidates_named))
    some.push_back(topology.name(node));
  throw BadName(fmt::format("\"{}\" fits {} nodes: {}{}; give a GUID or a LID", printable(name),
                            found.size(), fmt::join(some, ", "),
                            found.size() > some.size() ? " and others" : ""));
}

Named of_end_port(const Topology& topology, PortIndex port, Lid lid = no_lid) {
  return {topology.port(port).node, topology.node_of(port).is_switch() ? no_port : port, lid};
}

std::optional<Named> by_number(const Subnet& subnet, std::string_view name) {
  const Topology& topology = *subnet.topology;
  if (const auto guid = guid_in(name)) {
    if (const PortIndex port = topology.find_end_port(*guid); port != no_port)
      return of_end_port(topology, port);
    const NodeIndex node = topology.find_node(*guid);
    return node == no_node ? std::nullopt : std::optional(Named{node});
  }
  const auto number = parse_number(name.starts_with("lid:") ? name.substr(4) : name);
  if (!number || *number > raw(last_unicast_lid)) return std::nullopt;
  const auto lid = static_cast<Lid>(*number);
  const PortIndex port = subnet.lids.owner(lid);
  return port == no_port ? std::nullopt : std::optional(of_end_port(topology, port, lid));
}

std::optional<Named> by_whole_name(const Subnet& subnet, std::string_view name) {
  if (name.empty()) return std::nullopt;
  // A host chooses its own description, so it must not be able to pass for another's GUID.
  if (guid_in(name) || name.starts_with("lid:")) return by_number(subnet, name);
  if (const auto found = by_description(*subnet.topology, name, is_spelt)) return found;
  if (const auto found = by_number(subnet, name)) return found;
  return by_description(*subnet.topology, name, answers_to);
}

BadName unknown_name(const Topology& topology, std::string_view name) {
  std::vector<std::string_view> known;
  for (const Node& node : topology.nodes()) known.emplace_back(node.label());
  const bool is_word = !parse_number(name) && name.size() <= sizeof(NodeDescription);
  const auto close = is_word ? closest_word(name, known) : std::nullopt;
  return BadName(
      fmt::format("no node has the description, GUID or LID \"{}\"{}", printable(name),
                  close ? fmt::format("; did you mean \"{}\"?", printable(*close)) : ""));
}

}  // namespace

bool answers_to(std::string_view description, std::string_view name) {
  return is_spelt(description, name) || description.substr(0, description.find(' ')) == name;
}

std::optional<Guid> guid_in(std::string_view name) {
  const bool is_long = name.size() > 6 && equal_ignoring_case(name.substr(0, 2), "0x");
  const auto number = is_long ? parse_number(name) : std::nullopt;
  return number ? std::optional(Guid{*number}) : std::nullopt;
}

Named find_named(const Subnet& subnet, std::string_view name) {
  const Topology& topology = *subnet.topology;
  if (const auto found = by_whole_name(subnet, name)) return *found;
  const std::size_t slash = name.rfind('/');
  const auto number = slash == name.npos ? std::nullopt : parse_number(name.substr(slash + 1));
  if (!number) throw unknown_name(topology, name);
  const auto found = by_whole_name(subnet, name.substr(0, slash));
  if (!found) throw unknown_name(topology, name.substr(0, slash));
  const Node& node = topology.node(found->node);
  if (*number > node.info.port_count || (*number == 0 && !node.is_switch())) {
    throw BadName(fmt::format("{} has no port {}: its last is {}", topology.name(found->node),
                              *number, node.info.port_count));
  }
  return {found->node, node.port(*number)};
}

Named find_named_end(const Subnet& subnet, std::string_view name) {
  const Topology& topology = *subnet.topology;
  Named named = find_named(subnet, name);
  if (named.port == no_port) {
    const auto ports = topology.node(named.node).ports();
    const auto first = std::ranges::find_if(
        ports, [&](PortIndex port) { return subnet.lids.of(port).assigned(); });
    if (first == ports.end()) throw BadName(topology.name(named.node) + " has no LID");
    named.port = *first;
  }
  named.port = topology.end_port_of(named.port);
  if (!subnet.lids.of(named.port).assigned())
    throw BadName(topology.port_name(named.port) + " has no LID");
  if (named.lid == no_lid) named.lid = subnet.lids.of(named.port).base;
  return named;
}

PortIndex find_named_port(const Subnet& subnet, std::string_view name) {
  const Topology& topology = *subnet.topology;
  const Named named = find_named(subnet, name);
  if (named.port != no_port) return named.port;
  const auto ports = topology.node(named.node).ports();
  const auto is_seen = [&](PortIndex port) { return topology.port(port).seen; };
  if (std::ranges::count_if(ports, is_seen) == 1) return *std::ranges::find_if(ports, is_seen);
  throw BadName(fmt::format("{} has several ports: name one, as in {}/1", topology.name(named.node),
                            topology.node(named.node).guid()));
}

}  // namespace weft
