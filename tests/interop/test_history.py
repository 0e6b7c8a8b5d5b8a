"""The history of a real daemon: through restarts, crashes and faults of its disk."""

import getpass
import json
import os
import resource
import sqlite3
import time
from contextlib import closing

import pytest

import topogen
from harness.control import Operator, run_weft
from harness.fabric import parse_fields
from harness.mounts import UNSHARE, with_mounts
from harness.paths import BIN
from harness.process import eventually

HISTORY = "weft-history.db"


@pytest.fixture
def fabric(start_fabric):
    return start_fabric(topogen.fat_tree_2(4), "weft-sim")


def restart(fabric, at, files=None):
    daemon = fabric.start(str(BIN / "weftd"), folder=at.daemon.folder, files=files)
    return Operator(daemon).wait_up()


def events(at, *words):
    return at.json("history", *words)["events"]


def names(at, *words):
    return [event["event"] for event in events(at, *words)]


def tapped(at, *words):
    return [
        json.loads(line) for line in at.text("tap", "--no-follow", "--json", *words).splitlines()
    ]


def changes(at, since):
    done = at.call("diff", "--json", "--since", since)
    rows = json.loads(done.stdout)["changes"]
    assert done.returncode == (1 if rows else 0)
    return {(row["kind"], row["change"]): row for row in rows}


def settled(at):
    """The time of a state that the history has."""
    at.wait_recorded()
    return at.json("status")["time"]


def test_history_is_whole_after_a_kill_and_the_tap_resumes(fabric):
    at = Operator(fabric.weftd()).wait_up()
    first = eventually(lambda: tapped(at, "--history", "4096"))
    fabric.unlink("leaf-1", 3)
    at.daemon.wait_for_log("link down")
    at.wait_up()
    seen = tapped(at, "--history", "4096")
    time.sleep(1)  # What is promised. Asking the history would hasten its writing.
    at.daemon.kill()

    path = at.daemon.folder / HISTORY
    done = run_weft("history", "--file", path, "--json", "--severity", "debug", "--limit", "9999")
    stored = sorted(json.loads(done.stdout)["events"], key=lambda event: event["position"])
    assert stored[: len(seen)] == seen and path.stat().st_mode & 0o77 == 0
    with closing(sqlite3.connect(path)) as database:
        assert database.execute("PRAGMA integrity_check").fetchall() == [("ok",)]

    at = restart(fabric, at)
    eventually(lambda: names(at).count("started") == 2)
    assert names(at, "leaf-1/3") == ["link_down"]
    resumed = tapped(at, "--after", str(first[-1]["position"]))
    assert resumed[: len(stored) - len(first)] == stored[len(first) :]
    later = resumed[len(stored) - len(first) :]
    assert [event["sequence"] for event in later] == list(range(1, len(later) + 1))

    live = at.tap("--json", "--after", str(first[-1]["position"]), "--node", "leaf-1")
    eventually(lambda: "link_down" in live.output())
    fabric.relink("leaf-1", 3)
    eventually(lambda: "link_up" in live.output())
    told = [json.loads(line) for line in live.output().splitlines()]
    assert [each["event"] for each in told if each["topic"] == "links"] == ["link_down", "link_up"]


def test_a_tap_resumes_over_more_events_than_one_answer_has(simulate):
    at = Operator(simulate("ft2:4")).wait_up()
    eventually(lambda: "subnet_up" in names(at))
    client = at.connect()
    while client.ask("history", severity="debug", limit=1)["events"][0]["sequence"] < 4500:
        for _ in range(40):
            client.ask("sweep")
            client.ask("reload")
    assert "resume_after" in client.ask("tap", after=0)
    numbers = [event["sequence"] for event in tapped(at, "--after", "0")]
    assert len(numbers) >= 4500 and numbers == list(range(1, len(numbers) + 1))


def test_diff_tells_what_has_changed_and_who_changed_it_also_while_weftd_was_down(fabric):
    at = Operator(fabric.weftd()).wait_up()
    since = settled(at)
    assert changes(at, since) == {}
    at.text("drain", "spine-1", "--reason", "new fans")
    at.daemon.reload({"opensm.conf": "sweep_interval 7\nsa_key 0x5ec4e7\n"})
    at.daemon.wait_for_log(f"user {getpass.getuser()} has changed the configuration")
    found = changes(at, since)
    assert found["option", "added"]["text"] == "sweep_interval: 10 -> 7"
    assert found["option", "added"]["user"] == getpass.getuser()
    assert "new fans" in found["drain", "added"]["text"]
    assert events(at, "spine-1")[0]["fields"]["command"] == "drain"

    since = settled(at)
    assert at.daemon.stop() == 0
    fabric.unlink("host-5")
    fabric.simulator.control("degrade", "leaf-1", "3", "1x", "SDR")
    at = restart(fabric, at, {"opensm.conf": "sa_key 0x5ec4e7\n"})
    found = changes(at, since)
    assert len(found) == 4 and found["host", "removed"]["places"][0]["name"] == "host-5"
    assert found["link", "changed"]["after"] == "1xSDR" and ("link", "removed") in found
    assert (found["option", "removed"]["after"], found["option", "removed"]["user"]) == ("10", None)
    assert "host-5: gone" in at.text("diff", "host-5", status=1)
    assert names(at).count("stopping") == 1
    assert at.daemon.stop() == 0
    assert b"5ec4e7" not in (at.daemon.folder / HISTORY).read_bytes()


