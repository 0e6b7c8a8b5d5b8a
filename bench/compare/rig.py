"""A fabric whose manager is timed, and whose state is read back."""

import json
import os
import subprocess
import tempfile
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from harness.fabric import Fabric
from harness.manager import Manager
from harness.paths import BIN
from harness.process import clean_environment

Figures = dict[str, float]
WEFT, OPENSM = "Weft", "OpenSM"
LONGEST_WAIT = 900
IDLE_SHARE = 0.02


def cpu_seconds(pid: int) -> dict[str, float]:
    """By thread."""
    threads = Path(f"/proc/{pid}/task").iterdir()
    return {path.name: int((path / "schedstat").read_text().split()[0]) / 1e9 for path in threads}


def cpu_of(pid: int) -> float:
    """Over all of its threads."""
    return sum(cpu_seconds(pid).values())


def _field(pid: int, file: str, name: str) -> int:
    return int(Path(f"/proc/{pid}/{file}").read_text().split(f"{name}:")[1].split()[0])


def peak_megabytes(pid: int) -> float:
    return _field(pid, "status", "VmHWM") / 1024


class Rig:
    def __init__(self, fabric: Fabric, name: str) -> None:
        self.fabric = fabric
        self.name = name
        self.manager: Manager
        self.on_ibsim = not hasattr(fabric.simulator, "counts")

    def start(
        self, *flags: str, engine: str = "ftree", files: Mapping[str, str] | None = None
    ) -> None:
        """Weft with its defaults, or OpenSM at its best. A second start finds the first's files."""
        files = {"opensm.conf": "", **(files or {})}
        if self.name == WEFT:
            command = [str(BIN / "weftd"), *(["-R", engine] if engine != "ftree" else [])]
        else:
            command = ["opensm", "--maxsmps", "64", "-R", engine]
            # This logs where routing begins, and little else.
            files["modules"] = "osm_state_mgr.c 0x04\n"
            files["opensm.conf"] += "force_log_flush TRUE\nper_module_logging_file modules\n"
        folder = self.fabric.folder / "sm"
        (folder / "opensm.log").unlink(missing_ok=True)
        self.manager = self.fabric.start(*command, *flags, files=files, folder=folder)

    def wait_for(self, text: str, count: int = 1) -> None:
        """Looks often enough to time what it waits for to within a percent or a millisecond."""
        began = time.monotonic()
        while self.manager.log().count(text) < count:
            self.manager.check_alive()
            waited = time.monotonic() - began
            if waited > LONGEST_WAIT:
                raise TimeoutError(f"{self.name} has not logged {text!r}")
            time.sleep(max(0.001, waited / 100))

    def wait_until_idle(self) -> None:
        """Work that follows SUBNET UP, such as another sweep, must not count against queries."""
        for _ in range(LONGEST_WAIT):
            before = cpu_of(self.manager.pid)
            time.sleep(1)
            if cpu_of(self.manager.pid) - before < IDLE_SHARE:
                return
        raise TimeoutError(f"{self.name} does not become idle")

    def mads(self) -> int:
        """So far. ibsim makes a write for each MAD that it delivers, and more to a full socket."""
        if self.on_ibsim:
            return _field(self.fabric.simulator.process.pid, "io", "syscw")
        attributes = json.loads(self.fabric.simulator.control("counts"))["attributes"]
        return sum(count["get"] + count["set"] for count in attributes.values())

    def lft_sets(self) -> int:
        """So far, on weft-sim."""
        attributes = json.loads(self.fabric.simulator.control("counts"))["attributes"]
        return int(attributes["LinearForwardingTable"]["set"])

    @contextmanager
    def measuring(self, figures: Figures) -> Iterator[None]:
        """Times a block in which the manager is started."""
        simulator = self.fabric.simulator.process.pid
        mads, served, began = self.mads(), cpu_seconds(simulator), time.monotonic()
        yield
        figures["seconds"] = time.monotonic() - began
        figures["cpu_seconds"] = cpu_of(self.manager.pid)
        figures["simulator_cpu_seconds"] = cpu_of(simulator) - sum(served.values())
        figures["megabytes"] = peak_megabytes(self.manager.pid)
        figures["smps"] = self.mads() - mads

    def check(self, one_vl: bool = True, host: str = "host-1") -> int:
        """Fails unless the fabric reads back sound, and returns a digest of its LIDs and routes."""
        found = json.loads(
            self.fabric.run(str(BIN / "fabric_probe"), "check", host=host, timeout=LONGEST_WAIT)
        )
        if found["faulty_ports"] or found["missing_routes"] or (one_vl and found["loop_on_one_vl"]):
            raise RuntimeError(f"{self.name} has not left a sound fabric: {found}")
        return int(found["digest"])

    @contextmanager
    def probing(
        self, result: dict[str, Any], *arguments: str, host: str = "host-1"
    ) -> Iterator[None]:
        """Has a host question the SA during a block."""
        probe = subprocess.Popen(
            self.fabric.simulator.attach([str(BIN / "fabric_probe"), *arguments], host),
            cwd=self.fabric.folder,
            env=clean_environment(),
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
        )
        try:
            assert probe.stderr
            next(line for line in probe.stderr if line.startswith("asking"))
            yield
            probe.terminate()
            result.update(json.loads(probe.communicate(timeout=LONGEST_WAIT)[0]))
        finally:
            probe.kill()


@contextmanager
def rig_for(
    name: str, topology: object, simulator: str = "ibsim", arguments: Sequence[str] = ()
) -> Iterator[Rig]:
    """`topology` is one of topogen's, or on weft-sim the `Path` of a shape."""
    with tempfile.TemporaryDirectory(prefix="weft-") as scratch:
        path = topology if isinstance(topology, Path) else Path(scratch) / "fabric.topo"
        if path is not topology:
            path.write_text(str(topology))
        fabric = Fabric(path, Path(scratch), simulator, arguments)
        try:
            os.sync()
            yield Rig(fabric, name)
        finally:
            fabric.close()
