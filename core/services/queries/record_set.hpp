#pragma once

#include <functional>
#include <variant>

#include "core/services/queries/sa_mad.hpp"

namespace weft {

/// In a record's `components`: bits that have a place in the component mask, but never match.
constexpr int unmatched(int bits) { return -bits; }

/// A record is described once: a wire struct, with the width in bits of each component in the
/// order of the component mask. Bytes behind the last component are never compared.
template <class T>
concept SaRecord = WireStruct<T> && requires {
  std::span<const int>(T::components);
};

/// Compares records with a query's, in the components that the query's mask names.
class RecordFilter {
 public:
  /// Takes every record.
  RecordFilter() = default;
  template <SaRecord Record>
  RecordFilter(const Record& wanted, std::uint64_t mask)
      : RecordFilter(bytes_of(wanted), Record::components, mask) {}

  bool matches(std::span<const std::uint8_t> record) const {
    for (const Test& test : tests_) {
      if ((record[test.offset] & test.bits) != test.value) return false;
    }
    return true;
  }

 private:
  struct Test {
    std::uint8_t offset;
    std::uint8_t bits;
    std::uint8_t value;
  };

  RecordFilter(std::span<const std::uint8_t> wanted, std::span<const int> components,
               std::uint64_t mask);

  std::vector<Test> tests_;
};

/// The records that answer a query, gathered in the form in which they are sent.
class RecordSet {
 public:
  /// The largest reply, which holds the PortInfoRecords of some 460,000 ports.
  static constexpr std::size_t most_bytes = 32 << 20;

  explicit RecordSet(const SaRequest& request, RecordFilter filter = {});

  /// Adds the record if it passes the filter.
  template <WireStruct Record>
  void offer(const Record& record) {
    ++offered_;
    if (filter_.matches(bytes_of(record))) add(bytes_of(record));
  }
  /// Whether more records would not change the answer, which is by now a refusal.
  bool is_full() const { return single_ ? count_ > 1 : bytes_.size() > most_bytes; }
  std::size_t count() const { return count_; }
  std::size_t offered() const { return offered_; }
  /// Counts other work against a scan's budget, as if this many records had been offered.
  void charge(std::size_t records) { offered_ += records; }
  /// Says why records are missing. The operator is told if there is none in the end.
  void explain(std::string reason) { reason_ = std::move(reason); }

  /// One record or a refusal for a Get; else a table, as an RMPP message.
  SaAnswer finish(const SaRequest& request);

 private:
  void add(std::span<const std::uint8_t> record);

  RecordFilter filter_;
  bool single_;
  std::vector<std::uint8_t> bytes_;
  std::size_t stride_ = 0;
  std::size_t count_ = 0;
  std::size_t offered_ = 0;
  std::string reason_;
};

/// A query that is answered a slice at a time, so that a large one delays no other.
class Scan {
 public:
  /// Offers the records of the next item, such as a port. It returns false when none is left.
  using Step = std::function<bool(RecordSet&)>;

  Scan(RecordSet records, Step step) : records_(std::move(records)), step_(std::move(step)) {}

  /// Looks at about `budget` more records, and gives the answer once there is one.
  std::optional<SaAnswer> advance(const SaRequest& request, std::size_t budget);

 private:
  RecordSet records_;
  Step step_;
};

/// What becomes of a request: its answer, or the work that leads to it.
using SaOutcome = std::variant<SaAnswer, Scan>;

/// The answer, however long it takes.
SaAnswer run_to_end(SaOutcome outcome, const SaRequest& request);

/// A scan of the entries of a map, which may change between steps but must outlive the scan.
template <class Map, class Offer>
Scan scan_map(RecordSet records, const Map& map, const Offer& offer) {
  using Key = typename Map::key_type;
  return {std::move(records), [&map, offer, last = std::optional<Key>()](RecordSet& set) mutable {
            const auto next = last ? map.upper_bound(*last) : map.begin();
            if (next == map.end()) return false;
            last = next->first;
            offer(set, next->second);
            return true;
          }};
}

}  // namespace weft
