#pragma once

#include <chrono>
#include <map>
#include <string>
#include <vector>

#include "core/cluster/election/settings.hpp"
#include "core/cluster/replication/settings.hpp"
#include "core/fabric/scheduling/settings.hpp"
#include "core/fabric/topology/settings.hpp"
#include "core/services/health/settings.hpp"
#include "core/services/queries/settings.hpp"
#include "core/stages/congestion/settings.hpp"
#include "core/stages/partitions/settings.hpp"
#include "core/stages/qos/settings.hpp"
#include "core/stages/routing/settings.hpp"

namespace weft {

struct SweepOptions {
  /// 0 turns periodic sweeps off.
  std::chrono::seconds sweep_interval{10};
  bool sweep_on_trap = true;
  bool force_heavy_sweep = false;
  /// The flag `--once`: exit after the first sweep.
  bool once = false;
};

/// Bits of `log_flags`.
namespace log_flag {
inline constexpr std::uint8_t error = 0x01, info = 0x02, verbose = 0x04, debug = 0x08;
/// Asks for the dump files of routing.
inline constexpr std::uint8_t routing = 0x40;
}  // namespace log_flag

struct LogOptions {
  /// `stdout`, `-`, `stderr` and `syslog` name those streams.
  std::string log_file = "/var/log/opensm.log";
  std::uint8_t log_flags = log_flag::error | log_flag::info;
  bool accum_log_file = true;
  /// In megabytes. 0 means no limit.
  std::uint32_t log_max_size = 0;
  std::string log_prefix;
};

struct ProcessOptions {
  bool daemon = false;
  /// The flag `--pidfile`.
  std::string pidfile;
};

/// The ports whose counters are among the metrics.
enum class MetricsPorts : std::uint8_t { switches, all, none };

struct ControlOptions {
  /// Empty for the default, and `none` for no socket.
  std::string control_socket;
  std::string control_group;
  std::string scheduler_user;
  /// `HOST:PORT`. Empty for no API.
  std::string api_listen;
  std::string api_users_file;
  std::string api_cert_file;
  std::string api_key_file;
  std::string api_client_ca_file;
  /// `PORT` or `ADDRESS:PORT`. Empty for no metrics.
  std::string metrics_address;
  /// Likewise, for the live page.
  std::string page_address;
  /// In megabytes. 0 keeps no history.
  std::uint32_t history_max_size = 1024;
  MetricsPorts metrics_ports = MetricsPorts::switches;
};

/// An empty path means that no file is named.
struct FileOptions {
  /// `$OSM_CACHE_DIR`, where `guid2lid` and the other stored state live. Empty: store nothing.
  std::string cache_dir = "/var/cache/opensm";
  /// By default `$OSM_TMP_DIR`. Empty: dump nothing.
  std::string dump_files_dir = "/var/log";
  std::string partition_config_file = "/etc/opensm/partitions.conf";
  std::string qos_policy_file = "/etc/opensm/qos-policy.conf";
  std::string torus_config = "/etc/opensm/torus-2QoS.conf";
  std::string sa_db_file;
  std::string root_guid_file;
  std::string cn_guid_file;
  std::string io_guid_file;
  std::string ids_guid_file;
  std::string guid_routing_order_file;
  std::string port_search_ordering_file;
  std::string hop_weights_file;
  std::string port_prof_ignore_file;
  std::string lfts_file;
  std::string node_name_map_name;
  std::string expected_topology_file;
  std::string prefix_routes_file = "/etc/opensm/prefix-routes.conf";
};

/// Everything that `opensm.conf`, the command line and the environment say.
/// Members that hold one key are named after it.
struct Options {
  /// The local port to manage the fabric from. 0 leaves the choice to Weft.
  Guid guid{};
  /// The flag `--simulate`: a topology file or a shape.
  std::string simulate;

  AddressSettings addresses;
  PortSettings ports;
  SchedulerSettings scheduler;
  RoutingSettings routing;
  QosSettings qos;
  CongestionSettings congestion;
  PartitionSettings partitions;
  SaSettings sa;
  HealthSettings health;
  ElectionSettings election;
  SweepOptions sweep;
  LogOptions log;
  FileOptions files;
  ProcessOptions process;
  ControlOptions control;
  ClusterSettings cluster;

  /// The old key, while the file is read. It ends as `part_enforce off`, wherever it stood.
  bool no_partition_enforcement = false;
  /// The values given to keys that have no member here, in order, for `--create-config` to keep.
  std::map<std::string, std::vector<std::string>> other_keys;
};

}  // namespace weft
