#pragma once

#include <caf/policy/work_sharing.hpp>
#include <caf/scheduler/coordinator.hpp>

#include "messages/caf.hpp"

namespace weft {

/// A scheduling policy for CAF, in which all threads share one queue: work stealing burns a core
/// while idle, and delays messages. Most messages take less time than a thread takes to wake, so
/// only one is woken at a time. It wakes the next if it leaves work in the queue.
class SharedQueuePolicy : public caf::policy::work_sharing {
 public:
  // NOLINTNEXTLINE(readability-identifier-naming): CAF looks for this name.
  struct coordinator_data : work_sharing::coordinator_data {
    using work_sharing::coordinator_data::coordinator_data;

    std::size_t sleepers = 0;
    bool is_one_waking = false;
  };

  static void central_enqueue(auto* coordinator, caf::resumable* job) {
    coordinator_data& shared = coordinator->data();
    std::unique_lock lock(shared.lock);
    shared.queue.push_back(job);
    wake_one(shared, lock);
  }
  static void external_enqueue(auto* worker, caf::resumable* job) {
    central_enqueue(worker->parent(), job);
  }
  static void internal_enqueue(auto* worker, caf::resumable* job) { external_enqueue(worker, job); }
  static void resume_job_later(auto* worker, caf::resumable* job) { external_enqueue(worker, job); }

  static caf::resumable* dequeue(auto* worker) {
    coordinator_data& shared = worker->parent()->data();
    std::unique_lock lock(shared.lock);
    for (; shared.queue.empty(); shared.is_one_waking = false) {
      ++shared.sleepers;
      shared.cv.wait(lock);
      --shared.sleepers;
    }
    caf::resumable* const job = shared.queue.front();
    shared.queue.pop_front();
    if (!shared.queue.empty()) wake_one(shared, lock);
    return job;
  }

 private:
  static void wake_one(coordinator_data& shared, std::unique_lock<std::mutex>& lock) {
    if (shared.sleepers == 0 || std::exchange(shared.is_one_waking, true)) return;
    lock.unlock();
    shared.cv.notify_one();
  }
};

inline void configure_threads(caf::actor_system_config& config) {
  config.load<caf::scheduler::coordinator<SharedQueuePolicy>>();
  config.set("scheduler.max-threads", 4);
}

}  // namespace weft
