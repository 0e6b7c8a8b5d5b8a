#include "messages/tenants.hpp"

#include <list>

#include "actors/stage.hpp"
#include "actors/storage.hpp"
#include "actors/tenant_copies.hpp"
#include "core/stages/partitions/pkey_survey.hpp"
#include "core/stages/partitions/pkey_tables.hpp"
#include "core/stages/partitions/tenant_file.hpp"
#include "messages/events/daemon.hpp"
#include "messages/events/tenants.hpp"
#include "messages/sweep.hpp"

namespace weft {
namespace {

constexpr const char* tenants_file = "weft-tenants";
constexpr std::size_t largest_tenants_file = 64 << 20;
/// For each of a change's three steps. One of UFM's clients waits for 10 s in all.
constexpr std::chrono::seconds step_patience{3};

/// Keeps the run-time partitions. A change is stored and replicated first, and only then given to
/// the sweep's actor, so that no port gets a key which the next master would not know of.
class TenantStore : public Stage<TenantsActor> {
 public:
  static constexpr const char* name = "tenants";

  TenantStore(Handle::pointer actor, const Services& services)
      : Stage(actor, services, name),
        storage_(services.storage),
        copies_(services.replicator, Handle(actor)) {
    load();
  }

  Handle::behavior_type make_behavior() {
    return {
        [this](const SmpResults& batch) { absorb(batch); },
        [this](const RunStage& request) { give_to_sweep(request); },
        [this](Announcement& news) {
          if (news.epoch != news_.epoch) begin_epoch();
          news_ = std::move(news);
          advance();
        },
        [this](const Note& note) {
          if (const TenantRecords taken = latest_.merge(copies_.take(note, latest_));
              !taken.empty()) {
            store_and_send(taken);
            commit(taken);
            overrule_edits(taken);
          }
          advance();
        },
        [this](EditTenants& request) {
          auto promise = self->make_response_promise<Promise<TenantsEdited>>();
          edits_.push_back({std::move(request), promise, news_.epoch, now(self) + step_patience});
          advance();
          return promise;
        },
        [this](InspectTenants) { return TenantsInForce{view()}; },
        [this](TenantsStored& stored) {
          for (Edit& edit : edits_) {
            if (edit.serial == stored.serial) edit.storage_fault = stored.fault;
          }
          advance();
        },
        [this](Tick) {
          has_alarm_ = false;
          advance();
        },
    };
  }

 private:
  enum class Step : std::uint8_t { waiting, committing, programming, answered };

  struct Edit {
    EditTenants request;
    Promise<TenantsEdited> promise;
    Epoch epoch = not_master;
    Instant deadline;
    Step step = Step::waiting;
    std::uint64_t serial = 0;
    /// Set once its write has ended, and empty if that has succeeded.
    std::optional<std::string> storage_fault;
    TenantsEdited result;
    /// Another master's version of the partition has replaced this one.
    bool is_overruled = false;
  };

  std::shared_ptr<const SubnetView> view() const {
    return news_.published ? news_.published->view : nullptr;
  }

  void load() {
    Diagnostics found;
    const auto text = storage_->read(tenants_file, largest_tenants_file, found).text;
    if (text) latest_.merge(parse_tenants(*text, found));
    committed_ = std::make_shared<const Tenants>(latest_);
    is_damaged_ = found.has_errors();
    if (text && is_damaged_) storage_->set_aside(tenants_file);
    for (Diagnostic each : found.all()) {
      if (!text) each.severity = Severity::warning;
      events.publish(FileDiagnostic{std::move(each)});
    }
  }

  void give_to_sweep(const RunStage& request) {
    begin(request.context);
    sweep_ = request.sweep;
    // To leave out a partition opens nothing. Only the loss of all would take the fabric down.
    if (!is_damaged_ || committed_->latest_stamp() != 0 || copies_.is_vouched_for())
      return request.answer(output());
    const auto is_unknown = [file = context.configuration->partitions](PKey key) {
      return file->find(key) == nullptr;
    };
    answer_after(request, std::make_shared<PKeySurvey>(request.data.topology, is_unknown),
                 [this](const PKeySurvey& survey) {
                   is_damaged_ = !survey.finding().empty();
                   return is_damaged_ ? refuse_to_lose(survey.finding()) : output();
                 });
  }

