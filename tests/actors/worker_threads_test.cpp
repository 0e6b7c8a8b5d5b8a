#include "messages/worker_threads.hpp"

#include <gtest/gtest.h>

#include <condition_variable>
#include <random>
#include <thread>

#include "messages/common.hpp"
#include "messages/type_ids.hpp"

namespace weft::testing {
namespace {

using Relay = caf::typed_actor<Takes<Tick>>;

class Meeting {
 public:
  explicit Meeting(std::size_t count) : missing_(count) {}

  /// Whether all the others come too.
  bool attend() {
    std::unique_lock lock(mutex_);
    --missing_;
    changed_.notify_all();
    return changed_.wait_for(lock, std::chrono::seconds(20), [this] { return missing_ == 0; });
  }

 private:
  std::mutex mutex_;
  std::condition_variable changed_;
  std::size_t missing_;
};

/// Passes a tick on, and keeps its worker until all of the chain have had it.
class BusyRelay {
 public:
  using Handle = Relay;
  static constexpr const char* name = "relay";

  BusyRelay(Handle::pointer self, Relay next, std::shared_ptr<Meeting> all)
      : self_(self), next_(std::move(next)), all_(std::move(all)) {}

  Handle::behavior_type make_behavior() {
    return {[this](Tick tick) {
      if (next_) self_->send(next_, tick);
      all_->attend();
    }};
  }

 private:
  Handle::pointer self_;
  Relay next_;
  std::shared_ptr<Meeting> all_;
};

TEST(WorkerThreads, AnIdleOneTakesTheMessageOfOneThatStaysBusy) {
  caf::actor_system_config options;
  configure_threads(options);
  caf::actor_system system(options);
  std::mt19937 random(1);
  for (int round = 0; round < 300; ++round) {
    const std::size_t length = 2 + random() % (SharedQueuePolicy::thread_count - 1);
    const auto all = std::make_shared<Meeting>(length + 1);
    Relay first;
    for (std::size_t made = 0; made < length; ++made)
      first = spawn_actor<BusyRelay>(system, first, all);
    // The workers are then in any state between busy and asleep.
    std::this_thread::sleep_for(SharedQueuePolicy::longest_wait * (random() % 20) / 10);
    caf::anon_send(first, Tick{});
    ASSERT_TRUE(all->attend()) << round;
  }
}

}  // namespace
}  // namespace weft::testing
