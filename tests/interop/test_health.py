"""The performance manager, judged by perfquery, ibqueryerrors and promtool."""

import json
import re
import subprocess
import time

import pytest

import topogen
from harness.cluster import Cluster
from harness.control import Operator
from harness.fabric import parse_fields
from harness.paths import ROOT
from harness.process import eventually
from test_tap import free_port, metrics_of, scrape

MONITORING = ROOT / "examples" / "monitoring"
# By perfquery's name: the metric, a value that fits the field, and the finding that it makes.
ERRORS = {
    "SymbolErrorCounter": ("symbol_error", 40001, "bit_errors"),
    "LinkErrorRecoveryCounter": ("link_error_recovery", 202, "bit_errors"),
    "LinkDownedCounter": ("link_downed", 203, "flapping"),
    "PortRcvErrors": ("receive_errors", 40004, "bit_errors"),
    "PortRcvRemotePhysicalErrors": ("receive_remote_physical_errors", 40005, "discards"),
    "PortRcvSwitchRelayErrors": ("receive_switch_relay_errors", 40006, "discards"),
    "PortXmitDiscards": ("transmit_discards", 40007, "discards"),
    "PortXmitConstraintErrors": ("transmit_constraint_errors", 208, "discards"),
    "PortRcvConstraintErrors": ("receive_constraint_errors", 209, "discards"),
    "LocalLinkIntegrityErrors": ("local_link_integrity_errors", 13, "bit_errors"),
    "ExcessiveBufferOverrunErrors": ("excessive_buffer_overrun_errors", 14, "bit_errors"),
    "VL15Dropped": ("vl15_dropped", 40012, "discards"),
    "PortXmitWait": ("transmit_wait", 2_000_000_000, "slow_receiver"),
}
TRAFFIC = {
    "PortXmitData": ("transmit_data_bytes", 4),
    "PortRcvData": ("receive_data_bytes", 4),
    "PortXmitPkts": ("transmit_packets", 1),
    "PortRcvPkts": ("receive_packets", 1),
}


def monitored(fabric, options=""):
    """Its first poll has ended, and it makes no other by itself."""
    port = free_port()
    files = {"opensm.conf": f"metrics_address {port}\nmetrics_ports all\n{options}"}
    at = Operator(fabric.weftd("--perfmgr", files=files)).wait_up()
    eventually(lambda: json.loads(at.call("health", "--json").stdout)["poll"])
    return at, port


def set_counter(fabric, node, number, field, value, attribute="PortCounters"):
    fabric.simulator.control(
        "PerformanceSet", f'"{node}"[{number}]', f"{attribute}.{field}={value}"
    )


def test_the_values_are_those_of_perfquery(start_fabric):
    fabric = start_fabric(topogen.fat_tree_2(4))
    at, metrics_port = monitored(fabric)
    survey = fabric.survey()
    ports = [survey.port("host-5"), survey.port("leaf-1").node.ports[3]]
    for less, port in enumerate(ports):
        for field, (_, value, _) in ERRORS.items():
            set_counter(fabric, port.node.name, port.number, field, value - less)
        for index, field in enumerate(TRAFFIC, 5):
            set_counter(
                fabric, port.node.name, port.number, field, index << 40, "PortCountersExtended"
            )

    def perfquery(*flags):
        texts = [fabric.run("perfquery", *flags, str(p.lid), str(p.number)) for p in ports]
        return [parse_fields(text) for text in texts]

    before = perfquery("-x")
    at.call("health", "--poll")
    metrics = metrics_of(metrics_port)
    for less, (port, early, late, basic) in enumerate(
        zip(ports, before, perfquery("-x"), perfquery())
    ):
        kind = "switch" if port.node.is_switch else "hca"
        labels = f'{{guid="{port.node.guid:#018x}",port="{port.number}"}}'
        for field, (name, value, _) in ERRORS.items():
            ours = metrics[f"infiniband_{kind}_port_{name}_total{labels}"]
            assert ours == int(basic[field]) == value - less, field
        # ibsim counts MADs as traffic.
        for field, (name, unit) in TRAFFIC.items():
            ours = metrics[f"infiniband_{kind}_port_{name}_total{labels}"] / unit
            assert 5 << 40 <= int(early[field]) <= ours <= int(late[field]), field


def test_the_findings_cover_what_rises_in_ibqueryerrors(start_fabric):
    fabric = start_fabric(topogen.fat_tree_2(8))
    set_counter(fabric, "spine-2", 1, "SymbolErrorCounter", 5000)
    at, _ = monitored(fabric)

    def errors():
        found = set()
        for part in fabric.call("ibqueryerrors").stdout.split("Errors for")[1:]:
            for port, line in re.findall(r" port (\d+): (.*)", part):
                for field, value in re.findall(r"\[(\w+) == (\d+)", line):
                    found.add((part.split('"')[1], int(port), field, value))
        return found

    before = errors()
    assert before == {("spine-2", 1, "SymbolErrorCounter", "5000")}
    assert "Nothing is found wrong" in at.text("health", "--poll")
    for index, (field, (_, value, _)) in enumerate(ERRORS.items()):
        set_counter(fabric, f"leaf-{index // 2}", 1 + index % 2, field, value)
    set_counter(fabric, "host-31", 1, "PortRcvErrors", 3)
    rising = errors() - before
    assert len(rising) == len(ERRORS) + 1
    findings = at.json("health", "--poll", status=1)["findings"]
    found = {(f["kind"], end["name"], end["port"]) for f in findings for end in f["ends"]}
    assert {(ERRORS[field][2], node, port) for node, port, field, _ in rising} <= found
    assert len(findings) == len(rising)
    assert errors() == before | rising, "nothing has been cleared"


