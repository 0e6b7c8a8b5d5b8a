"""Congestion control, judged by ibccquery and by what OpenSM makes of the same file."""

import re

import pytest

import topogen
from harness.control import Operator
from harness.fabric import parse_fields

TABLE = ",".join(f"{index % 4}:{index * 37}" for index in range(100))
FULL = f"""
congestion_control TRUE
cc_sw_cong_setting_control_map 0x1f
cc_sw_cong_setting_victim_mask 0x8000000000000000000000001e
cc_sw_cong_setting_credit_mask 0xabc
cc_sw_cong_setting_threshold 0xc
cc_sw_cong_setting_packet_size 9
cc_sw_cong_setting_credit_starvation_threshold 5
cc_sw_cong_setting_credit_starvation_return_delay 2:300
cc_sw_cong_setting_marking_rate 258
cc_ca_cong_setting_port_control 1
cc_ca_cong_setting_control_map 0x8005
cc_ca_cong_setting_ccti_timer 0 150
cc_ca_cong_setting_ccti_timer 15 700
cc_ca_cong_setting_ccti_increase 2 3
cc_ca_cong_setting_trigger_threshold 0 4
cc_ca_cong_setting_ccti_min 2 6
cc_cct {TABLE}
"""


def settings_of(fabric):
    """What ibccquery shows for every port, by its name."""
    survey = fabric.survey()
    shown = {}
    for name in ("leaf-0", "leaf-3", "spine-1"):
        shown[name] = fabric.run("ibccquery", "SS", str(survey.port(name).lid))
    for name in ("host-0", "host-3", "host-7"):
        lid = str(survey.port(name).lid)
        shown[name] = fabric.run("ibccquery", "CS", lid) + fabric.run("ibccquery", "CT", lid)
    # The managers give out different LIDs.
    return {name: re.sub(r"Lid \d+", "", text) for name, text in shown.items()}


@pytest.mark.parametrize(
    "options",
    [FULL, FULL.replace(TABLE, "1:5"), FULL.replace("0x1f", "0x14"), "congestion_control TRUE\n"],
    ids=["full", "one entry", "some fields", "defaults"],
)
def test_devices_hold_what_opensm_gives_them(start_fabric, options):
    held = []
    for manager in ("opensm", "weftd"):
        fabric = start_fabric(topogen.fat_tree_2(4), "weft-sim")
        assert getattr(fabric, manager)("--once", files={"opensm.conf": options}).wait() == 0
        held.append(settings_of(fabric))
    assert held[0] == held[1]
    if options == FULL:
        switch, adapter = parse_fields(held[1]["leaf-3"]), held[1]["host-7"]
        assert (int(switch["Threshold"], 0), int(switch["Marking_Rate"])) == (12, 258)
        assert all(f".{value}\n" in adapter for value in (150, 700, 99, 99 * 37))


def test_ibccquery_reads_every_attribute(start_fabric):
    fabric = start_fabric(topogen.fat_tree_2(4), "weft-sim")
    assert fabric.weftd("--once").wait() == 0
    switch, host = (str(fabric.survey().port(name).lid) for name in ("leaf-1", "host-2"))
    assert parse_fields(fabric.run("ibccquery", "CI", host))["ControlTableCap"] == "2"
    for operation in ("CP", "CI", "CK", "CL", "TI"):
        assert fabric.run("ibccquery", operation, switch) and fabric.run(
            "ibccquery", operation, host
        )
    fabric.run("ibccconfig", "SP", switch, "2", "1", "0", "7", "11", "300")
    port = parse_fields(fabric.run("ibccquery", "SP", switch, "2"))
    assert (int(port["Threshold"], 0), port["Packet_Size"]) == (7, "11")
    assert fabric.call("ibccquery", "CS", switch).returncode != 0


def test_a_running_fabric_gets_differences_and_stays_up_without_the_agent(start_fabric, folder):
    (folder / "profile").write_text('weft-hardware 1\n"host-5" congestion_control=false\n')
    fabric = start_fabric(
        topogen.fat_tree_2(4), "weft-sim", ["--hardware", str(folder / "profile")]
    )
    weftd = fabric.weftd(files={"opensm.conf": FULL})

    def wait_for_writes(count):
        def written():
            return sum(map(int, re.findall(r"congestion control: (\d+) setting", weftd.log())))

        fabric.eventually(lambda: written() >= count)
        assert written() == count

    # Six switches take one Set, and seven adapters three.
    wait_for_writes(27)
    weftd.wait_for_log('not in force at 1 port, such as "host-5"')
    Operator(weftd).wait_up()
    before = settings_of(fabric)

    fabric.simulator.control("reboot", "host-3")
    wait_for_writes(27 + 3)
    assert settings_of(fabric) == before
    weftd.reload({"opensm.conf": FULL.replace("rate 258", "rate 7")})
    wait_for_writes(30 + 6)
    assert parse_fields(settings_of(fabric)["spine-1"])["Marking_Rate"] == "7"


def test_a_device_with_a_key_takes_settings_only_with_cc_key(start_fabric):
    fabric = start_fabric(topogen.fat_tree_2(4), "weft-sim")
    assert fabric.weftd("--once").wait() == 0
    switch = str(fabric.survey().port("leaf-3").lid)
    fabric.run("ibccconfig", "CK", switch, "0x5ec2e7", "0", "0", "0")
    for flags, rate in (([], "0"), (["--cc_key", "0x5ec2e7"], "258")):
        weftd = fabric.weftd("--once", *flags, files={"opensm.conf": FULL})
        assert weftd.wait() == 0 and "5ec2e7" not in weftd.log()
        assert parse_fields(fabric.run("ibccquery", "SS", switch))["Marking_Rate"] == rate
