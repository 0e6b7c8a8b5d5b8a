#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <random>

#include "core/fabric/topology/topology_file.hpp"
#include "core/stages/partitions/partition_config.hpp"
#include "tests/unit/cabling/sites.hpp"

namespace weft::testing {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::StartsWith;

/// A finding by its kind, and the places that it names.
using Sighting = std::pair<std::string_view, std::set<std::string>>;

/// Makes mistakes in a fabric, each on cables that no other has touched.
class Miscabler {
 public:
  Miscabler(Blueprint plan, std::uint64_t seed) : plan(std::move(plan)), random_(seed) {
    used_.insert({{0, 1}, far({0, 1})});
  }

  void make_mistake(bool knows_guids) {
    const End low = unused_end();
    const End high = far(low);
    const bool is_host = plan.nodes[low.first].type != NodeType::switch_node;
    switch (random_() % (knows_guids ? 7 : 4)) {
      case 0:
        plan.disconnect(low.first, low.second);
        made.insert({"missing", {name(low), name(high)}});
        break;
      case 1: {
        const End spare = spare_end(far(unused_end(is_host)).first);
        plan.disconnect(low.first, low.second);
        connect(low, spare);
        made.insert({"moved", {name(low), name(high), name(spare)}});
        break;
      }
      case 2: {
        const End other_low = unused_end(is_host);
        const End other_high = far(other_low);
        connect(low, other_high);
        connect(other_low, high);
        made.insert({"swapped", {name(low), name(high), name(other_low), name(other_high)}});
        break;
      }
      case 3: {
        const End a = spare_end(high.first);
        const End b = spare_end(far(unused_end()).first);
        connect(a, b);
        made.insert({"unexpected", {name(a), name(b)}});
        break;
      }
      case 4:
        if (made.contains({"replaced", {plan.nodes[low.first].description}})) break;
        replace_device(plan.nodes[low.first]);
        made.insert({"replaced", {plan.nodes[low.first].description}});
        break;
      case 5:
        set_speed(plan, low.first, low.second, {4, LaneSpeed::fdr});
        made.insert({"slow", {name(low), name(high)}});
        break;
      default:
        set_speed(plan, low.first, low.second, {1, LaneSpeed::edr});
        made.insert({"narrow", {name(low), name(high)}});
    }
  }

  Blueprint plan;
  std::multiset<Sighting> made;

 private:
  using End = std::pair<NodeIndex, PortNumber>;

  End far(End end) const {
    const Blueprint::Port& port = plan.nodes[end.first].ports[end.second];
    return {port.peer, port.peer_port};
  }
  std::string name(End end) const {
    return fmt::format("{}/{}", plan.nodes[end.first].description, end.second);
  }
  void connect(End a, End b) { plan.connect(a.first, a.second, b.first, b.second); }

  /// A host's port, or a leaf's uplink.
  End unused_end(std::optional<bool> of_host = std::nullopt) {
    while (true) {
      const NodeIndex node = random_() % plan.nodes.size();
      const std::string& description = plan.nodes[node].description;
      const End end{node, 1 + random_() % (plan.nodes[node].ports.size() - 1)};
      const bool is_host = description.starts_with("host");
      if (used_.contains(end) || far(end).first == no_node ||
          of_host.value_or(is_host) != is_host || !(is_host || description.starts_with("leaf")) ||
          plan.nodes[far(end).first].type != NodeType::switch_node)
        continue;
      used_.insert({end, far(end)});
      return end;
    }
  }

  End spare_end(NodeIndex node) {
    plan.nodes[node].ports.emplace_back();
    return *used_.insert({node, plan.nodes[node].ports.size() - 1}).first;
  }

