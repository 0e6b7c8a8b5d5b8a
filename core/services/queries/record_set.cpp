#include "core/services/queries/record_set.hpp"

#include <algorithm>
#include <cstdlib>
#include <limits>

namespace weft {

RecordFilter::RecordFilter(std::span<const std::uint8_t> wanted, std::span<const int> components,
                           std::uint64_t mask) {
  unsigned start = 0;
  for (const int width : components) {
    const unsigned end = start + std::abs(width);
    for (unsigned bit = start; (mask & 1) != 0 && width > 0 && bit < end; ++bit) {
      const auto offset = static_cast<std::uint8_t>(bit / 8);
      if (tests_.empty() || tests_.back().offset != offset) tests_.push_back({offset, 0, 0});
      tests_.back().bits |= 0x80U >> bit % 8;
      tests_.back().value = wanted[offset] & tests_.back().bits;
    }
    start = end;
    mask >>= 1;
  }
}

RecordSet::RecordSet(const SaRequest& request, RecordFilter filter)
    : filter_(std::move(filter)), single_(request.method() == Method::get) {
  bytes_.reserve(mad_size);
  bytes_.resize(sizeof(SaHeader));
}

void RecordSet::add(std::span<const std::uint8_t> record) {
  if (is_full()) return;
  stride_ = (record.size() + 7) / 8 * 8;
  bytes_.insert(bytes_.end(), record.begin(), record.end());
  bytes_.resize(sizeof(SaHeader) + ++count_ * stride_);
}

SaAnswer RecordSet::finish(const SaRequest& request) {
  if (count_ > 0) reason_.clear();
  if (single_ && count_ != 1) {
    return refused(request, count_ == 0 ? SaStatus::no_records : SaStatus::too_many_records,
                   std::move(reason_));
  }
  if (is_full()) {
    return refused(request, SaStatus::no_resources,
                   fmt::format("the table is larger than {} MiB; ask for a part of it, by LID",
                               most_bytes >> 20),
                   Severity::warning);
  }
  SaHeader header = response_header(request, SaStatus::ok);
  header.attribute_offset = stride_ / 8;
  if (single_) {
    bytes_.resize(mad_size);
  } else {
    // The transport cuts the message into segments, and fills in the rest of this header.
    header.rmpp = {.version = 1,
                   .type = RmppHeader::data_segment,
                   .flags = RmppHeader::active | RmppHeader::first | RmppHeader::last};
  }
  encode(header, bytes_);
  return {{request.from, std::move(bytes_)}, std::move(reason_)};
}

std::optional<SaAnswer> Scan::advance(const SaRequest& request, std::size_t budget) {
  const std::size_t before = records_.offered();
  for (std::size_t steps = 0; steps + (records_.offered() - before) < budget; ++steps) {
    if (!step_(records_) || records_.is_full()) return records_.finish(request);
  }
  return std::nullopt;
}

SaAnswer run_to_end(SaOutcome outcome, const SaRequest& request) {
  if (auto* scan = std::get_if<Scan>(&outcome))
    return *scan->advance(request, std::numeric_limits<std::size_t>::max());
  return std::get<SaAnswer>(std::move(outcome));
}

}  // namespace weft
