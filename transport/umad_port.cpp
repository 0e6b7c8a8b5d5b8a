#include "transport/umad_port.hpp"

#include <fcntl.h>
#include <infiniband/umad.h>
#include <unistd.h>

#include <boost/endian/conversion.hpp>
#include <climits>
#include <system_error>
#include <thread>

#include "transport/local_ports.hpp"

namespace weft {
namespace {

using boost::endian::big_to_native;
using boost::endian::native_to_big;

/// How long the receiving thread waits before it looks whether to stop.
constexpr int poll_milliseconds = 100;
constexpr std::size_t largest_batch = 32;

/// The header that the kernel puts before a MAD, and room for the MAD.
class UmadBuffer {
 public:
  void reserve(std::size_t mad_bytes) {
    capacity_ = std::max(capacity_, mad_bytes);
    words_.resize((umad_size() + capacity_) / sizeof(std::uint64_t) + 1);
  }
  std::size_t capacity() const { return capacity_; }
  void* header() { return words_.data(); }
  std::uint8_t* mad() { return static_cast<std::uint8_t*>(umad_get_mad(header())); }

 private:
  std::vector<std::uint64_t> words_;
  std::size_t capacity_ = 0;
};

void write_address(void* umad, const MadAddress& to) {
  std::memset(umad, 0, umad_size());
  // The kernel does not report a request's Q_Key, and queue pair 1 has only one.
  const std::uint32_t qkey = to.qkey == 0 && to.queue_pair != 0 ? gsi_qkey : to.qkey;
  umad_set_addr(umad, raw(to.lid), static_cast<int>(to.queue_pair), raw(to.sl),
                static_cast<int>(qkey));
  umad_set_pkey(umad, to.pkey_index);
  ib_mad_addr_t& address = *umad_get_mad_addr(umad);
  address.path_bits = to.path_bits;
  if (!to.global) return;
  address.grh_present = 1;
  address.gid_index = to.global->gid_index;
  address.hop_limit = to.global->hop_limit;
  address.traffic_class = to.global->traffic_class;
  address.flow_label = native_to_big(to.global->flow_label);
  encode(WireGid::from(to.global->gid), address.gid);
}

MadAddress read_address(void* umad) {
  const ib_mad_addr_t& address = *umad_get_mad_addr(umad);
  MadAddress from{.lid = Lid{big_to_native(address.lid)},
                  .queue_pair = big_to_native(address.qpn),
                  .qkey = big_to_native(address.qkey),
                  .sl = Sl{address.sl},
                  .path_bits = address.path_bits,
                  .pkey_index = static_cast<std::uint16_t>(umad_get_pkey(umad))};
  if (address.grh_present != 0) {
    from.global = {decode<WireGid>(address.gid).value(), address.gid_index, address.hop_limit,
                   address.traffic_class, big_to_native(address.flow_label)};
  }
  return from;
}

[[noreturn]] void fail(int error, const std::string& what) {
  std::string advice;
  if (error == EACCES || error == EPERM) advice = "; run as root, or get access to /dev/infiniband";
  if (error == ENOENT || error == EOPNOTSUPP) advice = "; is the ib_umad module loaded?";
  throw std::runtime_error(
      fmt::format("{}: {}{}", what, std::generic_category().message(error), advice));
}

/// An open umad device. Closing it unregisters its agents.
class UmadDevice {
 public:
  explicit UmadDevice(const LocalPort& port)
      : id_(umad_open_port(port.device.c_str(), port.number)) {
    // libibumad reports every failure of open(2) as EIO, and leaves the real cause in errno.
    if (id_ < 0) fail(id_ == -EIO ? errno : -id_, "cannot open " + port.name());
  }
  ~UmadDevice() { umad_close_port(id_); }
  UmadDevice(const UmadDevice&) = delete;
  UmadDevice& operator=(const UmadDevice&) = delete;

  int id() const { return id_; }

 private:
  int id_;
};

class UmadPort final : public MadPort {
 public:
  explicit UmadPort(const LocalPort& port)
      : port_(port),
        device_(port),
        lid_routed_(register_agent(ManagementClass::lid_routed, 1,
                                   {Method::get, Method::set, Method::trap})),
        directed_(register_agent(ManagementClass::directed_route, 1, {Method::get, Method::set})),
        administration_(
            register_agent(ManagementClass::administration, 2,
                           {Method::get, Method::set, Method::get_table, Method::get_trace_table,
                            Method::get_multi, Method::remove})) {}

  ~UmadPort() override {
    // IsSM goes first: what is still sent to an SM must find the thread there to take it.
    if (issm_ >= 0) ::close(issm_);
  }

