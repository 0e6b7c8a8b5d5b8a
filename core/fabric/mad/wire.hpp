#pragma once

#include <array>
#include <bit>
#include <boost/endian/arithmetic.hpp>
#include <cassert>
#include <cstring>
#include <span>
#include <type_traits>

#include "core/base/ids.hpp"

namespace weft {

// Wire structs declare the fields that share a byte as bit-fields, lowest bits first.
static_assert(std::endian::native == std::endian::little, "bit-fields assume little-endian order");

/// A big-endian, unaligned field that converts to and from `T`.
template <class T, std::size_t bits = sizeof(T) * 8>
using Big = boost::endian::endian_arithmetic<boost::endian::order::big, T, bits>;

/// A struct that is laid out exactly as on the wire.
template <class T>
concept WireStruct = std::is_trivially_copyable_v<T> && alignof(T) == 1;

/// Reads a wire struct from the start of `bytes`, which must be long enough.
template <WireStruct T>
T decode(std::span<const std::uint8_t> bytes) {
  assert(bytes.size() >= sizeof(T));
  T value;
  std::memcpy(static_cast<void*>(&value), bytes.data(), sizeof(T));
  return value;
}

/// A wire struct's bytes.
template <WireStruct T>
std::span<const std::uint8_t, sizeof(T)> bytes_of(const T& value) {
  return std::span<const std::uint8_t, sizeof(T)>(reinterpret_cast<const std::uint8_t*>(&value),
                                                  sizeof(T));
}

/// Writes a wire struct at the start of `bytes`, which must be long enough.
template <WireStruct T>
void encode(const T& value, std::span<std::uint8_t> bytes) {
  assert(bytes.size() >= sizeof(T));
  std::memcpy(bytes.data(), &value, sizeof(T));
}

template <WireStruct T>
bool same_bytes(const T& a, const T& b) {
  return std::memcmp(bytes_of(a).data(), bytes_of(b).data(), sizeof(T)) == 0;
}

/// A GID on the wire.
struct WireGid {
  Big<std::uint64_t> high;
  Big<std::uint64_t> low;

  static WireGid from(Gid gid) { return {gid.high, gid.low}; }
  Gid value() const { return {high, low}; }
};

}  // namespace weft
