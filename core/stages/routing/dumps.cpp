#include "core/stages/routing/dumps.hpp"

#include "core/base/text.hpp"
#include "core/fabric/topology/rate.hpp"
#include "core/stages/routing/distances.hpp"
#include "core/stages/routing/tree/engines.hpp"

namespace weft {
namespace {

using Endpoint = SwitchGraph::Endpoint;

/// Gathers formatted text, and hands it to a sink in large pieces.
class Printer {
 public:
  explicit Printer(const TextSink& sink) : sink_(sink) {}

  template <class... Arguments>
  void operator()(fmt::format_string<Arguments...> format, Arguments&&... arguments) {
    fmt::format_to(fmt::appender(buffer_), format, std::forward<Arguments>(arguments)...);
    if (buffer_.size() >= 1 << 16) flush();
  }
  void flush() {
    sink_({buffer_.data(), buffer_.size()});
    buffer_.clear();
  }

 private:
  const TextSink& sink_;
  fmt::memory_buffer buffer_;
};

/// A description without the characters that end it in any of these formats.
std::string label(const Node& node) {
  std::string text = printable(node.label());
  std::ranges::replace_if(
      text, [](char c) { return std::string_view("{}'\"").find(c) != std::string_view::npos; },
      '_');
  return text;
}

std::string_view kind_of(const Node& node) {
  if (node.is_switch()) return "Switch";
  return node.info.type == NodeType::router ? "Router" : "Channel Adapter";
}

/// By LID: its endpoint, or null.
std::vector<const Endpoint*> endpoints_by_lid(const SwitchGraph& graph) {
  std::vector<const Endpoint*> owners(raw(graph.subnet().lids.top()) + 1);
  for (const Endpoint& endpoint : graph.endpoints()) {
    std::fill_n(owners.begin() + raw(endpoint.lids.base), endpoint.lids.size(), &endpoint);
  }
  return owners;
}

std::string link_end(const Subnet& subnet, PortIndex index) {
  const Topology& topology = *subnet.topology;
  const Node& node = topology.node_of(index);
  const NodeInfo& info = node.info;
  const PortIndex end_port = topology.end_port_of(index);
  const std::string_view other = info.type == NodeType::router ? "Rt" : "CA";
  return fmt::format(
      "{{ {}{} Ports:{:02X} SystemGUID:{:016x} NodeGUID:{:016x} PortGUID:{:016x} VenID:{:06X} "
      "DevID:{:04X} Rev:{:08X} {{{}}} LID:{:04X} PN:{:02X} }}",
      node.is_switch() ? "SW" : other, end_port == topology.sm_port() ? "-SM" : "", info.port_count,
      raw(info.system_image_guid.value()), raw(node.guid()), raw(topology.port(index).guid),
      info.vendor_id.value(), info.device_id.value(), info.revision.value(), label(node),
      raw(subnet.lids.of(end_port).base), topology.port(index).number);
}

std::string_view lane_speed(const PortInfo& info) {
  if (info.extended_speed2_active == extended_speed2::xdr) return "200";
  switch (info.extended_speed_active) {
    case extended_speed::fdr: return "14";
    case extended_speed::edr: return "25";
    case extended_speed::hdr: return "50";
    case extended_speed::ndr: return "100";
    default: break;
  }
  if (info.speed_active == link_speed::qdr) return "10";
  return info.speed_active == link_speed::ddr ? "5" : "2.5";
}

void print_subnet(const RoutingPlan& plan, Printer& print) {
  const Subnet& subnet = plan.routes->graph->subnet();
  for (const PortIndex index : subnet.topology->port_indices()) {
    const PortIndex peer = subnet.usable_peer(index);
    if (peer == no_port) continue;
    const PortInfo& info = subnet.topology->port(index).info;
    print("{} {} PHY={}x LOG=ACT SPD={}\n", link_end(subnet, index), link_end(subnet, peer),
          most_lanes(info.width_active), lane_speed(info));
  }
}

/// The hops to an endpoint if a switch sends by `port` and all others take shortest paths.
unsigned hops_by(const SwitchGraph& graph, const SwitchDistances& distances, SwitchIndex at,
                 PortNumber port, const Endpoint& to) {
  const auto* link = graph.link_at(at, port);
  return (link == nullptr ? 0 : 1 + distances.between(link->to, to.home)) + (to.is_host() ? 1 : 0);
}

void print_fdbs(const RoutingPlan& plan, Printer& print) {
  const SwitchGraph& graph = *plan.routes->graph;
  const SwitchDistances distances(graph);
  const auto owners = endpoints_by_lid(graph);
  for (const SwitchIndex at : graph.switches()) {
    print("dump_ucast_routes: Switch {}\nLID    : Port : Hops : Optimal\n", graph.node(at).guid());
    for (std::size_t lid = 1; lid < owners.size(); ++lid) {
      const PortNumber port = plan.routes->tables.port(at, static_cast<Lid>(lid));
      if (owners[lid] == nullptr || port == no_route) {
        print("0x{:04X} : UNREACHABLE\n", lid);
        continue;
      }
      const Endpoint& to = *owners[lid];
      const auto hops = [&](PortNumber by) { return hops_by(graph, distances, at, by, to); };
      print("0x{:04X} : {:03}  : {:02}   : ", lid, port, hops(port));
      if (at == to.home || hops(port) == distances.between(at, to.home) + (to.is_host() ? 1U : 0)) {
        print("yes\n");
        continue;
      }
      PortNumber best = port;
      for (const auto& link : graph.links(at)) {
        if (hops(link.port) < hops(best)) best = link.port;
      }
      print("No {} hop path possible via port {}!\n", hops(best), best);
    }
  }
}

void print_lfts(const RoutingPlan& plan, Printer& print) {
  const SwitchGraph& graph = *plan.routes->graph;
  const Topology& topology = graph.topology();
  std::vector<std::string> comments;
  for (const Endpoint* owner : endpoints_by_lid(graph)) {
    comments.emplace_back();
    if (owner == nullptr) continue;
    const Node& node = topology.node_of(owner->end_port);
    comments.back() = fmt::format("{} portguid {}: '{}'", kind_of(node),
                                  topology.port(owner->end_port).guid, label(node));
  }
  for (const SwitchIndex at : graph.switches()) {
    const Node& node = graph.node(at);
    print("Unicast lids [0-{}] of switch Lid {} guid {} ('{}'):\n", comments.size() - 1,
          graph.subnet().lids.of(node.first_port).base, node.guid(), label(node));
    for (std::size_t lid = 1; lid < comments.size(); ++lid) {
      const PortNumber port = plan.routes->tables.port(at, static_cast<Lid>(lid));
      if (port != no_route) print("0x{:04x} {:03} # {}\n", lid, port, comments[lid]);
    }
    print("{} lids dumped\n", comments.size() - 1);
  }
}

void print_lid_matrix(const RoutingPlan& plan, Printer& print) {
  constexpr unsigned no_path = 0xff;
  const SwitchGraph& graph = *plan.routes->graph;
  const SwitchDistances distances(graph);
  const auto owners = endpoints_by_lid(graph);
  for (const SwitchIndex at : graph.switches()) {
    print("Switch: guid {}\n", graph.node(at).guid());
    for (std::size_t lid = 1; lid < owners.size(); ++lid) {
      const Endpoint* to = owners[lid];
      if (to == nullptr || to->is_host() || distances.between(at, to->home) == no_way) continue;
      // The first column is the least of all.
      print("0x{:04x}: {:02x}", lid, std::min<unsigned>(distances.between(at, to->home), no_path));
      for (unsigned port = 1; port <= graph.node(at).info.port_count; ++port) {
        const bool cabled = graph.link_at(at, port) != nullptr;
        print(" {:02x}",
              cabled ? std::min(hops_by(graph, distances, at, port, *to), no_path) : no_path);
      }
      print(" # portguid {}\n", graph.topology().port(to->end_port).guid);
    }
  }
}

/// Visits the map of each pair of a node's usable ports. An adapter's port has input 0.
template <class Visit>
void for_each_map(const RoutingPlan& plan, PortIndex end_port, Visit visit) {
  const Subnet& subnet = plan.routes->graph->subnet();
  const Node& node = subnet.topology->node_of(end_port);
  if (!node.is_switch()) {
    return visit(0, subnet.topology->port(end_port).number, plan.qos->sl2vl(end_port, 0));
  }
  for (const PortIndex output : node.ports()) {
    for (const PortIndex input : node.ports()) {
      if (!subnet.parameters[output].usable || !subnet.parameters[input].usable) continue;
      const PortNumber from = input - node.first_port;
      visit(from, output - node.first_port, plan.qos->sl2vl(output, from));
    }
  }
}

void print_sl2vl(const RoutingPlan& plan, Printer& print) {
  const std::string rule = '#' + std::string(56, '-');
  const SwitchGraph& graph = *plan.routes->graph;
  for (const Endpoint& endpoint : graph.endpoints()) {
    const Node& node = graph.topology().node_of(endpoint.end_port);
    print("{} {}, base LID {}, \"{}\"\n#in out : {:<2}\n{}\n", kind_of(node),
          graph.topology().port(endpoint.end_port).guid, endpoint.lids.base, label(node),
          fmt::join(std::views::iota(0U, sl_count), " "), rule);
    for_each_map(plan, endpoint.end_port, [&](unsigned in, unsigned out, const Sl2VlMap& map) {
      print("{:<3} {:<3} :", in, node.is_switch() ? out : 0);
      for (std::uint8_t sl = 0; sl < sl_count; ++sl) print(" {:<2}", raw(map[Sl{sl}]));
      print(" \n");
    });
    print("{}\n\n", rule);
  }
}

void print_sl2vl_for_ibdmchk(const RoutingPlan& plan, Printer& print) {
  const SwitchGraph& graph = *plan.routes->graph;
  for (const Endpoint& endpoint : graph.endpoints()) {
    const Guid guid = graph.topology().node_of(endpoint.end_port).guid();
    for_each_map(plan, endpoint.end_port, [&](unsigned in, unsigned out, const Sl2VlMap& map) {
      print("{} {} {} {:#04x}\n", guid, in, out, fmt::join(map.pairs, " "));
    });
  }
}

/// ibdmchk takes one SL for each path: this is the one that a query with no preference gets.
void print_path_sls(const RoutingPlan& plan, Printer& print) {
  const SwitchGraph& graph = *plan.routes->graph;
  const auto owners = endpoints_by_lid(graph);
  for (const Endpoint& source : graph.endpoints()) {
    const Guid guid = graph.topology().node_of(source.end_port).guid();
    for (std::size_t lid = 1; lid < owners.size(); ++lid) {
      if (owners[lid] == nullptr) continue;
      print("{} {} {}\n", guid, lid,
            plan.routes->hooks->path_sl(source.end_port, static_cast<Lid>(lid), Sl{0}));
    }
  }
}

template <class Print>
DumpFile dump_file(std::string name, Print print_all) {
  return {std::move(name), [print_all = std::move(print_all)](const TextSink& sink) {
            Printer print(sink);
            print_all(print);
            print.flush();
          }};
}

}  // namespace

std::vector<DumpFile> routing_dumps(const RoutingPlan& plan, const RoutingSettings& settings) {
  std::vector<DumpFile> files;
  const auto add = [&](const char* name, void (*print_all)(const RoutingPlan&, Printer&)) {
    files.push_back(dump_file(name, std::bind_front(print_all, plan)));
  };
  add("opensm-subnet.lst", print_subnet);
  add("opensm.fdbs", print_fdbs);
  add("opensm-lfts.dump", print_lfts);
  add("opensm-lid-matrix.dump", print_lid_matrix);
  if (plan.qos->enabled()) {
    add("opensm-sl2vl.dump", print_sl2vl);
    add("weft-sl2vl.dump", print_sl2vl_for_ibdmchk);
    add("weft-path-sl.dump", print_path_sls);
  }
  if (plan.routes->engine != "ftree") return files;
  const auto print_order = [graph = plan.routes->graph, settings](Printer& print) {
    for (const Endpoint* host : ftree_host_order({graph, settings, QosSettings{}})) {
      print("0x{:04x}\t{}\n", raw(host->lids.base),
            label(graph->topology().node_of(host->end_port)));
    }
  };
  files.push_back(dump_file("opensm-ftree-ca-order.dump", print_order));
  return files;
}

DumpFile multicast_dump(std::vector<MulticastEntry> entries) {
  std::ranges::sort(entries, {},
                    [](const auto& entry) { return std::pair(entry.switch_guid, entry.mlid); });
  return dump_file("opensm.mcfdbs", [entries = std::move(entries)](Printer& print) {
    std::optional<Guid> current;
    for (const MulticastEntry& entry : entries) {
      if (std::exchange(current, entry.switch_guid) != entry.switch_guid) {
        print("\nSwitch {}\nLID    : Out Port(s)\n", entry.switch_guid);
      }
      print("0x{:04X} :", raw(entry.mlid));
      for (const PortNumber port : entry.ports) print(" 0x{:03X} ", port);
      print("\n");
    }
  });
}

}  // namespace weft
