"""The examples of the manual, and a simulated site at which they are typed.

docs/contributing.md says how a page marks them.
"""

import os
import re
import select
import shlex
import signal
import socket
import subprocess
import textwrap
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from harness.control import Operator
from harness.manager import Manager, write_files
from harness.paths import BIN, ROOT
from harness.process import PATIENCE, clean_environment, eventually
from harness.weft_sim import WeftSim

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]

PART = re.compile(
    r"^(?P<indent> *)```(?P<language>\w*)\n(?P<block>.*?)^(?P=indent)```"
    r"|^ *<!-- (?P<verb>run|restart|fabric):? ?(?P<words>.*?) ?-->",
    re.M | re.S,
)
PROMPT = re.compile(r"^([\w-]*)\$ ((?:.*\\\n)*.*)\n", re.M)
FILE_HEADING = re.compile(r"# ([\w.-]+\.\w+)\n")
LOOPBACK_PORT = re.compile(r"\b(127\.0\.0\.1|localhost):(\d{4,5})\b")
# Times, and what depends on them: how many sweeps there have been, and the SMPs of the last.
TIMES = re.compile(
    r"^\S+Z +\d+(?= )|\d{4}-\d\d-\d\d([T ]\d\d:\d\d(:\d\d(\.\d+)?)?(Z|[+-]\d\d:?\d\d)?)?"
    r"|\b\d\d?:\d\d:\d\d\b(\.\d+)?|\b\d+\.\d+ m?s\b( and \d+ SMPs?)?|\bSweeps? +\d+",
    re.M,
)

TOOLS = (
    "ibaddr ibccquery iblinkinfo ibnetdiscover ibportstate ibqueryerrors ibroute ibstat ibtracert"
    " perfquery saquery sminfo smpquery"
).split()
QUESTIONS = (
    "status tap path plan qos nodes servers switches links port partitions groups topology health"
    " history counters top diff isolation jobs place"
).split()
# What only looks may be repeated until the daemon has caught up with a fault.
ONLY_LOOKS = re.compile(
    rf"(\w+=\S+ )*(grep|tail|cat|ls|{'|'.join(TOOLS)}|weft ({'|'.join(QUESTIONS)})"
    r"|weft cabling(?!.*--accept)|weft (job|partition) (list|show)|curl(?!.* (-X|-d|--data|--json))"
    r"|weft-sim ctl --socket \S+ (check|hosts(?! \w)))\b",
    re.S,
)

FIRST_FILES = {"partitions.conf": "Default=0x7fff, ipoib : ALL=full;\n"}


@dataclass(frozen=True)
class Step:
    """`verb` is `run`, `write`, `restart` or `fabric`."""

    verb: str
    words: str
    # What a command prints, or what a file holds.
    text: str = ""
    # The simulated host that a command is typed on, if its prompt names one.
    host: str = ""


def with_free_ports(page: str) -> str:
    ports = {}
    with ExitStack() as stack:
        for number in {number for _, number in LOOPBACK_PORT.findall(page)}:
            listener = stack.enter_context(socket.create_server(("127.0.0.1", 0)))
            ports[number] = listener.getsockname()[1]
    return LOOPBACK_PORT.sub(lambda found: f"{found[1]}:{ports[found[2]]}", page)


def steps_of(page: str) -> Iterator[Step]:
    for part in PART.finditer(page):
        block = textwrap.dedent(part["block"] or "")
        if part["verb"]:
            yield Step(part["verb"], part["words"])
        elif part["language"] == "console":
            before, *fields = PROMPT.split(block)
            assert not before, f"a console block begins with a prompt: {before}"
            for host, command, shown in zip(fields[::3], fields[1::3], fields[2::3]):
                yield Step("run", command, shown, host)
        elif heading := FILE_HEADING.match(block):
            yield Step("write", heading[1], block)


def is_as_shown(printed: str, shown: str) -> bool:
    """But for times and the widths of blanks. Three dots stand for any lines, or any text."""

    def lines(text: str) -> list[str]:
        return [
            " ".join(line.split()) for line in TIMES.sub("TIME", text).split("\n") if line.strip()
        ]

    pattern = "".join(
        r"(.*\n)*?" if line == "..." else ".*".join(map(re.escape, line.split("..."))) + "\n"
        for line in lines(shown)
    )
    return re.fullmatch(pattern, "".join(f"{line}\n" for line in lines(printed))) is not None


