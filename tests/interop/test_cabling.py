"""The inventory, expected cabling and exported topologies, judged by the programs that use them."""

import json
import os
import re
import shutil
import subprocess
import urllib.request
from collections import defaultdict
from pathlib import Path

import pytest

import topogen
from harness.cluster import Cluster
from harness.control import Operator, run_weft
from harness.process import eventually, free_port
from harness.slurm import start_slurm
from test_operator import in_browser, needs_browser

# rdma-core 49 or later, such as conda-forge's: the folder that holds its sbin.
CURRENT_RDMA_CORE = os.environ.get("WEFT_RDMA_CORE")


def needs(program):
    return pytest.mark.skipif(not shutil.which(program), reason=f"install {program}")


def exported(*words):
    done = run_weft("topology", *words)
    assert done.returncode == 0, done.stderr
    return done.stdout


def findings(*words):
    done = run_weft("cabling", "--json", *words)
    answer = json.loads(done.stdout)
    assert done.returncode == (1 if answer["findings"] else 0)
    return answer["findings"]


def drain_and_undrain(fabric, at, names, timeout):
    for name in names:
        assert at.json("plan", "--fail", name)["lost_hosts"] == []
        assert at.json("drain", name)["up"]
        links = at.json("status")["faults"]
        assert {link["state"] for link in links} == {"drained"}
        assert fabric.simulator.check()["ok"], name
        assert at.json("undrain", name)["up"]
    at.wait_up(timeout)
    assert fabric.simulator.check()["ok"] and not at.json("status")["degraded"]


def test_a_published_fabric_goes_by_the_names_that_its_operators_use(shared, start_fabric):
    fabric = start_fabric(shared / "fabrics/ndr-582.topo", "weft-sim")
    at = Operator(fabric.weftd()).wait_up()
    assert len(at.json("nodes", "a08-p1-dgx-04-c01")["nodes"]) == 4
    (leaf,) = at.json("nodes", "A09-P1-IBLEAF-04-04")["nodes"]
    assert (leaf["name"], leaf["tier"]) == ("MF0;A09-P1-IBLEAF-04-04:MQM9701/U1", 0)
    servers = at.json("servers", "a08-p1-dgx-04-c[01-03]")["servers"]
    assert [[port["rail"] for port in each["ports"]] for each in servers] == [[0, 1, 2, 3]] * 3
    assert at.json("path", "a08-p1-dgx-04-c01", "a08-p1-dgx-04-c02")["found"]
    assert "542 host ports, 40 aggregation nodes" in at.text("status")
    assert findings("--socket", at.daemon.socket) == []

    spines = [each["short_name"] for each in at.json("switches", "*SPINE*")["switches"]]
    page = at.text("status", "--html", "-").partition('"map":')[2]
    assert re.findall(r'"short_name":"([^"]*SPINE[^"]*)"', page) == sorted(spines)
    assert len(spines) == 9 and at.json("plan", "--fail", spines[0])["safe"]
    drain_and_undrain(fabric, at, spines, 60)


@pytest.mark.slow
def test_spines_and_cores_of_the_largest_published_fabric_drain(shared, start_fabric):
    fabric = start_fabric(shared / "fabrics/hdr-4341.topo", "weft-sim")
    at = Operator(fabric.weftd()).wait_up(300)
    names = [each["short_name"] for each in at.json("switches", "CSPINE*,CCORE*")["switches"]]
    drain_and_undrain(fabric, at, names[100::200], 300)


@pytest.mark.slow
@needs_browser
def test_the_page_has_every_short_name_in_order(shared, folder):
    capture = shared / "fabrics/ndr-582.topo"
    assert run_weft("plan", "--topology", capture, "--html", folder / "page.html").returncode == 0
    page = in_browser(folder / "page.html")
    names = sorted(set(re.findall(r"MF0;(.*?):", capture.read_text())))
    rows = [name for tier in ("LEAF", "SPINE") for name in names if tier in name]
    # Each is there twice: as its box's title, and as its label.
    assert [text for text in page.texts if text in names] == [n for n in rows for _ in range(2)]
    assert page.count("text", class_="upright") == 40


