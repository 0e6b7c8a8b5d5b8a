"""qos_shares from the file to the packets, with the recipes and figures of docs/qos.md."""

import json
import re
from pathlib import Path

import pytest

from harness.control import Operator, run_weft
from harness.paths import ROOT

PAGE = "".join((ROOT / "docs" / name).read_text() for name in ("qos.md", "qos-reference.md"))
SOURCES = ["host-8", "host-12", "host-16"]
LUSTRE = ["--service-id", "0x10603db", "--pkey", "0xffff"]
OTHER_RDMA = ["--service-id", "0x1061388", "--pkey", "0xffff"]


def section(title):
    return re.search(rf"^#+ {title}\n(.*?)^##", PAGE, re.M | re.S)[1]


def files_of(text):
    return dict(re.findall(r"^```\n# (\S+\.conf)\n(.*?)^```", text, re.M | re.S))


def rows_of(text):
    """The cells of the table rows that hold a figure, without their units."""
    rows = [line.split("|")[1:-1] for line in text.splitlines() if re.match(r"\|.*\d(%| µs)", line)]
    return [[cell.strip(" %µs") for cell in row[1:]] for row in rows]


class Site:
    """A fat tree of 32 hosts with an MTU of 4096, and a daemon on these files."""

    def __init__(self, start_fabric, folder, files, profile="", topology="ft2:8"):
        (folder / "profile").write_text(f"weft-hardware 1\nall mtu=4096\n{profile}\n")
        arguments = ["--hardware", str(folder / "profile")]
        self.fabric = start_fabric(Path(topology), "weft-sim", arguments)
        flags = ["-P", "partitions.conf"] if "partitions.conf" in files else []
        flags += ["-Y", "qos-policy.conf"] if "qos-policy.conf" in files else []
        self.weftd = self.fabric.weftd(*flags, files=files)
        self.at = Operator(self.weftd).wait_up()

    def sl(self, *query):
        return self.at.json("path", SOURCES[0], "host-2", *query)["sl"]

    def run(self, *keys):
        """One flow for each text of keys, from hosts of their own to one host."""
        flows = [f"flows from={source} to=host-2 {each}" for source, each in zip(SOURCES, keys)]
        report = json.loads(self.fabric.simulator.control("traffic", *" ".join(flows).split()))
        assert report["ok"]
        return report["patterns"]

    def percents(self, *keys):
        rates = [pattern["gbps"] for pattern in self.run(*keys)]
        assert sum(rates) > 98, "the link is full"
        return [100 * rate / sum(rates) for rate in rates]

    def check(self, rows, sls, extras=("", "", "")):
        """The rows are an SL and its percentage."""
        assert "warning" not in self.weftd.log()
        assert [int(row[0]) for row in rows] == sls
        measured = self.percents(*(f"sl={sl} {extra}" for sl, extra in zip(sls, extras)))
        assert measured == pytest.approx([float(row[1]) for row in rows], abs=0.5)


@pytest.fixture
def site(start_fabric, folder):
    return lambda files, **more: Site(start_fabric, folder, files, **more)


def test_the_worked_example(site):
    text = section("A worked example")
    files = files_of(text)
    for name, content in files.items():
        assert (ROOT / "examples/qos" / name).read_text().endswith(content.splitlines()[-1] + "\n")
    assert files["qos-policy.conf"] == (ROOT / "examples/qos/qos-policy.conf").read_text()
    up = site(files)
    assert up.sl() == up.at.json("path", "host-2", "host-8")["sl"] == 1
    assert up.at.json("path", "host-8", "host-9", "--pkey", "0xffff")["sl"] == 2
    assert f"$ weft qos\n{up.at.text('qos')}```" in text
    up.check([[0, 20], [1, 75], [2, 5]], [0, 1, 2])


def test_the_lustre_recipe(site):
    text = section("Lustre")
    up = site(files_of(text))
    up.check(rows_of(text), [up.sl(*LUSTRE), up.sl(*OTHER_RDMA)])
    assert up.percents("sl=0") == [100], "a share is no limit"


def test_the_nccl_recipe(site):
    text = section("NCCL")
    up = site(files_of(text))
    up.check(rows_of(text), [int(re.search(r"NCCL_IB_SL=(\d+)", text)[1]), up.sl(*LUSTRE), up.sl()])


def test_the_ucx_recipe(site):
    text = section("UCX")
    up = site(files_of(text))
    sl = int(re.search(r"UCX_IB_SL=(\d+)", text)[1])
    for row, used in zip(rows_of(text), (sl, 0), strict=True):
        small = up.run(f"sl={used} size=64 rate=0.1", "sl=0", "sl=0")[0]
        assert int(row[0]) == used
        assert small["longest_latency_us"] == pytest.approx(float(row[1]), abs=0.05)
        assert up.percents(f"sl={used}", "sl=0", "sl=0")[0] == pytest.approx(float(row[2]), abs=0.5)


