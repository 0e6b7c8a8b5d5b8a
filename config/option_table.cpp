#include "config/option_table.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "config/option_sections.hpp"
#include "core/base/text.hpp"

namespace weft {

std::string Flag::usage() const {
  return fmt::format("{}--{}{}{}", letter == 0 ? "" : fmt::format("-{}, ", letter), name,
                     argument.empty() ? "" : " ", argument);
}

OptionTable::OptionTable(Options& options) : sections_(honoured_sections(options)) {
  std::ranges::move(unhonoured_sections(options), std::back_inserter(sections_));
  for (const OptionSection& section : sections_) {
    for (const Option& option : section.options) all_.push_back(&option);
  }
}

const Option* OptionTable::find_key(std::string_view key) const {
  const auto found = std::ranges::find_if(
      all_, [key](const Option* option) { return equal_ignoring_case(option->key, key); });
  return key.empty() || found == all_.end() ? nullptr : *found;
}

const Option* OptionTable::find_flag(std::string_view name) const {
  const auto found =
      std::ranges::find(all_, name, [](const Option* option) { return option->flag.name; });
  return name.empty() || found == all_.end() ? nullptr : *found;
}

const OptionTable& default_options() {
  static Options options;
  static const OptionTable table(options);
  return table;
}

}  // namespace weft
