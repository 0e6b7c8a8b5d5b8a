#include "transport/member_dialer.hpp"

#include <condition_variable>
#include <random>

#include "core/fabric/mad/wire.hpp"

namespace weft {
namespace {

using namespace std::chrono_literals;

constexpr auto redial_period = 250ms;
/// After a refusal, which costs both ends a handshake and will not mend by itself.
constexpr auto refused_period = 2s;
constexpr auto dial_time = 3s;
/// Callers are greeted one at a time, so a silent one must not hold the others up for long.
constexpr auto greeting_time = 1s;
/// The addresses whose last failure is kept. Failures of further ones go unreported.
constexpr std::size_t most_reported = 256;

/// The first bytes that each end sends. Its layout is the same in every version.
struct Greeting {
  std::array<char, 4> magic{'W', 'E', 'F', 'T'};
  Big<std::uint32_t> version;
  Big<std::uint64_t> instance;
};

Patience patience_of(Duration time, const std::stop_token& stop) {
  return {std::chrono::steady_clock::now() + time, stop};
}

Socket listen_on(const Endpoint& where) {
  try {
    return Socket::listen(where);
  } catch (const TlsError& error) {
    throw TlsError(fmt::format("cannot listen on {}: {}; check cluster_listen", where.to_string(),
                               error.what()));
  }
}

void rest(Duration time, const std::stop_token& stop) {
  std::mutex mutex;
  std::unique_lock lock(mutex);
  std::condition_variable_any().wait_for(lock, stop, time, [] { return false; });
}

}  // namespace

MemberDialer::MemberDialer(const ClusterSettings& settings, std::uint32_t version)
    : settings_(settings),
      version_(version),
      instance_(std::uint64_t{std::random_device()()} << 32 | std::random_device()() | 1),
      identity_(settings),
      listener_(listen_on(*settings.listen)) {}

void MemberDialer::start(Handlers handlers) {
  handlers_ = std::move(handlers);
  threads_.emplace_back([this](const std::stop_token& stop) { keep_accepting(stop); });
  for (const Endpoint& member : settings_.members) {
    if (member == *settings_.listen) continue;
    threads_.emplace_back(
        [this, &member](const std::stop_token& stop) { keep_dialing(member, stop); });
  }
}

void MemberDialer::stop() {
  for (std::jthread& thread : threads_) thread.request_stop();
  threads_.clear();
}

void MemberDialer::keep_accepting(const std::stop_token& stop) {
  while (auto socket = listener_.accept(stop)) {
    const std::string address = socket->peer_host();
    try {
      meet(std::move(*socket), TlsConnection::Side::server, address,
           patience_of(greeting_time, stop));
    } catch (const TlsError& error) {
      if (!stop.stop_requested()) report(address, error.what());
    }
  }
}

void MemberDialer::keep_dialing(const Endpoint& member, const std::stop_token& stop) {
  const std::string address = member.to_string();
  for (Instance other = 0; other != instance_ && !stop.stop_requested();) {
    bool answered = false;
    try {
      if (!is_connected(other)) {
        const Patience patience = patience_of(dial_time, stop);
        Socket socket = Socket::connect(member, patience);
        answered = true;
        other = meet(std::move(socket), TlsConnection::Side::client, address, patience);
        report(address, {});
      }
      rest(redial_period, stop);
    } catch (const TlsError& error) {
      if (!stop.stop_requested()) report(address, error.what());
      rest(answered ? Duration(refused_period) : redial_period, stop);
    }
  }
}

MemberDialer::Instance MemberDialer::meet(Socket socket, TlsConnection::Side side,
                                          const std::string& address, const Patience& patience) {
  const auto connection = std::make_shared<MemberConnection>(
      MemberConnection{{identity_, std::move(socket), side, patience}, side, address});
  TlsConnection& tls = connection->tls;
  Greeting own;
  own.version = version_;
  own.instance = instance_;
  // A client reads first: to write to a server that has refused it would lose the reason.
  std::array<std::uint8_t, sizeof(Greeting)> bytes{};
  if (side == TlsConnection::Side::server) tls.write(bytes_of(own), patience);
  tls.read(bytes, patience);
  if (side == TlsConnection::Side::client) tls.write(bytes_of(own), patience);

  const auto other = decode<Greeting>(bytes);
  if (other.magic != own.magic) throw TlsError("it is not a Weft subnet manager");
  if (other.version != version_) {
    throw TlsError(fmt::format(
        "{} speaks version {} of the cluster protocol, and this member version {}; until both run "
        "the same release, hosts register again at each failover between them",
        tls.peer_name(), other.version.value(), version_));
  }
  if (other.instance == instance_) return instance_;

  // Two members may dial each other at once. The lower instance says which connection stays.
  std::array<std::uint8_t, 1> stays{};
  if (instance_ < other.instance) {
    stays[0] = reserve(other.instance, connection) ? 1 : 0;
    tls.write(stays, patience);
  } else {
    tls.read(stays, patience);
    if (stays[0] != 0 && !reserve(other.instance, connection)) stays[0] = 0;
  }
  if (stays[0] != 0) handlers_.connected(connection);
  return other.instance;
}

bool MemberDialer::is_connected(Instance other) {
  const std::lock_guard lock(mutex_);
  const auto found = connections_.find(other);
  return found != connections_.end() && !found->second.expired();
}

bool MemberDialer::reserve(Instance other, const std::shared_ptr<MemberConnection>& connection) {
  const std::lock_guard lock(mutex_);
  std::erase_if(connections_, [](const auto& entry) { return entry.second.expired(); });
  // A member that has restarted may have two for a while.
  return connections_.size() < 2 * ClusterSettings::most_members &&
         connections_.emplace(other, connection).second;
}

void MemberDialer::report(const std::string& address, const std::string& cause) {
  const std::lock_guard lock(mutex_);
  if (last_causes_.size() >= most_reported && !last_causes_.contains(address)) return;
  if (std::exchange(last_causes_[address], cause) != cause && !cause.empty())
    handlers_.failed(address, cause);
}

}  // namespace weft
