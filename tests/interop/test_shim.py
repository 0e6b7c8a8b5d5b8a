"""The shim behaves as the kernel's ib_umad does, and no client can hold the server up."""

import errno
import os
import signal
import socket
import struct
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from harness.process import PATIENCE, eventually
from harness.umad import DIRECTED, GET, GET_TABLE, LID_ROUTED, SA, UmadPort, directed_get, mad

NODE_INFO = NODE_RECORD = 0x11
SM_INFO = 0x20


@pytest.fixture
def fabric(start_fabric):
    return start_fabric(Path("ft2:4"), "weft-sim")


@pytest.fixture
def open_port(fabric, monkeypatch):
    ports = []

    def open_at(host=None):
        names = ("WEFT_SIM_SOCKET", "WEFT_SIM_NODE", "LD_PRELOAD")
        values = fabric.run("printenv", *names, host=host).splitlines()
        monkeypatch.setenv(names[0], values[0])
        monkeypatch.setenv(names[1], values[1])
        monkeypatch.setenv("WEFT_SHIM", values[2].split(":")[-1])
        ports.append(UmadPort())
        return ports[-1]

    yield open_at
    for port in ports:
        port.close()


def is_sm(fabric, host="host-0"):
    return fabric.simulator.dump(host)[host]["ports"][0]["port_info"]["is_sm"]


def assert_serves(fabric):
    assert fabric.smpquery("-D", "nodedesc", "0,1")["Node Description"] == "leaf-0"


def test_one_agent_of_a_port_takes_a_method_until_its_file_is_closed(open_port):
    first, second = open_port(), open_port()
    assert first.register(LID_ROUTED, GET) == 0
    assert second.register(LID_ROUTED, GET) < 0
    assert second.register(LID_ROUTED) == 0
    assert open_port("host-1").register(LID_ROUTED, GET) == 0
    first.close()
    eventually(lambda: second.register(LID_ROUTED, GET) == 1)


def test_two_programs_with_one_transaction_id_get_their_own_answers(open_port):
    ports = [open_port(), open_port()]
    for hops, port in enumerate(ports):
        port.send(port.register(DIRECTED), directed_get(NODE_INFO, 0xAAAA_0000_0007, *[1] * hops))
    answers = [port.receive() for port in ports]
    assert [answer.mad[66] for answer in answers] == [1, 2], "an adapter, then a switch"
    assert {answer.transaction & 0xFFFF_FFFF for answer in answers} == {7}
    assert len({0xAAAA, *(answer.transaction >> 32 for answer in answers)}) == 3
    assert ports[0].receive(timeout_ms=0).result == -errno.EAGAIN
    assert ports[0].receive(timeout_ms=1).result == -errno.ETIMEDOUT


def test_a_request_is_retried_and_then_comes_back_as_its_header(fabric, open_port):
    port = open_port()
    agent = port.register(DIRECTED)
    fabric.simulator.control("lose", "1")
    assert port.send(agent, directed_get(NODE_INFO, 1, 1), timeout_ms=10, retries=2) == 0
    failure = port.receive()
    assert (failure.result, failure.status, failure.length) == (agent, errno.ETIMEDOUT, 24)
    assert fabric.simulator.counts()["lost"] == 3

    assert port.send(agent, directed_get(NODE_INFO, 1, 1)) == 0
    assert port.send(agent, directed_get(NODE_INFO, 1, 1)) < 0, "it is still in flight"
    assert port.send(agent + 1, directed_get(NODE_INFO, 2, 1)) < 0, "there is no such agent"
    assert port.send(agent, directed_get(NODE_INFO, 3, 1) + b"x") < 0, "it is too long"


def test_a_table_waits_until_there_is_room_for_it(fabric, open_port):
    fabric.opensm()
    fabric.wait_up()
    sm_lid = int(fabric.smpquery("-D", "portinfo", "0")["Lid"])
    port = open_port("host-5")
    agent = port.register(SA)
    port.send(agent, mad(SA, GET_TABLE, NODE_RECORD, 1), sm_lid, timeout_ms=1000, retries=30)
    start = port.receive()
    assert (start.result, start.length) == (-errno.ENOSPC, 56 + 14 * 112)
    whole = port.receive(start.length)
    assert (whole.result, whole.status, whole.mad[:256]) == (agent, 0, start.mad)


def test_the_receiver_learns_its_own_index_of_the_senders_p_key(fabric, open_port):
    partitions = "Default=0x7fff : ALL=full;\nA=0x10 : {0}=full;\nB=0x20 : {0}=full, {1}=full;\n"
    nodes = fabric.simulator.dump("host-1", "host-6")
    guids = [node["ports"][0]["guid"] for node in nodes.values()]
    files = {"partitions.conf": partitions.format(*guids)}
    assert fabric.opensm("--once", "-P", "partitions.conf", files=files).wait() == 0
    near, far = (node["ports"][0] for node in fabric.simulator.dump(*nodes).values())
    receiver, sender = open_port("host-6"), open_port("host-1")
    receiver.register(SA, GET)
    agent = sender.register(SA)
    for transaction, key in enumerate(["0x8010", "0x8020"]):
        request = mad(SA, GET, NODE_RECORD, transaction)
        sender.send(agent, request, far["port_info"]["lid"], pkey_index=near["pkeys"].index(key))
    request = receiver.receive()
    assert request.transaction & 0xFFFF_FFFF == 1, "the receiver is no member of A"
    assert request.pkey_index == far["pkeys"].index("0x8020") != near["pkeys"].index("0x8020")


