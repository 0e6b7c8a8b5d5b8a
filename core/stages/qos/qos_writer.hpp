#pragma once

#include "core/fabric/scheduling/table_writer.hpp"
#include "core/stages/qos/qos_tables.hpp"

namespace weft {

/// Programs SL2VL maps and arbitration tables. One that a device refuses is no failure.
class QosWriter final : public TableWriter {
 public:
  QosWriter(const Subnet& subnet, std::shared_ptr<const QosTables> tables,
            const QosSettings& settings, Generation generation, ShadowTable& shadow,
            const NodeSelection& nodes = {});

  /// The tables with what each port has said to them. For when the job is over.
  std::shared_ptr<const QosTables> programmed() const;

 private:
  /// How a node's slots are numbered: the wildcard map, the maps by output and input port, and
  /// four arbitration blocks for each port.
  struct Layout {
    std::uint32_t ports;
    std::uint32_t inputs;

    std::uint32_t first_block() const { return 1 + ports * inputs; }
  };

  std::uint32_t slot_count(NodeIndex node) const override;
  std::optional<Step> desired(NodeIndex node, std::uint32_t slot) const override;
  bool is_optional() const override { return true; }
  bool overwrites_later_slots(NodeIndex node, std::uint32_t slot) const override;
  bool is_implied(NodeIndex node, std::uint32_t slot) const override;

  Layout layout(NodeIndex node) const;
  PortIndex wildcard_model(const Node& node) const;
  std::optional<Step> map_step(NodeIndex node, PortNumber output, PortNumber input) const;

  std::shared_ptr<const QosTables> tables_;
  /// By node: the port whose map the wildcard Set gives to all, or `no_port`.
  std::vector<PortIndex> models_;
};

/// The Set of one of a port's four arbitration blocks, low ones first, if it has that block.
std::optional<Smp> arbitration_set(const Topology& topology, const QosTables& tables,
                                   PortIndex port, unsigned block);

}  // namespace weft
