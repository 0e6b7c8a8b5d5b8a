#pragma once

#include <memory>

#include "core/cluster/replication/records.hpp"
#include "core/stages/addressing/lid_assignment.hpp"

namespace weft {

class ShadowLfts;
struct Routes;
struct SaState;

/// What a master's last sweep ran with, if it left nothing to do and none has written since.
struct Settlement {
  Big<std::uint64_t> routing_digest;
  /// Of all keys and files that members should agree on.
  Big<std::uint64_t> configuration_digest;
  Big<std::uint32_t> switch_links;

  static Settlement of(const Topology& topology, std::uint64_t routing_digest,
                       std::uint64_t configuration_digest);
  static std::optional<Settlement> in(const RecordStore& records);
};

/// The state that the first sweep of a new master starts from.
struct TakeoverState {
  /// Worth having even if they are not the last.
  LidBook lids;
  /// The texts that `file_changes` was given, by name.
  std::map<std::string, std::string> files;
  /// Null if it is old or missing. It says whether it holds all that clients were told.
  std::shared_ptr<const SaState> sa;
  /// Empty unless the last master is known to have finished its last sweep.
  std::optional<Settlement> settlement;
  /// By switch GUID: the unicast tables, if there is a `settlement`.
  std::map<Guid, std::string> tables;
  /// The devices are taken to hold the P_Key and QoS tables that this member would give them, so
  /// the SA can start before those have been read back.
  bool is_intact = false;
  /// The fabric as the last master left it, for `read_topology`. Empty if that is old.
  Records topology;

  /// Reads the records. What cannot be read is left out, and `fault` says why.
  static TakeoverState of(const Inheritance& inheritance, std::string& fault);
  /// Whether the fabric and the configuration are still those of the `settlement`.
  bool fits(const Topology& topology, std::uint64_t configuration_digest) const;
  /// Enters the tables of the switches that have been carrying traffic, in place of reading them.
  void seed(ShadowLfts& shadow, const Topology& topology) const;
};

/// A whole section.
StateChanges lid_changes(const LidBook& book);
/// One of Weft's own files. Every epoch gives each of them afresh.
StateChanges file_changes(const std::string& name, std::string_view text);
/// The texts that it has been given, by name.
std::map<std::string, std::string> files_in(const RecordStore& records);
/// Says that devices may be written from now on. With `sa_is_new`, hosts may be unregistered too.
StateChanges writes_begin(bool sa_is_new);

/// What a sweep has left. Either pointer may be null.
struct WrittenFabric {
  std::shared_ptr<const Topology> topology;
  std::shared_ptr<const Routes> routes;
};

/// Gives only what differs from `before`, which is what the last call in this epoch was given.
StateChanges writes_end(const WrittenFabric& before, const WrittenFabric& written,
                        const std::optional<Settlement>& settlement, bool registered);

}  // namespace weft
