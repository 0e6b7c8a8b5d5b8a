#include "sim/server/traffic_command.hpp"

#include <cmath>
#include <nlohmann/json.hpp>

#include "core/base/text.hpp"
#include "sim/server/traffic_request.hpp"

namespace weft::sim {
namespace {

using Report = nlohmann::ordered_json;

constexpr std::size_t most_drop_places = 100;

double rounded(double value) { return std::round(value * 1000) / 1000; }

double microseconds_in(Duration time) { return static_cast<double>(time.count()) / 1000; }

Report place_of(const Fabric& fabric, PortIndex port) {
  Report place;
  place["node"] = printable(fabric.device_of(port).description);
  place["port"] = fabric.port(port).number;
  return place;
}

void add_figures(Report& out, std::span<const FlowResult> flows) {
  FlowResult sum;
  double latency = 0;
  double measured = 0;
  for (const FlowResult& flow : flows) {
    sum.gigabits += flow.gigabits;
    sum.delivered += flow.delivered;
    sum.dropped += flow.dropped;
    sum.longest_latency = std::max(sum.longest_latency, flow.longest_latency);
    if (flow.mean_latency == Duration::zero()) continue;
    latency += microseconds_in(flow.mean_latency) * flow.gigabits;
    measured += flow.gigabits;
  }
  out["gbps"] = rounded(sum.gigabits);
  out["delivered"] = sum.delivered;
  out["dropped"] = sum.dropped;
  out["mean_latency_us"] = measured > 0 ? Report(rounded(latency / measured)) : Report();
  out["longest_latency_us"] =
      measured > 0 ? Report(microseconds_in(sum.longest_latency)) : Report();
}

Report pattern_of(const Fabric& fabric, const TrafficRequest& request,
                  const TrafficRequest::Part& part, const TrafficReport& report) {
  const auto results = std::span(report.flows).subspan(part.first, part.end - part.first);
  const auto [slowest, fastest] = std::ranges::minmax(results, {}, &FlowResult::gigabits);
  Report out;
  out["name"] = part.name;
  out["sl"] = raw(part.sl);
  out["flow_count"] = results.size();
  add_figures(out, results);
  out["slowest_flow_gbps"] = rounded(slowest.gigabits);
  out["fastest_flow_gbps"] = rounded(fastest.gigabits);
  for (std::size_t index = part.first; index < part.end && request.detailed; ++index) {
    Report& flow = out["flows"].emplace_back();
    flow["from"] = place_of(fabric, request.flows[index].source);
    flow["to"] = place_of(fabric, request.flows[index].destination);
    flow["sl"] = raw(request.flows[index].sl);
    add_figures(flow, {&report.flows[index], 1});
  }
  return out;
}

/// The places that drop most come first.
Report drops_of(const Fabric& fabric, const TrafficReport& report) {
  std::vector<std::pair<Drop, std::uint64_t>> drops(report.drops.begin(), report.drops.end());
  std::ranges::sort(drops, {}, [](const auto& each) {
    return std::pair{~each.second, each.first};
  });
  Report out = Report::array();
  for (const auto& [drop, packets] : drops | std::views::take(most_drop_places)) {
    Report& row = out.emplace_back(place_of(fabric, drop.port));
    row["cause"] = to_string(drop.cause);
    row["packets"] = packets;
  }
  return out;
}

}  // namespace

CommandResult run_traffic(const Fabric& fabric, std::span<const std::string> words) {
  const TrafficRequest request = parse_traffic_request(fabric, words);
  const auto model = request.by_packet ? run_packet_model : run_flow_model;
  TrafficReport report = model(fabric, request.flows, request.options);
  const bool ok = report.drops.empty() && report.deadlock.empty();
  Report out;
  out["version"] = 1;
  out["ok"] = ok;
  out["model"] = request.by_packet ? "packet" : "flow";
  out["time_us"] = request.options.time / std::chrono::microseconds(1);
  out["packet_hops"] = report.hops();
  for (const TrafficRequest::Part& part : request.parts)
    out["patterns"].push_back(pattern_of(fabric, request, part, report));
  out["drops"] = drops_of(fabric, report);
  Report& deadlock = out["deadlock"] = request.by_packet ? Report::array() : Report();
  for (const Channel& channel : report.deadlock)
    deadlock.emplace_back(place_of(fabric, channel.port))["vl"] = raw(channel.vl);
  report.flows = {};
  return {.text = out.dump(2) + "\n",
          .status = ok ? 0U : 1U,
          .effect = [report = std::move(report), length = request.options.time,
                     time = request.sustain](Simulator& simulator) {
            if (time.count() > 0) return simulator.sustain(report, length, time);
            count_traffic(simulator.fabric(), report);
          }};
}

}  // namespace weft::sim
