"""Partitions and the QoS policy in a running daemon: start, reload and --check-config."""

import subprocess

import pytest

from harness.manager import write_files
from harness.paths import BIN, CONFORMANCE

FABRIC = CONFORMANCE / "08-policy-matching" / "fabric.topo"
OPTIONS = "qos TRUE\npartition_config_file partitions.conf\nqos_policy_file qos-policy.conf\n"
CLOSED = "Default=0x7fff,ipoib : ALL=limited, SELF=full;\n"
TENANT = "A=0x10,ipoib : 0x100021=full, 0x100031=full;\n"
MISTYPED = CLOSED + "A=0x10,ipoib : node-01=full;\n"
POLICY = """\
port-groups
    port-group
        name: storage
        port-name: storage/P1
    end-port-group
end-port-groups
qos-levels
    qos-level
        name: DEFAULT
        sl: 0
    end-qos-level
    qos-level
        name: bulk
        sl: 3
    end-qos-level
end-qos-levels
qos-match-rules
    qos-match-rule
        destination: storage
        qos-level-name: bulk
    end-qos-match-rule
end-qos-match-rules
"""
SETUP = """\
qos-setup
    vlarb-tables
        vlarb-scope
            across: storage
            vlarb-low: 0:16,3:240
            vl-high-limit: 9
        end-vlarb-scope
        vlarb-scope
            group: storage
            vlarb-high: 3:7
        end-vlarb-scope
    end-vlarb-tables
    sl2vl-tables
        sl2vl-scope
            across-from: storage
            to: 1
            sl2vl-table: 1,1,2,1,1,15,1,1,1,1,1,1,1,1,1,1
        end-sl2vl-scope
    end-sl2vl-tables
end-qos-setup
"""


def files(partitions="Default=0x7fff,ipoib : ALL=full;\n", policy=POLICY, options=""):
    return {
        "opensm.conf": OPTIONS + options,
        "partitions.conf": partitions,
        "qos-policy.conf": policy,
    }


def bring_up(fabric, given):
    manager = fabric.weftd(files=given)
    survey = fabric.wait_routed()
    manager.wait_for_log("SUBNET UP")
    return manager, survey


def reload(manager, given=None):
    """Returns when the sweep that follows an accepted reload has ended."""
    sweeps = manager.log().count("SUBNET UP")
    manager.reload(given)
    manager.wait_for_log("SUBNET UP", sweeps + 1)


def on_hardware(start_fabric, folder, profile):
    (folder / "hardware").write_text(f"weft-hardware 1\n{profile}\n")
    return start_fabric(FABRIC, "weft-sim", ["--hardware", str(folder / "hardware")])


def path(fabric, survey, source, target, *options):
    ends = ("--slid", survey.port(source).lid, "--dlid", survey.port(target).lid)
    if "NO_RECORDS" in fabric.call("saquery", "PathRecord", *map(str, ends)).stderr:
        return None
    records = fabric.saquery("PathRecord", *ends, *options)
    return {key: int(records[0][key], 16) for key in ("sl", "pkey", "rate")} if records else None


def pkeys(fabric, port):
    """The table of an end port, or of a switch's port, up to its last key."""
    text = fabric.run("smpquery", "pkeys", str(port.lid), str(port.number))
    keys = [int(word, 16) for word in text.split() if word.startswith("0x")]
    while keys and keys[-1] & 0x7FFF == 0:
        keys.pop()
    return keys


def ports_of(fabric):
    nodes = fabric.simulator.dump()
    return {f"{name}/{port['number']}": port for name in nodes for port in nodes[name]["ports"]}


def sets_of(fabric):
    """The Sets since the last call, by attribute."""
    counts = fabric.simulator.counts(clear=True)["attributes"]
    return {name: count["set"] for name, count in counts.items() if count["set"]}


def check_config(folder, given, *flags):
    write_files(folder, given)
    command = [BIN / "weftd", "--check-config", "-F", "opensm.conf", *flags]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    return done.returncode, done.stdout


def test_a_typo_is_refused_at_start(start_fabric):
    fabric = start_fabric(FABRIC)
    manager = fabric.weftd(files=files(MISTYPED))
    assert manager.wait() == 1
    assert "partitions.conf:2:16: 'node-01' is not a port GUID" in manager.output()
    assert fabric.smpquery("-D", "portinfo", "0", 1)["LinkState"] == "Initialize"