  std::mt19937_64 random_;
  std::set<End> used_;
};

std::string as_ndt(const Cabling& cabling) {
  std::string text = "#StartDevice,StartPort,EndDevice,EndPort,LinkType\n";
  for (const auto& [ends, speed] : cabling.cables) {
    text += fmt::format("{},Port {},{},Port {},Data\n", cabling.devices[ends[1].device].name,
                        ends[1].port, cabling.devices[ends[0].device].name, ends[0].port);
  }
  return text;
}

TEST(Cabling, EachRandomMistakeIsReportedAndNothingElseIs) {
  constexpr std::array shapes{"ft2:8", "ft3:8,pods=2", "ft2:12"};
  std::set<std::string_view> kinds;
  for (std::uint64_t seed = 1; seed <= 270; ++seed) {
    const Blueprint plan = blueprint_of(shapes[seed % shapes.size()]);
    const std::array files{format_topology(plan), format_cabling(Cabling::of(plan)),
                           as_ndt(Cabling::of(plan))};
    const std::size_t format = seed / shapes.size() % files.size();
    Diagnostics diagnostics;
    const Cabling expected = parse_cabling({"expected", files[format]}, diagnostics).value();
    Miscabler site(plan, seed);
    for (std::uint64_t left = seed % 7; left > 0; --left) site.make_mistake(format != 2);

    std::multiset<Sighting> found;
    const auto report = check_cabling(surveyed(site.plan), {expected, CablingBasis::file, {}});
    for (const Finding& each : report.findings) {
      std::set<std::string> places;
      for (const auto* sites : {&each.expected, &each.found}) {
        for (const Finding::Site& place : *sites) places.insert(place.brief());
      }
      found.insert({*kinds.insert(to_string(each.kind)).first, places});
      EXPECT_FALSE(each.advice.empty());
    }
    ASSERT_EQ(found, site.made) << "seed " << seed;
  }
  EXPECT_EQ(kinds.size(), 7U);
}

class CabledSite : public ::testing::Test {
 protected:
  std::vector<std::string> findings(CablingBasis basis = CablingBasis::file) const {
    return findings_in(plan, {expected, basis, drains, &partitions});
  }

