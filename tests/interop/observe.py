#!/usr/bin/python3
"""Run a subnet manager on a simulated fabric and print what it programmed.

The fabric is read with smpquery and saquery only. Output is keyed by node name
and port, so it does not depend on LID assignment or on routing tie-breaks.

A scenario folder holds fabric.topo (the SM runs on its first node), opensm.conf
and the files that names, expected.txt, and queries.txt with these directives:

  show TABLE...            any of portinfo, switchinfo, sl2vl, vlarb, pkeys
  only NODE...             restrict the show lines that follow to these nodes
  path SRC DST [OPTION...] PathRecord query; ports are NODE or NODE/PORT
  paths NODE...            path SL and actual delivery for every ordered pair
  group MGID               MCMemberRecord of a multicast group
  console COMMAND          Unlink or ReLink "NODE"[PORT], once the fabric is up
  reload FOLDER            overlay FOLDER on the configuration and send SIGHUP

Exit status: 0 success, 1 differs from expected.txt, 2 could not observe.
"""

import argparse
import difflib
import os
import re
import shlex
import shutil
import signal
import sys
import tempfile
import time
from collections.abc import Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

from harness.fabric import SIMULATORS, Fabric, Fields, parse_fields
from harness.process import PATIENCE, NotReady

PARALLEL_QUERIES = 4  # ibsim serves at most ten clients at a time.
QUIET_SECONDS = 0.5
PATH_FIELDS = ("sl", "pkey", "mtu", "rate", "pkt_life", "qos_class", "service_id")
GROUP_FIELDS = ("SL", "pkey", "qkey", "mtu", "rate", "pkt_life", "TClass", "Scope")


class Differs(AssertionError):
    """The fabric is not as expected.txt says."""


@dataclass(frozen=True, order=True)
class Port:
    node: str
    number: int
    route: str
    on_switch: bool

    def __str__(self) -> str:
        return f"{self.node}/{self.number}"


class Topology:
    """The cabling described by a file in ibnetdiscover format."""

    def __init__(self, text: str) -> None:
        self.switches: set[str] = set()
        self.links: dict[str, dict[int, tuple[str, int]]] = {}
        nodes = re.findall(r'^(Switch|Ca|Rt)\s+\d+\s+"(.+?)".*\n((?:\[.*\n?)*)', text, re.M)
        for kind, name, body in nodes:
            cables = re.findall(r'^\[(\d+)\]\S*\s+"(.+?)"\[(\d+)\]', body, re.M)
            self.links[name] = {
                int(port): (peer, int(peer_port)) for port, peer, peer_port in cables
            }
            if kind == "Switch":
                self.switches.add(name)
        self.first_port = (next(iter(self.links)), 1)

    def ports_behind(self, entry: tuple[str, int], route: str) -> list[Port]:
        """The ports that can be queried over a route that arrives at entry."""
        node, number = entry
        if node in self.switches:
            return [Port(node, each, route, True) for each in (0, *self.links[node])]
        return [Port(node, number, route, False)]


def format_fields(fields: Fields, names: tuple[str, ...]) -> str:
    return " ".join(f"{name}={fields[name]}" for name in names)