def test_a_refused_reload_keeps_all_files(start_fabric):
    fabric = start_fabric(FABRIC)
    manager, survey = bring_up(fabric, files(CLOSED + TENANT))
    manager.reload(files(MISTYPED, POLICY.replace("sl: 3", "sl: 4"), "head_of_queue_lifetime 9\n"))
    manager.wait_for_log("reload refused")
    assert "partitions.conf:2:16: 'node-01' is not a port GUID" in manager.log()

    # A port that returns is programmed from the configuration in force.
    fabric.unlink("compute1")
    fabric.eventually(lambda: path(fabric, survey, "admin", "compute1") is None)
    fabric.relink("compute1")
    fabric.eventually(lambda: path(fabric, survey, "admin", "compute1") is not None)
    fabric.wait_routed()
    assert pkeys(fabric, survey.port("compute1")) == [0x7FFF, 0x8010]
    assert path(fabric, survey, "compute1", "slow") is None
    assert path(fabric, survey, "admin", "storage/1")["sl"] == 3
    assert fabric.smpquery("portinfo", survey.port("edge/0").lid, 4)["HoqLife"] == "18"


def test_a_link_failure_rereads_no_file(start_fabric):
    fabric = start_fabric(FABRIC)
    manager, survey = bring_up(fabric, files())
    write_files(manager.folder, {"qos-policy.conf": POLICY[: POLICY.index("sl: 3")]})
    fabric.unlink("slow")
    fabric.eventually(lambda: path(fabric, survey, "admin", "slow") is None)
    # The SA answers before the sweep ends, and `reload` must not take that end for its own.
    manager.wait_for_log("SUBNET UP", 2)
    assert path(fabric, survey, "compute1", "storage/1")["sl"] == 3
    assert "qos-policy.conf" not in manager.log().partition("SUBNET UP")[2]

    manager.reload()
    manager.wait_for_log("reload refused")
    (manager.folder / "qos-policy.conf").unlink()
    manager.reload()
    manager.wait_for_log("reload refused", 2)
    assert path(fabric, survey, "compute1", "storage/1")["sl"] == 3

    reload(manager, {"qos-policy.conf": POLICY.replace("sl: 3", "sl: 4")})
    assert path(fabric, survey, "compute1", "storage/1")["sl"] == 4


def test_spellings_of_real_sites_take_effect(start_fabric):
    partitions = """\
default=0x7fff, ipoib : ALL=full;
A=0x10, ipoib : 0x100021=full;
A=0x10, ipoib :
    mgid=ff12:401b::16,sl=1  # IGMP
    0x100031=full;
"""
    policy = POLICY.replace("port-name: storage/P1", "port-guid: 0x100041, 0x100041")
    policy += "qos-ulps\ndefault : 5\nany, service-id 0x100- 0x1ff : 2\nend-qos-ulps\n"
    fabric = start_fabric(FABRIC)
    _, survey = bring_up(fabric, files(partitions, policy))
    assert path(fabric, survey, "compute1", "compute2", "--pkey", "0x8010")["pkey"] == 0x8010
    assert path(fabric, survey, "compute1", "compute2", "--service_id", "0x1ff")["sl"] == 2
    assert path(fabric, survey, "compute1", "compute2")["sl"] == 0
    assert path(fabric, survey, "compute1", "storage/1")["sl"] == 3
    (group,) = fabric.saquery("MCMemberRecord", "--mgid", "ff12:401b:8010::16", host="compute1")
    assert int(group["SL"], 16) == 1


@pytest.mark.parametrize(
    "name, keys",
    [("membership-bit", [0xFFFF, 0x8001, 0x8002, 0x8003, 0x9000]), ("spaced", [0xFFFF])],
)
def test_partition_files_of_real_sites(start_fabric, shared, name, keys):
    fabric = start_fabric(FABRIC)
    text = (shared / "configs" / f"{name}.partitions.conf").read_text()
    _, survey = bring_up(fabric, files(text))
    assert pkeys(fabric, survey.port("slow")) == keys
    assert pkeys(fabric, survey.port("slow").peer) == keys


def test_a_starved_sl_is_a_warning(start_fabric, folder):
    given = files(options="qos_swe_vlarb_low 0:8,1:8,3:0\n")
    status, said = check_config(folder, given)
    assert status == 0
    assert "SL 3 is starved: a port of class qos_swe with 8 data VLs maps it to VL3" in said
    manager, _ = bring_up(start_fabric(FABRIC), given)
    assert manager.log().count("SL 3 is starved") == 1


