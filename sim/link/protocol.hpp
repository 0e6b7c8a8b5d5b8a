#pragma once

// What `weft-sim serve` and its clients say to each other, over a Unix stream socket.

#include <infiniband/umad.h>

#include <algorithm>
#include <array>
#include <cstdint>
#include <cstring>
#include <string>
#include <string_view>

namespace weft::sim::link {

inline constexpr std::uint32_t protocol_version = 0x5753'0001;

/// How `weft-sim run` tells the shim the server's socket, and the index of the node.
inline constexpr const char* socket_variable = "WEFT_SIM_SOCKET";
inline constexpr const char* node_variable = "WEFT_SIM_NODE";

/// The largest payload. It bounds an RMPP message, and the answer to a command.
inline constexpr std::size_t largest_payload = 256 << 20;

/// Each is answered by a message of the same kind, unless it says otherwise.
enum class Kind : std::uint32_t {
  /// Words, each ended by a NUL. The answer is text, and its `number` an exit status.
  command,
  /// A node's name; none for the first node. The answer is its index, or text with an error.
  find_node,
  /// For `node`. The answer is a `DeviceRecord`, and for each port a `PortRecord` and its P_Keys.
  describe_node,
  /// Opens the umad device of `node` and `port` while the connection lasts. The answer names it.
  open_port,
  /// Makes this connection carry, as `mad` messages, what the open device `number` receives.
  listen,
  /// An `AgentRecord`. The answer is the agent's number.
  register_agent,
  /// Of the agent `number`.
  unregister_agent,
  /// A MAD for or from the agent `number`. It is not answered.
  mad,
  /// The same, answered with the driver's verdict.
  checked_mad,
  /// Holds IsSM of `node` and `port` while the connection lasts. `number` is 1 to wait for it.
  hold_is_sm,
};

struct Header {
  std::uint32_t version = protocol_version;
  Kind kind = Kind::command;
  std::uint32_t length = 0;
  /// In an answer: an `errno` value, or 0. With a received MAD: its status.
  std::int32_t error = 0;
  std::uint32_t number = 0;
  std::uint32_t node = 0;
  std::uint32_t port = 0;
  std::uint32_t timeout_ms = 0;
  std::uint32_t retries = 0;
  ib_mad_addr_t address{};
};

/// A payload is padded to the size of one MAD, so that a client needs one read for each MAD.
inline constexpr std::size_t shortest_payload = 256;
inline constexpr std::size_t shortest_message = sizeof(Header) + shortest_payload;

constexpr std::size_t message_size(const Header& header) {
  return sizeof(Header) + std::max<std::size_t>(header.length, shortest_payload);
}

struct DeviceRecord {
  std::uint64_t node_guid;
  std::uint64_t system_image_guid;
  std::uint32_t node_type;
  std::uint32_t device_id;
};

struct PortRecord {
  std::uint64_t guid;
  std::uint64_t gid_prefix;
  std::uint32_t number;
  std::uint32_t lid;
  std::uint32_t lmc;
  std::uint32_t sm_lid;
  std::uint32_t sm_sl;
  std::uint32_t state;
  std::uint32_t physical_state;
  std::uint32_t gigabits;
  std::uint32_t capability_mask;
  std::uint32_t pkey_count;
};

struct AgentRecord {
  std::array<std::uint64_t, 2> methods;
  std::uint32_t management_class;
  std::uint32_t class_version;
  std::uint32_t rmpp_version;
  std::uint32_t oui;
};

template <class Record>
std::string_view as_payload(const Record& record) {
  return {reinterpret_cast<const char*>(&record), sizeof(record)};
}

/// Takes a record off the front of a payload. What is missing reads as zero.
template <class Record>
Record take(std::string_view& payload) {
  Record record{};
  const std::size_t size = std::min(sizeof(record), payload.size());
  std::memcpy(static_cast<void*>(&record), payload.data(), size);
  payload.remove_prefix(size);
  return record;
}

/// Appends a whole message, with its length filled in.
inline void append_message(std::string& out, Header header, std::string_view payload) {
  header.length = payload.size();
  out.append(as_payload(header)).append(payload);
  out.append(message_size(header) - sizeof(Header) - payload.size(), '\0');
}

}  // namespace weft::sim::link
