"""A secured fabric, judged by infiniband-diags and by OpenSM."""

import hmac
import re

import mads
import topogen
from harness.control import Operator
from harness.paths import BIN

TENANTS = "Default=0x7fff,ipoib : ALL=limited, SELF=full;\nA=0x10 : ALL_CAS=full;\n"


def secured(m_key):
    return {
        "opensm.conf": f"m_key {m_key:#x}\nm_key_per_port TRUE\nm_key_lease_period 60\n"
        "sa_key 0x99\npartition_config_file partitions.conf\n",
        "partitions.conf": TENANTS,
    }


def derived(m_key, guid):
    digest = hmac.digest(m_key.to_bytes(8, "big"), guid.to_bytes(8, "big"), "sha256")
    return "0x" + digest[:8].hex()


def test_a_port_answers_only_to_its_own_key_before_and_after_a_rotation(start_fabric):
    fabric = start_fabric(topogen.fat_tree_2(4), "weft-sim")
    daemon = fabric.weftd(files=secured(0xA1))
    operator = Operator(daemon).wait_up()
    own, other = (operator.json("port", host) for host in ("host-3", "host-4"))

    def answers(m_key, port):
        key = derived(m_key, int(port["port_guid"], 16))
        query = ["smpquery", "-t", "50", "-y", key, "nodeinfo", str(own["lid"])]
        return fabric.call(*query, host="host-1").returncode == 0

    # smpquery also gives up if the simulator is not scheduled for 50 ms.
    fabric.eventually(lambda: answers(0xA1, own))
    assert not answers(0xA1, other)
    daemon.reload(secured(0xB2))
    fabric.eventually(lambda: answers(0xB2, own))
    assert not answers(0xA1, own)
    assert operator.wait_up().json("isolation")["isolated"]


def test_a_site_with_keys_per_port_is_rotated_and_found_again(start_fabric, shared):
    fabric = start_fabric(shared / "fabrics/ndr-582.topo", "weft-sim")
    daemon = fabric.weftd(files=secured(0xA1))
    Operator(daemon).wait_up()
    daemon.kill()
    fabric.managers.remove(daemon)
    again = fabric.start(str(BIN / "weftd"), files=secured(0xB2), folder=daemon.folder)
    answer = Operator(again).wait_up().json("isolation")
    assert answer["hosts"] > 0 and answer["ports"] == []


def test_saquery_needs_the_key_under_the_enhanced_trust_model(start_fabric):
    fabric = start_fabric(topogen.fat_tree_2(4), "weft-sim")
    options = "sa_key 0x99\nsa_enhanced_trust_model TRUE\nsa_etm_max_num_srvcs 1\n"
    operator = Operator(fabric.weftd(files={"opensm.conf": options})).wait_up()
    assert fabric.call("saquery", "-t", "50", "NR", host="host-3").returncode != 0
    assert len(fabric.saquery("--smkey", "0x99", "NR", host="host-3")) == 14
    assert len(fabric.saquery("--src-to-dst", "2:3", host="host-3")) == 1
    guid = int(operator.json("port", "host-3")["port_guid"], 16)
    requests = [mads.join_request(guid), *(mads.service_request(n, guid) for n in (1, 2))]
    assert mads.ask_sa(fabric, requests, "host-3") == [0, 0, 0x100]


def test_an_opensm_that_is_not_allowed_gets_no_handover(start_fabric):
    fabric = start_fabric(topogen.fat_tree_2(4), "weft-sim")
    daemon = fabric.weftd(files={"opensm.conf": "allowed_sm_guids 0x1234,0x5678\n"})
    operator = Operator(daemon).wait_up()
    fabric.opensm("-p", "15", host="host-5")
    daemon.wait_for_log("to allowed_sm_guids")
    operator.json("sweep", "--full")
    assert re.search("priority 0 state 3", fabric.run("sminfo", host="host-2"))

    daemon.reload({"opensm.conf": ""})
    fabric.eventually(lambda: "priority 15 state 3" in fabric.run("sminfo", host="host-2"))


def test_what_virtual_ports_mean_is_said_at_start(simulate):
    daemon = simulate("ft2:4", files={"opensm.conf": "virt_enabled 2\n"})
    daemon.wait_for_log("SR-IOV functions on ConnectX-4 and later stay down")
