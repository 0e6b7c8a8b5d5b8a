#include "core/services/multicast/group_registry.hpp"

#include "core/base/text.hpp"

namespace weft {
namespace {

using Record = McMemberRecord;

constexpr std::uint64_t member_components =
    Record::with_mgid | Record::with_port_gid | Record::with_join_state;

std::size_t mlid_capacity_of(const SwitchGraph& graph) {
  std::size_t capacity = offset_of(last_multicast_lid) + 1;
  for (const SwitchIndex at : graph.switches()) {
    // A switch without a multicast table must not take multicast from all the others.
    if (const std::size_t own = graph.node(at).switch_info.multicast_capacity; own > 0)
      capacity = std::min(capacity, own);
  }
  return capacity;
}

SaAnswer invalid(const SaRequest& request, std::string reason,
                 Severity severity = Severity::verbose) {
  return refused(request, SaStatus::invalid, std::move(reason), severity);
}

SaAnswer exhausted(const SaRequest& request, std::string reason) {
  return refused(request, SaStatus::no_resources, std::move(reason), Severity::warning);
}

}  // namespace

GroupRegistry::GroupRegistry(const Groups& stored, bool keeps_all) : keeps_all_stored_(keeps_all) {
  for (const auto& [mgid, group] : stored) groups_.put(*group);
}

GroupReview GroupRegistry::set_view(std::shared_ptr<const SubnetView> view,
                                    const SaSettings& settings) {
  const auto before = std::exchange(view_, std::move(view));
  settings_ = settings;
  mlid_capacity_ = mlid_capacity_of(*view_->routes->graph);
  host_limits_.reset();
  GroupReview review = declare_groups();
  drop_absent_members(before.get(), !review.redefined.empty());
  return review;
}

void GroupRegistry::drop_absent_members(const SubnetView* before, bool checks_links) {
  const Topology& topology = view_->topology();
  groups_.remove_members([&](const Group& group, const Member& member) {
    const PortIndex index = topology.find_end_port(member.port);
    if (settings_.disable_multicast || index == no_port ||
        !view_->pkeys->is_member(index, group.parameters.pkey) ||
        (checks_links && !LinkLimits::of_port(*view_->subnet, index).carry(group.parameters)))
      return true;
    // A host whose link comes back joins again, and after a reboot it may want other groups.
    const Port& port = topology.port(index);
    const bool is_new = before == nullptr ? !keeps_all_stored_ : port.since > before->generation;
    return is_new && port.number != 0 && port.info.state != PortState::active;
  });
}

GroupReview GroupRegistry::declare_groups() {
  GroupReview review;
  std::map<Gid, const DeclaredGroup*> wanted;
  std::vector<const DeclaredGroup*> in_order;
  for (const Partition& partition : view_->pkeys->config().partitions) {
    for (const DeclaredGroup& declared : partition.groups) {
      if (!settings_.disable_multicast && wanted.emplace(declared.mgid, &declared).second)
        in_order.push_back(&declared);
    }
  }
  for (const Gid mgid : groups_.select(&Group::declared))
    groups_.set_declared(mgid, wanted.contains(mgid));
  for (const DeclaredGroup* declared : in_order) {
    const GroupParameters parameters = GroupParameters::of(*declared, view_->subnet_timeout);
    const Group* held = groups_.find(declared->mgid);
    if (held != nullptr && held->parameters == parameters) {
      groups_.set_declared(declared->mgid, true);
      continue;
    }
    const auto mlid = held != nullptr ? held->mlid : groups_.free_mlid(mlid_capacity_);
    if (!mlid) {
      review.diagnostics.error(declared->where,
                               fmt::format("group {} is not created: all {} MLIDs are in use",
                                           to_string(declared->mgid), mlid_capacity_),
                               "declare fewer groups, or set consolidate_ipv6_snm_req TRUE");
      continue;
    }
    if (held != nullptr && !held->parameters.same_for_hosts(parameters)) {
      review.redefined.push_back(declared->mgid);
      if (declared->is_broadcast) redefine_ip_groups(*held, parameters);
    }
    groups_.put({declared->mgid, *mlid, parameters, true,
                 held != nullptr ? held->members : std::vector<Member>()});
  }
  return review;
}

/// Hosts create their IP groups with the parameters of the broadcast group, and will ask for the
/// new ones when they join again.
void GroupRegistry::redefine_ip_groups(const Group& broadcast, const GroupParameters& parameters) {
  const auto is_derived = [&](const Group& group) {
    return !group.declared && is_ip_group(group.mgid) && group.mgid != broadcast.mgid &&
           group.parameters.scope == broadcast.parameters.scope &&
           check_against_broadcast(group.parameters, broadcast).empty();
  };
  for (const Gid mgid : groups_.select(is_derived)) {
    Group group = *groups_.find(mgid);
    group.parameters = parameters;
    groups_.put(std::move(group));
  }
}

void GroupRegistry::drop_aliases(std::vector<Guid> aliases) {
  if (aliases.empty()) return;
  std::ranges::sort(aliases);
  groups_.remove_members([&](const Group& /*group*/, const Member& member) {
    return member.guid != member.port && std::ranges::binary_search(aliases, member.guid);
  });
}

std::optional<SaAnswer> GroupRegistry::serve(const SaRequest& request, Guid owner) {
  const Requester requester{view_, view_->topology().find_end_port(request.requester)};
  if (requester.port == no_port) return std::nullopt;
  if (settings_.disable_multicast) return invalid(request, "disable_multicast is TRUE");
  const bool is_join = request.method() == Method::set;
  // A join without an MGID asks for a new group.
  if (!request.has(is_join ? member_components & ~Record::with_mgid : member_components)) {
    return refused(request, SaStatus::insufficient_components,
                   "it needs an MGID, a PortGID and a JoinState");
  }
  const auto record = request.record<Record>();
  if (record.join_state == 0) return invalid(request, "its JoinState is 0");
  const PortIndex port = view_->topology().find_end_port(owner);
  if (port == no_port || !requester.sees(port)) {
    return invalid(request, fmt::format("no port in its partitions has GID {}",
                                        to_string(record.port_gid.value())));
  }
  return is_join ? join(request, port) : leave(request, port);
}

SaAnswer GroupRegistry::join(const SaRequest& request, PortIndex port) {
  const auto record = request.record<Record>();
  const Group* group = groups_.find(record.mgid.value());
  const Member* held = group == nullptr ? nullptr : group->find(record.port_gid.value().guid());
  const Guid charged = charged_port(request, port);
  const bool adds =
      held == nullptr || (held->port == request.requester && held->charged_to() != charged);
  const std::size_t quota =
      settings_.quota(request.trusted, settings_.sa_etm_max_num_mcgs, most_per_port);
  if (adds && groups_.memberships_of(charged) >= quota)
    return exhausted(request, fmt::format("a port may be in {} groups; leave some", quota));
  if (group == nullptr) return create(request, port);

  std::string reason = check_membership(request, port, *group);
  if (reason.empty() && settings_.mcgroup_join_validation) {
    reason = check_request(request, group->parameters);
    if (!reason.empty()) reason = fmt::format("group {}: {}", to_string(group->mgid), reason);
  }
  return reason.empty() ? admit(request, port, *group)
                        : invalid(request, std::move(reason), Severity::warning);
}

SaAnswer GroupRegistry::create(const SaRequest& request, PortIndex port) {
  const auto record = request.record<Record>();
  const Gid mgid = record.mgid.value();
  if ((record.join_state & join_state::sustaining) == 0) {
    return invalid(request, fmt::format("there is no group {}, and only a full member creates one",
                                        to_string(mgid)));
  }
  if (!request.has(creation_components)) {
    const bool is_broadcast = mgid == broadcast_group(static_cast<PKey>(mgid.high >> 16)).mgid;
    return refused(
        request, SaStatus::insufficient_components,
        fmt::format("there is no group {}; {}", to_string(mgid),
                    is_broadcast ? "give its partition the flag ipoib in the partition file"
                                 : "the request says too little to create it"),
        is_broadcast ? Severity::warning : Severity::verbose);
  }
  if (auto reason = mgid == Gid{} ? "" : check_new_mgid(mgid); !reason.empty())
    return invalid(request, std::move(reason));

  // Or a tenant could take the names of another tenant's groups.
  if (const auto named = static_cast<PKey>(mgid.high >> 16);
      is_ip_group(mgid) && base_of(named) != base_of(record.pkey)) {
    return invalid(request,
                   fmt::format("{} is a group of partition {}, not of {}", to_string(mgid),
                               base_of(named), base_of(record.pkey)),
                   Severity::warning);
  }

  const Group* broadcast =
      is_ip_group(mgid) ? groups_.find(broadcast_group(record.pkey, mgid.high >> 48 & 0xf).mgid)
                        : nullptr;
  if (!host_limits_) host_limits_ = LinkLimits::of_all_hosts(*view_->subnet);
  const auto parameters = choose_parameters(
      request,
      broadcast != nullptr ? LinkLimits{broadcast->parameters.mtu, broadcast->parameters.rate}
                           : *host_limits_,
      view_->subnet_timeout);
  if (!parameters) return invalid(request, "no MTU, rate or packet lifetime passes its selectors");
  Group group{.mgid = mgid, .parameters = *parameters};
  std::string reason = check_membership(request, port, group);
  if (reason.empty() && broadcast != nullptr && settings_.ipoib_mcgroup_creation_validation)
    reason = check_against_broadcast(*parameters, *broadcast);
  if (!reason.empty()) return invalid(request, std::move(reason), Severity::warning);

  if (groups_.size() >= most_groups)
    return exhausted(request, fmt::format("a subnet may have {} groups", most_groups));
  auto mlid =
      settings_.consolidate_ipv6_snm_req ? groups_.shared_mlid(mgid, parameters->sl) : std::nullopt;
  if (!mlid) reason = check_mlid_quota(charged_port(request, port), parameters->pkey);
  if (!reason.empty()) return exhausted(request, std::move(reason));
  if (!mlid) mlid = groups_.free_mlid(mlid_capacity_);
  if (!mlid) {
    return exhausted(request, fmt::format("all {} MLIDs are in use; with IPv6 on many hosts, set "
                                          "consolidate_ipv6_snm_req TRUE",
                                          mlid_capacity_));
  }
  group.mlid = *mlid;
  if (mgid == Gid{}) group.mgid = unused_mgid(parameters->scope, *mlid);
  groups_.put(group);
  return admit(request, port, group);
}

Guid GroupRegistry::charged_port(const SaRequest& request, PortIndex port) const {
  return request.trusted ? view_->topology().port(port).guid : request.requester;
}

/// A quarter of the MLIDs is shared out among the partitions, and one more that is yet to be made.
std::string GroupRegistry::check_mlid_quota(Guid port, PKey partition) const {
  if (groups_.memberships_of(port) > mlid_capacity_ / 2)
    return fmt::format("a port may use up only half of the {} MLIDs; leave some", mlid_capacity_);
  const auto& partitions = view_->pkeys->config().partitions;
  const std::size_t reserve = mlid_capacity_ / 4;
  const std::size_t share = std::max<std::size_t>(reserve / (partitions.size() + 1), 1);
  const std::size_t left = mlid_capacity_ - std::min(groups_.mlid_count(), mlid_capacity_);
  if (partitions.size() == 1 || left == 0 || left > reserve || groups_.mlids_of(partition) < share)
    return {};
  std::size_t kept = share;
  for (const Partition& each : partitions)
    kept += share - std::min(groups_.mlids_of(each.pkey), share);
  if (left > kept) return {};
  return fmt::format(
      "the MLIDs that are left are kept for other partitions than {}; with IPv6 on many hosts, set "
      "consolidate_ipv6_snm_req TRUE",
      base_of(partition));
}

std::string GroupRegistry::check_membership(const SaRequest& request, PortIndex port,
                                            const Group& group) const {
  const Topology& topology = view_->topology();
  for (const PortIndex each : {port, topology.find_end_port(request.requester)}) {
    if (!view_->pkeys->is_member(each, group.parameters.pkey)) {
      return fmt::format("{} is not in partition {} of group {}; add it in the partition file",
                         topology.port_name(each), base_of(group.parameters.pkey),
                         to_string(group.mgid));
    }
  }
  return check_link(*view_->subnet, port, group);
}

SaAnswer GroupRegistry::admit(const SaRequest& request, PortIndex port, const Group& group) {
  const auto record = request.record<Record>();
  const Guid own = view_->topology().port(port).guid;
  Member member{record.port_gid.value().guid(), own, record.join_state, request.requester != own};
  member.joined_by = charged_port(request, port);
  if (const Member* held = group.find(member.guid)) {
    member.states |= held->states;
    member.proxy = member.proxy && held->proxy;
    member.joined_by = held->joined_by;
  }
  if (!member.proxy) member.joined_by = {};
  groups_.set_member(group.mgid, member);
  return granted(request, group.record(member, record.port_gid.high));
}

SaAnswer GroupRegistry::leave(const SaRequest& request, PortIndex port) {
  const auto record = request.record<Record>();
  const Group* group = groups_.find(record.mgid.value());
  const Member* held = group == nullptr ? nullptr : group->find(record.port_gid.value().guid());
  if (held == nullptr || (record.join_state & ~held->states) != 0) {
    return invalid(request, fmt::format("the port is not in group {} with that JoinState",
                                        to_string(record.mgid.value())));
  }
  const PortIndex requester = view_->topology().find_end_port(request.requester);
  // A state that OpenSM or release 0.1 has stored does not say who made a proxy join.
  const bool has_made_it = held->joined_by == Guid{}
                               ? view_->pkeys->is_member(requester, group->parameters.pkey)
                               : held->joined_by == request.requester;
  if (requester != port && !request.trusted && !(held->proxy && has_made_it))
    return invalid(request, "another port ends only its own proxy join, unless it has the SA_Key");
  Member member = *held;
  member.states &= ~record.join_state;
  SaAnswer answer = granted(request, group->record(member, record.port_gid.high));
  groups_.set_member(group->mgid, member);
  return answer;
}

Gid GroupRegistry::unused_mgid(std::uint8_t scope, Lid mlid) const {
  // ff1S:a01b, the subnet prefix, and 32 bits of the SA's choice.
  const std::uint64_t prefix = view_->subnet->prefix;
  Gid mgid{0xff10'a01b'0000'0000 | std::uint64_t{scope} << 48 | prefix >> 32,
           prefix << 32 | raw(mlid)};
  while (groups_.find(mgid) != nullptr) mgid.low += 1U << 16;
  return mgid;
}

}  // namespace weft
