#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <random>

#include "core/fabric/topology/rate.hpp"
#include "core/fabric/topology/topology_file.hpp"
#include "tests/unit/cabling/sites.hpp"

namespace weft::testing {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;

constexpr std::string_view link_listing = R"(ibwarn: [1] a banner
CA: node1 mlx5_0:
      0x0000000000000011      2    1[  ] ==( 4X   212.5 Gbps Active/  LinkUp)==>   1    1[  ] "MF0;sw:Q3400/U1" ( )
Switch: 0x0000000000000100 MF0;sw:Q3400/U1:
           1    1[  ] ==( 4X   212.5 Gbps Active/  LinkUp)==>   2    1[  ] "node1 mlx5_0" ( )
           1    2[  ] ==( 1X  10.0 Gbps (FDR10) Active/  LinkUp)==>   3    2[  ] "node2 HCA-1" (Could be 4X )
           1    3[  ] ==(                Down/ Polling)==>             [  ] "" ( )
CA: node2 HCA-1:
      0x0000000000000022      3    2[  ] ==( 1X  10.0 Gbps (FDR10) Active/  LinkUp)==>   1    2[  ] "MF0;sw:Q3400/U1" ( )
)";

constexpr std::string_view ndt_listing =
    "Rack 7 cabling,,,,,\n"
    "rack #,#Fields:StartDevice,StartPort,Speed, EndDevice ,EndPort\n"
    "7,leaf-0,Port 1,,gpu0,gpu0 ibp11s0f0\n"
    "7,LEAF-1, 1 ,,\"gpu0\",ibp12s0f0\n"
    ",,,,,\n"
    "7,leaf-0,Port 5,\"a, b\",spine-0,Port 1\n"
    "7,spine-0,Port 1,,leaf-0,Port 5\n"
    "7,leaf-0,Port 6,,core,Blade 16_Port 2/20";

std::string complaint_about(std::string_view text) {
  Diagnostics diagnostics;
  EXPECT_FALSE(parse_cabling({"f", text}, diagnostics)) << text;
  return diagnostics.to_string();
}

TEST(CablingFile, TheOutputOfIblinkinfoIsAFabric) {
  Diagnostics diagnostics;
  const Blueprint plan = parse_topology({"f", link_listing}, diagnostics).value();
  ASSERT_EQ(plan.nodes.size(), 3U);
  const Blueprint::Node& leaf = plan.nodes[planned(plan, "MF0;sw:Q3400/U1")];
  EXPECT_EQ(leaf.ports.size(), 4U);
  EXPECT_EQ(leaf.ports[1].speed, LaneSpeed::xdr);
  EXPECT_EQ(std::tuple(leaf.ports[2].lanes, leaf.ports[2].speed, leaf.ports[2].peer_port),
            std::tuple(1, LaneSpeed::fdr10, 2));
  EXPECT_EQ(plan.nodes[0].ports[1].guid, Guid{0x11});
  const auto switches_only =
      link_listing.substr(0, link_listing.rfind("CA:")).substr(link_listing.find("Switch"));
  const Blueprint without_hosts = parse_topology({"f", switches_only}, diagnostics).value();
  EXPECT_TRUE(without_hosts.nodes[planned(without_hosts, "node2 HCA-1")].guid_is_made_up);

  const Topology topology = survey(plan);
  for (const PortIndex end : {topology.sm_port(), topology.port(topology.sm_port()).peer})
    EXPECT_EQ(link_rate(topology, end), Rate::gbps_800);
  EXPECT_THAT(format_topology(to_blueprint(topology)), HasSubstr("lid 2 4xXDR"));
}

TEST(CablingFile, AnNdtFileIsReadByTheNamesOfItsColumns) {
  Diagnostics diagnostics;
  const Cabling cabling = parse_cabling({"f", ndt_listing}, diagnostics).value();
  EXPECT_EQ(cabling.cables.size(), 3U);
  EXPECT_THAT(diagnostics.to_string(), HasSubstr("f:8:23: warning: 1 cable ends at a blade"));
  Blueprint plan = two_rails();
  const auto about = [&](std::string_view part) {
    auto lines = findings_in(plan, {cabling, CablingBasis::file, {}});
    std::erase_if(lines, [&](const std::string& line) { return line.find(part) == line.npos; });
    return lines;
  };
  for (const char* right : {"gpu0", "leaf-0/5", "leaf-0/6"}) EXPECT_THAT(about(right), IsEmpty());
  recable(plan, "gpu0 mlx5_1", 1, "leaf-1", 9);
  EXPECT_THAT(about("gpu0"),
              ElementsAre("moved: gpu0 mlx5_1/1 is cabled to leaf-1/9, and not to leaf-1/1"));
}

