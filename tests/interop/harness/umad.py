"""libibumad's calls, made on weft-sim's shim, for what no ready-made tool sends."""

import ctypes
import os
import struct
from dataclasses import dataclass

LID_ROUTED, SA, DIRECTED = 0x01, 0x03, 0x81
GET, GET_TABLE = 0x01, 0x12
MAD_SIZE = 256
PERMISSIVE_LID = 0xFFFF
# struct ib_user_mad: five words in host order, then an address with its first fields big-endian.
HEADER_SIZE = 64
ADDRESS_AT, PKEY_INDEX_AT = 20, 56


def mad(management_class: int, method: int, attribute: int, transaction: int) -> bytearray:
    version = 2 if management_class == SA else 1
    header = (1, management_class, version, method, transaction, attribute)
    return bytearray(struct.pack(">4B4xQH", *header).ljust(MAD_SIZE, b"\0"))


def directed_get(attribute: int, transaction: int, *route: int) -> bytearray:
    packet = mad(DIRECTED, GET, attribute, transaction)
    packet[7] = len(route)
    packet[32:36] = b"\xff" * 4
    packet[129 : 129 + len(route)] = route
    return packet


@dataclass
class Received:
    # The agent, or a negated error.
    result: int
    status: int
    # With ENOSPC, the room that the message needs.
    length: int
    pkey_index: int
    mad: bytes

    @property
    def transaction(self) -> int:
        return int.from_bytes(self.mad[8:16], "big")


class UmadPort:
    """An open port. The environment says where, as `weft-sim run` sets it."""

    def __init__(self) -> None:
        self.library = ctypes.CDLL(os.environ["WEFT_SHIM"], use_errno=True)
        self.id = self.library.umad_open_port(None, 0)
        assert self.id >= 0, os.strerror(-self.id)

    def close(self) -> None:
        self.library.umad_close_port(self.id)

    def register(self, management_class: int, *methods: int) -> int:
        mask = (ctypes.c_ulong * 2)(sum(1 << method for method in methods))
        version, rmpp = (2, 1) if management_class == SA else (1, 0)
        return int(self.library.umad_register(self.id, management_class, version, rmpp, mask))

    def send(
        self,
        agent: int,
        packet: bytes | bytearray,
        lid: int = PERMISSIVE_LID,
        timeout_ms: int = 30_000,
        retries: int = 0,
        pkey_index: int = 0,
    ) -> int:
        buffer = ctypes.create_string_buffer(bytes(HEADER_SIZE) + packet)
        queue_pair, qkey = (1, 0x80010000) if packet[1] == SA else (0, 0)
        struct.pack_into(">IIH", buffer, ADDRESS_AT, queue_pair, qkey, lid)
        self.library.umad_set_pkey(buffer, pkey_index)
        return int(self.library.umad_send(self.id, agent, buffer, len(packet), timeout_ms, retries))

    def receive(self, room: int = MAD_SIZE, timeout_ms: int = 30_000) -> Received:
        buffer, length = ctypes.create_string_buffer(HEADER_SIZE + room), ctypes.c_int(room)
        result = self.library.umad_recv(self.id, buffer, ctypes.byref(length), timeout_ms)
        (status,) = struct.unpack_from("=I", buffer, 4)
        (pkey_index,) = struct.unpack_from("=H", buffer, PKEY_INDEX_AT)
        packet = buffer.raw[HEADER_SIZE : HEADER_SIZE + length.value]
        return Received(result, status, length.value, pkey_index, packet)

    def open_issm(self, flags: int = os.O_NONBLOCK) -> int:
        """A descriptor, or a negated error."""
        path = ctypes.create_string_buffer(256)
        assert self.library.umad_get_issm_path(None, 0, path, len(path)) == 0
        descriptor = int(self.library.open(path, os.O_RDWR | flags))
        return descriptor if descriptor >= 0 else -ctypes.get_errno()
