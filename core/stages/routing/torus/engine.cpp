#include "core/stages/routing/torus/engine.hpp"

#include "core/base/text.hpp"
#include "core/stages/qos/qos_tables.hpp"
#include "core/stages/routing/graph_changes.hpp"
#include "core/stages/routing/proof.hpp"
#include "core/stages/routing/settings.hpp"
#include "core/stages/routing/torus/faults.hpp"
#include "core/stages/routing/torus/inference.hpp"
#include "core/stages/routing/torus/multicast.hpp"
#include "core/stages/routing/torus/placement.hpp"
#include "core/stages/routing/torus/unicast.hpp"
#include "core/stages/routing/torus/vl_scheme.hpp"

namespace weft::torus {
namespace {

class TorusHooks final : public RoutingHooks {
 public:
  TorusHooks(TorusConfig config, Layout layout)
      : config_(std::move(config)),
        layout_(std::move(layout)),
        vls_(layout_),
        tree_(layout_, rank_roots(layout_).front()) {}
  TorusHooks(const TorusHooks&) = delete;
  TorusHooks& operator=(const TorusHooks&) = delete;

  const TorusConfig& config() const { return config_; }
  const Layout& layout() const { return layout_; }
  const VlScheme& vls() const { return vls_; }
  void use_tree(MasterTree tree) { tree_ = std::move(tree); }

  bool shapes_sl2vl() const override { return true; }
  Sl2VlMap sl2vl(PortIndex output, PortNumber input, Sl2VlMap /*configured*/) const override {
    return vls_.sl2vl(output, input);
  }
  void shape_arbitration(PortIndex port, VlArbPriority priority, VlArbTable& table) const override {
    vls_.shape_arbitration(port, priority, table);
  }

  std::uint16_t engine_sls(Sl sl) const override { return 0xff << raw(level_of(sl)); }

  bool shapes_path_sl() const override { return true; }
  Sl path_sl(PortIndex source, Lid destination, Sl hint) const override {
    const SwitchIndex from = layout_.graph().home_of(source);
    const SwitchGraph::Endpoint* to = layout_.graph().destination(destination);
    return from == no_switch || to == nullptr ? level_of(hint) : vls_.path_sl(from, to->home, hint);
  }
  SlBits path_sls(PortIndex source, Lid destination) const override {
    const SlBits lower = bit_of(path_sl(source, destination, Sl{0}));
    return lower | lower << raw(upper_level);
  }

  std::optional<MulticastLinks> multicast_tree(
      std::span<const SwitchIndex> members) const override {
    return tree_.joining(members);
  }

