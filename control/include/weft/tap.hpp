#pragma once

// Weft's events as typed messages to a CAF actor in another program. This header is all there is:
// it needs C++17, CAF's core library and nlohmann-json, and speaks version 1 of the control
// protocol.

#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include <caf/all.hpp>
#include <nlohmann/json.hpp>
#include <optional>
#include <string>
#include <thread>
#include <variant>
#include <vector>

namespace weft::tap {

/// A node, or one of its ports. The name is printable ASCII, but anyone's choice.
struct Place {
  std::string name;
  std::uint64_t guid = 0;
  std::optional<unsigned> port;
};

inline void from_json(const nlohmann::json& json, Place& place) {
  place = {json.at("name"), std::stoull(json.at("guid").get<std::string>(), nullptr, 16), {}};
  if (json.contains("port")) place.port = json.at("port").get<unsigned>();
}

struct LinkDown {
  Place port, peer;
};

struct LinkUp {
  Place port, peer;
};

struct LinkQuarantined {
  Place port, peer;
  std::uint64_t seconds = 0;
};

struct LinkReleased {
  Place port, peer;
};

struct NodeLost {
  Place node;
};

struct NodeFound {
  Place node;
};

struct Trap {
  unsigned number = 0;
  unsigned lid = 0;
  std::string meaning;
};

struct StageEnded {
  std::string stage;
  double seconds = 0;
  std::uint64_t smps = 0;
};

struct SubnetUp {
  std::uint64_t switches = 0, hosts = 0, links = 0;
  double seconds = 0;
};

struct SubnetNotUp {
  /// One to a line.
  std::string causes;
};

struct RoutesInstalled {
  std::string engine, origin;
  std::uint64_t blocks = 0;
};

struct GroupChanged {
  std::string mgid;
  unsigned mlid = 0;
  std::uint64_t members = 0;
};

struct RoleChanged {
  std::string role, cause;
};

struct Reloaded {
  bool accepted = false;
};

/// Empty for the other events, and for those of later releases. `Event::fields` has their values.
using Body = std::variant<std::monostate, LinkDown, LinkUp, LinkQuarantined, LinkReleased, NodeLost,
                          NodeFound, Trap, StageEnded, SubnetUp, SubnetNotUp, RoutesInstalled,
                          GroupChanged, RoleChanged, Reloaded>;

struct Event {
  std::uint64_t sequence = 0;
  std::uint64_t generation = 0;
  /// RFC 3339, in UTC.
  std::string time;
  std::string source, topic, name, severity, text;
  nlohmann::json fields;
  Body body;
  /// For `Filter::after`. It is 0 for a MAD or a message.
  std::uint64_t position = 0;

  /// The body if it is a `T`, else null.
  template <class T>
  const T* as() const {
    return std::get_if<T>(&body);
  }
};

/// The listener was too slow, and the daemon has dropped this many of its events.
struct Lost {
  std::uint64_t count = 0;
};

/// The last message: the daemon has stopped, or has refused the subscription.
struct Closed {
  std::string reason;
};

}  // namespace weft::tap

CAF_ALLOW_UNSAFE_MESSAGE_TYPE(weft::tap::Event)
CAF_ALLOW_UNSAFE_MESSAGE_TYPE(weft::tap::Lost)
CAF_ALLOW_UNSAFE_MESSAGE_TYPE(weft::tap::Closed)

