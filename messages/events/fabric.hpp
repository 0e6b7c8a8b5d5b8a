#pragma once

#include "core/base/text.hpp"
#include "core/base/time.hpp"
#include "messages/event.hpp"

namespace weft {

/// The two ends of a link.
struct LinkEnds {
  Place port;
  Place peer;

  static LinkEnds of(const Topology& topology, PortIndex port) {
    return {Place::of_port(topology, port), Place::of_port(topology, topology.port(port).peer)};
  }
  std::string to_string() const { return port.to_string() + " to " + peer.to_string(); }
  std::vector<Field> fields() const { return {{"port", port}, {"peer", peer}}; }
};

struct LinkLost : LinkEnds {
  static constexpr EventKind kind{Topic::links, "link_down", Severity::warning};
  std::string text() const { return "link down: " + to_string(); }
};

/// The link has trained. It is Active when the sweep ends.
struct LinkFound : LinkEnds {
  static constexpr EventKind kind{Topic::links, "link_up", Severity::info};
  std::string text() const { return "link up: " + to_string(); }
};

struct LinkHeld {
  static constexpr EventKind kind{Topic::links, "link_quarantined", Severity::warning};
  LinkEnds ends;
  std::uint64_t seconds = 0;
  std::uint64_t faults = 0;

  std::string text() const {
    return fmt::format("link kept out of use for {} s after {}: {}; check its cable", seconds,
                       counted(faults, "fault"), ends.to_string());
  }
  std::vector<Field> fields() const {
    return {{"port", ends.port}, {"peer", ends.peer}, {"seconds", seconds}, {"faults", faults}};
  }
};

struct LinkReleased : LinkEnds {
  static constexpr EventKind kind{Topic::links, "link_released", Severity::info};
  std::string text() const { return "link back in use: " + to_string(); }
};

struct NodeLost {
  static constexpr EventKind kind{Topic::links, "node_lost", Severity::info};
  Place node;

  std::string text() const { return "node gone: " + node.to_string(); }
  std::vector<Field> fields() const { return {{"node", node}}; }
};

struct NodeFound {
  static constexpr EventKind kind{Topic::links, "node_found", Severity::info};
  Place node;

  std::string text() const { return "new node: " + node.to_string(); }
  std::vector<Field> fields() const { return {{"node", node}}; }
};

struct NodeRenamed {
  static constexpr EventKind kind{Topic::links, "node_renamed", Severity::info};
  Place node;

  std::string text() const { return "node renamed: " + node.to_string(); }
  std::vector<Field> fields() const { return {{"node", node}}; }
};

struct TrapReceived {
  static constexpr EventKind kind{Topic::traps, "trap", Severity::verbose};
  std::uint64_t number = 0;
  Lid issuer = no_lid;
  /// Empty if no port has that LID.
  std::optional<Place> node;
  std::string meaning;
  /// How many more of its kind from this source it stands for.
  std::uint64_t repeats = 0;
  Severity severity = Severity::verbose;

  std::string text() const {
    return fmt::format("trap {} from {}: {}{}", number,
                       node ? node->to_string() : fmt::format("LID {}", issuer), meaning,
                       repeats > 0 ? fmt::format(" (and {} more)", repeats) : "");
  }
  std::vector<Field> fields() const {
    std::vector<Field> all{{"number", number},
                           {"lid", std::uint64_t{raw(issuer)}},
                           {"meaning", meaning},
                           {"repeats", repeats}};
    if (node) all.push_back({"node", *node});
    return all;
  }
};

}  // namespace weft
