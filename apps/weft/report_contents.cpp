#include "apps/weft/report_contents.hpp"

#include <sys/utsname.h>

#include <algorithm>
#include <filesystem>
#include <fstream>

#include "config/fabric_source.hpp"
#include "config/text_file.hpp"
#include "control/answers/report/pseudonyms.hpp"
#include "control/answers/report/report_basis.hpp"
#include "core/base/text.hpp"

namespace weft::cli {
namespace {

constexpr std::uintmax_t most_log_bytes = 16 << 20;
constexpr const char* log_copy = "weftd.log";
constexpr const char* options_copy = "config/opensm.conf";

/// `guid2mkey`, `weft-keys` and `weft-sa.state` hold keys, so they are not here.
constexpr std::string_view open_state_files =
    "guid2lid weft-routing weft-partitions weft-drains weft-links weft-cabling weft-health "
    "weft-jobs weft-tenants weft-multicast-trees";

/// These can hold names that no answer of the daemon has, and that so get no pseudonym.
bool may_hold_other_names(std::string_view file) {
  constexpr std::string_view files =
      "weft-links weft-cabling weft-health weft-jobs weft-tenants expected_topology_file lfts_file";
  return std::ranges::count(split(files), file) != 0;
}

utsname this_system() {
  utsname system{};
  uname(&system);
  return system;
}

}  // namespace

void ReportContents::read_files() {
  read_options();
  read_named_files();
  read_state();
  read_log();
}

void ReportContents::add_answer(const std::string& name, control::Json answer) {
  answers_.emplace_back(name, std::move(answer));
}

std::optional<SourceText> ReportContents::read(const std::string& path) {
  if (!file_exists(path)) return std::nullopt;
  Diagnostics diagnostics;
  auto text = read_text_file(path, diagnostics, topology_limit);
  for (const Diagnostic& each : diagnostics.all()) lacks(printable(path) + ": " + each.cause);
  return text;
}

void ReportContents::read_options() {
  files_["config/in-force.conf"] = basis_.at("settings").get<std::string>();
  if (const auto file = read(basis_.at("options_file").get<std::string>())) {
    secrets_.learn_options(*file);
    files_[options_copy] = control::options_without_secrets(*file);
  }
}

void ReportContents::read_named_files() {
  for (const auto& [option, path] : basis_.at("files").items()) {
    if (path.is_null() || (replaces_names_ && may_hold_other_names(option))) continue;
    const auto file = read(path.get<std::string>());
    if (!file) continue;
    copies_[option] = "config/" + option;
    // A capture has its names and speeds in comments.
    files_[copies_[option]] = option == "expected_topology_file" ? std::string(file->text())
                                                                 : control::without_comments(*file);
  }
  const control::Json in_force = basis_.value("in_force", control::Json::object());
  for (const auto& [option, text] : in_force.items()) {
    copies_.erase(option);
    if (text.is_null()) continue;
    copies_[option] = "replay/" + option;
    files_[copies_[option]] = text.get<std::string>();
  }
}

void ReportContents::read_state() {
  if (basis_.at("cache").is_null()) return;
  const std::string folder = basis_.at("cache").get<std::string>() + '/';
  // A daemon that shares the folder with another ends its files in its port's GUID.
  const std::string ending = '.' + basis_.value("port_guid", std::string());
  const bool shares_folder = file_exists(folder + "guid2lid" + ending);
  const auto read_own = [&](std::string_view name) {
    return read(fmt::format("{}{}{}", folder, name, shares_folder ? ending : ""));
  };
  if (const auto keys = read_own("guid2mkey")) secrets_.learn_m_keys(*keys);
  if (const auto keys = read_own("weft-keys")) secrets_.learn_old_m_keys(*keys);
  for (const std::string_view name : split(open_state_files)) {
    if (replaces_names_ && may_hold_other_names(name)) continue;
    if (const auto file = read_own(name)) {
      files_[fmt::format("state/{}", name)] =
          replaces_names_ ? control::without_comments(*file) : std::string(file->text());
    }
  }
}

void ReportContents::read_log() {
  if (basis_.at("log").is_null())
    return lacks("the log is no file; save it, and name that file with --log");
  const std::string path = basis_.at("log").get<std::string>();
  std::error_code error;
  const std::uintmax_t size = std::filesystem::file_size(path, error);
  std::ifstream file;
  if (!error) file.open(path, std::ios::binary);
  if (!file.is_open())
    return lacks(fmt::format("the log {} cannot be read; name it with --log", printable(path)));
  std::string& log = files_[log_copy];
  log.resize(std::min(size, most_log_bytes));
  file.seekg(static_cast<std::streamoff>(size - log.size()));
  file.read(log.data(), static_cast<std::streamsize>(log.size()));
  log.resize(file.gcount());
  if (size > most_log_bytes) log.erase(0, log.find('\n') + 1);
}

void ReportContents::replace_names() {
  control::SiteNames names;
  for (const auto& [name, answer] : answers_) names.add_from_answer(answer);
  for (const auto& [path, text] : files_) {
    const auto file = [&text = text] { return SourceText({}, text); };
    if (path.ends_with(".conf")) names.add_from_options(file());
    if (path.ends_with("partition_config_file")) names.add_from_partitions(file());
    if (path.ends_with("qos_policy_file")) names.add_from_policy(file());
    if (path.ends_with("node_name_map_name")) names.add_from_name_map(file());
    if (path == log_copy) names.add_from_log(text);
  }
  names.add_description("node", this_system().nodename);
  const control::Pseudonyms pseudonyms(names);
  for (auto& [path, text] : files_) text = pseudonyms.applied_to(text);
  for (auto& [name, answer] : answers_) pseudonyms.apply_within(answer);
  for (std::string& sentence : lacking_) sentence = pseudonyms.applied_to(sentence);
}

std::string ReportContents::read_me() const {
  const utsname system = this_system();
  std::string text = fmt::format(
      "weft-report 1\n\n"
      "Written by weft {} on {} {} {}. The daemon's version is in answers/status.json.\n"
      "Secret keys have been removed. Names are {}.\n",
      WEFT_VERSION, system.sysname, system.release, system.machine,
      replaces_names_ ? "replaced" : "as they are");
  for (const std::string& sentence : lacking_) text += fmt::format("Left out: {}\n", sentence);
  return text;
}

ArchiveFiles ReportContents::finish() && {
  const bool knows_fabric = basis_.contains("topology");
  if (knows_fabric) files_[report_topology] = basis_.at("topology").get<std::string>();
  if (replaces_names_) replace_names();
  for (const auto& [name, answer] : answers_)
    files_[fmt::format("answers/{}.json", name)] = control::to_line(answer) + '\n';
  files_["README"] = read_me();
  for (auto& [path, text] : files_) text = secrets_.removed_from(text);
  // These two have neither names nor secrets, and must parse.
  if (knows_fabric) {
    files_[report_hardware] = basis_.at("hardware").get<std::string>();
    files_["replay/opensm.conf"] =
        control::replay_options(basis_.at("settings").get<std::string>(), copies_);
  }
  return std::move(files_);
}

}  // namespace weft::cli
