#pragma once

#include "sim/fabric.hpp"

namespace weft::sim {

/// A port's arbitration tables, without the entries that can never send.
struct ArbitrationTables {
  ArbitrationTables() = default;
  /// A port with one data VL has nothing to arbitrate, and always sends.
  ArbitrationTables(const Fabric& fabric, PortIndex index);

  std::vector<VlArbEntry> high;
  std::vector<VlArbEntry> low;
  /// The bytes of high priority after which low priority has a turn; none for no limit.
  std::optional<std::int32_t> high_bytes;
};

/// Chooses the VL of a port's next packet.
class Arbiter {
 public:
  Arbiter() = default;
  explicit Arbiter(ArbitrationTables tables)
      : high_(std::move(tables.high)),
        low_(std::move(tables.low)),
        limit_(tables.high_bytes),
        high_left_(limit_.value_or(0)) {}

  /// `ready` has a bit for each VL with a packet and the credits for it. `charge` must follow.
  std::optional<unsigned> choose(unsigned ready) {
    const bool low_can = (ready & low_.vls) != 0;
    is_high_ = (ready & high_.vls) != 0 && (high_left_ >= 0 || !low_can);
    if (!is_high_ && !low_can) return std::nullopt;
    // Low priority has had its turn, whether it took it or not.
    if (!is_high_ || high_left_ < 0) high_left_ = limit_.value_or(0);
    return (is_high_ ? high_ : low_).choose(ready);
  }
  /// A packet is sent whole, however little weight was left.
  void charge(unsigned bytes, unsigned blocks) {
    (is_high_ ? high_ : low_).left -= static_cast<int>(blocks);
    if (is_high_ && limit_) high_left_ -= static_cast<int>(bytes);
  }

 private:
  /// Weighted round robin over one table.
  struct Round {
    Round() = default;
    explicit Round(std::vector<VlArbEntry> table) : entries(std::move(table)) {
      for (const VlArbEntry& entry : entries) vls |= 1U << raw(entry.vl);
      if (!entries.empty()) left = entries.front().weight;
    }
    unsigned choose(unsigned ready) {
      while (left <= 0 || (ready >> raw(entries[at].vl) & 1) == 0) {
        at = at + 1 == entries.size() ? 0 : at + 1;
        left = entries[at].weight;
      }
      return raw(entries[at].vl);
    }

    std::vector<VlArbEntry> entries;
    unsigned vls = 0;
    unsigned at = 0;
    int left = 0;
  };

  Round high_;
  Round low_;
  std::optional<std::int32_t> limit_;
  std::int32_t high_left_ = 0;
  bool is_high_ = false;
};

}  // namespace weft::sim
