"""The commands of weft, as an operator sees them."""

import json
import os
import pty
import re
import shlex
import shutil
import subprocess
from contextlib import suppress
from html.parser import HTMLParser

import pytest

import topogen
from harness.control import WEFT, Operator, run_weft
from harness.paths import BIN, ROOT
from harness.process import clean_environment, eventually

QOS = {file.name: file.read_text() for file in (ROOT / "examples/qos").iterdir()}
MARKUP = "</script><img src=x onerror=f()>\"'\x1b[31m$(touch ran)\n&amp;"
AS_SHOWN = MARKUP.replace("\x1b", r"\x1b").replace("\n", r"\x0a")
needs_browser = pytest.mark.skipif(not shutil.which("chromium"), reason="install chromium")


class Page(HTMLParser):
    """The elements of a page, and the text outside its scripts and styles."""

    def __init__(self, text):
        super().__init__()
        self.elements, self.texts = [], []
        self.feed(text)

    def handle_starttag(self, tag, attrs):
        self.elements.append((tag, dict(attrs)))

    def handle_data(self, data):
        if self.lasttag not in ("script", "style"):
            self.texts.append(data)

    def count(self, tag, **wanted):
        wanted = {name.strip("_").replace("_", "-"): value for name, value in wanted.items()}
        return sum(name == tag and wanted.items() <= has.items() for name, has in self.elements)


def in_browser(page, then=""):
    """The page as Chromium has built it, after a script of the test's."""
    copy = page.with_name("tested.html")
    copy.write_text(page.read_text().replace("</body>", f"<script>{then}</script></body>"))
    command = ["chromium", "--headless", "--no-sandbox", "--disable-gpu", "--dump-dom"]
    command += ["--disable-background-networking", "--enable-logging=stderr"]
    command += [f"--user-data-dir={page.parent}/browser", "--window-size=1400,1000", copy.as_uri()]
    done = subprocess.run(command, capture_output=True, text=True, timeout=120, check=True)
    assert "CONSOLE" not in done.stderr
    return Page(done.stdout)


@pytest.fixture
def hostile(start_fabric):
    """leaf-1 and host-5 have the description MARKUP, and leaf-1 has lost a link."""
    fabric = start_fabric(topogen.fat_tree_2(4), "weft-sim")
    at = Operator(fabric.weftd(files=QOS)).wait_up()
    guids = [at.json("nodes", name)["nodes"][0]["guid"] for name in ("leaf-1", "host-5")]
    for guid in guids:
        fabric.simulator.control("describe", guid, MARKUP)
    at.text("sweep", "--full")
    fabric.unlink(guids[0], 4)
    eventually(lambda: len(at.json("status")["faults"]) == 1)
    eventually(lambda: "link down" in at.text("tap", "--no-follow"))
    return at.wait_up(), *guids


def test_a_description_stays_text_in_every_output(hostile):
    at, leaf, host = hostile
    for words, status in [
        (["status"], 0),
        (["nodes"], 0),
        (["links"], 0),
        (["port", host], 0),
        (["partitions", "--members"], 0),
        (["path", host, "host-2"], 0),
        (["plan", "--fail", leaf], 1),
        (["tap", "--no-follow"], 0),
    ]:
        text = at.text(*words, status=status)
        assert AS_SHOWN in text and re.fullmatch(r"[ -~\n]*", text), words
        text = at.text(*words, "--json", status=status)
        assert json.dumps(AS_SHOWN) in text and re.fullmatch(r"[ -~\n]*", text), words
        assert all(json.loads(line)["version"] == 1 for line in text.splitlines())
    assert AS_SHOWN in at.call("port", MARKUP).stderr
    at.daemon.wait_for_log(AS_SHOWN)
    assert "\x1b" not in at.daemon.log()
    page = Page(at.text("status", "--html", "-"))
    assert (page.count("script"), page.count("img")) == (2, 0)
    assert len(complete(at, "path", "")) == len(at.json("nodes")["nodes"]) - 2
    assert not (at.daemon.folder / "ran").exists()


