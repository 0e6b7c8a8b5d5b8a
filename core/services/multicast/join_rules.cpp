#include "core/services/multicast/join_rules.hpp"

#include "core/base/text.hpp"
#include "core/stages/partitions/pkey_tables.hpp"

namespace weft {
namespace {

using Record = McMemberRecord;

/// What a request asks of an MTU, a rate or a lifetime. As in a PathRecord, a value counts only
/// with its selector.
class Demand {
 public:
  /// Turns a code into a number that grows with what it stands for; 0 if there is no such code.
  using Size = unsigned (*)(std::uint8_t);

  Demand(bool given, PathSelector selector, std::uint8_t code, Size size)
      : selector_(given ? selector : PathSelector::best), code_(code), size_(size) {}

  bool takes(std::uint8_t code) const {
    if (selector_ != PathSelector::best && size_(code_) == 0) return false;
    switch (selector_) {
      case PathSelector::greater_than: return size_(code) > size_(code_);
      case PathSelector::less_than: return size_(code) < size_(code_);
      case PathSelector::exactly: return code == code_;
      case PathSelector::best: break;
    }
    return true;
  }

  /// The largest code up to `preferred` that it takes, or else the smallest above.
  std::optional<std::uint8_t> choose(std::uint8_t preferred) const {
    const auto distance = [&](std::uint8_t code) {
      const bool above = size_(code) > size_(preferred);
      return std::pair(above, above ? size_(code) : size_(preferred) - size_(code));
    };
    std::optional<std::uint8_t> best;
    for (std::uint8_t code = 0; code < 64; ++code) {
      if (size_(code) != 0 && takes(code) && (!best || distance(code) < distance(*best)))
        best = code;
    }
    return best;
  }

