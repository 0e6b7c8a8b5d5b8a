#pragma once

#include <compare>

#include "core/stages/qos/arbitration.hpp"
#include "core/stages/qos/qos_hooks.hpp"
#include "core/stages/qos/shares/request.hpp"

namespace weft {

/// For each SL that a policy can give, the VLs on which its paths leave one port.
using VlsBySl = std::array<VlBits, sl_count>;

/// `maps` are those of a port's inputs. An engine may spread the paths of one SL over several.
VlsBySl vls_by_sl(std::span<const Sl2VlMap> maps, const QosHooks& hooks);

/// What a port has for giving shares.
struct ShareMeans {
  Mtu mtu = Mtu::bytes_4096;
  std::uint8_t high_entries = 0;
  std::uint8_t low_entries = 0;

  auto operator<=>(const ShareMeans&) const = default;
};

/// The VLs of a port that can be given to SLs: each needs an entry in a table.
unsigned vls_to_give(const ShareRequest& request, unsigned data_vls, ShareMeans means);

/// The tables whose whole packets come closest to the request. SLs on the same VLs get the sum of
/// their shares, and the VLs of one SL get equal weights.
Arbitration arbitrate_shares(const ShareRequest& request, const VlsBySl& vls, ShareMeans means);

}  // namespace weft