  Blueprint plan = blueprint_of("ft2:8");
  Cabling expected = Cabling::of(plan);
  Drains drains;
  PartitionConfig partitions;
};

TEST_F(CabledSite, AMissingSwitchIsOneFindingWithAllBehindIt) {
  switch_off(plan, "leaf-3");
  switch_off(plan, "spine-1");
  EXPECT_THAT(findings(),
              ElementsAre(StartsWith("missing: the switch leaf-3 is missing, with 3"),
                          StartsWith("missing: the switch spine-1 is missing, with 7")));
}

TEST_F(CabledSite, ANewSwitchIsOneFindingWithAllBehindIt) {
  const Blueprint whole = plan;
  switch_off(plan, "leaf-3");
  expected = Cabling::of(survey(plan));
  plan = whole;
  EXPECT_THAT(findings(),
              ElementsAre("unexpected: the switch leaf-3 is not expected, nor its 4 links"));
}

TEST_F(CabledSite, WhatIsDrainedOrDisabledIsNotMissing) {
  const auto guid_of = [&](const char* name) { return plan.nodes[planned(plan, name)].guid; };
  switch_off(plan, "spine-1");
  drains.switches.insert(guid_of("spine-1"));
  plan.disconnect(planned(plan, "leaf-2"), 1);
  drains.disabled[{guid_of("leaf-2"), 1}];
  EXPECT_THAT(findings(), IsEmpty());
}

TEST_F(CabledSite, AReplacedHostIsToldThePartitionsThatItHasLost) {
  Blueprint::Node& host = plan.nodes[planned(plan, "host-5")];
  partitions.partitions.push_back({.name = "blue", .members = {{.guid = host.ports[1].guid}}});
  replace_device(host);
  for (const CablingBasis basis : {CablingBasis::file, CablingBasis::first_seen})
    EXPECT_THAT(findings(basis), ElementsAre(HasSubstr("which was in partition blue")));
  partitions.partitions[0].members.push_back({.guid = host.ports[1].guid});
  EXPECT_THAT(findings(), ElementsAre(::testing::Not(HasSubstr("partition"))));
}

TEST_F(CabledSite, AReplacedSwitchWithANameFromTheFactoryIsKnownByItsCables) {
  Blueprint::Node& leaf = plan.nodes[planned(plan, "leaf-5")];
  replace_device(leaf);
  leaf.description = "Quantum Mellanox Technologies";
  EXPECT_THAT(findings(), ElementsAre(HasSubstr("replaces \"leaf-5\"")));
}

TEST_F(CabledSite, WithNoFileACableBetweenLeavesBreaksTheTiers) {
  recable(plan, "leaf-2", 7, "leaf-3", 8);
  for (const Cabling& seen : {expected, Cabling()}) {
    EXPECT_THAT(
        findings_in(plan, {seen, CablingBasis::first_seen, drains}),
        ElementsAre("breaks_tiers: the cable from leaf-2/7 to leaf-3/8 joins two ports of tier 0"));
  }
  expected = Cabling::of(plan);
  EXPECT_THAT(findings(CablingBasis::accepted), IsEmpty());
}

TEST(Cabling, AnyOneCableAcrossTheTiersIsFoundAndNoOther) {
  const Blueprint tree = blueprint_of("ft3:6");
  for (const auto& [a, b] :
       {std::pair{"leaf", "leaf"}, {"leaf", "core"}, {"spine", "spine"}, {"core", "core"}}) {
    const auto named = [](const char* kind) {
      return [kind](const Blueprint::Node& node) { return node.description.starts_with(kind); };
    };
    Blueprint plan = tree;
    const std::string first = std::ranges::find_if(tree.nodes, named(a))->description;
    const std::string last =
        std::find_if(tree.nodes.rbegin(), tree.nodes.rend(), named(b))->description;
    recable(plan, first, 9, last, 9);
    EXPECT_THAT(findings_in(plan, {{}, CablingBasis::first_seen, {}}),
                ElementsAre(::testing::AllOf(StartsWith("breaks_tiers"), HasSubstr(first + "/9"),
                                             HasSubstr(last + "/9"))));
  }
  EXPECT_THAT(findings_in(blueprint_of("torus:3x3"), {{}, CablingBasis::first_seen, {}}),
              IsEmpty());
}

TEST_F(CabledSite, WithNoFileALinkIsJudgedByItsSiblingsAndItsEnds) {
  set_speed(plan, planned(plan, "leaf-2"), 6, {4, LaneSpeed::sdr});
  EXPECT_THAT(findings(CablingBasis::first_seen),
              ElementsAre("slow: the link from leaf-2/6 to spine-1/3 runs at 10 Gb/s (4xSDR), "
                          "where its siblings have 100 Gb/s (4xEDR)"));

  Topology topology = survey(blueprint_of("ring:4,hosts=1"));
  const PortIndex host = topology.sm_port();
  for (const PortIndex end : {host, topology.port(host).peer})
    topology.port(end).info.extended_speed_active = 0;
  const auto report = check_cabling(std::make_shared<const Topology>(topology),
                                    {{}, CablingBasis::first_seen, drains});
  ASSERT_EQ(report.findings.size(), 1U);
  EXPECT_THAT(report.findings[0].text, HasSubstr("(4xQDR), where its ends allow 100 Gb/s"));
  EXPECT_TRUE(report.is_slow(host));
}

TEST_F(CabledSite, TheFirstSightGrowsWithTheFabricAndRemembersWhatHasGone) {
  const Blueprint whole = plan;
  expected = {};
  const auto look = [&] {
    const Topology topology = survey(plan);
    note_first_sight(expected, SwitchTiers(topology));
    return findings(CablingBasis::first_seen);
  };
  switch_off(plan, "leaf-3");
  EXPECT_THAT(look(), IsEmpty());
  plan = whole;
  EXPECT_THAT(look(), IsEmpty());
  EXPECT_EQ(expected.cables.size(), 64U);
  switch_off(plan, "host-5");
  switch_off(plan, "host-13");
  EXPECT_THAT(look(), IsEmpty());
  recable(plan, "host-5", 1, "leaf-3", 2);
  recable(plan, "host-13", 1, "leaf-1", 2);
  for (int again = 0; again < 2; ++again)
    EXPECT_THAT(look(), ElementsAre(StartsWith("swapped: host-5/1 and host-13/1")));
  plan = whole;
  EXPECT_THAT(look(), IsEmpty());
}

}  // namespace
}  // namespace weft::testing
