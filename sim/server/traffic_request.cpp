#include "sim/server/traffic_request.hpp"

#include <fnmatch.h>

#include <charconv>
#include <numeric>
#include <set>
#include <stdexcept>

#include "core/base/text.hpp"
#include "sim/server/path_sls.hpp"
#include "sim/traffic/patterns.hpp"

namespace weft::sim {
namespace {

constexpr std::size_t most_flows = 2'000'000;
/// That the sources could send, which the packet model moves in a few minutes.
constexpr double most_packets = 200e6;

struct PatternSyntax {
  std::string_view name;
  /// Besides those that all patterns take.
  std::string_view keys;
  std::string_view needed;
};

constexpr PatternSyntax pattern_syntax[] = {
    {"flows", "from to", "from to"}, {"incast", "from to", "to"},
    {"shift", "hosts by", "by"},     {"ring", "hosts"},
    {"all-to-all", "hosts"},         {"pairs", "hosts"}};
constexpr std::string_view keys_of_patterns = "name sl pkey size rate path_sls";
constexpr std::string_view keys_of_runs = "model time buffer seed list sustain";

bool is_among(std::string_view word, std::string_view words) {
  return std::ranges::count(split(words), word) != 0;
}

template <class... Values>
[[noreturn]] void reject(fmt::format_string<Values...> format, Values&&... values) {
  throw std::invalid_argument(fmt::format(format, std::forward<Values>(values)...));
}

/// The words KEY=VALUE of one pattern, or of the whole run.
struct KeyValues {
  const PatternSyntax* syntax = nullptr;
  std::map<std::string_view, std::string_view> values;
  std::string_view file_content;

