// What a sweep revises of the last view must equal what it would have made afresh.

#include <gtest/gtest.h>

#include "core/cluster/replication/takeover_state.hpp"
#include "core/services/sa/path_resolver.hpp"
#include "core/stages/partitions/pkey_tables.hpp"
#include "core/stages/routing/proof.hpp"
#include "messages/events/sweep.hpp"
#include "sim/fault_schedule.hpp"
#include "sim/hardware_profile.hpp"
#include "tests/actors/operator.hpp"
#include "tests/support/shapes.hpp"

namespace weft::testing {
namespace {

using Lines = std::vector<std::string>;

Lines lines_of(const SwitchGraph& graph) {
  Lines lines;
  for (const SwitchGraph::Link& link : graph.links()) {
    const std::uint32_t index = graph.index_of(link);
    lines.push_back(fmt::format("{}/{} {}/{} {} {}", link.from, link.port, link.to, link.peer_port,
                                graph.cost(index), graph.link_at(link.from, link.port) == &link));
  }
  for (const SwitchGraph::Endpoint& each : graph.endpoints())
    lines.push_back(
        fmt::format("{} {}/{} {}", each.end_port, each.home, each.port, each.lids.base));
  return lines;
}

Lines lines_of(const Topology& topology, const PKeyTables& tables) {
  Lines lines{fmt::format("{} {}", tables.isolates(), tables.diagnostics().to_string())};
  for (const PortIndex port : topology.port_indices()) {
    lines.push_back(fmt::format("{} {} {} {} {}", port, tables.capacity(port),
                                fmt::join(tables.wanted(port), ","), tables.enforces_inbound(port),
                                tables.enforces_outbound(port)));
  }
  return lines;
}

Lines lines_of(const Topology& topology, const QosTables& tables) {
  Lines lines{fmt::format("{}", tables.knows_maps_between_switches())};
  for (const PortIndex port : topology.port_indices()) {
    const Arbitration* arbitration = tables.arbitration(port);
    const PortNumber input = topology.node_of(port).info.port_count;
    lines.push_back(
        fmt::format("{} {} {} {} {}", port, tables.takes_sl2vl(port),
                    fmt::join(bytes_of(tables.sl2vl(port, 0)), ","),
                    fmt::join(bytes_of(tables.sl2vl(port, input)), ","),
                    fmt::join(bytes_of(arbitration ? *arbitration : Arbitration{}), ",")));
  }
  return lines;
}

Lines lines_of(const PathResolver& resolver) {
  const Subnet& subnet = *resolver.view().subnet;
  const auto query = resolver.prepare({});
  Lines lines;
  for (const PortIndex from : subnet.topology->end_ports()) {
    for (const PortIndex to : subnet.topology->end_ports()) {
      const PathDecision path =
          resolver.resolve(query, {from, subnet.lids.of(from).base}, {to, subnet.lids.of(to).base});
      lines.push_back(fmt::format("{} {} {} {} {} {} {} {}", from, to, to_string(path.refusal),
                                  raw(path.mtu), path.mtu_port, raw(path.rate), path.rate_port,
                                  path.dropped_sls));
    }
  }
  return lines;
}

/// Follows the views of one daemon as its SA and its replicator do.
class ViewFollower {
 public:
  void check(const SubnetView& view, const std::shared_ptr<const Configuration>& configuration) {
    const Topology& topology = view.topology();
    const Options& options = configuration->options;
    check_parameters(*view.subnet, options.ports.max_op_vls);
    EXPECT_EQ(lines_of(*view.routes->graph), lines_of(SwitchGraph(view.subnet)));
    EXPECT_EQ(lines_of(topology, *view.qos),
              lines_of(topology, QosTables(*view.subnet, options.qos, {}, *view.routes->hooks)));
    check_pkeys(view, configuration);
    const Proof proof = prove(*view.routes, *view.qos);
    EXPECT_TRUE(proof.loop_free()) << proof.failure();
    EXPECT_EQ(view.reaches_all_hosts, proof.reaches_all_hosts()) << proof.failure();

    resolver_ = std::make_unique<PathResolver>(view, options.sa, resolver_.get());
    EXPECT_EQ(lines_of(*resolver_), lines_of(PathResolver(view, options.sa)));

    const WrittenFabric before = std::exchange(written_, {view.subnet->topology, view.routes});
    apply(writes_end(before, written_, {}, false), records_);
    RecordStore whole;
    apply(writes_end({}, written_, {}, false), whole);
    EXPECT_TRUE(records_ == whole);
  }

 private:
  static void apply(const StateChanges& changes, RecordStore& store) {
    for (const auto& [section, records] : changes.sections) {
      for (const RecordChange& change : store.changes_to(section, records)) store.apply(change);
    }
    for (const RecordChange& change : changes.records) store.apply(change);
  }

  static void check_parameters(const Subnet& subnet, unsigned max_op_vls) {
    const auto decided = decide_port_parameters(*subnet.topology, max_op_vls);
    for (const PortIndex port : subnet.topology->port_indices()) {
      EXPECT_EQ(subnet.parameters[port].data_vls, decided[port].data_vls) << port;
      EXPECT_EQ(subnet.parameters[port].mtu, decided[port].mtu) << port;
      EXPECT_LE(subnet.parameters[port].usable, decided[port].usable) << port;
      EXPECT_LE(subnet.lids.of(port).assigned(), subnet.topology->is_end_port(port)) << port;
    }
  }

