"""`weft report`: what it holds, what it must not hold, and its replay on the simulator."""

import io
import json
import re
import tarfile
from pathlib import Path

import pytest

import mads
from harness.cluster import Cluster
from harness.control import Operator, run_weft
from harness.manager import Manager
from harness.paths import BIN
from harness.process import Process, clean_environment

KEYS = {
    "m_key": 0x5EC2E7C0FFEE0001,
    "sm_key": 0x5EC2E7C0FFEE0002,
    "sa_key": 0x5EC2E7C0FFEE0003,
    "cc_key": 0x5EC2E7C0FFEE0004,
    "key_mgr_seed": 0x5EC2E7C0FFEE0005,
    "# m_key": 0x5EC2E7C0FFEE0006,
    "m_kye": 0x5EC2E7C0FFEE0007,
}
PASSWORD = "correct-horse-battery"
FILES = {
    "opensm.conf": "".join(f"{option} {value:#x}\n" for option, value in KEYS.items())
    + f"vendor_password {PASSWORD}\nqos TRUE\nqos_shares 0:30,1:70\nlmc 1\n"
    + "partition_config_file partitions.conf\nqos_policy_file qos-policy.conf\n"
    + "node_name_map_name names.map\n",
    "partitions.conf": "Default=0x7fff, ipoib : ALL=full;  # ask Quillfeather\n"
    + "zebracorp=0x10, sl=1 : 0x0002c90100000005=full, 0x0002c90100000013=full;\n",
    "qos-policy.conf": "port-groups\nport-group\nname: okapi\nport-name: walrus07 mlx5_0/P1\n"
    + "end-port-group\nend-port-groups\nqos-levels\nqos-level\nname: DEFAULT\nsl: 0\n"
    + "end-qos-level\nqos-level\nname: narwhal\nsl: 1\nend-qos-level\nend-qos-levels\n"
    + "qos-match-rules\nqos-match-rule\ndestination: okapi\nqos-level-name: narwhal\n"
    + "end-qos-match-rule\nend-qos-match-rules\n",
    "names.map": '0x0002c90200000001 "pangolin-top"\n0x0002c902000000ff "absent-ibex"\n',
}
NAMES = "quillfeather zebracorp okapi narwhal walrus pangolin ibex "
NAMES += "tapir marmot lemur gazelle spine- leaf-"


def contents(archive):
    with tarfile.open(archive) as files:
        return {each.name.partition("/")[2]: files.extractfile(each).read() for each in files}


@pytest.fixture
def site(start_fabric, folder):
    """Devices of several kinds, with a slow link, a drain, a host that has gone, and a service."""
    (folder / "profile").write_text('weft-hardware 1\nall mtu=4096\n"host-3" data_vls=2 mtu=2048\n')
    fabric = start_fabric(Path("ft2:8"), "weft-sim", ["--hardware", str(folder / "profile")])
    control = fabric.simulator.control
    control("describe", "host-2", "walrus07 mlx5_0")
    control("describe", "host-30", "tapir3 HCA-1")
    control("describe", "spine-3", "MF0;marmot-2:MQM9701/U1")
    control("degrade", "leaf-2", "7", "1x", "SDR")
    files = FILES | {"opensm.conf": FILES["opensm.conf"] + Cluster(folder, 1).options(0)}
    weftd = fabric.weftd(files=files)
    at = Operator(weftd).wait_up()
    weftd.wait_for_log("SUBNET UP")
    assert mads.ask_sa(fabric, [mads.service_request(7, 0x0002C90100000001)], "host-0") == [0]
    at.text("drain", "spine-1", "--reason", f"lemur needs {KEYS['m_key']:#x} or {KEYS['sa_key']}")
    at.text("job", "add", "gazelle", "walrus07,host-9")
    control("pull", "host-30", "1")
    at.text("sweep", "--full")
    fabric.eventually(lambda: (weftd.folder / "guid2mkey").exists())
    fabric.eventually(lambda: "switch" in (weftd.folder / "weft-drains").read_text())
    return fabric, at


def write_report(at, *flags):
    at.text("report", "fault.tar.gz", *flags)
    return at.daemon.folder / "fault.tar.gz"


@pytest.mark.parametrize("flags", [[], ["--anonymize"], ["--config", "opensm.conf"]], ids=str)
def test_no_secret_is_in_a_report(site, flags):
    _, at = site
    if "--config" in flags:
        flags = [*flags, "--log", "opensm.log"]
    archive = write_report(at, *flags)
    assert archive.stat().st_mode & 0o077 == 0
    files = contents(archive)
    assert b"SUBNET UP" in files["weftd.log"] and b"qos_shares" in files["config/opensm.conf"]
    everything = b"\n".join(files.values()).lower()
    for value in KEYS.values():
        for spelling in (f"{value:x}".encode(), b"%d" % value, value.to_bytes(8, "big").lower()):
            assert spelling not in everything
    assert PASSWORD.encode() not in everything and b"private key" not in everything
    assert not [name for name in files if re.search("mkey|weft-keys|sa.state", name)]


def test_keys_that_are_derived_or_retired_are_removed_too(site):
    fabric, at = site
    folder = at.daemon.folder
    options = (folder / "opensm.conf").read_text().replace(f"m_key {KEYS['m_key']:#x}", "")
    (folder / "opensm.conf").write_text(options + "m_key 0x7e57ab1e0ddba11\nm_key_per_port TRUE\n")
    at.call("reload")
    at.daemon.wait_for_log("has its new M_Key")

    def stored_keys():
        keys = set(re.findall(r"^\S+ 0x0*(\w+)", (folder / "guid2mkey").read_text(), re.M))
        assert len(keys) > 40
        return keys

    keys = fabric.eventually(stored_keys) | {f"{KEYS['m_key']:x}"}
    at.call("drain", "spine-2", "--reason", f"0x{max(keys)} was 0x{KEYS['m_key']:x}")
    everything = b"\n".join(contents(write_report(at)).values()).decode()
    assert "REMOVED was REMOVED" in everything
    assert [key for key in keys if key in everything] == []