@pytest.mark.slow
@needs_browser
def test_a_browser_shows_a_description_as_text(hostile):
    at, leaf, _ = hostile
    at.text("status", "--html", "status.html")
    at.text("plan", "--fail", leaf, "--html", "plan.html", status=1)
    for name, state in (("status", "down"), ("plan", "failed")):
        page = in_browser(at.daemon.folder / f"{name}.html")
        assert page.count("img") == 0 and any(AS_SHOWN in text for text in page.texts)
        assert page.count("rect", class_="switch") == 6 and page.count("path", data_state=state)


@pytest.mark.slow
@needs_browser
def test_a_browser_draws_4394_hosts_and_finds_one(folder):
    page = folder / "plan.html"
    done = run_weft("plan", "--topology", "ft3:26", "--fail", "leaf-10-3/15", "--html", page)
    assert done.returncode == 0
    shown = in_browser(page)
    assert (shown.count("rect", class_="switch"), shown.count("rect", class_="host")) == (845, 4394)
    assert shown.count("text", class_="flag") == 2 and shown.count("text", class_="name") == 0
    typing = """for (const [kind, value] of [["range", 5], ["search", "host-4000"]]) {
        const input = document.querySelector(`input[type=${kind}]`);
        input.value = value;
        input.dispatchEvent(new Event("input"));
    }"""
    zoomed = in_browser(page, typing)
    assert zoomed.count("text", class_="name") == 845
    assert any(text.startswith("host-4000/1, LID") for text in zoomed.texts)


def test_path_names_the_rule_the_level_and_the_shares(simulate):
    at = Operator(simulate("ft2:8", files=QOS)).wait_up()
    path = at.json("path", "host-9", "host-2")
    assert path["level"] == {"name": "bulk", "where": {"file": "qos-policy.conf", "line": 9}}
    assert path["rule"]["where"]["line"] == 17
    assert [(hop["vl"], hop["share"]) for hop in path["hops"]] == [(1, 0.75)] * 4
    (node,) = at.json("nodes", "host-2")["nodes"]
    for name in (node["guid"], node["end_ports"][0]["guid"], f"lid:{path['destination']['lid']}"):
        assert at.json("path", "host-9", name) == path
    assert 'QoS level "bulk" (qos-policy.conf:9)' in at.text("path", "host-9", "host-2")
    assert "0x0042" in at.text("path", "host-9", "host-2", "--pkey", "0x42", status=1)
    assert at.json("groups")["groups"][0]["sl"] == 2
    assert "75.0%" in at.text("port", "leaf-0/5")


def test_plan_previews_a_reload_and_reload_returns_its_errors(simulate):
    at = Operator(simulate("ft2:8", files=QOS)).wait_up()
    policy = at.daemon.folder / "qos-policy.conf"
    policy.write_text(QOS[policy.name].replace("sl: 1", "sl: 2"))
    plan = at.json("plan", "--reload")
    assert {(x["before"], x["after"], x["pairs"]) for x in plan["paths"]} == {(1, 2, 122)}
    assert plan["diagnostics"] == [] and at.json("path", "host-9", "host-2")["sl"] == 1
    assert at.json("plan", "--qos-policy", policy.name)["paths"][0]["after"] == 2
    assert at.json("reload")["up"] and at.json("path", "host-9", "host-2")["sl"] == 2

    policy.write_text(QOS[policy.name].replace("sl: 1", "sl: 99"))
    assert "qos-policy.conf:11:" in at.text("plan", "--reload", status=1)
    (error,) = at.json("reload", status=1)["diagnostics"]
    assert (error["file"], error["line"]) == (policy.name, 11)
    assert at.json("path", "host-9", "host-2")["sl"] == 2


