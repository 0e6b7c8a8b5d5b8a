#include "sim/server/commands.hpp"

#include "core/base/source_text.hpp"
#include "core/base/text.hpp"
#include "sim/server/json.hpp"
#include "sim/server/path_sls.hpp"
#include "sim/server/traffic_command.hpp"

namespace weft::sim {
namespace {

constexpr FaultSyntax queries[] = {
    {"dump", "[NODE...]", "Print the programmed state as JSON"},
    {"counts", "[clear]", "Print the SMP counts by attribute as JSON, and maybe clear them"},
    {"sets", "", "Print the Sets since the last such command as JSON, and record on"},
    {"hosts", "[start [P_KEY]|probe]", "Run Linux's IPoIB on all adapters, and print how it fares"},
    {"check", "[KEY=VALUE...]", "Find unreachable pairs, credit loops and unsound multicast trees"},
    {"traffic", "PATTERN [KEY=VALUE...]...",
     "Run data traffic; print throughput, latency and drops"},
};

[[noreturn]] void refuse(const std::string& cause) { throw std::invalid_argument(cause); }

Sl parse_sl(std::string_view word) {
  const auto number = parse_number(word);
  if (!number || *number >= sl_count)
    refuse(fmt::format("\"{}\" is not an SL, which is 0 to 15", printable(word)));
  return static_cast<Sl>(*number);
}

Traffic parse_traffic(std::string_view word) {
  constexpr std::string_view names[] = {"between_hosts", "with_a_host", "all"};
  const auto* found = std::ranges::find(names, word);
  if (found == std::end(names))
    refuse(fmt::format("\"{}\" is none of {}", printable(word), fmt::join(names, ", ")));
  return static_cast<Traffic>(found - std::begin(names));
}

Outcome start_check(const Fabric& fabric, std::span<const std::string> words) {
  CheckOptions options;
  std::optional<SourceText> path_sls;
  for (auto word = words.begin(); word != words.end(); ++word) {
    const std::size_t equals = std::min(word->find('='), word->size());
    const std::string_view key = std::string_view(*word).substr(0, equals);
    const std::string value = word->substr(std::min(equals + 1, word->size()));
    if (key == "from") {
      options.seat = fabric.seat(fabric.node_named(value));
    } else if (key == "reach" || key == "loops") {
      (key == "reach" ? options.reach : options.loops) = parse_traffic(value);
    } else if (key == "sls" && !split(value, ",").empty()) {
      options.sls = 0;
      for (const std::string_view sl : split(value, ",")) options.sls |= 1U << raw(parse_sl(sl));
    } else if (*word == "sa_traffic") {
      options.sa_traffic = true;
    } else if (key == "multicast_sl") {
      options.multicast_sl = parse_sl(value);
    } else if (key == "path_sls" && std::next(word) != words.end()) {
      path_sls.emplace(value, *++word);
    } else {
      refuse(
          fmt::format("check does not take \"{}\", but from=NODE, reach=PAIRS, loops=PAIRS, "
                      "sls=SL,SL..., path_sls=FILE, multicast_sl=SL and sa_traffic",
                      printable(*word)));
    }
  }
  return {.work = [fabric, options, path_sls = std::move(path_sls)]() mutable {
    const PathSls table = path_sls ? parse_path_sls(*path_sls) : PathSls{};
    if (path_sls) {
      options.path_sls = [&](PortIndex source, Lid lid) {
        const auto found = table.find({fabric.device_of(source).info.node_guid, lid});
        return found == table.end() ? options.sls : found->second;
      };
    }
    const CheckReport report = check(fabric, options);
    return CommandResult{to_json(fabric, report), report.ok() ? 0U : 1U};
  }};
}

Outcome start_dump(const Fabric& fabric, std::span<const std::string> names) {
  std::vector<NodeIndex> nodes;
  for (const std::string& name : names) nodes.push_back(fabric.node_named(name));
  if (names.empty()) nodes.assign(fabric.node_indices().begin(), fabric.node_indices().end());
  return {.work = [fabric, nodes] { return CommandResult{to_json(fabric, nodes)}; }};
}

Outcome start_traffic(const Fabric& fabric, std::span<const std::string> words) {
  return {.work = [fabric, words = std::vector(words.begin(), words.end())] {
    return run_traffic(fabric, words);
  }};
}

Outcome report_counts(Network& network, std::span<const std::string> words) {
  if (words.size() > 1 || (words.size() == 1 && words.front() != "clear"))
    refuse("counts takes no argument but `clear`");
  Outcome outcome{to_json(network.counters(), network.unrepressed_traps())};
  if (!words.empty()) network.counters() = {};
  return outcome;
}

Outcome start_sets(Simulator& simulator, std::span<const std::string> words) {
  if (!words.empty()) refuse("sets takes no arguments");
  return {.work = [fabric = simulator.fabric(), sets = simulator.network().take_sets()] {
    return CommandResult{to_json(fabric, sets)};
  }};
}

Outcome report_hosts(Simulator& simulator, std::optional<LinuxHosts>& hosts,
                     std::span<const std::string> words) {
  if (!words.empty() && words.front() == "start" && words.size() <= 2) {
    const auto key = parse_number(words.size() == 2 ? words.back() : "0x7fff");
    if (!key || *key > 0xffff || (*key & 0x7fff) == 0)
      refuse(fmt::format("\"{}\" is not a P_Key", printable(words.back())));
    hosts.emplace(simulator, static_cast<PKey>(*key));
  } else if (words.size() > 1 || (words.size() == 1 && words.front() != "probe")) {
    refuse("hosts takes no argument but `start [P_KEY]` or `probe`");
  } else if (!hosts) {
    refuse("no hosts are running; give the command `hosts start` first");
  } else if (!words.empty()) {
    hosts->probe();
  }
  return {to_json(*hosts)};
}

/// Turns what the work throws into its result, since no client is there to catch it.
Outcome sheltered(Outcome outcome) {
  return {.work = [work = std::move(outcome.work)] {
    try {
      return work();
    } catch (const std::exception& error) {
      return CommandResult{.text = error.what(), .error = EINVAL};
    }
  }};
}

}  // namespace

Outcome run_command(Simulator& simulator, std::optional<LinuxHosts>& hosts,
                    std::span<const std::string> words) {
  const std::string_view name = words.empty() ? std::string_view() : words.front();
  if (name == "dump") return sheltered(start_dump(simulator.fabric(), words.subspan(1)));
  if (name == "check") return sheltered(start_check(simulator.fabric(), words.subspan(1)));
  if (name == "traffic") return sheltered(start_traffic(simulator.fabric(), words.subspan(1)));
  if (name == "sets") return sheltered(start_sets(simulator, words.subspan(1)));
  if (name == "hosts") return report_hosts(simulator, hosts, words.subspan(1));
  if (name == "counts") return report_counts(simulator.network(), words.subspan(1));
  simulator.apply(parse_fault(simulator.fabric(), words));
  return {};
}

std::string commands_help() {
  std::string text;
  for (const auto commands : {std::span<const FaultSyntax>(queries), fault_syntax()}) {
    for (const auto& [name, arguments, meaning] : commands)
      text += fmt::format("  {:<40}{}\n", fmt::format("{} {}", name, arguments), meaning);
  }
  return text;
}

}  // namespace weft::sim