class Observer:
    """Carries out the directives that read the fabric."""

    def __init__(self, fabric: Fabric, topology: Topology) -> None:
        self.fabric = fabric
        self.topology = topology
        self.ports: list[Port] = []
        self.info: dict[str, Fields] = {}

    def smp(self, attribute: str, route: str, port: int = 0) -> str:
        return self.fabric.run("smpquery", "-D", attribute, route, str(port))

    def require_active(self) -> None:
        """Walk the cabling by directed route; every link that is up must be Active."""

        def read(port: Port) -> Fields:
            return parse_fields(self.smp("portinfo", port.route, port.number))

        self.ports, self.info = [], {}
        frontier = self.topology.ports_behind(self.topology.first_port, "0")
        seen = {str(port) for port in frontier}
        with ThreadPoolExecutor(PARALLEL_QUERIES) as pool:
            while frontier:
                current, frontier = frontier, []
                for port, info in zip(current, pool.map(read, current)):
                    if info["LinkState"] == "Down":
                        continue
                    if info["LinkState"] != "Active":
                        raise NotReady(f"{port} is in state {info['LinkState']}")
                    self.ports.append(port)
                    self.info[str(port)] = info
                    if peer := self.topology.links[port.node].get(port.number):
                        found = self.topology.ports_behind(peer, f"{port.route},{port.number}")
                        frontier += [other for other in found if str(other) not in seen]
                        seen.update(map(str, found))
        self.ports.sort()
        self.fabric.saquery("ClassPortInfo")

    def lid(self, name: str) -> str:
        for key in (name, f"{name}/0", f"{name}/1"):
            if key in self.info:
                return self.info[key]["Lid"]
        raise NotReady(f"no port named {name}")

    def portinfo(self, port: Port) -> list[str]:
        # ibsim discards VLStallCount, VLHighLimit, NeighborMTU and the like.
        external = port.on_switch and port.number != 0
        names = ("OperVLs", "HoqLife") + (() if external else ("LMC", "GidPrefix"))
        return [format_fields(self.info[str(port)], names)]

    def switchinfo(self, port: Port) -> list[str]:
        if port.number != 0:
            return []
        return [format_fields(parse_fields(self.smp("switchinfo", port.route)), ("LifeTime",))]

    def sl2vl(self, port: Port) -> list[str]:
        """One hex digit per SL; input ports with equal maps share a line."""
        inputs: dict[str, list[str]] = {}
        text = self.smp("sl2vl", port.route, port.number)
        for number, row in re.findall(r"in +(\d+), out +\d+: (.*)", text):
            lanes = "".join(f"{int(lane):x}" for lane in re.findall(r"\d+", row))
            inputs.setdefault(lanes, []).append(number)
        return [f"in={','.join(numbers)} {lanes}" for lanes, numbers in inputs.items()]

    def vlarb(self, port: Port) -> list[str]:
        text = self.smp("vlarb", port.route, port.number)
        lines = []
        for priority, lanes, weights in re.findall(r"# (\w+) priority.*\n(.*)\n(.*)", text):
            entries = zip(re.findall(r"0x\w+", lanes), re.findall(r"0x\w+", weights))
            table = ",".join(f"{int(lane, 16)}:{int(weight, 16)}" for lane, weight in entries)
            lines.append(f"{priority.lower()} {table}")
        return lines

    def pkeys(self, port: Port) -> list[str]:
        keys = re.findall(r"0x[0-9a-f]{4}", self.smp("pkeys", port.route, port.number))
        return [f"first={keys[0]} all={','.join(sorted(key for key in keys if key != '0x0000'))}"]

    def path_records(self, source: str, target: str, *options: str) -> list[Fields]:
        return self.fabric.saquery(
            "PathRecord", "--slid", self.lid(source), "--dlid", self.lid(target), *options
        )

    def path(self, *query: str) -> list[str]:
        answers = sorted(format_fields(record, PATH_FIELDS) for record in self.path_records(*query))
        return [f"path {' '.join(query)} -> {answer}" for answer in answers or ["none"]]

    def paths_from(self, source: str, targets: list[str]) -> list[str]:
        levels = []
        for target in targets:
            reply = self.fabric.smpquery("nodedesc", self.lid(target), host=source)
            if reply["Node Description"] != target:
                raise NotReady(f"a packet from {source} to {target} went astray")
            found = sorted(
                {str(int(record["sl"], 16)) for record in self.path_records(source, target)}
            )
            levels.append(f"{target}={','.join(found) or 'none'}")
        return [f"path-sl {source} -> {' '.join(levels)}"]

    def group(self, mgid: str) -> list[str]:
        records = self.fabric.saquery("MCMemberRecord", "--mgid", mgid)
        return [f"group {mgid} -> {format_fields(records[0], GROUP_FIELDS) if records else 'none'}"]

    def table(self, name: str, port: Port) -> list[str]:
        readers = (self.portinfo, self.switchinfo, self.sl2vl, self.vlarb, self.pkeys)
        read = {reader.__name__: reader for reader in readers}[name]
        return [f"{name} {port} {line}" for line in read(port)]

    def snapshot(self, directives: list[list[str]]) -> str:
        self.require_active()
        with ThreadPoolExecutor(PARALLEL_QUERIES) as pool:
            jobs: list[Future[list[str]]] = []
            ports = self.ports
            for verb, *words in directives:
                if verb == "show":
                    jobs += [
                        pool.submit(self.table, name, port) for name in words for port in ports
                    ]
                elif verb == "only":
                    ports = [port for port in self.ports if port.node in words]
                elif verb == "paths":
                    jobs += [pool.submit(self.paths_from, source, words) for source in words]
                elif verb == "path":
                    jobs.append(pool.submit(self.path, *words))
                elif verb == "group":
                    jobs.append(pool.submit(self.group, *words))
                elif verb not in ("console", "reload"):
                    raise ValueError(f"queries.txt: unknown directive {verb}")
            return "".join(f"{line}\n" for job in jobs for line in job.result())


