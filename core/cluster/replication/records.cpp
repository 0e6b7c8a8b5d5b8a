#include "core/cluster/replication/records.hpp"

#include "core/base/ids.hpp"

namespace weft {
namespace {

/// A tree node and two string headers. Counting it caps the number of records too.
constexpr std::size_t overhead = 96;

}  // namespace

std::size_t RecordChange::size() const {
  return overhead + key.size() + (value ? value->size() : 0);
}

RecordChange RecordStore::read(Section section, const std::string& key) const {
  const Records& records = (*this)[section];
  const auto found = records.find(key);
  if (found == records.end()) return {section, key, std::nullopt};
  return {section, key, found->second};
}

bool RecordStore::apply(RecordChange change) {
  Records& records = sections_[raw(change.section)];
  const auto found = records.find(change.key);
  if (found == records.end() ? !change.value : change.value == found->second) return false;
  if (found != records.end()) {
    size_ -= overhead + found->first.size() + found->second.size();
    records.erase(found);
  }
  if (change.value) {
    size_ += change.size();
    records.emplace(std::move(change.key), std::move(*change.value));
  }
  return true;
}

std::vector<RecordChange> RecordStore::changes_to(Section section, Records wanted) const {
  std::vector<RecordChange> changes;
  for (const auto& [key, value] : (*this)[section]) {
    const auto found = wanted.find(key);
    if (found == wanted.end()) {
      changes.push_back({section, key, std::nullopt});
    } else if (found->second == value) {
      wanted.erase(found);
    }
  }
  for (auto& [key, value] : wanted) changes.push_back({section, key, std::move(value)});
  return changes;
}

std::size_t RecordStore::count() const {
  std::size_t total = 0;
  for (const Records& records : sections_) total += records.size();
  return total;
}

}  // namespace weft
