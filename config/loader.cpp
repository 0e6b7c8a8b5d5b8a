#include "config/loader.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstdlib>
#include <utility>

#include "config/cluster_options.hpp"
#include "config/node_name_map.hpp"
#include "config/options_file.hpp"
#include "config/policy_loader.hpp"
#include "config/prefix_routes_file.hpp"
#include "config/routing_digest.hpp"
#include "config/routing_files.hpp"
#include "config/text_file.hpp"
#include "config/torus_loader.hpp"
#include "core/stages/partitions/partition_config.hpp"

namespace weft {
namespace {

constexpr const char* default_config_path = "/etc/opensm/opensm.conf";

void read_environment(const char* variable, std::string& member) {
  const char* value = std::getenv(variable);
  if (value != nullptr && *value != '\0') member = value;
}

/// What holds before any file is read. A simulation keeps out of a real SM's folders.
Options initial_options(bool simulated) {
  Options options;
  if (simulated) {
    options.log.log_file = "stdout";
    options.files.cache_dir.clear();
    options.files.dump_files_dir.clear();
  }
  read_environment("OSM_CACHE_DIR", options.files.cache_dir);
  read_environment("OSM_TMP_DIR", options.files.dump_files_dir);
  return options;
}

/// Undoes the outputs that a file sets without the user having chosen them for a simulation:
/// those of the machine's own `opensm.conf`, and the defaults that a generated file spells out.
void keep_simulation_apart(const CommandLine& line, Options& options) {
  const Options initial = initial_options(true);
  const std::string system_dumps = FileOptions{}.dump_files_dir;
  std::string& dumps = options.files.dump_files_dir;
  if (!line.config_path || options.log.log_file == LogOptions{}.log_file) {
    options.log.log_file = initial.log.log_file;
  }
  if (!line.config_path || dumps == system_dumps || dumps == system_dumps + '/') {
    dumps = initial.files.dump_files_dir;
  }
}

void apply_flags(const CommandLine& line, Options& options, Diagnostics& diagnostics) {
  const OptionTable table(options);
  for (const auto& [name, argument] : line.flags) {
    const Option& option = *table.find_flag(name);
    const Flag& flag = option.flag;
    std::string text(flag.argument.empty() ? flag.implied : argument);
    if (flag.argument == "HEX" && !text.starts_with("0x") && !text.starts_with("0X")) {
      text.insert(0, "0x");
    }
    const std::string shown = (name.size() == 1 ? "-" : "--") + name;
    const Assignment given{shown, text, nullptr, option.value.is_secret, diagnostics};
    if (text.empty()) {
      given.refuse(text, "the argument is empty");
    } else {
      option.value.read(given);
    }
  }
}

/// The keys whose values differ between two `Options`, among those that `counts` picks.
std::vector<std::string> differing_keys(Options a, Options b, bool (*counts)(const Option&)) {
  const OptionTable first(a);
  const OptionTable second(b);
  std::vector<std::string> keys;
  for (const Option* option : first.all()) {
    if (option->key.empty() || !counts(*option)) continue;
    if (option->value.show() != second.find_key(option->key)->value.show()) {
      keys.push_back(option->key);
    }
  }
  return keys;
}

void warn_of_idle_qos_keys(const Options& options, const SourceLocation& where,
                           Diagnostics& diagnostics) {
  if (options.qos.enabled) return;
  auto keys = differing_keys(options, {},
                             [](const Option& option) { return option.key.starts_with("qos_"); });
  if (!is_named(options.files.qos_policy_file)) std::erase(keys, "qos_policy_file");
  if (keys.empty()) return;
  diagnostics.warning(where,
                      fmt::format("QoS is off, so these do nothing: {}", fmt::join(keys, ", ")),
                      "set 'qos TRUE' or pass -Q");
}

void keep_running_values(const Options& running, Options& options, const SourceLocation& where,
                         Diagnostics& diagnostics) {
  const auto keys = keys_needing_restart(running, options);
  if (keys.empty()) return;
  Options old = running;
  const OptionTable from(old);
  const OptionTable to(options);
  for (const std::string& key : keys) {
    const std::string value = from.find_key(key)->value.show();
    to.find_key(key)->value.read({.name = key, .text = value, .diagnostics = diagnostics});
  }
  diagnostics.warning(where, fmt::format("a reload cannot change: {}", fmt::join(keys, ", ")),
                      "restart weftd to use the new values");
}

std::optional<Options> read_options(const CommandLine& line, const Options* running,
                                    Diagnostics& diagnostics) {
  const bool simulated = std::ranges::count(line.flags, "simulate", &CommandLine::Given::name) != 0;
  Options options = initial_options(simulated);
  SourceLocation where;
  if (line.config_path || file_exists(default_config_path)) {
    where.file = line.config_path.value_or(default_config_path);
    const auto source = read_text_file(where.file, diagnostics, options_file_limit);
    if (source) read_options_file(*source, options, diagnostics);
  }
  if (simulated) keep_simulation_apart(line, options);
  apply_flags(line, options, diagnostics);
  check_cluster_keys(options.cluster, where, diagnostics);
  if (diagnostics.has_errors()) return std::nullopt;

  if (running != nullptr) keep_running_values(*running, options, where, diagnostics);
  warn_of_idle_qos_keys(options, where, diagnostics);
  const auto ignored = keys_not_honoured(options);
  if (!ignored.empty() && (running == nullptr || ignored != keys_not_honoured(*running))) {
    diagnostics.warning(where, fmt::format("not honoured: {}", fmt::join(ignored, ", ")));
  }
  return options;
}

/// To carry on without a file that is in use would open the partitions or move traffic to SL 0.
void refuse_vanished_files(const Configuration& running, const Options& options,
                           Diagnostics& diagnostics) {
  const auto require = [&](std::string FileOptions::*member) {
    const std::string& path = options.files.*member;
    if (path != running.options.files.*member || file_exists(path)) return;
    diagnostics.error({.file = path}, "this file is in use and has gone",
                      "put it back, or restart weftd to run without it");
  };
  if (!running.options.sa.prefix_routes.empty()) require(&FileOptions::prefix_routes_file);
  if (running.partitions->source) require(&FileOptions::partition_config_file);
  if (running.policy && options.qos.enabled) require(&FileOptions::qos_policy_file);
  if (running.options.routing.torus && needs_torus_file(options))
    require(&FileOptions::torus_config);
}

void read_names_and_prefix_routes(Configuration& configuration, Diagnostics& diagnostics) {
  const FileOptions& files = configuration.options.files;
  if (const auto map = read_optional_file(files.node_name_map_name, Severity::warning, diagnostics))
    configuration.node_names = parse_node_name_map(*map, diagnostics);
  if (const auto list = read_optional_file(files.prefix_routes_file, Severity::error, diagnostics))
    configuration.options.sa.prefix_routes = parse_prefix_routes(*list, diagnostics);
}

/// Reads the files that the options name. Every reader runs, so that one start shows all faults.
std::shared_ptr<const Configuration> with_files(std::optional<Options> options,
                                                Diagnostics& diagnostics) {
  if (!options) return nullptr;
  Configuration configuration{.options = std::move(*options), .partitions = default_partitions()};
  read_partitions_and_policy(configuration, diagnostics);
  read_routing_files(configuration, diagnostics);
  read_torus_file(configuration.options, diagnostics);
  read_names_and_prefix_routes(configuration, diagnostics);

  if (diagnostics.has_errors()) return nullptr;
  configuration.routing_digest = routing_digest(configuration.options);
  return std::make_shared<const Configuration>(std::move(configuration));
}

}  // namespace

std::optional<Options> load_options(const CommandLine& line, Diagnostics& diagnostics) {
  return read_options(line, nullptr, diagnostics);
}

std::shared_ptr<const Configuration> load_configuration(const CommandLine& line,
                                                        Diagnostics& diagnostics) {
  return with_files(load_options(line, diagnostics), diagnostics);
}

std::shared_ptr<const Configuration> reload_configuration(const CommandLine& line,
                                                          const Configuration& running,
                                                          Diagnostics& diagnostics) {
  auto options = read_options(line, &running.options, diagnostics);
  if (options) refuse_vanished_files(running, *options, diagnostics);
  return with_files(std::move(options), diagnostics);
}

std::vector<std::string> keys_needing_restart(const Options& running, const Options& loaded) {
  return differing_keys(running, loaded,
                        [](const Option& option) { return option.value.needs_restart; });
}

bool is_named(const std::string& path) {
  const auto is_its_default = [&path](const Option* option) {
    return !option->key.empty() && is_default_path(path, option->value.show());
  };
  return !path.empty() && std::ranges::none_of(default_options().all(), is_its_default);
}

std::optional<SourceText> read_optional_file(const std::string& path, Severity if_missing,
                                             Diagnostics& diagnostics, std::size_t limit) {
  if (file_exists(path)) return read_text_file(path, diagnostics, limit);
  if (is_named(path)) {
    diagnostics.add(
        {if_missing,
         {.file = path},
         if_missing == Severity::error ? "no such file" : "no such file; Weft runs without it",
         "create it, or remove the key or flag that names it"});
  }
  return std::nullopt;
}

}  // namespace weft
