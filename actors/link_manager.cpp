#include "actors/cache_folder.hpp"
#include "actors/stage.hpp"
#include "config/cache_files.hpp"
#include "core/cluster/replication/takeover_state.hpp"
#include "core/stages/links/port_jobs.hpp"
#include "core/stages/links/quarantine.hpp"
#include "core/sweep/stage_results.hpp"
#include "messages/events/fabric.hpp"
#include "messages/inspection.hpp"

namespace weft {
namespace {

class LinkManager : public Stage<LinkManagerActor> {
 public:
  static constexpr const char* name = "links";

  LinkManager(Handle::pointer actor, const Services& services)
      : Stage(actor, services, name),
        cache_(services.configuration->options.files.cache_dir, events),
        keys_(cache_.load("guid2mkey", parse_guid2mkey)),
        drains_(cache_.load("weft-drains", parse_drains)) {}

  Handle::behavior_type make_behavior() {
    return {
        [this](const SmpResults& batch) { absorb(batch); },
        [this](const RunStage& request) {
          request.stage == "ports" ? configure(request) : activate(request);
        },
        [this](InspectLinks) {
          return LinksState{{drains_, quarantine_, now(self)}};
        },
        [this](SetDrains& change) {
          set_drains(change.drains);
          return Done{};
        },
    };
  }

 private:
  void take_up(const SweepContext& next, const Topology& topology) {
    const bool new_epoch = begin(next);
    if (new_epoch) shadow_ = {};
    if (std::exchange(followed_, next.generation) != next.generation || new_epoch)
      shadow_.follow(topology);
    if (!new_epoch) return;
    shadow_.set_all_owing(false);
    set_drains(next.takeover && next.takeover->drains ? *next.takeover->drains : drains_);
  }

  void set_drains(Drains drains) {
    replicate([&] { return drain_changes(drains); });
    if (drains == drains_) return;
    drains_ = std::move(drains);
    cache_.store("weft-drains", format_drains(drains_), Readers::everyone);
  }

  void configure(const RunStage& request) {
    const Topology& topology = *request.data.topology;
    take_up(request.context, topology);
    Subnet subnet{request.data.topology, *request.data.lids,
                  decide_port_parameters(topology, options().ports.max_op_vls),
                  options().addresses.subnet_prefix};
    drains_.apply(subnet);
    for (const auto& [port, hold, faults] : quarantine_.apply(subnet, now(self))) {
      const auto seconds = std::chrono::ceil<std::chrono::seconds>(hold).count();
      if (seconds > 0) {
        events.publish(LinkHeld{LinkEnds::of(topology, port), std::uint64_t(seconds), faults});
      } else {
        events.publish(LinkReleased{LinkEnds::of(topology, port)});
      }
    }
    answer_after(request, std::make_shared<AddressJob>(std::move(subnet), options().ports, shadow_),
                 [this](const AddressJob& job) {
                   if (job.report().sets > 0) store_keys(*job.subnet(), job.report());
                   return addresses_written(job, options().ports.subnet_timeout,
                                            quarantine_.next_release());
                 });
  }

  /// Once the view is published the SA answers, so hosts may be asked to register again.
  void activate(const RunStage& request) {
    const SweepData& data = request.data;
    take_up(request.context, data.view.topology());
    if (*data.sa_state_lost > std::exchange(sa_state_lost_, *data.sa_state_lost))
      shadow_.set_all_owing(true);
    answer_after(request,
                 std::make_shared<ActivationJob>(data.view, options().ports, shadow_, data.unready,
                                                 data.published != nullptr),
                 [this](const ActivationJob& job) {
                   quarantine_.note_inactive(*job.subnet(), now(self));
                   if (job.report().sets > 0) store_neighbors(*job.subnet()->topology);
                   return links_activated(job);
                 });
  }

  void store_keys(const Subnet& subnet, const JobReport& report) {
    const std::uint64_t key = options().ports.m_key;
    if (key == 0 && keys_.empty()) return;
    std::set<PortIndex> failed;
    for (const SmpFailure& failure : report.failures) failed.insert(failure.port);
    bool changed = false;
    for (const PortIndex port : subnet.topology->port_indices()) {
      if (subnet.lids.of(port).assigned() && !failed.contains(port))
        changed |= std::exchange(keys_[subnet.topology->port(port).guid], key) != key;
    }
    if (!changed) return;
    cache_.store("guid2mkey", format_guid2mkey(keys_), Readers::owner);
    store_neighbors(*subnet.topology);
  }

  /// The cabling is of use only for finding the key of a port that does not answer without it.
  void store_neighbors(const Topology& topology) const {
    if (options().ports.m_key == 0) return;
    Neighbors neighbors;
    for (const Port& port : topology.ports()) {
      if (port.peer != no_port)
        neighbors.emplace(PortId::of(port), PortId::of(topology.port(port.peer)));
    }
    cache_.store("neighbors", format_neighbors(neighbors), Readers::owner);
  }

  CacheFolder cache_;
  PortKeys keys_;
  Drains drains_;
  ShadowPorts shadow_;
  Quarantine quarantine_;
  Generation followed_ = 0;
  Generation sa_state_lost_ = 0;
};

const StageActorEntry<LinkManager> links_entry;

}  // namespace
}  // namespace weft
