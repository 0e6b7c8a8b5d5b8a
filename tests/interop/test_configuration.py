"""weftd takes OpenSM's flags and files, and OpenSM takes what weftd writes."""

import re
import subprocess

import pytest

from harness.cluster import Cluster, make_certificates
from harness.manager import write_files
from harness.paths import BIN, CONFORMANCE
from harness.process import clean_environment

WEFTD = str(BIN / "weftd")
MIXED = CONFORMANCE / "01-port-classes" / "fabric.topo"
# The defaults that docs/configuration.md says are different.
OWN_DEFAULTS = {"max_wire_smps", "sminfo_polling_timeout"}


@pytest.fixture
def run(folder):
    """Runs a command that only reads and writes files."""
    (folder / "empty.conf").touch()

    def run(program, *flags, config="empty.conf"):
        return subprocess.run(
            [program, "-F", config, *flags],
            cwd=folder,
            env=clean_environment(),
            capture_output=True,
            text=True,
            timeout=30,
        )

    return run


@pytest.fixture
def keys_of(run, folder):
    """The keys that a program writes with --create-config, with numbers as numbers."""

    def normal(value):
        if re.fullmatch(r"0x[0-9a-f]+|\d+", value):
            return int(value, 0)
        return value.rstrip("/")

    def keys_of(program, *flags, config="empty.conf", output="out.conf"):
        done = run(program, *flags, "--create-config", output, config=config)
        assert done.returncode == 0, done.stderr
        lines = re.findall(r"^(\w+) (.*)$", (folder / output).read_text(), re.M)
        return {key: normal(value) for key, value in lines}

    return keys_of


def differences(theirs, ours):
    return {key for key, value in theirs.items() if ours.get(key) != value}


def test_every_key_of_opensm_is_ours_and_has_its_default(keys_of):
    theirs = keys_of("opensm")
    assert len(theirs) > 100
    assert differences(theirs, keys_of(WEFTD)) == OWN_DEFAULTS


def test_every_flag_of_opensm_sets_the_same_keys(run, keys_of):
    arguments = {"routing_engine": "updn", "part_enforce": "in", "console": "local", "debug": "0"}
    actions = {"version", "config", "create-config", "help"}
    usage = run("opensm", "--help").stdout
    flags = re.findall(r"^--(\w[\w-]*)(?:, (-\w))?( [<\[])?", usage, re.M)
    assert len(flags) > 60
    for name, letter, takes_argument in flags:
        if name in actions:
            continue
        argument = [arguments.get(name, "3")] if takes_argument else []
        theirs = keys_of("opensm", letter or f"--{name}", *argument)
        for flag in filter(None, (f"--{name}", letter)):
            # -V also asks OpenSM to flush its log, which Weft always does.
            allowed = OWN_DEFAULTS | {"force_log_flush"}
            if name == "no_part_enforce":
                # Weft writes the old key as `part_enforce off`.
                allowed |= {"no_partition_enforcement", "part_enforce"}
            if name == "cc_key":
                # OpenSM writes this flag's number with its bytes reversed.
                theirs["cc_key"] = 3
            assert differences(theirs, keys_of(WEFTD, flag, *argument)) <= allowed, flag


def test_opensm_reads_what_create_config_writes(keys_of, folder):
    site = CONFORMANCE / "01-port-classes" / "opensm.conf"
    flags = ["-R", "updn,no_fallback", "-l", "2", "-p", "9", "-k", "0xabc", "--perfmgr"]
    ours = keys_of(WEFTD, *flags, config=site, output="weft.conf")
    assert ours["qos_swe_vlarb_high"] == "7:200,6:100,5:50"
    assert differences(keys_of("opensm", config="weft.conf"), ours) == set()
    assert (folder / "weft.conf").stat().st_mode & 0o077 == 0, "it holds keys"


@pytest.mark.parametrize(
    "name",
    [
        "generated.opensm.conf",
        "repeated-vls.opensm.conf",
        "vendor-flavour.opensm.conf",
        "membership-bit.partitions.conf",
        "spaced.partitions.conf",
    ],
)
def test_a_real_sites_file_brings_a_fabric_up(start_fabric, shared, name):
    flag = "-P" if name.endswith("partitions.conf") else "-F"
    fabric = start_fabric(MIXED)
    weftd = fabric.weftd(flag, str(shared / "configs" / name), "--dump_files_dir", ".")
    fabric.wait_routed()
    weftd.wait_for_log("SUBNET UP")
    assert weftd.log().count("not honoured:") == name.startswith("vendor")


@pytest.mark.parametrize(
    "flags, message",
    [
        (["-F", "absent.conf"], "absent.conf"),
        (["--lmc", "8"], "0 to 7"),
        (["--priorty", "1"], "did you mean --priority?"),
        (["-f", "."], "cannot open the log"),
    ],
)
def test_a_mistake_stops_the_start_and_says_why(simulate, flags, message):
    weftd = simulate("ring:3", *flags)
    assert weftd.wait() != 0
    assert message in weftd.output()


# Each is the text of opensm.conf, of a file that it may name, and the place of the warning.
HARMLESS = [
    ("lmc 9\nsm_priority = 3\nsweep_on_trap maybe", "", "opensm.conf:1:5"),
    ("max_op_vls 8\nm_key_protection_level 5", "", "opensm.conf:2:24"),
    ("routing_engine ftre\nqos_sl2vl 0 1", "", "opensm.conf:2:11"),
    ("prefix_routes_file /etc/rdma/prefix-routes.conf\ncn_guid_file no", "", "opensm.conf:2"),
    ("routing_engine ar_updn\nroot_guid_file named", "top_tier\n", "named:1:1"),
    ("node_name_map_name named", "leaf one\n", "named:1:1"),
    ("partition_config_file named", "Default=0x7fff:ALL=full;\ng=48:ALL_VCAS;", "named:2:6"),
    ("partition_config_file named", "Default=0x7fff,def=full,vendor=1:ALL_CA;", "named:1:25"),
]


