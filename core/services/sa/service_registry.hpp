#pragma once

#include <map>
#include <set>
#include <unordered_map>

#include "core/services/queries/client_records.hpp"
#include "core/services/queries/requester.hpp"
#include "core/services/sa/edit_log.hpp"

namespace weft {

/// A registered service. The lease in its record is what remains of it.
struct Service {
  ServiceRecord record{};
  /// The port that registered it.
  Guid owner{};
};

/// The ServiceRecords that clients have registered, with their leases and keys.
class ServiceRegistry {
 public:
  static constexpr std::size_t most_per_port = 256;
  static constexpr std::size_t most_in_all = 131'072;

  /// Registers a service, or replaces the one with its ID, GID and P_Key.
  SaAnswer set(const SaRequest& request, const Requester& requester, Instant now);
  /// Deletes the one service that the request matches.
  SaAnswer remove(const SaRequest& request, const Requester& requester, Instant now);
  Scan query(const SaRequest& request, const Requester& requester, Instant now) const;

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
