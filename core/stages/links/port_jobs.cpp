#include "core/stages/links/port_jobs.hpp"

#include "core/stages/links/port_plan.hpp"
#include "core/stages/links/reregistration.hpp"

namespace weft {

AddressJob::AddressJob(Subnet subnet, const PortSettings& settings, ShadowPorts& shadow)
    : subnet_(std::move(subnet)),
      settings_(settings),
      shadow_(shadow),
      topology_(subnet_.topology) {}

PortInfo AddressJob::wanted(PortIndex port) const {
  PortInfo info = topology_->port(port).info;
  plan_addresses(info, subnet_, settings_, port);
  hold_back_cached(info, *topology_, settings_, port);
  return info;
}

bool AddressJob::has_its_lids(PortIndex port) const {
  const PortInfo& info = topology_->port(port).info;
  const LidRange lids = subnet_.lids.of(port);
  return !lids.assigned() || lids == LidRange{info.lid, info.lmc};
}

std::unique_ptr<NodeJob> AddressJob::address_pass() {
  const auto plan = [this](PortIndex port) -> std::optional<PortInfo> {
    const PortInfo& held = topology_->port(port).info;
    const PortInfo info = wanted(port);
    const std::uint32_t gap = gap_between(info, held);
    if (gap == 0 || (gap == shadow_[port].address_gap && has_its_lids(port))) return std::nullopt;
    shadow_[port].owes_reregistration |= cached_gap_between(info, held) != 0;
    shadow_[port].owes_training |= info.operational_vls != held.operational_vls &&
                                   held.state > PortState::init &&
                                   topology_->port(port).number != 0;
    return as_set(info, held);
  };
  const auto written = [this](PortIndex port) {
    shadow_[port].address_gap = gap_between(wanted(port), topology_->port(port).info);
    if (!has_its_lids(port))
      fail({port, SmpOutcome::rejected, "the port acknowledged its LID and did not keep it"});
  };
  return std::make_unique<PortInfoPass>(topology_, plan, written);
}

std::unique_ptr<NodeJob> AddressJob::next_pass(std::span<const SmpFailure> failures) {
  const auto switch_pass = [this](Method method) {
    return std::make_unique<SwitchInfoPass>(topology_, method, subnet_.lids.top(),
                                            settings_.packet_life_time);
  };
  switch (passes_++) {
    case 0: return address_pass();
    case 1:
      doubtful_.assign(failures.begin(), failures.end());
      return std::make_unique<PortInfoPass>(topology_, failures);
    case 2:
      for (const SmpFailure& failure : doubtful_) {
        if (!same_bytes(wanted(failure.port), topology_->port(failure.port).info)) fail(failure);
      }
      return switch_pass(Method::get);
    case 3: return switch_pass(Method::set);
    default:
      for (const SmpFailure& failure : failures) fail(failure);
      return nullptr;
  }
}

std::shared_ptr<const Subnet> AddressJob::subnet() const {
  auto subnet = std::make_shared<Subnet>(subnet_);
  subnet->topology = topology_.shared();
  for (const PortIndex port : topology_->port_indices()) {
    if (!has_its_lids(port)) subnet->lids.release(port);
    const PortIndex peer = topology_->port(port).peer;
    if (peer != no_port && topology_->is_end_port(port) && !subnet->lids.of(port).assigned())
      subnet->parameters[port].usable = subnet->parameters[peer].usable = false;
  }
  return subnet;
}

ActivationJob::ActivationJob(SubnetView view, const PortSettings& settings, ShadowPorts& shadow,
                             std::span<const PortIndex> unready, bool announce)
    : view_(std::move(view)),
      settings_(settings),
      shadow_(shadow),
      topology_(view_.subnet->topology),
      unready_(topology_->ports().size()),
      announce_(announce) {
  for (const PortIndex port : unready) unready_[port] = true;
}

PortInfo ActivationJob::wanted(PortIndex port) const {
  PortInfo info = topology_->port(port).info;
  plan_link(info, view_, settings_, port);
  return info;
}

bool ActivationJob::is_ready(PortIndex port) const {
  const auto end_is_ready = [this](PortIndex end) {
    return end == no_port || (!unready_[end] && !unready_[topology_->end_port_of(end)]);
  };
  return view_.subnet->parameters[port].usable && has_link_layer(*topology_, port) &&
         end_is_ready(port) && end_is_ready(topology_->port(port).peer);
}

std::uint32_t ActivationJob::cached_gap(PortIndex port) const {
  PortInfo info = wanted(port);
  plan_addresses(info, *view_.subnet, settings_, port);
  return cached_gap_between(info, topology_->port(port).info);
}

bool ActivationJob::owes_reregistration(PortIndex port) const {
  if (!view_.subnet->lids.of(port).assigned() || !view_.subnet->parameters[port].usable ||
      !can_reregister(*topology_, settings_, port))
    return false;
  const std::uint32_t gap = cached_gap(port);
  return shadow_[port].owes_reregistration || (gap != 0 && gap != shadow_[port].cached_gap);
}

bool ActivationJob::owes_reregistration() const {
  return std::ranges::any_of(topology_->port_indices(), [this](PortIndex port) {
    return state(port) == PortState::active && owes_reregistration(port);
  });
}

std::optional<PortInfo> ActivationJob::arm(PortIndex port) const {
  if (!view_.subnet->parameters[port].usable) return std::nullopt;
  const PortInfo& held = topology_->port(port).info;
  const PortInfo info = wanted(port);
  const std::uint32_t gap = gap_between(info, held);
  const bool arms = held.state == PortState::init && is_ready(port);
  const bool announces = announce_ && held.state == PortState::active && owes_reregistration(port);
  if (!arms && !announces && (gap == 0 || gap == shadow_[port].link_gap)) return std::nullopt;
  PortInfo set = with_addresses(info, port, announces);
  if (arms) set.state = PortState::armed;
  return set;
}

std::optional<PortInfo> ActivationJob::activate(PortIndex port) const {
  const PortIndex peer = topology_->port(port).peer;
  if (state(port) != PortState::armed || !is_ready(port) ||
      (peer != no_port && state(peer) < PortState::armed))
    return std::nullopt;
  PortInfo set = with_addresses(wanted(port), port, owes_reregistration(port));
  set.state = PortState::active;
  return set;
}

/// New operational VLs take effect when the link's flow control starts again. The end that SMPs
/// reach without the link takes it down.
std::optional<PortInfo> ActivationJob::retrain(PortIndex port) const {
  const PortIndex peer = topology_->port(port).peer;
  if (peer == no_port || !(shadow_[port].owes_training || shadow_[peer].owes_training))
    return std::nullopt;
  const auto distance = [this](PortIndex end) {
    return std::pair{topology_->route_to(end).hops(), end};
  };
  if (distance(port) > distance(peer)) return std::nullopt;
  PortInfo set = with_addresses(wanted(port), port);
  set.state = PortState::down;
  return set;
}

/// A port may hide its M_Key and drop other values from its answers, and a Set replaces them all.
PortInfo ActivationJob::with_addresses(PortInfo info, PortIndex port, bool reregisters) const {
  plan_addresses(info, *view_.subnet, settings_, port);
  if (!reregisters) hold_back_cached(info, *topology_, settings_, port);
  PortInfo set = as_link_set(info, topology_->port(port).info);
  set.client_reregister = reregisters ? 1 : 0;
  return set;
}

std::unique_ptr<NodeJob> ActivationJob::writing(
    std::optional<PortInfo> (ActivationJob::*plan)(PortIndex) const) {
  const auto written = [this, plan](PortIndex port) {
    shadow_[port].link_gap = gap_between(wanted(port), topology_->port(port).info);
    if (state(port) == PortState::active && (announce_ || plan == &ActivationJob::activate)) {
      shadow_[port].owes_reregistration = false;
      shadow_[port].cached_gap = cached_gap(port);
    }
  };
  return std::make_unique<PortInfoPass>(topology_, std::bind_front(plan, this), written);
}

/// Keeps the failures of the ports that did not turn out to be as wanted when they were read.
void ActivationJob::judge_doubtful(PortState goal) {
  for (const SmpFailure& failure : doubtful_) {
    const PortIndex port = failure.port;
    if (state(port) < goal || !same_bytes(wanted(port), topology_->port(port).info) ||
        (announce_ && owes_reregistration(port)))
      fail(failure);
  }
}

std::unique_ptr<NodeJob> ActivationJob::next_pass(std::span<const SmpFailure> failures) {
  switch (passes_++) {
    case 0: return writing(&ActivationJob::arm);
    case 1:
    case 3:
      doubtful_.assign(failures.begin(), failures.end());
      return std::make_unique<PortInfoPass>(topology_, failures);
    case 2: judge_doubtful(PortState::armed); return writing(&ActivationJob::activate);
    case 4: judge_doubtful(PortState::active); return writing(&ActivationJob::retrain);
    default:
      for (const SmpFailure& failure : failures)
        fail({failure.port, failure.outcome, "the link is training with its new VLs"});
      return nullptr;
  }
}

std::shared_ptr<const Subnet> ActivationJob::subnet() const {
  if (topology_.shared() == view_.subnet->topology) return view_.subnet;
  auto subnet = std::make_shared<Subnet>(*view_.subnet);
  subnet->topology = topology_.shared();
  return subnet;
}

}  // namespace weft
