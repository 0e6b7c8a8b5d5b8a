#include "sim/traffic/deadlock.hpp"

#include <algorithm>

namespace weft::sim {

std::vector<std::uint32_t> find_deadlock(std::map<std::uint32_t, BlockedChannel> blocked) {
  std::map<std::uint32_t, std::int64_t> taken;
  std::vector<std::uint32_t> doubtful;
  for (const auto& [key, channel] : blocked) {
    doubtful.push_back(key);
    for (const auto& [upstream, blocks] : channel.holds) taken[upstream] += blocks;
  }
  // A channel that will send frees what its packets hold, which may let others send.
  while (!doubtful.empty()) {
    const auto channel = blocked.find(doubtful.back());
    doubtful.pop_back();
    if (channel == blocked.end() || taken[channel->first] > channel->second.tolerated) continue;
    for (const auto& [upstream, blocks] : channel->second.holds) {
      taken[upstream] -= blocks;
      doubtful.push_back(upstream);
    }
    blocked.erase(channel);
  }
  if (blocked.empty()) return {};

  // Each that is left waits for another that is left, so following them ends in a cycle.
  std::map<std::uint32_t, std::uint32_t> waits_for;
  for (const auto& [key, channel] : blocked) {
    for (const auto& [upstream, blocks] : channel.holds) waits_for[upstream] = key;
  }
  std::uint32_t start = blocked.begin()->first;
  for (std::size_t step = 0; step < blocked.size(); ++step) start = waits_for.at(start);
  std::vector<std::uint32_t> cycle{start};
  while (waits_for.at(cycle.back()) != start) cycle.push_back(waits_for.at(cycle.back()));
  return cycle;
}

}  // namespace weft::sim
