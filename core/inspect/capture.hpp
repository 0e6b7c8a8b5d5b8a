#pragma once

#include <chrono>
#include <string>

#include "core/fabric/mad/mad.hpp"

namespace weft {

using MadBytes = std::array<std::uint8_t, mad_size>;

/// The first MAD of a message, with zeros for every M_Key, SM_Key, SA_Key and ServiceKey.
MadBytes without_keys(std::span<const std::uint8_t> message);

/// A MAD as a capture shows it. The headers below the MAD are made up from its address.
struct CapturedPacket {
  std::chrono::microseconds unix_time{};
  Lid source = permissive_lid;
  Lid destination = permissive_lid;
  Sl sl{};
  MadBytes mad{};
};

/// The beginning of a pcap file of InfiniBand packets, and one packet in it.
std::string pcap_header();
std::string pcap_record(const CapturedPacket& packet);

}  // namespace weft
