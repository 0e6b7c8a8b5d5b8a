"""ibsim as the fabric."""

import uuid
from collections.abc import Sequence
from pathlib import Path

from harness.process import Process, clean_environment, eventually
from harness.simulator import Simulator

PROMPT = "sim> "
# The defaults hold 2,048 nodes and 256 switches. Topologies of this size may have more.
LARGE_FILE = 50_000
LARGE_LIMITS = ("-N", "50000", "-S", "3000", "-P", "400000", "-L", "49152")


class Ibsim(Simulator):
    def __init__(self, topology: Path, folder: Path, arguments: Sequence[str] = ()) -> None:
        # ibsim's library reads past its own buffers, and has to be loaded before the sanitizer's.
        suppressions = folder / "asan-suppressions"
        suppressions.write_text("interceptor_via_lib:libumad2sim.so\n")
        self.variables = [
            f"IBSIM_SOCKNAME=weft-{uuid.uuid4().hex[:12]}",
            f"ASAN_OPTIONS=verify_asan_link_order=0:suppressions={suppressions}",
        ]
        limits = LARGE_LIMITS if topology.stat().st_size > LARGE_FILE else ()
        command = ["env", *self.variables, "ibsim", "-s", *limits, *arguments, str(topology)]
        self.process = Process(command, folder, clean_environment(), folder / "ibsim.out")
        try:
            self._answer_after(0)
        except BaseException:
            self.process.kill()
            raise

    def _answer_after(self, start: int) -> str:
        eventually(lambda: PROMPT in self.process.output()[start:], 120, self.process.check_alive)
        return self.process.output()[start:].partition(PROMPT)[0]

    def attach(self, command: Sequence[str], host: str | None) -> list[str]:
        where = [f"SIM_HOST={host}"] if host else []
        # ibsim-run drops its library when LD_PRELOAD is already set.
        return ["env", "-u", "LD_PRELOAD", *self.variables, *where, "ibsim-run", *command]

    def control(self, *words: str) -> str:
        start = len(self.process.output())
        print(*words, file=self.process.popen.stdin, flush=True)
        return self._answer_after(start)

    def _change_cable(self, verb: str, node: str, port: int | None) -> None:
        answer = self.control(verb, f'"{node}"' + ("" if port is None else f"[{port}]"))
        if any(line.startswith("#") for line in answer.splitlines()):
            raise ValueError(f"ibsim refused {verb}: {answer}")

    def unlink(self, node: str, port: int | None = None) -> None:
        self._change_cable("Unlink", node, port)

    def relink(self, node: str, port: int | None = None) -> None:
        self._change_cable("ReLink", node, port)
