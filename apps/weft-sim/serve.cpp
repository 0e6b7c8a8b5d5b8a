#include <sys/resource.h>

#include <iostream>

#include "apps/archive/archive.hpp"
#include "apps/weft-sim/invocation.hpp"
#include "config/fabric_source.hpp"
#include "config/text_file.hpp"
#include "core/base/text.hpp"
#include "core/fabric/topology/topology_file.hpp"
#include "sim/hardware_profile.hpp"
#include "sim/server/server.hpp"

namespace weft::sim::cli {
namespace {

constexpr std::uint64_t longest_microseconds = 60'000'000;

std::optional<std::uint64_t> number_option(const Invocation& invocation, const std::string& name,
                                           std::uint64_t least, std::uint64_t most) {
  const auto word = invocation.option(name);
  if (!word) return std::nullopt;
  const auto number = parse_number(*word);
  if (number && *number >= least && *number <= most) return number;
  throw std::invalid_argument(
      fmt::format("--{} is \"{}\", but must be a whole number from {} to {}", name,
                  printable(*word), least, most));
}

TimeModel time_model(const Invocation& invocation) {
  TimeModel time = TimeModel::assumed();
  bool timed = invocation.option("timed").has_value();
  for (const auto& [name, member] : {std::pair{"hop-latency", &TimeModel::hop_latency},
                                     {"switch-service", &TimeModel::switch_service},
                                     {"adapter-service", &TimeModel::adapter_service},
                                     {"shared-service", &TimeModel::shared_service}}) {
    if (const auto number = number_option(invocation, name, 0, longest_microseconds)) {
      time.*member = std::chrono::microseconds(*number);
      timed = true;
    }
  }
  for (const auto& [name, member] : {std::pair{"agent-queue", &TimeModel::agent_queue},
                                     {"shared-queue", &TimeModel::shared_queue}}) {
    if (const auto length = number_option(invocation, name, 1, 65'536)) {
      time.*member = *length;
      timed = true;
    }
  }
  return timed ? time : TimeModel{};
}

/// A fabric, and the hardware profile that has come with it.
struct Source {
  std::optional<Blueprint> blueprint;
  std::optional<SourceText> profile;
};

Source read_report(const std::string& path, Diagnostics& diagnostics) {
  try {
    ArchiveFiles files = unpack_report(path, {report_topology, report_hardware}, topology_limit);
    if (files.size() < 2)
      throw std::runtime_error("it is no file of `weft report`, or weftd did not know the fabric");
    const auto text = [&](const char* name) { return SourceText(path + ':' + name, files[name]); };
    return {parse_topology(text(report_topology), diagnostics), text(report_hardware)};
  } catch (const std::runtime_error& error) {
    diagnostics.error({.file = path}, fmt::format("no fabric can be read: {}", error.what()));
    return {};
  }
}

std::optional<Fabric> build_fabric(const Invocation& invocation, std::uint64_t seed,
                                   Diagnostics& diagnostics) {
  const std::string& name = invocation.operands.front();
  auto [blueprint, profile] = is_report_name(name) ? read_report(name, diagnostics)
                                                   : Source{load_fabric(name, diagnostics), {}};
  if (!blueprint) return std::nullopt;
  const auto chosen = invocation.option("hardware");
  if (chosen == "mixed") {
    const auto mixed = mix_hardware(*blueprint, seed);
    return Fabric(*blueprint, mixed);
  }
  if (!chosen && !profile) return Fabric(*blueprint);
  if (chosen) profile = read_text_file(*chosen, diagnostics);
  if (!profile) return std::nullopt;
  const auto hardware = apply_hardware_profile(*profile, *blueprint, diagnostics);
  if (!hardware) return std::nullopt;
  return Fabric(*blueprint, *hardware);
}

std::string summary(const Fabric& fabric) {
  const auto count = [&](NodeType type) {
    return std::ranges::count(fabric.devices(), type, [](const Device& d) { return d.info.type; });
  };
  return fmt::format("{}, {} and {}", counted(count(NodeType::switch_node), "switch", "switches"),
                     counted(count(NodeType::adapter), "adapter"),
                     counted(count(NodeType::router), "router"));
}

/// Every attached program takes two or three descriptors.
void allow_many_clients() {
  rlimit files{};
  getrlimit(RLIMIT_NOFILE, &files);
  files.rlim_cur = files.rlim_max;
  setrlimit(RLIMIT_NOFILE, &files);
}

}  // namespace

int serve_command(const Invocation& invocation) {
  if (invocation.operands.size() > 1) throw std::invalid_argument("serve takes one FABRIC");
  const std::uint64_t seed = number_option(invocation, "seed", 0, UINT64_MAX).value_or(1);
  const TimeModel time = time_model(invocation);
  Diagnostics diagnostics;
  auto fabric = build_fabric(invocation, seed, diagnostics);
  std::cerr << diagnostics.to_string();
  if (!fabric) return failure;
  allow_many_clients();
  Simulator simulator(std::move(*fabric), time, seed);
  serve(simulator, invocation.socket(), [&] {
    std::cout << fmt::format("Serving {} on {}\n", summary(simulator.fabric()), invocation.socket())
              << std::flush;
  });
  return 0;
}

}  // namespace weft::sim::cli
