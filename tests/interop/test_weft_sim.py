"""weft-sim under the real InfiniBand tools, and its own commands."""

import re
import signal
import subprocess
from pathlib import Path

import pytest

import observe
import topogen
from harness.paths import BIN, CONFORMANCE
from harness.process import PATIENCE
from harness.survey import Survey
from harness.weft_sim import PROGRAM

MANAGERS = {"opensm": ["opensm", "-d2"], "weftd": [str(BIN / "weftd")]}
STALL_COUNTS = {"opensm.conf": "vl_stall_count 5\nleaf_vl_stall_count 3\n"}
each_manager = pytest.mark.parametrize("manager", MANAGERS)


def weft_sim(*words, cwd=None):
    command = [PROGRAM, *map(str, words)]
    return subprocess.run(command, capture_output=True, text=True, timeout=PATIENCE, cwd=cwd)


def check_tools(fabric, manager, nodes):
    """Brings the fabric up with QoS, and has saquery, smpquery and osmtest judge it."""
    fabric.start(*MANAGERS[manager], "-Q", files=STALL_COUNTS)
    survey = fabric.wait_routed()
    assert len(survey.nodes) == nodes
    host = f"{survey.hosts[-1].node.guid:#x}"

    records = fabric.eventually(lambda: fabric.saquery("NR", host=host))
    assert {int(record["port_guid"], 16): int(record["lid"]) for record in records} == survey.lids()

    leaf = survey.hosts[0].peer.node
    counts = {
        (port.peer.node.kind, fabric.smpquery("portinfo", port.lid, port.number)["VLStallCount"])
        for port in leaf.ports.values()
        if port.peer
    }
    assert counts == {("Switch", "5"), ("Ca", "3")}

    for flow in ("c", "a"):
        done = fabric.call("osmtest", "-f", flow, host=host, timeout=240)
        assert done.returncode == 0 and re.search(r'TEST ".*" PASS', done.stdout), done.stdout


@each_manager
def test_the_tools_pass_on_a_published_fabric(start_fabric, shared, manager):
    check_tools(start_fabric(shared / "fabrics/qdr-144.topo", "weft-sim"), manager, 152)


@each_manager
def test_the_tools_pass_on_a_generated_fabric(start_fabric, manager):
    check_tools(start_fabric(topogen.fat_tree_2(6), "weft-sim"), manager, 27)


@each_manager
@pytest.mark.parametrize(
    "scenario",
    [
        pytest.param(path, id=path.name, marks=[] if path.name[:2] == "01" else pytest.mark.slow)
        for path in sorted(CONFORMANCE.iterdir())
    ],
)
def test_the_read_back_is_what_opensm_gives_on_ibsim(start_fabric, scenario, manager):
    observe.check(scenario, start_fabric(scenario / "fabric.topo", "weft-sim"), MANAGERS[manager])


def cabling(text):
    ports = (port for node in Survey(text).nodes.values() for port in node.ports.values())
    return {(port.node.guid, str(port), port.lid, str(port.peer)) for port in ports}


@pytest.mark.parametrize("name", ["qdr-144", "ndr-582", "mixed-speeds", "self-cabled"])
def test_ibnetdiscover_gives_a_published_file_back(start_fabric, shared, name):
    def rates(text):
        return sorted(re.findall(r"^\[.* (\d+x[A-Z]+\d*)", text, re.M))

    path = shared / "fabrics" / f"{name}.topo"
    found = start_fabric(path, "weft-sim").run("ibnetdiscover")
    assert cabling(found) == cabling(path.read_text())
    assert rates(found) == rates(path.read_text())


def test_a_topology_captured_from_a_terminal_comes_up(start_fabric, folder):
    clean = start_fabric(topogen.fat_tree_2(4), "weft-sim").run("ibnetdiscover")
    body = clean.replace("\t", "").replace("lid 0", "lid 65535")
    capture = f"Last login: Fri May  3\n[root@head ~]# ibnetdiscover\n{body}[root@head ~]# "
    (folder / "capture.txt").write_bytes(capture.replace("\n", "\r\n").encode())
    fabric = start_fabric(folder / "capture.txt", "weft-sim")
    assert cabling(fabric.run("ibnetdiscover")) == cabling(clean)
    assert fabric.weftd("--once").wait() == 0
    assert len(fabric.wait_routed().hosts) == 8


@pytest.mark.parametrize(
    "old, new, message",
    [
        ('Switch\t4 "leaf-1"', 'Swich\t4 "leaf-1"', '"Swich" is not a kind of node'),
        ('"leaf-0"[1]', '"leaf-9"[1]', 'no node is named "leaf-9"'),
        ('"leaf-0"[2]', '"leaf-0"[77]', "has 4 ports, so no port 77"),
        ("4xEDR", "4xERD", '"ERD" is not a link speed'),
    ],
)
def test_a_malformed_topology_gets_file_line_and_cause(folder, old, new, message):
    text = str(topogen.fat_tree_2(4))
    (folder / "bad.topo").write_text(text.replace(old, new, 1))
    done = weft_sim("serve", "bad.topo", "--socket", "s", cwd=folder)
    line = text[: text.index(old)].count("\n") + 1
    assert done.returncode == 2 and not (folder / "s").exists()
    assert re.search(rf"bad.topo:{line}:\d+: .*{message}", done.stderr), done.stderr


