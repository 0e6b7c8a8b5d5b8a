#include "sim/server/json.hpp"

#include <nlohmann/json.hpp>

#include "core/base/text.hpp"
#include "sim/link/protocol.hpp"

namespace weft::sim {
namespace {

using Json = nlohmann::ordered_json;

constexpr int format_version = 1;

using Field = std::pair<const char*, unsigned>;

void add(Json& object, std::initializer_list<Field> fields) {
  for (const auto& [name, value] : fields) object[name] = value;
}

/// As text, since many readers of JSON round numbers of 64 bits.
std::string hex(std::uint64_t number) { return fmt::format("0x{:016x}", number); }

Json port_reference(const Fabric& fabric, PortIndex index) {
  Json reference;
  reference["node"] = printable(fabric.device_of(index).name);
  reference["port"] = fabric.port(index).number;
  return reference;
}

/// The M_Key itself stays out, so that a dump can be passed around.
Json port_info_of(const PortInfo& info, bool end_port) {
  Json out;
  out["state"] = to_string(info.state);
  add(out, {{"physical_state", raw(info.physical_state)},
            {"link_down_default_state", +info.link_down_default_state},
            {"width_enabled", info.width_enabled},
            {"width_active", info.width_active},
            {"speed_enabled", +info.speed_enabled},
            {"speed_active", +info.speed_active},
            {"extended_speed_enabled", +info.extended_speed_enabled},
            {"extended_speed_active", +info.extended_speed_active},
            {"neighbor_mtu", bytes_in(info.neighbor_mtu)},
            {"mtu_capacity", bytes_in(info.mtu_capacity)},
            {"operational_vls", data_vls_of(info.operational_vls)},
            {"vl_capacity", data_vls_of(info.vl_capacity)},
            {"vl_high_limit", info.vl_high_limit},
            {"hoq_life", +info.hoq_life},
            {"vl_stall_count", +info.vl_stall_count},
            {"enforce_inbound", +info.enforce_inbound},
            {"enforce_outbound", +info.enforce_outbound},
            {"filter_raw_inbound", +info.filter_raw_inbound},
            {"filter_raw_outbound", +info.filter_raw_outbound},
            {"local_phy_errors", +info.local_phy_errors},
            {"overrun_errors", +info.overrun_errors}});
  if (!end_port) return out;
  out["gid_prefix"] = hex(info.gid_prefix);
  out["has_m_key"] = info.m_key != 0;
  out["is_sm"] = (info.capability_mask & capability::is_sm) != 0;
  add(out, {{"lid", raw(info.lid.value())},
            {"lmc", +info.lmc},
            {"master_sm_lid", raw(info.master_sm_lid.value())},
            {"master_sm_sl", raw(info.master_sm_sl)},
            {"m_key_protection", +info.m_key_protection},
            {"m_key_lease_period", info.m_key_lease_period},
            {"m_key_violations", info.m_key_violations},
            {"p_key_violations", info.p_key_violations},
            {"subnet_timeout", +info.subnet_timeout},
            {"init_type_reply", +info.init_type_reply},
            {"multicast_pkey_trap_suppression", +info.multicast_pkey_trap_suppression}});
  return out;
}

/// One hexadecimal digit for each SL, and one such map for each input port.
Json sl2vl_of(const Fabric& fabric, PortIndex index) {
  const Device& device = fabric.device_of(index);
  Json maps = Json::array();
  for (unsigned input = 0; input <= (device.is_switch() ? device.info.port_count : 0U); ++input)
    maps.push_back(fmt::format("{:02x}", fmt::join(fabric.sl2vl(index, input).pairs, "")));
  return maps;
}

/// As `opensm.conf` writes it.
std::string arbitration_of(const Fabric& fabric, PortIndex index, VlArbPriority priority) {
  std::string text;
  for (const auto& [vl, weight] : fabric.arbitration(index, priority))
    text += fmt::format("{}{}:{}", text.empty() ? "" : ",", vl, weight);
  return text;
}

Json port_of(const Fabric& fabric, PortIndex index) {
  const DevicePort& port = fabric.port(index);
  Json out;
  out["number"] = port.number;
  out["peer"] = port.peer == no_port ? Json() : port_reference(fabric, port.peer);
  out["pulled"] = port.pulled;
  if (fabric.is_end_port(index)) {
    out["guid"] = hex(raw(port.guid));
    out["reregistrations"] = port.reregistrations;
    Json& aliases = out["alias_guids"] = Json::object();
    for (std::size_t entry = 1; entry < port.guids.written().size(); ++entry) {
      if (port.guids.at(entry) != Guid{})
        aliases[fmt::to_string(entry)] = hex(raw(port.guids.at(entry)));
    }
  }
  out["port_info"] = port_info_of(port.info, fabric.is_end_port(index));
  out["sl2vl"] = sl2vl_of(fabric, index);
  out["vlarb_high"] = arbitration_of(fabric, index, VlArbPriority::high);
  out["vlarb_low"] = arbitration_of(fabric, index, VlArbPriority::low);
  std::vector<PKey> keys = fabric.pkeys(index);
  while (!keys.empty() && keys.back() == PKey{}) keys.pop_back();
  Json& pkeys = out["pkeys"] = Json::array();
  for (const PKey key : keys) pkeys.push_back(fmt::format("{}", key));
  return out;
}

void add_switch_state(Json& out, const Device& device) {
  const SwitchInfo& info = device.switch_info;
  add(out["switch_info"], {{"enhanced_port0", +info.enhanced_port0},
                           {"linear_top", raw(info.linear_top.value())},
                           {"multicast_top", raw(info.multicast_top.value())},
                           {"lifetime", +info.lifetime},
                           {"port_state_change", +info.port_state_change}});
  Json& linear = out["linear_forwarding"] = Json::array();
  for (unsigned lid = 0; lid <= raw(info.linear_top.value()); ++lid)
    linear.push_back(device.linear.at(lid, no_route));
  Json& multicast = out["multicast_forwarding"] = Json::object();
  for (unsigned entry = 0; device.multicast_index(entry, 0) < device.multicast.written().size();
       ++entry) {
    const auto ports = device.multicast_ports(first_multicast_lid + entry);
    if (!ports.empty())
      multicast[fmt::format("0x{:04x}", raw(first_multicast_lid + entry))] = ports;
  }
}

Json node_of(const Fabric& fabric, const Device& device) {
  constexpr const char* types[] = {"", "adapter", "switch", "router"};
  Json out;
  out["name"] = printable(device.name);
  out["description"] = printable(device.description);
  out["type"] = types[raw(device.info.type)];
  out["guid"] = hex(raw(device.info.node_guid.value()));
  out["powered"] = device.powered;
  out["silent"] = device.silent;
  if (device.is_switch()) add_switch_state(out, device);
  Json& ports = out["ports"] = Json::array();
  for (const PortIndex index : device.ports()) {
    if (device.is_switch() || index != device.first_port) ports.push_back(port_of(fabric, index));
  }
  return out;
}

Json counts_of(const Counters::Attribute& counts) {
  Json out;
  out["get"] = counts.gets;
  out["set"] = counts.sets;
  out["refused"] = counts.refused;
  if (counts.sets == 0) return out;
  using Seconds = std::chrono::duration<double>;
  out["first_set_at"] = Seconds(counts.first_set.time_since_epoch()).count();
  out["last_set_at"] = Seconds(counts.last_set.time_since_epoch()).count();
  return out;
}

}  // namespace

std::string to_json(const Fabric& fabric, std::span<const NodeIndex> nodes) {
  std::string text = fmt::format(R"({{"version":{},"nodes":[)", format_version);
  for (const NodeIndex& node : nodes) {
    text += (&node == nodes.data() ? "\n" : ",\n") + node_of(fabric, fabric.device(node)).dump();
    if (text.size() + link::shortest_payload > link::largest_payload) {
      throw std::length_error(fmt::format("the dump is larger than {} MiB; name the nodes to dump",
                                          link::largest_payload >> 20));
    }
  }
  return text + "\n]}\n";
}

std::string to_json(const Fabric& fabric, std::span<const SetRecord> sets) {
  const auto bytes = [](const SmpData& data) { return fmt::format("{:02x}", fmt::join(data, "")); };
  std::string text = fmt::format(R"({{"version":{},"sets":[)", format_version);
  for (const SetRecord& set : sets) {
    Json out = port_reference(fabric, set.port);
    out["state"] = to_string(set.state);
    out["attribute"] = to_string(set.attribute);
    out["modifier"] = set.modifier;
    out["data"] = bytes(set.data);
    if (set.before) out["before"] = bytes(*set.before);
    text += (&set == sets.data() ? "\n" : ",\n") + out.dump();
  }
  return text + "\n]}\n";
}

std::string to_json(const LinuxHosts& hosts) {
  std::size_t up = 0;
  std::uint64_t refused = 0;
  std::uint64_t timed_out = 0;
  std::vector<double> ready;
  for (const LinuxHost& host : hosts.all()) {
    refused += host.refused();
    timed_out += host.timed_out();
    if (!host.is_up()) continue;
    ++up;
    if (const auto time = host.ready_at())
      ready.push_back(std::chrono::duration<double>(time->time_since_epoch()).count());
  }
  Json out;
  out["version"] = format_version;
  out["hosts"] = hosts.all().size();
  out["up"] = up;
  out["ready"] = ready.size();
  if (!ready.empty()) {
    out["first_ready_at"] = std::ranges::min(ready);
    out["last_ready_at"] = std::ranges::max(ready);
  }
  out["refused"] = refused;
  out["timed_out"] = timed_out;
  std::vector<std::string> faults = hosts.faults();
  out["faulty"] = faults.size();
  faults.resize(std::min(faults.size(), CheckReport::most_listed));
  out["faults"] = faults;
  return out.dump(2) + "\n";
}

std::string to_json(const Counters& counters, std::size_t unrepressed_traps) {
  Json out;
  out["version"] = format_version;
  out["total"] = counts_of(counters.total());
  Json& smps = out["attributes"] = Json::object();
  for (const auto& [attribute, counts] : counters.smps)
    smps[to_string(attribute)] = counts_of(counts);
  out["traps"] = counters.traps;
  out["unrepressed_traps"] = unrepressed_traps;
  out["undeliverable"] = counters.undeliverable;
  out["lost"] = counters.lost;
  out["overflowed"] = counters.overflowed;
  out["longest_queue"] = counters.longest_queue;
  return out.dump(2) + "\n";
}

std::string to_json(const Fabric& fabric, const CheckReport& report) {
  Json out;
  out["version"] = format_version;
  out["ok"] = report.ok();
  out["pairs"] = report.pairs;
  out["unreachable_pairs"] = report.unreachable_pairs;
  out["unreachable"] = report.unreachable;
  out["credit_loop"] = report.credit_loop;
  out["unsound_trees"] = report.unsound_trees;
  out["unsound"] = report.unsound;
  Json& trees = out["multicast_receivers"] = Json::object();
  for (const auto& [lid, ports] : report.receivers) {
    Json& receivers = trees[fmt::format("0x{:04x}", raw(lid))] = Json::array();
    for (const PortIndex port : ports) receivers.push_back(port_reference(fabric, port));
  }
  return out.dump(2) + "\n";
}

}  // namespace weft::sim
