#include "actors/discovery.hpp"

#include "actors/cache_folder.hpp"
#include "actors/fabric_news.hpp"
#include "actors/stage.hpp"
#include "config/cache_files.hpp"
#include "core/fabric/discovery/exploration.hpp"
#include "core/fabric/discovery/naming.hpp"

namespace weft {
namespace {

class Discovery : public Stage<DiscoveryActor> {
 public:
  static constexpr const char* name = "discovery";

  Discovery(Handle::pointer actor, const Services& services) : Stage(actor, services, name) {
    memory_.neighbors = CacheFolder(services.storage, events).load("neighbors", parse_neighbors);
  }

  Handle::behavior_type make_behavior() {
    return {
        [this](const SmpResults& batch) { absorb(batch); },
        [this](const Discover& request) { discover(request); },
    };
  }

 private:
  void discover(const Discover& request) {
    begin(request.context);
    ExplorationTerms terms{.generation = context.generation,
                           .scope = request.order.scope,
                           .may_write = context.epoch != not_master,
                           .trusts_init = request.order.trusts_init,
                           .top_lid = request.order.top_lid,
                           .own_port = options().guid};
    answer_after(
        request,
        std::make_shared<ExplorationJob>(request.order.previous, std::move(terms), memory_),
        [this, previous = request.order.previous,
         drains = request.order.drains](const ExplorationJob& job) {
          Explored found{job.topology(), job.unfinished(), {}, job.smps()};
          if (!found.topology) return found;
          found.topology = with_names(found.topology, context.configuration->node_names);
          if (previous && previous != found.topology)
            news_.tell(previous, *found.topology, drains ? *drains : Drains());
          found.isolated = news_.explain(*found.topology, memory_.isolated);
          return found;
        });
  }

  ExplorationMemory memory_;
  FabricNews news_{events};
};

}  // namespace

DiscoveryActor spawn_discovery(const Services& services) {
  return spawn_actor<Discovery>(services.system, services);
}

}  // namespace weft
