"""The judges must pass what OpenSM does right, and catch what it is known to do wrong."""

import pytest

import observe
import topogen
from harness.paths import CONFORMANCE


def test_a_fabric_without_a_manager_is_not_up(start_fabric):
    fabric = start_fabric(topogen.fat_tree_2(4))
    with pytest.raises(AssertionError, match="32 of 32 ports are not Active"):
        fabric.check_up()
    with pytest.raises(ValueError):
        fabric.unlink("no-such-switch", 1)


def test_a_pulled_cable_breaks_routes_that_nobody_repairs(start_fabric):
    fabric = start_fabric(topogen.fat_tree_2(4))
    assert fabric.opensm("--once").wait() == 0
    survey = fabric.wait_routed()
    assert not fabric.has_credit_loop(survey)
    switch, port = survey.route("host-0", "host-7")[0].split("/")
    fabric.unlink(switch, int(port))
    with pytest.raises(AssertionError, match="has no route"):
        fabric.survey().check_reachability()


def test_shortest_paths_round_a_ring_need_more_than_one_vl(start_fabric):
    fabric = start_fabric(topogen.torus([5], 1))
    fabric.opensm("-Q", "-R", "lash")
    survey = fabric.wait_routed()
    assert fabric.has_credit_loop(survey)
    # OpenSM ignores SA requests until its first sweep has ended.
    fabric.eventually(lambda: fabric.run("saquery", "ClassPortInfo"))
    assert not fabric.has_credit_loop(survey, lanes=True)


@pytest.mark.slow
@pytest.mark.parametrize("scenario", sorted(CONFORMANCE.iterdir()), ids=lambda path: path.name)
def test_the_expected_tables_are_opensms(start_fabric, scenario):
    observe.check(scenario, start_fabric(scenario / "fabric.topo"), ["opensm"])