def test_only_a_counter_that_is_nearly_full_is_cleared(start_fabric):
    fabric = start_fabric(topogen.fat_tree_2(4))
    at, _ = monitored(fabric, "perfmgr_clear_saturated TRUE\n")
    for field in ("PortXmitWait", "PortRcvErrors"):
        set_counter(fabric, "leaf-1", 3, field, 4_000_000_000 if "Wait" in field else 9)
    at.call("health", "--poll")
    left = parse_fields(fabric.run("perfquery", str(fabric.survey().port("leaf-1").lid), "3"))
    assert (left["PortXmitWait"], left["PortRcvErrors"]) == ("0", "9")


def test_a_bad_cable_is_drained_and_comes_back_without_a_socket(start_fabric):
    fabric = start_fabric(topogen.fat_tree_2(8), "weft-sim")
    options = "perfmgr_sweep_time_s 1\nauto_drain TRUE\nauto_drain_clean_s 1\ncontrol_socket none\n"
    daemon = fabric.weftd("--perfmgr", files={"opensm.conf": options})
    daemon.wait_for_log("SUBNET UP")

    def is_used():
        lid = str(fabric.survey().port("leaf-2").lid)
        return bool(re.search(r"^0x\w+ 006 .*'host-", fabric.run("ibroute", lid), re.M))

    assert is_used()
    fabric.simulator.control("garble", "leaf-2", "6", "1e-9")
    daemon.wait_for_log("link drained for an error rate")
    assert not is_used()
    fabric.simulator.control("heal")
    daemon.wait_for_log("link clean, and back in use")
    eventually(is_used)


def test_promtool_accepts_the_metrics_the_alerts_and_the_dashboard(start_fabric, folder):
    fabric = start_fabric(topogen.fat_tree_2(4), "weft-sim")
    fabric.simulator.control("describe", "leaf-1", 'a"} 1\n\\ \x1b[31mé')
    at, port = monitored(fabric, Cluster(folder, 2).options(0))
    eventually(lambda: 'key="cluster_cert_file"' in scrape(port))
    text = scrape(port)
    subprocess.run(["promtool", "check", "metrics"], input=text, text=True, check=True)
    assert text.isascii() and "\x1b" not in text
    subprocess.run(["promtool", "test", "rules", "alerts_test.yml"], cwd=MONITORING, check=True)

    panels = json.loads((MONITORING / "grafana.json").read_text())["panels"]
    queries = [t["expr"].replace("$window", "5m") for panel in panels for t in panel["targets"]]
    rules = [{"record": f"panel{index}", "expr": query} for index, query in enumerate(queries)]
    (folder / "panels.yml").write_text(json.dumps({"groups": [{"name": "a", "rules": rules}]}))
    subprocess.run(["promtool", "check", "rules", folder / "panels.yml"], check=True)
    used = " ".join([*queries, (MONITORING / "alerts.yml").read_text()])
    served = set(re.findall(r"^\w+", text, re.M))
    assert set(re.findall(r"\b(?:weft|infiniband)_\w+", used)) - served == set()

    metrics = metrics_of(port)
    assert metrics['weft_events_total{topic="links",event="link_down"}'] == 0
    assert metrics["weft_refused_reloads_total"] == metrics["weft_differing_members"] == 0
    assert (
        metrics['weft_certificate_expiry_timestamp_seconds{key="cluster_cert_file"}'] > time.time()
    )
    (at.daemon.folder / "opensm.conf").write_text("perfmgr_sweep_time_s soon\n")
    at.call("reload")
    eventually(lambda: metrics_of(port)["weft_last_reload_refused"] == 1)


@pytest.mark.parametrize(
    "name", ["qdr-144", "ndr-582", "mixed-speeds", pytest.param("hdr-4341", marks=pytest.mark.slow)]
)
def test_published_fabrics_are_read_whole(simulate, shared, name):
    at = Operator(simulate(shared / "fabrics" / f"{name}.topo", "--perfmgr")).wait_up(120)
    for _ in range(3):
        answer = json.loads(at.call("health", "--poll", "--json").stdout)
    assert answer["poll"]["ports"] >= 2 * len(at.json("links")["links"]) - len(
        at.json("switches")["switches"]
    )
    assert {each["kind"] for each in answer["findings"]} <= {"slow_link", "narrow_link", "cabling"}
