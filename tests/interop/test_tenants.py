"""UFM's partition API as its clients call it, judged by what the simulated devices hold."""

import json
import re
import signal
import ssl
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from harness import release
from harness.api import TOKEN, USERS, Api, basic
from harness.cluster import Cluster, make_certificates
from harness.control import Operator
from harness.paths import BIN, ROOT
from harness.process import eventually

CLOSED = {"partitions.conf": "Default=0x7fff, ipoib : ALL=limited, SELF=full;\nold=0x20 : 0x1;\n"}
VIRTUAL = "0200000000000001"


class Site:
    def __init__(self, fabric):
        self.fabric = fabric

    def start(self, api, options="", host=None, program=BIN / "weftd"):
        files = api.files(options) | CLOSED
        return self.fabric.start(str(program), "-P", "partitions.conf", host=host, files=files)

    def guid(self, host):
        return self.fabric.smpquery("-D", "nodeinfo", "0", host=f"host-{host}")["PortGuid"][2:]

    def keys(self, host):
        """In the order of the table, as smpquery reads it."""
        text = self.fabric.run("smpquery", "-D", "pkeys", "0", host=f"host-{host}")
        return [key for key in re.findall(r"0x\w{4}", text) if key != "0x0000"]


@pytest.fixture
def site(start_fabric):
    return Site(start_fabric(Path("ft2:4"), "weft-sim"))


@pytest.fixture
def api(site):
    client = Api()
    site.operator = Operator(site.start(client, "sa_key 0x5eC12e7\n"))
    site.operator.wait_up()
    return client


def test_the_calls_of_ib_kubernetes(site, api):
    api.content_type = "application/json; charset=utf-8"
    api.ok("GET", "/app/ufm_version")
    guids = f'["{site.guid(3)}","{VIRTUAL}"]'
    add = '{"pkey": "0x000A", "index0": true, "ip_over_ib": true, "membership": "full", "guids": '
    api.ok("POST", "/resources/pkeys", add + guids + "}")
    assert site.keys(3) == ["0x800a", "0x7fff"]
    listed = api.ok("GET", "/resources/pkeys/?guids_data=true")
    assert [each["guid"] for each in listed["0xa"]["guids"]] == [site.guid(3), VIRTUAL]
    api.ok("POST", "/actions/remove_guids_from_pkey", f'{{"pkey": "0x000A", "guids": {guids}}}')
    assert site.keys(3) == ["0x7fff"] and 0xA not in api.members()
    told = "API user cloud deletes partition api_pkey_0xa"
    eventually(lambda: told in site.operator.text("tap", "--no-follow"))


def test_the_calls_of_nvidias_infra_controller(site, api):
    api.base, api.authorization = "/ufmRestV3", f"Basic {TOKEN}"
    assert api.ok("GET", "/app/ufm_version")["ufm_release_version"]
    settings = api.ok("GET", "/app/smconf")
    assert int(settings["subnet_prefix"], 16) == 0xFE80 << 48 and not settings["m_key_per_port"]
    assert (int(settings["m_key"], 16), int(settings["sm_key"], 16)) == (0, 1)
    assert int(settings["sa_key"], 16) not in (0, 1, 0x5EC12E7)
    default = api.ok("GET", "/resources/pkeys/0x7fff?guids_data=true&qos_conf=true")
    assert default["partition"] == "management" and default["guids"] == []
    assert default["membership"] == "limited"

    ports = {port["guid"]: port for port in api.ok("GET", "/resources/ports?sys_type=Computer")}
    port = ports[site.guid(5)]
    assert len(ports) == 8 and (port["logical_state"], port["system_name"]) == ("Active", "host-5")
    assert port["lid"] == int(site.fabric.smpquery("-D", "portinfo", "0", host="host-5")["Lid"])
    assert all(port[field] for field in ("name", "systemID", "dname", "physical_state"))

    assert api.call("GET", "/resources/pkeys/0xa?qos_conf=true") == (200, b"{}")
    bind = {"pkey": "0xa", "guids": [site.guid(5)]}
    flags = {"ip_over_ib": True, "membership": "full", "index0": True}
    api.ok("POST", "/resources/pkeys", bind | flags)
    qos = {"mtu_limit": 4, "service_level": 0, "rate_limit": 200.0}
    api.ok("PUT", "/resources/pkeys/qos_conf", {"pkey": "0xa", **qos})
    read = api.ok("GET", "/resources/pkeys?qos_conf=true")["0xa"]
    assert read == {"partition": "api_pkey_0xa", "ip_over_ib": True, "qos_conf": qos}
    assert json.dumps(read["qos_conf"], sort_keys=True) == json.dumps(qos, sort_keys=True)
    member = {"guid": site.guid(5), "index0": True, "membership": "full"}
    assert api.ok("GET", "/resources/pkeys/0xa?guids_data=true")["guids"] == [member]
    (group,) = [each for each in site.operator.json("groups")["groups"] if "800a" in each["mgid"]]
    assert (group["mtu"], group["gbps"]) == (4096, 200)
    api.ok("POST", "/actions/remove_guids_from_pkey", bind)
    assert api.call("GET", "/resources/pkeys/0xa?guids_data=true") == (200, b"{}")
    assert site.keys(5) == ["0x7fff"]


