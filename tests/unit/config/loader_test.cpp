#include "config/loader.hpp"

#include <gmock/gmock.h>

#include <cstdlib>
#include <set>

#include "config/option_table.hpp"
#include "config/option_texts.hpp"
#include "core/stages/partitions/partition_config.hpp"
#include "core/stages/routing/routing_files.hpp"
#include "tests/unit/config/loading.hpp"

namespace weft {
namespace {

using ::testing::AllOf;
using ::testing::HasSubstr;
using testing::load;
using ::testing::Not;
using testing::TemporaryFolder;

CommandLine parsed(const std::vector<const char*>& arguments) {
  Diagnostics diagnostics;
  return parse_command_line(arguments, diagnostics).value();
}

std::string keys_of(std::string_view file, std::vector<const char*> flags = {}) {
  const auto [options, said] = load(file, std::move(flags));
  return options ? config_text(*options) : said;
}

TEST(CommandLine, FlagsAreSpeltInEveryWayThatOpenSmTakes) {
  const std::string expected = keys_of("lmc 2\nqos TRUE\nreassign_lids TRUE\n");
  for (const std::vector<const char*>& flags : std::vector<std::vector<const char*>>{
           {"-l", "2", "-Q", "-r"},
           {"-l2", "-Qr"},
           {"-Qrl", "2"},
           {"--lmc=2", "--qos", "--reassign"},
           {"-lmc", "2", "-qos", "-reassign_lids"},
           {"--lmc", "1", "--lmc", "2", "-Q", "-Q", "-r"},
       }) {
    EXPECT_EQ(keys_of("", flags), expected) << flags[0];
  }
}

TEST(CommandLine, FlagsWithRulesOfTheirOwn) {
  EXPECT_EQ(keys_of("", {"-g", "2c90100000001"}), keys_of("guid 0x2c90100000001"));
  EXPECT_EQ(keys_of("", {"-vv"}), keys_of("log_flags 0x0f"));
  EXPECT_EQ(keys_of("", {"-V"}), keys_of("log_flags 0xff"));
  EXPECT_EQ(keys_of("", {"-D", "0x43"}), keys_of("log_flags 0x43"));
  EXPECT_EQ(keys_of("", {"-d0", "-d", "3"}), keys_of("ignore_other_sm 1\ndisable_multicast 1"));
  EXPECT_EQ(keys_of("", {"-e", "-N"}), keys_of("accum_log_file FALSE\npart_enforce off"));
  EXPECT_EQ(keys_of("", {"-f", "-"}), keys_of("log_file -"));
}

TEST(CommandLine, FlagsOverrideTheFileWhereverItIsNamed) {
  const TemporaryFolder folder;
  const std::string path = folder.write("opensm.conf", "lmc 1\nsm_sl 4\n");
  Diagnostics diagnostics;
  const auto options = load_options(parsed({"-l", "3", "-F", path.c_str()}), diagnostics);
  EXPECT_EQ(options.value().addresses.lmc, 3);
  EXPECT_EQ(options.value().ports.sm_sl, 4);
}

TEST(CommandLine, Actions) {
  using enum CommandLine::Action;
  EXPECT_EQ(parsed({}).action, run);
  EXPECT_EQ(parsed({"-?"}).action, help);
  EXPECT_EQ(parsed({"-h", "--version"}).action, help);
  EXPECT_EQ(parsed({"--version"}).action, version);
  EXPECT_EQ(parsed({"--check-config"}).action, check_config);
  EXPECT_EQ(parsed({"-c", "out"}).create_config_path, "out");
}

TEST(CommandLine, MistakesAreNamed) {
  const std::pair<std::vector<const char*>, const char*> cases[] = {
      {{"--priorty", "3"}, "did you mean --priority?"},
      {{"--sm_priority=3"}, "did you mean --priority?"},
      {{"--max_op_vls", "3"}, "max_op_vls is an option of opensm.conf"},
      {{"-j"}, "unknown flag -j"},
      {{"/dev/null"}, "'/dev/null' follows no flag"},
      {{"--lmc"}, "--lmc"},
      {{"-p", "16"}, "--priority: the value must be 0 to 15, not '16'"},
      {{"-f", ""}, "the argument is empty"},
  };
  for (const auto& [flags, message] : cases) {
    const auto [options, said] = load("", flags);
    EXPECT_FALSE(options) << flags[0];
    EXPECT_THAT(said, HasSubstr(message));
  }
}

TEST(CommandLine, NoMessageShowsASecret) {
  for (const std::vector<const char*>& flags : std::vector<std::vector<const char*>>{
           {"-k", "5ec2e7zz"}, {"--smkye=5ec2e7"}, {"--smkye", "5ec2e7"}}) {
    const auto [options, said] = load("", flags);
    EXPECT_FALSE(options);
    EXPECT_THAT(said, Not(HasSubstr("5ec2e7")));
  }
}

TEST(CommandLine, WhatOpenSmPassesOverIsAWarning) {
  const auto [options, said] = load("", {"-R", "ftre,updn", "ftree", "5ec2e7"});
  EXPECT_EQ(options.value().routing.engines.size(), 1U);
  EXPECT_THAT(said, AllOf(HasSubstr("'ftre' is not an engine"), HasSubstr("'ftree' follows no"),
                          HasSubstr("a number follows no"), Not(HasSubstr("5ec2e7"))));
}

TEST(OptionTable, NoNameIsUsedTwiceAndHelpShowsEveryFlag) {
  std::set<std::string> names;
  const std::string help = help_text();
  for (const Option* option : default_options().all()) {
    const Flag& flag = option->flag;
    EXPECT_TRUE(option->key.empty() || names.insert(option->key).second) << option->key;
    if (flag.name.empty()) continue;
    EXPECT_TRUE(names.insert(fmt::format("--{}", flag.name)).second) << flag.name;
    EXPECT_TRUE(flag.letter == 0 || names.insert({'-', flag.letter}).second) << flag.letter;
    EXPECT_THAT(help, HasSubstr(flag.usage()));
  }
}

TEST(Loader, AMissingFileThatIsNamedIsAnError) {
  Diagnostics diagnostics;
  EXPECT_EQ(load_configuration(parsed({"-F", "/no/such.conf"}), diagnostics), nullptr);
  EXPECT_THAT(diagnostics.to_string(), AllOf(HasSubstr("/no/such.conf"), HasSubstr("cannot open")));
}

TEST(Loader, ADefaultPathIsNotNamedEvenWhenSpeltOut) {
  EXPECT_FALSE(is_named(""));
  EXPECT_FALSE(is_named("/etc/opensm/partitions.conf"));
  EXPECT_FALSE(is_named("/usr/local/etc/opensm/qos-policy.conf"));
  EXPECT_FALSE(is_named("/etc/rdma/prefix-routes.conf"));
  EXPECT_TRUE(is_named("partitions.conf"));
}

TEST(Loader, ASimulationKeepsOutOfTheSystemsFolders) {
  ::unsetenv("OSM_CACHE_DIR");
  ::unsetenv("OSM_TMP_DIR");
  for (const char* file : {"", "log_file /site/sm.log\ndump_files_dir /site\n"}) {
    const Options options = load(file, {"--simulate", "ring:4"}).options.value();
    EXPECT_EQ(options.log.log_file, "stdout");
    EXPECT_EQ(options.files.cache_dir, "");
    EXPECT_EQ(options.files.dump_files_dir, "");
  }
  ::setenv("OSM_CACHE_DIR", "/tmp/cache", 1);
  const Options chosen = load("", {"--simulate", "ring:4", "-f", "a.log"}).options.value();
  ::unsetenv("OSM_CACHE_DIR");
  EXPECT_EQ(chosen.log.log_file, "a.log");
  EXPECT_EQ(chosen.files.cache_dir, "/tmp/cache/simulated");
}

TEST(Loader, AnAdvisoryFileNeverStopsAStart) {
  for (const char* key :
       {"root_guid_file", "cn_guid_file", "io_guid_file", "ids_guid_file", "hop_weights_file",
        "guid_routing_order_file", "port_search_ordering_file", "port_prof_ignore_file",
        "lfts_file", "node_name_map_name", "prefix_routes_file"}) {
    const TemporaryFolder folder;
    for (const auto& [path, place] :
         {std::pair{folder.path("absent"), "opensm.conf:2"},
          {folder.path(), "opensm.conf:2"},
          {folder.write("binary", std::string("a\0b", 3)), "opensm.conf:2"},
          {folder.write("empty", ""), "opensm.conf:2"},
          {folder.write("words", "\ntop_tier\n"), "words:2:1"}}) {
      const std::string file =
          folder.write("opensm.conf", fmt::format("routing_engine file\n{} {}\n", key, path));
      Diagnostics diagnostics;
      EXPECT_TRUE(load_configuration({.config_path = file}, diagnostics)) << key << ' ' << path;
      EXPECT_THAT(diagnostics.to_string(), HasSubstr(place)) << key;
    }
  }
}

TEST(Loader, TheGoodLinesOfAnAdvisoryFileCountHoweverManyAreBad) {
  const TemporaryFolder folder;
  std::string junk;
  for (int line = 0; line < 100; ++line) junk += "junk junk\n";
  const std::string lines = folder.write("lines", junk + "0x5 0x6\n");
  const std::string file = folder.write(
      "opensm.conf",
      fmt::format("root_guid_file {0}\nnode_name_map_name {0}\nprefix_routes_file {0}\n", lines));
  Diagnostics diagnostics;
  const auto loaded = load_configuration({.config_path = file}, diagnostics);
  ASSERT_TRUE(loaded);
  EXPECT_EQ(loaded->options.routing.files->roots, std::vector{Guid{5}});
  EXPECT_EQ(loaded->node_names.size(), 1U);
  EXPECT_EQ(loaded->options.sa.prefix_routes, (PrefixRoutes{{5, Guid{6}}}));
  EXPECT_EQ(loaded->files_read, (std::vector{file, lines, lines, lines}));
}

TEST(Loader, AReloadRefusesOnlyTheFaultsThatAreNew) {
  const TemporaryFolder folder;
  const CommandLine line{.config_path = folder.write("opensm.conf", "sm_priority 16\n")};
  Diagnostics said;
  const auto running = load_configuration(line, said);
  ASSERT_TRUE(running);
  folder.write("opensm.conf", "sm_sl 2\nsm_priority 16\n");
  EXPECT_TRUE(reload_configuration(line, *running, said));
  folder.write("opensm.conf", "sm_priority 16\nsweep_interval soon\n");
  EXPECT_FALSE(reload_configuration(line, *running, said));
}

TEST(Loader, AReloadKeepsWhatNeedsARestartAndRepeatsNoList) {
  const TemporaryFolder folder;
  const std::string path = folder.write("opensm.conf", "lmc 1\nsm_sl 1\nenable_quirks TRUE\n");
  const CommandLine line = parsed({"-F", path.c_str()});
  Diagnostics at_start;
  const auto running = load_configuration(line, at_start);
  ASSERT_TRUE(running) << at_start.to_string();
  EXPECT_THAT(at_start.to_string(), HasSubstr("not honoured: enable_quirks"));
  EXPECT_NE(running->partitions, nullptr);

  folder.write("opensm.conf", "lmc 2\nsm_sl 2\nenable_quirks TRUE\n");
  Diagnostics later;
  const auto reloaded = reload_configuration(line, *running, later);
  ASSERT_TRUE(reloaded);
  EXPECT_EQ(reloaded->options.addresses.lmc, 1);
  EXPECT_EQ(reloaded->options.ports.sm_sl, 2);
  EXPECT_THAT(later.to_string(),
              AllOf(HasSubstr("a reload cannot change: lmc"), Not(HasSubstr("enable_quirks"))));

  folder.write("opensm.conf", "sm_sl 16\n");
  EXPECT_EQ(reload_configuration(line, *running, later), nullptr);
}

}  // namespace
}  // namespace weft
