#include "transport/basp.hpp"

namespace weft::basp {
namespace {

using namespace std::string_view_literals;

constexpr std::uint64_t version = 3;
constexpr std::uint64_t own_actor = 1;
constexpr std::uint64_t normal_category = std::uint64_t{1} << 60;
/// No actors to forward to, and the name of a tuple of one string.
constexpr std::string_view message_start = "\0\0\0\x08@<>+@str"sv;
/// A list of one application, by CAF's default name.
constexpr std::string_view applications = "\x01\x0fgeneric-caf-app";

struct NodeId {
  /// CAF's atom `default`.
  Big<std::uint64_t> form = 0x3e9a'ab9b'ac79;
  Big<std::uint32_t> process = 1;
  Big<std::uint64_t> host;
  std::array<std::uint8_t, 12> rest_of_host{};
};

/// The end of a server's handshake.
struct Offer {
  Big<std::uint64_t> actor = own_actor;
  std::uint8_t typed_interfaces = 0;
};

template <WireStruct T>
std::string text_of(const T& value) {
  return {bytes_of(value).begin(), bytes_of(value).end()};
}

std::string enveloped(Header header, const std::string& payload) {
  header.payload_size = payload.size();
  return text_of(header) + payload;
}

}  // namespace

std::string handshake(bool is_server, std::uint64_t instance) {
  const std::string node = text_of(NodeId{.host = instance});
  if (!is_server) return enveloped({Kind::client_handshake}, node);
  return enveloped({.kind = Kind::server_handshake, .detail = version},
                   node + std::string(applications) + text_of(Offer{}));
}

std::string heartbeat() { return enveloped({Kind::heartbeat}, {}); }

std::string message(std::uint64_t partner, std::string_view frame) {
  std::string payload(message_start);
  // The size goes seven bits at a time, lowest first.
  std::size_t size = frame.size();
  for (; size > 0x7f; size >>= 7) payload += static_cast<char>(size | 0x80);
  payload += static_cast<char>(size);
  payload += frame;
  return enveloped({Kind::message, 0, 0, normal_category, own_actor, partner}, payload);
}

std::uint64_t offered_partner(const Header& header, std::string_view payload) {
  if (header.kind != Kind::server_handshake || payload.size() < sizeof(Offer)) return 0;
  const auto* end = reinterpret_cast<const std::uint8_t*>(payload.data()) + payload.size();
  return decode<Offer>({end - sizeof(Offer), end}).actor;
}

std::optional<std::string_view> frame_in(const Header& header, std::string_view payload) {
  if (header.kind != Kind::message || header.destination != own_actor ||
      !payload.starts_with(message_start))
    return std::nullopt;
  // The frame is all that follows its size.
  for (std::size_t at = message_start.size(); at < payload.size(); ++at) {
    if ((payload[at] & 0x80) == 0) return payload.substr(at + 1);
  }
  return std::nullopt;
}

}  // namespace weft::basp