  StageResult output() {
    copies_.vouch();
    return {.output = [tenants = committed_](SweepData& data) {
      data.tenants = tenants;
      // A change may have come while the sweep explored.
      if (data.settled && tenants->latest_stamp() != 0 &&
          data.settled->pkeys->config().tenants != tenants)
        data.settled = nullptr;
    }};
  }

  StageResult refuse_to_lose(const std::string& evidence) const {
    events.publish(FileDiagnostic{
        {Severity::error,
         {.file = storage_->path_of(tenants_file)},
         "no partition can be read from this file, and one that it may hold is in force: " +
             evidence,
         "mend it or copy it from another member; to do without its partitions, delete it"}});
    return {.refusal = "to go on would take all run-time partitions from their ports",
            .failed = true,
            .is_fatal = true};
  }

  /// Stamps count up from the start of a spell as master. So a master that wakes from a pause
  /// cannot overrule the one that has replaced it.
  void begin_epoch() {
    const auto date = storage_->date().time_since_epoch();
    first_stamp_ = std::chrono::duration_cast<std::chrono::microseconds>(date).count();
  }

  void store_and_send(const TenantRecords& records) {
    copies_.send(records, ++serial_);
    storage_->write(
        tenants_file, [all = latest_.records()](const auto& put) { put(format_tenants(all)); },
        Readers::everyone);
  }

  void commit(const TenantRecords& records) {
    auto next = std::make_shared<Tenants>(*committed_);
    if (next->merge(records).empty()) return;
    committed_ = std::move(next);
    if (sweep_) caf::anon_send(sweep_, TenantsChanged{});
  }

  /// A member sends its own changes before it confirms one of ours, so none is missed.
  void overrule_edits(const TenantRecords& taken) {
    for (Edit& edit : edits_) {
      if (edit.step == Step::waiting) continue;
      const PKey key = edit.result.change.records.front()->pkey;
      for (const auto& record : taken) edit.is_overruled |= record->pkey == key;
    }
  }

  void advance() {
    for (Edit& edit : edits_) {
      if (edit.step == Step::waiting) try_to_apply(edit);
      if (edit.step == Step::committing) try_to_commit(edit);
      if (edit.step == Step::programming) try_to_end(edit);
    }
    std::erase_if(edits_, [](const Edit& edit) { return edit.step == Step::answered; });
    if (edits_.empty() || std::exchange(has_alarm_, true)) return;
    const Instant first = std::ranges::min(edits_ | std::views::transform(&Edit::deadline));
    self->delayed_send(Handle(self), first - now(self), Tick{});
  }

  bool is_overdue(const Edit& edit) const { return now(self) >= edit.deadline; }

  void enter(Edit& edit, Step step) const {
    edit.step = step;
    edit.deadline = now(self) + step_patience;
    if (step == Step::answered) edit.promise.deliver(std::move(edit.result));
  }

  void refuse(Edit& edit, std::string_view code, std::string cause) const {
    edit.result = {{std::move(cause), code}};
    enter(edit, Step::answered);
  }

  std::string name_of(Guid standby) const {
    const PortIndex port = view() ? view()->topology().find_end_port(standby) : no_port;
    return port == no_port ? fmt::format("{}", standby) : view()->topology().port_name(port);
  }

  /// In a cluster, the standbys that a takeover would lose the changes up to `serial` with.
  std::vector<Guid> awaited(std::uint64_t serial) const {
    return copies_.is_clustered() ? copies_.lacking(news_, serial) : std::vector<Guid>();
  }

  void try_to_apply(Edit& edit) {
    if (news_.epoch == not_master) return refuse(edit, "not_master", "this SM is not the master");
    // A standby that is out of touch may also have changes that this SM lacks.
    const std::vector<Guid> absent = awaited(overdue_serial_);
    if (view() && (absent.empty() || edit.request.dry_run)) return apply(edit);
    if (!is_overdue(edit)) return;
    if (!view())
      return refuse(edit, "not_ready", "the fabric has not been routed; `weft status` says why");
    refuse(edit, "not_ready",
           fmt::format("the standby on {} would not get the change, and a takeover would undo it; "
                       "mend its cluster link, upgrade it or stop it",
                       name_of(absent.front())));
  }

