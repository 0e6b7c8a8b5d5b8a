#pragma once

#include <deque>
#include <unordered_map>

#include "core/fabric/scheduling/mad_job.hpp"
#include "core/services/health/counter_reading.hpp"
#include "core/services/health/settings.hpp"
#include "core/stages/subnet_view.hpp"

namespace weft {

/// What is remembered of an end port's performance management agent from poll to poll.
struct PerformanceAgent {
  struct Redirection {
    Lid lid{};
    Sl sl{};
    PKey pkey{};
    std::uint32_t queue_pair = 0;
    std::uint32_t qkey = 0;
  };

  CounterSupport support;
  /// The sweep in which it was asked for `support`; 0 if it has not been.
  Generation asked = 0;
  std::optional<Redirection> redirection;
  /// The polls in a row in which it has answered nothing.
  unsigned silent_polls = 0;
  /// It is a switch that can add up the counters of all its ports.
  bool has_sums = false;
  /// Those sums, as they were before each port's PortCounters were last read.
  CounterValues sums{};
  /// The sweep in which that was; 0 if they may have missed a change.
  Generation summed = 0;
};

/// By port GUID.
using PerformanceAgents = std::unordered_map<Guid, PerformanceAgent>;

/// One poll of all cabled ports. It reads only what has been opened, and is run again for more.
class CounterPoller final : public MadJob {
 public:
  /// `last` may be null. The agents outlive the poller.
  CounterPoller(SubnetView view, const HealthSettings& settings, Sl sl, const CounterPoll* last,
                PerformanceAgents& agents, Instant now);

  const SubnetView& view() const { return view_; }
  std::size_t port_count() const { return port_count_; }
  std::uint64_t mads() const { return mads_; }
  bool is_all_open() const { return opened_ == tasks_.size(); }

  /// Lets this share of all ports be read, in whole nodes.
  void open(double share);
  /// Has every port read from now on, also those that have been.
  void open_afresh();
  /// Opens again each switch that was read well before a port that waits for it, so that both
  /// readings cover the same congestion. False if there is none.
  bool follow_waits();

  /// LIDs may change while a poll lasts, so requests go by the latest ones.
  void address_by(std::shared_ptr<const Subnet> subnet) { addresses_ = std::move(subnet); }
  /// The time of the results that follow.
  void set_time(Instant now) { now_ = now; }

  void produce(std::vector<MadRequest>& requests, std::size_t room) override;
  void absorb(const MadResult& result) override;
  Priority priority() const override { return Priority::polling; }

  /// The poller is spent afterwards.
  std::shared_ptr<const CounterPoll> finish(std::uint64_t number,
                                            std::chrono::system_clock::time_point date);

 private:
  /// What a switch's sums have said in this round.
  enum class Sums : std::uint8_t { unasked, unchanged, changed, unknown };

  /// The reading of one end port's agent.
  struct Task {
    PortIndex end_port = no_port;
    PerformanceAgent* agent = nullptr;
    /// The ports from `next` up to `end` are still to be asked for.
    PortIndex next = 0;
    PortIndex end = 0;
    /// Counts its beginnings. Answers to an earlier one are passed over.
    std::uint8_t round = 0;
    std::uint8_t redirections = 0;
    std::uint8_t timeouts = 0;
    Sums sums = Sums::unasked;
    /// The cabled ports that this round has yet to read.
    std::uint8_t unread = 0;
    /// The request for `next` that is to follow is the one for PortCounters.
    bool is_half_asked = false;
    bool is_queued = false;
    bool has_answered = false;
    bool is_followed = false;
    /// The port whose 64-bit counters wait in `values` for the rest.
    PortIndex half_read = no_port;
    CounterValues values{};
  };

  struct Clear {
    Task* task;
    PortIndex port;
    CounterBits counters;
  };

  const Topology& topology() const { return view_.topology(); }
  bool is_polled(PortIndex port) const;
  void add_task(PortIndex end_port);
  void carry_over(const CounterPoll& last);
  void begin(Task& task);
  void read_ports(Task& task);
  void give_up(Task& task) const { task.next = task.end; }
  void take_turn(Task& task, std::vector<MadRequest>& requests, std::size_t limit);
  /// With `clears` it is a Set. A switch's port 0 stands for all its ports. It asks nothing if the
  /// agent has no address now.
  void ask(std::vector<MadRequest>& requests, Task& task, PerformanceAttribute attribute,
           PortIndex port, CounterBits clears = 0);
  void redirect(Task& task, const PerformanceClass& info);
  void miss(Task& task);
  void learn(Task& task, CounterSupport support);
  void take_sums(Task& task, const MadResult& result);
  void take_counters(Task& task, PortIndex port, const PerformanceMad& answer);

  SubnetView view_;
  std::shared_ptr<const Subnet> addresses_;
  HealthSettings settings_;
  Sl sl_;
  std::uint16_t pkey_index_;
  PerformanceAgents& agents_;
  Instant now_;
  std::shared_ptr<CounterPoll> poll_ = std::make_shared<CounterPoll>();
  /// In the order of their end ports. The first `opened_` have begun.
  std::vector<Task> tasks_;
  std::size_t opened_ = 0;
  std::size_t opened_ports_ = 0;
  std::size_t port_count_ = 0;
  /// Agents take turns, since each gets one request at a time.
  std::deque<Task*> turns_;
  std::deque<Clear> clears_;
  std::size_t outstanding_ = 0;
  std::uint64_t mads_ = 0;
};

}  // namespace weft
