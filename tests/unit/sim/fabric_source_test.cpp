#include "config/fabric_source.hpp"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <random>
#include <regex>

#include "config/text_file.hpp"
#include "core/fabric/topology/shapes.hpp"
#include "core/fabric/topology/topology_file.hpp"
#include "tests/support/shapes.hpp"

namespace weft {
namespace {

using testing::blueprint_of;
using ::testing::HasSubstr;

struct Census {
  int hosts = 0;
  int switches = 0;
  int links = 0;
  bool operator==(const Census&) const = default;
};

Census census(const Blueprint& blueprint) {
  Census found;
  for (const auto& node : blueprint.nodes) {
    ++(node.type == NodeType::switch_node ? found.switches : found.hosts);
    for (const auto& port : node.ports) found.links += port.peer != no_node;
  }
  found.links /= 2;
  return found;
}

/// The topology in its normal form, followed by whatever was said about it.
std::string reading_of(std::string_view text) {
  Diagnostics diagnostics;
  const auto blueprint = parse_topology(SourceText("f", text), diagnostics);
  EXPECT_EQ(blueprint.has_value(), !diagnostics.has_errors());
  return (blueprint ? format_topology(*blueprint) : "") + diagnostics.to_string();
}

const std::string clean = R"(vendid=0x2c9
switchguid=0x20(20)
Switch	41 "S-0000000000000020"		# "rack "A" # 1" enhanced port 0 lid 7 lmc 0
[3]	"H-0000000000000010"[2](12) 		# "node lid 9" lid 0 2xHDR

caguid=0x10
Ca	2 "H-0000000000000010"		# "node lid 9"
[2](12) 	"S-0000000000000020"[3]		# lid 0 lmc 1 "rack "A" # 1" lid 7 2xHDR
)";

std::string edited(const std::string& pattern, const std::string& replacement) {
  return std::regex_replace(clean, std::regex(pattern), replacement);
}

TEST(Shapes, HaveTheirSizes) {
  EXPECT_EQ(census(blueprint_of("ft2:36")), (Census{648, 54, 1296}));
  EXPECT_EQ(census(blueprint_of("ft3:8")), (Census{128, 80, 384}));
  EXPECT_EQ(census(blueprint_of("ft3:8,pods=2")), (Census{32, 20, 96}));
  EXPECT_EQ(census(blueprint_of("torus:4x2x3,hosts=1")), (Census{24, 24, 24 + 24 + 12 + 24}));
  EXPECT_EQ(census(blueprint_of("Mesh:4X4, hosts=0")), (Census{0, 16, 24}));
  EXPECT_EQ(census(blueprint_of("ring:8,remove=0.25")), (Census{32, 8, 38}));
  EXPECT_EQ(census(blueprint_of("dragonfly:3,global=2")), (Census{84, 21, 84 + 21 + 21}));
  EXPECT_EQ(census(blueprint_of("random:40,degree=5")), (Census{160, 40, 260}));
}

TEST(Shapes, DependOnTheSeedAlone) {
  const auto text = [](const char* spec) { return format_topology(blueprint_of(spec)); };
  EXPECT_EQ(text("random:20,seed=2,remove=0.1"), text("random:20,remove=0.1,seed=2"));
  EXPECT_NE(text("random:20,seed=2"), text("random:20,seed=3"));
}

TEST(Shapes, BadOnesAreRefusedWithTheCause) {
  for (const auto& [spec, cause] : std::initializer_list<std::pair<const char*, const char*>>{
           {"ft2:7", "even"},
           {"ft3:8,pods=9", "from 1 to 8"},
           {"ft3:254", "LIDs of a subnet"},
           {"torus:4000x4000x4000", "LIDs of a subnet"},
           {"torus:4xx4", "joined by x"},
           {"ring:", "not a generated topology"},
           {"ring:-1", "from 1 to"},
           {"ring:8,hosts=254", "254 ports"},
           {"ring:8,pods=2", "no option \"pods\""},
           {"ring:8,remove=nan", "from 0 to 1"},
           {"ring:8,seed=1,seed=2", "twice"},
           {"random:9,degree=3", "degree"},
           {"tours:4x4", "the kinds are"}}) {
    Diagnostics diagnostics;
    EXPECT_FALSE(load_fabric(spec, diagnostics)) << spec;
    EXPECT_THAT(diagnostics.to_string(), HasSubstr(cause));
  }
}

TEST(TopologyFile, ReadsEveryField) {
  Diagnostics diagnostics;
  const auto nodes = parse_topology(SourceText("f", clean), diagnostics).value().nodes;
  EXPECT_EQ(nodes[0].description, "rack \"A\" # 1");
  EXPECT_EQ(nodes[0].vendor_id, 0x2c9);
  EXPECT_EQ(nodes[0].ports.size(), 42);
  EXPECT_TRUE(nodes[0].enhanced_port0);
  EXPECT_EQ(nodes[0].ports[0].lid, Lid{7});
  const Blueprint::Port& port = nodes[1].ports[2];
  EXPECT_EQ(std::tuple(port.peer, port.peer_port, port.guid, port.lid, port.lmc),
            std::tuple(0, 3, Guid{0x12}, no_lid, 1));
  EXPECT_EQ(std::tuple(port.lanes, port.speed), std::tuple(2, LaneSpeed::hdr));
}

TEST(TopologyFile, ATerminalCaptureReadsAsTheCleanFile) {
  const std::string banner = "Last login: Fri 3 May\n[12:30:01] [root@head ~]# ibnetdiscover\n";
  for (const std::string& text :
       {edited("\n", "\r\n"), edited("\t", ""), edited("\n", "\n\n  "), edited("Switch", "SWITCH"),
        edited("lid 0", "lid 65535"), edited("\\[3\\]", "[3][ext 9]"), "\xef\xbb\xbf" + clean,
        banner + clean + "[root@head ~]# exit", edited("caguid=0x10", "")}) {
    EXPECT_EQ(reading_of(text), reading_of(clean)) << text;
  }
}

TEST(TopologyFile, AMalformedOneGetsFileLineAndCause) {
  for (const auto& [text, message] : std::initializer_list<std::pair<std::string, const char*>>{
           {"hello\n", "f: it describes no node"},
           {edited("41", "300"), "f:3:8: the number of ports must be a number from 1 to 254"},
           {edited("Switch", "Swich"), "f:3:1: \"Swich\" is not a kind of node"},
           {edited("Ca\t2", "Ca\t1"), "f:8:1: \"H-0000000000000010\" has 1 port, so no port 2"},
           {edited("0x2c9", "0x2g9"), "f:1:8: vendid must be a hexadecimal number"},
           {edited("2xHDR", "3xHDR"), "a link's width is"},
           {edited("2xHDR", "2xHRD"), "\"HRD\" is not a link speed"},
           {edited("\"\\[3\\]", "\"[4]"), "f:8:1: port 2 of \"H-0000000000000010\" is already"},
           {clean.substr(0, clean.find("caguid")), "f:4:6: no node is named"},
           {clean.substr(clean.find("[3]")), "f:1:1: this cable belongs to no node"},
           {clean + clean, "f:11:1: \"S-0000000000000020\" is already defined at f:3"},
           {"Switch 2 \"s\"\n[1] \"s\"[1]\n", "f:2:1: a port cannot be cabled to itself"}}) {
    EXPECT_THAT(reading_of(text), HasSubstr(message));
  }
}

TEST(TopologyFile, APortListJoinsThePortsOfAnAdapter) {
  Diagnostics diagnostics;
  const SourceText list("f",
                        "SW 1 3 0x20 4x ??? 'it's'\n"
                        "SW 1 1 0x20 4x QDR - CA 5 1 0x11 ( 'it's' - 'a' )\n"
                        "CA 6 2 0x12 1x SDR - SW 1 2 0x20 ( 'a' - 'it's' )\n");
  const Blueprint blueprint = parse_topology(list, diagnostics).value();
  EXPECT_EQ(census(blueprint), (Census{1, 1, 2}));
  EXPECT_EQ(blueprint.nodes[0].description, "it's");
  EXPECT_EQ(blueprint.nodes[0].ports[2].lanes, 1);
}

TEST(TopologyFile, WhatIsPrintedReadsBack) {
  for (const char* shape : {"ft3:4", "torus:3x2,remove=0.3", "random:12,degree=3"}) {
    const std::string text = format_topology(blueprint_of(shape));
    EXPECT_EQ(reading_of(text), text);
  }
}

TEST(TopologyFile, DamagedTextLoadsWithSoundCablesOrIsRefused) {
  const std::string whole = format_topology(blueprint_of("ring:3,hosts=1"));
  std::mt19937 random(1);
  for (int round = 0; round < 2000; ++round) {
    std::string text = whole;
    text.replace(random() % text.size(), random() % 4, 1, "0129[]\"#x(\n "[random() % 12]);
    Diagnostics diagnostics;
    const auto blueprint = parse_topology(SourceText("f", text), diagnostics);
    ASSERT_NE(blueprint.has_value(), diagnostics.has_errors());
    for (NodeIndex node = 0; blueprint && node < blueprint->nodes.size(); ++node) {
      for (const auto& port : blueprint->nodes[node].ports) {
        if (port.peer == no_node) continue;
        ASSERT_EQ(blueprint->nodes.at(port.peer).ports.at(port.peer_port).peer, node);
      }
    }
  }
}

TEST(TopologyFile, ThePublishedFabricsLoadWithoutAWord) {
  if (!file_exists("../shared/fabrics")) GTEST_SKIP() << "../shared/fabrics is absent";
  const auto load = [](const std::string& name) {
    Diagnostics diagnostics;
    const auto blueprint = load_fabric("../shared/fabrics/" + name, diagnostics);
    EXPECT_EQ(diagnostics.to_string(), "");
    return census(blueprint.value());
  };
  EXPECT_EQ(load("hdr-4341.topo").hosts, 4341);
  EXPECT_EQ(load("ndr-582.topo").hosts, 582);
  EXPECT_EQ(load("qdr-144.topo").hosts, 144);
  EXPECT_EQ(load("self-cabled.topo"), (Census{6, 2, 10}));
  EXPECT_GT(load("mixed-speeds.topo").links, 0);
  EXPECT_EQ(load("irregular-125.ports").links, load("irregular-125.topo").links);
}

}  // namespace
}  // namespace weft
