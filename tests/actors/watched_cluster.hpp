#pragma once

#include "tests/actors/host.hpp"

namespace weft::testing {

/// Three members, the first of the highest priority, whose Sets are watched, and a client.
class WatchedCluster {
 public:
  /// With `stores_state`, each member has a cache folder.
  explicit WatchedCluster(std::uint64_t seed = 1, bool stores_state = false);

  void start(unsigned member, TestDisk::State disk = TestDisk::State::sound);
  void register_service();
  std::size_t services();
  bool is_master(unsigned member) const;
  /// Empty if the first member is the one master, nothing is lost, and the fabric is sound.
  std::string faults();
  std::string logs() const;

  std::mt19937_64 random;
  /// Some SMInfo MADs are sent a second time, late.
  bool repeats = false;
  std::set<std::uint64_t> confirmed;
  std::array<TestDaemon*, 3> sms{};

 private:
  void note_set(unsigned member);

  std::array<std::optional<TemporaryFolder>, 3> caches_;
  std::vector<std::pair<TestDaemon*, std::size_t>> spells_;
  std::size_t stale_sets_ = 0;
  std::uint64_t last_service_ = 0;

 public:
  // Its daemons use the members above until they end.
  World world;
  Host client;
};

}  // namespace weft::testing
