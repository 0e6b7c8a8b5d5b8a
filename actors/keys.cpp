// The owner of M_Keys. A port gets a key only once a restart or a takeover would find that key.

#include "messages/events/keys.hpp"

#include "actors/cache_folder.hpp"
#include "actors/stage.hpp"
#include "config/cache_files.hpp"
#include "core/cluster/replication/takeover_state.hpp"
#include "messages/events/daemon.hpp"
#include "messages/inspection.hpp"
#include "messages/sweep.hpp"

namespace weft {
namespace {

/// How long a sweep waits for keys to be stored. It then goes on without them.
constexpr std::chrono::milliseconds longest_key_wait{500};
constexpr std::chrono::milliseconds first_key_look{1};
constexpr std::chrono::milliseconds slowest_key_look{250};
constexpr const char* cabling_file = "neighbors";

class Keys : public Stage<KeysActor> {
 public:
  static constexpr const char* name = "keys";

  Keys(Handle::pointer actor, const Services& services)
      : Stage(actor, services, name),
        storage_(services.storage),
        scheduler_(services.scheduler),
        cluster_(services.replicator),
        cache_(storage_, events),
        reads_(Handle(actor), scheduler_),
        held_(cache_.load("guid2mkey", parse_guid2mkey)) {
    const MKey own = MKey::of(services.configuration->options.ports);
    const auto stored = cache_.load(keys_file, KeyHistory::parse);
    stored_ = stored.value_or(KeyHistory());
    history_ = stored.value_or(KeyHistory(own));
    history_.add(own);
    if (history_.is_in_use()) load_cabling();
    // After a restart of this actor, what it has loaded may still be on its way to the disk.
    awaits_cabling_ = storage_->is_pending(cabling_file);
  }

  Handle::behavior_type make_behavior() {
    if (cluster_) self->send(cluster_, FollowKeys{Handle(self)});
    return {
        [this](const SmpResults& batch) { reads_.absorb(batch); },
        [this](const RunStage& request) {
          request.stage == "keys" ? choose(request) : record(request);
        },
        [this](KeyUsers& users) {
          users_ = std::move(users);
          told_ = {};
          spread();
        },
        [this](const Reconfigure& change) {
          history_.add(MKey::of(change.configuration->options.ports));
          if (history_.is_in_use()) load_cabling();
          spread();
        },
        [this](const KeysCopied& copy) {
          adopt(copy.files);
          spread();
        },
        [this](const ReadDevices& request) {
          auto promise = self->make_response_promise<Promise<Done>>();
          reads_.run(not_master, request.job,
                     [promise](const SmpJob&) mutable { promise.deliver(Done{}); });
          return promise;
        },
        [this](Tick tick) {
          if (is_pending(tick.which)) look();
        },
    };
  }

 private:
  /// Keys and cabling on their way to the disk and to the standbys.
  struct Pending {
    MKey key;
    std::uint64_t number = 0;
    Instant since;
    /// The sweep that waits for them.
    std::optional<RunStage> request;
    /// How far a standby's copy must have got.
    std::optional<Watermark> mark;
    std::string obstacle = "they are still being stored";
  };

  bool is_pending(std::uint64_t number) const { return pending_ && pending_->number == number; }
  bool needs_cabling() const { return std::ranges::any_of(history_.all(), &MKey::is_per_port); }

  /// Stores and replicates a new history, and tells those that send SMPs.
  void spread() {
    if (std::exchange(stored_, history_) != history_)
      cache_.store(keys_file, history_.format(), Readers::owner);
    if (users_.sweep && (told_.history != history_ || told_.cabling != cabling_)) {
      told_ = {history_, cabling_};
      self->send(scheduler_, told_);
      self->send(users_.stages.election, told_);
      self->send(users_.stages.discovery, told_);
    }
  }

  void replicate_keys() {
    if (!cluster_ || !history_.is_in_use()) return;
    const auto cabling = needs_cabling() ? cabling_ : nullptr;
    if (replicated_.history == history_ && replicated_.cabling == cabling) return;
    StateChanges changes;
    if (cabling && cabling != replicated_.cabling) {
      const std::string text = format_neighbors(*cabling);
      cabling_digest_ = std::hash<std::string>()(text);
      changes = file_changes(cabling_file, text);
    }
    // A standby watches this file alone, so it must change with the other.
    const std::string text = fmt::format("{}# cabling {:x}\n", history_.format(), cabling_digest_);
    changes.records.push_back(file_changes(keys_file, text).records.front());
    replicated_ = {history_, cabling};
    self->request(cluster_, longest_request, Journal{context.epoch, std::move(changes)})
        .then([this](Journaled) { --journals_; }, [this](const caf::error&) { --journals_; });
    ++journals_;
  }

