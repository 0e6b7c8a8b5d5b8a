// Seeded schedules of all that can befall a cluster: pauses, late and repeated messages, quick
// restarts, bad disks, a stray SM and reloads, while cables change and a client registers.

#include <gtest/gtest.h>

#include <cmath>

#include "messages/events/election.hpp"
#include "messages/events/sweep.hpp"
#include "sim/checker.hpp"
#include "tests/actors/operator.hpp"
#include "tests/actors/watched_cluster.hpp"

namespace weft::testing {
namespace {

class ClusterSchedule {
 public:
  explicit ClusterSchedule(std::uint64_t seed)
      : cluster_(seed, seed % 3 == 0), world_(cluster_.world), random_(cluster_.random) {
    cluster_.repeats = seed % 2 == 0;
    if (one_in(3)) frame_delay_ = any_time_up_to(200ms);
    world_.members().delay(frame_delay_);
  }

  /// Empty if all went well. Its first line says what did not.
  std::string play() {
    do {
      disturb();
      settle();
    } while (fault_.empty() && one_in(4));
    return fault_.empty() ? "" : fault_ + "\n" + story_ + cluster_.logs();
  }

 private:
  bool one_in(unsigned count) { return random_() % count == 0; }
  Duration any_time_up_to(Duration longest) { return Duration(random_() % longest.count()); }
  /// From 10 µs upwards, with each order of magnitude as likely as another.
  Duration any_magnitude_up_to(Duration longest) {
    const double exponent =
        std::uniform_real_distribution(4.0, std::log10(longest.count()))(random_);
    return Duration(std::llround(std::pow(10.0, exponent)));
  }
  unsigned any_member() { return one_in(2) ? 0 : random_() % 3; }
  TestDisk::State any_disk() { return static_cast<TestDisk::State>(random_() % 4); }

  void tell(const std::string& step) {
    const std::chrono::duration<double> time = world_.now().time_since_epoch();
    story_ += fmt::format("{:.6f} {}\n", time.count(), step);
  }

  /// Every member has all of the state by then, so none may be lost.
  void disturb() {
    cluster_.register_service();
    wait(frame_delay_);
    if (one_in(2)) cluster_.sms[any_member()]->disk->set(any_disk());
    if (one_in(3)) restart(any_member());
    if (one_in(5)) reload(any_member());
    do {
      pause(any_member());
    } while (one_in(2));
  }

  void restart(unsigned member) {
    const bool hands_over = one_in(2);
    tell(fmt::format("{} sm{}", hands_over ? "stop" : "kill", member));
    cluster_.sms[member]->stop(hands_over);
    if (one_in(2)) wait(any_time_up_to(2s));
    tell(fmt::format("start sm{}", member));
    cluster_.start(member, any_disk());
  }

  void reload(unsigned member) {
    tell(fmt::format("reload sm{}", member));
    cluster_.sms[member]->setup.partitions += fmt::format("p{0}={0}:ALL_CAS=full;", ++partitions_);
    cluster_.sms[member]->reload();
  }

  void pause(unsigned member) {
    change_the_fabric();
    wait(any_magnitude_up_to(10ms));
    tell(fmt::format("pause sm{}", member));
    cluster_.sms[member]->pause();
    change_the_fabric();
    wait(one_in(2) ? any_magnitude_up_to(40s) : any_time_up_to(3s));
    tell(fmt::format("resume sm{}", member));
    cluster_.sms[member]->resume();
    wait(any_magnitude_up_to(3s));
  }

  void change_the_fabric() {
    if (one_in(2)) apply(fmt::format("{} leaf-{} 3", one_in(2) ? "pull" : "plug", random_() % 4));
    if (one_in(16)) let_a_stray_sm_write();
  }

  void apply(const std::string& fault) {
    tell(fault);
    world_.apply(fault);
    was_sound_ = false;
  }

  void let_a_stray_sm_write() {
    tell("a stray SM writes");
    sim::Fabric& fabric = world_.fabric();
    const PortIndex stray = fabric.seat(3);
    fabric.set_is_sm(stray, true);
    world_.simulator()->network().send_traps();
    wait(any_magnitude_up_to(100ms));
    for (const PortIndex port : fabric.port_indices()) {
      if (fabric.is_end_port(port))
        fabric.port(port).info.master_sm_lid = fabric.port(stray).info.lid;
    }
    fabric.device(fabric.node_named("leaf-2")).linear.open(raw(cluster_.client.lid()), 1)[0] =
        no_route;
    fabric.set_is_sm(stray, false);
    was_sound_ = false;
  }

  /// A master cannot know at once what has befallen the fabric. But a SUBNET UP must not be false
  /// through the members' own doing: with nothing changed since one was true.
  void wait(Duration time) {
    world_.run_until(
        [this] {
          for (TestDaemon* sm : cluster_.sms) {
            const auto news =
                sm->events | std::views::drop(std::exchange(seen_[sm], sm->events.size()));
            if (std::ranges::any_of(news, [](const Event& event) { return event.as<SubnetUp>(); }))
              judge_subnet_up();
          }
          return false;
        },
        time);
  }

  void judge_subnet_up() {
    const std::string found = sim::check(world_.fabric()).to_string();
    tell(found.empty() ? "SUBNET UP" : "SUBNET UP, with " + found);
    if (std::exchange(was_sound_, found.empty()) && !found.empty() && fault_.empty())
      fault_ = "SUBNET UP was false";
  }

  void settle() {
    apply("heal");
    for (TestDaemon* sm : cluster_.sms) sm->disk->set(TestDisk::State::sound);
    wait(3s);
    // The longest wait is that of a link which has earned its quarantine.
    for (Duration time = 1s; time < 400s && !remaining_fault().empty(); time *= 2) wait(time);
    if (fault_.empty()) fault_ = remaining_fault();
  }

  std::string remaining_fault() {
    if (std::string found = cluster_.faults(); !found.empty()) return found;
    const Json status = Operator(world_, *cluster_.sms[0]).ask("status");
    if (status.at("subnet") != "up") return "the subnet is not said to be up";
    for (const Json& member : status.at("managers")) {
      if (member.at("lag_seconds") != 0) return "a member lacks some of the state";
    }
    return status.at("unstored").empty() ? "" : "a file stays unwritten";
  }

  WatchedCluster cluster_;
  World& world_;
  std::mt19937_64& random_;
  Duration frame_delay_{};
  unsigned partitions_ = 0;
  std::map<const TestDaemon*, std::size_t> seen_;
  bool was_sound_ = true;
  std::string fault_;
  std::string story_;
};

TEST(ClusterSchedules, NoDeposedMasterWritesNothingIsLostAndSubnetUpIsTrue) {
  play_seeds(60, [](std::uint64_t seed) { return ClusterSchedule(seed).play(); });
}

}  // namespace
}  // namespace weft::testing
