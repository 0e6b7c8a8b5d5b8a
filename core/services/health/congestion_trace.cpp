#include "core/services/health/congestion_trace.hpp"

#include <algorithm>
#include <bitset>
#include <map>
#include <unordered_map>

#include "core/fabric/discovery/changes.hpp"
#include "core/fabric/topology/link_speed.hpp"
#include "core/services/health/counter_reading.hpp"

namespace weft {
namespace {

using Seconds = std::chrono::duration<double>;

// A trace begins at a port that has waited for this share of its busy time, and goes on through
// those that have for a smaller one.
constexpr double congested_share = 1.0 / 3;
constexpr double held_share = 0.1;
/// A port explains another's waiting if it was busy for this share of the other's busy time. It is
/// well below 1, since the length of a tick is only assumed.
constexpr double explaining_share = 0.5;
/// Any link is asked for too much now and then. It matters from this share of the interval on.
constexpr double lasting_share = 0.05;

class CongestionTracer {
 public:
  CongestionTracer(const SubnetView& view, const CounterPoll& poll, const CounterPoll* last,
                   const HealthSettings& settings)
      : view_(view), topology_(view.topology()), poll_(poll), last_(last), settings_(settings) {}

  std::vector<CongestionRoot> run() && {
    std::vector<PortIndex> congested;
    for (const PortIndex port : topology_.port_indices()) {
      if (!waits(poll_.ports[port], port, held_share)) continue;
      held_[port];
      if (waits(poll_.ports[port], port, congested_share)) congested.push_back(port);
    }
    if (congested.empty()) return {};
    find_onward_ports();
    for (const PortIndex port : congested) trace(port);
    std::vector<CongestionRoot> found;
    for (auto& [port, root] : roots_) {
      const bool is_brief = root.cause == CongestionRoot::Cause::overloaded_link &&
                            root.longest_wait < lasting_share * root.time.interval;
      if (!is_brief) found.push_back(std::move(root));
    }
    return found;
  }

 private:
  /// A port that has waited.
  struct Held {
    /// The ports by which its packets leave the next switch.
    std::bitset<256> onward;
    bool is_visited = false;
    bool is_traced = false;
    /// Null if the trace has come to nothing.
    CongestionRoot* root = nullptr;
  };

  PortTime time_of(const PortSample& sample, PortIndex port) const {
    const double interval = Seconds(sample.interval).count();
    const double waiting =
        sample.increase[PortCounter::transmit_wait] * Seconds(settings_.wait_tick_ns).count();
    // With its data counter stuck, a port counts as having sent whenever it did not wait.
    if ((sample.saturated & bit_of(PortCounter::transmit_data)) != 0)
      return {std::max(interval - waiting, 0.0), waiting, interval};
    const double bits = 8.0 * bytes_per_data_unit * sample.increase[PortCounter::transmit_data];
    return {bits / 1e6 / std::max(active_speed(topology_, port).megabits(), 1U), waiting, interval};
  }
  PortTime time_of(PortIndex port) const { return time_of(poll_.ports[port], port); }

  bool waits(const PortSample& sample, PortIndex port, double share) const {
    // A port also waits while its link trains.
    if (sample.increase[PortCounter::transmit_wait] <= settings_.xmit_wait_threshold ||
        sample.increase[PortCounter::link_downed] > 0)
      return false;
    // A counter that has filled up shows only a part of the wait.
    if ((sample.saturated & bit_of(PortCounter::transmit_wait)) != 0) return true;
    const PortTime time = time_of(sample, port);
    return time.waiting >= share * time.busy();
  }

  SwitchIndex switch_beyond(PortIndex port) const {
    return view_.routes->graph->switch_of(topology_.port(topology_.port(port).peer).node);
  }