def change_cable(fabric: Fabric, command: str) -> None:
    found = re.fullmatch(r'(Unlink|ReLink) "(.+)"(?:\[(\d+)\])?', command)
    if not found:
        raise ValueError(f"queries.txt: unknown console command {command}")
    change = fabric.unlink if found[1] == "Unlink" else fabric.relink
    change(found[2], int(found[3]) if found[3] else None)


def observe(
    scenario: Path, fabric: Fabric, manager_command: Sequence[str], timeout: float = PATIENCE
) -> str:
    """Plays a scenario on a fresh fabric of its topology, and returns what it comes to rest at."""
    home = fabric.folder / "sm"
    shutil.copytree(scenario, home, copy_function=shutil.copyfile)
    home.chmod(0o755)
    lines = (scenario / "queries.txt").read_text().splitlines()
    directives = [words for line in lines if (words := line.partition("#")[0].split())]
    observer = Observer(fabric, Topology((scenario / "fabric.topo").read_text()))
    manager = fabric.start(*manager_command, folder=home)

    for verb, *words in directives:
        if verb not in ("console", "reload"):
            continue
        fabric.wait_up(timeout)
        fabric.eventually(observer.require_active, timeout)
        if verb == "console":
            change_cable(fabric, " ".join(words))
        else:
            changed = (scenario / words[0]).iterdir()
            manager.reload({file.name: file.read_text() for file in changed if file.is_file()})
        time.sleep(QUIET_SECONDS)

    def stable_snapshot() -> str:
        first = observer.snapshot(directives)
        time.sleep(QUIET_SECONDS)
        if observer.snapshot(directives) != first:
            raise NotReady("the fabric keeps changing")
        return first

    fabric.wait_up(timeout)
    return fabric.eventually(stable_snapshot, timeout)


def check(
    scenario: Path, fabric: Fabric, manager_command: Sequence[str], timeout: float = PATIENCE
) -> None:
    """Fails, showing the lines that differ, unless the fabric comes to rest as expected."""
    observed = observe(scenario, fabric, manager_command, timeout).splitlines(True)
    expected = (scenario / "expected.txt").read_text().splitlines(True)
    if observed != expected:
        raise Differs(
            "".join(difflib.unified_diff(expected, observed, "expected", "observed", n=0))
        )


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("scenario", type=Path)
    parser.add_argument("--sm", required=True, type=shlex.split, help="subnet manager command line")
    parser.add_argument("--simulator", choices=SIMULATORS, default="ibsim")
    parser.add_argument("--check", action="store_true", help="compare with expected.txt")
    parser.add_argument("--timeout", type=float, default=PATIENCE, help="seconds for settling")
    parser.add_argument("--keep", type=Path, help="run in this new folder and keep it and its logs")
    options = parser.parse_args()
    program = shutil.which(options.sm[0]) if options.sm else None
    if program is None:
        parser.error("--sm does not name an executable")
    command = [os.path.abspath(program), *options.sm[1:]]
    scenario = options.scenario.resolve()
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(2))
    try:
        if options.keep:
            options.keep.mkdir()
        with tempfile.TemporaryDirectory() as scratch:
            folder = (options.keep or Path(scratch)).resolve()
            with closing(Fabric(scenario / "fabric.topo", folder, options.simulator)) as fabric:
                if options.check:
                    check(scenario, fabric, command, options.timeout)
                else:
                    sys.stdout.write(observe(scenario, fabric, command, options.timeout))
    except Differs as difference:
        sys.stdout.write(str(difference))
        return 1
    except (AssertionError, OSError, ValueError) as error:
        print(f"{options.scenario}: {error}", file=sys.stderr)
        return 2
    return 0


if __name__ == "__main__":
    sys.exit(main())
