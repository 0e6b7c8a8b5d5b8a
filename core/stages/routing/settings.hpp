#pragma once

#include <memory>
#include <string>
#include <vector>

#include "core/stages/routing/engine.hpp"

namespace weft {

struct RoutingFiles;
struct TorusConfig;

/// Members that hold one key of `opensm.conf` are named after it.
struct RoutingSettings {
  /// The engines of `routing_engine`, to be tried in order. Empty means `auto`.
  std::vector<Engine> engines;
  /// Whether `routing_engine` says `no_fallback`.
  bool no_fallback = false;
  bool allow_credit_loops = false;

  bool connect_roots = false;
  bool port_profile_switch_nodes = false;
  bool avoid_throttled_links = false;
  bool port_shifting = false;
  std::uint32_t scatter_ports = 0;
  std::uint8_t lash_start_vl = 0;
  std::uint8_t nue_max_num_vls = 1;
  /// No key: connections are open, so `auto` must find routes that are safe with any SLs.
  bool keeps_path_sls = false;

  /// What the files of GUIDs, port orders, weights and tables say. Null if none is named.
  std::shared_ptr<const RoutingFiles> files;
  /// What the file `torus_config` says. Null unless an engine needs it.
  std::shared_ptr<const TorusConfig> torus;
};

}  // namespace weft
