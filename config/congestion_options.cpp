#include "config/congestion_options.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "core/base/text.hpp"

namespace weft {
namespace {

bool gives_no_value(std::string_view text) {
  return text.empty() || equal_ignoring_case(text, unset_value);
}

Value port_mask_value(std::array<std::uint8_t, 32>& member) {
  const auto read = [&member](const Assignment& given) {
    std::string_view digits = gives_no_value(given.text) ? "0" : given.text;
    if (equal_ignoring_case(digits.substr(0, 2), "0x")) digits.remove_prefix(2);
    if (digits.empty() || digits.size() > 2 * member.size() ||
        digits.find_first_not_of("0123456789abcdefABCDEF") != std::string_view::npos)
      return given.refuse(given.text, "the value must be 1 to 64 hexadecimal digits");
    member = {};
    for (std::size_t place = 0; place < digits.size(); ++place) {
      const auto digit = parse_number(fmt::format("0x{}", digits[digits.size() - 1 - place]));
      member[member.size() - 1 - place / 2] |= *digit << 4 * (place % 2);
    }
  };
  const auto show = [&member] {
    const std::string digits = fmt::format("{:02x}", fmt::join(member, ""));
    return "0x" + digits.substr(std::min(digits.find_first_not_of('0'), digits.size() - 1));
  };
  return {read, show, "a bit for each port, in hexadecimal"};
}

std::optional<std::uint16_t> read_delay(const Assignment& given, std::string_view word) {
  const std::size_t colon = word.find(':');
  if (colon == std::string_view::npos) {
    given.refuse(word, "a delay must be SHIFT:MULTIPLIER");
    return std::nullopt;
  }
  const auto shift = Range{0, 3}.read(given, trimmed(word.substr(0, colon)), "a shift");
  const auto factor = Range{0, 0x3fff}.read(given, trimmed(word.substr(colon + 1)), "a multiplier");
  if (!shift || !factor) return std::nullopt;
  return *shift << 14 | *factor;
}

std::string show_delay(std::uint16_t delay) {
  return fmt::format("{}:{}", delay >> 14, delay & 0x3fff);
}

Value delay_value(std::uint16_t& member) {
  const auto read = [&member](const Assignment& given) {
    member = gives_no_value(given.text) ? 0 : read_delay(given, given.text).value_or(member);
  };
  return {read, [&member] { return show_delay(member); }, "SHIFT:MULTIPLIER"};
}

Value delay_table_value(std::vector<std::uint16_t>& member) {
  const auto read = [&member](const Assignment& given) {
    std::vector<std::uint16_t> table;
    for (const std::string_view entry : split(gives_no_value(given.text) ? "" : given.text, ",")) {
      if (table.size() == CongestionSettings::most_table_entries) {
        given.warn(entry, fmt::format("only the first {} entries are used", table.size()));
        break;
      }
      const auto delay = read_delay(given, trimmed(entry));
      if (!delay) return;
      table.push_back(*delay);
    }
    if (table.size() == 1 && table.front() != 0)
      given.warn(given.text, "a table of one entry counts as none, in OpenSM too");
    member = std::move(table);
  };
  const auto show = [&member] {
    std::string shown;
    for (const std::uint16_t delay : member)
      shown += (shown.empty() ? "" : ",") + show_delay(delay);
    return member.empty() ? std::string(unset_value) : shown;
  };
  return {read, show, "up to 128 of SHIFT:MULTIPLIER, with commas"};
}

Value by_sl_value(CongestionSettings::BySl& member, std::uint16_t most) {
  const auto read = [&member, most](const Assignment& given) {
    if (gives_no_value(given.text)) return;
    const auto words = split(given.text);
    if (words.size() != 2) return given.refuse(given.text, "the value must be an SL and a number");
    const auto sl = Range{0, sl_count - 1}.read(given, words[0], "the SL");
    const auto value = Range{0, most}.read(given, words[1]);
    if (sl && value) member[*sl] = *value;
  };
  const auto show = [&member] {
    std::string shown;
    for (unsigned sl = 0; sl < sl_count; ++sl) {
      if (member[sl] != 0)
        shown += fmt::format("{}{} {}", shown.empty() ? "" : "\n", sl, member[sl]);
    }
    return shown.empty() ? "0 0" : shown;
  };
  return {.read = read,
          .show = show,
          .allowed = fmt::format("an SL, then 0 to {}; a line for each SL", most),
          .repeats = true};
}

}  // namespace

OptionSection congestion_section(CongestionSettings& to) {
  const std::string sw = "cc_sw_cong_setting_";
  const std::string ca = "cc_ca_cong_setting_";
  return {
      "Congestion control",
      {{"congestion_control",
        boolean(to.enabled),
        "Program the cc_ options. Their effect on current adapters is unconfirmed.",
        {"congestion_control"}},
       {"cc_key",
        secret(number(to.key, {}, 16)),
        "The CC_Key that devices have. Weft does not set it.",
        {"cc_key", 0, "KEY"}},
       {"cc_max_outstanding_mads", number(to.max_outstanding_mads, {0, 0xffff'ffff}),
        "The most of these MADs in flight."},
       {sw + "control_map", number(to.switch_control_map, {0, 0xffff'ffff}, 1),
        "What switches take: 1 victim mask, 2 credit mask, 4 threshold and packet size, 8 credit "
        "starvation, 16 marking rate."},
       {sw + "victim_mask", port_mask_value(to.victim_mask),
        "The ports that mark packets even when the congestion lies further on."},
       {sw + "credit_mask", port_mask_value(to.credit_mask), "The ports that hold back credits."},
       {sw + "threshold", number(to.threshold, {0, 15}, 2),
        "How soon packets are marked: 0 never, 15 soonest."},
       {sw + "packet_size", number(to.packet_size, {0, 255}),
        "Packets of fewer credits than this are not marked."},
       {sw + "credit_starvation_threshold", number(to.starvation_threshold, {0, 15}, 2),
        "How soon credits are held back: 0 never, 15 soonest."},
       {sw + "credit_starvation_return_delay", delay_value(to.starvation_return_delay),
        "For how long they are held back."},
       {sw + "marking_rate", number(to.marking_rate, {0, 0xffff}),
        "The packets that pass unmarked between two marks, on average."},
       {ca + "port_control", number(to.port_control, {0, 0xffff}, 4),
        "Whether adapters slow a whole SL (1) or one queue pair (0)."},
       {ca + "control_map", number(to.adapter_control_map, {0, 0xffff}, 4),
        "A bit for each SL whose next four settings adapters take."},
       {ca + "ccti_timer", by_sl_value(to.timers, 0xffff),
        "The time after which the index into the table falls by one."},
       {ca + "ccti_increase", by_sl_value(to.increases, 255),
        "What each congestion notice adds to the index."},
       {ca + "trigger_threshold", by_sl_value(to.trigger_thresholds, 255),
        "The index at which an adapter logs an event."},
       {ca + "ccti_min", by_sl_value(to.minimums, 255), "The least index."},
       {"cc_cct", delay_table_value(to.table), "The delay between packets for each index."}}};
}

}  // namespace weft
