#include "control/api/ufm_answers.hpp"

#include "core/base/text.hpp"
#include "core/inspect/inventory/descriptions.hpp"

namespace weft::control {
namespace {

std::string ufm_guid(Guid guid) { return fmt::format("{:016x}", raw(guid)); }

std::string masked_key(std::uint64_t key) {
  constexpr std::uint64_t asterisks = 0x2a2a'2a2a'2a2a'2a2a;
  return fmt::format("{:#018x}", key <= 1 ? key : asterisks);
}

std::string_view ufm_membership(Membership membership) {
  return membership == Membership::limited ? "limited" : "full";
}

std::string_view ufm_state(PortState state) {
  switch (state) {
    case PortState::active: return "Active";
    case PortState::armed: return "Armed";
    case PortState::init: return "Initialize";
    default: return "Down";
  }
}

Json ufm_members(const Partition& partition) {
  std::map<Guid, PartitionMember> members;
  for (const PartitionMember& member : partition.members) {
    if (member.selector != PortSelector::guid || partition.pkey == default_pkey) continue;
    const bool had_index0 = members[member.guid].indx0;
    (members[member.guid] = member).indx0 |= had_index0;
  }
  Json list = Json::array();
  for (const auto& [guid, member] : members) {
    list.push_back({{"guid", ufm_guid(guid)},
                    {"index0", member.indx0},
                    {"membership", ufm_membership(member.membership)}});
  }
  return list;
}

/// That of a host which the file does not name.
Membership usual_membership(const Partition& partition) {
  Membership usual = Membership::limited;
  for (const PartitionMember& member : partition.members) {
    if (member.selector == PortSelector::all || member.selector == PortSelector::adapters)
      usual = member.membership;
  }
  return usual;
}

Json ufm_partition(const PartitionConfig& config, const Partition& partition, const UfmCall& call) {
  const auto broadcast = std::ranges::find_if(partition.groups, &DeclaredGroup::is_broadcast);
  const bool is_default = partition.pkey == default_pkey;
  Json answer{{"partition", is_default ? "management" : printable(partition.name)},
              {"ip_over_ib", broadcast != partition.groups.end()}};
  if (call.with_guids) answer["guids"] = ufm_members(partition);
  if (call.with_guids && is_default) {
    answer["membership"] = ufm_membership(usual_membership(partition));
    answer["index0"] = true;
  }
  if (!call.with_qos) return answer;
  DeclaredGroup limits = broadcast != partition.groups.end() ? *broadcast : DeclaredGroup{};
  if (partition.is_run_time) {
    limits.mtu = config.tenants->find(partition.pkey)->mtu;
    limits.rate = config.tenants->find(partition.pkey)->rate;
  }
  answer["qos_conf"] = {{"mtu_limit", limits.mtu == Mtu::bytes_4096 ? 4 : 2},
                        {"rate_limit", megabits(limits.rate) / 1000.0},
                        {"service_level", raw(partition.sl)}};
  return answer;
}

}  // namespace

Json ufm_settings(const Options& options) {
  return {{"subnet_prefix", fmt::format("{:#018x}", options.addresses.subnet_prefix)},
          {"m_key", masked_key(options.ports.m_key)},
          {"sm_key", masked_key(options.election.sm_key)},
          {"sa_key", masked_key(options.sa.sa_key)},
          {"m_key_per_port", options.ports.m_key_per_port}};
}

std::string ufm_ports(const Subnet& subnet) {
  const Topology& topology = *subnet.topology;
  std::string text = "[";
  for (const PortIndex index : topology.port_indices()) {
    const Node& node = topology.node_of(index);
    if (!topology.is_end_port(index) || node.info.type != NodeType::adapter) continue;
    const Port& port = topology.port(index);
    const std::string_view server = server_name(node);
    if (text.size() > 1) text += ',';
    text += to_line({{"guid", ufm_guid(port.guid)},
                     {"name", fmt::format("{}_{}", ufm_guid(port.guid), port.number)},
                     {"systemID", ufm_guid(node.guid())},
                     {"system_name", printable(server.empty() ? node.label() : server)},
                     {"dname", fmt::format("{}/{}", printable(node.label()), port.number)},
                     {"lid", raw(subnet.lids.of(index).base)},
                     {"physical_state", port.peer == no_port ? "Polling" : "Link Up"},
                     {"logical_state", ufm_state(port.info.state)}});
  }
  return text + ']';
}

std::string ufm_partitions(const PartitionConfig& config, const UfmCall& call) {
  if (call.pkey) {
    const Partition* const partition = config.find(*call.pkey);
    return partition == nullptr ? "{}" : to_line(ufm_partition(config, *partition, call));
  }
  std::string text;
  for (const Partition& partition : config.partitions) {
    text += fmt::format("{}\"{:#x}\":{}", text.empty() ? '{' : ',', raw(partition.pkey),
                        to_line(ufm_partition(config, partition, call)));
  }
  return text + '}';
}

}  // namespace weft::control
