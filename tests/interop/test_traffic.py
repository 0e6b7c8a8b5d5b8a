"""`weft-sim ctl traffic` on fabrics that weftd has programmed, and the counters that it drives."""

import json
import re

import pytest

import topogen
from harness.fabric import parse_fields


@pytest.fixture
def fabric_with(start_fabric, folder):
    """fabric_with(topology, opensm.conf, profile) is up, and its manager has gone."""

    def start(topology, options="", profile="", flags=()):
        (folder / "profile").write_text(f"weft-hardware 1\n{profile}\n")
        fabric = start_fabric(topology, "weft-sim", ["--hardware", str(folder / "profile")])
        assert fabric.weftd("--once", *flags, files={"opensm.conf": options}).wait() == 0
        return fabric

    return start


def traffic(fabric, words):
    return json.loads(fabric.simulator.control("traffic", *words.split()))


def counters(fabric, *words):
    fields = parse_fields(fabric.run("perfquery", *map(str, words)))
    return {name: int(value, 0) for name, value in fields.items()}


def lid_of(fabric, name):
    return fabric.survey().port(name).lid


def test_patterns_have_their_flows_in_both_models(fabric_with):
    fabric = fabric_with(topogen.fat_tree_2(4))
    flows = {"incast to=host-3": 7, "shift by=3": 8, "ring hosts=host-[0-4]": 5, "all-to-all": 56}
    flows |= {"pairs": 8, "flows from=host-0,host-1 to=host-[67]": 4}
    for words, count in flows.items():
        (by_packet,) = traffic(fabric, words)["patterns"]
        (by_flow,) = traffic(fabric, f"{words} model=flow")["patterns"]
        assert by_packet["flow_count"] == by_flow["flow_count"] == count
        assert by_packet["gbps"] == pytest.approx(by_flow["gbps"], rel=0.05), words
        assert by_packet["mean_latency_us"] > 0.3 and by_flow["mean_latency_us"] is None
    listed = traffic(fabric, "ring name=first sl=2 rate=1 pairs list=flows")["patterns"][0]
    assert (listed["name"], listed["flows"][0]["to"]["node"]) == ("first", "host-1")
    assert listed["gbps"] == pytest.approx(8, rel=0.03)


def test_a_bad_request_is_refused_with_the_cause(fabric_with):
    fabric = fabric_with(topogen.fat_tree_2(4))
    for words, cause in {
        "": "needs a pattern",
        "sl=1 ring": "is no pattern",
        "incast": "incast needs to=",
        "ring to=host-1": 'does not take "to"',
        "ring sl=16": "from 0 to 15",
        "ring sl=1 sl=2": "twice",
        "ring rate=nan": "Gb/s",
        "ring hosts=host-1": "no flow",
        "incast to=leaf-0": "no host with a cable",
        "ring model=fluid": "packet or flow",
        "ring time=3000000000": "give a shorter time",
    }.items():
        with pytest.raises(ValueError, match=cause):
            traffic(fabric, words)


def test_a_credit_loop_locks_up_and_the_engines_sls_do_not(fabric_with):
    ring = fabric_with(topogen.torus([6], 1), "routing_engine minhop\nallow_credit_loops TRUE")
    report = traffic(ring, "shift by=2")
    assert not report["ok"] and len(report["deadlock"]) == 6

    ring = fabric_with(topogen.torus([6], 1), "routing_engine dfsssp", flags=["-Q", "-D", "0x43"])
    report = traffic(ring, f"shift by=2 path_sls={ring.managers[0].folder}/weft-path-sl.dump")
    assert report["ok"] and report["patterns"][0]["slowest_flow_gbps"] > 1


@pytest.mark.parametrize("lifetime, freed", [(3, True), (20, False)])
def test_the_leafs_lifetime_frees_others_from_a_stalled_host(fabric_with, lifetime, freed):
    options = f"leaf_head_of_queue_lifetime {lifetime}\nleaf_vl_stall_count 1"
    fabric = fabric_with(topogen.fat_tree_2(4), options)
    fabric.simulator.control("stall", "host-2")
    report = traffic(fabric, "flows from=host-4 to=host-3 flows from=host-4 to=host-2 time=5000")
    assert (report["patterns"][0]["gbps"] > 1) == freed
    assert ("PortXmitDiscards" in fabric.call("ibqueryerrors", "--skip-sl").stdout) == freed


def test_perfquery_reads_what_traffic_has_carried(fabric_with):
    fabric = fabric_with(topogen.fat_tree_2(4))
    (flow,) = traffic(fabric, "flows from=host-2 to=host-5 rate=1 size=1000")["patterns"]
    sender, receiver = lid_of(fabric, "host-2"), lid_of(fabric, "host-5")
    for mode in ([], ["-x"]):
        sent = counters(fabric, *mode, sender, 1)
        assert sent["PortXmitPkts"] in (flow["delivered"], flow["delivered"] + 1)
        assert sent["PortXmitData"] == sent["PortXmitPkts"] * 1024 // 4
        assert sent["PortRcvPkts"] == 0
    assert counters(fabric, "-x", receiver, 1)["PortUnicastRcvPkts"] >= flow["delivered"] > 100
    leaf = counters(fabric, "-a", lid_of(fabric, "leaf-1"))
    assert leaf["PortRcvData"] == sent["PortXmitData"]


