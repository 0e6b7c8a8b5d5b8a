"""torus-2QoS in a running daemon, judged by ibdmchk, by weft-sim and against OpenSM."""

import itertools
import subprocess

import pytest

import mads
import observe
import topogen
from harness import ibdmchk
from harness.paths import BIN, CONFORMANCE

OPTIONS = """\
qos TRUE
routing_engine torus-2QoS,no_fallback
torus_config torus.conf
qos_policy_file qos-policy.conf
qos_swe_vlarb_high 0:5,1:5,2:5,3:5,4:40,5:40,6:40,7:40
qos_swe_vlarb_low 5:20,1:10,0:10,2:10,3:10,4:20,6:20,7:20
qos_ca_vlarb_high 0:5,1:40
qos_ca_vlarb_low 0:10,1:20
"""
POLICY = "qos-ulps\ndefault : 0\nany, service-id 1 : 8\nend-qos-ulps\n"
PLANE = [5, 5, 1]


def files(shape, options=""):
    torus = "".join(f"{line}\n" for line in topogen.torus_2qos_config(shape))
    return {"opensm.conf": OPTIONS + options, "torus.conf": torus, "qos-policy.conf": POLICY}


def start_torus(start_fabric, shape, simulator="ibsim", arguments=()):
    """Each switch has its host on port 1."""
    return start_fabric(topogen.torus(shape, 1), simulator, arguments)


def bring_up(fabric, given, manager="weftd"):
    started = getattr(fabric, manager)(files=given)
    survey = fabric.wait_routed()
    started.wait_for_log("SUBNET UP")
    return started, survey


def change(fabric, manager, action):
    """Changes cables, and returns the survey once no route uses what has gone."""
    sweeps = manager.log().count("SUBNET UP")
    action()
    manager.wait_for_log("SUBNET UP", sweeps + 1)
    return fabric.wait_routed()


def port_towards(survey, switch, neighbour):
    ports = survey.port(switch).node.ports.values()
    return next(port.number for port in ports if port.peer and port.peer.node.name == neighbour)


def path_sls(fabric, survey, level=0):
    """By the source's node GUID and the destination LID, for all pairs of hosts."""
    pairs = [
        (source, lid)
        for source, target in itertools.permutations(survey.hosts, 2)
        for lid in target.lids
    ]
    service_id_and_lids = 0b110011

    def request(source, lid):
        record = mads.PATH.pack(level, 0, 0, 0, 0, lid, source.lid, *[0] * 9)
        return mads.sa_request(mads.GET, mads.PATH_RECORD, service_id_and_lids, record)

    sa = int(fabric.smpquery("-D", "portinfo", "0", 1)["SMLid"])
    answers = mads.exchange(fabric, ((sa, request(*pair)) for pair in pairs))
    assert not any(map(mads.status, answers))
    sls = (mads.PATH.unpack_from(answer, mads.SA_HEADER)[11] & 15 for answer in answers)
    return {(source.node.guid, lid): sl for (source, lid), sl in zip(pairs, sls)}


def sl2vl_maps(fabric, survey):
    places = [
        (port, entry)
        for node in survey.nodes.values()
        for port in node.ports.values()
        if port.peer
        for entry in (range(node.port_count + 1) if node.is_switch else [0])
    ]
    requests = (
        (port.lid, mads.smp_get(mads.SL2VL_TABLE, entry << 8 | port.number))
        for port, entry in places
    )
    return {
        (port.node.guid, entry, port.number): [int(vl, 16) for vl in mads.smp_data(mad)[:8].hex()]
        for (port, entry), mad in zip(places, mads.exchange(fabric, requests))
    }


def has_credit_loop(fabric, survey, sls):
    lanes = ibdmchk.Lanes(sls, sl2vl_maps(fabric, survey))
    return ibdmchk.has_credit_loop(survey, fabric.folder, lanes)


def join_broadcast_group(fabric, survey, hosts):
    for host in hosts:
        assert mads.ask_sa(fabric, [mads.join_request(survey.port(host).guid)], host) == [0]


@pytest.mark.parametrize("scenario", sorted(CONFORMANCE.glob("*-torus-*")), ids=lambda p: p.name)
def test_ibdmchk_finds_no_loop_in_the_scenarios(start_fabric, scenario):
    fabric = start_fabric(scenario / "fabric.topo")
    given = {file.name: file.read_text() for file in scenario.glob("*.conf")}
    manager, survey = bring_up(fabric, given)
    for line in (scenario / "queries.txt").read_text().splitlines():
        if line.startswith("console "):
            command = line.removeprefix("console ")
            survey = change(fabric, manager, lambda: observe.change_cable(fabric, command))
    assert not fabric.has_credit_loop(survey, lanes=True)


