"""The demos of the README work, and the pages' links lead somewhere."""

import os
import re
import signal
import subprocess
from xml.etree import ElementTree

import pytest

from harness.paths import BIN, ROOT
from harness.process import clean_environment


def commands_of(page):
    return "".join(re.findall(r"^```sh\n(.*?)^```", (ROOT / page).read_text(), re.M | re.S))


def run_script(script, folder):
    environment = clean_environment() | {"WEFT_BUILD": str(BIN.parent)}
    environment["PATH"] = f"{BIN}:{environment['PATH']}"
    with open(folder / "output", "w") as output:
        shell = subprocess.Popen(
            ["bash", "-e", "-c", script],
            cwd=folder,
            env=environment,
            stdout=output,
            stderr=output,
            start_new_session=True,
        )
    try:
        status = shell.wait(120)
    finally:
        if shell.returncode != 0:
            os.killpg(shell.pid, signal.SIGKILL)
    assert status == 0, (folder / "output").read_text()
    return (folder / "output").read_text()


def test_the_readme_names_the_tested_commands():
    commands = [line.partition("#")[0].strip() for line in commands_of("README.md").splitlines()]
    # `scripts/test kernel` runs the demo of that name.
    demos = [f"scripts/demo {name}".strip() for name in ("", "health", "cluster", "kernel", "qos")]
    assert commands == [*demos, "scripts/test"]


@pytest.mark.parametrize("name, shown", [("", "repaired"), ("cluster", "nothing is missing")])
def test_the_demo(folder, name, shown):
    output = run_script(f"{ROOT}/scripts/demo {name}", folder)
    assert shown in output and re.search(r'"ok": ?true', output)


def test_the_demo_of_health(folder):
    output = run_script(f"{ROOT}/scripts/demo health", folder)
    assert "Nothing is found wrong" in output
    assert re.findall(r"^\d\. .*?(host-9|leaf-5/6)\b.* \[(\w+)\]$", output, re.M) == [
        ("host-9", "slow_receiver"),
        ("leaf-5/6", "bit_errors"),
    ]


def test_the_demo_of_shares(folder):
    output = run_script(f"{ROOT}/scripts/demo qos", folder)
    bars = re.findall(
        r"^(before|after), (\d+) computing +#+\.+ +([\d.]+) \+ +([\d.]+)$", output, re.M
    )
    storage = {(when, int(count)): float(a) / (float(a) + float(b)) for when, count, a, b in bars}
    assert storage["before", 4] > 0.45 and storage["before", 24] < 0.2
    assert [storage["after", n] for n in (4, 8, 16, 24)] == pytest.approx([0.7] * 4, abs=0.01)
    assert len(ElementTree.parse(BIN.parent / "demo-qos.svg").findall("{*}rect")) == 1 + 2 * len(
        bars
    )


@pytest.mark.parametrize(
    "page", [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))], ids=lambda page: page.name
)
def test_links_lead_somewhere(page):
    for name, anchor in re.findall(r"\]\((?!http)([^)# ]*)#?([^) ]*)\)", page.read_text()):
        target = page.parent / name if name else page
        assert target.exists(), name
        headings = re.findall(r"^#+ (.*)", target.read_text(), re.M) if anchor else [""]
        assert anchor in [
            re.sub(r"[^\w -]", "", text).lower().replace(" ", "-") for text in headings
        ], name
