#include <gtest/gtest.h>

#include "config/configuration_digests.hpp"
#include "config/loader.hpp"
#include "config/routing_digest.hpp"
#include "tests/unit/config/loading.hpp"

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

std::uint64_t routing_digest_of(const std::string& file) {
  return routing_digest(load(file).options.value());
}

/// A stored digest that differs after an upgrade would reroute the fabric.
TEST(Digests, OfRoutingAreThoseOfTheFirstRelease) {
  const TemporaryFolder folder;
  EXPECT_EQ(routing_digest_of(""), 0x0U);
  EXPECT_EQ(routing_digest_of("routing_engine updn\nscatter_ports 8\nqos TRUE"), 0x4327b21eU);
  EXPECT_EQ(routing_digest_of("port_shifting TRUE\nlfts_file /no/such\nuse_ucast_cache TRUE\n"
                              "sm_sl 1\nroot_guid_file " +
                              folder.write("roots", "0x5\n")),
            0x6fb75edbU);
  EXPECT_EQ(routing_digest_of(
                "routing_engine minhop\nallow_credit_loops TRUE\nconnect_roots TRUE\n"
                "port_profile_switch_nodes TRUE\navoid_throttled_links TRUE\nlash_start_vl 1\n"
                "nue_max_num_vls 2\ncn_guid_file /no/a\nio_guid_file /no/b\nids_guid_file /no/c\n"
                "guid_routing_order_file /no/d\nport_search_ordering_file /no/e\n"
                "hop_weights_file /no/f\nport_prof_ignore_file /no/g\ntorus_config /no/h"),
            0x4b559e22U);
}

}  // namespace
}  // namespace weft::testing
