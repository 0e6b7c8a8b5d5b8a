"""weftd brings fabrics up and keeps them up, as infiniband-diags and ibdmchk see them on ibsim."""

import re
import signal

import pytest

import topogen
from harness.paths import BIN, CONFORMANCE, SHARED

# Two switches, an adapter with a port on each, an SDR adapter and a router.
MIXED = CONFORMANCE / "01-port-classes" / "fabric.topo"

GENERATED = {
    "tree": lambda: topogen.fat_tree_3(4, 4),
    "ring": lambda: topogen.torus([8], 2),
    "torus": lambda: topogen.torus([3, 4, 3], 1),
    "dragonfly": lambda: topogen.dragonfly(3, 2, 1),
    "random": lambda: topogen.random_regular(24, 4, 2, seed=1),
}
REAL = ["irregular-125", "mixed-speeds", "ndr-582", "qdr-144", "self-cabled"]
HUGE = pytest.param("hdr-4341", marks=pytest.mark.slow)


def check_comes_up(fabric, topology_text):
    weftd = fabric.weftd()
    survey = fabric.wait_routed(timeout=120)
    assert len(survey.nodes) == len(re.findall(r"^(?:Switch|Ca|Rt)\s*\d", topology_text, re.M))
    assert not fabric.has_credit_loop(survey)
    weftd.wait_for_log("SUBNET UP")


@pytest.mark.parametrize("shape", GENERATED)
def test_a_generated_fabric_comes_up_free_of_credit_loops(start_fabric, shape):
    topology = str(GENERATED[shape]())
    check_comes_up(start_fabric(topology), topology)


@pytest.mark.parametrize("name", [*REAL, HUGE])
def test_a_real_fabric_comes_up_free_of_credit_loops(start_fabric, shared, name):
    path = shared / "fabrics" / f"{name}.topo"
    check_comes_up(start_fabric(path), path.read_text())


@pytest.mark.parametrize("path", sorted(SHARED.glob("fabrics/*")), ids=lambda path: path.name)
def test_a_real_fabric_comes_up_under_simulate(simulate, path):
    weftd = simulate(path, "--once")
    assert weftd.wait(timeout=120) == 0
    assert "SUBNET UP" in weftd.log()


@pytest.mark.parametrize("host", ["admin", "storage", "edge", "core"])
def test_the_manager_may_sit_on_a_host_or_a_switch(start_fabric, host):
    fabric = start_fabric(MIXED)
    fabric.weftd(host=host)
    survey = fabric.wait_routed()
    assert {"storage/1", "storage/2", "gateway/1"} < set(map(str, survey.hosts))
    own = survey.port(host)
    for port in survey.end_ports:
        assert fabric.smpquery("portinfo", port.lid, port.number)["SMLid"] == str(own.lid)
    assert f"sm guid {own.guid:#x}," in fabric.run("sminfo", host="compute2")


def test_two_adapters_back_to_back_come_up(start_fabric):
    fabric = start_fabric('Ca 1 "a"\n[1] "b"[1]\n\nCa 1 "b"\n[1] "a"[1]\n\n')
    fabric.weftd()
    fabric.wait_up()
    fabric.survey().check_lids()


def test_a_pulled_cable_is_routed_around_and_used_again(start_fabric):
    fabric = start_fabric(topogen.fat_tree_2(4))
    fabric.weftd("--sweep", "0")
    before = fabric.wait_routed()
    # The far leaf's cable, so that the traps still reach the manager.
    cable = before.route("host-7", "host-3")[0]
    switch, port = cable.split("/")

    fabric.unlink(switch, int(port))
    during = fabric.wait_routed()
    assert cable not in during.used_ports()
    assert not fabric.has_credit_loop(during)

    fabric.relink(switch, int(port))
    fabric.eventually(lambda: cable in fabric.survey().used_ports())
    after = fabric.wait_routed()
    assert not fabric.has_credit_loop(after)
    assert after.lids() == before.lids()


def test_the_managers_own_cable_may_be_pulled(start_fabric):
    fabric = start_fabric(topogen.fat_tree_2(4))
    weftd = fabric.weftd("--sweep", "1")
    lids = fabric.wait_routed().lids()
    weftd.wait_for_log("SUBNET UP")
    fabric.unlink("host-0", 1)
    weftd.wait_for_log("warning")
    fabric.relink("host-0", 1)
    assert fabric.wait_routed().lids() == lids


def test_with_lmc_every_lid_is_routed_and_paths_differ(start_fabric):
    fabric = start_fabric(topogen.fat_tree_2(4))
    fabric.weftd("--lmc", "2")
    survey = fabric.wait_routed()
    assert {port.lmc for port in survey.hosts} == {2}
    assert {switch.ports[0].lmc for switch in survey.switches} == {0}
    leaf = survey.port("leaf-0").node
    assert len({leaf.table[lid] for lid in survey.port("host-7").lids}) == 2
    assert not fabric.has_credit_loop(survey)


def stored_lids(folder):
    lines = (line.split() for line in (folder / "guid2lid").read_text().splitlines())
    return {int(words[0], 16): int(words[1], 16) for words in lines if words}


