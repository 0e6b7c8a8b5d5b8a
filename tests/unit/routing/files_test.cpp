#include <gmock/gmock.h>

#include <random>

#include "config/loader.hpp"
#include "config/routing_files.hpp"
#include "core/stages/routing/dumps.hpp"
#include "tests/support/temporary_folder.hpp"
#include "tests/unit/routing/fabrics.hpp"

namespace weft::testing {
namespace {

using ::testing::AllOf;
using ::testing::Contains;
using ::testing::Each;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::Pair;
using ::testing::StartsWith;

template <class Parser>
auto parsed(Parser parser, std::string_view text) {
  Diagnostics diagnostics;
  auto result = parser(SourceText("f", text), diagnostics);
  EXPECT_EQ(diagnostics.to_string(), "");
  return result;
}

template <class Parser>
std::string fault(Parser parser, std::string_view text) {
  Diagnostics diagnostics;
  parser(SourceText("f", text), diagnostics);
  return diagnostics.to_string();
}

std::string text_of(const DumpFile& file) {
  std::string text;
  file.write([&](std::string_view piece) { text += piece; });
  return text;
}

std::string dump(const RoutingPlan& plan, std::string_view name) {
  for (const DumpFile& file : routing_dumps(plan, {})) {
    if (file.name == name) return text_of(file);
  }
  return "none";
}

TEST(RoutingFiles, AGuidMayBeWrittenAsTheToolsPrintIt) {
  const auto guids =
      parsed(parse_guid_list,
             "\xef\xbb\xbf# roots\r\n0x0002c9030000abcd\r\n\r\n\t0X2C9030000ABCD # a\r\n"
             "0002c9030000abcd spine 1\r\n0002:c903:0000:abcd\r\n783964675550157");
  EXPECT_EQ(guids.size(), 5U);
  EXPECT_THAT(guids, Each(Guid{0x0002c9030000abcd}));
}

TEST(RoutingFiles, ReadsEachKindOfLine) {
  EXPECT_THAT(parsed(parse_ids, "0x1 7\n0x1 7"), ElementsAre(Pair(Guid{1}, 7)));
  EXPECT_THAT(parsed(parse_port_orders, "0x1 3 1,2"),
              ElementsAre(Pair(Guid{1}, ElementsAre(3, 1, 2))));
  EXPECT_THAT(parsed(parse_hop_weights, "0x1\t2\t0x10"), ElementsAre(Pair(Pair(Guid{1}, 2), 16)));
  EXPECT_THAT(parsed(parse_port_list, "0x1 0"), ElementsAre(Pair(Guid{1}, 0)));
}

TEST(RoutingFiles, ABadLineIsAnErrorWithItsPlace) {
  const auto at = [](const char* place, const char* cause) {
    return AllOf(StartsWith(place), HasSubstr(cause));
  };
  EXPECT_THAT(fault(parse_guid_list, "0x1\nspine-1"), at("f:2:1", "is not a GUID"));
  EXPECT_THAT(fault(parse_guid_list, "0x10002c9030000abcd"), at("f:1:1", "is not a GUID"));
  EXPECT_THAT(fault(parse_guid_list, "1070123400001234"), at("f:1:1", "write 0x"));
  EXPECT_THAT(fault(parse_guid_list, "0x1, 0x2c9030000abcd"), at("f:1:6", "second GUID"));
  EXPECT_THAT(fault(parse_ids, "0x1 1\n0x1 2"), at("f:2:1", "earlier line"));
  EXPECT_THAT(fault(parse_port_orders, "0x1 2 2"), at("f:1:7", "twice"));
  EXPECT_THAT(fault(parse_port_orders, "0x1 010"), at("f:1:5", "leading zero"));
  EXPECT_THAT(fault(parse_hop_weights, "0x1 2 300"), at("f:1:7", "from 1 to 255"));
  EXPECT_THAT(fault(parse_hop_weights, "0x1 2"), at("f:1:5", "GUID PORT WEIGHT"));
  EXPECT_THAT(fault(parse_stored_tables, "0x0001 001"), at("f:1:1", "before any switch"));
  EXPECT_THAT(fault(parse_stored_tables, "# nothing"), at("f", "no forwarding table"));
  const std::string heading = "Unicast lids [0-2] of switch Lid 1 guid 0x1 ('a'):\n";
  EXPECT_THAT(fault(parse_stored_tables, heading + "0x0001 256"), at("f:2:8", "0 to 254"));
  EXPECT_THAT(fault(parse_stored_tables, heading + "0x0001"), at("f:2:7", "a port must follow"));
  EXPECT_THAT(fault(parse_stored_tables, heading + "0xc000 001"), at("f:2:1", "unicast LID"));
  EXPECT_THAT(fault(parse_stored_tables, heading + heading), at("f:2:", "second table"));
}

TEST(RoutingFiles, ReadsTheOutputOfDumpFts) {
  const StoredTables tables = parsed(parse_stored_tables, R"(
Unicast lids [0x0-0x2] of switch DR path slid 0; dlid 0; 0,3 guid 0x00000000000000aa (guid 0x5):
  Lid  Out   Destination
       Port     Info
0x0000 255 : (path #0 - illegal port)
0x0001 010 : (Channel Adapter portguid 0x00000000000000b1: 'portguid 0x7')
0x0002 008
2 valid lids dumped
)");
  EXPECT_THAT(tables.ports, ElementsAre(Pair(Guid{0xaa}, ElementsAre(no_route, 10, 8))));
  EXPECT_THAT(tables.owners, ElementsAre(Guid{}, Guid{0xb1}));
}

TEST(RoutingFiles, DamagedTablesAreReadOrRefusedAndNeverCrash) {
  const RoutingPlan plan = plan_routes(subnet_of("ft2:4,hosts=1"), {}, {});
  const std::string clean = dump(plan, "opensm-lfts.dump");
  std::mt19937 random(1);
  std::array<int, 2> outcomes{};
  for (int round = 0; round < 300; ++round) {
    std::string text = clean;
    text.replace(random() % text.size(), random() % 3, random() % 3, "09xf \n:#'"[random() % 9]);
    Diagnostics diagnostics;
    RoutingSettings settings =
        with_files({.tables = parse_stored_tables({"f", text}, diagnostics)});
    ++outcomes[diagnostics.has_errors() ? 1 : 0];
    if (diagnostics.has_errors()) continue;
    const Proof proof = prove_on_one_vl(route("file", plan.routes->graph, settings));
    EXPECT_EQ(proof.holds(), proof.failure().empty());
  }
  EXPECT_GT(std::ranges::min(outcomes), 20);
}

TEST(RoutingFiles, TheLoaderReadsThemAndOnlyWarnsOfAMissingOne) {
  const TemporaryFolder folder;
  const std::string roots = folder.write("roots", "0x5\n");
  const std::string absent = folder.path("absent");
  const auto load = [&](Diagnostics& diagnostics) {
    const std::array flags{"-F", "/dev/null", "-a", roots.c_str(), "-u", absent.c_str()};
    return load_configuration(parse_command_line(flags, diagnostics).value(), diagnostics);
  };
  Diagnostics diagnostics;
  const auto configuration = load(diagnostics);
  ASSERT_TRUE(configuration) << diagnostics.to_string();
  EXPECT_THAT(configuration->options.routing.files->roots, ElementsAre(Guid{5}));
  EXPECT_THAT(diagnostics.to_string(), HasSubstr("absent: warning: no such file"));
}

TEST(FileEngine, InstallsADumpAndFollowsPortsToTheirNewLids) {
  const Blueprint fabric = blueprint_of("ft3:4,remove=0.1");
  const RoutingPlan plan = plan_routes(make_subnet(survey(fabric), 1), {}, {});
  const auto settings =
      with_files({.tables = parsed(parse_stored_tables, dump(plan, "opensm-lfts.dump"))});
  EXPECT_TRUE(route("file", plan.routes->graph, settings).tables == plan.routes->tables);

  const Graph renumbered = make_graph(fabric, 0);
  const Routes routes = route("file", renumbered, settings);
  for (const auto& to : renumbered->endpoints()) {
    const Lid old = plan.routes->graph->subnet().lids.of(to.end_port).base;
    for (const SwitchIndex at : renumbered->switches()) {
      ASSERT_EQ(routes.tables.port(at, to.lids.base), plan.routes->tables.port(at, old));
    }
  }
}

TEST(FileEngine, SaysWhatTheFileLacks) {
  const RoutingPlan plan = plan_routes(subnet_of("ft2:4"), {}, {});
  StoredTables tables = parsed(parse_stored_tables, dump(plan, "opensm-lfts.dump"));
  tables.ports.erase(tables.ports.begin());
  EXPECT_THAT(route("file", plan.routes->graph, with_files({.tables = tables})).warnings,
              Contains(HasSubstr("no table for 1 switch, such as \"leaf-0\"")));
  EXPECT_THROW(route("file", plan.routes->graph), std::runtime_error);
  EXPECT_THROW(route("file", plan.routes->graph, with_files({.tables = StoredTables{}})),
               std::runtime_error);
}

TEST(Dumps, HaveTheLayoutsThatScriptsExpect) {
  Blueprint fabric = blueprint_of("ft2:4,hosts=1");
  fabric.nodes[0].description = "a} {b'\n";
  const RoutingPlan plan = plan_routes(make_subnet(survey(fabric)), {}, {.enabled = true});
  EXPECT_THAT(dump(plan, "opensm-subnet.lst"),
              AllOf(StartsWith("{ CA-SM Ports:01 SystemGUID:"),
                    HasSubstr("{a_ _b_\\x0a} LID:0001 PN:01 } { SW Ports:03 "),
                    HasSubstr("{leaf-0} LID:0005 PN:01 } PHY=4x LOG=ACT SPD=25\n")));
  EXPECT_THAT(dump(plan, "opensm.fdbs"), HasSubstr("Optimal\n0x0001 : 001  : 01   : yes\n"
                                                   "0x0002 : 003  : 03   : yes\n"));
  EXPECT_THAT(dump(plan, "opensm-lid-matrix.dump"), HasSubstr("0x0005: 00 ff 02 02 # portguid 0x"));
  EXPECT_THAT(dump(plan, "opensm-ftree-ca-order.dump"),
              HasSubstr("0x0002\thost-1\n0x0003\thost-2\n"));
  EXPECT_THAT(dump(plan, "opensm-sl2vl.dump"),
              HasSubstr("\n1   2   : 0  1  2  3  4  5  6  7  0  1 "));
  EXPECT_THAT(dump(plan, "weft-sl2vl.dump"),
              HasSubstr(" 1 2 0x01 0x23 0x45 0x67 0x01 0x23 0x45 0x67\n"));
  EXPECT_EQ(text_of(multicast_dump({{Guid{1}, Lid{0xc001}, {2}}, {Guid{1}, Lid{0xc000}, {1, 17}}})),
            "\nSwitch 0x0000000000000001\nLID    : Out Port(s)\n0xC000 : 0x001  0x011 \n0xC001 : "
            "0x002 \n");
}

}  // namespace
}  // namespace weft::testing
