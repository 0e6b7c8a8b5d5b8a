#include "config/partition_file.hpp"

#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

#include <filesystem>

#include "config/text_file.hpp"
#include "core/base/text.hpp"
#include "tests/support/views.hpp"

namespace weft {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using testing::partitions_of;

/// All that a file means, one line for each partition and group.
std::vector<std::string> meaning_of(std::string_view text) {
  std::vector<std::string> lines;
  const auto config = partitions_of(text);
  for (const Partition& partition : config->partitions) {
    std::string line = fmt::format("{}={} sl{}:", partition.name, partition.pkey, partition.sl);
    for (const PartitionMember& member : partition.members) {
      line += fmt::format(" {}/{:x}/{}{}", raw(member.selector), raw(member.guid),
                          "lfb"[raw(member.membership)], member.indx0 ? "/indx0" : "");
    }
    lines.push_back(line);
    for (const DeclaredGroup& group : partition.groups) {
      lines.push_back(fmt::format("{} qkey{:x} mtu{} rate{} sl{} tc{}", to_string(group.mgid),
                                  group.qkey, raw(group.mtu), raw(group.rate), group.sl,
                                  group.traffic_class));
    }
  }
  return lines;
}

std::string said_of(std::string_view text, bool loads, bool qos = true) {
  Diagnostics diagnostics;
  EXPECT_EQ(parse_partitions({"p.conf", text}, qos, diagnostics) != nullptr, loads) << text;
  return diagnostics.to_string();
}

TEST(PartitionFile, ReadsMembershipsKeywordsAndFlags) {
  EXPECT_THAT(meaning_of("Default=0xffff : ALL, ALL_SWITCHES=full, SELF=both;\n"
                         "my part = 0x10 , indx0, sl=3, defmember=full :\n"
                         "  0xa, 11=limi  # a line break parts members too\n"
                         "  ALL_CAS=limited, ALL_ROUTERS, ;\n"
                         "0x20:;"),
              ElementsAre("Default=0x7fff sl0: 1/0/l 3/0/f 5/0/b",
                          "my part=0x0010 sl3: 0/a/f/indx0 0/b/l/indx0 2/0/l/indx0 4/0/f/indx0",
                          "=0x0020 sl0:"));
}

TEST(PartitionFile, GroupsStartFromThePartitionsFlags) {
  EXPECT_THAT(meaning_of("A=0x10, ipoib, sl=2, mtu=3, rate=6, TClass=4 : mgid=ff12:601b::16\n"
                         "mgid=ff15::1, Q_Key=0xDEADBEEF, mtu=2, scope=5, sl=1, TClass=9;"),
              ElementsAre("Default=0x7fff sl0:", "A=0x0010 sl2:",
                          "ff12:401b:8010::ffff:ffff qkeyb1b mtu3 rate6 sl2 tc4",
                          "ff12:601b:8010::16 qkeyb1b mtu3 rate6 sl2 tc0",
                          "ff12::1 qkeydeadbeef mtu2 rate6 sl1 tc9",
                          "ff15::1 qkeydeadbeef mtu2 rate6 sl1 tc9"));
}

TEST(PartitionFile, DefinitionsOfOneKeyMerge) {
  EXPECT_THAT(meaning_of("default=0x7fff,ipoib:\n"
                         "   mgid=ff12:401b::16 # IGMP; and: more\n"
                         "   ALL=full;\n"
                         "A=0x80, defmember=full : 0x1, 0x1;\n"
                         "B=0x8080 : 0x2;\n"
                         "A : 0x3=full;"),
              ElementsAre("Default=0x7fff sl0: 1/0/f",
                          "ff12:401b:ffff::ffff:ffff qkeyb1b mtu4 rate3 sl0 tc0",
                          "ff12:401b:ffff::16 qkeyb1b mtu4 rate3 sl0 tc0",
                          "A=0x0080 sl0: 0/1/f 0/1/f 0/2/l 0/3/f"));
}

TEST(PartitionFile, AGeneratedKeyNeverMergesTwoTenants) {
  EXPECT_THAT(meaning_of("A : 0xa; B=0x1 : 0xb; C : 0xc;"),
              ElementsAre("Default=0x7fff sl0:", "A=0x0002 sl0: 0/a/l", "B=0x0001 sl0: 0/b/l",
                          "C=0x0003 sl0: 0/c/l"));
}

TEST(PartitionFile, AHostNameRefusesTheWholeFile) {
  EXPECT_THAT(said_of("Default=0x7fff,ipoib : ALL=limited, SELF=full;\n"
                      "A=0x10,ipoib : node-01=full;\n",
                      false),
              ::testing::StartsWith("p.conf:2:16: 'node-01' is not a port GUID\n"
                                    "    A=0x10,ipoib : node-01=full;\n"
                                    "                   ^\n"
                                    "  hint: write the GUID"));
}

TEST(PartitionFile, NamesThePlaceAndCauseOfEachFault) {
  for (const auto& [text, message] : std::vector<std::pair<std::string, std::string>>{
           {"A=0x10 ALL=full;", "1:1: this is not the start of a partition"},
           {"A=0x10:ALL\nB=0x20:ALL;", "end the partition of line 1 with ';'"},
           {"A=0x10:ALL\nB=0x20,ipoib:ALL;", "end the partition"},
           {"A=0x10:0x1 0x2;", "1:12: expected ','"},
           {"A=0x10:=full;", "1:8: expected a port GUID"},
           {"A=0x10:0x1=fulll;", "did you mean 'full'?"},
           {"A=0x10:0x1=;", "1:12: '' is not a membership"},
           {"A=0x10:ALL_HCAS;", "is not a port GUID"},
           {"A=0x10:0x11112222333344445;", "is not a port GUID"},
           {"A=0x10,defmeber=full:ALL;", "did you mean 'defmember'?"},
           {"A=0x10,sl=16:ALL;", "1:11: sl: the value must be 0 to 15"},
           {"A=0x10,mtu=2048:ALL;", "must be 1 to 5"},
           {"A=0x10,rate=100:ALL;", "must be 2 to 24"},
           {"A=0x10010:ALL;", "must be 0 to 65535"},
           {"A=0x10:mgid=ff12::1, ALL=full;", "unknown flag 'ALL'"},
           {"# nothing\n", "defines no partition"}}) {
    EXPECT_THAT(said_of(text, false), HasSubstr(message));
  }
}

TEST(PartitionFile, ReportsEveryFaultyDefinition) {
  const std::string said = said_of("A=1:x;\nB=2 y;\nC=3:0x1;\nD=4,ipoibb:;", false);
  for (const char* place : {"p.conf:1:5", "p.conf:2:1", "p.conf:4:5"})
    EXPECT_THAT(said, HasSubstr(place));
}

TEST(PartitionFile, WarnsOfWhatLoadsButMaySurprise) {
  for (const auto& [text, message] : std::vector<std::pair<std::string, std::string>>{
           {"A=0x10:ALL=full", "does not end with ';'"},
           {"a=0x10:;\nb=0x8010:;", "2:1: warning: 'b' has the same P_Key 0x0010 as 'a' of line 1"},
           {"A=0x10:ALL=FULL;", "OpenSM ignores it"},
           {"A=0x10,sl=3:;\nA=0x10:;", "loses SL 3 of line 1"},
           {"default:ALL;", "write Default=0x7fff"},
           {"A=1,ipoib:;\nA=1,ipoib,mtu=5:;", "keeps the other parameters that line 1"},
           {"A=1,ipoib:mgid=ff12:401b::1,mtu=2;", "it needs mtu=4 and rate=3"},
           {"A=1,ipoib:mgid=ff12:401b:8002::1;", "must be 0 or 0x8001"},
           {"A=1:mgid=ff12:401b::1;", "lacks the flag ipoib"}}) {
    EXPECT_THAT(said_of(text, true), HasSubstr(message));
  }
}

TEST(PartitionFile, WhatOpenSmTakesLoadsWithAWarningAndMeansTheSame) {
  for (const auto& [text, same_as] : std::vector<std::pair<std::string, std::string>>{
           {"A=0x10:ALL_CA=full;", "A=0x10:ALL_CAS=full;"},
           {"A=0x10,def=full:ALL;", "A=0x10:ALL=full;"},
           {"A=0x10,ipoib=0:ALL;", "A=0x10,ipoib:ALL;"},
           {"A=0x10,mtu,vendor=3:ALL;", "A=0x10:ALL;"},
           {"A=0x10,ipoib,scope=0,TClass=300:ALL;", "A=0x10,ipoib:ALL;"},
           {"A=0x8000:ALL;", "A=1:ALL;"},
           {"A=0x10:mgid=fe80::1\nALL;", "A=0x10:ALL;"},
           {"A=0x10:0x0,ALL_VCAS=full,SELF;", "A=0x10:SELF;"}}) {
    EXPECT_THAT(said_of(text, true), ::testing::StartsWith("p.conf:1:"));
    EXPECT_EQ(meaning_of(text), meaning_of(same_as)) << text;
  }
}

TEST(PartitionFile, WithoutQosEveryPartitionHasSl0) {
  Diagnostics diagnostics;
  const auto config = parse_partitions({"p.conf", "A=1,ipoib,sl=3:ALL;"}, false, diagnostics);
  EXPECT_EQ(config->partitions[1].sl, Sl{0});
  EXPECT_EQ(config->partitions[1].groups[0].sl, Sl{0});
  EXPECT_THAT(diagnostics.to_string(), HasSubstr("QoS is off"));
}

TEST(PartitionFile, FilesOfRealSitesLoad) {
  if (!std::filesystem::exists("../shared/configs")) GTEST_SKIP() << "../shared is absent";
  for (const auto& [name, count] : {std::pair{"membership-bit", 5U}, {"spaced", 1U}}) {
    Diagnostics diagnostics;
    const auto text =
        read_text_file(fmt::format("../shared/configs/{}.partitions.conf", name), diagnostics);
    const auto config = parse_partitions(text.value(), true, diagnostics);
    ASSERT_EQ(diagnostics.to_string(), "");
    EXPECT_EQ(config->partitions.size(), count);
    for (const Partition& partition : config->partitions) {
      EXPECT_EQ(partition.members.at(0).membership, Membership::full);
      EXPECT_TRUE(partition.groups.at(0).is_broadcast);
    }
  }
}

std::string one_of(std::vector<std::string> choices) { return *rc::gen::elementOf(choices); }

RC_GTEST_PROP(PartitionFile, SpellingDoesNotChangeTheMeaning, ()) {
  const auto blank = [] { return one_of({"", " ", "\t "}); };
  const auto gap = [] { return one_of({"", " ", "\n", "\r\n", " # a; b: c=d,\n"}); };
  const auto number = [](std::uint64_t value) {
    return one_of(
        {fmt::format("{}", value), fmt::format("0x{:x}", value), fmt::format("0X{:016X}", value)});
  };
  std::string text = one_of({"", "\xef\xbb\xbf"});
  std::vector<std::string> expected{"Default=0x7fff sl0:"};
  for (const int key :
       *rc::gen::resize(5, rc::gen::nonEmpty(rc::gen::unique<std::vector<int>>(
                               rc::gen::resize(100, rc::gen::inRange(1, 0x7fff)))))) {
    const int sl = *rc::gen::inRange(0, 16);
    text += gap() + "p" + blank() + "=" + blank() + number(key | *rc::gen::element(0, 0x8000)) +
            gap() + "," + gap() + one_of({"sl", "SL"}) + blank() + "=" + number(sl) + gap() + ":";
    expected.push_back(fmt::format("p=0x{:04x} sl{}:", key, sl));
    for (int count = *rc::gen::inRange(0, 5); count > 0; --count) {
      const auto guid = *rc::gen::positive<std::uint64_t>();
      const std::string membership = one_of({"limited", "full", "both"});
      text += gap() + number(guid) + blank() + "=" + blank() + membership + one_of({",", "\n"});
      expected.back() += fmt::format(" 0/{:x}/{}", guid, membership[0]);
    }
    text += gap() + ";";
  }
  RC_ASSERT(meaning_of(text) == expected);
}

RC_GTEST_PROP(PartitionFile, ADamagedFileIsRefusedAtAPlaceOrOpensNothing, ()) {
  std::string text = "Default=0x7fff,ipoib : ALL=limited, SELF=full;\nA=0x10,sl=2 : 0x21=full;\n";
  const auto at = *rc::gen::resize(100, rc::gen::inRange<std::size_t>(0, text.size()));
  text.replace(at, *rc::gen::inRange(0, 3), one_of({"", ";", ":", ",", "=", "\n", "x", "\xff"}));
  Diagnostics diagnostics;
  const auto config = parse_partitions({"p.conf", text}, true, diagnostics);
  RC_ASSERT((config == nullptr) == diagnostics.has_errors());
  for (const Diagnostic& diagnostic : diagnostics.all()) RC_ASSERT(diagnostic.where.column > 0U);
  if (config == nullptr) return;
  for (const Partition& partition : config->partitions) {
    for (const PartitionMember& member : partition.members)
      RC_ASSERT(member.selector != PortSelector::all || member.membership == Membership::limited);
  }
}

}  // namespace
}  // namespace weft
