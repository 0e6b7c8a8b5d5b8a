#pragma once

#include <bitset>
#include <memory>
#include <system_error>
#include <unordered_map>

#include "sim/network.hpp"

namespace weft::sim {

/// What a program asks for when it registers an agent.
struct Registration {
  ManagementClass management_class{};
  std::uint8_t class_version = 1;
  /// Whether the driver segments and reassembles RMPP messages for the agent.
  bool rmpp = false;
  /// The methods of the requests that it takes. Responses to its own always reach it.
  std::bitset<128> methods;
  /// For the vendor classes 0x30 to 0x4f.
  std::uint32_t oui = 0;
};

/// What a program reads from an open port.
struct Reception {
  unsigned agent = 0;
  /// The packet is then the header of the request that got no response.
  bool timed_out = false;
  MadPacket packet;
};

class UmadFile;

/// Does for every simulated end port what the Linux drivers ib_mad and ib_umad do for a real one.
class UmadDriver {
 public:
  UmadDriver(Fabric& fabric, Timeline& timeline, Network& network);
  UmadDriver(const UmadDriver&) = delete;
  UmadDriver& operator=(const UmadDriver&) = delete;

  /// Hands a MAD to the agent that waits for it. A Get or Set that nobody takes is refused.
  void deliver(PortIndex end_port, MadPacket packet);

  /// Opens a port's issm device, which sets IsSM. False if it is open already.
  bool hold_is_sm(PortIndex end_port);
  void release_is_sm(PortIndex end_port);

 private:
  friend class UmadFile;

  Fabric& fabric_;
  Timeline& timeline_;
  Network& network_;
  std::unordered_map<PortIndex, std::vector<UmadFile*>> files_;
  std::uint32_t agents_registered_ = 0;
};

/// An open umad device. Errors are thrown as `std::system_error` with the kernel's number.
class UmadFile {
 public:
  static constexpr unsigned most_agents = 32;
  /// The requests of one file that may wait for responses. More are refused with ENOMEM.
  static constexpr std::size_t most_waiting = 65'536;

  /// `receive` must not use the simulator: it only stores what it gets.
  UmadFile(UmadDriver& driver, PortIndex end_port, std::function<void(Reception)> receive);
  ~UmadFile();
  UmadFile(const UmadFile&) = delete;
  UmadFile& operator=(const UmadFile&) = delete;

  /// Names who is told after each Set to the port. It must not use the simulator, but may read it.
  void on_set(std::function<void()> listener) { on_set_ = std::move(listener); }

  /// Returns the agent's number. No two agents of a port take the same request.
  unsigned register_agent(const Registration& registration);
  /// Forgets the agent's requests too.
  void unregister_agent(unsigned agent);

  /// With a timeout, the MAD is sent `retries` more times and then comes back as timed out.
  void send(unsigned agent, MadPacket packet, Duration timeout = {}, unsigned retries = 0);

 private:
  friend class UmadDriver;

  struct Agent {
    Registration registration;
    /// The upper half of the transaction IDs of its requests.
    std::uint32_t id;
  };

  struct Waiting {
    unsigned agent;
    MadPacket packet;
    Duration timeout;
    unsigned retries;
    Timeline::Ticket expiry;
  };

  using Transaction = std::pair<std::uint64_t, ManagementClass>;

  bool take_response(MadPacket& packet);
  bool take_request(MadPacket& packet);
  void hand_over(unsigned agent, MadPacket packet);
  void transmit(Transaction transaction);
  void expire(Transaction transaction);

  UmadDriver& driver_;
  PortIndex port_;
  std::function<void(Reception)> receive_;
  std::function<void()> on_set_;
  std::vector<std::optional<Agent>> agents_;
  std::map<Transaction, Waiting> waiting_;
};

}  // namespace weft::sim
