#include "messages/events/control.hpp"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <random>

#include "core/services/sa/path_resolver.hpp"
#include "tests/actors/operator.hpp"

namespace weft::testing {
namespace {

using ::testing::HasSubstr;

/// The fabric as the simulator has it, and the daemon's answers, at one moment.
struct Moment {
  sim::Fabric fabric;
  SubnetView view;

  bool has(NodeIndex node) const {
    return view.topology().find_node(fabric.device(node).info.node_guid) != no_node;
  }
  std::vector<PortIndex> end_ports(bool only_hosts) const {
    std::vector<PortIndex> ports;
    for (const NodeIndex node : fabric.node_indices()) {
      if (has(node) && !(only_hosts && fabric.device(node).is_switch()))
        ports.push_back(fabric.seat(node));
    }
    return ports;
  }
  PathEnd end_of(PortIndex port) const {
    const Lid lid = fabric.port(port).info.lid;
    return {view.subnet->lids.owner(lid), lid};
  }
  Json membership(PortIndex port, PKey base) const {
    const auto keys = fabric.pkeys(port);
    if (std::ranges::count(keys, full_member_of(base)) > 0) return "full";
    return std::ranges::count(keys, base) > 0 ? Json("limited") : Json();
  }
};

using Tally = std::map<std::string, std::uint64_t>;

constexpr PKey planned_pkey{0x10};

std::uint64_t entries_moved(const Moment& before, const Moment& after) {
  std::uint64_t moved = 0;
  for (const NodeIndex node : after.fabric.node_indices()) {
    if (!after.has(node) || !after.fabric.device(node).is_switch()) continue;
    for (const PortIndex port : after.end_ports(false)) {
      const Lid lid = after.end_of(port).lid;
      if (before.fabric.device(node).route(lid) != after.fabric.device(node).route(lid)) ++moved;
    }
  }
  return moved;
}

void expect_memberships(const Json& plan, const Moment& before, const Moment& after) {
  Tally predicted;
  for (const Json& change : plan["memberships"]) {
    for (const Json& port : change["ports"])
      ++predicted[Json::array({port["guid"], change["before"], change["after"]}).dump()];
  }
  Tally made;
  for (const PortIndex port : after.end_ports(false)) {
    const Json was = before.membership(port, planned_pkey);
    const Json is = after.membership(port, planned_pkey);
    const Guid node = after.fabric.device_of(port).info.node_guid;
    if (was != is) ++made[Json::array({control::hex(node), was, is}).dump()];
  }
  EXPECT_EQ(predicted, made);
}

/// Asks for every pair of hosts, where the plan asks for one of each kind.
void expect_paths(const Json& plan, const Moment& before, const Moment& after) {
  const PathResolver was(before.view);
  const PathResolver is(after.view);
  const auto sl_of = [](const PathResolver& resolver, const Moment& moment, QueryTraits query,
                        PortIndex from, PortIndex to) {
    const auto path =
        resolver.resolve(resolver.prepare({query}), moment.end_of(from), moment.end_of(to));
    return path.found() ? Json(raw(path.sl)) : Json();
  };
  Tally predicted;
  std::set<bool> with_pkey{false};
  for (const Json& change : plan["paths"]) {
    const bool keyed = *with_pkey.insert(change["query"].contains("pkey")).first;
    predicted[Json::array({keyed, change["before"], change["after"]}).dump()] +=
        change["pairs"].get<std::uint64_t>();
  }
  Tally made;
  const auto hosts = after.end_ports(true);
  for (const bool keyed : with_pkey) {
    const QueryTraits query{.pkey = keyed ? std::optional(planned_pkey) : std::nullopt};
    for (std::size_t pair = 0; pair < hosts.size() * hosts.size(); ++pair) {
      const PortIndex from = hosts[pair / hosts.size()];
      const PortIndex to = hosts[pair % hosts.size()];
      const Json old = sl_of(was, before, query, from, to);
      const Json next = sl_of(is, after, query, from, to);
      if (from != to && old != next) ++made[Json::array({keyed, old, next}).dump()];
    }
  }
  EXPECT_EQ(predicted, made);
}

void expect_sets(const Json& plan, World& world) {
  Tally made;
  for (const auto& [attribute, counts] : world.counters().smps) {
    // Discovery clears a switch's note of change with a Set of SwitchInfo, which no plan counts.
    if (counts.sets > 0 && attribute != SmpAttribute::switch_info &&
        attribute != SmpAttribute::multicast_forwarding)
      made[to_string(attribute)] = counts.sets;
  }
  Tally predicted = plan["smps"]["sets"];
  predicted.erase(to_string(SmpAttribute::switch_info));
  EXPECT_EQ(predicted, made);
}

/// A daemon whose fabric and files are changed at random, each time after a plan.
class PlannedSite {
 public:
  PlannedSite(const std::string& shape, std::uint64_t seed)
      : random_(seed),
        world_(shape, seed),
        daemon_(world_.bring_up({.options = random_options()})),
        operator_(world_, daemon_) {}

