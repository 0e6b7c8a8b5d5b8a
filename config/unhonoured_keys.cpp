#include "config/unhonoured_keys.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <utility>

#include "config/options_file.hpp"
#include "core/base/text.hpp"

namespace weft {
namespace {

/// The features whose loss hosts can notice, each with the beginnings of its keys.
constexpr std::array<std::pair<std::string_view, std::string_view>, 7> vendors_features{{
    {"adaptive routing", "ar_ adv_routing_ enable_ar_ cache_ar_ hbf_"},
    {"self-healing routes (SHIELD)", "shield_ pfrn_ fast_recovery_"},
    {"SHARP", "sharp_"},
    {"virtual ports", "virt_ enable_virt_"},
    {"the vendor's congestion control", "mlnx_congestion_ ppcc_"},
    {"the vendor's rate limits", "enhanced_qos_"},
    {"health monitoring", "hm_"},
}};

bool is_off(std::string_view value) {
  const bool is_zero = value.find_first_not_of("0xX") == std::string_view::npos;
  return is_zero || value == "-1" || parse_boolean(value) == false ||
         equal_ignoring_case(value, unset_value) || equal_ignoring_case(value, "none");
}

bool means_the_same(std::string_view value, std::string_view initial) {
  return value == initial || is_default_path(value, initial) ||
         (parse_number(value) && parse_number(value) == parse_number(initial)) ||
         (parse_boolean(value) && parse_boolean(value) == parse_boolean(initial));
}

}  // namespace

std::vector<std::string> keys_not_honoured(const Options& options) {
  std::vector<std::string> keys;
  for (const auto& [key, values] : options.other_keys) {
    const Option* known = default_options().find_key(key);
    const bool is_harmless =
        known != nullptr && (known->value.support != Support::not_honoured ||
                             means_the_same(values.back(), known->value.show()));
    if (!is_harmless && !is_off(values.back())) keys.push_back(key);
  }
  return keys;
}

void warn_of_unhonoured(std::span<const std::string> keys, const SourceLocation& where,
                        Diagnostics& diagnostics) {
  if (keys.empty()) return;
  if (keys.size() <= most_keys_named)
    return diagnostics.warning(where, fmt::format("not honoured: {}", fmt::join(keys, ", ")));
  std::string features;
  std::size_t others = keys.size();
  for (const auto& [feature, beginnings] : vendors_features) {
    std::size_t count = 0;
    for (const std::string_view beginning : split(beginnings)) {
      count += std::ranges::count_if(
          keys, [beginning](const std::string& key) { return key.starts_with(beginning); });
    }
    if (count > 0) features += fmt::format("{}, ", feature);
    others -= count;
  }
  diagnostics.warning(where,
                      fmt::format("not honoured: {}{}{}", features, features.empty() ? "" : "and ",
                                  counted(others, features.empty() ? "option" : "other option")),
                      "weftd --check-config lists them");
}

}  // namespace weft
