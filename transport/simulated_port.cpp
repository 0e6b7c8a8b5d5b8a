#include "transport/simulated_port.hpp"

#include <condition_variable>
#include <map>
#include <mutex>
#include <thread>

namespace weft {
namespace {

using Action = std::function<void(sim::Simulator&)>;
/// Runs an action on a simulator, which it keeps alive.
using Access = std::function<void(const Action&)>;

class SimulatedPort final : public MadPort {
 public:
  SimulatedPort(Access access, PortIndex seat) : access_(std::move(access)) {
    access_([&](sim::Simulator& simulator) {
      seat_ = seat == no_port ? simulator.fabric().seat() : seat;
      guid_ = simulator.fabric().port(seat_).guid;
      auto file = std::make_unique<sim::UmadFile>(
          simulator.driver(), seat_, [this, &simulator](sim::Reception reception) {
            inbox_.push_back({std::move(reception.packet), reception.timed_out});
            if (inbox_.size() == 1) plan_delivery(simulator);
          });
      using enum Method;
      register_agent(*file, ManagementClass::lid_routed, {get, set, trap});
      register_agent(*file, ManagementClass::directed_route, {get, set});
      register_agent(*file, ManagementClass::administration,
                     {get, set, get_table, get_trace_table, get_multi, remove});
      file_ = std::move(file);
    });
  }

  ~SimulatedPort() override {
    access_([this](sim::Simulator& simulator) {
      file_.reset();
      simulator.timeline().cancel(delivery_);
      if (is_sm_) simulator.driver().release_is_sm(seat_);
    });
  }

  Guid guid() const override { return guid_; }

  void start(Receiver receiver) override {
    access_([&](sim::Simulator& simulator) {
      receiver_ = std::move(receiver);
      if (!inbox_.empty()) plan_delivery(simulator);
    });
  }

  void set_is_sm(bool is_sm) override {
    if (is_sm == is_sm_) return;
    access_([&](sim::Simulator& simulator) {
      if (!is_sm) {
        simulator.driver().release_is_sm(seat_);
      } else if (!simulator.driver().hold_is_sm(seat_)) {
        throw std::system_error(std::make_error_code(std::errc::resource_unavailable_try_again),
                                "another subnet manager holds the simulated port");
      }
    });
    is_sm_ = is_sm;
  }

  bool send(const MadAddress& to, std::span<const std::uint8_t> bytes, Duration timeout) override {
    struct {
      MadPacket packet;
      Duration timeout;
    } outgoing{{to, {bytes.begin(), bytes.end()}}, timeout};
    // A received address has no Q_Key, and queue pair 1 has only one.
    if (to.qkey == 0) outgoing.packet.address.qkey = gsi_qkey;
    try {
      access_([this, &outgoing](sim::Simulator&) {
        const unsigned agent = agent_for(outgoing.packet.header());
        file_->send(agent, std::move(outgoing.packet), outgoing.timeout);
      });
      return true;
    } catch (const std::system_error&) {
      return false;
    }
  }

 private:
  void register_agent(sim::UmadFile& file, ManagementClass management_class,
                      std::initializer_list<Method> methods) {
    const bool is_sa = management_class == ManagementClass::administration;
    sim::Registration registration{management_class, static_cast<std::uint8_t>(is_sa ? 2 : 1),
                                   is_sa};
    for (const Method method : methods) registration.methods.set(raw(method));
    agents_[management_class] = file.register_agent(registration);
  }

  /// A class that is not served gets its agent at the first request.
  unsigned agent_for(const MadHeader& header) {
    // What libibumad gives to a vendor's class.
    constexpr std::uint32_t open_ib_oui = 0x001405;
    if (const auto found = agents_.find(header.management_class); found != agents_.end())
      return found->second;
    const unsigned agent = file_->register_agent({.management_class = header.management_class,
                                                  .class_version = header.class_version,
                                                  .oui = open_ib_oui});
    return agents_[header.management_class] = agent;
  }

  /// Everything that arrives before the clock next runs makes one batch.
  void plan_delivery(sim::Simulator& simulator) {
    if (!receiver_) return;
    delivery_ = simulator.timeline().after({}, [this] { receiver_(std::exchange(inbox_, {})); });
  }

  Access access_;
  PortIndex seat_ = no_port;
  Guid guid_{};
  std::unique_ptr<sim::UmadFile> file_;
  std::map<ManagementClass, unsigned> agents_;
  bool is_sm_ = false;
  Receiver receiver_;
  std::vector<ReceivedMad> inbox_;
  sim::Timeline::Ticket delivery_;
};

}  // namespace

std::unique_ptr<MadPort> open_simulated_port(const std::shared_ptr<sim::Simulator>& simulator,
                                             PortIndex seat) {
  return std::make_unique<SimulatedPort>([simulator](const Action& action) { action(*simulator); },
                                         seat);
}

class LiveSimulator::Engine {
 public:
  Engine(sim::Fabric fabric, sim::TimeModel time, std::uint64_t seed)
      : simulator_(std::move(fabric), time, seed) {
    simulator_.timeline().advance_to(std::chrono::steady_clock::now());
    thread_ = std::jthread([this](const std::stop_token& stop) { run(stop); });
  }

  void use(const Action& action) {
    std::unique_lock lock(mutex_);
    // Time moves on, but what is due is left to the thread, which gathers it into batches.
    sim::Timeline& timeline = simulator_.timeline();
    const Instant due = next_due();
    timeline.advance_to(std::min<Instant>(std::chrono::steady_clock::now(), due - Duration(1)));
    action(simulator_);
    if (next_due() >= due) return;
    lock.unlock();
    changed_.notify_one();
  }

 private:
  Instant next_due() { return simulator_.timeline().next().value_or(Instant::max()); }

  void run(const std::stop_token& stop) {
    std::unique_lock lock(mutex_);
    while (!stop.stop_requested()) {
      simulator_.timeline().advance_to(std::chrono::steady_clock::now());
      const Instant due = next_due();
      changed_.wait_until(lock, stop, due, [&] { return next_due() < due; });
    }
  }

  /// Recursive, because a receiver may send.
  std::recursive_mutex mutex_;
  std::condition_variable_any changed_;
  sim::Simulator simulator_;
  std::jthread thread_;
};

LiveSimulator::LiveSimulator(sim::Fabric fabric, sim::TimeModel time, std::uint64_t seed)
    : engine_(std::make_shared<Engine>(std::move(fabric), time, seed)) {}

std::unique_ptr<MadPort> LiveSimulator::open_port(PortIndex seat) const {
  return std::make_unique<SimulatedPort>(
      [engine = engine_](const Action& action) { engine->use(action); }, seat);
}

void LiveSimulator::use(const Action& action) const { engine_->use(action); }

}  // namespace weft