def test_the_ipoib_recipe(site):
    text = section("IPoIB")
    up = site(files_of(text))
    (group, *_) = up.at.json("groups")["groups"]
    assert group["sl"] == up.sl("--pkey", "0xffff")
    up.check(rows_of(text), [group["sl"], up.sl(*OTHER_RDMA)], [f"size={group['mtu']}", ""])


def test_the_example_of_the_torus_page(site):
    shape = "torus:5x5,hosts=1"
    files = files_of((ROOT / "docs/torus.md").read_text())
    files["opensm.conf"] += "torus_config torus.conf\nlog_flags 0x43\n"
    up = site(files | {"torus.conf": run_weft("torus-config", shape).stdout}, topology=shape)
    assert [grant["least"] for grant in up.at.json("qos")["shares"][0]["sls"]] == [0.25, 0.75]
    dump = up.weftd.folder / "weft-path-sl.dump"
    up.fabric.eventually(dump.exists)
    up.check([[8, 75], [0, 25]], [8, 0], [f"path_sls={dump}"] * 2)


def test_the_figures_of_raw_weights(site):
    rows = re.findall(r"^\| (`qos_vlarb.*?) \| ([\d.]+)% \|", section("Weights"), re.M)
    assert len(rows) == 3
    for keys, figure in rows:
        up = site({"opensm.conf": "\n".join(["qos TRUE", *re.findall(r"`(.*?)`", keys)])})
        assert up.percents("sl=0", "sl=1")[0] == pytest.approx(float(figure), abs=0.5)


def test_weft_qos_names_the_link_and_a_plan_shows_the_change(site):
    up = site({"opensm.conf": "qos TRUE\nqos_shares 1:50,2:25"}, profile='"host-2" data_vls=2')
    answer = up.at.json("qos", status=1)
    assert {link["port"]["name"] for link in answer["shortfalls"]} == {"host-2", "leaf-0"}
    assert re.search(r"host-2/1 +leaf-0/3 +2 .* same VL as SL 2", up.at.text("qos", status=1))
    up.weftd.wait_for_log("2 ports cannot give the shares asked for")

    (up.weftd.folder / "opensm.conf").write_text("qos TRUE\nqos_shares 1:80")
    plan = up.at.json("plan", "--reload")["qos"]
    assert (plan["before"]["shortfall_count"], plan["after"]["shortfall_count"]) == (2, 0)
    assert re.search(
        r"Shares before:.* 50%.*Shares after:.* 80%", up.at.text("plan", "--reload"), re.S
    )
    assert "Shares" not in up.at.text("plan", "--fail", "spine-1")
    up.at.json("reload")
    assert up.at.json("qos")["shares"] == plan["after"]["shares"]
    assert up.percents("sl=1", "sl=2") == pytest.approx([80, 20], abs=0.5)


@pytest.mark.parametrize("table, word", [("arbitration", "arbitration"), ("sl2vl", "SL2VL")])
def test_weft_qos_names_a_port_that_refuses_its_tables(site, table, word):
    files = {"opensm.conf": "qos TRUE\nqos_shares 1:70"}
    up = site(files, profile=f'"host-5" refuses={table}')
    (link,) = up.at.json("qos", status=1)["shortfalls"]
    assert link["port"]["name"] == "host-5" and word in link["reason"]


@pytest.mark.parametrize("name", ["qdr-144", "ndr-582", "irregular-125", "mixed-speeds"])
def test_shares_hold_on_published_fabrics(site, shared, name):
    up = site(
        {"opensm.conf": "qos TRUE\nqos_shares 1:70"}, topology=shared / f"fabrics/{name}.topo"
    )
    assert up.at.json("qos")["shortfalls"] == []
    hosts = [node["guid"] for node in up.at.json("nodes")["nodes"] if node["type"] == "adapter"]
    words = f"flows from={hosts[0]} to={hosts[-1]}".split()
    report = json.loads(up.fabric.simulator.control("traffic", *words, "sl=1", *words, "time=5000"))
    storage, others = (pattern["gbps"] for pattern in report["patterns"])
    assert 100 * storage / (storage + others) == pytest.approx(70, abs=1)


def test_a_plan_needs_no_daemon_to_show_shares(folder):
    (folder / "new.conf").write_text("qos TRUE\nqos_shares 1:75\nqos_low_latency 2:50\n")
    done = run_weft("plan", "--topology", "ft2:4", "--config", "new.conf", folder=folder)
    assert re.search(r"2 +<= 50% +50.0% +50.0% +1 packet +low latency", done.stdout), done.stdout
