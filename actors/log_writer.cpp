#include "actors/log_writer.hpp"

#include <spdlog/logger.h>
#include <spdlog/sinks/basic_file_sink.h>
#include <spdlog/sinks/rotating_file_sink.h>
#include <spdlog/sinks/stdout_sinks.h>
#include <spdlog/sinks/syslog_sink.h>

#include <stdexcept>

#include "core/base/source_text.hpp"
#include "core/base/text.hpp"

namespace weft {
namespace {

namespace sinks = spdlog::sinks;

/// Null if the name is that of a file.
spdlog::sink_ptr stream_named(std::string_view name) {
  if (name == "stdout" || name == "-") return std::make_shared<sinks::stdout_sink_mt>();
  if (name == "stderr") return std::make_shared<sinks::stderr_sink_mt>();
  if (name != "syslog") return nullptr;
  return std::make_shared<sinks::syslog_sink_mt>("weftd", LOG_PID, LOG_DAEMON, false);
}

/// At its limit the file is emptied, as OpenSM's is.
spdlog::sink_ptr file_sink(const LogOptions& options, bool erase) {
  try {
    auto plain = std::make_shared<sinks::basic_file_sink_mt>(options.log_file, erase);
    if (options.log_max_size == 0) return plain;
    return std::make_shared<sinks::rotating_file_sink_mt>(
        options.log_file, std::size_t{options.log_max_size} << 20, 0);
  } catch (const spdlog::spdlog_ex&) {
    const std::error_code cause(errno, std::generic_category());
    throw std::runtime_error(fmt::format("cannot open the log {}: {}; name another with -f",
                                         printable(options.log_file), cause.message()));
  }
}

std::shared_ptr<spdlog::logger> logger_of(spdlog::sink_ptr sink) {
  auto logger = std::make_shared<spdlog::logger>("weftd", std::move(sink));
  logger->set_pattern("%Y-%m-%d %H:%M:%S.%e%z %v");
  logger->set_level(spdlog::level::trace);
  logger->flush_on(spdlog::level::trace);
  return logger;
}

struct Level {
  std::uint8_t flag;
  spdlog::level::level_enum priority;
};

Level level_of(Severity severity) {
  constexpr std::array<Level, 5> levels{{{log_flag::debug, spdlog::level::trace},
                                         {log_flag::verbose, spdlog::level::debug},
                                         {log_flag::info, spdlog::level::info},
                                         {log_flag::error, spdlog::level::warn},
                                         {log_flag::error, spdlog::level::err}}};
  return levels.at(raw(severity));
}

/// A long message loses its middle, which is a list. Its start has the cause, and its end the
/// remedy.
std::string shortened(std::string_view text) {
  constexpr std::size_t kept_at_each_end = 450;
  constexpr std::string_view gap = " [... `weft tap` shows all ...] ";
  if (text.size() <= 2 * kept_at_each_end + gap.size()) return std::string(text);
  return fmt::format("{}{}{}", text.substr(0, kept_at_each_end), gap,
                     text.substr(text.size() - kept_at_each_end));
}

bool is_headline(const EventKind& kind) {
  const bool is_state =
      kind.topic == Topic::daemon || kind.topic == Topic::election || kind.name == "subnet_up";
  return kind.severity >= (is_state ? Severity::info : Severity::warning);
}

}  // namespace

LogWriter::LogWriter(LogOptions options, bool detached) : options_(std::move(options)) {
  if (auto stream = stream_named(options_.log_file)) {
    log_ = logger_of(std::move(stream));
  } else {
    log_ = logger_of(file_sink(options_, !options_.accum_log_file));
    headlines_ = logger_of(stream_named(detached ? "syslog" : "stderr"));
  }
}

void LogWriter::write(const Event& event) {
  // Most events are below the log's level, and their text is never made.
  if ((options_.log_flags & level_of(event.kind.severity).flag) == 0) return;
  write(event.kind, event.time, event.text());
}

void LogWriter::write_gap(std::uint64_t lost) {
  write({Topic::daemon, "gap", Severity::warning}, std::chrono::system_clock::now(),
        fmt::format("the log fell behind and lacks {} here", counted(lost, "event")));
}

void LogWriter::reopen() {
  if (!headlines_) return;
  try {
    log_ = logger_of(file_sink(options_, false));
  } catch (const std::runtime_error& error) {
    write({Topic::daemon, "reopen", Severity::error}, std::chrono::system_clock::now(),
          error.what());
  }
}

void LogWriter::write(const EventKind& kind, std::chrono::system_clock::time_point time,
                      std::string_view text) {
  const auto priority = level_of(kind.severity).priority;
  const std::string_view prefix = options_.log_prefix;
  // Each line of a message gets the whole heading, so that none can pass for another message.
  for (const std::string_view part : split(text, "\n")) {
    const std::string line =
        fmt::format("{}{}{} {}: {}", prefix, prefix.empty() ? "" : ": ", to_string(kind.severity),
                    to_string(kind.topic), shortened(part));
    log_->log(time, {}, priority, line);
    if (headlines_ && is_headline(kind)) headlines_->log(time, {}, priority, line);
  }
}

}  // namespace weft
