#include "core/stages/qos/qos_audit.hpp"

#include "core/stages/qos/qos_writer.hpp"

namespace weft {
namespace {

/// Four arbitration blocks, then a map.
constexpr unsigned steps_per_port = 5;

}  // namespace

QosAudit::QosAudit(std::shared_ptr<const Topology> topology,
                   std::shared_ptr<const QosTables> tables, std::vector<NodeIndex> nodes,
                   unsigned round)
    : NodeJob(std::move(topology)),
      tables_(std::move(tables)),
      nodes_(std::move(nodes)),
      round_(round) {
  std::ranges::sort(nodes_);
}

std::uint32_t QosAudit::begin_node(NodeIndex node) {
  if (!tables_->enabled() || !std::ranges::binary_search(nodes_, node)) return 0;
  return (topology().node(node).info.port_count + 1) * steps_per_port;
}

std::optional<NodeJob::Step> QosAudit::expected(NodeIndex node, std::uint32_t number) const {
  const Node& own = topology().node(node);
  const PortIndex port = own.port(number / steps_per_port);
  if (const unsigned block = number % steps_per_port; block < steps_per_port - 1) {
    if (tables_->arbitration_state(port) == TableState::refused) return std::nullopt;
    const auto set = arbitration_set(topology(), *tables_, port, block);
    return set ? std::optional(Step{port, *set}) : std::nullopt;
  }
  if (!tables_->takes_sl2vl(port) || tables_->sl2vl_state(port) == TableState::refused)
    return std::nullopt;
  const PortNumber input = own.is_switch() ? round_ % (own.info.port_count + 1) : 0;
  const auto modifier = own.is_switch() ? sl2vl_modifier(input, topology().port(port).number) : 0;
  return Step{port, Smp::set(SmpAttribute::sl2vl_table, modifier, tables_->sl2vl(port, input))};
}

std::optional<NodeJob::Step> QosAudit::step(NodeIndex node, std::uint32_t number) {
  auto due = expected(node, number);
  if (due) due->smp = Smp::get(due->smp.attribute, due->smp.modifier);
  return due;
}

bool QosAudit::finish_step(NodeIndex node, std::uint32_t number, const SmpResult& result) {
  if (!result.ok()) return false;
  const auto [port, set, slow] = *expected(node, number);
  // What a device returns past the end of its table means nothing.
  std::size_t size = sizeof(Sl2VlMap);
  if (const unsigned block = number % steps_per_port; block < steps_per_port - 1) {
    const PortInfo& info = topology().port(port).info;
    const unsigned capacity =
        block < 2 ? info.arbitration_low_capacity : info.arbitration_high_capacity;
    size = std::min(capacity * sizeof(VlArbEntry) - block % 2 * sizeof(VlArbBlock),
                    sizeof(VlArbBlock));
  }
  if (std::memcmp(set.data.data(), result.smp.data.data(), size) != 0) differing_.insert(node);
  return true;
}

}  // namespace weft
