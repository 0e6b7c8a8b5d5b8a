#pragma once

#include <fmt/format.h>

#include <compare>
#include <cstdint>
#include <type_traits>
#include <utility>

namespace weft {

/// A local identifier. 0 means unassigned.
enum class Lid : std::uint16_t {};
/// A node, port or system image GUID.
enum class Guid : std::uint64_t {};
/// A service level, 0 to 15.
enum class Sl : std::uint8_t {};
/// A virtual lane, 0 to 15.
enum class Vl : std::uint8_t {};
/// A partition key. Bit 15 marks full membership.
enum class PKey : std::uint16_t {};

/// A port's number on its node. 0 is a switch's management port.
using PortNumber = std::uint8_t;
/// Counts sweeps; every snapshot and event carries the one that made it.
using Generation = std::uint32_t;

/// The number inside an identifier or any other enumeration.
template <class Enum>
requires std::is_enum_v<Enum>
constexpr auto raw(Enum value) { return static_cast<std::underlying_type_t<Enum>>(value); }

inline constexpr Lid no_lid{0};
inline constexpr Lid last_unicast_lid{0xbfff};
inline constexpr Lid first_multicast_lid{0xc000};
inline constexpr Lid last_multicast_lid{0xfffe};
inline constexpr Lid permissive_lid{0xffff};

constexpr bool is_unicast(Lid lid) { return lid != no_lid && lid <= last_unicast_lid; }
constexpr bool is_multicast(Lid lid) { return lid >= first_multicast_lid && lid != permissive_lid; }
constexpr Lid operator+(Lid lid, unsigned offset) { return static_cast<Lid>(raw(lid) + offset); }

inline constexpr unsigned sl_count = 16;
/// The management lane. In an SL2VL map it means: drop the packet.
inline constexpr Vl drop_vl{15};

/// The default partition, without the membership bit.
inline constexpr PKey default_pkey{0x7fff};

constexpr bool is_full_member(PKey key) { return (raw(key) & 0x8000) != 0; }
/// The key without its membership bit, which names the partition.
constexpr PKey base_of(PKey key) { return static_cast<PKey>(raw(key) & 0x7fff); }
constexpr PKey full_member_of(PKey key) { return static_cast<PKey>(raw(key) | 0x8000); }

/// A global identifier. For a port, `low` is its GUID and `high` the subnet prefix.
struct Gid {
  std::uint64_t high = 0;
  std::uint64_t low = 0;

  constexpr bool is_multicast() const { return high >> 56 == 0xff; }
  constexpr Guid guid() const { return Guid{low}; }
  auto operator<=>(const Gid&) const = default;
};

inline constexpr std::uint64_t default_subnet_prefix = 0xfe80'0000'0000'0000;

/// Formats an identifier as its number: in decimal, or as `hex_digits` hexadecimal digits.
template <class Id, int hex_digits = 0>
struct IdFormatter {
  constexpr auto parse(fmt::format_parse_context& context) { return context.begin(); }
  auto format(Id id, fmt::format_context& context) const {
    const std::uint64_t number = raw(id);
    return hex_digits == 0 ? fmt::format_to(context.out(), "{}", number)
                           : fmt::format_to(context.out(), "0x{:0{}x}", number, hex_digits);
  }
};

}  // namespace weft

template <>
struct fmt::formatter<weft::Lid> : weft::IdFormatter<weft::Lid> {};
template <>
struct fmt::formatter<weft::Sl> : weft::IdFormatter<weft::Sl> {};
template <>
struct fmt::formatter<weft::Vl> : weft::IdFormatter<weft::Vl> {};
template <>
struct fmt::formatter<weft::Guid> : weft::IdFormatter<weft::Guid, 16> {};
template <>
struct fmt::formatter<weft::PKey> : weft::IdFormatter<weft::PKey, 4> {};
