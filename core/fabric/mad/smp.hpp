#pragma once

#include <algorithm>
#include <string>

#include "core/fabric/mad/mad.hpp"

namespace weft {

enum class SmpAttribute : std::uint16_t {
  notice = 0x0002,
  node_description = 0x0010,
  node_info = 0x0011,
  switch_info = 0x0012,
  guid_info = 0x0014,
  port_info = 0x0015,
  pkey_table = 0x0016,
  sl2vl_table = 0x0017,
  vl_arbitration = 0x0018,
  linear_forwarding = 0x0019,
  random_forwarding = 0x001a,
  multicast_forwarding = 0x001b,
  sm_info = 0x0020,
  vendor_diagnostics = 0x0030,
  led_info = 0x0031,
  mellanox_port_info = 0xff90,
};

/// The specification's name of an attribute, such as `PortInfo`; its number if it is unknown.
std::string to_string(SmpAttribute attribute);

/// The attribute that an SMP carries.
using SmpData = std::array<std::uint8_t, 64>;

/// A wire struct as the data of an SMP, with zeros behind it.
template <WireStruct T>
SmpData to_smp_data(const T& attribute) {
  static_assert(sizeof(T) <= sizeof(SmpData));
  SmpData data{};
  encode(attribute, data);
  return data;
}

/// A subnet management packet. The LID-routed kind leaves the fields of directed routes zero.
struct SmpPacket {
  MadHeader header;
  Big<std::uint64_t> m_key;
  Big<Lid> directed_source;
  Big<Lid> directed_destination;
  std::array<std::uint8_t, 28> reserved;
  SmpData data;
  std::array<PortNumber, 64> initial_path;  ///< Entry 0 is unused.
  std::array<PortNumber, 64> return_path;
};
static_assert(sizeof(SmpPacket) == mad_size);

/// The ports by which an SMP leaves each node on its way from the SM. Empty is the SM's own node.
class DirectedRoute {
 public:
  static constexpr std::size_t max_hops = 63;

  DirectedRoute() = default;
  /// Needs at most `max_hops` ports.
  explicit DirectedRoute(std::span<const PortNumber> ports) : hops_(ports.size()) {
    std::ranges::copy(ports, ports_.begin());
  }

  std::size_t hops() const { return hops_; }
  std::span<const PortNumber> ports() const { return {ports_.data(), hops_}; }

  /// This route and then one hop more. Needs `hops() < max_hops`.
  DirectedRoute then(PortNumber port) const {
    assert(hops_ < max_hops);
    DirectedRoute longer = *this;
    longer.ports_[longer.hops_++] = port;
    return longer;
  }

  /// As the diagnostic tools write it: `0,1,4`.
  std::string to_string() const;
  bool operator==(const DirectedRoute&) const = default;

 private:
  std::array<PortNumber, max_hops> ports_{};
  std::uint8_t hops_ = 0;
};

/// What an SMP asks for, apart from where it goes.
struct Smp {
  Method method = Method::get;
  SmpAttribute attribute = SmpAttribute::node_info;
  std::uint32_t modifier = 0;
  SmpData data{};

  static Smp get(SmpAttribute attribute, std::uint32_t modifier = 0) {
    return {Method::get, attribute, modifier};
  }

  template <WireStruct T>
  static Smp set(SmpAttribute attribute, std::uint32_t modifier, const T& value) {
    return {Method::set, attribute, modifier, to_smp_data(value)};
  }
};

/// The packet that carries `smp` along `route`.
SmpPacket directed_packet(const Smp& smp, const DirectedRoute& route, std::uint64_t transaction_id,
                          std::uint64_t m_key = 0);

}  // namespace weft
