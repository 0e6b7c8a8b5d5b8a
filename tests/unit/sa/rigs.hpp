#pragma once

#include "tests/support/sa_rig.hpp"
#include "tests/support/shapes.hpp"
#include "tests/support/subnets.hpp"

namespace weft::testing {

/// Eight hosts. The first four are full members of the partition 0x10.
inline LiveView small_tree(Generation generation = 1, const std::string& shape = "ft2:4") {
  return LiveView(survey(blueprint_of(shape)),
                  {.partitions = "Default=0x7fff,ipoib:ALL=full;\n"
                                 "A=0x10,ipoib,defmember=full:0x2c90100000001,0x2c90100000003,"
                                 "0x2c90100000005,0x2c90100000007;"},
                  generation);
}

inline std::string host(unsigned number) { return fmt::format("host-{}", number); }

/// An IPv4 group of the default partition.
inline Gid ip_group(std::uint64_t number) { return {broadcast_mgid.high, number}; }

}  // namespace weft::testing
