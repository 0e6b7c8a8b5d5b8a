#include "sim/linux_host.hpp"

#include "core/base/text.hpp"
#include "core/services/multicast/group.hpp"
#include "sim/sa_requests.hpp"

namespace weft::sim {
namespace {

/// The kernel sends a request eleven times, this far apart.
constexpr unsigned sa_retries = 10;
constexpr std::chrono::milliseconds join_timeout{300};
constexpr std::chrono::milliseconds path_timeout{100};
constexpr std::chrono::seconds first_backoff{2};
constexpr std::chrono::seconds longest_backoff{16};
/// A path that failed is asked for again by the next neighbour solicitation.
constexpr std::chrono::seconds solicitation_period{1};

/// The upper halves of IPv4 and IPv6 MGIDs, without the P_Key.
constexpr std::uint64_t ipv4_groups = 0xff12'401b'0000'0000;
constexpr std::uint64_t ipv6_groups = 0xff12'601b'0000'0000;

template <WireStruct Record>
Record record_in(const MadPacket& answer) {
  return decode<Record>(std::span(answer.bytes).subspan(sizeof(SaHeader)));
}

}  // namespace

LinuxHost::LinuxHost(Simulator& simulator, PortIndex port, PKey partition, PortIndex peer)
    : simulator_(simulator),
      sa_(simulator, port, [this](PortEvent event) { on_event(event); }),
      partition_(full_member_of(partition)),
      peer_(peer) {
  const std::uint64_t link = std::uint64_t{raw(partition_)} << 16;
  const std::uint64_t solicited_node = 0x1'ff00'0000 | (sa_.gid().low & 0xff'ffff);
  groups_ = {{Gid{ipv4_groups | link, 0xffff'ffff}},
             {Gid{ipv4_groups | link, 1}},
             {Gid{ipv6_groups | link, 1}},
             {Gid{ipv6_groups | link, solicited_node}}};
  start();
}

bool LinuxHost::is_up() const { return sa_.port().is_active() && pkey_index_.has_value(); }

void LinuxHost::on_event(PortEvent event) {
  if (event != PortEvent::pkey_change || sa_.index_of(partition_) != pkey_index_) start();
}

void LinuxHost::start() {
  ++starts_;
  pkey_index_ = sa_.index_of(partition_);
  for (Membership& group : groups_) group.mlid = no_lid;
  peer_lid_ = no_lid;
  ready_at_.reset();
  join(0, first_backoff);
}

void LinuxHost::probe() {
  groups_.push_back({Gid{groups_[0].mgid.high, 0x100 + groups_.size()}});
  peer_lid_ = no_lid;
  ready_at_.reset();
  if (groups_[0].mlid == no_lid) return;
  join(groups_.size() - 1, first_backoff);
  resolve();
}

void LinuxHost::join(std::size_t group, Duration backoff) {
  const bool is_due = is_up() && (group == 0 || groups_[0].mlid != no_lid);
  if (!is_due || std::exchange(groups_[group].in_flight, true)) return;
  const Gid mgid = groups_[group].mgid;
  const auto again = [this, group, backoff] {
    join(group, std::min<Duration>(2 * backoff, longest_backoff));
  };
  sa_.ask(group == 0 ? plain_join(mgid, sa_.gid()) : join_like(broadcast_, mgid, sa_.gid()),
          join_timeout, sa_retries,
          [this, group, backoff, again, start = starts_](const std::optional<MadPacket>& answer) {
            groups_[group].in_flight = false;
            if (start != starts_) return join(group, first_backoff);
            if (!has_failed(answer, backoff, again))
              on_joined(group, record_in<McMemberRecord>(*answer));
          });
}

void LinuxHost::on_joined(std::size_t group, const McMemberRecord& record) {
  groups_[group].mlid = record.mlid;
  if (group != 0) return note_if_ready();
  broadcast_ = record;
  for (std::size_t other = 1; other < groups_.size(); ++other) join(other, first_backoff);
  resolve();
}

void LinuxHost::resolve() {
  if (!is_up()) return;
  const Gid peer{sa_.gid().high, raw(simulator_.fabric().port(peer_).guid)};
  sa_.ask(path_request(sa_.gid(), peer, std::nullopt, partition_), path_timeout, sa_retries,
          [this, start = starts_](const std::optional<MadPacket>& answer) {
            if (start != starts_ || has_failed(answer, solicitation_period, [this] { resolve(); }))
              return;
            peer_lid_ = record_in<PathRecord>(*answer).dlid;
            note_if_ready();
          });
}

bool LinuxHost::has_failed(const std::optional<MadPacket>& answer, Duration wait,
                           std::function<void()> again) {
  if (answer && answer->header().status == mad_status::ok) return false;
  ++(answer ? refused_ : timed_out_);
  sa_.after(wait, [this, start = starts_, again = std::move(again)] {
    if (start == starts_) again();
  });
  return true;
}

void LinuxHost::note_if_ready() {
  if (peer_lid_ != no_lid && std::ranges::count(groups_, no_lid, &Membership::mlid) == 0)
    ready_at_ = simulator_.timeline().now();
}

std::string LinuxHost::fault() const {
  const Fabric& fabric = simulator_.fabric();
  const DevicePort& port = sa_.port();
  const auto says = [&](std::string_view what) {
    return fmt::format("{} {}", fabric.port_name(sa_.port_index()), what);
  };
  if (sa_.sa_lid() != port.info.master_sm_lid.value())
    return says(fmt::format("still asks the SA at LID {}", raw(sa_.sa_lid())));
  if (sa_.gid().high != port.info.gid_prefix.value()) return says("still has its old prefix");
  const Device& leaf = fabric.device_of(port.peer);
  for (const auto& [mgid, mlid, in_flight] : groups_) {
    if (mlid == no_lid) return says("has not joined " + to_string(mgid));
    // A group that nobody else has joined needs no tree, and OpenSM makes none.
    if (leaf.is_switch() && !is_solicited_node_group(mgid) &&
        std::ranges::count(leaf.multicast_ports(mlid), fabric.port(port.peer).number) == 0)
      return says("has joined " + to_string(mgid) + ", and is not sent its packets");
  }
  return peer_lid_ == no_lid ? says("has no path to " + fabric.port_name(peer_)) : "";
}

LinuxHosts::LinuxHosts(Simulator& simulator, PKey partition) {
  const Fabric& fabric = simulator.fabric();
  PortIndex first = no_port;
  for (const PortIndex port : fabric.port_indices()) {
    if (fabric.device_of(port).info.type != NodeType::adapter || fabric.port(port).peer == no_port)
      continue;
    if (first == no_port) first = port;
    hosts_.emplace_back(simulator, port, partition, first);
  }
}

void LinuxHosts::probe() {
  for (LinuxHost& host : hosts_) host.probe();
}

std::vector<std::string> LinuxHosts::faults() const {
  std::vector<std::string> found;
  for (const LinuxHost& host : hosts_) {
    if (std::string fault = host.is_up() ? host.fault() : ""; !fault.empty())
      found.push_back(std::move(fault));
  }
  return found;
}

}  // namespace weft::sim
