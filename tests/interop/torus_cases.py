#!/usr/bin/python3
"""Damage tori at random, let OpenSM route each on ibsim, and print what it did.

The output is tests/unit/torus/opensm_cases.txt, which test_torus replays against Weft.
"""

import argparse
import math
import random
import re
import subprocess
import sys
import tempfile
import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[2] / "scripts"))

import topogen  # noqa: E402
from harness.fabric import Fabric  # noqa: E402
from harness.process import eventually  # noqa: E402

HEADER = """\
# Written by tests/interop/torus_cases.py --seed {seed} --count {count}, with {version}.
# Switches are numbered with z counting fastest; a link is its lower switch and its dimension.
# The last column is the CRC-32 of "N," for the next switch from each switch to each other's host.
# RADICES  TORUS-OR-MESH  FAILED-SWITCHES  FAILED-LINKS  OPENSM'S-ROUTES"""
OPTIONS = "qos TRUE\nrouting_engine torus-2QoS,no_fallback\ntorus_config torus.conf\n"
LARGEST = 150


@dataclass
class Case:
    shape: list[int]
    kinds: str  # `t` or `m` for each dimension
    switches: list[int]
    links: list[tuple[int, int]]

    def stride(self, axis: int) -> int:
        return math.prod(self.shape[axis + 1 :])

    def coordinate(self, switch: int, axis: int) -> int:
        return switch // self.stride(axis) % self.shape[axis]

    def following(self, switch: int, axis: int, step: int = 1) -> int:
        own = self.coordinate(switch, axis)
        return switch + ((own + step) % self.shape[axis] - own) * self.stride(axis)

    def seed_links(self) -> Iterator[tuple[str, int]]:
        """The keyword and far switch of each link that leaves switch 0."""
        for axis, name in enumerate("xyz"):
            if self.shape[axis] > 1:
                yield f"{name}p_link", self.following(0, axis)
            if self.shape[axis] == 4 and self.kinds[axis] == "t":
                yield f"{name}m_link", self.following(0, axis, -1)

    def config(self) -> str:
        radices = " ".join(f"{radix}{kind}" for radix, kind in zip(self.shape, self.kinds))
        base = topogen.SWITCH_GUID_BASE
        links = [f"{word} {base:#x} {base + far:#x}\n" for word, far in self.seed_links()]
        return f"torus {radices}\n" + "".join(links)

    def fabric(self) -> topogen.Fabric:
        fabric = topogen.torus(self.shape, 1)
        nodes = fabric.switches
        seams = [
            (switch, axis)
            for switch in range(len(nodes))
            for axis, radix in enumerate(self.shape)
            if self.kinds[axis] == "m" and self.coordinate(switch, axis) == radix - 1 > 1
        ]
        cut = [{nodes[a], nodes[self.following(a, axis)]} for a, axis in self.links + seams]
        dead = {nodes[switch] for switch in self.switches}
        for node in nodes + fabric.hosts:
            node.peers = {
                port: end
                for port, end in node.peers.items()
                if end[0] not in dead and {node, end[0]} not in cut
            }
        fabric.switches = [node for node in nodes if node not in dead]
        fabric.hosts = [host for host in fabric.hosts if host.peers]
        return fabric

    def __str__(self) -> str:
        switches = ",".join(map(str, self.switches))
        links = ",".join(f"{switch}{'xyz'[axis]}" for switch, axis in self.links)
        return f"{'x'.join(map(str, self.shape))} {self.kinds} {switches or '-'} {links or '-'}"


def draw_case(rng: random.Random) -> Case:
    shape = [0]
    while not 4 <= math.prod(shape) <= LARGEST:
        shape = [rng.randint(2, 8) for _ in range(3)]
        if rng.random() < 0.5:
            shape[rng.choice([0, 0, 1, 2])] = 1
    case = Case(shape, "".join(rng.choices("tm", [4, 1], k=3)), [], [])
    size = math.prod(shape)

    spared = {0} | {far for _, far in case.seed_links()}
    dead = [rng.randrange(size)] if rng.random() < 0.6 else []
    while dead and rng.random() < 0.35:
        beside = case.following(dead[-1], rng.choice([0, 1, 2, 2, 2, 2]))
        dead.append(beside if rng.random() < 0.8 else rng.randrange(size))
    case.switches = sorted(set(dead) - spared)

    # Most sets of links keep to one failure for each ring, or few cases could be routed.
    def ring(switch: int, axis: int) -> tuple[int, int]:
        return switch - case.coordinate(switch, axis) * case.stride(axis), axis

    careful = rng.random() < 0.85
    opened = {ring(switch, axis) for switch in case.switches for axis in range(3)}
    for _ in range(rng.choice([0, 1, 2, 4, size // 4, size // 2])):
        switch, axis = rng.randrange(size), rng.randrange(3)
        is_line = shape[axis] <= 2 or case.kinds[axis] == "m"
        if is_line and case.coordinate(switch, axis) == shape[axis] - 1:
            continue
        if not careful or not (is_line or ring(switch, axis) in opened):
            case.links.append((switch, axis))
            opened.add(ring(switch, axis))
    return case


def digest(graph: topogen.Fabric, dump: str) -> str | None:
    """The checksum of the routes in an opensm-lfts.dump, or None if it lacks some."""
    tables = {}
    for part in dump.split("Unicast lids")[1:]:
        entries = re.findall(r"^0x\w+ (\d+) # .*'(host-\d+)'", part, re.M)
        tables[re.findall(r"\('(.*)'\)", part)[0]] = {host: int(port) for port, host in entries}
    text = ""
    for source in graph.switches:
        for target in (switch for switch in graph.switches if switch is not source):
            port = tables.get(source.name, {}).get(target.peers[1][0].name)
            if port is None or port not in source.peers:
                return None
            text += f"{source.peers[port][0].guid - topogen.SWITCH_GUID_BASE},"
    return f"{zlib.crc32(text.encode()):#010x}"


def ask_opensm(case: Case) -> str:
    graph = case.fabric()
    with tempfile.TemporaryDirectory(prefix="weft-") as name:
        folder = Path(name)
        (folder / "fabric.topo").write_text(str(graph))
        fabric = Fabric(folder / "fabric.topo", folder)
        try:
            files = {"opensm.conf": OPTIONS, "torus.conf": case.config()}
            manager = fabric.opensm("-D", "0x43", files=files)

            def verdict() -> str:
                found = re.search("SUBNET UP|cannot build fwd tables", manager.log())
                assert found or manager.popen.poll() is not None
                if not found or found[0] != "SUBNET UP":
                    return "refused"
                dump = manager.folder / "opensm-lfts.dump"
                assert dump.exists() and (manager.folder / "opensm.fdbs").exists()
                return digest(graph, dump.read_text()) or "refused"

            return eventually(verdict)
        finally:
            fabric.close()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--count", type=int, default=400)
    args = parser.parse_args()
    version = subprocess.run(["opensm", "--version"], capture_output=True, text=True).stdout
    print(HEADER.format(version=re.findall(r"OpenSM \S+", version)[0], **vars(args)))
    rng = random.Random(args.seed)
    for _ in range(args.count):
        case = draw_case(rng)
        print(case, ask_opensm(case), flush=True)


if __name__ == "__main__":
    main()
