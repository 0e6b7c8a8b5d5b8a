#include "core/services/multicast/multicast_router.hpp"

#include "core/services/queries/fabric_queries.hpp"

namespace weft {

void MulticastRouter::inherit(StoredBackbones backbones, bool on_trust) {
  trees_ = TreeBuilder(std::move(backbones));
  on_trust_ = on_trust;
}

void MulticastRouter::set_view(std::shared_ptr<const SubnetView> view,
                               std::shared_ptr<const Proof> proof, bool use_top,
                               bool allow_credit_loops) {
  view_ = std::move(view);
  trees_.bind(view_->routes, std::move(proof), allow_credit_loops);
  tables_.bind(view_->routes->graph, view_->generation, use_top);
  for (std::size_t offset = 0; offset < tables_.mlid_span(); ++offset)
    due_.insert(first_multicast_lid + offset);
  for (const auto& [mlid, groups] : users_) due_.insert(mlid);
}

void MulticastRouter::apply(const GroupNews& news) {
  if (news.all) {
    users_.clear();
    for (const auto& [mgid, group] : *news.all) users_[group->mlid].emplace(mgid, group);
    return;
  }
  for (const auto& [before, after] : news.edits) {
    if (before) {
      Groups& users = users_[before->mlid];
      users.erase(before->mgid);
      if (users.empty()) users_.erase(before->mlid);
      due_.insert(before->mlid);
    }
    if (after) {
      users_[after->mlid][after->mgid] = after;
      due_.insert(after->mlid);
    }
  }
}

std::shared_ptr<JobSequence> MulticastRouter::program() {
  for (const Lid mlid : std::exchange(due_, {})) tables_.set(mlid, exits_of(mlid));
  const std::size_t span = users_.empty() ? 0 : offset_of(users_.rbegin()->first) + 1;
  if (std::exchange(on_trust_, false)) tables_.take_on_trust(span);
  return tables_.job(span);
}

std::optional<SaAnswer> MulticastRouter::answer(const SaRequest& request) const {
  const Requester requester{view_, view_->topology().find_end_port(request.requester)};
  if (requester.port == no_port) return std::nullopt;
  Scan scan =
      scan_by_lid<MftRecord>(request, requester, [this](RecordSet& set, PortIndex port, Lid lid) {
        const SwitchIndex at = view_->routes->graph->switch_of(view_->topology().port(port).node);
        if (at == no_switch) return;
        for (unsigned block = 0; block < tables_.block_count(at); ++block) {
          for (unsigned position = 0; position < tables_.position_count(at); ++position) {
            set.offer(MftRecord{.lid = lid,
                                .position_and_block = position << 12 | block,
                                .masks = tables_.block(at, block, position)});
          }
        }
      });
  return run_to_end(std::move(scan), request);
}

std::vector<MulticastExit> MulticastRouter::exits_of(Lid mlid) {
  const auto users = users_.find(mlid);
  if (users == users_.end()) return {};
  const SwitchGraph& graph = *view_->routes->graph;
  const Topology& topology = view_->topology();
  std::vector<MulticastExit> exits;
  std::vector<SwitchIndex> homes;
  Sl sl{};
  for (const auto& [mgid, group] : users->second) {
    sl = group->parameters.sl;
    for (const Member& member : group->members) {
      const PortIndex port = topology.find_end_port(member.port);
      const SwitchIndex home = port == no_port ? no_switch : graph.home_of(port);
      if (home == no_switch) continue;
      if (homes.empty() || homes.back() != home) homes.push_back(home);
      if ((member.states & join_state::receiving) == 0) continue;
      const PortIndex peer = topology.port(port).peer;
      exits.push_back({home, peer == no_port ? PortNumber{0} : topology.port(peer).number});
    }
  }
  std::ranges::sort(homes);
  homes.erase(std::unique(homes.begin(), homes.end()), homes.end());
  for (const std::uint32_t index : trees_.tree(homes, mlid, sl)) {
    const SwitchGraph::Link& link = graph.links()[index];
    exits.push_back({link.from, link.port});
    exits.push_back({link.to, link.peer_port});
  }
  return exits;
}

}  // namespace weft
