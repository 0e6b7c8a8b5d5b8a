#include "core/stages/links/port_passes.hpp"

#include "core/fabric/scheduling/table_writer.hpp"

namespace weft {
namespace {

NodeSelection failed_nodes(const Topology& topology, std::span<const SmpFailure> failures) {
  std::vector<NodeIndex> nodes;
  for (const SmpFailure& failure : failures) nodes.push_back(topology.port(failure.port).node);
  return NodeSelection(std::move(nodes));
}

}  // namespace

PortInfoPass::PortInfoPass(EchoedTopology& topology, Terms terms)
    : NodeJob(topology.shared(), terms.nodes), echoed_(topology), terms_(std::move(terms)) {}

PortInfoPass::PortInfoPass(EchoedTopology& topology, std::span<const SmpFailure> failures)
    : NodeJob(topology.shared(), failed_nodes(*topology, failures)),
      echoed_(topology),
      to_read_(failures.empty() ? 0 : topology->ports().size()) {
  for (const SmpFailure& failure : failures)
    to_read_[failure.port] = failure.outcome != SmpOutcome::dropped;
}

std::uint32_t PortInfoPass::begin_node(NodeIndex node) {
  return topology().node(node).info.port_count + 1;
}

std::optional<NodeJob::Step> PortInfoPass::step(NodeIndex node, std::uint32_t number) {
  const PortIndex port = topology().node(node).port(number);
  if (!topology().port(port).seen) return std::nullopt;
  const auto modifier = [&] {
    const bool extended = topology().has_capability(port, capability::extended_speeds);
    return number | (extended ? extended_speeds_modifier : 0);
  };
  if (!terms_.plan) {
    if (!to_read_[port]) return std::nullopt;
    return Step{port, Smp::get(SmpAttribute::port_info, modifier())};
  }
  auto wanted = terms_.plan(port);
  if (!wanted) return std::nullopt;
  wanted->state = terms_.goal;
  return Step{port, Smp::set(SmpAttribute::port_info, modifier(), *wanted)};
}

bool PortInfoPass::finish_step(NodeIndex node, std::uint32_t number, const SmpResult& result) {
  const PortIndex port = topology().node(node).port(number);
  auto info = result.as<PortInfo>();
  // An order, which the answer echoes and the port does not keep.
  info.client_reregister = 0;
  // A link that is down, or has fallen back, is for the next exploration to find.
  const PortState least = std::max<PortState>(echoed_->port(port).info.state, PortState::init);
  if (terms_.refused && is_refusal(result)) terms_.refused(port);
  if (terms_.goal == PortState::down || info.state < terms_.goal) return false;
  if (!result.ok() || (number != 0 && (info.state < least || info.state > PortState::active)))
    return false;
  echoed_.edit().port(port).info = info;
  if (terms_.written) terms_.written(port);
  return true;
}

}  // namespace weft
