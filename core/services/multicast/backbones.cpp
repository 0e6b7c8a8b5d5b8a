#include "core/services/multicast/backbones.hpp"

#include "core/base/text.hpp"

namespace weft {
namespace {

constexpr std::string_view backbones_heading = "weft-multicast-trees";

/// Reads `tree SL NUMBER ROOT`, which becomes `current`, or `switch GUID PORT`.
bool read_backbone_line(std::span<const std::string_view> words, StoredBackbones& backbones,
                        StoredBackbone*& current) {
  std::vector<std::uint64_t> numbers;
  for (const std::string_view word : words.subspan(1)) {
    const auto number = parse_number(word);
    if (!number) return false;
    numbers.push_back(*number);
  }
  if (words[0] == "tree" && numbers.size() == 3 && numbers[0] < sl_count && numbers[1] <= 255) {
    current = &backbones[{static_cast<Sl>(numbers[0]), static_cast<unsigned>(numbers[1])}];
    current->root = Guid{numbers[2]};
    return true;
  }
  if (words[0] != "switch" || numbers.size() != 2 || numbers[1] > 255 || current == nullptr)
    return false;
  current->up[Guid{numbers[0]}] = static_cast<PortNumber>(numbers[1]);
  return true;
}

}  // namespace

StoredBackbones parse_backbones(const SourceText& text, Diagnostics& diagnostics) {
  StoredBackbones backbones;
  StoredBackbone* current = nullptr;
  bool has_heading = false;
  for (const std::string_view line : text.lines()) {
    const auto words = split(without_comment(line));
    if (words.empty()) continue;
    const bool is_heading = !std::exchange(has_heading, true);
    if (is_heading ? words == std::vector<std::string_view>{backbones_heading, "1"}
                   : read_backbone_line(words, backbones, current))
      continue;
    diagnostics.warning(
        text.locate(words[0]),
        fmt::format("{}, so multicast trees are chosen afresh",
                    is_heading ? "this is not a weft-multicast-trees file of version 1"
                               : "this is neither 'tree SL NUMBER GUID' nor 'switch GUID PORT'"));
    return {};
  }
  return backbones;
}

std::string format_backbones(const StoredBackbones& backbones) {
  std::string text = fmt::format("{} 1\n", backbones_heading);
  for (const auto& [key, backbone] : backbones) {
    text += fmt::format("tree {} {} {}\n", raw(key.first), key.second, backbone.root);
    for (const auto& [guid, port] : backbone.up) text += fmt::format("switch {} {}\n", guid, port);
  }
  return text;
}

}  // namespace weft
