#include "actors/discovery.hpp"

#include "actors/cache_folder.hpp"
#include "actors/stage.hpp"
#include "config/cache_files.hpp"
#include "core/fabric/discovery/changes.hpp"
#include "core/fabric/discovery/exploration.hpp"
#include "core/fabric/discovery/naming.hpp"
#include "messages/events/fabric.hpp"

namespace weft {
namespace {

/// Of each kind of change, in one sweep. The sweep's verdict gives the totals.
constexpr std::size_t most_told = 200;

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
        [this, previous = request.order.previous](const ExplorationJob& job) {
          Explored found{job.topology(), job.unfinished(), {}, job.smps()};
          if (!found.topology) return found;
          found.topology = with_names(found.topology, context.configuration->node_names);
          if (previous && previous != found.topology) tell_changes(*previous, *found.topology);
          for (const auto& [port, reason] : memory_.isolated) {
            found.isolated.push_back(fmt::format(
                "{}: {}", found.topology->port_name(find_port(*found.topology, port)), reason));
          }
          return found;
        });
  }

  void tell_changes(const Topology& before, const Topology& after) const {
    const TopologyChanges changes = compare(before, after);
    const auto first = std::views::take(most_told);
    for (const PortIndex port : changes.lost_links | first)
      events.publish(LinkLost{LinkEnds::of(before, port)});
    for (const NodeIndex node : changes.lost_nodes | first)
      events.publish(NodeLost{Place::of_node(before, node)});
    for (const NodeIndex node : changes.found_nodes | first)
      events.publish(NodeFound{Place::of_node(after, node)});
    for (const PortIndex port : changes.found_links | first)
      events.publish(LinkFound{LinkEnds::of(after, port)});
    for (const NodeIndex node : changes.renamed_nodes | first)
      events.publish(NodeRenamed{Place::of_node(after, node)});
  }

  ExplorationMemory memory_;
};

}  // namespace

DiscoveryActor spawn_discovery(const Services& services) {
  return spawn_actor<Discovery>(services.system, services);
}

}  // namespace weft
