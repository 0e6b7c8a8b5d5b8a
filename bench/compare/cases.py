"""What is measured. A case yields the figures of one run of one manager, by work."""

import json
import re
import signal
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import mads
import topogen
from compare import changes, polling
from compare.jobs import jobs_on_a_tree
from compare.rig import OPENSM, WEFT, Figures, Rig, cpu_of, cpu_seconds, peak_megabytes, rig_for
from compare.tenants import add_a_host
from harness.cluster import Cluster
from harness.weft_sim import WeftSim

Results = Iterator[tuple[str, Figures]]
HOSTS_IN_A_POD = 324
PATH_SECONDS = 5


def tree(pods: int) -> topogen.Fabric:
    return topogen.fat_tree_3(36, pods)


def size(pods: int) -> str:
    return f"{pods * HOSTS_IN_A_POD:,} hosts"


def bring_up(rig: Rig, *flags: str, **options: Any) -> Figures:
    figures: Figures = {}
    with rig.measuring(figures):
        rig.start(*flags, **options)
        rig.wait_for("SUBNET UP")
    return figures


def routing_seconds(rig: Rig) -> float:
    """Weft's routing and proof by the clock, or the CPU time of OpenSM's routing thread."""
    if rig.name == WEFT:
        rig.wait_for("checked in")
        return float(re.findall(r"checked in ([\d.]+) s", rig.manager.log())[0])
    rig.wait_for("STARTING SWITCH TABLE CONFIG")
    before = cpu_seconds(rig.manager.pid)
    rig.wait_for("tables configured on all switches")
    after = cpu_seconds(rig.manager.pid)
    return max(after[thread] - before[thread] for thread in before)


def repair(rig: Rig, cable: str) -> Figures:
    """From ibsim's command to the repair's SUBNET UP, with a path query every millisecond."""
    asked: dict[str, Any] = {}
    with rig.probing(asked, "paths", "900", "0"):
        known, mads, began = len(rig.manager.log()), rig.mads(), time.monotonic()
        print("Unlink", cable, file=rig.fabric.simulator.process.popen.stdin, flush=True)
        if rig.name == WEFT:
            # ibsim may deliver an old trap first, whose sweep repairs nothing.
            rig.wait_for("blocks written", rig.manager.log()[:known].count("blocks written") + 1)
            known = rig.manager.log().rindex("blocks written")
        rig.wait_for("SUBNET UP", rig.manager.log()[:known].count("SUBNET UP") + 1)
        seconds = time.monotonic() - began
    smps = rig.mads() - mads - 2 * (asked["answered"] + asked["failed"])
    # OpenSM falls back to minhop, which promises no freedom from credit loops.
    rig.check(one_vl=rig.name == WEFT)
    return {"seconds": seconds, "smps": smps, "longest_path_wait": asked["longest_wait"]}


def life_of_a_tree(pods: int, name: str) -> Results:
    with rig_for(name, tree(pods)) as rig:
        cold: Figures = {}
        with rig.measuring(cold):
            rig.start()
            routing = routing_seconds(rig)
            rig.wait_for("SUBNET UP")
        digest = rig.check()
        yield f"Cold start, {size(pods)}", cold
        yield f"Routing and proof, {size(pods)}", {"seconds": routing}

        rig.manager.stop(signal.SIGKILL)
        restart: Figures = {}
        with rig.measuring(restart):
            began = time.monotonic()
            rig.start()
            rig.wait_for("SA answers" if name == WEFT else "SUBNET UP")
            answers = time.monotonic() - began
            rig.wait_for("SUBNET UP")
        if rig.check() != digest and name == WEFT:
            raise RuntimeError("the restart has changed a LID or a route")
        yield f"Restart, {size(pods)}", restart
        yield f"Restart until the SA answers, {size(pods)}", {"seconds": answers}
        yield f"Repair of one link, {size(pods)}", repair(rig, '"leaf-1-3"[20]')
        if name == WEFT:
            yield f"Repair of one spine, {size(pods)}", repair(rig, '"spine-1-5"')
            before = cpu_of(rig.manager.pid)
            time.sleep(20)
            share = (cpu_of(rig.manager.pid) - before) / 20
            yield f"Idle, {size(pods)}", {"percent_of_a_core": 100 * share}