def test_plan_on_a_topology_suits_a_sites_ci(folder):
    def plan(*words):
        done = run_weft("plan", "--json", "--topology", *words, folder=folder)
        return done.returncode, json.loads(done.stdout)

    (folder / "old.conf").touch()
    (folder / "cut.conf").write_text("Default=0x7fff : ALL=limited, SELF=full;")
    (folder / "minhop.conf").write_text("routing_engine minhop")
    old = ("--config", "old.conf")
    status, safe = plan("ft2:8", *old, "--fail", "spine-1")
    assert status == 0 and safe["after"]["bandwidth"] < safe["before"]["bandwidth"]
    status, cut = plan("ft2:8", *old, "--fail", "leaf-2")
    assert status == 1 and len(cut["lost_hosts"]) == 4
    status, limited = plan("ft2:4", *old, "--partitions", "cut.conf")
    assert status == 1 and (limited["paths"][0]["after"], limited["paths"][0]["pairs"]) == (
        None,
        42,
    )
    (folder / "rate.conf").write_text("Default=0x7fff, ipoib, rate=24 : ALL=full;")
    status, fast = plan("ft2:4", *old, "--partitions", "rate.conf")
    assert status == 1 and len(fast["lost_joins"][0]["ports"]) == 8
    status, loop = plan("ring:6", "--base-config", "old.conf", "--config", "minhop.conf")
    assert status == 1 and len({x["name"] for x in loop["credit_loops"][0]["cycle"]}) == 6
    assert plan("ft2:4", *old, "--fail", "nobody")[0] == plan("absent.topo", *old)[0] == 2
    assert {file.suffix for file in folder.iterdir()} == {".conf"}


def test_colour_only_on_a_terminal(simulate):
    at = Operator(simulate("ft2:4")).wait_up()

    def on_terminal(**variables):
        ours, theirs = pty.openpty()
        environment = clean_environment() | {"TERM": "xterm", "NO_COLOR": ""} | variables
        command = [WEFT, "--socket", at.daemon.socket, "status"]
        subprocess.run(command, stdout=theirs, env=environment, check=True)
        os.close(theirs)
        text = b""
        # A terminal passes its output on in pieces, and ends it with EIO.
        with suppress(OSError):
            while piece := os.read(ours, 4096):
                text += piece
        os.close(ours)
        return text

    assert b"\x1b[32mup" in on_terminal()
    assert b"\x1b" not in on_terminal(NO_COLOR="1") + at.text("status").encode()


def complete(at, *words):
    line = shlex.join([WEFT, "--socket", str(at.daemon.socket), *words])
    script = f"""source <({WEFT} completion); COMP_WORDS=({line}); COMP_CWORD={len(words) + 2}
        _weft; printf '%s\\n' "${{COMPREPLY[@]}}" """
    return sorted(
        subprocess.check_output(["bash", "-c", script], cwd=at.daemon.folder, text=True).split()
    )


def test_completion_and_help_know_every_command(simulate):
    at = Operator(simulate("ft2:4")).wait_up()
    assert complete(at, "p") == ["partition", "partitions", "path", "place", "plan", "port"]
    assert complete(at, "tap", "--no") == ["--no-follow", "--node"]
    assert complete(at, "tap", "--topic", "m") == ["mads", "messages", "multicast"]
    assert complete(at, "plan", "--fail", "sp") == ["spine-0", "spine-1"]
    manual = "".join(page.read_text() for page in ROOT.glob("docs/*.md"))
    for command in (word for word in complete(at, "") if not word.startswith("-")):
        text = run_weft(command, "--help").stdout
        assert f"weft {command}" in text.partition("Examples:")[2] and f"weft {command}" in manual
        for option in re.findall(r"^  (--[a-z-]+)", text, re.M):
            assert option in manual, option


def test_the_manual_lists_every_event():
    sources = "".join(file.read_text() for file in (ROOT / "messages/events").glob("*.hpp"))
    names = re.findall(r'EventKind kind\{\s*Topic::\w+,\s*"(\w+)"', sources)
    manual = (ROOT / "docs/tap.md").read_text()
    assert names and [name for name in names if f"`{name}`" not in manual] == []


def test_the_tour_shows_a_lost_link_and_the_way_round():
    environment = clean_environment() | {"WEFT_BUILD": str(BIN.parent)}
    tour = subprocess.check_output([ROOT / "scripts/demo"], env=environment, text=True, timeout=120)
    before, after = re.findall(r"^  2 +(leaf-\S+)", tour, re.M)
    assert before != after and "link down:" in tour and " repaired and checked" in tour
