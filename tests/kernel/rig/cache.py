"""What the rig downloads and compiles, kept from one run to the next."""

import hashlib
import os
import subprocess
import tempfile
from collections.abc import Callable, Iterable
from pathlib import Path

SOURCES = Path(__file__).resolve().parent.parent
CACHE = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache")) / "weft" / "kernel"


class RigError(Exception):
    """The rig cannot run. It says nothing about the subnet manager."""


def run(*command: str | Path, cwd: Path | None = None) -> str:
    """Runs a program to its end, and returns its output."""
    done = subprocess.run(command, cwd=cwd, capture_output=True, text=True)
    if done.returncode:
        raise RigError(f"{' '.join(map(str, command))} failed:\n{done.stdout}{done.stderr}")
    return done.stdout


def digest(files: Iterable[Path]) -> str:
    return hashlib.sha256(b"".join(file.read_bytes() for file in sorted(files))).hexdigest()[:16]


def cached(name: str, fill: Callable[[Path], None]) -> Path:
    """The folder of this name. It appears only once `fill` has finished with it."""
    folder = CACHE / name
    if not folder.exists():
        CACHE.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=CACHE) as scratch:
            draft = Path(scratch) / name
            draft.mkdir()
            fill(draft)
            # Another run may have been quicker.
            if not folder.exists():
                draft.rename(folder)
    return folder


def download(package: str, folder: Path) -> Path:
    """Fetches a Debian package without installing it."""
    run("apt-get", "download", package, cwd=folder)
    (deb,) = folder.glob(f"{package}_*.deb")
    return deb


def unpack(package: str, folder: Path) -> None:
    deb = download(package, folder)
    run("dpkg-deb", "--extract", deb, folder)
    deb.unlink()
