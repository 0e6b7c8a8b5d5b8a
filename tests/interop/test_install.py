"""Weft as a site gets it: from the .deb, from the RPM, from `cmake --install`, and from a clone."""

import gzip
import re
import shutil
import subprocess

import pytest

import topogen
from harness.manager import Manager
from harness.paths import BIN, ROOT
from harness.process import Process, clean_environment, eventually

UNITS = ["weftd.service", "weftd@.service"]


def run(*command, cwd=None):
    done = subprocess.run(
        list(map(str, command)), cwd=cwd, env=clean_environment(), capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout + done.stderr


@pytest.fixture(scope="module")
def package(tmp_path_factory):
    folder = tmp_path_factory.mktemp("deb")
    run("cpack", "--config", BIN.parent / "CPackConfig.cmake", "-B", folder)
    (deb,) = folder.glob("weft_*.deb")
    run("dpkg-deb", "--raw-extract", deb, folder / "root")
    return deb


@pytest.fixture(scope="module")
def from_deb(package):
    return package.parent / "root" / "usr"


@pytest.fixture(scope="module")
def rpm(tmp_path_factory):
    """The spec from %install on, with this build. Debian has no RPMs of what the build needs."""
    folder = tmp_path_factory.mktemp("rpm")
    macros = {
        "_topdir": folder,
        "_dbpath": folder / "db",
        "_builddir": ROOT,
        "weft_build": BIN.parent,
        "_binary_payload": "w0.ufdio",
    }
    flags = [f"--define={name} {value}" for name, value in macros.items()]
    for stage in ("-bi", "-bb"):
        run(
            "rpmbuild",
            stage,
            "--short-circuit",
            "--nodeps",
            "--build-in-place",
            "--noclean",
            *flags,
            "packaging/weft.spec",
            cwd=ROOT,
        )
    (package,) = folder.glob("RPMS/*/weft-[0-9]*.rpm")
    return package


@pytest.fixture(scope="module")
def from_rpm(rpm):
    run("sh", "-c", 'rpm2cpio "$0" | cpio --extract --make-directories', rpm, cwd=rpm.parent)
    return rpm.parent / "usr"


@pytest.fixture(scope="module")
def from_cmake(tmp_path_factory):
    prefix = tmp_path_factory.mktemp("prefix")
    run("cmake", "--install", BIN.parent, "--prefix", prefix)
    return prefix


@pytest.fixture(scope="module")
def from_clone(tmp_path_factory):
    folder = tmp_path_factory.mktemp("clone")
    run("git", "clone", "--depth=1", ROOT.as_uri(), folder / "weft")
    run("scripts/build", cwd=folder / "weft")
    run("cmake", "--install", "build", "--prefix", folder / "prefix", cwd=folder / "weft")
    shutil.rmtree(folder / "weft")
    return folder / "prefix"


@pytest.fixture(params=["deb", "rpm", "cmake", pytest.param("clone", marks=pytest.mark.slow)])
def prefix(request):
    return request.getfixturevalue(f"from_{request.param}")


def test_weftd_brings_up_ibsim_and_weft_talks_to_it(prefix, start_fabric):
    fabric = start_fabric(topogen.fat_tree_2(4))
    weftd = fabric.start(str(prefix / "sbin/weftd"))
    fabric.wait_routed()
    eventually(lambda: "host-7" in run(prefix / "bin/weft", "nodes", "--socket", weftd.socket))


def test_weftd_simulates_and_weft_talks_to_it(prefix, folder):
    command = [str(prefix / "sbin/weftd"), *Manager.own_files(), "--simulate", "ft2:4"]
    weftd = Manager(command, folder)
    try:
        weftd.wait_for_log("SUBNET UP")
        assert "master" in run(prefix / "bin/weft", "status", "--socket", weftd.socket).lower()
    finally:
        weftd.kill()


def test_weft_sim_finds_the_installed_shim(prefix, folder):
    program, socket = str(prefix / "bin/weft-sim"), ["--socket", "fabric.sock"]
    serve = [program, "serve", "ft2:4", *socket]
    simulator = Process(serve, folder, clean_environment(), folder / "output")
    try:
        eventually((folder / "fabric.sock").exists, guard=simulator.check_alive)
        attach = [program, "run", *socket, "--"]
        assert run(*attach, "printenv", "LD_PRELOAD", cwd=folder).startswith(str(prefix))
        weftd = Manager([*attach, str(prefix / "sbin/weftd"), *Manager.own_files(), "-o"], folder)
        assert weftd.wait() == 0
        run(program, "ctl", *socket, "check", cwd=folder)
    finally:
        simulator.kill()


def test_every_program_has_a_manual_page_of_this_version(prefix):
    version = run(prefix / "sbin/weftd", "--version").split()[-1]
    for page, flag in {"8/weftd.8": "qos", "1/weft.1": "json", "1/weft-sim.1": "socket"}.items():
        text = gzip.decompress((prefix / f"share/man/man{page}.gz").read_bytes()).decode()
        assert f"Weft {version}" in text and rf"\-\-{flag}" in text
    assert f"## {version}" in (prefix / "share/doc/weft/CHANGELOG.md").read_text()


def test_systemd_finds_nothing_to_say_about_the_units(from_cmake):
    units = [from_cmake / "lib/systemd/system" / name for name in UNITS]
    said = run("systemd-analyze", "verify", "--man=no", "--recursive-errors=no", *units)
    assert "weftd" not in said
    for unit in units:
        assert f"ExecStart={from_cmake}/sbin/weftd " in unit.read_text()
    # 0 is confined in every way and 100 in none.
    run("systemd-analyze", "security", "--offline=yes", "--threshold=30", units[0])


def test_lintian_finds_no_error(package):
    run("lintian", "--fail-on", "error", package)


def test_the_package_needs_its_libraries_and_starts_nothing(package):
    depends = run("dpkg-deb", "--field", package, "Depends")
    assert "libibumad3" in depends and "libcaf-core" in depends
    assert "opensm" not in depends and "-dev" not in depends
    root = package.parent / "root"
    assert sorted(path.name for path in (root / "lib/systemd/system").iterdir()) == UNITS
    assert not re.search(r"^[^#]*(start|enable)", (root / "DEBIAN/postinst").read_text(), re.M)
    settings = {f"/{path.relative_to(root)}" for path in root.glob("etc/*/*")}
    assert settings == set((root / "DEBIAN/conffiles").read_text().split())


def test_the_rpm_has_this_version_and_keeps_the_sites_settings(rpm, from_rpm):
    def query(*words):
        return run("rpm", "--dbpath", rpm.parent / "db", "--query", "--package", rpm, *words)

    assert run(BIN / "weftd", "--version").split()[-1] == query("--queryformat", "%{VERSION}")
    assert query("--configfiles").split() == ["/etc/default/weft", "/etc/logrotate.d/weft"]
    assert "libibumad.so" in query("--requires")
    assert not re.search(r"systemctl (\w*start|enable)", query("--scripts"))
    assert sorted(path.name for path in (from_rpm / "lib/systemd/system").iterdir()) == UNITS
