#pragma once

#include <map>
#include <optional>
#include <unordered_map>
#include <vector>

#include "core/base/time.hpp"
#include "core/fabric/mad/notice.hpp"
#include "core/fabric/mad/smp.hpp"

namespace weft {

/// A trap that got through, and how many more of its kind and source it stands for.
struct Trap {
  Notice notice{};
  std::uint32_t repeats = 0;
};

/// Represses traps and limits them per source. A source may send a burst, and then one a second.
/// What it sends beyond that is merged and passed on later, so the last word is never lost.
class TrapGate {
 public:
  static constexpr unsigned burst = 10;
  static constexpr std::chrono::seconds interval{1};
  /// The kinds of trap that are held for one source; further kinds are dropped.
  static constexpr std::size_t most_kinds = 8;

  /// Takes any MAD. For a well-formed trap it returns the TrapRepress to send back.
  std::optional<MadPacket> accept(const MadPacket& packet, Instant now, std::uint64_t m_key = 0);
  /// The traps that may be acted on by now.
  std::vector<Trap> release(Instant now);
  /// Whether a later `release` will have more.
  bool is_holding() const { return !held_.empty(); }

 private:
  bool admit(Lid source, Instant now);

  /// For each source, the time at which its whole burst is available again.
  std::unordered_map<Lid, Instant> rested_;
  std::map<Lid, std::vector<Trap>> held_;
  std::vector<Trap> passed_;
};

}  // namespace weft
