#include "core/stages/routing/torus/placement.hpp"

#include "core/base/text.hpp"
#include "core/stages/routing/torus/best_fit.hpp"
#include "core/stages/routing/torus/exact_fit.hpp"
#include "core/stages/routing/torus/faults.hpp"

namespace weft::torus {
namespace {

/// A switch that a seed names, and the cell that it gives it.
struct Pin {
  Guid guid;
  /// `no_switch` if it is not in the fabric.
  SwitchIndex at;
  Cell cell;
};

std::vector<Pin> pins_of(const SwitchGraph& graph, const Grid& grid, const TorusSeed& seed) {
  std::vector<Pin> pins;
  const auto add = [&](Guid guid, Cell cell) {
    const NodeIndex node = graph.topology().find_node(guid);
    pins.push_back({guid, node == no_node ? no_switch : graph.switch_of(node), cell});
  };
  add(seed.common, grid.cell(seed.position));
  for (const Direction direction : all_directions) {
    const auto& guid = seed.neighbours[index_of(direction)];
    if (guid) add(*guid, seed_neighbour(grid, seed, direction));
  }
  return pins;
}

std::variant<std::vector<Pin>, Refusal> choose_seed(const SwitchGraph& graph,
                                                    const TorusConfig& config) {
  Phrases lacks;
  for (const TorusSeed& seed : config.seeds) {
    std::vector<Pin> pins = pins_of(graph, config.grid, seed);
    const auto absent = std::ranges::find(pins, no_switch, &Pin::at);
    if (absent == pins.end()) return pins;
    lacks.push_back(fmt::format("seed {} lacks {}", lacks.size() + 1, absent->guid));
  }
  return Refusal{
      fmt::format("every seed names a switch that is not in the fabric ({}): correct the node "
                  "GUIDs in the torus file, or add a seed with next_seed",
                  listed(lacks))};
}

std::string name_of(const SwitchGraph& graph, SwitchIndex at) {
  return graph.topology().name(graph.node_index(at));
}

Refusal ambiguity(const Layout& one, const Layout& other) {
  const SwitchIndex at = *std::ranges::find_if(one.graph().switches(), [&](SwitchIndex each) {
    return one.cell_of(each) != other.cell_of(each);
  });
  const Phrases strays = stray_cables(one);
  return {fmt::format(
      "the cabling does not tell whether {} stands at {} or at {}, and a guess could change path "
      "SLs: {}",
      name_of(one.graph(), at), to_string(one.point_of(at)), to_string(other.point_of(at)),
      strays.empty() ? "restore links near it, or give the seed both links of each dimension"
                     : "if it is the former, " + listed(strays))};
}

Refusal unplaced(const SwitchGraph& graph, const Board& board) {
  Phrases names;
  for (const SwitchIndex at : graph.switches()) {
    if (board.is_placed(at)) continue;
    names.push_back(name_of(graph, at));
    if (graph.links(at).empty()) continue;
    const SwitchGraph::Link& link = graph.links(at).front();
    names.back() += fmt::format(", cabled to {} port {}", name_of(graph, link.to), link.peer_port);
  }
  const std::string count = counted(names.size(), "switch", "switches");
  return {
      fmt::format("`{}` has no place for {} of the fabric's {} ({}): check the radices, the "
                  "seed and these cables",
                  to_string(board.grid()), count, graph.size(), listed(std::move(names)))};
}

/// Two are enough to show that the cabling leaves a doubt.
std::vector<Layout> exact_fits(const std::shared_ptr<const SwitchGraph>& graph, Board board) {
  std::vector<Layout> fits;
  std::size_t effort = 100'000 + 100 * graph->size();
  find_exact_fits(board, effort, [&](const Board& full) {
    if (!full.is_complete()) return false;
    fits.emplace_back(graph, full.grid(), full.cells());
    return fits.size() < 2;
  });
  return fits;
}

}  // namespace

std::variant<Layout, Refusal> place_switches(const std::shared_ptr<const SwitchGraph>& graph,
                                             const TorusConfig& config) {
  const auto seed = choose_seed(*graph, config);
  if (const auto* refusal = std::get_if<Refusal>(&seed)) return *refusal;
  const Neighbours neighbours = neighbours_of(*graph);
  Board board(config.grid, neighbours);
  for (const Pin& pin : std::get<std::vector<Pin>>(seed)) board.place(pin.at, pin.cell);

  std::vector<Layout> fits = exact_fits(graph, board);
  if (fits.empty()) {
    const std::vector<Board> boards = find_best_fits(board, neighbours);
    for (const Board& each : boards) {
      if (each.is_complete()) fits.emplace_back(graph, config.grid, each.cells());
    }
    if (fits.empty()) return unplaced(*graph, boards.front());
  }
  // Where no reading can be routed, the failures say more than the doubt does.
  const auto is_routable = [](const Layout& fit) { return fit.split_rings().empty(); };
  if (fits.size() > 1 && std::ranges::any_of(fits, is_routable)) return ambiguity(fits[0], fits[1]);
  return std::move(fits.front());
}

std::vector<std::string> disagreeing_seeds(const Layout& layout, const TorusConfig& config) {
  Phrases warnings;
  for (std::size_t i = 0; i < config.seeds.size(); ++i) {
    for (const Pin& pin : pins_of(layout.graph(), config.grid, config.seeds[i])) {
      if (pin.at == no_switch || layout.cell_of(pin.at) == pin.cell) continue;
      warnings.push_back(fmt::format(
          "seed {} would move {} to {}, so path SLs change if it comes into use: correct its links "
          "and datelines in the torus file",
          i + 1, layout.name(pin.at), to_string(config.grid.point(pin.cell))));
      break;
    }
  }
  return warnings;
}

}  // namespace weft::torus
