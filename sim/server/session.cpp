#include "sim/server/session.hpp"

#include "core/fabric/topology/rate.hpp"

namespace weft::sim {
namespace {

using link::Kind;

[[noreturn]] void refuse(int error) { throw std::system_error(error, std::generic_category()); }

MadAddress from_umad(const ib_mad_addr_t& address) {
  MadAddress to{.lid = Lid{be16toh(address.lid)},
                .queue_pair = be32toh(address.qpn),
                .qkey = be32toh(address.qkey),
                .sl = Sl{address.sl},
                .path_bits = address.path_bits,
                .pkey_index = address.pkey_index};
  if (address.grh_present != 0) {
    to.global = {decode<WireGid>(address.gid).value(), address.gid_index, address.hop_limit,
                 address.traffic_class, be32toh(address.flow_label)};
  }
  return to;
}

ib_mad_addr_t to_umad(const MadAddress& from) {
  const GlobalRoute global = from.global.value_or(GlobalRoute{});
  ib_mad_addr_t address{.qpn = htobe32(from.queue_pair),
                        .qkey = htobe32(from.qkey),
                        .lid = htobe16(raw(from.lid)),
                        .sl = raw(from.sl),
                        .path_bits = from.path_bits,
                        .grh_present = from.global.has_value(),
                        .gid_index = global.gid_index,
                        .hop_limit = global.hop_limit,
                        .traffic_class = global.traffic_class,
                        .flow_label = htobe32(global.flow_label),
                        .pkey_index = from.pkey_index};
  encode(WireGid::from(global.gid), address.gid);
  return address;
}

Registration registration_of(std::string_view payload) {
  const auto record = link::take<link::AgentRecord>(payload);
  if (record.rmpp_version > 1) refuse(EINVAL);
  return {static_cast<ManagementClass>(record.management_class),
          static_cast<std::uint8_t>(record.class_version), record.rmpp_version == 1,
          std::bitset<128>(record.methods[1]) << 64 | std::bitset<128>(record.methods[0]),
          record.oui};
}

/// Whole Gb/s, as libibumad reads them from sysfs. Each active speed is one bit of its field.
std::uint32_t sysfs_rate(const PortInfo& info) {
  if (info.extended_speed2_active != 0) return most_lanes(info.width_active) * 200;
  const unsigned extended = info.extended_speed_active;
  const unsigned lane_tenths = extended == 0                     ? 25 * info.speed_active
                               : extended == extended_speed::fdr ? 140
                                                                 : 125 * extended;
  return most_lanes(info.width_active) * lane_tenths / 10;
}

std::string describe_node(const Fabric& fabric, NodeIndex node) {
  if (node >= fabric.devices().size()) refuse(ENODEV);
  const NodeInfo& device = fabric.device(node).info;
  std::string payload(link::as_payload(link::DeviceRecord{raw(device.node_guid.value()),
                                                          raw(device.system_image_guid.value()),
                                                          raw(device.type), device.device_id}));
  for (const PortIndex index : fabric.device(node).ports()) {
    if (!fabric.is_end_port(index)) continue;
    const DevicePort& port = fabric.port(index);
    payload += link::as_payload(link::PortRecord{.guid = raw(port.guid),
                                                 .gid_prefix = port.info.gid_prefix,
                                                 .number = port.number,
                                                 .lid = raw(port.info.lid.value()),
                                                 .lmc = port.info.lmc,
                                                 .sm_lid = raw(port.info.master_sm_lid.value()),
                                                 .sm_sl = raw(port.info.master_sm_sl),
                                                 .state = raw(port.info.state),
                                                 .physical_state = raw(port.info.physical_state),
                                                 .gigabits = sysfs_rate(port.info),
                                                 .capability_mask = port.info.capability_mask,
                                                 .pkey_count = fabric.pkey_capacity(index)});
    for (const PKey key : fabric.pkeys(index)) payload += link::as_payload(key);
  }
  return payload;
}

}  // namespace

Session::~Session() {
  if (partner_ != nullptr) partner_->partner_ = nullptr;
  all_.devices.erase(device_);
  all_.waiting.remove(this);
  file_.reset();
  if (!holds_is_sm_) return;
  all_.simulator.driver().release_is_sm(is_sm_port_);
  const auto next = std::ranges::find(all_.waiting, is_sm_port_, &Session::is_sm_port_);
  if (next == all_.waiting.end()) return;
  (*next)->holds_is_sm_ = all_.simulator.driver().hold_is_sm(is_sm_port_);
  (*next)->line_.write({.kind = Kind::hold_is_sm}, {});
  all_.waiting.erase(next);
}

void Session::handle(const link::Header& request, std::string_view payload) {
  link::Header answer{.kind = request.kind};
  std::string text;
  try {
    const auto number = carry_out(request, payload, text);
    if (!number) return;
    answer.number = *number;
  } catch (const std::system_error& error) {
    answer.error = error.code().value();
  } catch (const std::invalid_argument& error) {
    answer.error = EINVAL;
    text = error.what();
  }
  if (request.kind != Kind::mad) line_.write(answer, text);
}

std::optional<std::uint32_t> Session::carry_out(const link::Header& request,
                                                std::string_view payload, std::string& answer) {
  const Fabric& fabric = all_.simulator.fabric();
  switch (request.kind) {
    case Kind::command: run_command(payload); return std::nullopt;
    case Kind::find_node: return payload.empty() ? 0 : fabric.node_named(payload);
    case Kind::describe_node: answer = describe_node(fabric, request.node); return 0;
    case Kind::open_port: return open_port(end_port(request));
    case Kind::listen: listen(request.number); return 0;
    case Kind::register_agent: return file().register_agent(registration_of(payload));
    case Kind::unregister_agent: file().unregister_agent(request.number); return 0;
    case Kind::mad:
    case Kind::checked_mad:
      file().send(request.number, {from_umad(request.address), {payload.begin(), payload.end()}},
                  std::chrono::milliseconds(request.timeout_ms), request.retries);
      return 0;
    case Kind::hold_is_sm:
      if (hold_is_sm(end_port(request), request.number != 0)) return 0;
      return std::nullopt;
  }
  refuse(EPROTO);
}

void Session::run_command(std::string_view payload) {
  std::vector<std::string> words;
  for (std::size_t end = 0; (end = payload.find('\0')) != std::string_view::npos;
       payload.remove_prefix(end + 1))
    words.emplace_back(payload.substr(0, end));
  Outcome outcome = sim::run_command(all_.simulator, all_.hosts, words);
  if (outcome.work) return line_.answer_later(std::move(outcome.work));
  line_.write({.kind = Kind::command}, outcome.text);
}

PortIndex Session::end_port(const link::Header& request) const {
  const Fabric& fabric = all_.simulator.fabric();
  if (request.node >= fabric.devices().size()) refuse(ENODEV);
  const PortIndex port = fabric.port_of(request.node, request.port);
  if (!fabric.is_end_port(port)) refuse(EINVAL);
  return port;
}

UmadFile& Session::file() {
  if (!file_) refuse(EBADF);
  return *file_;
}

std::uint32_t Session::open_port(PortIndex port) {
  if (file_ || partner_ != nullptr) refuse(EBUSY);
  file_.emplace(all_.simulator.driver(), port, [this](const Reception& each) { pass_on(each); });
  device_ = ++all_.devices_opened;
  all_.devices[device_] = this;
  return device_;
}

void Session::listen(std::uint32_t device) {
  const auto found = all_.devices.find(device);
  if (found == all_.devices.end()) refuse(EBADF);
  if (file_ || partner_ != nullptr || found->second->partner_ != nullptr) refuse(EBUSY);
  partner_ = found->second;
  partner_->partner_ = this;
}

void Session::pass_on(const Reception& reception) {
  if (partner_ == nullptr || partner_->line_.backlog() > largest_backlog) return;
  const std::vector<std::uint8_t>& mad = reception.packet.bytes;
  partner_->line_.write({.kind = Kind::mad,
                         .error = reception.timed_out ? ETIMEDOUT : 0,
                         .number = reception.agent,
                         .address = to_umad(reception.packet.address)},
                        {reinterpret_cast<const char*>(mad.data()), mad.size()});
}

bool Session::hold_is_sm(PortIndex port, bool wait) {
  if (is_sm_port_ != no_port) refuse(EBUSY);
  holds_is_sm_ = all_.simulator.driver().hold_is_sm(port);
  if (!holds_is_sm_ && !wait) refuse(EAGAIN);
  is_sm_port_ = port;
  if (!holds_is_sm_) all_.waiting.push_back(this);
  return holds_is_sm_;
}

}  // namespace weft::sim
