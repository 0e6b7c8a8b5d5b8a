#include "control/history/times.hpp"

#include <charconv>
#include <ctime>

#include "core/base/text.hpp"

namespace weft::history {
namespace {

using std::chrono::seconds;

constexpr std::chrono::years longest_span{100};
/// The system's clock counts nanoseconds, and ends in 2262.
constexpr int last_year = 2200;

/// Removes a word in any letter case, and the spaces after it.
bool take_word(std::string_view& text, std::string_view word) {
  if (!equal_ignoring_case(text.substr(0, word.size()), word)) return false;
  text = trimmed(text.substr(word.size()));
  return true;
}

/// Removes what fits a format of `strptime`.
bool take_format(std::string_view& text, const char* format, std::tm& parts) {
  std::tm read = parts;
  const std::string whole(text);
  const char* rest = strptime(whole.c_str(), format, &read);
  if (rest == nullptr) return false;
  text = trimmed(text.substr(rest - whole.c_str()));
  parts = read;
  return true;
}

std::optional<seconds> take_unit(std::string_view& text) {
  constexpr std::pair<std::string_view, int> units[] = {
      {"seconds", 1}, {"minutes", 60}, {"hours", 3600}, {"days", 86'400}, {"weeks", 604'800}};
  const std::string_view word = text.substr(0, text.find_first_of(" 0123456789"));
  text = trimmed(text.substr(word.size()));
  for (const auto& [name, length] : units) {
    if (!word.empty() && name.starts_with(word)) return seconds(length);
  }
  return std::nullopt;
}

Moment::duration take_fraction(std::string_view& text) {
  Moment::duration sum{};
  if (!take_word(text, ".")) return sum;
  for (Moment::duration place = seconds(1); !text.empty() && text[0] >= '0' && text[0] <= '9';
       text.remove_prefix(1))
    sum += (text[0] - '0') * (place /= 10);
  text = trimmed(text);
  return sum;
}

bool is_real_date(const std::tm& parts) {
  const int year = parts.tm_year + 1900;
  return year >= 1970 && year <= last_year &&
         (std::chrono::year(year) / (parts.tm_mon + 1) / parts.tm_mday).ok();
}

std::optional<Moment> parse_date(std::string_view text, Moment now) {
  std::tm parts{};
  const bool has_date = take_format(text, "%Y-%m-%d", parts);
  if (has_date && !is_real_date(parts)) return std::nullopt;
  if (has_date) take_word(text, "T");
  const bool is_yesterday = !has_date && take_word(text, "yesterday");
  const bool has_day = has_date || is_yesterday || take_word(text, "today");
  const bool has_time = take_format(text, "%H:%M:%S", parts) || take_format(text, "%H:%M", parts);
  const Moment::duration fraction = has_time ? take_fraction(text) : Moment::duration();
  std::tm zone{};
  const bool has_zone = take_word(text, "UTC") || take_format(text, "%z", zone);
  if (!text.empty() || (!has_day && !has_time)) return std::nullopt;

  if (!has_date) {
    const std::time_t time = std::chrono::system_clock::to_time_t(now) + zone.tm_gmtoff;
    std::tm today{};
    has_zone ? gmtime_r(&time, &today) : localtime_r(&time, &today);
    parts.tm_year = today.tm_year;
    parts.tm_mon = today.tm_mon;
    parts.tm_mday = today.tm_mday;
  }
  const auto days_before = [&](int days) {
    std::tm day = parts;
    day.tm_mday -= days;
    day.tm_isdst = -1;
    return Moment(seconds(has_zone ? timegm(&day) - zone.tm_gmtoff : mktime(&day))) + fraction;
  };
  return days_before(is_yesterday || (!has_day && days_before(0) > now) ? 1 : 0);
}

}  // namespace

Moment present() { return std::chrono::floor<Moment::duration>(std::chrono::system_clock::now()); }

std::optional<seconds> parse_span(std::string_view text) {
  seconds sum{};
  text = trimmed(text);
  if (text.empty()) return std::nullopt;
  while (!text.empty()) {
    std::uint32_t number = 0;
    const auto [rest, error] = std::from_chars(text.data(), text.data() + text.size(), number);
    if (error != std::errc()) return std::nullopt;
    text = trimmed(text.substr(rest - text.data()));
    const auto unit = take_unit(text);
    if (!unit) return std::nullopt;
    sum = std::min<seconds>(sum + number * *unit, longest_span);
  }
  return sum;
}

Moment parse_time(std::string_view text, Moment now) {
  const std::string_view whole = trimmed(text);
  if (equal_ignoring_case(whole, "now")) return now;
  std::string_view span = whole;
  if (!take_word(span, "-") && span.ends_with(" ago")) span.remove_suffix(4);
  if (const auto ago = parse_span(span)) return std::max<Moment>(now - *ago, {});
  if (const auto date = parse_date(whole, now)) return std::max<Moment>(*date, {});
  throw control::Refused("bad_request",
                         fmt::format("\"{}\" is no time; give one such as 90m, 2d, 14:00, "
                                     "'yesterday 14:00', 2026-12-30 or 2026-12-30T14:00:00Z",
                                     printable(text.substr(0, 80))));
}

TimeRange range_of(const control::Request& request, seconds usual, Moment now) {
  const Moment until = request.has("until") ? parse_time(request.text("until"), now) : now;
  const Moment since = request.has("since") ? parse_time(request.text("since"), now)
                                            : std::max<Moment>(until - usual, {});
  if (since > until) {
    throw control::Refused("bad_request",
                           fmt::format("the beginning, {}, is after the end, {}",
                                       control::utc_text(since), control::utc_text(until)));
  }
  return {since, until};
}

}  // namespace weft::history
