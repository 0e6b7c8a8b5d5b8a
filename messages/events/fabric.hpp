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
  /// Less than a warning if the link is drained or disabled.
  Severity severity = Severity::warning;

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
    return fmt::format("link quarantined for {} s after {}: {}; check its cable", seconds,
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

/// A node whose links get no events of their own, and what could be reached only through it.
struct NodeOutage {
  Place node;
  std::uint64_t links = 0;
  std::uint64_t switches = 0;
  std::uint64_t hosts = 0;
  bool drained = false;

  std::string consequences() const {
    if (switches + hosts == 0) return {};
    return fmt::format("; behind it {} {}{}", switches + hosts == 1 ? "is" : "are",
                       switches == 0 ? "" : counted(switches, "switch", "switches") + " and ",
                       counted(hosts, "host port"));
  }
  std::vector<Field> fields() const {
    return {{"node", node},
            {"links", links},
            {"switches", switches},
            {"hosts", hosts},
            {"drained", drained}};
  }
};

struct SwitchLost : NodeOutage {
  static constexpr EventKind kind{Topic::links, "switch_lost", Severity::warning};
  Severity severity = drained ? Severity::info : Severity::warning;

  std::string text() const {
    if (drained)
      return fmt::format("the drained switch {} is off{}", node.to_string(), consequences());
    return fmt::format("switch lost: {}, with its {}{}", node.to_string(), counted(links, "link"),
                       consequences());
  }
};

struct NodeSilent : NodeOutage {
  static constexpr EventKind kind{Topic::links, "node_silent", Severity::warning};
  Severity severity = drained ? Severity::info : Severity::warning;

  std::string text() const {
    return fmt::format("{} does not answer, though its {} up; it is left out of the routes{}",
                       node.to_string(), counted(links, "link is", "links are"), consequences());
  }
};

struct NodeLost {
  static constexpr EventKind kind{Topic::links, "node_lost", Severity::info};
  Place node;
  /// Verbose if another event has named the node.
  Severity severity = Severity::info;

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
