#include "sim/fabric.hpp"

#include <stdexcept>

#include "core/base/text.hpp"
#include "core/fabric/topology/rate.hpp"
#include "sim/factory.hpp"

namespace weft::sim {
namespace {

/// The widest of the widths in a mask, whose bits are not in order of size.
std::uint8_t widest(std::uint8_t widths, unsigned lanes) {
  using namespace link_width;
  for (const std::uint8_t width : {x12, x8, x4, x2, x1}) {
    if ((widths & width) != 0 && most_lanes(width) <= lanes) return width;
  }
  return 0;
}

NoticeType type_of(TrapNumber number) {
  if (number >= TrapNumber::bad_m_key) return NoticeType::security;
  return number >= TrapNumber::local_change ? NoticeType::informational : NoticeType::urgent;
}

}  // namespace

Fabric::Fabric(const Blueprint& blueprint, std::span<const Hardware> hardware) {
  devices_.reserve(blueprint.nodes.size());
  for (const Blueprint::Node& plan : blueprint.nodes)
    add_device(plan, devices_.size() < hardware.size() ? hardware[devices_.size()] : Hardware{});
  for (const PortIndex index : port_indices()) {
    DevicePort& port = ports_[index];
    const Blueprint::Port& plan = blueprint.nodes[port.node].ports[port.number];
    if (plan.peer != no_node) port.peer = devices_[plan.peer].port(plan.peer_port);
    if (!is_end_port(index)) continue;
    port.info.lid = plan.lid;
    port.info.lmc = plan.lmc;
  }
  for (const PortIndex index : port_indices()) train(index);
}

void Fabric::add_device(const Blueprint::Node& plan, const Hardware& hardware) {
  const NodeIndex node = devices_.size();
  Device& device = devices_.emplace_back();
  device.name = plan.name;
  device.description = plan.description;
  device.hardware = hardware;
  device.info = {.base_version = 1,
                 .class_version = 1,
                 .type = plan.type,
                 .port_count = static_cast<PortNumber>(plan.ports.size() - 1),
                 .system_image_guid = plan.system_image_guid,
                 .node_guid = plan.guid,
                 .partition_capacity = hardware.pkeys,
                 .device_id = plan.device_id,
                 .vendor_id = plan.vendor_id};
  device.switch_info.enhanced_port0 = plan.enhanced_port0;
  device.first_port = ports_.size();

  // A file says nothing about a port without a cable: it is as fast as the node's fastest.
  LaneSpeed fastest = LaneSpeed::sdr;
  for (const Blueprint::Port& port : plan.ports) {
    if (port.peer != no_node) fastest = std::max(fastest, port.speed);
  }
  for (const Blueprint::Port& planned : plan.ports) {
    const bool cabled = planned.peer != no_node;
    const auto number = static_cast<PortNumber>(ports_.size() - device.first_port);
    ports_.push_back({.node = node,
                      .number = number,
                      .lanes = cabled ? planned.lanes : std::uint8_t{4},
                      .speed = cabled ? planned.speed : fastest,
                      .guid = planned.guid == Guid{} && !device.is_switch()
                                  ? Guid{raw(plan.guid) + number}
                                  : planned.guid});
  }
  reset(node);
}

void Fabric::reset(NodeIndex node) {
  Device& device = devices_[node];
  device.silent = device.stalled = device.led = false;
  device.quirks = device.hardware.quirks;
  device.linear.clear();
  device.multicast.clear();
  if (device.is_switch())
    device.switch_info = factory_switch_info(device.hardware, device.switch_info.enhanced_port0);
  const auto ports = std::span(ports_).subspan(device.first_port, device.info.port_count + 1);
  for (DevicePort& port : ports) {
    // IsSM is held by software, which the model of the host takes care of.
    const std::uint32_t is_sm = port.info.capability_mask & capability::is_sm;
    port = {.node = node,
            .number = port.number,
            .peer = port.peer,
            .pulled = port.pulled,
            .cable = port.cable,
            .lanes = port.lanes,
            .speed = port.speed,
            .fdr10_enabled = port.speed >= LaneSpeed::fdr10,
            .guid = port.guid,
            .info = factory_port_info(device, ports, port.number)};
    port.info.capability_mask |= is_sm;
  }
}

NodeIndex Fabric::node_named(std::string_view name) const {
  std::vector<NodeIndex> described;
  for (const NodeIndex node : node_indices()) {
    if (devices_[node].name == name) return node;
    if (devices_[node].description == name) described.push_back(node);
  }
  if (described.size() == 1) return described.front();
  if (!described.empty()) {
    throw std::invalid_argument(fmt::format(
        "{} nodes are described as \"{}\"; name one by its GUID, such as {}", described.size(),
        printable(name), devices_[described.front()].info.node_guid.value()));
  }
  if (const auto number = parse_number(name); number && *number != 0) {
    for (const DevicePort& port : ports_) {
      if (port.guid == Guid{*number} || devices_[port.node].info.node_guid == Guid{*number})
        return port.node;
    }
  }
  throw std::invalid_argument(
      fmt::format("the fabric has no node \"{}\"; give its name in the topology file, its "
                  "description or its GUID",
                  printable(name)));
}

PortIndex Fabric::port_of(NodeIndex node, unsigned number) const {
  const Device& device = devices_[node];
  if (number > device.info.port_count || (number == 0 && !device.is_switch())) {
    throw std::invalid_argument(fmt::format("\"{}\" has no port {}; its ports are {} to {}",
                                            printable(device.description), number,
                                            device.is_switch() ? 0 : 1, device.info.port_count));
  }
  return device.port(number);
}

std::string Fabric::port_name(PortIndex index) const {
  return fmt::format("\"{}\" port {}", printable(device_of(index).description),
                     ports_[index].number);
}

PortIndex Fabric::seat(NodeIndex node) const {
  const Device& device = devices_[node];
  if (device.is_switch()) return device.first_port;
  for (const PortIndex index : device.external_ports()) {
    if (ports_[index].peer != no_port) return index;
  }
  return device.port(1);
}

double Fabric::gigabits(PortIndex index) const {
  const DevicePort& port = ports_[index];
  if (!port.link_is_up()) return 0;
  // FDR is 14.0625 Gb/s with 64b/66b coding; SDR to QDR lose a fifth to 8b/10b.
  constexpr double extended[] = {0, 14.0625 * 64 / 66, 25, 50, 100, 200};
  const unsigned step = port.info.extended_speed2_active != 0
                            ? 5
                            : std::bit_width(unsigned{port.info.extended_speed_active});
  const double lane = step != 0           ? extended[step]
                      : port.fdr10_active ? 10
                                          : 2.0 * port.info.speed_active;
  return lane * most_lanes(port.info.width_active);
}

Sl2VlMap Fabric::sl2vl(PortIndex output, PortNumber input) const {
  const auto maps = ports_[output].sl2vl.written();
  return input < maps.size() ? maps[input] : factory_sl2vl(device_of(output).hardware);
}

std::vector<VlArbEntry> Fabric::arbitration(PortIndex index, VlArbPriority priority) const {
  const Hardware& hardware = device_of(index).hardware;
  std::vector<VlArbEntry> table(priority == VlArbPriority::high ? hardware.arbitration_high
                                                                : hardware.arbitration_low);
  for (unsigned entry = 0; entry < table.size(); ++entry) {
    table[entry] = ports_[index].arbitration[raw(priority)].at(
        entry, factory_arbitration(hardware, priority, entry));
  }
  return table;
}

unsigned Fabric::pkey_capacity(PortIndex index) const {
  const Hardware& hardware = device_of(index).hardware;
  return is_end_port(index) ? hardware.pkeys : hardware.enforcement_pkeys;
}

PKey Fabric::pkey(PortIndex index, unsigned entry) const {
  return ports_[index].pkeys.at(entry, factory_pkey(entry));
}

std::vector<PKey> Fabric::pkeys(PortIndex index) const {
  std::vector<PKey> table(pkey_capacity(index));
  for (unsigned entry = 0; entry < table.size(); ++entry) table[entry] = pkey(index, entry);
  return table;
}

void Fabric::pull(PortIndex index) {
  const PortIndex peer = ports_[index].peer;
  if (peer == no_port) return;
  ports_[index].pulled = ports_[peer].pulled = true;
  take_down(index);
}

void Fabric::plug(PortIndex index) {
  const PortIndex peer = ports_[index].peer;
  if (peer == no_port) return;
  ports_[index].pulled = ports_[peer].pulled = false;
  train(index);
}

void Fabric::connect(PortIndex a, PortIndex b) {
  for (const PortIndex end : {a, b}) {
    take_down(end);
    ports_[end].cable = {};
    if (ports_[end].peer == no_port) continue;
    ports_[ports_[end].peer].cable = {};
    ports_[ports_[end].peer].peer = no_port;
  }
  ports_[a].peer = b;
  ports_[b].peer = a;
  plug(a);
}

void Fabric::degrade(PortIndex index, std::uint8_t lanes, std::optional<LaneSpeed> speed) {
  for (const PortIndex end : {index, ports_[index].peer}) {
    ports_[end].cable.lanes = lanes;
    ports_[end].cable.speed = speed;
  }
  retrain(index);
}

void Fabric::power_off(NodeIndex node) {
  devices_[node].powered = false;
  for (const PortIndex index : devices_[node].external_ports()) take_down(index);
  reset(node);
}

void Fabric::power_on(NodeIndex node) {
  devices_[node].powered = true;
  for (const PortIndex index : devices_[node].external_ports()) train(index);
}

void Fabric::copy_guids(NodeIndex node, NodeIndex original) {
  own_identities_.try_emplace(node, identity(node));
  assume(node, identity(original));
}

void Fabric::restore_guids() {
  for (const auto& [node, own] : std::exchange(own_identities_, {})) assume(node, own);
}

Fabric::Identity Fabric::identity(NodeIndex node) const {
  const Device& device = devices_[node];
  Identity found{device.info.node_guid};
  for (const PortIndex index : device.ports()) found.ports.push_back(ports_[index].guid);
  return found;
}

void Fabric::assume(NodeIndex node, const Identity& identity) {
  power_off(node);
  devices_[node].info.node_guid = identity.node;
  for (const PortIndex index : devices_[node].ports()) {
    DevicePort& port = ports_[index];
    if (port.number < identity.ports.size() && identity.ports[port.number] != Guid{})
      port.guid = identity.ports[port.number];
  }
  power_on(node);
}

void Fabric::describe(NodeIndex node, std::string description) {
  Device& device = devices_[node];
  device.description = std::move(description);
  for (const PortIndex index : device.ports()) {
    if (is_end_port(index)) raise_local_change(index, LocalChangeDetails::description_changed);
  }
}

void Fabric::set_is_sm(PortIndex end_port, bool is_sm) {
  auto& mask = ports_[end_port].info.capability_mask;
  if (((mask & capability::is_sm) != 0) == is_sm) return;
  mask ^= capability::is_sm;
  raise_local_change(end_port, 0);
}

void Fabric::retrain(PortIndex index) {
  take_down(index);
  train(index);
}

void Fabric::take_down(PortIndex index) {
  if (link_peer(index) == no_port) return;
  for (const PortIndex end : {index, ports_[index].peer}) {
    DevicePort& port = ports_[end];
    port.info.state = PortState::down;
    port.counters.add(Counter::link_downed);
    if (port.info.physical_state == PhysicalState::link_up)
      port.info.physical_state = PhysicalState{port.info.link_down_default_state};
    if (!device_of(end).hardware.keeps_tables) {
      port.sl2vl.clear();
      port.arbitration = {};
    }
    note_link_change(end);
  }
}

void Fabric::train(PortIndex index) {
  DevicePort& near = ports_[index];
  if (near.peer == no_port || near.pulled || near.link_is_up()) return;
  DevicePort& far = ports_[near.peer];
  for (const DevicePort* port : {&near, &far}) {
    if (!devices_[port->node].powered || port->info.physical_state == PhysicalState::disabled)
      return;
  }
  if (near.info.physical_state == PhysicalState::sleep &&
      far.info.physical_state == PhysicalState::sleep)
    return;
  // The speeds that the cable carries, in the fields of a port that has just those.
  const LaneSpeed fastest = near.cable.speed.value_or(near.speed);
  PortInfo cable{};
  set_link_rate(cable, near.cable.lanes, fastest);
  const std::uint8_t width =
      widest(near.info.width_enabled & far.info.width_enabled, near.cable.lanes);
  const unsigned speeds = near.info.speed_enabled & far.info.speed_enabled & cable.speed_enabled;
  const unsigned extended = near.info.extended_speed_enabled & far.info.extended_speed_enabled &
                            cable.extended_speed_enabled;
  const unsigned extended2 = near.info.extended_speed2_enabled & far.info.extended_speed2_enabled &
                             cable.extended_speed2_enabled;
  if (width == 0 || speeds == 0) return;
  for (const PortIndex end : {index, near.peer}) {
    PortInfo& info = ports_[end].info;
    info.width_active = width;
    info.speed_active = std::bit_floor(speeds);
    info.extended_speed_active = std::bit_floor(extended);
    info.extended_speed2_active = extended2;
    ports_[end].fdr10_active =
        extended == 0 && fastest >= LaneSpeed::fdr10 && near.fdr10_enabled && far.fdr10_enabled;
    info.state = PortState::init;
    info.physical_state = PhysicalState::link_up;
    note_link_change(end);
  }
}

void Fabric::note_link_change(PortIndex index) {
  Device& device = device_of(index);
  if (!device.is_switch()) return;
  device.switch_info.port_state_change = 1;
  raise(index, TrapNumber::link_state_change,
        LinkStateChangeDetails{ports_[device.first_port].info.lid});
}

void Fabric::raise_local_change(PortIndex end_port, std::uint16_t flags) {
  const PortInfo& info = ports_[end_port].info;
  raise(end_port, TrapNumber::local_change,
        LocalChangeDetails{.lid = info.lid,
                           .other_changes = flags != 0,
                           .capability_mask = info.capability_mask,
                           .change_flags = flags,
                           .capability_mask2 = info.capability_mask2});
}

void Fabric::raise(PortIndex index, TrapNumber number, std::span<const std::uint8_t> details) {
  const PortIndex end_port = end_port_of(index);
  const PortInfo& info = ports_[end_port].info;
  if (!device_of(index).powered || info.master_sm_lid == no_lid) return;
  Notice notice{.type = type_of(number),
                .is_generic = 1,
                .producer = raw(device_of(index).info.type),
                .number = number,
                .issuer = info.lid};
  std::ranges::copy(details, notice.details.begin());
  traps_.push_back({end_port, notice});
}

}  // namespace weft::sim
