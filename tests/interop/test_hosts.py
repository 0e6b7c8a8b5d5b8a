"""Changes of master, as hosts see them that cache as Linux does."""

import signal
import time

import pytest

import topogen
from harness.cluster import Cluster
from harness.control import Operator


def start_hosts(start_fabric):
    fabric = start_fabric(topogen.fat_tree_2(4), "weft-sim")
    fabric.simulator.hosts("start")
    return fabric


def wait_for_hosts(fabric, since):
    """Until all have joined again since that time, and can then join and resolve anew."""
    fabric.eventually(lambda: fabric.simulator.check_hosts(since))
    probed = time.monotonic()
    fabric.simulator.hosts("probe")
    fabric.eventually(lambda: fabric.simulator.check_hosts(probed))


def test_the_simulated_hosts_follow_opensm_to_another_port(start_fabric):
    fabric = start_hosts(start_fabric)
    for host in ("host-0", "host-2"):
        began = time.monotonic()
        manager = fabric.opensm(host=host)
        wait_for_hosts(fabric, began)
        manager.stop(signal.SIGKILL)


@pytest.mark.parametrize("how", [signal.SIGKILL, signal.SIGTERM])
def test_hosts_find_a_clusters_new_master_and_no_mft_is_written(start_fabric, folder, how):
    fabric = start_hosts(start_fabric)
    cluster = Cluster(folder, 2)
    master = fabric.weftd(host="host-0", files={"opensm.conf": cluster.options(0)})
    wait_for_hosts(fabric, 0)
    standby = fabric.weftd(host="host-2", files={"opensm.conf": cluster.options(1)})
    standby.wait_for_log("has sent all of its state")
    fabric.simulator.counts(clear=True)
    stopped = time.monotonic()
    master.stop(how)
    fabric.eventually(lambda: fabric.simulator.check_hosts(stopped))
    assert fabric.simulator.mft_sets() == 0
    wait_for_hosts(fabric, stopped)


@pytest.mark.parametrize("silence", [5, pytest.param(30, marks=pytest.mark.slow)])
def test_a_silent_opensm_stays_master_and_a_killed_one_is_replaced(start_fabric, silence):
    fabric = start_hosts(start_fabric)
    theirs = fabric.opensm("-p", "10", host="host-0")
    wait_for_hosts(fabric, 0)
    ours = fabric.weftd("-p", "1", host="host-2")
    ours.wait_for_log("now standby")
    theirs.send_signal(signal.SIGSTOP)
    time.sleep(silence)
    assert "now master" not in ours.log()
    killed = time.monotonic()
    theirs.stop(signal.SIGKILL)
    wait_for_hosts(fabric, killed)
    ours.wait_for_log("has ended")


def test_a_master_that_stops_hands_over_to_an_opensm_that_has_just_started(start_fabric):
    fabric = start_hosts(start_fabric)
    slow_polls = {"opensm.conf": "sminfo_polling_timeout 60000\n"}
    ours = fabric.weftd("-p", "9", host="host-0", files=slow_polls)
    wait_for_hosts(fabric, 0)
    theirs = fabric.opensm("-p", "3", host="host-2", files=slow_polls)
    theirs.wait_for_log("Entering STANDBY state")
    # A master hands over only to an SM that one of its sweeps has found.
    fabric.eventually(lambda: len(Operator(ours).json("status")["managers"]) == 2)
    stopped = time.monotonic()
    assert ours.stop() == 0
    assert "handing over" in ours.log()
    wait_for_hosts(fabric, stopped)


@pytest.mark.parametrize("words", [["probe"], ["start", "0"], ["start", "x"], ["stop"]])
def test_a_bad_hosts_command_is_refused(start_fabric, words):
    fabric = start_fabric(topogen.fat_tree_2(4), "weft-sim")
    with pytest.raises(ValueError, match="P_Key|hosts"):
        fabric.simulator.hosts(*words)
