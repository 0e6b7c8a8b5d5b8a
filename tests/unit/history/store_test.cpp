#include <gmock/gmock.h>

#include <random>

#include "config/loader.hpp"
#include "core/inspect/names.hpp"
#include "tests/unit/history/history_rig.hpp"

namespace weft::history {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;

std::vector<std::string> texts_of(const Json& diff) {
  std::vector<std::string> texts;
  for (const Json& change : diff["changes"])
    texts.push_back(change["kind"].get<std::string>() + " " + change["text"].get<std::string>());
  return texts;
}

TEST_F(HistoryTest, EventsAreFoundByTimeKindAndNodeAlsoOfNodesThatHaveLeft) {
  const Topology& topology = *subnet->topology;
  const Guid gone{0xf000'0000'0000'0001};
  store->add(std::vector{event(Severity::info),
                         event(Severity::warning, {Place::of_port(topology, port("leaf-1", 3))}),
                         event(Severity::verbose, {Place::of_port(topology, port("leaf-1", 4))}),
                         event(Severity::info, {{topology.node_of(port("leaf-1", 0)).guid(), ""}}),
                         event(Severity::error, {{gone, "gpu7 mlx5_0", 1}})});
  const auto events = [&](const Json& fields) { return ask(answer_history, fields)["events"]; };
  EXPECT_EQ(events(Json::object()), Json({1, 2, 4, 5}));
  EXPECT_EQ(events({{"severity", "verbose"}, {"topics", "links"}}), Json({2, 3, 4, 5}));
  EXPECT_EQ(events({{"since", "4s"}, {"until", "1s"}}), Json({2, 4}));
  EXPECT_EQ(events({{"node", "leaf-1/4"}, {"severity", "debug"}}), Json({3, 4}));
  for (const char* name : {"gpu7", "gpu[1-9]", "gpu7/1", "0xf000000000000001"})
    EXPECT_EQ(events({{"node", name}}), Json({5})) << name;
  EXPECT_EQ(events({{"limit", 2}}), Json({4, 5}));
  EXPECT_EQ(ask(answer_history, {{"limit", 3}})["more"], true);
  EXPECT_EQ(ask(answer_history, {{"limit", 4}})["more"], false);
  EXPECT_THROW(events({{"node", "gpu8"}}), BadName);
  EXPECT_THROW(events({{"topics", "mads"}}), control::Refused);
}

TEST_F(HistoryTest, AResumedTapGetsWhatFollowsItsPositionThoughTheClockWasSetBack) {
  position = 1'000'000;
  store->add(std::vector{event(Severity::verbose), event(Severity::info)});
  position = 100;
  store->add(std::vector{event(Severity::info), event(Severity::verbose)});
  const auto after = [&](std::uint64_t seen, Severity least, std::size_t most = 10) {
    Database database(path, Database::Access::read);
    const Backlog backlog = events_after(database, {least}, seen, most);
    return std::tuple(backlog.lines, backlog.position, backlog.is_complete, backlog.has_more);
  };
  using ::testing::FieldsAre;
  EXPECT_THAT(after(1'000'001, Severity::info), FieldsAre("1000002\n101\n", 102U, true, false));
  EXPECT_THAT(after(0, Severity::debug, 1), FieldsAre("1000001\n", 1'000'001U, true, true));
  EXPECT_THAT(after(105, Severity::debug), FieldsAre("", 105U, true, false));
  EXPECT_FALSE(std::get<2>(after(9'000'000, Severity::info)));
  now += verbose_events_kept + 2h;
  store->add(std::vector{event(Severity::info)});
  EXPECT_THAT(after(101, Severity::debug), FieldsAre("103\n", 103U, false, false));
  EXPECT_THAT(after(101, Severity::info), FieldsAre("103\n", 103U, true, false));
  store->add(std::vector<EventRecord>{
      {104, now, Severity::warning, "daemon", R"({"event":"history_gap"})"}});
  EXPECT_THAT(after(101, Severity::error), FieldsAre("", 104U, false, false));
}

TEST_F(HistoryTest, AFloodOfVerboseEventsDisplacesNoOthersAndALowerLimitShrinksTheFile) {
  const auto flood = [&](Severity severity, std::uintmax_t limit) {
    store.emplace(path, limit);
    for (int round = 0; round < 60; ++round) {
      std::vector<EventRecord> events;
      while (events.size() < 50) events.push_back(event(severity, {{Guid{7}, "x", 1}}, 1000));
      store->add(events);
    }
    store.reset();
    EXPECT_LE(size(), limit);
  };
  store->add(std::vector{event(Severity::warning)});
  poll(1s, [](PortIndex, PortSample& sample) { sample.increase.fill(1); });
  flood(Severity::verbose, 2 << 20);
  EXPECT_EQ(ask(answer_history)["events"], Json({1}));
  flood(Severity::info, 1 << 20);
  EXPECT_EQ(ask(answer_history, {{"severity", "warning"}})["events"], Json::array());
  EXPECT_EQ(ask(answer_history, {{"limit", 1}})["events"], Json({position}));
  EXPECT_EQ(ask(answer_top)["ports"].size(), 20U);
}

TEST_F(HistoryTest, ADiffComparesTwoTimesWhateverHappenedBetween) {
  const auto record = [&](const std::function<void(Topology&)>& change) {
    Topology topology = *subnet->topology;
    change(topology);
    store.emplace(path, 1 << 30);
    const auto changed = std::make_shared<const Topology>(std::move(topology));
    store->record(Subnet{changed, subnet->lids}, now += 1h);
  };
  record([](Topology&) {});
  record([&](Topology& topology) { topology.disconnect(port("leaf-1", 3)); });
  record([&](Topology& topology) {
    topology.disconnect(port("leaf-2", 3));
    topology.node(topology.port(port("host-0", 1)).node).description = "new\x1b";
  });
  const Json all = ask(answer_diff);
  EXPECT_EQ(all["complete"], false);
  EXPECT_THAT(texts_of(all),
              ElementsAre(HasSubstr(R"("host-0" -> "new\x1b")"), "link leaf-2/3 to spine-0/3: gone",
                          "link leaf-1/3 to spine-0/2: as before, after 2 changes"));
  EXPECT_THAT(texts_of(ask(answer_diff, {{"since", "90m"}, {"until", "30m"}})),
              ElementsAre("link leaf-1/3 to spine-0/2: gone"));
  EXPECT_THAT(texts_of(ask(answer_diff, {{"since", "30m"}, {"node", "spine-0/2"}})),
              ElementsAre(HasSubstr("link leaf-1/3 to spine-0/2: new, 4x")));
}

TEST_F(HistoryTest, ChangesOfConfigurationHaveTheirUserAndNeverASecret) {
  const auto record = [&](const char* options, const char* partitions, const char* user) {
    const std::string file = folder.write("opensm.conf", options);
    const std::string parts = folder.write("parts", partitions);
    Diagnostics diagnostics;
    const auto line = parse_command_line(
        std::vector{"-F", file.c_str(), "-P", parts.c_str(), "--simulate", "ft2:4"}, diagnostics);
    return store->record(*load_configuration(*line, diagnostics), user, now += 1min);
  };
  const char* const open = "Default=0x7fff : ALL=full;\n";
  EXPECT_THAT(record("sm_key 0x1234567\n", open, ""), ElementsAre());
  EXPECT_THAT(record("sm_key 0x1234567 \n", "# why\nDefault=0x7fff  : ALL=full;\n", "a"),
              ElementsAre());
  EXPECT_THAT(record("sm_key 0x7654321\nsm_priority 3\n", "Default=0x7fff : ALL=limited;\n", "b"),
              ElementsAre("partition_config_file: edited, 1 line added and 1 removed",
                          HasSubstr("sm_key: (secret) -> (secret of 2026"), "sm_priority: 0 -> 3"));
  const Json changes = ask(answer_diff)["changes"];
  EXPECT_EQ(changes.at(2)["user"], "b");
  EXPECT_EQ(changes.at(2)["added_lines"], Json({"Default=0x7fff : ALL=limited;"}));
  store.emplace(path, 1 << 30);
  EXPECT_THAT(record("sm_key 0x7654321\n", "Default=0x7fff : ALL=limited;\n", ""),
              ElementsAre("sm_priority: 3 -> 0"));
  store.reset();
  const std::string bytes(std::istreambuf_iterator<char>(std::ifstream(path).rdbuf()), {});
  EXPECT_EQ(bytes.find("7654321"), bytes.npos);
}

TEST_F(HistoryTest, AnotherFormatIsLeftAloneAndAnotherFileIsDamage) {
  store.reset();
  Database(path, Database::Access::write).script("PRAGMA user_version = 2");
  try {
    store.emplace(path, 1 << 20);
    ADD_FAILURE();
  } catch (const DatabaseError& error) {
    EXPECT_THAT(error.what(), HasSubstr("version 2"));
    EXPECT_EQ(dynamic_cast<const Damage*>(&error), nullptr);
  }
  EXPECT_THROW(Store(folder.write("text", std::string(2000, 'x')), 1 << 20), Damage);
}

TEST_F(HistoryTest, AnyDamageIsAnErrorAndNeverACrashOrAnEndlessLoop) {
  const auto write = [&] {
    store->record(*subnet, now);
    store->add(std::vector{event(Severity::info, {{Guid{7}, "x", 1}})});
    poll(1h, [](PortIndex, PortSample& sample) { sample.increase.fill(1); });
  };
  for (int round = 0; round < 30; ++round) write();
  store.reset();
  const std::string whole(std::istreambuf_iterator<char>(std::ifstream(path).rdbuf()), {});
  std::mt19937 random(3);
  int errors = 0;
  const auto attempt = [&](const std::function<void()>& action) {
    try {
      action();
    } catch (const std::runtime_error&) {
      ++errors;
    }
  };
  const char* seeds = std::getenv("WEFT_SEEDS");
  for (int round = seeds == nullptr ? 30 : std::stoi(seeds); round > 0; --round) {
    std::string bytes = whole;
    // The rows of a page are at its end.
    for (int count = 0; count < 20; ++count) {
      const std::size_t page = 2 + random() % (whole.size() / Database::page_size - 1);
      bytes[page * Database::page_size - 1 - random() % 400] = static_cast<char>(random());
    }
    std::filesystem::remove(path + "-wal");
    folder.write(file_name, bytes);
    for (const Answerer answer : {answer_history, answer_diff, answer_top, answer_measures})
      attempt([&] { ask(answer, {{"since", "9d"}}); });
    attempt([&] {
      store.emplace(path, round % 2 == 0 ? 1 << 30 : 1);
      write();
    });
    store.reset();
  }
  EXPECT_GT(errors, 0);
}

}  // namespace
}  // namespace weft::history