def test_the_calls_of_networking_mlnx_baremetal(site, api):
    def body(*hosts, membership="full"):
        flags = {"ip_over_ib": True, "index0": False, "membership": membership}
        return {"pkey": "0x64", "guids": [site.guid(host) for host in hosts], **flags}

    api.ok("POST", "/resources/pkeys/", body(1, 2))
    api.ok("PUT", "/resources/pkeys", body(2, 3, 4, membership="limited"))
    assert [site.keys(host)[1:] for host in (1, 2, 3)] == [[], ["0x0064"], ["0x0064"]]
    assert list(api.ok("GET", "/resources/pkeys?guids_data=False")) == ["0x7fff", "0x20", "0x64"]
    api.ok("DELETE", f"/resources/pkeys/0x64/guids/{site.guid(2)},{site.guid(3)}")
    assert len(api.ok("GET", "/resources/pkeys/0x64?guids_data=True")["guids"]) == 1
    api.ok("DELETE", "/resources/pkeys/0x64")
    assert site.keys(2) == site.keys(4) == ["0x7fff"]


def test_every_call_of_the_openapi_file_works_as_its_example(api):
    described = json.loads((ROOT / "docs" / "openapi.json").read_text())

    def resolved(part):
        if "$ref" not in part:
            return part
        kind, name = part["$ref"].split("/")[-2:]
        return described["components"][kind][name]

    for path, methods in described["paths"].items():
        path = path.replace("{pkey}", "0xa").replace("{guids}", VIRTUAL)
        for method, call in methods.items():
            content = call.get("requestBody", {}).get("content", {})
            body = content.get("application/json", {}).get("example")
            api.add(0xA, 1)
            answer = api.ok(method.upper(), path, body)
            reply = resolved(call["responses"]["200"])
            schema = resolved(reply["content"]["application/json"]["schema"])
            if schema["type"] == "array":
                schema, answer = schema["items"], answer[0]
            assert all(field in answer for field in schema.get("required", [])), path


def test_refusals_change_nothing(site, api):
    add = ("POST", "/resources/pkeys", {"pkey": "0xa", "guids": [site.guid(1)]})
    for api.authorization in ("", basic("cloud", "guess"), basic("nobody"), "Basic guess"):
        assert api.call(*add)[0] == api.call("GET", "/app/ufm_version")[0] == 401
    api.authorization = basic("viewer")
    assert api.call(*add)[0] == 403 and api.members() == {0x20: {1}}
    api.authorization = basic()
    status, text = api.call("POST", "/resources/pkeys", {"pkey": "0x20", "guids": []})
    assert status == 400 and b"partitions.conf:2" in text
    assert api.call("POST", "/resources/pkeys", "{")[0] == 400
    assert api.call("PUT", "/resources/pkeys/qos_conf", {"pkey": "0xb", "mtu_limit": 4})[0] == 404
    assert api.call("POST", "/resources/pkeys", " " * (2**20 + 1))[0] == 413
    assert site.keys(1) == ["0x7fff"]

    daemon = site.operator.daemon
    (daemon.folder / "users").write_text(USERS.replace("cloud:", "other:"))
    site.operator.text("reload")
    assert api.call(*add)[0] == 401
    daemon.wait_for_log("refused a login")
    assert "guess" not in daemon.log()


def test_plain_http_is_for_loopback_only(simulate):
    api = Api()
    daemon = simulate("ft2:4", files=api.files(f"api_listen 0.0.0.0:{api.port}\n"))
    daemon.wait_for_log("plain HTTP is only for loopback")
    daemon.wait_for_log("SUBNET UP")
    with pytest.raises(ConnectionRefusedError):
        api.call("GET", "/app/ufm_version")