  void adopt(const std::map<std::string, std::string>& files) {
    Diagnostics diagnostics;
    const auto text_of = [&](const std::string& file) {
      return SourceText("the master's " + file, files.at(file));
    };
    if (!files.contains(keys_file)) return;
    if (!history_.is_in_use()) load_cabling();
    if (const auto masters = KeyHistory::parse(text_of(keys_file), diagnostics))
      history_.adopt(*masters);
    if (files.contains(cabling_file))
      add_cables(parse_neighbors(text_of(cabling_file), diagnostics));
    cache_.warn(diagnostics);
  }

  /// The operator may have added lines, or copied the master's file.
  void load_cabling() {
    Neighbors cables = cache_.load(cabling_file, parse_neighbors);
    cables.insert(cabling_->begin(), cabling_->end());
    if (cables != *cabling_) cabling_ = std::make_shared<const Neighbors>(std::move(cables));
  }

  /// Returns whether any is new.
  bool add_cables(Neighbors cables) {
    std::erase_if(cables, [this](const auto& cable) {
      const auto known = cabling_->find(cable.first);
      return known != cabling_->end() && known->second == cable.second;
    });
    if (cables.empty()) return false;
    cables.insert(cabling_->begin(), cabling_->end());
    cabling_ = std::make_shared<const Neighbors>(std::move(cables));
    cache_.store(cabling_file, format_neighbors(*cabling_), Readers::owner);
    return true;
  }

  bool add_new_links(const Topology& topology) {
    const Generation seen = std::exchange(cabling_seen_, context.generation);
    Neighbors cables;
    for (const Port& port : topology.ports()) {
      if (port.peer != no_port && (port.since > seen || seen == 0))
        cables.emplace(PortId::of(port), PortId::of(topology.port(port.peer)));
    }
    return add_cables(std::move(cables));
  }

  void choose(const RunStage& request) {
    if (begin(request.context)) {
      pending_.reset();
      replicated_ = {};
      cabling_seen_ = 0;
      if (context.takeover) adopt(context.takeover->files);
    }
    const MKey wanted = MKey::of(options().ports);
    history_.add(wanted);
    const bool has_new_cables = history_.is_in_use() && add_new_links(*request.data.topology);
    awaits_cabling_ = needs_cabling() && (awaits_cabling_ || has_new_cables);
    spread();
    replicate_keys();
    if (wanted == history_.given() && !awaits_cabling_) {
      pending_.reset();
    } else if (!pending_ || pending_->key != wanted || has_new_cables) {
      pending_ = Pending{wanted, ++last_pending_, now(self), request};
      return look();
    }
    if (pending_) pending_->request.reset();
    grant(request);
  }

  /// Finds out whether what is pending has arrived everywhere.
  void look() {
    for (const char* file : {keys_file, cabling_file}) {
      if (storage_->is_pending(file))
        return look_again(fmt::format("{} has not been written", storage_->path_of(file)));
    }
    if (!cluster_) return confirm();
    if (journals_ > 0 || !users_.sweep) return look_again("the standbys have not been told");
    const std::uint64_t number = pending_->number;
    self->request(users_.stages.election, longest_request, AskMembers{})
        .then(
            [this, number](const Members& known) {
              if (is_pending(number)) look_at(known.members);
            },
            [this, number](const caf::error&) {
              if (is_pending(number)) look_again("the standbys are not known");
            });
  }

  void look_at(std::span<const MemberStatus> members) {
    const MemberStatus& own = members.front();
    if (own.standing.role != SmState::master) return pending_.reset();
    if (!pending_->mark) pending_->mark = own.mark;
    for (const MemberStatus& other : members.subspan(1)) {
      // One that has stepped aside shows itself as not active, and would still take over.
      const bool may_take_over = other.standing.role != SmState::not_active ||
                                 (other.is_connected && other.standing.leader == own.standing.port);
      if (may_take_over && !other.mark.covers(*pending_->mark)) {
        return look_again(
            fmt::format("the SM on port {} has no copy; mend its cluster link, or "
                        "stop it",
                        other.standing.port));
      }
    }
    confirm();
  }

