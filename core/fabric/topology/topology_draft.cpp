#include "core/fabric/topology/topology_draft.hpp"

#include <charconv>

#include "core/base/text.hpp"
#include "core/fabric/topology/topology_file.hpp"

namespace weft::topology_file {
namespace {

constexpr std::size_t most_nodes = 100'000;
constexpr std::size_t most_ports_in_all = 1'000'000;
/// Locally administered, so that it is no vendor's.
constexpr std::uint64_t first_made_up_guid = 0x0200'0000'0000'0000;

}  // namespace

std::string_view Scanner::rest() {
  rest_.remove_prefix(std::min(rest_.find_first_not_of(" \t"), rest_.size()));
  return rest_;
}

bool Scanner::accept(std::string_view text) {
  if (!equal_ignoring_case(rest().substr(0, text.size()), text)) return false;
  rest_.remove_prefix(text.size());
  return true;
}

void Scanner::expect(std::string_view text) {
  if (!accept(text)) throw BadLine{rest_, fmt::format("expected '{}'", text)};
}

std::string_view Scanner::word() {
  const std::string_view found = rest().substr(0, rest().find_first_of(" \t"));
  rest_.remove_prefix(found.size());
  return found;
}

std::uint64_t Scanner::decimal(std::string_view what, std::uint64_t least, std::uint64_t most) {
  const std::string_view text = rest();
  std::uint64_t value = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), value);
  if (error != std::errc{} || value < least || value > most) {
    throw BadLine{text, fmt::format("{} must be a number from {} to {}", what, least, most)};
  }
  rest_ = {end, text.end()};
  return value;
}

std::uint64_t Scanner::hexadecimal(std::string_view what, std::uint64_t most) {
  const std::string_view start = rest();
  accept("0x");
  std::uint64_t value = 0;
  const auto [end, error] = std::from_chars(rest_.begin(), rest_.end(), value, 16);
  if (error != std::errc{} || value > most || (end != rest_.end() && std::isalnum(*end & 0xff))) {
    throw BadLine{start, fmt::format("{} must be a hexadecimal number up to {:#x}", what, most)};
  }
  rest_ = {end, rest_.end()};
  return value;
}

std::string_view Scanner::quoted(std::string_view what) {
  const std::string_view start = rest();
  const auto end = start.find('"', 1);
  if (!start.starts_with('"') || end == std::string_view::npos) {
    throw BadLine{start, fmt::format("expected {} between double quotes", what)};
  }
  rest_.remove_prefix(end + 1);
  return start.substr(1, end - 1);
}

Lid Scanner::lid() {
  const auto value = static_cast<Lid>(decimal("a LID", 0, raw(permissive_lid)));
  return is_unicast(value) ? value : no_lid;
}

NodeIndex Draft::add_node(Blueprint::Node node, std::string_view at) {
  const auto index = static_cast<NodeIndex>(fabric_.nodes.size());
  if (index == most_nodes) throw BadLine{at, fmt::format("more than {} nodes", most_nodes)};
  if (const auto [entry, added] = by_name_.emplace(node.name, index); !added) {
    throw BadLine{at, fmt::format("\"{}\" is already defined at {}", node.name,
                                  source_.locate(definitions_[entry->second]).brief())};
  }
  node.description.resize(std::min(node.description.size(), sizeof(NodeDescription)));
  fabric_.nodes.push_back(std::move(node));
  definitions_.push_back(at);
  return index;
}

void Draft::grow(NodeIndex node, PortNumber port_count, std::string_view at) {
  auto& ports = fabric_.nodes[node].ports;
  if (port_count < ports.size()) return;
  port_total_ += port_count + 1 - ports.size();
  if (port_total_ > most_ports_in_all)
    throw BadLine{at, fmt::format("more than {} ports", most_ports_in_all)};
  ports.resize(port_count + 1);
}

NodeIndex Draft::find(const std::string& name) const {
  const auto found = by_name_.find(name);
  return found == by_name_.end() ? no_node : found->second;
}

/// A list has no node GUIDs. An adapter's is taken to be its port's less the port number, as
/// with most adapters of several ports, whose lines then make one node.
NodeIndex Draft::node_of(const ListedPort& port, std::string_view description) {
  const bool is_switch = port.type == NodeType::switch_node;
  const Guid guid{raw(port.guid) - (is_switch ? 0 : port.number)};
  const char letter = is_switch ? 'S' : port.type == NodeType::router ? 'R' : 'H';
  std::string name = fmt::format("{}-{:016x}", letter, raw(guid));
  NodeIndex index = find(name);
  if (index == no_node) {
    index = add_node({.type = port.type,
                      .name = std::move(name),
                      .description = std::string(description),
                      .guid = guid},
                     port.at);
  }
  grow(index, port.number, port.at);
  Blueprint::Port& end_port = node(index).ports[is_switch ? 0 : port.number];
  end_port.guid = port.guid;
  end_port.lid = port.lid;
  return index;
}

