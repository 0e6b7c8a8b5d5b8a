#pragma once

#include <cstdint>
#include <map>
#include <string>

#include "config/configuration.hpp"

namespace weft {

/// What two subnet managers must agree on to program a fabric alike. Keys that belong to one host
/// are left out, and a key that names a file stands for its content, less comments and spacing.
struct ConfigurationDigests {
  std::map<std::string, std::uint64_t> by_key;
  /// Of the values that are not the default, so that a release with more keys has the same.
  std::uint64_t all = 0;
  /// The same without the secret keys, for anyone on the fabric to see. Never 0.
  std::uint32_t open = 0;

  static ConfigurationDigests of(const Configuration& configuration);
};

}  // namespace weft
