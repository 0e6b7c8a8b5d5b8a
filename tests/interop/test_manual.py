"""The manual is true: its examples print what it shows, and its commands and options exist."""

import functools
import re

import pytest

from harness.control import run_weft
from harness.manual import PAGES, PART, Site, is_as_shown, sessions_of, with_free_ports
from harness.messages import entries, is_listed
from harness.paths import ROOT

SESSIONS = [
    pytest.param(page, number, id=f"{page.name}-{number}")
    for page in PAGES
    for number, _ in enumerate(sessions_of(page.read_text()))
]


@pytest.mark.parametrize("page, number", SESSIONS)
def test_the_examples(folder, page, number):
    fabric, steps = list(sessions_of(with_free_ports(page.read_text())))[number]
    site = Site(folder, fabric)
    try:
        site.open()
        for step in steps:
            site.take(step)
    finally:
        site.close()
    log = "".join(path.read_text() for path in site.folder.glob("weft.log"))
    # An error in a file names its line and cause, and the page explains them all at once.
    warned = re.findall(r"^\S+ \S+ (?:warning|error(?! config)) (.*)", log, re.M)
    listed = entries()
    assert [line for line in warned if not is_listed(line, listed)] == [], "see docs/messages.md"


@pytest.mark.parametrize(
    "printed, shown, agree",
    [
        ("a  75.0%\n\nb\n", "a 75.0%\nb\n", True),
        ("a 75.0%\n", "a 70.0%\n", False),
        ("a\nb\n", "a\n", False),
        ("a\nb\nc\n", "a\n...\n", True),
        ("a\nb\nc\n", "a...c\n", False),
        ("2031-02-03T04:05:06Z in 0.250 s\n", "2026-12-26T09:20:06Z in 0.001 s", True),
        ("in 0.250 s; 7 blocks\n", "in 0.250 s; 8 blocks\n", False),
    ],
)
def test_only_times_and_blanks_may_differ(printed, shown, agree):
    assert is_as_shown(printed, shown) == agree


@functools.cache
def help_of(command):
    done = run_weft(command, "--help")
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_commands_in_the_text_exist(page):
    for command, rest in re.findall(r"`weft\s+([a-z][a-z-]*)([^`|]*)[`|]", page.read_text()):
        text = help_of(command)
        for option in re.findall(r"(?<!\S)\[?(--[a-z-]+)", rest):
            assert f"{option} " in text, f"weft {command} {option}"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_no_command_escapes_the_tests(page):
    text = page.read_text()
    for block in PART.finditer(text):
        if block["language"] == "sh":
            note = re.search(r"<!-- (tested by|not run): (.+) -->\s*\Z", text[: block.start()])
            assert note, block[0]
            assert note[1] == "not run" or (ROOT / note[2]).is_file()
        elif block["block"] and block["language"] != "console":
            assert not re.search(r"^ *(\$ |weft(d|-sim)? [a-z-])", block["block"], re.M), block[0]
