#include "core/stages/links/lacks.hpp"

#include "core/base/text.hpp"
#include "core/stages/partitions/pkey_tables.hpp"

namespace weft {

std::vector<std::string> find_lacks(const SubnetView& view, const QosSettings& qos,
                                    const NodeSelection& nodes) {
  const Subnet& subnet = *view.subnet;
  const Topology& topology = view.topology();
  const std::vector<PortIndex> selected = nodes.ports(topology);
  std::vector<std::string> lacks;
  const auto add = [&](std::string_view what, std::string_view effect, const auto& has_it) {
    auto ports = selected | std::views::filter(has_it);
    if (ports.empty()) return;
    const std::size_t count = std::ranges::distance(ports);
    lacks.push_back(fmt::format("{} {}{} {}: {}", what, counted(count, "port"),
                                count == 1 ? "," : ", such as", topology.port_name(ports.front()),
                                effect));
  };
  if (view.qos->enabled()) {
    constexpr std::string_view unmapped = "the device decides which VL each SL takes there";
    const auto has_vls = [&](PortIndex port) {
      return subnet.usable_peer(port) != no_port && subnet.parameters[port].data_vls > 1;
    };
    add("there is no SL2VL table on", unmapped, [&](PortIndex port) {
      return has_vls(port) && !topology.has_capability(port, capability::sl_mapping);
    });
    add("SL2VL maps were refused by", unmapped, [&](PortIndex port) {
      if (subnet.parameters[port].refuses_maps) return has_vls(port);
      return view.qos->sl2vl_state(port) == TableState::refused &&
             !qos.suppress_sl2vl_mad_status_errors;
    });
    add("arbitration tables were refused by", "the configured weights are not in force there",
        [&](PortIndex port) { return view.qos->arbitration_state(port) == TableState::refused; });
  }
  add("P_Key tables were refused by", "no hosts are kept apart by those tables",
      [&](PortIndex port) { return view.pkeys->held(port).refused; });
  add("lifetimes, thresholds, high limits or rates were refused by",
      "the device's own are in force there",
      [&](PortIndex port) { return subnet.parameters[port].refuses_settings; });

  std::vector<bool> overflows(topology.ports().size());
  for (const PKeyOverflow& overflow : view.pkeys->overflows()) overflows[overflow.end_port] = true;
  add("there is no room for all P_Keys on",
      "the partitions that come last in the file are left out",
      [&](PortIndex port) -> bool { return overflows[port]; });
  return lacks;
}

}  // namespace weft
