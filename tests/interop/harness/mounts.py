"""A private view of the file system, for programs whose paths are fixed."""

import shlex
import subprocess
from collections.abc import Mapping, Sequence
from pathlib import Path

import pytest

UNSHARE = ["unshare", "--map-root-user", "--mount"]


def with_mounts(mounts: Mapping[str, Path], command: Sequence[str]) -> list[str]:
    """The command that runs `command` as root, with each of the system's folders replaced."""
    if subprocess.run([*UNSHARE, "true"], capture_output=True).returncode != 0:
        pytest.skip("this machine allows no user namespaces")
    steps = []
    for target, source in mounts.items():
        source.mkdir(parents=True, exist_ok=True)
        steps.append(shlex.join(["mount", "--bind", str(source), target]))
    return [*UNSHARE, "sh", "-c", " && ".join([*steps, 'exec "$@"']), "sh", *command]
