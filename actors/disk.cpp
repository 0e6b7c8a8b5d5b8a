#include "actors/disk.hpp"

#include <thread>

namespace weft {
namespace {

class SystemDisk final : public Disk {
 public:
  void start(Access /*access*/, Operation operation, Ended ended) override {
    try {
      std::thread([operation = std::move(operation), ended] { ended(operation()); }).detach();
    } catch (const std::system_error& error) {
      ended(error.code());
    }
  }

  void after(Duration delay, std::function<void()> action) override {
    std::thread([delay, action = std::move(action)] {
      std::this_thread::sleep_for(delay);
      action();
    }).detach();
  }

  Duration blocking_time(Duration patience) const override { return patience; }
  std::chrono::system_clock::time_point date() const override {
    return std::chrono::system_clock::now();
  }
};

}  // namespace

std::shared_ptr<Disk> system_disk() { return std::make_shared<SystemDisk>(); }

}  // namespace weft