@pytest.mark.parametrize(
    "shape, lmc", [(PLANE, 1), pytest.param([4, 5, 3], 0, marks=pytest.mark.slow)], ids=str
)
def test_failures_change_no_path_sl_and_close_no_loop(start_fabric, shape, lmc):
    fabric = start_torus(start_fabric, shape)
    manager, survey = bring_up(fabric, files(shape, f"lmc {lmc}\n"))
    whole = [path_sls(fabric, survey, level) for level in (0, 1)]
    assert whole[1] == {pair: sl + 8 for pair, sl in whole[0].items()}
    assert not any(has_credit_loop(fabric, survey, sls) for sls in whole)
    assert has_credit_loop(fabric, survey, dict.fromkeys(whole[0], 0)), "ibdmchk sees no loop ever"

    link = port_towards(survey, "sw-1-3-0", "sw-2-3-0")
    for failure in (("sw-1-3-0", link), ("sw-2-2-0",)):
        survey = change(fabric, manager, lambda: fabric.unlink(*failure))
        for level, before in enumerate(whole):
            sls = path_sls(fabric, survey, level)
            assert sls.items() <= before.items()
            assert not has_credit_loop(fabric, survey, sls)
    assert "routing without the switch at (2,2,0)" in manager.log()
    assert any('"sw-2-2-0"' in line and "is gone" in line for line in manager.log().splitlines())


def test_a_ring_in_pieces_is_refused_and_the_tables_stay(start_fabric):
    fabric = start_torus(start_fabric, PLANE, "weft-sim")
    manager, survey = bring_up(fabric, files(PLANE))
    first, second = (port_towards(survey, "sw-2-2-0", f"sw-{x}-2-0") for x in (1, 3))
    change(fabric, manager, lambda: fabric.unlink("sw-2-2-0", first))
    fabric.simulator.counts(clear=True)
    fabric.unlink("sw-2-2-0", second)
    manager.wait_for_log("the x ring at y=2 z=0 is cut into 2 pieces without the link from")
    manager.wait_for_log("the subnet is not fully up")
    counts = fabric.simulator.counts()["attributes"]
    assert {name for name, count in counts.items() if count["set"]} <= {"SwitchInfo"}
    survey = change(fabric, manager, lambda: fabric.relink("sw-2-2-0", first))
    assert not has_credit_loop(fabric, survey, path_sls(fabric, survey))


LEVEL = "a second QoS level needs 8 data VLs on links between switches"
DETOUR = "surviving a failed switch needs 4 data VLs on links between switches"
LOOPS = "freedom from credit loops needs 2 data VLs on links between switches"
END_PORTS = "a second QoS level needs 2 data VLs on links to end ports"


@pytest.mark.parametrize(
    "switch_vls, adapter_vls, warnings",
    [
        (8, 2, []),
        (8, 1, [END_PORTS]),
        (4, 2, [LEVEL]),
        (2, 2, [LEVEL, DETOUR]),
        pytest.param(8, 4, [], marks=pytest.mark.slow),
        pytest.param(8, 8, [], marks=pytest.mark.slow),
        pytest.param(4, 4, [LEVEL], marks=pytest.mark.slow),
        pytest.param(4, 1, [LEVEL, END_PORTS], marks=pytest.mark.slow),
        pytest.param(2, 1, [LEVEL, DETOUR, END_PORTS], marks=pytest.mark.slow),
    ],
)
def test_tables_are_opensms(start_fabric, folder, switch_vls, adapter_vls, warnings):
    shape = [3, 3, 3]
    profile = folder / "hardware"
    profile.write_text(
        f"weft-hardware 1\nswitches data_vls={switch_vls}\nadapters data_vls={adapter_vls}\n"
    )

    def outcome(program):
        fabric = start_torus(start_fabric, shape, "weft-sim", ["--hardware", str(profile)])
        manager, survey = bring_up(fabric, files(shape), program)
        if program == "opensm":
            # Its first sweep maps some SLs to VLs that a port lacks, on other ports in each run.
            sweeps = manager.log().count("SUBNET UP")
            manager.reload()
            manager.wait_for_log("SUBNET UP", sweeps + 1)
        tables = {
            (name, port["number"], key): value
            for name, node in fabric.simulator.dump().items()
            for port in node["ports"]
            for key, value in (port | port["port_info"]).items()
            if key in ("sl2vl", "vlarb_high", "vlarb_low", "operational_vls", "vl_high_limit")
            # OpenSM gives a port with one data VL arbitration tables too.
            and not (key.startswith("vl") and port["port_info"]["operational_vls"] == 1)
        }
        owners = {port.lid: port.node.guid for port in survey.hosts}
        sls = {
            (source, owners[lid], level): sl
            for level in (0, 1)
            for (source, lid), sl in path_sls(fabric, survey, level).items()
        }
        fabric.close()
        return tables, sls, manager.log()

    expected_tables, expected_sls, _ = outcome("opensm")
    tables, sls, log = outcome("weftd")
    assert tables == expected_tables
    assert sls == expected_sls
    assert [text for text in (LEVEL, DETOUR, LOOPS, END_PORTS) if text in log] == warnings
    if not warnings:
        assert set(sls.values()) == set(range(16))
        assert tables["host-0", 1, "sl2vl"] == ["0000000011111111"]
        assert tables["sw-0-0-0", 2, "sl2vl"][1] == "0101010145454545"


