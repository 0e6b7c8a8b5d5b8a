#pragma once

#include <deque>
#include <map>
#include <random>

#include "core/cluster/election/election.hpp"

namespace weft::testing {

/// Subnet managers' state machines around one switch, on a virtual clock.
class Society {
 public:
  struct Manager {
    Guid guid{};
    ElectionRules rules;
    /// Empty while no process runs, which also clears IsSM.
    std::optional<Election> election;
    /// The switch port that it is cabled to, and the part of a split fabric that it is in.
    PortNumber seat = 0;
    unsigned island = 0;
    bool paused = false;
    /// As another maker's SM does, it polls without a calling card.
    bool is_opensm = false;
    std::deque<MadPacket> inbox;
    std::optional<Instant> exploration_ends;
    std::vector<Transition> transitions;
    std::vector<PeerProblem> problems;
    std::vector<MadPacket> traps;
    std::size_t requests = 0;
  };

  /// Manager `i` gets the GUID `i + 1`. None runs yet.
  explicit Society(const std::vector<std::uint8_t>& priorities, unsigned seed = 1);

  Manager& operator[](std::size_t index) { return managers_[index]; }
  std::size_t size() const { return managers_.size(); }
  Instant now() const { return now_; }
  SmState state(std::size_t index) const { return managers_[index].election->state(); }

  void start(std::size_t index);
  /// Starts them one after the other, and lets each settle.
  void start_all();
  void kill(std::size_t index);
  /// Moves a manager to another part of the fabric. Masters explore, as a trap would make them.
  void move(std::size_t index, unsigned island);
  void explore(std::size_t index);
  void run(Duration time);
  /// How long it took for a manager to become master; `limit` if it did not.
  Duration run_until_master(std::size_t index, Duration limit);
  /// The running masters of one island.
  std::vector<std::size_t> masters(unsigned island = 0) const;

  /// The chance that a packet is lost, each way.
  double loss = 0;
  /// The SM that the MasterSMLID of every port names, or 0.
  Guid named_master{};
  /// The most masters that ran at once on island 0.
  std::size_t most_masters = 0;

 private:
  void step(Manager& manager);
  void carry_out(Manager& manager);
  void explore_as_masters();
  Exploration survey(const Manager& from) const;
  Manager* at_seat(const Manager& from, PortNumber seat);
  void transmit(const Manager& from, MadPacket mad);
  bool is_lost() { return std::bernoulli_distribution(loss)(random_); }

  std::vector<Manager> managers_;
  Instant now_{std::chrono::hours(1)};
  std::mt19937 random_;
};

}  // namespace weft::testing
