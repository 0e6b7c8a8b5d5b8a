"""Several subnet managers on one fabric, as real processes. `scripts/bench` has the times."""

import re
import signal
import socket
import ssl
import struct

import pytest

import mads
import topogen
from harness.cluster import Cluster, make_certificates
from harness.control import Operator

CLIENT = "host-7"
each_simulator = pytest.mark.parametrize("simulator", ["ibsim", "weft-sim"])


def start_member(fabric, cluster, member, options=""):
    conf = cluster.options(member) if cluster else f"sm_priority {9 - member}\n"
    return fabric.weftd("-Q", host=f"host-{2 * member}", files={"opensm.conf": conf + options})


def wait_for_master(fabric, survey, host):
    """Until the client's port names that host as its SM, and the SA there answers."""

    def check():
        assert int(fabric.smpquery("-D", "portinfo", "0", 1, host=CLIENT)["SMLid"]) == lid
        assert "SMINFO_MASTER" in fabric.run("sminfo", "-t", "200", host=CLIENT)
        assert fabric.saquery("-t", 200, "NR", lid, host=CLIENT)

    lid = survey.port(host).lid
    fabric.eventually(check)


def routes(fabric):
    survey = fabric.survey(CLIENT)
    return survey.lids(), {switch.guid: switch.table for switch in survey.switches}


def bring_up(start_fabric, folder, simulator, clustered):
    fabric = start_fabric(topogen.fat_tree_2(4), simulator)
    cluster = Cluster(folder) if clustered else None
    members = [start_member(fabric, cluster, 0)]
    fabric.wait_routed(host=CLIENT)
    # With this repair the routes are not those that a new master would compute.
    fabric.unlink("leaf-3", 4)
    survey = fabric.wait_routed(host=CLIENT)
    members += [start_member(fabric, cluster, member) for member in (1, 2)]
    for member in members[1:]:
        member.wait_for_log("has sent all of its state" if clustered else "now standby")
    return fabric, cluster, members, survey


def register(fabric, survey):
    guid = survey.port(CLIENT).guid
    assert mads.ask_sa(
        fabric, [mads.join_request(guid), mads.service_request(7, guid)], CLIENT
    ) == [0, 0]


def is_registered(fabric, survey):
    guid = survey.port(CLIENT).guid
    has_service = mads.ask_sa(fabric, [mads.service_request(7, guid, mads.GET)], CLIENT) == [0]
    table = fabric.run("ibroute", "-M", str(survey.port("leaf-3").lid), host=CLIENT)
    return has_service and bool(re.search(r"^0xc000 +x", table, re.M))


def lags(master):
    return [each["lag_seconds"] for each in Operator(master).json("status")["managers"]]


@each_simulator
@pytest.mark.parametrize("clustered", [False, True])
def test_a_killed_master_is_replaced_and_returns(start_fabric, folder, simulator, clustered):
    fabric, cluster, members, survey = bring_up(start_fabric, folder, simulator, clustered)
    register(fabric, survey)
    fabric.eventually(lambda: is_registered(fabric, survey))
    before = routes(fabric)
    if clustered:
        # The SA answers without waiting for the standbys to have the change.
        fabric.eventually(lambda: lags(members[0]) == [0, 0, 0])

    members[0].stop(signal.SIGKILL)
    wait_for_master(fabric, survey, "host-2")
    assert routes(fabric) == before
    assert is_registered(fabric, survey) == clustered

    start_member(fabric, cluster, 0)
    wait_for_master(fabric, survey, "host-0")
    assert routes(fabric) == before
    assert is_registered(fabric, survey) == clustered
    fabric.check_up(CLIENT)


def test_sigterm_hands_over_with_the_state(start_fabric, folder):
    fabric, _, members, survey = bring_up(start_fabric, folder, "weft-sim", True)
    register(fabric, survey)
    assert members[0].stop() == 0
    assert "SMINFO_MASTER" in fabric.run("sminfo", str(survey.port("host-2").lid), host=CLIENT)
    wait_for_master(fabric, survey, "host-2")
    fabric.eventually(lambda: is_registered(fabric, survey))