  /// One pass over the LFT of each switch that has a held port.
  void find_onward_ports() {
    const SwitchGraph& graph = *view_.routes->graph;
    const Lfts& tables = view_.routes->tables;
    for (const SwitchIndex at : graph.switches()) {
      std::array<std::pair<Held*, SwitchIndex>, 256> exits{};
      bool any = false;
      for (const auto& link : graph.links(at)) {
        const auto found = held_.find(graph.node(at).port(link.port));
        if (found == held_.end()) continue;
        exits[link.port] = {&found->second, link.to};
        any = true;
      }
      for (unsigned number = 1; any && number <= raw(tables.top()); ++number) {
        const auto lid = static_cast<Lid>(number);
        if (const auto [held, next] = exits[tables.port(at, lid)]; held != nullptr)
          held->onward.set(tables.port(next, lid));
      }
    }
    for (auto& [port, held] : held_) {
      if (!topology_.node_of(port).is_switch()) held.onward.set();
    }
  }

  /// Whether a port has waited in the last poll, at a time that falls into this sample of another.
  bool has_waited_during(PortIndex port, const PortSample& other) const {
    const PortIndex same =
        last_ == nullptr ? no_port : same_port(topology_, port, last_->topology());
    if (same == no_port) return false;
    const PortSample& earlier = last_->ports[same];
    return waits(earlier, port, held_share) &&
           earlier.time - (other.time - other.interval) > other.interval / readings_coincide;
  }

  /// The held port that this one waits for. Without one it is `no_port`, and `root` has been set.
  PortIndex step(PortIndex port, CongestionRoot*& root) {
    using enum CongestionRoot::Cause;
    if (switch_beyond(port) == no_switch) {
      root = &root_at(port, slow_receiver);
      return no_port;
    }
    const PortTime own = time_of(port);
    const PortIndex entry = topology_.port(port).peer;
    // The greatest time, and its port.
    std::pair<double, PortIndex> longest_held{held_share * own.waiting, no_port};
    std::pair<double, PortIndex> busiest{explaining_share * own.busy(), no_port};
    bool is_told = false;
    for (const PortIndex next : topology_.node_of(entry).ports()) {
      if (next == entry || topology_.port(next).peer == no_port ||
          !held_.at(port).onward[topology_.port(next).number])
        continue;
      const PortTime time = time_of(next);
      if (held_.contains(next)) longest_held = std::max(longest_held, {time.waiting, next});
      busiest = std::max(busiest, {time.busy(), next});
      is_told |= has_waited_during(next, poll_.ports[port]);
    }
    if (longest_held.second != no_port) return longest_held.second;
    if (!is_told) {
      root = busiest.second != no_port ? &root_at(busiest.second, overloaded_link)
                                       : &root_at(port, unexplained);
    }
    return no_port;
  }

  void trace(PortIndex first) {
    std::vector<PortIndex> path;
    CongestionRoot* root = nullptr;
    for (PortIndex port = first; port != no_port; port = step(port, root)) {
      Held& held = held_.at(port);
      if (held.is_visited) {
        root = held.is_traced ? held.root : &root_at(port, CongestionRoot::Cause::cycle);
        break;
      }
      held.is_visited = true;
      path.push_back(port);
    }
    for (const PortIndex port : path) {
      held_.at(port).is_traced = true;
      held_.at(port).root = root;
      if (root == nullptr || port == root->port) continue;
      root->victims.push_back(port);
      root->longest_wait = std::max(root->longest_wait, time_of(port).waiting);
    }
  }

  CongestionRoot& root_at(PortIndex port, CongestionRoot::Cause cause) {
    return roots_.try_emplace({port, cause}, CongestionRoot{cause, port, time_of(port)})
        .first->second;
  }

  const SubnetView& view_;
  const Topology& topology_;
  const CounterPoll& poll_;
  const CounterPoll* last_;
  const HealthSettings& settings_;
  std::unordered_map<PortIndex, Held> held_;
  std::map<std::pair<PortIndex, CongestionRoot::Cause>, CongestionRoot> roots_;
};

}  // namespace

std::vector<CongestionRoot> trace_congestion(const SubnetView& view, const CounterPoll& poll,
                                             const CounterPoll* last,
                                             const HealthSettings& settings) {
  return CongestionTracer(view, poll, last, settings).run();
}

}  // namespace weft
