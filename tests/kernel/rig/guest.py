"""One boot of QEMU, under software emulation and with no network."""

import subprocess
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from rig.kernel import Kernel
from rig.scenarios import Scenario

MACHINE = [
    *["-machine", "pc,accel=tcg", "-smp", "1", "-m", "768", "-nodefaults", "-no-reboot"],
    *["-display", "none", "-serial", "stdio"],
    # The guest's clock counts a nanosecond for each instruction, and skips idle time. So a busy
    # host causes no timeout in the guest, and waiting costs nothing.
    *["-icount", "shift=0,sleep=off"],
]

KERNEL_OPTIONS = [
    *["console=ttyS0", "loglevel=3", "log_buf_len=4M", "panic=-1", "TERM=dumb"],
    # QEMU translates code again for each new address.
    "norandmaps",
    # These only cost time here.
    *["mitigations=off", "cryptomgr.notests", "init_on_alloc=0", "nowatchdog", "lsm=capability"],
    *["no_timer_check", "tsc=reliable", "rodata=off"],
    "initcall_blacklist=tracer_init_tracefs,trace_eval_init,ftrace_check_for_weak_functions",
]


@dataclass(frozen=True)
class Guest:
    kernel: Kernel
    initramfs: Path
    sm: str
    scenarios: list[Scenario]
    # It gets a folder of logs for each scenario.
    logs: Path

    def run(self, timeout: int) -> Iterator[str]:
        """Yields the lines of its console."""
        self.logs.mkdir(parents=True, exist_ok=True)
        manager = "systemd" if "systemd" in self.scenarios[0].tags else "none"
        names = ",".join(scenario.name for scenario in self.scenarios)
        # The kernel hands these to its first process as environment variables.
        task = [f"SM={self.sm}", f"SCENARIOS={names}", f"SERVICE_MANAGER={manager}"]
        folder = str(self.logs).replace(",", ",,")
        command = [
            *["timeout", "--foreground", "--verbose", str(timeout), "qemu-system-x86_64", *MACHINE],
            *["-kernel", str(self.kernel.vmlinux), "-initrd", str(self.initramfs)],
            *["-append", " ".join(KERNEL_OPTIONS + task)],
            *["-virtfs", f"local,path={folder},mount_tag=out,security_model=none"],
        ]
        with subprocess.Popen(
            command, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=subprocess.STDOUT
        ) as qemu:
            assert qemu.stdout
            try:
                for line in qemu.stdout:
                    yield line.decode(errors="replace").rstrip()
            finally:
                qemu.terminate()

    def passed(self, scenario: Scenario) -> bool:
        """Only the guest's word counts, so a crash or a timeout is a failure."""
        return (self.logs / scenario.name / "passed").exists()
