#include "core/stages/links/port_jobs.hpp"

#include "core/stages/due_nodes.hpp"
#include "core/stages/links/port_plan.hpp"
#include "core/stages/links/quarantine.hpp"
#include "core/stages/links/reregistration.hpp"
#include "core/stages/partitions/pkey_tables.hpp"

namespace weft {
namespace {

constexpr const char* training_cause = "the link is training with its new VLs or MTU";

/// Whether this is the end that takes a link down for training: SMPs reach it without the link.
bool restarts_link(const Topology& topology, ShadowPorts& shadow, PortIndex port) {
  const PortIndex peer = topology.port(port).peer;
  if (peer == no_port || !(shadow[port].owes_training || shadow[peer].owes_training)) return false;
  const auto distance = [&](PortIndex end) {
    return std::pair{topology.route_to(end).hops(), end};
  };
  return distance(port) < distance(peer);
}

/// Flow control goes by the VLs that a link came up with. In Init only a host's link is restarted
/// for them, and for its MTU too, as OpenSM does.
bool needs_training(const Topology& topology, PortIndex port, const PortInfo& wanted) {
  const PortInfo& held = topology.port(port).info;
  if (topology.port(port).number == 0) return false;
  const bool changes_vls = wanted.operational_vls != held.operational_vls;
  if (held.state > PortState::init) return changes_vls;
  return topology.is_end_port(port) && (changes_vls || wanted.neighbor_mtu != held.neighbor_mtu);
}

}  // namespace

AddressJob::AddressJob(Subnet subnet, const PortSettings& settings, ShadowPorts& shadow,
                       const SubnetView* settled)
    : subnet_(std::move(subnet)),
      settings_(settings),
      shadow_(shadow),
      topology_(subnet_.topology) {
  for (const Guid guid : shadow_.switches_refusing_maps()) {
    for (const PortIndex port : topology_->node(topology_->find_node(guid)).ports())
      subnet_.parameters.edit(port).refuses_maps = true;
  }
  nodes_ = nodes_to_address(settled, subnet_);
  ports_ = nodes_.ports(*topology_);
}

PortInfo AddressJob::wanted(PortIndex port) const {
  PortInfo info = topology_->port(port).info;
  plan_addresses(info, subnet_, settings_, port);
  plan_m_key(info, subnet_, settings_, port);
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
    PortInfo pressing = info;
    if (settings_.timeouts_can_wait) {
      pressing.subnet_timeout = held.subnet_timeout;
      pressing.m_key_lease_period = held.m_key_lease_period;
    }
    if (same_bytes(pressing, held)) return std::nullopt;
    const std::uint32_t gap = gap_between(info, held);
    if (gap == shadow_[port].address_gap && has_its_lids(port)) return std::nullopt;
    shadow_[port].owes_reregistration |= cached_gap_between(info, held) != 0;
    shadow_[port].owes_training |= needs_training(*topology_, port, info);
    return as_set(info, held);
  };
  const auto written = [this](PortIndex port) {
    shadow_[port].address_gap = gap_between(wanted(port), topology_->port(port).info);
    if (!has_its_lids(port))
      fail({port, SmpOutcome::rejected, "the port acknowledged its LID and did not keep it"});
  };
  return std::make_unique<PortInfoPass>(
      topology_, PortInfoPass::Terms{.plan = plan, .written = written, .nodes = nodes_});
}

/// Links that are up or have their tables are restarted at the end of the sweep instead.
std::unique_ptr<NodeJob> AddressJob::restart_pass() {
  std::set<PortIndex> failed;
  for (const SmpFailure& failure : report().failures) failed.insert(failure.port);
  const auto plan = [this, failed](PortIndex port) -> std::optional<PortInfo> {
    if (!restarts_link(*topology_, shadow_, port)) return std::nullopt;
    for (const PortIndex end : {port, topology_->port(port).peer}) {
      if (topology_->port(end).info.state != PortState::init || shadow_[end].may_hold_tables ||
          failed.contains(end))
        return std::nullopt;
    }
    return as_set(wanted(port), topology_->port(port).info);
  };
  return std::make_unique<PortInfoPass>(
      topology_, PortInfoPass::Terms{.plan = plan, .goal = PortState::down, .nodes = nodes_});
}

/// `unread` are the links that are not back in Init yet.
void AddressJob::judge_restarts(std::span<const SmpFailure> unread) {
  for (const SmpFailure& restart : doubtful_) {
    if (restart.outcome != SmpOutcome::ok && restart.outcome != SmpOutcome::rejected) continue;
    shadow_[restart.port].owes_training = false;
    shadow_[topology_->port(restart.port).peer].owes_training = false;
  }
  for (const SmpFailure& failure : unread) fail({failure.port, failure.outcome, training_cause});
  for (const PortIndex port : ports_) shadow_[port].may_hold_tables = true;
}

