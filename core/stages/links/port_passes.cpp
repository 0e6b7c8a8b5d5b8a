#include "core/stages/links/port_passes.hpp"

namespace weft {

PortInfoPass::PortInfoPass(EchoedTopology& topology, Plan plan, Written written)
    : NodeJob(topology.shared()),
      echoed_(topology),
      plan_(std::move(plan)),
      written_(std::move(written)) {}

PortInfoPass::PortInfoPass(EchoedTopology& topology, std::span<const SmpFailure> failures)
    : NodeJob(topology.shared()),
      echoed_(topology),
      to_read_(failures.empty() ? 0 : topology->ports().size()) {
  for (const SmpFailure& failure : failures)
    to_read_[failure.port] = failure.outcome != SmpOutcome::dropped;
}

std::uint32_t PortInfoPass::begin_node(NodeIndex node) {
  return plan_ || !to_read_.empty() ? topology().node(node).info.port_count + 1 : 0;
}

std::optional<NodeJob::Step> PortInfoPass::step(NodeIndex node, std::uint32_t number) {
  const PortIndex port = topology().node(node).port(number);
  if (!topology().port(port).seen) return std::nullopt;
  const auto modifier = [&] {
    const bool extended = topology().has_capability(port, capability::extended_speeds);
    return number | (extended ? extended_speeds_modifier : 0);
  };
  if (!plan_) {
    if (!to_read_[port]) return std::nullopt;
    return Step{port, Smp::get(SmpAttribute::port_info, modifier())};
  }
  const auto wanted = plan_(port);
  if (!wanted) return std::nullopt;
  return Step{port, Smp::set(SmpAttribute::port_info, modifier(), *wanted)};
}

bool PortInfoPass::finish_step(NodeIndex node, std::uint32_t number, const SmpResult& result) {
  const PortIndex port = topology().node(node).port(number);
  auto info = result.as<PortInfo>();
  // An order, which the answer echoes and the port does not keep.
  info.client_reregister = 0;
  // A link that is down, or has fallen back, is for the next exploration to find.
  const PortState least = std::max<PortState>(echoed_->port(port).info.state, PortState::init);
  if (!result.ok() || (number != 0 && (info.state < least || info.state > PortState::active)))
    return false;
  echoed_.edit().port(port).info = info;
  if (written_) written_(port);
  return true;
}

SwitchInfoPass::SwitchInfoPass(EchoedTopology& topology, Method method, Lid top,
                               std::uint8_t lifetime)
    : NodeJob(topology.shared()),
      echoed_(topology),
      method_(method),
      top_(top),
      lifetime_(lifetime) {}

std::uint32_t SwitchInfoPass::begin_node(NodeIndex node) {
  const SwitchInfo& held = echoed_->node(node).switch_info;
  const bool differs = held.linear_top.value() != top_ || held.lifetime != lifetime_;
  return topology().node(node).is_switch() && differs ? 1 : 0;
}

std::optional<NodeJob::Step> SwitchInfoPass::step(NodeIndex node, std::uint32_t /*number*/) {
  const PortIndex port0 = topology().node(node).first_port;
  if (method_ == Method::get) return Step{port0, Smp::get(SmpAttribute::switch_info)};
  SwitchInfo wanted = echoed_->node(node).switch_info;
  wanted.linear_top = top_;
  wanted.lifetime = lifetime_;
  return Step{port0, Smp::set(SmpAttribute::switch_info, 0, wanted)};
}

bool SwitchInfoPass::finish_step(NodeIndex node, std::uint32_t /*number*/,
                                 const SmpResult& result) {
  if (!result.ok()) return method_ == Method::get;
  SwitchInfo& held = echoed_.edit().node(node).switch_info;
  held = result.as<SwitchInfo>();
  held.port_state_change = 0;
  return method_ == Method::get || held.linear_top.value() == top_;
}

}  // namespace weft
