#pragma once

#include <string_view>
#include <vector>

#include "core/base/source_text.hpp"

namespace weft {

/// A block of the policy file or a line in one, as views into the text, with no meaning yet.
struct PolicyNode {
  std::string_view keyword;
  /// In `any, pkey 0x10, 0x20 : 3`, the word `pkey` and its two items.
  std::string_view criterion;
  std::vector<std::string_view> criterion_items;
  /// All behind the colon, and its parts between commas, without their quotes.
  std::string_view value;
  std::vector<std::string_view> items;
  bool is_block = false;
  std::vector<PolicyNode> children;
};

/// The file as one block of sections. It reports lines that are malformed, and blocks that are
/// unknown, out of place or left open; any block in the result is in its right parent.
PolicyNode parse_policy_syntax(const SourceText& source, Diagnostics& diagnostics);

}  // namespace weft
