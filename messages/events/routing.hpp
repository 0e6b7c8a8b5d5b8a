#pragma once

#include "core/base/text.hpp"
#include "messages/event.hpp"

namespace weft {

struct RoutesInstalled {
  static constexpr EventKind kind{Topic::routing, "routes_installed", Severity::info};
  std::string engine;
  /// `computed`, `repaired`, `adopted` or `rebalanced`.
  std::string origin;
  /// The entries that were chosen anew, unless all were computed.
  std::uint64_t moved = 0;
  std::uint64_t blocks = 0;
  /// For choosing and proving the routes.
  double seconds = 0;

  std::string text() const {
    return fmt::format("routes of {} {} and checked in {:.3f} s{}; {} written", engine, origin,
                       seconds,
                       moved > 0 ? ", with " + counted(moved, "new entry", "new entries") : "",
                       counted(blocks, "block"));
  }
  std::vector<Field> fields() const {
    return {{"engine", engine},
            {"origin", origin},
            {"moved", moved},
            {"blocks", blocks},
            {"seconds", seconds}};
  }
};

struct EngineRefused {
  static constexpr EventKind kind{Topic::routing, "engine_refused", Severity::error};
  std::string engine;
  std::string reason;

  std::string text() const { return fmt::format("{} cannot route: {}", engine, reason); }
  std::vector<Field> fields() const { return {{"engine", engine}, {"reason", reason}}; }
};

/// What an engine recognised or chose or, as a warning, what is wrong or lost.
struct EngineRemark {
  static constexpr EventKind kind{Topic::routing, "engine_remark", Severity::info};
  std::string engine;
  std::string remark;
  Severity severity = Severity::info;

  std::string text() const { return fmt::format("{}: {}", engine, remark); }
  std::vector<Field> fields() const { return {{"engine", engine}, {"remark", remark}}; }
};

struct QosProgrammed {
  static constexpr EventKind kind{Topic::qos, "qos_programmed", Severity::info};
  std::uint64_t sets = 0;

  std::string text() const { return fmt::format("QoS: {} written", counted(sets, "table")); }
  std::vector<Field> fields() const { return {{"sets", sets}}; }
};

}  // namespace weft
