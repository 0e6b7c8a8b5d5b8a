#pragma once

// The envelope of what members send each other after their greetings. It is the part of CAF 0.17's
// BASP by which two remote actors exchange strings, since members of release 0.1 are such actors.

#include <optional>
#include <string>
#include <string_view>

#include "core/fabric/mad/wire.hpp"

namespace weft::basp {

enum class Kind : std::uint8_t {
  server_handshake = 0,
  client_handshake = 1,
  message = 2,
  heartbeat = 6,
};

/// It comes before each payload.
struct Header {
  Kind kind;
  Big<std::uint32_t, 24> flags;
  Big<std::uint32_t> payload_size;
  /// The version in a server's handshake, and the category in a message.
  Big<std::uint64_t> detail;
  /// The actors at the two ends.
  Big<std::uint64_t> source;
  Big<std::uint64_t> destination;
};

/// The first thing that each end sends. `instance` names the process, and is not 0.
std::string handshake(bool is_server, std::uint64_t instance);
std::string heartbeat();
/// A frame's bytes, for the actor at the other end.
std::string message(std::uint64_t partner, std::string_view frame);

/// The actor that a server's handshake offers; 0 if this is none.
std::uint64_t offered_partner(const Header& header, std::string_view payload);
/// The bytes of the frame in a message. Nothing for all else that CAF sends.
std::optional<std::string_view> frame_in(const Header& header, std::string_view payload);

}  // namespace weft::basp