@needs("slurmctld")
def test_slurm_loads_the_tree_and_agrees_with_the_fabric(shared, folder):
    capture = shared / "fabrics/ndr-582.topo"
    leaves_of = defaultdict(set)
    for record in capture.read_text().split("\nSwitch")[1:]:
        leaf = re.search(r"MF0;(.*?):", record)[1]
        for name in re.findall(r'^\[\d+\]\t"H-.*# "(\S+) \S+" lid', record.split("\n\n")[0], re.M):
            leaves_of[name].add(leaf)
    del leaves_of["localhost"]
    (folder / "topology.conf").write_text(exported(capture, "--format", "slurm"))
    daemon, environment = start_slurm(folder, leaves_of, {"TopologyPlugin": "topology/tree"})

    def scontrol(*words):
        done = subprocess.run(["scontrol", *words], env=environment, capture_output=True, text=True)
        assert done.returncode == 0 and done.stdout, done.stderr
        return done.stdout

    try:
        shown = eventually(lambda: scontrol("show", "topology"), guard=daemon.check_alive)
        sockets = Path(f"/proc/{daemon.popen.pid}/net/tcp").read_text()
        port = re.search(r"SlurmctldPort=(\d+)", (folder / "slurm.conf").read_text())[1]
        assert set(re.findall(rf"(\w+):{int(port):04X} \S+ 0A", sockets)) == {"0100007F"}
        rows = [dict(word.split("=") for word in line.split()) for line in shown.splitlines()]
        groups = [(row, scontrol("show", "hostnames", row["Nodes"]).split()) for row in rows]
    finally:
        daemon.kill()
    assert not re.search(r"error.*(topology|switch)", daemon.output(), re.I), daemon.output()
    (everyone,) = [names for row, names in groups if row["Level"] == "1"]
    lowest = [(row["SwitchName"], names) for row, names in groups if row["Level"] == "0"]
    assert sorted(everyone) == sorted(n for _, names in lowest for n in names) == sorted(leaves_of)
    place = {name: switch for switch, names in lowest for name in names}
    # Two compute servers have one place exactly if they share a leaf.
    compute = [name for name in leaves_of if "dgx" in name]
    for a in compute:
        assert all((place[a] == place[b]) == bool(leaves_of[a] & leaves_of[b]) for b in compute), a


@needs("dot")
def test_graphviz_draws_every_switch_and_server_and_a_description_stays_text(folder):
    capture = folder / "fabric.topo"
    text = exported("ft2:4").replace('"leaf-1"', '"a"]; b [c="&lt;\\"')
    capture.write_text(re.sub(r"host-([67])", r"twin mlx5_\1", text))
    drawn = subprocess.check_output(
        ["dot", "-Tsvg"], input=exported(capture, "--format", "dot"), text=True
    )
    assert (drawn.count('class="node"'), drawn.count('class="edge"')) == (6 + 7, 8 + 7)
    assert ">twin<" in drawn and "a&quot;]; b [c=&quot;&amp;lt;\\x5c<" in drawn


@pytest.mark.parametrize("source", ["ft3:4", "fabrics/mixed-speeds.topo", "fabrics/qdr-144.topo"])
def test_ibsim_loads_the_export_and_each_tool_finds_it_again(source, request, start_fabric, folder):
    source = source if ":" in source else request.getfixturevalue("shared") / source
    fabric = start_fabric(exported(source))
    fabric.weftd()
    fabric.wait_up()
    (folder / "source").write_text(exported(source))
    for command in (
        ["ibnetdiscover"],
        ["ibnetdiscover", "-p"],
        ["iblinkinfo"],
        ["iblinkinfo", "-l"],
        ["iblinkinfo", "--switches-only"],
    ):
        (folder / "capture").write_text(fabric.run(*command))
        assert findings(source, "--expect", folder / "capture") == [], command
        # Real hosts have adapters of two ports, which only a GUID shows to be one.
        if "--switches-only" not in command or isinstance(source, str):
            assert findings(folder / "capture", "--expect", folder / "source") == [], command


