#pragma once

#include "core/cluster/election/sm_info.hpp"
#include "core/stages/subnet_view.hpp"
#include "messages/cluster.hpp"

namespace weft {

/// A sweep's finished view. The election announces it only while its epoch lasts.
struct PublishView {
  SweepContext context;
  std::shared_ptr<const SubnetView> view;
  /// Whether every host that must register again has been told to.
  bool registered = false;
};

/// This SM's role, epoch and published view. Only the election sends it, at every change and to all
/// subscribers, so that none can be left with a view of an epoch that is over.
struct Announcement {
  SmState role = SmState::discovering;
  /// `not_master` in every other role. Each spell as master has a higher one than the last.
  Epoch epoch = not_master;
  /// Null until a sweep of this epoch has published its view.
  std::shared_ptr<const PublishView> published;
  /// The count of the election's transitions. One to `discovering` asks for an exploration.
  std::uint64_t transitions = 0;
  /// The last sweep whose `Elect` has been decided.
  Generation decided = 0;
  /// The subnet managers that the election knows of, this one first.
  std::vector<SmInfo> managers;
  /// For the other members of a cluster. See `Transition` for the inheritance.
  Standing standing;
  Watermark inheritance;
  /// See `Election::is_in_doubt`.
  bool is_in_doubt = false;
  Voucher election;

  bool knows_another_master() const {
    return std::ranges::any_of(managers | std::views::drop(1),
                               [](const SmInfo& other) { return other.state == SmState::master; });
  }
};

using AnnouncementListener = caf::typed_actor<Takes<Announcement>>;

}  // namespace weft
