#include "core/stages/routing/general/layer_vls.hpp"

#include <fmt/ranges.h>

#include "core/base/text.hpp"
#include "core/stages/qos/qos_tables.hpp"
#include "core/stages/routing/general/share_layers.hpp"

namespace weft::general {
namespace {

constexpr Sl sl_of(Vl vl) { return Sl{raw(vl)}; }

/// Multicast along one spanning tree, so that all groups together add only that tree's turns.
class TreeHooks : public RoutingHooks {
 public:
  TreeHooks(const Network& network, const SpanningTree& tree) : switch_count_(network.size()) {
    for (const SwitchIndex at : tree.order() | std::views::reverse) {
      const Channel up = tree.up(at);
      if (up == no_channel) continue;
      branches_.push_back({at, network.to(up), network.graph().index_of(network.link(up))});
    }
  }

  std::optional<MulticastLinks> multicast_tree(
      std::span<const SwitchIndex> members) const override {
    std::vector<std::size_t> below(switch_count_);
    for (const SwitchIndex member : members) ++below[member];
    MulticastLinks links;
    for (const Branch& branch : branches_) {
      const std::size_t count = below[branch.child];
      if (count != 0 && count != members.size()) links.push_back(branch.link);
      below[branch.parent] += count;
    }
    return links;
  }

 private:
  struct Branch {
    SwitchIndex child;
    SwitchIndex parent;
    std::uint32_t link;
  };

  std::size_t switch_count_;
  /// Children before their parents.
  std::vector<Branch> branches_;
};

class LayerHooks : public RoutingHooks {
 public:
  LayerHooks(const Routes& routes, std::span<const Vl> vls, LayerTable layers)
      : graph_(routes.graph),
        multicast_(routes.hooks),
        vls_(vls.begin(), vls.end()),
        layers_(std::move(layers)) {}

  bool shapes_sl2vl() const override { return true; }
  Sl2VlMap sl2vl(PortIndex output, PortNumber /*input*/, Sl2VlMap map) const override {
    if (!joins_switches(output)) return map;
    // Other SLs carry multicast at most, and only the first layer is sure to have room for it.
    const unsigned mask = std::bit_ceil<unsigned>(graph_->subnet().parameters[output].data_vls) - 1;
    for (std::uint8_t sl = 0; sl < sl_count; ++sl) {
      const Vl vl = map[Sl{sl}];
      if (vl != drop_vl && std::ranges::count(vls_, static_cast<Vl>(raw(vl) & mask)) != 0)
        map.set(Sl{sl}, vls_.front());
    }
    for (const Vl vl : vls_) map.set(sl_of(vl), vl);
    return map;
  }

  bool shapes_path_sl() const override { return true; }
  Sl path_sl(PortIndex source, Lid destination, Sl /*hint*/) const override {
    return sl_of(vls_[layer_of(source, destination)]);
  }
  SlBits path_sls(PortIndex source, Lid destination) const override {
    return bit_of(path_sl(source, destination, Sl{0}));
  }
  SlBits engine_sls(Sl /*sl*/) const override {
    SlBits sls = 0;
    for (const Vl vl : vls_) sls |= bit_of(sl_of(vl));
    return sls;
  }

  std::optional<MulticastLinks> multicast_tree(
      std::span<const SwitchIndex> members) const override {
    return multicast_->multicast_tree(members);
  }

 protected:
  /// No cycle passes through any other link.
  bool joins_switches(PortIndex output) const {
    const Port& port = graph_->topology().port(output);
    const SwitchIndex at = graph_->switch_of(port.node);
    return at != no_switch && graph_->link_at(at, port.number) != nullptr;
  }
  Layer layer_of(PortIndex source, Lid destination) const {
    return layers_.get(graph_->home_of(source), destination);
  }
  std::size_t layer_count() const { return vls_.size(); }

 private:
  std::shared_ptr<const SwitchGraph> graph_;
  std::shared_ptr<const RoutingHooks> multicast_;
  std::vector<Vl> vls_;
  LayerTable layers_;
};

class ShareLayerHooks final : public LayerHooks {
 public:
  ShareLayerHooks(const Routes& routes, std::span<const Vl> vls, LayerTable layers,
                  ShareLayers copies)
      : LayerHooks(routes, vls, std::move(layers)), copies_(std::move(copies)) {}

  Sl2VlMap sl2vl(PortIndex output, PortNumber /*input*/, Sl2VlMap map) const override {
    return joins_switches(output) ? copies_.between_switches() : copies_.merged(map);
  }
  Sl path_sl(PortIndex source, Lid destination, Sl hint) const override {
    return copies_.sl_of(hint, layer_of(source, destination));
  }
  SlBits path_sls(PortIndex source, Lid destination) const override {
    const Layer layer = layer_of(source, destination);
    SlBits sls = 0;
    for (std::uint8_t hint = 0; hint < sl_count; ++hint)
      sls |= bit_of(copies_.sl_of(Sl{hint}, layer));
    return sls;
  }
  SlBits engine_sls(Sl sl) const override {
    SlBits sls = 0;
    for (std::size_t layer = 0; layer < layer_count(); ++layer)
      sls |= bit_of(copies_.sl_of(sl, layer));
    return sls;
  }

