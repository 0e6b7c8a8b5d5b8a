#include "config/qos_values.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "core/base/text.hpp"

namespace weft {
namespace {

bool is_blank_or_unset(std::string_view text) {
  return text.empty() || equal_ignoring_case(text, unset_value);
}

/// The entries between commas. Empty ones are kept, as dropping one would shift those after it.
std::vector<std::string_view> entries(const Assignment& given, std::size_t most) {
  std::vector<std::string_view> found;
  for (std::string_view rest = given.text; !rest.empty();) {
    const std::size_t end = std::min(rest.find(','), rest.size());
    const std::string_view entry = trimmed(rest.substr(0, end));
    if (found.size() == most) {
      given.refuse(entry, fmt::format("the list must have 1 to {} entries", most));
      break;
    }
    found.push_back(entry);
    rest.remove_prefix(std::min(end + 1, rest.size()));
  }
  return found;
}

VlArbEntry read_arbitration_entry(const Assignment& given, std::string_view entry) {
  const std::size_t colon = entry.find(':');
  if (colon == std::string_view::npos) {
    given.refuse(entry,
                 "an entry must be VL:WEIGHT, with a VL of 0 to 14 and a weight of 0 to 255");
    return {};
  }
  const std::string_view vl_word = trimmed(entry.substr(0, colon));
  const auto weight = Range{0, 255}.read(given, trimmed(entry.substr(colon + 1)), "a weight");
  // VL15 takes no part in arbitration, but lists that are padded with `15:0` are harmless.
  if (weight == 0U && parse_number(vl_word) == raw(drop_vl)) return {};
  const auto vl = Range{0, 14}.read(given, vl_word, "a VL");
  return {static_cast<Vl>(vl.value_or(0)), static_cast<std::uint8_t>(weight.value_or(0))};
}

std::string show_arbitration(const VlArbTable& table) {
  std::size_t used = table.size();
  while (used > 1 && table[used - 1] == VlArbEntry{}) --used;
  std::string shown;
  for (std::size_t i = 0; i < used; ++i) {
    shown += fmt::format("{}{}:{}", i == 0 ? "" : ",", table[i].vl, table[i].weight);
  }
  return shown;
}

std::string show_sl2vl(const Sl2VlMap& map) {
  std::string shown;
  for (std::uint8_t sl = 0; sl < sl_count; ++sl) {
    shown += fmt::format("{}{}", sl == 0 ? "" : ",", map[Sl{sl}]);
  }
  return shown;
}

}  // namespace

Value high_limit_value(std::optional<std::uint8_t>& member) {
  const auto read = [&member](const Assignment& given) {
    member.reset();
    if (given.text == "-1" || is_blank_or_unset(given.text)) return;
    if (const auto limit = Range{0, 255}.read(given, given.text)) member = *limit;
  };
  return {read, [&member] { return std::to_string(member ? *member : -1); }, "0 to 255, or -1"};
}

Value arbitration_value(std::optional<VlArbTable>& member) {
  const auto read = [&member](const Assignment& given) {
    member.reset();
    if (is_blank_or_unset(given.text)) return;
    VlArbTable& table = member.emplace();
    std::ranges::transform(entries(given, table.size()), table.begin(),
                           [&](auto entry) { return read_arbitration_entry(given, entry); });
  };
  const auto show = [&member] {
    return member ? show_arbitration(*member) : std::string(unset_value);
  };
  return {read, show, "up to 64 of VL:WEIGHT, with commas"};
}

Value sl2vl_value(std::optional<Sl2VlMap>& member) {
  const auto read = [&member](const Assignment& given) {
    member.reset();
    if (is_blank_or_unset(given.text)) return;
    Sl2VlMap& map = member.emplace();
    std::uint8_t sl = 0;
    for (const std::string_view entry : entries(given, sl_count)) {
      map.set(Sl{sl++}, static_cast<Vl>(Range{0, 15}.read(given, entry, "a VL").value_or(0)));
    }
  };
  const auto show = [&member] { return member ? show_sl2vl(*member) : std::string(unset_value); };
  return {read, show, "up to 16 VLs, with commas"};
}

Value max_vls_value() {
  const auto read = [](const Assignment& given) {
    if (is_blank_or_unset(given.text) || parse_number(given.text) == 0U) return;
    given.warn(given.text, "this key has no effect, in OpenSM either",
               "limit the VLs with max_op_vls: 1 to 5 for 1, 2, 4, 8 or 15 data VLs");
  };
  return {read, [] { return "0"; }, {}, Support::needless};
}

Value stall_count_value(std::uint8_t& member) {
  Value value = number(member, {0, 7}, 2);
  value.read = [read = value.read](const Assignment& given) {
    read(given);
    if (parse_number(given.text) != 0U) return;
    given.warn(given.text, "the specification leaves a stall count of 0 undefined", "use 1 to 7");
  };
  return value;
}

}  // namespace weft
