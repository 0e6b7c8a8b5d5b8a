"""The seam between the tests and whatever plays the fabric."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from pathlib import Path

from harness.process import Process


class Simulator(ABC):
    """A running simulator. Nodes go by the names that the topology file gives them."""

    process: Process

    @abstractmethod
    def __init__(self, topology: Path, folder: Path, arguments: Sequence[str] = ()) -> None:
        """Starts it in `folder`, with further `arguments`, and waits until clients can attach."""

    @abstractmethod
    def attach(self, command: Sequence[str], host: str | None) -> list[str]:
        """The command that execs `command` on a node; by default on the file's first."""

    @abstractmethod
    def unlink(self, node: str, port: int | None = None) -> None:
        """Pulls a cable, or all of a node's."""

    @abstractmethod
    def relink(self, node: str, port: int | None = None) -> None:
        """Puts back what `unlink` pulled."""

    @abstractmethod
    def control(self, *words: str) -> str:
        """Carries out a command in the simulator's own language, and returns the answer."""
