#include "actors/sa_state_store.hpp"

#include <ctime>

#include "actors/cache_folder.hpp"
#include "messages/events/sa.hpp"

namespace weft {
namespace {

constexpr const char* sa_state_name = "weft-sa.state";
constexpr std::size_t sa_state_limit = 512 << 20;
constexpr std::chrono::seconds sa_store_period{1};

/// A reboot erases the mark by which a later run may have said that it could not replace the file.
bool is_from_this_boot(Duration age) {
  return age <= std::chrono::steady_clock::now().time_since_epoch();
}

void write_sa_state(Storage& storage, SaState state) {
  const auto kept = std::make_shared<const SaState>(std::move(state));
  storage.write(
      sa_state_name, [kept](const auto& put) { put(format_sa_state(*kept)); }, Readers::owner);
}

}  // namespace

SaState SaStateStore::load(const std::string& sa_db_file) const {
  std::string name = sa_state_name;
  Diagnostics diagnostics;
  Storage::Found found = storage_->read(name, sa_state_limit, diagnostics);
  storage_->mark_outdated(name);
  if (!sa_db_file.empty()) {
    const std::string path = (sa_db_file.starts_with('/') ? "" : "./") + sa_db_file;
    Storage::Found dump = storage_->read(path, sa_state_limit, diagnostics);
    if (dump.written >= found.written) {
      if (dump.is_missing) diagnostics.warning({.file = path}, "no such file");
      found = std::move(dump);
      name = path;
    }
  }
  const bool is_own = name == sa_state_name;
  if (is_own && found.is_missing) return {};

  const std::string path = storage_->path_of(name);
  if (is_own && found.text && found.text->text().empty())
    diagnostics.warning({.file = path}, "the file is empty; whatever it held is lost");
  auto state =
      found.text ? parse_sa_state(*found.text, diagnostics, std::time(nullptr)) : std::nullopt;
  if (!state) {
    if (is_own) storage_->set_aside(name);
    diagnostics.warning({.file = path}, "the SA starts empty, and hosts are told to register again",
                        is_own ? fmt::format("the file is kept as {}.rejected", path) : "");
  }
  CacheFolder(storage_, events_).warn(diagnostics);
  if (!state) return {};

  // OpenSM writes its dump only after a change, so the age of that says nothing.
  if (!state->imported) {
    // What is known only from memory has no date.
    const auto now = std::filesystem::file_time_type::clock::now();
    const Duration age = now - std::max(found.written, now - std::chrono::hours(24 * 365));
    age_sa_state(*state, std::chrono::duration_cast<std::chrono::seconds>(age));
    state->complete = state->complete && !found.is_outdated && is_from_this_boot(age);
  }
  events_.publish(SaStateLoaded{path, state->groups.size(), state->services.size(),
                                state->subscriptions.size(), state->aliases.size(),
                                state->complete});
  return std::move(*state);
}

bool SaStateStore::is_behind(std::uint64_t revision) const {
  return storage_->has_folder() && revision != stored_;
}

void SaStateStore::keep_up(const Administrator& sa, Instant now) {
  if (!is_behind(sa.revision())) return;
  if (stored_ && (now < last_write_ + sa_store_period || storage_->is_writing(sa_state_name)))
    return;
  if (!stored_) storage_->mark_outdated(sa_state_name);
  stored_ = sa.revision();
  last_write_ = now;
  write_sa_state(*storage_, sa.state(now));
}

void SaStateStore::store(SaState state) {
  stored_.reset();
  if (!state.complete) storage_->mark_outdated(sa_state_name);
  write_sa_state(*storage_, std::move(state));
}

}  // namespace weft
