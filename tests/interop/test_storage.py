"""Stored state on real disks that fail and hang."""

import os
import resource

import topogen
from harness.cluster import Cluster
from harness.control import Operator
from harness.paths import BIN
from harness.process import eventually


def test_a_drain_that_is_not_stored_says_so_and_is_stored_later(simulate):
    at = Operator(simulate("ft2:4")).wait_up()
    drains = at.daemon.folder / "simulated" / "weft-drains"
    drains.mkdir()
    done = at.call("drain", "spine-1")
    assert done.returncode == 3 and "Not stored" in done.stdout
    assert f"Storage  cannot write {drains}" in at.call("status").stdout
    drains.rmdir()
    eventually(lambda: at.json("status")["unstored"] == [])
    assert "switch 0x" in drains.read_text()


def test_a_limit_on_file_sizes_does_not_end_the_daemon(simulate):
    at = Operator(simulate("ft2:4")).wait_up()
    resource.prlimit(at.daemon.popen.pid, resource.RLIMIT_FSIZE, (0, 0))
    assert "File too large" in at.call("drain", "spine-1").stdout
    assert at.json("status")["subnet"] == "up"
    assert at.daemon.stop() == 0


def test_a_read_that_never_returns_does_not_keep_the_fabric_down(start_fabric, folder):
    fabric = start_fabric(topogen.fat_tree_2(4), "weft-sim")
    (folder / "hung").mkdir()
    os.mkfifo(folder / "hung" / "guid2lid")
    weftd = fabric.start(str(BIN / "weftd"), folder=folder / "hung")
    fabric.wait_routed()
    weftd.wait_for_log("guid2lid: cannot read: the disk does not answer")
    assert weftd.stop() == 0


def test_a_member_without_its_key_still_brings_the_fabric_up(start_fabric, folder):
    fabric = start_fabric(topogen.fat_tree_2(4), "weft-sim")
    options = Cluster(folder, 1).options(0).replace("sm0.key", "absent.key")
    weftd = fabric.weftd(files={"opensm.conf": options})
    fabric.wait_routed()
    weftd.wait_for_log("this SM replicates nothing")
    assert "absent.key" in weftd.log()


def test_a_missing_partition_file_does_not_open_what_opensm_has_closed(start_fabric):
    fabric = start_fabric(topogen.fat_tree_2(4))
    closed = {"parts": "Default=0x7fff : ALL=limited, SELF=full; a=0x10 : ALL_CAS=full;\n"}
    assert fabric.opensm("--once", "-P", "parts", files=closed).wait() == 0
    weftd = fabric.weftd("-P", "parts")
    assert weftd.wait() == 1 and "partitions were in force" in weftd.log()
    assert "0x7fff 0x8010" in fabric.run("smpquery", "-D", "pkeys", "0", host="host-3")
