#pragma once

#include <unordered_map>

#include "core/fabric/scheduling/smp_job.hpp"

namespace weft {

/// The M_Keys that ports are known to have, by port GUID.
using PortKeys = std::unordered_map<Guid, std::uint64_t>;

/// Chooses the M_Key of each SMP, and follows the keys as PortInfo is read and written.
class KeyRing {
 public:
  /// `lookup` allows taking a key from a port that shows it.
  void configure(std::uint64_t m_key, bool lookup);
  /// Adds keys that were stored.
  void remember(const PortKeys& keys) { known_.insert(keys.begin(), keys.end()); }

  /// A port with the wrong key stays silent, and a lost Set may have changed the key. So every
  /// second attempt uses the other key that the port could have.
  std::uint64_t key_for(Guid port, unsigned attempt) const;
  /// The key for the answer to a trap, which names its port by LID alone.
  std::uint64_t key_for(Lid port) const;
  /// Learns from a Get or Set of PortInfo that succeeded.
  void learn(Guid port, const SmpPacket& request, const SmpData& answer);

 private:
  PortKeys known_;
  std::unordered_map<Lid, Guid> owners_;
  std::uint64_t configured_ = 0;
  bool lookup_ = true;
};

}  // namespace weft
