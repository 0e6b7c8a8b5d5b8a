#include "actors/cache_folder.hpp"
#include "actors/stage.hpp"
#include "config/cache_files.hpp"
#include "core/cluster/replication/takeover_state.hpp"
#include "core/fabric/discovery/changes.hpp"
#include "core/stages/partitions/pkey_job.hpp"
#include "core/stages/partitions/pkey_survey.hpp"
#include "core/stages/partitions/tenants.hpp"
#include "core/sweep/repartition.hpp"
#include "core/sweep/stage_results.hpp"
#include "messages/events/daemon.hpp"
#include "messages/events/sweep.hpp"

namespace weft {
namespace {

bool carries_traffic(const Topology& topology) {
  return std::ranges::any_of(topology.ports(), [](const Port& port) {
    return port.peer != no_port && port.info.state == PortState::active;
  });
}

class Addressing : public Stage<StageActor> {
 public:
  static constexpr const char* name = "addressing";

  Addressing(Handle::pointer actor, const Services& services)
      : Stage(actor, services, name),
        cache_(services.storage, events),
        stored_partitions_(cache_.load("weft-partitions", parse_partitions_note)) {}

  Handle::behavior_type make_behavior() {
    return {
        [this](const SmpResults& batch) { absorb(batch); },
        [this](const RunStage& request) {
          take_up(request.context);
          if (request.stage == "addressing") return address(request);
          if (request.stage == "repartition") return request.answer(repartition(request.data));
          request.data.is_audit() ? audit(request) : program(request);
        },
    };
  }

 private:
  void take_up(const SweepContext& next) {
    if (!begin(next)) return;
    shadow_.forget_all();
    taking_over_ = true;
  }

  /// Without a partition file every port becomes a full member, so nothing is written before it is
  /// known that no partitions were in force.
  void address(const RunStage& request) {
    const Configuration& configuration = *context.configuration;
    if (!taking_over_ || configuration.partitions->source || request.data.on_trust)
      return request.answer(assign(request.data));
    if (stored_partitions_)
      return request.answer(refuse_to_open("the last run on this host had them"));
    if (!carries_traffic(*request.data.topology)) return request.answer(assign(request.data));
    const auto is_of_a_file = [tenants = request.data.tenants](PKey key) {
      return key != full_member_of(default_pkey) && tenants->stamp_of(key) == 0;
    };
    answer_after(request, std::make_shared<PKeySurvey>(request.data.topology, is_of_a_file),
                 [this, data = request.data](const PKeySurvey& survey) {
                   return survey.finding().empty() ? assign(data)
                                                   : refuse_to_open(survey.finding());
                 });
  }

  StageResult refuse_to_open(const std::string& evidence) const {
    events.publish(FileDiagnostic{
        {Severity::error,
         {.file = options().files.partition_config_file},
         "the partition file is missing or empty, but partitions were in force: " + evidence,
         "name the file with -P; to open the fabric, write in it: Default=0x7fff, ipoib : "
         "ALL=full;"}});
    return {.refusal = "to run without a partition file would open the partitions",
            .failed = true,
            .is_fatal = true};
  }

  StageResult assign(const SweepData& data) {
    const Topology& topology = *data.topology;
    const SubnetView* const settled = data.settled.get();
    if (settled != nullptr && &settled->pkeys->config() == merged_.get() &&
        merged_file_ == context.configuration->partitions &&
        differ_only_between_switches(settled->topology(), topology)) {
      return addresses_chosen({settled->subnet->lids}, topology, settled->pkeys,
                              context.configuration->policy);
    }
    const bool has_partitions = restricts(*context.configuration->partitions);
    if (std::exchange(stored_partitions_, has_partitions) != has_partitions)
      cache_.store("weft-partitions", format_partitions_note(has_partitions), Readers::everyone);
    const bool taking_over = std::exchange(taking_over_, false);
    LidAssignment given =
        assign_lids(topology, options().addresses, precedence_for(data, taking_over), book_,
                    settled != nullptr ? settled->subnet.get() : nullptr);
    if (taking_over || given.book_changed) replicate([this] { return lid_changes(book_); });
    if (!given.shortage.empty() && !carries_traffic(topology))
      return {.refusal = given.shortage, .failed = true};
    if (given.book_changed || (taking_over && context.takeover)) {
      cache_.store("guid2lid", format_guid2lid(book_), Readers::everyone);
      const auto renumbered = std::ranges::count_if(topology.port_indices(), [&](PortIndex port) {
        const LidRange lids = given.lids.of(port);
        return lids.assigned() && lids.base != topology.port(port).info.lid.value();
      });
      events.publish(LidsGiven{static_cast<std::uint64_t>(renumbered), given.lids.top()});
    }

    return addresses_chosen(std::move(given), topology, choose_pkeys(data),
                            context.configuration->policy);
  }

  StageResult repartition(const SweepData& data) {
    return repartitioned(data.view, choose_pkeys(data), context.configuration->policy);
  }

