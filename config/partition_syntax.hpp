#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "core/base/source_text.hpp"

namespace weft {

/// One `header : members ;` of `partitions.conf`, as views into the text, with no meaning yet.
struct PartitionDefinition {
  /// `word` or `word=value`.
  struct Term {
    std::string_view word;
    std::optional<std::string_view> value;
  };

  /// `mgid=GID` and its flags.
  struct Group {
    std::string_view mgid;
    std::vector<Term> flags;
  };

  /// The name, which may be empty, and the P_Key.
  Term title;
  std::vector<Term> flags;
  std::vector<Term> members;
  std::vector<Group> groups;
};

/// The definitions that are well formed. It reports the others, and goes on behind their `;`.
std::vector<PartitionDefinition> parse_partition_syntax(const SourceText& source,
                                                        Diagnostics& diagnostics);

}  // namespace weft