def tree_with_qos(pods: int, name: str) -> Results:
    with rig_for(name, tree(pods)) as rig:
        figures = bring_up(rig, "-Q")
        rig.check()
        yield f"Cold start with -Q, {size(pods)}", figures


def torus(name: str) -> Results:
    with rig_for(name, topogen.torus([8, 8, 8], 4)) as rig:
        files = {"torus.conf": "\n".join([*topogen.torus_2qos_config([8, 8, 8]), ""])}
        figures = bring_up(
            rig, "-Q", "--torus_config", "torus.conf", engine="torus-2QoS", files=files
        )
        rig.check(one_vl=False)
        yield "Cold start with -Q, torus of 2,048 hosts", figures


def path_records(rules: int, large: bool, name: str) -> Results:
    ulps = "".join(f"any, service-id {2 * rule + 1} : {rule % 8}\n" for rule in range(rules))
    files = {"policy.conf": f"qos-ulps\ndefault : 0\n{ulps}end-qos-ulps\n"}
    with rig_for(name, tree(36) if large else topogen.fat_tree_2(36)) as rig:
        qos = ["-Q", "-Y", "policy.conf"] if rules else []
        bring_up(rig, "--sweep", "0", *qos, files=files)
        rig.check()
        asked: dict[str, Any] = {}
        rig.wait_until_idle()
        with rig.probing(asked, "paths", "900", "64"):
            before = cpu_of(rig.manager.pid)
            time.sleep(PATH_SECONDS)
        cpu = cpu_of(rig.manager.pid) - before
        if asked["failed"]:
            raise RuntimeError(f"{name} has not answered every query: {asked}")
        policy = f"{rules} rules" if rules else "no policy"
        hosts = f", {size(36)}" if large else ""
        yield f"PathRecord, {policy}{hosts}", {
            "cpu_microseconds": 1e6 * cpu / asked["answered"],
            "answers_a_second": asked["answered"] / PATH_SECONDS,
            "longest_path_wait": asked["longest_wait"],
        }


def polls(pods: int, name: str) -> Results:
    """Each manager's third poll, when it knows the devices and has counters to compare with."""
    fabric = tree(pods)
    ports = sum(len(node.peers) for node in fabric.hosts + fabric.switches)
    work = f"Poll of all counters, {size(pods)}"
    with rig_for(name, fabric) as rig:
        if name == OPENSM:
            # With its default of 500, it and ibsim fill each other's sockets and both stop.
            options = f"perfmgr_max_outstanding_queries 64\nperfmgr_sweep_time_s {2 + pods // 2}\n"
            bring_up(rig, "--sweep", "0", "--perfmgr", files={"opensm.conf": options})
            yield work, [polling.next_poll(rig, lambda: None) for _ in range(3)][-1]
            return
        bring_up(rig, "--sweep", "0")
        rig.wait_until_idle()
        before = polling.resident_megabytes(rig.manager.pid)
        rig.manager.reload({"opensm.conf": "perfmgr TRUE\nperfmgr_sweep_time_s 3600\n"})
        yield work, [polling.weft_poll(rig, ports) for _ in range(2)][-1]
        added = peak_megabytes(rig.manager.pid) - before
        yield f"Added by polls, {size(pods)}", {"megabytes": added}
        yield f"ibqueryerrors --data, {size(pods)}", polling.ibqueryerrors(rig, ports)