  /// Adds what changed to `seen`.
  void step(Tally& seen) {
    const Moment before{world_.fabric(), operator_.view()};
    const auto [request, make] = random_change(before);
    world_.counters() = {};
    const Json plan = operator_.ask("plan", request);
    SCOPED_TRACE(request.dump() + "\n" + plan.dump());
    ASSERT_TRUE(plan.contains("safe"));
    for (const auto& [attribute, counts] : world_.counters().smps) ASSERT_EQ(counts.sets, 0U);
    if (plan["after"].is_null() || !make(plan)) return;
    world_.run_for(3s);

    const Moment after{world_.fabric(), operator_.view()};
    EXPECT_EQ(plan["after"]["engine"], after.view.routes->engine);
    EXPECT_EQ(plan["lost_hosts"].size(),
              before.end_ports(true).size() - after.end_ports(true).size());
    EXPECT_EQ(plan["routes"]["entries"], entries_moved(before, after));
    expect_sets(plan, world_);
    expect_memberships(plan, before, after);
    expect_paths(plan, before, after);
    EXPECT_EQ(plan["after"], operator_.ask("plan")["before"]);
    for (const char* list : {"lost_hosts", "memberships", "paths"}) seen[list] += plan[list].size();
    seen["entries"] += plan["routes"]["entries"].get<std::uint64_t>();
  }

 private:
  /// The fields of a plan, and what makes its change come true, if that can be.
  using Change = std::pair<Json, std::function<bool(const Json&)>>;

  std::string random_options() {
    const auto name = [&](const char* kind) { return fmt::format("{}{}", kind, ++files_); };
    std::string members;
    for (const NodeIndex node : world_.fabric().node_indices()) {
      if (node != 0 && random_() % 2 == 0) continue;
      members += fmt::format("{}{}={}", node == 0 ? "" : ", ",
                             world_.fabric().port(world_.fabric().seat(node)).guid,
                             random_() % 2 == 0 ? "full" : "limited");
    }
    const std::string partitions = folder_.write(
        name("partitions"), fmt::format("Default=0x7fff : ALL=full;\nblue=0x10 : {};\n", members));
    const std::string policy = folder_.write(
        name("policy"), fmt::format("qos-ulps\ndefault : {}\nany, pkey 0x10 : {}\nend-qos-ulps\n",
                                    random_() % 2, random_() % 4));
    return fmt::format(
        "qos TRUE\nsweep_interval 0\nqos_vlarb_low 0:{},1:64,2:8,3:8\n"
        "partition_config_file {}\nqos_policy_file {}\n",
        16 * (1 + random_() % 2), partitions, policy);
  }

