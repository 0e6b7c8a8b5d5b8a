#include "apps/weft/client.hpp"

#include <poll.h>
#include <sys/socket.h>

#include <iostream>

#include "apps/weft/terminal.hpp"
#include "control/answers/socket_path.hpp"

namespace weft::cli {
namespace {

constexpr int progress_period_ms = 500;
/// Longer than the daemon waits for a sweep.
constexpr int longest_answer_wait_ms = 15 * 60 * 1000;

Refused unreachable(const std::string& path, std::string_view cause, std::string_view advice = {}) {
  return {"unreachable", fmt::format("cannot reach weftd at {}: {}{}", path, cause, advice)};
}

control::Descriptor connect_to(const std::string& path) {
  sockaddr_un address{};
  try {
    address = control::socket_address(path);
  } catch (const std::runtime_error& error) {
    throw unreachable(path, error.what());
  }
  control::Descriptor link(socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0));
  if (connect(link.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address) == 0)
    return link;
  const int cause = errno;
  throw unreachable(path, std::generic_category().message(cause),
                    cause == EACCES ? "; run weft as the daemon's user, or in its control_group"
                                    : "; start it, or name its socket with --socket");
}

}  // namespace

Client::Client(const Invocation& invocation, const Json& request)
    : path_(invocation.has("socket") ? invocation.value("socket") : control::default_socket_path()),
      socket_(connect_to(path_)) {
  const std::string line = control::to_line(request) + '\n';
  // A daemon that hangs up early has said why, so a failure here is left for `answer` to find.
  send(socket_.get(), line.data(), line.size(), MSG_NOSIGNAL);
}

Json Client::answer(std::string_view doing) {
  const bool shows = !doing.empty() && is_terminal(STDERR_FILENO);
  pollfd wanted{socket_.get(), POLLIN};
  int waited = 0;
  while (waited < longest_answer_wait_ms && poll(&wanted, 1, progress_period_ms) == 0) {
    waited += progress_period_ms;
    if (shows) std::cerr << fmt::format("\r{}: {} s", doing, waited / 1000);
  }
  if (shows && waited > 0) std::cerr << "\r\x1b[K";
  if (waited >= longest_answer_wait_ms) throw unreachable(path_, "it does not answer");
  const auto line = next_line();
  if (!line) throw unreachable(path_, "it closed the connection without an answer");
  Json answer = Json::parse(*line, nullptr, false);
  if (!answer.is_object() || !answer.contains("version"))
    throw unreachable(path_, "something else listens there");
  if (answer.contains("error")) throw Refused(answer.at("code"), answer.at("error"));
  return answer;
}

std::optional<std::string> Client::next_line(const std::function<void()>& idle) {
  std::size_t end = received_.find('\n', consumed_);
  while (end == std::string::npos) {
    received_.erase(0, std::exchange(consumed_, 0));
    if (idle) idle();
    std::array<char, 64 << 10> block;
    const ssize_t size = read(socket_.get(), block.data(), block.size());
    if (size < 0 && errno == EINTR) continue;
    if (size <= 0) return std::nullopt;
    received_.append(block.data(), size);
    end = received_.find('\n', received_.size() - size);
  }
  const std::size_t begin = std::exchange(consumed_, end + 1);
  return received_.substr(begin, end - begin);
}

Json request_for(std::string_view command, const Invocation& invocation,
                 std::initializer_list<std::string_view> fields) {
  Json request = control::new_answer();
  request["command"] = command;
  for (const std::string_view option : fields) {
    if (!invocation.has(option)) continue;
    std::string field(option);
    std::ranges::replace(field, '-', '_');
    const std::string& value = invocation.value(option);
    request[field] = value.empty() ? Json(true) : Json(value);
  }
  return request;
}

Json listed_values(const Invocation& invocation, std::string_view option) {
  Json values = Json::array();
  for (const std::string& list : invocation.values(option)) {
    for (const auto name : std::views::split(list, ','))
      values.push_back(std::string(name.begin(), name.end()));
  }
  return values;
}

void print_answer(const Invocation& invocation, const Json& answer,
                  void (*show)(const Json&, std::ostream&)) {
  if (invocation.wants_json()) {
    invocation.out << control::to_line(answer) << '\n';
  } else {
    show(answer, invocation.out);
  }
}

}  // namespace weft::cli
