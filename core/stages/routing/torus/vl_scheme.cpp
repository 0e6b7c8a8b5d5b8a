#include "core/stages/routing/torus/vl_scheme.hpp"

#include <algorithm>

#include "core/stages/qos/qos_tables.hpp"

namespace weft::torus {
namespace {

/// The VLs of one level on a link between switches.
constexpr unsigned vls_per_level = 4;

/// A VL keeps only the bits that the narrowest port has room for.
template <class VlOf>
Sl2VlMap make_map(const Narrowest& narrowest, VlOf vl_of) {
  const unsigned mask = std::bit_floor(narrowest.data_vls) - 1;
  Sl2VlMap map{};
  for (std::uint8_t sl = 0; sl < sl_count; ++sl) {
    map.set(Sl{sl}, static_cast<Vl>(vl_of(sl) & mask));
  }
  return map;
}

/// The weight of each VL in a table.
std::array<unsigned, 16> weights_of(const VlArbTable& table) {
  std::array<unsigned, 16> weights{};
  for (const VlArbEntry& entry : table) weights[raw(entry.vl) % weights.size()] += entry.weight;
  return weights;
}

void review_shares(const QosKeys& keys, std::string_view prefix,
                   std::vector<std::string>& warnings) {
  if (!keys.has_shares()) return;
  const auto named =
      ShareRequest::complete(keys.shares.value_or(std::vector<SlPercent>()), keys.low_latency)
          .sls();
  if (named.size() == 1 || (named.size() == 2 && level_of(named.back()) == upper_level)) return;
  warnings.push_back(fmt::format(
      "{}shares cannot tell SL 0 to 7 apart, nor SL 8 to 15, since the engine has two QoS levels: "
      "name SL 0 and SL 8",
      prefix));
}

void review_arbitration(const QosSettings& qos, PortClass port_class, VlArbPriority priority,
                        std::vector<std::string>& warnings) {
  const bool is_high = priority == VlArbPriority::high;
  const auto key = is_high ? &QosKeys::vlarb_high : &QosKeys::vlarb_low;
  const std::string_view suffix = is_high ? "vlarb_high" : "vlarb_low";
  const std::string own_key = fmt::format("{}{}", key_prefix(port_class), suffix);
  std::string source = own_key;
  if (!(qos.classes[raw(port_class)].*key)) {
    // Few fabrics have routers or traffic to port 0, so only their own keys are worth a word.
    if (port_class == PortClass::router || port_class == PortClass::switch_port0) return;
    source = fmt::format("{}{}, which stands in for {},", qos.common.*key ? "qos_" : "the default ",
                         suffix, own_key);
  }
  const PortQos resolved = qos.resolve(port_class);
  const auto weights = weights_of(is_high ? resolved.vlarb_high : resolved.vlarb_low);
  const auto is_even = [&](unsigned first) {
    return std::ranges::count(std::span(weights).subspan(first, vls_per_level), weights[first]) ==
           vls_per_level;
  };
  if (port_class != PortClass::switch_external) {
    if (std::ranges::max(std::span(weights).subspan(2)) == 0) return;
    warnings.push_back(fmt::format(
        "{} gives weight to VLs above 1, but end ports carry the two levels on VL0 and VL1: set {} "
        "for those two alone",
        source, own_key));
  } else if (!is_even(0) || !is_even(vls_per_level)) {
    warnings.push_back(fmt::format(
        "{} is uneven within VL0-3 or VL4-7, so paths of one level get different shares of a link: "
        "set {} with one weight for VL0-3 and one for VL4-7",
        source, own_key));
  }
}

}  // namespace

VlScheme::VlScheme(const Layout& layout) : layout_(layout) {
  const SwitchGraph& graph = layout.graph();
  const auto count = [&](Narrowest& narrowest, PortIndex port) {
    const unsigned data_vls = graph.subnet().parameters[port].data_vls;
    if (data_vls < narrowest.data_vls) narrowest = {data_vls, port};
  };
  for (const SwitchGraph::Link& link : graph.links()) {
    if (layout.direction_of(link) == Direction::none) continue;
    count(between_switches_, graph.node(link.from).port(link.port));
  }
  for (const SwitchGraph::Endpoint& endpoint : graph.endpoints()) {
    if (endpoint.is_host()) count(to_end_ports_, endpoint.end_port);
  }
  end_port_map_ = make_map(to_end_ports_, [](unsigned sl) { return sl / raw(upper_level); });
  for (const unsigned dimension : all_dimensions) {
    for (const unsigned turns_back : {0, 1}) {
      link_maps_[dimension][turns_back] = make_map(between_switches_, [&](unsigned sl) {
        return (sl >> dimension & 1) | turns_back << 1 | sl / raw(upper_level) << 2;
      });
    }
  }
}

std::optional<unsigned> VlScheme::dimension_at(SwitchIndex at, PortNumber port) const {
  const SwitchGraph::Link* link = layout_.graph().link_at(at, port);
  if (link == nullptr || layout_.direction_of(*link) == Direction::none) return std::nullopt;
  return dimension_of(layout_.direction_of(*link));
}

Sl2VlMap VlScheme::sl2vl(PortIndex output, PortNumber input) const {
  const Port& port = layout_.graph().topology().port(output);
  const SwitchIndex at = layout_.graph().switch_of(port.node);
  const auto leaves = at == no_switch ? std::nullopt : dimension_at(at, port.number);
  if (!leaves) return end_port_map_;
  return link_maps_[*leaves][dimension_at(at, input).value_or(0) > *leaves ? 1 : 0];
}

void VlScheme::shape_arbitration(PortIndex port, VlArbPriority priority, VlArbTable& table) const {
  const Topology& topology = layout_.graph().topology();
  const PortIndex peer = topology.port(port).peer;
  if (!topology.node_of(port).is_switch() || peer == no_port) return;
  if (class_of(topology, peer) != PortClass::adapter) return;
  // Entries past the capacity give no share on links between switches, so they give none here.
  const PortInfo& info = topology.port(port).info;
  const std::size_t capacity = priority == VlArbPriority::high ? info.arbitration_high_capacity
                                                               : info.arbitration_low_capacity;
  VlArbTable shaped{};
  std::size_t kept = 0;
  for (const VlArbEntry& entry : table | std::views::take(capacity)) {
    if (entry.vl == Vl{0}) shaped[kept++] = entry;
    if (entry.vl == Vl{vls_per_level}) shaped[kept++] = {Vl{1}, entry.weight};
  }
  table = shaped;
}

Sl VlScheme::path_sl(SwitchIndex from, SwitchIndex to, Sl hint) const {
  unsigned sl = raw(level_of(hint));
  for (const unsigned dimension : all_dimensions) {
    const bool crosses = layout_.grid().crosses_dateline(
        dimension, layout_.point_of(from)[dimension], layout_.point_of(to)[dimension]);
    sl |= unsigned{crosses} << dimension;
  }
  return static_cast<Sl>(sl);
}

std::vector<std::string> VlScheme::shortages() const {
  std::vector<std::string> warnings;
  const auto need = [&](const Narrowest& narrowest, std::string_view kind, unsigned needed,
                        std::string_view lost) {
    if (narrowest.data_vls >= needed) return;
    warnings.push_back(fmt::format(
        "{} needs {} data VLs on {}, but {} has {}: check max_op_vls and both ends of its cable",
        lost, needed, kind, layout_.graph().topology().port_name(narrowest.port),
        narrowest.data_vls));
  };
  need(between_switches_, "links between switches", 2, "freedom from credit loops");
  need(between_switches_, "links between switches", 4, "surviving a failed switch");
  need(between_switches_, "links between switches", 8, "a second QoS level");
  need(to_end_ports_, "links to end ports", 2, "a second QoS level");
  return warnings;
}

std::vector<std::string> review_qos_settings(const QosSettings& qos) {
  std::vector<std::string> warnings;
  const auto review_map = [&](const QosKeys& keys, std::string_view prefix) {
    if (!keys.sl2vl) return;
    warnings.push_back(fmt::format(
        "{}sl2vl is overridden, because freedom from credit loops rests on the engine's own SL2VL "
        "maps: remove the option",
        prefix));
  };
  review_map(qos.common, "qos_");
  review_shares(qos.common, "qos_", warnings);
  for (std::size_t i = 0; i < qos.classes.size(); ++i) {
    const auto port_class = static_cast<PortClass>(i);
    review_map(qos.classes[i], key_prefix(port_class));
    review_shares(qos.classes[i], key_prefix(port_class), warnings);
    if (qos.shares_of(port_class)) continue;
    review_arbitration(qos, port_class, VlArbPriority::high, warnings);
    review_arbitration(qos, port_class, VlArbPriority::low, warnings);
  }
  return warnings;
}

}  // namespace weft::torus
