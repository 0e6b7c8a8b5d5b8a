#include "core/cluster/election/peers.hpp"

namespace weft {

Exploration Exploration::of(const Topology& topology) {
  Exploration found{.local = topology.port(topology.sm_port()).guid,
                    .isolated = topology.nodes().size() == 1};
  const Lid master = topology.port(topology.sm_port()).info.master_sm_lid;
  for (const PortIndex port : topology.end_ports()) {
    if (port == topology.sm_port()) continue;
    const std::uint32_t capabilities = topology.port(port).info.capability_mask;
    if ((capabilities & (capability::is_sm | capability::sm_disabled)) != capability::is_sm)
      continue;
    found.others.push_back({topology.port(port).guid, topology.route_to(port),
                            topology.port_name(port),
                            is_unicast(master) && master == topology.port(port).info.lid.value()});
  }
  return found;
}

void Peers::replace(const std::vector<SmPort>& ports, Instant now) {
  std::vector<Peer> kept;
  for (const SmPort& port : ports) {
    const Peer* const old = find(port.guid);
    Peer peer = old != nullptr
                    ? *old
                    : Peer{.next_poll = now, .heard_at = now, .was_master = port.is_named_master};
    if (!peer.explored && !peer.info) peer.awaited = true;
    if (peer.port.route != port.route) {
      peer.silent_since.reset();
      peer.next_poll = now;
    }
    peer.port = port;
    peer.explored = true;
    kept.push_back(std::move(peer));
  }
  peers_ = std::move(kept);
}

Peer* Peers::introduce(Guid guid, const DirectedRoute& route, Instant now) {
  if (Peer* const known = find(guid)) {
    // A route that works is never given up on the word of a request.
    if (known->silent_since) known->port.route = route;
    return known;
  }
  if (peers_.size() >= most_introduced) return nullptr;
  return &peers_.emplace_back(Peer{.port = {guid, route, name(guid)}, .next_poll = now});
}

void Peers::drop_strangers(Instant silent_before) {
  std::erase_if(peers_, [&](const Peer& peer) {
    return !peer.explored && peer.silent_since && *peer.silent_since <= silent_before;
  });
}

Peer* Peers::find(Guid guid) { return const_cast<Peer*>(std::as_const(*this).find(guid)); }

const Peer* Peers::find(Guid guid) const {
  const auto found =
      std::ranges::find(peers_, guid, [](const Peer& peer) { return peer.port.guid; });
  return found == peers_.end() ? nullptr : &*found;
}

const Peer* Peers::best(std::initializer_list<SmState> states) const {
  const Peer* leading = nullptr;
  for (const Peer& peer : all()) {
    if (std::ranges::none_of(states, [&](SmState state) { return peer.is(state); })) continue;
    if (leading == nullptr || outranks(*peer.info, *leading->info)) leading = &peer;
  }
  return leading;
}

bool Peers::any_awaited() const { return std::ranges::any_of(all(), &Peer::awaited); }

std::string Peers::name(Guid guid) const {
  const Peer* const peer = find(guid);
  return peer != nullptr ? peer->port.name : fmt::format("port {}", guid);
}

}  // namespace weft
