// Host lists, rails, files of pairs and the choice of hosts.

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "core/inspect/inventory/host_list.hpp"
#include "core/inspect/jobs/job_hosts.hpp"
#include "core/inspect/jobs/placement.hpp"
#include "core/inspect/names.hpp"
#include "tests/support/job_traffic.hpp"
#include "tests/support/shapes.hpp"
#include "tests/support/subnets.hpp"

namespace weft::testing {
namespace {

using ::testing::ElementsAre;
using Names = std::vector<std::string>;

struct HostSite {
  explicit HostSite(const Blueprint& fabric)
      : subnet(make_subnet(survey(fabric))), inventory(subnet->topology), graph(subnet) {}

  JobHosts hosts(std::string_view list) const { return find_job_hosts(*subnet, inventory, list); }
  std::string error_of(std::string_view list) const {
    try {
      hosts(list);
    } catch (const BadName& error) {
      return error.what();
    }
    return "none";
  }
  std::string place(std::size_t count, std::string_view list) const {
    const JobHosts free = hosts(list);
    Names names;
    for (const auto at :
         place_job(graph, free.servers, std::vector<double>(graph.links().size()), count))
      names.push_back(free.names[at]);
    return format_ordered_host_list(names);
  }

  std::shared_ptr<const Subnet> subnet;
  Inventory inventory;
  SwitchGraph graph;
};

TEST(JobHosts, KeepTheOrderOfTheList) {
  const HostSite site(blueprint_of("ft2:8"));
  EXPECT_THAT(site.hosts("host-[9,3-4], host-20").names,
              ElementsAre("host-9", "host-3", "host-4", "host-20"));
  EXPECT_THAT(site.hosts("host-3?,host-1/1").names, ElementsAre("host-30", "host-31", "host-1/1"));
  EXPECT_EQ(expand_host_list("r[1-2]n[08-09]", 4), (Names{"r1n08", "r1n09", "r2n08", "r2n09"}));
  for (const char* part : {"n[1-5]", "n[2-1]", "n[1", "n[]", "n[0-999999999999999999]"})
    EXPECT_EQ(expand_host_list(part, 4), std::nullopt) << part;
}

TEST(JobHosts, AnyOrderSurvivesAsAList) {
  const HostSite site(blueprint_of("ft2:8"));
  std::mt19937 random(1);
  for (unsigned round = 0; round < 50; ++round) {
    Names names = site.hosts("host-*").names;
    for (unsigned swaps = 0; swaps < round; ++swaps)
      std::swap(names[random() % 32], names[random() % 32]);
    EXPECT_EQ(site.hosts(format_ordered_host_list(names)).names, names);
  }
}

TEST(JobHosts, AreAllKnownAndNamedOnce) {
  const HostSite site(blueprint_of("ft2:8"));
  using ::testing::HasSubstr;
  EXPECT_THAT(site.error_of("host-[30-33]"), HasSubstr("no host host-32, host-33;"));
  EXPECT_THAT(site.error_of("n[1-40000]"), HasSubstr("n8 and others"));
  EXPECT_THAT(site.error_of("host-[1-3],host-2"), HasSubstr("host-2 is in the list twice"));
  EXPECT_THAT(site.error_of("host-1,leaf-1"), HasSubstr("is no host"));
  EXPECT_THAT(site.error_of(","), HasSubstr("names no host"));
}

TEST(JobHosts, AServerWithAPortDownKeepsItsOtherRails) {
  // Each leaf is one rail of four servers.
  Blueprint fabric = blueprint_of("ft2:8");
  for (unsigned at = 4; at < 20; ++at)
    fabric.nodes[at].description = fmt::format("gpu{}.site mlx5_{}", at % 4, at / 4);
  fabric.disconnect(9, 1);
  const HostSite site(fabric);
  const ComputeJob job{.servers = site.hosts("gpu[0-3]").servers};
  std::vector<std::size_t> sizes;
  for (const RailTraffic& rail : traffic_by_rail(job)) {
    sizes.push_back(rail.pairs.size());
    for (const Guid port : rail.ports)
      EXPECT_EQ(find_endpoint(site.graph, port)->home,
                find_endpoint(site.graph, rail.ports[0])->home);
  }
  EXPECT_THAT(sizes, ElementsAre(4, 3, 4, 4));
  EXPECT_EQ(site.place(3, "gpu[0-3]"), "gpu[0,2-3]");
}

TEST(JobPairs, AreReadAsPeopleSaveThemOrRefusedByLine) {
  const Names names{"a", "b", "c"};
  const auto read = [&](std::string_view text) {
    Diagnostics diagnostics;
    const auto pairs = parse_job_pairs(SourceText("p", text), names, diagnostics);
    return std::pair{pairs, diagnostics.all().empty() ? "" : diagnostics.all()[0].where.brief()};
  };
  EXPECT_EQ(read("\xef\xbb\xbf# halo\r\n\r\n a\tb \r\n\"c\",\"a\"\ra b"), read("a b\nc a\n"));
  EXPECT_THAT(read("a b\nc a\n").first, ElementsAre(JobPair(0, 1), JobPair(2, 0)));
  for (const char* text : {"a b\nc\n", "a b\na b c\n", "a b\na d\n", "a b\nb b\n"})
    EXPECT_EQ(read(text).second, "p:2") << text;
  EXPECT_NE(read("# nothing\n").second, "");
}

TEST(Placement, TakesTheTightestFitAndThenTheNearestSwitches) {
  // Four hosts on a leaf, and sixteen in a pod.
  const HostSite site(blueprint_of("ft3:8"));
  EXPECT_EQ(site.place(2, "host-[0-3,8-9,12]"), "host-[8-9]");
  EXPECT_EQ(site.place(6, "host-[0-3,16-18,24-26,32-35]"), "host-[16-18,24-26]");
  EXPECT_EQ(site.place(4, "host-[0,16,4,20]"), "host-[0,4,16,20]");
}

}  // namespace
}  // namespace weft::testing
