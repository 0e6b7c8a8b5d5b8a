#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/fabric/topology/topology.hpp"

namespace weft {

/// One thing that is wrong with the cabling.
struct Finding {
  /// The names are for tools, and never change.
  enum class Kind : std::uint8_t {
    missing,
    moved,
    swapped,
    unexpected,
    replaced,
    slow,
    narrow,
    breaks_tiers
  };
  static constexpr unsigned kind_count = 8;

  /// A port or a node, which need not be in the fabric.
  struct Site {
    /// Anyone's bytes.
    std::string name;
    /// 0 if it is not known.
    Guid guid{};
    std::optional<PortNumber> port;

    static Site of_node(const Topology& topology, NodeIndex node);
    static Site of_port(const Topology& topology, PortIndex port);
    /// Safe to print.
    std::string brief() const;
  };

  Kind kind = Kind::missing;
  /// What should be there, and what is: a node, or the two ends of each cable.
  std::vector<Site> expected;
  std::vector<Site> found;
  /// What is wrong, and what to do. Both are safe to print.
  std::string text;
  std::string advice;
  /// One port of each link in `found`, in the topology that was checked.
  std::vector<PortIndex> links;
  /// What is missing is a host's link, so the host may only be switched off.
  bool concerns_host = false;

  /// Adds a link to `found` and `links`.
  void add_link(const Topology& topology, PortIndex port);
};

std::string_view to_string(Finding::Kind kind);

}  // namespace weft