def test_a_report_has_the_history(site):
    fabric, at = site
    fabric.eventually(lambda: "link_down" in at.text("history", "--json"))
    files = contents(write_report(at))
    assert "link_down" in [
        each["event"] for each in json.loads(files["answers/history.json"])["events"]
    ]
    assert "changes" in json.loads(files["answers/diff.json"])
    assert "findings" in json.loads(files["answers/health.json"])


def test_names_are_kept_or_replaced(site):
    _, at = site
    kept = b"\n".join(contents(write_report(at)).values()).lower().decode()
    assert [name for name in NAMES.split() if name not in kept] == ["quillfeather"], "a comment"
    files = contents(write_report(at, "--anonymize"))
    left = [
        (path, name)
        for path in files
        for name in NAMES.split()
        if name.encode() in files[path].lower()
    ]
    assert left == []
    assert len({node["name"] for node in json.loads(files["answers/nodes.json"])["nodes"]}) == 43


def programmed(simulator):
    """What each cabled port holds and can do, by GUID."""
    nodes = json.loads(simulator.control("dump"))["nodes"]
    tables = ("pkeys", "vlarb_low", "vlarb_high", "sl2vl")
    fields = "state lid lmc width_active extended_speed_active neighbor_mtu operational_vls".split()
    return {
        f"{node['guid']}/{port['number']}": [port[name] for name in tables]
        + [port["port_info"].get(name) for name in fields]
        for node in nodes
        for port in node["ports"]
        if port["peer"] and port["port_info"]["state"] == "Active"
    }


def replay(start_fabric, archive, folder):
    with tarfile.open(archive) as files:
        files.extractall(folder)
    fabric = start_fabric(archive, "weft-sim")
    command = fabric.simulator.attach([str(BIN / "weftd"), "-F", "replay/opensm.conf"], None)
    home = folder / "weft-report"
    weftd = Manager(command, home, environment={"OSM_CACHE_DIR": str(home / "state")})
    weftd.socket = home / "state" / "weft.sock"
    fabric.managers.append(weftd)
    return fabric, Operator(weftd).wait_up()


@pytest.mark.parametrize("flags", [[], ["--anonymize"]], ids=str)
def test_a_replay_programs_the_same_fabric(site, start_fabric, folder, flags):
    original, at = site
    fabric, again = replay(start_fabric, write_report(at, *flags), folder)
    real, replayed = programmed(original.simulator), programmed(fabric.simulator)
    # A cold start activates only one of the drained spine's eight links.
    assert len(real) == 126 and len(replayed) == 126 - 2 * 7
    for port, held in replayed.items():
        assert held == real[port], port
    assert fabric.simulator.check()["ok"]
    assert again.json("path", "lid:20", "0x0002c90100000005")["sl"] == 1
    assert again.json("nodes", "0x0002c90200000009")["nodes"][0]["drained"]
    assert [link["gbps"] for link in again.json("links")["links"] if link.get("slow")] == [2.5]


def test_a_published_fabric_is_replayed(simulate, shared, folder):
    at = Operator(simulate(shared / "fabrics" / "ndr-582.topo")).wait_up()
    archive = write_report(at, "--anonymize", "--log", "opensm.log")
    files = contents(archive)
    assert not re.search(rb"(?i)dgx|ibleaf|ibspine|a08-p1", b"\n".join(files.values()))
    (folder / "fabric.topo").write_bytes(files["replay/fabric.topo"])
    copy = json.loads(run_weft("topology", folder / "fabric.topo", "--json").stdout)
    real = at.json("topology")
    for part in ("switches", "servers", "links"):
        assert len(copy[part]) == len(real[part])


def test_without_a_daemon_it_says_what_it_lacks(folder):
    (folder / "opensm.conf").write_text("m_key 5ec2e7c0ffee\nlog_file stdout\n")
    done = run_weft(
        "report", "r.tar.gz", "--config", "opensm.conf", "--log", "absent", folder=folder
    )
    assert done.returncode == 3 and "Left out: the log absent" in done.stdout
    assert b"5ec2e7" not in b"".join(contents(folder / "r.tar.gz").values())
    done = run_weft("report", "r.tar.gz", "--anonymize", "--socket", "absent", folder=folder)
    assert done.returncode == 2 and "needs a weftd" in done.stderr
    done = run_weft("report", "opensm.conf", "--socket", "absent", folder=folder)
    assert done.returncode == 2 and "m_key" in (folder / "opensm.conf").read_text()


def test_the_simulator_refuses_what_is_no_report(folder):
    other = io.BytesIO()
    with tarfile.open(fileobj=other, mode="w:gz") as files:
        files.addfile(tarfile.TarInfo("weft-report/README"))
    for content in (b"", b"Switch 8\n", other.getvalue(), other.getvalue()[:40]):
        (folder / "r.tar.gz").write_bytes(content)
        command = [str(BIN / "weft-sim"), "serve", "r.tar.gz", "--socket", "fabric.sock"]
        simulator = Process(command, folder, clean_environment(), folder / "output")
        assert simulator.wait() == 2 and "r.tar.gz: no fabric can be read" in simulator.output()
