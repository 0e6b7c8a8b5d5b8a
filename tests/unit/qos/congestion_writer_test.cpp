#include "core/stages/congestion/congestion_writer.hpp"

#include <gmock/gmock.h>

#include "sim/congestion_agent.hpp"
#include "tests/support/jobs.hpp"
#include "tests/support/programming.hpp"
#include "tests/support/shapes.hpp"
#include "tests/support/views.hpp"

namespace weft::testing {
namespace {

using ::testing::HasSubstr;
using ::testing::SizeIs;

/// Two switches and four adapters.
class CongestionSweeps : public ::testing::Test {
 protected:
  CongestionSweeps() {
    bring_up(fabric);
    settings.table.assign(100, 7);
  }

  /// Runs one sweep's job, and returns the requests that it made.
  std::size_t sweep(std::string_view rebooted = "") {
    Topology topology = survey(fabric);
    ++generation;
    for (const NodeIndex node : topology.node_indices()) {
      if (topology.node(node).description == rebooted) topology.node(node).since = generation;
    }
    SubnetView view = make_view(std::move(topology));
    view.generation = generation;
    CongestionWriter writer(view, settings, Sl{0}, shadow);
    std::size_t sent = 0;
    for (std::vector<MadRequest> due; writer.produce(due, 64), !due.empty(); due.clear()) {
      EXPECT_LE(due.size(), settings.max_outstanding_mads);
      sent += due.size();
      for (const MadRequest& request : due) writer.absorb(answer(view, request));
    }
    report = writer.report();
    return sent;
  }

  MadResult answer(const SubnetView& view, const MadRequest& request) {
    MadResult result{request.tag, SmpOutcome::timed_out, 0, request.mad};
    const PortIndex port =
        model_port(fabric, view.topology(), view.subnet->lids.owner(request.lid));
    if (!sim::answer_congestion_mad(fabric, port, result.mad, {})) return result;
    result.status = decode<MadHeader>(result.mad).status;
    result.outcome = result.status == 0 ? SmpOutcome::ok : SmpOutcome::rejected;
    return result;
  }

  sim::Hardware& hardware_of(std::string_view name) {
    return fabric.device(fabric.node_named(name)).hardware;
  }

  sim::Fabric fabric{blueprint_of("mesh:2x1,hosts=2")};
  CongestionSettings settings{.enabled = true, .max_outstanding_mads = 3};
  ShadowCongestion shadow;
  Generation generation = 0;
  JobReport report;
};

TEST_F(CongestionSweeps, WriteOnlyWhatDiffersOrWasLost) {
  EXPECT_EQ(sweep(), 2U + 4 * 3);
  EXPECT_EQ(report.sets, 14U);
  EXPECT_EQ(sweep(), 0U);
  settings.table.back() = 8;
  EXPECT_EQ(sweep(), 4U);
  settings.marking_rate = 1;
  EXPECT_EQ(sweep(), 2U);
  EXPECT_EQ(sweep("host-2"), 3U);
}

TEST_F(CongestionSweeps, LeaveADeviceThatRefusesOrStaysSilentUntilSomethingChanges) {
  hardware_of("host-1").congestion_control = false;
  hardware_of("host-2").congestion_blocks = 1;
  EXPECT_EQ(sweep(), 2U + 3 + 1 + 2 + 3);
  ASSERT_THAT(report.failures, SizeIs(2));
  EXPECT_THAT(report.failures[0].cause, HasSubstr("CACongestionSetting got no answer"));
  EXPECT_THAT(report.failures[1].cause, HasSubstr("CongestionControlTable was refused"));
  EXPECT_EQ(sweep(), 1U);
  EXPECT_EQ(sweep(), 1U);
  EXPECT_EQ(sweep(), 0U);

  settings.table.resize(64);
  EXPECT_EQ(sweep(), 3U);
  EXPECT_EQ(report.sets, 3U) << "the shorter table fits";
  hardware_of("host-1").congestion_control = true;
  EXPECT_EQ(sweep("host-1"), 2U);
}

}  // namespace
}  // namespace weft::testing
