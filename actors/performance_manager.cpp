#include "actors/performance_manager.hpp"

#include <filesystem>

#include "actors/job_runner.hpp"
#include "actors/replicated_file.hpp"
#include "config/configuration.hpp"
#include "core/services/health/cabling_dates.hpp"
#include "core/services/health/counter_dump.hpp"
#include "core/services/health/health_monitor.hpp"
#include "core/services/health/judgement.hpp"
#include "messages/events/cabling.hpp"
#include "messages/events/fabric.hpp"
#include "messages/events/health.hpp"
#include "messages/events/sa.hpp"
#include "messages/health.hpp"

namespace weft {
namespace {

/// A poll is spread over its period in slices of at least this many ports, and this far apart.
constexpr std::size_t ports_in_a_slice = 256;
constexpr std::chrono::milliseconds least_slice_time{100};
/// Findings are told and stored this often at most, however many traps come.
constexpr std::chrono::seconds review_period{1};
constexpr std::size_t most_rises_told = 200;
/// Any other tick is that of the next slice or poll.
constexpr std::uint64_t review_tick = 0;

Finding::Site site_of(const Place& place) { return {place.description, place.guid, place.port}; }

class PerformanceManager {
 public:
  using Handle = HealthActor;
  static constexpr const char* name = "health";

  PerformanceManager(Handle::pointer self, const Services& services)
      : self_(self),
        events_(services.hub, name),
        jobs_(Handle(self), services.scheduler),
        storage_(services.storage),
        stored_(services, events_, "weft-health", parse_health_record, format_health_record) {
    caf::anon_send(services.hub, Subscribe{.subscriber = Handle(self),
                                           .least = Severity::verbose,
                                           .patience = usual_patience});
  }

  Handle::behavior_type make_behavior() {
    return {
        [this](const SmpResults& batch) {
          if (poller_) poller_->set_time(now(self_));
          jobs_.absorb(batch);
        },
        [this](const Announcement& news) { follow(news.published); },
        [this](const Traps& batch) {
          if (!published_) return;
          for (const Trap& trap : batch.traps)
            monitor_.take_trap(*published_->view->subnet, trap, storage_->date());
          plan_review();
        },
        [this](const EventBatch& batch) {
          for (const Event& event : batch.events) take(event);
          return Done{};
        },
        [this](InspectHealth request) { return inspect(request); },
        [this](Tick tick) {
          if (tick.which == review_tick) {
            is_review_due_ = false;
            review();
          } else if (tick.which == timer_) {
            poller_ ? open_slice() : begin_poll(true);
          }
        },
    };
  }

 private:
  const Options& options() const { return published_->context.configuration->options; }
  bool polls() const { return published_ && settings_.enabled && !options().sweep.once; }

  void follow(const std::shared_ptr<const PublishView>& published) {
    const auto before = std::exchange(published_, published);
    if (!published) return stop_polling();
    if (!before || before->context.epoch != published->context.epoch) take_over();
    const HealthSettings old = std::exchange(settings_, options().health);
    events_.set_generation(published->view->generation);
    monitor_.configure(settings_);
    if (!polls() || settings_.query_cpi != old.query_cpi) stop_polling();
    if (!polls()) return;
    if (poller_) poller_->address_by(published->view->subnet);
    if (!poller_ && !last_) return begin_poll(false);
    if (settings_.sweep_time_s != old.sweep_time_s) plan_next();
  }

  void take_over() {
    stop_polling();
    stored_.take_over(published_->context);
    monitor_ = HealthMonitor(*stored_);
    cabling_.inherit(stored_->cabling_since);
    if (monitor_.has_findings() || is_cabling_new_) plan_review();
  }

  void stop_polling() {
    jobs_.cancel_all();
    poller_.reset();
    last_.reset();
    agents_.clear();
    ++timer_;
  }

  void take(const Event& event) {
    const HealthFinding::Date date = storage_->date();
    if (const auto* fault = event.as<CablingFault>()) {
      cabling_.note_fault(fault->finding.text, date);
      is_cabling_new_ = true;
    } else if (const auto* mended = event.as<CablingMended>()) {
      cabling_.note_mended(mended->finding.text);
      is_cabling_new_ = true;
    } else if (const auto* lost = event.as<LinkLost>(); lost != nullptr && published_) {
      // Otherwise the link is under maintenance.
      if (lost->severity < Severity::warning) return;
      monitor_.take_link_down(published_->view->topology(), site_of(lost->port),
                              site_of(lost->peer), date);
    } else if (const auto* refusal = event.as<SaRequestRefused>()) {
      // Hosts are refused groups that nobody has made all the time, which is no warning.
      if (!published_ || refusal->attribute != "MCMemberRecord" || refusal->method != "Set" ||
          refusal->severity < Severity::warning)
        return;
      monitor_.take_refused_join(site_of(refusal->requester), refusal->reason, date);
    } else {
      return;
    }
    plan_review();
  }

  HealthState inspect(InspectHealth request) {
    if (!published_) return {};
    const std::uint64_t awaited = polls_ended_ + 1;
    if (request.poll && polls()) poller_ ? hurry() : begin_poll(false);
    review();
    return {last_, awaited, stored_->findings, stored_->cabling_since, stored_->last_errors};
  }

