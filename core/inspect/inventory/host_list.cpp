#include "core/inspect/inventory/host_list.hpp"

#include <algorithm>
#include <charconv>
#include <utility>

#include "core/base/source_text.hpp"
#include "core/inspect/inventory/descriptions.hpp"

namespace weft {
namespace {

constexpr std::size_t most_digits = 18;

std::optional<std::uint64_t> decimal_in(std::string_view text) {
  std::uint64_t number = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), number);
  if (error != std::errc{} || end != text.end() || text.size() > most_digits) return std::nullopt;
  return number;
}

bool fits_ranges(std::string_view ranges, std::string_view digits) {
  const auto number = decimal_in(digits);
  return number && std::ranges::any_of(split(ranges, ","), [&](std::string_view range) {
           const std::string_view first = range.substr(0, range.find('-'));
           const auto low = decimal_in(first);
           const auto high = first == range ? low : decimal_in(range.substr(first.size() + 1));
           const bool is_padded_alike =
               digits.size() == first.size() || (digits.size() > first.size() && digits[0] != '0');
           return low && high && *number >= *low && *number <= *high && is_padded_alike;
         });
}

bool fits_letters(std::string_view letters, char letter) {
  for (std::size_t at = 0; at < letters.size(); ++at) {
    const bool is_range = at + 2 < letters.size() && letters[at + 1] == '-';
    if (letter >= letters[at] && letter <= letters[is_range ? at + 2 : at]) return true;
    if (is_range) at += 2;
  }
  return false;
}

/// Marks where in the name one element of a pattern can end, if it begins at `from`.
void mark_ends(std::string_view element, std::string_view name, std::size_t from,
               std::vector<bool>& ends) {
  if (element == "*") return std::fill(ends.begin() + from, ends.end(), true);
  if (from == name.size()) return;
  if (element.size() == 1) {
    if (element == "?" || element[0] == name[from]) ends[from + 1] = true;
    return;
  }
  const std::string_view inside = element.substr(1, element.size() - 2);
  if (inside.find_first_not_of("0123456789,-") != std::string_view::npos) {
    if (fits_letters(inside, name[from])) ends[from + 1] = true;
    return;
  }
  for (std::size_t end = from; end < name.size() && std::isdigit(name[end] & 0xff) != 0; ++end) {
    if (fits_ranges(inside, name.substr(from, end + 1 - from))) ends[end + 1] = true;
  }
}

/// A name as what comes before its last digits, and those.
struct NumberedName {
  std::string_view stem;
  std::string_view digits;

  explicit NumberedName(std::string_view name)
      : stem(name.substr(0, name.find_last_not_of("0123456789") + 1)),
        digits(name.substr(stem.size())) {
    if (digits.size() <= most_digits) return;
    stem = name;
    digits = {};
  }
};

/// Whether `next` is the number after `last`, in a range that began with `first`.
bool continues(std::string_view first, std::string_view last, std::string_view next) {
  return fmt::format("{:0{}}", *decimal_in(last) + 1, first.size()) == next;
}

std::string format_ranges(std::span<const NumberedName> names) {
  std::vector<std::string> ranges;
  for (std::size_t first = 0, last = 0; first < names.size(); first = ++last) {
    while (last + 1 < names.size() &&
           continues(names[first].digits, names[last].digits, names[last + 1].digits))
      ++last;
    ranges.push_back(first == last ? std::string(names[first].digits)
                                   : fmt::format("{}-{}", names[first].digits, names[last].digits));
  }
  return fmt::format("{}", fmt::join(ranges, ","));
}

/// The numbers between two brackets, as they are written in names.
std::optional<std::vector<std::string>> expand_ranges(std::string_view ranges, std::size_t most) {
  std::vector<std::string> numbers;
  for (const std::string_view range : split(ranges, ", ")) {
    const std::string_view first = range.substr(0, range.find('-'));
    const auto low = decimal_in(first);
    const auto high = first == range ? low : decimal_in(range.substr(first.size() + 1));
    if (!low || !high || *high < *low || *high - *low >= most - numbers.size()) return std::nullopt;
    for (std::uint64_t number = *low; number <= *high; ++number)
      numbers.push_back(fmt::format("{:0{}}", number, first.size()));
  }
  return numbers.empty() ? std::nullopt : std::optional(std::move(numbers));
}

}  // namespace

