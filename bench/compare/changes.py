"""What a change to a running fabric costs Weft."""

import statistics
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import topogen
from compare.rig import Figures, Rig, cpu_of, peak_megabytes, rig_for
from harness.control import Operator

Results = Iterator[tuple[str, Figures]]
# Longer than the waits for the cabling check and for routes to move back.
AFTERMATH_SECONDS = 1.5
# By then the retries for a silent switch are seconds apart.
SETTLING_SECONDS = 8


def come_up(rig: Rig, *flags: str, engine: str = "ftree") -> None:
    rig.start("--sweep", "0", *flags, engine=engine)
    rig.wait_for("SUBNET UP")
    rig.wait_until_idle()


def cost_of(rig: Rig, *changes: Callable[[], None]) -> Figures:
    """Makes each change once the one before is repaired. Only CPU time and SMPs count what follows
    the last SUBNET UP."""
    daemon, simulator = rig.manager.pid, rig.fabric.simulator.process.pid
    mads, cpu, served, seconds = rig.mads(), cpu_of(daemon), cpu_of(simulator), 0.0
    for change in changes:
        sweeps, began = rig.manager.log().count("SUBNET UP"), time.monotonic()
        change()
        rig.wait_for("SUBNET UP", sweeps + 1)
        seconds += time.monotonic() - began
        time.sleep(AFTERMATH_SECONDS)
    return {
        "seconds": seconds,
        "cpu_seconds": cpu_of(daemon) - cpu,
        "simulator_cpu_seconds": cpu_of(simulator) - served,
        "smps": rig.mads() - mads,
    }


def command(rig: Rig, line: str) -> Callable[[], None]:
    """Gives ibsim a command, and does not wait for its prompt."""
    return partial(print, line, file=rig.fabric.simulator.process.popen.stdin, flush=True)


def mean_of_reboots(rig: Rig) -> Figures:
    """The first change after a start costs more than the others, and is among them."""
    hosts = [f'"host-{number}"' for number in (700, 3000, 5000, 7000, 9000)]
    costs = [
        cost_of(rig, command(rig, f"Unlink {host}"), command(rig, f"ReLink {host}"))
        for host in hosts
    ]
    return {figure: statistics.mean(cost[figure] for cost in costs) for figure in costs[0]}


def changes_to_a_tree(name: str) -> Results:
    with rig_for(name, topogen.fat_tree_3(36, 36)) as rig:
        come_up(rig)
        digest = rig.check()
        yield "A host leaves and returns, 11,664 hosts", mean_of_reboots(rig)
        if rig.check() != digest:
            raise RuntimeError("a host's return has changed a route")

        began = time.monotonic()
        Operator(rig.manager).text("plan", "--fail", "leaf-1-3/20")
        yield "weft plan --fail for a cable, 11,664 hosts", {"seconds": time.monotonic() - began}
        yield "A cable fails, 11,664 hosts", cost_of(rig, command(rig, 'Unlink "leaf-1-3"[20]'))
        yield "A spine fails, 11,664 hosts", cost_of(rig, command(rig, 'Unlink "spine-2-5"'))
        rig.check()
        yield "A cable fails beside a silent spine, 11,664 hosts", cable_beside_silence(rig)


def cable_beside_silence(rig: Rig) -> Figures:
    """No SUBNET UP comes while the spine is left out, so this ends when the routes are written."""
    rig.fabric.simulator.control("Error", '"spine-3-5"', "100")
    Operator(rig.manager).call("sweep", "--full")
    rig.wait_for("does not answer, and is left out")
    time.sleep(SETTLING_SECONDS)
    repairs, began = rig.manager.log().count("blocks written"), time.monotonic()
    command(rig, 'Unlink "leaf-3-3"[20]')()
    rig.wait_for("blocks written", repairs + 1)
    return {"seconds": time.monotonic() - began}


def cable_by_block(pods: int, name: str) -> Results:
    """Pods of 1,024 hosts, on switches of 64 ports. It takes the mean of three cables."""
    with rig_for(name, Path(f"ft3:64,pods={pods}"), "weft-sim") as rig:
        come_up(rig)
        simulator = rig.fabric.simulator
        before = rig.lft_sets()
        cuts = [partial(simulator.unlink, f"leaf-{pod}-3", 40 + pod) for pod in (1, 2, 3)]
        cpu = cost_of(rig, *cuts)["cpu_seconds"]
        blocks = rig.lft_sets() - before
        rig.check()
        yield f"A cable fails, for each block written, {pods * 1024:,} hosts, weft-sim", {
            "cpu_microseconds": 1e6 * cpu / blocks
        }


def full_lid_space(name: str) -> Results:
    """45,056 hosts and 3,840 switches take 48,896 of the 49,151 LIDs."""
    with rig_for(name, Path("ft3:64,pods=44"), "weft-sim") as rig:
        come_up(rig, "-Q")
        megabytes = peak_megabytes(rig.manager.pid)
        yield "A start with -Q, full LID space, weft-sim", {"megabytes": megabytes}
        figures = cost_of(rig, partial(rig.fabric.simulator.unlink, "leaf-1-3", 40))
        figures["megabytes"] = peak_megabytes(rig.manager.pid)
        rig.check()
        yield "A start with -Q and then a cable's repair, full LID space, weft-sim", figures
