#pragma once

#include <optional>
#include <string>

#include "core/base/diagnostics.hpp"
#include "core/base/time.hpp"
#include "core/fabric/mad/mad.hpp"

namespace weft {

enum class SaAttribute : std::uint16_t {
  class_port_info = 0x0001,
  notice = 0x0002,
  inform_info = 0x0003,
  node = 0x0011,
  port_info = 0x0012,
  sl2vl = 0x0013,
  switch_info = 0x0014,
  linear_forwarding = 0x0015,
  multicast_forwarding = 0x0017,
  sm_info = 0x0018,
  link = 0x0020,
  guid_info = 0x0030,
  service = 0x0031,
  pkey_table = 0x0033,
  path = 0x0035,
  vl_arbitration = 0x0036,
  mc_member = 0x0038,
  multipath = 0x003a,
  inform_info_record = 0x00f3,
};

/// The specification's name of an attribute, such as `NodeRecord`; its number if it is unknown.
std::string to_string(SaAttribute attribute);

/// The whole status field of a response.
enum class SaStatus : std::uint16_t {
  ok = mad_status::ok,
  busy = mad_status::busy,
  bad_version = mad_status::bad_version,
  unsupported_method = mad_status::unsupported_method,
  unsupported_attribute = mad_status::unsupported_attribute,
  no_resources = 0x0100,
  invalid = 0x0200,
  no_records = 0x0300,
  too_many_records = 0x0400,
  invalid_gid = 0x0500,
  insufficient_components = 0x0600,
  denied = 0x0700,
};

/// The specification's name of a method of the SA, such as `GetTable`.
std::string to_string(Method method);

/// The header of the protocol that carries messages of more than one MAD.
struct RmppHeader {
  static constexpr std::uint8_t data_segment = 1;
  static constexpr std::uint8_t active = 1, first = 2, last = 4;

  std::uint8_t version;
  std::uint8_t type;
  std::uint8_t flags : 3;
  std::uint8_t response_time : 5;
  std::uint8_t status;
  Big<std::uint32_t> segment;
  Big<std::uint32_t> payload_length;
};

/// All that comes before the records of an SA message.
struct SaHeader {
  static constexpr std::uint8_t class_version = 2;

  MadHeader mad;
  RmppHeader rmpp;
  Big<std::uint64_t> sm_key;
  Big<std::uint16_t> attribute_offset;  ///< From one record to the next, in units of 8 bytes.
  Big<std::uint16_t> reserved;
  Big<std::uint64_t> component_mask;
};
static_assert(sizeof(SaHeader) == 56);

/// The bytes of records that one MAD holds.
inline constexpr std::size_t sa_data_size = mad_size - sizeof(SaHeader);

/// A message to the SA.
struct SaRequest {
  MadAddress from;
  SaHeader header{};
  /// At least `sa_data_size` bytes.
  std::vector<std::uint8_t> data;
  Instant arrival;
  /// Whether it carries the SA_Key.
  bool trusted = false;
  /// The GUID of the port that sent it.
  Guid requester{};

  /// Nothing unless the packet is a whole SA message.
  static std::optional<SaRequest> parse(const MadPacket& packet, Instant arrival);

  Method method() const { return header.mad.method; }
  SaAttribute attribute() const { return SaAttribute{header.mad.attribute.value()}; }
  std::uint64_t mask() const { return header.component_mask; }
  /// Whether the component mask has every one of these bits.
  bool has(std::uint64_t components) const { return (mask() & components) == components; }
  bool is_query() const { return method() == Method::get || method() == Method::get_table; }
  template <WireStruct Record>
  Record record() const {
    static_assert(sizeof(Record) <= sa_data_size);
    return decode<Record>(data);
  }
};

/// The response to a request, and for a refusal what to tell the operator.
struct SaAnswer {
  MadPacket reply;
  /// Empty unless there is something to tell.
  std::string reason;
  /// `warning` if the operator can mend it; less for what clients cause in their normal work.
  Severity severity = Severity::verbose;
};

/// The header of the response to `request`. It never echoes the key.
SaHeader response_header(const SaRequest& request, SaStatus status);

/// A response of one MAD. It carries `record`, which may be empty.
MadPacket single_reply(const SaRequest& request, SaStatus status,
                       std::span<const std::uint8_t> record);

template <WireStruct Record>
SaAnswer granted(const SaRequest& request, const Record& record) {
  return {single_reply(request, SaStatus::ok, bytes_of(record))};
}

SaAnswer refused(const SaRequest& request, SaStatus status, std::string reason = {},
                 Severity severity = Severity::verbose);

}  // namespace weft
