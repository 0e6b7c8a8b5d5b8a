"""This build beside release 0.1.0: in one cluster with it, and on the files that it stored."""

import re
import signal
import struct
import subprocess
import tempfile
from functools import partial
from pathlib import Path

import pytest

import mads
import topogen
from harness import release
from harness.cluster import Cluster
from harness.control import Operator
from harness.paths import BIN

CLIENT = "host-7"
OPTIONS = "m_key 0x5eed\nrouting_engine updn,minhop\n"
STATE_FILES = ("guid2lid", "guid2mkey", "neighbors", "weft-routing", "weft-drains", "weft-sa.state")
ALIAS = 0x0002C90300AB0001
SUBSCRIBED_TRAP = 66
GUID_INFO_RECORD, INFORM_INFO_RECORD = 0x30, 0xF3


@pytest.fixture
def released():
    if not release.is_at_hand():
        pytest.skip(f"git's history lacks {release.COMMIT}, and WEFT_RELEASED is not set")
    return release.programs()


@pytest.fixture
def site(start_fabric):
    hardware = ["--hardware", str(release.STORED / "weft-hardware")]
    return start_fabric(topogen.fat_tree_2(4), "weft-sim", hardware)


def register_one_of_each(fabric, master):
    """A membership, a service, a subscription, an alias GUID and a drain."""
    client = fabric.wait_routed(host=CLIENT).port(CLIENT)
    lid_block_and_second_guid = 0b100011
    alias = struct.pack(">H14xQ", client.lid, ALIAS)
    requests = [
        mads.join_request(client.guid),
        mads.service_request(7, client.guid),
        mads.subscription_request(SUBSCRIBED_TRAP),
        mads.sa_request(mads.SET, GUID_INFO_RECORD, lid_block_and_second_guid, alias),
    ]
    assert mads.ask_sa(fabric, requests, CLIENT) == [0] * len(requests)
    Operator(master).wait_up().text("drain", "spine-1")


def check_one_of_each(fabric, master):
    survey = fabric.survey(CLIENT)
    client = survey.port(CLIENT)
    sa = int(fabric.smpquery("-D", "portinfo", "0", 1, host=CLIENT)["SMLid"])
    subscriber = struct.pack(">QQ", mads.LINK_LOCAL, client.guid)
    queries = [
        mads.service_request(7, client.guid, mads.GET),
        mads.sa_request(mads.GET, INFORM_INFO_RECORD, 0b1, subscriber),
        mads.sa_request(mads.GET, GUID_INFO_RECORD, 0b11, struct.pack(">H2x", client.lid)),
    ]
    answers = mads.exchange(fabric, ((sa, query) for query in queries), CLIENT)
    assert [mads.status(answer) for answer in answers] == [0, 0, 0]
    assert struct.pack(">Q", ALIAS) in answers[2]
    table = fabric.run("ibroute", "-M", str(survey.port("leaf-3").lid), host=CLIENT)
    assert re.search(r"^0xc000 +x", table, re.M)
    assert Operator(master).json("nodes", "spine-1")["nodes"][0]["drained"]


def entries(path):
    return {line for line in path.read_text().splitlines() if line and not line.startswith("#")}


def test_what_the_release_stored_opens_whole(site, folder):
    stored = {name: (release.STORED / name).read_text() for name in STATE_FILES}
    # The hosts are up, as they were when the release stopped.
    first = site.weftd("--once", files={"opensm.conf": OPTIONS, "guid2lid": stored["guid2lid"]})
    assert first.wait() == 0
    master = site.weftd(files={"opensm.conf": OPTIONS, **stored})
    Operator(master).wait_up()
    site.eventually(partial(check_one_of_each, site, master))
    lids = {(int(g, 16), int(n, 16)) for g, n in re.findall(r"(\S+) (\S+) \S+", stored["guid2lid"])}
    assert set(site.survey(CLIENT).lids().items()) == lids
    assert master.stop() == 0
    assert not [name for name in STATE_FILES if re.search(f"(?i)warn.*{name}", master.log())]
    for name in ("guid2lid", "guid2mkey", "neighbors"):
        assert entries(master.folder / name) == entries(release.STORED / name)
    assert {line for line in stored["weft-routing"].splitlines()[1:]} <= entries(
        master.folder / "weft-routing"
    )


