"""The event tap, the control protocol, captures and metrics."""

import grp
import json
import os
import re
import shutil
import socket
import stat
import subprocess
import urllib.error
import urllib.request

import pytest

import topogen
from harness.cluster import Cluster
from harness.control import WEFT, Operator
from harness.paths import BIN, ROOT
from harness.process import eventually


def events_of(tap):
    return [json.loads(line) for line in tap.output().splitlines(True) if line.endswith("\n")]


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


def scrape(port, path="/metrics"):
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    return direct.open(f"http://127.0.0.1:{port}{path}", timeout=30).read().decode()


def metrics_of(port):
    lines = [line.rsplit(" ", 1) for line in scrape(port).splitlines() if line[0] != "#"]
    return {name: float(value) for name, value in lines}


def test_a_pulled_cable_appears_with_both_ends_and_then_its_repair(start_fabric):
    fabric = start_fabric(topogen.fat_tree_2(4))
    at = Operator(fabric.weftd()).wait_up()
    link = next(x for x in at.json("links", "leaf-2")["links"] if "spine" in x["peer"]["name"])
    # Events reach the tap after the status has changed, and the first sweep's are not in the story.
    eventually(lambda: "SUBNET UP" in at.text("tap", "--no-follow"))
    tap = at.tap("--json", "--history", "1")
    watchers = at.start(ROOT / "examples/tap/link_watch.py"), at.start(BIN / "link_watch")
    eventually(lambda: len(events_of(tap)) > 0 and "up with 16 links" in watchers[1].output())

    def story():
        telling = {"link_down", "link_up", "routes_installed", "subnet_up"}
        return [event for event in events_of(tap)[1:] if event["event"] in telling]

    fabric.unlink("leaf-2", link["port"]["port"])
    down, repair, up = eventually(lambda: len(story()) >= 3 and story()[:3])
    assert (down["event"], down["topic"], down["source"]) == ("link_down", "links", "discovery")
    assert sorted(down["fields"].values(), key=str) == [link["port"], link["peer"]]
    assert repair["fields"]["origin"] == "repaired" and repair["fields"]["blocks"] > 0
    assert up["event"] == "subnet_up" and up["generation"] == down["generation"] > 1
    fabric.wait_routed()
    assert [fault["state"] for fault in at.json("status")["faults"]] == ["down"]

    fabric.relink("leaf-2", link["port"]["port"])
    eventually(lambda: "link_up" in [event["event"] for event in story()])
    eventually(lambda: at.json("links", "--faults")["links"] == [])
    of_leaf = at.text("tap", "--no-follow", "--node", "leaf-2", "--topic", "links")
    assert re.findall(r"link (down|up): ", of_leaf) == ["down", "up"]
    assert at.text("tap", "--no-follow", "--node", "leaf-1", "--topic", "links") == ""

    # The script may not even have connected yet.
    eventually(lambda: "link_up" in watchers[0].output())
    assert at.daemon.stop() == 0
    assert not at.daemon.socket.exists()
    assert (tap.wait(), watchers[0].wait(), watchers[1].wait()) == (2, 0, 0)
    *events, ending = [json.loads(line) for line in tap.output().splitlines()[:-1]]
    numbers = [event["sequence"] for event in events]
    assert numbers == list(range(numbers[0], numbers[-1] + 1))
    assert "stopping" in [event["event"] for event in events] and ending["code"] == "unreachable"
    end = f"leaf-2/{link['port']['port']}"
    assert re.search(f"link_down.*{end}.*\n.*link_up.*{end}", watchers[0].output())
    assert re.search(f"{end}.* is down; count: 1\nup with 15 links", watchers[1].output())


def test_tshark_decodes_a_capture_that_holds_no_key(start_fabric):
    keys = {"m_key": "1122334455667788", "sm_key": "2122232425262728", "sa_key": "3132333435363738"}
    fabric = start_fabric(topogen.fat_tree_2(4), "weft-sim")
    options = "".join(f"{name} 0x{key}\n" for name, key in keys.items())
    at = Operator(fabric.weftd(files={"opensm.conf": options})).wait_up()
    capture = at.daemon.folder / "mads.pcap"
    tap = at.tap("--pcap", capture)
    of_host = at.tap("--topic", "mads", "--node", "host-5", "--json")
    eventually(lambda: at.text("sweep", "--full") and capture.exists() and of_host.output() != "")
    at.text("sweep", "--full")
    fabric.saquery("PathRecord", "--slid", 2, "--dlid", 3, "--smkey", "0x" + keys["sa_key"])
    fabric.run("sminfo", "-y", "0x" + keys["m_key"], "-a", "1", "1", host="host-3")
    command = ["tshark", "-n", "-r", capture, "-T", "fields", "-e", "_ws.col.Info"]
    command += ["-e", "_ws.malformed", "-e", "infiniband.pathrecord.dlid"]
    # A daemon that stops does not wait for a subscriber that lags.
    eventually(lambda: b"GetResp(SMInfo)" in subprocess.run(command, capture_output=True).stdout)
    at.daemon.stop()
    assert (tap.wait(), of_host.wait()) == (2, 2)

    rows = subprocess.check_output(command, text=True).splitlines()
    for kind in ("SubnGet(PortInfo)", "SubnGetResp(NodeInfo)", "SubnGetResp(SMInfo)"):
        assert any(kind in row for row in rows), kind
    assert any("Resp(PathRecord)" in row and row.endswith("0x0003") for row in rows)
    assert all(row.split("\t")[1] == "" for row in rows)
    for key in keys.values():
        assert bytes.fromhex(key) not in capture.read_bytes() and key not in of_host.output()
    assert set(re.findall(r'"name":"(.*?)"', of_host.output())) == {"host-5"}


