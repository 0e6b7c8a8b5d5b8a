#include "apps/weft/commands.hpp"
#include "config/fabric_source.hpp"
#include "config/torus_file.hpp"
#include "control/answers/json.hpp"
#include "core/base/text.hpp"
#include "core/stages/routing/torus/faults.hpp"
#include "core/stages/routing/torus/inference.hpp"
#include "core/stages/routing/torus/placement.hpp"

namespace weft::cli {
namespace {

using control::Json;

/// The graph of a fabric from a file. Placing needs to know the end ports, so they are given LIDs.
std::shared_ptr<const SwitchGraph> graph_of(const Blueprint& blueprint) {
  auto topology = std::make_shared<const Topology>(survey(blueprint));
  constexpr unsigned all_vls = 5;
  Subnet subnet{topology, LidMap(topology->ports().size()),
                decide_port_parameters(*topology, all_vls)};
  for (const PortIndex port : topology->port_indices()) {
    if (!topology->is_end_port(port) || subnet.lids.top() == last_unicast_lid) continue;
    subnet.lids.assign(port, {.base = subnet.lids.top() + 1});
  }
  return std::make_shared<const SwitchGraph>(std::make_shared<const Subnet>(std::move(subnet)));
}

std::string description_of(const SwitchGraph& graph, Guid guid) {
  return printable(graph.topology().node(graph.topology().find_node(guid)).description);
}

std::vector<std::string> faults_of(const torus::Layout& layout) {
  std::vector<std::string> faults = torus::stray_cables(layout);
  for (const std::string& part : torus::missing_parts(layout))
    faults.push_back(part + " is missing");
  for (const std::string& ring : torus::split_rings(layout)) {
    faults.push_back(ring + ", which cannot be routed");
  }
  return faults;
}

Json switches_of(const torus::Layout& layout) {
  Json switches = Json::array();
  for (const SwitchIndex at : layout.graph().switches()) {
    const Node& node = layout.graph().node(at);
    switches.push_back({{"guid", fmt::format("{}", node.guid())},
                        {"description", printable(node.description)},
                        {"coordinates", layout.point_of(at)}});
  }
  return switches;
}

Exit say_no(const Invocation& invocation, const std::string& reason) {
  const std::string text = fmt::format("{}: {}", printable(invocation.operands[0]), reason);
  if (invocation.wants_json()) invocation.out << Json{{"version", 1}, {"error", text}} << '\n';
  invocation.err << "weft: " << text << '\n';
  return Exit::negative_answer;
}

Exit run(const Invocation& invocation) {
  Diagnostics diagnostics;
  const auto blueprint = load_fabric(invocation.operands[0], diagnostics);
  invocation.err << diagnostics.to_string();
  if (!blueprint) return Exit::bad_input;

  const auto graph = graph_of(*blueprint);
  const auto config = infer_torus(graph);
  if (!config) {
    return say_no(invocation,
                  fmt::format("the cabling of its {} forms no torus or mesh of up to three "
                              "dimensions, or too much of it is missing to tell",
                              counted(graph->size(), "switch", "switches")));
  }
  const auto placed = torus::place_switches(graph, *config);
  if (const auto* refusal = std::get_if<Refusal>(&placed))
    return say_no(invocation, refusal->reason);

  const auto& layout = std::get<torus::Layout>(placed);
  const std::vector<std::string> faults = faults_of(layout);
  const std::string file =
      format_torus_file(*config, [&](Guid guid) { return description_of(*graph, guid); });
  if (invocation.wants_json()) {
    invocation.out << Json{{"version", 1},
                           {"radix", config->grid.radix},
                           {"closed", config->grid.closed},
                           {"switches", switches_of(layout)},
                           {"warnings", faults},
                           {"file", file}}
                   << '\n';
    return Exit::success;
  }
  for (const std::string& fault : torus::at_most(config->max_changes, faults)) {
    invocation.err << "weft: warning: " << fault << '\n';
  }
  invocation.out << file;
  return Exit::success;
}

}  // namespace

Command torus_config_command() {
  return {
      .name = "torus-config",
      .operands = {"FABRIC"},
      .summary = "Write torus-2QoS.conf from the cabling alone.",
      .details =
          "FABRIC is the output of ibnetdiscover, or a generated topology such as torus:4x4x4.\n"
          "The file goes to standard output. Missing switches, missing links and wrong cables go\n"
          "to standard error. The exit status is 1 if the cabling forms no torus or mesh.\n",
      .examples = {"weft torus-config fabric.topo > torus-2QoS.conf",
                   "ibnetdiscover | weft torus-config /dev/stdin",
                   "weft torus-config torus:4x4x4 --json"},
      .run = run};
}

}  // namespace weft::cli
