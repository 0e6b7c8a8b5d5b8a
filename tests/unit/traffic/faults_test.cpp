#include <gmock/gmock.h>

#include "sim/performance_agent.hpp"
#include "sim/simulator.hpp"
#include "tests/support/shapes.hpp"

namespace weft::testing {
namespace {

using sim::Counter;
using ::testing::HasSubstr;
using ::testing::ThrowsMessage;

class LinkFaults : public ::testing::Test {
 protected:
  std::uint64_t symbol_errors_at(std::chrono::seconds time) {
    simulator.timeline().advance_to(Instant(time));
    sim::count_symbol_errors(fabric, host, Instant(time));
    return fabric.port(host).counters.read(Counter::symbol_errors);
  }

  sim::Simulator simulator{sim::Fabric(blueprint_of("ring:3,hosts=1"))};
  sim::Fabric& fabric = simulator.fabric();
  PortIndex host = fabric.port_named("host-1", 1);
};

TEST_F(LinkFaults, ADegradedLinkStaysSlowThroughRebootsUntilItIsHealed) {
  ASSERT_EQ(fabric.gigabits(host), 100);
  const std::pair<const char*, double> cases[] = {
      {"1x EDR", 25}, {"4x sdr", 8}, {"4x QDR", 32}, {"4x FDR10", 40}, {"2x DDR", 4}};
  for (const auto& [rate, gigabits] : cases) {
    simulator.apply(fmt::format("degrade host-1 1 {}", rate));
    EXPECT_EQ(fabric.port(host).info.state, PortState::init);
    simulator.apply("reboot host-1");
    EXPECT_EQ(fabric.gigabits(host), gigabits) << rate;
    EXPECT_EQ(fabric.gigabits(fabric.port(host).peer), gigabits) << rate;
    EXPECT_NE(fabric.port(host).info.extended_speed_enabled & extended_speed::edr, 0);
  }
  simulator.apply("heal");
  EXPECT_EQ(fabric.gigabits(host), 100);
  simulator.apply("degrade host-1 1 12x NDR");
  EXPECT_EQ(fabric.gigabits(host), 100) << "no cable makes a port faster";
}

TEST_F(LinkFaults, SymbolErrorsGrowWithTimeAndTheBitErrorRate) {
  using std::chrono::seconds;
  EXPECT_EQ(symbol_errors_at(seconds(1000)), 0U);
  simulator.apply("garble host-1 1 1e-12");
  for (int time = 1001; time < 1105; ++time) symbol_errors_at(seconds(time));
  EXPECT_EQ(symbol_errors_at(seconds(1105)), 10U) << "1e11 bits a second, however often read";
  simulator.apply("heal");
  EXPECT_EQ(symbol_errors_at(seconds(9000)), 10U);
}

TEST_F(LinkFaults, AreWrittenAsTheyAreReadAndRefusedWithTheCause) {
  for (const std::vector<std::string>& words :
       {std::vector<std::string>{"degrade", "host-1", "1", "2x", "FDR10"},
        {"garble", "host-1", "1", "1e-09"},
        {"stall", "host-1"},
        {"increment", "host-1", "1", "PortXmitWait", "5000000000"}}) {
    const sim::Fault fault = sim::parse_fault(fabric, words);
    EXPECT_EQ(sim::parse_fault(fabric, sim::to_words(fabric, fault)), fault) << words[0];
  }
  const std::pair<const char*, const char*> cases[] = {
      {"degrade host-1 1 3x SDR", "1x 2x 4x"},
      {"degrade host-1 1 4x fast", "SDR DDR"},
      {"increment host-1 1 Errors 1", "PortRcvErrors"},
      {"increment host-1 1 PortRcvErrors -1", "whole number"}};
  for (const auto& each : cases) {
    EXPECT_THAT([&] { simulator.apply(each.first); },
                ThrowsMessage<std::invalid_argument>(HasSubstr(each.second)));
  }
}

}  // namespace
}  // namespace weft::testing
