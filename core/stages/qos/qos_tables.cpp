#include "core/stages/qos/qos_tables.hpp"

#include <bit>
#include <map>
#include <string>

#include "core/stages/qos/shares/solver.hpp"

namespace weft {
namespace {

/// Folds each VL into the operational ones by a bit mask. VL15 means drop, and stays.
Sl2VlMap fold(Sl2VlMap map, unsigned data_vls) {
  constexpr std::uint64_t each_sl = 0x1111'1111'1111'1111;
  const auto vls = std::bit_cast<std::uint64_t>(map);
  const std::uint64_t dropped = vls & vls >> 1 & vls >> 2 & vls >> 3 & each_sl;
  return std::bit_cast<Sl2VlMap>(vls & (each_sl * (std::bit_ceil(data_vls) - 1) | dropped * 0xf));
}

void fold_and_cut(VlArbTable& table, unsigned data_vls, unsigned capacity) {
  const std::size_t kept = std::min<std::size_t>(capacity, table.size());
  const unsigned mask = std::bit_ceil(data_vls) - 1;
  for (VlArbEntry& entry : std::span(table).first(kept))
    entry.vl = static_cast<Vl>(raw(entry.vl) & mask);
  std::fill(table.begin() + kept, table.end(), VlArbEntry{});
}

/// Appends runs of values to a pool, and gives an equal run's place instead if there is one.
template <class T>
class Interner {
 public:
  explicit Interner(std::vector<T>& pool) : pool_(pool), inherited_(pool.size()) {}

  std::uint32_t add(std::span<const T> run) {
    const std::string_view key(reinterpret_cast<const char*>(run.data()), run.size_bytes());
    // Most ports are like the one before.
    if (key == key_) return last_;
    const auto [place, added] = places_.try_emplace(key_ = key, pool_.size());
    if (!added) return last_ = place->second;
    const auto same = std::ranges::search(std::span(pool_).first(inherited_), run, same_bytes<T>);
    if (same.empty()) {
      pool_.insert(pool_.end(), run.begin(), run.end());
    } else {
      place->second = same.data() - pool_.data();
    }
    return last_ = place->second;
  }

 private:
  std::vector<T>& pool_;
  /// How many values the pool began with.
  std::size_t inherited_;
  std::string key_;
  std::uint32_t last_ = 0;
  std::unordered_map<std::string, std::uint32_t> places_;
};

}  // namespace

PortClass class_of(const Topology& topology, PortIndex port) {
  switch (topology.node_of(port).info.type) {
    case NodeType::switch_node:
      return topology.port(port).number == 0 ? PortClass::switch_port0 : PortClass::switch_external;
    case NodeType::router: return PortClass::router;
    default: return PortClass::adapter;
  }
}

bool maps_sls(const Subnet& subnet, PortIndex port) {
  return subnet.topology->has_capability(port, capability::sl_mapping) &&
         !subnet.parameters[port].refuses_maps;
}

PortIndex first_unmapped_link(const Subnet& subnet) {
  const Topology& topology = *subnet.topology;
  for (const NodeIndex index : topology.switches()) {
    const Node& node = topology.node(index);
    if (maps_sls(subnet, node.first_port)) continue;
    for (const PortIndex port : node.ports()) {
      const PortIndex peer = subnet.usable_peer(port);
      if (peer != no_port && topology.node_of(peer).is_switch() &&
          subnet.parameters[port].data_vls > 1)
        return port;
    }
  }
  return no_port;
}

class QosTables::Builder {
 public:
  Builder(QosTables& tables, const Subnet& subnet, const QosSettings& settings,
          const QosOverrides& overrides, const QosHooks& hooks)
      : subnet_(subnet),
        topology_(*subnet.topology),
        overrides_(overrides),
        hooks_(hooks),
        tables_(tables),
        maps_(tables.maps_),
        arbitrations_(tables.arbitrations_),
        enabled_(settings.enabled) {
    for (std::size_t index = 0; index < classes_.size(); ++index) {
      classes_[index] = settings.resolve(static_cast<PortClass>(index));
      tables.shares_[index] = settings.shares_of(static_cast<PortClass>(index));
    }
  }

  Entry build(PortIndex port) {
    return enabled_ && subnet_.parameters[port].usable ? programmed(port) : unprogrammed(port);
  }

 private:
  Entry programmed(PortIndex port) {
    if (topology_.port(port).number == 0 && topology_.node_of(port).switch_info.enhanced_port0 == 0)
      return unprogrammed(port);
    const auto found = overrides_.find(port);
    const PortQosOverride& scope = found == overrides_.end() ? no_override_ : found->second;
    Entry entry = maps_sls(subnet_, port) ? with_maps(port, scope) : unprogrammed(port);
    if (subnet_.parameters[port].data_vls > 1)
      entry.arbitration = add_arbitration(port, scope, entry);
    return entry;
  }

  Entry unprogrammed(PortIndex port) {
    const unsigned data_vls = subnet_.parameters[port].data_vls;
    auto& place = default_maps_[data_vls];
    if (!place) place = add_default_map(data_vls);
    return {.first_map = *place};
  }

  std::uint32_t add_default_map(unsigned data_vls) {
    const Sl2VlMap map = fold(QosSettings{}.resolve(PortClass::adapter).sl2vl, data_vls);
    return maps_.add({&map, 1});
  }

  ShareMeans means_of(PortIndex port) const {
    const PortInfo& info = topology_.port(port).info;
    return {subnet_.parameters[port].mtu, info.arbitration_high_capacity,
            info.arbitration_low_capacity};
  }

