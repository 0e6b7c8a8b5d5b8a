"""The fixtures of the interop tests. Whatever they start is ended with the test."""

import shutil
import tempfile
from pathlib import Path

import pytest

from harness.fabric import Fabric
from harness.manager import Manager
from harness.paths import BIN, SHARED


@pytest.fixture
def folder():
    """A temporary folder whose path, unlike tmp_path's, is short enough for a socket."""
    path = Path(tempfile.mkdtemp(prefix="weft-"))
    yield path
    shutil.rmtree(path)


@pytest.fixture
def shared():
    if not SHARED.is_dir():
        pytest.skip("../shared, which holds files from real sites, is absent")
    return SHARED


def show(manager):
    """pytest prints this only if the test has failed."""
    print(f"--- {manager.popen.args}\n{manager.output()[-2000:]}{manager.log()[-4000:]}")


@pytest.fixture
def start_fabric(folder):
    """start_fabric(topology, simulator="ibsim", arguments=()), of a path, text or topogen graph."""
    fabrics = []

    def start(topology, simulator="ibsim", arguments=()):
        home = folder / f"fabric{len(fabrics) + 1}"
        home.mkdir()
        if not isinstance(topology, Path):
            (home / "fabric.topo").write_text(str(topology))
            topology = home / "fabric.topo"
        fabrics.append(Fabric(topology, home, simulator, arguments))
        return fabrics[-1]

    yield start
    for fabric in fabrics:
        fabric.close()
        for manager in fabric.managers:
            show(manager)


@pytest.fixture
def simulate(folder):
    """simulate(FABRIC, *flags, files=None, environment=None) starts `weftd --simulate FABRIC`."""
    managers = []

    def start(fabric, *flags, files=None, environment=None):
        command = [str(BIN / "weftd"), *Manager.own_files(), "--simulate", str(fabric), *flags]
        managers.append(Manager(command, folder / f"weftd{len(managers) + 1}", files, environment))
        return managers[-1]

    yield start
    for manager in managers:
        manager.kill()
        show(manager)
