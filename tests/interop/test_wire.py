"""weftd sends the Sets that OpenSM sends, field by field and in the same port states.

Each difference must be one of those in docs/devices.md.
"""

import json
import re
from pathlib import Path

import pytest

import wire
from harness.paths import BIN, ROOT
from test_mixed_hardware import OPTIONS, VARIANTS

RESTART = "Restarting a host's link"
NEW_VLS = "A port whose VLs change"
ONE_VL = "A port with one data VL"
FULL_TABLE = "An arbitration table of 64 entries"
PORT0_MAP = "The map from port 0 to itself"
WILDCARD = "Wildcard SL2VL Sets"
UNREAD_KEYS = "P_Keys of a switch port in Init"
EMPTY_MFT = "Multicast with no member"
KEPT_LFT = "Forwarding tables at a restart"
REASONS = [
    RESTART,
    NEW_VLS,
    ONE_VL,
    FULL_TABLE,
    PORT0_MAP,
    WILDCARD,
    UNREAD_KEYS,
    EMPTY_MFT,
    KEPT_LFT,
]
QOS_TABLES = ("SLtoVLMappingTable", "VLArbitrationTable")
ODD_HARDWARE = "weft-hardware 1\nall initial_vls=2 sleeps_when_down=true enhanced_port0=true\n"


class Run:
    """The Sets of a manager's one sweep, after earlier ones with the options `before`."""

    def __init__(self, start_fabric, program, hardware, options, before=()):
        fabric = start_fabric(Path("ft2:4"), "weft-sim", hardware)
        for text in (*before, options):
            fabric.simulator.control("sets")
            files = {"opensm.conf": text}
            manager = fabric.start(program, "--once", files=files, folder=fabric.folder / "sm")
            assert manager.wait() == 0
        self.is_restart = bool(before)
        self.facts = wire.facts_by_port(json.loads(fabric.simulator.control("sets"))["sets"])
        nodes = fabric.simulator.dump().items()
        self.ports = {
            (name, each["number"]): each for name, node in nodes for each in node["ports"]
        }

    def values(self, port, name):
        return {value for field, _, _, value in self.facts[port] if field == name}

    def restarted_links(self):
        down = [
            port for port, facts in self.facts.items() if ("PortState", "Init", "Down", 1) in facts
        ]
        peers = ((port, self.ports[port]["peer"]) for port in down)
        return {frozenset([port, (peer["node"], peer["port"])]) for port, peer in peers}


def reason_of_table(port, fact, is_ours, ours, theirs):
    name, _, _, (modifier, data) = fact
    other = dict((theirs if is_ours else ours).values(port, name))
    if name == "VLArbitrationTable":
        if ours.ports[port]["port_info"]["operational_vls"] == 1:
            return None if is_ours else ONE_VL
        entries = ours.ports[port]["vlarb_low" if modifier <= 2 else "vlarb_high"].count(":")
        if (
            entries == 64
            and modifier in (2, 4)
            and (other.get(modifier) if is_ours else data) == ""
        ):
            return FULL_TABLE
    if modifier in other and ours.values(port, "OperationalVLs"):
        return NEW_VLS
    if name == "SLtoVLMappingTable":
        if (port[1], modifier, is_ours) == (0, 0, False) and 0 in other:
            return PORT0_MAP
        switch = [each for each in theirs.ports if each[0] == port[0]]
        maps = (
            value for run in (ours, theirs) for each in switch for value in run.values(each, name)
        )
        if any(modifier >> 16 for modifier, _ in maps):
            return WILDCARD
    return None


def reason_of(port, fact, is_ours, ours, theirs):
    """Why only one of the managers has sent this; None if there is no reason."""
    name, state, goal, value = fact
    if state == "Init" and goal == "Down" and name == "PortState":
        return RESTART if ours.restarted_links() == theirs.restarted_links() else None
    if state == "Init" and is_ours and not goal:
        if (name, state, "Down", value) in theirs.facts[port]:
            return RESTART
    if state == "Init" and not is_ours and goal == "Down":
        return RESTART if (name, state, "", value) in ours.facts[port] else None
    if name in QOS_TABLES:
        return reason_of_table(port, fact, is_ours, ours, theirs)
    if name == "LinearForwardingTable" and not is_ours and ours.is_restart:
        return KEPT_LFT
    if name == "VLHighLimit" and not is_ours:
        return ONE_VL if ours.ports[port]["port_info"]["operational_vls"] == 1 else None
    if name == "P_KeyTable" and is_ours and state == "Init" and not port[0].startswith("host"):
        return UNREAD_KEYS if ours.ports[port]["pkeys"] == theirs.ports[port]["pkeys"] else None
    if is_ours and (name, value) in [
        ("MulticastFDBTop", 0xC01F),
        ("MulticastForwardingTable", (0, "")),
    ]:
        return EMPTY_MFT
    return None


def compare(start_fabric, hardware, options, before=()):
    """The reasons for which the two differ. It fails on a difference that has none."""
    theirs = Run(start_fabric, "opensm", hardware, options, before)
    ours = Run(start_fabric, str(BIN / "weftd"), hardware, options, before)
    reasons, unexplained = set(), []
    for port in ours.ports:
        for fact in ours.facts[port] ^ theirs.facts[port]:
            is_ours = fact in ours.facts[port]
            reasons.add(reason := reason_of(port, fact, is_ours, ours, theirs))
            if reason is None:
                unexplained.append(f"{'weftd' if is_ours else 'OpenSM'} alone: {port} {fact}")
    assert sum(len(ours.facts[port] & theirs.facts[port]) for port in ours.ports) >= 32
    assert not unexplained, "\n".join(sorted(unexplained)[:40])
    return reasons


def mixed(seed):
    return ["--hardware", "mixed", "--seed", str(seed)]


@pytest.mark.parametrize("seed", [1, *(pytest.param(n, marks=pytest.mark.slow) for n in (2, 3, 4))])
@pytest.mark.parametrize("variant", VARIANTS)
def test_a_cold_start_on_mixed_hardware(start_fabric, variant, seed):
    compare(start_fabric, mixed(seed), VARIANTS[variant])


def test_a_cold_start_on_ports_with_few_vls_that_would_sleep(start_fabric, folder):
    (folder / "profile").write_text(ODD_HARDWARE)
    reasons = compare(start_fabric, ["--hardware", str(folder / "profile")], "")
    assert reasons == {RESTART, UNREAD_KEYS, EMPTY_MFT}


def test_new_settings_for_active_ports(start_fabric):
    # OpenSM's first sweep folds VLs into those that a port had before it.
    changes = "head_of_queue_lifetime 9\nleaf_vl_stall_count 2\nqos_ca_high_limit 9\nsm_sl 1\n"
    compare(start_fabric, mixed(1), OPTIONS + changes, before=[OPTIONS, OPTIONS])


def test_the_docs_give_each_reason():
    section = (ROOT / "docs/devices.md").read_text().partition("## Differences from OpenSM")[2]
    assert re.findall(r"^\| (.*?) \|", section, re.M)[1:] == REASONS
