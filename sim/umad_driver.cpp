#include "sim/umad_driver.hpp"

#include "core/services/queries/sa_mad.hpp"

namespace weft::sim {
namespace {

constexpr std::size_t rmpp_header_end = sizeof(MadHeader) + sizeof(RmppHeader);

[[noreturn]] void refuse(std::errc error) { throw std::system_error(std::make_error_code(error)); }

bool has_oui(ManagementClass management_class) {
  return raw(management_class) >= 0x30 && raw(management_class) <= 0x4f;
}

/// The size of the headers that every RMPP segment repeats; 0 for a class without RMPP.
std::size_t rmpp_data_offset(ManagementClass management_class) {
  if (management_class == ManagementClass::administration) return 56;
  const bool manages_devices = raw(management_class) == 0x06 || raw(management_class) == 0x10 ||
                               raw(management_class) == 0x12;
  if (manages_devices) return 64;
  return has_oui(management_class) ? 40 : 0;
}

RmppHeader rmpp_header(const MadPacket& packet) {
  return decode<RmppHeader>(std::span(packet.bytes).subspan(sizeof(MadHeader)));
}

bool is_rmpp_message(const MadPacket& packet) {
  return rmpp_data_offset(packet.header().management_class) != 0 &&
         (rmpp_header(packet).flags & RmppHeader::active) != 0;
}

/// Gives a message the header of its first segment, which is what the receiver reads.
void write_first_segment_header(MadPacket& packet) {
  const std::size_t offset = rmpp_data_offset(packet.header().management_class);
  const std::size_t data = packet.bytes.size() - offset;
  const std::size_t per_segment = mad_size - offset;
  const std::size_t segments = std::max<std::size_t>(1, (data + per_segment - 1) / per_segment);
  const RmppHeader header{
      .version = 1,
      .type = RmppHeader::data_segment,
      .flags = static_cast<std::uint8_t>(RmppHeader::active | RmppHeader::first |
                                         (segments == 1 ? RmppHeader::last : 0)),
      .segment = 1,
      .payload_length = data + segments * (offset - rmpp_header_end)};
  encode(header, std::span(packet.bytes).subspan(sizeof(MadHeader)));
}

/// For the driver, a TrapRepress is a response too.
bool answers_a_request(Method method) {
  return is_response(method) || method == Method::trap_repress;
}

bool same_audience(const Registration& a, const Registration& b) {
  return a.management_class == b.management_class && a.class_version == b.class_version &&
         a.oui == b.oui;
}

}  // namespace

UmadDriver::UmadDriver(Fabric& fabric, Timeline& timeline, Network& network)
    : fabric_(fabric), timeline_(timeline), network_(network) {
  network.on_set([this](PortIndex end_port) {
    const auto open = files_.find(end_port);
    if (open == files_.end()) return;
    for (const UmadFile* file : open->second) {
      if (file->on_set_) file->on_set_();
    }
  });
}

void UmadDriver::deliver(PortIndex end_port, MadPacket packet) {
  MadHeader header = packet.header();
  const bool response = answers_a_request(header.method);
  if (const auto open = files_.find(end_port); open != files_.end()) {
    for (UmadFile* file : open->second) {
      if (response ? file->take_response(packet) : file->take_request(packet)) return;
    }
  }
  if (header.method != Method::get && header.method != Method::set) return;
  header.method = Method::get_response;
  header.status = mad_status::unsupported_attribute;
  if (header.management_class == ManagementClass::directed_route)
    header.status |= mad_status::returning;
  packet.bytes.resize(mad_size);
  encode(header, packet.bytes);
  packet.address.qkey = gsi_qkey;
  network_.send(end_port, std::move(packet));
}

bool UmadDriver::hold_is_sm(PortIndex end_port) {
  if ((fabric_.port(end_port).info.capability_mask & capability::is_sm) != 0) return false;
  fabric_.set_is_sm(end_port, true);
  network_.send_traps();
  return true;
}

void UmadDriver::release_is_sm(PortIndex end_port) {
  fabric_.set_is_sm(end_port, false);
  network_.send_traps();
}

UmadFile::UmadFile(UmadDriver& driver, PortIndex end_port, std::function<void(Reception)> receive)
    : driver_(driver), port_(end_port), receive_(std::move(receive)) {
  driver_.files_[port_].push_back(this);
}

UmadFile::~UmadFile() {
  for (const auto& [transaction, waiting] : waiting_) driver_.timeline_.cancel(waiting.expiry);
  std::erase(driver_.files_[port_], this);
}

unsigned UmadFile::register_agent(const Registration& registration) {
  const ManagementClass management_class = registration.management_class;
  const bool known_class = raw(management_class) < 0x50 || is_smp_class(management_class);
  if (!known_class || (has_oui(management_class) && registration.oui == 0) ||
      (registration.rmpp && raw(management_class) != 0 && rmpp_data_offset(management_class) == 0))
    refuse(std::errc::invalid_argument);
  Agent added{registration, ++driver_.agents_registered_};
  if (!has_oui(management_class)) added.registration.oui = 0;
  for (const UmadFile* file : driver_.files_[port_]) {
    for (const auto& agent : file->agents_) {
      if (agent && same_audience(agent->registration, added.registration) &&
          (agent->registration.methods & registration.methods).any())
        refuse(std::errc::invalid_argument);
    }
  }
  const auto number = static_cast<unsigned>(
      std::ranges::find(agents_, false, &std::optional<Agent>::has_value) - agents_.begin());
  if (number == most_agents) refuse(std::errc::not_enough_memory);
  if (number == agents_.size()) agents_.emplace_back();
  agents_[number] = added;
  return number;
}

void UmadFile::unregister_agent(unsigned agent) {
  if (agent >= agents_.size() || !agents_[agent]) refuse(std::errc::invalid_argument);
  agents_[agent].reset();
  std::erase_if(waiting_, [&](const auto& entry) {
    if (entry.second.agent == agent) driver_.timeline_.cancel(entry.second.expiry);
    return entry.second.agent == agent;
  });
}

void UmadFile::send(unsigned agent, MadPacket packet, Duration timeout, unsigned retries) {
  if (agent >= agents_.size() || !agents_[agent] || packet.bytes.size() < rmpp_header_end)
    refuse(std::errc::invalid_argument);
  MadHeader header = packet.header();
  if (agents_[agent]->registration.rmpp && is_rmpp_message(packet)) {
    if (packet.bytes.size() < rmpp_data_offset(header.management_class))
      refuse(std::errc::invalid_argument);
    write_first_segment_header(packet);
  } else {
    if (packet.bytes.size() > mad_size) refuse(std::errc::invalid_argument);
    packet.bytes.resize(mad_size);
  }
  if (!answers_a_request(header.method)) {
    header.transaction_id =
        std::uint64_t{agents_[agent]->id} << 32 | (header.transaction_id & 0xffff'ffff);
    encode(header, packet.bytes);
  }
  const Transaction transaction{header.transaction_id, header.management_class};
  if (const auto twin = waiting_.find(transaction); twin != waiting_.end()) {
    // A program may answer its own request, and then the same ID travels both ways.
    if (answers_a_request(twin->second.packet.header().method) == answers_a_request(header.method))
      refuse(std::errc::invalid_argument);
    timeout = {};
  }
  if (timeout == Duration::zero()) return driver_.network_.send(port_, std::move(packet));
  if (waiting_.size() >= most_waiting) refuse(std::errc::not_enough_memory);
  waiting_.emplace(transaction, Waiting{agent, std::move(packet), timeout, retries});
  transmit(transaction);
}

void UmadFile::transmit(Transaction transaction) {
  driver_.network_.send(port_, waiting_.at(transaction).packet);
  // With the time model off, the response has come already.
  const auto unanswered = waiting_.find(transaction);
  if (unanswered == waiting_.end()) return;
  unanswered->second.expiry = driver_.timeline_.after(unanswered->second.timeout,
                                                      [this, transaction] { expire(transaction); });
}

void UmadFile::expire(Transaction transaction) {
  Waiting& waiting = waiting_.at(transaction);
  if (waiting.retries > 0) {
    --waiting.retries;
    return transmit(transaction);
  }
  Reception failure{waiting.agent, true, std::move(waiting.packet)};
  failure.packet.bytes.resize(sizeof(MadHeader));
  waiting_.erase(transaction);
  receive_(std::move(failure));
}

bool UmadFile::take_response(MadPacket& packet) {
  const MadHeader header = packet.header();
  const auto found = waiting_.find({header.transaction_id, header.management_class});
  if (found == waiting_.end() || answers_a_request(found->second.packet.header().method))
    return false;
  // Unless it is routed directly, a response must come from where the request went.
  const MadAddress& asked = found->second.packet.address;
  if (header.management_class != ManagementClass::directed_route &&
      (asked.lid != packet.address.lid ||
       asked.global.has_value() != packet.address.global.has_value()))
    return false;
  const unsigned agent = found->second.agent;
  driver_.timeline_.cancel(found->second.expiry);
  waiting_.erase(found);
  hand_over(agent, std::move(packet));
  return true;
}

bool UmadFile::take_request(MadPacket& packet) {
  const MadHeader header = packet.header();
  Registration wanted{header.management_class, header.class_version};
  if (has_oui(header.management_class))
    wanted.oui =
        decode<Big<std::uint32_t, 24>>(std::span(packet.bytes).subspan(rmpp_header_end + 1));
  for (unsigned agent = 0; agent < agents_.size(); ++agent) {
    if (!agents_[agent] || !same_audience(agents_[agent]->registration, wanted) ||
        !agents_[agent]->registration.methods[raw(header.method)])
      continue;
    hand_over(agent, std::move(packet));
    return true;
  }
  return false;
}

void UmadFile::hand_over(unsigned agent, MadPacket packet) {
  // An agent without RMPP acknowledges nothing, so it never gets more than the first segment.
  if (!agents_[agent]->registration.rmpp) packet.bytes.resize(mad_size);
  receive_({agent, false, std::move(packet)});
}

}  // namespace weft::sim
