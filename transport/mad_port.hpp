#pragma once

#include <functional>
#include <span>
#include <vector>

#include "core/base/time.hpp"
#include "core/fabric/mad/mad.hpp"

namespace weft {

/// What comes back from a port.
struct ReceivedMad {
  MadPacket packet;
  /// The transport gave up on a request of ours. Only the packet's header is valid.
  bool timed_out = false;
};

/// One local port's way to send and receive SMPs and SA MADs. One thread at a time uses it.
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

  /// Sets or clears IsSM in the port's capabilities. It throws `std::runtime_error` on failure.
  virtual void set_is_sm(bool is_sm) = 0;

  /// Sends a MAD, or an RMPP message if its RMPP header is active. `timeout` is how long a request
  /// waits for its response, else zero. A request is never repeated, and only the low 32 bits of
  /// its transaction ID come back. False means not sent. It throws if the device has gone.
  virtual bool send(const MadAddress& to, std::span<const std::uint8_t> bytes,
                    Duration timeout) = 0;
};

}  // namespace weft
