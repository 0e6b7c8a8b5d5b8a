#include "actors/multicast.hpp"

#include "actors/dump_writer.hpp"
#include "actors/job_runner.hpp"
#include "actors/replicated_file.hpp"
#include "config/configuration.hpp"
#include "core/cluster/replication/takeover_state.hpp"
#include "core/services/multicast/multicast_router.hpp"
#include "core/stages/links/reregistration.hpp"
#include "messages/events/multicast.hpp"

namespace weft {
namespace {

/// Joins and leaves within this time, or during a write, share the next write.
constexpr std::chrono::milliseconds gathering_time{10};
constexpr std::chrono::seconds retry_time{1};
constexpr unsigned most_retries = 3;
constexpr const char* backbones_file = "weft-multicast-trees";

class Multicast {
 public:
  using Handle = MulticastActor;
  static constexpr const char* name = "multicast";

  Multicast(Handle::pointer self, const Services& services)
      : self_(self),
        events_(services.hub, name),
        jobs_(Handle(self), services.scheduler),
        dumps_(services.storage),
        backbones_(services, events_, backbones_file, parse_backbones, format_backbones) {}

  /// See `Pong`.
  std::uint64_t progress() const { return progress_; }

  Handle::behavior_type make_behavior() {
    return {
        [this](const SmpResults& results) {
          ++progress_;
          jobs_.absorb(results);
        },
        [this](const RunStage& order) { order.data.is_audit() ? audit(order) : program(order); },
        [this](const GroupUpdate& update) {
          if (update.epoch == epoch_) absorb(*update.news);
        },
        [this](const QueryMfts& query) {
          auto answer = has_view() ? router_.answer(*query.request) : std::nullopt;
          return MftAnswer{answer ? std::make_shared<SaAnswer>(std::move(*answer)) : nullptr};
        },
        [this](const Announcement& news) {
          if (std::exchange(epoch_, news.epoch) == news.epoch) return;
          abandon_writes();
          router_ = MulticastRouter();
        },
        [this](Tick tick) {
          if (tick.which == timer_ && has_view()) write();
        },
    };
  }

 private:
  bool has_view() const { return router_.view() != nullptr; }

  void program(const RunStage& order) {
    ++progress_;
    if (order.context.epoch != epoch_) return order.answer({.failed = true});
    context_ = order.context;
    const Options& options = context_.configuration->options;
    events_.set_generation(order.context.generation);
    abandon_writes();
    const bool begins = !has_view();
    if (begins) inherit(order);
    router_.set_view(std::make_shared<const SubnetView>(order.data.view), order.data.proof,
                     options.sa.use_mfttop, options.routing.allow_credit_loops);
    if (!begins && !order.data.settled &&
        (order.data.distrusts_tables || follows_another_sm(*order.data.topology)))
      router_.tables().doubt_all();
    switches_ = order.switches;
    sweep_ = order;
    write();
  }

  /// The blocks are read, and mended, between the writes for joins. The sweep does not wait.
  void audit(const RunStage& order) {
    ++progress_;
    if (has_view()) {
      for (const NodeIndex node : order.data.audited)
        router_.tables().doubt(order.data.view.topology().node(node).guid());
      write_after({});
    }
    order.answer({});
  }

  /// Called once the blocks are written, so that a top never uncovers what an earlier SM left.
  void tell_tops() {
    const MulticastTops before = std::exchange(tops_, router_.tables().tops());
    if (!sweep_ && tops_ == before) return;
    self_->send(switches_, SetMulticastTops{epoch_, router_.view()->subnet->topology, tops_,
                                            sweep_.has_value()});
  }

  void inherit(const RunStage& order) {
    const SweepContext& context = order.context;
    backbones_.take_over(context);
    router_.inherit(*backbones_,
                    order.data.on_trust && context.takeover->files.contains(backbones_file));
  }

