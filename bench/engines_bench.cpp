// Routes one fabric with one engine, and prints the time, the proof and the quality as JSON.
// scripts/compare-routing puts this beside OpenSM.

#include <boost/program_options.hpp>
#include <chrono>
#include <ctime>
#include <fstream>
#include <iostream>
#include <nlohmann/json.hpp>

#include "config/routing_files.hpp"
#include "config/text_file.hpp"
#include "core/fabric/topology/topology_file.hpp"
#include "core/stages/routing/dumps.hpp"
#include "core/stages/routing/engines.hpp"
#include "core/stages/routing/quality.hpp"
#include "tests/support/job_traffic.hpp"
#include "tests/support/shapes.hpp"
#include "tests/support/subnets.hpp"

namespace weft {
namespace {

namespace options = boost::program_options;

template <class Work>
nlohmann::json timed(Work work) {
  const auto wall = std::chrono::steady_clock::now();
  const std::clock_t cpu = std::clock();
  work();
  return {{"wall", std::chrono::duration<double>(std::chrono::steady_clock::now() - wall).count()},
          {"cpu", static_cast<double>(std::clock() - cpu) / CLOCKS_PER_SEC}};
}

std::shared_ptr<const RoutingFiles> stored_tables(const std::string& path) {
  Diagnostics diagnostics;
  RoutingFiles files;
  if (const auto source = read_text_file(path, diagnostics, 0xffff'0000)) {
    files.tables = parse_stored_tables(*source, diagnostics);
  }
  if (diagnostics.has_errors()) throw std::runtime_error(diagnostics.to_string());
  return std::make_shared<const RoutingFiles>(std::move(files));
}

void write_dumps(const RoutingPlan& plan, const RoutingSettings& settings,
                 const std::string& folder) {
  std::vector<DumpFile> files = routing_dumps(plan, settings);
  files.push_back(multicast_dump({}));
  for (const DumpFile& file : files) {
    std::ofstream stream(folder + '/' + file.name);
    file.write([&](std::string_view text) { stream << text; });
    if (!stream.flush()) throw std::runtime_error("cannot write to " + folder);
  }
}

/// Gb/s in the simulator, as means over several seeds: on the plain routes, and on fitted ones.
nlohmann::json measure_traffic(testing::Installed site, const std::string& kind, unsigned seeds) {
  constexpr unsigned pairings_of_a_seed = 10;
  std::map<std::string, std::map<std::string, double>> means;
  for (unsigned seed = 0; kind == "pairs" && seed < pairings_of_a_seed * seeds; ++seed)
    means["plain"]["pairs"] += testing::measure_pairs(site, seed) / (pairings_of_a_seed * seeds);
  const auto measure = kind == "ring" ? testing::measure_ring : testing::measure_all_to_all;
  for (unsigned seed = 0; kind != "pairs" && seed < seeds; ++seed) {
    for (const bool fit : {false, true}) {
      if (fit && !why_not_steerable(site.plan).empty()) continue;
      for (const auto& [name, value] : measure(site, seed, fit))
        means[fit ? "fitted" : "plain"][name] += value / seeds;
    }
  }
  return means;
}

nlohmann::json measure(const options::variables_map& given) {
  const auto text = [&](const char* name) { return given[name].as<std::string>(); };
  Blueprint blueprint = testing::blueprint_of(text("fabric"));
  if (given.contains("slow")) testing::slow_down(blueprint, given["slow"].as<double>(), 1);
  if (given.contains("topology")) std::ofstream(text("topology")) << format_topology(blueprint);
  const auto engine = find_engine(text("engine"));
  if (!engine) throw std::runtime_error("there is no engine " + text("engine"));
  RoutingSettings settings{.nue_max_num_vls = static_cast<std::uint8_t>(given["vls"].as<int>())};
  settings.allow_credit_loops = given.contains("allow-loops");
  if (given.contains("tables")) settings.files = stored_tables(text("tables"));
  const QosSettings qos{.enabled = given.contains("qos")};
  if (given.contains("traffic")) {
    return measure_traffic({sim::Fabric(blueprint), qos, text("engine"), settings}, text("traffic"),
                           given["seeds"].as<unsigned>());
  }

  const auto graph = testing::make_graph(blueprint);
  nlohmann::json report;
  RoutingResult result;
  report["routing"] = timed([&] { result = engine->route({graph, settings, qos}); });
  if (const auto* refusal = std::get_if<Refusal>(&result)) return {{"refusal", refusal->reason}};
  RoutingPlan plan{std::make_shared<const Routes>(std::get<Routes>(std::move(result)))};
  const Routes& routes = *plan.routes;
  plan.qos = std::make_shared<const QosTables>(graph->subnet(), qos, QosOverrides{}, *routes.hooks);
  report["proof"] =
      timed([&] { plan.proof = std::make_shared<const Proof>(prove(routes, *plan.qos)); });
  if (given.contains("dump")) write_dumps(plan, settings, text("dump"));

  const RouteQuality quality = measure_quality(routes, given["pairings"].as<unsigned>());
  report.update({{"notes", routes.notes},
                 {"warnings", routes.warnings},
                 {"missing_routes", plan.proof->between_hosts().missing_routes},
                 {"loop_free", plan.proof->loop_free()},
                 {"flawless", plan.proof->flawless()},
                 {"bandwidth", quality.bandwidth},
                 {"worst_link_load", quality.worst_link_load},
                 {"mean_hops", quality.mean_hops()},
                 {"most_hops", quality.most_hops()}});
  return report;
}

}  // namespace
}  // namespace weft

int main(int argc, char** argv) {
  using weft::options::value;
  weft::options::options_description known("engines_bench FABRIC [ENGINE] [OPTION...]");
  auto add = known.add_options();
  add("fabric", value<std::string>()->required(), "a topology file or a shape");
  add("engine", value<std::string>()->default_value("auto"), "the engine");
  add("qos", "turn QoS on");
  add("allow-loops", "allow_credit_loops");
  add("vls", value<int>()->default_value(1), "nue_max_num_vls");
  add("tables", value<std::string>(), "the lfts_file of the engine 'file'");
  add("pairings", value<unsigned>()->default_value(weft::default_pairings), "for the bandwidth");
  add("slow", value<double>(), "have this share of the cables between switches run at 1x");
  add("traffic", value<std::string>(),
      "measure ring, all-to-all or pairs in the simulator instead");
  add("seeds", value<unsigned>()->default_value(5), "for the traffic");
  add("dump", value<std::string>(), "write the dump files into this folder");
  add("topology", value<std::string>(), "write the fabric to this file, for ibsim");
  try {
    weft::options::variables_map given;
    weft::options::positional_options_description positions;
    positions.add("fabric", 1).add("engine", 1);
    store(weft::options::command_line_parser(argc, argv).options(known).positional(positions).run(),
          given);
    notify(given);
    std::cout << weft::measure(given) << '\n';
    return 0;
  } catch (const std::exception& fault) {
    std::cerr << fault.what() << '\n' << known;
    return 1;
  }
}
