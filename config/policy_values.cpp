#include "config/policy_values.hpp"

#include <algorithm>

#include "config/vocabulary.hpp"
#include "core/base/text.hpp"

namespace weft {

void PolicyValues::error(std::string_view at, std::string cause, std::string hint) const {
  diagnostics_.error(locate(at), std::move(cause), std::move(hint));
}

void PolicyValues::warn(std::string_view at, std::string cause, std::string hint) const {
  diagnostics_.warning(locate(at), std::move(cause), std::move(hint));
}

void PolicyValues::read_fields(const PolicyNode& block, std::initializer_list<Field> fields) const {
  std::vector<std::string_view> keywords(fields.size());
  std::ranges::transform(fields, keywords.begin(), &Field::keyword);
  std::vector<bool> seen(fields.size());
  for (const PolicyNode& line : block.children) {
    if (hopeless()) return;
    const auto index = find_word(line.keyword, keywords);
    if (!index) {
      error(line.keyword, fmt::format("a {} has no {}", block.keyword, quoted_word(line.keyword)),
            suggest_word(line.keyword, keywords));
      continue;
    }
    const Field& field = std::data(fields)[*index];
    if (seen[*index] && field.count != Field::repeats) {
      error(line.keyword, fmt::format("this {} has a second {}", block.keyword, field.keyword));
    } else if (!line.criterion.empty()) {
      error(line.criterion, fmt::format("expected ':' behind {}", field.keyword));
    } else if (line.value.empty() && field.keyword != "use") {
      error(line.keyword, fmt::format("{} has no value", field.keyword));
    } else {
      field.read(line);
    }
    seen[*index] = true;
  }
  for (const Field& field : fields) {
    if (field.count == Field::required && !seen[&field - fields.begin()])
      error(block.keyword, fmt::format("this {} has no {}", block.keyword, field.keyword));
  }
}

Assignment PolicyValues::given(const PolicyNode& line) const {
  return {line.keyword, line.value, &source_, false, diagnostics_};
}

std::optional<std::uint64_t> PolicyValues::number(const PolicyNode& line,
                                                  std::uint64_t most) const {
  return Range{0, most}.read(given(line), line.value);
}

std::optional<NumberRange> PolicyValues::range(std::string_view name, std::string_view item,
                                               std::uint64_t most) const {
  if (hopeless()) return std::nullopt;
  const Assignment whole{name, item, &source_, false, diagnostics_};
  const std::size_t dash = item.find('-', 1);
  const auto first = Range{0, most}.read(whole, trimmed(item.substr(0, dash)));
  const auto last = !first || dash == std::string_view::npos
                        ? first
                        : Range{0, most}.read(whole, trimmed(item.substr(dash + 1)));
  if (!last) return std::nullopt;
  return NumberRange{std::min(*first, *last), std::max(*first, *last)};
}

std::vector<NumberRange> PolicyValues::ranges(std::string_view name, Items items,
                                              std::uint64_t most) const {
  std::vector<NumberRange> found;
  for (const std::string_view item : items) {
    if (const auto numbers = range(name, item, most)) found.push_back(*numbers);
  }
  return found;
}

std::vector<NumberRange> PolicyValues::pkeys(Items items) const {
  std::vector<NumberRange> found;
  for (const std::string_view item : items) {
    const auto keys = range("pkey", item, 0xffff);
    if (!keys) continue;
    found.push_back({keys->first & raw(default_pkey), keys->last & raw(default_pkey)});
    if (found.back().first <= found.back().last) continue;
    found.pop_back();
    error(item, "pkey: without the membership bit, this range ends before it begins",
          "write both ends with the bit 0x8000, or both without");
  }
  return found;
}

std::vector<PortGroup::Guids> PolicyValues::guids(std::string_view name, Items items) const {
  std::vector<PortGroup::Guids> found;
  for (const std::string_view item : items) {
    if (const auto numbers = range(name, item, Range{}.most))
      found.push_back({*numbers, offset_of(item)});
  }
  return found;
}

}  // namespace weft
