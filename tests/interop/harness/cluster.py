"""The files of the members of a cluster, which all listen on loopback."""

import socket
import subprocess
from contextlib import ExitStack
from pathlib import Path

from harness.paths import ROOT


def make_certificates(folder: Path, *members: str) -> None:
    command = [str(ROOT / "scripts" / "weft-certificates"), str(folder), *members]
    subprocess.run(command, check=True, capture_output=True)


class Cluster:
    """Members are sm0, sm1 and so on, in falling order of priority."""

    def __init__(self, folder: Path, size: int = 3) -> None:
        self.certificates = folder / "certificates"
        make_certificates(self.certificates, *(f"sm{member}" for member in range(size)))
        with ExitStack() as stack:
            free = [
                stack.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(size)
            ]
            self.ports: list[int] = [each.getsockname()[1] for each in free]

    def options(self, member: int, certificates: Path | None = None) -> str:
        folder = certificates or self.certificates
        return (
            f"sm_priority {9 - member}\n"
            f"cluster_listen 127.0.0.1:{self.ports[member]}\n"
            f"cluster_members {','.join(f'127.0.0.1:{port}' for port in self.ports)}\n"
            f"cluster_ca_file {folder}/ca.pem\n"
            f"cluster_cert_file {folder}/sm{member}.pem\n"
            f"cluster_key_file {folder}/sm{member}.key\n"
        )
