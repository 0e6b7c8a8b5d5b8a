#include "core/services/health/counter_poller.hpp"

#include <algorithm>
#include <utility>

#include "core/fabric/discovery/changes.hpp"
#include "core/fabric/topology/aggregation_node.hpp"
#include "core/stages/partitions/local_pkeys.hpp"

namespace weft {
namespace {

constexpr std::size_t requests_in_a_turn = 4;
/// After so many in one poll an agent is left alone until the next.
constexpr std::uint8_t most_timeouts = 2;
constexpr std::uint8_t most_redirections = 3;
constexpr std::size_t most_departed = 100'000;
/// A clear on one port can hide a rise on another, so sums are not believed in one poll of so many.
constexpr std::uint64_t polls_between_full_reads = 8;
constexpr PortNumber all_ports = 0xff;

/// What a request carries with it.
struct PollTag {
  /// There are no more tasks than LIDs.
  std::uint16_t task;
  PortNumber port;
  std::uint8_t round;
  /// The counters that it clears, if it is a Set.
  CounterBits clears;
};

PortSample without_rates(const PortSample& sample) {
  return {.values = sample.values,
          .time = sample.time,
          .known = sample.known,
          .saturated = sample.saturated,
          .cleared = sample.cleared};
}

/// A host may name only its own LIDs. Otherwise its owner could have the SM send to any queue pair
/// of any partition, with any Q_Key.
bool may_redirect(const Subnet& subnet, const Node& node, Lid to) {
  // A LID of 0 asks for redirection by GID, which leads out of the subnet.
  if (!is_unicast(to)) return false;
  if (node.is_switch()) return true;
  const PortIndex owner = subnet.lids.owner(to);
  return owner != no_port && subnet.topology->node_of(owner).guid() == node.guid();
}

}  // namespace

CounterPoller::CounterPoller(SubnetView view, const HealthSettings& settings, Sl sl,
                             const CounterPoll* last, PerformanceAgents& agents, Instant now)
    : view_(std::move(view)),
      addresses_(view_.subnet),
      settings_(settings),
      sl_(sl),
      pkey_index_(local_pkey_index(view_, default_pkey).value_or(0)),
      agents_(agents),
      now_(now) {
  poll_->subnet = view_.subnet;
  poll_->began = now;
  poll_->ports.resize(topology().ports().size());
  if (last != nullptr) carry_over(*last);
  std::erase_if(agents_,
                [&](const auto& each) { return topology().find_end_port(each.first) == no_port; });
  for (const PortIndex port : topology().port_indices()) {
    if (topology().is_end_port(port) && view_.subnet->lids.of(port).assigned()) add_task(port);
  }
  std::uint64_t turn = last == nullptr ? 0 : last->number;
  for (Task& task : tasks_) {
    if (++turn % polls_between_full_reads == 0) task.agent->summed = 0;
  }
}

void CounterPoller::carry_over(const CounterPoll& last) {
  const Topology& before = last.topology();
  if (!settings_.rm_nodes) {
    std::ranges::copy_if(
        last.departed, std::back_inserter(poll_->departed),
        [&](const DepartedPort& port) { return topology().find_node(port.node) == no_node; });
  }
  for (const PortIndex port : before.port_indices()) {
    const PortSample& sample = last.ports[port];
    if (sample.known == 0) continue;
    const PortIndex same = &before == &topology() ? port : same_port(before, port, topology());
    if (same != no_port) {
      poll_->ports[same] = without_rates(sample);
    } else if (!settings_.rm_nodes && poll_->departed.size() < most_departed) {
      const Node& node = before.node_of(port);
      poll_->departed.push_back({node.guid(), node.label(), before.port(port).number,
                                 node.is_switch(), without_rates(sample)});
    }
  }
}

bool CounterPoller::is_polled(PortIndex port) const {
  return topology().port(port).peer != no_port;
}

void CounterPoller::add_task(PortIndex end_port) {
  const Port& port = topology().port(end_port);
  const Node& node = topology().node(port.node);
  if (!node.is_switch() && (settings_.ignore_cas || port.info.state != PortState::active ||
                            is_aggregation_node(topology(), port.node)))
    return;
  PerformanceAgent& agent = agents_[port.guid];
  // It may have restarted with other firmware.
  if (std::max(port.since, node.since) > agent.asked) agent.asked = 0;
  if (agent.asked == 0 || !settings_.redir) agent.redirection.reset();
  const PortIndex end = node.is_switch() ? node.port(node.info.port_count) + 1 : end_port + 1;
  tasks_.push_back({.end_port = end_port, .agent = &agent, .next = end, .end = end});
  if (!settings_.query_cpi) learn(tasks_.back(), CounterSupport::basic());
  for (PortIndex each = end_port; each < end; ++each) {
    if (!is_polled(each)) continue;
    ++port_count_;
    if (topology().port(each).since > agent.summed || poll_->ports[each].known == 0)
      agent.summed = 0;
  }
}

void CounterPoller::open(double share) {
  while (!is_all_open() && (share >= 1 || opened_ports_ < share * port_count_)) {
    Task& task = tasks_[opened_++];
    for (PortIndex port = task.end_port; port < task.end; ++port)
      opened_ports_ += is_polled(port) ? 1 : 0;
    begin(task);
  }
}

void CounterPoller::open_afresh() {
  for (Task& task : std::span(tasks_).first(opened_)) begin(task);
  open(1);
}

bool CounterPoller::follow_waits() {
  bool any = false;
  for (const PortIndex port : topology().port_indices()) {
    const PortSample& sample = poll_->ports[port];
    if (sample.increase[PortCounter::transmit_wait] <= settings_.xmit_wait_threshold) continue;
    const PortIndex peer = topology().port(port).peer;
    const PortSample& beyond = poll_->ports[peer];
    if (!topology().node_of(peer).is_switch() || !beyond.is_fresh ||
        sample.time - beyond.time <= sample.interval / readings_coincide)
      continue;
    Task& task =
        *std::ranges::lower_bound(tasks_, topology().end_port_of(peer), {}, &Task::end_port);
    if (std::exchange(task.is_followed, true)) continue;
    begin(task);
    any = true;
  }
  return any;
}

void CounterPoller::begin(Task& task) {
  ++task.round;
  task.sums = Sums::unasked;
  read_ports(task);
}

void CounterPoller::read_ports(Task& task) {
  task.next = task.end_port;
  task.unread = std::ranges::count_if(std::views::iota(task.end_port, task.end),
                                      [this](PortIndex port) { return is_polled(port); });
  task.is_half_asked = false;
  task.half_read = no_port;
  if (!std::exchange(task.is_queued, true)) turns_.push_back(&task);
}

void CounterPoller::produce(std::vector<MadRequest>& requests, std::size_t room) {
  const std::size_t window = std::max(settings_.max_outstanding_queries, 1U);
  const std::size_t before = requests.size();
  const std::size_t limit = before + std::min(room, window - outstanding_);
  for (; !clears_.empty() && requests.size() < limit; clears_.pop_front()) {
    const auto& [task, port, counters] = clears_.front();
    ask(requests, *task, PerformanceAttribute::port_counters, port, counters);
  }
  while (!turns_.empty() && requests.size() < limit) {
    Task& task = *turns_.front();
    turns_.pop_front();
    take_turn(task, requests, std::min(limit, requests.size() + requests_in_a_turn));
    task.is_queued = task.next < task.end;
    if (task.is_queued) turns_.push_back(&task);
  }
  outstanding_ += requests.size() - before;
  mads_ += requests.size() - before;
}

void CounterPoller::take_turn(Task& task, std::vector<MadRequest>& requests, std::size_t limit) {
  using enum PerformanceAttribute;
  if (task.next < task.end && task.agent->asked == 0) {
    // Its answer begins the task again.
    ask(requests, task, class_port_info, task.end_port);
    return give_up(task);
  }
  const CounterSupport support = task.agent->support;
  if (task.next < task.end && task.sums == Sums::unasked && task.agent->has_sums &&
      support.wide != 0 && support.narrow() != 0) {
    // While its sums stand still, no port has news in PortCounters. The answer goes on with them.
    ask(requests, task, port_counters, task.end_port);
    return give_up(task);
  }
  const bool needs_both = support.narrow() != 0 && task.sums != Sums::unchanged;
  while (task.next < task.end && requests.size() < limit) {
    const PortIndex port = task.next;
    const bool is_wide = support.wide != 0 && !task.is_half_asked;
    task.is_half_asked = is_polled(port) && is_wide && needs_both;
    if (!task.is_half_asked) ++task.next;
    if (is_polled(port))
      ask(requests, task, is_wide ? extended_port_counters : port_counters, port);
  }
}

void CounterPoller::ask(std::vector<MadRequest>& requests, Task& task,
                        PerformanceAttribute attribute, PortIndex port, CounterBits clears) {
  const PortIndex now_at =
      addresses_ == view_.subnet
          ? task.end_port
          : addresses_->topology->find_end_port(topology().port(task.end_port).guid);
  if (now_at == no_port || !addresses_->lids.of(now_at).assigned()) return give_up(task);
  const PortNumber number = topology().port(port).number;
  PerformanceMad mad{.header = {.base_version = 1,
                                .management_class = performance_class,
                                .class_version = 1,
                                .method = clears == 0 ? Method::get : Method::set,
                                .attribute = raw(attribute)}};
  if (attribute != PerformanceAttribute::class_port_info)
    encode(counter_request(number == 0 ? all_ports : number, clears), mad.data);
  const PollTag tag{static_cast<std::uint16_t>(&task - tasks_.data()), number, task.round, clears};
  MadRequest& request = requests.emplace_back(MadRequest{.node = topology().node_of(port).guid(),
                                                         .lid = addresses_->lids.of(now_at).base,
                                                         .sl = sl_,
                                                         .pkey_index = pkey_index_,
                                                         .mad = std::bit_cast<MadBytes>(mad),
                                                         .tag = std::bit_cast<std::uint64_t>(tag)});
  if (const auto& to = task.agent->redirection) {
    request.lid = to->lid;
    request.sl = to->sl;
    request.pkey_index = local_pkey_index(view_, to->pkey).value_or(pkey_index_);
    request.queue_pair = to->queue_pair;
    request.qkey = to->qkey;
  }
}

void CounterPoller::absorb(const MadResult& result) {
  --outstanding_;
  const auto tag = std::bit_cast<PollTag>(result.tag);
  const auto answer = decode<PerformanceMad>(result.mad);
  Task& task = tasks_[tag.task];
  const PortIndex port = topology().node_of(task.end_port).port(tag.port);
  if (tag.clears != 0) {
    if (result.ok()) poll_->ports[port].cleared |= tag.clears;
    return;
  }
  if (tag.round != task.round) return;
  const PerformanceAttribute attribute{answer.header.attribute.value()};
  const bool is_of_sums = attribute == PerformanceAttribute::port_counters && tag.port == 0;
  if (!result.ok() && result.outcome != SmpOutcome::rejected) {
    if (is_of_sums) take_sums(task, result);
    return miss(task);
  }
  task.has_answered = true;
  if ((result.status & mad_status::redirect) != 0)
    return redirect(task, decode<PerformanceClass>(answer.data));
  if (attribute == PerformanceAttribute::class_port_info) {
    const auto info = decode<PerformanceClass>(answer.data);
    learn(task, result.ok() ? CounterSupport::of(info) : CounterSupport::basic());
    task.agent->has_sums =
        tag.port == 0 && (info.capabilities & PerformanceClass::all_port_select) != 0;
    begin(task);
  } else if (is_of_sums) {
    take_sums(task, result);
  } else if (result.ok()) {
    take_counters(task, port, answer);
  } else if (attribute == PerformanceAttribute::extended_port_counters &&
             result.status != mad_status::invalid_value) {
    // It lacks what it has advertised.
    learn(task, {task.agent->support.known});
    begin(task);
  }
}

void CounterPoller::miss(Task& task) {
  // The agent's own address says where it has moved to.
  if (std::exchange(task.agent->redirection, std::nullopt) && task.timeouts++ == 0)
    return begin(task);
  if (++task.timeouts >= most_timeouts) give_up(task);
}

void CounterPoller::redirect(Task& task, const PerformanceClass& info) {
  if (!settings_.redir || info.redirect_queue_pair == 0 || task.redirections == most_redirections ||
      !may_redirect(*addresses_, topology().node_of(task.end_port), info.redirect_lid))
    return give_up(task);
  ++task.redirections;
  task.agent->redirection = {info.redirect_lid, info.redirect_sl(), info.redirect_pkey,
                             info.redirect_queue_pair, info.redirect_qkey};
  begin(task);
}

void CounterPoller::learn(Task& task, CounterSupport support) {
  task.agent->asked = view_.generation;
  task.agent->summed = 0;
  if (std::exchange(task.agent->support, support) == support) return;
  // Counters of another width cannot be compared with the last ones.
  for (PortIndex port = task.end_port; port < task.end; ++port) poll_->ports[port] = {};
}

void CounterPoller::take_sums(Task& task, const MadResult& result) {
  PerformanceAgent& agent = *task.agent;
  CounterValues sums{};
  read_counters(decode<BasicCounters>(decode<PerformanceMad>(result.mad).data),
                agent.support.narrow(), sums);
  // A sum that is nearly full may stop, or have a counter in it that Weft is about to clear.
  if (!result.ok() || nearly_saturated(sums, agent.support) != 0) {
    task.sums = Sums::unknown;
  } else {
    task.sums = agent.summed != 0 && sums == agent.sums ? Sums::unchanged : Sums::changed;
  }
  if (task.sums != Sums::unchanged) agent.summed = 0;
  agent.sums = sums;
  agent.has_sums = result.outcome != SmpOutcome::rejected;
  read_ports(task);
}

void CounterPoller::take_counters(Task& task, PortIndex port, const PerformanceMad& answer) {
  const CounterSupport support = task.agent->support;
  if (answer.header.attribute == raw(PerformanceAttribute::extended_port_counters)) {
    task.values = poll_->ports[port].values;
    read_counters(decode<WideCounters>(answer.data), support.wide, task.values);
    task.half_read = port;
    if (support.narrow() != 0 && task.sums != Sums::unchanged) return;
  } else {
    if (support.wide != 0 && task.half_read != port) return;
    read_counters(decode<BasicCounters>(answer.data), support.narrow(), task.values);
  }
  take_reading(poll_->ports[port], task.values, support, now_);
  if (--task.unread == 0 && task.sums == Sums::changed) task.agent->summed = view_.generation;
  if (!settings_.clear_saturated) return;
  if (const CounterBits full = nearly_saturated(task.values, support); full != 0)
    clears_.push_back({&task, port, full});
}

std::shared_ptr<const CounterPoll> CounterPoller::finish(
    std::uint64_t number, std::chrono::system_clock::time_point date) {
  for (const Task& task : tasks_) {
    const bool is_silent = !task.has_answered && task.timeouts > 0;
    task.agent->silent_polls = is_silent ? task.agent->silent_polls + 1 : 0;
  }
  poll_->number = number;
  poll_->ended = now_;
  poll_->date = date;
  return std::move(poll_);
}

}  // namespace weft