def repairs_beside_polls(pods: int, name: str) -> Results:
    """The periods take turns, since the machine's speed drifts. In 1 s the polls hardly rest."""
    periods = {"without polls": 0, "with a poll in 20 s": 20, "with a poll in 1 s": 1}
    leaves = (f'"leaf-{pod}-{leaf}"' for leaf in range(3, 18) for pod in range(pods))
    with rig_for(name, tree(pods)) as rig:
        bring_up(rig, "--sweep", "0")
        for polled, period in [*periods.items()] * 2:
            sweeps = rig.manager.log().count("SUBNET UP")
            options = f"perfmgr TRUE\nperfmgr_sweep_time_s {period}\n" if period else ""
            rig.manager.reload({"opensm.conf": options})
            rig.wait_for("SUBNET UP", sweeps + 1)
            asked: dict[str, Any] = {}
            with rig.probing(asked, "paths", "900", "0"):
                for _ in range(5):
                    cost = changes.cost_of(rig, changes.command(rig, f"Unlink {next(leaves)}[20]"))
                    yield f"Repair {polled}, {size(pods)}", {"seconds": cost["seconds"]}
            yield f"Path queries among repairs {polled}, {size(pods)}", {
                "median_path_wait": asked["median_wait"],
                "longest_path_wait": asked["longest_wait"],
            }
        rig.check()


def lossy_tree(name: str) -> Results:
    with rig_for(name, topogen.fat_tree_2(16)) as rig:
        switches = [f'"{switch.name}"' for switch in rig.fabric.survey().switches]
        for switch in switches:
            rig.fabric.simulator.control("Error", switch, "5")
        figures = bring_up(rig)
        for switch in switches:
            rig.fabric.simulator.control("Error", switch, "0")
        rig.check()
        yield "Cold start with 5% loss at every switch, 128 hosts", figures


def join_groups(rig: Rig, count: int, hosts: int) -> None:
    """Each group has one of the first hosts and one of the last. A port may be in 4,096."""
    for pair, first in enumerate(range(0, count, 4000), 1):
        for host in (f"host-{pair}", f"host-{hosts - pair}"):
            guid = int(rig.fabric.smpquery("-D", "nodeinfo", "0", host=host)["PortGuid"], 16)
            joins = [mads.group_request(n + 1, guid) for n in range(count)[first:][:4000]]
            if any(mads.ask_sa(rig.fabric, joins, host)):
                raise RuntimeError(f"{host} has been refused a group")


def failover(pods: int, clustered: bool, groups: int, name: str) -> Results:
    """From a kill -9 of the master until every host has its groups and a path from the new one."""
    with ExitStack() as stack:
        hardware = stack.enter_context(tempfile.NamedTemporaryFile("w"))
        print("weft-hardware 1\nswitches multicast_capacity=16383", file=hardware, flush=True)
        arguments = ["--hardware", hardware.name]
        rig = stack.enter_context(rig_for(name, tree(pods), "weft-sim", arguments))
        simulator = rig.fabric.simulator
        assert isinstance(simulator, WeftSim)
        simulator.hosts("start")
        cluster = Cluster(rig.fabric.folder, 2)
        members = []
        for member in (0, 1):
            options = cluster.options(member) if clustered else f"sm_priority {9 - member}\n"
            files = {"opensm.conf": options + "consolidate_ipv6_snm_req TRUE\n"}
            members.append(rig.fabric.weftd("-Q", host=f"host-{125 * pods * member}", files=files))
            ready = "all of its state" if clustered else "now standby"
            members[-1].wait_for_log(ready if member else "SUBNET UP", timeout=120)
            rig.fabric.eventually(partial(simulator.check_hosts, 0))
        join_groups(rig, groups, pods * HOSTS_IN_A_POD)
        digest = rig.check()
        rig.manager = members[0]
        rig.wait_until_idle()
        simulator.counts(clear=True)
        killed = time.monotonic()
        members[0].stop(signal.SIGKILL)
        members[1].wait_for_log("SUBNET UP")
        time.sleep(1)
        last = rig.fabric.eventually(partial(simulator.check_hosts, killed))
        rig.manager = members[1]
        rig.wait_until_idle()
        if rig.check() != digest:
            raise RuntimeError("the failover has changed a LID or a route")
        mft_sets = simulator.mft_sets()
        if (clustered and mft_sets) or simulator.check("reach=between_hosts")["unsound_trees"]:
            raise RuntimeError("the failover has disturbed a multicast group")
        kind = "in a cluster" if clustered else "without a cluster"
        work = f"Failover {kind}, {size(pods)}" + (f", {groups:,} more groups" if groups else "")
        yield work, {"seconds": last - killed, "mft_sets": mft_sets}


