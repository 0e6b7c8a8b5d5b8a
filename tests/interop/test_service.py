"""weftd under an init script, systemd and logrotate."""

import os
import select
import signal
import socket

import pytest

from harness.process import PATIENCE, eventually


@pytest.fixture
def systemd(folder):
    """A socket that stands in for systemd's, and the environment that points to it."""
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as listener:
        listener.bind(str(folder / "notify"))
        listener.settimeout(PATIENCE)
        yield listener, {"NOTIFY_SOCKET": str(folder / "notify")}


def test_systemd_hears_of_readiness_reload_and_stop(simulate, systemd):
    listener, environment = systemd
    # It must stay in the foreground even if the site's file says otherwise.
    weftd = simulate("ring:3", files={"opensm.conf": "daemon TRUE"}, environment=environment)
    assert listener.recv(99) == b"READY=1"
    weftd.reload()
    assert [listener.recv(99), listener.recv(99)] == [b"RELOADING=1", b"READY=1"]
    assert weftd.stop() == 0
    assert listener.recv(99) == b"STOPPING=1"


def test_the_watchdog_is_fed(simulate, systemd):
    listener, environment = systemd
    simulate("ring:3", environment=environment | {"WATCHDOG_USEC": "150000"})
    assert [listener.recv(99) for _ in range(4)] == [b"READY=1"] + 3 * [b"WATCHDOG=1"]


def test_daemon_detaches_and_holds_its_pidfile(simulate, folder):
    # -D 0 keeps the test out of this machine's syslog.
    flags = ["--daemon", "--pidfile", str(folder / "pid"), "-D", "0"]
    parent = simulate("ring:3", *flags)
    assert parent.wait() == 0
    pid = int((folder / "pid").read_text())
    daemon = os.pidfd_open(pid)
    try:
        assert os.getsid(pid) == pid != parent.pid
        second = simulate("ring:3", *flags)
        assert second.wait() != 0
        assert "another weftd holds the pidfile" in second.output()
        assert int((folder / "pid").read_text()) == pid
    finally:
        signal.pidfd_send_signal(daemon, signal.SIGTERM)
        assert select.select([daemon], [], [], PATIENCE)[0]
        os.close(daemon)
    assert not (folder / "pid").exists()


def test_a_daemon_that_cannot_start_says_so_on_the_terminal(simulate):
    weftd = simulate("ring:3", "--daemon", "-f", ".")
    assert weftd.wait() != 0
    assert "cannot open the log" in weftd.output()


def test_sigusr1_reopens_a_rotated_log(simulate):
    weftd = simulate("ring:3", "--log_prefix", "rail0")
    weftd.wait_for_log("SUBNET UP")
    weftd.log_file.rename(weftd.folder / "opensm.log.1")
    weftd.send_signal(signal.SIGUSR1)
    eventually(weftd.log_file.exists)
    weftd.reload()
    weftd.wait_for_log("rail0: info config: configuration reloaded")
