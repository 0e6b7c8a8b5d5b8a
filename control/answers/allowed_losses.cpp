#include "control/answers/allowed_losses.hpp"

#include <algorithm>
#include <set>

#include "control/answers/json.hpp"
#include "core/base/text.hpp"
#include "core/sweep/plan/table_changes.hpp"

namespace weft::control {
namespace {

PKey key_of_partition(const std::string& word, const PartitionConfig& config) {
  const auto number = parse_number(word);
  for (const Partition& partition : config.partitions) {
    if (partition.name == word || number == raw(partition.pkey) ||
        number == raw(full_member_of(partition.pkey)))
      return partition.pkey;
  }
  throw Refused("bad_name", fmt::format("no partition in force has the name or P_Key '{:.80}'",
                                        printable(word)));
}

bool is_for_want_of_a_partition(const PathChange& change) {
  using enum PathRefusal;
  const PathRefusal refusal = change.example.refusal;
  return refusal == no_shared_partition || refusal == pkey_not_shared ||
         refusal == no_shared_key_in_level;
}

}  // namespace

std::optional<std::string> why_loss_is_unmeant(std::span<const std::string> allowed,
                                               const SubnetView& before, const SubnetView& after,
                                               const PathChanges& paths) {
  std::set<PKey> meant;
  for (const std::string& word : allowed)
    meant.insert(key_of_partition(word, before.pkeys->config()));
  bool is_any_lost = false;
  bool is_explained = true;
  for (const PathChange& change : paths.changes) {
    is_any_lost |= !change.after;
    is_explained &= change.after || is_for_want_of_a_partition(change);
  }
  if (!is_any_lost) return std::nullopt;

  std::set<PKey> left;
  for (const MembershipChange& change : compare_memberships(before, after)) {
    if (change.after < change.before) left.insert(change.pkey);
  }
  std::string problem = "some hosts that have a path to each other would lose it";
  if (!is_explained || left.empty()) return problem;
  std::erase_if(left, [&meant](PKey key) { return meant.contains(key); });
  if (left.empty()) return std::nullopt;
  problem += "; if that is meant, add";
  for (const PKey key : left) problem += fmt::format(" --allow-loss {}", key);
  return problem;
}

}  // namespace weft::control