def test_a_certificate_logs_in_and_a_reload_renews_the_servers(simulate, folder):
    ours, theirs = folder / "ours", folder / "theirs"
    make_certificates(ours, "server", "metal", "cloud")
    make_certificates(theirs, "server", "metal")
    port = Api().port

    def client(identity=None, authority=ours):
        context = ssl.create_default_context(cafile=authority / "ca.pem")
        context.check_hostname = False
        if identity:
            context.load_cert_chain(f"{identity}.pem", f"{identity}.key")
        api = Api(port, context)
        api.authorization = "" if identity else basic()
        return api

    options = f"api_cert_file {ours}/server.pem\napi_key_file {ours}/server.key\n"
    options += f"api_client_ca_file {ours}/ca.pem\n"
    operator = Operator(simulate("ft2:4", files=Api(port).files(options))).wait_up()
    client(ours / "metal").add(0xA, 1)
    assert client().members() == {0xA: {1}}
    assert client(ours / "cloud").call("GET", "/app/smconf")[0] == 401
    with pytest.raises(OSError):
        client(theirs / "metal").call("GET", "/app/smconf")
    for name in ("server.pem", "server.key"):
        (theirs / name).replace(ours / name)
    operator.text("reload")

    def has_new_certificate():
        try:
            return client(authority=theirs).members()
        except ssl.SSLError:
            return False

    eventually(has_new_certificate)


def test_eight_clients_lose_no_change_through_a_standby_or_by_a_kill(site, folder):
    cluster, apis = Cluster(folder, 2), [Api(), Api()]
    members = []
    for member, api in enumerate(apis):
        members.append(site.start(api, cluster.options(member), f"host-{4 * member}"))
        members[-1].wait_for_log("all of its state" if member else "SUBNET UP")

    def work(client):
        api = Api(apis[client % 2].port)
        for guid in range(client + 1, 81, 8):
            api.add(0xA + guid % 2, guid)

    with ThreadPoolExecutor(8) as pool:
        list(pool.map(work, range(8)))
    # More than one frame of the cluster link holds.
    many = set(range(1, 40_000))
    apis[1].add(0xC, int(site.guid(7), 16), *many)
    wanted = {0xA: set(range(2, 81, 2)), 0xB: set(range(1, 81, 2)), 0x20: {1}}
    wanted[0xC] = many | {int(site.guid(7), 16)}
    assert apis[1].members() == wanted
    assert apis[1].call("DELETE", "/resources/pkeys/0x20")[0] == 400
    assert "is not the master" in Operator(members[1]).call("partition", "delete", "0xa").stderr

    members[0].stop(signal.SIGKILL)
    members[1].wait_for_log("SUBNET UP")
    assert apis[1].members() == wanted and site.keys(7) == ["0x7fff", "0x800c"]


@pytest.mark.slow
@pytest.mark.skipif(not release.is_at_hand(), reason="the release's commit is not in this clone")
def test_a_standby_of_the_first_release_stays_linked_and_stops_changes(site, folder):
    cluster, api = Cluster(folder, 2), Api()
    master = site.start(api, cluster.options(0))
    Operator(master).wait_up()
    api.add(0xA, 1)
    old = site.start(Api(), cluster.options(1), "host-4", release.programs() / "weftd")
    old.wait_for_log("all of its state")
    # The master counts it as a standby once it has polled it through the fabric.
    eventually(lambda: api.call("DELETE", "/resources/pkeys/0xb")[0] == 503)
    status, text = api.call("DELETE", "/resources/pkeys/0xa")
    assert status == 503 and b"upgrade it" in text and "no longer connected" not in old.log()


@pytest.mark.parametrize(
    "name, simulator",
    [
        ("qdr-144", "ibsim"),
        ("ndr-582", "weft-sim"),
        pytest.param("hdr-4341", "weft-sim", marks=pytest.mark.slow),
        pytest.param("mixed-speeds", "weft-sim", marks=pytest.mark.slow),
        pytest.param("irregular-125", "weft-sim", marks=pytest.mark.slow),
    ],
)
def test_weft_partition_on_published_fabrics(start_fabric, shared, name, simulator):
    fabric = start_fabric(shared / "fabrics" / f"{name}.topo", simulator)
    operator = Operator(fabric.weftd("-P", "partitions.conf", files=CLOSED)).wait_up(60)
    hosts = operator.json("partition", "create", "blue", "*", "--dry-run")["added"]
    guid = hosts[-1]["guid"]
    lid = operator.json("port", guid)["lid"]
    assert "is created" in operator.text("partition", "create", "blue", "*", "--pkey", "0x10")
    assert "0x8010" in fabric.run("smpquery", "pkeys", str(lid))
    assert len(operator.json("partition", "remove", "blue", guid)["removed"]) == 1
    assert "0x8010" not in fabric.run("smpquery", "pkeys", str(lid))
    assert len(operator.json("partition", "delete", "0x10")["removed"]) == len(hosts) - 1
