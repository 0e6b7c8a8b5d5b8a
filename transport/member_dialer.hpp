#pragma once

#include <functional>
#include <map>
#include <mutex>
#include <thread>

#include "transport/tls.hpp"

namespace weft {

/// A connection to a member that has proved who it is and speaks this version.
struct MemberConnection {
  TlsConnection tls;
  TlsConnection::Side side;
  std::string address;
};

/// Listens for the other members and dials them, so that there is one connection to each. A member
/// is dialed again when the last copy of its connection has been dropped.
class MemberDialer {
 public:
  /// Any of the dialer's threads may call them.
  struct Handlers {
    std::function<void(std::shared_ptr<MemberConnection>)> connected;
    /// Called when the cause differs from the last one for this address.
    std::function<void(const std::string& address, const std::string& cause)> failed;
  };

  /// It throws if a certificate file is unfit, or the address is taken.
  MemberDialer(const ClusterSettings& settings, std::uint32_t version);

  std::string name() const { return identity_.name(); }
  void start(Handlers handlers);
  /// Returns when no handler runs any more.
  void stop();

 private:
  /// Names one run of one process.
  using Instance = std::uint64_t;

  void keep_accepting(const std::stop_token& stop);
  void keep_dialing(const Endpoint& member, const std::stop_token& stop);
  Instance meet(Socket socket, TlsConnection::Side side, const std::string& address,
                const Patience& patience);
  bool is_connected(Instance other);
  bool reserve(Instance other, const std::shared_ptr<MemberConnection>& connection);
  void report(const std::string& address, const std::string& cause);

  ClusterSettings settings_;
  std::uint32_t version_;
  Instance instance_;
  TlsIdentity identity_;
  Socket listener_;
  Handlers handlers_;
  std::mutex mutex_;
  std::map<Instance, std::weak_ptr<MemberConnection>> connections_;
  std::map<std::string, std::string> last_causes_;
  std::vector<std::jthread> threads_;
};

}  // namespace weft
