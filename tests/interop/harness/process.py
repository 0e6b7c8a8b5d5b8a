"""Programs that run in the background, and waiting for what they bring about."""

import os
import signal
import socket
import subprocess
import time
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import TypeVar

Result = TypeVar("Result")

# Generous, because it is only ever spent on a failure, and the machine may be busy.
PATIENCE = float(os.environ.get("WEFT_PATIENCE", 30))


class NotReady(AssertionError):
    """The fabric is not, or not yet, as wanted."""


def eventually(
    attempt: Callable[[], Result],
    timeout: float = PATIENCE,
    guard: Callable[[], None] = lambda: None,
) -> Result:
    """Repeats `attempt` while it fails an assertion or returns False. `guard` may end the wait.

    A lambda has no assertions, so it must return something true: None and [] are failures too.
    """
    is_lambda = getattr(attempt, "__name__", "") == "<lambda>"
    deadline = time.monotonic() + timeout
    pause = 0.02
    while True:
        try:
            result = attempt()
            if result is False or (is_lambda and not result):
                raise NotReady(f"still false after {timeout:g} s")
            return result
        except AssertionError:
            guard()
            if time.monotonic() > deadline:
                raise
        time.sleep(pause)
        pause = min(1.5 * pause, 0.5)


def clean_environment() -> dict[str, str]:
    """Ours, without what would attach a program to the user's own simulator, files or systemd."""
    foreign = ("IBSIM_", "SIM_", "OSM_", "NOTIFY_SOCKET", "WATCHDOG_")
    environment = {key: value for key, value in os.environ.items() if not key.startswith(foreign)}
    return environment | {"PATH": environment.get("PATH", "/usr/bin") + ":/usr/sbin"}


def free_port() -> int:
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return int(probe.getsockname()[1])


class Process:
    """A program in the background whose standard output and error go to a file."""

    def __init__(
        self, command: Sequence[str], folder: Path, environment: Mapping[str, str], output: Path
    ) -> None:
        self.output_file = output
        # Whether the test has ended it, or waits for its end.
        self.may_exit = False
        with open(output, "w") as file:
            self.popen = subprocess.Popen(
                command,
                cwd=folder,
                env=environment,
                text=True,
                stdin=subprocess.PIPE,
                stdout=file,
                stderr=file,
            )

    @property
    def pid(self) -> int:
        return self.popen.pid

    def output(self) -> str:
        return self.output_file.read_text(errors="replace")

    def is_running(self) -> bool:
        return self.popen.poll() is None

    def check_alive(self) -> None:
        if not self.may_exit and not self.is_running():
            status, output = self.popen.returncode, self.output()[-2000:]
            raise ChildProcessError(f"{self.popen.args!r} exited with status {status}:\n{output}")

    def send_signal(self, number: int) -> None:
        self.popen.send_signal(number)

    def wait(self, timeout: float = PATIENCE) -> int:
        """Its exit status."""
        self.may_exit = True
        return self.popen.wait(timeout)

    def stop(self, number: int = signal.SIGTERM) -> int:
        """Sends a signal and returns the exit status."""
        self.send_signal(number)
        return self.wait()

    def kill(self) -> None:
        self.stop(signal.SIGKILL)
        assert self.popen.stdin
        self.popen.stdin.close()