 private:
  PathSelector selector_;
  std::uint8_t code_;
  Size size_;
};

struct Demands {
  Demand mtu;
  Demand rate;
  Demand lifetime;
};

Demands demands_of(const SaRequest& request) {
  const auto record = request.record<Record>();
  return {{request.has(Record::with_mtu | Record::with_mtu_selector), record.mtu_selector,
           raw(record.mtu),
           [](std::uint8_t code) -> unsigned { return code <= raw(Mtu::bytes_4096) ? code : 0; }},
          {request.has(Record::with_rate | Record::with_rate_selector), record.rate_selector,
           raw(record.rate), [](std::uint8_t code) { return megabits(Rate{code}); }},
          {request.has(Record::with_lifetime | Record::with_lifetime_selector),
           record.lifetime_selector, record.lifetime, [](std::uint8_t code) { return code + 1U; }}};
}

/// The first of the plain components in `mask` in which two sets of parameters differ.
std::string_view difference(const GroupParameters& a, const GroupParameters& b,
                            std::uint64_t mask) {
  const std::array<std::tuple<std::uint64_t, bool, std::string_view>, 6> components{{
      {Record::with_qkey, a.qkey == b.qkey, "Q_Key"},
      {Record::with_pkey, base_of(a.pkey) == base_of(b.pkey), "P_Key"},
      {Record::with_sl, a.sl == b.sl, "SL"},
      {Record::with_traffic_class, a.traffic_class == b.traffic_class, "traffic class"},
      {Record::with_flow_label, a.flow_label == b.flow_label, "flow label"},
      {Record::with_hop_limit, a.hop_limit == b.hop_limit, "hop limit"},
  }};
  for (const auto& [bit, same, name] : components) {
    if ((mask & bit) != 0 && !same) return name;
  }
  return {};
}

std::uint8_t scope_of(Gid mgid) { return mgid.high >> 48 & 0xf; }

}  // namespace

LinkLimits LinkLimits::of_port(const Subnet& subnet, PortIndex port) {
  return {subnet.parameters[port].mtu, link_rate(*subnet.topology, port)};
}

LinkLimits LinkLimits::of_all_hosts(const Subnet& subnet) {
  LinkLimits least;
  for (const PortIndex port : subnet.topology->port_indices()) {
    if (!subnet.lids.of(port).assigned() || subnet.usable_peer(port) == no_port) continue;
    const LinkLimits own = of_port(subnet, port);
    least.mtu = std::min(least.mtu, own.mtu);
    if (megabits(own.rate) < megabits(least.rate)) least.rate = own.rate;
  }
  return least;
}

bool LinkLimits::carry(const GroupParameters& group) const {
  return mtu >= group.mtu && megabits(rate) >= megabits(group.rate);
}

std::string check_new_mgid(Gid mgid) {
  constexpr std::uint16_t sa_signature = 0xa01b;
  constexpr std::uint8_t link_local = 2, transient = 1;
  if (!mgid.is_multicast()) return fmt::format("{} is not a multicast GID", to_string(mgid));
  if (is_ip_group(mgid)) return {};
  if ((mgid.high >> 52 & 0xf) > transient)
    return fmt::format("the flags of {} mark neither a permanent nor a transient group",
                       to_string(mgid));
  if (static_cast<std::uint16_t>(mgid.high >> 32) == sa_signature && scope_of(mgid) == link_local)
    return fmt::format("{} is of the kind that only the SA assigns", to_string(mgid));
  return {};
}

std::string check_selectors(const SaRequest& request, const GroupParameters& group) {
  const Demands demands = demands_of(request);
  if (!demands.mtu.takes(raw(group.mtu)))
    return fmt::format("it asks for another MTU than the group's {} bytes", bytes_in(group.mtu));
  if (!demands.rate.takes(raw(group.rate)))
    return fmt::format("it asks for another rate than the group's {}", to_string(group.rate));
  if (!demands.lifetime.takes(group.lifetime))
    return fmt::format("it asks for another packet lifetime than the group's {}", group.lifetime);
  return {};
}

std::string check_request(const SaRequest& request, const GroupParameters& group) {
  const auto name =
      difference(GroupParameters::of(request.record<Record>()), group, request.mask());
  return name.empty() ? check_selectors(request, group)
                      : fmt::format("it asks for another {} than the group's", name);
}

std::string check_link(const Subnet& subnet, PortIndex port, const Group& group) {
  const LinkLimits link = LinkLimits::of_port(subnet, port);
  if (link.mtu < group.parameters.mtu) {
    return fmt::format(
        "{} has an MTU of {} bytes and group {} needs {}; raise the port's MTU, or {}",
        subnet.topology->port_name(port), bytes_in(link.mtu), to_string(group.mgid),
        bytes_in(group.parameters.mtu),
        group.declared ? fmt::format("set mtu={} for partition {} in the partition file",
                                     raw(link.mtu), base_of(group.parameters.pkey))
                       : "create the group with a lower MTU");
  }
  if (megabits(link.rate) < megabits(group.parameters.rate)) {
    return fmt::format(
        "the link of {} runs at {} and group {} needs {}; reseat or replace the cable so that the "
        "link trains at its full width and speed",
        subnet.topology->port_name(port), to_string(link.rate), to_string(group.mgid),
        to_string(group.parameters.rate));
  }
  return {};
}

std::vector<JoinLoss> find_join_losses(const SubnetView* before, const SubnetView& after) {
  const auto is_shut_out = [](const SubnetView& view, PortIndex port, const DeclaredGroup& group) {
    return port != no_port && view.subnet->usable_peer(port) != no_port &&
           view.pkeys->is_member(port, group.pkey) &&
           !LinkLimits::of_port(*view.subnet, port).carry(GroupParameters::of(group, 0));
  };
  const auto earlier = [before](const DeclaredGroup& group) -> const DeclaredGroup* {
    const Partition* partition = before == nullptr ? nullptr : before->pkeys->partition(group.pkey);
    if (partition == nullptr) return nullptr;
    const auto found = std::ranges::find(partition->groups, group.mgid, &DeclaredGroup::mgid);
    return found == partition->groups.end() ? nullptr : &*found;
  };
  const Topology& topology = after.topology();
  const LinkLimits least = LinkLimits::of_all_hosts(*after.subnet);
  std::vector<JoinLoss> losses;
  for (const Partition& partition : after.pkeys->config().partitions) {
    for (const DeclaredGroup& group : partition.groups) {
      if (least.carry(GroupParameters::of(group, 0))) continue;
      const DeclaredGroup* old = earlier(group);
      const auto is_lost = [&](PortIndex port) {
        return topology.is_end_port(port) && is_shut_out(after, port, group) &&
               (old == nullptr ||
                !is_shut_out(*before, before->topology().find_end_port(topology.port(port).guid),
                             *old));
      };
      JoinLoss loss{&group, {}};
      std::ranges::copy_if(topology.port_indices(), std::back_inserter(loss.ports), is_lost);
      if (!loss.ports.empty()) losses.push_back(std::move(loss));
    }
  }
  return losses;
}

std::string check_against_broadcast(const GroupParameters& group, const Group& broadcast) {
  std::string_view name = difference(group, broadcast.parameters, ~0ULL);
  if (group.mtu != broadcast.parameters.mtu) name = "MTU";
  if (name.empty()) return {};
  return fmt::format(
      "an IP group must have the {} of its broadcast group {}, unless "
      "ipoib_mcgroup_creation_validation is FALSE",
      name, to_string(broadcast.mgid));
}

std::optional<GroupParameters> choose_parameters(const SaRequest& request, LinkLimits preferred,
                                                 std::uint8_t usual_lifetime) {
  const Demands demands = demands_of(request);
  const auto mtu = demands.mtu.choose(raw(preferred.mtu));
  const auto rate = demands.rate.choose(raw(preferred.rate));
  const auto lifetime = demands.lifetime.choose(usual_lifetime);
  if (!mtu || !rate || !lifetime) return std::nullopt;
  const auto record = request.record<Record>();
  auto parameters = GroupParameters::of(record);
  parameters.mtu = Mtu{*mtu};
  parameters.rate = Rate{*rate};
  parameters.lifetime = *lifetime;
  if (!request.has(Record::with_hop_limit)) parameters.hop_limit = 0;
  if (record.mgid.value() != Gid{}) {
    parameters.scope = scope_of(record.mgid.value());
  } else if (!request.has(Record::with_scope)) {
    parameters.scope = GroupParameters().scope;
  }
  return parameters;
}

}  // namespace weft
