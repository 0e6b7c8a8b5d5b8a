#include <utility>

#include "config/option_sections.hpp"

namespace weft {
namespace {

/// A key of OpenSM's that sets nothing in Weft.
struct Row {
  const char* key;
  /// OpenSM's default.
  const char* initial;
  Flag flag = {};
  const char* help = "";
};

OptionSection section(Options& options, std::string_view title, Support support,
                      std::initializer_list<Row> rows) {
  OptionSection made{title};
  for (const Row& row : rows) {
    Value value{.support = support, .is_secret = std::string_view(row.key).ends_with("_key")};
    value.read = [&options, key = row.key](const Assignment& given) {
      options.other_keys[key].emplace_back(given.text.empty() ? unset_value : given.text);
    };
    value.show = [&options, key = row.key, initial = row.initial]() -> std::string {
      const auto found = options.other_keys.find(key);
      return found == options.other_keys.end() ? initial : found->second.back();
    };
    made.options.push_back({row.key, std::move(value), row.help, row.flag});
  }
  return made;
}

OptionSection needless(Options& options) {
  return section(options, "Options that Weft has no need of", Support::needless,
                 {{"force_log_flush", "FALSE", {}, "Every line of the log is flushed."},
                  {"fsync_high_avail_files", "TRUE", {}, "Stored state is always synced to disk."},
                  {"exit_on_fatal",
                   "TRUE",
                   {"stay_on_fatal", 'y', "", "FALSE",
                    "Keep running after a fault in the fabric, as Weft always does."},
                   "A fault in the fabric never ends Weft."}});
}

OptionSection other_routing(Options& options) {
  return section(options, "Other routing options", Support::not_honoured,
                 {{"use_ucast_cache", "FALSE", {"ucast_cache", 'A'}},
                  {"lid_matrix_dump_file", "(null)", {"lid_matrix_file", 'M', "FILE"}},
                  {"quasi_ftree_indexing", "FALSE"},
                  {"max_reverse_hops", "0", {"max_reverse_hops", 'H', "N"}},
                  {"do_mesh_analysis", "FALSE", {"do_mesh_analysis"}},
                  {"nue_include_switches", "FALSE"},
                  {"guid_routing_order_no_scatter", "FALSE", {"guid_routing_order_no_scatter"}}});
}

OptionSection others(Options& options) {
  return section(options, "Other options", Support::not_honoured,
                 {{"fdr10", "1"},
                  {"sa_db_dump", "FALSE"},
                  {"max_wire_smps2", "4"},
                  {"max_smps_timeout", "600000"},
                  {"single_thread", "FALSE"},
                  {"babbling_port_policy", "FALSE"},
                  {"per_module_logging_file", "/etc/opensm/per-module-logging.conf"},
                  {"enable_quirks", "FALSE"}});
}

OptionSection console_and_plugins(Options& options) {
  return section(options, "Console and plugins", Support::not_honoured,
                 {{"console", "off", {"console", 'q', "KIND"}},
                  {"console_port", "10000", {"console-port", 'C', "PORT"}},
                  {"event_plugin_name", "(null)"},
                  {"event_plugin_options", "(null)"}});
}

}  // namespace

std::vector<OptionSection> unhonoured_sections(Options& options) {
  return {needless(options), other_routing(options), others(options), console_and_plugins(options)};
}

}  // namespace weft
