"""weft-sim as the fabric."""

import json
import subprocess
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from harness.paths import BIN
from harness.process import PATIENCE, Process, clean_environment, eventually
from harness.simulator import Simulator

PROGRAM = str(BIN / "weft-sim")


class WeftSim(Simulator):
    def __init__(self, topology: Path, folder: Path, arguments: Sequence[str] = ()) -> None:
        self.socket = str(folder / "fabric.sock")
        command = [PROGRAM, "serve", str(topology), "--socket", self.socket, *arguments]
        self.process = Process(command, folder, clean_environment(), folder / "weft-sim.out")
        try:
            eventually(lambda: "Serving" in self.process.output(), 120, self.process.check_alive)
        except BaseException:
            self.process.kill()
            raise

    def attach(self, command: Sequence[str], host: str | None) -> list[str]:
        where = ["--host", host] if host else []
        return [PROGRAM, "run", "--socket", self.socket, *where, "--", *command]

    def control(self, *words: str) -> str:
        """The output of `weft-sim ctl`, also of a check that finds something."""
        command = [PROGRAM, "ctl", "--socket", self.socket, "--", *words]
        done = subprocess.run(command, capture_output=True, text=True, timeout=PATIENCE)
        if done.returncode not in (0, 1):
            raise ValueError(done.stderr)
        return done.stdout

    def dump(self, *nodes: str) -> dict[str, Any]:
        """The programmed state of nodes, by their names; by default of all."""
        return {node["name"]: node for node in json.loads(self.control("dump", *nodes))["nodes"]}

    def counts(self, clear: bool = False) -> Any:
        return json.loads(self.control("counts", *(["clear"] if clear else [])))

    def check(self, *options: str) -> Any:
        return json.loads(self.control("check", *options))

    def mft_sets(self) -> int:
        """Since the counts were last cleared."""
        return int(self.counts()["attributes"].get("MulticastForwardingTable", {}).get("set", 0))

    def hosts(self, *words: str) -> Any:
        return json.loads(self.control("hosts", *words))

    def check_hosts(self, since: float) -> float:
        """All hosts have joined and resolved since a monotonic time. Returns when the last did."""
        hosts = self.hosts()
        assert hosts["ready"] == hosts["hosts"] and not hosts["faults"], hosts
        assert hosts["first_ready_at"] > since, hosts
        return float(hosts["last_ready_at"])

    def _cabled_ports(self, node: str, port: int | None) -> list[int]:
        if port is not None:
            return [port]
        (state,) = self.dump(node).values()
        return [each["number"] for each in state["ports"] if each["peer"]]

    def unlink(self, node: str, port: int | None = None) -> None:
        for number in self._cabled_ports(node, port):
            self.control("pull", node, str(number))

    def relink(self, node: str, port: int | None = None) -> None:
        for number in self._cabled_ports(node, port):
            self.control("plug", node, str(number))
