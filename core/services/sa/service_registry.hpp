#pragma once

#include <map>
#include <set>
#include <unordered_map>

#include "core/services/queries/client_records.hpp"
#include "core/services/queries/requester.hpp"
#include "core/services/sa/alias_guids.hpp"
#include "core/services/sa/edit_log.hpp"

namespace weft {

/// A registered service. The lease in its record is what remains of it.
struct Service {
  ServiceRecord record{};
  /// The port that registered it.
  Guid owner{};
};

/// What a requester without the SA_Key may do with a service. Its provider has its GID.
class ServiceRights {
 public:
  /// The aliases outlive it.
  ServiceRights(Requester requester, const AliasGuids& aliases)
      : requester_(std::move(requester)), aliases_(&aliases) {}

  /// Whether it is in the service's partition. P_Key 0 names none.
  bool is_in_partition(const Service& service) const;
  /// Whether it is, and can also reach the owner and the provider there.
  bool sees(const Service& service) const;
  /// Whether it may replace or delete the service, if it gives this key.
  bool may_change(const Service& service, const ServiceKey& key) const;

 private:
  PortIndex owner_of(const Service& service) const;
  PortIndex provider_of(const Service& service) const;

  Requester requester_;
  const AliasGuids* aliases_;
};

/// The ServiceRecords that clients have registered, with their leases and keys.
class ServiceRegistry {
 public:
  static constexpr std::size_t most_per_port = 256;
  static constexpr std::size_t most_in_all = 131'072;

  /// Registers a service, or replaces the one with its ID, GID and P_Key.
  SaAnswer set(const SaRequest& request, const ServiceRights& rights, std::size_t quota,
               Instant now);
  /// Deletes the one service that the request matches.
  SaAnswer remove(const SaRequest& request, const ServiceRights& rights, Instant now);
  Scan query(const SaRequest& request, const ServiceRights& rights, Instant now) const;

  /// Drops the services whose leases have run out.
  void expire(Instant now);
  std::optional<Instant> next_expiry() const;
  /// Drops the services whose owners have left the fabric.
  void keep_only(const Topology& topology);
  /// Drops the services whose owner or provider is in the fabric, and not in their partition.
  void keep_only_members(const SubnetView& view);

  void add(const Service& service, Instant now);
  std::vector<Service> all(Instant now) const;
  /// Grows with every change.
  std::uint64_t revision() const { return edits_.count(); }
  std::vector<Edit<Service>> take_edits() { return edits_.take(); }

 private:
  using Key = std::tuple<std::uint64_t, Gid, PKey>;

  struct Entry {
    Service service;
    Instant expiry;

    ServiceRecord record(Instant now) const;
  };

  static Key key_of(const ServiceRecord& record);
  void erase(Key key);

  std::map<Key, Entry> entries_;
  std::set<std::pair<Instant, Key>> expiries_;
  std::unordered_map<Guid, std::size_t> counts_;
  EditLog<Service> edits_;
};

}  // namespace weft
