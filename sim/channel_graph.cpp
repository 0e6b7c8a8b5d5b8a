#include "sim/channel_graph.hpp"

namespace weft::sim {

ChannelGraph::ChannelGraph(const Fabric& fabric)
    : fabric_(fabric), rows_(fabric.ports().size() * sl_count) {}

void ChannelGraph::add(Channel from, Channel to) {
  std::uint32_t& row = rows_[id(from)];
  if (row == 0) {
    row = masks_.size();
    masks_.resize(masks_.size() + far_switch(from).info.port_count + 1);
  }
  masks_[row + fabric_.port(to.port).number] |= 1U << raw(to.vl);
}

std::vector<Channel> ChannelGraph::successors(Channel channel) const {
  std::vector<Channel> found;
  const std::uint32_t row = rows_[id(channel)];
  if (row == 0) return found;
  for (const PortIndex port : far_switch(channel).external_ports()) {
    for (unsigned vls = masks_[row + fabric_.port(port).number]; vls != 0; vls &= vls - 1)
      found.push_back({port, static_cast<Vl>(std::countr_zero(vls))});
  }
  return found;
}

std::vector<Channel> ChannelGraph::find_cycle() const {
  enum class Mark : std::uint8_t { fresh, on_path, done };
  std::vector<Mark> marks(rows_.size());
  std::vector<Channel> path;
  std::vector<std::vector<Channel>> untried;
  const auto enter = [&](Channel channel) {
    marks[id(channel)] = Mark::on_path;
    path.push_back(channel);
    untried.push_back(successors(channel));
  };
  for (std::size_t start = 0; start < rows_.size(); ++start) {
    if (rows_[start] == 0 || marks[start] != Mark::fresh) continue;
    enter({static_cast<PortIndex>(start / sl_count), static_cast<Vl>(start % sl_count)});
    while (!path.empty()) {
      if (untried.back().empty()) {
        marks[id(path.back())] = Mark::done;
        path.pop_back();
        untried.pop_back();
        continue;
      }
      const Channel next = untried.back().back();
      untried.back().pop_back();
      if (marks[id(next)] == Mark::on_path)
        return {std::ranges::find(path, id(next), id), path.end()};
      if (marks[id(next)] == Mark::fresh) enter(next);
    }
  }
  return {};
}

}  // namespace weft::sim