def install_package(build, root):
    """Makes a build's .deb, and has dpkg install it below `root`. Its scripts reach no systemd."""
    packages = Path(tempfile.mkdtemp(dir=root.parent))
    subprocess.run(["cpack", "--config", build / "CPackConfig.cmake", "-B", packages], check=True)
    (packages / "systemctl").write_text(f'#!/bin/sh\necho "$@" >>{root.parent}/asked\n')
    (packages / "systemctl").chmod(0o755)
    (root / "var/lib/dpkg").mkdir(parents=True, exist_ok=True)
    dpkg = ["dpkg", f"--root={root}", f"--log={packages}/log"]
    forces = "--force-script-chrootless,not-root,depends"
    path = {"PATH": f"{packages}:/usr/sbin:/usr/bin:/sbin:/bin"}
    subprocess.run([*dpkg, forces, "--install", *packages.glob("*.deb")], env=path, check=True)
    return subprocess.check_output([root / "usr/sbin/weftd", "--version"], text=True).split()[-1]


@pytest.mark.slow
def test_the_package_upgrades_the_releases_with_its_state(site, folder, released):
    root = folder / "root"
    assert install_package(released.parent, root) == "0.1.0"
    flags = root / "etc/default/weft"
    flags.write_text('WEFTD_FLAGS="-p 7"\n')
    state = {"OSM_CACHE_DIR": str(root / "var/cache/opensm")}

    def start():
        command = [str(root / "usr/sbin/weftd"), "--control-socket", "weft.sock"]
        return site.start(*command, files={"opensm.conf": OPTIONS}, environment=state)

    old = start()
    register_one_of_each(site, old)
    lids = site.survey(CLIENT).lids()
    assert install_package(BIN.parent, root) != "0.1.0"
    assert "-p 7" in flags.read_text() and old.is_running()
    asked = (folder / "asked").read_text() if (folder / "asked").exists() else ""
    assert not re.search("start|stop|enable", asked)
    assert old.stop() == 0
    new = start()
    Operator(new).wait_up()
    site.eventually(partial(check_one_of_each, site, new))
    assert site.survey(CLIENT).lids() == lids and "warning" not in new.log()


def test_the_releases_hardware_profile_means_what_it_did(site):
    site.weftd()
    site.wait_routed(host=CLIENT)
    for host, vls, mtu in (("host-1", "VL0-1", "2048"), ("host-2", "VL0-3", "4096")):
        port = site.smpquery("-D", "portinfo", "0", 1, host=host)
        assert (port["VLCap"], port["MtuCap"], port["GuidCap"]) == (vls, mtu, "16")
        assert (port["VLArbHighCap"], port["VLArbLowCap"]) == ("16", "32")


@pytest.mark.slow
def test_the_kept_files_are_what_the_release_stores(site, released):
    lids = {"guid2lid": (release.STORED / "guid2lid").read_text()}
    master = site.start(str(released / "weftd"), files={"opensm.conf": OPTIONS, **lids})
    register_one_of_each(site, master)
    site.eventually(partial(check_one_of_each, site, master))
    assert master.stop() == 0
    for name in STATE_FILES:
        assert entries(master.folder / name) == entries(release.STORED / name), name


@pytest.mark.slow
@pytest.mark.parametrize("first_is_released", [True, False])
def test_a_cluster_with_the_release_loses_nothing(site, folder, released, first_is_released):
    cluster = Cluster(folder, 2)

    def start(member):
        program = (released if (member == 0) == first_is_released else BIN) / "weftd"
        files = {"opensm.conf": cluster.options(member) + OPTIONS}
        return site.start(str(program), host=f"host-{2 * member}", files=files)

    def routes():
        survey = site.survey(CLIENT)
        return survey.lids(), {switch.guid: switch.table for switch in survey.switches}

    def check_takeover(master):
        master.wait_for_log("now master")
        site.eventually(partial(check_one_of_each, site, master))
        Operator(master).wait_up()
        assert routes() == before
        assert (
            "differ" not in master.log()
            and "no longer connected" not in master.log().split("now master")[0]
        )

    first = start(0)
    site.wait_routed(host=CLIENT)
    second = start(1)
    second.wait_for_log("has sent all of its state")
    register_one_of_each(site, first)
    Operator(first).wait_up()
    before = routes()

    assert first.stop() == 0
    check_takeover(second)

    # With an empty cache folder, it can have the state only from the other member.
    third = start(0)
    check_takeover(third)
    assert "has sent all of its state" in third.log()

    # A fresh standby, since the release distrusts its copy for a moment after it has handed over.
    assert second.stop() == 0
    second = start(1)
    second.wait_for_log("has sent all of its state")
    client = site.survey(CLIENT).port(CLIENT).guid
    assert mads.ask_sa(site, [mads.service_request(8, client)], CLIENT) == [0]
    third.stop(signal.SIGKILL)
    second.wait_for_log("now master")
    site.eventually(partial(check_one_of_each, site, second))
    assert mads.ask_sa(site, [mads.service_request(8, client, mads.GET)], CLIENT) == [0]
    assert routes() == before