  std::shared_ptr<const PKeyTables> choose_pkeys(const SweepData& data) {
    const auto& file = context.configuration->partitions;
    // The SA tells by their address that the partitions are new.
    if (file != merged_file_ || data.tenants != merged_tenants_) {
      merged_ = with_tenants(file, data.tenants, options().qos.enabled);
      merged_file_ = file;
      merged_tenants_ = data.tenants;
      tell_new_conflicts();
    }
    const auto changed = data.settled && &data.settled->pkeys->config() == merged_.get()
                             ? changes_in_place(data.settled->topology(), *data.topology)
                             : std::nullopt;
    auto pkeys = std::make_shared<const PKeyTables>(
        changed ? data.settled->pkeys->revised(*data.topology, *changed)
                : PKeyTables(*data.topology, merged_, options().partitions));
    tell_new_overflows(*pkeys, *data.topology);
    return pkeys;
  }

  /// A reload refuses them, but a start must not.
  void tell_new_conflicts() {
    Diagnostics found;
    check_against_tenants(*merged_file_, *merged_, found);
    if (std::string text = found.to_string(); std::exchange(conflicts_, text) == text) return;
    for (const Diagnostic& each : found.all()) events.publish(FileDiagnostic{each});
  }

  /// A new master reads `guid2lid` first, which another may have written meanwhile.
  LidPrecedence precedence_for(const SweepData& data, bool taking_over) {
    if (data.afresh) return LidPrecedence::neither;
    if (!taking_over) return LidPrecedence::book;
    LidBook stored = context.takeover ? context.takeover->lids : LidBook{};
    const bool is_needed = book_.empty() && stored.empty() && carries_traffic(*data.topology);
    stored.merge(cache_.load("guid2lid", parse_guid2lid,
                             is_needed ? "ports keep the LIDs that they have" : ""));
    stored.merge(book_);
    book_ = std::move(stored);
    return options().addresses.honor_guid2lid_file ? LidPrecedence::book : LidPrecedence::fabric;
  }

  void tell_new_overflows(const PKeyTables& pkeys, const Topology& topology) {
    std::set<Guid> overflowing;
    for (const PKeyOverflow& overflow : pkeys.overflows()) {
      const Guid port = topology.port(overflow.end_port).guid;
      overflowing.insert(port);
      if (!overflowing_.contains(port))
        events.publish(FileDiagnostic{describe(overflow, topology, pkeys.config())});
    }
    overflowing_ = std::move(overflowing);
  }

  void program(const RunStage& request) {
    const SubnetView& view = request.data.view;
    if (request.data.distrusts_tables) shadow_.forget_all();
    if (request.data.retries_refusals) shadow_.forget_refusals();
    const auto& topology = view.subnet->topology;
    auto before = request.data.earlier_pkeys;
    const SubnetView* settled =
        !before && std::exchange(in_doubt_, false) ? nullptr : request.data.settled.get();
    if (settled != nullptr && view.pkeys == settled->pkeys) return request.answer({});
    if (settled != nullptr) before = settled->pkeys;
    const Topology& earlier = settled != nullptr ? settled->topology() : *topology;
    answer_after(request,
                 before
                     ? std::make_shared<PKeyJob>(topology, view.pkeys, earlier, before,
                                                 context.generation, shadow_)
                     : std::make_shared<PKeyJob>(topology, view.pkeys, context.generation, shadow_),
                 [](const PKeyJob& job) { return pkeys_written(job); });
  }

  void audit(const RunStage& request) {
    const SweepData& data = request.data;
    const auto& topology = data.view.subnet->topology;
    answer_after(request,
                 std::make_shared<PKeyJob>(topology, data.view.pkeys, context.generation, shadow_,
                                           data.audited),
                 [this, topology](const PKeyJob& job) {
                   in_doubt_ |= !job.report().failures.empty();
                   const std::set<NodeIndex> mended = job.written();
                   for (const NodeIndex node : mended | std::views::take(TableDiffers::most_told))
                     events.publish(TableDiffers{Place::of_node(*topology, node), "P_Key"});
                   const bool differs = !mended.empty();
                   return StageResult{.differs = differs};
                 });
  }

  CacheFolder cache_;
  /// Whether the cache folder says that partitions are in force.
  bool stored_partitions_;
  LidBook book_;
  ShadowPKeys shadow_;
  std::set<Guid> overflowing_;
  /// The file's partitions with the run-time ones, and what it was made of.
  std::shared_ptr<const PartitionConfig> merged_;
  std::shared_ptr<const PartitionConfig> merged_file_;
  std::shared_ptr<const Tenants> merged_tenants_;
  std::string conflicts_;
  bool taking_over_ = true;
  /// An audit has left tables unknown.
  bool in_doubt_ = false;
};

const StageActorEntry<Addressing> addressing_entry;

}  // namespace
}  // namespace weft
