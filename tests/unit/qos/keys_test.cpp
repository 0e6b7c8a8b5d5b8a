#include <gmock/gmock.h>

#include <random>

#include "config/option_texts.hpp"
#include "config/validation.hpp"
#include "tests/support/shapes.hpp"
#include "tests/support/views.hpp"
#include "tests/unit/config/loading.hpp"

namespace weft::testing {
namespace {

using ::testing::HasSubstr;
using ::testing::Not;

std::optional<ShareRequest> request_of(const std::string& keys,
                                       PortClass port_class = PortClass::adapter) {
  const auto [options, said] = load(keys, {"-Q"});
  EXPECT_EQ(said, "");
  return options.value().qos.shares_of(port_class);
}

TEST(ShareKeys, MeanTheSameHoweverTheyAreTyped) {
  const ShareRequest wanted{{{Sl{0}, 22}, {Sl{1}, 70}, {Sl{9}, 8}}};
  for (const char* value : {"0:22,1:70,9:8", "9:8, 1 : 70", "1:70%,9:8 %,", "\"1:070,9:08\""})
    EXPECT_EQ(request_of(fmt::format("qos_shares {}\r\n", value)), wanted) << value;
  EXPECT_EQ(request_of("qos_shares (null)\nqos_vlarb_low 0:64"), std::nullopt);
}

TEST(ShareKeys, EachKeyOfAClassFallsBackToTheCommonOne) {
  const std::string keys = "qos_shares 1:60\nqos_low_latency 2:50\nqos_ca_shares 1:10\n";
  EXPECT_EQ(request_of(keys), (ShareRequest{{{Sl{0}, 90}, {Sl{1}, 10}}, {{Sl{2}, 50}}}));
  EXPECT_EQ(request_of(keys, PortClass::router)->shares.back().percent, 60);
  EXPECT_EQ(request_of("qos_low_latency 1:20")->shares, (std::vector<SlPercent>{{Sl{0}, 100}}));
  const std::string mixed = "qos_vlarb_low 0:64\nqos_swe_shares 1:50\n";
  EXPECT_EQ(request_of(mixed), std::nullopt);
  EXPECT_NE(request_of(mixed, PortClass::switch_external), std::nullopt);
}

TEST(ShareKeys, WhatCannotBeMeantIsRefusedWithItsLine) {
  const std::pair<const char*, const char*> cases[] = {
      {"qos_shares 70", "SL:PERCENT"},
      {"qos_shares 16:70", "an SL must be 0 to 15"},
      {"qos_shares 1:0", "a percentage must be 1 to 100"},
      {"qos_shares 1:12.5", "a percentage must be"},
      {"qos_shares 1:10,1:20", "SL 1 is named twice"},
      {"qos_shares 0:30,1:60", "add up to 90%"},
      {"qos_shares 1:70,2:40", "add up to 110%"},
      {"qos_shares 1:70,2:30", "leave nothing for SL 0"},
      {"qos_low_latency 1:100", "1 to 99"},
      {"qos_low_latency 0:50", "add up to 0%"},
      {"qos_shares 1:70\nqos_low_latency 1:50", "low-latency SL too"},
      {"qos_shares 1:70\nqos_sl2vl 0,1", "qos_sl2vl (line 2) cannot be set too"},
      {"qos_rtr_low_latency 1:70\nqos_rtr_high_limit 0", "qos_rtr_high_limit (line 2)"},
      {"qos_ca_vlarb_low 0:64\nqos_shares 1:70", "takes the class out of qos_shares"}};
  for (const auto& [keys, cause] : cases) {
    const auto [options, said] = load(keys, {"-Q"});
    EXPECT_FALSE(options) << keys;
    EXPECT_THAT(said, HasSubstr(cause)) << keys;
    EXPECT_THAT(said, HasSubstr("opensm.conf:1:")) << keys;
    EXPECT_TRUE(load(keys).options) << "with QoS off it harms nothing: " << keys;
  }
}

TEST(QosAndCongestionKeys, AnyValueIsRefusedOrWrittenBackAsItWasRead) {
  constexpr std::string_view parts[] = {"0", "1", "3", "15", "70", "0x1f", ":", ":", ",", " ", "%"};
  std::mt19937 random(1);
  unsigned accepted = 0;
  for (const char* key : {"qos_shares", "qos_sw0_low_latency", "cc_cct",
                          "cc_ca_cong_setting_ccti_min", "cc_sw_cong_setting_victim_mask"}) {
    for (int round = 0; round < 60; ++round) {
      std::string text = fmt::format("{} 1", key);
      for (unsigned left = 2 + random() % 2 * (random() % 5); left > 0; --left)
        text += parts[random() % std::size(parts)];
      const auto first = load(text, {"-Q"});
      if (!first.options) continue;
      const std::string written = config_text(*first.options);
      accepted += written.find(fmt::format("\n{} 1", key)) != std::string::npos;
      ASSERT_EQ(config_text(load(written).options.value()), written) << text;
    }
  }
  EXPECT_GT(accepted, 10U);
}

TEST(CongestionKeys, OneKeyStandsOnceForEachSl) {
  const auto [options, said] = load(
      "cc_ca_cong_setting_ccti_timer 0 150\ncc_ca_cong_setting_ccti_timer 7 9\n"
      "cc_sw_cong_setting_victim_mask 0x10e\ncc_cct 0:0,1:5, 3:16383\n");
  EXPECT_EQ(said, "");
  EXPECT_EQ(options->congestion.victim_mask[30], 0x01);
  EXPECT_EQ(options->congestion.victim_mask[31], 0x0e);
  EXPECT_EQ(options->congestion.table, (std::vector<std::uint16_t>{0, 0x4005, 0xffff}));
  EXPECT_THAT(
      config_text(*options),
      HasSubstr("\ncc_ca_cong_setting_ccti_timer 0 150\ncc_ca_cong_setting_ccti_timer 7 9\n"));
  EXPECT_THAT(load("cc_cct 4:1").said, HasSubstr("a shift must be 0 to 3"));
  EXPECT_THAT(load("cc_ca_cong_setting_ccti_min 5").said, HasSubstr("an SL and a number"));
}

/// The warnings for a fabric whose ports have 8 VLs, 8 entries and an MTU of 4096.
std::string warnings_of(const std::string& keys, const std::string& policy = "") {
  const Configuration configuration{.options = load(keys, {"-Q"}).options.value(),
                                    .partitions = default_partitions(),
                                    .policy = policy.empty() ? nullptr : policy_of(policy)};
  return validate_against_fabric(configuration, survey(blueprint_of("ft2:4"))).to_string();
}

TEST(QosTraps, TheObviousWeightsEarnThreeWarningsAndSoundOnesNone) {
  const std::string said = warnings_of("qos_vlarb_low 0:70,1:30");
  EXPECT_THAT(said, HasSubstr("qos_vlarb_low shares out at most half of a busy link"));
  EXPECT_THAT(said, HasSubstr("VL0 70% of its weights but 67% of its packets"));
  EXPECT_THAT(said, HasSubstr("SL 2, 3, 4, 5, 6, 7, 10, 11, 12, 13, 14, 15 have no arbitration"));
  EXPECT_THAT(warnings_of("qos_vlarb_low 0:1,1:63"), HasSubstr("2% of its weights but 50%"));
  EXPECT_EQ(warnings_of("qos_vlarb_low 0:192,1:64\nqos_vlarb_high 0:0\nqos_sl2vl 0,1"), "");
  EXPECT_EQ(warnings_of("qos_shares 0:70,1:30"), "");
  EXPECT_EQ(warnings_of(""), "");
}

TEST(QosTraps, SharesThatLinksCannotGiveOrThatMissAnSlAreWarnedOf) {
  EXPECT_THAT(warnings_of("qos_shares 1:30,2:30\nmax_op_vls 2"),
              HasSubstr("32 ports cannot give the shares asked for"));
  EXPECT_THAT(warnings_of("qos_shares 1:30", "qos-ulps\ndefault : 0\nsdp : 4\nend-qos-ulps"),
              HasSubstr("qos_shares does not name SL 4"));
}

TEST(QosTraps, ARuleForOneDirectionIsWarnedOfUntilTheOtherHasOneToo) {
  const auto ulps = [](std::string_view lines) {
    return warnings_of("", fmt::format("qos-ulps\ndefault : 0\n{}\nend-qos-ulps", lines));
  };
  const auto one_way = HasSubstr("in one direction only");
  EXPECT_THAT(ulps("any, target-port-guid 0x5-0x9 : 1"), one_way);
  EXPECT_THAT(ulps("any, target-port-guid 0x5 : 1\nany, source-port-guid 0x6 : 1"), one_way);
  EXPECT_THAT(ulps("any, target-port-guid 0x5 : 1\nany, source-port-guid 0x5 : 2"), one_way);
  for (const char* sound : {"any, target-port-guid 0x5 : 1\nany, source-port-guid 0x5 : 1",
                            "any, source-target-port-guid 0x5,0x6 : 1", "any, service-id 7 : 1",
                            "srp, target-port-guid 0x5 : 1", "SRP, target-port-guid 0x5 : 1",
                            "any, target-port-guid 0x5 : 0"})
    EXPECT_THAT(ulps(sound), Not(one_way)) << sound;
}

}  // namespace
}  // namespace weft::testing
