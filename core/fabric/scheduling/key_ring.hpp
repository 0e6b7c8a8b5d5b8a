#pragma once

#include <unordered_map>

#include "core/fabric/scheduling/m_key.hpp"
#include "core/fabric/scheduling/smp_job.hpp"

namespace weft {

/// The M_Keys that ports are known to have, by port GUID.
using PortKeys = std::unordered_map<Guid, std::uint64_t>;

/// Chooses the M_Key of each SMP, and follows the keys as PortInfo is read and written.
class KeyRing {
 public:
  void set_history(const KeyHistory& history);
  /// Allows taking a key from a port that shows it.
  void set_lookup(bool lookup) { lookup_ = lookup; }
  /// Adds keys that were stored.
  void remember(const PortKeys& keys);

  /// A port with the wrong key stays silent, and a lost Set may have changed the key. So attempts
  /// go through the keys that the port could have, unless there is no doubt.
  std::uint64_t key_for(Guid port, unsigned attempt) const;
  /// The key for the answer to a trap, which names its port by LID alone.
  std::uint64_t key_for(Lid port) const;

  /// A request has been answered after this many attempts, the last of them with `key`.
  void on_answer(Guid port, unsigned attempts, std::uint64_t key);
  /// One has been given up, so the next goes on with the keys that it did not try.
  void on_silence(Guid port, unsigned attempts);
  /// Learns from a Get or Set of PortInfo that succeeded.
  void learn(Guid port, const SmpPacket& request, const SmpData& answer);

 private:
  struct PortEntry {
    /// What the port has shown or been given, and what it has answered to since. 0 for none.
    std::uint64_t held = 0;
    std::uint64_t answered = 0;
    /// Where among the possible keys the next request begins.
    unsigned turn = 0;
    /// It holds the only live key.
    bool is_settled = false;
  };

  KeyHistory history_;
  std::unordered_map<Guid, PortEntry> ports_;
  std::unordered_map<Lid, Guid> owners_;
  bool lookup_ = true;
};

}  // namespace weft
