#pragma once

#include <utility>
#include <vector>

#include "actors/disk.hpp"
#include "sim/simulator.hpp"

namespace weft::testing {

/// A daemon's disk in virtual time. Operations take no time on real files, or fail, or hang.
class TestDisk final : public Disk {
 public:
  enum class State { sound, full, broken, hung };

  TestDisk(std::shared_ptr<sim::Simulator> simulator, State state)
      : simulator_(std::move(simulator)), state_(state) {}

  /// Operations that hung go on in the new state.
  void set(State state) {
    state_ = state;
    for (auto& resume : std::exchange(hung_, {})) resume();
  }
  /// As when the process ends.
  void abandon() {
    state_ = State::broken;
    hung_.clear();
  }

  void start(Access access, Operation operation, Ended ended) override {
    if (state_ == State::hung) {
      hung_.emplace_back([=, this] { start(access, operation, ended); });
    } else if (state_ == State::broken) {
      ended(std::make_error_code(std::errc::io_error));
    } else if (state_ == State::full && access == Access::write) {
      ended(std::make_error_code(std::errc::no_space_on_device));
    } else {
      ended(operation());
    }
  }
  void after(Duration delay, std::function<void()> action) override {
    simulator_->timeline().after(delay, std::move(action));
  }
  Duration blocking_time(Duration /*patience*/) const override { return {}; }
  std::chrono::system_clock::time_point date() const override {
    return std::chrono::sys_days(std::chrono::year(2030) / 1 / 1) +
           simulator_->timeline().now().time_since_epoch();
  }

 private:
  std::shared_ptr<sim::Simulator> simulator_;
  State state_;
  std::vector<std::function<void()>> hung_;
};

}  // namespace weft::testing
