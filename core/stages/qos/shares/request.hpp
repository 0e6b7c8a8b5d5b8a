#pragma once

#include <optional>
#include <vector>

#include "core/fabric/mad/tables.hpp"

namespace weft {

struct SlPercent {
  Sl sl{};
  std::uint8_t percent = 0;

  bool operator==(const SlPercent&) const = default;
};

/// What `qos_shares` and `qos_low_latency` ask of a class of ports. SLs that it does not name count
/// as SL 0, which it always names.
struct ShareRequest {
  /// Of what the low-latency SL leaves. In the order of the SLs; they add up to 100.
  std::vector<SlPercent> shares;
  /// The SL that waits least, and the most of a busy link that it may take.
  std::optional<SlPercent> low_latency;

  /// Gives SL 0 what the others leave, unless it is named.
  static ShareRequest complete(std::vector<SlPercent> shares, std::optional<SlPercent> low_latency);

  /// The SLs that it names, ascending.
  std::vector<Sl> sls() const;
  bool names(Sl sl) const;
  /// The map for a port with this many VLs to give. If they are too few, the least shares lose
  /// their own.
  Sl2VlMap sl2vl(unsigned vls) const;

  bool operator==(const ShareRequest&) const = default;
};

}  // namespace weft
