"""On mixed hardware, weftd leaves every port as OpenSM does."""

from pathlib import Path

import pytest

from harness.paths import BIN


def arbitration(first_weight, lanes):
    return ",".join(f"{entry % lanes}:{first_weight + entry}" for entry in range(64))


# No two values are equal, and every arbitration table fills both its blocks.
OPTIONS = f"""
qos TRUE
head_of_queue_lifetime 0x11
leaf_head_of_queue_lifetime 0x0f
vl_stall_count 5
leaf_vl_stall_count 3
local_phy_errors_threshold 6
overrun_errors_threshold 9
subnet_timeout 17
qos_ca_high_limit 2
qos_ca_sl2vl 0,1,2,3,4,5,6,7,0,1,2,3,4,5,15,7
qos_ca_vlarb_high {arbitration(1, 8)}
qos_ca_vlarb_low {arbitration(20, 7)}
qos_swe_high_limit 6
qos_swe_sl2vl 0,7,6,5,4,3,2,1,0,7,6,5,4,15,2,1
qos_swe_vlarb_high {arbitration(40, 6)}
qos_swe_vlarb_low {arbitration(60, 8)}
qos_sw0_high_limit 8
qos_sw0_sl2vl 0,0,1,1,2,2,3,3,4,4,5,5,6,6,7,7
qos_sw0_vlarb_high {arbitration(80, 4)}
qos_sw0_vlarb_low {arbitration(100, 8)}
qos_rtr_high_limit 255
qos_rtr_sl2vl 0,4,4,4,5,5,5,5,6,6,6,6,7,7,7,7
qos_rtr_vlarb_high {arbitration(120, 8)}
qos_rtr_vlarb_low {arbitration(140, 5)}
"""

VARIANTS = {
    "plain": OPTIONS,
    "wildcard": OPTIONS + "use_optimized_slvl TRUE\n",
    "shared-map": OPTIONS.replace("qos_sw0_sl2vl", "#").replace("qos_swe_sl2vl", "qos_sl2vl")
    + "use_optimized_slvl TRUE\n",
    "defaults": "qos TRUE\n",
    "no-qos": "",
    "few-lanes": OPTIONS + "max_op_vls 2\nlmc 2\nlmc_esp0 TRUE\n",
    "keys": OPTIONS + "m_key 0x77\nm_key_lease_period 90\nm_key_protection_level 1\nsm_sl 1\n",
}


def settle(start_fabric, program, sweeps, seed, options):
    """The state of every port after a manager has been run so many times."""
    hardware = ["--hardware", "mixed", "--seed", str(seed)]
    fabric = start_fabric(Path("ft2:6,remove=0.1"), "weft-sim", hardware)
    for _ in range(sweeps):
        manager = fabric.start(
            program, "--once", files={"opensm.conf": options}, folder=fabric.folder / "sm"
        )
        assert manager.wait() == 0
    return fields(fabric.simulator.dump())


def fields(state):
    found = {}
    for name, node in state.items():
        for port in node["ports"]:
            own = dict(
                port["port_info"], vlarb_high=port["vlarb_high"], vlarb_low=port["vlarb_low"]
            )
            own |= {f"sl2vl[{entry}]": lanes for entry, lanes in enumerate(port["sl2vl"])}
            # Which port gets which LID is a manager's own choice.
            for key in {"lid", "master_sm_lid"} & own.keys():
                own[key] = own[key] != 0
            found |= {(name, port["number"], key): value for key, value in own.items()}
    return found


def is_deliberate(key, expected, found, wildcard):
    """The differences that docs/qos.md lists."""
    node, port, field = key
    if found[node, port, "operational_vls"] == 1 and field.startswith(("vlarb", "vl_high")):
        return found[node, port, "vl_high_limit"] == 0
    if (
        wildcard
        and field.startswith("sl2vl")
        and (port == 0 or found[node, port, "state"] == "Down")
    ):
        others = (number for number in range(1, 7) if number != port)
        return any(expected[key] == found[node, number, field] for number in others)
    if not field.startswith("vlarb"):
        return False
    theirs, ours = expected[key].split(","), found[key].split(",")
    weights = [int(entry.split(":")[1]) for entry in ours]
    counts_on = weights == list(range(weights[0], weights[0] + 64))
    return counts_on and theirs == ours[:32] + ["0:0"] * 32


@pytest.mark.parametrize("seed", [1, 2, pytest.param(3, marks=pytest.mark.slow)])
@pytest.mark.parametrize("variant", VARIANTS)
def test_every_field_equals_opensms(start_fabric, variant, seed):
    # OpenSM's first sweep folds VLs into those that a port had before it.
    expected = settle(start_fabric, "opensm", 2, seed, VARIANTS[variant])
    found = settle(start_fabric, str(BIN / "weftd"), 1, seed, VARIANTS[variant])
    wildcard = "use_optimized_slvl" in VARIANTS[variant]
    assert {
        key: (expected[key], found[key])
        for key in expected
        if expected[key] != found[key] and not is_deliberate(key, expected, found, wildcard)
    } == {}
