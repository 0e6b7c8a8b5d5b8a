#include "actors/cache_folder.hpp"
#include "actors/stage.hpp"
#include "config/cache_files.hpp"
#include "core/cluster/replication/takeover_state.hpp"
#include "core/stages/partitions/pkey_job.hpp"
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
        cache_(services.configuration->options.files.cache_dir, events) {}

  Handle::behavior_type make_behavior() {
    return {
        [this](const SmpResults& batch) { absorb(batch); },
        [this](const RunStage& request) {
          take_up(request.context);
          if (request.stage == "addressing") return request.answer(assign(request.data));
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

  StageResult assign(const SweepData& data) {
    const Topology& topology = *data.topology;
    const bool taking_over = std::exchange(taking_over_, false);
    LidAssignment given =
        assign_lids(topology, options().addresses, precedence_for(data, taking_over), book_);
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

    const Configuration& configuration = *context.configuration;
    const auto pkeys = std::make_shared<const PKeyTables>(topology, configuration.partitions,
                                                          options().partitions);
    tell_new_overflows(*pkeys, topology);
    return addresses_chosen(std::move(given), topology, pkeys, configuration.policy);
  }

  /// A new master reads `guid2lid` first, which another may have written meanwhile.
  LidPrecedence precedence_for(const SweepData& data, bool taking_over) {
    if (data.afresh) return LidPrecedence::neither;
    if (!taking_over) return LidPrecedence::book;
    LidBook stored = context.takeover ? context.takeover->lids : LidBook{};
    if (book_.empty() && stored.empty() && carries_traffic(*data.topology))
      cache_.expect("guid2lid", "ports keep the LIDs that they have");
    stored.merge(cache_.load("guid2lid", parse_guid2lid));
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
    answer_after(
        request,
        std::make_shared<PKeyJob>(view.subnet->topology, view.pkeys, context.generation, shadow_),
        [](const PKeyJob& job) { return pkeys_written(job); });
  }

  void audit(const RunStage& request) {
    const SweepData& data = request.data;
    const auto& topology = data.view.subnet->topology;
    answer_after(
        request,
        std::make_shared<PKeyJob>(topology, data.view.pkeys, context.generation, shadow_,
                                  data.audited),
        [this, node = Place::of_node(*topology, data.audited.front())](const PKeyJob& job) {
          const bool differs = job.report().sets > 0;
          if (differs) events.publish(TableDiffers{node, "P_Key"});
          return StageResult{.differs = differs};
        });
  }

  CacheFolder cache_;
  LidBook book_;
  ShadowPKeys shadow_;
  std::set<Guid> overflowing_;
  bool taking_over_ = true;
};

const StageActorEntry<Addressing> addressing_entry;

}  // namespace
}  // namespace weft