def scale(pods: int, name: str) -> Results:
    """Pods of 1,024 hosts, on switches of 64 ports."""
    with rig_for(name, Path(f"ft3:64,pods={pods}"), "weft-sim") as rig:
        figures = bring_up(rig, "-Q")
        figures["simulator_megabytes"] = peak_megabytes(rig.fabric.simulator.process.pid)
        rig.check()
        yield f"Cold start with -Q, {pods * 1024:,} hosts, weft-sim", figures


def simulator_rate(simulator: str, name: str) -> Results:
    """Over a whole cold start, so the same client and the same SMPs load either simulator."""
    with rig_for(name, tree(8), simulator) as rig:
        figures = bring_up(rig, "-Q")
        rig.check()
        yield f"Served by {simulator}", {"smps_a_second": figures["smps"] / figures["seconds"]}


def slow_agents(name: str) -> Results:
    """From the first SL2VL or arbitration Set to the last. OpenSM gets the best of its windows."""
    runs: list[Figures] = []
    windows = [["--maxsmps", size] for size in ("8", "16", "32", "64", "128")]
    for flags in [[]] if name == WEFT else windows:
        with rig_for(name, Path("ft2:16"), "weft-sim", ["--timed"]) as rig:
            bring_up(rig, "-Q", *flags)
            counts = json.loads(rig.fabric.simulator.control("counts"))
            rig.check()
            tables = [
                counts["attributes"][table]
                for table in ("SLtoVLMappingTable", "VLArbitrationTable")
            ]
            seconds = max(table["last_set_at"] for table in tables) - min(
                table["first_set_at"] for table in tables
            )
            runs.append({"seconds": seconds, "overflowed": counts["overflowed"]})
    yield "QoS setup with slow agents, 128 hosts, weft-sim", min(
        runs, key=lambda run: run["seconds"]
    )


@dataclass
class Case:
    run: Callable[[str], Results]
    quick: bool = True
    managers: tuple[str, ...] = (WEFT, OPENSM)


CASES = {
    "tree": Case(partial(life_of_a_tree, 8)),
    "large": Case(partial(life_of_a_tree, 36), quick=False),
    "large-qos": Case(partial(tree_with_qos, 36), quick=False),
    "changes": Case(changes.changes_to_a_tree, False, (WEFT,)),
    **{
        f"cable-{pods}": Case(partial(changes.cable_by_block, pods), False, (WEFT,))
        for pods in (4, 40)
    },
    "full": Case(changes.full_lid_space, False, (WEFT,)),
    "torus": Case(torus),
    "job": Case(jobs_on_a_tree, False, (WEFT,)),
    "paths": Case(partial(path_records, 0, False)),
    "policy": Case(partial(path_records, 96, False)),
    "large-paths": Case(partial(path_records, 0, True), quick=False),
    "large-policy": Case(partial(path_records, 96, True), quick=False),
    "poll": Case(partial(polls, 8)),
    "large-poll": Case(partial(polls, 36), quick=False),
    "polled-repair": Case(partial(repairs_beside_polls, 36), False, (WEFT,)),
    "slow-agents": Case(slow_agents),
    "small-tenants": Case(partial(add_a_host, 2, 100)),
    "tenants": Case(partial(add_a_host, 36, 1000), quick=False),
    "loss": Case(lossy_tree, managers=(WEFT,)),
    "small-standby": Case(partial(failover, 2, False, 0), False, (WEFT,)),
    "standby": Case(partial(failover, 8, False, 0), False, (WEFT,)),
    "groups": Case(partial(failover, 2, True, 8000), False, (WEFT,)),
    "cluster": Case(partial(failover, 8, True, 0), False, (WEFT,)),
    **{
        f"rate-{simulator}": Case(partial(simulator_rate, simulator), False, (WEFT,))
        for simulator in ("ibsim", "weft-sim")
    },
    **{f"scale-{pods}": Case(partial(scale, pods), False, (WEFT,)) for pods in (4, 12, 40)},
}
