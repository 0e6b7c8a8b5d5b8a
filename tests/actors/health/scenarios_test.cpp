// Seeded fabrics with traffic and hidden faults. The truth comes from the simulator alone.

#include <gtest/gtest.h>

#include "sim/traffic/flow_paths.hpp"
#include "tests/actors/health/site.hpp"

namespace weft::testing {
namespace {

class HealthScenario {
 public:
  explicit HealthScenario(std::uint64_t seed)
      : random_(seed),
        site_("",
              pick<std::string>({"ft2:8", "ft2:8,hosts=6", "ft3:4", "torus:3x3,hosts=2",
                                 "dragonfly:3,hosts=2", "random:8,hosts=3"}),
              {.extended_counters = pick<sim::ExtendedCounters>(
                   {sim::ExtendedCounters::traffic, sim::ExtendedCounters::all})},
              seed),
        fabric_(site_.world.fabric()),
        hosts_(sim::host_ports(fabric_)) {
    for (const PortIndex port : fabric_.port_indices()) {
      const PortIndex peer = fabric_.port(port).peer;
      if (peer == no_port || peer < port || fabric_.port(port).node == 0) continue;
      cables_.push_back(port);
      if (fabric_.device_of(port).is_switch()) switch_cables_.push_back(port);
    }
    flows_ = sim::paired_flows(hosts_, seed);
  }

  /// The findings after traffic with this many faults, and with things that are no fault.
  Json play(unsigned faults) {
    const double load = 0.3 + 0.06 * (random_() % 10);
    double worst = 0;
    for (sim::Flow& flow : flows_) flow.rate = 1;
    for (const auto& [port, demand] : demands()) worst = std::max(worst, demand);
    for (sim::Flow& flow : flows_) flow.rate = load / worst;
    mislead();
    for (unsigned count = 0; count < faults; ++count) hide_fault();
    site_.world.run_for(1s);
    if (has_hot_spot_) {
      for (const auto& [port, demand] : demands()) {
        if (demand > 1) overloaded_.insert(port);
      }
    }
    site_.carry(flows_, 15s);
    site_.world.run_for(14s);
    return site_.findings();
  }

  bool is_true_cause(const Json& finding) const {
    const std::string kind = finding.at("kind");
    const Json& end = finding.at("ends").at(0);
    const NodeIndex node = fabric_.node_named(end.at("guid").get<std::string>());
    const PortIndex port = end.contains("port")
                               ? fabric_.port_of(node, end.at("port").get<unsigned>())
                               : fabric_.device(node).first_port;
    if (kind == "overloaded_link") return overloaded_.contains(port);
    return causes_.contains({kind, port}) || causes_.contains({kind, fabric_.port(port).peer});
  }

  std::string story;

 private:
  template <class T>
  T pick(const std::vector<T>& choices) {
    return choices[random_() % choices.size()];
  }
  /// Any but the SM's.
  PortIndex some_host() { return hosts_[1 + random_() % (hosts_.size() - 1)]; }
  std::string node_of(PortIndex port) const {
    return fmt::format("{}", fabric_.device_of(port).info.node_guid.value());
  }
  std::string words_of(PortIndex port) const {
    return fmt::format("{} {}", node_of(port), fabric_.port(port).number);
  }

  /// By port: what the flows ask of it, as a share of its rate.
  std::map<PortIndex, double> demands() const {
    const sim::FlowPaths paths(fabric_, flows_);
    std::map<PortIndex, double> shares;
    for (std::size_t flow = 0; flow < flows_.size(); ++flow) {
      for (std::uint32_t hop = paths[flow].first; hop < paths[flow].end; ++hop) {
        const auto [port, vl] = paths.hop(hop);
        shares[port] += flows_[flow].rate / fabric_.gigabits(port);
      }
    }
    return shares;
  }

