// Stores a month of 11,664 hosts with the default limit, and times questions about all of it.
//
// Every port is busy at a random level, a thousandth of them have errors, and a cable fails and
// returns every ten minutes. Polls that will have been summed by the end are made as long as the
// period that they end up in, unless WEFT_SLOW=1 asks for each one, which takes minutes.

#include <benchmark/benchmark.h>

#include <random>

#include "config/options.hpp"
#include "control/history/questions.hpp"
#include "control/history/store.hpp"
#include "tests/support/polls.hpp"
#include "tests/support/shapes.hpp"
#include "tests/support/subnets.hpp"
#include "tests/support/temporary_folder.hpp"

namespace weft::history {
namespace {

using namespace std::chrono_literals;

constexpr Moment month_begins = std::chrono::sys_days(std::chrono::year(2026) / 3 / 1);
constexpr Moment month_ends = month_begins + std::chrono::days(31) + 47min;
constexpr std::chrono::seconds poll_period = 180s;

class Month {
 public:
  Month() {
    const std::int64_t limit = std::int64_t{ControlOptions().history_max_size} << 20;
    Store store(path(), limit);
    store.record(*subnet, month_begins);
    CounterPoll poll{.subnet = subnet};
    for (Moment time = month_begins; time < month_ends;) {
      const std::chrono::seconds period = period_at(time);
      add_events(store, time, time + period);
      time += period;
      testing::fill_poll(poll, time, period,
                         [&](PortIndex port, PortSample& sample) { count(port, period, sample); });
      const std::clock_t before = std::clock();
      store.add(poll);
      seconds_in_polls += static_cast<double>(std::clock() - before) / CLOCKS_PER_SEC;
      ++polls;
      most_bytes = std::max(most_bytes, std::filesystem::file_size(path()) +
                                            std::filesystem::file_size(path() + "-wal"));
    }
  }

  std::string path() const { return folder_.path(file_name); }

  const std::shared_ptr<const Subnet> subnet =
      testing::make_subnet(survey(testing::blueprint_of("ft3:36")));
  std::uintmax_t most_bytes = 0;
  double seconds_in_polls = 0;
  unsigned polls = 0;

 private:
  static std::chrono::seconds period_at(Moment time) {
    if (std::getenv("WEFT_SLOW") != nullptr) return poll_period;
    for (const unsigned level : {1, 0}) {
      const auto step = resolutions[level + 1].step;
      if (time + 2 * step < month_ends - resolutions[level].kept) return step;
    }
    return poll_period;
  }

  void count(PortIndex port, std::chrono::seconds period, PortSample& sample) {
    const std::uint64_t noise = random_();
    const auto part = [&](unsigned shift) {
      return (1 + (noise >> shift) % 4096) * period.count();
    };
    sample.interval += 1ms * (noise % 200);
    sample.increase[PortCounter::transmit_data] = part(0) * 1'500'000;
    sample.increase[PortCounter::receive_data] = part(12) * 1'500'000;
    sample.increase[PortCounter::transmit_packets] = part(24) * 3000;
    sample.increase[PortCounter::receive_packets] = part(36) * 3000;
    sample.increase[PortCounter::transmit_wait] = part(48) * 100;
    if (port % 1000 == 7) sample.increase[PortCounter::symbol_errors] = part(0) / 1000;
  }

  /// Two verbose events for each periodic sweep, and 40 more for each failure and each repair.
  void add_events(Store& store, Moment since, Moment until) {
    const Topology& topology = *subnet->topology;
    std::vector<EventRecord> events;
    const auto add = [&](Moment time, Severity severity, std::vector<Place> places) {
      events.push_back({++position_, time, severity, "links",
                        fmt::format(R"({{"text":"{:400}"}})", position_), std::move(places)});
    };
    for (Moment time = since; time < until; time += 10s) {
      const bool has_fault = (time - month_begins) % 5min == 0s;
      for (int count = has_fault ? 38 : 2; count > 0; --count) add(time, Severity::verbose, {});
      if (!has_fault) continue;
      const bool fails = (time - month_begins) % 10min == 0s;
      if (fails) cable_ = testing::port_named(topology, "leaf-3-0", 19 + random_() % 18);
      const PortIndex peer = topology.port(cable_).peer;
      for (const Severity severity : {Severity::warning, Severity::info, Severity::info})
        add(time, severity, {Place::of_port(topology, cable_), Place::of_port(topology, peer)});
      // Copying the topology is slow, so only every 36th failure is recorded as a change.
      if ((time - month_begins) % 6h >= 10min) continue;
      Topology cut = topology;
      if (fails) cut.disconnect(cable_);
      store.record(Subnet{std::make_shared<const Topology>(std::move(cut)), subnet->lids}, time);
    }
    store.add(events);
  }

  testing::TemporaryFolder folder_;
  std::mt19937_64 random_;
  std::uint64_t position_ = 0;
  PortIndex cable_ = no_port;
};

void month(benchmark::State& state, Answerer answer, const char* fields) {
  static const Month stored;
  const control::Request request(
      fmt::format(R"({{"version":1,"command":"","since":"30d 7h 11m"{}}})", fields));
  std::size_t size = 0;
  while (state.KeepRunning()) {
    Database database(stored.path(), Database::Access::read);
    size = answer(database, {request, stored.subnet, month_ends}).size();
  }
  state.counters = {{"answer_kB", size / 1e3},
                    {"most_MB", stored.most_bytes / double{1 << 20}},
                    {"polls", stored.polls},
                    {"ms_to_store_a_poll", 1e3 * stored.seconds_in_polls / stored.polls}};
}

/// What the first start costs, and then each look at a fabric that is as before.
void fabric(benchmark::State& state, bool is_known) {
  const auto subnet = testing::make_subnet(survey(testing::blueprint_of("ft3:36")));
  const testing::TemporaryFolder folder;
  std::optional<Store> store;
  int files = 0;
  while (state.KeepRunning()) {
    state.PauseTiming();
    store.emplace(folder.path(std::to_string(++files)), 1 << 30);
    if (is_known) store->record(*subnet, month_begins);
    state.ResumeTiming();
    store->record(*subnet, month_ends);
  }
}

void briefly(benchmark::internal::Benchmark* each) {
  each->Unit(benchmark::kMillisecond)->Iterations(3);
}

BENCHMARK_CAPTURE(fabric, first, false)->Apply(briefly);
BENCHMARK_CAPTURE(fabric, again, true)->Apply(briefly);
BENCHMARK_CAPTURE(month, history, answer_history, R"(,"limit":20000)")->Apply(briefly);
BENCHMARK_CAPTURE(month, history_of_node, answer_history, R"(,"node":"leaf-3-0")")->Apply(briefly);
BENCHMARK_CAPTURE(month, diff, answer_diff, "")->Apply(briefly);
BENCHMARK_CAPTURE(month, counters, answer_counters, R"(,"port":"leaf-3-0/7","step":"poll")")
    ->Apply(briefly);
BENCHMARK_CAPTURE(month, top, answer_top, R"(,"by":"errors")")->Apply(briefly);
BENCHMARK_CAPTURE(month, map_of_page, answer_measures, "")->Apply(briefly);
BENCHMARK_CAPTURE(month, timeline_of_page, answer_timeline, "")->Apply(briefly);

}  // namespace
}  // namespace weft::history
