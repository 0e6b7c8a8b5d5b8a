#include "config/health_options.hpp"

#include <array>

#include "core/base/text.hpp"

namespace weft {
namespace {

Value error_rate(double& member) {
  static constexpr const char* allowed = "errors per bit, from 1e-20 to 1";
  const auto read = [&member](const Assignment& given) {
    const auto rate = parse_real(given.text);
    if (!rate || *rate < 1e-20 || *rate > 1)
      return given.refuse(given.text, fmt::format("the value must be {}", allowed),
                          "write it as 1e-12");
    member = *rate;
  };
  return own({read, [&member] { return fmt::format("{}", member); }, allowed});
}

}  // namespace

Option metrics_ports_option(MetricsPorts& member) {
  static constexpr std::array<std::string_view, 3> words{"switches", "all", "none"};
  const auto read = [&member](const Assignment& given) {
    for (std::size_t at = 0; at < words.size(); ++at) {
      if (!equal_ignoring_case(words[at], given.text)) continue;
      member = static_cast<MetricsPorts>(at);
      return;
    }
    given.refuse(given.text, "the value must be switches, all or none");
  };
  return {
      "metrics_ports",
      own({read, [&member] { return std::string(words[raw(member)]); }, "switches, all or none"}),
      "The ports whose counters are among the metrics, with perfmgr."};
}

OptionSection health_section(HealthSettings& to) {
  constexpr std::uint64_t a_month = 30 * 24 * 3600;
  return {
      "Performance manager",
      {{"perfmgr",
        boolean(to.enabled),
        "Read the counters of all ports, for weft health and the metrics.",
        {"perfmgr"}},
       {"perfmgr_sweep_time_s",
        number(to.sweep_time_s, {1, 65535}),
        "The seconds in which each port is read once.",
        {"perfmgr_sweep_time_s", 0, "SECONDS"}},
       {"perfmgr_max_outstanding_queries", number(to.max_outstanding_queries, {0, 0xffff'ffff}),
        "The most queries under way, of which at most 64 are on the wire."},
       {"perfmgr_redir", boolean(to.redir), "Follow agents that redirect queries."},
       {"perfmgr_ignore_cas", boolean(to.ignore_cas), "Read only the ports of switches."},
       {"perfmgr_rm_nodes", boolean(to.rm_nodes), "Forget the counters of nodes that have gone."},
       {"perfmgr_log_errors", boolean(to.log_errors), "Log the error counters that have risen."},
       {"perfmgr_query_cpi", boolean(to.query_cpi),
        "Ask devices which counters they have; else none is read in 64 bits."},
       {"perfmgr_xmit_wait_log", boolean(to.xmit_wait_log),
        "Log PortXmitWait when it has risen by more than the threshold."},
       {"perfmgr_xmit_wait_threshold", number(to.xmit_wait_threshold, {0, 0xffff'ffff}),
        "A rise of PortXmitWait in one poll up to this is neither logged nor traced."},
       {"event_db_dump_file", text(to.event_db_dump_file, "a file's name"),
        "Write all counters there after each poll; a relative name is in dump_files_dir."},
       {"perfmgr_clear_saturated", own(boolean(to.clear_saturated)),
        "Clear a counter that is three quarters full and has no 64-bit form."},
       {"health_window_s", own(number(to.window_s, {1, a_month})),
        "For how long evidence counts towards a finding; at least three polls."},
       {"health_error_rate", error_rate(to.error_rate), "The error rate that makes a finding."},
       {"health_wait_tick_ns", own(number(to.wait_tick_ns, {1, 1'000'000})),
        "The nanoseconds that one tick of PortXmitWait is taken to last."},
       {"auto_drain", own(boolean(to.auto_drain)),
        "Drain links between switches that have bit errors; else only recommend it."},
       {"auto_drain_error_rate", error_rate(to.auto_drain_error_rate),
        "The error rate at which a link is to be drained."},
       {"auto_drain_budget", own(number(to.auto_drain_budget, {0, 100})),
        "The per cent of any switch's capacity that may be out of use after such a drain."},
       {"auto_drain_clean_s", own(number(to.auto_drain_clean_s, {1, a_month})),
        "The seconds without errors after which such a drain ends."}}};
}

}  // namespace weft
