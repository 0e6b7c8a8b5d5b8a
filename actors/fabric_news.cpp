#include "actors/fabric_news.hpp"

#include "core/fabric/discovery/losses.hpp"
#include "core/fabric/topology/aggregation_node.hpp"
#include "messages/events/fabric.hpp"

namespace weft {
namespace {

/// Of each kind of change, in one sweep. The sweep's verdict gives the totals.
constexpr std::size_t most_told = 200;

/// A node is also left out for a duplicate GUID, and for what it answers.
bool is_for_silence(std::string_view reason) {
  return reason.find("no answer") != reason.npos || reason.find("not answer") != reason.npos;
}

bool is_under_maintenance(const Topology& topology, PortIndex link, const Drains& drains) {
  return drains.covers(topology, link) || drains.disables(PortId::of(topology.port(link)));
}

}  // namespace

void FabricNews::tell(const std::shared_ptr<const Topology>& before, const Topology& after,
                      const Drains& drains) {
  if (!is_cut_off(after)) {
    const auto last_seen = std::exchange(before_cut_, nullptr);
    return tell_changes(last_seen ? *last_seen : *before, after, drains, last_seen != nullptr);
  }
  if (is_cut_off(*before)) return;
  before_cut_ = before;
  tell_cut(*before, after);
}

/// The rest of the fabric is only out of sight.
void FabricNews::tell_cut(const Topology& before, const Topology& after) {
  const PortIndex own = before.sm_port();
  if (!leads_to_silence(after, after.sm_port()))
    return events_.publish(LinkLost{LinkEnds::of(before, own)});
  note_silence(before, after, own);
  events_.publish(NodeSilent{{Place::of_node(before, before.port(before.port(own).peer).node), 1}});
}

void FabricNews::tell_changes(const Topology& before, const Topology& after, const Drains& drains,
                              bool was_cut_off) {
  TopologyChanges changes = compare(before, after);
  for (const PortIndex link : changes.lost_links) note_silence(before, after, link);
  if (was_cut_off) {
    for (const PortIndex end : {before.sm_port(), before.port(before.sm_port()).peer})
      std::erase(changes.lost_links, end);
    const PortIndex own = std::min(after.sm_port(), after.port(after.sm_port()).peer);
    if (std::ranges::count(changes.found_links, own) == 0) changes.found_links.push_back(own);
  }
  const Losses losses = explain_losses(before, after, changes);
  const auto first = std::views::take(most_told);
  for (const Losses::Cause& cause : losses.causes | first) {
    const auto is_meant = [&](PortIndex link) {
      return is_under_maintenance(before, link, drains);
    };
    // The links to a node fall silent one by one, over several sweeps.
    const std::size_t silent_links = std::ranges::count(
        silent_ | std::views::values, before.node(cause.node).guid(), &Place::guid);
    const NodeOutage outage{Place::of_node(before, cause.node),
                            std::max(cause.links.size(), silent_links), cause.switches, cause.hosts,
                            std::ranges::all_of(cause.links, is_meant) && cause.hosts == 0};
    cause.is_silent ? events_.publish(NodeSilent{outage}) : events_.publish(SwitchLost{outage});
  }
  for (const PortIndex link : losses.links | first) {
    const bool is_meant = is_under_maintenance(before, link, drains);
    events_.publish(
        LinkLost{LinkEnds::of(before, link), is_meant ? Severity::info : Severity::warning});
  }
  std::erase_if(changes.lost_nodes,
                [&](NodeIndex node) { return is_aggregation_node(before, node); });
  for (const NodeIndex node : changes.lost_nodes | first) {
    const bool is_told = std::ranges::count(losses.causes, node, &Losses::Cause::node) > 0;
    events_.publish(
        NodeLost{Place::of_node(before, node), is_told ? Severity::verbose : Severity::info});
  }
  for (const NodeIndex node : changes.found_nodes | first)
    events_.publish(NodeFound{Place::of_node(after, node)});
  for (const PortIndex port : changes.found_links | first)
    events_.publish(LinkFound{LinkEnds::of(after, port)});
  for (const NodeIndex node : changes.renamed_nodes | first)
    events_.publish(NodeRenamed{Place::of_node(after, node)});
}

void FabricNews::note_silence(const Topology& before, const Topology& after, PortIndex link) {
  for (const PortIndex end : {link, before.port(link).peer}) {
    const PortIndex now = same_port(before, end, after);
    if (now == no_port || !leads_to_silence(after, now)) continue;
    silent_[PortId::of(after.port(now))] =
        Place::of_node(before, before.port(before.port(end).peer).node);
  }
}

std::vector<std::string> FabricNews::explain(const Topology& topology,
                                             const std::map<PortId, std::string>& reasons) {
  std::erase_if(silent_, [&](const auto& each) { return !reasons.contains(each.first); });
  std::vector<std::string> lines;
  std::set<Guid> told;
  for (const auto& [port, reason] : reasons) {
    const auto node = silent_.find(port);
    const bool is_silence = node != silent_.end() && is_for_silence(reason) &&
                            topology.find_node(node->second.guid) == no_node;
    if (!is_silence) {
      lines.push_back(fmt::format("{}: {}", topology.port_name(find_port(topology, port)), reason));
    } else if (told.insert(node->second.guid).second) {
      lines.push_back(node->second.to_string() + " does not answer, and is left out");
    }
  }
  return lines;
}

}  // namespace weft
