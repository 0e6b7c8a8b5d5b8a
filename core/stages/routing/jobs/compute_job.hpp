#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "core/base/ids.hpp"

namespace weft {

/// Which of a job's servers send to which.
enum class JobPattern : std::uint8_t { ring, all_to_all, tree, pairs };

/// By pattern, as operators write them.
std::span<const std::string_view> job_pattern_names();
std::string_view to_string(JobPattern pattern);
std::optional<JobPattern> parse_job_pattern(std::string_view name);

/// A sender and a receiver, by their places in a list.
using JobPair = std::pair<std::uint32_t, std::uint32_t>;

/// The way that a job's packets are to take from one switch to one host port.
struct JobRoute {
  /// The port by which they leave a switch, and the one that its plain routes have there.
  struct Hop {
    PortNumber port = 0;
    PortNumber plain = 0;

    bool operator==(const Hop&) const = default;
  };

  Guid first_switch{};
  Guid destination{};
  /// One for each link between switches.
  std::vector<Hop> hops;

  bool operator==(const JobRoute&) const = default;
};

/// Servers that a scheduler has given to one program, and the routes that were fitted to it.
struct ComputeJob {
  /// A server's port GUIDs by rail, with 0 for a rail that it lacks.
  using Server = std::vector<Guid>;

  static constexpr std::size_t longest_name = 64;

  std::string name;
  JobPattern pattern = JobPattern::ring;
  /// In the order of the ring or the tree.
  std::vector<Server> servers;
  /// For the pattern `pairs`.
  std::vector<JobPair> pairs;
  /// The user who added it.
  std::uint32_t owner = 0;
  /// Unix times. A job without a lifetime ends at 0.
  std::uint64_t since = 0;
  std::uint64_t until = 0;

  std::vector<JobRoute> routes;
  /// A digest of the fabric that it was last fitted to; 0 once it has lost routes since.
  std::optional<std::uint64_t> fitted_to;

  bool operator==(const ComputeJob&) const = default;
};

/// The oldest first.
using ComputeJobs = std::vector<ComputeJob>;

/// Whether a text can name a job: letters, digits and `._-+:@`, of which the first is no sign.
bool is_job_name(std::string_view text);

/// The ports of the servers that have one rail, and who sends to whom by places among those.
/// All-to-all lists no pairs.
struct RailTraffic {
  std::vector<Guid> ports;
  std::vector<JobPair> pairs;
};
std::vector<RailTraffic> traffic_by_rail(const ComputeJob& job);

/// How many pairs of ports exchange packets.
std::uint64_t count_flows(const ComputeJob& job);

}  // namespace weft
