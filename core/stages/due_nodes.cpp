#include "core/stages/due_nodes.hpp"

#include "core/stages/partitions/pkey_tables.hpp"

namespace weft {
namespace {

bool same_sm_address(const Subnet& a, const Subnet& b) {
  return a.sm_lid() == b.sm_lid() && a.prefix == b.prefix;
}

bool same_enforcement(const PKeyTables& before, PortIndex was, const PKeyTables& after,
                      PortIndex port) {
  return before.capacity(was) == after.capacity(port) &&
         before.enforces_inbound(was) == after.enforces_inbound(port) &&
         before.enforces_outbound(was) == after.enforces_outbound(port);
}

/// -1 for a port that takes no arbitration table.
int high_limit_of(const QosTables& qos, PortIndex port) {
  const Arbitration* arbitration = qos.arbitration(port);
  return arbitration == nullptr ? -1 : arbitration->high_limit;
}

Sl sl_to_the_sm(const SubnetView& view, PortIndex port, Sl configured) {
  return view.routes->hooks->path_sl(port, view.subnet->sm_lid(), configured);
}

bool shares_tables(const SubnetView& a, const SubnetView& b, PortIndex port) {
  return a.subnet->shares_with(*b.subnet, port) && a.pkeys->shares_with(*b.pkeys, port) &&
         (!a.qos->enabled() || a.qos->shares_with(*b.qos, port));
}

}  // namespace

NodeSelection nodes_to_address(const SubnetView* settled, const Subnet& subnet) {
  if (settled == nullptr || !same_sm_address(*settled->subnet, subnet)) return {};
  return select_changed(*settled->subnet, subnet);
}

NodeSelection nodes_for_qos(const SubnetView* settled, const SubnetView& view) {
  if (!view.qos->enabled()) return NodeSelection(std::vector<NodeIndex>());
  if (settled == nullptr) return {};
  const QosTables& before = *settled->qos;
  const QosTables& after = *view.qos;
  const auto differs = [&](PortIndex was, PortIndex port) {
    // What a node has refused is worked out by visiting it.
    if (before.sl2vl_state(was) != TableState::acknowledged ||
        before.arbitration_state(was) != TableState::acknowledged ||
        before.takes_sl2vl(was) != after.takes_sl2vl(port) ||
        before.depends_on_input(was) != after.depends_on_input(port))
      return true;
    const unsigned last =
        after.depends_on_input(port) ? view.topology().node_of(port).info.port_count : 0;
    for (unsigned input = 0; input <= last; ++input) {
      if (!same_bytes(before.sl2vl(was, input), after.sl2vl(port, input))) return true;
    }
    const Arbitration* old = before.arbitration(was);
    const Arbitration* now = after.arbitration(port);
    return old == nullptr || now == nullptr ? old != now : !same_bytes(*old, *now);
  };
  const auto is_shared = [&](PortIndex port) { return after.shares_with(before, port); };
  return select_changed(settled->topology(), view.topology(), is_shared, differs);
}

NodeSelection nodes_to_activate(const SubnetView* settled, const SubnetView& view, Sl sm_sl) {
  if (settled == nullptr || !same_sm_address(*settled->subnet, *view.subnet)) return {};
  const bool has_layers =
      settled->routes->hooks->shapes_path_sl() || view.routes->hooks->shapes_path_sl();
  const bool has_qos = view.qos->enabled();
  const auto differs = [&](PortIndex was, PortIndex port) {
    return !view.subnet->has_same_addresses(port, *settled->subnet, was) ||
           !same_enforcement(*settled->pkeys, was, *view.pkeys, port) ||
           (has_qos && high_limit_of(*settled->qos, was) != high_limit_of(*view.qos, port)) ||
           (has_layers && view.subnet->lids.of(port).assigned() &&
            sl_to_the_sm(*settled, was, sm_sl) != sl_to_the_sm(view, port, sm_sl));
  };
  const auto is_shared = [&](PortIndex port) {
    return !has_layers && shares_tables(*settled, view, port);
  };
  return select_changed(settled->topology(), view.topology(), is_shared, differs);
}

NodeSelection nodes_that_may_lack(const SubnetView& settled, const SubnetView& view) {
  if (view.qos->has_refusals() || view.pkeys->has_refusals() || !view.pkeys->overflows().empty())
    return {};
  return select_changed(*settled.subnet, *view.subnet);
}

}  // namespace weft