@pytest.mark.parametrize("first, second", ["ww", "wo", "ow"])
def test_guid2lid_outlives_the_manager_and_the_fabric(start_fabric, first, second):
    programs = {"w": str(BIN / "weftd"), "o": "opensm"}
    topology = topogen.fat_tree_2(4)
    chosen = f"{topology.hosts[5].guid + 1:#018x} 0x0123 0x0123\n\n"
    fabric = start_fabric(topology)
    manager = fabric.start(programs[first], "--once", files={"guid2lid": chosen})
    assert manager.wait() == 0
    survey = fabric.wait_routed()
    assert survey.port("host-5").lid == 0x123
    assert stored_lids(manager.folder) == survey.lids()

    # After a power cut, and seen from elsewhere, only the file can give the same LIDs.
    fabric = start_fabric(topology)
    fabric.start(programs[second], host="host-6", folder=manager.folder)
    assert fabric.wait_routed().lids() == survey.lids()


def test_lids_in_use_are_kept_unless_reassigning_is_asked_for(start_fabric):
    topology = topogen.fat_tree_2(4)
    chosen = f"{topology.hosts[5].guid + 1:#018x} 0x0123 0x0123\n\n"
    fabric = start_fabric(topology)
    assert fabric.opensm("--once", files={"guid2lid": chosen}).wait() == 0
    lids = fabric.wait_routed().lids()
    assert fabric.weftd("--once").wait() == 0
    assert fabric.wait_routed().lids() == lids
    assert fabric.weftd("--once", "--reassign_lids").wait() == 0
    assert sorted(fabric.wait_routed().lids().values()) == list(range(1, len(lids) + 1))


def test_once_leaves_a_working_fabric(start_fabric):
    fabric = start_fabric(MIXED)
    assert fabric.weftd("--once").wait() == 0
    fabric.check_up()
    fabric.survey().check_reachability()


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT])
def test_a_clean_stop_releases_the_port_and_leaves_the_fabric_up(start_fabric, number):
    def is_sm():
        return "IsSM" in fabric.run("smpquery", "-D", "portinfo", "0", "1").split()

    fabric = start_fabric(MIXED)
    weftd = fabric.weftd()
    fabric.wait_routed()
    assert is_sm()
    assert weftd.stop(number) == 0
    assert not is_sm()
    fabric.check_up()


def test_sighup_applies_a_good_file_and_survives_a_bad_one(start_fabric):
    def lifetime():
        return fabric.smpquery("-D", "portinfo", "0,1", 4)["HoqLife"]

    fabric = start_fabric(MIXED)
    weftd = fabric.weftd("--sweep", "0")
    fabric.wait_up()
    assert lifetime() == "18"
    weftd.reload({"opensm.conf": "head_of_queue_lifetime 9\n"})
    fabric.eventually(lambda: lifetime() == "9")

    weftd.reload({"opensm.conf": "# a comment\nhead_of_queue_lifetime 0x25\n"})
    weftd.wait_for_log("reload refused")
    assert re.search(r"opensm.conf:2:.*0 to 31", weftd.log())
    fabric.unlink("edge", 4)
    fabric.relink("edge", 4)
    fabric.wait_routed()
    assert lifetime() == "9"


def test_subnet_up_is_true_when_it_is_logged(start_fabric):
    fabric = start_fabric(topogen.fat_tree_2(12))
    weftd = fabric.weftd("-Q")
    weftd.wait_for_log("SUBNET UP")
    weftd.stop(signal.SIGKILL)
    fabric.check_up()
    fabric.survey().check_reachability()


def test_tables_with_a_credit_loop_are_installed_only_on_request(start_fabric):
    fabric = start_fabric(topogen.torus([6], 1))
    refusing = fabric.weftd("--once", "-R", "minhop,no_fallback")
    assert refusing.wait() != 0
    assert "credit loop" in refusing.log() and "SUBNET UP" not in refusing.log()
    with pytest.raises(AssertionError, match="not Active"):
        fabric.check_up()

    fabric.weftd("-R", "minhop,no_fallback", files={"opensm.conf": "allow_credit_loops TRUE"})
    assert fabric.has_credit_loop(fabric.wait_routed())


def test_a_silent_node_is_named_and_the_subnet_is_not_called_up(start_fabric):
    fabric = start_fabric(topogen.fat_tree_2(4))
    fabric.simulator.control("Error", '"host-7"[1]', "100")
    weftd = fabric.weftd("--sweep", "1")
    fabric.eventually(lambda: re.search(r'"leaf-3".* port 2', weftd.log()) is not None)
    fabric.eventually(lambda: fabric.smpquery("-D", "portinfo", "0", 1)["LinkState"] == "Active")
    assert "SUBNET UP" not in weftd.log()

    fabric.simulator.control("Error", '"host-7"[1]', "0")
    assert len(fabric.wait_routed().hosts) == 8
    weftd.wait_for_log("SUBNET UP")


def test_link_speed_and_width_are_forced(start_fabric):
    fabric = start_fabric(MIXED)
    fabric.weftd(files={"opensm.conf": "force_link_speed 1\nforce_link_width 2\n"})
    fabric.wait_up()
    info = fabric.smpquery("-D", "portinfo", "0,1", 4)
    assert (info["LinkSpeedEnabled"], info["LinkWidthEnabled"]) == ("2.5 Gbps", "4X")