std::unique_ptr<NodeJob> AddressJob::next_pass(std::span<const SmpFailure> failures) {
  switch (passes_++) {
    case 0: return address_pass();
    case 1:
    case 3:
      doubtful_.assign(failures.begin(), failures.end());
      return std::make_unique<PortInfoPass>(topology_, failures);
    case 2:
      for (const SmpFailure& failure : doubtful_) {
        if (!same_bytes(wanted(failure.port), topology_->port(failure.port).info)) fail(failure);
      }
      return restart_pass();
    default:
      judge_restarts(failures);
      topology_.finish();
      return nullptr;
  }
}

std::shared_ptr<const Subnet> AddressJob::subnet() const {
  auto subnet = std::make_shared<Subnet>(subnet_);
  subnet->topology = topology_.shared();
  for (const PortIndex port : ports_) {
    if (!has_its_lids(port)) subnet->lids.release(port);
    const PortIndex peer = topology_->port(port).peer;
    if (peer != no_port && topology_->is_end_port(port) && !subnet->lids.of(port).assigned())
      subnet->hold_back(port);
  }
  return subnet;
}

ActivationJob::ActivationJob(SubnetView view, const PortSettings& settings, ShadowPorts& shadow,
                             std::span<const PortIndex> unready, std::size_t most_told,
                             const SubnetView* settled)
    : view_(std::move(view)),
      settings_(settings),
      shadow_(shadow),
      topology_(view_.subnet->topology),
      nodes_(nodes_to_activate(settled, view_, Sl{settings.sm_sl})),
      ports_(nodes_.ports(*topology_)),
      unready_(topology_->ports().size()),
      to_tell_(unready_.size()) {
  for (const PortIndex port : unready) unready_[port] = true;
  if (view_.qos->maps_prevent_loops()) hold_links_without_maps();
  choose_ports_to_tell(most_told);
}

/// The next sweep counts such a switch as having no maps, and so needs routes that are safe anyway.
void ActivationJob::hold_links_without_maps() {
  for (const PortIndex port : topology_->port_indices()) {
    if (view_.qos->sl2vl_state(port) != TableState::refused || !joins_switches(*topology_, port) ||
        view_.subnet->parameters[port].data_vls == 1)
      continue;
    unready_[port] = true;
    shadow_.note_refused_maps(topology_->node_of(port));
    fail({port, SmpOutcome::rejected,
          "it refused the SL2VL map that keeps the routes free of credit loops; routing again"});
  }
}

std::uint32_t ActivationJob::tuning_gap(PortIndex port) const {
  const PortInfo& held = topology_->port(port).info;
  PortInfo info = held;
  plan_link(info, view_, settings_, port);
  return gap_between(with_tuning_of(held, info), held);
}

PortInfo ActivationJob::planned(PortIndex port) const {
  const PortInfo& held = topology_->port(port).info;
  PortInfo info = held;
  plan_link(info, view_, settings_, port);
  const std::uint32_t refused = shadow_[port].refused_gap;
  return refused != 0 && refused == tuning_gap(port) ? with_tuning_of(info, held) : info;
}

PortInfo ActivationJob::wanted(PortIndex port) const {
  PortInfo info = planned(port);
  hold_back_cached(info, *topology_, settings_, port);
  return info;
}

/// A port may hide its M_Key and drop other values from its answers, and a Set replaces them all.
PortInfo ActivationJob::set_for(PortIndex port, bool tells) const {
  PortInfo info = planned(port);
  plan_addresses(info, *view_.subnet, settings_, port);
  plan_m_key(info, *view_.subnet, settings_, port);
  if (!tells) hold_back_cached(info, *topology_, settings_, port);
  // Where the ends of a link were found to disagree, the speeds are spelled out.
  const Port& found = view_.topology().port(port);
  const bool agree =
      found.peer == no_port ||
      found.info.speed_enabled == view_.topology().port(found.peer).info.speed_enabled;
  const PortInfo& held = topology_->port(port).info;
  PortInfo set = agree ? as_link_set(info, held) : as_set(info, held);
  set.client_reregister = tells ? 1 : 0;
  return set;
}

bool ActivationJob::is_ready(PortIndex port) const {
  const auto end_is_ready = [this](PortIndex end) {
    return end == no_port || (!unready_[end] && !unready_[topology_->end_port_of(end)]);
  };
  return view_.subnet->parameters[port].usable && has_link_layer(*topology_, port) &&
         end_is_ready(port) && end_is_ready(topology_->port(port).peer);
}

std::uint32_t ActivationJob::cached_gap(PortIndex port) const {
  PortInfo info = planned(port);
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
  return std::ranges::any_of(ports_, [this](PortIndex port) {
    return state(port) == PortState::active && owes_reregistration(port);
  });
}

/// A port is told before it is Active. Told in the same Set, Linux joins, leaves and joins again.
void ActivationJob::choose_ports_to_tell(std::size_t most_told) {
  for (const PortIndex port : ports_) {
    const bool is_active = state(port) == PortState::active;
    to_tell_[port] =
        (!is_active || most_told > 0) && owes_reregistration(port) && (is_active || is_ready(port));
    if (to_tell_[port] && is_active) --most_told;
  }
}

