#pragma once

#include <optional>
#include <vector>

#include "core/fabric/mad/wire.hpp"

namespace weft {

inline constexpr std::size_t mad_size = 256;

enum class ManagementClass : std::uint8_t {
  lid_routed = 0x01,
  administration = 0x03,
  directed_route = 0x81,
};

enum class Method : std::uint8_t {
  get = 0x01,
  set = 0x02,
  send = 0x03,
  trap = 0x05,
  report = 0x06,
  trap_repress = 0x07,
  get_table = 0x12,
  get_trace_table = 0x13,
  get_multi = 0x14,
  remove = 0x15,
  get_response = 0x81,
  report_response = 0x86,
  get_table_response = 0x92,
  get_multi_response = 0x94,
  remove_response = 0x95,
};

/// Whether the method has the response bit. TrapRepress does not.
constexpr bool is_response(Method method) { return (raw(method) & 0x80) != 0; }

/// The status bits that all classes share.
namespace mad_status {
inline constexpr std::uint16_t ok = 0x0000;
inline constexpr std::uint16_t busy = 0x0001;
/// The answer is a ClassPortInfo that says where to ask.
inline constexpr std::uint16_t redirect = 0x0002;
inline constexpr std::uint16_t bad_version = 0x0004;
inline constexpr std::uint16_t unsupported_method = 0x0008;
inline constexpr std::uint16_t unsupported_attribute = 0x000c;
inline constexpr std::uint16_t invalid_value = 0x001c;
/// Not a status: set in a directed-route SMP on its way back.
inline constexpr std::uint16_t returning = 0x8000;
}  // namespace mad_status

/// The first 24 bytes of every MAD.
struct MadHeader {
  std::uint8_t base_version;
  ManagementClass management_class;
  std::uint8_t class_version;
  Method method;
  Big<std::uint16_t> status;
  std::uint8_t hop_pointer;  ///< Directed routes only.
  std::uint8_t hop_count;    ///< Directed routes only.
  Big<std::uint64_t> transaction_id;
  Big<std::uint16_t> attribute;
  Big<std::uint16_t> reserved;
  Big<std::uint32_t> modifier;
};
static_assert(sizeof(MadHeader) == 24);

/// The global route header of a MAD, seen from this side: `gid` is the other end's.
struct GlobalRoute {
  Gid gid;
  std::uint8_t gid_index = 0;
  std::uint8_t hop_limit = 0;
  std::uint8_t traffic_class = 0;
  std::uint32_t flow_label = 0;
};

/// The well-known Q_Key of queue pair 1.
inline constexpr std::uint32_t gsi_qkey = 0x8001'0000;

/// The other end of a MAD: where it came from, or where it goes.
struct MadAddress {
  Lid lid = permissive_lid;
  std::uint32_t queue_pair = 0;
  std::uint32_t qkey = 0;
  Sl sl{};
  std::uint8_t path_bits = 0;
  std::uint16_t pkey_index = 0;
  std::optional<GlobalRoute> global;
};

/// One MAD of 256 bytes, or a whole RMPP message with its headers once.
struct MadPacket {
  MadAddress address;
  std::vector<std::uint8_t> bytes;

  /// Needs at least the 24 bytes of the header, which every transport guarantees.
  MadHeader header() const { return decode<MadHeader>(bytes); }
};

}  // namespace weft