def test_one_vl_is_enough_for_rings_of_three(start_fabric):
    """OpenSM refuses any torus with one VL."""
    fabric = start_torus(start_fabric, [3, 3, 3])
    manager, survey = bring_up(fabric, files([3, 3, 3], "max_op_vls 1\n"))
    assert all(text in manager.log() for text in (LEVEL, DETOUR, LOOPS, END_PORTS))
    assert not fabric.has_credit_loop(survey)


def test_one_vl_on_rings_of_five_is_refused(start_fabric):
    fabric = start_torus(start_fabric, PLANE)
    manager = fabric.weftd("--once", files=files(PLANE, "max_op_vls 1\n"))
    assert manager.wait() == 1
    assert LOOPS in manager.log()
    assert " Active/" not in fabric.run("iblinkinfo", "--line")


@pytest.mark.parametrize("sl", [0, 8])
def test_multicast_reaches_its_members_without_a_loop(start_fabric, sl):
    fabric = start_torus(start_fabric, PLANE, "weft-sim")
    given = files(PLANE, "partition_config_file partitions.conf\n")
    given["partitions.conf"] = f"Default=0x7fff, ipoib, sl={sl} : ALL=full;\n"
    manager, survey = bring_up(fabric, given)
    members = {f"host-{number}" for number in (0, 4, 7, 10, 14, 17, 20, 24)}
    join_broadcast_group(fabric, survey, members)

    def sound():
        sls = path_sls(fabric, fabric.survey(), sl // 8)
        file = fabric.folder / "path-sls"
        file.write_text("".join(f"{guid:#x} {lid} {sl}\n" for (guid, lid), sl in sls.items()))
        report = fabric.simulator.check(f"path_sls={file}", f"multicast_sl={sl}")
        assert report["ok"], report
        assert {port["node"] for port in report["multicast_receivers"].get("0xc000", [])} == members

    fabric.eventually(sound)
    # Both lie on the tree, whose root is the switch in the middle.
    link = port_towards(survey, "sw-0-2-0", "sw-0-3-0")
    for failure in (("sw-0-2-0", link), ("sw-2-2-0",)):
        change(fabric, manager, lambda: fabric.unlink(*failure))
        fabric.eventually(sound)


def test_the_multicast_tree_is_opensms(start_fabric):
    def tree(program):
        fabric = start_torus(start_fabric, PLANE, "weft-sim")
        _, survey = bring_up(fabric, files(PLANE), program)
        members = [f"host-{number}" for number in (0, 4, 8, 11, 20, 23)]
        join_broadcast_group(fabric, survey, members)

        def is_whole():
            report = fabric.simulator.check()
            assert len(report["multicast_receivers"].get("0xc000", [])) == len(members)
            # A member's switch may be written before those on the way to it.
            assert not report["unsound"]

        fabric.eventually(is_whole)
        nodes = fabric.simulator.dump()
        return {name: node.get("multicast_forwarding") for name, node in nodes.items()}

    assert tree("weftd") == tree("opensm")


@pytest.mark.parametrize("program", ["weftd", "opensm"])
def test_the_file_from_torus_config_routes(start_fabric, program):
    shape = [4, 3, 2]
    fabric = start_torus(start_fabric, shape)
    command = [BIN / "weft", "torus-config", "/dev/stdin"]
    written = subprocess.check_output(command, input=fabric.run("ibnetdiscover"), text=True)
    assert written.startswith("torus 4 3 2m\n")
    _, survey = bring_up(fabric, files(shape) | {"torus.conf": written}, program)
    sls = path_sls(fabric, survey)
    assert set(sls.values()) == {0, 1, 2, 3}
    assert not has_credit_loop(fabric, survey, sls)


def test_a_reload_takes_a_new_torus_file_and_refuses_a_bad_or_missing_one(start_fabric):
    fabric = start_torus(start_fabric, PLANE)
    manager, survey = bring_up(fabric, files(PLANE))
    before = path_sls(fabric, survey)
    manager.reload({"torus.conf": "torus 5 5\n"})
    manager.wait_for_log("reload refused")
    (manager.folder / "torus.conf").unlink()
    manager.reload()
    manager.wait_for_log("reload refused", 2)
    assert path_sls(fabric, survey) == before

    moved = {"torus.conf": files(PLANE)["torus.conf"] + "x_dateline 2\nmax_changes 3\n"}
    survey = change(fabric, manager, lambda: manager.reload(moved))
    sls = path_sls(fabric, survey)
    assert sls != before
    assert not has_credit_loop(fabric, survey, sls)
    assert manager.log().count("so its path SLs may have changed") == 3


def test_a_group_on_a_dateline_sl_is_a_warning(start_fabric):
    given = files(PLANE, "partition_config_file partitions.conf\n")
    given["partitions.conf"] = "Default=0x7fff, ipoib, sl=8 : ALL=full;\nA=1, ipoib, sl=9 : ALL;\n"
    manager, _ = bring_up(start_torus(start_fabric, PLANE), given)
    (line,) = (line for line in manager.log().splitlines() if "only for SL 0 and SL 8" in line)
    assert "partitions.conf:2:" in line