def test_issm_has_one_holder_and_passes_to_one_who_waits(fabric, open_port):
    port = open_port()
    held = port.open_issm()
    assert held >= 0 and is_sm(fabric) and not is_sm(fabric, "host-1")
    assert port.open_issm() == -errno.EAGAIN
    with ThreadPoolExecutor(1) as pool:
        waiting = pool.submit(port.open_issm, 0)
        os.close(held)
        held = waiting.result(PATIENCE)
    assert held >= 0 and is_sm(fabric)
    os.close(held)
    assert not is_sm(fabric)


def test_a_killed_manager_gives_up_is_sm_and_its_port_at_once(fabric):
    for _ in range(2):
        manager = fabric.opensm()
        fabric.wait_up()
        fabric.eventually(lambda: "MASTER" in fabric.run("sminfo", host="host-5"))
        assert is_sm(fabric)
        manager.stop(signal.SIGKILL)
        assert not is_sm(fabric)
        assert fabric.call("sminfo", host="host-5").returncode != 0


def test_a_stopped_manager_holds_nobody_up_and_goes_on_afterwards(fabric):
    manager = fabric.opensm()
    fabric.wait_up()
    manager.send_signal(signal.SIGSTOP)
    # Many times what its socket holds.
    fabric.simulator.control("storm", "leaf-1", "1", "128", "5000", "0")
    assert fabric.simulator.counts()["traps"] >= 5000
    assert fabric.call("sminfo", "-t", "20", host="host-5").returncode != 0
    assert_serves(fabric)
    manager.send_signal(signal.SIGCONT)
    fabric.eventually(lambda: len(fabric.saquery("NR", host="host-5")) == 14)


@pytest.fixture
def prompt_free(monkeypatch):
    """By default ASan holds back 256 MB that a program has freed."""
    monkeypatch.setenv("ASAN_OPTIONS", "quarantine_size_mb=1")


@pytest.mark.usefixtures("prompt_free")
def test_a_client_that_never_reads_loses_mads_and_costs_bounded_memory(fabric, open_port):
    port = open_port()
    agent = port.register(DIRECTED)
    request = directed_get(NODE_INFO, 0, 1)
    sent = 220_000
    for transaction in range(sent):
        struct.pack_into(">Q", request, 8, transaction)
        assert port.send(agent, request) == 0
    assert_serves(fabric)
    status = Path(f"/proc/{fabric.simulator.process.pid}/status").read_text()
    assert int(status.partition("VmHWM:")[2].split()[0]) < 300_000
    kept = 0
    # Until enough have come, a short silence may be only a pause of the simulator.
    while port.receive(timeout_ms=500 if kept > 100_000 else 30_000).result == agent:
        kept += 1
    assert 100_000 < kept < sent


def test_clients_that_stall_or_speak_nonsense_hold_nobody_up(fabric):
    def header(kind, length, number=0, version=0x5753_0001):
        return struct.pack("=3IiII", version, kind, length, 0, number, number).ljust(80, b"\0")

    stalling = [b"", header(0, 0)[:10], header(0, 1 << 20) + b"dump"]
    refused = [header(kind, 8, 99_999) + bytes(256) for kind in range(2, 12) if kind != 7]
    cut_off = [b"GET / HTTP/1.0\r\n\r\n" * 10, header(0, 0xFFFF_FFFF), header(0, 0, version=1)]
    clients = {}
    for message in stalling + refused + cut_off:
        clients[message] = client = socket.socket(socket.AF_UNIX)
        client.settimeout(PATIENCE)
        client.connect(fabric.simulator.socket)
        client.sendall(message)
    assert_serves(fabric)
    for message in refused:
        assert struct.unpack_from("=i", clients[message].recv(80), 12)[0] != 0, message[:24]
    for message in cut_off:
        assert clients[message].recv(80) == b""
    for client in clients.values():
        client.close()
    assert_serves(fabric)


def test_many_programs_attach_at_once(fabric, open_port):
    ports = [open_port(f"host-{index}") for index in range(8)] + [UmadPort() for _ in range(92)]
    for port in ports:
        port.send(port.register(DIRECTED), directed_get(0x10, 1, 1))
    names = [port.receive().mad[64:70].decode() for port in ports]
    assert names == [f"leaf-{min(index, 7) // 2}" for index in range(100)]
    for port in ports[8:]:
        port.close()


def test_a_program_learns_that_the_simulator_has_gone(fabric, open_port, capfd):
    port = open_port()
    agent = port.register(DIRECTED)
    fabric.simulator.process.stop(signal.SIGKILL)
    assert port.receive().result == -errno.EIO
    assert port.send(agent, directed_get(SM_INFO, 1)) < 0
    assert "has gone" in capfd.readouterr().err
