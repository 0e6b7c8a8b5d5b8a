#include "actors/storage.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <fstream>
#include <ranges>

#include "actors/folder_owner.hpp"
#include "messages/events/daemon.hpp"

namespace weft {
namespace {

constexpr std::chrono::seconds storage_tick{1};
/// A write hangs if it makes no progress for this many ticks. A dump may have gigabytes to sync.
constexpr unsigned ticks_to_hang = 5;
constexpr unsigned ticks_for_dump_to_hang = 60;
constexpr unsigned most_ticks_between_tries = 16;
/// A read gets the shorter time if the text is known already, or another read hangs.
constexpr std::chrono::milliseconds read_patience{3000};
constexpr std::chrono::milliseconds short_read_patience{100};
constexpr std::size_t largest_known_text = 16 << 20;

bool is_a_path(const std::string& name) { return name.find('/') != std::string::npos; }

bool hangs_after(const std::string& name, unsigned idle_ticks) {
  return idle_ticks >= (is_a_path(name) ? ticks_for_dump_to_hang : ticks_to_hang);
}

Storage::Found read_path(const std::string& path, std::size_t limit, Diagnostics& diagnostics) {
  if (!file_exists(path)) return {.is_missing = true};
  Storage::Found found{read_text_file(path, diagnostics, limit)};
  std::error_code ignored;
  found.written = std::filesystem::last_write_time(path, ignored);
  if (!found.text || found.text->text().empty()) return found;
  const int last = std::ifstream(path).seekg(-1, std::ios::end).get();
  found.lacks_last_newline = last != '\n' && last != '\r';
  return found;
}

/// A thread of the disk has nobody to throw to.
Disk::Operation without_exceptions(Disk::Operation operation) {
  return [operation = std::move(operation)] {
    try {
      return operation();
    } catch (const std::bad_alloc&) {
      return std::make_error_code(std::errc::not_enough_memory);
    } catch (const std::exception&) {
      return std::make_error_code(std::errc::io_error);
    }
  };
}

}  // namespace

Storage::Storage(Terms terms, std::shared_ptr<Disk> disk, HubActor hub)
    : terms_(std::move(terms)),
      disk_(std::move(disk)),
      events_(Publisher(std::move(hub), "storage")) {}

std::string Storage::path_of(const std::string& name) const {
  const Lock lock(mutex_);
  return locked_path_of(name);
}

std::string Storage::locked_path_of(const std::string& name) const {
  if (is_a_path(name)) return name;
  const bool is_apart = owner_.value_or(terms_.port) != terms_.port;
  return is_apart ? fmt::format("{}/{}.{}", terms_.folder, name, terms_.port)
                  : fmt::format("{}/{}", terms_.folder, name);
}

std::string Storage::mark_of(const std::string& name) const {
  std::error_code ignored;
  const auto path = std::filesystem::absolute(terms_.folder, ignored) / name;
  return fmt::format("{}/weft-outdated-{}-{:x}", terms_.marks, terms_.port,
                     std::filesystem::hash_value(path.lexically_normal()));
}

std::string Storage::locate(const std::string& name) {
  Lock lock(mutex_);
  if (owner_ || is_a_path(name)) return locked_path_of(name);
  lock.unlock();
  const auto owner = claim_folder(terms_.folder, terms_.port);
  lock.lock();
  if (owner && !std::exchange(owner_, owner) && owner != terms_.port && events_) {
    events_->publish(FileDiagnostic{
        {Severity::warning,
         {.file = terms_.folder},
         fmt::format("this folder holds the state of port {}, so the files of this port end in .{}",
                     *owner, terms_.port),
         fmt::format("if this port replaces that one, stop weftd and delete {}",
                     owner_file_name)}});
  }
  return locked_path_of(name);
}

std::string Storage::locate_to_read(const std::string& name) {
  std::string path = locate(name);
  // OpenSM's files name ports by GUID, so another port's mislead nobody and may hold ours too.
  if (is_a_path(name) || name.starts_with("weft-") || file_exists(path)) return path;
  return fmt::format("{}/{}", terms_.folder, name);
}

Storage::Found Storage::read(const std::string& name, std::size_t limit, Diagnostics& diagnostics) {
  if (!has_folder() && !is_a_path(name)) return {.is_missing = true};
  Lock lock(mutex_);
  File& file = files_[name];
  const std::string path = locked_path_of(name);
  if (const Content content = file.content) {
    const bool is_outdated = file.outdated_version == file.version;
    lock.unlock();
    std::string text;
    content([&text](std::string_view piece) { text += piece; });
    return {.text = SourceText(path, text),
            .is_outdated = is_outdated,
            .written = std::filesystem::file_time_type::clock::now()};
  }
  Diagnostics faults;
  Found found = read_disk(lock, name, limit, faults);
  if (found.text && found.text->text().size() <= largest_known_text) {
    file.known = std::make_shared<const std::string>(found.text->text());
  } else if (!found.text && !found.is_missing && file.known) {
    return {.text = SourceText(path, *file.known), .is_outdated = true};
  }
  file.is_rejected = faults.has_errors() && !is_a_path(name);
  for (const Diagnostic& fault : faults.all()) diagnostics.add(fault);
  return found;
}

Storage::Found Storage::read_disk(Lock& lock, const std::string& name, std::size_t limit,
                                  Diagnostics& diagnostics) {
  File& file = files_[name];
  const bool is_brief =
      file.known || std::ranges::any_of(files_ | std::views::values, &File::read_hangs);
  const bool is_first = !file.reading;
  if (is_first) file.reading = std::make_shared<Reading>();
  const std::shared_ptr<Reading> reading = file.reading;
  if (is_first) {
    lock.unlock();
    disk_->start(Disk::Access::read,
                 without_exceptions([self = shared_from_this(), name, limit, reading] {
                   reading->found = read_path(self->locate_to_read(name), limit, reading->faults);
                   reading->found.is_outdated = ::access(self->mark_of(name).c_str(), F_OK) == 0;
                   return std::error_code();
                 }),
                 [self = shared_from_this(), &file, reading](std::error_code error) {
                   const Lock guard(self->mutex_);
                   file.reading = nullptr;
                   file.read_hangs = false;
                   reading->outcome = error;
                   self->ended_.notify_all();
                 });
    lock.lock();
  }
  if (!file.read_hangs) {
    ended_.wait_for(lock, disk_->blocking_time(is_brief ? short_read_patience : read_patience),
                    [&reading] { return reading->outcome.has_value(); });
  }
  if (!reading->outcome) file.read_hangs = true;
  if (!reading->outcome || *reading->outcome) {
    diagnostics.error(
        {.file = locked_path_of(name)},
        fmt::format("cannot read: {}; Weft goes on without it",
                    reading->outcome ? reading->outcome->message() : "the disk does not answer"));
    return {};
  }
  diagnostics = reading->faults;
  return reading->found;
}

void Storage::write(const std::string& name, std::string text, Readers readers) {
  const auto kept = std::make_shared<const std::string>(std::move(text));
  want(
      name, [kept](const auto& put) { put(*kept); }, readers,
      kept->size() <= largest_known_text ? kept : nullptr);
}

void Storage::write(const std::string& name, Content content, Readers readers) {
  want(name, std::move(content), readers, nullptr);
}

void Storage::want(const std::string& name, Content content, Readers readers,
                   std::shared_ptr<const std::string> text) {
  if (!has_folder() && !is_a_path(name)) return;
  {
    const Lock lock(mutex_);
    File& file = files_[name];
    std::swap(file.content, content);
    file.known = std::move(text);
    file.readers = readers;
    ++file.version;
    // A dump that fills the disk is not worth trying at every sweep.
    if (!is_a_path(name)) file.wait = 0;
  }
  start_writes();
}

void Storage::when_written(const std::string& name, std::function<void(const std::string&)> then) {
  const Lock lock(mutex_);
  File& file = files_[name];
  if (!file.content) return then({});
  if (file.wait > 0) return then(file.fault);
  file.waiting.emplace(file.version, std::move(then));
}

bool Storage::is_writing(const std::string& name) const {
  const Lock lock(mutex_);
  const auto file = files_.find(name);
  return file != files_.end() && file->second.is_writing;
}

bool Storage::is_pending(const std::string& name) const {
  const Lock lock(mutex_);
  const auto file = files_.find(name);
  return file != files_.end() && file->second.content != nullptr;
}

void Storage::set_aside(const std::string& name) {
  const Lock lock(mutex_);
  files_[name].is_rejected = true;
}

void Storage::mark_outdated(const std::string& name) {
  if (!has_folder()) return;
  const Lock lock(mutex_);
  File& file = files_[name];
  file.outdated_version = file.version;
  const int mark =
      ::open(mark_of(name).c_str(), O_RDONLY | O_CREAT | O_EXCL | O_CLOEXEC, S_IRUSR | S_IWUSR);
  if (mark >= 0) ::close(mark);
}

bool Storage::is_due(const std::string& name, const File& file) const {
  if (!file.content || file.is_writing || file.wait > 0) return false;
  // Dumps take turns, since each keeps a core busy.
  return !is_a_path(name) || std::ranges::none_of(files_, [](const auto& other) {
    return is_a_path(other.first) && other.second.is_writing;
  });
}

void Storage::start_writes() {
  std::vector<std::pair<Disk::Operation, Disk::Ended>> due;
  Lock lock(mutex_);
  for (auto& each : files_) {
    const std::string& name = each.first;
    File& file = each.second;
    if (!is_due(name, file)) continue;
    file.is_writing = true;
    file.idle_ticks = 0;
    due.emplace_back([self = shared_from_this(), &name, &file,
                      content = file.content] { return self->write_disk(name, file, content); },
                     [self = shared_from_this(), &name, version = file.version](
                         std::error_code error) { self->end_write(name, version, error); });
  }
  const bool has_work = std::ranges::any_of(
      files_ | std::views::values, [](const File& file) { return file.content != nullptr; });
  const bool needs_tick = has_work && !is_closing_ && !std::exchange(is_ticking_, true);
  lock.unlock();
  for (auto& [operation, ended] : due)
    disk_->start(Disk::Access::write, without_exceptions(std::move(operation)), std::move(ended));
  if (!needs_tick) return;
  disk_->after(storage_tick, [weak = weak_from_this()] {
    const auto self = weak.lock();
    if (!self) return;
    {
      const Lock guard(self->mutex_);
      self->is_ticking_ = false;
      if (self->is_closing_) return;
      self->tick();
    }
    self->start_writes();
  });
}

std::error_code Storage::write_disk(const std::string& name, File& file, const Content& content) {
  const std::string path = locate(name);
  Lock lock(mutex_);
  const Readers readers = file.readers;
  if (file.is_rejected) {
    lock.unlock();
    std::error_code error;
    std::filesystem::rename(path, path + ".rejected", error);
    if (error && error != std::errc::no_such_file_or_directory) return error;
    lock.lock();
    file.is_rejected = false;
  }
  lock.unlock();
  const auto produce = [&](const std::function<void(std::string_view)>& put) {
    content([&](std::string_view piece) {
      put(piece);
      file.idle_ticks.store(0, std::memory_order_relaxed);
    });
  };
  return write_pieces_atomically(path, produce, readers);
}

void Storage::end_write(const std::string& name, std::uint64_t version, std::error_code error) {
  {
    const Lock lock(mutex_);
    File& file = files_[name];
    file.is_writing = false;
    if (error) {
      file.backoff = std::clamp(2 * file.backoff, 1U, most_ticks_between_tries);
      file.wait = version == file.version || is_a_path(name) ? file.backoff : 0;
      note_fault(name, file, error.message());
    } else {
      file.backoff = 0;
      if (version == file.version) file.content = nullptr;
      if (file.outdated_version && version > *file.outdated_version) {
        ::unlink(mark_of(name).c_str());
        file.outdated_version.reset();
      }
      if (!std::exchange(file.fault, {}).empty() && events_)
        events_->publish(FileWritten{locked_path_of(name)});
    }
    while (!file.waiting.empty() && file.waiting.begin()->first <= version)
      file.waiting.extract(file.waiting.begin()).mapped()(file.fault);
  }
  start_writes();
  ended_.notify_all();
}

void Storage::tick() {
  for (auto& [name, file] : files_) {
    if (file.wait > 0 && !is_closing_) --file.wait;
    if (!file.is_writing) continue;
    const unsigned idle = file.idle_ticks++;
    if (hangs_after(name, idle + 1) && !hangs_after(name, idle))
      note_fault(name, file, "the disk does not answer");
  }
}

void Storage::note_fault(const std::string& name, File& file, std::string cause) {
  ++failures_;
  if (cause != file.fault && events_) events_->publish(FileNotWritten{locked_path_of(name), cause});
  file.fault = std::move(cause);
}

StorageState Storage::state() const {
  const Lock lock(mutex_);
  StorageState state{.failures = failures_};
  for (const auto& [name, file] : files_) {
    if (file.content) state.unstored.push_back({locked_path_of(name), file.fault});
  }
  return state;
}

void Storage::close() {
  Lock lock(mutex_);
  is_closing_ = true;
  for (File& file : files_ | std::views::values) file.wait = 0;
  lock.unlock();
  start_writes();
  lock.lock();
  const auto is_over = [this] {
    return std::ranges::none_of(files_, [this](const auto& each) {
      const auto& [name, file] = each;
      return file.is_writing ? !hangs_after(name, file.idle_ticks) : is_due(name, file);
    });
  };
  while (!ended_.wait_for(lock, disk_->blocking_time(storage_tick), is_over)) tick();
  for (const auto& [name, file] : files_) {
    if (file.content && events_) {
      events_->publish(FileDiagnostic{{Severity::error,
                                       {.file = locked_path_of(name)},
                                       "Weft stops without having written this file"}});
    }
  }
  for (File& file : files_ | std::views::values) file.waiting.clear();
  events_.reset();
}

}  // namespace weft