std::optional<std::vector<std::string>> expand_host_list(std::string_view part, std::size_t most) {
  constexpr std::size_t longest_name = 255;
  if (part.find_first_of("*?") != part.npos) return std::nullopt;
  std::vector<std::string> names(1);
  while (!part.empty()) {
    const std::string_view plain = part.substr(0, part.find('['));
    if (names.front().size() + plain.size() > longest_name) return std::nullopt;
    for (std::string& name : names) name += plain;
    part.remove_prefix(plain.size());
    if (part.empty()) break;
    const std::size_t closing = part.find(']');
    if (closing == part.npos) return std::nullopt;
    const auto numbers = expand_ranges(part.substr(1, closing - 1), most / names.size());
    if (!numbers) return std::nullopt;
    for (const std::string& stem : std::exchange(names, {})) {
      for (const std::string& number : *numbers) names.push_back(stem + number);
    }
    part.remove_prefix(closing + 1);
  }
  return names;
}

std::string format_ordered_host_list(std::span<const std::string> names) {
  std::vector<std::string> parts;
  for (auto first = names.begin(); first != names.end();) {
    // A name with a GUID's form is no stem and number.
    const auto ends_run = [](const std::string& a, const std::string& b) {
      return !in_natural_order(a, b) || a.starts_with("0x") || b.starts_with("0x");
    };
    const auto last = std::adjacent_find(first, names.end(), ends_run);
    const auto end = last == names.end() ? last : last + 1;
    parts.push_back(format_host_list({first, end}));
    first = end;
  }
  return fmt::format("{}", fmt::join(parts, ","));
}

std::vector<std::string_view> split_host_list(std::string_view list) {
  std::vector<std::string_view> parts;
  bool in_brackets = false;
  std::size_t begin = 0;
  for (std::size_t at = 0; at <= list.size(); ++at) {
    if (at == list.size() || (list[at] == ',' && !in_brackets)) {
      if (at > begin) parts.push_back(list.substr(begin, at - begin));
      begin = at + 1;
    } else if (list[at] == '[' || list[at] == ']') {
      in_brackets = list[at] == '[';
    }
  }
  return parts;
}

bool is_pattern(std::string_view text) { return text.find_first_of("*?[") != text.npos; }

bool fits_pattern(std::string_view pattern, std::string_view name) {
  const std::string_view plain = pattern.substr(0, pattern.find_first_of("*?["));
  if (!name.starts_with(plain)) return false;
  pattern.remove_prefix(plain.size());
  // All ways through the name are followed at once, so no pattern takes long.
  std::vector<bool> reached(name.size() + 1);
  reached[plain.size()] = true;
  while (!pattern.empty() && std::ranges::count(reached, true) > 0) {
    const auto closing = pattern[0] == '[' ? pattern.find(']') : pattern.npos;
    const std::string_view element = pattern.substr(0, closing == pattern.npos ? 1 : closing + 1);
    std::vector<bool> next(reached.size());
    for (std::size_t from = 0; from < reached.size(); ++from) {
      if (reached[from]) mark_ends(element, name, from, next);
    }
    reached = std::move(next);
    pattern.remove_prefix(element.size());
  }
  return reached.back();
}

std::string format_host_list(std::vector<std::string> names) {
  std::ranges::sort(names, in_natural_order);
  names.erase(std::unique(names.begin(), names.end()), names.end());
  const std::vector<NumberedName> all(names.begin(), names.end());
  std::vector<std::string> parts;
  for (std::size_t first = 0, end = 1; first < all.size(); first = end++) {
    while (end < all.size() && all[end].stem == all[first].stem && !all[first].digits.empty() &&
           !all[end].digits.empty())
      ++end;
    const auto alike = std::span(all).subspan(first, end - first);
    parts.push_back(alike.size() == 1
                        ? names[first]
                        : fmt::format("{}[{}]", all[first].stem, format_ranges(alike)));
  }
  return fmt::format("{}", fmt::join(parts, ","));
}

}  // namespace weft
