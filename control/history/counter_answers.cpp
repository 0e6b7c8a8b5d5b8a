// The answers about counters.

#include "control/history/counter_table.hpp"
#include "control/history/questions.hpp"
#include "control/history/times.hpp"
#include "core/base/text.hpp"
#include "core/fabric/topology/link_speed.hpp"
#include "core/inspect/names.hpp"

namespace weft::history {
namespace {

constexpr std::chrono::hours usual_counter_range{1};
/// Without a step, the finest is chosen that gives no more rows than this.
constexpr int usual_samples = 100;

struct Sample {
  TimeRange time;
  Usage usage;
};

struct RankedPort {
  double measure = 0;
  Site port;
  Usage usage;
};

/// The port if it has a cable now, else `no_port`.
PortIndex cabled_port(const Question& question, Site site) {
  const PortIndex port = question.subnet ? site.port_in(*question.subnet->topology) : no_port;
  return port == no_port || question.subnet->topology->port(port).peer == no_port ? no_port : port;
}

/// 0 if it is not known.
double link_gbps(const Question& question, Site site) {
  const PortIndex port = cabled_port(question, site);
  return port == no_port ? 0 : active_speed(*question.subnet->topology, port).megabits() / 1e3;
}

void add_link(Json& json, Database& database, const Question& question, Site site) {
  json["port"] = site_json(database, site);
  json["peer"] = json["gbps"] = nullptr;
  if (const PortIndex port = cabled_port(question, site); port != no_port) {
    const Topology& topology = *question.subnet->topology;
    json["peer"] = control::port_json(topology, topology.port(port).peer);
    json["gbps"] = link_gbps(question, site);
  }
}

void add_usage(Json& json, const Usage& usage) {
  json["seconds"] = usage.milliseconds / 1e3;
  json["transmit_gbps"] = usage.gbps(PortCounter::transmit_data);
  json["receive_gbps"] = usage.gbps(PortCounter::receive_data);
  json["wait_per_second"] = usage.per_second(PortCounter::transmit_wait);
  json["errors"] = usage.errors();
  Json& counters = json["counters"] = Json::object();
  for (const PortCounter counter : all_port_counters) {
    if (usage.counts[counter] > 0)
      counters[std::string(to_string(counter))] = usage.counts[counter];
  }
}

void require_counters(Database& database) {
  if (database.number("SELECT EXISTS(SELECT 1 FROM periods)") != 0) return;
  throw control::Refused("not_ready",
                         "the history has no counters yet; it gets them while this SM is master "
                         "with `perfmgr TRUE` or --perfmgr, from the second poll on");
}

Site find_one_port(Database& database, const Question& question) {
  const std::string name = question.request.text("port");
  const Subnet* subnet = question.subnet.get();
  const std::vector<Site> ports = measured_ports(database, find_sites(database, subnet, name));
  if (ports.size() == 1) return ports.front();
  if (subnet != nullptr) return Site::of_port(*subnet->topology, find_named_port(*subnet, name));
  throw BadName(fmt::format("\"{}\" fits {} that were measured; name one, as NODE/PORT",
                            printable(name), counted(ports.size(), "port")));
}

std::chrono::seconds step_for(const control::Request& request, TimeRange range) {
  if (!request.has("step")) {
    if (range.until - range.since <= 2 * usual_counter_range) return {};
    const auto fits = [&](const Resolution& each) {
      return each.step * usual_samples >= range.until - range.since;
    };
    return std::find_if(resolutions.begin(), resolutions.end() - 1, fits)->step;
  }
  const std::string text = request.text("step");
  if (const auto step = text == "poll" ? std::chrono::seconds() : parse_span(text)) return *step;
  throw control::Refused("bad_request", "the step must be poll, or a time such as 15m, 2h or 1d");
}

std::vector<Sample> samples_of(Database& database, Site port, TimeRange range,
                               std::chrono::seconds step) {
  // Only a period that divides the step lies within one.
  std::chrono::seconds stored_step{};
  for (const Resolution& each : resolutions | std::views::drop(1)) {
    if (step.count() > 0 && (step % each.step).count() == 0) stored_step = each.step;
  }
  const std::vector<Period> periods = find_periods(database, range, stored_step);
  const std::vector<Usage> usage = port_usage(database, port, periods);
  std::vector<Sample> samples;
  for (std::size_t at = 0; at < periods.size(); ++at) {
    const TimeRange time = periods[at].time;
    if (usage[at].milliseconds == 0) continue;
    if (samples.empty() || step.count() == 0 ||
        step_of(samples.back().time.until, step) != step_of(time.until, step))
      samples.push_back({time, {}});
    samples.back().time.until = time.until;
    samples.back().usage.add(usage[at]);
  }
  return samples;
}

/// The periods of the time that was asked for, or else the last poll.
std::vector<Period> periods_asked(Database& database, const Question& question, Json& answer) {
  require_counters(database);
  const TimeRange range = range_of(question.request, usual_counter_range, question.now);
  std::vector<Period> periods = question.request.has("since") || question.request.has("until")
                                    ? find_periods(database, range, resolutions.back().step)
                                    : last_period(database);
  answer = answer_about(periods.empty() ? range : span_of(periods));
  return periods;
}

std::function<double(const Usage&)> measure_named(const std::string& name) {
  std::vector<std::string_view> names{"traffic", "errors", "wait"};
  if (name == "errors") return [](const Usage& usage) { return usage.errors(); };
  if (name == "traffic" || name == "wait") {
    const auto counter = name == "wait" ? PortCounter::transmit_wait : PortCounter::transmit_data;
    return [counter](const Usage& usage) { return usage.per_second(counter); };
  }
  for (const PortCounter counter : all_port_counters) {
    if (equal_ignoring_case(name, names.emplace_back(to_string(counter))))
      return [counter](const Usage& usage) { return usage.counts[counter]; };
  }
  throw control::unknown_word("bad_request", "measure", name, names);
}

}  // namespace

std::string answer_counters(Database& database, const Question& question) {
  const TimeRange range = range_of(question.request, usual_counter_range, question.now);
  const std::chrono::seconds step = step_for(question.request, range);
  require_counters(database);
  const Site port = find_one_port(database, question);
  Json answer = answer_about(range);
  add_link(answer, database, question, port);
  answer["step_seconds"] = step.count();
  Usage total;
  Json rows = Json::array();
  for (const Sample& sample : samples_of(database, port, range, step)) {
    Json& row = rows.emplace_back(answer_about(sample.time));
    row.erase("version");
    add_usage(row, sample.usage);
    total.add(sample.usage);
  }
  add_usage(answer["total"], total);
  answer["samples"] = std::move(rows);
  return control::to_line(answer);
}

std::string answer_top(Database& database, const Question& question) {
  const std::string by = question.request.has("by") ? question.request.text("by") : "traffic";
  const auto measure = measure_named(by);
  const std::size_t limit = question.limit(20);
  Json answer;
  std::vector<Period> periods = periods_asked(database, question, answer);
  const std::optional<Sites> sites = question.sites(database);

  // A heap, with the least of the greatest on top.
  std::vector<RankedPort> top;
  const auto is_ahead = [](const RankedPort& a, const RankedPort& b) {
    return std::tie(b.measure, a.port) < std::tie(a.measure, b.port);
  };
  if (limit == 0) periods.clear();
  sum_usage(database, periods, [&](Site port, const Usage& usage) {
    if (sites && !sites->contains(port) && !sites->contains({port.node})) return;
    const double value = measure(usage);
    if (value == 0 || (top.size() == limit && value < top.front().measure)) return;
    top.push_back({value, port, usage});
    std::ranges::push_heap(top, is_ahead);
    if (top.size() <= limit) return;
    std::ranges::pop_heap(top, is_ahead);
    top.pop_back();
  });
  std::ranges::sort_heap(top, is_ahead);

  answer["by"] = by;
  Json& rows = answer["ports"] = Json::array();
  for (const RankedPort& each : top) {
    add_link(rows.emplace_back(), database, question, each.port);
    add_usage(rows.back(), each.usage);
  }
  return control::to_line(answer);
}

std::string answer_measures(Database& database, const Question& question) {
  Json answer;
  const std::vector<Period> periods = periods_asked(database, question, answer);
  std::map<Guid, std::string> nodes;
  sum_usage(database, periods, [&](Site port, const Usage& usage) {
    std::string& rows = nodes[port.node];
    rows += fmt::format("{}[{},{:.3g},{:g},{},{:.3g}]", rows.empty() ? "" : ",", port.port,
                        usage.gbps(PortCounter::transmit_data), link_gbps(question, port),
                        usage.errors(), usage.per_second(PortCounter::transmit_wait));
  });
  std::string line = control::to_line(answer);
  line.back() = ',';
  line += R"("nodes":{)";
  for (const auto& [guid, rows] : nodes)
    line += fmt::format(R"({}"{}":[{}])", line.back() == '{' ? "" : ",", guid, rows);
  return line + "}}";
}

}  // namespace weft::history
