"""Where the programs and the input files are."""

import os
from pathlib import Path

ROOT = Path(__file__).resolve().parents[3]
# WEFT_BUILD=build-asan tests another build.
BIN = ROOT / os.environ.get("WEFT_BUILD", "build") / "bin"
CONFORMANCE = ROOT / "tests" / "conformance"
# Files from real sites. They belong to others, so they are not in the repository.
SHARED = ROOT.parent / "shared"
