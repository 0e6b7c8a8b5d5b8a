#pragma once

#include <functional>

#include "core/services/multicast/multicast_router.hpp"
#include "core/services/sa/administrator.hpp"
#include "tests/support/sa_messages.hpp"
#include "tests/support/views.hpp"

namespace weft::testing {

/// A view in which every link is Active, and the proof of its routes.
struct LiveView {
  explicit LiveView(Topology topology, const ViewPlan& plan = {}, Generation generation = 1);

  std::shared_ptr<const SubnetView> view;
  std::shared_ptr<const Proof> proof;
};

/// An SA and its multicast router, joined as their actors join them. Nodes go by description, and
/// stand for their first end port.
class SaRig {
 public:
  explicit SaRig(const LiveView& first, const SaSettings& own_settings = {},
                 const SaState& stored = {});

  GroupReview publish(const LiveView& next);
  const SubnetView& view() const { return *sa.view(); }
  PortIndex port(std::string_view node) const;
  Lid lid(std::string_view node) const { return view().subnet->lids.of(port(node)).base; }
  Gid gid(std::string_view node) const { return view().subnet->gid(port(node)); }

  /// Hands the SA a request, which waits for the next `step`.
  void post(Lid from, MadPacket request);
  /// Lets the SA work for one slice, and gathers its output. False once it has nothing more to do.
  bool step();
  void settle();
  /// Posts a request and settles. It throws unless that brings exactly one reply.
  SaReply ask(Lid from, MadPacket request);
  SaReply ask(std::string_view node, MadPacket request) {
    return ask(lid(node), std::move(request));
  }
  /// What the operator was last told of a refusal.
  std::string last_reason() const { return refusals.empty() ? "" : refusals.back().reason; }

  SaSettings settings;
  Instant now;
  Administrator sa;
  MulticastRouter multicast;

  std::vector<SaReply> replies;
  std::vector<SaReply> reports;
  std::vector<SaRefusal> refusals;
  std::vector<Guid> silent_subscribers;
  std::size_t stale = 0;
  std::function<void(const SaEdits&)> on_edits;
};

}  // namespace weft::testing
