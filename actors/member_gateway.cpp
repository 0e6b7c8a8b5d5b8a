#include "actors/member_gateway.hpp"

#include <sys/socket.h>
#include <unistd.h>

#include <caf/io/basp_broker.hpp>
#include <caf/io/middleman.hpp>
#include <caf/io/network/default_multiplexer.hpp>
#include <caf/io/network/stream_impl.hpp>

#include "messages/caf.hpp"
#include "messages/frame_codec.hpp"
#include "transport/member_dialer.hpp"

namespace weft {
namespace {

namespace net = caf::io::network;

/// Room for CAF's own envelope around a frame.
constexpr std::size_t largest_message = largest_frame + 4096;

/// How CAF's event loop moves bytes through a TLS connection.
struct TlsPolicy {
  std::shared_ptr<MemberConnection> connection;

  template <class Move>
  static net::rw_state attempt(std::size_t& moved, Move move) {
    moved = 0;
    try {
      moved = move();
      return net::rw_state::success;
    } catch (const TlsError&) {
      return net::rw_state::failure;
    }
  }
  net::rw_state read_some(std::size_t& moved, int, void* bytes, std::size_t size) const {
    return attempt(moved, [&] {
      return connection->tls.read_some({static_cast<std::uint8_t*>(bytes), size});
    });
  }
  net::rw_state write_some(std::size_t& moved, int, const void* bytes, std::size_t size) const {
    return attempt(moved, [&] {
      return connection->tls.write_some({static_cast<const std::uint8_t*>(bytes), size});
    });
  }
  bool must_read_more(int, std::size_t) const { return connection->tls.has_buffered(); }
};

/// A member's connection as CAF's broker sees it. CAF's own TLS module would give no cause for a
/// refusal, dial without a time limit, and make room for a message of any size.
class MemberScribe final : public caf::io::scribe {
 public:
  MemberScribe(net::default_multiplexer& loop, int descriptor,
               const std::shared_ptr<MemberConnection>& connection, MemberNetwork::Receiver report)
      : scribe(net::conn_hdl_from_socket(descriptor)),
        address_(connection->address),
        report_(std::move(report)),
        stream_(loop, descriptor, TlsPolicy{connection}) {}

  void configure_read(caf::io::receive_policy::config wanted) override {
    if (wanted.second > largest_message) {
      report_(
          LinkRefused{address_, fmt::format("it sent a message of {} bytes, and the limit is {}",
                                            wanted.second, largest_message)});
      // The next read fails, and CAF then closes the connection in its own way.
      ::shutdown(stream_.fd(), SHUT_RDWR);
      return;
    }
    stream_.configure_read(wanted);
    add_to_loop();
  }
  void graceful_shutdown() override {
    ::shutdown(stream_.fd(), SHUT_RDWR);
    detach(&stream_.backend(), false);
  }
  void add_to_loop() override { stream_.activate(this); }
  void remove_from_loop() override { stream_.passivate(); }
  void flush() override { stream_.flush(this); }
  void ack_writes(bool wanted) override { stream_.ack_writes(wanted); }
  std::vector<char>& wr_buf() override { return stream_.wr_buf(); }
  std::vector<char>& rd_buf() override { return stream_.rd_buf(); }
  std::string addr() const override { return address_; }
  std::uint16_t port() const override { return 0; }

