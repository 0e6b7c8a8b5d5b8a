#pragma once

#include <infiniband/umad.h>

#include <deque>
#include <mutex>
#include <vector>

#include "transport/local_ports.hpp"

namespace weft::testing {

/// Stands in for the calls of libibumad that reach the kernel, and fails as they do. Each device
/// has one port. The accessors of a MAD's header stay the library's own.
struct FakeUmad {
  struct Message {
    int agent = 0;
    int status = 0;
    int timeout = 0;
    int retries = 0;
    ib_mad_addr_t address{};
    std::vector<std::uint8_t> bytes;
  };

  struct Device {
    LocalPort port;
    /// The management class of each agent.
    std::vector<int> agents;
    std::vector<Message> sent;
    std::deque<Message> arrived;
    bool is_open = false;
    bool is_gone = false;
  };

  /// The one instance answers the calls while it lives.
  explicit FakeUmad(const std::vector<LocalPort>& ports);
  ~FakeUmad();
  FakeUmad(const FakeUmad&) = delete;
  FakeUmad& operator=(const FakeUmad&) = delete;

  /// Guards `arrived` and `is_gone`, which the port's threads read.
  std::mutex mutex;
  std::vector<Device> devices;
  /// What the kernel answers to open(2) and to the registration of an agent.
  int open_error = 0;
  int register_error = 0;
};

}  // namespace weft::testing
