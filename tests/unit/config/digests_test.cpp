#include <gtest/gtest.h>

#include "config/configuration_digests.hpp"
#include "config/loader.hpp"
#include "tests/support/temporary_folder.hpp"

namespace weft::testing {
namespace {

ConfigurationDigests digests_of(std::string_view file) {
  const TemporaryFolder folder;
  Diagnostics diagnostics;
  const auto configuration = load_configuration(
      {.config_path = folder.write("opensm.conf", file), .flags = {{"simulate", "test"}}},
      diagnostics);
  if (!configuration) throw std::invalid_argument(diagnostics.to_string());
  return ConfigurationDigests::of(*configuration);
}

/// Members of two releases compare these during an upgrade. A default that changes must not show.
TEST(Digests, OfTheDefaultsAreThoseOfTheFirstRelease) {
  for (const char* file : {"", "max_wire_smps 64"}) {
    const ConfigurationDigests digests = digests_of(file);
    EXPECT_EQ(digests.all, digests_of("").all) << file;
    EXPECT_EQ(digests.by_key.at("max_wire_smps"), 0xb5babc7e9e737721U) << file;
  }
  EXPECT_NE(digests_of("max_wire_smps 8").all, digests_of("").all);
}

}  // namespace
}  // namespace weft::testing
