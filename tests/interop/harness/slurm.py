"""Debian's slurmctld on loopback, with every node's address there too, and no daemon on any."""

import subprocess
from collections.abc import Iterable, Mapping
from pathlib import Path

import pytest

from harness.process import Process, clean_environment, free_port


def start_slurm(
    folder: Path, servers: Iterable[str], more: Mapping[str, object], state: str = "FUTURE"
) -> tuple[Process, dict[str, str]]:
    """Returns the daemon, and the environment of its clients. `more` goes into slurm.conf."""
    settings = {
        "ClusterName": "weft",
        "SlurmctldHost": "localhost(127.0.0.1)",
        "SlurmctldPort": free_port(),
        "SlurmdPort": free_port(),
        "CommunicationParameters": "NoCtldInAddrAny,NoInAddrAny",
        "SlurmUser": "nobody",
        "AuthType": "auth/none",
        "CredType": "cred/none",
        "StateSaveLocation": folder,
        "SlurmctldPidFile": folder / "slurmctld.pid",
        "MailProg": "/bin/true",
        **more,
    }
    lines = [f"{key}={value}" for key, value in settings.items()]
    lines += [f"NodeName={name} NodeAddr=127.0.0.1 State={state}" for name in servers]
    lines += ["PartitionName=all Nodes=ALL Default=YES", ""]
    (folder / "slurm.conf").write_text("\n".join(lines))
    environment = clean_environment() | {"SLURM_CONF": str(folder / "slurm.conf")}
    # It listens on the address of the machine's name, so it gets a name of its own.
    script = "hostname localhost && exec slurmctld -D"
    apart = ["unshare", "--map-user=nobody", "--map-group=nogroup", "--keep-caps", "--uts"]
    if subprocess.run([*apart, "true"], capture_output=True).returncode != 0:
        pytest.skip("this machine allows no user namespaces")
    command = [*apart, "sh", "-c", script]
    return Process(command, folder, environment, folder / "slurmctld.out"), environment