  Sl2VlMap configured_map(PortClass port_class, PortIndex port) {
    const auto& request = tables_.shares(port_class);
    if (!request) return classes_[raw(port_class)].sl2vl;
    const unsigned vls = vls_to_give(*request, subnet_.parameters[port].data_vls, means_of(port));
    auto& map = share_maps_[raw(port_class)][vls];
    if (!map) map = request->sl2vl(vls);
    return *map;
  }

  /// Shares follow the maps that the port really gets, an engine's too.
  const Arbitration& share_tables(PortClass port_class, PortIndex port, const Entry& entry) {
    const std::size_t inputs = entry.per_input ? topology_.node_of(port).info.port_count + 1 : 1;
    const auto [place, added] = solved_.try_emplace({port_class, entry.first_map, means_of(port)});
    if (added) {
      place->second = arbitrate_shares(
          *tables_.shares(port_class),
          vls_by_sl(std::span(tables_.maps_).subspan(entry.first_map, inputs), hooks_),
          means_of(port));
    }
    return place->second;
  }

  Entry with_maps(PortIndex port, const PortQosOverride& scope) {
    const Node& node = topology_.node_of(port);
    const PortClass own_class = class_of(topology_, port);
    const Sl2VlMap own = configured_map(own_class, port);
    const Sl2VlMap external = configured_map(PortClass::switch_external, port);
    const bool uniform =
        own_class != PortClass::switch_port0 && scope.sl2vl.empty() && !hooks_.shapes_sl2vl();
    const unsigned inputs = node.is_switch() && !uniform ? node.info.port_count + 1 : 1;
    row_.clear();
    for (unsigned input = 0; input < inputs; ++input) {
      // Packets that reach port 0 from a cable are mapped as the external ports' are.
      Sl2VlMap map = scope.sl2vl_of_any_input.value_or(input == 0 ? own : external);
      if (const auto found = scope.sl2vl.find(input); found != scope.sl2vl.end())
        map = found->second;
      row_.push_back(fold(hooks_.sl2vl(port, input, map), subnet_.parameters[port].data_vls));
    }
    if (std::ranges::count(row_, row_.front()) == std::ssize(row_)) row_.resize(1);
    return {.first_map = maps_.add(row_), .per_input = row_.size() > 1, .takes_sl2vl = true};
  }

  std::uint32_t add_arbitration(PortIndex port, const PortQosOverride& scope, const Entry& entry) {
    const PortClass own_class = class_of(topology_, port);
    const PortQos& configured = classes_[raw(own_class)];
    Arbitration result{scope.high_limit.value_or(configured.high_limit),
                       scope.vlarb_high.value_or(configured.vlarb_high),
                       scope.vlarb_low.value_or(configured.vlarb_low)};
    hooks_.shape_arbitration(port, VlArbPriority::high, result.high);
    hooks_.shape_arbitration(port, VlArbPriority::low, result.low);
    if (tables_.shares(own_class)) {
      const Arbitration& shared = share_tables(own_class, port, entry);
      if (!scope.high_limit) result.high_limit = shared.high_limit;
      if (!scope.vlarb_high) result.high = shared.high;
      if (!scope.vlarb_low) result.low = shared.low;
    }
    const PortInfo& info = topology_.port(port).info;
    const unsigned data_vls = subnet_.parameters[port].data_vls;
    fold_and_cut(result.high, data_vls, info.arbitration_high_capacity);
    fold_and_cut(result.low, data_vls, info.arbitration_low_capacity);
    return arbitrations_.add({&result, 1});
  }

  const Subnet& subnet_;
  const Topology& topology_;
  const QosOverrides& overrides_;
  const QosHooks& hooks_;
  const QosTables& tables_;
  const PortQosOverride no_override_{};
  std::array<PortQos, 4> classes_;
  std::array<std::optional<std::uint32_t>, 16> default_maps_;
  /// By class and number of VLs.
  std::array<std::array<std::optional<Sl2VlMap>, 16>, 4> share_maps_;
  std::map<std::tuple<PortClass, std::uint32_t, ShareMeans>, Arbitration> solved_;
  std::vector<Sl2VlMap> row_;
  Interner<Sl2VlMap> maps_;
  Interner<Arbitration> arbitrations_;
  bool enabled_;
};

QosTables::QosTables(const Subnet& subnet, const QosSettings& settings,
                     const QosOverrides& overrides, const QosHooks& hooks)
    : enabled_(settings.enabled),
      knows_maps_(enabled_ && first_unmapped_link(subnet) == no_port),
      maps_prevent_loops_(knows_maps_ &&
                          (hooks.shapes_sl2vl() || std::ranges::any_of(overrides, [](auto& each) {
                             return !each.second.sl2vl.empty();
                           }))) {
  Builder builder(*this, subnet, settings, overrides, hooks);
  for (const PortIndex port : subnet.topology->port_indices())
    ports_.push_back(builder.build(port));
}

QosTables QosTables::revised(const Subnet& subnet, const QosSettings& settings,
                             const NodeSelection& changed) const {
  QosTables tables = *this;
  tables.knows_maps_ = enabled_ && first_unmapped_link(subnet) == no_port;
  const QosOverrides no_overrides;
  const QosHooks no_hooks;
  Builder builder(tables, subnet, settings, no_overrides, no_hooks);
  for (const PortIndex port : changed.ports(*subnet.topology))
    tables.ports_.set(port, builder.build(port));
  return tables;
}

void QosTables::set_states(PortIndex port, TableState sl2vl, TableState arbitration) {
  has_refusals_ |= sl2vl == TableState::refused || arbitration == TableState::refused;
  if (sl2vl_state(port) == sl2vl && arbitration_state(port) == arbitration) return;
  ports_.edit(port).sl2vl_state = sl2vl;
  ports_.edit(port).arbitration_state = arbitration;
}

}  // namespace weft
