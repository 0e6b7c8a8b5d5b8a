#include "core/cluster/replication/policy_records.hpp"

#include <fmt/format.h>

#include "core/cluster/replication/frame.hpp"

namespace weft {
namespace {

/// With the version of this form. A record's key goes on with `KEY/PIECE`.
constexpr std::string_view policy_prefix = "policy1/";
constexpr std::size_t policy_piece_size = largest_frame / 8;

}  // namespace

std::vector<RecordChange> policy_changes(const RecordStore& records, const PolicyTexts& policy) {
  std::map<std::string, std::optional<std::string>> wanted;
  for (const auto& [key, value] : records[Section::progress]) {
    if (key.starts_with(policy_prefix)) wanted[key] = std::nullopt;
  }
  for (const auto& [key, text] : policy) {
    for (std::size_t piece = 0; piece <= text.size() / policy_piece_size; ++piece) {
      wanted[fmt::format("{}{}/{:06}", policy_prefix, key, piece)] =
          text.substr(piece * policy_piece_size, policy_piece_size);
    }
  }
  std::vector<RecordChange> changes;
  changes.reserve(wanted.size());
  for (auto& [key, value] : wanted) changes.push_back({Section::progress, key, std::move(value)});
  return changes;
}

PolicyTexts policy_in(const RecordStore& records) {
  PolicyTexts policy;
  for (const auto& [key, piece] : records[Section::progress]) {
    if (!key.starts_with(policy_prefix)) continue;
    const std::string rest = key.substr(policy_prefix.size());
    policy[rest.substr(0, rest.find('/'))] += piece;
  }
  return policy;
}

}  // namespace weft
