"""Debian's kernels, unpacked and never installed, and the rig's module for each."""

import lzma
import re
import shutil
import struct
import subprocess
import tarfile
from dataclasses import dataclass
from pathlib import Path

from rig.cache import SOURCES, cached, digest, download, run, unpack

# The metapackage that names the current release of each series.
SERIES = {"6.1": "linux-headers-amd64", "6.12": "linux-headers-6.12-amd64"}

# A series may have some of these built in.
MODULES = """ib_core ib_umad ib_uverbs ib_cm iw_cm rdma_cm rdma_ucm ib_ipoib configfs 9p 9pnet
    9pnet_virtio netfs fscache virtio virtio_ring virtio_pci virtio_pci_legacy_dev
    virtio_pci_modern_dev""".split()


@dataclass(frozen=True)
class Kernel:
    series: str
    release: str
    vmlinux: Path
    # What belongs in /lib/modules/RELEASE.
    modules: Path
    # The virtual fabric, vib.ko.
    fabric: Path


def dependencies(package: str) -> list[str]:
    listing = run("apt-cache", "depends", package)
    return re.findall(r"Depends: (linux-(?:headers|kbuild)\S+)", listing)


def decompressed(image: bytes) -> bytes:
    """The kernel inside a bzImage. Under emulation, it takes seconds to decompress itself."""
    offset, length = struct.unpack_from("<II", image, 0x248)
    start = 512 * (image[0x1F1] + 1) + offset
    # The last four bytes give the size.
    payload = image[start : start + length - 4]
    # zstd reads xz too.
    return subprocess.check_output(["zstd", "--decompress"], input=payload)


def unpack_image(release: str, folder: Path) -> None:
    modules = folder / "lib/modules" / release
    modules.mkdir(parents=True)
    deb = download(f"linux-image-{release}", folder)
    with subprocess.Popen(["dpkg-deb", "--fsys-tarfile", deb], stdout=subprocess.PIPE) as dpkg:
        archive = tarfile.open(fileobj=dpkg.stdout, mode="r|", bufsize=1 << 18)
        for member in archive:
            name = Path(member.name).name
            module, _, compression = name.partition(".ko")
            file = archive.extractfile(member) if member.isfile() else None
            if file and name.startswith("vmlinuz"):
                (folder / "vmlinux").write_bytes(decompressed(file.read()))
            elif file and module in MODULES:
                code = lzma.decompress(file.read()) if compression else file.read()
                (modules / f"{module}.ko").write_bytes(code)
    deb.unlink()
    for path in modules.iterdir():
        # With type information, the first module has the guest check all of the kernel's.
        run("objcopy", "--remove-section=.BTF", path)
    run("/sbin/depmod", "--basedir", folder, release)


def unpack_headers(release: str, folder: Path) -> None:
    headers = f"linux-headers-{release}"
    for package in [headers, *dependencies(headers)]:
        unpack(package, folder)
    makefile = folder / "usr/src" / headers / "Makefile"
    makefile.write_text(makefile.read_text().replace("include /usr/src", "include .."))


def build_fabric(release: str, folder: Path) -> None:
    headers = cached(f"headers-{release}", lambda draft: unpack_headers(release, draft))
    shutil.copytree(SOURCES / "module", folder, dirs_exist_ok=True)
    sources = sorted(folder.glob("*.c"))
    (folder / "vib.c").write_text("".join(f'#include "{file.name}"\n' for file in sources))
    tree = headers / f"usr/src/linux-headers-{release}"
    run("make", "-C", tree, f"M={folder}", "CONFIG_DEBUG_INFO_BTF_MODULES=", "modules")
    run("objcopy", "--strip-debug", folder / "vib.ko")


def prepare(series: str) -> Kernel:
    release = dependencies(SERIES[series])[0].removeprefix("linux-headers-")
    image = cached(f"image-{release}", lambda draft: unpack_image(release, draft))
    sources = digest((SOURCES / "module").iterdir())
    fabric = cached(f"fabric-{release}-{sources}", lambda draft: build_fabric(release, draft))
    modules = image / "lib/modules" / release
    return Kernel(series, release, image / "vmlinux", modules, fabric / "vib.ko")
