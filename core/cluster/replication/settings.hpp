#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace weft {

/// A TCP address.
struct Endpoint {
  /// A name, or an IPv4 or IPv6 address without brackets.
  std::string host;
  std::uint16_t port = 0;

  /// Reads `HOST:PORT` or `[IPV6]:PORT`.
  static std::optional<Endpoint> parse(std::string_view text);
  std::string to_string() const;
  bool operator==(const Endpoint&) const = default;
};

/// Members are named after their keys in `opensm.conf`, less `cluster_`.
struct ClusterSettings {
  static constexpr std::size_t most_members = 8;

  /// Empty unless this SM is a member of a cluster.
  std::optional<Endpoint> listen;
  /// It may hold this member too, so that all can have the same list.
  std::vector<Endpoint> members;
  std::string ca_file;
  std::string cert_file;
  std::string key_file;
};

}  // namespace weft
