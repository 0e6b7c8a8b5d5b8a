#include "sim/congestion_agent.hpp"

namespace weft::sim {
namespace {

struct CongestionKeyInfo {
  /// In `protection`: a Get needs the key too.
  static constexpr std::uint16_t protects_reads = 0x8000;

  Big<std::uint64_t> key;
  Big<std::uint16_t> protection;
  Big<std::uint16_t> lease_period;
  Big<std::uint16_t> violations;
};

/// What one port of a switch has in SwitchPortCongestionSetting.
struct PortCongestionSetting {
  static constexpr std::uint8_t valid = 0x80;

  std::uint8_t flags_and_threshold;
  std::uint8_t packet_size;
  Big<std::uint16_t> parameter;
};
using PortCongestionBlock = std::array<PortCongestionSetting, 32>;

/// Serves one request at the end port that it reached.
class CongestionAgent {
 public:
  CongestionAgent(const Device& device, DevicePort& port, CongestionMad& mad)
      : device_(device), port_(port), mad_(mad), is_set_(mad.header.method == Method::set) {}

  bool passes_key_check() {
    auto info = held<CongestionKeyInfo>(CongestionAttribute::key_info);
    if (info.key == 0 || info.key == mad_.key) return true;
    if (!is_set_ && (info.protection & CongestionKeyInfo::protects_reads) == 0) return true;
    if (info.violations != 0xffff) ++info.violations;
    keep(info, CongestionAttribute::key_info);
    return false;
  }

  std::uint16_t serve(Instant now) {
    using enum CongestionAttribute;
    const CongestionAttribute attribute{mad_.header.attribute.value()};
    const bool for_switch = attribute == switch_setting || attribute == switch_port_setting;
    const bool for_adapter = attribute == adapter_setting || attribute == table;
    if (device_.is_switch() ? for_adapter : for_switch) return mad_status::unsupported_attribute;
    switch (attribute) {
      case key_info: return access<CongestionKeyInfo>(attribute, 1);
      case switch_setting: return access<SwitchCongestionSetting>(attribute, 1);
      case switch_port_setting:
        return access<PortCongestionBlock>(attribute, device_.info.port_count / 32 + 1);
      case adapter_setting: return access<AdapterCongestionSetting>(attribute, 1);
      case table: return access_table();
      default: return is_set_ ? mad_status::unsupported_attribute : describe(attribute, now);
    }
  }

 private:
  template <WireStruct T>
  T held(CongestionAttribute attribute, std::uint32_t block = 0) const {
    const auto found = port_.congestion.find({raw(attribute), block});
    return found == port_.congestion.end() ? T{} : decode<T>(found->second);
  }
  template <WireStruct T>
  void keep(const T& value, CongestionAttribute attribute, std::uint32_t block = 0) {
    port_.congestion[{raw(attribute), block}].assign(bytes_of(value).begin(),
                                                     bytes_of(value).end());
  }

  static void merge(CongestionKeyInfo& into, const CongestionKeyInfo& wanted) {
    const std::uint16_t violations = wanted.violations == 0 ? 0 : into.violations.value();
    into = {wanted.key, wanted.protection, wanted.lease_period, violations};
  }
  static void merge(SwitchCongestionSetting& into, const SwitchCongestionSetting& wanted) {
    using Setting = SwitchCongestionSetting;
    const auto sets = [&](std::uint32_t bit) { return (wanted.control_map & bit) != 0; };
    into.control_map = wanted.control_map;
    if (sets(Setting::sets_victim_mask)) into.victim_mask = wanted.victim_mask;
    if (sets(Setting::sets_credit_mask)) into.credit_mask = wanted.credit_mask;
    if (sets(Setting::sets_threshold)) {
      into.threshold = wanted.threshold;
      into.packet_size = wanted.packet_size;
    }
    if (sets(Setting::sets_starvation)) {
      into.starvation_threshold = wanted.starvation_threshold;
      into.starvation_return_delay = wanted.starvation_return_delay;
    }
    if (sets(Setting::sets_marking_rate)) into.marking_rate = wanted.marking_rate;
  }
  static void merge(PortCongestionBlock& into, const PortCongestionBlock& wanted) {
    for (std::size_t port = 0; port < into.size(); ++port) {
      if ((wanted[port].flags_and_threshold & PortCongestionSetting::valid) != 0)
        into[port] = wanted[port];
    }
  }
  static void merge(AdapterCongestionSetting& into, const AdapterCongestionSetting& wanted) {
    into.port_control = wanted.port_control;
    into.control_map = wanted.control_map;
    for (unsigned sl = 0; sl < sl_count; ++sl) {
      if ((wanted.control_map >> sl & 1) != 0) into.entries[sl] = wanted.entries[sl];
    }
  }
  static void merge(CongestionTableBlock& into, const CongestionTableBlock& wanted) {
    into = wanted;
  }

  template <WireStruct T>
  std::uint16_t access(CongestionAttribute attribute, std::uint32_t blocks) {
    const std::uint32_t block = mad_.header.modifier;
    if (block >= blocks) return mad_status::invalid_value;
    T value = held<T>(attribute, block);
    if (is_set_) {
      merge(value, decode<T>(mad_.data));
      keep(value, attribute, block);
    }
    // A reader who lacks the key is not shown it.
    if constexpr (std::is_same_v<T, CongestionKeyInfo>) {
      if (!is_set_ && value.key != mad_.key) value.key = 0;
    }
    mad_.data = {};
    encode(value, mad_.data);
    return mad_status::ok;
  }

  std::uint16_t access_table() {
    const unsigned blocks = device_.hardware.congestion_blocks;
    if (is_set_ && decode<CongestionTableBlock>(mad_.data).limit >= 64 * blocks)
      return mad_status::invalid_value;
    return access<CongestionTableBlock>(CongestionAttribute::table, blocks);
  }

  std::uint16_t describe(CongestionAttribute attribute, Instant now) {
    // The clock counts in steps of 1.024 microseconds.
    const Big<std::uint32_t> ticks(
        static_cast<std::uint32_t>(now.time_since_epoch().count() >> 10));
    mad_.data = {};
    mad_.log = {};
    switch (attribute) {
      case CongestionAttribute::class_port_info: mad_.data = {1, congestion_class_version}; break;
      case CongestionAttribute::info:
        mad_.data[2] = device_.is_switch() ? 0 : device_.hardware.congestion_blocks;
        break;
      case CongestionAttribute::log: mad_.log[0] = device_.is_switch() ? 1 : 2; break;
      case CongestionAttribute::timestamp: encode(ticks, mad_.data); break;
      default: return mad_status::unsupported_attribute;
    }
    return mad_status::ok;
  }

  const Device& device_;
  DevicePort& port_;
  CongestionMad& mad_;
  bool is_set_;
};

}  // namespace

bool answer_congestion_mad(Fabric& fabric, PortIndex arrival, std::span<std::uint8_t> bytes,
                           Instant now) {
  const Device& device = fabric.device_of(arrival);
  if (device.silent || !device.hardware.congestion_control || bytes.size() < mad_size) return false;
  auto mad = decode<CongestionMad>(bytes);
  MadHeader& header = mad.header;
  if (header.method != Method::get && header.method != Method::set) return false;
  CongestionAgent agent(device, fabric.port(fabric.end_port_of(arrival)), mad);
  if (!agent.passes_key_check()) return false;
  header.status = header.base_version != 1 || header.class_version != congestion_class_version
                      ? mad_status::bad_version
                      : agent.serve(now);
  header.method = Method::get_response;
  encode(mad, bytes);
  return true;
}

}  // namespace weft::sim
