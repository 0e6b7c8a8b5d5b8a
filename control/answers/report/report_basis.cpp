#include "control/answers/report/report_basis.hpp"

#include <algorithm>
#include <array>
#include <filesystem>

#include "config/loader.hpp"
#include "config/option_table.hpp"
#include "config/replicated_policy.hpp"
#include "control/answers/report/secrets.hpp"
#include "core/base/text.hpp"
#include "core/fabric/topology/topology_file.hpp"

namespace weft::control {
namespace {

/// Any other file that a key names may hold a secret, as those of TLS and of the SA do.
constexpr std::string_view keys_of_open_files =
    "partition_config_file qos_policy_file torus_config root_guid_file cn_guid_file io_guid_file "
    "ids_guid_file guid_routing_order_file port_search_ordering_file hop_weights_file "
    "port_prof_ignore_file lfts_file node_name_map_name expected_topology_file prefix_routes_file";

Json absolute_or_null(const std::string& path) {
  return path.empty() ? Json() : Json(std::filesystem::absolute(path).string());
}

std::string changed_settings(const OptionTable& table, const Options& options) {
  std::string text;
  for (const Option* option : table.all()) {
    if (option->key.empty() || options.other_keys.contains(option->key)) continue;
    const std::string value = option->value.show();
    if (value == default_options().find_key(option->key)->value.show()) continue;
    for (const std::string_view line : split(value, "\n"))
      text += fmt::format("{} {}\n", option->key, line);
  }
  for (const auto& [key, values] : options.other_keys)
    text += fmt::format("{} {}\n", key, values.back());
  return options_without_secrets(SourceText({}, text));
}

/// Whether the key takes free text, which is how paths, addresses and programs are given.
bool names_something_outside(const Option& option) {
  constexpr std::array<std::string_view, 3> of_the_process{"daemon", "log_max_size", "sm_inactive"};
  return std::ranges::count(of_the_process, option.key) != 0 ||
         option.value.show() == unset_value || option.value.show().starts_with('/');
}

/// Settings that are unset by default, and yet only say how the fabric is programmed.
bool shapes_the_fabric(std::string_view key) {
  return key == "routing_engine" || key.starts_with("cc_") ||
         (key.starts_with("qos_") && key != "qos_policy_file");
}

std::string profile_settings(const Topology& topology, const Node& node) {
  const auto ports = node.ports();
  const auto cabled = std::ranges::find_if(
      ports, [&](PortIndex port) { return topology.port(port).peer != no_port; });
  if (cabled == ports.end()) return {};
  const PortInfo& link = topology.port(*cabled).info;
  const PortInfo& end = topology.port(topology.end_port_of(*cabled)).info;
  // Devices may claim anything, and the simulator refuses what is out of range.
  const auto within = [](unsigned value, unsigned least, unsigned most) {
    return std::clamp(value, least, most);
  };
  std::string settings = fmt::format(
      "data_vls={} mtu={} arbitration_high={} arbitration_low={} pkeys={} guids={} sl_mapping={}",
      data_vls_of(link.vl_capacity), 128U << within(raw(link.mtu_capacity), 1, 5),
      within(link.arbitration_high_capacity, 0, 64), within(link.arbitration_low_capacity, 0, 64),
      within(node.info.partition_capacity, 1, 4096), within(end.guid_capacity, 1, 255),
      topology.has_capability(*cabled, capability::sl_mapping));
  if (!node.is_switch()) return settings;
  const SwitchInfo& info = node.switch_info;
  return fmt::format(
      "{} enforcement_pkeys={} linear_capacity={} multicast_capacity={} wildcard_sl2vl={}",
      settings, within(info.partition_enforcement_capacity, 0, 4096),
      within(info.linear_capacity, 1, 49152), within(info.multicast_capacity, 0, 16383),
      (info.optimized_sl2vl & 1) != 0);
}

}  // namespace

Json report_basis(Options options, const std::optional<std::string>& options_path) {
  const OptionTable table(options);
  const std::string& log = options.log.log_file;
  const bool is_stream = log == "stdout" || log == "-" || log == "stderr" || log == "syslog";
  Json basis = new_answer();
  basis["options_file"] = absolute_or_null(options_path.value_or(default_config_path));
  basis["settings"] = changed_settings(table, options);
  basis["log"] = absolute_or_null(is_stream ? "" : log);
  basis["cache"] = absolute_or_null(options.files.cache_dir);
  basis["files"] = Json::object();
  for (const std::string_view key : split(keys_of_open_files)) {
    if (const std::string path = table.find_key(key)->value.show(); path != unset_value)
      basis["files"][std::string(key)] = absolute_or_null(path);
  }
  return basis;
}

Json report_basis(const Configuration& configuration,
                  const std::optional<std::string>& options_path, const Topology* topology) {
  Json basis = report_basis(configuration.options, options_path);
  basis["in_force"] = Json::object();
  const PolicyTexts policy = policy_of(configuration);
  for (const char* key : {"partition_config_file", "qos_policy_file"}) {
    const auto text = policy.find(key);
    basis["in_force"][key] =
        text == policy.end() ? Json() : Json(without_comments(SourceText({}, text->second)));
  }
  if (topology == nullptr) return basis;
  basis["port_guid"] = hex(topology->port(topology->sm_port()).guid);
  basis["topology"] = format_topology(to_blueprint(*topology));
  basis["hardware"] = hardware_profile(*topology);
  return basis;
}

std::string replay_options(const std::string& settings,
                           const std::map<std::string, std::string>& files) {
  std::string text = "log_file stdout\ndump_files_dir .\n";
  for (const std::string_view line : split(settings, "\n")) {
    const Option* option = default_options().find_key(line.substr(0, line.find(' ')));
    if (option != nullptr && (shapes_the_fabric(option->key) || !names_something_outside(*option)))
      text.append(line) += '\n';
  }
  // Each is spelt out, since some have a default path on the host that replays.
  for (const std::string_view key : split(keys_of_open_files)) {
    const auto copy = files.find(std::string(key));
    text += fmt::format("{} {}\n", key,
                        copy == files.end() ? unset_value : std::string_view(copy->second));
  }
  return text;
}

std::string hardware_profile(const Topology& topology) {
  constexpr std::array<std::pair<NodeType, std::string_view>, 3> kinds{
      {{NodeType::adapter, "adapters"},
       {NodeType::switch_node, "switches"},
       {NodeType::router, "routers"}}};
  std::string text = "weft-hardware 1\n";
  for (const auto& [type, selector] : kinds) {
    std::map<std::string, std::vector<Guid>> alike;
    for (const Node& node : topology.nodes()) {
      if (node.info.type == type) alike[profile_settings(topology, node)].push_back(node.guid());
    }
    alike.erase("");
    if (alike.empty()) continue;
    const auto commonest = alike.extract(
        std::ranges::max_element(alike, {}, [](const auto& each) { return each.second.size(); }));
    text += fmt::format("{} {}\n", selector, commonest.key());
    for (const auto& [settings, guids] : alike) {
      for (const Guid guid : guids) text += fmt::format("{} {}\n", guid, settings);
    }
  }
  return text;
}

}  // namespace weft::control
