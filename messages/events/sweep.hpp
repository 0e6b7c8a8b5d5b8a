#pragma once

#include "core/base/text.hpp"
#include "core/sweep/verdict.hpp"
#include "messages/event.hpp"

namespace weft {

struct SweepStarted {
  static constexpr EventKind kind{Topic::sweep, "sweep_started", Severity::verbose};
  std::string cause;

  std::string text() const { return "sweep started by " + cause; }
  std::vector<Field> fields() const { return {{"cause", cause}}; }
};

struct StageEnded {
  static constexpr EventKind kind{Topic::sweep, "stage_ended", Severity::verbose};
  std::string stage;
  double seconds = 0;
  std::uint64_t smps = 0;

  std::string text() const {
    return fmt::format("{} took {:.3f} s and {}", stage, seconds, counted(smps, "SMP"));
  }
  std::vector<Field> fields() const {
    return {{"stage", stage}, {"seconds", seconds}, {"smps", smps}};
  }
};

/// A new master has found a running fabric. See `early_answers_table`.
struct SaAnswersEarly {
  static constexpr EventKind kind{Topic::sweep, "sa_answers_early", Severity::info};

  static std::string text() { return "the SA answers; the tables are read and checked next"; }
  static std::vector<Field> fields() { return {}; }
};

/// Every usable link is Active and routed. Sites' scripts look for the first two words.
struct SubnetUp {
  static constexpr EventKind kind{Topic::sweep, "subnet_up", Severity::info};
  Census census;
  double seconds = 0;
  std::uint64_t smps = 0;

  std::string text() const {
    return fmt::format("SUBNET UP: {}; the sweep took {:.3f} s and {}", census.to_string(), seconds,
                       counted(smps, "SMP"));
  }
  std::vector<Field> fields() const {
    return {{"switches", census.switches},
            {"hosts", census.hosts},
            {"links", census.links},
            {"seconds", seconds},
            {"smps", smps}};
  }
};

/// Published when what is missing changes, and not for each sweep that finds the same.
struct SubnetNotUp {
  static constexpr EventKind kind{Topic::sweep, "subnet_not_up", Severity::error};
  static constexpr std::size_t most_causes = 10;
  /// The first few.
  std::vector<std::string> causes;
  std::uint64_t count = 0;

  std::string text() const {
    constexpr std::size_t long_line = 500;
    std::string told;
    std::size_t shown = 0;
    for (; shown < causes.size() && told.size() < long_line; ++shown)
      told += (shown == 0 ? "" : "; ") + causes[shown];
    if (count > shown)
      told += fmt::format("; and {} more, which `weft status` lists", count - shown);
    return "the subnet is not fully up: " + told;
  }
  std::vector<Field> fields() const {
    return {{"causes", fmt::format("{}", fmt::join(causes, "\n"))}, {"count", count}};
  }
};

struct LidsGiven {
  static constexpr EventKind kind{Topic::sweep, "lids_assigned", Severity::verbose};
  std::uint64_t ports = 0;
  Lid top = no_lid;

  std::string text() const {
    return fmt::format("new LIDs for {}; the highest in use is {}", counted(ports, "port"), top);
  }
  std::vector<Field> fields() const {
    return {{"ports", ports}, {"top_lid", std::uint64_t{raw(top)}}};
  }
};

struct AnotherSmHasWritten {
  static constexpr EventKind kind{Topic::sweep, "another_sm_has_written", Severity::warning};
  Place port;
  Lid master = no_lid;

  std::string text() const {
    return fmt::format(
        "another SM has written to the fabric: {} names LID {} as its master; checking every port "
        "and table. An m_key keeps other SMs out",
        port.to_string(), master);
  }
  std::vector<Field> fields() const {
    return {{"port", port}, {"master_lid", std::uint64_t{raw(master)}}};
  }
};

/// Devices lack or refuse something that the subnet can run without. It is told when it changes.
struct DevicesLack {
  static constexpr EventKind kind{Topic::sweep, "devices_lack", Severity::warning};
  std::string lack;

  std::string text() const { return lack; }
  std::vector<Field> fields() const { return {{"lack", lack}}; }
};

/// The audit found a table that someone else has changed, or that a device has lost.
struct TableDiffers {
  /// For each kind of table, in one audit.
  static constexpr std::size_t most_told = 20;
  static constexpr EventKind kind{Topic::sweep, "table_differs", Severity::warning};
  Place node;
  std::string table;

  std::string text() const {
    return fmt::format("the {} table of {} is not what it acknowledged; writing it again", table,
                       node.to_string());
  }
  std::vector<Field> fields() const { return {{"node", node}, {"table", table}}; }
};

}  // namespace weft
