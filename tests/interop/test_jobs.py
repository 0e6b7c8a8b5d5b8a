"""Routes fitted to jobs, read back from ibsim, and Slurm's controller as the scheduler."""

import json
import os
import random
import shutil
import signal
import socket
import subprocess
from collections import Counter

import pytest

import topogen
from harness.control import WEFT, Operator
from harness.paths import ROOT
from harness.process import eventually
from harness.slurm import start_slurm

SCRIPT = ROOT / "scripts" / "weft-slurm"


def tables_of(survey):
    return {switch.name: switch.table for switch in survey.switches}


def most_flows_on_a_link(survey, rings):
    flows = [(ring[at - 1], host) for ring in rings for at, host in enumerate(ring)]
    return max(Counter(port for flow in flows for port in survey.route(*flow)).values())


@pytest.mark.parametrize("tree", [topogen.fat_tree_2(16), topogen.fat_tree_3(8, 8)], ids="23")
def test_rings_over_random_hosts_share_no_link(start_fabric, tree):
    fabric = start_fabric(tree)
    at = Operator(fabric.weftd()).wait_up()
    plain = fabric.survey()
    hosts = sorted(port.node.name for port in plain.hosts)
    random.Random(1).shuffle(hosts)
    rings = [hosts[first : first + 16] for first in (0, 16, 32)]
    for number, ring in enumerate(rings):
        assert "100.0% of its full rate" in at.text("job", "add", f"j{number}", ",".join(ring))
    assert most_flows_on_a_link(plain, rings) > 1
    assert most_flows_on_a_link(fabric.survey(), rings) == 1

    # With every host in a job there is no link to spare, so all are fitted together.
    rings.append(hosts[48:])
    at.text("job", "add", "j3", ",".join(rings[3]))
    at.text("reroute")
    fitted = fabric.wait_routed()
    assert most_flows_on_a_link(fitted, rings) == 1
    assert not fabric.has_credit_loop(fitted)
    for number in range(4):
        at.text("job", "remove", f"j{number}")
    assert tables_of(fabric.survey()) == tables_of(plain)


def test_bad_hosts_and_pairs_get_a_clear_error_and_change_nothing(simulate):
    at = Operator(simulate("ft2:8", "--sweep", "0")).wait_up()
    (at.daemon.folder / "bad.txt").write_text("host-1 host-5\nhost-5 host-99\n")
    (at.daemon.folder / "good.txt").write_bytes(b"host-1,host-5\r\n" * 9000)
    generation = at.json("status")["generation"]
    for words, error in [
        (["host-[30-33]"], "the fabric has no host host-32, host-33"),
        (["host-[1-5]", "--pattern", "pairs=bad.txt"], "bad.txt:2:8: host-99 is not in the job's"),
        (["host-[1-5]", "--pattern", "pairs=none.txt"], "none.txt"),
        (["host-[1-5]", "--pattern", "rnig"], "did you mean ring"),
        (["host-[1-5]", "--lifetime", "1:30"], "no time such as"),
    ]:
        done = at.call("job", "add", "a", *words)
        assert done.returncode == 2 and error in done.stderr, done.stderr
    assert at.json("jobs")["jobs"] == [] and at.json("status")["generation"] == generation
    assert (
        at.json("job", "add", "a", "host-[1-5]", "--pattern", "pairs=good.txt")["job"]["flows"] == 1
    )


def test_a_plan_takes_the_servers_of_a_published_fabric_rail_by_rail(simulate, shared):
    at = Operator(simulate(shared / "fabrics/ndr-582.topo")).wait_up()
    hosts = at.text("place", "40").strip()
    job = at.json("plan", "--job", hosts)["job"]
    assert job["servers"] == 40 and job["rails"] == 4 and job["speed"] == 1
    assert at.json("job", "add", "a", hosts)["job"]["entries"] == job["entries"]


@pytest.mark.skipif(os.getuid() != 0, reason="only root can run weft as another user")
def test_the_schedulers_user_may_add_jobs_and_nothing_else(simulate, folder):
    at = Operator(simulate("ft2:4", files={"opensm.conf": "scheduler_user 54321\n"})).wait_up()
    folder.chmod(0o755)
    program = shutil.copy(WEFT, folder)
    at.text("job", "add", "roots", "host-[0-1]")

    def code(words, user=54321):
        command = [program, *words.split(), "--json", "--socket", at.daemon.socket]
        done = subprocess.run(command, user=user, group=user, extra_groups=[], capture_output=True)
        return json.loads(done.stdout).get("code")

    for words in ("job add own host-[2-5]", "jobs", "place 2", "job remove own"):
        assert code(words) is None, words
    for words in ("job remove roots", "status", "sweep", "drain spine-0", "plan"):
        assert code(words) == "forbidden", words
    assert code("jobs", 54322) == "unreachable"


