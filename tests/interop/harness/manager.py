"""A subnet manager that a test has started."""

import signal
from collections.abc import Mapping, Sequence
from pathlib import Path

from harness.process import PATIENCE, Process, clean_environment, eventually

Files = Mapping[str, str]


def write_files(folder: Path, files: Files) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    for name, content in files.items():
        (folder / name).write_text(content)


class Manager(Process):
    """It runs in a folder of its own, which holds its files, its stored state and its dumps."""

    def __init__(
        self,
        command: Sequence[str],
        folder: Path,
        files: Files | None = None,
        environment: Mapping[str, str] | None = None,
    ) -> None:
        write_files(folder, files or {})
        (folder / "opensm.conf").touch()
        self.folder = folder
        self.log_file = folder / "opensm.log"
        self.socket = folder / "weft.sock"
        variables = {"OSM_CACHE_DIR": str(folder), "OSM_TMP_DIR": str(folder)}
        variables = clean_environment() | variables | dict(environment or {})
        super().__init__(command, folder, variables, folder / "output")

    @staticmethod
    def own_files() -> list[str]:
        """The flags that keep a manager away from this machine's configuration and log."""
        return ["-F", "opensm.conf", "-f", "opensm.log"]

    def log(self) -> str:
        return self.log_file.read_text(errors="replace") if self.log_file.exists() else ""

    def wait_for_log(self, text: str, count: int = 1, timeout: float = PATIENCE) -> None:
        """For tests of the log itself. Whether a fabric is up is for the fabric to say."""

        def check() -> None:
            assert self.log().count(text) >= count, f"the log lacks {text!r}"

        eventually(check, timeout, self.check_alive)

    def reload(self, files: Files | None = None) -> None:
        """Rewrites some of its files and sends SIGHUP."""
        write_files(self.folder, files or {})
        self.send_signal(signal.SIGHUP)