def test_a_stopped_master_gives_way_when_it_resumes(start_fabric, folder):
    fabric, _, members, survey = bring_up(start_fabric, folder, "weft-sim", True)
    members[0].send_signal(signal.SIGSTOP)
    wait_for_master(fabric, survey, "host-2")
    register(fabric, survey)
    members[0].send_signal(signal.SIGCONT)
    wait_for_master(fabric, survey, "host-0")
    assert "SMINFO_STANDBY" in fabric.run("sminfo", str(survey.port("host-2").lid), host=CLIENT)
    fabric.eventually(lambda: is_registered(fabric, survey))


@each_simulator
def test_mastership_passes_from_opensm_to_weft_and_back(start_fabric, simulator):
    fabric = start_fabric(topogen.fat_tree_2(4), simulator)
    theirs = fabric.opensm("-p", "5", "-s", "1", host="host-0")
    survey = fabric.wait_routed(host=CLIENT)
    ours = fabric.weftd(host="host-2", files={"opensm.conf": "sm_priority 1\n"})
    ours.wait_for_log("now standby")
    wait_for_master(fabric, survey, "host-0")

    for priority, master, standby in ((9, "host-2", "host-0"), (1, "host-0", "host-2")):
        ours.reload({"opensm.conf": f"sm_priority {priority}\n"})
        wait_for_master(fabric, survey, master)
        lid = str(survey.port(standby).lid)
        fabric.eventually(lambda: "SMINFO_STANDBY" in fabric.run("sminfo", lid, host=CLIENT))
        fabric.check_up(CLIENT)
        assert fabric.wait_routed(host=CLIENT).lids() == survey.lids()
    assert theirs.is_running()
    if simulator == "weft-sim":
        assert "LinkDowned" not in fabric.run("ibqueryerrors", host=CLIENT)


def test_a_member_with_another_authoritys_certificate_is_refused(start_fabric, folder):
    fabric = start_fabric(topogen.fat_tree_2(4), "weft-sim")
    cluster = Cluster(folder, 2)
    make_certificates(folder / "other", "sm1")
    master = start_member(fabric, cluster, 0)
    stranger = fabric.weftd(
        host="host-2", files={"opensm.conf": cluster.options(1, folder / "other")}
    )
    for member in (master, stranger):
        fabric.eventually(lambda: bool(re.search("no cluster link.*certificate", member.log())))
        assert "is connected" not in member.log()


def test_a_member_of_another_version_is_refused(start_fabric, folder):
    cluster = Cluster(folder, 2)
    master = start_member(start_fabric(topogen.fat_tree_2(4), "weft-sim"), cluster, 0)
    master.wait_for_log("SUBNET UP")
    context = ssl.create_default_context(cafile=cluster.certificates / "ca.pem")
    context.check_hostname = False
    context.load_cert_chain(cluster.certificates / "sm1.pem", cluster.certificates / "sm1.key")
    with context.wrap_socket(socket.create_connection(("127.0.0.1", cluster.ports[0]))) as link:
        assert link.recv(16)[:8] == b"WEFT\0\0\0\1"
        link.sendall(b"WEFT" + struct.pack(">IQ", 2, 1))
        assert link.recv(1) == b""
    master.wait_for_log("sm1 speaks version 2 of the cluster protocol, and this member version 1")


@pytest.mark.parametrize(
    "old, new, message",
    [
        ("cluster_key_file", "#", "a cluster also needs: cluster_key_file"),
        ("sm0.key", "sm1.key", "sm1.key"),
        ("ca.pem", "absent.pem", "absent.pem"),
    ],
)
def test_there_is_no_cluster_without_fit_certificates(start_fabric, folder, old, new, message):
    files = {"opensm.conf": Cluster(folder, 2).options(0).replace(old, new)}
    manager = start_fabric(topogen.fat_tree_2(4), "weft-sim").weftd(files=files)
    manager.wait_for_log("SUBNET UP")
    assert message in manager.log() and "replicates nothing" in manager.log()