  static void check_pkeys(const SubnetView& view,
                          const std::shared_ptr<const Configuration>& configuration) {
    const Topology& topology = view.topology();
    const PKeyTables afresh(topology, configuration->partitions, view.pkeys->settings());
    EXPECT_EQ(
        lines_of(topology, *view.pkeys),
        lines_of(topology, afresh.with_held(NodeSelection().ports(topology), [&](auto port) {
          return HeldKeys{.refused = view.pkeys->has_refusals() && view.pkeys->held(port).refused};
        })));
  }

  std::unique_ptr<PathResolver> resolver_;
  WrittenFabric written_;
  RecordStore records_;
};

using Publications = std::vector<std::shared_ptr<const PublishView>>;

/// Keeps every view that is announced.
class ViewCollector {
 public:
  using Handle = AnnouncementListener;
  static constexpr const char* name = "collector";

  ViewCollector(Handle::pointer /*self*/, std::shared_ptr<Publications> views)
      : views_(std::move(views)) {}

  static std::shared_ptr<Publications> attach(World& world, TestDaemon& daemon) {
    const auto views = std::make_shared<Publications>();
    const Children all = daemon.children();
    const auto multicast = caf::actor_cast<AnnouncementListener>(all.by_name.at("multicast"));
    caf::anon_send(all.stages.election,
                   Watch{{all.stages.tenants(), all.stages.sa, multicast, all.health, all.sweep,
                          spawn_actor<ViewCollector>(world.system(), views)}});
    return views;
  }

  Handle::behavior_type make_behavior() {
    return {[this](const Announcement& news) {
      if (news.published && (views_->empty() || views_->back()->view != news.published->view))
        views_->push_back(news.published);
    }};
  }

 private:
  std::shared_ptr<Publications> views_;
};

bool knows_all_pkeys(const SubnetView& view) {
  return std::ranges::all_of(view.topology().port_indices(), [&](PortIndex port) {
    const HeldKeys held = view.pkeys->held(port);
    return view.pkeys->capacity(port) == 0 || held.is_current || held.refused;
  });
}

TEST(RevisedViews, EqualThoseThatAreMadeAfresh) {
  const std::array<std::pair<const char*, const char*>, 5> setups{
      {{"ft2:4", ""},
       {"ft3:4", "qos TRUE\nlmc 1\nqos_sl2vl 0,1,15,3\nqos_sw0_sl2vl 1,0"},
       {"ft2:6", "qos TRUE\nqos_vlarb_low 0:8,1:32\npart_enforce in"},
       {"torus:3x3,hosts=1", "qos TRUE"},
       {"random:8,degree=3,hosts=2", "routing_engine updn\nmax_op_vls 2"}}};
  const std::array partitions{
      "", "Default=0x7fff:ALL=full,0x0002c90100000005=limited;",
      "Default=0x7fff:ALL=limited,SELF=full;A=0x10:0x0002c90100000003=full,0x0002c90100000007;"};
  unsigned views = 0;
  unsigned with_gone_nodes = 0;
  const std::uint64_t seeds = number_from("WEFT_SEEDS", 60);
  for (std::uint64_t seed = 0; seed < seeds && !HasFailure(); ++seed) {
    const auto [shape, options] = setups[seed % setups.size()];
    Blueprint blueprint = blueprint_of(shape);
    const auto hardware =
        seed % 4 == 3 ? sim::mix_hardware(blueprint, seed) : std::vector<sim::Hardware>();
    World world(sim::Fabric(blueprint, hardware), seed);
    TestDaemon& daemon =
        world.bring_up({.options = options, .partitions = partitions[seed % partitions.size()]});
    const Operator admin(world, daemon);
    daemon.events.clear();
    const auto published = ViewCollector::attach(world, daemon);
    const auto schedule = sim::random_schedule(world.fabric(), seed, {.faults = 12, .length = 8s});
    sim::play(*world.simulator(), schedule);
    SCOPED_TRACE(fmt::format("seed {}\n{}", seed, to_string(world.fabric(), schedule)));
    for (int look = 0; look < 120; ++look, world.run_for(100ms)) {
      const SweepState state = admin.dispatcher().daemon().sweep_state();
      if (state.view && !state.sweeping && state.missing.empty()) {
        ASSERT_TRUE(knows_all_pkeys(*state.view)) << look;
      }
    }
    const auto is_publication = [](const StageEnded& end) { return end.stage == "publication"; };
    // The first is the view that was in force.
    ASSERT_GT(std::ssize(*published),
              std::ranges::count_if(daemon.all<StageEnded>(), is_publication));
    ViewFollower follower;
    for (const auto& each : *published) {
      SCOPED_TRACE(fmt::format("sweep {}", each->view->generation));
      follower.check(*each->view, each->context.configuration);
      if (HasFailure()) return;
      ++views;
      const Topology& topology = each->view->topology();
      with_gone_nodes += topology.nodes().size() < topology.node_limit() ? 1 : 0;
    }
  }
  EXPECT_GT(views, 4 * seeds);
  EXPECT_GT(with_gone_nodes, seeds);
}

}  // namespace
}  // namespace weft::testing