  Guid guid() const override { return port_.guid; }

  void start(Receiver receiver) override {
    thread_ = std::jthread([this, receiver = std::move(receiver)](const std::stop_token& stop) {
      while (!stop.stop_requested()) {
        if (auto batch = receive_batch(); !batch.empty()) receiver(std::move(batch));
      }
    });
  }

  void set_is_sm(bool is_sm) override {
    if (issm_ >= 0) ::close(std::exchange(issm_, -1));
    if (!is_sm) return;
    std::array<char, PATH_MAX> path{};
    const int status =
        umad_get_issm_path(port_.device.c_str(), port_.number, path.data(), path.size());
    if (status >= 0) issm_ = ::open(path.data(), O_RDWR | O_NONBLOCK | O_CLOEXEC);
    if (issm_ >= 0) return;
    throw std::system_error(status < 0 ? -status : errno, std::generic_category(),
                            "cannot announce a subnet manager on " + port_.name());
  }

  bool send(const MadAddress& to, std::span<const std::uint8_t> bytes, Duration timeout) override {
    outgoing_.reserve(bytes.size());
    write_address(outgoing_.header(), to);
    std::ranges::copy(bytes, outgoing_.mad());
    const auto milliseconds = std::chrono::ceil<std::chrono::milliseconds>(timeout).count();
    return umad_send(device_.id(), agent_for(decode<MadHeader>(bytes).management_class),
                     outgoing_.header(), static_cast<int>(bytes.size()),
                     static_cast<int>(milliseconds), 0) == 0;
  }

 private:
  int register_agent(ManagementClass management_class, int version,
                     std::initializer_list<Method> methods) {
    constexpr unsigned word_bits = sizeof(long) * CHAR_BIT;
    std::array<long, 128 / word_bits> mask{};
    for (const Method method : methods)
      mask[raw(method) / word_bits] |= 1L << raw(method) % word_bits;
    const std::uint8_t rmpp_version = management_class == ManagementClass::administration ? 1 : 0;
    const int agent =
        umad_register(device_.id(), raw(management_class), version, rmpp_version, mask.data());
    if (agent < 0) {
      throw std::runtime_error(
          fmt::format("cannot register management class 0x{:02x} on {}: is another subnet manager "
                      "running on this port?",
                      raw(management_class), port_.name()));
    }
    return agent;
  }

  int agent_for(ManagementClass management_class) const {
    if (management_class == ManagementClass::directed_route) return directed_;
    return management_class == ManagementClass::lid_routed ? lid_routed_ : administration_;
  }

  /// Waits for one MAD, then takes those that are already there.
  std::vector<ReceivedMad> receive_batch() {
    std::vector<ReceivedMad> batch;
    while (batch.size() < largest_batch) {
      const int ready = umad_poll(device_.id(), batch.empty() ? poll_milliseconds : 0);
      if (ready == -ETIMEDOUT) break;
      if (ready < 0 || !receive_one(batch)) {
        // A device that has gone fails at once, every time: do not spin on it.
        if (batch.empty())
          std::this_thread::sleep_for(std::chrono::milliseconds(poll_milliseconds));
        break;
      }
    }
    return batch;
  }

  bool receive_one(std::vector<ReceivedMad>& batch) {
    incoming_.reserve(mad_size);
    int length = static_cast<int>(incoming_.capacity());
    int agent = umad_recv(device_.id(), incoming_.header(), &length, 0);
    if (agent == -ENOSPC) {
      incoming_.reserve(length);
      agent = umad_recv(device_.id(), incoming_.header(), &length, 0);
    }
    if (agent < 0) return false;
    if (length < static_cast<int>(sizeof(MadHeader))) return true;
    ReceivedMad& received = batch.emplace_back();
    received.timed_out = umad_status(incoming_.header()) != 0;
    received.packet = {read_address(incoming_.header()),
                       {incoming_.mad(), incoming_.mad() + length}};
    // ibsim cuts the end off a MAD. Only an RMPP message is short on purpose.
    if (agent != administration_) received.packet.bytes.resize(mad_size);
    return true;
  }

  LocalPort port_;
  UmadDevice device_;
  int lid_routed_;
  int directed_;
  int administration_;
  int issm_ = -1;
  UmadBuffer outgoing_;
  UmadBuffer incoming_;
  std::jthread thread_;
};

}  // namespace

std::unique_ptr<MadPort> open_umad_port(Guid guid) {
  umad_init();
  const auto ports = list_local_ports();
  return std::make_unique<UmadPort>(choose_port(ports, guid));
}

}  // namespace weft
