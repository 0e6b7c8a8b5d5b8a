#include "transport/umad_port.hpp"

#include <fcntl.h>
#include <infiniband/umad.h>
#include <infiniband/umad_types.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <boost/endian/conversion.hpp>
#include <climits>
#include <map>
#include <mutex>
#include <system_error>
#include <thread>

#include "transport/gathering.hpp"
#include "transport/local_ports.hpp"

namespace weft {
namespace {

using boost::endian::big_to_native;
using boost::endian::native_to_big;

/// How long the receiving thread waits before it looks whether to stop.
constexpr int poll_milliseconds = 100;
constexpr int silence_milliseconds = 50;
constexpr std::chrono::milliseconds longest_wait_for_silence{500};
constexpr std::size_t largest_batch = 256;
/// Without retries, the kernel gives a whole RMPP message up when one segment or ACK is lost.
constexpr int rmpp_retries = 3;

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

/// What to do about each cause of failure.
using Remedies = std::initializer_list<std::pair<int, std::string_view>>;

constexpr std::string_view get_permission = "run as root, or get access to /dev/infiniband";
constexpr std::string_view load_module = "load the kernel module with 'modprobe ib_umad'";
constexpr std::string_view get_device_file =
    "/dev/infiniband lacks its device file: check udev, or pass the devices into the container";
constexpr std::string_view stop_other_sm =
    "another subnet manager runs on this port: stop it, or choose another port with --guid";

[[noreturn]] void fail(const std::string& what, int error, Remedies remedies) {
  std::string text = fmt::format("{}: {}", what, std::generic_category().message(error));
  for (const auto& [cause, remedy] : remedies) {
    if (cause == error) text += fmt::format("; {}", remedy);
  }
  throw std::runtime_error(text);
}

bool is_rmpp_message(std::span<const std::uint8_t> bytes) {
  constexpr std::size_t flags = offsetof(umad_rmpp_packet, rmpp_hdr.rmpp_rtime_flags);
  return decode<MadHeader>(bytes).management_class == ManagementClass::administration &&
         bytes.size() > flags && (bytes[flags] & UMAD_RMPP_FLAG_ACTIVE) != 0;
}

/// An open umad device, and the thread that reads it. Closing it unregisters its agents.
class UmadDevice {
 public:
  explicit UmadDevice(const LocalPort& port)
      : name_(port.name()), id_(umad_open_port(port.device.c_str(), port.number)) {
    if (id_ >= 0) return;
    // libibumad reports every failure of open(2) as EIO, and leaves the real cause in errno.
    const int error = id_ == -EIO ? errno : -id_;
    fail("cannot open " + name_, error,
         {{EACCES, get_permission},
          {EPERM, get_permission},
          {EOPNOTSUPP, load_module},
          {EINVAL, "the kernel has made no umad device for it"},
          {ENOENT, get_device_file}});
  }

  ~UmadDevice() {
    if (thread_.joinable()) {
      thread_ = {};
      wait_for_silence();
    }
    umad_close_port(id_);
  }
  UmadDevice(const UmadDevice&) = delete;
  UmadDevice& operator=(const UmadDevice&) = delete;

  /// Asks for the requests of a class. The kernel does RMPP for the SA's agent.
  int register_agent(ManagementClass management_class, std::initializer_list<Method> methods) {
    constexpr unsigned word_bits = sizeof(long) * CHAR_BIT;
    std::array<long, 128 / word_bits> mask{};
    for (const Method method : methods)
      mask[raw(method) / word_bits] |= 1L << raw(method) % word_bits;
    const bool is_sa = management_class == ManagementClass::administration;
    const int agent =
        umad_register(id_, raw(management_class), is_sa ? 2 : 1, is_sa ? 1 : 0, mask.data());
    if (agent >= 0) return agent;
    // Here every failure is reported as EPERM.
    const int error = errno;
    fail(fmt::format("cannot serve management class 0x{:02x} on {}", raw(management_class), name_),
         error,
         {{EINVAL, stop_other_sm},
          {EPROTONOSUPPORT, "the device lacks that queue pair: choose another port with --guid"},
          {EACCES, "a security module denies subnet management"}});
  }

  /// The agent for requests of a class that is not served, registered at the first of them.
  /// Negative if the kernel refuses.
  int requesting_agent(const MadHeader& request) {
    int& agent = requesting_.try_emplace(request.management_class, -1).first->second;
    if (agent < 0)
      agent = umad_register(id_, raw(request.management_class), request.class_version, 0, nullptr);
    return agent;
  }

  void start(MadPort::Receiver receiver, const std::atomic<AwaitedAnswers>& awaited) {
    thread_ =
        std::jthread([this, &awaited, receiver = std::move(receiver)](const std::stop_token& stop) {
          while (!stop.stop_requested() && !gone_) {
            auto batch = receive_batch();
            if (batch.empty()) continue;
            const Instant began = std::chrono::steady_clock::now();
            const bool more_are_waiting = batch.size() == largest_batch;
            const Gathering gathering(batch);
            receiver(std::move(batch));
            if (more_are_waiting) continue;
            std::this_thread::sleep_until(
                gathering.end(began, std::chrono::steady_clock::now(), awaited));
          }
          if (gone_) receiver({{.device_is_gone = true}});
        });
  }

  bool send(int agent, const MadAddress& to, std::span<const std::uint8_t> bytes,
            Duration timeout) {
    if (gone_) throw DeviceGone(name_);
    outgoing_.reserve(bytes.size());
    write_address(outgoing_.header(), to);
    std::memcpy(outgoing_.mad(), bytes.data(), bytes.size());
    const auto milliseconds = std::chrono::ceil<std::chrono::milliseconds>(timeout).count();
    return umad_send(id_, agent, outgoing_.header(), static_cast<int>(bytes.size()),
                     static_cast<int>(milliseconds),
                     is_rmpp_message(bytes) ? rmpp_retries : 0) == 0;
  }

