#include "config/cache_files.hpp"

#include "core/base/text.hpp"

namespace weft {
namespace {

/// Passes the numbers on each line to `take`, which returns what is wrong with them, if anything.
template <std::size_t count, class Take>
void read_lines(const SourceText& text, std::string_view form, Diagnostics& diagnostics,
                Take take) {
  for (const std::string_view line : text.lines()) {
    const auto words = split(without_comment(line), " \t:");
    if (words.empty()) continue;
    std::array<std::uint64_t, count> numbers{};
    bool sound = words.size() == count;
    for (std::size_t i = 0; sound && i < count; ++i) {
      const auto number = parse_number(words[i]);
      sound = number.has_value();
      numbers[i] = number.value_or(0);
    }
    const std::string fault =
        sound && numbers[0] != 0 ? take(numbers) : fmt::format("expected {}", form);
    if (fault.empty()) continue;
    SourceLocation where = text.locate(words[0]);
    where.excerpt.clear();
    diagnostics.warning(std::move(where), fault + "; the line is ignored");
  }
}

}  // namespace

LidBook parse_guid2lid(const SourceText& text, Diagnostics& diagnostics) {
  LidBook book;
  read_lines<3>(text, "a port GUID, its first LID and its last", diagnostics,
                [&](const auto& numbers) -> std::string {
                  const auto [guid, first, last] = numbers;
                  const std::uint64_t size = last - first + 1;
                  if (first == 0 || first > last || last > raw(last_unicast_lid))
                    return "the LIDs must be a range within 0x0001 to 0xbfff";
                  if (!std::has_single_bit(size) || size > 128 || first % size != 0)
                    return "the LIDs must be an aligned range of 1, 2, 4 … 128";
                  const LidRange range{static_cast<Lid>(first),
                                       static_cast<std::uint8_t>(std::countr_zero(size))};
                  const bool agrees = book.emplace(Guid{guid}, range).first->second == range;
                  return agrees ? "" : "an earlier line gives this GUID other LIDs";
                });
  return book;
}

std::string format_guid2lid(const LidBook& book) {
  std::string text;
  for (const auto& [guid, range] : book)
    text += fmt::format("{} 0x{:04x} 0x{:04x}\n\n", guid, raw(range.base), raw(range.last()));
  return text;
}

PortKeys parse_guid2mkey(const SourceText& text, Diagnostics& diagnostics) {
  PortKeys keys;
  read_lines<2>(text, "a port GUID and its M_Key", diagnostics, [&](const auto& numbers) {
    const bool agrees = keys.emplace(Guid{numbers[0]}, numbers[1]).first->second == numbers[1];
    return std::string(agrees ? "" : "an earlier line gives this GUID another key");
  });
  return keys;
}

std::string format_guid2mkey(const PortKeys& keys) {
  std::string text;
  for (const auto& [guid, key] : std::map(keys.begin(), keys.end()))
    text += fmt::format("{} 0x{:016x}\n\n", guid, key);
  return text;
}

Neighbors parse_neighbors(const SourceText& text, Diagnostics& diagnostics) {
  Neighbors neighbors;
  read_lines<4>(text, "two ports, each as GUID:NUMBER", diagnostics,
                [&](const auto& numbers) -> std::string {
                  if (numbers[1] > 254 || numbers[3] > 254) return "port numbers end at 254";
                  const PortId near{Guid{numbers[0]}, static_cast<PortNumber>(numbers[1])};
                  const PortId far{Guid{numbers[2]}, static_cast<PortNumber>(numbers[3])};
                  const bool agrees = neighbors.emplace(near, far).first->second == far;
                  return agrees ? "" : "an earlier line gives this port another neighbour";
                });
  return neighbors;
}

std::string format_neighbors(const Neighbors& neighbors) {
  std::string text;
  for (const auto& [near, far] : neighbors)
    text += fmt::format("{}:{} {}:{}\n\n", near.guid, near.number, far.guid, far.number);
  return text;
}

std::optional<std::uint64_t> parse_routing_digest(const SourceText& text,
                                                  Diagnostics& diagnostics) {
  const auto words = split(text.text(), " \t\n");
  if (words.size() == 4 && words[0] == "weft-routing" && words[1] == "1" &&
      words[2] == "settings") {
    if (const auto digest = parse_number(words[3])) return digest;
  }
  diagnostics.warning({.file = text.name()}, "not a weft-routing file of version 1; it is ignored");
  return std::nullopt;
}

std::string format_routing_digest(std::uint64_t digest) {
  return fmt::format("weft-routing 1\nsettings 0x{:x}\n", digest);
}

bool parse_partitions_note(const SourceText& text, Diagnostics& diagnostics) {
  const auto words = split(text.text(), " \t\n");
  if (words.size() == 4 && words[0] == "weft-partitions" && words[1] == "1" &&
      words[2] == "in_force" && (words[3] == "yes" || words[3] == "no"))
    return words[3] == "yes";
  diagnostics.warning({.file = text.name()},
                      "not a weft-partitions file of version 1; it is ignored");
  return false;
}

std::string format_partitions_note(bool are_in_force) {
  return fmt::format("weft-partitions 1\nin_force {}\n", are_in_force ? "yes" : "no");
}

bool parse_aside(const SourceText& source, Diagnostics& diagnostics) {
  const auto says = [words = split(source.text(), " \t\n")](bool aside) {
    const std::string text = format_aside(aside);
    return words == split(text, " \n");
  };
  if (!says(true) && !says(false)) {
    diagnostics.warning({.file = source.name()},
                        "not a weft-aside file of version 1; this SM takes part in the election");
  }
  return says(true);
}

std::string format_aside(bool aside) {
  return fmt::format("weft-aside 1\n{}\n", aside ? "yes" : "no");
}

}  // namespace weft
