"""Sends LID-routed MADs through libibumad, and prints the responses.

saquery cannot set every component mask, and needs a process for each query.
Usage: mad_batch.py FILE, where each line of FILE is a LID and a MAD in hexadecimal.
"""

import ctypes
import sys
from pathlib import Path

MAD_SIZE = 256
SUBNET_MANAGEMENT, SUBNET_ADMINISTRATION = 0x01, 0x03
GSI_QKEY = 0x80010000
TIMEOUT_MS = 10_000


def main(requests: Path) -> None:
    # Looked up among all libraries, the functions are those of a preloaded shim if there is one.
    ctypes.CDLL("libibumad.so.3", ctypes.RTLD_GLOBAL)
    umad = ctypes.CDLL(None)
    umad.umad_init()
    port = umad.umad_open_port(None, 0)
    assert port >= 0, "no port"
    agents = {
        SUBNET_MANAGEMENT: umad.umad_register(port, SUBNET_MANAGEMENT, 1, 0, None),
        SUBNET_ADMINISTRATION: umad.umad_register(port, SUBNET_ADMINISTRATION, 2, 1, None),
    }
    header = umad.umad_size()
    for number, line in enumerate(requests.read_text().splitlines(), 1):
        lid, text = line.split()
        mad = bytearray.fromhex(text).ljust(MAD_SIZE, b"\0")
        mad[8:16] = number.to_bytes(8, "big")
        buffer = ctypes.create_string_buffer(bytes(header) + bytes(mad), header + 16 * MAD_SIZE)
        queue_pair = int(mad[1] == SUBNET_ADMINISTRATION)
        umad.umad_set_addr(buffer, int(lid), queue_pair, 0, ctypes.c_uint(GSI_QKEY * queue_pair))
        assert umad.umad_send(port, agents[mad[1]], buffer, MAD_SIZE, TIMEOUT_MS, 0) == 0
        length = ctypes.c_int(16 * MAD_SIZE)
        assert umad.umad_recv(port, buffer, ctypes.byref(length), TIMEOUT_MS) >= 0, line
        assert umad.umad_status(buffer) == 0, f"no answer to {line}"
        print(buffer.raw[header:][: length.value].hex())
    umad.umad_close_port(port)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
