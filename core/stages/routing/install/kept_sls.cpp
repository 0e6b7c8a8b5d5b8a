#include "core/stages/routing/install/kept_sls.hpp"

#include "core/fabric/discovery/changes.hpp"
#include "core/stages/routing/torus/engine.hpp"

namespace weft {
namespace {

bool is_link(const SwitchGraph& graph, PortIndex port) {
  const SwitchIndex at = graph.switch_of(graph.topology().port(port).node);
  return at != no_switch && graph.link_at(at, graph.topology().port(port).number) != nullptr;
}

/// The switch that has a LID, or `no_switch`.
SwitchIndex home_of_lid(const SwitchGraph& graph, Lid lid) {
  const SwitchGraph::Endpoint* destination = graph.destination(lid);
  return destination == nullptr ? no_switch : destination->home;
}

class KeptSls final : public RoutingHooks {
 public:
  KeptSls(std::shared_ptr<const Routes> origin, std::shared_ptr<const SwitchGraph> graph,
          std::shared_ptr<const RoutingHooks> multicast)
      : origin_(std::move(origin)),
        graph_(std::move(graph)),
        multicast_(std::move(multicast)),
        lids_(raw(graph_->subnet().lids.top()) + 1U, no_lid) {
    const SwitchGraph& old = *origin_->graph;
    const GraphChanges changes(old, *graph_);
    for (const SwitchIndex at : graph_->switches()) {
      // A new switch has no SLs to keep, and any will do that the proof has seen.
      const SwitchIndex twin = changes.earlier(at);
      sources_.push_back(old.node(twin == no_switch ? 0 : twin).first_port);
    }
    for (Lid lid{1}; raw(lid) < lids_.size(); lid = lid + 1) {
      const SwitchIndex at = home_of_lid(*graph_, lid);
      if (at == no_switch) continue;
      const bool stayed =
          changes.earlier(at) != no_switch && home_of_lid(old, lid) == changes.earlier(at);
      lids_[raw(lid)] = stayed ? lid : old.subnet().lids.of(sources_[at]).base;
    }
    if (!old.links().empty()) any_link_ = old.node(old.links()[0].from).port(old.links()[0].port);
    const auto host = std::ranges::find_if(old.endpoints(), &SwitchGraph::Endpoint::is_host);
    if (host != old.endpoints().end()) any_host_ = host->end_port;
  }

  const Routes& origin() const { return *origin_; }

  bool shapes_sl2vl() const override { return origin_->hooks->shapes_sl2vl(); }
  Sl2VlMap sl2vl(PortIndex output, PortNumber input, Sl2VlMap configured) const override {
    const PortIndex model = model_of(output);
    return model == no_port ? configured : origin_->hooks->sl2vl(model, input, configured);
  }
  void shape_arbitration(PortIndex port, VlArbPriority priority, VlArbTable& table) const override {
    if (const PortIndex model = model_of(port); model != no_port)
      origin_->hooks->shape_arbitration(model, priority, table);
  }

  bool shapes_path_sl() const override { return true; }
  Sl path_sl(PortIndex source, Lid destination, Sl hint) const override {
    return origin_->hooks->path_sl(old_source(source), old_lid(destination), hint);
  }
  SlBits path_sls(PortIndex source, Lid destination) const override {
    return origin_->hooks->path_sls(old_source(source), old_lid(destination));
  }

  SlBits engine_sls(Sl sl) const override { return origin_->hooks->engine_sls(sl); }

  std::optional<MulticastLinks> multicast_tree(
      std::span<const SwitchIndex> members) const override {
    return multicast_->multicast_tree(members);
  }

 private:
  PortIndex old_source(PortIndex source) const {
    const SwitchIndex at = graph_->home_of(source);
    return sources_[at == no_switch ? 0 : at];
  }
  Lid old_lid(Lid lid) const { return raw(lid) < lids_.size() ? lids_[raw(lid)] : no_lid; }

  /// The same port in the origin if it had the same use there, else another with this use.
  PortIndex model_of(PortIndex port) const {
    const SwitchGraph& old = *origin_->graph;
    const PortIndex same = same_port(graph_->topology(), port, old.topology());
    const bool link = is_link(*graph_, port);
    if (same != no_port && old.subnet().parameters[same].usable && is_link(old, same) == link)
      return same;
    if (link) return any_link_;
    const bool faces_host = graph_->topology().node_of(port).is_switch();
    return faces_host && any_host_ != no_port ? old.topology().port(any_host_).peer : any_host_;
  }

  std::shared_ptr<const Routes> origin_;
  std::shared_ptr<const SwitchGraph> graph_;
  std::shared_ptr<const RoutingHooks> multicast_;
  /// By switch: its port 0 in the origin.
  std::vector<PortIndex> sources_;
  /// By LID: the LID in the origin whose SLs it takes.
  std::vector<Lid> lids_;
  PortIndex any_link_ = no_port;
  PortIndex any_host_ = no_port;
};

}  // namespace

std::shared_ptr<const RoutingHooks> keeping_sls_of(std::shared_ptr<const Routes> origin,
                                                   std::shared_ptr<const SwitchGraph> graph,
                                                   std::shared_ptr<const RoutingHooks> multicast) {
  if (graph->size() == 0) return multicast;
  return std::make_shared<KeptSls>(std::move(origin), std::move(graph), std::move(multicast));
}

bool has_sls_of(const Routes& routes, const Routes& origin) {
  const auto* kept = dynamic_cast<const KeptSls*>(routes.hooks.get());
  return (kept == nullptr ? routes : kept->origin()).hooks == origin.hooks;
}

SlChanges compare_path_sls(const Routes& before, const Routes& after) {
  const SwitchGraph& graph = *after.graph;
  std::vector<Lid> lids;
  for (const SwitchGraph::Endpoint& endpoint : graph.endpoints()) {
    const SwitchIndex twin = find_switch(*before.graph, graph.node(endpoint.home).guid());
    for (unsigned offset = 0; endpoint.is_host() && offset < endpoint.lids.size(); ++offset) {
      const Lid lid = endpoint.lids.base + offset;
      if (twin != no_switch && home_of_lid(*before.graph, lid) == twin) lids.push_back(lid);
    }
  }
  const bool are_alike = same_torus_sls(before, after);
  SlChanges changes;
  for (const SwitchIndex at : graph.switches()) {
    const SwitchIndex twin = find_switch(*before.graph, graph.node(at).guid());
    if (twin == no_switch || graph.host_count(at) == 0) continue;
    changes.paths += lids.size();
    if (are_alike) continue;
    changes.changed += std::ranges::count_if(lids, [&](Lid lid) {
      return before.hooks->path_sl(before.graph->node(twin).first_port, lid, Sl{0}) !=
             after.hooks->path_sl(graph.node(at).first_port, lid, Sl{0});
    });
  }
  return changes;
}

}  // namespace weft
