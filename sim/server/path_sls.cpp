#include "sim/server/path_sls.hpp"

#include <algorithm>
#include <array>
#include <stdexcept>

#include "core/base/text.hpp"

namespace weft::sim {

PathSls parse_path_sls(const SourceText& source) {
  PathSls table;
  for (const std::string_view line : source.lines()) {
    const auto words = split(without_comment(line));
    if (words.empty()) continue;
    std::array<std::optional<std::uint64_t>, 3> numbers;
    if (words.size() == numbers.size())
      std::ranges::transform(words, numbers.begin(), parse_number);
    const auto& [guid, lid, sl] = numbers;
    if (!guid || !lid || !sl || *lid > raw(last_unicast_lid) || *sl >= sl_count) {
      throw std::invalid_argument(source.locate(words.front()).brief() +
                                  ": a line has a node GUID, a unicast LID and an SL from 0 to 15");
    }
    table[{Guid{*guid}, static_cast<Lid>(*lid)}] |= 1U << *sl;
  }
  return table;
}

}  // namespace weft::sim
