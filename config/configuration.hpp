#pragma once

#include <map>
#include <memory>
#include <set>
#include <string>
#include <vector>

#include "config/options.hpp"
#include "core/base/diagnostics.hpp"
#include "core/fabric/topology/node_names.hpp"

namespace weft {

struct ApiUsers;
struct Cabling;
struct PartitionConfig;
struct QosPolicy;

/// The options and every file that they name, read together and found valid.
struct Configuration {
  Options options;
  /// Without a partition file, the default partition with every port a full member.
  std::shared_ptr<const PartitionConfig> partitions;
  /// Null without a policy file, or with QoS off.
  std::shared_ptr<const QosPolicy> policy;
  /// Empty without a node name map.
  NodeNames node_names;
  /// Null without an `expected_topology_file` that can be read.
  std::shared_ptr<const Cabling> expected_cabling;
  /// Of the routing keys and the files that they name. The same in every release.
  std::uint64_t routing_digest = 0;
  /// The keys whose value or file is the last master's, in place of this member's own.
  std::vector<std::string> inherited_keys;
  /// The paths of the files that were read, in order.
  std::vector<std::string> files_read;
  /// Where each key last stands in `opensm.conf`.
  std::map<std::string, SourceLocation> key_lines;
  /// Null unless the API is on and `api_users_file` can be read.
  std::shared_ptr<const ApiUsers> api_users;
  /// The faults that `Tolerance` let pass.
  std::set<std::string> passed_faults;
};

}  // namespace weft