def test_findings_reach_status_events_metrics_and_the_page(start_fabric, folder):
    fabric = start_fabric(exported("ft2:8"), "weft-sim")
    (folder / "site.topo").write_text(exported("ft2:8"))
    address = f"127.0.0.1:{free_port()}"
    options = f"expected_topology_file {folder}/site.topo\nmetrics_address {address}\n"
    at = Operator(fabric.weftd(files={"opensm.conf": options})).wait_up()
    assert "agrees with" in at.text("cabling")
    fabric.simulator.control("cable", "host-5", "1", "leaf-3", "2")
    fabric.simulator.control("cable", "host-13", "1", "leaf-1", "2")
    fabric.simulator.control("degrade", "leaf-2", "6", "4x", "SDR")
    fabric.simulator.control("kill", "spine-3")

    def kinds():
        return [
            each["kind"] for each in json.loads(at.call("cabling", "--json").stdout)["findings"]
        ]

    eventually(lambda: kinds() == ["missing", "swapped", "slow"])
    status = at.wait_up().text("status", "--html", "page.html")
    assert "1 switch is lost" in status and "exchange the plugs at leaf-3/2 and leaf-1/2" in status
    assert (status.count("spine-3"), status.count("leaf-2/6")) == (1, 1)
    at.daemon.wait_for_log("host-5/1 and host-13/1 are swapped")
    at.daemon.wait_for_log("runs at 10 Gb/s (4xSDR)")
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    metrics = opener.open(f"http://{address}/metrics").read().decode()
    for name in ("degraded", "lost_switches", 'cabling_findings{kind="slow"}'):
        assert f"\nweft_{name} 1\n" in metrics
    page = (at.daemon.folder / "page.html").read_text()
    assert page.count('"state":"miscabled"') == 2 and page.count('"state":"slow"') == 1
    assert "weft topology >" in at.call("cabling", "--accept").stderr


def test_a_malformed_cabling_file_gets_its_line_and_stops_nothing(simulate):
    files = {
        "opensm.conf": "expected_topology_file plan.csv\n",
        "plan.csv": "#StartDevice,StartPort,EndDevice,EndPort\nleaf-0,Port 300,spine-0,Port 1\n",
    }
    at = Operator(simulate("ft2:4", files=files)).wait_up()
    at.daemon.wait_for_log("plan.csv:2:13:")
    assert at.json("reload")["accepted"] and at.call("cabling").returncode == 2
    refused = at.call("cabling", "--expect", "plan.csv")
    assert refused.returncode == 2 and re.search("plan.csv:2:.*from 1 to 254", refused.stderr)


def test_a_replaced_host_is_named_with_the_partition_that_it_has_lost(simulate, folder):
    old = exported("ft2:4")
    (guid,) = re.findall(r'\((\w+)\)\t"S-.*\n\n.*\n.*\n.*\n.*\nCa.*"host-4"', old)
    (folder / "old.topo").write_text(old)
    (folder / "new.topo").write_text(re.sub(guid[:-1] + "([0-9a-f])", r"abcdef12345678\1", old))
    files = {
        "opensm.conf": f"expected_topology_file {folder}/old.topo\n"
        "partition_config_file partitions.conf\n",
        "partitions.conf": f"Default=0x7fff : ALL=full;\nblue=0x10 : 0x{guid}=full;\n",
    }
    at = Operator(simulate(folder / "new.topo", files=files)).wait_up()
    at.daemon.wait_for_log("which was in partition blue")
    assert '"host-3"' in at.text("cabling", status=1)