std::optional<PortInfo> ActivationJob::configure(PortIndex port) const {
  // A link to a node that is left out is not usable, but it enforces partitions.
  const bool guards = topology_->port(port).peer == no_port && view_.pkeys->capacity(port) > 0;
  if (!view_.subnet->parameters[port].usable && !guards) return std::nullopt;
  const std::uint32_t gap = gap_between(wanted(port), topology_->port(port).info);
  const bool tells = reregisters(port);
  if (!tells && (gap == 0 || gap == shadow_[port].link_gap)) return std::nullopt;
  return set_for(port, tells);
}

std::optional<PortInfo> ActivationJob::plan(Round round, PortIndex port) const {
  // To enforce partitions or restart a link needs the tables.
  if (view_.tables_are_unread && (round > Round::configure_again || !reregisters(port)))
    return std::nullopt;
  const PortIndex peer = topology_->port(port).peer;
  switch (round) {
    case Round::configure: return configure(port);
    case Round::configure_again: return refusing_.contains(port) ? configure(port) : std::nullopt;
    case Round::arm:
      if (state(port) != PortState::init || !is_ready(port)) return std::nullopt;
      return set_for(port);
    case Round::activate:
      if (state(port) != PortState::armed || !is_ready(port) ||
          (peer != no_port && state(peer) < PortState::armed))
        return std::nullopt;
      return set_for(port);
    case Round::retrain:
      if (restarts_link(*topology_, shadow_, port)) return set_for(port);
  }
  return std::nullopt;
}

std::unique_ptr<NodeJob> ActivationJob::writing(Round round) {
  PortInfoPass::Terms terms{.plan = std::bind_front(&ActivationJob::plan, this, round),
                            .nodes = nodes_};
  if (round == Round::arm) terms.goal = PortState::armed;
  if (round == Round::activate) terms.goal = PortState::active;
  if (round == Round::retrain) terms.goal = PortState::down;
  terms.written = [this, round](PortIndex port) {
    shadow_[port].link_gap = gap_between(wanted(port), topology_->port(port).info);
    if (!to_tell_[port] || round > Round::configure_again) return;
    shadow_[port].owes_reregistration = false;
    shadow_[port].cached_gap = cached_gap(port);
  };
  if (round != Round::configure) return std::make_unique<PortInfoPass>(topology_, terms);
  terms.refused = [this](PortIndex port) {
    const std::uint32_t gap = tuning_gap(port);
    if (gap != 0 && std::exchange(shadow_[port].refused_gap, gap) != gap) refusing_.insert(port);
  };
  return std::make_unique<PortInfoPass>(topology_, terms);
}

/// Keeps the failures of the ports that did not turn out to be as wanted when they were read.
void ActivationJob::judge_doubtful(Round round) {
  for (const SmpFailure& failure : doubtful_) {
    const PortIndex port = failure.port;
    if (round == Round::configure && refusing_.contains(port)) continue;
    if (round <= Round::configure_again) {
      if (same_bytes(wanted(port), topology_->port(port).info) && !reregisters(port)) continue;
      // It was not the tuning that the port objected to.
      if (round == Round::configure_again) shadow_[port].refused_gap = 0;
      unready_[port] = true;
    } else if (state(port) >= (round == Round::arm ? PortState::armed : PortState::active)) {
      continue;
    }
    fail({port, failure.outcome,
          failure.outcome == SmpOutcome::ok ? "the port acknowledged a Set and is not in its state"
                                            : failure.cause});
  }
}

/// Each round but the last is followed by a pass that reads the ports where it failed.
std::unique_ptr<NodeJob> ActivationJob::next_pass(std::span<const SmpFailure> failures) {
  const unsigned pass = passes_++;
  const auto round = static_cast<Round>(pass / 2);
  if (pass % 2 == 0) {
    if (pass > 0) judge_doubtful(static_cast<Round>(pass / 2 - 1));
    return writing(round);
  }
  if (round == Round::retrain) {
    for (const SmpFailure& failure : failures)
      fail({failure.port, failure.outcome, training_cause});
    topology_.finish();
    return nullptr;
  }
  doubtful_.assign(failures.begin(), failures.end());
  return std::make_unique<PortInfoPass>(topology_, failures);
}

std::shared_ptr<const Subnet> ActivationJob::subnet() const {
  std::shared_ptr<Subnet> subnet;
  const auto edit = [&]() -> Subnet& {
    if (!subnet) subnet = std::make_shared<Subnet>(*view_.subnet);
    return *subnet;
  };
  if (topology_.shared() != view_.subnet->topology) edit().topology = topology_.shared();
  for (const PortIndex port : ports_) {
    const std::uint32_t refused = shadow_[port].refused_gap;
    if (refused != 0 && refused == tuning_gap(port))
      edit().parameters.edit(port).refuses_settings = true;
  }
  return subnet ? subnet : view_.subnet;
}

}  // namespace weft
