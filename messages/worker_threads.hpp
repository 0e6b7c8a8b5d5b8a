#pragma once

#include <caf/policy/work_sharing.hpp>
#include <caf/scheduler/coordinator.hpp>

#include "messages/caf.hpp"

namespace weft {

/// A scheduling policy for CAF, in which all threads share one queue: work stealing burns a core
/// while idle, and delays messages. Most messages take less time than a thread takes to wake, and
/// most are the last thing that their sender does. So only one thread is woken at a time, and a
/// worker wakes none while an idle one is about to look at the queue anyway.
class SharedQueuePolicy : public caf::policy::work_sharing {
 public:
  static constexpr std::size_t thread_count = 4;
  /// The longest that a message waits for a busy worker while another is idle.
  static constexpr std::chrono::microseconds longest_wait{500};

  // NOLINTNEXTLINE(readability-identifier-naming): CAF looks for this name.
  struct coordinator_data : work_sharing::coordinator_data {
    using work_sharing::coordinator_data::coordinator_data;

    std::size_t sleepers = 0;
    bool is_one_waking = false;
    /// One of the sleepers looks at the queue within `longest_wait`.
    bool has_alarm = false;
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
    is_worker = true;
    coordinator_data& shared = worker->parent()->data();
    std::unique_lock lock(shared.lock);
    for (bool may_set_alarm = true; shared.queue.empty(); shared.is_one_waking = false) {
      const bool is_another_busy = ++shared.sleepers < thread_count;
      if (may_set_alarm && is_another_busy && !std::exchange(shared.has_alarm, true)) {
        may_set_alarm = shared.cv.wait_for(lock, longest_wait) == std::cv_status::no_timeout;
        shared.has_alarm = false;
      } else {
        shared.cv.wait(lock);
        may_set_alarm = true;
      }
      --shared.sleepers;
    }
    caf::resumable* const job = shared.queue.front();
    shared.queue.pop_front();
    if (!shared.queue.empty()) wake_one(shared, lock);
    return job;
  }

 private:
  static void wake_one(coordinator_data& shared, std::unique_lock<std::mutex>& lock) {
    if (shared.sleepers == 0 || (is_worker && shared.has_alarm) ||
        std::exchange(shared.is_one_waking, true))
      return;
    lock.unlock();
    shared.cv.notify_one();
  }

  static inline thread_local bool is_worker = false;
};

inline void configure_threads(caf::actor_system_config& config) {
  config.load<caf::scheduler::coordinator<SharedQueuePolicy>>();
  config.set("scheduler.max-threads", SharedQueuePolicy::thread_count);
}

}  // namespace weft
