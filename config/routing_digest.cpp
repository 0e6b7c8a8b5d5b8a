#include "config/routing_digest.hpp"

#include <array>
#include <boost/crc.hpp>

#include "config/option_table.hpp"
#include "config/text_file.hpp"

namespace weft {
namespace {

// A stored digest outlives an upgrade, so keys may join these lists but never leave them.
constexpr std::array<std::string_view, 9> keys_of_routing{
    "routing_engine",        "allow_credit_loops", "connect_roots", "port_profile_switch_nodes",
    "avoid_throttled_links", "port_shifting",      "scatter_ports", "lash_start_vl",
    "nue_max_num_vls"};
constexpr std::array<std::string_view, 10> keys_of_routing_files{"root_guid_file",
                                                                 "cn_guid_file",
                                                                 "io_guid_file",
                                                                 "ids_guid_file",
                                                                 "guid_routing_order_file",
                                                                 "port_search_ordering_file",
                                                                 "hop_weights_file",
                                                                 "port_prof_ignore_file",
                                                                 "lfts_file",
                                                                 "torus_config"};

}  // namespace

std::uint64_t routing_digest(Options options) {
  // The largest table dump that the engine `file` takes.
  constexpr std::size_t file_limit = std::size_t{4} << 30;
  std::map<std::string, std::string> said;
  const OptionTable table(options);
  const auto add = [&](std::string_view key, bool names_file) {
    std::string value = table.find_key(key)->value.show();
    Diagnostics ignored;
    const auto file = names_file && file_exists(value) ? read_text_file(value, ignored, file_limit)
                                                       : std::nullopt;
    if (file) {
      said[std::string(key)] = file->text();
    } else if (value != default_options().find_key(key)->value.show()) {
      said[std::string(key)] = std::move(value);
    }
  };
  for (const std::string_view key : keys_of_routing) add(key, false);
  for (const std::string_view key : keys_of_routing_files) add(key, true);
  if (options.qos.enabled) said["qos"] = "TRUE";

  boost::crc_32_type crc;
  for (const auto& [key, value] : said) {
    crc.process_bytes(key.c_str(), key.size() + 1);
    crc.process_bytes(value.c_str(), value.size() + 1);
  }
  return crc.checksum();
}

}  // namespace weft