void Draft::read_rate(std::string_view width, std::string_view speed, CableClaim& claim) {
  if (!width.starts_with('?')) {
    const auto lanes = Scanner(width).decimal("the link's width", 1, 12);
    if (lanes != 12 && !std::has_single_bit(lanes)) {
      throw BadLine{width, "a link's width is 1x, 2x, 4x, 8x or 12x"};
    }
    claim.lanes = lanes;
  }
  if (speed.empty() || speed.starts_with('?')) return;
  claim.speed = parse_lane_speed(speed);
  if (claim.speed) return;
  throw BadLine{speed, fmt::format("\"{}\" is not a link speed", speed),
                "the speeds are SDR, DDR, QDR, FDR10, FDR, EDR, HDR, NDR and XDR"};
}

void Draft::report(const BadLine& bad) {
  ++errors_;
  diagnostics_.error(source_.locate(bad.at), bad.cause, bad.hint);
}

void Draft::warn(std::string_view at, std::string cause) {
  diagnostics_.warning(source_.locate(at), std::move(cause));
}

void Draft::plug(CableClaim& claim) {
  if (claim.peer == no_node) claim.peer = find(std::string(claim.peer_name));
  if (claim.peer == no_node) {
    throw BadLine{claim.peer_name, fmt::format("no node is named \"{}\"", claim.peer_name),
                  "if the file was cut short, capture it again"};
  }
  Blueprint::Node& peer = node(claim.peer);
  if (claim.peer_port >= peer.ports.size()) {
    throw BadLine{claim.peer_name,
                  fmt::format("\"{}\" has {}, so no port {}", peer.name,
                              counted(peer.ports.size() - 1, "port"), claim.peer_port)};
  }
  if (claim.peer == claim.node && claim.peer_port == claim.port) {
    throw BadLine{claim.at, "a port cannot be cabled to itself"};
  }
  const auto require_free = [&](NodeIndex near, PortNumber port, NodeIndex far,
                                PortNumber far_port) {
    const Blueprint::Port& known = node(near).ports[port];
    if (known.peer == no_node || (known.peer == far && known.peer_port == far_port)) return;
    throw BadLine{claim.at,
                  fmt::format("port {} of \"{}\" is already cabled to port {} of \"{}\"", port,
                              node(near).name, known.peer_port, node(known.peer).name)};
  };
  require_free(claim.node, claim.port, claim.peer, claim.peer_port);
  require_free(claim.peer, claim.peer_port, claim.node, claim.port);
  fabric_.connect(claim.node, claim.port, claim.peer, claim.peer_port);
  Guid& guid = peer.ports[claim.peer_port].guid;
  if (peer.type != NodeType::switch_node && guid == Guid{}) guid = claim.peer_guid;
}

void Draft::settle_rates() {
  // A link trains at the lesser of what its ends state: start each from the top, then lower it.
  for (const bool lowering : {false, true}) {
    for (const CableClaim& claim : claims_) {
      for (Blueprint::Port* end :
           {&node(claim.node).ports[claim.port], &node(claim.peer).ports[claim.peer_port]}) {
        if (claim.lanes) end->lanes = lowering ? std::min(end->lanes, *claim.lanes) : 12;
        if (claim.speed)
          end->speed = lowering ? std::min(end->speed, *claim.speed) : LaneSpeed::xdr;
        end->rate_is_assumed = !lowering || (end->rate_is_assumed && !(claim.lanes && claim.speed));
      }
    }
  }
}

void Draft::settle_guids() {
  std::unordered_map<Guid, NodeIndex> owners;
  for (NodeIndex index = 0; index < fabric_.nodes.size(); ++index) {
    Blueprint::Node& each = node(index);
    each.guid_is_made_up = each.guid == Guid{};
    if (each.guid_is_made_up) each.guid = Guid{first_made_up_guid + 256 * (index + 1ULL)};
    if (each.system_image_guid == Guid{}) each.system_image_guid = each.guid;
    const std::size_t end = each.type == NodeType::switch_node ? 1 : each.ports.size();
    for (std::size_t port = end == 1 ? 0 : 1; port < end; ++port) {
      if (each.ports[port].guid == Guid{}) each.ports[port].guid = Guid{raw(each.guid) + port};
    }
    if (const auto [owner, added] = owners.emplace(each.guid, index); !added) {
      warn(definitions_[index],
           fmt::format("the node at {} has the GUID {} too",
                       source_.locate(definitions_[owner->second]).brief(), each.guid));
    }
  }
}

std::optional<Blueprint> Draft::finish() && {
  // After a bad line, every cable to its node would be reported as well.
  if (errors_ > 0) return std::nullopt;
  if (fabric_.nodes.empty()) {
    diagnostics_.error(
        {.file = source_.name()}, "it describes no node",
        "give the output of ibnetdiscover or iblinkinfo, or a generated topology such as ft2:8");
    return std::nullopt;
  }
  for (std::size_t i = 0; i < claims_.size() && !gave_up(); ++i) {
    try {
      plug(claims_[i]);
    } catch (const BadLine& bad) {
      report(bad);
    }
  }
  if (errors_ > 0) return std::nullopt;
  settle_rates();
  settle_guids();
  return std::move(fabric_);
}

}  // namespace weft::topology_file

bool weft::is_made_up(Guid guid) {
  using namespace topology_file;
  return raw(guid) > first_made_up_guid && raw(guid) <= first_made_up_guid + 256 * most_nodes;
}
