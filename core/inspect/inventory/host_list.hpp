#pragma once

// Globs, and Slurm's notation for lists of names: `gpu[01-04,07],login*`.

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace weft {

/// The parts of a list between the commas that are outside brackets.
std::vector<std::string_view> split_host_list(std::string_view list);

/// Whether the text has `*`, `?` or `[`.
bool is_pattern(std::string_view text);

/// Whether a name fits one part of a list. Brackets hold numbers and ranges, which have as many
/// digits as their first number or more, or else letters and ranges of letters.
bool fits_pattern(std::string_view pattern, std::string_view name);

/// The shortest usual list of these names, in natural order.
std::string format_host_list(std::vector<std::string> names);
/// A list of these names that keeps their order.
std::string format_ordered_host_list(std::span<const std::string> names);

/// The names of one part of a list, in its order. Nothing if it is a glob, its brackets hold other
/// than rising ranges of numbers, or it stands for more than `most` names.
std::optional<std::vector<std::string>> expand_host_list(std::string_view part, std::size_t most);

}  // namespace weft