def test_messages_between_actors_are_shown_by_type(simulate):
    at = Operator(simulate("ft2:4")).wait_up()
    tap = at.connect()
    assert tap.ask("tap", topics=["messages"])["topics"] == ["messages"]
    at.text("sweep")
    while (fields := tap.read()["fields"])["type"] != "Discover":
        assert set(fields) == {"from", "to", "type"}
    assert (fields["from"], fields["to"]) == ("sweep", "discovery")


def test_a_stopped_subscriber_loses_events_and_is_told_how_many(simulate):
    port = free_port()
    at = Operator(simulate("ft3:12", "--metrics", str(port))).wait_up()
    stopped = at.connect()
    stopped.ask("tap", topics=["mads"])
    while metrics_of(port)["weft_tap_lost_events_total"] == 0:
        at.text("sweep", "--full")
    last = 0
    while "lost" not in (line := stopped.read()):
        last = line["sequence"]
    assert stopped.read()["sequence"] == last + line["lost"] + 1
    stopped.close()
    eventually(lambda: metrics_of(port)["weft_tap_subscribers"] == 0)


def test_bad_requests_are_refused_and_the_connection_goes_on(simulate):
    at = Operator(simulate("ft2:4")).wait_up()
    client = at.connect()
    for line in (b"", b"status", b"[]", b'{"version":1}', b'{"\xff":1}', b"[" * 9999):
        assert client.send(line)["code"] == "bad_request", line
    assert client.send(b'{"version":2,"command":"status"}')["code"] == "bad_version"
    assert "did you mean status" in client.ask("stauts")["error"]
    assert "did you mean faults" in client.ask("links", fault=True)["error"]
    assert "did you mean links" in client.ask("tap", topics=["link"])["error"]
    assert client.ask("tap", history=10**6)["code"] == "bad_request"
    assert client.ask("path", source="host-1", destination=5)["code"] == "bad_request"
    assert client.ask("port", port="leaf-0/99")["code"] == "bad_name"
    assert client.ask("status")["role"] == "master"
    assert client.ask("nodes", node="x" * 66000)["code"] == "too_large"
    client.close()

    half_closed = at.connect()
    half_closed.socket.sendall(b'{"version":1,"command":"tap","topics":"config"}')
    half_closed.socket.shutdown(socket.SHUT_WR)
    assert half_closed.read()["topics"] == ["config"]
    at.text("reload")
    assert half_closed.read()["event"] == "reloaded"

    crowd = [at.connect() for _ in range(127)]
    assert crowd[-1].ask("status")["role"] == "master"
    assert at.json("status", status=2)["code"] == "busy"
    crowd.pop().close()
    eventually(lambda: at.text("status"))


def test_the_socket_is_private_and_belongs_to_one_daemon(simulate, folder):
    first = Operator(simulate("ft2:4")).wait_up()
    path = first.daemon.socket
    assert stat.S_IMODE(path.stat().st_mode) == 0o600
    rival = simulate("ft2:4", "--control-socket", str(path))
    assert rival.wait() == 1 and "another daemon is using it" in rival.output()

    # The default socket is not worth failing for.
    without = simulate("ft2:4", environment={"OSM_CACHE_DIR": str(path.parent)})
    without.wait_for_log("SUBNET UP")
    without.wait_for_log("weft cannot reach this daemon")
    assert without.stop() == 0 and path.exists()

    first.daemon.kill()
    group = grp.getgrgid(os.getgid()).gr_name
    heir = simulate("ft2:6", "--control-socket", str(path), "--control-group", group)
    heir.wait_for_log("SUBNET UP")
    assert first.json("status")["fabric"]["hosts"] == 18
    assert stat.S_IMODE(path.stat().st_mode) == 0o660

    (folder / "file").write_text("precious")
    mistaken = simulate("ft2:4", "--control-socket", str(folder / "file"))
    mistaken.wait_for_log("a file that is no socket")
    mistaken.wait_for_log("SUBNET UP")
    assert (folder / "file").read_text() == "precious"


