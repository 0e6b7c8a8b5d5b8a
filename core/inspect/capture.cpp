#include "core/inspect/capture.hpp"

#include "core/fabric/mad/notice.hpp"
#include "core/fabric/scheduling/mad_job.hpp"
#include "core/services/queries/client_records.hpp"
#include "core/services/queries/fabric_records.hpp"
#include "core/services/queries/sa_mad.hpp"

namespace weft {
namespace {

using Bytes = std::span<std::uint8_t>;

constexpr std::size_t management_key_size = 8;
/// In the details of trap 256: the M_Key that was tried.
constexpr std::size_t tried_key_offset = 14;
/// Weft does not serve this record, but a client may ask for it with a ServiceKey.
constexpr SaAttribute service_association{0x003b};

void blank(Bytes bytes, std::size_t offset, std::size_t size = management_key_size) {
  if (offset < bytes.size())
    std::ranges::fill(bytes.subspan(offset, std::min(size, bytes.size() - offset)), 0);
}

void blank_notice(Bytes notice) {
  if (decode<Notice>(notice).number == TrapNumber::bad_m_key)
    blank(notice, offsetof(Notice, details) + tried_key_offset);
}

template <class Record>
void blank_records(Bytes records, std::size_t offset, std::size_t size = management_key_size) {
  constexpr std::size_t stride = (sizeof(Record) + 7) / 8 * 8;
  for (; offset < records.size(); offset += stride) blank(records, offset, size);
}

void blank_smp(Bytes mad, SmpAttribute attribute) {
  blank(mad, offsetof(SmpPacket, m_key));
  const Bytes data = mad.subspan(offsetof(SmpPacket, data));
  if (attribute == SmpAttribute::port_info) blank(data, offsetof(PortInfo, m_key));
  if (attribute == SmpAttribute::sm_info) blank(data, offsetof(SmInfo, sm_key));
  if (attribute == SmpAttribute::notice) blank_notice(data);
}

void blank_sa(Bytes mad, SaAttribute attribute) {
  blank(mad, offsetof(SaHeader, sm_key));
  const Bytes data = mad.subspan(sizeof(SaHeader));
  if (attribute == SaAttribute::port_info)
    blank_records<PortInfoRecord>(data, offsetof(PortInfoRecord, info) + offsetof(PortInfo, m_key));
  if (attribute == SaAttribute::sm_info)
    blank_records<SmInfoRecord>(data, offsetof(SmInfoRecord, info) + offsetof(SmInfo, sm_key));
  if (attribute == SaAttribute::service)
    blank_records<ServiceRecord>(data, offsetof(ServiceRecord, key), sizeof(ServiceKey));
  if (attribute == service_association) blank(data, 0, sizeof(ServiceKey));
  if (attribute == SaAttribute::notice) blank_notice(data);
}

/// The classes that have a key carry it right after the header.
void blank_general(Bytes mad, const MadHeader& header) {
  constexpr ManagementClass congestion_control{0x21};
  constexpr std::uint16_t congestion_key_info = 0x0012;
  constexpr std::size_t data_offset = 64;
  blank(mad, sizeof header);
  if (header.management_class == congestion_control && header.attribute == congestion_key_info)
    blank(mad, data_offset);
}

/// A datagram as it is on a link: LRH, BTH, DETH, the MAD, and checksums that are left zero.
struct LinkPacket {
  std::uint8_t vl_and_version;
  std::uint8_t sl_and_next_header;
  Big<Lid> destination;
  Big<std::uint16_t> words;
  Big<Lid> source;
  std::uint8_t opcode;
  std::uint8_t flags;
  Big<PKey> pkey;
  Big<std::uint32_t> destination_queue_pair;
  Big<std::uint32_t> sequence_number;
  Big<std::uint32_t> qkey;
  Big<std::uint32_t> source_queue_pair;
  MadBytes mad;
  std::array<std::uint8_t, 6> checksums;
};

constexpr std::uint8_t next_header_is_bth = 2;
constexpr std::uint8_t datagram_send_only = 0x64;

/// pcap files may have either byte order.
struct PcapHeader {
  Big<std::uint32_t> magic = 0xa1b2'c3d4;
  Big<std::uint16_t> major_version = 2;
  Big<std::uint16_t> minor_version = 4;
  Big<std::uint64_t> reserved = 0;
  Big<std::uint32_t> longest_packet = 0xffff;
  /// Wireshark reads InfiniBand only inside ERF records, which ibdump writes too.
  Big<std::uint32_t> link_type = 197;
};

struct ErfHeader {
  /// Seconds, with 32 bits of fraction.
  boost::endian::little_uint64_t time;
  std::uint8_t type;
  std::uint8_t flags;
  Big<std::uint16_t> record_size;
  Big<std::uint16_t> lost;
  Big<std::uint16_t> wire_size;
};

constexpr std::uint8_t erf_infiniband = 21;
constexpr std::uint8_t erf_varying_size = 0x04;

struct PcapRecord {
  Big<std::uint32_t> seconds;
  Big<std::uint32_t> microseconds;
  Big<std::uint32_t> captured_size;
  Big<std::uint32_t> size;
  ErfHeader erf;
  LinkPacket packet;
};

template <WireStruct T>
std::string as_text(const T& value) {
  return {bytes_of(value).begin(), bytes_of(value).end()};
}

}  // namespace

MadBytes without_keys(std::span<const std::uint8_t> message) {
  MadBytes mad{};
  std::copy_n(message.begin(), std::min(message.size(), mad.size()), mad.begin());
  const auto header = decode<MadHeader>(mad);
  if (header.management_class == ManagementClass::administration) {
    blank_sa(mad, SaAttribute{header.attribute.value()});
  } else if (queue_pair_of(header.management_class) == 0) {
    blank_smp(mad, SmpAttribute{header.attribute.value()});
  } else {
    blank_general(mad, header);
  }
  return mad;
}

std::string pcap_header() { return as_text(PcapHeader{}); }

std::string pcap_record(const CapturedPacket& packet) {
  const std::uint32_t queue_pair = queue_pair_of(decode<MadHeader>(packet.mad).management_class);
  PcapRecord record{};
  record.seconds = packet.unix_time.count() / 1'000'000;
  record.microseconds = packet.unix_time.count() % 1'000'000;
  record.captured_size = record.size = sizeof(ErfHeader) + sizeof(LinkPacket);
  const std::uint64_t fraction = (std::uint64_t{record.microseconds} << 32) / 1'000'000;
  record.erf = {.time = std::uint64_t{record.seconds} << 32 | fraction,
                .type = erf_infiniband,
                .flags = erf_varying_size,
                .record_size = sizeof(ErfHeader) + sizeof(LinkPacket),
                .lost = 0,
                .wire_size = sizeof(LinkPacket)};
  LinkPacket& wire = record.packet;
  wire.vl_and_version = queue_pair == 1 ? 0 : raw(drop_vl) << 4;
  wire.sl_and_next_header = raw(packet.sl) << 4 | next_header_is_bth;
  wire.destination = packet.destination;
  wire.words = sizeof(LinkPacket) / 4;
  wire.source = packet.source;
  wire.opcode = datagram_send_only;
  wire.pkey = full_member_of(default_pkey);
  wire.destination_queue_pair = wire.source_queue_pair = queue_pair;
  wire.qkey = queue_pair == 1 ? gsi_qkey : 0;
  wire.mad = packet.mad;
  return as_text(record);
}

}  // namespace weft
