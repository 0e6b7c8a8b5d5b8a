"""Adding a host to one of many tenants: by Weft's API, or by a reload of OpenSM's file."""

import statistics
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from compare.rig import WEFT, Figures, Rig, rig_for
from harness.api import Api
from harness.weft_sim import WeftSim

DEFAULT = "Default=0x7fff, ipoib : ALL=limited, SELF=full;\n"
# Hosts that no tenant has at first.
SPARE = 104

Tenants = dict[int, set[int]]


def partition_file(tenants: Tenants) -> str:
    return DEFAULT + "".join(
        f"t{key}={key:#x}, ipoib, defmember=full : {', '.join(map(hex, sorted(members)))};\n"
        for key, members in tenants.items()
    )


def add_by_reload(rig: Rig, tenants: Tenants, host: int) -> Figures:
    rig.start("-P", "partitions", "--sweep", "0", files={"partitions": partition_file(tenants)})
    rig.wait_for("SUBNET UP")
    rig.wait_until_idle()
    tenants[1].add(host)
    sweeps, mads = rig.manager.log().count("SUBNET UP"), rig.mads()
    rig.manager.reload({"partitions": partition_file(tenants)})
    began = time.monotonic()
    rig.wait_for("SUBNET UP", sweeps + 1)
    return {"seconds": time.monotonic() - began, "smps": rig.mads() - mads}


def add_by_api(rig: Rig, tenants: Tenants, spare: list[int]) -> Figures:
    """The median of 20 hosts, after eight clients at once have made the tenants."""
    api = Api()
    rig.start("-P", "partitions", "--sweep", "0", files=api.files() | {"partitions": DEFAULT})
    rig.wait_for("SUBNET UP")

    def make_tenants(client: int) -> None:
        own = Api(api.port)
        for key in list(tenants)[client::8]:
            own.add(key, *tenants[key])
        for host in spare[20 + client :: 8]:
            own.add(2, host)

    with ThreadPoolExecutor(8) as pool:
        list(pool.map(make_tenants, range(8)))
    tenants[2].update(spare[20:])
    rig.wait_until_idle()
    times, mads = [], rig.mads()
    for host in spare[:20]:
        began = time.monotonic()
        answer = api.add(1, host)
        times.append(time.monotonic() - began)
        tenants[1].add(host)
        if answer["owed"]:
            raise RuntimeError(f"a port has not taken its key: {answer}")
    smps = (rig.mads() - mads) / len(times)
    if api.members() != tenants:
        raise RuntimeError("a change has been lost")
    return {"seconds": statistics.median(times), "smps": smps}


def add_a_host(pods: int, count: int, name: str) -> Iterator[tuple[str, Figures]]:
    with rig_for(name, Path(f"ft3:36,pods={pods}"), "weft-sim") as rig:
        simulator = rig.fabric.simulator
        assert isinstance(simulator, WeftSim)
        dump = simulator.dump
        names = [f"host-{host}" for host in range(1, 324 * pods)]

        def host_ports() -> dict[int, list[str]]:
            ports = (node["ports"][-1] for node in dump(*names).values())
            return {int(port["guid"], 16): port["pkeys"] for port in ports}

        hosts = list(host_ports())
        spare, placed = hosts[:SPARE], hosts[SPARE:]
        tenants = {key + 1: set(placed[key::count]) for key in range(count)}
        if name == WEFT:
            figures = add_by_api(rig, tenants, spare)
        else:
            figures = add_by_reload(rig, tenants, spare[0])
        wanted = {host: {0x8000 | key} for key, members in tenants.items() for host in members}
        for host, keys in host_ports().items():
            if {int(key, 16) for key in keys} - {0, 0x7FFF} != wanted.get(host, set()):
                raise RuntimeError(f"{name} has given port {host:#x} the keys {keys}")
        yield f"Adding a host to one of {count:,} tenants, {324 * pods:,} hosts, weft-sim", figures