namespace weft::tap {

using Listener =
    caf::typed_actor<caf::reacts_to<Event>, caf::reacts_to<Lost>, caf::reacts_to<Closed>>;

/// As the options of `weft tap`. An empty list lets everything through.
struct Filter {
  std::vector<std::string> topics;
  std::vector<std::string> nodes;
  std::string severity = "debug";
  unsigned history = 0;
  /// The position to resume after. If very many events follow it, the subscription is closed after
  /// the first of them, and the next one goes on from there.
  std::optional<std::uint64_t> after = std::nullopt;
};

inline Body body_of(const std::string& name, const nlohmann::json& fields) {
  const auto at = [&](const char* field) -> const nlohmann::json& { return fields.at(field); };
  if (name == "link_down") return LinkDown{at("port"), at("peer")};
  if (name == "link_up") return LinkUp{at("port"), at("peer")};
  if (name == "link_quarantined") return LinkQuarantined{at("port"), at("peer"), at("seconds")};
  if (name == "link_released") return LinkReleased{at("port"), at("peer")};
  if (name == "node_lost") return NodeLost{at("node").get<Place>()};
  if (name == "node_found") return NodeFound{at("node").get<Place>()};
  if (name == "trap") return Trap{at("number"), at("lid"), at("meaning")};
  if (name == "stage_ended") return StageEnded{at("stage"), at("seconds"), at("smps")};
  if (name == "subnet_up") return SubnetUp{at("switches"), at("hosts"), at("links"), at("seconds")};
  if (name == "subnet_not_up") return SubnetNotUp{at("causes").get<std::string>()};
  if (name == "routes_installed") return RoutesInstalled{at("engine"), at("origin"), at("blocks")};
  if (name == "group_changed") return GroupChanged{at("mgid"), at("mlid"), at("members")};
  if (name == "role_changed") return RoleChanged{at("role"), at("cause")};
  if (name == "reloaded") return Reloaded{at("accepted").get<bool>()};
  return {};
}

/// Sends a daemon's events to a listener for as long as it lives, from a thread of its own. It
/// sends the next when the last has been handled, so a slow listener's mailbox does not grow.
/// Destroy it before the actor system, and not from within the listener.
class Subscription {
 public:
  /// Throws `std::system_error` if the daemon cannot be reached.
  Subscription(caf::actor_system& system, const std::string& socket_path, Listener listener,
               const Filter& filter = {})
      : socket_(socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0)) {
    nlohmann::json request{{"version", 1},
                           {"command", "tap"},
                           {"topics", filter.topics},
                           {"nodes", filter.nodes},
                           {"severity", filter.severity},
                           {"history", filter.history}};
    if (filter.after) request["after"] = *filter.after;
    const std::string line =
        request.dump(-1, ' ', true, nlohmann::json::error_handler_t::replace) + '\n';
    sockaddr_un address{};
    address.sun_family = AF_UNIX;
    errno = ENAMETOOLONG;
    if (socket_path.copy(address.sun_path, sizeof address.sun_path - 1) < socket_path.size() ||
        connect(socket_, reinterpret_cast<const sockaddr*>(&address), sizeof address) != 0 ||
        send(socket_, line.data(), line.size(), MSG_NOSIGNAL) < 0) {
      const int cause = errno;
      close(socket_);
      throw std::system_error(cause, std::generic_category(), socket_path);
    }
    reader_ = std::thread([this, &system, to = std::move(listener)] {
      const caf::scoped_actor self(system, true);
      Closed closed;
      try {
        closed.reason = relay(self, to);
      } catch (const std::exception& error) {
        closed.reason = error.what();
      }
      caf::anon_send(to, std::move(closed));
    });
  }

  Subscription(const Subscription&) = delete;
  Subscription& operator=(const Subscription&) = delete;

  ~Subscription() {
    shutdown(socket_, SHUT_RDWR);
    reader_.join();
    close(socket_);
  }

 private:
  /// Returns why it has ended.
  std::string relay(const caf::scoped_actor& self, const Listener& listener) {
    bool is_heard = true;
    const auto tell = [&](auto message) {
      self->request(listener, caf::infinite, std::move(message))
          .receive([] {}, [&](const caf::error&) { is_heard = false; });
    };
    for (std::string line; is_heard && read_line(line);) {
      const auto json = nlohmann::json::parse(line);
      if (json.contains("error")) return json.at("error");
      if (json.contains("lost")) tell(Lost{json.at("lost").get<std::uint64_t>()});
      if (!json.contains("event")) continue;
      tell(Event{json.at("sequence"), json.at("generation"), json.at("time"), json.at("source"),
                 json.at("topic"), json.at("event"), json.at("severity"), json.at("text"),
                 json.at("fields"), body_of(json.at("event"), json.at("fields")),
                 json.value("position", std::uint64_t{0})});
    }
    return "the connection has ended";
  }

  bool read_line(std::string& line) {
    std::size_t end = 0;
    while ((end = received_.find('\n')) == std::string::npos) {
      std::array<char, 4096> block;
      const ssize_t size = read(socket_, block.data(), block.size());
      if (size == 0 || (size < 0 && errno != EINTR)) return false;
      if (size > 0) received_.append(block.data(), size);
    }
    line = received_.substr(0, end);
    received_.erase(0, end + 1);
    return true;
  }

  int socket_;
  std::string received_;
  std::thread reader_;
};

}  // namespace weft::tap
