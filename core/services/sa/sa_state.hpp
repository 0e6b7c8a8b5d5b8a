#pragma once

#include "core/base/source_text.hpp"
#include "core/services/multicast/group.hpp"
#include "core/services/sa/alias_guids.hpp"
#include "core/services/sa/service_registry.hpp"
#include "core/services/sa/subscriptions.hpp"

namespace weft {

/// All that clients have registered. It holds service keys: keep it from logs and other users.
struct SaState {
  /// Whether nothing was registered after it was taken. If not, hosts must register again.
  bool complete = false;
  Groups groups;
  std::vector<Service> services;
  std::vector<Subscription> subscriptions;
  std::vector<Alias> aliases;
  /// Whether it was read from OpenSM's dump.
  bool imported = false;
};

/// What clients have changed, each kind in order.
struct SaEdits {
  std::vector<GroupEdit> groups;
  std::vector<Edit<Service>> services;
  std::vector<Edit<Subscription>> subscriptions;
  std::vector<Edit<Alias>> aliases;
};

/// A state that has been stored for longer than this no longer counts as complete: a join that
/// Linux sent meanwhile may have timed out, after which it backs off until it is told to register
/// again.
inline constexpr std::chrono::seconds longest_sa_pause{2};

/// Brings a state up to date that was taken this long ago.
void age_sa_state(SaState& state, std::chrono::seconds age);

/// The state as versioned text, with one line for each record. A member comes after its group.
std::string format_sa_state(const SaState& state);

/// The line of one record in that text, and the text around such lines.
std::string state_line(const Group& group);
std::string state_line(Gid mgid, const Member& member);
std::string state_line(const Service& service);
std::string state_line(const Subscription& subscription);
std::string state_line(const Alias& alias);
std::string sa_state_text(std::string_view lines, bool complete);

/// Reads that text, or the `opensm-sa.dump` that OpenSM writes. All or nothing. Its messages never
/// quote a line. Leases in OpenSM's file are shortened by its age at `unix_time`.
std::optional<SaState> parse_sa_state(const SourceText& source, Diagnostics& diagnostics,
                                      std::int64_t unix_time = 0);

}  // namespace weft
