#pragma once

#include <mutex>

#include "control/answers/fabric_state.hpp"
#include "messages/event.hpp"

namespace weft::control {

/// What only a daemon's events tell: what its sweeps have taken. Any thread may use it.
class Observations {
 public:
  struct Work {
    std::uint64_t runs = 0;
    double seconds = 0;
    std::uint64_t smps = 0;
  };

  /// A sweep that brought the subnet up.
  struct Success {
    std::chrono::system_clock::time_point time;
    double seconds = 0;
    std::uint64_t smps = 0;
  };

  /// An actor that was found stuck.
  struct Stall {
    std::chrono::system_clock::time_point time;
    std::string stage;
  };

  struct Totals {
    std::map<std::string, Work> stages;
    /// By topic and name.
    std::map<std::pair<Topic, std::string_view>, std::uint64_t> events;
    std::optional<Success> last_up;
    std::uint64_t refused_reloads = 0;
    bool is_last_reload_refused = false;
    /// In Unix time, by the key that names the file.
    std::map<std::string, std::uint64_t> certificate_expiry;
    /// The ports that the last poll asked in vain.
    std::uint64_t unread_ports = 0;
    /// The last of each actor.
    std::map<std::string, Stall> stalls;
  };

  void take(std::span<const Event> events);
  Totals totals() const;

 private:
  void take(const Event& event);

  mutable std::mutex mutex_;
  Totals totals_;
};

}  // namespace weft::control
