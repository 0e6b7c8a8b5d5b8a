// The functions of libibumad that use a umad device.

#include <poll.h>

#include <chrono>
#include <map>
#include <memory>
#include <mutex>
#include <set>
#include <thread>

#include "sim/shim/attachment.hpp"

namespace weft::sim::shim {
namespace {

using link::Kind;

/// The driver refuses a MAD that ends inside the RMPP header.
constexpr std::size_t shortest_mad = 36;
constexpr std::size_t mad_size = link::shortest_payload;

/// The lower half of a MAD's transaction ID, which the driver leaves as it is.
std::uint32_t transaction_of(std::string_view mad) {
  mad.remove_prefix(std::min<std::size_t>(12, mad.size()));
  return link::take<std::uint32_t>(mad);
}

/// An open port: one connection for requests, and one that is readable when a MAD has come.
class OpenPort {
 public:
  explicit OpenPort(unsigned number) : requests_(connect()), mads_(connect()) {
    const link::Header listen{.kind = Kind::listen,
                              .number = ask(about_port(Kind::open_port, number))};
    if (const int error = mads_.ask(listen).header.error; error != 0) refuse(error);
  }

  int descriptor() { return mads_.descriptor().get(); }

  int register_agent(const link::AgentRecord& record) {
    const std::scoped_lock lock(requesting_);
    const unsigned agent = ask({.kind = Kind::register_agent}, link::as_payload(record));
    agents_.insert(agent);
    return static_cast<int>(agent);
  }

  void unregister_agent(unsigned agent) {
    const std::scoped_lock lock(requesting_);
    ask({.kind = Kind::unregister_agent, .number = agent});
    agents_.erase(agent);
  }

  /// Waits for the driver's verdict only if that could be a refusal.
  void send(const ib_user_mad& umad, std::string_view mad) {
    link::Header header{.kind = Kind::mad,
                        .number = umad.agent_id,
                        .timeout_ms = umad.timeout_ms,
                        .retries = umad.retries,
                        .address = umad.addr};
    const std::scoped_lock lock(requesting_);
    const bool may_repeat = note_sent({umad.agent_id, transaction_of(mad)}, umad.timeout_ms != 0);
    if (!may_repeat && mad.size() == mad_size && agents_.contains(umad.agent_id))
      return requests_.send(header, mad);
    header.kind = Kind::checked_mad;
    ask(header, mad);
  }

  /// The agent's number; none if nothing has come.
  std::optional<int> receive(ib_user_mad& umad, int& room) {
    const std::scoped_lock lock(receiving_);
    if (!next_) next_ = mads_.read_start(false);
    if (!next_) return std::nullopt;
    const link::Header header = next_->header;
    if (room < static_cast<int>(next_->payload.size())) refuse(EINVAL);
    umad.agent_id = header.number;
    umad.status = header.error;
    umad.timeout_ms = umad.retries = 0;
    umad.length = sizeof(umad) + header.length;
    umad.addr = header.address;
    char* mad = static_cast<char*>(umad_get_mad(&umad));
    next_->payload.copy(mad, mad_size);
    // The rest stays in the socket, which so stays readable until the caller has made room.
    if (std::exchange(room, static_cast<int>(header.length)) < static_cast<int>(header.length))
      refuse(ENOSPC);
    if (header.length > mad_size) mads_.read_rest(header, mad + mad_size);
    note_ended({header.number, transaction_of(next_->payload)}, next_->payload, header.error != 0);
    next_.reset();
    return static_cast<int>(header.number);
  }

 private:
  using Transaction = std::pair<unsigned, std::uint32_t>;

  unsigned ask(const link::Header& header, std::string_view payload = {}) {
    const link::Header answer = requests_.ask(header, payload).header;
    if (answer.error != 0) refuse(answer.error);
    return answer.number;
  }

  /// Whether the same transaction may still be in flight.
  bool note_sent(Transaction transaction, bool waits) {
    const std::scoped_lock lock(noting_);
    const bool known = in_flight_.contains(transaction);
    if (waits) in_flight_.insert(transaction);
    return known;
  }

  void note_ended(Transaction transaction, std::string_view mad, bool timed_out) {
    const std::scoped_lock lock(noting_);
    const auto found = in_flight_.find(transaction);
    const bool is_response = (mad[3] & 0x80) != 0;
    if (found != in_flight_.end() && (timed_out || is_response)) in_flight_.erase(found);
  }

  std::mutex requesting_;
  link::Client requests_;
  std::set<unsigned> agents_;

  std::mutex receiving_;
  link::Client mads_;
  std::optional<link::Message> next_;

