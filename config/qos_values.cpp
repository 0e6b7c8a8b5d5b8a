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

std::optional<SlPercent> read_sl_percent(const Assignment& given, std::string_view entry,
                                         unsigned most) {
  const std::size_t colon = entry.find(':');
  if (colon == std::string_view::npos) {
    given.refuse(entry, "an entry must be SL:PERCENT, such as 1:70");
    return std::nullopt;
  }
  std::string_view amount = trimmed(entry.substr(colon + 1));
  if (amount.ends_with('%')) amount = trimmed(amount.substr(0, amount.size() - 1));
  // Nobody writes a percentage in octal.
  while (amount.size() > 1 && amount[0] == '0' && amount[1] != 'x') amount.remove_prefix(1);
  const auto sl = Range{0, sl_count - 1}.read(given, trimmed(entry.substr(0, colon)), "an SL");
  const auto percent = Range{1, most}.read(given, amount, "a percentage");
  if (!sl || !percent) return std::nullopt;
  return SlPercent{static_cast<Sl>(*sl), static_cast<std::uint8_t>(*percent)};
}

std::string show_sl_percent(SlPercent entry) {
  return fmt::format("{}:{}", entry.sl, entry.percent);
}

/// Says what is wrong with the keys of shares, once for each key.
class ShareKeyChecker {
 public:
  ShareKeyChecker(const QosSettings& qos, const std::map<std::string, SourceLocation>& lines,
                  Diagnostics& diagnostics)
      : common_(qos.common), lines_(lines), diagnostics_(diagnostics) {}

  void check(const QosKeys& own, const std::string& prefix) {
    if (own.has_tables() && own.has_shares()) {
      const std::string table = prefix + table_key_of(own);
      refuse(prefix + (own.shares ? "shares" : "low_latency"),
             fmt::format("Weft works out the tables from this, so {} (line {}) cannot be set too",
                         table, line_of(table).line),
             "remove one of them");
    } else if (own.has_shares()) {
      check_sum(own, prefix);
    } else if (own.has_tables() && common_.has_shares() &&
               !(own.sl2vl && own.vlarb_high && own.vlarb_low)) {
      refuse(
          prefix + table_key_of(own),
          fmt::format(
              "this takes the class out of {}, and leaves its other tables at their defaults",
              common_.shares ? "qos_shares" : "qos_low_latency"),
          fmt::format("set {0}shares, or all of {0}sl2vl, {0}vlarb_high and {0}vlarb_low", prefix));
    }
  }

 private:
  static const char* table_key_of(const QosKeys& keys) {
    if (keys.vlarb_low) return "vlarb_low";
    if (keys.vlarb_high) return "vlarb_high";
    return keys.sl2vl ? "sl2vl" : "high_limit";
  }

  void check_sum(const QosKeys& own, const std::string& prefix) {
    const auto shares = own.shares.value_or(common_.shares.value_or(std::vector<SlPercent>()));
    const auto first = own.low_latency ? own.low_latency : common_.low_latency;
    const std::string key = prefix + (own.shares ? "shares" : "low_latency");
    if (first && std::ranges::count(shares, first->sl, &SlPercent::sl) != 0) {
      return refuse(key, fmt::format("SL {} has a share, and is the low-latency SL too", first->sl),
                    "shares divide what the low-latency SL leaves; give it none");
    }
    unsigned sum = 0;
    for (const SlPercent& share : shares) sum += share.percent;
    const bool names_zero = ShareRequest{shares, first}.names(Sl{0});
    if (sum > 100 || (names_zero && sum < 100)) {
      refuse(key, fmt::format("the shares add up to {}%, not 100%", sum));
    } else if (!names_zero && sum == 100) {
      refuse(key,
             "the shares leave nothing for SL 0, which hosts use unless they are told otherwise",
             "SL 0 gets what the others leave of 100%");
    }
  }

  SourceLocation line_of(const std::string& key) const {
    const auto found = lines_.find(key);
    return found == lines_.end() ? SourceLocation{} : found->second;
  }
  void refuse(const std::string& key, std::string_view cause, std::string hint = {}) {
    diagnostics_.error(line_of(key), fmt::format("{}: {}", key, cause), std::move(hint));
  }

  const QosKeys& common_;
  const std::map<std::string, SourceLocation>& lines_;
  Diagnostics& diagnostics_;
};

}  // namespace

Value shares_value(std::optional<std::vector<SlPercent>>& member) {
  const auto read = [&member](const Assignment& given) {
    member.reset();
    if (is_blank_or_unset(given.text)) return;
    auto& shares = member.emplace();
    for (const std::string_view entry : entries(given, sl_count)) {
      const auto share = read_sl_percent(given, entry, 100);
      if (share && std::ranges::count(shares, share->sl, &SlPercent::sl) != 0) {
        given.refuse(entry, fmt::format("SL {} is named twice", share->sl));
      } else if (share) {
        shares.push_back(*share);
      }
    }
  };
  const auto show = [&member] {
    if (!member) return std::string(unset_value);
    std::string shown;
    for (const SlPercent share : *member)
      shown += (shown.empty() ? "" : ",") + show_sl_percent(share);
    return shown;
  };
  return own({read, show, "SL:PERCENT, with commas"});
}

Value low_latency_value(std::optional<SlPercent>& member) {
  const auto read = [&member](const Assignment& given) {
    member = is_blank_or_unset(given.text) ? std::nullopt : read_sl_percent(given, given.text, 99);
  };
  const auto show = [&member] {
    return member ? show_sl_percent(*member) : std::string(unset_value);
  };
  return own({read, show, "SL:PERCENT"});
}

void check_share_keys(const QosSettings& qos, const std::map<std::string, SourceLocation>& lines,
                      Diagnostics& diagnostics) {
  ShareKeyChecker checker(qos, lines, diagnostics);
  checker.check(qos.common, "qos_");
  for (std::size_t index = 0; index < qos.classes.size(); ++index)
    checker.check(qos.classes[index], std::string(key_prefix(static_cast<PortClass>(index))));
}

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
    given.warn(given.text, "this option has no effect, in OpenSM either",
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
