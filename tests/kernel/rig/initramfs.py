"""The guest's files: Weft's package, this system's tools and systemd, and the scenarios."""

import re
import shutil
import subprocess
from collections.abc import Iterable
from pathlib import Path

from rig.cache import SOURCES, RigError, cached, digest, run, unpack
from rig.kernel import Kernel

PROGRAMS = ["ip", "perfquery", "saquery", "sminfo", "smpquery"]
# The demo does without these, so that it need not install them.
TEST_PROGRAMS = ["journalctl", "opensm", "osmtest", "systemctl"]
SYSTEMD = Path("/lib/systemd")
SYSTEMD_FILES = """systemd systemd-journald system/basic.target system/modprobe@.service
    system/multi-user.target system/network.target system/network-online.target
    system/remote-fs-pre.target system/sysinit.target system/systemd-journald.service
    system/systemd-journald.socket""".split()


def build_tools(folder: Path) -> None:
    for source in (SOURCES / "tools").glob("*.c"):
        # A static program starts sooner.
        link = "-libumad" if "umad.h" in source.read_text() else "-static"
        run("cc", "-O", "-Wall", "-Wextra", "-Werror", "-o", folder / source.stem, source, link)


def copy(source: Path, target: Path) -> Path:
    target.parent.mkdir(parents=True, exist_ok=True)
    return Path(shutil.copy(source, target))


def find_program(name: str) -> Path:
    path = shutil.which(name, path="/usr/bin:/usr/sbin:/bin:/sbin")
    if not path:
        raise RigError(f"{name} is not installed; run scripts/packages test")
    return Path(path)


def add_programs(programs: Iterable[Path], root: Path) -> None:
    for path in programs:
        copy(path, root / "usr/bin" / path.name)


def add_libraries(root: Path) -> None:
    folders = ["usr/bin", "usr/sbin", "lib/systemd"]
    files = [path for folder in folders for path in (root / folder).glob("*") if path.is_file()]
    dynamic = [path for path in files if b"ld-linux" in path.read_bytes()[:4096]]
    for library in set(re.findall(r"\s(/\S+) \(0x", run("ldd", *dynamic))):
        copy(Path(library), root / library.lstrip("/"))


def archive(root: Path) -> bytes:
    names = "\n".join(str(path.relative_to(root)) for path in sorted(root.rglob("*")))
    command = ["cpio", "--quiet", "--create", "--format=newc", "--owner=0:0", "--io-size=65536"]
    return subprocess.check_output(command, input=names.encode(), cwd=root)


def common_files(package: Path, root: Path, only_demo: bool) -> bytes:
    """Fills `root` with all that is the same for every kernel, and returns its archive."""
    run("dpkg-deb", "--extract", package, root)
    shutil.rmtree(root / "usr/share")
    busybox = cached("busybox", lambda draft: unpack("busybox-static", draft))
    copy(busybox / "bin/busybox", root / "bin/busybox")
    tools = cached(f"tools-{digest((SOURCES / 'tools').iterdir())}", build_tools)
    add_programs([*tools.iterdir(), *map(find_program, PROGRAMS)], root)
    if not only_demo:
        add_programs(map(find_program, TEST_PROGRAMS), root)
        for name in SYSTEMD_FILES:
            copy(SYSTEMD / name, root / "lib/systemd" / name)
    add_libraries(root)
    for folder in ["guest", "scenarios"]:
        shutil.copytree(SOURCES / folder, root / "rig" / folder)
    copy(SOURCES / "guest/init", root / "init")
    run(SOURCES.parent.parent / "scripts/weft-certificates", root / "certificates", "sm0", "sm1")
    return archive(root)


def kernel_files(kernel: Kernel, root: Path) -> bytes:
    """The same for one kernel's modules. The kernel unpacks one archive after another."""
    shutil.copytree(kernel.modules, root / "lib/modules" / kernel.release)
    copy(kernel.fabric, root / "rig/vib.ko")
    return archive(root)
