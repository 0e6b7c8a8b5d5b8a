#include "core/services/sa/path_resolver.hpp"

#include <algorithm>

#include "core/fabric/topology/link_speed.hpp"
#include "core/stages/routing/distances.hpp"

namespace weft {
namespace {

constexpr std::uint16_t all_sls = 0xffff;

std::uint16_t dropped_by(const Sl2VlMap& map) {
  std::uint16_t dropped = 0;
  for (std::uint8_t sl = 0; sl < sl_count; ++sl) {
    if (map[Sl{sl}] == drop_vl) dropped |= bit_of(Sl{sl});
  }
  return dropped;
}

/// The codes from 28 Gb/s on came with 2x links, HDR and NDR, and older ports reject them.
bool is_recent(Rate rate) { return rate >= Rate::gbps_28; }

/// Whether an end port's capabilities vouch for a rate code.
bool knows(const Topology& topology, PortIndex port, Rate rate) {
  const auto has = [&](std::uint16_t bit) { return topology.has_capability2(port, bit); };
  const bool ndr = has(capability2::speed_ndr) || has(capability2::speed_xdr);
  const bool hdr = has(capability2::speed_hdr) || ndr;
  switch (rate) {
    case Rate::gbps_25: return topology.has_capability(port, capability::extended_speeds);
    case Rate::gbps_28: return has(capability2::width_2x);
    case Rate::gbps_50: return has(capability2::width_2x) || hdr;
    case Rate::gbps_400:
    case Rate::gbps_600: return hdr;
    case Rate::gbps_800:
    case Rate::gbps_1200: return ndr;
    default: return true;
  }
}

/// Applies a selector to an MTU or a lifetime, of which a path also offers every smaller code.
template <class Code>
bool select_code(std::optional<SelectedValue> wanted, Code& code, PathCause& cause) {
  if (!wanted || wanted->selector == PathSelector::best) return true;
  const auto offered = static_cast<std::uint8_t>(code);
  if (wanted->selector == PathSelector::greater_than) return offered > wanted->value;
  const bool less = wanted->selector == PathSelector::less_than;
  if (offered < wanted->value) return less;
  if (less && wanted->value <= 1) return false;
  code = static_cast<Code>(wanted->value - (less ? 1 : 0));
  if (static_cast<std::uint8_t>(code) != offered) cause = PathCause::query;
  return true;
}

/// As in OpenSM, `exactly` takes only the path's own rate, and no slower one.
bool select_rate(std::optional<SelectedValue> wanted, PathDecision& path) {
  if (!wanted || wanted->selector == PathSelector::best) return true;
  const unsigned offered = megabits(path.rate);
  const unsigned bound = megabits(Rate{wanted->value});
  if (wanted->selector == PathSelector::greater_than) return offered > bound;
  if (wanted->selector == PathSelector::exactly) return offered == bound;
  if (offered < bound) return true;
  const auto slower = rate_at_most(bound - 1);
  if (!slower) return false;
  path.rate = *slower;
  path.rate_cause = PathCause::query;
  return true;
}

/// The lowest of a level's keys that two ports share.
std::optional<PKey> lowest_shared(const PKeyTables& pkeys, const PathDecision& path,
                                  const RangeSet& allowed) {
  std::optional<PKey> lowest;
  pkeys.first_shared(path.source.port, path.destination.port, [&](PKey own) {
    const PKey key = base_of(own);
    if (allowed.contains(raw(key)) && (!lowest || key < *lowest)) lowest = key;
    return false;
  });
  return lowest;
}

}  // namespace

PathResolver::PathResolver(SubnetView view, const SaSettings& settings, const PathResolver* before)
    : view_(std::move(view)),
      original_rates_only_(settings.use_original_extended_sa_rates_only),
      engine_shapes_sl_(view_.routes->hooks->shapes_path_sl()),
      prefix_routes_(settings.prefix_routes) {
  const Topology& topology = view_.topology();
  if (before != nullptr && have_same_indices(before->view_.topology(), topology) &&
      std::ranges::equal(before->view_.topology().switches(), topology.switches()) &&
      before->view_.qos->enabled() == view_.qos->enabled()) {
    if (revise(*before) && before->view_.reaches_all_hosts == view_.reaches_all_hosts) {
      islands_ = before->islands_;
      trunk_mtu_ = before->trunk_mtu_;
      trunk_megabits_ = before->trunk_megabits_;
      return;
    }
  } else {
    links_ = SharedArray<Link>(topology.ports().size());
    for (const NodeIndex node : topology.node_indices()) add_links_of(node);
  }
  if (view_.reaches_all_hosts) survey_trunks();
}

bool PathResolver::revise(const PathResolver& before) {
  const Topology& topology = view_.topology();
  const SubnetView& old = before.view_;
  const bool has_qos = view_.qos->enabled();
  const auto is_shared = [&](PortIndex port) {
    return view_.subnet->shares_with(*old.subnet, port) &&
           (!has_qos || view_.qos->shares_with(*old.qos, port));
  };
  const auto differs = [&](PortIndex /*was*/, PortIndex port) {
    return !view_.subnet->has_same_addresses(port, *old.subnet, port) ||
           (has_qos && (view_.qos->depends_on_input(port) != old.qos->depends_on_input(port) ||
                        !same_bytes(view_.qos->sl2vl(port, 0), old.qos->sl2vl(port, 0))));
  };
  const NodeSelection changed = select_changed(old.topology(), topology, is_shared, differs);
  const std::vector<PortIndex> ports = changed.ports(topology);
  links_ = before.links_;
  routers_ = before.routers_;
  std::erase_if(routers_, [&](PortIndex port) { return std::ranges::binary_search(ports, port); });
  for (const PortIndex port : ports) links_.edit(port) = {};
  for (const NodeIndex node : changed.nodes(topology)) add_links_of(node);
  for (const PortIndex port : ports) {
    if (const PortIndex peer = topology.port(port).peer; peer != no_port) tell_peer_of(peer);
  }
  std::ranges::sort(routers_);
  return std::ranges::all_of(ports, [&](PortIndex port) {
    const Link& was = before.links_[port];
    return was == links_[port] || !(was.is_trunk() || links_[port].is_trunk());
  });
}

/// In a large fabric each hop of a walk misses the cache twice, and most walks find nothing.
void PathResolver::survey_trunks() {
  const SwitchGraph& graph = *view_.routes->graph;
  for (const SwitchIndex at : graph.switches()) {
    const PortIndex port0 = graph.node(at).first_port;
    for (const SwitchGraph::Link& trunk : graph.links(at)) {
      const Link& link = links_[port0 + trunk.port];
      if (link.peer == no_port || link.dropped_sls != 0 || link.drops_by_input) return;
      trunk_mtu_ = std::min(trunk_mtu_, link.mtu);
      trunk_megabits_ = std::min(trunk_megabits_, link.megabits);
    }
  }
  islands_ = find_islands(graph);
}

bool PathResolver::only_ends_matter(PortIndex source, PortIndex destination) const {
  const auto is_on_a_switch = [](const Link& host) {
    return host.own_switch == no_switch && host.peer != no_port && host.peer_switch != no_switch;
  };
  const Link& first = links_[source];
  const Link& target = links_[destination];
  if (islands_.empty() || source == destination || !is_on_a_switch(first) ||
      !is_on_a_switch(target) || islands_[first.peer_switch] != islands_[target.peer_switch])
    return false;
  // Among equals, the link that comes first is named as the cause.
  const Link& last = links_[target.peer];
  return !last.drops_by_input && (trunk_mtu_ >= first.mtu || trunk_mtu_ > last.mtu) &&
         (trunk_megabits_ >= first.megabits || trunk_megabits_ > last.megabits);
}

void PathResolver::warm(std::span<const PortIndex> ports) const {
  std::uint32_t sum = 0;
  for (const PortIndex port : ports) {
    const PortIndex peer = links_[port].peer;
    sum += links_[peer == no_port ? port : peer].megabits;
    sum += view_.subnet->lids.of(port).lmc + view_.pkeys->set_of(port);
  }
  [[maybe_unused]] const volatile std::uint32_t keeps_the_reads = sum;
}

PortIndex PathResolver::router(std::uint64_t prefix) const {
  for (const PrefixRoute& route : prefix_routes_) {
    if (route.prefix.value_or(prefix) != prefix) continue;
    const auto found = std::ranges::find_if(routers_, [&](PortIndex port) {
      return !route.router || route.router == view_.topology().port(port).guid;
    });
    if (found != routers_.end()) return *found;
  }
  return no_port;
}

void PathResolver::add_links_of(NodeIndex index) {
  const Topology& topology = view_.topology();
  const Node& node = topology.node(index);
  const SwitchIndex own_switch = view_.routes->graph->switch_of(index);
  PortIndex last = no_port;
  for (const PortIndex port : node.ports()) {
    const Port& own = topology.port(port);
    if (!own.seen) continue;
    if (node.info.type == NodeType::router && view_.subnet->lids.of(port).assigned())
      routers_.push_back(port);
    Link& link = links_.edit(port);
    link.port = port;
    link.peer = view_.subnet->usable_peer(port);
    link.own_switch = own_switch;
    link.mtu = view_.subnet->parameters[port].mtu;
    const bool is_as_last =
        node.is_switch() && last != no_port && same_rate(topology.port(last).info, own.info);
    link.rate = is_as_last ? links_[last].rate : link_rate(topology, port);
    link.megabits = is_as_last ? links_[last].megabits : megabits(link.rate);
    last = port;
    if (view_.qos->enabled()) {
      link.dropped_sls = dropped_by(view_.qos->sl2vl(port, 0));
      link.drops_by_input = view_.qos->depends_on_input(port);
    }
    tell_peer_of(port);
  }
}

/// Each port tells its peer where the link leads, since the peer's own record is slow to reach.
void PathResolver::tell_peer_of(PortIndex port) {
  const Port& own = view_.topology().port(port);
  if (own.peer == no_port || !view_.subnet->parameters[own.peer].usable) return;
  Link& back = links_.edit(own.peer);
  back.peer_switch = view_.routes->graph->switch_of(own.node);
  back.peer_number = own.number;
  back.peer_port_count = view_.topology().node(own.node).info.port_count;
}

template <class Visit>
PortIndex PathResolver::walk(PortIndex source, PathEnd destination, Visit visit) const {
  const Lfts& tables = view_.routes->tables;
  PathHop hop{source, 0};
  if (source != destination.port && links_[source].own_switch != no_switch) {
    const PortNumber exit = tables.port(links_[source].own_switch, destination.lid);
    if (exit > view_.topology().node_of(source).info.port_count) return source;
    hop.output = source + exit;
  }
  // A route that crosses more switches than there are has come round in a loop.
  for (std::size_t crossed = 0; crossed <= view_.routes->graph->size(); ++crossed) {
    visit(hop);
    const Link& link = links_[hop.output];
    if (hop.output == destination.port || link.peer == destination.port) return no_port;
    if (link.peer_switch == no_switch) break;
    const PortNumber exit = tables.port(link.peer_switch, destination.lid);
    if (exit > link.peer_port_count) return link.peer;
    hop = {link.peer - link.peer_number + exit, link.peer_number};
  }
  return hop.output;
}

std::vector<PathHop> PathResolver::hops(PortIndex source, PathEnd destination) const {
  std::vector<PathHop> found;
  walk(source, destination, [&](PathHop hop) { found.push_back(hop); });
  return found;
}

std::uint16_t PathResolver::dropped_at(PathHop hop) const {
  const Link& link = links_[hop.output];
  return link.drops_by_input ? dropped_by(view_.qos->sl2vl(hop.output, hop.input))
                             : link.dropped_sls;
}

PortIndex PathResolver::dropper_of(const PathDecision& path, std::uint16_t sls) const {
  PortIndex dropper = no_port;
  walk(path.source.port, path.destination, [&](PathHop hop) {
    if (sls != 0) dropper = hop.output;
    sls &= ~dropped_at(hop);
  });
  return dropper;
}

PathRefusal PathResolver::follow_route(PathDecision& path) const {
  const Link* narrowest = &links_[path.source.port];
  const Link* slowest = narrowest;
  const auto measure = [&](PortIndex port) {
    const Link& link = links_[port];
    if (link.mtu < narrowest->mtu) narrowest = &link;
    if (link.megabits < slowest->megabits) slowest = &link;
  };
  std::uint16_t dropped = 0;
  const auto cross = [&](PathHop hop) {
    measure(hop.output);
    dropped |= dropped_at(hop);
  };
  if (only_ends_matter(path.source.port, path.destination.port)) {
    cross({path.source.port});
    cross({links_[path.destination.port].peer});
  } else {
    path.blocking_port = walk(path.source.port, path.destination, cross);
    if (path.blocking_port != no_port) return PathRefusal::no_route;
  }
  measure(path.destination.port);
  path.mtu = narrowest->mtu;
  path.mtu_port = narrowest->port;
  path.rate = slowest->rate;
  path.rate_port = slowest->port;
  path.dropped_sls = dropped;
  if (dropped != all_sls) return PathRefusal::none;
  path.blocking_port = dropper_of(path, all_sls);
  return PathRefusal::all_sls_dropped;
}

void PathResolver::apply_level(PathDecision& path) const {
  const QosLevel* level = path.match.level;
  path.packet_life = view_.subnet_timeout;
  if (level != nullptr && level->mtu_limit && *level->mtu_limit < path.mtu) {
    path.mtu = *level->mtu_limit;
    path.mtu_cause = PathCause::level;
  }
  if (level != nullptr && level->rate_limit && megabits(*level->rate_limit) < megabits(path.rate)) {
    path.rate = *level->rate_limit;
    path.rate_cause = PathCause::level;
  }
  if (path.source.port == path.destination.port) {
    path.packet_life = 0;
    path.packet_life_cause = PathCause::loopback;
  } else if (level != nullptr && level->packet_life) {
    path.packet_life = *level->packet_life;
    path.packet_life_cause = PathCause::level;
  }
}

void PathResolver::round_rate(PathDecision& path) const {
  if (!is_recent(path.rate)) return;
  const auto is_known = [&](Rate rate) {
    if (original_rates_only_) return !is_recent(rate);
    return knows(view_.topology(), path.source.port, rate) &&
           knows(view_.topology(), path.destination.port, rate);
  };
  while (!is_known(path.rate)) {
    path.rate = *rate_at_most(megabits(path.rate) - 1);
    path.rate_cause = PathCause::rate_code;
  }
}

PathRefusal PathResolver::choose_pkey(const PathDemands& demands, PathDecision& path) const {
  const PKeyTables& pkeys = *view_.pkeys;
  const QosLevel* level = path.match.level;
  const bool confined = level != nullptr && !level->pkeys.empty() && !demands.raw_traffic;
  if (demands.traits.pkey && !demands.raw_traffic) {
    path.pkey = *demands.traits.pkey;
    path.pkey_cause = PathCause::query;
    if (!pkeys.share(path.source.port, path.destination.port, path.pkey))
      return PathRefusal::pkey_not_shared;
    if (confined && !level->pkeys.contains(raw(base_of(path.pkey))))
      return PathRefusal::pkey_not_in_level;
  } else if (confined) {
    const auto key = lowest_shared(pkeys, path, level->pkeys);
    if (!key) return PathRefusal::no_shared_key_in_level;
    path.pkey = *key;
    path.pkey_cause = PathCause::level;
  } else {
    const auto key = pkeys.first_shared(path.source.port, path.destination.port);
    if (!key) return PathRefusal::no_shared_partition;
    path.pkey = *key;
  }
  path.partition = pkeys.partition(path.pkey);
  if (demands.raw_traffic) path.pkey = {};
  return PathRefusal::none;
}

PathRefusal PathResolver::choose_sl(const PathDemands& demands, PathDecision& path) const {
  const auto choose = [&path](Sl sl, PathCause cause) {
    path.sl = sl;
    path.sl_cause = cause;
  };
  const auto is_dropped = [&path](Sl sl) { return (path.dropped_sls & bit_of(sl)) != 0; };
  const auto level_sl = path.match.level != nullptr ? path.match.level->sl : std::nullopt;
  if (demands.sl) {
    choose(*demands.sl, PathCause::query);
    if (level_sl && *level_sl != path.sl) return PathRefusal::sl_differs_from_level;
  } else if (level_sl) {
    choose(*level_sl, PathCause::level);
  } else if (demands.raw_traffic && is_dropped(path.partition->sl)) {
    // Raw traffic is in no partition, so nothing binds it to a partition's SL.
    choose(static_cast<Sl>(std::countr_one(path.dropped_sls)), PathCause::fallback);
  } else {
    choose(path.partition->sl, PathCause::partition);
  }
  if (engine_shapes_sl_ && !is_dropped(path.sl)) {
    const Sl needed = view_.routes->hooks->path_sl(path.source.port, path.destination.lid, path.sl);
    if (needed != path.sl) choose(needed, PathCause::engine);
    if (demands.sl && needed != *demands.sl) return PathRefusal::sl_overruled;
  }
  if (!is_dropped(path.sl)) return PathRefusal::none;
  path.blocking_port = dropper_of(path, bit_of(path.sl));
  return PathRefusal::sl_dropped;
}

PathRefusal PathResolver::decide(const Query& query, PathDecision& path) const {
  const PathDemands& demands = query.demands;
  if (view_.policy)
    path.match = view_.policy->match(query.selection, path.source.port, path.destination.port);
  if (const auto refusal = follow_route(path); refusal != PathRefusal::none) return refusal;
  apply_level(path);
  if (!select_code(demands.mtu, path.mtu, path.mtu_cause)) return PathRefusal::mtu;
  // A selector is to judge the rate that the answer will carry, and may itself pick a recent code.
  round_rate(path);
  if (!select_rate(demands.rate, path)) return PathRefusal::rate;
  round_rate(path);
  if (!select_code(demands.packet_life, path.packet_life, path.packet_life_cause))
    return PathRefusal::packet_life;
  if (const auto refusal = choose_pkey(demands, path); refusal != PathRefusal::none) return refusal;
  return choose_sl(demands, path);
}

PathDecision PathResolver::resolve(const Query& query, PathEnd source, PathEnd destination) const {
  PathDecision path{.source = source, .destination = destination};
  path.refusal = decide(query, path);
  if (!path.found()) return path;
  PathDecision back{.source = destination, .destination = source};
  path.reverse_refusal = decide(query, back);
  path.reversible = path.reverse_refusal == PathRefusal::none;
  if (query.demands.reversible && !path.reversible) path.refusal = PathRefusal::not_reversible;
  return path;
}

}  // namespace weft
