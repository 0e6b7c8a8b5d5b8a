#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "config/option_value.hpp"
#include "core/fabric/topology/rate.hpp"

namespace weft {

/// The place of a word among the known ones, in any letter case.
std::optional<std::size_t> find_word(std::string_view word,
                                     std::span<const std::string_view> known);

/// The hint for a word that is not known: the one that it resembles, else all of them.
std::string suggest_word(std::string_view word, std::span<const std::string_view> known);

/// A word of the input in quotes for a message, cut short if it is long.
std::string quoted_word(std::string_view word);

/// The codes of the specification. They refuse any other value, saying what the codes mean.
std::optional<Mtu> read_mtu_code(const Assignment& given);
std::optional<Rate> read_rate_code(const Assignment& given);

}  // namespace weft
