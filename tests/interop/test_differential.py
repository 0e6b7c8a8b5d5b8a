"""OpenSM and Weft get the same random files and queries, and must give the same answers."""

import struct

import pytest

import mads
from harness.paths import CONFORMANCE
from mads import LINK_LOCAL, PATH, PKEY_TABLE, SA_HEADER, SL2VL_TABLE, VL_ARBITRATION
from random_site import GUIDS, Site

FABRIC = CONFORMANCE / "08-policy-matching" / "fabric.topo"
QUERIES_PER_SITE = 200

MASKS = {
    **{"service_id": 3, "raw": 1 << 6, "reversible": 1 << 11, "path_count": 1 << 12},
    **{"pkey": 1 << 13, "qos_class": 1 << 14, "sl": 1 << 15},
    **{"mtu": 3 << 16, "rate": 3 << 18, "packet_life": 3 << 20},
}
SOURCE_MASKS = {"gid": 1 << 3, "lid": 1 << 5, "both": 1 << 3 | 1 << 5}


def path_request(query, survey):
    source, destination = survey.port(query.source), survey.port(query.destination)
    # Each of the destination's bits is just below the source's.
    mask = SOURCE_MASKS[query.source_by] | SOURCE_MASKS[query.destination_by] >> 1
    mask |= sum(MASKS[name] for name in query.components)
    given = dict.fromkeys(MASKS, 0) | query.components
    record = PATH.pack(
        given["service_id"],
        *(LINK_LOCAL, destination.guid, LINK_LOCAL, source.guid),
        *(port.lids[query.lid_offset % len(port.lids)] for port in (destination, source)),
        *(given["raw"] << 31, 0, given["reversible"] << 7 | given["path_count"]),
        *(given["pkey"], given["qos_class"] << 4 | given["sl"]),
        *(given["mtu"], given["rate"], given["packet_life"], 0),
    )
    method = mads.GET_TABLE if query.table else mads.GET
    return survey.port("admin").lid, mads.sa_request(method, mads.PATH_RECORD, mask, record)


def path_answer(mad, survey, site):
    """The status and the records that ibsim lets through, with LIDs as offsets from the base."""
    status = mads.status(mad)
    lids, records = survey.lids(), []
    for start in range(SA_HEADER, min(len(mad) - PATH.size, SA_HEADER + PATH.size) + 1, PATH.size):
        fields = list(PATH.unpack_from(mad, start))
        if status == 0 and fields[5] != 0:
            fields[5] -= lids[fields[2]]
            fields[6] -= lids[fields[4]]
            # Of a source's two keys, Weft names the full one on purpose.
            fields[10] &= 0x7FFF if site.both_keys else 0xFFFF
            records.append(" ".join(f"{value:x}" for value in fields))
    return status, records


def table_reads(survey):
    """Each port's P_Keys, arbitration tables and SL2VL maps: what, of which port, the modifier."""
    for name in GUIDS:
        node = survey.port(name).node
        for port in node.ports.values() if node.is_switch else [survey.port(name)]:
            number = port.number if node.is_switch else 0
            yield PKEY_TABLE, port, number << 16
            if name == "core/0" and number == 0:
                continue  # A base port 0 has no QoS tables.
            yield from ((VL_ARBITRATION, port, block << 16 | number) for block in (1, 3))
            for entry in sorted(node.ports) if node.is_switch else [0]:
                yield SL2VL_TABLE, port, entry << 8 | number


def table_answer(attribute, mad, site):
    data = mads.smp_data(mad)
    if attribute == PKEY_TABLE:
        keys = [key for (key,) in struct.iter_unpack(">H", data) if key]
        # Where both keys are allowed, a limited member's index 0 differs on purpose.
        first = None if site.both_keys and 0xFFFF not in keys else hex(keys[0] & 0x7FFF)
        return first, [hex(key) for key in sorted(keys)]
    return data[: 8 if attribute == SL2VL_TABLE else 16].hex()


def observe(fabric, manager, site, queries):
    """The answers to the queries, and the tables."""
    getattr(fabric, manager)(files=site.files)
    survey = fabric.wait_routed()
    fabric.eventually(lambda: fabric.run("saquery", "ClassPortInfo"))
    reads = list(table_reads(survey))
    requests = [path_request(query, survey) for query in queries]
    requests += [(port.lid, mads.smp_get(what, modifier)) for what, port, modifier in reads]
    responses = iter(mads.exchange(fabric, requests, site.requester))
    answers = [path_answer(next(responses), survey, site) for _ in queries]
    tables = {
        (what, str(port), modifier): table_answer(what, next(responses), site)
        for what, port, modifier in reads
    }
    fabric.close()
    return answers, tables


@pytest.mark.parametrize(
    "seed", [pytest.param(seed, marks=[pytest.mark.slow] * (seed >= 6)) for seed in range(50)]
)
def test_answers_and_tables_are_opensms(start_fabric, seed):
    site = Site(seed)
    queries = [site.query() for _ in range(QUERIES_PER_SITE)]
    expected, expected_tables = observe(start_fabric(FABRIC), "opensm", site, queries)
    answers, tables = observe(start_fabric(FABRIC), "weftd", site, queries)
    print(*site.files.values(), sep="\n")
    found = sum(bool(records) for _, records in expected)
    print(f"{found} of {len(queries)} queries have a path")
    assert found, "these files let no path through, so they test little"
    assert tables == expected_tables
    for query, answer, opensms in zip(queries, answers, expected):
        assert answer == opensms, query
