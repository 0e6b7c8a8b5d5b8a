#pragma once

#include <set>

#include "control/answers/json.hpp"
#include "control/history/database.hpp"
#include "core/fabric/topology/subnet.hpp"

namespace weft::history {

using control::Json;

/// A node or one of its ports, which need not be in the fabric any more.
struct Site {
  static constexpr int whole_node = -1;

  Guid node{};
  int port = whole_node;

  static Site of_port(const Topology& topology, PortIndex port) {
    return {topology.node_of(port).guid(), topology.port(port).number};
  }
  /// Reads what `to_string` writes.
  static std::optional<Site> parse(std::string_view text);
  /// `0xGUID` or `0xGUID/PORT`.
  std::string to_string() const;
  /// The port that it is in a topology, or `no_port`.
  PortIndex port_in(const Topology& topology) const;
  auto operator<=>(const Site&) const = default;
};

using Sites = std::set<Site>;

/// Stores what a node is called now.
void name_node(Database& database, Guid node, std::string_view name);
/// The last name that a node had, in anyone's bytes. Empty if it is unknown.
std::string stored_name(Database& database, Guid node);
/// The site as a place, under that name.
Json site_json(Database& database, Site site);

/// What a name stands for in the fabric, which may be null, and among the nodes that have left it.
/// It throws `BadName` if that is nothing.
Sites find_sites(Database& database, const Subnet* subnet, std::string_view name);

}  // namespace weft::history
