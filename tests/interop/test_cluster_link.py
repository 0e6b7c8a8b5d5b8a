"""The link between members, as a caller that misbehaves sees it."""

import socket
import ssl
import struct
from contextlib import ExitStack

import pytest

import topogen
from harness.cluster import Cluster
from harness.process import PATIENCE

MESSAGE, HEARTBEAT = 2, 6


@pytest.fixture
def cluster(folder):
    return Cluster(folder, 2)


@pytest.fixture
def start_member(start_fabric, cluster):
    fabric = start_fabric(topogen.fat_tree_2(4), "weft-sim")

    def start(number):
        files = {"opensm.conf": cluster.options(number)}
        member = fabric.weftd(host=f"host-{2 * number}", files=files)
        member.wait_for_log("now master" if number == 0 else "now standby")
        return member

    return start


def call(cluster):
    return socket.create_connection(("127.0.0.1", cluster.ports[0]), PATIENCE)


def join(cluster):
    """Greets the first member as the second, with the lowest instance, and keeps the connection."""
    context = ssl.create_default_context(cafile=cluster.certificates / "ca.pem")
    context.check_hostname = False
    context.load_cert_chain(cluster.certificates / "sm1.pem", cluster.certificates / "sm1.key")
    link = context.wrap_socket(call(cluster))
    assert link.recv(16)[:8] == b"WEFT\0\0\0\1"
    link.sendall(b"WEFT" + struct.pack(">IQB", 1, 1, 1))
    return link


def kinds_until_closed(link):
    kinds = []
    with link.makefile("rb") as stream:
        while header := stream.read(32):
            kinds.append(header[0])
            stream.read(int.from_bytes(header[4:8], "big"))
    return kinds


def test_a_message_above_the_limit_closes_the_link(cluster, start_member):
    master = start_member(0)
    with join(cluster) as link:
        link.sendall(struct.pack(">B3xI24x", MESSAGE, 1 << 30))
        master.wait_for_log(f"it sent a message of {1 << 30} bytes")
    start_member(1).wait_for_log("has sent all of its state")


def test_a_member_that_falls_silent_gets_heartbeats_and_is_then_cut_off(cluster, start_member):
    start_member(0)
    with join(cluster) as link:
        assert HEARTBEAT in kinds_until_closed(link)


def test_callers_that_say_nothing_or_nonsense_keep_no_member_out(cluster, start_member):
    master = start_member(0)
    with ExitStack() as callers:
        for _ in range(80):
            callers.enter_context(call(cluster))
        callers.enter_context(call(cluster)).sendall(b"GET / HTTP/1.1\r\n\r\n")
        master.wait_for_log("TLS failed")
        start_member(1).wait_for_log("has sent all of its state")