 private:
  /// ibsim's library crashes on a MAD that arrives for a closed port.
  void wait_for_silence() {
    const Instant end = std::chrono::steady_clock::now() + longest_wait_for_silence;
    std::vector<ReceivedMad> late;
    while (std::chrono::steady_clock::now() < end && umad_poll(id_, silence_milliseconds) == 0 &&
           receive_one(late))
      late.clear();
  }

  /// Waits for one MAD, then takes those that are already there.
  std::vector<ReceivedMad> receive_batch() {
    std::vector<ReceivedMad> batch;
    while (batch.size() < largest_batch) {
      const int ready = umad_poll(id_, batch.empty() ? poll_milliseconds : 0);
      if (ready == -ETIMEDOUT) break;
      if (ready < 0 || !receive_one(batch)) {
        // A failure may repeat at once, every time: do not spin on it.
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
    int agent = umad_recv(id_, incoming_.header(), &length, 0);
    if (agent == -ENOSPC) {
      incoming_.reserve(length);
      agent = umad_recv(id_, incoming_.header(), &length, 0);
    }
    if (agent == -EIO || agent == -ENODEV) gone_ = true;
    if (agent < 0) return false;
    if (length < static_cast<int>(sizeof(MadHeader))) return true;
    ReceivedMad& received = batch.emplace_back();
    received.timed_out = umad_status(incoming_.header()) != 0;
    received.packet.address = read_address(incoming_.header());
    received.packet.bytes.reserve(mad_size);
    received.packet.bytes.assign(incoming_.mad(), incoming_.mad() + length);
    // ibsim cuts the end off a MAD. Only an RMPP message is short on purpose.
    if (!is_rmpp_message(received.packet.bytes)) received.packet.bytes.resize(mad_size);
    return true;
  }

  std::string name_;
  int id_;
  std::map<ManagementClass, int> requesting_;
  std::atomic<bool> gone_ = false;
  UmadBuffer outgoing_;
  UmadBuffer incoming_;
  std::jthread thread_;
};

class UmadPort final : public MadPort {
 public:
  explicit UmadPort(const PortChoice& choice)
      : port_(choice.smi),
        smi_(choice.smi),
        own_gsi_(choice.is_split() ? std::make_unique<UmadDevice>(choice.gsi) : nullptr),
        lid_routed_(smi_.register_agent(ManagementClass::lid_routed,
                                        {Method::get, Method::set, Method::trap})),
        directed_(smi_.register_agent(ManagementClass::directed_route, {Method::get, Method::set})),
        administration_(
            gsi().register_agent(ManagementClass::administration,
                                 {Method::get, Method::set, Method::get_table,
                                  Method::get_trace_table, Method::get_multi, Method::remove})) {}

  ~UmadPort() override {
    // IsSM goes first: what is still sent to an SM must find the thread there to take it.
    if (issm_ >= 0) ::close(issm_);
  }
  UmadPort(const UmadPort&) = delete;
  UmadPort& operator=(const UmadPort&) = delete;

  Guid guid() const override { return port_.guid; }

  void start(Receiver receiver) override {
    receiver_ = std::move(receiver);
    const auto in_turn = [this](std::vector<ReceivedMad> batch) {
      const std::scoped_lock lock(receiving_);
      receiver_(std::move(batch));
    };
    smi_.start(in_turn, awaited_);
    if (own_gsi_) own_gsi_->start(in_turn, awaited_);
  }

  bool lends_its_thread() const override { return true; }

  void expect_answers(AwaitedAnswers awaited) override { awaited_ = awaited; }

  void set_is_sm(bool is_sm) override {
    if (issm_ >= 0) ::close(std::exchange(issm_, -1));
    if (!is_sm) return;
    std::array<char, PATH_MAX> path{};
    const int status =
        umad_get_issm_path(port_.device.c_str(), port_.number, path.data(), path.size());
    if (status >= 0) issm_ = ::open(path.data(), O_RDWR | O_NONBLOCK | O_CLOEXEC);
    if (issm_ >= 0) return;
    const int error = status < 0 ? -status : errno;
    fail("cannot announce a subnet manager on " + port_.name(), error,
         {{EAGAIN, stop_other_sm},
          {EACCES, get_permission},
          {EPERM, get_permission},
          {ENOENT, get_device_file}});
  }

  bool send(const MadAddress& to, std::span<const std::uint8_t> bytes, Duration timeout) override {
    const auto header = decode<MadHeader>(bytes);
    switch (header.management_class) {
      case ManagementClass::directed_route: return smi_.send(directed_, to, bytes, timeout);
      case ManagementClass::lid_routed: return smi_.send(lid_routed_, to, bytes, timeout);
      case ManagementClass::administration: return gsi().send(administration_, to, bytes, timeout);
      default: break;
    }
    const int agent = gsi().requesting_agent(header);
    return agent >= 0 && gsi().send(agent, to, bytes, timeout);
  }

 private:
  UmadDevice& gsi() { return own_gsi_ ? *own_gsi_ : smi_; }

  LocalPort port_;
  /// These three outlive the devices' threads.
  std::atomic<AwaitedAnswers> awaited_;
  Receiver receiver_;
  std::mutex receiving_;
  UmadDevice smi_;
  std::unique_ptr<UmadDevice> own_gsi_;
  int lid_routed_;
  int directed_;
  int administration_;
  int issm_ = -1;
};

}  // namespace

std::unique_ptr<MadPort> open_umad_port(Guid guid) {
  umad_init();
  return std::make_unique<UmadPort>(choose_port(list_local_ports(), guid));
}

}  // namespace weft
