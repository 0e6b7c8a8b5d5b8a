#include "core/fabric/discovery/losses.hpp"

#include "core/fabric/topology/aggregation_node.hpp"

namespace weft {
namespace {

enum class Fate : std::uint8_t { present, gone, cause, counted };

/// Counts the nodes that have gone with a cause, and with no other before it.
void count_behind(const Topology& before, Losses::Cause& cause, std::vector<Fate>& fates) {
  for (std::vector<NodeIndex> pending{cause.node}; !pending.empty();) {
    const Node& node = before.node(pending.back());
    pending.pop_back();
    for (const PortIndex port : node.ports()) {
      const PortIndex peer = before.port(port).peer;
      if (peer == no_port || fates[before.port(peer).node] != Fate::gone) continue;
      fates[before.port(peer).node] = Fate::counted;
      if (is_host_port(before, peer)) ++cause.hosts;
      if (!before.node_of(peer).is_switch()) continue;
      ++cause.switches;
      pending.push_back(before.port(peer).node);
    }
  }
}

/// What the ports that led to a node which has gone say of it.
std::optional<Losses::Cause> as_cause(const Topology& before, const Topology& after,
                                      NodeIndex node) {
  Losses::Cause cause{node};
  std::size_t silent = 0;
  for (const PortIndex port : before.node(node).ports()) {
    const PortIndex peer = before.port(port).peer;
    const PortIndex now = peer == no_port ? no_port : same_port(before, peer, after);
    // An adapter with a second cable is still there, and cannot be asked about the first.
    if (now == no_port || !after.port(now).seen) continue;
    cause.links.push_back(port);
    if (leads_to_silence(after, now)) ++silent;
  }
  cause.is_silent = 2 * silent > cause.links.size();
  if (cause.links.empty() || !(cause.is_silent || before.node(node).is_switch()))
    return std::nullopt;
  return cause;
}

}  // namespace

Losses explain_losses(const Topology& before, const Topology& after,
                      const TopologyChanges& changes) {
  Losses losses;
  std::vector<Fate> fates(before.node_limit(), Fate::present);
  for (const NodeIndex node : changes.lost_nodes) {
    auto cause = as_cause(before, after, node);
    fates[node] = cause ? Fate::cause : Fate::gone;
    if (cause) losses.causes.push_back(std::move(*cause));
  }
  for (Losses::Cause& cause : losses.causes) count_behind(before, cause, fates);

  for (const PortIndex port : changes.lost_links) {
    const auto is_explained = [&](PortIndex end) {
      const Fate fate = fates[before.port(end).node];
      return fate == Fate::cause || (fate == Fate::counted && before.node_of(end).is_switch());
    };
    const auto is_still_up = [&](PortIndex end) {
      const PortIndex now = same_port(before, end, after);
      return now == no_port || !after.port(now).seen || leads_to_silence(after, now);
    };
    const PortIndex peer = before.port(port).peer;
    if (!is_explained(port) && !is_explained(peer) && !(is_still_up(port) && is_still_up(peer)))
      losses.links.push_back(port);
  }
  return losses;
}

bool leads_to_silence(const Topology& topology, PortIndex port) {
  const Port& own = topology.port(port);
  return own.seen && own.number != 0 && own.peer == no_port && own.info.state >= PortState::init;
}

bool is_cut_off(const Topology& topology) {
  const PortIndex own = topology.sm_port();
  return !topology.node_of(own).is_switch() && topology.port(own).peer == no_port;
}

}  // namespace weft
