#!/usr/bin/python3
"""Print each link that goes down or comes up: link_watch.py [SOCKET]"""

import json
import socket
import sys

with socket.socket(socket.AF_UNIX) as daemon:
    daemon.connect(sys.argv[1] if len(sys.argv) > 1 else "/run/weft/weft.sock")
    daemon.sendall(b'{"version": 1, "command": "tap", "topics": ["links"], "history": 100}\n')
    for line in map(json.loads, daemon.makefile()):
        if "error" in line:
            sys.exit(line["error"])
        if "lost" in line:
            print("missed", line["lost"], "events", file=sys.stderr)
        if line.get("event") in ("link_down", "link_up"):
            ends = ("{name}/{port}".format(**line["fields"][end]) for end in ("port", "peer"))
            print(line["time"], line["event"], *ends, flush=True)
