"""The programs of the last release, which this build must still work with."""

import os
import subprocess
from pathlib import Path

from harness.paths import ROOT

COMMIT = "f024a59"
# What that release stored for the site of test_release.py.
STORED = ROOT / "tests" / "released" / "0.1.0"


def is_at_hand() -> bool:
    """A shallow clone or an archive lacks the commit."""
    probe = ["git", "-C", str(ROOT), "cat-file", "-e", COMMIT]
    return (
        "WEFT_RELEASED" in os.environ or subprocess.run(probe, capture_output=True).returncode == 0
    )


def programs() -> Path:
    """The folder that WEFT_RELEASED names, or else that of a build from git's history."""
    if "WEFT_RELEASED" in os.environ:
        return Path(os.environ["WEFT_RELEASED"]).resolve()
    source = ROOT / "build-released" / COMMIT
    if not (source / "build" / "packaging" / "weftd.8.gz").exists():
        source.mkdir(parents=True, exist_ok=True)
        archive = subprocess.check_output(["git", "-C", str(ROOT), "archive", COMMIT])
        subprocess.run(["tar", "-x"], input=archive, cwd=source, check=True)
        subprocess.run(["cmake", "--preset", "release", "-DWEFT_TESTS=OFF"], cwd=source, check=True)
        jobs = str(len(os.sched_getaffinity(0)))
        subprocess.run(
            ["cmake", "--build", "build", "-j", jobs, "--target", "programs"],
            cwd=source,
            check=True,
        )
    return source / "build" / "bin"
