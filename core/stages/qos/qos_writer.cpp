#include "core/stages/qos/qos_writer.hpp"

namespace weft {
namespace {

constexpr unsigned blocks_per_port = 4;

}  // namespace

std::optional<Smp> arbitration_set(const Topology& topology, const QosTables& tables,
                                   PortIndex port, unsigned block) {
  const Arbitration* arbitration = tables.arbitration(port);
  const PortInfo& info = topology.port(port).info;
  const auto priority = block < 2 ? VlArbPriority::low : VlArbPriority::high;
  const unsigned first = block % 2 * std::tuple_size_v<VlArbBlock>;
  const unsigned capacity =
      block < 2 ? info.arbitration_low_capacity : info.arbitration_high_capacity;
  if (arbitration == nullptr || first >= capacity) return std::nullopt;
  VlArbBlock entries;
  std::copy_n(arbitration->table(priority).begin() + first, entries.size(), entries.begin());
  return Smp::set(SmpAttribute::vl_arbitration,
                  vlarb_modifier(priority, block % 2, topology.port(port).number), entries);
}

QosWriter::QosWriter(const Subnet& subnet, std::shared_ptr<const QosTables> tables,
                     const QosSettings& settings, Generation generation, ShadowTable& shadow,
                     const NodeSelection& nodes)
    : TableWriter(subnet.topology, generation, shadow, nodes),
      tables_(std::move(tables)),
      models_(topology().node_limit(), no_port) {
  if (!settings.use_optimized_slvl) return;
  for (const NodeIndex node : nodes.nodes(topology())) {
    if (!shadow.row(topology().node(node).guid()).refuses_overwrite)
      models_[node] = wildcard_model(topology().node(node));
  }
}

std::shared_ptr<const QosTables> QosWriter::programmed() const {
  if (!tables_->enabled()) return tables_;
  auto tables = std::make_shared<QosTables>(*tables_);
  for (const PortIndex port : topology().port_indices())
    tables->set_states(port, TableState::acknowledged, TableState::acknowledged);
  for (const SmpFailure& failure : report().failures) {
    // The wildcard Set goes by the name of port 0.
    for (const PortIndex port : topology().node_of(failure.port).ports()) {
      if (port == failure.port || topology().port(failure.port).number == 0)
        tables->set_states(port, TableState::intended, TableState::intended);
    }
  }
  for (const NodeIndex node : topology().node_indices()) {
    if (row(node) == nullptr) continue;
    for (const std::uint32_t slot : row(node)->refused) {
      const auto step = desired(node, slot);
      if (!step) continue;
      const bool is_map = step->smp.attribute == SmpAttribute::sl2vl_table;
      tables->set_states(step->port, is_map ? TableState::refused : tables->sl2vl_state(step->port),
                         is_map ? tables->arbitration_state(step->port) : TableState::refused);
    }
  }
  return tables;
}

/// The first port with the commonest map, so that the fewest Sets follow the wildcard one.
PortIndex QosWriter::wildcard_model(const Node& node) const {
  if ((node.switch_info.optimized_sl2vl & 1) == 0) return no_port;
  std::vector<PortIndex> ports;
  for (const PortIndex port : node.ports() | std::views::drop(1)) {
    if (tables_->depends_on_input(port)) return no_port;
    if (tables_->takes_sl2vl(port)) ports.push_back(port);
  }
  const auto alike = [&](PortIndex model) {
    return std::ranges::count(ports, tables_->sl2vl(model, 0),
                              [&](PortIndex port) { return tables_->sl2vl(port, 0); });
  };
  return ports.empty() ? no_port : *std::ranges::max_element(ports, {}, alike);
}

QosWriter::Layout QosWriter::layout(NodeIndex node) const {
  const std::uint32_t ports = topology().node(node).info.port_count + 1;
  return {ports, topology().node(node).is_switch() ? ports : 1};
}

std::uint32_t QosWriter::slot_count(NodeIndex node) const {
  return tables_->enabled() ? layout(node).first_block() + layout(node).ports * blocks_per_port : 0;
}

std::optional<NodeJob::Step> QosWriter::desired(NodeIndex node, std::uint32_t slot) const {
  const Layout slots = layout(node);
  if (slot >= slots.first_block()) {
    const std::uint32_t block = slot - slots.first_block();
    const PortIndex port = topology().node(node).port(block / blocks_per_port);
    const auto set = arbitration_set(topology(), *tables_, port, block % blocks_per_port);
    return set ? std::optional(Step{port, *set}) : std::nullopt;
  }
  if (slot > 0) return map_step(node, (slot - 1) / slots.inputs, (slot - 1) % slots.inputs);
  if (models_[node] == no_port) return std::nullopt;
  return Step{topology().node(node).first_port,
              Smp::set(SmpAttribute::sl2vl_table, sl2vl_all_inputs | sl2vl_all_outputs,
                       tables_->sl2vl(models_[node], 0)),
              true};
}

std::optional<NodeJob::Step> QosWriter::map_step(NodeIndex node, PortNumber output,
                                                 PortNumber input) const {
  const PortIndex port = topology().node(node).port(output);
  if (!tables_->takes_sl2vl(port)) return std::nullopt;
  const Sl2VlMap& map = tables_->sl2vl(port, input);
  const auto set = [&](std::uint32_t modifier) {
    return Step{port, Smp::set(SmpAttribute::sl2vl_table, modifier, map)};
  };
  if (!topology().node(node).is_switch()) return set(0);
  if (models_[node] == no_port || tables_->depends_on_input(port))
    return set(sl2vl_modifier(input, output));
  if (input != 0) return std::nullopt;
  return set(sl2vl_all_inputs | sl2vl_modifier(0, output));
}

bool QosWriter::overwrites_later_slots(NodeIndex /*node*/, std::uint32_t slot) const {
  return slot == 0;
}

bool QosWriter::is_implied(NodeIndex node, std::uint32_t slot) const {
  const Layout slots = layout(node);
  if (slot >= slots.first_block()) return false;
  const PortIndex output = topology().node(node).port((slot - 1) / slots.inputs);
  return tables_->sl2vl(output, (slot - 1) % slots.inputs) == tables_->sl2vl(models_[node], 0);
}

}  // namespace weft
