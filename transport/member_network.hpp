#pragma once

#include <functional>
#include <memory>
#include <variant>

#include "core/cluster/replication/replication.hpp"
#include "core/cluster/replication/settings.hpp"

namespace weft {

/// A member has proved who it is, and speaks this version.
struct LinkOpened {
  LinkId link = 0;
  /// The name in its certificate. Safe to print.
  std::string name;
};

struct LinkClosed {
  LinkId link = 0;
};

struct FrameReceived {
  LinkId link = 0;
  Frame frame;
};

/// No link came of an attempt, or one was cut off. It comes when the cause changes.
struct LinkRefused {
  std::string address;
  /// Safe to print.
  std::string cause;
};

struct NetworkEvent : std::variant<LinkOpened, LinkClosed, FrameReceived, LinkRefused> {
  using variant::variant;
};

/// Links to the other members, which it keeps trying to have. Each delivers in order, or closes.
class MemberNetwork {
 public:
  /// Any thread may call it.
  using Receiver = std::function<void(NetworkEvent)>;

  virtual ~MemberNetwork() = default;

  /// This member's name.
  virtual std::string name() const = 0;
  virtual void start(Receiver receiver) = 0;
  /// It never blocks. A frame for a closed link is dropped.
  virtual void send(LinkId link, Frame frame) = 0;
};

/// Listens for the other members and dials them, so that there is one TLS connection to each. It
/// throws if a certificate file is unfit, or the address is taken.
std::unique_ptr<MemberNetwork> open_member_network(const ClusterSettings& settings);

}  // namespace weft
