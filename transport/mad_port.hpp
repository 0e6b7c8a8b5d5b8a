#pragma once

#include <functional>
#include <span>
#include <stdexcept>
#include <string>
#include <vector>

#include "core/base/time.hpp"
#include "core/fabric/scheduling/mad_job.hpp"

namespace weft {

/// What comes back from a port.
struct ReceivedMad {
  MadPacket packet;
  /// The transport gave up on a request of ours. Only the packet's header is valid.
  bool timed_out = false;
  /// There is no packet, and there will be no more.
  bool device_is_gone = false;
};

/// By queue pair: the requests in flight, unless answers have stopped coming.
using AwaitedAnswers = std::array<std::uint16_t, 2>;

/// A device that comes back is a new one, which only a new start can open.
struct DeviceGone : std::runtime_error {
  explicit DeviceGone(const std::string& port)
      : std::runtime_error(port +
                           " has gone: its device was removed or reset, or its driver unloaded") {}
};

/// One local port's way to send and receive MADs. One thread at a time uses it.
class MadPort {
 public:
  /// Takes received MADs, each at least a header long. Any thread may call it, one at a time.
  using Receiver = std::function<void(std::vector<ReceivedMad>)>;

  /// Stops receiving, clears IsSM and releases the port.
  virtual ~MadPort() = default;

  virtual Guid guid() const = 0;

  /// Starts delivering what arrives: responses, SMInfo requests, traps and SA requests.
  virtual void start(Receiver receiver) = 0;
  /// Whether the receiver is called on a thread that has nothing else to do, and may work there.
  virtual bool lends_its_thread() const { return false; }
  /// While there are many, the port may let them gather.
  virtual void expect_answers(AwaitedAnswers /*awaited*/) {}

  /// Sets or clears IsSM in the port's capabilities. It throws `std::runtime_error` on failure.
  virtual void set_is_sm(bool is_sm) = 0;

  /// Sends a MAD of any class, or an RMPP message if its RMPP header is active. `timeout` is how
  /// long a request waits for its response, else zero. A request is never repeated, and only the
  /// low 32 bits of its transaction ID come back. False means not sent. It throws if the device has
  /// gone.
  virtual bool send(const MadAddress& to, std::span<const std::uint8_t> bytes,
                    Duration timeout) = 0;
};

}  // namespace weft