 private:
  std::string address_;
  MemberNetwork::Receiver report_;
  net::stream_impl<TlsPolicy> stream_;
};

/// The actor at this end of one link. Its partner at the other end sends it encoded frames.
struct GatewayState {
  static constexpr const char* name = "gateway";
  /// CAF would initialise an aggregate's first member with the actor itself.
  GatewayState() = default;
  caf::actor partner;
};

caf::behavior gateway(caf::stateful_actor<GatewayState>* self, const std::string& member,
                      const MemberNetwork::Receiver& report) {
  const LinkOpened opened{self->id(), member};
  const auto pair_with = [=](const caf::strong_actor_ptr& partner) {
    if (self->state.partner || !partner) return;
    self->state.partner = caf::actor_cast<caf::actor>(partner);
    report(opened);
  };
  self->attach_functor([=] { report(LinkClosed{opened.link}); });
  self->set_default_handler(caf::drop);
  self->set_error_handler([](caf::error&) {});
  return {
      // The broker's answer to the end that dialed. The other end learns from the first frame.
      [=](const caf::node_id&, const caf::strong_actor_ptr& partner, const std::set<std::string>&) {
        pair_with(partner);
      },
      [=](const std::string& bytes) {
        pair_with(self->current_sender());
        if (auto frame = decode_frame(bytes)) report(FrameReceived{opened.link, std::move(*frame)});
      },
      [=](caf::put_atom, std::string& bytes) {
        if (self->state.partner) self->send(self->state.partner, std::move(bytes));
      },
  };
}

struct NetworkConfig : caf::actor_system_config {
  NetworkConfig() {
    configure_threads(*this);
    set("scheduler.max-threads", 1);
    set("middleman.workers", 0);
    // These close the connection to a host that has died without a word.
    set("middleman.heartbeat-interval", caf::timespan{std::chrono::seconds(1)});
    set("middleman.connection-timeout", caf::timespan{std::chrono::seconds(5)});
    set("logger.console-verbosity", caf::atom("quiet"));
    set("logger.file-verbosity", caf::atom("quiet"));
    load<caf::io::middleman>();
  }
};

class RemoteActorNetwork final : public MemberNetwork {
 public:
  RemoteActorNetwork(const ClusterSettings& settings, std::uint32_t version)
      : dialer_(settings, version), system_(config_) {
    system_.await_actors_before_shutdown(false);
  }
  ~RemoteActorNetwork() override { dialer_.stop(); }

  std::string name() const override { return dialer_.name(); }

  void start(Receiver receiver) override {
    report_ = std::move(receiver);
    dialer_.start({[this](const auto& connection) { adopt(connection); },
                   [this](const std::string& address, const std::string& cause) {
                     report_(LinkRefused{address, cause});
                   }});
  }

  void send(LinkId link, Frame frame) override {
    if (const auto actor = system_.registry().get<caf::actor>(link))
      caf::anon_send(actor, caf::put_atom_v, encode_frame(std::move(frame)));
  }

 private:
  /// Gives a connection to CAF, with a gateway that lives as long as it does.
  void adopt(const std::shared_ptr<MemberConnection>& connection) {
    // CAF closes the descriptor that it watches, and the connection its own.
    const int descriptor = ::dup(connection->tls.socket().descriptor());
    if (descriptor < 0) return;
    const caf::actor actor =
        system_.spawn<caf::hidden>(gateway, connection->tls.peer_name(), report_);
    system_.registry().put(actor.id(), actor);
    const std::shared_ptr<MemberConnection> watched(
        connection.get(), [connection, actor](MemberConnection*) {
          caf::anon_send_exit(actor, caf::exit_reason::user_shutdown);
        });
    caf::io::middleman& middleman = system_.middleman();
    auto& loop = static_cast<net::default_multiplexer&>(middleman.backend());
    caf::io::scribe_ptr scribe =
        caf::make_counted<MemberScribe>(loop, descriptor, watched, report_);
    const caf::actor broker = middleman.named_broker<caf::io::basp_broker>(caf::atom("BASP"));
    const std::uint16_t slot = 1;
    if (connection->side == TlsConnection::Side::client) {
      caf::send_as(actor, broker, caf::connect_atom_v, std::move(scribe), slot);
    } else {
      caf::anon_send(broker, caf::publish_atom_v, std::move(scribe), slot,
                     caf::actor_cast<caf::strong_actor_ptr>(actor), std::set<std::string>{});
    }
  }

  MemberDialer dialer_;
  Receiver report_;
  NetworkConfig config_;
  caf::actor_system system_;
};

}  // namespace

std::unique_ptr<MemberNetwork> open_member_network(const ClusterSettings& settings,
                                                   std::uint32_t version) {
  return std::make_unique<RemoteActorNetwork>(settings, version);
}

}  // namespace weft
