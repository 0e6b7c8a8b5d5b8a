#include "sim/traffic/arbiter.hpp"

namespace weft::sim {

ArbitrationTables::ArbitrationTables(const Fabric& fabric, PortIndex index) {
  const PortInfo& info = fabric.port(index).info;
  const unsigned data_vls = data_vls_of(info.operational_vls);
  if (data_vls == 1) {
    low = {{Vl{0}, 255}};
    return;
  }
  high = fabric.arbitration(index, VlArbPriority::high);
  low = fabric.arbitration(index, VlArbPriority::low);
  const auto is_idle = [&](VlArbEntry entry) {
    return entry.weight == 0 || raw(entry.vl) >= data_vls;
  };
  std::erase_if(high, is_idle);
  std::erase_if(low, is_idle);
  if (info.vl_high_limit != 255) high_bytes = info.vl_high_limit * 4096;
}

}  // namespace weft::sim