def test_ipoib_with_two_sls_is_served_with_a_warning(start_fabric):
    fabric = start_fabric(FABRIC)
    policy = "qos-ulps\ndefault : 0\nipoib : 2\nend-qos-ulps\n"
    manager, survey = bring_up(fabric, files("\nDefault=0x7fff,ipoib,sl=1 : ALL=full;\n", policy))
    assert path(fabric, survey, "compute1", "compute2", "--pkey", "0xffff")["sl"] == 2
    (group,) = fabric.saquery("MCMemberRecord", "--mgid", "ff12:401b:ffff::ffff:ffff")
    assert int(group["SL"], 16) == 1
    (line,) = (line for line in manager.log().splitlines() if "IPoIB unicast" in line)
    assert "qos-policy.conf:3" in line and "partitions.conf:2" in line


@pytest.mark.parametrize("speed, exact, rounded", [("EDR", 20, 7), ("FDR", 19, 15)])
def test_an_old_adapter_gets_a_rate_that_it_knows(start_fabric, folder, speed, exact, rounded):
    """The compute nodes have 2x links, of which storage has not heard."""
    profile = f'all speed={speed}\nswitches speed=HDR\n"compute1" width=2x\n"compute2" width=2x'
    fabric = on_hardware(start_fabric, folder, profile)
    _, survey = bring_up(fabric, files())
    assert path(fabric, survey, "compute1", "compute2")["rate"] & 0x3F == exact
    assert path(fabric, survey, "compute1", "storage/1")["rate"] & 0x3F == rounded


def test_a_reload_sends_only_the_difference(start_fabric):
    fabric = start_fabric(FABRIC, "weft-sim")
    other = "B=0x20 : 0x100021=full;\n"
    manager, _ = bring_up(fabric, files(CLOSED + TENANT + other, POLICY + SETUP))
    assert sets_of(fabric)
    reload(manager)
    assert sets_of(fabric) == {}

    reload(manager, {"qos-policy.conf": POLICY.replace("sl: 3", "sl: 4") + SETUP})
    assert sets_of(fabric) == {}

    assert ports_of(fabric)["compute1/1"]["pkeys"] == ["0x7fff", "0x8010", "0x8020"]
    reload(manager, {"partitions.conf": CLOSED + other})
    # Two hosts and the switch ports that face them.
    assert list(sets_of(fabric).values()) == [4]
    assert ports_of(fabric)["compute1/1"]["pkeys"] == ["0x7fff", "0x0000", "0x8020"]


@pytest.mark.parametrize("value, inbound, outbound", [("both", 1, 1), ("in", 1, 0), ("off", 0, 0)])
def test_switch_ports_that_face_end_ports_enforce(start_fabric, value, inbound, outbound):
    fabric = start_fabric(FABRIC, "weft-sim")
    bring_up(fabric, files(CLOSED + TENANT, options=f"part_enforce {value}\n"))
    ports = ports_of(fabric)

    def enforcement(name):
        return tuple(ports[name]["port_info"][f"enforce_{way}bound"] for way in ("in", "out"))

    assert enforcement("edge/2") == enforcement("core/5") == (inbound, outbound)
    assert enforcement("edge/4") == enforcement("core/1") == (0, 0)


def test_a_table_too_small_refuses_a_reload_and_a_start(start_fabric, folder):
    fabric = on_hardware(start_fabric, folder, '"compute2" pkeys=2')
    crowded = CLOSED + TENANT + "B=0x20 : ALL_CAS;\n"
    manager, _ = bring_up(fabric, files(CLOSED + TENANT))
    sets_of(fabric)
    manager.reload({"partitions.conf": crowded})
    manager.wait_for_log("reload refused")
    assert "compute2" in manager.log()
    assert sets_of(fabric) == {}

    manager.stop()
    before = ports_of(fabric)["compute1/1"]["pkeys"]
    manager = fabric.weftd(files=files(crowded))
    assert manager.wait() == 1
    assert "compute2" in manager.output() + manager.log()
    assert ports_of(fabric)["compute1/1"]["pkeys"] == before


