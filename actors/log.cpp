#include "actors/log.hpp"

#include "actors/log_writer.hpp"
#include "config/configuration.hpp"

namespace weft {
namespace {

class Log {
 public:
  using Handle = LogActor;
  static constexpr const char* name = "log";

  Log(Handle::pointer, std::unique_ptr<LogWriter> writer) : writer_(std::move(writer)) {}

  Handle::behavior_type make_behavior() {
    return {
        [this](const EventBatch& batch) {
          if (batch.lost != 0) writer_->write_gap(batch.lost);
          for (const Event& event : batch.events) writer_->write(event);
          return Done{};
        },
        [this](const Reconfigure& change) {
          writer_->set_flags(change.configuration->options.log.log_flags);
        },
        [this](ReopenLog) { writer_->reopen(); },
    };
  }

 private:
  std::unique_ptr<LogWriter> writer_;
};

}  // namespace

LogActor spawn_log(caf::actor_system& system, const LogOptions& options, bool detached) {
  return spawn_actor<Log>(system, std::make_unique<LogWriter>(options, detached));
}

}  // namespace weft
