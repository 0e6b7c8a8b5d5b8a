#include "core/services/sa/group_queries.hpp"

#include "core/base/text.hpp"
#include "core/services/multicast/join_rules.hpp"

namespace weft {
namespace {

using Record = McMemberRecord;

constexpr std::uint64_t selected_components =
    Record::with_mtu | Record::with_mtu_selector | Record::with_rate | Record::with_rate_selector |
    Record::with_lifetime | Record::with_lifetime_selector;

void offer_group(RecordSet& set, const SaRequest& request, const Requester& requester,
                 const Group& group) {
  const auto wanted = request.record<Record>();
  if (!requester.is_in(group.parameters.pkey) || !check_request(request, group.parameters).empty())
    return;
  const auto holds = [&](const Member& member) {
    return !request.has(Record::with_join_state) || wanted.join_state == 0 ||
           (member.states & wanted.join_state) != 0;
  };
  if (request.has(Record::with_port_gid) && wanted.port_gid.value() != Gid{}) {
    const Member* member = group.find(wanted.port_gid.value().guid());
    if (member == nullptr || !holds(*member)) return;
    set.offer(request.trusted ? group.record(*member, requester.subnet().prefix) : group.record());
  } else if (request.trusted && request.method() == Method::get_table) {
    for (const Member& member : group.members) {
      if (holds(member)) set.offer(group.record(member, requester.subnet().prefix));
    }
  } else {
    set.offer(group.record());
  }
}

const Group* destination_of(const SaRequest& request, const Groups& groups) {
  const auto query = request.record<PathRecord>();
  const auto found = request.has(path_component::dgid)
                         ? groups.find(query.dgid.value())
                         : std::ranges::find(groups, query.dlid.value(),
                                             [](const auto& each) { return each.second->mlid; });
  if (found == groups.end()) return nullptr;
  const bool agrees = !request.has(path_component::dlid) || found->second->mlid == query.dlid;
  return agrees ? found->second.get() : nullptr;
}

/// The same demands as a join would put them.
SaRequest as_join(const SaRequest& request) {
  const auto path = request.record<PathRecord>();
  SaRequest join = request;
  encode(Record{.mtu = Mtu{path.mtu.value},
                .mtu_selector = path.mtu.selector,
                .traffic_class = path.traffic_class,
                .pkey = path.pkey,
                .rate = Rate{path.rate.value},
                .rate_selector = path.rate.selector,
                .lifetime = path.packet_life.value,
                .lifetime_selector = path.packet_life.selector,
                .sl_and_flow_label = raw(path.sl()) << 20},
         join.data);
  join.header.component_mask = 0;
  for (const auto& [theirs, ours] : std::initializer_list<std::pair<std::uint64_t, std::uint64_t>>{
           {path_component::pkey, Record::with_pkey},
           {path_component::sl, Record::with_sl},
           {path_component::mtu, Record::with_mtu | Record::with_mtu_selector},
           {path_component::rate, Record::with_rate | Record::with_rate_selector},
           {path_component::packet_life, Record::with_lifetime | Record::with_lifetime_selector}}) {
    if (request.has(theirs)) join.header.component_mask |= ours;
  }
  return join;
}

}  // namespace

SaOutcome query_groups(const SaRequest& request, const Requester& requester, const Groups& groups) {
  const auto wanted = request.record<Record>();
  const std::uint64_t handled =
      selected_components | Record::with_pkey | Record::with_port_gid | Record::with_join_state;
  RecordSet records(request, {wanted, request.mask() & ~handled});
  if (!request.has(Record::with_mgid)) {
    return scan_map(std::move(records), groups,
                    [request, requester](RecordSet& set, const auto& group) {
                      offer_group(set, request, requester, *group);
                    });
  }
  if (const auto found = groups.find(wanted.mgid.value()); found != groups.end())
    offer_group(records, request, requester, *found->second);
  return records.finish(request);
}

bool is_path_to_group(const SaRequest& request) {
  const auto query = request.record<PathRecord>();
  return (request.has(path_component::dgid) && query.dgid.value().is_multicast()) ||
         (request.has(path_component::dlid) && is_multicast(query.dlid));
}

SaAnswer query_path_to_group(const SaRequest& request, const Requester& requester, PortIndex source,
                             const Groups& groups) {
  const auto query = request.record<PathRecord>();
  const Group* group = destination_of(request, groups);
  RecordSet records(request);
  if (source == no_port || !requester.sees(source)) {
    records.explain("no port in its partitions has the source's address");
  } else if (group == nullptr || !requester.is_in(group->parameters.pkey) ||
             !requester.view->pkeys->is_member(source, group->parameters.pkey)) {
    records.explain("there is no such group in the port's partitions");
  } else if (auto reason = check_request(as_join(request), group->parameters); !reason.empty()) {
    records.explain(fmt::format("no path to group {}: {}", to_string(group->mgid), reason));
  } else {
    const GroupParameters& given = group->parameters;
    records.offer(PathRecord{
        .dgid = WireGid::from(group->mgid),
        .sgid = request.has(path_component::sgid) ? query.sgid
                                                  : WireGid::from(requester.subnet().gid(source)),
        .dlid = group->mlid,
        .slid = request.has(path_component::slid) ? query.slid.value()
                                                  : requester.subnet().lids.of(source).base,
        .raw_and_flow_label = given.flow_label,
        .hop_limit = given.hop_limit,
        .traffic_class = given.traffic_class,
        .pkey = given.pkey,
        .qos_class_and_sl = raw(given.sl),
        .mtu = {raw(given.mtu), PathSelector::exactly},
        .rate = {raw(given.rate), PathSelector::exactly},
        .packet_life = {given.lifetime, PathSelector::exactly}});
  }
  return records.finish(request);
}

}  // namespace weft
