#include "core/services/sa/service_registry.hpp"

#include "core/base/text.hpp"

namespace weft {
namespace {

constexpr std::uint64_t with_identity = ServiceRecord::with_id | ServiceRecord::with_gid;

bool is_visible(const Service& service, const ServiceRights& rights, bool trusted) {
  return trusted ? rights.is_in_partition(service) : rights.sees(service);
}

ServiceRecord as_shown(ServiceRecord record, bool trusted) {
  if (!trusted) record.key = {};
  return record;
}

/// The request's record, with the components that it leaves out at their defaults.
ServiceRecord record_of(const SaRequest& request) {
  auto record = request.record<ServiceRecord>();
  record.reserved = 0;
  if (!request.has(ServiceRecord::with_pkey)) record.pkey = PKey{};
  if (!request.has(ServiceRecord::with_lease)) record.lease = ServiceRecord::for_ever;
  if (!request.has(ServiceRecord::with_key)) record.key = {};
  std::fill(std::ranges::find(record.name, '\0'), record.name.end(), '\0');
  return record;
}

SaAnswer not_its_service(const SaRequest& request, const ServiceRecord& held) {
  return refused(
      request, SaStatus::denied,
      fmt::format("service 0x{:016x} is {}", held.id.value(),
                  held.key == ServiceKey{} ? "another port's" : "protected by another key"),
      Severity::warning);
}

}  // namespace

PortIndex ServiceRights::owner_of(const Service& service) const {
  return requester_.topology().find_end_port(service.owner);
}

PortIndex ServiceRights::provider_of(const Service& service) const {
  return aliases_->find_port(requester_.topology(), service.record.gid.value().guid());
}

bool ServiceRights::is_in_partition(const Service& service) const {
  return base_of(service.record.pkey) == PKey{} || requester_.is_in(service.record.pkey);
}

bool ServiceRights::sees(const Service& service) const {
  if (!is_in_partition(service)) return false;
  const PKeyTables& pkeys = *requester_.view->pkeys;
  const PKey partition = base_of(service.record.pkey);
  const PortIndex owner = owner_of(service);
  const PortIndex provider = provider_of(service);
  if (provider == requester_.port) return true;
  if (owner == no_port && provider == no_port) {
    // Nothing says whose it was, so it is for those that reach everyone.
    const auto own = pkeys.key_in(requester_.port, partition == PKey{} ? default_pkey : partition);
    return own && is_full_member(*own);
  }
  const auto reaches = [&](PortIndex port) {
    if (port == no_port || port == requester_.port) return true;
    return partition == PKey{} ? requester_.sees(port)
                               : pkeys.share(requester_.port, port, partition);
  };
  return reaches(owner) && reaches(provider);
}

bool ServiceRights::may_change(const Service& service, const ServiceKey& key) const {
  const PortIndex owner = owner_of(service);
  const PortIndex provider = provider_of(service);
  // Or another port could keep it from registering under its own GID.
  if (provider == requester_.port && owner != provider) return true;
  if (service.record.key != ServiceKey{}) return service.record.key == key;
  return owner == requester_.port || (owner == no_port && provider == no_port);
}

ServiceRecord ServiceRegistry::Entry::record(Instant now) const {
  ServiceRecord shown = service.record;
  if (shown.lease != ServiceRecord::for_ever)
    shown.lease = std::chrono::ceil<std::chrono::seconds>(std::max(expiry, now) - now).count();
  return shown;
}

ServiceRegistry::Key ServiceRegistry::key_of(const ServiceRecord& record) {
  return {record.id, record.gid.value(), base_of(record.pkey)};
}

SaAnswer ServiceRegistry::set(const SaRequest& request, const ServiceRights& rights,
                              std::size_t quota, Instant now) {
  if (!request.has(with_identity))
    return refused(request, SaStatus::insufficient_components, "a service needs an ID and a GID");
  const ServiceRecord record = record_of(request);
  const Service service{record, request.requester};
  if (!rights.is_in_partition(service)) {
    return refused(request, SaStatus::invalid,
                   fmt::format("the port is not in partition {}", base_of(record.pkey)));
  }
  if (!is_visible(service, rights, request.trusted)) {
    return refused(
        request, SaStatus::invalid,
        fmt::format("no port that it can reach has GID {}", to_string(record.gid.value())));
  }
  const auto held = entries_.find(key_of(record));
  const bool is_new = held == entries_.end();
  if (!is_new && !request.trusted && !rights.may_change(held->second.service, record.key))
    return not_its_service(request, held->second.service.record);

  const auto count = counts_.find(request.requester);
  const bool adds = is_new || held->second.service.owner != request.requester;
  if ((adds && count != counts_.end() && count->second >= quota) ||
      (is_new && entries_.size() >= most_in_all)) {
    return refused(request, SaStatus::no_resources,
                   fmt::format("a port may register {} services, and the subnet {}; delete some",
                               quota, most_in_all),
                   Severity::warning);
  }
  add(service, now);
  return granted(request, as_shown(record, request.trusted));
}

SaAnswer ServiceRegistry::remove(const SaRequest& request, const ServiceRights& rights,
                                 Instant now) {
  const ServiceRecord given = record_of(request);
  // The key is a credential here, and the lease has run on since the client last saw it.
  const RecordFilter filter(
      given, request.mask() & ~(ServiceRecord::with_key | ServiceRecord::with_lease));
  const bool by_id = request.has(ServiceRecord::with_id);
  const Entry* found = nullptr;
  for (auto each = entries_.lower_bound({by_id ? given.id.value() : 0, {}, {}});
       each != entries_.end(); ++each) {
    const ServiceRecord& record = each->second.service.record;
    if (by_id && record.id != given.id) break;
    if (!filter.matches(bytes_of(record))) continue;
    const Service& service = each->second.service;
    if (service.owner != request.requester && !is_visible(service, rights, request.trusted))
      continue;
    if (found != nullptr) return refused(request, SaStatus::too_many_records);
    found = &each->second;
  }
  if (found == nullptr) return refused(request, SaStatus::no_records);
  const ServiceRecord record = found->record(now);
  const bool is_own = found->service.owner == request.requester;
  if (!is_own && !request.trusted && !rights.may_change(found->service, given.key))
    return not_its_service(request, record);
  erase(key_of(record));
  return granted(request, as_shown(record, request.trusted));
}

Scan ServiceRegistry::query(const SaRequest& request, const ServiceRights& rights,
                            Instant now) const {
  const ServiceRecord wanted = record_of(request);
  // A key is matched, though only a trusted requester is shown it.
  const auto key = request.has(ServiceRecord::with_key) ? std::optional(wanted.key) : std::nullopt;
  return scan_map(
      RecordSet(request, {wanted, request.mask() & ~ServiceRecord::with_key}), entries_,
      [rights, now, key, trusted = request.trusted](RecordSet& set, const Entry& entry) {
        const ServiceRecord& record = entry.service.record;
        if (is_visible(entry.service, rights, trusted) && key.value_or(record.key) == record.key)
          set.offer(as_shown(entry.record(now), trusted));
      });
}

void ServiceRegistry::expire(Instant now) {
  while (!expiries_.empty() && expiries_.begin()->first <= now) erase(expiries_.begin()->second);
}

std::optional<Instant> ServiceRegistry::next_expiry() const {
  return expiries_.empty() ? std::nullopt : std::optional(expiries_.begin()->first);
}

void ServiceRegistry::keep_only(const Topology& topology) {
  for (auto next = entries_.begin(); next != entries_.end();) {
    const auto& [key, entry] = *next++;
    if (topology.find_end_port(entry.service.owner) == no_port) erase(key);
  }
}

void ServiceRegistry::keep_only_members(const SubnetView& view) {
  for (auto next = entries_.begin(); next != entries_.end();) {
    const auto& [key, entry] = *next++;
    const ServiceRecord& record = entry.service.record;
    const auto is_outside = [&](Guid guid) {
      const PortIndex port = view.topology().find_end_port(guid);
      return port != no_port && !view.pkeys->is_member(port, record.pkey);
    };
    if (base_of(record.pkey) != PKey{} &&
        (is_outside(entry.service.owner) || is_outside(record.gid.value().guid())))
      erase(key);
  }
}

void ServiceRegistry::add(const Service& service, Instant now) {
  const Key key = key_of(service.record);
  if (entries_.contains(key)) erase(key);
  const Instant expiry = now + std::chrono::seconds(service.record.lease.value());
  entries_.emplace(key, Entry{service, expiry});
  if (service.record.lease != ServiceRecord::for_ever) expiries_.emplace(expiry, key);
  ++counts_[service.owner];
  edits_.added(service);
}

std::vector<Service> ServiceRegistry::all(Instant now) const {
  std::vector<Service> services;
  services.reserve(entries_.size());
  for (const auto& [key, entry] : entries_)
    services.push_back({entry.record(now), entry.service.owner});
  return services;
}

void ServiceRegistry::erase(Key key) {
  const Entry entry = entries_.extract(key).mapped();
  expiries_.erase({entry.expiry, key});
  if (--counts_[entry.service.owner] == 0) counts_.erase(entry.service.owner);
  edits_.removed(entry.service);
}

}  // namespace weft
