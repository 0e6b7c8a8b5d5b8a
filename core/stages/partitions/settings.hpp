#pragma once

#include <cstdint>

namespace weft {

/// The directions in which switch ports check P_Keys.
enum class Enforcement : std::uint8_t { both, in, out, off };

/// Members are named after their keys in `opensm.conf`.
struct PartitionSettings {
  /// `no_partition_enforcement TRUE` makes it `off`.
  Enforcement part_enforce = Enforcement::both;
  bool allow_both_pkeys = false;
  bool keep_pkey_indexes = true;
};

}  // namespace weft
