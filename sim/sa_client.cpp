#include "sim/sa_client.hpp"

#include "core/services/queries/sa_mad.hpp"

namespace weft::sim {

SaClient::SaClient(Simulator& simulator, PortIndex port, std::function<void(PortEvent)> on_event,
                   std::function<void(MadPacket)> on_report)
    : simulator_(simulator),
      port_(port),
      on_event_(std::move(on_event)),
      on_report_(std::move(on_report)),
      file_(simulator.driver(), port, [this](Reception got) { receive(std::move(got)); }),
      agent_(file_.register_agent({ManagementClass::administration, SaHeader::class_version, true,
                                   on_report_ ? 1ULL << raw(Method::report) : 0})),
      seen_(watched()),
      gid_{this->port().info.gid_prefix, raw(this->port().guid)} {
  renew_sa_address();
  file_.on_set([this] { look(); });
}

SaClient::Watched SaClient::watched() const {
  return {port().is_active(), port().info.lid, port().reregistrations,
          simulator_.fabric().pkeys(port_)};
}

std::optional<unsigned> SaClient::index_of(PKey partition) const {
  const auto found = std::ranges::find_if(
      seen_.pkeys, [&](PKey key) { return base_of(key) == base_of(partition); });
  if (found == seen_.pkeys.end()) return std::nullopt;
  return static_cast<unsigned>(found - seen_.pkeys.begin());
}

void SaClient::look() {
  const Watched before = std::exchange(seen_, watched());
  const bool reregisters = seen_.reregistrations > before.reregistrations;
  if (reregisters) gid_ = {port().info.gid_prefix, raw(port().guid)};
  for (const auto& [event, is_raised] :
       {std::pair{PortEvent::active, seen_.is_active && !before.is_active},
        {PortEvent::lid_change, seen_.lid != before.lid},
        {PortEvent::pkey_change, seen_.pkeys != before.pkeys},
        {PortEvent::reregister, reregisters}}) {
    if (!is_raised) continue;
    renew_sa_address();
    if (on_event_) after({}, [this, raised = event] { on_event_(raised); });
  }
}

void SaClient::renew_sa_address() {
  sa_.lid = port().info.master_sm_lid;
  sa_.sl = port().info.master_sm_sl;
  sa_.pkey_index = index_of(default_pkey).value_or(0);
  sa_.queue_pair = 1;
  sa_.qkey = gsi_qkey;
}

void SaClient::ask(MadPacket request, Duration timeout, unsigned retries, Answered answered) {
  MadHeader header = request.header();
  header.transaction_id = ++last_transaction_;
  encode(header, request.bytes);
  request.address = sa_;
  waiting_.emplace(last_transaction_, std::move(answered));
  file_.send(agent_, std::move(request), timeout, retries);
}

void SaClient::receive(Reception reception) {
  after({}, [this, got = std::move(reception)] {
    const MadHeader header = got.packet.header();
    if (header.method == Method::report) return on_report_(got.packet);
    const auto asked = waiting_.extract(static_cast<std::uint32_t>(header.transaction_id.value()));
    if (asked) asked.mapped()(got.timed_out ? std::nullopt : std::optional(got.packet));
  });
}

void SaClient::after(Duration delay, std::function<void()> action) {
  simulator_.timeline().after(delay, [alive = std::weak_ptr(alive_), action = std::move(action)] {
    if (!alive.expired()) action();
  });
}

}  // namespace weft::sim