  std::string_view text(std::string_view key, std::string_view otherwise = {}) const {
    return values.contains(key) ? values.at(key) : otherwise;
  }
  std::uint64_t number(std::string_view key, std::uint64_t least, std::uint64_t most,
                       std::uint64_t otherwise) const {
    if (!values.contains(key)) return otherwise;
    const auto value = parse_number(text(key));
    if (value && *value >= least && *value <= most) return *value;
    reject("{} is \"{}\", but must be a whole number from {} to {}", key, printable(text(key)),
           least, most);
  }
  /// Whether the key has the second of its two values.
  bool chooses(std::string_view key, std::string_view usual, std::string_view other) const {
    const std::string_view value = text(key, usual);
    if (value != usual && value != other)
      reject("{} is \"{}\", but must be {} or {}", key, printable(value), usual, other);
    return value == other;
  }
  double rate() const {
    if (!values.contains("rate")) return 0;
    const std::string_view word = text("rate");
    double value = 0;
    const auto [end, error] = std::from_chars(word.data(), word.data() + word.size(), value);
    if (error == std::errc{} && end == word.data() + word.size() && value >= 1e-3 && value <= 1e4)
      return value;
    reject("rate is \"{}\", but must be from 0.001 to 10000 Gb/s", printable(word));
  }
};

/// The keys of the run come first.
std::vector<KeyValues> sort_words(std::span<const std::string> words) {
  std::vector<KeyValues> groups(1);
  for (auto word = words.begin(); word != words.end(); ++word) {
    const std::size_t equals = word->find('=');
    const std::string_view key = std::string_view(*word).substr(0, equals);
    const bool of_run = equals != std::string::npos && is_among(key, keys_of_runs);
    if (equals == std::string::npos || (!of_run && groups.size() == 1)) {
      const auto* syntax = std::ranges::find(pattern_syntax, *word, &PatternSyntax::name);
      if (syntax == std::end(pattern_syntax))
        reject(
            "\"{}\" is no pattern; give flows, incast, shift, ring, all-to-all or pairs, and then "
            "its keys",
            printable(*word));
      groups.push_back({syntax});
      continue;
    }
    KeyValues& group = of_run ? groups.front() : groups.back();
    if (!of_run && !is_among(key, keys_of_patterns) && !is_among(key, group.syntax->keys))
      reject("{} does not take \"{}\"; its keys are: {} {} {}", group.syntax->name, printable(key),
             group.syntax->keys, keys_of_patterns, keys_of_runs);
    if (!group.values.emplace(key, std::string_view(*word).substr(equals + 1)).second)
      reject("{} is given twice", key);
    if (key == "path_sls" && std::next(word) != words.end()) group.file_content = *++word;
  }
  if (groups.size() == 1) reject("traffic needs a pattern, such as `incast to=host-1`");
  return groups;
}

/// The cabled ports of the hosts that one name or one pattern with `*`, `?` or `[]` stands for.
std::vector<PortIndex> ports_called(const Fabric& fabric, const std::string& name) {
  const bool is_pattern = name.find_first_of("*?[") != std::string::npos;
  const NodeIndex named = is_pattern ? no_node : fabric.node_named(name);
  std::vector<PortIndex> ports;
  for (const NodeIndex node : fabric.node_indices()) {
    const Device& device = fabric.device(node);
    const bool fits = is_pattern ? fnmatch(name.c_str(), device.name.c_str(), 0) == 0 ||
                                       fnmatch(name.c_str(), device.description.c_str(), 0) == 0
                                 : node == named;
    if (!fits || device.is_switch()) continue;
    for (const PortIndex port : device.external_ports()) {
      if (fabric.port(port).peer != no_port) ports.push_back(port);
    }
  }
  if (ports.empty()) reject("\"{}\" is no host with a cable", printable(name));
  return ports;
}

/// Without the key, all hosts that are up.
std::vector<PortIndex> hosts_of(const Fabric& fabric, const KeyValues& pattern,
                                std::string_view key) {
  std::vector<PortIndex> ports;
  if (!pattern.values.contains(key)) {
    std::ranges::copy_if(host_ports(fabric), std::back_inserter(ports),
                         [&](PortIndex port) { return fabric.port(port).is_active(); });
    if (ports.empty()) reject("no host is Active; start a subnet manager first");
    return ports;
  }
  std::set<PortIndex> taken;
  for (const std::string_view name : split(pattern.text(key), ",")) {
    for (const PortIndex port : ports_called(fabric, std::string(name))) {
      if (taken.insert(port).second) ports.push_back(port);
    }
  }
  return ports;
}

std::vector<Flow> flows_of(const Fabric& fabric, const KeyValues& pattern, std::uint64_t seed) {
  const std::string_view name = pattern.syntax->name;
  for (const std::string_view key : split(pattern.syntax->needed)) {
    if (!pattern.values.contains(key)) reject("{} needs {}=", name, key);
  }
  Flow model{.sl = static_cast<Sl>(pattern.number("sl", 0, 15, 0)),
             .payload = static_cast<std::uint16_t>(pattern.number("size", 1, 4096, 0)),
             .rate = pattern.rate()};
  if (pattern.values.contains("pkey"))
    model.pkey = static_cast<PKey>(pattern.number("pkey", 1, 0xffff, 0));
  const bool has_sides = is_among("to", pattern.syntax->keys);
  const auto from = hosts_of(fabric, pattern, has_sides ? "from" : "hosts");
  if (name == "pairs") return paired_flows(from, seed, model);
  if (name == "ring" || name == "shift")
    return shifted_flows(from, pattern.number("by", 1, most_flows, 1), model);
  const auto to = has_sides ? hosts_of(fabric, pattern, "to") : from;
  if (from.size() * to.size() > most_flows)
    reject("{} has more than {} flows; name fewer hosts", name, most_flows);
  return flows_between(from, to, model);
}

/// The file's SLs are added to the pattern's, so `sl=8` gives the second level of torus-2QoS.
void add_path_sls(const Fabric& fabric, const KeyValues& pattern, std::span<Flow> flows) {
  const PathSls table =
      parse_path_sls(SourceText(std::string(pattern.text("path_sls")), pattern.file_content));
  for (Flow& flow : flows) {
    const auto found = table.find(
        {fabric.device_of(flow.source).info.node_guid, fabric.port(flow.destination).info.lid});
    if (found == table.end())
      reject("{} has no SL from {} to {}", printable(pattern.text("path_sls")),
             fabric.port_name(flow.source), fabric.port_name(flow.destination));
    flow.sl = static_cast<Sl>(raw(flow.sl) | std::countr_zero(found->second));
  }
}

void refuse_long_runs(const Fabric& fabric, const TrafficRequest& request) {
  std::map<PortIndex, std::pair<double, double>> offered_and_most;
  for (const Flow& flow : request.flows) {
    const unsigned mtu = bytes_in(fabric.port(flow.source).info.neighbor_mtu);
    const double bits = 8.0 * (flow.payload == 0 ? mtu : flow.payload);
    const double line = fabric.gigabits(flow.source) / (bits + 8 * packet_overhead);
    auto& [offered, most] = offered_and_most[flow.source];
    offered += flow.rate > 0 ? flow.rate / bits : line;
    most = std::max(most, line);
  }
  double packets = 0;
  for (const auto& [port, rates] : offered_and_most)
    packets +=
        std::min(rates.first, rates.second) * static_cast<double>(request.options.time.count());
  if (packets > most_packets)
    reject(
        "the hosts could send {:.0f} million packets, and the limit is {:.0f} million; give a "
        "shorter time, or model=flow",
        packets / 1e6, most_packets / 1e6);
}

}  // namespace

TrafficRequest parse_traffic_request(const Fabric& fabric, std::span<const std::string> words) {
  const std::vector<KeyValues> groups = sort_words(words);
  const KeyValues& run = groups.front();
  TrafficRequest request{.by_packet = !run.chooses("model", "packet", "flow"),
                         .detailed = run.chooses("list", "patterns", "flows"),
                         .sustain = std::chrono::seconds(run.number("sustain", 1, 86'400, 0))};
  TrafficOptions& options = request.options;
  options.time = std::chrono::microseconds(run.number("time", 1, 3'600'000'000, 1000));
  options.buffer_bytes = run.number("buffer", 64 * blocks_of(4096), 1 << 20, options.buffer_bytes);
  options.seed = run.number("seed", 0, ~std::uint64_t{0}, options.seed);
  for (const KeyValues& pattern : std::span(groups).subspan(1)) {
    std::vector<Flow> flows = flows_of(fabric, pattern, options.seed + request.parts.size());
    if (flows.empty()) reject("{} has no flow between two different hosts", pattern.syntax->name);
    const std::size_t first = request.flows.size();
    if (first + flows.size() > most_flows) reject("there are more than {} flows", most_flows);
    request.parts.push_back({printable(pattern.text("name", pattern.syntax->name)), flows[0].sl,
                             first, first + flows.size()});
    if (pattern.values.contains("path_sls")) add_path_sls(fabric, pattern, flows);
    request.flows.insert(request.flows.end(), flows.begin(), flows.end());
  }
  constexpr std::size_t most_listed = 100'000;
  if (request.detailed && request.flows.size() > most_listed)
    reject("list=flows takes at most {} flows", most_listed);
  if (request.by_packet) refuse_long_runs(fabric, request);
  return request;
}

}  // namespace weft::sim