def test_counters_stop_at_their_maximum_and_are_cleared_by_their_bits(fabric_with):
    profile = '"host-4" clears_both_counters=true\n"host-6" extended_counters=none'
    fabric = fabric_with(topogen.fat_tree_2(4), profile=profile)
    traffic(fabric, "ring model=flow time=60000000")
    for host, kept in (("host-2", True), ("host-4", False)):
        lid = lid_of(fabric, host)
        assert counters(fabric, lid, 1)["PortXmitData"] == 2**32 - 1
        assert counters(fabric, "-x", lid, 1)["PortXmitData"] > 2**32
        fabric.run("perfquery", "-R", str(lid), "1", "0x1000")
        basic = counters(fabric, lid, 1)
        assert (basic["PortXmitData"], basic["PortRcvData"]) == (0, 2**32 - 1)
        assert (counters(fabric, "-x", lid, 1)["PortXmitData"] > 0) == kept
    assert fabric.call("perfquery", "-x", str(lid_of(fabric, "host-6")), "1").returncode != 0


# libibmad shows QP1Dropped of PortCounters from the wrong bytes, so only its 64 bits are judged.
ERRORS = {
    "SymbolErrorCounter": 16,
    "LinkErrorRecoveryCounter": 8,
    "LinkDownedCounter": 8,
    "PortRcvErrors": 16,
    "PortRcvRemotePhysicalErrors": 16,
    "PortRcvSwitchRelayErrors": 16,
    "PortXmitDiscards": 16,
    "PortXmitConstraintErrors": 8,
    "PortRcvConstraintErrors": 8,
    "LocalLinkIntegrityErrors": 4,
    "ExcessiveBufferOverrunErrors": 4,
    "VL15Dropped": 16,
    "PortXmitWait": 32,
}
DETAILS = {
    "-E": "PortLocalPhysicalErrors PortMalformedPktErrors PortBufferOverrunErrors "
    "PortDLIDMappingErrors PortVLMappingErrors PortLoopingErrors",
    "-D": "PortInactiveDiscards PortNeighborMTUDiscards PortSwLifetimeLimitDiscards "
    "PortSwHOQLifetimeLimitDiscards",
}


def test_every_error_counter_is_where_the_tools_look(fabric_with):
    fabric = fabric_with(topogen.fat_tree_2(4), profile="switches extended_counters=all")
    lid = lid_of(fabric, "leaf-1")
    names = [*ERRORS, "QP1Dropped", *" ".join(DETAILS.values()).split()]
    counts = {name: number + 1 for number, name in enumerate(names)}
    for name, count in counts.items():
        fabric.simulator.control("increment", "leaf-1", "2", name, str(count))
        fabric.simulator.control("increment", "leaf-1", "3", name, str(2**40))

    def expect(wanted, *words):
        shown = counters(fabric, *words)
        assert {name: shown[name] for name in wanted} == wanted

    expect({name: counts[name] for name in ERRORS}, lid, 2)
    expect({name: 2**bits - 1 for name, bits in ERRORS.items()}, lid, 3)
    expect({name: counts[name] for name in [*ERRORS, "QP1Dropped"]}, "-x", lid, 2)
    expect({name: 2**40 for name in ERRORS}, "-x", lid, 3)
    for flag, details in DETAILS.items():
        expect({name: counts[name] for name in details.split()}, flag, lid, 2)
    (line,) = re.findall(r".* port 2: .*", fabric.call("ibqueryerrors", "--skip-sl").stdout)
    assert all(f"[{name} == {counts[name]}" in line for name in ERRORS), line

    fabric.run("perfquery", "-R", str(lid), "2")
    expect({name: 0 for name in ERRORS}, lid, 2)
    fabric.run("perfquery", "-R", "-x", str(lid), "2")
    expect({name: 0 for name in ERRORS}, "-x", lid, 2)


def test_a_bad_cable_shows_in_the_tools(fabric_with):
    fabric = fabric_with(topogen.fat_tree_2(4))
    fabric.simulator.control("garble", "host-2", "1", "1e-5")
    (drop,) = traffic(fabric, "flows from=host-2 to=host-5")["drops"]
    assert (drop["node"], drop["cause"]) == ("host-5", "bit_error")
    fabric.simulator.control("garble", "host-2", "1", "0")
    errors = fabric.call("ibqueryerrors", "--skip-sl").stdout
    assert "[PortRcvErrors ==" in errors and "[PortRcvRemotePhysicalErrors ==" in errors

    fabric.simulator.control("degrade", "host-2", "1", "1x", "SDR")
    assert fabric.weftd("--once").wait() == 0
    assert re.search(r"host-2.*1X +2\.5 Gbps", fabric.run("iblinkinfo", "--line"))
    assert traffic(fabric, "incast to=host-2")["patterns"][0]["gbps"] == pytest.approx(2, rel=0.05)
