"""weftd programs and answers what OpenSM does, in every scenario of tests/conformance."""

import pytest

import observe
from harness.paths import BIN, CONFORMANCE


@pytest.mark.parametrize("scenario", sorted(CONFORMANCE.iterdir()), ids=lambda path: path.name)
def test_scenario(start_fabric, scenario):
    observe.check(scenario, start_fabric(scenario / "fabric.topo"), [str(BIN / "weftd")])
