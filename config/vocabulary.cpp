#include "config/vocabulary.hpp"

#include <algorithm>

#include "core/base/text.hpp"

namespace weft {

std::optional<std::size_t> find_word(std::string_view word,
                                     std::span<const std::string_view> known) {
  const auto found = std::ranges::find_if(
      known, [word](std::string_view other) { return equal_ignoring_case(word, other); });
  return found == known.end() ? std::nullopt : std::optional<std::size_t>(found - known.begin());
}

std::string suggest_word(std::string_view word, std::span<const std::string_view> known) {
  constexpr std::size_t most_listed = 12;
  if (const auto close = closest_word(word, known))
    return fmt::format("did you mean {}?", quoted_word(*close));
  if (known.empty() || known.size() > most_listed) return {};
  return fmt::format("use one of: {}", fmt::join(known, ", "));
}

std::string quoted_word(std::string_view word) {
  constexpr std::size_t longest = 60;
  return fmt::format("'{}{}'", printable(word.substr(0, longest)),
                     word.size() > longest ? "..." : "");
}

std::optional<Mtu> read_mtu_code(const Assignment& given) {
  const std::uint64_t code = parse_number(given.text).value_or(0);
  if (code >= raw(Mtu::bytes_256) && code <= raw(Mtu::bytes_4096)) return static_cast<Mtu>(code);
  given.refuse(given.text, fmt::format("the value must be 1 to 5, not {}", quoted_word(given.text)),
               "the codes 1 to 5 stand for 256, 512, 1024, 2048 and 4096 bytes");
  return std::nullopt;
}

std::optional<Rate> read_rate_code(const Assignment& given) {
  const std::uint64_t code = parse_number(given.text).value_or(0);
  if (code >= raw(Rate::gbps_2_5) && code <= raw(Rate::gbps_1200)) return static_cast<Rate>(code);
  given.refuse(given.text,
               fmt::format("the value must be {} to {}, not {}", raw(Rate::gbps_2_5),
                           raw(Rate::gbps_1200), quoted_word(given.text)),
               "it is a code: 3 is 10 Gb/s, 7 is 40, 12 is 56, 16 is 100, 17 is 200 and 21 is 400");
  return std::nullopt;
}

}  // namespace weft