  void absorb(const GroupNews& news) {
    for (const auto& [before, after] : news.edits) {
      if (after) {
        events_.publish(GroupChanged{after->mgid, after->mlid, after->members.size()});
      } else if (before) {
        events_.publish(GroupDeleted{before->mgid});
      }
    }
    router_.apply(news);
    if (has_view()) write_after(gathering_time);
  }

  void write_after(Duration delay) {
    if (!jobs_.is_idle()) {
      changed_meanwhile_ = true;
    } else if (!write_time_ || now(self_) + delay < *write_time_) {
      write_time_ = now(self_) + delay;
      self_->delayed_send(Handle(self_), delay, Tick{++timer_});
    }
  }

  void write() {
    write_time_.reset();
    const auto job = router_.program();
    publish_shortfalls();
    if (const StoredBackbones& built = router_.trees().stored(); built != *backbones_)
      backbones_.set(context_, built);
    if (const Options& options = context_.configuration->options; DumpWriter::is_wanted(options))
      dumps_.write(options, {multicast_dump(router_.tables().entries())});
    if (job) {
      jobs_.run(epoch_, job, [this](const JobSequence& done) { written(done.report()); });
    } else {
      tell_tops();
      answer_sweep({});
      if (router_.tables().has_unread()) write_after(gathering_time);
    }
  }

  void written(const JobReport& report) {
    if (report.sets > 0) events_.publish(MulticastTablesWritten{report.sets});
    failures_ = report.failures.empty() ? 0 : failures_ + 1;
    if (failures_ == most_retries + 1) {
      const Topology& topology = router_.view()->topology();
      for (const SmpFailure& failure : report.failures) {
        events_.publish(MulticastTableNotWritten{
            Place::of_node(topology, topology.port(failure.port).node), failure.cause});
      }
    }
    tell_tops();
    answer_sweep(report);
    if (std::exchange(changed_meanwhile_, false) ||
        (failures_ == 0 && router_.tables().has_unread()))
      write_after(gathering_time);
    if (failures_ > 0 && failures_ <= most_retries) write_after(retry_time);
  }

  /// Their blocks stay due.
  void abandon_writes() {
    jobs_.cancel_all();
    ++timer_;
    write_time_.reset();
    changed_meanwhile_ = false;
    answer_sweep({});
  }

  void answer_sweep(const JobReport& report) {
    if (const auto order = std::exchange(sweep_, std::nullopt)) order->answer({report});
  }

  /// The backbones of one SL fall short alike, and do so again in every sweep.
  void publish_shortfalls() {
    const SwitchGraph& graph = *router_.view()->routes->graph;
    for (const auto& [sl, unreached] : router_.trees().take_shortfalls()) {
      if (!shortfalls_told_.emplace(sl, unreached.size()).second) continue;
      if (unreached.empty()) {
        events_.publish(MulticastTreeUnproven{sl});
      } else {
        events_.publish(MulticastTreeIncomplete{
            sl, unreached.size(),
            Place::of_node(graph.topology(), graph.node_index(unreached[0]))});
      }
    }
    if (router_.trees().is_whole()) shortfalls_told_.clear();
  }

  Handle::pointer self_;
  Publisher events_;
  JobRunner jobs_;
  DumpWriter dumps_;
  ReplicatedFile<StoredBackbones> backbones_;
  /// That of the last sweep.
  SweepContext context_;

  Epoch epoch_ = not_master;
  MulticastRouter router_;
  SwitchInfoWriter switches_;
  /// Those that it was last told.
  MulticastTops tops_;

  std::optional<RunStage> sweep_;
  std::uint64_t progress_ = 0;
  std::optional<Instant> write_time_;
  std::uint64_t timer_ = 0;
  bool changed_meanwhile_ = false;
  /// The writes in a row in which a switch failed.
  unsigned failures_ = 0;
  std::set<std::pair<Sl, std::size_t>> shortfalls_told_;
};

}  // namespace

MulticastActor spawn_multicast(const Services& services) {
  return spawn_actor<Multicast>(services.system, services);
}

}  // namespace weft