  void apply(Edit& edit) {
    edit.epoch = news_.epoch;
    edit.result.view = view();
    TenantChange& change = edit.result.change;
    change = plan_edit(latest_, edit.request.edit,
                       {*view()->subnet, *view()->pkeys,
                        news_.published->context.configuration->options.qos.enabled,
                        std::max(latest_.latest_stamp() + 1, first_stamp_)});
    if (!change.refusal.empty()) return enter(edit, Step::answered);
    for (const Guid standby :
         copies_.is_clustered() ? std::vector<Guid>() : copies_.lacking(news_, 0)) {
      change.warnings.push_back(fmt::format(
          "the standby on {} is in no cluster with this SM, so a takeover would undo all run-time "
          "partitions",
          name_of(standby)));
    }
    if (edit.request.dry_run) return enter(edit, Step::answered);
    if (change.differs) tell(edit.request, change);
    store_and_send(latest_.merge(change.records));
    edit.serial = serial_;
    storage_->when_written(tenants_file,
                           [actor = Handle(self), serial = serial_](const std::string& fault) {
                             caf::anon_send(actor, TenantsStored{serial, fault});
                           });
    enter(edit, Step::committing);
  }

  void tell(const EditTenants& request, const TenantChange& change) const {
    const Tenant& tenant = *change.records.front();
    const std::string group = tenant.ipoib
                                  ? fmt::format("IPoIB with an MTU of {} at {}",
                                                bytes_in(tenant.mtu), to_string(tenant.rate))
                                  : "no IPoIB";
    events.publish(PartitionChanged{
        request.author, to_string(request.edit.action), tenant.pkey, change.name, change.added,
        change.removed, tenant.is_deleted ? "" : fmt::format("SL {}, {}", tenant.sl, group)});
  }

  /// A change that cannot be stored or replicated is still put in force: it may take a key away.
  void try_to_commit(Edit& edit) {
    const std::vector<Guid> absent = awaited(edit.serial);
    if ((!edit.storage_fault || !absent.empty()) && !is_overdue(edit)) return;
    if (const std::string cause = edit.storage_fault.value_or("the disk does not answer");
        !cause.empty()) {
      edit.result.faults.push_back(
          fmt::format("cannot write {}: {}", printable(storage_->path_of(tenants_file)), cause));
    }
    for (const Guid standby : absent) {
      edit.result.faults.push_back(
          fmt::format("the standby on {} has not confirmed the change", name_of(standby)));
      overdue_serial_ = edit.serial;
    }
    commit(edit.result.change.records);
    enter(edit, Step::programming);
  }

  /// A new master's first view may take the tables on trust, and then knows none.
  static bool has_in_force(const SubnetView& view, const Tenant& tenant) {
    const auto& tenants = view.pkeys->config().tenants;
    const HeldKeys own = view.pkeys->held(view.topology().sm_port());
    return tenants && tenants->stamp_of(tenant.pkey) >= tenant.stamp &&
           (own.is_current || own.refused);
  }

  void try_to_end(Edit& edit) {
    if (edit.epoch != news_.epoch) {
      return refuse(edit, "not_ready",
                    "this SM has stopped being master, and the change may be lost; ask again");
    }
    if (edit.is_overruled)
      return refuse(edit, "not_ready", "another master has changed this partition too; ask again");
    TenantsEdited& result = edit.result;
    result.view = view();
    const Topology& topology = result.view->topology();
    if (has_in_force(*result.view, *result.change.records.front())) {
      result.owed = owed_ports(result.change.concerned, topology, *result.view->pkeys);
    } else if (is_overdue(edit)) {
      for (const Guid guid : result.change.concerned) {
        if (const PortIndex port = topology.find_end_port(guid); port != no_port)
          result.owed.push_back(port);
      }
    } else {
      return;
    }
    enter(edit, Step::answered);
  }

  std::shared_ptr<Storage> storage_;
  TenantCopies copies_;
  Announcement news_;
  /// Null before the first sweep, which then takes all changes so far.
  StageListener sweep_;
  /// With the changes that are still being stored and replicated.
  Tenants latest_;
  std::shared_ptr<const Tenants> committed_;
  /// The stored file was faulty, and the fabric has not yet shown that nothing is missing.
  bool is_damaged_ = false;
  std::uint64_t first_stamp_ = 0;
  /// Counts the changes that were stored and sent.
  std::uint64_t serial_ = 0;
  /// The last that a standby did not confirm in time.
  std::uint64_t overdue_serial_ = 0;
  /// Each has a thread that waits for it, so there are few.
  std::list<Edit> edits_;
  bool has_alarm_ = false;
};

const StageActorEntry<TenantStore> tenants_entry;

}  // namespace
}  // namespace weft
