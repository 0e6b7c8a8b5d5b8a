#include "config/loader.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstdlib>
#include <future>
#include <thread>
#include <utility>

#include "config/api_users.hpp"
#include "config/cluster_options.hpp"
#include "config/fabric_source.hpp"
#include "config/node_name_map.hpp"
#include "config/options_file.hpp"
#include "config/policy_loader.hpp"
#include "config/prefix_routes_file.hpp"
#include "config/routing_digest.hpp"
#include "config/routing_files.hpp"
#include "config/security_options.hpp"
#include "config/text_file.hpp"
#include "config/torus_loader.hpp"
#include "config/unhonoured_keys.hpp"
#include "core/stages/partitions/pkey_survey.hpp"

namespace weft {
namespace {

constexpr std::chrono::seconds longest_reading{20};

void read_environment(const char* variable, std::string& member) {
  const char* value = std::getenv(variable);
  if (value != nullptr && *value != '\0') member = value;
}

/// What holds before any file is read. A simulation keeps out of a real SM's folders.
Options initial_options(bool simulated) {
  Options options;
  FileOptions& files = options.files;
  if (simulated) {
    options.log.log_file = "stdout";
    files.cache_dir.clear();
    files.dump_files_dir.clear();
  }
  read_environment("OSM_CACHE_DIR", files.cache_dir);
  read_environment("OSM_TMP_DIR", files.dump_files_dir);
  if (simulated && !files.cache_dir.empty()) files.cache_dir += "/simulated";
  return options;
}

/// Any file may be a live manager's, so none chooses where a simulation writes or is shown.
void keep_simulation_apart(Options& options) {
  const Options initial = initial_options(true);
  options.log.log_file = initial.log.log_file;
  options.files.dump_files_dir = initial.files.dump_files_dir;
  options.control.page_address.clear();
}

void apply_flags(const CommandLine& line, Options& options, Tolerance& tolerance) {
  const OptionTable table(options);
  for (const auto& [name, argument] : line.flags) {
    const Option& option = *table.find_flag(name);
    const Flag& flag = option.flag;
    std::string text(flag.argument.empty() ? flag.implied : argument);
    if (flag.argument == "HEX" && !text.starts_with("0x") && !text.starts_with("0X")) {
      text.insert(0, "0x");
    }
    const std::string shown = (name.size() == 1 ? "-" : "--") + name;
    Diagnostics found;
    const Assignment given{shown, text, nullptr, option.value.is_secret, found};
    if (text.empty()) {
      given.refuse(text, "the argument is empty");
    } else {
      option.value.read(given);
    }
    // OpenSM too refuses a flag's value that is out of range.
    option.key == "routing_engine" ? tolerance.pass_over(found, "it is skipped")
                                   : tolerance.insist(found);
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

OptionsFileNotes read_named_options_file(const std::string& path, Configuration& configuration,
                                         Tolerance& tolerance) {
  // Distributions' launchers name their default path whether or not it exists.
  if (is_default_path(path, default_config_path) && !file_exists(path)) return {};
  const auto source = read_text_file(path, tolerance.diagnostics(), options_file_limit);
  if (!source) return {};
  configuration.files_read.push_back(path);
  return read_options_file(*source, configuration.options, tolerance);
}

/// The configuration so far: it has the options, and nothing of the files that they name.
std::optional<Configuration> read_options(const CommandLine& line, const Options* running,
                                          Tolerance& tolerance) {
  Diagnostics& diagnostics = tolerance.diagnostics();
  const bool simulated = std::ranges::count(line.flags, "simulate", &CommandLine::Given::name) != 0;
  Configuration configuration{.options = initial_options(simulated)};
  Options& options = configuration.options;
  const std::string path = line.config_path.value_or(default_config_path);
  OptionsFileNotes notes = read_named_options_file(path, configuration, tolerance);
  configuration.key_lines = std::move(notes.key_lines);
  const SourceLocation where{.file = configuration.files_read.empty() ? "" : path};
  if (line.config_path && where.file.empty() && !diagnostics.has_errors())
    diagnostics.warning({.file = path}, "no such file; Weft runs with the defaults");
  if (simulated) keep_simulation_apart(options);
  apply_flags(line, options, tolerance);
  options.qos.enabled ? tolerance.insist(notes.qos_faults)
                      : tolerance.pass_over(notes.qos_faults, "QoS is off, so the line is skipped");
  Diagnostics of_cluster;
  check_cluster_keys(options.cluster, where, of_cluster);
  tolerance.pass_over(of_cluster, "this SM replicates nothing");
  if (of_cluster.has_errors()) options.cluster.listen.reset();
  if (diagnostics.has_errors()) return std::nullopt;

  if (running != nullptr) keep_running_values(*running, options, where, diagnostics);
  warn_of_idle_qos_keys(options, where, diagnostics);
  warn_of_security_options(options, where, diagnostics);
  const auto ignored = keys_not_honoured(options);
  if (running == nullptr || ignored != keys_not_honoured(*running))
    warn_of_unhonoured(ignored, where, diagnostics);
  return configuration;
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

void read_names_and_prefix_routes(Configuration& configuration, Tolerance& tolerance) {
  const FileOptions& files = configuration.options.files;
  read_advisory_file(files.node_name_map_name, configuration, tolerance,
                     [&](const SourceText& map, Diagnostics& found) {
                       configuration.node_names = parse_node_name_map(map, found);
                     });
  read_advisory_file(files.prefix_routes_file, configuration, tolerance,
                     [&](const SourceText& list, Diagnostics& found) {
                       configuration.options.sa.prefix_routes = parse_prefix_routes(list, found);
                     });
}

/// The cabling is only compared, so no fault of its file stops the daemon or a reload.
void read_expected_cabling(Configuration& configuration, Diagnostics& diagnostics) {
  const std::string& path = configuration.options.files.expected_topology_file;
  if (path.empty()) return;
  Diagnostics found;
  auto cabling = load_cabling(path, found);
  for (const Diagnostic& each : found.all()) diagnostics.warning(each.where, each.cause, each.hint);
  if (!cabling)
    return diagnostics.warning({.file = path}, "the fabric is not compared with this file");
  configuration.expected_cabling = std::make_shared<const Cabling>(std::move(*cabling));
  configuration.files_read.push_back(path);
}

/// Copies what was found, and says of each whole file which line of `opensm.conf` names it.
void report_with_key_lines(const Diagnostics& found, Configuration& configuration,
                           Diagnostics& diagnostics) {
  const OptionTable table(configuration.options);
  for (Diagnostic each : found.all()) {
    for (const auto& [key, line] : configuration.key_lines) {
      if (each.where.line == 0 && table.find_key(key)->value.show() == each.where.file)
        each.cause += fmt::format(" ({} at {})", key, line.brief());
    }
    diagnostics.add(std::move(each));
  }
}

/// Every reader of a file runs, so that one start shows all faults.
std::shared_ptr<const Configuration> load_all(const CommandLine& line, const Configuration* running,
                                              Diagnostics& diagnostics) {
  Diagnostics found;
  Tolerance tolerance(found, running != nullptr ? &running->passed_faults : nullptr);
  auto configuration =
      read_options(line, running != nullptr ? &running->options : nullptr, tolerance);
  if (!configuration) {
    Tolerance(diagnostics, nullptr).insist(found);
    return nullptr;
  }
  Options& options = configuration->options;
  if (running != nullptr) refuse_vanished_files(*running, options, found);
  if (running != nullptr && line.config_path && configuration->files_read.empty() &&
      std::ranges::count(running->files_read, *line.config_path) > 0)
    found.error({.file = *line.config_path}, "this file is in use and has gone", "put it back");
  configuration->partitions = default_partitions();
  read_partitions_and_policy(*configuration, tolerance);
  if (running != nullptr && !found.has_errors())
    refuse_to_open_partitions(*running, *configuration, found);
  read_routing_files(*configuration, tolerance);
  read_torus_file(options, found);
  if (options.routing.torus) configuration->files_read.push_back(options.files.torus_config);
  read_names_and_prefix_routes(*configuration, tolerance);
  read_expected_cabling(*configuration, found);
  read_api_users(*configuration, tolerance);

  report_with_key_lines(found, *configuration, diagnostics);
  if (diagnostics.has_errors()) return nullptr;
  configuration->routing_digest = routing_digest(options);
  configuration->passed_faults = tolerance.passed();
  return std::make_shared<const Configuration>(std::move(*configuration));
}

}  // namespace

std::optional<Options> load_options(const CommandLine& line, Diagnostics& diagnostics) {
  Tolerance tolerance(diagnostics, nullptr);
  auto configuration = read_options(line, nullptr, tolerance);
  return configuration ? std::optional(std::move(configuration->options)) : std::nullopt;
}

std::shared_ptr<const Configuration> load_configuration(const CommandLine& line,
                                                        Diagnostics& diagnostics) {
  return load_all(line, nullptr, diagnostics);
}

std::shared_ptr<const Configuration> reload_configuration(const CommandLine& line,
                                                          const Configuration& running,
                                                          Diagnostics& diagnostics) {
  // Nobody joins the thread, since a hung mount never lets it go.
  std::packaged_task reading([line, running] {
    Diagnostics found;
    auto configuration = load_all(line, &running, found);
    return std::pair{std::move(configuration), std::move(found)};
  });
  auto result = reading.get_future();
  std::thread(std::move(reading)).detach();
  if (result.wait_for(longest_reading) != std::future_status::ready) {
    diagnostics.error({},
                      fmt::format("the files were not read within {} s", longest_reading.count()),
                      "is a disk or a mount hung?");
    return nullptr;
  }
  const auto [configuration, found] = result.get();
  Tolerance(diagnostics, nullptr).insist(found);
  return diagnostics.has_errors() ? nullptr : configuration;
}

void refuse_to_open_partitions(const Configuration& running, const Configuration& loaded,
                               Diagnostics& diagnostics) {
  if (loaded.partitions->source || !restricts(*running.partitions)) return;
  diagnostics.error(
      {.file = loaded.options.files.partition_config_file},
      "the partition file is missing or empty, but partitions are in force",
      "put it back; to open the fabric, write in it: Default=0x7fff, ipoib : ALL=full;");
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
  if (file_exists(path)) {
    auto source = read_text_file(path, diagnostics, limit);
    // Where a missing file is an error, the parser says what an empty one lacks.
    if (source && source->text().empty() && if_missing == Severity::warning && is_named(path))
      diagnostics.warning({.file = path}, "the file is empty");
    return source;
  }
  if (is_named(path)) {
    diagnostics.add(
        {if_missing,
         {.file = path},
         if_missing == Severity::error ? "no such file" : "no such file; Weft runs without it",
         "create it, or remove the option or flag that names it"});
  }
  return std::nullopt;
}

bool read_advisory_file(const std::string& path, Configuration& configuration, Tolerance& tolerance,
                        const std::function<void(const SourceText&, Diagnostics&)>& parse,
                        std::size_t limit) {
  Diagnostics of_file;
  const auto source = read_optional_file(path, Severity::warning, of_file, limit);
  tolerance.pass_over(of_file, "Weft runs without it");
  if (!source) return false;
  configuration.files_read.push_back(path);
  Diagnostics of_lines;
  parse(*source, of_lines);
  tolerance.pass_over(of_lines, "it is skipped");
  return true;
}

}  // namespace weft
