"""`weft path` agrees with saquery and ibtracert in every scenario of tests/conformance."""

import itertools
import json
import re
from concurrent.futures import ThreadPoolExecutor

import pytest

import observe
from harness.control import Operator
from harness.paths import CONFORMANCE

OPTIONS = {"--pkt_lifetime": "--packet-life", "--qos_class": "--qos-class"}
OPTIONS |= {"--service_id": "--service-id"}


def queries_of(directives):
    for verb, *words in directives:
        if verb == "path":
            yield words
        elif verb == "paths":
            yield from list(itertools.permutations(words, 2))[::3]


def as_weft_options(options):
    for name, value in zip(options[::2], options[1::2]):
        if name != "--reversible":
            yield from (OPTIONS.get(name, name), value)
        elif int(value):
            yield name


def compare(fabric, at, source, target, *options):
    done = at.call("path", source, target, *as_weft_options(options), "--json")
    path = json.loads(done.stdout)
    assert done.returncode == (0 if path.get("found") else 1), done.stderr
    lids = [str(path[end]["lid"]) for end in ("source", "destination")]
    records = fabric.saquery("PathRecord", "--slid", lids[0], "--dlid", lids[1], *options)
    assert len(records) == path["found"], path
    if not records:
        assert path["refusal"] and len(path["reason"].split()) > 3
        return
    said = {name: int(records[0][name], 16) for name in ("sl", "pkey", "mtu", "rate", "pkt_life")}
    assert (path["sl"], int(path["pkey"], 16)) == (said["sl"], said["pkey"])
    assert path["mtu"] == 128 << (said["mtu"] & 0x3F)
    assert (path["rate_code"], path["packet_life"]) == (said["rate"] & 63, said["pkt_life"] & 63)
    if options:
        return
    trace = re.findall(
        r'^\[(\d+)\] -> .*\[(\d+)\] lid .* "(.*)"', fabric.run("ibtracert", *lids), re.M
    )
    hops = [(hop["port"]["port"], hop["peer"]["port"], hop["peer"]["name"]) for hop in path["hops"]]
    assert hops == [(int(out), int(into), name) for out, into, name in trace]


@pytest.mark.parametrize("scenario", sorted(CONFORMANCE.iterdir()), ids=lambda path: path.name)
def test_scenario(start_fabric, scenario):
    lines = (scenario / "queries.txt").read_text().splitlines()
    directives = [words for line in lines if (words := line.partition("#")[0].split())]

    def files_in(folder):
        return {file.name: file.read_text() for file in folder.glob("*.conf")}

    fabric = start_fabric(scenario / "fabric.topo")
    at = Operator(fabric.weftd(files=files_in(scenario))).wait_up()
    for verb, *words in directives:
        if verb == "console":
            observe.change_cable(fabric, " ".join(words))
            at.text("sweep", "--full")
        elif verb == "reload":
            at.daemon.reload(files_in(scenario / words[0]))
            at.text("reload")
    at.wait_up()
    hosts = [node["name"] for node in at.json("nodes")["nodes"] if node["type"] == "adapter"]
    queries = [*queries_of(directives), (hosts[0], hosts[-1]), (hosts[-1], hosts[1])]
    with ThreadPoolExecutor(observe.PARALLEL_QUERIES) as pool:
        list(pool.map(lambda query: compare(fabric, at, *query), queries))
