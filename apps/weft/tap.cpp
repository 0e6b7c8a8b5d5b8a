#include <fcntl.h>
#include <sys/stat.h>

#include <charconv>
#include <ctime>

#include "apps/weft/client.hpp"
#include "apps/weft/commands.hpp"
#include "apps/weft/terminal.hpp"
#include "core/base/text.hpp"
#include "core/inspect/capture.hpp"

namespace weft::cli {
namespace {

std::chrono::microseconds unix_time_of(const std::string& utc) {
  std::tm parts{};
  const char* fraction = strptime(utc.c_str(), "%Y-%m-%dT%H:%M:%S.", &parts);
  return std::chrono::seconds(timegm(&parts)) +
         std::chrono::microseconds(fraction == nullptr ? 0 : std::strtol(fraction, nullptr, 10));
}

/// A pcap file that is whole after each `flush`, so that it may be cut off or read as it grows.
class CaptureFile {
 public:
  /// `-` is standard output.
  CaptureFile(std::string path, Lid own)
      : path_(std::move(path)),
        file_(path_ == "-" ? dup(STDOUT_FILENO)
                           : open(path_.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600)),
        own_(own) {
    if (!file_.is_open()) throw failure();
  }

  void add(const Json& event) {
    const Json& fields = event.at("fields");
    const bool directed = fields.contains("route");
    CapturedPacket packet{unix_time_of(event.at("time")), directed ? permissive_lid : own_,
                          Lid{fields.at("lid").get<std::uint16_t>()},
                          Sl{fields.at("sl").get<std::uint8_t>()}};
    if (fields.at("direction") != "sent") std::swap(packet.source, packet.destination);
    const auto& digits = fields.at("bytes").get_ref<const std::string&>();
    for (std::size_t at = 0; at < std::min(packet.mad.size(), digits.size() / 2); ++at)
      std::from_chars(&digits[2 * at], &digits[2 * at + 2], packet.mad[at], 16);
    waiting_ += pcap_record(packet);
  }

  void flush() {
    while (!waiting_.empty()) {
      const ssize_t size = write(file_.get(), waiting_.data(), waiting_.size());
      if (size < 0) throw failure();
      waiting_.erase(0, size);
    }
  }

 private:
  Refused failure() const {
    return {"bad_output",
            fmt::format("cannot write {}: {}", path_, std::generic_category().message(errno))};
  }

  std::string path_;
  control::Descriptor file_;
  Lid own_;
  std::string waiting_ = pcap_header();
};

Lid daemon_lid(const Invocation& invocation) {
  const Json status = Client(invocation, request_for("status", invocation)).answer();
  const Json& lid = status.at("managers").at(0).at("lid");
  return lid.is_null() ? permissive_lid : Lid{lid.get<std::uint16_t>()};
}

Json tap_request(const Invocation& invocation) {
  Json request = request_for("tap", invocation, {"severity", "history", "after"});
  Json& topics = request["topics"] = listed_values(invocation, "topic");
  if (invocation.has("pcap")) topics.push_back("mads");
  if (invocation.has("node")) request["nodes"] = invocation.values("node");
  if (invocation.has("no-follow")) {
    request["follow"] = false;
    if (!invocation.has("after")) request.emplace("history", 100);
  }
  return request;
}

std::uint64_t event_limit(const Invocation& invocation) {
  if (!invocation.has("count")) return UINT64_MAX;
  const auto count = parse_number(invocation.value("count"));
  if (!count) throw Refused("bad_request", "--count takes a number");
  return *count;
}

/// Prints or captures one line of the stream. False if it tells of a loss, and is no event.
bool take_line(const Invocation& invocation, const std::string& line, CaptureFile* capture) {
  const bool is_loss = line.starts_with(R"({"version":1,"lost":)");
  if (invocation.wants_json() && capture == nullptr) {
    invocation.out << harmless(line) << '\n';
    return !is_loss;
  }
  const Json event = Json::parse(line);
  if (is_loss) {
    invocation.out.flush();
    invocation.err << fmt::format("weft: {} lost, which came faster than they were read\n",
                                  counted(event.at("lost"), "event was", "events were"));
  }
  if (capture != nullptr && !is_loss && event.at("topic") == "mads") {
    capture->add(event);
  } else if (invocation.wants_json()) {
    invocation.out << harmless(line) << '\n';
  } else if (!is_loss) {
    invocation.out << shown_event(event) << '\n';
  }
  return !is_loss;
}

Json terms_of_tap(const Invocation& invocation, Client& client) {
  Json terms = client.answer();
  if (!terms.value("complete", true))
    invocation.err << "weft: warning: the history lacks some events after that position\n";
  return terms;
}

Exit run_tap(const Invocation& invocation) {
  std::uint64_t left = event_limit(invocation);
  const bool captures = invocation.has("pcap");
  if (captures && invocation.value("pcap") == "-" &&
      (invocation.has("topic") || invocation.wants_json() || isatty(STDOUT_FILENO) == 1))
    throw Refused("bad_request", "--pcap - needs a pipe to itself, without --topic and --json");
  Json request = tap_request(invocation);
  Client client(invocation, request);
  Json terms = terms_of_tap(invocation, client);
  for (const Json& name : terms.at("unresolved_nodes")) {
    invocation.err << fmt::format(
        "weft: warning: \"{}\" is not one node of the fabric now; any node of that name will do\n",
        shown(name));
  }
  std::optional<CaptureFile> capture;
  if (captures) capture.emplace(invocation.value("pcap"), daemon_lid(invocation));
  const auto flush = [&] {
    if (capture) capture->flush();
    invocation.out.flush();
  };
  const bool follows = !invocation.has("no-follow");
  if (follows && is_terminal(STDERR_FILENO)) invocation.err << "Listening; Ctrl-C ends it.\n";
  while (left > 0 && invocation.out) {
    const auto line = client.next_line(flush);
    if (!line && terms.contains("resume_after")) {
      request["after"] = terms.at("resume_after");
      client = Client(invocation, request);
      terms = terms_of_tap(invocation, client);
      continue;
    }
    if (!line && follows) throw Refused("unreachable", "the daemon has stopped");
    if (!line) break;
    if (take_line(invocation, *line, capture ? &*capture : nullptr)) --left;
  }
  flush();
  return Exit::success;
}

}  // namespace

Command tap_command() {
  return {
      .name = "tap",
      .options = {{"topic", "NAMES", "Only these topics. Repeatable, or with commas."},
                  {"node", "NODE", "Only events that name this node. Repeatable."},
                  {"severity", "LEVEL", "At least debug, verbose, info, warning or error."},
                  {"history", "N", "First replay the last N that fit, up to 4096."},
                  {"after", "POSITION", "First replay all after that event, also of past runs."},
                  {"no-follow", "", "End after the history, by default of 100 events."},
                  {"count", "N", "End after N events."},
                  {"pcap", "FILE", "Write MADs for Wireshark; - is standard output."},
                  socket_option},
      .summary = "Show the daemon's events as they happen.",
      .details =
          "The topics are daemon, config, sweep, links, traps, routing, qos, sa, multicast,\n"
          "election and health. Two more are made only when asked for: messages, between the\n"
          "actors, and mads, with their keys blanked. A reader that falls behind loses events\n"
          "and is told how many.\n",
      .examples = {"weft tap --topic links,traps", "weft tap --node leaf-3 --history 20 --json",
                   "weft tap --no-follow --severity warning", "weft tap --pcap mads.pcap"},
      .run = run_tap};
}

}  // namespace weft::cli
