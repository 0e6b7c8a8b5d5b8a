#pragma once

#include <list>

#include "core/services/multicast/group_registry.hpp"
#include "core/services/sa/path_resolver.hpp"
#include "core/services/sa/reporter.hpp"
#include "core/services/sa/request_queue.hpp"
#include "core/services/sa/sa_state.hpp"
#include "core/services/sa/trust.hpp"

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
  /// The requests that met a full queue, and those that waited too long. None is answered, since
  /// Linux repeats a request that gets no answer, and fails on any status, even BUSY.
  std::size_t busy = 0;
  std::size_t stale = 0;
  /// The port that last met a full queue.
  Guid last_busy{};
};

/// The subnet administrator for one spell as master, without threads, clocks or ports. Requests
/// are admitted into queues, and `work` serves them a short slice at a time.
class Administrator {
 public:
  static constexpr RequestQueue::Limits usual_limits{131'072, 4'096, 8};
  /// For tables that take more than one slice.
  static constexpr RequestQueue::Limits table_limits{65'536, 16, 2};
  /// The large tables that are gathered at once: in all, and for one tenant. A port has one.
  static constexpr std::size_t most_scans = 8;
  static constexpr std::size_t most_scans_per_tenant = 4;
  /// How long a refusal waits for a view with new partitions. Linux repeats a join for 3.3 s.
  static constexpr std::chrono::seconds longest_hold{3};

  Administrator() = default;
  /// Scans refer to its members.
  Administrator(const Administrator&) = delete;
  Administrator& operator=(const Administrator&) = delete;

  /// Takes what an earlier master has stored.
  void restore(const SaState& state, Instant now);
  /// P_Key tables are about to be written, and hosts use a new key at once. So joins, paths and
  /// services that would be refused now wait for the next `publish`.
  void expect_partitions(Instant now) { holding_until_ = now + longest_hold; }
  /// Fits the groups to a view whose new links are not yet Active. It comes before each `publish`.
  GroupReview prepare(std::shared_ptr<const SubnetView> view, const SaSettings& settings);
  /// Answers from this view from now on, and reports the ports that entered or left service.
  void publish(std::shared_ptr<const SubnetView> view, const SaSettings& settings, Instant now);
  void set_managers(std::vector<SmInfo> managers) { managers_ = std::move(managers); }

  /// Takes any MAD. A request from a LID that the view lacks waits for the next view.
  void admit(const MadPacket& packet, Instant arrival);
  /// Passes a device's trap on to its subscribers.
  void forward(const Notice& notice);
  /// Serves one slice of the requests that are not about groups.
  void work(Instant now);
  /// Serves one slice of joins and leaves, which may copy large groups.
  void serve_groups(Instant now);
  /// When those two have more to do.
  std::optional<Instant> next_due(Instant now) const;
  /// Each MAD has the SL that the engine needs for its way, which may not be the request's.
  SaOutput take_output();

  /// The next query for MFTRecords, which the owner of those tables answers.
  std::optional<SaRequest> take_mft_query(Instant now) { return next_of(for_mfts_, now); }
  /// Puts an answer into the output.
  void send(const SaRequest& request, SaAnswer answer);
  /// The requests that wait to be served, other than large tables.
  std::size_t backlog() const { return quick_.size() + for_groups_.size(); }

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

  /// A request that has waited for a view is not new, and counts towards no rate.
  void sort_in(SaRequest request, bool is_new);
  /// Whether a request from this port is to go unanswered. It tells the operator why.
  bool drops(const SaRequest& request, PortIndex port, bool is_new);
  void enqueue(RequestQueue& queue, SaRequest request);
  /// The next request that is not stale and whose sender is still there.
  std::optional<SaRequest> next_of(RequestQueue& queue, Instant now);
  bool is_stale(const SaRequest& request, Instant now) const;
  /// The same for a request that has been taken from a queue.
  bool is_wanted(const SaRequest& request, Instant now);
  bool may_scan(Guid sender) const;
  void begin_scans(Instant now);
  void advance_scans(Instant now);
  SaOutcome dispatch(const SaRequest& request, Instant now);
  SaOutcome query(const SaRequest& request, const Requester& requester, Instant now);
  void tell(const SaRequest& request, const SaAnswer& answer);
  void send_or_hold(SaRequest& request, SaAnswer answer);
  void release_early(Instant now);
  void take_group_changes();
  void announce(TrapNumber number, const Group& group);

  std::shared_ptr<const SubnetView> view_;
  std::shared_ptr<const PathResolver> resolver_;
  SaSettings settings_;
  std::vector<SmInfo> managers_;

  GroupRegistry registry_;
  /// The registry's groups as of its last batch, in copies that never change.
  Groups groups_;
  std::uint64_t group_revision_ = 0;
  std::vector<GroupEdit> group_edits_;
  ServiceRegistry services_;
  Subscriptions subscriptions_;
  AliasGuids aliases_;
  Reporter reporter_;
  RequestRates rates_;

  /// Those that wait for the next view. Each has its LID in place of a requester.
  RequestQueue early_{{65'536, 256, 2}};
  std::optional<Instant> holding_until_;
  RequestQueue quick_{usual_limits};
  RequestQueue for_groups_{usual_limits};
  RequestQueue tables_{table_limits};
  RequestQueue for_mfts_{table_limits};
  /// The quick requests being served. It is kept for its memory.
  std::vector<SaRequest> slice_;
  std::list<RunningScan> scans_;
  SaOutput output_;
};

}  // namespace weft
