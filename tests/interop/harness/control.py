"""The operator's side of a daemon: the program weft, and the socket under it."""

import json
import socket
import subprocess
from pathlib import Path
from typing import Any

from harness.manager import Manager
from harness.paths import BIN
from harness.process import PATIENCE, Process, clean_environment, eventually

WEFT = str(BIN / "weft")


def run_weft(*words: str | Path, folder: Path | None = None) -> subprocess.CompletedProcess[str]:
    return subprocess.run(
        [WEFT, *map(str, words)],
        cwd=folder,
        env=clean_environment(),
        capture_output=True,
        text=True,
        timeout=4 * PATIENCE,
    )


class Connection:
    """A client that speaks the protocol itself."""

    def __init__(self, path: Path) -> None:
        self.socket = socket.socket(socket.AF_UNIX)
        self.socket.settimeout(PATIENCE)
        self.socket.connect(str(path))
        self.lines = self.socket.makefile()

    def read(self) -> Any:
        return json.loads(self.lines.readline())

    def send(self, line: bytes) -> Any:
        self.socket.sendall(line + b"\n")
        return self.read()

    def ask(self, command: str, **fields: Any) -> Any:
        return self.send(json.dumps({"version": 1, "command": command, **fields}).encode())

    def close(self) -> None:
        self.lines.close()
        self.socket.close()


class Operator:
    """Runs weft against one daemon. Whatever it starts ends when the daemon does."""

    def __init__(self, daemon: Manager) -> None:
        self.daemon = daemon
        self.started = 0

    def call(self, *words: str | Path) -> subprocess.CompletedProcess[str]:
        return run_weft(*words, "--socket", self.daemon.socket, folder=self.daemon.folder)

    def text(self, *words: str | Path, status: int = 0) -> str:
        done = self.call(*words)
        assert done.returncode == status, done.stdout + done.stderr
        return done.stdout

    def json(self, *words: str | Path, status: int = 0) -> Any:
        return json.loads(self.text(*words, "--json", status=status))

    def wait_up(self, timeout: float = PATIENCE) -> "Operator":
        def is_up() -> bool:
            status = self.json("status")
            return bool(status["subnet"] == "up" and not status["sweeping"])

        eventually(is_up, timeout, self.daemon.check_alive)
        return self

    def wait_recorded(self) -> None:
        """Has the history record the fabric as it is, so that what follows counts as a change."""
        self.json("history")

    def store_poll(self) -> None:
        """Has all ports read, not for the first time, and waits until the history has that."""
        before = self.json("status")["time"]
        self.call("health", "--poll")
        eventually(lambda: bool(self.json("top", "--limit", "0")["until"] > before))

    def start(self, *command: str | Path) -> Process:
        """Starts a program in the background, with the socket's path as its last argument."""
        self.started += 1
        folder = self.daemon.folder
        words = [*map(str, command), str(self.daemon.socket)]
        return Process(words, folder, clean_environment(), folder / f"client{self.started}")

    def tap(self, *words: str | Path) -> Process:
        return self.start(WEFT, "tap", *words, "--socket")

    def connect(self) -> Connection:
        return Connection(self.daemon.socket)
