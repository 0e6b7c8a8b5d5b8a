"""Builds MADs, and has mad_batch.py send many of them from one process."""

import struct
import sys
from collections.abc import Iterable
from pathlib import Path

from harness.fabric import Fabric

GET, SET, GET_TABLE = 0x01, 0x02, 0x12
PKEY_TABLE, SL2VL_TABLE, VL_ARBITRATION = 0x16, 0x17, 0x18
SERVICE_RECORD, PATH_RECORD, MEMBER_RECORD = 0x31, 0x35, 0x38
BROADCAST_GROUP = (0xFF12401BFFFF0000, 0xFFFFFFFF)
LINK_LOCAL = 0xFE80 << 48
SA_HEADER = 56
# Service ID, DGID, SGID, DLID, SLID, flow, class, NumbPath, P_Key, SL, MTU, rate, life, preference.
PATH = struct.Struct(">Q QQ QQ HH I BB HH BBB B 6x")


def _header(
    management_class: int, version: int, method: int, attribute: int, modifier: int
) -> bytes:
    return struct.pack(">BBBB12xH2xI", 1, management_class, version, method, attribute, modifier)


def smp_get(attribute: int, modifier: int) -> bytes:
    return _header(0x01, 1, GET, attribute, modifier)


def smp_data(mad: bytes) -> bytes:
    return mad[64:128]


def sa_request(method: int, attribute: int, mask: int, record: bytes) -> bytes:
    return _header(0x03, 2, method, attribute, 0) + struct.pack(">24xQ", mask) + record


def join_request(port_guid: int) -> bytes:
    """A full member's join of the default broadcast group."""
    mgid_port_gid_and_join_state = 1 << 16 | 0b11
    record = struct.pack(">QQQQ16xB3x", *BROADCAST_GROUP, LINK_LOCAL, port_guid, 1)
    return sa_request(SET, MEMBER_RECORD, mgid_port_gid_and_join_state, record)


def group_request(number: int, port_guid: int) -> bytes:
    """A full member's join of a group in the default partition, which it creates if need be."""
    keys_class_sl_flow_and_member = 1 << 16 | 0b11 << 12 | 0b11 << 6 | 0b111
    record = struct.pack(
        ">QQQQI4xH6xB3x", 0xFF12 << 48, number, LINK_LOCAL, port_guid, 1, 0xFFFF, 1
    )
    return sa_request(SET, MEMBER_RECORD, keys_class_sl_flow_and_member, record)


def service_request(service_id: int, port_guid: int, method: int = SET) -> bytes:
    id_and_gid = 0b11
    record = struct.pack(">QQQ", service_id, LINK_LOCAL, port_guid)
    return sa_request(method, SERVICE_RECORD, id_and_gid, record)


def subscription_request(trap: int) -> bytes:
    """To a generic trap from any port."""
    any_value, inform_info = 0xFFFF, 0x03
    record = struct.pack(">16xH4xBBHH4xI", any_value, 1, 1, any_value, trap, 0xFFFFFF)
    return sa_request(SET, inform_info, 0, record)


def status(mad: bytes) -> int:
    return int.from_bytes(mad[4:6], "big")


def exchange(
    fabric: Fabric, requests: Iterable[tuple[int, bytes]], host: str | None = None
) -> list[bytes]:
    """Sends each MAD to its LID, and returns the responses in order."""
    batch = fabric.folder / "requests"
    batch.write_text("".join(f"{lid} {mad.hex()}\n" for lid, mad in requests))
    client = Path(__file__).with_name("mad_batch.py")
    output = fabric.run(sys.executable, str(client), str(batch), host=host)
    return [bytes.fromhex(line) for line in output.split()]


def ask_sa(fabric: Fabric, requests: Iterable[bytes], host: str) -> list[int]:
    """The status of each answer from the SA that the host's port names."""
    sa = int(fabric.smpquery("-D", "portinfo", "0", 1, host=host)["SMLid"])
    return [status(answer) for answer in exchange(fabric, ((sa, mad) for mad in requests), host)]