 private:
  TorusConfig config_;
  Layout layout_;
  VlScheme vls_;
  MasterTree tree_;
};

const TorusHooks* hooks_of(const Routes& routes) {
  return dynamic_cast<const TorusHooks*>(routes.hooks.get());
}

void append(Phrases& to, Phrases more) { std::ranges::move(more, std::back_inserter(to)); }

/// Says so if the cabling forms another shape than the configured one.
Phrases other_shape(const RoutingInput& input, const Grid& configured) {
  const auto inferred = infer_torus(input.graph);
  if (!inferred) return {};
  const auto dimensions = [](const Grid& grid) {
    std::array<std::pair<unsigned, bool>, dimension_count> all;
    for (const unsigned each : all_dimensions) all[each] = {grid.radix[each], grid.wraps(each)};
    std::ranges::sort(all);
    return all;
  };
  if (dimensions(inferred->grid) == dimensions(configured)) return {};
  return {
      fmt::format("the cabling forms `{}`, not `{}`: `weft torus-config` writes the file for it",
                  to_string(inferred->grid), to_string(configured))};
}

std::optional<Refusal> check_port_groups(const Layout& layout, unsigned limit) {
  const auto size = [&](SwitchIndex at) { return layout.largest_port_group(at); };
  const SwitchIndex widest = std::ranges::max(layout.graph().switches(), {}, size);
  if (size(widest) <= limit) return std::nullopt;
  return Refusal{fmt::format(
      "{} has {} parallel links or end ports, port 0 included, and portgroup_max_ports is {}: set "
      "`portgroup_max_ports {}` in the torus file",
      layout.name(widest), size(widest), limit, size(widest))};
}

/// Tries other roots and other ways to hang the leftover switches until multicast adds no loop.
bool choose_safe_tree(TorusHooks& hooks, DependencyGraph dependencies) {
  constexpr std::size_t most_roots = 32;
  const std::vector<SwitchIndex> roots = rank_roots(hooks.layout());
  const std::size_t stride = roots.size() / most_roots + 1;
  for (std::size_t i = 0; i < roots.size(); i += stride) {
    for (const Direction first_choice : all_directions) {
      MasterTree tree(hooks.layout(), roots[i], first_choice);
      // The upper level's VLs mirror these, or are the same ones.
      if (!dependencies.try_add_tree(tree.joining(roots), roots, Sl{0})) continue;
      hooks.use_tree(std::move(tree));
      return true;
    }
  }
  return false;
}

/// Why the routes are unsafe, if they are. With every switch there and two VLs they cannot be.
std::optional<std::string> find_hazard(const Routes& routes, TorusHooks& hooks,
                                       const QosSettings& qos) {
  const Layout& layout = hooks.layout();
  const unsigned data_vls = hooks.vls().switch_vls();
  if (!layout.lacks_switches() && data_vls >= 2) return std::nullopt;
  const Proof proof = prove(routes, QosTables(routes.graph->subnet(), qos, {}, hooks));
  if (proof.holds() && choose_safe_tree(hooks, proof.dependencies())) return std::nullopt;

  Phrases failures = missing_parts(layout);
  std::string cause = proof.holds() ? "every multicast tree tried closes a credit loop with unicast"
                                    : proof.failure();
  if (!failures.empty()) cause = fmt::format("without {}, {}", listed(failures, " and "), cause);
  if (data_vls < 4) return fmt::format("{}; {}", hooks.vls().shortages().front(), cause);
  return fmt::format(
      "{}; restore these: the detours are made for one missing switch, or for several side by side "
      "in {}",
      cause, dimension_name(layout.grid().last_dimension()));
}

void report(const RoutingInput& input, const TorusHooks& hooks, Routes& routes) {
  const Layout& layout = hooks.layout();
  const std::size_t limit = hooks.config().max_changes;
  routes.notes.push_back(fmt::format("placed {} on `{}`",
                                     counted(layout.graph().size(), "switch", "switches"),
                                     to_string(layout.grid())));
  Phrases failures = missing_parts(layout);
  for (std::string& failure : failures) failure.insert(0, "routing without ");
  append(routes.warnings, at_most(limit, std::move(failures)));
  if (Phrases strays = stray_cables(layout); !strays.empty()) {
    append(routes.warnings, other_shape(input, layout.grid()));
    append(routes.warnings, at_most(limit, std::move(strays)));
  }
  append(routes.warnings, disagreeing_seeds(layout, hooks.config()));
  append(routes.warnings, hooks.vls().shortages());
  append(routes.warnings, review_qos_settings(input.qos));
}

RoutingResult route_layout(const RoutingInput& input, const TorusConfig& config, Layout layout,
                           const Routes* before) {
  if (Phrases cuts = split_rings(layout); !cuts.empty()) {
    const Phrases strays = stray_cables(layout);
    Phrases causes = strays.empty() ? Phrases{} : other_shape(input, config.grid);
    append(causes, strays);
    append(causes, std::move(cuts));
    return Refusal{listed(std::move(causes)) +
                   "; dimension order needs every ring in one piece: repair these"};
  }
  if (auto refusal = check_port_groups(layout, config.portgroup_max_ports)) return *refusal;

  const auto hooks = std::make_shared<TorusHooks>(config, std::move(layout));
  std::optional<EarlierTables> earlier;
  if (before != nullptr)
    earlier.emplace(EarlierTables{hooks_of(*before)->layout(), before->tables});
  Routes routes{
      .graph = input.graph,
      .tables = route_unicast(hooks->layout(), config.port_order, earlier ? &*earlier : nullptr),
      .hooks = hooks,
      .engine = std::string(torus_engine_name)};
  if (auto hazard = find_hazard(routes, *hooks, input.qos)) {
    if (!input.settings.allow_credit_loops) return Refusal{std::move(*hazard)};
    routes.warnings.push_back(std::move(*hazard));
  }
  report(input, *hooks, routes);
  return routes;
}

}  // namespace
}  // namespace weft::torus

namespace weft {

RoutingResult route_torus_as(const RoutingInput& input, const TorusConfig& config,
                             const Routes* earlier) {
  if (!input.qos.enabled) {
    return Refusal{"its SL2VL maps are programmed only with QoS on: set 'qos TRUE' or pass -Q"};
  }
  auto placed = torus::place_switches(input.graph, config);
  if (const auto* refusal = std::get_if<Refusal>(&placed)) {
    torus::Phrases causes = torus::other_shape(input, config.grid);
    causes.push_back(refusal->reason);
    return Refusal{torus::listed(std::move(causes))};
  }
  return torus::route_layout(input, config, std::get<torus::Layout>(std::move(placed)), earlier);
}

RoutingResult route_torus(const RoutingInput& input) {
  if (input.settings.torus) return route_torus_as(input, *input.settings.torus);
  return Refusal{"it has no torus file: write one with `weft torus-config`, and set torus_config"};
}

const TorusConfig* torus_config_of(const Routes& routes) {
  const auto* hooks = torus::hooks_of(routes);
  return hooks == nullptr ? nullptr : &hooks->config();
}

bool same_torus_sls(const Routes& before, const Routes& after) {
  const auto* old = torus::hooks_of(before);
  const auto* now = torus::hooks_of(after);
  if (old == nullptr || now == nullptr || old->layout().grid() != now->layout().grid())
    return false;
  return std::ranges::all_of(after.graph->switches(), [&](SwitchIndex at) {
    const SwitchIndex twin = find_switch(*before.graph, after.graph->node(at).guid());
    return twin == no_switch || old->layout().cell_of(twin) == now->layout().cell_of(at);
  });
}

std::vector<std::string> torus_changes(const Routes& before, const Routes& after) {
  const auto* old = torus::hooks_of(before);
  const auto* now = torus::hooks_of(after);
  if (old == nullptr || now == nullptr) return {};
  return torus::at_most(now->config().max_changes,
                        torus::changes_between(old->layout(), now->layout()));
}

}  // namespace weft
