#include "sim/link/client.hpp"

#include <fcntl.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include <system_error>

namespace weft::sim::link {
namespace {

constexpr std::size_t longest_address = sizeof(sockaddr_un::sun_path) - 1;

[[noreturn]] void fail(int error) { throw std::system_error(error, std::generic_category()); }

}  // namespace

Descriptor::~Descriptor() {
  if (number_ >= 0) ::close(number_);
}

SocketName::SocketName(const std::string& path) : name_(path) {
  const std::size_t slash = path.rfind('/');
  if (path.size() > longest_address && slash != std::string::npos) {
    folder_ = Descriptor(::openat(AT_FDCWD, path.substr(0, slash + 1).c_str(), O_PATH | O_CLOEXEC));
    if (folder_.get() < 0) fail(errno);
    name_ = "/proc/self/fd/" + std::to_string(folder_.get()) + path.substr(slash);
  }
  if (name_.size() > longest_address) fail(ENAMETOOLONG);
  if (name_.empty()) fail(ENOENT);
}

Client::Client(const std::string& socket_path)
    : socket_(::socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0)) {
  if (socket_.get() < 0) fail(errno);
  const SocketName name(socket_path);
  sockaddr_un address{.sun_family = AF_UNIX};
  name.get().copy(address.sun_path, longest_address);
  while (::connect(socket_.get(), reinterpret_cast<sockaddr*>(&address), sizeof(address)) != 0) {
    if (errno != EINTR) fail(errno);
  }
}

void Client::send(const Header& header, std::string_view payload) const {
  if (payload.size() > largest_payload) fail(EMSGSIZE);
  std::string message;
  message.reserve(shortest_message);
  append_message(message, header, payload);
  for (std::string_view rest = message; !rest.empty();) {
    const ssize_t sent = ::send(socket_.get(), rest.data(), rest.size(), MSG_NOSIGNAL);
    if (sent < 0 && errno != EINTR) fail(errno);
    if (sent > 0) rest.remove_prefix(sent);
  }
}

Message Client::ask(const Header& header, std::string_view payload) const {
  send(header, payload);
  Message answer = *read_start(true);
  if (answer.header.length > shortest_payload) {
    answer.payload.resize(answer.header.length);
    read_rest(answer.header, answer.payload.data() + shortest_payload);
  }
  return answer;
}

std::optional<Message> Client::read_start(bool wait) const {
  std::array<char, shortest_message> bytes;
  ssize_t got = 0;
  if (!wait) {
    got = ::recv(socket_.get(), bytes.data(), bytes.size(), MSG_DONTWAIT);
    if (got < 0 && errno == EAGAIN) return std::nullopt;
    if (got < 0) fail(errno);
  }
  read_exactly(bytes.data() + got, bytes.size() - got);
  std::string_view rest(bytes.data(), bytes.size());
  const auto header = take<Header>(rest);
  if (header.version != protocol_version || header.length > largest_payload) fail(EPROTO);
  return Message{header, std::string(rest.substr(0, header.length))};
}

void Client::read_rest(const Header& header, char* rest) const {
  read_exactly(rest, message_size(header) - shortest_message);
}

void Client::read_exactly(char* into, std::size_t size) const {
  for (std::size_t done = 0; done < size;) {
    const ssize_t got = ::recv(socket_.get(), into + done, size - done, 0);
    if (got == 0) fail(ECONNRESET);
    if (got < 0 && errno != EINTR) fail(errno);
    if (got > 0) done += got;
  }
}

}  // namespace weft::sim::link