@pytest.mark.parametrize("simulator", ["ibsim", "weft-sim"])
def test_infiniband_diags_see_a_port_disabled_and_enabled(simulator, start_fabric):
    fabric = start_fabric(topogen.fat_tree_2(4), simulator)
    at = Operator(fabric.weftd()).wait_up()
    lid = at.json("port", "leaf-0/4")["lid"]
    disabled = at.call("disable", "leaf-0/4", "--reason", "symbol errors")
    assert disabled.stdout.startswith("Disabled leaf-0/4.\n")
    assert fabric.smpquery("portinfo", lid, 4)["PhysLinkState"] == "Disabled"
    status = at.call("status")
    assert re.search(r"Disabled leaf-0/4, by \S+ since \S+: symbol errors", status.stdout)
    assert json.loads(at.call("enable", "leaf-0/4", "--json").stdout)["done"]
    assert fabric.smpquery("portinfo", lid, 4)["PhysLinkState"] != "Disabled"
    # As with ibportstate, ibsim goes on showing the link as up, and never passes an SMP again.
    if simulator != "ibsim":
        assert (disabled.returncode, status.returncode) == (0, 0)
        fabric.eventually(lambda: fabric.smpquery("portinfo", lid, 4)["LinkState"] == "Active")


def test_routes_taken_over_from_opensm_are_adopted_until_a_reroute(start_fabric):
    fabric = start_fabric(topogen.fat_tree_2(8), "weft-sim")
    opensm = fabric.opensm("-R", "updn")
    fabric.wait_routed()
    opensm.kill()
    at = Operator(fabric.weftd()).wait_up()
    theirs = fabric.run("dump_fts", "--no_dests")
    assert "adopted" in at.text("status") and at.json("plan", "--reroute")["routes"]["entries"] > 0
    assert at.json("reroute")["up"] and not at.json("status")["routes_adopted"]
    assert fabric.run("dump_fts", "--no_dests") != theirs and fabric.wait_routed()


def test_a_killed_member_is_lost_and_its_successor_has_the_notes_and_the_cabling(start_fabric):
    fabric = start_fabric(exported("ft2:4"), "weft-sim")
    cluster = Cluster(fabric.folder, 2)
    first, second = (
        Operator(fabric.weftd(host=f"host-{2 * at}", files={"opensm.conf": cluster.options(at)}))
        for at in (0, 1)
    )
    eventually(lambda: first.json("status")["role"] == "master")
    eventually(lambda: second.json("status")["managers"][0]["lag_seconds"] == 0)
    first.wait_up().text("cabling", "--accept")
    first.text("drain", "spine-1", "--reason", "fan", "--owner", "ann")
    eventually(lambda: first.json("status")["managers"][1]["lag_seconds"] == 0)
    takeover = second.json("plan", "--takeover")["takeover"]
    assert takeover == {"settings": [], "has_state": True, "differences": []}

    fabric.managers.remove(first.daemon)
    first.daemon.kill()
    status = second.wait_up().json("status")
    assert (status["drains"][0]["owner"], status["cabling"]["basis"]) == ("ann", "accepted")
    eventually(lambda: re.search(r" lost +\d+ +sm0", second.text("status")))


def test_an_xdr_fabric_runs_at_800_gbps(start_fabric):
    fabric = start_fabric(exported("ft2:4").replace("4xEDR", "4xXDR"), "weft-sim")
    at = Operator(fabric.weftd()).wait_up()
    assert {link["gbps"] for link in at.json("links")["links"]} == {800}
    assert not at.json("status")["degraded"]
    at.daemon.wait_for_log("does not support a fabric with several planes")
    if not CURRENT_RDMA_CORE:
        pytest.skip("WEFT_RDMA_CORE does not name a current rdma-core")
    tools = Path(CURRENT_RDMA_CORE) / "sbin"
    capture = fabric.run(str(tools / "ibnetdiscover"))
    assert re.findall(r" (\d+x\w+)$", capture, re.M) == ["4xXDR"] * 32
    path = at.json("path", "host-1", "host-7")
    ends = [str(path[end]["lid"]) for end in ("source", "destination")]
    record = fabric.run(str(tools / "saquery"), "-p", "--slid", ends[0], "--dlid", ends[1])
    # Exactly the code 23, which is 800 Gb/s.
    assert re.search(r"rate\.+0x97", record), record
    (fabric.folder / "links").write_text(fabric.run(str(tools / "iblinkinfo")))
    assert exported(fabric.folder / "links").count("4xXDR") == 32
