#pragma once

#include "sim/simulator.hpp"

namespace weft::sim {

/// The events that mlx5 raises. There is none for a new MasterSMLID, MasterSMSL or prefix.
enum class PortEvent : std::uint8_t { active, lid_change, pkey_change, reregister };

/// Does for one port what Linux's ib_sa and GID cache do. It renews the SA's address on any
/// `PortEvent`, its GID on `reregister`, and neither at any other time.
class SaClient {
 public:
  /// Takes the answer to a request, or nothing after its last timeout.
  using Answered = std::function<void(const std::optional<MadPacket>&)>;

  /// The listeners may use the simulator. Without `on_report` it takes no Reports.
  SaClient(Simulator& simulator, PortIndex port, std::function<void(PortEvent)> on_event = {},
           std::function<void(MadPacket)> on_report = {});
  SaClient(const SaClient&) = delete;
  SaClient& operator=(const SaClient&) = delete;

  /// Sends a request to the cached address, and to the same one again after each timeout.
  void ask(MadPacket request, Duration timeout, unsigned retries, Answered answered);
  /// Runs an action after a delay, unless the client has gone by then.
  void after(Duration delay, std::function<void()> action);

  Gid gid() const { return gid_; }
  Lid sa_lid() const { return sa_.lid; }
  PortIndex port_index() const { return port_; }
  const DevicePort& port() const { return simulator_.fabric().port(port_); }
  /// The entry of the port's table that has this partition, as a full or a limited member.
  std::optional<unsigned> index_of(PKey partition) const;

 private:
  /// What the adapter watches for changes.
  struct Watched {
    bool is_active = false;
    Lid lid = no_lid;
    std::uint32_t reregistrations = 0;
    std::vector<PKey> pkeys;
  };

  Watched watched() const;
  void look();
  void renew_sa_address();
  void receive(Reception reception);

  Simulator& simulator_;
  PortIndex port_;
  std::function<void(PortEvent)> on_event_;
  std::function<void(MadPacket)> on_report_;
  UmadFile file_;
  unsigned agent_;
  Watched seen_;
  MadAddress sa_;
  Gid gid_;
  std::map<std::uint32_t, Answered> waiting_;
  std::uint32_t last_transaction_ = 0;
  std::shared_ptr<bool> alive_ = std::make_shared<bool>();
};

}  // namespace weft::sim