  /// A reboot, a stray error, another tool's clear, and lost MADs.
  void mislead() {
    site_.world.apply("increment " + words_of(pick(cables_)) + " SymbolErrorCounter 1");
    if (random_() % 2 == 0) site_.after("reboot " + node_of(some_host()), 1s);
    if (random_() % 4 == 0) site_.world.apply("lose 0.01");
    site_.world.simulator()->timeline().after(
        7s, [this, port = pick(cables_)] { fabric_.port(port).counters = {}; });
  }

  void hide(const std::string& kind, PortIndex port, const std::string& fault) {
    causes_.insert({kind, port});
    story += fmt::format("{} ({}); ", fault, fabric_.port_name(port));
    site_.world.apply(fault);
  }

  void hide_fault() {
    const PortIndex cable = pick(cables_);
    const PortIndex host = some_host();
    switch (random_() % 10) {
      case 0:
      case 1:
        return hide("bit_errors", cable,
                    fmt::format("garble {} 1e-{}", words_of(cable), 8 + random_() % 4));
      case 2:
      case 3: return hide("slow_receiver", host, "stall " + node_of(host));
      case 4:
        return random_() % 2 == 0
                   ? hide("narrow_link", cable, "degrade " + words_of(cable) + " 1x EDR")
                   : hide("slow_link", cable, "degrade " + words_of(cable) + " 4x QDR");
      case 5: return hide("flapping", cable, "flap " + words_of(cable) + " 4 800");
      case 6: {
        const PortIndex link = pick(switch_cables_);
        return hide("link_down", link, "pull " + words_of(link));
      }
      case 7:
        causes_.insert({"silent_node", fabric_.device_of(host).first_port});
        return hide("silent_agent", host, "silence " + node_of(host));
      default: return add_hot_spot(host);
    }
  }

  void add_hot_spot(PortIndex host) {
    has_hot_spot_ = true;
    story += fmt::format("incast to {}; ", fabric_.port_name(host));
    std::vector<PortIndex> senders;
    std::ranges::sample(hosts_, std::back_inserter(senders), 3 + random_() % 4, random_);
    const sim::Flow model{.rate = 0.9 * fabric_.gigabits(fabric_.seat(0))};
    std::ranges::copy(sim::flows_between(senders, std::vector{host}, model),
                      std::back_inserter(flows_));
  }

  std::mt19937_64 random_;
  MonitoredSite site_;
  sim::Fabric& fabric_;
  std::vector<PortIndex> hosts_;
  std::vector<PortIndex> cables_;
  std::vector<PortIndex> switch_cables_;
  std::vector<sim::Flow> flows_;
  std::set<std::pair<std::string, PortIndex>> causes_;
  bool has_hot_spot_ = false;
  std::set<PortIndex> overloaded_;
};

TEST(HealthScenarios, TheFirstFindingIsATrueCause) {
  const std::uint64_t first = number_from("WEFT_FIRST_SEED", 1);
  const std::uint64_t count = number_from("WEFT_SEEDS", 200);
  std::uint64_t right = 0;
  for (std::uint64_t seed = first; seed < first + count; ++seed) {
    HealthScenario scenario(seed);
    const Json findings = scenario.play(1 + seed % 3);
    if (!findings.empty() && scenario.is_true_cause(findings.front())) {
      ++right;
    } else {
      fmt::print("seed {}: {}found {}\n", seed, scenario.story,
                 findings.empty() ? "nothing" : findings.front().dump());
    }
  }
  fmt::print("the first finding is a true cause in {} of {} scenarios\n", right, count);
  EXPECT_GE(100 * right, 95 * count);
}

TEST(HealthScenarios, AHealthyFabricGivesNoFinding) {
  const std::uint64_t first = number_from("WEFT_FIRST_SEED", 1);
  for (std::uint64_t seed = first; seed < first + number_from("WEFT_SEEDS", 50); ++seed)
    EXPECT_EQ(HealthScenario(seed).play(0), Json::array()) << "seed " << seed;
}

}  // namespace
}  // namespace weft::testing
