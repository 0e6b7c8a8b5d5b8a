#include "core/cluster/replication/settings.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <charconv>

namespace weft {

std::optional<Endpoint> Endpoint::parse(std::string_view text) {
  const std::size_t colon = text.rfind(':');
  if (colon == std::string_view::npos) return std::nullopt;
  std::string_view host = text.substr(0, colon);
  const bool bracketed = host.starts_with('[') && host.ends_with(']');
  if (bracketed) host = host.substr(1, host.size() - 2);
  const std::string_view punctuation = bracketed ? ".-_:%" : ".-_";
  const auto is_allowed = [&](unsigned char c) {
    return std::isalnum(c) != 0 || punctuation.find(c) != std::string_view::npos;
  };
  std::uint16_t port = 0;
  const char* const end = text.data() + text.size();
  const auto [stop, error] = std::from_chars(text.data() + colon + 1, end, port);
  if (host.empty() || !std::ranges::all_of(host, is_allowed) || error != std::errc{} ||
      stop != end || port == 0) {
    return std::nullopt;
  }
  return Endpoint{std::string(host), port};
}

std::string Endpoint::to_string() const {
  return host.find(':') == std::string::npos ? fmt::format("{}:{}", host, port)
                                             : fmt::format("[{}]:{}", host, port);
}

}  // namespace weft
