#include "sim/device.hpp"

namespace weft::sim {

std::vector<PortNumber> Device::multicast_ports(Lid lid) const {
  std::vector<PortNumber> ports;
  // A top of 0 means that the SM does not use the field.
  const Lid top = switch_info.multicast_top;
  if (!is_multicast(lid) || (top != no_lid && lid > top)) return ports;
  const std::size_t entry = raw(lid) - raw(first_multicast_lid);
  for (unsigned number = 0; number <= info.port_count; ++number) {
    if ((multicast.at(multicast_index(entry, number / 16)) >> number % 16 & 1) != 0)
      ports.push_back(number);
  }
  return ports;
}

}  // namespace weft::sim
