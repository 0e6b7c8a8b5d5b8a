"""A running fabric on ibsim, through loss and restarts. `scripts/bench` has the times."""

import re
import signal

import pytest

import topogen
from harness.control import Operator
from harness.paths import BIN


def tables(survey):
    return survey.lids(), {switch.guid: switch.table for switch in survey.switches}


def test_a_lossy_tree_comes_up(start_fabric):
    fabric = start_fabric(topogen.fat_tree_2(16))
    switches = [switch.name for switch in fabric.survey().switches]
    for switch in switches:
        fabric.simulator.control("Error", f'"{switch}"', "5")
    fabric.weftd().wait_for_log("SUBNET UP")
    for switch in switches:
        fabric.simulator.control("Error", f'"{switch}"', "0")
    fabric.check_up()
    assert len(fabric.wait_routed().hosts) == 128


def test_a_silent_switch_is_left_out_of_a_repair_and_found_again_by_a_poll(start_fabric):
    fabric = start_fabric(topogen.fat_tree_2(8))
    at = Operator(fabric.weftd("--sweep", "0")).wait_up()
    at.daemon.wait_for_log("SUBNET UP")
    fabric.simulator.control("Error", '"spine-2"', "100")
    at.call("sweep", "--full")
    at.daemon.wait_for_log("does not answer, and is left out")
    fabric.unlink("leaf-3", 8)
    repair = re.compile(r"link down.*blocks written", re.S)
    fabric.eventually(lambda: repair.search(at.daemon.log()))
    fabric.simulator.control("Error", '"spine-2"', "0")
    at.daemon.wait_for_log("SUBNET UP", 2)
    assert len(fabric.wait_routed().switches) == 12


@pytest.mark.parametrize("stage", ["sweep started", "now master", "routes of", "QoS: "])
def test_a_stop_with_smps_in_flight_is_clean(start_fabric, stage):
    for _ in range(3):
        manager = start_fabric(topogen.fat_tree_2(36)).weftd("-v", "-Q")
        manager.wait_for_log(stage)
        assert manager.stop() == 0


@pytest.mark.parametrize(
    "first", [["opensm", "-d2", "-R", "updn"], [str(BIN / "weftd")]], ids=["opensm", "weftd"]
)
def test_a_restart_after_a_failure_and_a_kill_changes_nothing(start_fabric, first):
    fabric = start_fabric(topogen.fat_tree_3(4, 4))
    manager = fabric.start(*first)
    fabric.wait_routed()
    manager.wait_for_log("SUBNET UP")
    sweeps = manager.log().count("SUBNET UP")
    fabric.unlink("leaf-1-0", 4)
    # Hosts may reach each other again before the last table of the repair is written.
    manager.wait_for_log("SUBNET UP", sweeps + 1)
    before = tables(fabric.wait_routed())
    manager.stop(signal.SIGKILL)

    second = fabric.start(str(BIN / "weftd"), "-v", "-s", "1", folder=manager.folder)
    second.wait_for_log("sweep started by timer")
    fabric.check_up()
    lids, after = tables(fabric.survey())
    assert lids == before[0]
    # OpenSM's updn leaves out some routes between switches, which Weft adds.
    for guid, table in before[1].items():
        assert table.items() <= after[guid].items() if "opensm" in first else table == after[guid]


def test_sweeps_of_an_unchanged_fabric_send_no_set(start_fabric):
    fabric = start_fabric(topogen.fat_tree_2(4))
    manager = fabric.weftd("-Q", "-v", "-s", "1")
    manager.wait_for_log("sweep started by timer")
    fabric.simulator.control("Verbose", "3")
    manager.reload()
    manager.wait_for_log("sweep started by timer", 4)
    methods = re.findall(r"^01[08]1 01(\w\w) ", fabric.simulator.process.output(), re.M)
    assert len(methods) > 50 and "02" not in methods


def test_a_duplicate_guid_holds_nothing_else_down(start_fabric):
    text = str(topogen.fat_tree_2(4))
    first, second = re.findall(r"caguid=(\w+)", text)[5:7]
    fabric = start_fabric(text.replace(second, first), arguments=["-I"])
    fabric.weftd().wait_for_log("duplicate GUID")
    states = [
        fabric.smpquery("-D", "portinfo", "0", 1, host=f"host-{n}")["LinkState"] for n in range(8)
    ]
    assert sorted(states) == ["Active"] * 7 + ["Initialize"]
