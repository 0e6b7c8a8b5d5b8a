// The cost of one PathRecord Get, from the query's record to the answer's, by the size of the
// policy.

#include <benchmark/benchmark.h>

#include <random>

#include "core/services/sa/path_search.hpp"
#include "tests/support/shapes.hpp"
#include "tests/support/views.hpp"

namespace weft {
namespace {

constexpr unsigned group_count = 64;
constexpr std::uint64_t first_service = 0x10'0000;

std::vector<PortIndex> hosts_of(const Topology& topology) {
  std::vector<PortIndex> hosts;
  for (const PortIndex port : topology.port_indices()) {
    if (topology.is_end_port(port) && !topology.node_of(port).is_switch()) hosts.push_back(port);
  }
  return hosts;
}

/// Every rule has its own service IDs, and uses the other four criteria in turn.
std::string policy_text(const Topology& topology, unsigned rules) {
  if (rules == 0) return {};
  const auto hosts = hosts_of(topology);
  std::string text = "port-groups\n";
  for (unsigned group = 0; group < group_count; ++group) {
    text += fmt::format("port-group\nname: g{}\n", group);
    for (std::size_t i = group; i < hosts.size(); i += group_count)
      text += fmt::format("port-guid: {}\n", topology.port(hosts[i]).guid);
    text += "end-port-group\n";
  }
  text += "end-port-groups\nqos-levels\n";
  for (unsigned sl = 0; sl < 8; ++sl) {
    text += fmt::format("qos-level\nname: {}\nsl: {}\nmtu-limit: 4\nrate-limit: 7\nend-qos-level\n",
                        sl == 0 ? "DEFAULT" : fmt::format("l{}", sl), sl);
  }
  text += "end-qos-levels\nqos-match-rules\n";
  for (unsigned rule = 0; rule < rules; ++rule) {
    const std::array criteria{fmt::format("source: g{}", rule / 4 % group_count),
                              fmt::format("destination: g{}", rule / 4 % group_count),
                              fmt::format("qos-class: {}-{}", rule % 32, rule % 32 + 32),
                              std::string("pkey: 0x7fff")};
    const std::uint64_t service = first_service + 16 * rule;
    text += fmt::format(
        "qos-match-rule\nservice-id: {}-{}\n{}\nqos-level-name: l{}\nend-qos-match-rule\n", service,
        service + 11, criteria[rule % 4], rule % 7 + 1);
  }
  return text + "end-qos-match-rules\n";
}

/// Random pairs of the 2,592 hosts of a fat tree, with service IDs from all over the policy.
void path_record(benchmark::State& state) {
  const auto rules = static_cast<unsigned>(state.range(0));
  const Topology topology = survey(testing::blueprint_of("ft3:36,pods=8"));
  const PathResolver resolver(
      testing::make_view(topology, {.policy = policy_text(topology, rules)}));
  const auto hosts = hosts_of(topology);

  std::mt19937 random(1);
  std::vector<PathRecord> queries(1 << 14);
  for (PathRecord& query : queries) {
    query.slid = resolver.view().subnet->lids.of(hosts[random() % hosts.size()]).base;
    query.dlid = resolver.view().subnet->lids.of(hosts[random() % hosts.size()]).base;
    query.service_id = first_service + random() % (16 * rules + 1);
    query.qos_class_and_sl = random() % 64 << 4;
    query.pkey = full_member_of(default_pkey);
  }
  namespace bit = path_component;
  constexpr auto mask = bit::slid | bit::dlid | bit::service_id | bit::qos_class | bit::pkey;
  std::vector<PathRecord> records;
  std::size_t next = 0;
  std::size_t matched = 0;
  for ([[maybe_unused]] const auto step : state) {
    records.clear();
    PathSearch(resolver, topology.sm_port(), queries[next++ % queries.size()], mask, true)
        .advance(1, records);
    matched += records.at(0).sl() == Sl{0} ? 0 : 1;
  }
  state.counters["matched"] = benchmark::Counter(matched, benchmark::Counter::kAvgIterations);
}
BENCHMARK(path_record)->ArgName("rules")->Arg(0)->Arg(100)->Arg(1000)->Arg(16000);

}  // namespace
}  // namespace weft