@pytest.mark.parametrize(
    "words, message",
    [
        ("serve missing.topo --socket s", "missing.topo"),
        ("serve ft2:4", "needs --socket PATH"),
        ("serve ft2:4 --socket s --agent-queue 0", "from 1 to 65536"),
        ("serve ft2:4 --socket s --hardware precious", "precious:1:1: .*weft-hardware 1"),
        ("serve ft2:4 --socket precious", "is not a socket"),
        ("serve ft2:4 --socket nowhere/s", "cannot listen on nowhere/s"),
        ("serve ft2:4 --socket fabric1/fabric.sock", "another program is serving"),
        ("run --socket fabric1/fabric.sock --host nobody -- true", 'no node "nobody"'),
        ("ctl --socket fabric1/fabric.sock pul host-1 1", "did you mean pull"),
        ("ctl --socket fabric1/fabric.sock pull host-1 9", "has no port 9"),
        ("ctl --socket fabric1/fabric.sock check path_sls=precious", "precious:1: a line has"),
        ("ctl --socket precious/s counts", "start one with weft-sim serve"),
    ],
)
def test_a_bad_command_is_refused_with_its_cause(start_fabric, folder, words, message):
    start_fabric(Path("ft2:4"), "weft-sim")
    (folder / "precious").write_text("notes\n")
    done = weft_sim(*words.split(), cwd=folder)
    assert done.returncode == 2 and re.search(message, done.stderr), done.stderr
    assert (folder / "precious").read_text() == "notes\n"


def test_the_socket_is_private_and_a_killed_servers_is_taken_over(start_fabric, folder):
    first = start_fabric(Path("ft2:4"), "weft-sim")
    path = Path(first.simulator.socket)
    assert path.stat().st_mode & 0o077 == 0
    assert first.call("sh", "-c", "exit 7").returncode == 7
    assert first.call("no-such-program").returncode == 127
    first.simulator.process.stop(signal.SIGKILL)
    second = type(first.simulator)(Path("ring:3"), path.parent)
    try:
        assert len(second.dump()) == 15
    finally:
        assert second.process.stop() == 0
    assert not path.exists()


def test_an_installed_weft_sim_finds_its_shim(start_fabric, folder):
    fabric = start_fabric(Path("ft2:4"), "weft-sim")
    for part in ("sim", "apps/weft-sim"):
        command = ["cmake", "--install", BIN.parent / part, "--prefix", folder / "usr"]
        subprocess.run(command, check=True, capture_output=True)
    run = [folder / "usr/bin/weft-sim", "run", "--socket", fabric.simulator.socket, "--"]
    output = subprocess.check_output([*run, "sh", "-c", "echo $LD_PRELOAD; /usr/sbin/ibstat"])
    assert output.decode().startswith(f"{folder}/usr/") and b"Initializing" in output


def test_ctl_shows_what_the_tools_show_and_finds_what_a_fault_breaks(start_fabric):
    fabric = start_fabric(topogen.fat_tree_2(4), "weft-sim")
    simulator = fabric.simulator
    assert not simulator.check()["ok"]
    assert fabric.opensm("--once").wait() == 0
    survey = fabric.wait_routed()
    assert simulator.check()["ok"]
    state = simulator.dump()
    for switch in survey.switches:
        table = state[switch.name]["linear_forwarding"]
        assert {lid: out for lid, out in enumerate(table) if out != 255} == switch.table

    assert simulator.counts(clear=True)["attributes"]["LinearForwardingTable"]["set"] >= 6
    fabric.smpquery("-D", "nodeinfo", "0,1")
    assert simulator.counts()["attributes"] == {"NodeInfo": {"get": 1, "set": 0, "refused": 0}}

    simulator.control("reboot", "leaf-3")
    assert set(simulator.dump("leaf-3")["leaf-3"]["linear_forwarding"]) == {255}
    done = weft_sim("ctl", "--socket", simulator.socket, "check")
    assert done.returncode == 1 and "leaf-3" in done.stdout


@pytest.mark.parametrize("engine, loops", [("minhop", True), ("updn", False)])
def test_the_checker_and_ibdmchk_agree_on_credit_loops(start_fabric, engine, loops):
    fabric = start_fabric(topogen.torus([5], 1), "weft-sim")
    files = {"roots": f"{topogen.SWITCH_GUID_BASE:#x}\n"}
    assert fabric.opensm("--once", "-R", engine, "-a", "roots", files=files).wait() == 0
    assert fabric.has_credit_loop() == bool(fabric.simulator.check()["credit_loop"]) == loops


@each_manager
def test_a_manager_mends_every_fault_on_slow_and_lossy_hardware(start_fabric, manager):
    fabric = start_fabric(topogen.fat_tree_2(4), "weft-sim", ["--timed"])
    simulator = fabric.simulator
    fabric.start(*MANAGERS[manager], "-s", "1", "-t", "50")
    fabric.wait_up()
    for fault in ("duplicate 0.1", "reorder 0.2", "lose 0.02", "reboot leaf-2", "pull leaf-1 3"):
        simulator.control(*fault.split())
    fabric.eventually(lambda: simulator.check()["ok"])
    simulator.control("split", "leaf-3", "spine-1")
    simulator.control("heal")
    fabric.eventually(
        lambda: simulator.check()["ok"] and not simulator.counts()["unrepressed_traps"]
    )
    assert len(fabric.wait_routed().hosts) == 8


def test_perfquery_counts_how_often_a_link_went_down(start_fabric):
    fabric = start_fabric(topogen.fat_tree_2(4), "weft-sim")
    for _ in range(3):
        fabric.unlink("leaf-0", 2)
        fabric.relink("leaf-0", 2)
    assert fabric.opensm("--once").wait() == 0
    lid = str(fabric.survey().port("leaf-0").lid)
    assert re.search(
        r"port 2: \[LinkDownedCounter == 3\]", fabric.call("ibqueryerrors", "--skip-sl").stdout
    )
    assert re.search(r"LinkDownedCounter:\.+3", fabric.run("perfquery", "-r", lid, "2"))
    assert re.search(r"LinkDownedCounter:\.+0", fabric.run("perfquery", lid, "2"))