class Terminal:
    """One bash. What it has started in the background ends with it."""

    def __init__(self, folder: Path, transcripts: Path) -> None:
        environment = clean_environment() | {"OSM_TMP_DIR": str(folder)}
        environment["OSM_CACHE_DIR"] = str(folder)
        environment["PATH"] = f"{BIN}:{ROOT / 'scripts'}:{environment['PATH']}"
        self.transcripts = transcripts
        self.commands = 0
        self.status = 0
        self.bash = subprocess.Popen(
            ["bash"],
            cwd=folder,
            env=environment,
            text=True,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            start_new_session=True,
        )

    def type(self, command: str) -> str:
        """What it has printed. Its exit status is in `status`, and in `$?` for the next one."""
        assert self.bash.stdin and self.bash.stdout
        self.commands += 1
        output = self.transcripts / str(self.commands)
        script = f"{{ (exit {self.status}); {command}\n}} >{output} 2>&1 </dev/null; echo $?"
        print(script, file=self.bash.stdin, flush=True)
        if not select.select([self.bash.stdout], [], [], 4 * PATIENCE)[0]:
            raise TimeoutError(f"{command}\n{output.read_text()}")
        self.status = int(self.bash.stdout.readline())
        return output.read_text(errors="replace")

    def close(self) -> None:
        os.killpg(self.bash.pid, signal.SIGKILL)
        self.bash.communicate()


class Site:
    """A terminal in a folder and, unless the fabric is `none`, a simulator with weftd on it."""

    def __init__(self, folder: Path, fabric: str) -> None:
        self.folder = folder / "site"
        self.folder.mkdir(parents=True)
        self.terminal = Terminal(self.folder, folder)
        self.fabric = shlex.split(fabric)
        self.simulator: WeftSim | None = None
        self.weftd: Manager | None = None

    def open(self) -> None:
        if self.fabric == ["none"]:
            return
        self.simulator = WeftSim(Path(self.fabric[0]), self.folder, self.fabric[1:])
        for tool in TOOLS:
            self.terminal.type(
                f'{tool}() {{ {shlex.join(self.simulator.attach([tool], None))} "$@"; }}'
            )
        write_files(self.folder, FIRST_FILES)
        self.restart()

    def restart(self) -> None:
        assert self.simulator, "the page has no fabric"
        if self.weftd:
            self.weftd.stop()
            self.weftd.kill()
        flags = "-F opensm.conf -P partitions.conf -f weft.log".split()
        self.weftd = Manager(self.simulator.attach([str(BIN / "weftd"), *flags], None), self.folder)
        operator = Operator(self.weftd)

        def has_settled() -> bool:
            done = operator.call("status", "--json")
            return done.returncode < 2 and not re.search(r'"starting"|"sweeping":true', done.stdout)

        eventually(has_settled, guard=self.weftd.check_alive)

    def type(self, step: Step) -> str:
        if not step.host:
            return self.terminal.type(step.words)
        assert self.simulator, "the page has no fabric"
        return self.terminal.type(
            shlex.join(self.simulator.attach(["sh", "-c", step.words], step.host))
        )

    def check(self, step: Step) -> None:
        printed = self.type(step)
        is_right = (
            is_as_shown(printed, step.text) if step.text.strip() else self.terminal.status == 0
        )
        assert is_right, f"$ {step.words}\n{printed}--- but the manual shows:\n{step.text}"

    def write(self, step: Step) -> None:
        """A QoS policy is found as if this folder were /etc/opensm."""
        write_files(self.folder, {step.words: step.text})
        options = self.folder / "opensm.conf"
        has_policy = self.weftd and (self.folder / "qos-policy.conf").exists()
        if has_policy and "qos_policy_file" not in options.read_text():
            options.write_text(options.read_text() + "qos_policy_file qos-policy.conf\n")

    def take(self, step: Step) -> None:
        if step.verb == "write":
            self.write(step)
        elif step.verb == "restart":
            self.restart()
        elif ONLY_LOOKS.match(step.words):
            eventually(partial(self.check, step))
        else:
            self.check(step)

    def close(self) -> None:
        self.terminal.close()
        for process in (self.weftd, self.simulator.process if self.simulator else None):
            if process:
                process.kill()


def sessions_of(page: str) -> Iterator[tuple[str, list[Step]]]:
    """Each fabric of a page, with what is done on it."""
    sessions: list[tuple[str, list[Step]]] = [("ft2:8", [])]
    for step in steps_of(page):
        if step.verb == "fabric":
            sessions.append((step.words, []))
        else:
            sessions[-1][1].append(step)
    return (each for each in sessions if any(step.verb != "write" for step in each[1]))