def test_an_absent_member_gets_its_keys_when_it_appears(start_fabric):
    fabric = start_fabric(FABRIC)
    fabric.unlink("compute2")
    manager, _ = bring_up(fabric, files(CLOSED + TENANT))
    assert "partitions.conf:2:" in manager.log()
    fabric.relink("compute2")
    port = fabric.eventually(lambda: fabric.wait_routed().port("compute2"))
    assert pkeys(fabric, port) == pkeys(fabric, port.peer) == [0x7FFF, 0x8010]


def test_qos_setup_reaches_its_ports_and_no_others(start_fabric):
    fabric = start_fabric(FABRIC, "weft-sim")
    manager, survey = bring_up(fabric, files(policy="qos-ulps\ndefault : 5\nend-qos-ulps\n"))
    plain = ports_of(fabric)
    assert path(fabric, survey, "storage/1", "compute1")["sl"] == 5

    reload(manager, {"qos-policy.conf": POLICY.replace("sl: 0", "sl: 5") + SETUP})
    ports = ports_of(fabric)
    assert {name for name in ports if ports[name] != plain[name]} == {
        "core/1",
        "core/3",
        "storage/1",
    }
    manager.wait_for_log("changes the tables of 3 ports")
    assert ports["core/3"]["vlarb_low"].startswith("0:16,3:240,0:0")
    assert ports["core/3"]["vlarb_high"] == plain["core/3"]["vlarb_high"]
    assert ports["core/3"]["port_info"]["vl_high_limit"] == 9
    assert ports["storage/1"]["vlarb_high"].startswith("3:7,0:0")
    maps = plain["core/1"]["sl2vl"]
    assert ports["core/1"]["sl2vl"] == [*maps[:3], "11211f1111111111", *maps[4:]]
    # The scope drops SL 5 for one input port only.
    assert path(fabric, survey, "storage/1", "compute1") is None
    assert path(fabric, survey, "compute2", "compute1")["sl"] == 5

    reload(manager, {"qos-policy.conf": POLICY})
    assert ports_of(fabric) == plain


def test_qos_setup_on_ibsim(start_fabric):
    fabric = start_fabric(FABRIC)
    manager, survey = bring_up(fabric, files(policy=POLICY + SETUP))
    assert "changes the tables of 3 ports" in manager.log()
    core = str(survey.port("core/0").lid)

    def table(name, port):
        return fabric.run("smpquery", name, core, str(port)).replace(" ", "")

    assert "in3,out1:|1|1|2|1|1|15|1|" in table("sl2vl", 1)
    assert "in2,out1:|0|1|2|3|4|5|6|" in table("sl2vl", 1)
    assert "WEIGHT:|0x10|0xF0|0x0|" in table("vlarb", 3)
    assert "0xF0" not in table("vlarb", 2)


def test_check_config_reports_the_faults_of_every_file(folder):
    back = "qos-match-rule\nsource: storage\nqos-level-name: bulk\nend-qos-match-rule\n"
    both_ways = POLICY.replace("end-qos-match-rules", back + "end-qos-match-rules")
    assert check_config(folder, files(policy=both_ways)) == (
        0,
        "Files read:\n  opensm.conf\n  partitions.conf\n  qos-policy.conf\n"
        "The configuration is valid: 1 partition, 2 QoS rules, 0 warnings.\n",
    )
    given = files(MISTYPED, POLICY.replace("sl: 3", "sl: 16"), "routing_engine torus-2QoS\n")
    status, said = check_config(folder, given | {"torus": "torus 4 4\n"}, "--torus_config", "torus")
    assert status == 1
    assert "partitions.conf:2:16: " in said and "    A=0x10,ipoib : node-01=full;\n" in said
    assert "qos-policy.conf:14:13: " in said
    assert "torus:1:9: " in said


def test_check_config_warns_of_idle_rules_dropped_sls_and_absent_ports(folder):
    policy = POLICY + POLICY[POLICY.index("qos-match-rules") :]
    given = files(CLOSED + "A=0x10 : 0x999;\n", policy, f"qos_ca_sl2vl 0,1,2,15{',0' * 12}\n")
    status, said = check_config(folder, given)
    assert status == 0
    assert "this rule can never match: that of line 18 takes all its queries" in said
    assert "SL 3 is dropped" in said
    assert "partitions.conf:2:10" not in said
    status, said = check_config(folder, given, "--simulate", FABRIC)
    assert status == 0
    assert "partitions.conf:2:10" in said
