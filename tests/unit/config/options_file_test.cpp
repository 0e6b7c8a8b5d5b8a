#include "config/options_file.hpp"

#include <gmock/gmock.h>

#include <array>
#include <random>

#include "config/option_texts.hpp"
#include "tests/unit/config/loading.hpp"

namespace weft {
namespace {

using namespace std::chrono_literals;
using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using testing::load;
using ::testing::Not;

/// Every key's value, then the messages.
std::string reading_of(std::string_view file) {
  const auto [options, said] = load(file);
  return (options ? config_text(*options) : "refused\n") + said;
}

std::string refusal_of(std::string_view file) {
  const auto [options, said] = load(file);
  return options ? "accepted" : said;
}

TEST(OptionsFile, KeysReachTheirMembers) {
  const auto [options, said] = load(
      "lmc 2\nsm_priority 0xd\nsweep_interval 30\ntransaction_timeout 750\nqos TRUE\n"
      "guid 0x0002c90100000001\npart_enforce out\nlog_prefix site A\nqos_high_limit 0\n"
      "qos_swe_vlarb_high 7:200,6:100\nqos_rtr_sl2vl 4,15,1\n");
  ASSERT_TRUE(options) << said;
  EXPECT_EQ(said, "");
  EXPECT_EQ(options->addresses.lmc, 2);
  EXPECT_EQ(options->election.sm_priority, 13);
  EXPECT_EQ(options->sweep.sweep_interval, 30s);
  EXPECT_EQ(options->scheduler.transaction_timeout, 750ms);
  EXPECT_EQ(options->guid, Guid{0x0002c90100000001});
  EXPECT_EQ(options->partitions.part_enforce, Enforcement::out);
  EXPECT_EQ(options->log.log_prefix, "site A");
  EXPECT_EQ(options->qos.common.high_limit, 0);
  EXPECT_EQ(options->qos.resolve(PortClass::switch_external).vlarb_high,
            (VlArbTable{{{Vl{7}, 200}, {Vl{6}, 100}}}));
  EXPECT_EQ(options->qos.resolve(PortClass::router).sl2vl, (Sl2VlMap{{0x4f, 0x10}}));
  EXPECT_EQ(options->qos.resolve(PortClass::adapter).sl2vl[Sl{1}], Vl{1});
}

TEST(OptionsFile, ABadValueThatGuardsTheFabricIsAnErrorThatGivesTheRange) {
  const std::pair<const char*, const char*> cases[] = {
      {"qos_vlarb_low 0:4,1:300", "a weight must be 0 to 255, not '300'"},
      {"qos_vlarb_low 15:1", "a VL must be 0 to 14"},
      {"qos_vlarb_high 0:4,1", "must be VL:WEIGHT"},
      {"qos_sl2vl 0,1,x,3", "a VL must be 0 to 15, not 'x'"},
      {"qos_sl2vl 0,,2", "a VL must be 0 to 15"},
      {"qos_sl2vl 0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0", "1 to 16 entries"},
      {"subnet_prefix 0x1ffffffffffffffff", "a 64-bit number"},
      {"subnet_prefix fe80000000000001", "begin with 0x"},
      {"qos maybe", "TRUE or FALSE"},
      {"m_key secret", "a 64-bit number"},
      {"m_key_lease_period 70000", "0 to 65535"},
      {"partition_config_file = p", "only blanks separate"},
  };
  for (const auto& [line, cause] : cases) {
    EXPECT_THAT(refusal_of(std::string("qos TRUE\n") + line),
                AllOf(HasSubstr("opensm.conf:2:"), HasSubstr(cause)));
  }
}

TEST(OptionsFile, AnyOtherBadValueIsAWarningAndGivesOpenSmsResult) {
  const std::array<const char*, 3> cases[] = {
      {"lmc 9", "", "must be 0 to 7, not '9'; the value stays 0"},
      {"lmc -1", "", "must be 0 to 7"},
      {"lmc", "", "must be 0 to 7"},
      {"lmc 1 2", "", "must be 0 to 7"},
      {"lmc = 1", "", "only blanks separate"},
      {"sm_priority 16", "", "must be 0 to 15"},
      {"force_link_speed 8", "", "must be 0 to 7, or 15"},
      {"part_enforce sideways", "", "the value stays both"},
      {"qos_sl2vl 0,1,x,3", "", "QoS is off, so the line is skipped"},
      {"max_op_vls 8", "max_op_vls 5", "it is a code"},
      {"m_key_protection_level 5", "m_key_protection_level 2", "is taken as 2"},
      {"routing_engine ftre,updn", "routing_engine updn", "did you mean 'ftree'?"},
      {"cluster_listen nowhere", "", "is not HOST:PORT"},
  };
  for (const auto& [line, same_as, cause] : cases) {
    const auto [options, said] = load(std::string("# A site's file\n") + line);
    ASSERT_TRUE(options) << said;
    EXPECT_EQ(config_text(*options), reading_of(same_as)) << line;
    EXPECT_THAT(said, AllOf(HasSubstr("opensm.conf:2:"), HasSubstr("warning"), HasSubstr(cause)));
  }
}

TEST(OptionsFile, ABadQosTableIsAnErrorIfOnlyAFlagTurnsQosOn) {
  EXPECT_FALSE(load("qos_sl2vl 0,x", {"-Q"}).options);
}

TEST(OptionsFile, ManyKeysThatAreNotHonouredAreNamedByFeature) {
  std::string file = "ar_mode 3\nhbf_weights auto\nsharp_enabled 2\n";
  for (int key = 0; key < 200; ++key) file += fmt::format("vendors_own_{} 1\n", key);
  EXPECT_THAT(load(file).said,
              HasSubstr("not honoured: adaptive routing, SHARP, and 200 other options\n"));
}

TEST(OptionsFile, AKeyOfAnotherSubjectGetsNoSuggestion) {
  for (const char* line : {"cc_key_lease_period 60", "vs_key_lease_period 60", "am_key 1"})
    EXPECT_THAT(load(line).said, Not(HasSubstr("did you mean"))) << line;
}

TEST(OptionsFile, SavedAndTypedFormsGiveTheCleanResult) {
  const std::string clean = reading_of("qos TRUE\nlmc 1\nqos_sl2vl 0,1,2\nlog_file /tmp/a b\n");
  ASSERT_THAT(clean, HasSubstr("\nqos TRUE\n"));
  for (const char* form : {
           "qos true\nlmc +1\nqos_sl2vl 0,1,2\nlog_file /tmp/a b",
           "qos TRUE\r\nlmc 1\r\nqos_sl2vl 0,1,2\r\nlog_file /tmp/a b\r\n",
           "\xef\xbb\xbfqos TRUE\nlmc 1\nqos_sl2vl 0,1,2\nlog_file /tmp/a b\n",
           "\tqos\tTRUE\t\n\n  lmc   0x1 \nqos_sl2vl 0, 1, 2,\nlog_file \"/tmp/a b\"\n",
           "QOS Yes # on\nLmc 1# two\nqos_sl2vl 0,1,2 # three\nlog_file /tmp/a b # four\n",
           ("qos TRUE\nqos TRUE\nlmc 1\nqos_sl2vl 0,1,2\nlog_file /tmp/a b\nsm_sl (null)\n"
            "routing_engine (null)\nqos_high_limit -1\nqos_max_vls 0\nqos_vlarb_low (NULL)\n"),
       }) {
    EXPECT_EQ(reading_of(form), clean) << form;
  }
}

TEST(OptionsFile, AVendorsFileStartsAndListsOnceWhatIsNotHonoured) {
  const auto [options, said] = load(
      "routing_engine ar_updn\nshield_mode 3\nshield_mode 3\nsharp_enabled 0\n"
      "mc_roots_file (null)\nenable_quirks TRUE\nsingle_thread false\nconsole off\nsm_db_dump "
      "TRUE\n");
  ASSERT_TRUE(options) << said;
  EXPECT_EQ(options->routing.engines.at(0).name, "updn");
  EXPECT_THAT(said, HasSubstr("ar_updn is a vendor's engine; Weft routes with updn"));
  EXPECT_THAT(said, HasSubstr("not honoured: enable_quirks, shield_mode, sm_db_dump\n"));
  EXPECT_THAT(said, Not(HasSubstr("did you mean")));
}

TEST(OptionsFile, TheLastOfARepeatedKeyHolds) {
  const auto [options, said] = load("lmc 1\nsm_sl 2\nlmc 3\n");
  EXPECT_EQ(options.value().addresses.lmc, 3);
  EXPECT_THAT(said, AllOf(HasSubstr("opensm.conf:3:"), HasSubstr("replaces the one on line 1")));
}

TEST(OptionsFile, AMisspeltKeyGetsASuggestion) {
  EXPECT_THAT(load("sm_priorty 3\n").said, HasSubstr("did you mean 'sm_priority'?"));
  EXPECT_THAT(load("maxsmps 8\n").said, HasSubstr("did you mean 'max_wire_smps'?"));
}

TEST(OptionsFile, KeysThatDoNothingSaySo) {
  EXPECT_THAT(load("qos_high_limit 3\n").said, HasSubstr("QoS is off, so these do nothing"));
  EXPECT_THAT(load("qos TRUE\nqos_ca_max_vls 4\n").said, HasSubstr("max_op_vls"));
  EXPECT_THAT(load("vl_stall_count 0\n").said, HasSubstr("undefined"));
}

TEST(OptionsFile, TheOldEnforcementKeyWinsWhereverItStands) {
  const auto options = load("no_partition_enforcement TRUE\npart_enforce both\n").options;
  EXPECT_EQ(options.value().partitions.part_enforce, Enforcement::off);
}

TEST(OptionsFile, NoMessageShowsASecret) {
  for (const char* line : {"m_key 0x5ec2e7zz", "sm_key = 0x5ec2e7", "sa_kye 0x5ec2e7", "0x5ec2e7",
                           "m_key 1\nm_key 0x5ec2e7", "cc_key 0x5ec2e7zz", "m_key 5ec2e7"}) {
    EXPECT_THAT(load(line).said, AllOf(HasSubstr("opensm.conf"), Not(HasSubstr("5ec2e7")))) << line;
  }
}

TEST(OptionsFile, FilesPastTheLimitsAreRefused) {
  EXPECT_THAT(refusal_of(std::string(options_file_limit + 1, '\n')), HasSubstr("limit of 1 MiB"));
  std::string unknown;
  for (std::size_t i = 0; i <= unknown_key_limit; ++i) unknown += fmt::format("k{} 0\n", i);
  EXPECT_THAT(refusal_of(unknown), HasSubstr("more than 2000 unknown options"));
}

/// Words that some key takes, and words that none does.
std::string random_value(std::mt19937& random) {
  static const std::vector<std::string> words{
      "TRUE",  "false",   "(null)",   "-1",       "0",  "1",      "5",       "0x1f", "255",
      "65536", "0:4,1:8", "0,1,15,3", "updn,dor", "in", "/a/b c", "\"",      "'x'",  "\"\"",
      ",",     "0:",      "\x1b[2J",  "\xff",     "=",  "",       "\" x \"", "''y''"};
  return words[random() % words.size()];
}

TEST(OptionsFileProperty, WhatIsAcceptedIsWrittenAndReadBackUnchanged) {
  std::mt19937 random(1);
  const auto& all = default_options().all();
  for (int round = 0; round < 20; ++round) {
    std::string accepted;
    for (int tries = 0; tries < 60; ++tries) {
      const auto line =
          fmt::format("{} {}\n", all[random() % all.size()]->key, random_value(random));
      const auto [options, said] = load(line);
      EXPECT_THAT(said, Not(HasSubstr("\x1b"))) << line;
      if (options) {
        if (!line.starts_with("qos ")) accepted += line;
      } else {
        EXPECT_THAT(said, HasSubstr("opensm.conf:1:")) << line;
      }
    }
    const std::string written = config_text(load(accepted).options.value());
    EXPECT_EQ(config_text(load(written).options.value()), written) << accepted;
  }
}

TEST(OptionsFileProperty, NoTwoKeysShareAMember) {
  const Options defaults;
  for (const Option* option : default_options().all()) {
    if (option->key.empty() || option->value.support > Support::own) continue;
    Options options;
    const OptionTable table(options);
    const Value& value = table.find_key(option->key)->value;
    for (const char* text :
         {"2", "3", "TRUE", "FALSE", "in", "updn", "1:1", "1 1", "1e-7", "none"}) {
      Diagnostics diagnostics;
      if (value.show() == option->value.show()) value.read({"", text, {}, false, diagnostics});
      if (diagnostics.has_errors()) options = defaults;
    }
    std::vector<std::string> changed;
    for (std::size_t i = 0; i < table.all().size(); ++i) {
      const Option& row = *table.all()[i];
      if (row.key.empty() || row.value.show() == default_options().all()[i]->value.show()) continue;
      changed.push_back(row.key);
    }
    EXPECT_THAT(changed, ElementsAre(option->key));
  }
}

}  // namespace
}  // namespace weft
