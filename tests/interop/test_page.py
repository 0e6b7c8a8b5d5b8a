"""The live page, over HTTP and in Chromium."""

import http.client
import json
import socket

import pytest

import topogen
from harness.browser import open_browser
from harness.control import Operator
from harness.process import eventually, free_port
from test_operator import AS_SHOWN, MARKUP


def fetch(port, path, method="GET", **headers):
    connection = http.client.HTTPConnection("127.0.0.1", port, timeout=30)
    connection.request(method, path, headers=headers)
    response = connection.getresponse()
    return response.status, response.read().decode(), response.headers


def test_the_page_only_looks_and_answers_only_to_its_own_name(simulate):
    port = free_port()
    at = Operator(simulate("ft2:4", "--page", str(port))).wait_up()
    status, _, headers = fetch(port, "/", Host=f"localhost:{port}")
    assert status == 200 and "default-src 'none'" in headers["Content-Security-Policy"]
    assert "Dygraph" in fetch(port, "/dygraph.js")[1]
    assert len(json.loads(fetch(port, "/data/status?map=true")[1])["map"]["hosts"]) == 8
    assert json.loads(fetch(port, "/data/timeline?since=%ff")[1])["code"] == "bad_request"
    for host in ("example.org", "127.0.0.1.example.org", ""):
        assert fetch(port, "/data/status", Host=host)[0] == 403
    assert fetch(port, "/data/status", "POST")[0] == 405
    assert fetch(port, "/data/status?command=reroute")[0] == 400
    for path in ("/data/reroute", "/data/report", "/data/", "/../weft-history.db"):
        assert fetch(port, path)[0] == 404
    assert "command" not in [event["event"] for event in at.json("history")["events"]]


def test_the_page_gives_no_line_of_a_file(simulate):
    port = free_port()
    default = "Default=0x7fff : ALL=full;\n"
    words = ("--page", str(port), "-P", "parts")
    at = Operator(simulate("ft2:4", *words, files={"parts": default})).wait_up()
    at.wait_recorded()
    at.daemon.reload({"parts": default + "acme=0x10 : ALL_CAS=full;\n"})
    eventually(lambda: "acme=0x10" in at.call("diff").stdout)
    shown = fetch(port, "/data/diff")[1]
    assert "1 line added" in shown and "acme" not in shown


def test_a_simulation_leaves_the_address_in_a_file_to_the_live_daemon(simulate):
    port = free_port()
    Operator(simulate("ft2:4", files={"opensm.conf": f"page_address {port}\n"})).wait_up()
    Operator(simulate("ft2:8", "--page", str(port))).wait_up()
    assert len(json.loads(fetch(port, "/data/status?map=true")[1])["map"]["hosts"]) == 32


def test_a_port_that_is_taken_costs_only_the_page(simulate):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        at = Operator(simulate("ft2:4", "--page", str(taken.getsockname()[1]))).wait_up()
        at.daemon.wait_for_log("cannot serve the page on")


@pytest.mark.parametrize("name", ["ft2:8", pytest.param("hdr-4341", marks=pytest.mark.slow)])
def test_a_bad_cable_of_a_hostile_node_is_found_in_a_browser(request, start_fabric, folder, name):
    topology = topogen.fat_tree_2(8)
    if name == "hdr-4341":
        topology = request.getfixturevalue("shared") / "fabrics/hdr-4341.topo"
    with open_browser(folder) as browser:
        fabric = start_fabric(topology, "weft-sim")
        port = free_port()
        at = Operator(fabric.weftd("--perfmgr", "--page", str(port))).wait_up(300)
        drawn = at.connect().ask("status", map=True)["map"]
        host = drawn["hosts"][-1]
        leaf = drawn["switches"][host["switch"]]
        link = next(link for link in drawn["links"] if host["switch"] in (link["a"], link["b"]))
        number = link["a_port" if link["a"] == host["switch"] else "b_port"]

        at.call("health", "--poll")
        at.wait_recorded()
        for node in (leaf, host):
            fabric.simulator.control("describe", node["guid"], MARKUP)
        at.text("sweep", "--full")
        control = fabric.simulator.control
        for _ in range(2):
            control("increment", leaf["guid"], str(number), "SymbolErrorCounter", "600")
            control("increment", host["guid"], str(host["port"]), "PortXmitData", str(1 << 31))
            at.store_poll()

        browser.driver.get(f"http://127.0.0.1:{port}/")
        browser.wait_for("body[data-state=fresh]")
        assert len(browser.all("rect.switch")) == len(drawn["switches"])
        assert len(browser.texts("rect.host")) == len(drawn["hosts"])
        for part in ("#findings .ends", "#events", "#changes", "#top", "rect.host title"):
            browser.wait_for(part, AS_SHOWN)

        browser.press("#shades button", "Errors")
        browser.wait_for("#top", "600 errors")
        assert len(browser.all("path.marked")) == 1
        browser.press("#top button")
        browser.wait_for("#port b", f"{AS_SHOWN}/{number}")
        browser.wait_for(".series", "SymbolErrorCounter")
        assert len(browser.all(".plot canvas")) == 6
        browser.press("#ranges button", "Day")
        browser.wait_for("#top", "1.2K errors")
        browser.all("input[type=search]")[0].send_keys(leaf["guid"])
        browser.wait_for("#details h2", AS_SHOWN)
        browser.wait_for("#details td", "1,200")

        fabric.unlink(leaf["guid"], number)
        browser.wait_for("#events .warning", "link down")
        browser.wait_for("path[data-state=down]")
        browser.wait_for("body[data-state=fresh]")
        browser.press(".strip .warning")
        browser.wait_for("#ranges button", " to ")

        assert browser.all("img") == [] and len(browser.all("script")) == 2
        loaded = browser.driver.execute_script("return performance.getEntriesByType('resource')")
        assert all(each["name"].startswith(f"http://127.0.0.1:{port}/") for each in loaded)
        assert browser.faults() == []
        at.daemon.kill()
        browser.wait_for("body[data-state=stale] h1", "does not answer")
