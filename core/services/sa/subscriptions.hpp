#pragma once

#include <map>

#include "core/services/queries/client_records.hpp"
#include "core/services/queries/requester.hpp"
#include "core/services/sa/edit_log.hpp"

namespace weft {

/// A client's wish to be sent Reports, and the way to it.
struct Subscription {
  /// The port whose LID gets the Reports.
  Guid port{};
  /// Its queue pair is the one that subscribed.
  InformInfoRecord record{};
  Sl sl{};
  std::uint16_t pkey_index = 0;
  /// Whether Reports need a global route header, as a virtual function's do.
  bool global = false;
  /// Whether it was made with the SA_Key, without which security notices are withheld.
  bool trusted = false;
};

/// A port, and a number that tells its subscriptions apart.
using SubscriptionKey = std::pair<Guid, std::uint16_t>;

/// The subscriptions that clients have made with InformInfo.
class Subscriptions {
 public:
  static constexpr std::size_t most_per_port = 64;

  /// Subscribes or unsubscribes. Subscribing twice in the same words makes one subscription.
  SaAnswer set(const SaRequest& request, const Requester& requester, std::size_t quota);
  Scan query(const SaRequest& request, const Requester& requester) const;

  /// Drops the subscriptions of ports that have left the fabric.
  void keep_only(const Topology& topology);

  void add(const Subscription& subscription);
  const std::map<SubscriptionKey, Subscription>& all() const { return entries_; }
  /// Grows with every change.
  std::uint64_t revision() const { return edits_.count(); }
  std::vector<Edit<Subscription>> take_edits() { return edits_.take(); }

 private:
  std::map<SubscriptionKey, Subscription> entries_;
  EditLog<Subscription> edits_;
};

/// Whether a notice is about keys, and so only for trusted subscribers.
bool is_security_notice(const Notice& notice);
/// Whether a subscription is to one of those by its number.
bool names_security_trap(const InformInfo& info);

}  // namespace weft
