"""The subnet administrator, judged by osmtest, by saquery beside OpenSM, and by ibdmchk."""

import re
import subprocess

import pytest

import mads
import topogen
from harness.paths import BIN, CONFORMANCE

FILES = {
    "opensm.conf": "qos TRUE\npartition_config_file partitions.conf\nsm_priority 3\n",
    "partitions.conf": "Default=0x7fff,ipoib : ALL=full;\n"
    "A=0x10,ipoib,sl=1 : ALL_CAS=limited, SELF=full;\n",
}
RECORDS = "NR PIR SL2VL PKTR VLAR SR MCMR PR LR LFTR MFTR GIR SWIR SMIR IIR".split()


def osmtest(fabric, *flags):
    done = fabric.call("osmtest", *flags, host="host-3", timeout=240)
    assert done.returncode == 0 and re.search(r'TEST ".*" PASS', done.stdout), done.stdout[-3000:]


def test_osmtests_multicast_flow_passes(start_fabric):
    fabric = start_fabric(topogen.fat_tree_2(4), "weft-sim")
    fabric.weftd().wait_for_log("SUBNET UP")
    osmtest(fabric, "-f", "m", "-M4")
    fabric.eventually(lambda: fabric.simulator.check()["ok"])


@pytest.mark.parametrize("flow", ["e", "q", "f", "t -w 1", "m -M2"])
def test_the_flows_that_ibsim_carries_pass(start_fabric, flow):
    fabric = start_fabric(topogen.fat_tree_2(4))
    fabric.weftd("-Q").wait_for_log("SUBNET UP")
    if flow == "q":
        osmtest(fabric, "-f", "c")
    osmtest(fabric, "-f", *flow.split())


def register(fabric, survey):
    for host in ("compute1", "compute2"):
        guid = survey.port(host).guid
        requests = [
            mads.join_request(guid),
            mads.service_request(7, guid),
            mads.subscription_request(66),
        ]
        assert mads.ask_sa(fabric, requests, host) == [0, 0, 0]


def records_of(fabric, *key):
    def table(name):
        text = fabric.call("saquery", *key, name, host="compute1").stdout
        text = re.sub(r"(ActCount|act_count)\.+\w+", "", text)
        return sorted(record.strip() for record in re.split(r"\n(?=\S)", text))

    return {name: table(name) for name in RECORDS}


def comparable(records, survey):
    """Without the differences that docs/sa.md lists."""
    trunks = [
        rf"LID\.+{port.lid}\s+Port\.+{port.number}\s"
        for switch in survey.switches
        for port in switch.ports.values()
        if port.peer and port.peer.node.is_switch
    ]
    keys = (record for record in records["PKTR"] if not re.search("|".join(trunks), record))
    return records | {
        "PIR": [record for record in records["PIR"] if not re.search(r"LinkState:\.+Down", record)],
        "PKTR": [record.replace("..256\n", "..1\n") for record in keys],
    }


def test_saquery_prints_what_it_prints_under_opensm(start_fabric, folder):
    """On a fabric with one route between any two ports, and with OpenSM's LIDs."""
    outcomes = []
    for program in (["opensm", "-d2"], [str(BIN / "weftd")]):
        fabric = start_fabric(CONFORMANCE / "11-partitions" / "fabric.topo", "weft-sim")
        manager = fabric.start(*program, "-s", "1", files=FILES, folder=folder / "sm")
        survey = fabric.wait_routed()
        fabric.eventually(lambda: fabric.saquery("NR"))
        register(fabric, survey)
        fabric.eventually(lambda: fabric.run("saquery", "SWIR").count("0xC01F") == 2)
        fabric.eventually(
            lambda: len(fabric.simulator.check()["multicast_receivers"].get("0xc000", [])) == 2
        )
        outcomes.append(
            [comparable(records_of(fabric, *key), survey) for key in ([], ["--smkey", "1"])]
        )
        assert manager.stop() == 0
    for theirs, ours in zip(*outcomes):
        for name in RECORDS:
            assert ours[name] == theirs[name], name
    assert all("dump" in records[0] for records in outcomes[1][1].values())


def test_opensms_dump_is_imported(start_fabric):
    fabric = start_fabric(CONFORMANCE / "11-partitions" / "fabric.topo", "weft-sim")
    theirs = fabric.opensm("-s", "1", files={"opensm.conf": "sa_db_dump TRUE\n"})
    survey = fabric.wait_routed()
    theirs.wait_for_log("SUBNET UP")
    register(fabric, survey)
    before = records_of(fabric, "--smkey", "1")
    dump = theirs.folder / "opensm-sa.dump"
    fabric.eventually(lambda: dump.exists() and dump.read_text().count("InformInfo Record") == 2)
    theirs.stop()

    fabric.weftd("-S", str(dump)).wait_for_log("SUBNET UP")
    after = records_of(fabric, "--smkey", "1")
    for name in ("MCMR", "SR", "IIR"):
        assert after[name] == before[name], name


def test_ibdmchk_finds_the_dumped_trees_and_routes_sound(start_fabric):
    fabric = start_fabric(topogen.fat_tree_3(4, 4))
    manager = fabric.weftd("-Q", "-D", "0x43")
    survey = fabric.wait_routed()
    manager.wait_for_log("SUBNET UP")
    assert not any(
        mads.ask_sa(fabric, [mads.join_request(port.guid) for port in survey.hosts], "host-1")
    )

    def dumps_match_the_switches():
        dump = (manager.folder / "opensm.mcfdbs").read_text()
        ports = fabric.run("dump_fts", "--Multicast").count(" x")
        assert ports == len(re.findall(r"0x0\w\w\b", dump)) > len(survey.hosts)

    def ibdmchk():
        files = "-s opensm-subnet.lst -f opensm.fdbs -m opensm.mcfdbs"
        files += " -c weft-path-sl.dump -d weft-sl2vl.dump"
        return subprocess.run(
            ["ibdmchk", "-M", *files.split()], cwd=manager.folder, capture_output=True, text=True
        ).stdout

    # The dump and the switches also agree while only some of the joins have been written.
    has_all_members = r"Multicast Group:0xC000 has:\d+ switches and:16 "
    fabric.eventually(lambda: (manager.folder / "opensm.mcfdbs").exists())
    fabric.eventually(lambda: re.search(has_all_members, ibdmchk()))
    fabric.eventually(dumps_match_the_switches)
    assert manager.stop() == 0
    report = ibdmchk()
    assert "no credit loops found" in report and "-E-" not in report, report
    assert re.search(has_all_members, report), report