@pytest.mark.parametrize("options, named, place", HARMLESS)
def test_where_opensm_starts_weft_starts_and_names_the_line(start_fabric, options, named, place):
    fabric = start_fabric(MIXED)
    files = {"opensm.conf": options + "\n", "named": named}
    weftd = fabric.weftd("--once", files=files)
    assert weftd.wait() == 0
    fabric.wait_routed()
    assert place in weftd.log()
    assert fabric.opensm("--once", files=files).wait() == 0


def test_a_vendors_file_gets_short_warnings(run, shared):
    config = str(shared / "configs" / "vendor-flavour.opensm.conf")
    said = run(WEFTD, "--simulate", "ft2:4", "--once", config=config).stdout
    assert "not honoured: adaptive routing" in said and "SUBNET UP" in said
    assert max(map(len, said.splitlines())) < 400
    assert "did you mean" not in said and ": warning:" not in said
    assert "  ar_mode\n" in run(WEFTD, "--check-config", config=config).stdout


def test_check_config_says_what_generated_timers_cost(run, keys_of):
    keys_of("opensm")
    said = run(WEFTD, "--check-config", config="out.conf").stdout
    assert re.search(r"out.conf:\d+:1: warning: .* up to 40 s; .* up to 1.6 s", said)


def test_check_config_checks_the_clusters_files(run, folder):
    cluster = Cluster(folder, 1)
    make_certificates(folder / "foreign", "sm0")
    own = cluster.certificates

    def check(old="", new=""):
        (folder / "member.conf").write_text(cluster.options(0).replace(old, new))
        done = run(WEFTD, "--check-config", config="member.conf")
        return done.returncode, done.stdout

    status, said = check()
    assert status == 0 and f"  member.conf\n  {own}/ca.pem\n" in said and "0 warnings" in said
    status, said = check("sm0.key", "absent.key")
    assert status == 1 and "absent.key" in said
    status, said = check(f"{own}/ca.pem", f"{folder}/foreign/ca.pem")
    assert status == 1 and "would refuse this certificate" in said
    for days, verdict, words in (("3", 0, "expires within"), ("-1", 1, "has expired")):
        request = "openssl req -new -key sm0.key -subj /CN=sm0 -out request"
        sign = f"openssl x509 -req -in request -CA ca.pem -CAkey ca.key -days {days} -out brief.pem"
        for command in (request, sign):
            subprocess.run(command.split(), cwd=own, check=True, capture_output=True)
        status, said = check("sm0.pem", "brief.pem")
        assert status == verdict and words in said


def test_a_trial_touches_nothing_of_a_live_manager(folder):
    live = {"live.log": "the live log\n", "guid2lid": "0x0000000000000abc 0x0007 0x0007\n"}
    options = f"log_file {folder}/live.log\naccum_log_file FALSE\ndump_files_dir {folder}\n"
    write_files(folder, live | {"live.conf": options + "log_flags 0x43\n"})
    done = subprocess.run(
        [WEFTD, "--simulate", "ft2:4", "--once", "-F", folder / "live.conf"],
        env=clean_environment() | {"OSM_CACHE_DIR": str(folder)},
        capture_output=True,
        text=True,
    )
    assert "SUBNET UP" in done.stdout
    assert {name: (folder / name).read_text() for name in live} == live
    assert {path.name for path in folder.iterdir()} == {*live, "live.conf", "simulated"}


def test_help_and_version(run):
    assert "--routing_engine" in run(WEFTD, "--help").stdout
    assert re.fullmatch(r"Weft \d+\.\d+\.\d+\n", run(WEFTD, "--version").stdout)


def test_the_node_name_map_names_nodes_for_people_and_not_for_the_sa(start_fabric):
    fabric = start_fabric(MIXED)
    files = {"opensm.conf": "node_name_map_name names", "names": '0x200002 "rack 7 spine"'}
    weftd = fabric.weftd(files=files)
    lid = fabric.wait_routed().port("core").lid
    assert fabric.eventually(lambda: fabric.saquery(lid))[0]["NodeDescription"] == "core"
    fabric.unlink("core", 4)
    weftd.wait_for_log('"rack 7 spine"')


@pytest.mark.parametrize("program", [WEFTD, "opensm"], ids=["weftd", "opensm"])
def test_prefix_routes_choose_the_router(start_fabric, program):
    def first_hop(dgid):
        found = fabric.call("saquery", "PathRecord", "--slid", source, "--dgid", dgid).stdout
        return [int(lid) for lid in re.findall(r"dlid\.+(\d+)", found)]

    routes = "fec0000000000001 0xdead\nfec0000000000001 300011\nfec0000000000002 *\n"
    fabric = start_fabric(MIXED)
    fabric.start(program, "--prefix_routes_file", "routes", files={"routes": routes})
    survey = fabric.wait_routed()
    source, router = str(survey.port("admin").lid), survey.port("gateway").lid
    fabric.eventually(lambda: first_hop("fec0:0:0:2::5") == [router])
    assert first_hop("fec0:0:0:3::5") == []
    # OpenSM gives up at a route whose router is absent, although its manual says otherwise.
    assert first_hop("fec0:0:0:1::5") == ([router] if program == WEFTD else [])
