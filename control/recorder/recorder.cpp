#include "control/recorder/recorder.hpp"

#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <future>
#include <thread>

#include "control/history/questions.hpp"
#include "control/history/times.hpp"
#include "core/base/text.hpp"
#include "messages/events/control.hpp"
#include "messages/events/daemon.hpp"
#include "messages/events/health.hpp"

namespace weft::control {
namespace {

using namespace std::chrono_literals;

/// Events gather for this long, so that a burst is one transaction and a repair is over first.
constexpr auto commit_delay = 200ms;
constexpr auto look_delay = 500ms;
constexpr std::chrono::milliseconds first_retry = 1s;
constexpr std::chrono::milliseconds last_retry = 16s;
/// For how long a reader, or a daemon that stops, waits for the writer.
constexpr auto writer_patience = 3s;
constexpr auto hang_time = 30s;
/// A poll is dropped if those that wait have this many ports, which take some 30 MB.
constexpr std::size_t most_waiting_samples = 100'000;

/// On a busy machine the actors come first.
void run_in_background() { setpriority(PRIO_PROCESS, gettid(), 10); }

}  // namespace

void Recorder::take(std::span<const Event> events, std::uint64_t lost) {
  const Lock lock(mutex_);
  const std::size_t taken = std::min(events.size(), most_waiting_events - waiting_.events.size());
  waiting_.events.insert(waiting_.events.end(), events.begin(), events.begin() + taken);
  waiting_.lost += lost + events.size() - taken;
  // In a burst the threads are awake already.
  bool wakes = added_++ == tried_ || !wants_look_;
  wants_look_ = true;
  for (const Event& event : events) {
    if (event.kind.topic <= Topic::config) note_reloader(event);
    if (event.kind.topic == Topic::health && event.as<PollEnded>() != nullptr)
      wakes = has_poll_ = true;
  }
  if (wakes) changed_.notify_all();
}

void Recorder::note_reloader(const Event& event) {
  if (const auto* given = event.as<CommandGiven>(); given != nullptr && given->command == "reload")
    reloaders_.insert(given->user);
  if (const auto* done = event.as<Reloaded>(); done != nullptr && !done->accepted)
    reloaders_.clear();
}

void Recorder::watch(DaemonLink& daemon, const std::stop_token& stop) {
  run_in_background();
  for (Lock lock(mutex_); changed_.wait(lock, stop, [this] { return wants_look_; });) {
    changed_.wait_for(lock, stop, look_delay, [this] { return has_poll_; });
    if (stop.stop_requested()) return;
    lock.unlock();
    try {
      look(daemon);
      lock.lock();
    } catch (const NoAnswer&) {
      lock.lock();
      wants_look_ = true;
    }
  }
}

void Recorder::look(DaemonLink& daemon) {
  const std::scoped_lock in_order(look_mutex_);
  Lock lock(mutex_);
  if (!std::exchange(wants_look_, false)) return;
  const bool has_poll = std::exchange(has_poll_, false);
  lock.unlock();
  auto poll = has_poll ? daemon.health({}).poll : nullptr;
  DaemonLook look{.state = daemon.sweep_state(), .time = history::present()};
  if (look.state.view) look.drains = daemon.holds().drains;

  lock.lock();
  if (poll && last_poll_.lock() != poll &&
      waiting_.polls.size() * poll->ports.size() < most_waiting_samples) {
    last_poll_ = poll;
    waiting_.polls.push_back(std::move(poll));
  }
  if (configuration_.lock() != look.state.configuration) {
    configuration_ = look.state.configuration;
    configured_by_ = fmt::format("{}", fmt::join(std::exchange(reloaders_, {}), " and "));
  }
  look.user = configured_by_;
  // The end of a sweep that finds nothing is no event.
  wants_look_ |= look.state.sweeping;
  waiting_.look = std::move(look);
  ++added_;
  changed_.notify_all();
}

void Recorder::open(std::shared_ptr<DaemonLink> daemon, Locate locate) {
  const Lock lock(mutex_);
  daemon_ = std::move(daemon);
  is_writer_running_ = true;
  busy_since_ = Clock::now();
  std::thread([self = shared_from_this(), locate = std::move(locate)] {
    run_in_background();
    self->write_until_closed(locate());
  }).detach();
}

void Recorder::write_until_closed(const std::string& path) {
  std::optional<HistoryWriter> writer;
  HistoryWork work;
  std::chrono::milliseconds retry{};
  Lock lock(mutex_);
  path_ = path;
  for (bool is_last = false; !is_last;) {
    busy_since_.reset();
    if (fault_.empty()) {
      changed_.wait(lock, [this] { return is_closing_ || added_ != tried_; });
      changed_.wait_for(lock, commit_delay, [this] { return is_closing_ || is_urgent_; });
    } else {
      changed_.wait_for(lock, retry, [this] { return is_closing_; });
    }
    is_last = is_closing_;
    is_urgent_ = false;
    busy_since_ = Clock::now();
    const std::uint64_t taken = added_;
    take_work(work);
    lock.unlock();
    const std::string fault = write(writer, work);
    if (is_last || !fault.empty()) writer.reset();
    lock.lock();
    retry = fault.empty() ? 0ms : std::clamp(2 * retry, first_retry, last_retry);
    if (fault_.empty() && !fault.empty()) publish(Event(FileNotWritten{printable(path), fault}));
    if (!fault_.empty() && fault.empty()) publish(Event(FileWritten{printable(path)}));
    fault_ = fault;
    tried_ = taken;
    changed_.notify_all();
  }
  is_writer_running_ = false;
}

void Recorder::take_work(HistoryWork& work) {
  // Events that a failed write has left go first, and the others stay where their number is
  // bounded, unless this is the last write.
  if (work.events.empty() || is_closing_) {
    std::ranges::move(std::exchange(waiting_.events, {}), std::back_inserter(work.events));
    work.lost += std::exchange(waiting_.lost, 0);
  } else {
    ++added_;
  }
  work.polls = std::exchange(waiting_.polls, {});
  if (waiting_.look) work.look = std::exchange(waiting_.look, std::nullopt);
}

std::string Recorder::write(std::optional<HistoryWriter>& writer, HistoryWork& work) {
  const auto tell = [this](Event event) {
    const Lock lock(mutex_);
    publish(std::move(event));
  };
  try {
    try {
      prepare(writer);
      writer->write(work, tell);
    } catch (const history::Damage& damage) {
      set_aside(writer, damage.what());
      prepare(writer);
      writer->write(work, tell);
    }
    return {};
  } catch (const std::exception& error) {
    work.polls.clear();
    return error.what();
  }
}

void Recorder::prepare(std::optional<HistoryWriter>& writer) {
  Lock lock(mutex_);
  if (!damage_.empty()) throw history::Damage(damage_);
  lock.unlock();
  if (writer && !writer->has_moved()) return;
  writer.emplace(path_, limit_);
  lock.lock();
  readable_ = ++openings_;
  // The file may be a new one, which lacks the state.
  wants_look_ = true;
}

void Recorder::set_aside(std::optional<HistoryWriter>& writer, const std::string& damage) {
  Lock lock(mutex_);
  readable_ = 0;
  damage_.clear();
  lock.unlock();
  writer.reset();
  const std::string rejected = history::Store::set_aside(path_);
  lock.lock();
  publish(Event(FileDiagnostic{
      {Severity::warning,
       {.file = path_},
       fmt::format("the history is damaged ({}), so a new one begins", damage),
       fmt::format("`weft history --file {}` may still read the old one", printable(rejected))}}));
}

void Recorder::publish(Event event) {
  if (daemon_) daemon_->publish(std::move(event));
}

bool Recorder::close() {
  Lock lock(mutex_);
  daemon_.reset();
  is_closing_ = true;
  changed_.notify_all();
  return changed_.wait_for(lock, writer_patience,
                           [this] { return !is_writer_running_ && readers_ == 0; });
}

void Recorder::read(std::function<void(history::Database&)> question) {
  Lock lock(mutex_);
  if (readers_ >= most_readers)
    throw Refused("busy", fmt::format("{} questions to the history are under way", most_readers));
  if (const std::uint64_t wanted = added_; wanted != tried_ && fault_.empty() && !hangs()) {
    is_urgent_ = true;
    changed_.notify_all();
    changed_.wait_for(lock, writer_patience, [&] { return tried_ >= wanted; });
  }
  if (is_closing_) throw Refused("not_ready", "the daemon is stopping");
  if (readable_ == 0 || hangs())
    throw history::unreadable(path_, fault_.empty() ? "the disk does not answer" : fault_);
  ++readers_;
  std::promise<void> outcome;
  std::future<void> done = outcome.get_future();
  std::thread([self = shared_from_this(), opening = readable_, question = std::move(question),
               outcome = std::move(outcome)]() mutable {
    run_in_background();
    const std::exception_ptr error = self->ask(question, opening);
    error ? outcome.set_exception(error) : outcome.set_value();
  }).detach();
  lock.unlock();
  if (done.wait_for(longest_reading) != std::future_status::ready)
    throw history::unreadable(path_, "the disk does not answer");
  done.get();
}

std::exception_ptr Recorder::ask(const std::function<void(history::Database&)>& question,
                                 std::uint64_t opening) {
  std::exception_ptr failure;
  std::string damage;
  try {
    history::Database database(path_, history::Database::Access::read);
    question(database);
  } catch (const history::DatabaseError& error) {
    if (dynamic_cast<const history::Damage*>(&error) != nullptr) damage = error.what();
    failure = std::make_exception_ptr(history::unreadable(path_, error.what()));
  } catch (...) {
    failure = std::current_exception();
  }
  const Lock lock(mutex_);
  --readers_;
  if (failure && opening == readable_) {
    // The writer also finds out so that the file has been deleted.
    if (!damage.empty()) damage_ = damage;
    ++added_;
  }
  changed_.notify_all();
  return failure;
}

bool Recorder::hangs() const { return busy_since_ && Clock::now() - *busy_since_ > hang_time; }

std::optional<UnstoredFile> Recorder::fault() const {
  const Lock lock(mutex_);
  if (hangs()) return UnstoredFile{path_, "the disk does not answer"};
  return fault_.empty() ? std::nullopt : std::optional(UnstoredFile{path_, fault_});
}

}  // namespace weft::control