  void look_again(std::string obstacle) {
    pending_->obstacle = std::move(obstacle);
    const Duration waited = now(self) - pending_->since;
    if (waited >= longest_key_wait && pending_->request)
      grant(*std::exchange(pending_->request, std::nullopt));
    self->delayed_send(Handle(self),
                       std::clamp<Duration>(waited / 4, first_key_look, slowest_key_look),
                       Tick{pending_->number});
  }

  void confirm() {
    const Pending done = *std::exchange(pending_, std::nullopt);
    if (done.key != history_.given()) begin_rotation(done.key);
    awaits_cabling_ = false;
    done.request ? grant(*done.request) : caf::anon_send(users_.sweep, SweepNow{});
  }

  void begin_rotation(MKey key) {
    if (key.is_per_port && history_.given() == MKey{key.value}) {
      events.publish(
          FileDiagnostic{{Severity::warning,
                          {},
                          "m_key_per_port derives the keys from an m_key that every port has held",
                          "give m_key a new value, and reload"}});
    }
    history_.give(key);
    is_rotating_ = true;
    spread();
    replicate_keys();
    events.publish(KeyRotation{false});
  }

  void grant(const RunStage& request) const {
    PortSettings settings = options().ports;
    settings.m_key = history_.given().value;
    settings.m_key_per_port = history_.given().is_per_port;
    settings.new_ports_stay_readable = awaits_cabling_ && settings.m_key_per_port;
    StageResult result{.output = [settings](SweepData& data) { data.port_settings = settings; }};
    if (pending_) {
      result.refusal = fmt::format("{}, since {}",
                                   pending_->key == history_.given()
                                       ? "new ports have M_Key protection level 1 for now"
                                       : "ports keep the old M_Key for now",
                                   pending_->obstacle);
    }
    request.answer(std::move(result));
  }

  void record(const RunStage& request) {
    const MKey given = MKey::of(request.data.port_settings);
    if (history_.is_in_use() || !held_.empty()) {
      const bool all_have_it = store_held(given, *request.data.view.subnet, request.data.report);
      if (all_have_it && given == MKey::of(options().ports) && given == history_.given()) {
        history_.retire();
        if (std::exchange(is_rotating_, false)) events.publish(KeyRotation{true});
        spread();
        replicate_keys();
      }
    }
    request.answer({});
  }

  /// Returns whether every end port has confirmed its key.
  bool store_held(MKey given, const Subnet& subnet, const JobReport& report) {
    std::set<PortIndex> failed;
    for (const SmpFailure& failure : report.failures) {
      if (subnet.topology->is_end_port(failure.port)) failed.insert(failure.port);
    }
    bool changed = false;
    for (const PortIndex index : subnet.topology->port_indices()) {
      if (!subnet.lids.of(index).assigned() || failed.contains(index)) continue;
      const Port& port = subnet.topology->port(index);
      const std::uint64_t shown = port.info.m_key;
      const std::uint64_t key = shown != 0 ? shown : given.for_port(port.guid);
      changed |= std::exchange(held_[port.guid], key) != key;
    }
    if (changed) cache_.store("guid2mkey", format_guid2mkey(held_), Readers::owner);
    return failed.empty();
  }

  std::shared_ptr<Storage> storage_;
  SchedulerActor scheduler_;
  /// Null outside a cluster.
  ReplicatorActor cluster_;
  CacheFolder cache_;
  /// Apart from the stage's jobs, which each sweep cancels.
  JobRunner reads_;
  KeyUsers users_;

  KeyHistory history_;
  std::shared_ptr<const Neighbors> cabling_ = std::make_shared<const Neighbors>();
  PortKeys held_;
  /// What the disk, the other actors and the standbys were last given.
  KeyHistory stored_;
  KeysKnown told_;
  KeysKnown replicated_;
  std::size_t cabling_digest_ = 0;
  /// The changes that the replicator has yet to take.
  unsigned journals_ = 0;
  /// The last sweep whose links are in `cabling_`.
  Generation cabling_seen_ = 0;

  std::optional<Pending> pending_;
  std::uint64_t last_pending_ = 0;
  bool awaits_cabling_ = false;
  bool is_rotating_ = false;
};

const StageActorEntry<Keys> keys_entry;

}  // namespace
}  // namespace weft
