#pragma once

#include <deque>

#include "core/services/sa/subscriptions.hpp"

namespace weft {

/// A notice, and what decides who is told of it.
struct OutgoingNotice {
  ReportedNotice report{};
  /// The port or the group that it is about.
  Gid subject;
  LidRange lids;
  /// The subject's keys. A subscriber must share one of these partitions.
  std::vector<PKey> keys;

  /// Trap 64 or 65 for an end port of a view.
  static OutgoingNotice of_port(TrapNumber number, const SubnetView& view, PortIndex port);
  /// Trap 66 or 67.
  static OutgoingNotice of_group(TrapNumber number, const SubnetView& view, Gid mgid, PKey pkey);
  /// A device's trap; nothing if no port has the issuer's LID.
  static std::optional<OutgoingNotice> of_trap(const Notice& notice, const SubnetView& view);
};

/// Traps 65 and then 64 for the ports that left or entered service between two views.
std::vector<OutgoingNotice> service_changes(const SubnetView& before, const SubnetView& after);

/// Sends Reports to subscribers, each one's in order, and repeats those that are not answered.
/// A notice is stored once, and each subscription has its place in the row of them.
class Reporter {
 public:
  /// The notices kept for subscribers that lag. On overflow the oldest is dropped.
  static constexpr std::size_t most_kept = 65'536;
  /// Recent kernels hold back any more requests of the SA's class, and time them from later on.
  static constexpr std::size_t most_in_flight = 16;
  static constexpr unsigned attempts = 4;
  /// How long the local port waits for a ReportResp. The first repeat comes later than that.
  static constexpr std::chrono::milliseconds port_timeout{800};

  /// Queues a notice for the subscriptions that there are now.
  void announce(OutgoingNotice outgoing) { fresh_.push_back(std::move(outgoing)); }
  /// Appends the Reports that are due. A bounded amount of work is done in one call.
  void send(const Subscriptions& subscriptions, const SubnetView& view, Instant now,
            std::vector<MadPacket>& reports);
  /// Takes a ReportResp.
  void acknowledge(const SaRequest& response);

  /// When `send` has more to do.
  std::optional<Instant> next_due(Instant now) const;
  /// The ports that were given up on since the last call. What waited for them is dropped.
  std::vector<Guid> take_silent() { return std::exchange(silent_, {}); }

 private:
  struct Flight {
    SubscriptionKey key;
    MadPacket packet;
    Duration patience;
    Instant deadline;
    unsigned sent = 1;
  };

  std::uint64_t end() const { return first_ + kept_.size(); }
  void take_fresh(const Subscriptions& subscriptions);
  void repeat(Instant now, std::vector<MadPacket>& reports);

  std::vector<OutgoingNotice> fresh_;
  std::deque<OutgoingNotice> kept_;
  /// The serial number of the first that is kept.
  std::uint64_t first_ = 0;
  /// For each subscription that lags, the next notice to look at. It is in `turns_` or in flight.
  std::map<SubscriptionKey, std::uint64_t> places_;
  std::deque<SubscriptionKey> turns_;
  /// By the half of the transaction ID that is ours.
  std::map<std::uint32_t, Flight> flights_;
  std::uint32_t last_id_ = 0;
  std::vector<Guid> silent_;
};

}  // namespace weft
