#include "core/stages/routing/jobs/turn_guard.hpp"

namespace weft {

TurnGuard::TurnGuard(const Routes& plain, const Proof& proof)
    : plain_(plain), dependencies_(proof.dependencies()) {}

std::optional<std::uint32_t> TurnGuard::refusal_of(const LinkPath& path, Lid lid,
                                                   bool known_entries) {
  const SwitchGraph& graph = *plain_.graph;
  for (std::size_t hop = 0; hop < path.size(); ++hop) {
    const std::uint32_t out = path[hop];
    if (hop > 0 && !dependencies_.try_add_turn(path[hop - 1], out)) return out;
    const SwitchGraph::Link& exit = graph.links()[out];
    if (plain_.tables.port(exit.from, lid) == exit.port) continue;
    for (const SwitchGraph::Link& back : graph.links(exit.from)) {
      if (plain_.tables.port(back.to, lid) != back.peer_port) continue;
      const std::uint32_t in = graph.index_of(graph.reverse(back));
      if ((known_entries && !dependencies_.has_turn(in, out)) ||
          !dependencies_.try_add_turn(in, out))
        return out;
    }
  }
  return std::nullopt;
}

}  // namespace weft