  Change random_change(const Moment& now) {
    std::vector<PortIndex> cables;
    for (const PortIndex port : now.fabric.port_indices()) {
      const PortIndex peer = now.fabric.link_peer(port);
      if (peer != no_port && now.has(now.fabric.port(port).node) &&
          now.fabric.device_of(port).is_switch() && now.fabric.port(peer).node != 0)
        cables.push_back(port);
    }
    const PortIndex port = cables[random_() % cables.size()];
    const NodeIndex node = now.fabric.port(port).node;
    const std::string guid = control::hex(now.fabric.device(node).info.node_guid.value());
    const std::string link = fmt::format("{}/{}", guid, now.fabric.port(port).number);
    const auto fault = [this](const sim::Fault& what) {
      return [this, what](const Json&) { return world_.simulator()->apply(what), true; };
    };
    const auto kind = random_() % 5;
    if (kind == 0 && node != now.fabric.port(now.fabric.link_peer(now.fabric.seat())).node)
      return {{{"fail", guid}}, fault({.kind = sim::FaultKind::kill, .nodes = {node}})};
    if (kind == 1 && now.fabric.device_of(now.fabric.link_peer(port)).is_switch()) {
      return {{{"drain", link}}, [this, link](const Json& plan) {
                const bool refused = operator_.code_of("drain", {{"target", link}}) == "refused";
                EXPECT_EQ(refused, plan["problems"].dump().find("refused") != std::string::npos);
                return !refused;
              }};
    }
    if (kind < 3) return {{{"fail", link}}, fault({.kind = sim::FaultKind::pull, .ports = {port}})};
    const std::string options = random_options();
    return {{{"config", folder_.write("opensm.conf", options)}}, [this, options](const Json&) {
              daemon_.setup.options = options;
              EXPECT_EQ(operator_.ask("reload", {{"wait", true}})["accepted"], true);
              return true;
            }};
  }