@pytest.mark.skipif(os.getuid() != 0, reason="only root can run weft as another user")
def test_the_group_may_look_and_others_may_not(simulate, folder):
    at = Operator(simulate("ft2:4", "--control-group", "54321")).wait_up()
    folder.chmod(0o755)
    program = shutil.copy(WEFT, folder)

    def code(command, group):
        words = [program, command, "--json", "--socket", at.daemon.socket]
        done = subprocess.run(words, user=54321, group=group, extra_groups=[], capture_output=True)
        return json.loads(done.stdout).get("code")

    assert code("status", 54321) is None
    assert code("sweep", 54321) == "forbidden"
    assert code("status", 54322) == "unreachable"

    os.setresgid(54321, 54321, 0), os.seteuid(54321)
    try:
        guest = at.connect()
    finally:
        os.seteuid(0), os.setresgid(0, 0, 0)
    assert any(guest.ask("port", port="host-1").get("code") == "busy" for _ in range(10_000))
    assert at.json("status")["subnet"] == "up"


def test_metrics_count_what_happens(start_fabric):
    fabric = start_fabric(topogen.fat_tree_2(4))
    port = free_port()
    at = Operator(fabric.weftd("--metrics", str(port))).wait_up()
    fabric.saquery("PathRecord", "--slid", 2, "--dlid", 3)
    fabric.unlink("host-5")
    eventually(lambda: metrics_of(port)['weft_links{state="down"}'] == 1)
    eventually(lambda: metrics_of(port)['weft_events_total{topic="links",event="link_down"}'] > 0)
    at.wait_up()
    hosts = at.connect().ask("status", map=True)["map"]["hosts"]
    assert [host["name"] for host in hosts if host["state"] == "down"] == ["host-5"]
    metrics = metrics_of(port)
    assert metrics['weft_links{state="active"}'] == 15 and metrics["weft_hosts"] == 7
    assert metrics['weft_role{role="master"}'] == metrics["weft_subnet_up"] == 1
    assert metrics["weft_sa_latency_seconds_count"] == metrics["weft_sa_requests_total"] >= 1
    assert metrics["weft_smps_sent_total"] > metrics['weft_sweep_stage_smps_total{stage="routing"}']
    assert metrics['weft_events_total{topic="links",event="link_down"}'] == 1
    with pytest.raises(urllib.error.HTTPError, match="404"):
        scrape(port, "/")
    with open("/proc/net/tcp") as sockets:
        assert re.findall(rf"(\w+):{port:04X} 0+:0+ 0A", sockets.read()) == ["0100007F"]


def test_a_cluster_shows_roles_and_lag_and_hands_over(start_fabric, folder):
    fabric = start_fabric(topogen.fat_tree_2(4), "weft-sim")
    cluster, port = Cluster(folder, 2), free_port()
    first = fabric.weftd("--metrics", str(port), files={"opensm.conf": cluster.options(0)})
    master = Operator(first).wait_up()
    standby = Operator(fabric.weftd(host="host-4", files={"opensm.conf": cluster.options(1)}))

    def members():
        managers = master.json("status")["managers"]
        return [(each["member"], each["role"], each["lag_seconds"]) for each in managers]

    eventually(lambda: members()[1:] == [("sm1", "standby", 0)])
    assert re.search(r"host-4/1 .* standby +8 +sm1 +\d\.\d+ s", master.text("status"))
    assert 'weft_replication_lag_seconds{member="sm1"' in scrape(port)
    assert standby.json("drain", "spine-0", status=2)["code"] == "not_master"

    master.text("drain", "spine-0")
    assert master.json("handover")["successor"] == standby.json("port", "host-4")["port_guid"]
    assert standby.wait_up().json("status")["drains"][0]["node"]["name"] == "spine-0"
    assert metrics_of(port)['weft_role{role="master"}'] == 0
    assert "not the master" in master.text("handover", status=1)
    master.text("handover", "--undo")
    master.wait_up()


def test_a_metrics_address_that_cannot_be_used_is_a_warning(simulate):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        for address in ("70000", "127.0.0.1:", str(taken.getsockname()[1])):
            daemon = simulate("ft2:4", "--metrics", address)
            daemon.wait_for_log("cannot serve metrics")
            daemon.wait_for_log("SUBNET UP")


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("promtool"), reason="install prometheus, for its promtool")
def test_promtool_accepts_the_metrics(simulate):
    port = free_port()
    Operator(simulate("ft2:4", "--metrics", str(port))).wait_up()
    subprocess.run(["promtool", "check", "metrics"], input=scrape(port), text=True, check=True)
