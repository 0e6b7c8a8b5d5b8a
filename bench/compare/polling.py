"""What a poll of all ports' counters costs."""

import subprocess
import time
from collections.abc import Callable
from pathlib import Path

from compare.rig import LONGEST_WAIT, Figures, Rig, cpu_of, peak_megabytes
from harness.control import WEFT as WEFT_PROGRAM

QUIET_SECONDS = 1


def resident_megabytes(pid: int) -> float:
    """It also starts the process's peak afresh."""
    Path(f"/proc/{pid}/clear_refs").write_text("5")
    return peak_megabytes(pid)


def next_poll(rig: Rig, begin: Callable[[], object]) -> Figures:
    """From the first MAD that the simulator delivers after a quiet time to the last."""

    def follow(count: int) -> float:
        last = time.monotonic()
        while time.monotonic() - last < QUIET_SECONDS:
            time.sleep(0.01)
            if (now := rig.mads()) != count:
                count, last = now, time.monotonic()
        return last

    follow(rig.mads())
    before, cpu = rig.mads(), cpu_of(rig.manager.pid)
    begin()
    while rig.mads() == before:
        rig.manager.check_alive()
        time.sleep(0.002)
    began = time.monotonic()
    seconds = follow(before) - began
    cpu = cpu_of(rig.manager.pid) - cpu
    return {"seconds": seconds, "cpu_seconds": cpu, "mads": rig.mads() - before}


def weft_poll(rig: Rig, ports: int) -> Figures:
    command = [WEFT_PROGRAM, "health", "--poll", "--socket", str(rig.manager.socket)]
    clients: list[subprocess.Popen[str]] = []
    figures = next_poll(
        rig, lambda: clients.append(subprocess.Popen(command, stdout=subprocess.PIPE, text=True))
    )
    answer = clients[0].communicate(timeout=LONGEST_WAIT)[0]
    if f"read {ports} ports" not in answer:
        raise RuntimeError(f"Weft has not read all {ports} ports: {answer}")
    return figures


def ibqueryerrors(rig: Rig, ports: int) -> Figures:
    """It explores the fabric first, and then reads only the sums of a switch without errors."""
    before, began = rig.mads(), time.monotonic()
    answer = rig.fabric.call("ibqueryerrors", "--data", host="host-1", timeout=LONGEST_WAIT).stdout
    if f" {ports} ports checked" not in answer:
        raise RuntimeError(f"ibqueryerrors has not checked all {ports} ports: {answer}")
    return {"seconds": time.monotonic() - began, "mads": rig.mads() - before}
