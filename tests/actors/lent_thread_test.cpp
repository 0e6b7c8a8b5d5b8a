#include "messages/lent_thread.hpp"

#include <gmock/gmock.h>

#include "tests/actors/world.hpp"

namespace weft::testing {
namespace {

using ::testing::ElementsAre;

using Relay = caf::typed_actor<Takes<Tick>>;

/// Notes each tick, and passes it on: to itself while its number lasts, and then to the next.
template <bool brief>
class RelayState {
 public:
  using Handle = Relay;
  static constexpr const char* name = "relay";
  static constexpr bool is_brief = brief;

  RelayState(Handle::pointer self, std::function<void()> note, Relay next)
      : self_(self), note_(std::move(note)), next_(std::move(next)) {}

  Handle::behavior_type make_behavior() {
    return {[this](Tick tick) {
      note_();
      if (tick.which > 0) return self_->send(Handle(self_), Tick{tick.which - 1});
      if (next_) self_->send(next_, tick);
    }};
  }

 private:
  Handle::pointer self_;
  std::function<void()> note_;
  Relay next_;
};

/// What is left to the workers waits here until the world runs.
class Lending : public ::testing::Test {
 protected:
  template <bool brief>
  Relay relay(char label, Relay next = {}) {
    const std::function<void()> note = [this, label] { handled += label; };
    Relay actor = spawn_actor<RelayState<brief>>(world.system(), note, std::move(next));
    world.run_for(1ms);
    return actor;
  }

  std::string handled;
  World world{"ft2:4"};
  LentThread thread{world.system()};
};

TEST_F(Lending, BriefActorsRunAtOnceAndOthersAreLeftToWorkers) {
  const Relay first = relay<true>('a', relay<true>('b', relay<false>('c', relay<true>('d'))));
  thread.send(first, Tick{});
  EXPECT_EQ(handled, "ab");
  world.run_for(1ms);
  EXPECT_EQ(handled, "abcd");
}

TEST_F(Lending, AnActorWithMuchToDoGoesOnInAWorkerAndIsNotRunTwice) {
  const Relay busy = relay<true>('a');
  thread.send(busy, Tick{4});
  EXPECT_EQ(handled, "aa");
  thread.send(busy, Tick{});
  EXPECT_EQ(handled, "aa");
  world.run_for(1ms);
  EXPECT_EQ(handled, "aaaaaa");
}

TEST_F(Lending, AnyButTheReceiverHandlesOnlyTheMessageThatWokeIt) {
  Relay second;
  const std::function<void()> note = [&] {
    if (std::exchange(handled, handled + 'b').size() == 1) caf::anon_send(second, Tick{});
  };
  second = spawn_actor<RelayState<true>>(world.system(), note, Relay());
  thread.send(relay<true>('a', second), Tick{});
  EXPECT_EQ(handled, "ab");
  world.run_for(1ms);
  EXPECT_EQ(handled, "abb");
}

struct PortFate {
  bool is_gone = false;
  bool is_receiving = false;
  std::size_t sent_while_receiving = 0;
  /// Whether it was released during a call of its receiver, where a real port would wait for
  /// itself.
  std::vector<bool> releases;
};

/// A simulated port that lends its thread, as one on libibumad does.
class LendingPort final : public MadPort {
 public:
  LendingPort(std::unique_ptr<MadPort> port, PortFate& fate)
      : port_(std::move(port)), fate_(fate) {}
  ~LendingPort() override { fate_.releases.push_back(fate_.is_receiving); }
  LendingPort(const LendingPort&) = delete;
  LendingPort& operator=(const LendingPort&) = delete;

  Guid guid() const override { return port_->guid(); }
  bool lends_its_thread() const override { return true; }
  void set_is_sm(bool is_sm) override { port_->set_is_sm(is_sm); }

  void start(Receiver receiver) override {
    port_->start([&fate = fate_, receiver](std::vector<ReceivedMad> batch) {
      fate.is_receiving = true;
      receiver(std::move(batch));
      fate.is_receiving = false;
    });
  }

  bool send(const MadAddress& to, std::span<const std::uint8_t> bytes, Duration timeout) override {
    if (fate_.is_receiving && fate_.is_gone) throw std::runtime_error("the device has gone");
    fate_.sent_while_receiving += fate_.is_receiving ? 1 : 0;
    return port_->send(to, bytes, timeout);
  }

 private:
  std::unique_ptr<MadPort> port_;
  PortFate& fate_;
};

DaemonSetup on_lending_port(PortFate& fate) {
  return {.options = "qos TRUE", .wrap_port = [&fate](std::unique_ptr<MadPort> port) {
            return std::make_unique<LendingPort>(std::move(port), fate);
          }};
}

TEST(LendingDaemon, RefillsTheWindowOnThePortsThread) {
  PortFate fate;
  World world("ft2:8");
  TestDaemon& daemon = world.bring_up(on_lending_port(fate));
  EXPECT_EQ(world.faults(), "") << daemon.log();
  EXPECT_GT(fate.sent_while_receiving, 100U);
  daemon.stop();
  EXPECT_THAT(fate.releases, ElementsAre(false));
}

TEST(LendingDaemon, ASchedulerThatFailsOnThePortsThreadDoesNotReleaseThePortThere) {
  PortFate fate{.is_gone = true};
  World world("ft2:8");
  const TestDaemon& daemon = world.bring_up(on_lending_port(fate));
  EXPECT_EQ(daemon.exit_status, 1);
  EXPECT_THAT(daemon.log(), ::testing::HasSubstr("the device has gone"));
  EXPECT_THAT(fate.releases, ElementsAre(false));
}

}  // namespace
}  // namespace weft::testing