@pytest.mark.skipif(os.getuid() != 0, reason="only root can connect as another user")
def test_a_burst_of_jobs_leaves_the_operator_a_place(simulate, folder):
    at = Operator(simulate("ft3:12", files={"opensm.conf": "scheduler_user 54321\n"})).wait_up()
    folder.chmod(0o755)

    def send(user, **request):
        client = socket.socket(socket.AF_UNIX)
        os.seteuid(user)
        try:
            client.connect(str(at.daemon.socket))
        finally:
            os.seteuid(0)
        client.sendall(json.dumps({"version": 1, **request}).encode() + b"\n")
        return client

    def code(client):
        with client, client.makefile() as lines:
            return json.loads(lines.readline()).get("code")

    at.daemon.send_signal(signal.SIGSTOP)
    try:
        burst = [send(54321, command="job_add", name=f"j{n}", hosts="host-[1-9]") for n in range(8)]
        sweep = send(0, command="sweep")
    finally:
        at.daemon.send_signal(signal.SIGCONT)
    assert {code(client) for client in burst} - {"busy"} == {None}
    assert code(sweep) is None


def script_for(at, folder):
    """weft-slurm with this daemon's socket. What it runs is noted in the file `calls`."""
    # It locks its own file, which tests that run at the same time must not share.
    copy = shutil.copy(SCRIPT, folder)
    programs = {
        "script": f"WEFT_SLURM_SETTINGS={folder}/settings exec {copy}",
        "weft": f'{WEFT} "$@"; status=$?; echo "$2 $3" >>{folder}/calls; exit $status',
        "logger": f'echo "$*" >>{folder}/calls',
    }
    for name, text in programs.items():
        (folder / name).write_text(f"#!/bin/sh\n{text}\n")
        (folder / name).chmod(0o755)
    (folder / "settings").write_text(f"PATH={folder}:$PATH\nWEFT_SOCKETS={at.daemon.socket}\n")
    (folder / "calls").touch()
    return folder / "script"


@pytest.mark.skipif(not shutil.which("slurmctld", path="/usr/sbin"), reason="install slurmctld")
def test_a_job_that_slurm_starts_is_fitted_until_it_ends(start_fabric, folder):
    fabric = start_fabric(topogen.fat_tree_2(8))
    at = Operator(fabric.weftd()).wait_up()
    plain = fabric.survey()
    hosts = sorted(port.node.name for port in plain.hosts)
    script = script_for(at, folder)
    more = {"PrologSlurmctld": script, "EpilogSlurmctld": script, "SlurmdTimeout": 0}
    daemon, environment = start_slurm(folder, [*hosts, "stranger"], more, "IDLE")

    def slurm(*words):
        done = subprocess.run(words, env=environment, capture_output=True, text=True, timeout=30)
        assert done.returncode == 0, done.stderr
        return done.stdout

    def jobs():
        return [(job["name"], job["pattern"], job["servers"]) for job in at.json("jobs")["jobs"]]

    try:
        eventually(lambda: slurm("sinfo"), guard=daemon.check_alive)
        slurm("salloc", "--no-shell", "-w", ",".join(hosts[:20]), "--comment", "weft=tree")
        eventually(lambda: jobs() == [("slurm-1", "tree", 20)])
        # Weft refuses this one, and it runs all the same.
        slurm("salloc", "--no-shell", "-w", f"{hosts[20]},stranger")
        assert slurm("squeue", "--noheader", "--format", "%T").split() == ["RUNNING"] * 2
        slurm("scancel", "1", "2")
        eventually(lambda: (folder / "calls").read_text().count("remove") == 2)
    finally:
        daemon.kill()
    assert jobs() == [] and tables_of(fabric.survey()) == tables_of(plain)
    assert "the fabric has no host stranger" in (folder / "calls").read_text()


def test_the_script_waits_for_nothing_and_an_epilog_never_overtakes_its_prolog(simulate, folder):
    at = Operator(simulate("ft2:4")).wait_up()
    script = script_for(at, folder)
    at.daemon.send_signal(signal.SIGSTOP)
    job = {"SLURM_JOB_ID": "7", "SLURM_JOB_NODELIST": "host-[1-6]"}
    for context in ("prolog_slurmctld", "epilog_slurmctld"):
        environment = job | {"SLURM_SCRIPT_CONTEXT": context}
        assert subprocess.check_output([script], env=environment, timeout=20) == b""
    at.daemon.send_signal(signal.SIGCONT)
    eventually(lambda: (folder / "calls").read_text() == "add slurm-7\nremove slurm-7\n")
    assert at.json("jobs")["jobs"] == []