TEST(CablingFile, AnNdtFileOfCablesBetweenSwitchesSaysNothingOfHosts) {
  Diagnostics diagnostics;
  const auto cabling = parse_cabling(
      {"f", "StartDevice;StartPort;EndDevice;EndPort\r\nsw-0;Port 3;sw-1;Port 3\r\n"}, diagnostics);
  Blueprint plan = blueprint_of("ft2:4");
  for (const char* name : {"leaf-2", "leaf-3", "spine-0", "spine-1"}) switch_off(plan, name);
  recable(plan, "leaf-0", 3, "leaf-1", 3);
  plan.nodes[planned(plan, "leaf-0")].description = "MF0;sw-0:MQM8700/U1";
  plan.nodes[planned(plan, "leaf-1")].description = "MF0;SW-1:MQM8700/U1";
  EXPECT_THAT(findings_in(plan, {cabling.value(), CablingBasis::file, {}}), IsEmpty());
}

TEST(CablingFile, AMalformedOneGetsItsLineAndCause) {
  const std::string header = "#StartDevice,StartPort,EndDevice,EndPort\n";
  for (const auto& [text, where, cause] : std::vector<std::array<std::string, 3>>{
           {"#StartDevice,StartPort,EndDevice\n", "f:1:", "no column EndPort"},
           {header + "a,Port 1,b\n", "f:2:", "the port is missing"},
           {header + "a,Port 999,b,Port 1\n", "f:2:", "from 1 to 254"},
           {header + "a,Port 1/2,b,Port 1\n", "f:2:", "not the number of one port"},
           {header + "a,1,b,1\nc,1,a,1\n", "f:3:", "an earlier row cables this port to \"b\""},
           {header, "f:", "no cable"},
           {"weft-cabling 2\nend\n", "f:1:", "not version 1"},
           {"weft-cabling 1\nswitch 0x1 \"a\"\ncable 0 1 7 1\nend\n", "f:3:", "from 0 to 0"},
           {"weft-cabling 1\nswitch 0x1 \"a\"\n", "f:", "cut short"},
           {" 1 1[  ] ==( 4X 2.5 Gbps Active/ LinkUp)==> 2 1[  ] \"a\"", "f:1:", "no node"},
           {std::string(link_listing.substr(0, link_listing.find("Switch"))), "f:3:", "not listed"},
           {std::string(link_listing.substr(0, link_listing.rfind("CA:"))), "f:6:", "not listed"},
           {std::string(link_listing.substr(0, link_listing.find("Polling"))),
            "f:7:", "cut short"}})
    EXPECT_THAT(complaint_about(text), ::testing::AllOf(HasSubstr(where), HasSubstr(cause)));
}

TEST(CablingFile, WhatIsStoredIsWhatIsRead) {
  Blueprint plan = two_rails();
  plan.nodes[3].description = " a \"b\" #\\x41\n\xff";
  const Cabling cabling = Cabling::of(plan);
  Diagnostics diagnostics;
  EXPECT_TRUE(parse_cabling({"f", format_cabling(cabling)}, diagnostics) == cabling);
}

TEST(CablingFile, ADamagedOneIsRefusedWithACauseOrCanBeCompared) {
  const Blueprint plan = blueprint_of("ft2:4");
  const auto topology = surveyed(plan);
  const std::array texts{std::string(link_listing), std::string(ndt_listing),
                         format_cabling(Cabling::of(plan))};
  std::mt19937_64 random(1);
  for (unsigned round = 0; round < 1500; ++round) {
    std::string text = texts[round % texts.size()];
    for (unsigned edits = 1 + random() % 3; edits > 0; --edits) {
      const std::size_t at = random() % text.size();
      text.replace(at, random() % 4, text.substr(random() % text.size(), random() % 4));
    }
    Diagnostics diagnostics;
    const auto cabling = parse_cabling({"f", text}, diagnostics);
    ASSERT_NE(cabling.has_value(), diagnostics.has_errors()) << text;
    if (cabling) check_cabling(topology, {*cabling, CablingBasis::file, {}});
  }
}

TEST(DrainsFile, NotesAndDisabledPortsComeBack) {
  const PortId a{Guid{1}, 2};
  const PortId b{Guid{3}, 4};
  const Drains drains{.links = {{a, b}},
                      .switches = {Guid{5}, Guid{6}},
                      .notes = {{a, {"ann", "ticket #12", 99}}, {{Guid{5}}, {"", "", 7}}},
                      .disabled = {{b, {a, {"bob", "", 100}}}}};
  Diagnostics diagnostics;
  EXPECT_TRUE(parse_drains({"f", format_drains(drains)}, diagnostics) == drains);
  EXPECT_EQ(diagnostics.to_string(), "");
  EXPECT_EQ(parse_drains({"f", "weft-drains 1\nswitch 5 # new fan\n"}, diagnostics)
                .notes.at({Guid{5}})
                .reason,
            "new fan");
}

}  // namespace
}  // namespace weft::testing
