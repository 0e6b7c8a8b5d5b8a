"""Has ibdmchk look for credit loops in tables that were read back from a fabric."""

import subprocess
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path

from harness.survey import Port, Survey


@dataclass
class Lanes:
    # By source node GUID and destination LID.
    path_sl: Mapping[tuple[int, int], int]
    # The sixteen VLs, by node GUID, input port and output port.
    sl2vl: Mapping[tuple[int, int, int], list[int]]


def _renumber(survey: Survey) -> dict[int, int]:
    """ibdmchk wants every end port's LIDs to begin at 1 plus a multiple of the widest range."""
    step = max(len(port.lids) for port in survey.hosts)
    return {
        lid: 1 + index * step + lid - port.lid
        for index, port in enumerate(survey.end_ports)
        for lid in port.lids
    }


def _link_end(port: Port, lids: Mapping[int, int]) -> str:
    # Descriptions are left out: ibdmchk takes nodes with equal ones for one system.
    node = port.node
    return (
        f"{{ {'SW' if node.is_switch else 'CA'} Ports:{node.port_count:02X} "
        f"SystemGUID:{node.guid:016x} NodeGUID:{node.guid:016x} PortGUID:{port.guid:016x} "
        f"VenID:00000000 DevID:0000 Rev:000000A1 {{n{node.guid:x}}} "
        f"LID:{lids[port.lid]:04X} PN:{port.number:02X} }}"
    )


def _subnet(survey: Survey, lids: Mapping[int, int]) -> Iterable[str]:
    for node in survey.nodes.values():
        for port in node.ports.values():
            if port.peer:
                ends = f"{_link_end(port, lids)} {_link_end(port.peer, lids)}"
                yield f"{ends} PHY=4x LOG=ACT SPD=10"


def _tables(survey: Survey, lids: Mapping[int, int]) -> Iterable[str]:
    for switch in survey.switches:
        yield f"dump_ucast_routes: Switch {switch.guid:#018x}"
        for lid, out in switch.table.items():
            if lid in lids:
                yield f"0x{lids[lid]:04X} : {out:03}  : 01   : yes"


def _sl2vl(lanes: Lanes) -> Iterable[str]:
    for (guid, entry, out), vls in lanes.sl2vl.items():
        pairs = " ".join(f"0x{high:x}{low:x}" for high, low in zip(vls[::2], vls[1::2]))
        yield f"{guid:#018x} {entry} {out} {pairs}"


def has_credit_loop(survey: Survey, folder: Path, lanes: Lanes | None = None) -> bool:
    """The verdict on the routes between hosts. Without `lanes`, all traffic is on one VL."""
    lids = _renumber(survey)
    files = {"-s": _subnet(survey, lids), "-f": _tables(survey, lids), "-m": []}
    if lanes:
        files["-c"] = (
            f"{guid:#018x} {lids[lid]} {sl}" for (guid, lid), sl in lanes.path_sl.items()
        )
        files["-d"] = _sl2vl(lanes)
    command = ["ibdmchk", "-l", str(max(port.lmc for port in survey.hosts))]
    for flag, lines in files.items():
        path = folder / f"ibdmchk{flag}"
        path.write_text("".join(f"{line}\n" for line in lines))
        command += [flag, str(path)]
    # It crashes after its verdict, so its status says nothing.
    report = subprocess.run(command, cwd=folder, capture_output=True, text=True).stdout
    if "no credit loops found" in report:
        return False
    if "credit loops in routing" in report or "Found credit loop" in report:
        return True
    raise RuntimeError(f"ibdmchk gave no verdict:\n{report[-2000:]}")
