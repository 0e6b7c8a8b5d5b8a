"""Devices that lack or refuse tables, and another SM that writes them, as an operator sees it."""

from pathlib import Path

import pytest

from harness.control import Operator
from harness.process import eventually

LAB = "Default=0x7fff : ALL=limited, SELF=full;\nlab=0x21 : 0x0002c90100000003=full;\n"


@pytest.fixture
def profiled(start_fabric, folder):
    def start(rules):
        (folder / "profile").write_text(f"weft-hardware 1\n{rules}\n")
        return start_fabric(Path("ft2:4"), "weft-sim", ["--hardware", str(folder / "profile")])

    return start


def keys_of(fabric, host):
    return fabric.simulator.dump(host)[host]["ports"][0]["pkeys"]


@pytest.mark.parametrize(
    "rules, lack",
    [
        ("switches sl_mapping=false", "there is no SL2VL table on 24 ports"),
        ("all refuses=arbitration", "arbitration tables were refused by 32 ports"),
    ],
)
def test_a_fabric_that_lacks_tables_comes_up_and_says_so(profiled, rules, lack):
    fabric = profiled(rules)
    daemon = fabric.weftd("-Q")
    operator = Operator(daemon).wait_up()
    fabric.check_up()
    assert fabric.simulator.check("sa_traffic")["ok"]
    assert lack in operator.text("status")
    daemon.wait_for_log(lack)
    assert ("refused by the device" in operator.text("port", "host-1")) == ("refuses" in rules)


def test_switches_with_too_few_keys_and_too_many_vls_cost_warnings(profiled):
    fabric = profiled("switches pkeys=8 enforcement_pkeys=32")
    partitions = "".join(f"team{key}={key}, ipoib : ALL=full;\n" for key in range(1, 9))
    files = {"parts": "Default=0x7fff : ALL=full;\n" + partitions, "opensm.conf": "max_op_vls 8\n"}
    daemon = fabric.weftd("-P", "parts", files=files)
    Operator(daemon).wait_up()
    assert len(keys_of(fabric, "host-1")) == 9
    assert fabric.smpquery("-D", "portinfo", "0")["OperVLs"] == "VL0-7"
    daemon.wait_for_log("needs 9 P_Keys, but its table holds 8")
    daemon.wait_for_log("max_op_vls")


def test_what_a_stray_opensm_writes_is_mended_unasked(profiled):
    fabric = profiled("")
    flags = ["-P", "parts", "--smkey", "0x5a", "-p", "15", "-s", "0"]
    daemon = fabric.weftd(*flags, host="host-5", files={"parts": LAB})
    Operator(daemon).wait_up()
    before = fabric.simulator.dump()
    assert fabric.opensm("--once", host="host-3").wait() == 0

    def is_mended():
        after = fabric.simulator.dump()
        for name, node in before.items():
            assert after[name].get("linear_forwarding") == node.get("linear_forwarding")
            for was, port in zip(node["ports"], after[name]["ports"]):
                assert (port["pkeys"], port["port_info"]) == (was["pkeys"], was["port_info"])

    daemon.wait_for_log("another SM has written")
    eventually(is_mended, guard=daemon.check_alive)
    assert keys_of(fabric, "host-1") == ["0x7fff", "0x8021"]