  std::mt19937_64 random_;
  TemporaryFolder folder_;
  unsigned files_ = 0;
  World world_;
  TestDaemon& daemon_;
  Operator operator_;
};

TEST(Plan, WhatItPredictsIsWhatTheDaemonThenDoes) {
  constexpr std::array shapes{"ft2:6", "ft3:4", "torus:3x3,hosts=1", "random:10,hosts=2"};
  const char* wanted = std::getenv("WEFT_PLAN_SEEDS");
  const std::uint64_t seeds = wanted == nullptr ? 24 : std::stoul(wanted);
  Tally seen;
  for (std::uint64_t seed = 1; seed <= seeds && !HasFailure(); ++seed) {
    SCOPED_TRACE(fmt::format("seed {}", seed));
    PlannedSite site(shapes[seed % shapes.size()], seed);
    for (int step = 0; step < 5 && !HasFailure(); ++step) site.step(seen);
  }
  for (const char* kind : {"lost_hosts", "memberships", "paths", "entries"})
    EXPECT_GT(seen[kind], 0U) << kind;
}

TEST(Control, ADrainedSwitchCarriesNoHostsRoutesEvenAfterARestart) {
  World world("ft2:6");
  const TemporaryFolder cache;
  TestDaemon& first = world.bring_up({.cache_dir = cache.path()});
  const auto before = addresses_and_routes_of(world.fabric());
  const auto routes_over_spine = [&] {
    const sim::Fabric& fabric = world.fabric();
    unsigned count = 0;
    for (const PortIndex port : fabric.device(fabric.node_named("spine-1")).ports()) {
      const PortIndex peer = fabric.link_peer(port);
      for (NodeIndex host = 0; peer != no_port && !fabric.device(host).is_switch(); ++host) {
        const Lid lid = fabric.port(fabric.seat(host)).info.lid;
        if (fabric.device_of(peer).route(lid) == fabric.port(peer).number) ++count;
      }
    }
    return count;
  };
  EXPECT_GT(routes_over_spine(), 0U);
  EXPECT_EQ(Operator(world, first).ask("drain", {{"target", "spine-1"}})["up"], true);
  EXPECT_EQ(routes_over_spine(), 0U);
  EXPECT_EQ(world.faults(), "");
  EXPECT_EQ(first.all<CommandGiven>().at(0).uid, 1000U);

  first.stop();
  const Operator again(world, world.bring_up({.cache_dir = cache.path()}));
  EXPECT_EQ(routes_over_spine(), 0U);
  EXPECT_EQ(again.ask("status")["drains"][0]["node"]["name"], "spine-1");
  EXPECT_EQ(again.ask("undrain", {{"target", "spine-1"}})["up"], true);
  EXPECT_EQ(addresses_and_routes_of(world.fabric()), before);
}

TEST(Control, NoDrainCutsAHostOff) {
  World world("ft2:4");
  const Operator at(world, world.bring_up());
  EXPECT_EQ(at.code_of("drain", {{"target", "spine-0"}}), "none");
  for (const char* target : {"spine-1", "leaf-1", "leaf-1/1", "host-3"})
    EXPECT_EQ(at.code_of("drain", {{"target", target}}), "refused") << target;
  EXPECT_EQ(at.code_of("undrain", {{"target", "spine-1"}}), "refused");
  EXPECT_EQ(at.ask("status")["drains"].size(), 1U);
  EXPECT_EQ(world.faults(), "");
}

TEST(Control, OnlyTheOwnerChangesAnythingOrHasFilesRead) {
  World world("ft2:4");
  const Operator at(world, world.bring_up());
  for (const char* command : {"sweep", "reload", "handover", "drain", "undrain"})
    EXPECT_EQ(at.code_of(command, Json::object(), false), "forbidden") << command;
  for (const char* field : {"config", "partitions", "qos_policy"})
    EXPECT_EQ(at.code_of("plan", {{field, "file"}}, false), "forbidden") << field;
  EXPECT_EQ(at.code_of("tap", {{"topics", "mads"}}, false), "forbidden");
  for (const char* command : {"status", "nodes", "links", "groups", "partitions", "plan", "tap"})
    EXPECT_EQ(at.code_of(command, Json::object(), false), "none") << command;
}

TEST(Control, AStandbyShowsTheFabricAndTakesAHandover) {
  World world("ft2:4");
  const Operator master(world, world.bring_up({.options = "sm_priority 9"}));
  const Operator standby(world, world.bring_up({.seat = world.fabric().seat(5)}));
  world.run_for(5s);
  EXPECT_EQ(standby.ask("status")["subnet"], "not_managed");
  EXPECT_EQ(standby.ask("nodes")["nodes"].size(), 14U);
  EXPECT_EQ(standby.code_of("path", {{"source", "1"}, {"destination", "2"}}), "not_master");
  EXPECT_EQ(standby.code_of("sweep"), "not_master");

  EXPECT_EQ(master.ask("handover")["done"], true);
  world.run_for(5s);
  EXPECT_EQ(standby.ask("status")["subnet"], "up");
  EXPECT_EQ(master.ask("status")["role"], "not_active");
  EXPECT_EQ(master.ask("handover", {{"undo", true}})["done"], true);
  world.run_for(30s);
  EXPECT_EQ(master.ask("status")["role"], "master");
}

TEST(Control, ItAnswersAfterAnActorIsRestartedAndRefusesOnceTheDaemonHasStopped) {
  World world("ft2:4");
  TestDaemon& daemon = world.bring_up();
  const Operator at(world, daemon);
  daemon.crash("sweep");
  world.run_for(1s);
  EXPECT_EQ(at.ask("status")["subnet"], "up");
  EXPECT_THAT(at.ask("port", {{"port", "hots-3"}}).value("error", ""),
              HasSubstr("did you mean \"host-3\""));
  daemon.stop();
  EXPECT_EQ(at.code_of("status"), "not_ready");
}

}  // namespace
}  // namespace weft::testing
