"""A simulated fabric, its subnet managers, and the view that infiniband-diags have of it."""

import re
import shlex
import subprocess
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from pathlib import Path

from harness import ibdmchk
from harness.ibsim import Ibsim
from harness.manager import Files, Manager
from harness.paths import BIN
from harness.process import PATIENCE, NotReady, Result, clean_environment, eventually
from harness.simulator import Simulator
from harness.survey import Survey
from harness.weft_sim import WeftSim

SIMULATORS: dict[str, type[Simulator]] = {"ibsim": Ibsim, "weft-sim": WeftSim}

Fields = dict[str, str]


def parse_fields(text: str) -> Fields:
    """The `Name:......value` lines of smpquery and saquery."""
    return dict(re.findall(r"^\s*(\w[\w ]*):?\.{2,}(.*)$", text, re.M))


class Fabric:
    def __init__(
        self, topology: Path, folder: Path, simulator: str = "ibsim", arguments: Sequence[str] = ()
    ) -> None:
        self.folder = folder
        self.managers: list[Manager] = []
        self.simulator = SIMULATORS[simulator](topology, folder, arguments)
        self.unlink = self.simulator.unlink
        self.relink = self.simulator.relink

    def close(self) -> None:
        for manager in self.managers:
            manager.kill()
        self.simulator.process.kill()

    def start(
        self,
        program: str,
        *flags: str,
        host: str | None = None,
        files: Files | None = None,
        folder: Path | None = None,
        environment: Mapping[str, str] | None = None,
    ) -> Manager:
        """Starts a subnet manager. Give it an earlier one's `folder` to inherit files and state."""
        command = self.simulator.attach([program, *Manager.own_files(), *flags], host)
        folder = folder or self.folder / f"sm{len(self.managers) + 1}"
        self.managers.append(Manager(command, folder, files, environment))
        return self.managers[-1]

    def weftd(self, *flags: str, host: str | None = None, files: Files | None = None) -> Manager:
        return self.start(str(BIN / "weftd"), *flags, host=host, files=files)

    def opensm(self, *flags: str, host: str | None = None, files: Files | None = None) -> Manager:
        # Without -d2 it writes its log late.
        return self.start("opensm", "-d2", *flags, host=host, files=files)

    def call(
        self, *command: str, host: str | None = None, timeout: float = PATIENCE
    ) -> subprocess.CompletedProcess[str]:
        """Runs a libibumad program on a node, whatever its exit status."""
        try:
            return subprocess.run(
                self.simulator.attach(command, host),
                cwd=self.folder,
                env=clean_environment(),
                capture_output=True,
                text=True,
                errors="replace",
                timeout=timeout,
            )
        except subprocess.TimeoutExpired as error:
            raise NotReady(f"{shlex.join(command)}: no answer") from error

    def run(self, *command: str, host: str | None = None, timeout: float = PATIENCE) -> str:
        """The output of a libibumad program, which must succeed."""
        done = self.call(*command, host=host, timeout=timeout)
        if done.returncode != 0:
            raise NotReady(f"{shlex.join(command)}: {(done.stderr + done.stdout).strip()}")
        return done.stdout

    def smpquery(self, *arguments: str | int, host: str | None = None) -> Fields:
        return parse_fields(self.run("smpquery", *map(str, arguments), host=host))

    def saquery(self, *arguments: str | int, host: str | None = None) -> list[Fields]:
        """The records of an answer. ibsim cuts it to one MAD, so ask by key there."""
        text = self.run("saquery", *map(str, arguments), host=host)
        return [parse_fields(record) for record in text.split("dump:")[1:]]

    def eventually(self, attempt: Callable[[], Result], timeout: float = PATIENCE) -> Result:
        """Repeats an attempt until it holds, and gives up at once if a program dies."""

        def guard() -> None:
            for process in (self.simulator.process, *self.managers):
                process.check_alive()

        return eventually(attempt, timeout, guard)

    def check_up(self, host: str | None = None) -> None:
        """There are links, and both ends of each are Active."""
        links = [
            line
            for line in self.run("iblinkinfo", "--line", host=host).splitlines()
            if re.search(r"/ *LinkUp\)==>", line)
        ]
        waiting = [line for line in links if not re.search(r" Active/ *LinkUp\)==>", line)]
        assert links, "no link is up"
        assert not waiting, f"{len(waiting)} of {len(links)} ports are not Active: {waiting[0]}"

    def wait_up(self, timeout: float = PATIENCE, host: str | None = None) -> None:
        self.eventually(partial(self.check_up, host), timeout)

    def survey(self, host: str | None = None) -> Survey:
        tables = self.run("dump_fts", "--no_dests", host=host, timeout=300)
        return Survey(self.run("ibnetdiscover", host=host), tables)

    def wait_routed(self, timeout: float = PATIENCE, host: str | None = None) -> Survey:
        """Waits until every link is Active and every host reaches every LID."""

        def routed() -> Survey:
            self.check_up(host)
            survey = self.survey(host)
            survey.check_reachability()
            return survey

        return self.eventually(routed, timeout)

    def read_lanes(self, survey: Survey) -> ibdmchk.Lanes:
        """The SA's path SLs and the SL2VL maps. It runs one query for each pair of hosts."""
        path_sl = {}
        for source in survey.hosts:
            for lid in (lid for port in survey.hosts if port is not source for lid in port.lids):
                records = self.saquery("PathRecord", "--slid", source.lid, "--dlid", lid)
                assert records, f"no path from {source} to LID {lid}"
                path_sl[source.node.guid, lid] = int(records[0]["sl"], 16)
        sl2vl = {}
        for node in survey.nodes.values():
            for port in (port for port in node.ports.values() if port.peer):
                text = self.run("smpquery", "sl2vl", str(port.lid), str(port.number))
                for entry, row in re.findall(r"in +(\d+), out +\d+: (.*)", text):
                    lanes = [int(lane) for lane in re.findall(r"\d+", row)]
                    sl2vl[node.guid, int(entry), port.number] = lanes
        return ibdmchk.Lanes(path_sl, sl2vl)

    def has_credit_loop(self, survey: Survey | None = None, lanes: bool = False) -> bool:
        """ibdmchk's verdict on the installed tables: on one VL, or with the SLs and VLs in use."""
        survey = survey or self.survey()
        return ibdmchk.has_credit_loop(
            survey, self.folder, self.read_lanes(survey) if lanes else None
        )
