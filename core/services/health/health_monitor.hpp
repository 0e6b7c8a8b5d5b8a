#pragma once

#include "core/fabric/traps/trap_gate.hpp"
#include "core/services/health/counter_poller.hpp"
#include "core/services/health/health_record.hpp"
#include "core/services/health/tally.hpp"

namespace weft {

/// Keeps the findings that rest on counters, traps and events, for as long as their evidence
/// counts.
class HealthMonitor {
 public:
  using Date = HealthFinding::Date;

  /// Of each kind. The worst are kept.
  static constexpr std::size_t most_findings = 200;

  struct News {
    std::vector<HealthFinding> raised;
    std::vector<HealthFinding> cleared;
    /// Whether the record has changed in any way.
    bool has_changed = false;
  };

  /// Goes on from what an earlier run, or the last master, had found.
  explicit HealthMonitor(const HealthRecord& record = {});

  void configure(const HealthSettings& settings) { settings_ = settings; }

  /// The view is that of the poll, and `last` may be null.
  void take_poll(const SubnetView& view, const CounterPoll& poll, const CounterPoll* last,
                 const PerformanceAgents& agents);
  void take_link_down(const Topology& topology, Finding::Site port, Finding::Site peer, Date now);
  void take_trap(const Subnet& subnet, const Trap& trap, Date now);
  void take_refused_join(Finding::Site requester, std::string_view reason, Date now);

  /// Ends what is too old, names the hosts of what is new, and says what has changed.
  News review(const SubnetView& view, Date now);
  /// Without `cabling_since`.
  HealthRecord record() const;
  bool has_findings() const { return !entries_.empty(); }

 private:
  using Key = std::pair<HealthFinding::Kind, NodePort>;

  struct Entry {
    HealthFinding finding;
    bool is_told = false;
    bool is_renewed = false;
    bool is_withdrawn = false;
  };

  void raise(std::optional<HealthFinding> finding, Date date);
  void take_errors(const CounterPoll& poll, PortIndex port, const CounterPoll* last);
  void follow_up(const CounterPoll& poll);
  void withdraw_excess();
  Tally& count(HealthFinding::Kind kind, NodePort port, const CounterValues& increase, Date from,
               Date to);

  HealthSettings settings_;
  std::map<Key, Entry> entries_;
  std::map<Key, Tally> tallies_;
  std::map<NodePort, Date> last_errors_;
};

}  // namespace weft
