#include <gmock/gmock.h>

#include "actors/job_runner.hpp"
#include "messages/events/port.hpp"
#include "tests/actors/host.hpp"

namespace weft::testing {
namespace {

using ::testing::HasSubstr;

/// Asks every end port for one attribute of a class, by LID.
class AskEveryPort final : public MadJob {
 public:
  AskEveryPort(const sim::Fabric& fabric, ManagementClass management_class, std::uint16_t attribute,
               Priority priority)
      : priority_(priority) {
    for (const sim::DevicePort& port : fabric.ports()) {
      if (!is_unicast(port.info.lid)) continue;
      MadRequest& request = unsent_.emplace_back(MadRequest{port.guid, port.info.lid});
      encode(MadHeader{1, management_class, 1, Method::get, 0, 0, 0, 0, attribute}, request.mad);
    }
    asked = unsent_.size();
  }

  void produce(std::vector<MadRequest>& requests, std::size_t /*room*/) override {
    requests = std::exchange(unsent_, {});
  }
  void absorb(const MadResult& result) override {
    // Both attributes begin with a base version of 1.
    answered += result.ok() && result.mad[64] == 1 ? 1 : 0;
  }
  Priority priority() const override { return priority_; }

  std::size_t asked = 0;
  std::size_t answered = 0;
  bool is_over = false;

 private:
  std::vector<MadRequest> unsent_;
  Priority priority_;
};

class JobOwner {
 public:
  using Handle = SmpClient;
  static constexpr const char* name = "job owner";

  JobOwner(Handle::pointer self, SchedulerActor scheduler, const std::shared_ptr<AskEveryPort>& job)
      : jobs_(Handle(self), std::move(scheduler)) {
    jobs_.run(not_master, job, [](AskEveryPort& ended) { ended.is_over = true; });
  }

  Handle::behavior_type make_behavior() {
    return {[this](const SmpResults& batch) { jobs_.absorb(batch); }};
  }

 private:
  JobRunner jobs_;
};

/// A simulated port whose device a test can take away.
class RemovablePort final : public MadPort {
 public:
  RemovablePort(std::unique_ptr<MadPort> port, Receiver& receiver)
      : port_(std::move(port)), receiver_(receiver) {}

  Guid guid() const override { return port_->guid(); }
  void set_is_sm(bool is_sm) override { port_->set_is_sm(is_sm); }
  void start(Receiver receiver) override { port_->start(receiver_ = std::move(receiver)); }
  bool send(const MadAddress& to, std::span<const std::uint8_t> bytes, Duration timeout) override {
    return port_->send(to, bytes, timeout);
  }

 private:
  std::unique_ptr<MadPort> port_;
  Receiver& receiver_;
};

TEST(DaemonsScheduler, BringsAFabricWithSlowRoundTripsUpByDefault) {
  for (const int each_way : {125, 350, 395}) {
    World world("ft2:4");
    world.apply(fmt::format("delay 1 {}", each_way));
    const TestDaemon& daemon = world.start();
    EXPECT_TRUE(
        world.run_until([&] { return daemon.log().find("SUBNET UP") != std::string::npos; }, 600s));
    EXPECT_EQ(world.faults(), "") << each_way << " ms\n" << daemon.log();
  }
}

TEST(DaemonsScheduler, CarriesLidRoutedRequestsOnBothQueuePairsThroughLoss) {
  World world("ft2:8");
  const SchedulerActor scheduler = world.bring_up().children().scheduler;
  world.apply("lose 0.02");
  constexpr std::uint16_t class_port_info = 1;
  for (const Priority priority : {Priority::normal, Priority::polling}) {
    for (const auto& job :
         {std::make_shared<AskEveryPort>(world.fabric(), ManagementClass{0x04}, class_port_info,
                                         priority),
          std::make_shared<AskEveryPort>(world.fabric(), ManagementClass::lid_routed,
                                         raw(SmpAttribute::node_info), priority)}) {
      const SmpClient owner = spawn_actor<JobOwner>(world.system(), scheduler, job);
      EXPECT_TRUE(world.run_until([&] { return job->is_over; }));
      caf::anon_send_exit(owner, caf::exit_reason::user_shutdown);
      EXPECT_GT(job->asked, 40U);
      EXPECT_EQ(job->answered, job->asked);
    }
  }
}

TEST(DaemonsScheduler, ARemovedDeviceEndsAnIdleDaemonWithTheCause) {
  World world("ft2:4");
  MadPort::Receiver receiver;
  const auto wrap = [&receiver](std::unique_ptr<MadPort> port) {
    return std::make_unique<RemovablePort>(std::move(port), receiver);
  };
  const TestDaemon& daemon = world.bring_up({.options = "sweep_interval 0", .wrap_port = wrap});
  receiver({{.device_is_gone = true}});
  world.run_for(1s);
  EXPECT_EQ(daemon.exit_status, 1);
  EXPECT_THAT(daemon.log(), HasSubstr("has gone: its device was removed"));
  EXPECT_THAT(daemon.log(), HasSubstr("failed: the local port 0x"));
}

TEST(DaemonsScheduler, NamesAListenerThatTakesNoMads) {
  World world("ft2:4");
  TestDaemon& daemon = world.bring_up();
  const Children children = daemon.children();
  // The supervisor would restart the listener first.
  world.hold({children.stages.sa.id(), daemon.supervisor.id()});
  Host host(world, world.fabric().devices().size() - 1);
  MadPacket request{{.queue_pair = 1, .qkey = gsi_qkey}, std::vector<std::uint8_t>(mad_size)};
  encode(MadHeader{1, ManagementClass::administration, 2, Method::get}, request.bytes);
  host.post(request);
  world.run_for(11s);
  ASSERT_EQ(daemon.count<MadsNotTaken>(), 1U) << daemon.log();
  EXPECT_EQ(daemon.all<MadsNotTaken>()[0].actor, "sa");
}

}  // namespace
}  // namespace weft::testing
