"""Turns the Sets that weft-sim has recorded into facts by which two managers can be compared.

The layouts are written out here from the specification, so they owe nothing to Weft's.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

# The first bit and the width of each field that an SM may set.
LAYOUTS = {
    "PortInfo": {
        "GidPrefix": (64, 64),
        "LID": (128, 16),
        "MasterSMLID": (144, 16),
        "M_KeyLeasePeriod": (208, 16),
        "LinkWidthEnabled": (232, 8),
        "PortState": (260, 4),
        "PortPhysicalState": (264, 4),
        "LinkDownDefaultState": (268, 4),
        "M_KeyProtectBits": (272, 2),
        "LMC": (277, 3),
        "LinkSpeedEnabled": (284, 4),
        "NeighborMTU": (288, 4),
        "MasterSMSL": (292, 4),
        "VLHighLimit": (304, 8),
        "InitTypeReply": (328, 4),
        "VLStallCount": (336, 3),
        "HOQLife": (339, 5),
        "OperationalVLs": (344, 4),
        "PartitionEnforcementInbound": (348, 1),
        "PartitionEnforcementOutbound": (349, 1),
        "FilterRawInbound": (350, 1),
        "FilterRawOutbound": (351, 1),
        "M_KeyViolations": (352, 16),
        "P_KeyViolations": (368, 16),
        "Q_KeyViolations": (384, 16),
        "ClientReregister": (408, 1),
        "MulticastPKeyTrapSuppressionEnabled": (409, 2),
        "SubnetTimeOut": (411, 5),
        "LocalPhyErrors": (424, 4),
        "OverrunErrors": (428, 4),
        "LinkSpeedExtEnabled": (507, 5),
    },
    "SwitchInfo": {
        "LinearFDBTop": (48, 16),
        "DefaultPort": (64, 8),
        "DefaultMulticastPrimaryPort": (72, 8),
        "DefaultMulticastNotPrimaryPort": (80, 8),
        "LifeTimeValue": (88, 5),
        "PortStateChange": (93, 1),
        "MulticastFDBTop": (144, 16),
    },
}
# In these, 0 asks for nothing.
ORDERS = {"PortState", "PortPhysicalState", "ClientReregister", "PortStateChange"}
# In these too, and each has a code for all that the port supports: that code, and the field.
RATES = {
    "LinkWidthEnabled": (255, (240, 8)),
    "LinkSpeedEnabled": (15, (256, 4)),
    "LinkSpeedExtEnabled": (31, (500, 4)),
}
KEEP_ON_ZERO = {"LinkDownDefaultState", "OperationalVLs", *RATES}
# Which port gets which LID, and so which way a LID is routed, is a manager's own choice.
OWN_CHOICE = {"LID", "MasterSMLID", "LinearFDBTop"}
STATES = {0: "", 1: "Down", 3: "Armed", 4: "Active"}

Port = tuple[str, int]
# A field or a table; the port's state at the time; the state that the same Set asks for; the value.
Fact = tuple[str, str, str, Any]


def bits(data: str, field: tuple[int, int]) -> int:
    first, width = field
    return int(data, 16) >> (512 - first - width) & ((1 << width) - 1)


def changes(record: Mapping[str, Any]) -> Iterator[tuple[str, Any]]:
    """The fields that a Set of PortInfo or SwitchInfo asks to have otherwise than they are."""
    for name, field in LAYOUTS[record["attribute"]].items():
        wanted, held = bits(record["data"], field), bits(record["before"], field)
        if name in RATES and wanted == RATES[name][0]:
            wanted = bits(record["before"], RATES[name][1])
        if name in ORDERS:
            held = 0
        if wanted != held and (wanted != 0 or name not in KEEP_ON_ZERO):
            yield name, "chosen" if name in OWN_CHOICE else wanted


def facts_of(record: Mapping[str, Any]) -> Iterator[Fact]:
    attribute, state = record["attribute"], record["state"]
    if attribute in LAYOUTS:
        is_port = attribute == "PortInfo"
        goal = STATES[bits(record["data"], LAYOUTS["PortInfo"]["PortState"])] if is_port else ""
        yield from ((name, state, goal, value) for name, value in changes(record))
    elif attribute == "LinearForwardingTable":
        yield attribute, state, "", record["modifier"]
    else:
        # An adapter does not look at the port's number in the modifier of an arbitration block.
        modifier = record["modifier"] >> (16 if attribute == "VLArbitrationTable" else 0)
        yield attribute, state, "", (modifier, record["data"].rstrip("0"))


def facts_by_port(records: Iterable[Mapping[str, Any]]) -> dict[Port, set[Fact]]:
    found: dict[Port, set[Fact]] = defaultdict(set)
    for record in records:
        found[record["node"], record["port"]].update(facts_of(record))
    return found
