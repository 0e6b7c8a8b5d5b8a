#include "core/stages/routing/file_engine.hpp"

#include "core/base/text.hpp"
#include "core/stages/routing/preferences.hpp"

namespace weft {
namespace {

/// By present LID: the LID under which the file has its routes, or 0.
std::vector<std::size_t> find_stored_lids(const Subnet& subnet, std::span<const Guid> owners) {
  std::vector<std::size_t> stored(raw(subnet.lids.top()) + 1);
  for (std::size_t lid = 1; lid < stored.size(); ++lid) {
    const bool anonymous = lid >= owners.size() || owners[lid] == Guid{};
    if (anonymous && subnet.lids.owner(static_cast<Lid>(lid)) != no_port) stored[lid] = lid;
  }
  unsigned offset = 0;
  for (std::size_t lid = 1; lid < owners.size(); ++lid) {
    offset = owners[lid] == owners[lid - 1] ? offset + 1 : 0;
    const PortIndex port = subnet.topology->find_end_port(owners[lid]);
    if (owners[lid] == Guid{} || port == no_port) continue;
    const LidRange lids = subnet.lids.of(port);
    if (lids.assigned() && offset < lids.size()) stored[raw(lids.base) + offset] = lid;
  }
  return stored;
}

}  // namespace

RoutingResult route_from_file(const RoutingInput& input) {
  const SwitchGraph& graph = *input.graph;
  const std::optional<StoredTables>& file = files_of(input).tables;
  if (!file) return Refusal{"there are no tables to load; name a file of them in lfts_file (-U)"};

  const std::vector<std::size_t> stored = find_stored_lids(graph.subnet(), file->owners);
  Routes routes{.graph = input.graph, .tables = {graph.size(), graph.subnet().lids.top()}};
  std::vector<SwitchIndex> left_out;
  for (const SwitchIndex at : graph.switches()) {
    const auto found = file->ports.find(graph.node(at).guid());
    if (found == file->ports.end()) {
      left_out.push_back(at);
      continue;
    }
    const std::vector<PortNumber>& ports = found->second;
    const auto row = routes.tables.row(at);
    for (std::size_t lid = 1; lid < stored.size(); ++lid) {
      if (stored[lid] == 0 || stored[lid] >= ports.size()) continue;
      // A switch would refuse a whole block for one port that it does not have.
      if (ports[stored[lid]] <= graph.node(at).info.port_count) row[lid] = ports[stored[lid]];
    }
  }
  if (left_out.empty()) return routes;
  std::string gap = fmt::format("lfts_file has no table for {}, such as {}",
                                counted(left_out.size(), "switch", "switches"),
                                graph.topology().name(graph.node_index(left_out.front())));
  if (left_out.size() == graph.size()) return Refusal{gap + "; is it from another fabric?"};
  routes.warnings.push_back(std::move(gap));
  return routes;
}

}  // namespace weft