@pytest.mark.parametrize("offset", [0, 16384])
def test_a_corrupt_history_is_set_aside(fabric, offset):
    at = Operator(fabric.weftd()).wait_up()
    assert at.daemon.stop() == 0
    path = at.daemon.folder / HISTORY
    damaged = path.read_bytes()[:offset].ljust(path.stat().st_size, b"\xa5")
    path.write_bytes(damaged)
    at = restart(fabric, at)
    at.daemon.wait_for_log("the history is damaged")
    assert names(at).count("started") == 1
    assert path.with_name(HISTORY + ".rejected").read_bytes() == damaged


def test_a_history_that_is_deleted_begins_anew(simulate):
    at = Operator(simulate("ft2:4")).wait_up()
    eventually(lambda: "subnet_up" in names(at))
    path = at.daemon.folder / "simulated" / HISTORY
    assert "another process is using it" in run_weft("history", "--file", path).stderr
    path.unlink()
    at.text("drain", "spine-1")
    eventually(lambda: names(at, "--topic", "daemon") == ["command"])


def after_failed_writes(simulate):
    """A daemon whose disk failed during two commands, and has just recovered."""
    at = Operator(simulate("ft2:4")).wait_up()
    eventually(lambda: "subnet_up" in names(at))
    resource.prlimit(at.daemon.pid, resource.RLIMIT_FSIZE, (0, resource.RLIM_INFINITY))
    at.text("reroute")
    eventually(lambda: HISTORY in str(at.json("status")["unstored"]))
    at.text("sweep")
    resource.prlimit(at.daemon.pid, resource.RLIMIT_FSIZE, (resource.RLIM_INFINITY,) * 2)
    return at


def test_events_wait_while_the_history_cannot_be_written(simulate):
    at = after_failed_writes(simulate)
    eventually(lambda: at.json("status")["unstored"] == [])
    eventually(lambda: names(at).count("command") >= 2)
    given = [each["fields"] for each in events(at) if each["event"] == "command"]
    assert [each["command"] for each in given] == ["reroute", "sweep"]


def test_events_that_wait_for_the_disk_are_stored_at_a_stop(simulate):
    at = after_failed_writes(simulate)
    assert at.daemon.stop() == 0
    stored = run_weft("history", "--file", at.daemon.folder / "simulated" / HISTORY, "--json")
    told = [each["event"] for each in json.loads(stored.stdout)["events"]]
    assert told.count("command") == 2 and "stopping" in told


def test_a_full_disk_costs_only_history(fabric, folder):
    with_mounts({}, [])
    (folder / "small").mkdir()
    script = 'mount -t tmpfs -o size=200k none "$OSM_CACHE_DIR" && exec "$@"'
    wrapper = folder / "weftd-on-small-disk"
    words = " ".join(UNSHARE)
    wrapper.write_text(f"#!/bin/sh\nexec {words} sh -c '{script}' sh {BIN}/weftd \"$@\"\n")
    wrapper.chmod(0o755)
    small = {"OSM_CACHE_DIR": str(folder / "small")}
    daemon = fabric.start(str(wrapper), "--control-socket", "weft.sock", environment=small)
    fabric.wait_routed()
    at = Operator(daemon)
    eventually(lambda: "disk is full" in str(at.json("status")["unstored"]))
    assert at.json("history", status=2)["code"] == "no_history"
    fabric.unlink("leaf-1", 3)
    fabric.wait_routed()
    assert daemon.stop() == 0


@pytest.mark.slow
def test_a_disk_that_hangs_costs_only_history(fabric, folder):
    (folder / "hung").mkdir()
    os.mkfifo(folder / "hung" / "weft-owner")
    at = Operator(fabric.start(str(BIN / "weftd"), folder=folder / "hung"))
    fabric.wait_routed()
    assert "the disk does not answer" in at.json("history", status=2)["error"]
    eventually(lambda: HISTORY in str(at.json("status")["unstored"]), 60)
    assert at.daemon.stop() == 0


def test_counters_follow_perfquery_through_clears_and_a_restart(fabric):
    at = Operator(fabric.weftd("--perfmgr")).wait_up()
    lid = str(at.json("port", "leaf-1/0")["lid"])

    def count(counter, amount):
        fabric.simulator.control("increment", "leaf-1", "3", counter, str(amount))
        at.store_poll()

    at.call("health", "--poll")
    count("SymbolErrorCounter", 70)
    count("PortXmitData", 1 << 30)
    assert parse_fields(fabric.run("perfquery", "-r", lid, "3"))["SymbolErrorCounter"] == "70"
    count("SymbolErrorCounter", 5)
    assert at.daemon.stop() == 0

    at = restart(fabric, at)
    total = at.json("counters", "leaf-1/3", "--since", "1d")["total"]
    assert total["counters"] == {"SymbolErrorCounter": 75, "PortXmitData": 1 << 30}
    (worst,) = at.json("top", "--by", "errors", "--since", "1h")["ports"]
    assert (worst["port"]["name"], worst["peer"]["name"]) == ("leaf-1", "spine-0")
    assert "SymbolErrorCounter 70" in at.text("counters", "leaf-1/3")
    assert "leaf-1/3  spine-0/2" in at.text("top", "leaf-*", "--since", "1h")


def test_without_a_history_the_tap_still_resumes_within_a_run(simulate):
    at = Operator(simulate("ft2:4", files={"opensm.conf": "history_max_size 0\n"})).wait_up()
    assert "history_max_size is 0" in at.call("history").stderr
    eventually(lambda: len(tapped(at, "--history", "4096")) >= 2)
    first, second = tapped(at, "--history", "4096")[:2]
    assert tapped(at, "--after", str(first["position"]))[0] == second
    assert "lacks some events" in at.call("tap", "--no-follow", "--after", "1").stderr
    assert not list(at.daemon.folder.rglob(HISTORY))
