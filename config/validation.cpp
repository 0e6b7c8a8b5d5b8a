#include "config/validation.hpp"

#include <algorithm>
#include <ostream>

#include "config/fabric_source.hpp"
#include "config/loader.hpp"
#include "config/security_options.hpp"
#include "config/unhonoured_keys.hpp"
#include "core/base/text.hpp"
#include "core/stages/policy/compiled_policy.hpp"
#include "core/stages/policy/qos_traps.hpp"
#include "core/stages/routing/torus/vl_scheme.hpp"

namespace weft {
namespace {

void add_all(const Diagnostics& found, Diagnostics& diagnostics) {
  for (const Diagnostic& diagnostic : found.all()) diagnostics.add(diagnostic);
}

/// Enough of a subnet for its QoS tables. It borrows the topology.
Subnet unaddressed(const Topology& topology, const Options& options) {
  return {.topology = {std::shared_ptr<void>(), &topology},
          .lids = LidMap(),
          .parameters = decide_port_parameters(topology, options.ports.max_op_vls)};
}

/// torus-2QoS replaces the configured maps, and has warnings of its own.
bool uses_configured_vls(const Options& options) {
  return options.qos.enabled && options.routing.torus == nullptr;
}

/// On the other SLs, a group's packets would take the VLs of paths that cross a dateline.
void check_torus_groups(const Configuration& configuration, Diagnostics& diagnostics) {
  if (!configuration.options.routing.torus) return;
  for (const Partition& partition : configuration.partitions->partitions) {
    const auto group = std::ranges::find_if(partition.groups, [](const DeclaredGroup& each) {
      return torus::level_of(each.sl) != each.sl;
    });
    if (group == partition.groups.end()) continue;
    diagnostics.warning(group->where,
                        fmt::format("group {} has SL {}, but torus-2QoS has trees without credit "
                                    "loops only for SL 0 and SL 8",
                                    to_string(group->mgid), group->sl),
                        fmt::format("write sl={}", torus::level_of(group->sl)));
  }
}

bool same_tables(const QosTables& a, const QosTables& b, const Topology& topology, PortIndex port) {
  if (a.arbitration(port) != nullptr && *a.arbitration(port) != *b.arbitration(port)) return false;
  const bool by_input = a.depends_on_input(port) || b.depends_on_input(port);
  const unsigned last = by_input ? topology.node_of(port).info.port_count : 0;
  return std::ranges::all_of(std::views::iota(0U, last + 1), [&](unsigned input) {
    return a.sl2vl(port, input) == b.sl2vl(port, input);
  });
}

/// A site's `qos-setup` may have lain idle under OpenSM for years, so say what it does now.
void report_setup(const QosPolicy& policy, const QosTables& with, const QosTables& without,
                  const Topology& topology, Diagnostics& diagnostics) {
  const auto changed = std::ranges::count_if(topology.port_indices(), [&](PortIndex port) {
    return !same_tables(with, without, topology, port);
  });
  diagnostics.add({Severity::info,
                   {.file = policy.source ? policy.source->name() : ""},
                   fmt::format("qos-setup, which OpenSM ignores, changes the tables of {}",
                               counted(changed, "port"))});
}

/// A switch and an adapter, and the other classes of port if they have keys of their own.
Topology typical_ports(const QosSettings& qos) {
  const auto has_keys = [&](PortClass port_class) {
    return qos.classes[raw(port_class)] != QosKeys{};
  };
  Blueprint plan{{{.type = NodeType::adapter, .guid = Guid{1}},
                  {.type = NodeType::switch_node,
                   .guid = Guid{2},
                   .enhanced_port0 = has_keys(PortClass::switch_port0)}}};
  plan.connect(0, 1, 1, 1);
  if (has_keys(PortClass::router)) {
    plan.nodes.push_back({.type = NodeType::router, .guid = Guid{3}});
    plan.connect(2, 1, 1, 2);
  }
  Topology topology = survey(plan);
  for (const PortIndex port : topology.port_indices()) {
    PortInfo& info = topology.port(port).info;
    info.arbitration_high_capacity = info.arbitration_low_capacity = VlArbTable{}.size();
  }
  return topology;
}

void check_tables(const Configuration& configuration, const Subnet& subnet, const QosTables& tables,
                  const std::function<std::string(PortIndex)>& name_port,
                  Diagnostics& diagnostics) {
  const SlUses uses = find_sl_uses(configuration.policy.get(), *configuration.partitions);
  check_vls(uses, *subnet.topology, tables, name_port, diagnostics);
  check_shares(configuration.options.qos, configuration.key_lines, uses, subnet, tables, name_port,
               diagnostics);
}

void check_port_classes(const Configuration& configuration, Diagnostics& diagnostics) {
  const Options& options = configuration.options;
  check_torus_groups(configuration, diagnostics);
  if (options.qos.enabled && configuration.policy)
    check_directions(*configuration.policy, diagnostics);
  if (!uses_configured_vls(options)) return;
  const Topology topology = typical_ports(options.qos);
  const Subnet subnet = unaddressed(topology, options);
  const auto name_port = [&](PortIndex port) {
    constexpr std::array prefixes{"qos_ca", "qos_rtr", "qos_sw0", "qos_swe"};
    return fmt::format("a port of class {} with {}", prefixes[raw(class_of(topology, port))],
                       counted(subnet.parameters[port].data_vls, "data VL"));
  };
  check_tables(configuration, subnet, QosTables(subnet, options.qos, {}, {}), name_port,
               diagnostics);
}

void tell_of_virtual_ports(const Topology& topology, Diagnostics& diagnostics) {
  const auto count = std::ranges::count_if(topology.port_indices(), [&](PortIndex port) {
    return topology.port(port).number != 0 && topology.is_end_port(port) &&
           topology.has_capability2(port, capability2::virtualization);
  });
  if (count == 0) return;
  diagnostics.add({Severity::info,
                   {},
                   fmt::format("{} could have virtual ports. {}", counted(count, "port"),
                               about_virtual_ports)});
}

/// A file that OpenSM has generated spells out timers far slower than Weft's own.
void check_failover_time(const Configuration& configuration, Diagnostics& diagnostics) {
  const auto silence_of = [](const ElectionSettings& settings) {
    return std::chrono::duration<double>(settings.sminfo_polling_timeout).count() *
           std::max(settings.polling_retry_number, 1U);
  };
  const double silence = silence_of(configuration.options.election);
  if (silence <= 2 * silence_of({})) return;
  const auto& lines = configuration.key_lines;
  auto line = lines.find("sminfo_polling_timeout");
  if (line == lines.end()) line = lines.find("polling_retry_number");
  diagnostics.warning(
      line == lines.end() ? SourceLocation{} : line->second,
      fmt::format(
          "with these timers, a standby leaves the fabric without a master for up to {:g} s; "
          "with Weft's own, for up to {:g} s",
          silence, silence_of({})),
      "remove sminfo_polling_timeout and polling_retry_number");
}

void list_files_and_keys(const Configuration& configuration, std::ostream& out) {
  const Options& options = configuration.options;
  if (const auto keys = keys_not_honoured(options); keys.size() > most_keys_named) {
    out << "Options that are not honoured:\n";
    for (const std::string& key : keys) out << "  " << key << '\n';
  }
  std::vector<std::string> files = configuration.files_read;
  if (const ClusterSettings& cluster = options.cluster; cluster.listen)
    files.insert(files.end(), {cluster.ca_file, cluster.cert_file, cluster.key_file});
  out << (files.empty() ? "No file was read, so the defaults hold.\n" : "Files read:\n");
  for (const std::string& path : files) out << "  " << printable(path) << '\n';
}

}  // namespace

Diagnostics validate_against_fabric(const Configuration& configuration, const Topology& topology) {
  const Options& options = configuration.options;
  const PKeyTables pkeys(topology, configuration.partitions, options.partitions);
  Diagnostics diagnostics = pkeys.diagnostics();
  tell_of_virtual_ports(topology, diagnostics);
  if (!options.qos.enabled) return diagnostics;

  const QosPolicy* policy = configuration.policy.get();
  const CompiledPolicy compiled(
      policy != nullptr ? configuration.policy : std::make_shared<QosPolicy>(), topology, pkeys);
  const Subnet subnet = unaddressed(topology, options);
  const QosTables tables(subnet, options.qos, compiled.overrides(), {});
  if (!compiled.overrides().empty())
    report_setup(*policy, tables, QosTables(subnet, options.qos, {}, {}), topology, diagnostics);
  if (uses_configured_vls(options)) {
    check_tables(
        configuration, subnet, tables, [&](PortIndex port) { return topology.port_name(port); },
        diagnostics);
  }
  if (policy != nullptr) check_directions(*policy, diagnostics);
  check_torus_groups(configuration, diagnostics);
  add_all(compiled.diagnostics(), diagnostics);
  return diagnostics;
}

int check_configuration(const CommandLine& line, const ClusterCheck& check_cluster,
                        std::ostream& out) {
  Diagnostics diagnostics;
  const auto configuration = load_configuration(line, diagnostics);
  if (configuration && configuration->options.simulate.empty()) {
    check_port_classes(*configuration, diagnostics);
  } else if (configuration) {
    if (const auto fabric = load_fabric(configuration->options.simulate, diagnostics))
      add_all(validate_against_fabric(*configuration, survey(*fabric)), diagnostics);
  }
  if (configuration) check_failover_time(*configuration, diagnostics);
  if (configuration && configuration->options.cluster.listen)
    check_cluster(configuration->options.cluster, diagnostics);
  out << diagnostics.to_string();
  if (configuration) list_files_and_keys(*configuration, out);
  if (diagnostics.has_errors()) {
    out << "The configuration is not valid.\n";
    return 1;
  }
  const auto warnings =
      std::ranges::count(diagnostics.all(), Severity::warning, &Diagnostic::severity);
  const auto& policy = configuration->policy;
  out << fmt::format("The configuration is valid: {}, {}, {}.\n",
                     counted(configuration->partitions->partitions.size(), "partition"),
                     policy ? counted(policy->rules.size(), "QoS rule") : "no QoS policy",
                     counted(warnings, "warning"));
  return 0;
}

}  // namespace weft
