#include "core/stages/routing/auto_engine.hpp"

#include "core/base/text.hpp"
#include "core/stages/qos/qos_tables.hpp"
#include "core/stages/routing/dragonfly.hpp"
#include "core/stages/routing/general/engines.hpp"
#include "core/stages/routing/preferences.hpp"
#include "core/stages/routing/proof.hpp"
#include "core/stages/routing/quality.hpp"
#include "core/stages/routing/settings.hpp"
#include "core/stages/routing/torus/engine.hpp"
#include "core/stages/routing/torus/inference.hpp"
#include "core/stages/routing/tree/engines.hpp"

namespace weft {
namespace {

/// Routes on several VLs bind every application to the SL of its path record, so they have to be
/// this much better than those on one.
constexpr double vls_must_gain = 1.01;
/// In switches. On a larger torus the other engines take up to minutes.
constexpr std::size_t largest_contested_torus = 1000;

Routes chosen(Routes routes, std::string_view engine, std::string_view why) {
  routes.engine = engine;
  routes.chosen_by_auto = true;
  routes.notes.insert(routes.notes.begin(), fmt::format("auto chose this engine: {}", why));
  return routes;
}

/// Why routing may not take the SLs for itself; nothing if it may.
std::optional<std::string_view> why_one_vl(const RoutingInput& input) {
  if (!input.qos.enabled) return "QoS is off";
  if (input.settings.keeps_path_sls) return "open connections keep their SLs";
  if (first_unmapped_link(input.graph->subnet()) != no_port) return "a switch has no SL2VL maps";
  if (files_of(input).assign_sls) return "the QoS policy or a partition assigns SLs";
  const auto is_set = [](const QosKeys& keys) { return keys != QosKeys{}; };
  if (is_set(input.qos.common) || std::ranges::any_of(input.qos.classes, is_set)) {
    return "the qos_ options give the VLs a use";
  }
  return std::nullopt;
}

/// Keeps the best of the routes that pass the proof.
class Contest {
 public:
  explicit Contest(const RoutingInput& input) : input_(input) {}

  /// Whether the routes passed.
  bool enter(std::string_view engine, RoutingResult result) {
    auto* routes = std::get_if<Routes>(&result);
    if (routes == nullptr) return false;
    const QosTables qos(input_.graph->subnet(), input_.qos, {}, *routes->hooks);
    if (!prove(*routes, qos).flawless()) return false;
    const double bandwidth = effective_bisection_bandwidth(*routes, enough_pairings(*input_.graph));
    results_.push_back(fmt::format("{} {:.3f}", engine, bandwidth));
    const double score = bandwidth / (routes->hooks->shapes_path_sl() ? vls_must_gain : 1);
    if (!best_ || score > best_score_) {
      best_ = std::move(*routes);
      best_->engine = engine;
      best_score_ = score;
    }
    return true;
  }

  RoutingResult finish(std::string_view kind) && {
    if (!best_) return Refusal{"no engine found routes that pass the proof"};
    const std::string engine = best_->engine;
    return chosen(std::move(*best_), engine,
                  fmt::format("{}, and the engines with no credit loop reach a bandwidth of {}",
                              kind, fmt::join(results_, ", ")));
  }

 private:
  const RoutingInput& input_;
  std::optional<Routes> best_;
  double best_score_ = 0;
  std::vector<std::string> results_;
};

std::string describe(const SwitchGraph& graph, const std::optional<TorusConfig>& torus) {
  if (torus) return fmt::format("the fabric is a `{}`", to_string(torus->grid));
  if (const std::size_t groups = count_dragonfly_groups(graph); groups != 0) {
    return fmt::format("the fabric is a dragonfly of {} groups", groups);
  }
  return "the fabric is no tree, torus or dragonfly";
}

}  // namespace

RoutingResult route_auto(const RoutingInput& input) {
  RoutingResult tree = route_ftree(input);
  const bool is_tree = std::holds_alternative<Routes>(tree);
  if (is_tree && is_clean_tree(input)) {
    return chosen(std::get<Routes>(std::move(tree)), "ftree", "the fabric is a tree");
  }
  const RoutingFiles& files = files_of(input);
  if (!files.roots.empty() || !files.ids.empty() || !files.hop_weights.empty()) {
    return chosen(std::get<Routes>(is_tree ? std::move(tree) : route_updn(input)),
                  is_tree ? "ftree" : "updn", "it follows the file of roots, IDs or hop weights");
  }

  const auto one_vl = why_one_vl(input);
  RoutingSettings settings = input.settings;
  settings.nue_max_num_vls = 1;
  const QosSettings no_qos;
  const RoutingInput allowed{input.graph, settings, one_vl ? no_qos : input.qos};

  const auto torus = is_tree ? std::nullopt : infer_torus(input.graph);
  Contest contest(input);
  const bool has_torus_routes =
      torus && contest.enter(one_vl ? "dor" : torus_engine_name,
                             one_vl ? route_dor(allowed) : route_torus_as(allowed, *torus));
  if (!has_torus_routes || input.graph->size() <= largest_contested_torus) {
    contest.enter(is_tree ? "ftree" : "updn", is_tree ? std::move(tree) : route_updn(input));
    contest.enter("nue", route_nue(allowed));
    if (!contest.enter("dfsssp", route_dfsssp(allowed)) && !one_vl) {
      settings.nue_max_num_vls = 0;
      contest.enter("nue", route_nue(allowed));
    }
  }
  RoutingResult result = std::move(contest).finish(is_tree ? "the fabric is only roughly a tree"
                                                           : describe(*input.graph, torus));
  if (auto* routes = std::get_if<Routes>(&result); routes != nullptr && one_vl) {
    routes->notes.push_back(fmt::format("auto keeps to one VL, because {}", *one_vl));
  }
  return result;
}

}  // namespace weft
