#include "sim/trap_sender.hpp"

namespace weft::sim {
namespace {

/// The subnet timeout, 4.096 µs times a power of two, but never so short as to swamp the model.
Duration repeat_interval(const PortInfo& info) {
  return std::max<Duration>(Duration(std::int64_t{4096} << info.subnet_timeout),
                            std::chrono::milliseconds(10));
}

}  // namespace

void TrapSender::collect() {
  for (const auto& [port, notice] : fabric_.take_traps()) {
    const Key key{port, notice.number};
    // A TrapRepress with the wrong key is a violation too, and must not bring the next at once.
    if (notice.number == TrapNumber::bad_m_key && open_.contains(key)) continue;
    OpenTrap& trap = open_[key];
    timeline_.cancel(trap.repeat);
    trap = {notice, ++raised_};
    transmit(key);
  }
}

void TrapSender::repress(PortIndex end_port, const SmpPacket& packet) {
  for (auto each = open_.lower_bound({end_port, {}});
       each != open_.end() && each->first.first == end_port; ++each) {
    if (each->second.transaction_id != packet.header.transaction_id) continue;
    timeline_.cancel(each->second.repeat);
    open_.erase(each);
    return;
  }
}

void TrapSender::transmit(Key key) {
  const PortInfo& info = fabric_.port(key.first).info;
  // A port that knows no SM has been restarted, and has forgotten the trap too.
  if (info.master_sm_lid == no_lid) {
    open_.erase(key);
    return;
  }
  OpenTrap& trap = open_.at(key);
  trap.repeat = timeline_.after(repeat_interval(info), [this, key] { transmit(key); });
  if (fabric_.device_of(key.first).silent) return;
  const SmpPacket packet{.header = {.base_version = 1,
                                    .management_class = ManagementClass::lid_routed,
                                    .class_version = 1,
                                    .method = Method::trap,
                                    .transaction_id = trap.transaction_id,
                                    .attribute = raw(SmpAttribute::notice)},
                         .data = to_smp_data(trap.notice)};
  const auto bytes = bytes_of(packet);
  send_(key.first, {{.lid = info.master_sm_lid}, {bytes.begin(), bytes.end()}});
}

}  // namespace weft::sim
