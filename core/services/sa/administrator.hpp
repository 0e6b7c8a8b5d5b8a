#pragma once

#include <list>

#include "core/services/multicast/group_work.hpp"
#include "core/services/sa/path_resolver.hpp"
#include "core/services/sa/reporter.hpp"
#include "core/services/sa/request_queue.hpp"
#include "core/services/sa/sa_state.hpp"

namespace weft {

/// A request that was not granted in full, with a reason for the operator.
struct SaRefusal {
  Guid requester{};
  Method method{};
  SaAttribute attribute{};
  std::uint16_t status = 0;
  std::string reason;
  Severity severity = Severity::verbose;
};

/// What the SA has to send and to tell.
struct SaOutput {
  std::vector<MadPacket> replies;
  /// Requests of the SA's own, for which the port waits `Reporter::port_timeout`.
  std::vector<MadPacket> reports;
  std::vector<SaRefusal> refusals;
  /// The ports that answered no Report.
  std::vector<Guid> silent_subscribers;
  /// The requests that were answered BUSY, and those that waited too long to be answered.
  std::size_t busy = 0;
  std::size_t stale = 0;
  /// The port that was last answered BUSY.
  Guid last_busy{};
};

/// The subnet administrator for one spell as master, without threads, clocks or ports. Requests
/// are admitted into queues, and `work` serves them a short slice at a time.
class Administrator {
 public:
  static constexpr RequestQueue::Limits usual_limits{131'072, 4'096, 8};
  /// For tables that take more than one slice.
  static constexpr RequestQueue::Limits table_limits{65'536, 16, 2};
  /// The large tables that are gathered at once.
  static constexpr std::size_t most_scans = 4;

  Administrator() = default;
  /// Scans refer to its members.
  Administrator(const Administrator&) = delete;
  Administrator& operator=(const Administrator&) = delete;

  /// Takes stored services, subscriptions and aliases. The groups come by `absorb`.
  void restore(const SaState& state, Instant now);
  /// Answers from this view from now on, and reports the ports that entered or left service.
  void publish(std::shared_ptr<const SubnetView> view, const SaSettings& settings, Instant now);
  void set_managers(std::vector<SmInfo> managers) { managers_ = std::move(managers); }

  /// Takes any MAD. A request from a LID that the view lacks waits for the next view.
  void admit(const MadPacket& packet, Instant arrival);
  /// Passes a device's trap on to its subscribers.
  void forward(const Notice& notice);
  void work(Instant now);
  /// When `work` has more to do.
  std::optional<Instant> next_due(Instant now) const;
  SaOutput take_output() { return std::exchange(output_, {}); }

  /// The next batch for the owner of the groups, if there is one.
  std::optional<GroupWork> take_group_work(Instant now);
  void absorb(GroupResults results);

  /// Null before the first `publish`.
  const SubnetView* view() const { return view_.get(); }
  const Groups& groups() const { return groups_; }
  const AliasGuids& aliases() const { return aliases_; }
  SaState state(Instant now) const;
  /// Grows with every change of the state.
  std::uint64_t revision() const;
  /// The changes since the last call, which pile up until then.
  SaEdits take_edits();

 private:
  struct RunningScan {
    SaRequest request;
    Scan scan;
  };

  void sort_in(SaRequest request);
  void enqueue(RequestQueue& queue, SaRequest request);
  /// The next request that is not stale and whose sender is still there.
  std::optional<SaRequest> next_of(RequestQueue& queue, Instant now);
  bool is_stale(const SaRequest& request, Instant now) const;
  void advance_scans(Instant now);
  SaOutcome dispatch(const SaRequest& request, Instant now);
  SaOutcome query(const SaRequest& request, const Requester& requester, Instant now);
  void tell(const SaRequest& request, const SaAnswer& answer);
  void send(const SaRequest& request, SaAnswer answer);
  void announce(TrapNumber number, const Group& group);

  std::shared_ptr<const SubnetView> view_;
  std::shared_ptr<const PathResolver> resolver_;
  SaSettings settings_;
  std::vector<SmInfo> managers_;

  Groups groups_;
  std::uint64_t group_revision_ = 0;
  std::vector<GroupEdit> group_edits_;
  ServiceRegistry services_;
  Subscriptions subscriptions_;
  AliasGuids aliases_;
  Reporter reporter_;

  /// From unknown LIDs. Each has its LID in place of a requester.
  RequestQueue early_{{65'536, 16, 2}};
  RequestQueue quick_{usual_limits};
  RequestQueue for_groups_{usual_limits};
  RequestQueue tables_{table_limits};
  /// The quick requests being served. It is kept for its memory.
  std::vector<SaRequest> slice_;
  std::list<RunningScan> scans_;
  SaOutput output_;
};

}  // namespace weft
