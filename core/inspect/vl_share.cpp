#include "core/inspect/vl_share.hpp"

namespace weft {
namespace {

unsigned weight_in(const VlArbTable& table, Vl vl) {
  unsigned sum = 0;
  for (const VlArbEntry entry : table) sum += entry.vl == vl && vl != drop_vl ? entry.weight : 0;
  return sum;
}

}  // namespace

VlShare vl_share(const Arbitration& arbitration, Vl vl, Mtu mtu) {
  return {weight_in(arbitration.high, vl), weight_in(arbitration.low, vl),
          part_of_link(arbitration, vl_bit(vl), every_data_vl, mtu)};
}

}  // namespace weft
