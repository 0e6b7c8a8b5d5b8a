#pragma once

#include <array>

#include "core/base/time.hpp"
#include "core/fabric/mad/mad.hpp"

namespace weft {

/// Times the SA from the arrival of a request to the sending of its reply, in fixed memory.
/// A request goes untimed if an earlier one that still waits has its place in the table.
class ReplyTimer {
 public:
  /// In seconds.
  static constexpr std::array bounds{0.0001, 0.0003, 0.001, 0.003, 0.01, 0.03, 0.1, 0.3, 1.0, 3.0};

  struct Histogram {
    /// The replies up to each bound and above the one before, and then those above all.
    std::array<std::uint64_t, bounds.size() + 1> counts{};
    double seconds = 0;
  };

  /// Both take any MAD.
  void on_received(const MadPacket& packet, Instant time);
  void on_sent(const MadPacket& packet, Instant time);

  std::uint64_t requests() const { return requests_; }
  const Histogram& histogram() const { return histogram_; }

 private:
  struct Waiting {
    /// 0 for none.
    std::uint64_t key = 0;
    Instant arrival;
  };

  std::vector<Waiting> waiting_;
  std::uint64_t requests_ = 0;
  Histogram histogram_;
};

}  // namespace weft
