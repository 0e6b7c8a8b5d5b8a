#include "core/cluster/replication/feed.hpp"

namespace weft {
namespace {

/// So that a small state does not start again at every few changes.
constexpr std::size_t spare_keys = 1024;

}  // namespace

void Feed::touch(Section section, const std::string& key, const RecordStore& store) {
  Key touched{section, key};
  if (cursor_ && touched >= *cursor_) return;
  dirty_.insert(std::move(touched));
  // Records that come and go would pile up here for as long as the standby stalls.
  if (dirty_.size() > 2 * store.count() + spare_keys) {
    const std::uint64_t carrier = carrier_;
    *this = {};
    carrier_ = carrier;
  }
}

std::optional<RecordChange> Feed::pop(const RecordStore& store) {
  while (cursor_) {
    auto& [section, key] = *cursor_;
    const auto found = store[section].lower_bound(key);
    if (found != store[section].end()) {
      key = found->first + '\0';
      return RecordChange{section, found->first, found->second};
    }
    if (raw(section) + 1U == section_count) {
      cursor_.reset();
    } else {
      cursor_ = Key{static_cast<Section>(raw(section) + 1), {}};
    }
  }
  if (dirty_.empty()) return std::nullopt;
  const Key key = std::move(dirty_.extract(dirty_.begin()).value());
  return store.read(key.first, key.second);
}

Update Feed::next(const RecordStore& store, Watermark mark, std::uint64_t serial,
                  std::uint64_t carrier) {
  Update update{mark.stream, serial, std::exchange(serial_, serial)};
  for (std::size_t size = 0; size < update_size && !update.reaches;) {
    if (auto change = pop(store)) {
      size += change->size();
      update.changes.push_back(std::move(*change));
    } else {
      update.reaches = mark.version;
    }
  }
  reached_ = update.reaches;
  carrier_ = carrier;
  return update;
}

bool Feed::acknowledge(const Frame& frame) {
  if (frame.seen < carrier_) return true;
  carrier_ = 0;
  if (serial_ == 0 || frame.serial == serial_) return true;
  *this = {};
  return false;
}

Replica::Outcome Replica::apply(Update update, Instant now) {
  if (update.follows == 0) {
    *this = Replica(limit_);
    stream_ = update.stream;
  }
  is_whole_ = false;
  if (update.stream != stream_ || update.follows != serial_) {
    serial_ = 0;
    mark_ = {};
    return Outcome::gap;
  }
  for (RecordChange& change : update.changes) records_.apply(std::move(change));
  if (records_.size() > limit_) {
    *this = Replica(limit_);
    return Outcome::too_large;
  }
  serial_ = update.serial;
  is_whole_ = update.reaches.has_value();
  clock_offset_ = update.clock - now.time_since_epoch().count();
  if (is_whole_) {
    mark_ = {stream_, *update.reaches};
    level_at_ = now;
  }
  return Outcome::applied;
}

void Replica::confirm(Watermark mark, Instant now) {
  if (holds(mark)) level_at_ = now;
}

void Replica::keep(RecordStore records, Watermark mark, Instant now) {
  *this = Replica(limit_);
  records_ = std::move(records);
  mark_ = mark;
  is_whole_ = true;
  level_at_ = now;
}

Inheritance Replica::inherit(Watermark needed, Instant now) {
  Replica last = std::exchange(*this, Replica(limit_));
  const bool is_recent =
      last.holds({last.mark_.stream, 0}) && now - last.level_at_ <= longest_arrears;
  const Trust short_of_all = is_recent ? Trust::recent : Trust::old;
  const Instant masters_time{Duration(now.time_since_epoch().count() + last.clock_offset_)};
  return {std::move(last.records_), last.holds(needed) ? Trust::complete : short_of_all,
          masters_time};
}

}  // namespace weft
