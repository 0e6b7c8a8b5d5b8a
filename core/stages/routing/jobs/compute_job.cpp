#include "core/stages/routing/jobs/compute_job.hpp"

#include <algorithm>
#include <array>
#include <cctype>

namespace weft {
namespace {

constexpr std::array<std::string_view, 4> pattern_names{"ring", "all-to-all", "tree", "pairs"};

/// In a binary tree whose nodes are numbered from left to right, below a root 0 with one child.
std::uint32_t parent_in_tree(std::uint32_t node, std::uint32_t count) {
  const std::uint32_t height = node & -node;
  const bool is_left_child = (node & 2 * height) == 0;
  return is_left_child && node + height < count ? node + height : node - height;
}

/// Two binary trees, used both ways, in which the leaves of one are the inner nodes of the other.
std::vector<JobPair> double_tree(std::uint32_t count) {
  const auto twin = [count](std::uint32_t node) {
    return count % 2 == 0 ? count - 1 - node : (node + 1) % count;
  };
  std::vector<JobPair> pairs;
  for (std::uint32_t node = 1; node < count; ++node) {
    const std::uint32_t parent = parent_in_tree(node, count);
    pairs.insert(
        pairs.end(),
        {{node, parent}, {parent, node}, {twin(node), twin(parent)}, {twin(parent), twin(node)}});
  }
  return pairs;
}

RailTraffic traffic_of_rail(const ComputeJob& job, std::size_t rail) {
  constexpr std::uint32_t absent = ~0U;
  RailTraffic traffic;
  std::vector<std::uint32_t> places;
  for (const ComputeJob::Server& server : job.servers) {
    const bool has_rail = rail < server.size() && server[rail] != Guid{};
    places.push_back(has_rail ? traffic.ports.size() : absent);
    if (has_rail) traffic.ports.push_back(server[rail]);
  }
  const std::uint32_t count = traffic.ports.size();
  if (job.pattern == JobPattern::tree) traffic.pairs = double_tree(count);
  for (std::uint32_t at = 0; job.pattern == JobPattern::ring && count > 1 && at < count; ++at)
    traffic.pairs.emplace_back(at, (at + 1) % count);
  for (const auto& [from, to] : job.pairs) {
    if (places[from] != absent && places[to] != absent)
      traffic.pairs.emplace_back(places[from], places[to]);
  }
  return traffic;
}

}  // namespace

std::span<const std::string_view> job_pattern_names() { return pattern_names; }

std::string_view to_string(JobPattern pattern) { return pattern_names[raw(pattern)]; }

std::optional<JobPattern> parse_job_pattern(std::string_view name) {
  const auto* found = std::ranges::find(pattern_names, name);
  if (found == pattern_names.end()) return std::nullopt;
  return static_cast<JobPattern>(found - pattern_names.begin());
}

bool is_job_name(std::string_view text) {
  const auto fits = [](unsigned char byte) {
    return std::isalnum(byte) != 0 || std::string_view("._-+:@").find(byte) != std::string::npos;
  };
  return !text.empty() && text.size() <= ComputeJob::longest_name &&
         std::isalnum(text[0] & 0xff) != 0 && std::ranges::all_of(text, fits);
}

std::vector<RailTraffic> traffic_by_rail(const ComputeJob& job) {
  std::size_t count = 0;
  for (const ComputeJob::Server& server : job.servers) count = std::max(count, server.size());
  std::vector<RailTraffic> rails(count);
  for (std::size_t rail = 0; rail < count; ++rail) rails[rail] = traffic_of_rail(job, rail);
  return rails;
}

std::uint64_t count_flows(const ComputeJob& job) {
  std::uint64_t count = 0;
  for (const auto& [ports, pairs] : traffic_by_rail(job))
    count +=
        job.pattern == JobPattern::all_to_all ? ports.size() * (ports.size() - 1) : pairs.size();
  return count;
}

}  // namespace weft
