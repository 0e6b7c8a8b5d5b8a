#pragma once

#include <deque>
#include <random>
#include <set>

#include "config/command_line.hpp"
#include "config/configuration.hpp"
#include "messages/hub.hpp"
#include "messages/sweep.hpp"
#include "sim/simulator.hpp"
#include "tests/actors/member_switchboard.hpp"
#include "tests/actors/test_disk.hpp"
#include "tests/support/temporary_folder.hpp"
#include "transport/mad_port.hpp"

namespace weft::testing {

using namespace std::chrono_literals;

class World;

/// How a daemon under test is set up.
struct DaemonSetup {
  /// The text of `opensm.conf`.
  std::string options;
  /// The text of `partitions.conf`, if there is to be one.
  std::string partitions;
  /// Where it stores its state. Empty for nowhere.
  std::string cache_dir;
  /// Its port; by default the first node's.
  PortIndex seat = no_port;
  /// Changes what no file can, after each load.
  std::function<void(Configuration&)> edit;
  /// Its name in a cluster; empty outside one.
  std::string member;
  /// Puts something between the daemon and its simulated port.
  std::function<std::unique_ptr<MadPort>(std::unique_ptr<MadPort>)> wrap_port = std::identity();
  /// How its disk is at the start.
  TestDisk::State disk = TestDisk::State::sound;
};

/// A whole daemon: the real actors, and every event that they have published.
class TestDaemon {
 public:
  TestDaemon(World& world, DaemonSetup setup);
  TestDaemon(const TestDaemon&) = delete;
  TestDaemon& operator=(const TestDaemon&) = delete;

  /// As SIGHUP does, after `setup` has been changed.
  ReloadResult reload();
  /// Ends it, and runs until its port is released. With `hand_over` it does as at SIGTERM.
  void stop(bool hand_over = false);
  /// As SIGSTOP and SIGCONT do.
  void pause();
  void resume();
  Children children();
  /// Makes an actor fail, by the name that the log has for it.
  void crash(std::string_view actor);

  template <class T>
  std::vector<T> all() const {
    std::vector<T> found;
    for (const Event& event : events) {
      if (const T* body = event.as<T>()) found.push_back(*body);
    }
    return found;
  }
  template <class T>
  std::size_t count() const {
    return std::ranges::count_if(events, [](const Event& event) { return event.as<T>(); });
  }
  /// The events as lines, for a failure's message.
  std::string log() const;

  DaemonSetup setup;
  std::vector<Event> events;
  std::optional<int> exit_status;
  SupervisorActor supervisor;
  HubActor hub;
  std::shared_ptr<TestDisk> disk;

 private:
  std::shared_ptr<const Configuration> load(Diagnostics& diagnostics) const;
  template <class Reply, class Request>
  Reply call(Request request);

  World& world_;
  TemporaryFolder folder_;
  std::shared_ptr<Storage> storage_;
};

/// A simulated fabric and its daemons, in virtual time and on one thread. The seed decides in which
/// order actors and devices take their turns, so a run with the same seed is the same run.
class World {
 public:
  explicit World(sim::Fabric fabric, std::uint64_t seed = 1, sim::TimeModel time = {});
  explicit World(const std::string& shape, std::uint64_t seed = 1, sim::TimeModel time = {});
  World(const World&) = delete;
  World& operator=(const World&) = delete;
  ~World();

  const std::shared_ptr<sim::Simulator>& simulator() { return simulator_; }
  sim::Fabric& fabric() { return simulator_->fabric(); }
  sim::Counters& counters() { return simulator_->network().counters(); }
  caf::actor_system& system() { return system_; }
  Instant now() const { return simulator_->timeline().now(); }
  MemberSwitchboard& members() { return members_; }
  /// Stands in for the hosts' `/dev/shm`.
  std::string memory_folder() const { return memory_folder_.path(); }
  /// A fault, as `weft-sim ctl` takes it.
  void apply(std::string_view fault) { simulator_->apply(fault); }

  TestDaemon& start(DaemonSetup setup = {});
  /// Starts a daemon, and lets a second pass.
  TestDaemon& bring_up(DaemonSetup setup = {});

  void run_for(Duration time);
  /// Runs until the condition holds at a moment when no actor is busy. False after `limit`.
  bool run_until(const std::function<bool()>& condition, Duration limit = 60s);

  /// Keeps these actors from running, in place of those that were kept.
  void hold(std::set<caf::actor_id> actors);
  /// With an even seed, actors run on their port's thread too, unless some are kept from running.
  bool ports_lend_threads() const { return lends_threads_ && held_.empty(); }

  /// Empty if every link is Active and the checker finds nothing; else what is wrong.
  std::string faults();

 private:
  void run_actors();

  std::shared_ptr<sim::Simulator> simulator_;
  std::mt19937_64 random_;
  bool lends_threads_;
  MemberSwitchboard members_;
  TemporaryFolder memory_folder_;
  std::set<caf::actor_id> held_;
  std::vector<caf::resumable*> held_jobs_;
  std::deque<TestDaemon> daemons_;
  caf::actor_system_config options_;
  caf::actor_system system_;
  caf::scheduler::test_coordinator& coordinator_;
};

/// The number in an environment variable, by which a longer run is asked for.
std::uint64_t number_from(const char* variable, std::uint64_t fallback);

/// Fails the test for each seed whose schedule returns a text, of which the first line says what
/// went wrong. WEFT_SEEDS replaces `count`, and WEFT_FIRST_SEED says where to begin.
void play_seeds(std::uint64_t count, const std::function<std::string(std::uint64_t)>& play);

/// One line for each port, with the QoS, keys and link settings that it holds.
std::vector<std::string> settings_of(const sim::Fabric& fabric);

/// Every LID and forwarding entry.
std::vector<std::vector<unsigned>> addresses_and_routes_of(const sim::Fabric& fabric);

}  // namespace weft::testing