  std::mutex noting_;
  std::multiset<Transaction> in_flight_;
};

/// By descriptor. It is never destroyed, because threads may use ports while the program exits.
struct OpenPorts {
  std::mutex mutex;
  std::map<int, std::shared_ptr<OpenPort>> ports;
};

OpenPorts& open_ports() {
  static auto* const all = new OpenPorts;
  return *all;
}

std::shared_ptr<OpenPort> port_of(int id) {
  const std::scoped_lock lock(open_ports().mutex);
  const auto found = open_ports().ports.find(id);
  if (found == open_ports().ports.end()) refuse(EINVAL);
  return found->second;
}

int register_agent(int id, link::AgentRecord record, const void* method_mask) {
  if (method_mask != nullptr) std::memcpy(&record.methods, method_mask, sizeof(record.methods));
  return port_of(id)->register_agent(record);
}

int receive(int id, ib_user_mad& umad, int& room, int timeout_ms) {
  const auto port = port_of(id);
  try {
    if (const auto agent = port->receive(umad, room)) return *agent;
    if (timeout_ms == 0) refuse(EAGAIN);
    if (const int ready = umad_poll(id, timeout_ms); ready < 0) refuse(-ready);
    if (const auto agent = port->receive(umad, room)) return *agent;
    refuse(EAGAIN);
  } catch (const std::system_error& error) {
    if (error.code().value() != ECONNRESET) throw;
  }
  // Programs read again at once after an error, and must not spin for ever.
  report_lost_server();
  std::this_thread::sleep_for(std::chrono::milliseconds(100));
  refuse(EIO);
}

ib_user_mad& header_of(void* umad) { return *static_cast<ib_user_mad*>(umad); }

}  // namespace
}  // namespace weft::sim::shim

using namespace weft::sim::shim;

extern "C" {

int umad_open_port(const char* ca_name, int portnum) {
  return guarded([&] {
    const auto port = std::make_shared<OpenPort>(resolve_port(ca_name, portnum));
    const std::scoped_lock lock(open_ports().mutex);
    open_ports().ports[port->descriptor()] = port;
    return port->descriptor();
  });
}

int umad_open_smi_port(const char* ca_name, int portnum) {
  return umad_open_port(ca_name, portnum);
}

int umad_close_port(int portid) {
  const std::scoped_lock lock(open_ports().mutex);
  return open_ports().ports.erase(portid) == 1 ? 0 : -EINVAL;
}

int umad_register(int portid, int mgmt_class, int mgmt_version, std::uint8_t rmpp_version,
                  long method_mask[16 / sizeof(long)]) {
  // The OpenIB OUI, which libibumad gives to a vendor class that names none.
  const weft::sim::link::AgentRecord record{.management_class = std::uint8_t(mgmt_class),
                                            .class_version = std::uint8_t(mgmt_version),
                                            .rmpp_version = rmpp_version,
                                            .oui = 0x001405};
  return guarded([&] { return register_agent(portid, record, method_mask); }, -EPERM);
}

int umad_register_oui(int portid, int mgmt_class, std::uint8_t rmpp_version, std::uint8_t oui[3],
                      long method_mask[16 / sizeof(long)]) {
  if (mgmt_class < 0x30 || mgmt_class > 0x4f) return -EINVAL;
  const weft::sim::link::AgentRecord record{
      .management_class = std::uint8_t(mgmt_class),
      .class_version = 1,
      .rmpp_version = rmpp_version,
      .oui = std::uint32_t(oui[0] << 16 | oui[1] << 8 | oui[2])};
  return guarded([&] { return register_agent(portid, record, method_mask); }, -EPERM);
}

int umad_register2(int port_fd, umad_reg_attr* attr, std::uint32_t* agent_id) {
  if (attr == nullptr || agent_id == nullptr) return EINVAL;
  // RMPP in the program needs single segments, and the simulator carries whole messages. The
  // caller learns which flags there are, as from a kernel without this one.
  if (std::exchange(attr->flags, 0) != 0) return EINVAL;
  return -guarded([&] {
    *agent_id = register_agent(
        port_fd, {{}, attr->mgmt_class, attr->mgmt_class_version, attr->rmpp_version, attr->oui},
        attr->method_mask);
    return 0;
  });
}

int umad_unregister(int portid, int agentid) {
  return guarded(
      [&] {
        port_of(portid)->unregister_agent(agentid);
        return 0;
      },
      -1);
}

int umad_send(int portid, int agentid, void* umad, int length, int timeout_ms, int retries) {
  header_of(umad).agent_id = agentid;
  header_of(umad).timeout_ms = timeout_ms;
  header_of(umad).retries = retries;
  return guarded(
      [&] {
        if (length < static_cast<int>(shortest_mad)) refuse(EINVAL);
        port_of(portid)->send(header_of(umad), {static_cast<const char*>(umad_get_mad(umad)),
                                                static_cast<std::size_t>(length)});
        return 0;
      },
      -EIO);
}

int umad_recv(int portid, void* umad, int* length, int timeout_ms) {
  return guarded([&] {
    if (umad == nullptr || length == nullptr) refuse(EINVAL);
    return receive(portid, header_of(umad), *length, timeout_ms);
  });
}

int umad_poll(int portid, int timeout_ms) {
  pollfd wanted{.fd = portid, .events = POLLIN};
  const int ready = ::poll(&wanted, 1, timeout_ms);
  if (ready == 0) return -ETIMEDOUT;
  return ready > 0 ? 0 : -EIO;
}

// In libibumad these four depend on a flag that its own umad_open_port sets.

std::size_t umad_size() { return sizeof(ib_user_mad); }
void* umad_get_mad(void* umad) { return static_cast<char*>(umad) + sizeof(ib_user_mad); }
int umad_get_pkey(void* umad) { return header_of(umad).addr.pkey_index; }

int umad_set_pkey(void* umad, int pkey_index) {
  header_of(umad).addr.pkey_index = pkey_index;
  return 0;
}

}  // extern "C"
