#include "core/inspect/names.hpp"

#include <set>

#include "core/base/text.hpp"
#include "core/inspect/inventory/descriptions.hpp"
#include "core/inspect/inventory/host_list.hpp"

namespace weft {
namespace {

constexpr std::size_t most_candidates_named = 5;
constexpr std::size_t most_listed_names = 4096;

bool is_spelt(std::string_view description, std::string_view name) {
  return description == name || (name.find('\\') != name.npos && printable(description) == name);
}

/// The names that a description gives its node besides itself. Some may be empty.
std::array<std::string, 3> other_names(std::string_view description) {
  return {std::string(description.substr(0, description.find(' '))), short_name(description),
          std::string(chassis_name(description))};
}

bool is_other_name(std::string_view description, std::string_view name) {
  return description.substr(0, description.find(' ')) == name ||
         (!chassis_name(description).empty() &&
          (chassis_name(description) == name || is_spelt(short_name(description), name)));
}

bool fits_any_name(std::string_view description, std::string_view pattern) {
  return fits_pattern(pattern, description) ||
         std::ranges::any_of(other_names(description), [&](const std::string& name) {
           return !name.empty() && fits_pattern(pattern, name);
         });
}

/// In the natural order of their names.
std::vector<Named> by_description(const Topology& topology, std::string_view name,
                                  bool (*fits)(std::string_view, std::string_view)) {
  std::vector<Named> found;
  for (const NodeIndex index : topology.node_indices()) {
    const Node& node = topology.node(index);
    if (fits(node.description, name) || (!node.alias.empty() && fits(node.alias, name)))
      found.push_back({index});
  }
  std::ranges::stable_sort(found, in_natural_order, [&](const Named& each) -> std::string_view {
    return topology.node(each.node).label();
  });
  return found;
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

/// A host chooses its own description, so it must not be able to stand in for a switch.
void refuse_host_named_as_switch(const Topology& topology, std::string_view name,
                                 const std::vector<Named>& found) {
  const auto is_switch = [&](const Named& each) { return topology.node(each.node).is_switch(); };
  const auto host = std::ranges::find_if_not(found, is_switch);
  if (host == found.end()) return;
  auto others = by_description(topology, name, is_other_name);
  others.insert(others.end(), found.begin(), found.end());
  const auto twin = std::ranges::find_if(others, is_switch);
  if (twin == others.end()) return;
  throw BadName(fmt::format("\"{}\" fits both the switch {} and the host {}; name one by its GUID",
                            printable(name), topology.name(twin->node), topology.name(host->node)));
}

std::vector<Named> by_whole_name(const Subnet& subnet, std::string_view name) {
  const Topology& topology = *subnet.topology;
  const auto numbered = by_number(subnet, name);
  std::vector<Named> found;
  // A host chooses its own description, so it must not be able to pass for another's GUID.
  const bool is_text = !name.empty() && !guid_in(name) && !name.starts_with("lid:");
  if (is_text) found = by_description(topology, name, is_spelt);
  if (found.empty() && numbered) return {*numbered};
  if (found.empty() && is_text) found = by_description(topology, name, is_other_name);
  refuse_host_named_as_switch(topology, name, found);
  return found;
}

std::vector<Named> by_name_or_pattern(const Subnet& subnet, std::string_view name) {
  auto found = by_whole_name(subnet, name);
  if (!found.empty() || !is_pattern(name)) return found;
  return by_description(*subnet.topology, name, fits_any_name);
}

std::string without_digits(std::string_view name) {
  std::string rest(name);
  std::erase_if(rest, [](char each) { return each >= '0' && each <= '9'; });
  return rest;
}

BadName unknown_name(const Topology& topology, std::string_view name) {
  if (is_pattern(name)) return BadName(fmt::format("no node fits \"{}\"", printable(name)));
  std::vector<std::string> names;
  for (const Node& node : topology.nodes()) {
    names.push_back(short_name(node.label()));
    if (!server_name(node).empty()) names.emplace_back(server_name(node));
  }
  const std::vector<std::string_view> known(names.begin(), names.end());
  const bool is_word = !parse_number(name) && name.size() <= sizeof(NodeDescription);
  const auto close = is_word ? closest_word(name, known) : std::nullopt;
  std::string hint;
  // The name may be right and its node gone, and then its sibling is the last one to act on.
  if (close && without_digits(*close) == without_digits(name)) {
    hint = "; `weft status` lists the switches that are lost and the nodes that do not answer";
  } else if (close) {
    hint = fmt::format("; did you mean \"{}\"?", printable(*close));
  }
  return BadName(
      fmt::format("no node has the description, GUID or LID \"{}\"{}", printable(name), hint));
}

/// `ports` is a number, or a pattern for numbers.
void add_ports(const Topology& topology, NodeIndex index, std::string_view ports,
               std::vector<Named>& found) {
  const Node& node = topology.node(index);
  if (const auto number = parse_number(ports)) {
    if (*number > node.info.port_count || (*number == 0 && !node.is_switch())) {
      throw BadName(fmt::format("{} has no port {}: its last is {}", topology.name(index), *number,
                                node.info.port_count));
    }
    return found.push_back({index, node.port(*number)});
  }
  for (unsigned number = 1; number <= node.info.port_count; ++number) {
    if (fits_pattern(ports, std::to_string(number))) found.push_back({index, node.port(number)});
  }
}

/// One part of a list.
std::vector<Named> by_part(const Subnet& subnet, std::string_view name) {
  const Topology& topology = *subnet.topology;
  auto found = by_name_or_pattern(subnet, name);
  if (!found.empty()) return found;
  const std::size_t slash = name.rfind('/');
  const std::string_view ports = name.substr(slash + 1);
  if (slash == name.npos || !(parse_number(ports) || is_pattern(ports)))
    throw unknown_name(topology, name);
  const auto nodes = by_name_or_pattern(subnet, name.substr(0, slash));
  for (const Named& each : nodes) add_ports(topology, each.node, ports, found);
  if (found.empty()) throw unknown_name(topology, nodes.empty() ? name.substr(0, slash) : name);
  return found;
}

Named the_only(const Topology& topology, std::span<const Named> found, std::string_view name) {
  if (found.size() == 1) return found.front();
  std::vector<std::string> some;
  for (const Named& each : found | std::views::take(most_candidates_named))
    some.push_back(each.port == no_port ? topology.name(each.node) : topology.port_name(each.port));
  throw BadName(fmt::format("\"{}\" fits {} {}: {}{}; name one of them", printable(name),
                            found.size(), found.front().port == no_port ? "nodes" : "ports",
                            fmt::join(some, ", "),
                            found.size() > some.size() ? " and others" : ""));
}

}  // namespace

bool answers_to(std::string_view description, std::string_view name) {
  const auto fits = [&](std::string_view part) {
    return is_spelt(description, part) || is_other_name(description, part) ||
           (is_pattern(part) && fits_any_name(description, part));
  };
  return fits(name) || std::ranges::any_of(split_host_list(name), fits);
}

std::optional<Guid> guid_in(std::string_view name) {
  const bool is_long = name.size() > 6 && equal_ignoring_case(name.substr(0, 2), "0x");
  const auto number = is_long ? parse_number(name) : std::nullopt;
  return number ? std::optional(Guid{*number}) : std::nullopt;
}

std::vector<Named> find_all_named(const Subnet& subnet, std::string_view name) {
  const auto parts = split_host_list(name);
  if (parts.size() > most_listed_names)
    throw BadName(fmt::format("a list has at most {} parts", most_listed_names));
  // A description may have a comma of its own.
  const std::string_view before_port = name.substr(0, name.rfind('/'));
  if (parts.empty() || parts.front() == name || !by_whole_name(subnet, name).empty() ||
      (before_port.size() > parts.front().size() && !by_whole_name(subnet, before_port).empty()))
    return by_part(subnet, name);
  std::vector<Named> found;
  std::set<std::pair<NodeIndex, PortIndex>> known;
  for (const std::string_view part : parts) {
    for (const Named& each : by_part(subnet, part)) {
      if (known.emplace(each.node, each.port).second) found.push_back(each);
    }
  }
  return found;
}

Named find_named(const Subnet& subnet, std::string_view name) {
  return the_only(*subnet.topology, find_all_named(subnet, name), name);
}

Named find_named_end(const Subnet& subnet, std::string_view name) {
  const Topology& topology = *subnet.topology;
  const auto found = find_all_named(subnet, name);
  const bool is_server = std::ranges::all_of(found, [&](const Named& each) {
    return !topology.node(each.node).is_switch() && server_name(topology.node(each.node)) == name;
  });
  Named named = is_server ? found.front() : the_only(topology, found, name);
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