 private:
  ShareLayers copies_;
};

/// The least that any port between switches offers.
struct WeakestPort {
  PortIndex port = no_port;
  unsigned data_vls = raw(drop_vl);
  std::size_t high_entries = VlArbTable{}.size();
  std::size_t low_entries = VlArbTable{}.size();
};

WeakestPort weakest_port(const SwitchGraph& graph) {
  WeakestPort weakest;
  for (const SwitchGraph::Link& link : graph.links()) {
    const PortIndex port = graph.node(link.from).port(link.port);
    const PortInfo& info = graph.topology().port(port).info;
    const unsigned data_vls = graph.subnet().parameters[port].data_vls;
    if (weakest.port == no_port || data_vls < weakest.data_vls) {
      weakest.port = port;
      weakest.data_vls = data_vls;
    }
    weakest.high_entries =
        std::min<std::size_t>(weakest.high_entries, info.arbitration_high_capacity);
    weakest.low_entries = std::min<std::size_t>(weakest.low_entries, info.arbitration_low_capacity);
  }
  return weakest;
}

bool is_served(Vl vl, const PortQos& qos, const WeakestPort& weakest) {
  const auto serves = [&](VlArbEntry entry) { return entry.vl == vl && entry.weight != 0; };
  return std::ranges::any_of(std::span(qos.vlarb_high).first(weakest.high_entries), serves) ||
         std::ranges::any_of(std::span(qos.vlarb_low).first(weakest.low_entries), serves);
}

bool is_dropped(Sl sl, const QosSettings& qos) {
  return std::ranges::any_of(std::array{PortClass::adapter, PortClass::router,
                                        PortClass::switch_port0, PortClass::switch_external},
                             [&](PortClass port_class) {
                               return !qos.shares_of(port_class) &&
                                      qos.resolve(port_class).sl2vl[sl] == drop_vl;
                             });
}

/// The VLs of the first SL's layers. The other SLs that have shares need as many.
LayerVls divide_vls(const SwitchGraph& graph, const ShareRequest& request, Vl first) {
  const WeakestPort weakest = weakest_port(graph);
  const std::size_t sls = request.sls().size();
  const std::size_t free_vls = std::min<std::size_t>(
      weakest.data_vls - std::min<unsigned>(raw(first), weakest.data_vls), weakest.low_entries);
  LayerVls vls;
  for (std::size_t layer = 0; layer < free_vls / sls; ++layer)
    vls.usable.push_back(static_cast<Vl>(raw(first) + layer));
  vls.limit = fmt::format(
      "links between switches have {} to give, and qos_shares divides them among {} SLs",
      counted(free_vls, "data VL"), sls);
  return vls;
}

}  // namespace

LayerVls find_layer_vls(const RoutingInput& input, Vl first) {
  if (!input.qos.enabled) {
    return {.limit = "QoS is off, so no SL2VL map is programmed; start with -Q or set qos TRUE"};
  }
  if (const PortIndex port = first_unmapped_link(input.graph->subnet()); port != no_port)
    return {.limit = input.graph->topology().port_name(port) + " takes no SL2VL map"};
  if (const auto request = input.qos.shares_of(PortClass::switch_external))
    return divide_vls(*input.graph, *request, first);
  const WeakestPort weakest = weakest_port(*input.graph);
  const PortQos external = input.qos.resolve(PortClass::switch_external);
  LayerVls vls;
  std::vector<Vl> unfit;
  for (Vl vl = first; raw(vl) < weakest.data_vls; vl = static_cast<Vl>(raw(vl) + 1)) {
    const bool fit = is_served(vl, external, weakest) && !is_dropped(sl_of(vl), input.qos);
    (fit ? vls.usable : unfit).push_back(vl);
  }
  if (weakest.port == no_port) return vls;
  vls.limit = fmt::format("{} runs {} data VL{} (see max_op_vls)",
                          input.graph->topology().port_name(weakest.port), weakest.data_vls,
                          weakest.data_vls == 1 ? "" : "s");
  if (first != Vl{0}) vls.limit += fmt::format(", and lash_start_vl is {}", first);
  if (!unfit.empty() && weakest.data_vls > 1) {
    vls.limit += fmt::format(
        ", and for VL {} the arbitration tables give no weight or sl2vl drops the SL of that "
        "number",
        fmt::join(unfit, ", "));
  }
  return vls;
}

Routes make_routes(const RoutingInput& input, std::string engine, const Paths& paths,
                   const SpanningTree* tree) {
  Routes routes{.graph = input.graph, .tables = paths.tables(), .engine = std::move(engine)};
  if (tree != nullptr) routes.hooks = std::make_shared<TreeHooks>(paths.network(), *tree);
  if (const std::size_t count = paths.network().avoided_cables(); count != 0) {
    routes.notes.push_back(fmt::format("{} throttled link{} between switches left unused", count,
                                       count == 1 ? "" : "s"));
  }
  return routes;
}

void steer(Routes& routes, const QosSettings& qos, std::span<const Vl> vls, LayerTable layers) {
  if (const auto request = qos.shares_of(PortClass::switch_external)) {
    ShareLayers copies(*request, vls.front(), vls.size());
    routes.notes.push_back(fmt::format(
        "paths carry {}; applications must take their SL from path records", copies.to_string()));
    routes.hooks =
        std::make_shared<ShareLayerHooks>(routes, vls, std::move(layers), std::move(copies));
    return;
  }
  routes.hooks = std::make_shared<LayerHooks>(routes, vls, std::move(layers));
  routes.notes.push_back(
      fmt::format("paths use SL and VL {}; applications must take their SL from path records",
                  fmt::join(vls, ", ")));
  const Sl2VlMap configured = qos.resolve(PortClass::switch_external).sl2vl;
  if (std::ranges::any_of(vls, [&](Vl vl) { return configured[sl_of(vl)] != vl; })) {
    routes.warnings.push_back(fmt::format(
        "{} overrides the configured sl2vl on links between switches, where SL {} must each have "
        "the VL of the same number; map them so, or use nue with one VL",
        routes.engine, fmt::join(vls, ", ")));
  }
}

}  // namespace weft::general