  void plan_review() {
    if (!std::exchange(is_review_due_, true))
      self_->delayed_send(Handle(self_), review_period, Tick{review_tick});
  }

  void review() {
    if (!published_) return;
    const HealthMonitor::News news = monitor_.review(*published_->view, storage_->date());
    if (std::exchange(is_cabling_new_, false) || news.has_changed) {
      HealthRecord record = monitor_.record();
      record.cabling_since = cabling_.dates();
      stored_.set(published_->context, std::move(record));
    }
    for (const HealthFinding& finding : news.cleared) events_.publish(FindingCleared{{finding}});
    for (const HealthFinding& finding : news.raised) events_.publish(FindingRaised{{finding}});
    if (monitor_.has_findings()) plan_review();
  }

  void begin_poll(bool is_spread) {
    began_ = now(self_);
    poller_ = std::make_shared<CounterPoller>(
        *published_->view, settings_, Sl{options().ports.sm_sl}, last_.get(), agents_, began_);
    const std::int64_t most_slices = is_spread ? settings_.sweep_time_s / least_slice_time : 1;
    slices_ = std::clamp<std::int64_t>(poller_->port_count() / ports_in_a_slice, 1, most_slices);
    slice_ = 0;
    open_slice();
  }

  void open_slice() {
    poller_->open(static_cast<double>(++slice_) / slices_);
    plan_next();
    read_on();
  }

  void hurry() {
    ++timer_;
    poller_->open_afresh();
    read_on();
  }

  /// Sets the timer for the next slice, or after the last for the next poll.
  void plan_next() {
    ++timer_;
    if (poller_ && poller_->is_all_open()) return;
    const Duration period = settings_.sweep_time_s;
    const Instant due = began_ + (poller_ ? period / slices_ * slice_ : period);
    self_->delayed_send(Handle(self_), std::max(due - now(self_), Duration{}), Tick{timer_});
  }

  void read_on() {
    // A job that is under way takes up what has been opened with its next results.
    if (!jobs_.is_idle()) return;
    jobs_.run(published_->context.epoch, std::shared_ptr(poller_), [this](CounterPoller& poller) {
      if (poller.is_all_open()) poller.follow_waits() ? read_on() : end_poll();
    });
  }

  void end_poll() {
    const auto poller = std::exchange(poller_, nullptr);
    poller->set_time(now(self_));
    const auto poll = poller->finish(++polls_ended_, storage_->date());
    monitor_.take_poll(poller->view(), *poll, last_.get(), agents_);
    last_ = poll;
    tell_rises(*poll);
    review();
    const std::size_t read = std::ranges::count_if(poll->ports, &PortSample::is_fresh);
    events_.publish(PollEnded{poll->number, read, poller->port_count() - read, poller->mads(),
                              std::chrono::duration<double>(poll->ended - poll->began).count()});
    if (!settings_.event_db_dump_file.empty()) dump(poll);
    plan_next();
  }

  void dump(const std::shared_ptr<const CounterPoll>& poll) const {
    const std::filesystem::path folder = options().files.dump_files_dir;
    const std::filesystem::path path = folder / settings_.event_db_dump_file;
    if (folder.empty() && path.is_relative()) return;
    const Storage::Content content = [poll](const auto& write) { dump_counters(*poll, write); };
    storage_->write(path.string(), content, Readers::everyone);
  }

  void tell_rises(const CounterPoll& poll) const {
    std::size_t told = 0;
    for (const PortIndex port : poll.topology().port_indices()) {
      const PortSample& sample = poll.ports[port];
      CounterBits which = 0;
      for (const PortCounter counter : all_port_counters) {
        if (settings_.log_errors && counts_errors(counter) && sample.increase[counter] > 0)
          which |= bit_of(counter);
      }
      if (settings_.xmit_wait_log &&
          sample.increase[PortCounter::transmit_wait] > settings_.xmit_wait_threshold)
        which |= bit_of(PortCounter::transmit_wait);
      if (which == 0) continue;
      events_.publish(
          CountersRose{Place::of_port(poll.topology(), port), rises_of(sample.increase, which)});
      if (++told == most_rises_told) return;
    }
  }

  Handle::pointer self_;
  Publisher events_;
  JobRunner jobs_;
  std::shared_ptr<Storage> storage_;
  ReplicatedFile<HealthRecord> stored_;
  /// Null unless this SM is master, and has routed the fabric.
  std::shared_ptr<const PublishView> published_;
  HealthSettings settings_;
  HealthMonitor monitor_;
  CablingDates cabling_;
  bool is_cabling_new_ = false;
  bool is_review_due_ = false;

  PerformanceAgents agents_;
  /// Null between two polls.
  std::shared_ptr<CounterPoller> poller_;
  std::shared_ptr<const CounterPoll> last_;
  std::uint64_t polls_ended_ = 0;
  Instant began_;
  /// How many slices the poll has, and how many of them are open.
  std::int64_t slices_ = 1;
  std::int64_t slice_ = 0;
  /// A tick with another number has been called off.
  std::uint64_t timer_ = review_tick + 1;
};

}  // namespace

HealthActor spawn_performance_manager(const Services& services) {
  return spawn_actor<PerformanceManager>(services.system, services);
}

}  // namespace weft
