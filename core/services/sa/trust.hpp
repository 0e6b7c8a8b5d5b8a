#pragma once

// Which requests the SA drops unanswered, because of who sent them.

#include "core/services/queries/settings.hpp"
#include "core/services/sa/alias_guids.hpp"

namespace weft {

/// The sender of a request, as its source LID and its global route header show it.
class RequestOrigin {
 public:
  /// `port` has the request's source LID. All arguments outlive it.
  RequestOrigin(const SaRequest& request, const Subnet& subnet, PortIndex port,
                const AliasGuids& aliases);

  /// The alias that it sent from, or else its port's GUID.
  Guid guid() const { return guid_; }
  /// Why the settings forbid the request. Empty if they do not.
  std::string_view objection(const SaSettings& settings) const;

 private:
  bool is_alias() const { return guid_ != request_.requester; }
  bool acts_for_another() const;

  const SaRequest& request_;
  const Subnet& subnet_;
  PortIndex port_;
  const AliasGuids& aliases_;
  Guid guid_;
  bool is_forged_ = false;
};

/// Counts each sender's requests for `sa_rate_threshold`.
class RequestRates {
 public:
  static constexpr std::chrono::milliseconds period{100};

  /// Adds a request, and returns how many the sender has made in this period.
  std::uint64_t count(Guid sender, Instant arrival);

 private:
  Instant end_ = Instant::min();
  std::unordered_map<Guid, std::uint64_t> counts_;
};

/// Whether it is a GetTable of the paths between all ports.
bool asks_for_all_paths(const SaRequest& request);

}  // namespace weft
