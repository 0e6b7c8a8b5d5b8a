"""A fabric's cabling, LIDs and forwarding tables, as ibnetdiscover and dump_fts print them."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from harness.process import NotReady

NODE = re.compile(r'^(Switch|Ca|Rt)\s+(\d+) "\w-(\w+)"\s+# "(.*)"(.*)\n((?:\[.*\n)*)', re.M)
CABLE = re.compile(r'^\[(\d+)\](?:\[ext \d+\])?(?:\((\w+)\))?\s+"\w-(\w+)"\[(\d+)\](.*)', re.M)
ADDRESS = re.compile(r"lid (\d+) lmc (\d+)")
NO_ROUTE = 255


@dataclass(eq=False)
class Node:
    kind: str  # Switch, Ca or Rt
    guid: int
    name: str
    port_count: int
    # Those with a cable, and a switch's port 0.
    ports: dict[int, "Port"] = field(default_factory=dict, repr=False)
    # A switch's output port for each LID that it routes.
    table: dict[int, int] = field(default_factory=dict, repr=False)

    @property
    def is_switch(self) -> bool:
        return self.kind == "Switch"


@dataclass(eq=False)
class Port:
    """A switch's ports all carry the GUID and LID of its port 0."""

    node: Node
    number: int
    guid: int
    lid: int
    lmc: int
    peer: "Port | None" = field(default=None, repr=False)

    @property
    def lids(self) -> range:
        return range(self.lid, self.lid + (1 << self.lmc))

    def __str__(self) -> str:
        return f"{self.node.name}/{self.number}"


def _address(text: str) -> tuple[int, int]:
    found = ADDRESS.search(text)
    assert found, f"no LID in {text}"
    return int(found[1]), int(found[2])


class Survey:
    def __init__(self, topology: str, tables: str = "") -> None:
        self.nodes: dict[int, Node] = {}
        cables = []
        for kind, count, guid, name, rest, body in NODE.findall(topology):
            node = self.nodes[int(guid, 16)] = Node(kind, int(guid, 16), name, int(count))
            if node.is_switch:
                node.ports[0] = Port(node, 0, node.guid, *_address(rest))
            for number, port_guid, peer, peer_number, comment in CABLE.findall(body):
                address = _address(rest if node.is_switch else comment)
                port = Port(node, int(number), int(port_guid or guid, 16), *address)
                node.ports[port.number] = port
                cables.append((port, int(peer, 16), int(peer_number)))
        for port, peer_guid, peer_port in cables:
            port.peer = self.nodes[peer_guid].ports.get(peer_port)
        assert self.nodes, "ibnetdiscover found nothing"
        for part in tables.split("Unicast lids")[1:]:
            switch = self.nodes.get(int(re.findall(r" guid (0x\w+)", part)[0], 16))
            assert switch, "the fabric changed while it was read"
            entries = re.findall(r"^(0x\w{4}) (\d+)", part, re.M)
            switch.table = {int(lid, 16): int(out) for lid, out in entries}

    @property
    def switches(self) -> list[Node]:
        return [node for node in self.nodes.values() if node.is_switch]

    @property
    def hosts(self) -> list[Port]:
        """The cabled ports of adapters and routers."""
        nodes = (node for node in self.nodes.values() if not node.is_switch)
        return [port for node in nodes for port in node.ports.values()]

    @property
    def end_ports(self) -> list[Port]:
        return self.hosts + [switch.ports[0] for switch in self.switches]

    def port(self, name: str) -> Port:
        """The port `NODE/NUMBER`, or the first end port of `NODE`. Nodes go by description."""
        for node in self.nodes.values():
            for port in node.ports.values():
                if name in (node.name, str(port)):
                    return port
        raise NotReady(f"no port named {name}")

    def lids(self) -> dict[int, int]:
        """The base LID of each end port's GUID."""
        return {port.guid: port.lid for port in self.end_ports}

    def _hops(self, switch: Node, lid: int) -> Iterator[Port]:
        """The ports by which a packet leaves each switch. It fails unless the packet arrives."""
        start = switch
        for _ in range(64):
            port = switch.ports.get(switch.table.get(lid, NO_ROUTE))
            assert port, f"{switch.name} has no route to LID {lid}, on the way from {start.name}"
            yield port
            arrival = port.peer or port
            if port.number == 0 or not arrival.node.is_switch:
                assert lid in arrival.lids, f"LID {lid} goes from {start.name} to {arrival}"
                return
            switch = arrival.node
        raise NotReady(f"LID {lid} goes round in circles from {start.name}")

    def route(self, source: str, target: str) -> list[str]:
        """The switch ports by which packets leave, as `NODE/NUMBER`."""
        first = self.port(source)
        switch = first.peer.node if first.peer and not first.node.is_switch else first.node
        return [str(port) for port in self._hops(switch, self.port(target).lid)]

    def used_ports(self) -> set[str]:
        """The switch ports through which some host's LID is routed."""
        lids = {lid for port in self.hosts for lid in port.lids}
        return {
            f"{switch.name}/{out}"
            for switch in self.switches
            for lid, out in switch.table.items()
            if lid in lids
        }

    def check_lids(self) -> None:
        """Every end port has valid, aligned LIDs of its own."""
        owners: dict[int, Port] = {}
        for port in self.end_ports:
            assert 0 < port.lid < 0xC000 and port.lid % len(port.lids) == 0, f"{port}: {port.lid}"
            for lid in port.lids:
                assert owners.setdefault(lid, port) is port, f"{port} and {owners[lid]} share {lid}"

    def check_reachability(self) -> None:
        """Every host reaches every LID of every host and switch."""
        self.check_lids()
        leaves = {port.peer.node for port in self.hosts if port.peer and port.peer.node.is_switch}
        for lid in (lid for port in self.end_ports for lid in port.lids):
            arrives: set[Node] = set()
            for leaf in leaves:
                passed = []
                for port in self._hops(leaf, lid):
                    if port.node in arrives:
                        break
                    passed.append(port.node)
                arrives.update(passed)
