#pragma once

#include <gtest/gtest.h>

#include "control/history/questions.hpp"
#include "control/history/store.hpp"
#include "tests/support/polls.hpp"
#include "tests/support/shapes.hpp"
#include "tests/support/subnets.hpp"
#include "tests/support/temporary_folder.hpp"

namespace weft::history {

using namespace std::chrono_literals;

/// A history of a small fabric, on a clock of the test's.
class HistoryTest : public ::testing::Test {
 protected:
  Json ask(Answerer answer, Json fields = Json::object()) const {
    fields.update({{"version", 1}, {"command", ""}});
    Database database(path, Database::Access::read);
    return Json::parse(answer(database, {control::Request(fields.dump()), subnet, now}));
  }

  PortIndex port(std::string_view node, PortNumber number) const {
    return testing::port_named(*subnet->topology, node, number);
  }

  void poll(std::chrono::seconds period, const std::function<void(PortIndex, PortSample&)>& count) {
    CounterPoll poll{.subnet = subnet};
    testing::fill_poll(poll, now += period, period, count);
    store->add(poll);
  }

  /// Its JSON is its position.
  EventRecord event(Severity severity, std::vector<Place> places = {}, std::size_t padding = 0) {
    ++position;
    return {position,
            now += 1s,
            severity,
            places.empty() ? "sweep" : "links",
            std::to_string(position) + std::string(padding, ' '),
            std::move(places)};
  }

  std::uintmax_t size() const { return std::filesystem::file_size(path); }

  const testing::TemporaryFolder folder;
  const std::string path = folder.path(file_name);
  std::optional<Store> store{std::in_place, path, 1 << 30};
  std::shared_ptr<const Subnet> subnet =
      testing::make_subnet(survey(testing::blueprint_of("ft2:4")));
  Moment now = std::chrono::sys_days(std::chrono::year(2026) / 3 / 1) + 7min;
  std::uint64_t position = 0;
};

}  // namespace weft::history
