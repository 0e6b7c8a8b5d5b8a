#include "actors/sa_state_store.hpp"

#include <ctime>
#include <filesystem>

#include "messages/events/sa.hpp"

namespace weft {
namespace {

constexpr std::string_view sa_state_name = "weft-sa.state";
constexpr std::size_t sa_state_limit = 512 << 20;
constexpr std::chrono::seconds sa_store_period{1};

/// The earliest time for a file that is not there.
std::filesystem::file_time_type written_at(const std::string& path) {
  std::error_code ignored;
  return std::filesystem::last_write_time(path, ignored);
}

}  // namespace

SaState SaStateStore::load(const std::string& sa_db_file) const {
  const std::string own = has_file() ? cache_.path_of(sa_state_name) : "";
  const bool imports = !sa_db_file.empty() && written_at(sa_db_file) >= written_at(own);
  const std::string& path = imports ? sa_db_file : own;
  if (path.empty()) return {};

  Diagnostics diagnostics;
  const auto source = read_text_file(path, diagnostics, sa_state_limit);
  auto state = source ? parse_sa_state(*source, diagnostics, std::time(nullptr)) : std::nullopt;
  if (!state) {
    std::error_code error;
    if (path == own) std::filesystem::rename(own, own + ".rejected", error);
    diagnostics.warning(
        {.file = path}, "the SA starts empty, and hosts are told to register again",
        path == own && !error ? fmt::format("the file is kept as {}.rejected", own) : "");
  }
  cache_.warn(diagnostics);
  if (!state) return {};

  // OpenSM writes its dump only after a change, so the age of that says nothing.
  if (!state->imported) {
    const auto age = std::filesystem::file_time_type::clock::now() - written_at(path);
    age_sa_state(*state, std::chrono::duration_cast<std::chrono::seconds>(age));
  }
  events_.publish(SaStateLoaded{path, state->groups.size(), state->services.size(),
                                state->subscriptions.size(), state->aliases.size(),
                                state->complete});
  return std::move(*state);
}

bool SaStateStore::has_file() const { return cache_.has(sa_state_name); }

bool SaStateStore::is_behind(std::uint64_t revision) const {
  return cache_.is_in_use() && (write_.valid() || revision != stored_);
}

void SaStateStore::keep_up(const Administrator& sa, Instant now) {
  if (write_.valid() && write_.wait_for(Duration::zero()) != std::future_status::ready) return;
  end_write();
  if (!is_behind(sa.revision()) || (stored_ && now < last_write_ + sa_store_period)) return;
  stored_ = sa.revision();
  last_write_ = now;
  begin_write(sa.state(now));
}

void SaStateStore::store(SaState state) {
  end_write();
  stored_.reset();
  if (cache_.is_in_use()) begin_write(std::move(state));
  end_write();
}

void SaStateStore::begin_write(SaState state) {
  write_ = std::async(std::launch::async, [this, state = std::move(state)] {
    return cache_.write(sa_state_name, format_sa_state(state), Readers::owner);
  });
}

void SaStateStore::end_write() {
  if (!write_.valid()) return;
  const std::error_code error = write_.get();
  if (std::exchange(last_error_, error) != error) cache_.report(sa_state_name, error);
}

}  // namespace weft
