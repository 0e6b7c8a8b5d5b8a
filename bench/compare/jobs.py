"""The time from `weft job add` until its routes are fitted, proven and installed."""

import random
import time
from collections.abc import Iterator

import topogen
from compare.rig import Figures, rig_for
from harness.control import Operator

JOB_HOSTS = 1024
# The first job is removed again, and the others stay.
WORKS = {
    "all-to-all": "all-to-all",
    "ring": "ring",
    "tree beside the ring": "tree",
    "all-to-all beside both": "all-to-all",
}


def jobs_on_a_tree(name: str) -> Iterator[tuple[str, Figures]]:
    with rig_for(name, topogen.fat_tree_3(36, 36)) as rig:
        rig.start()
        rig.wait_for("SUBNET UP")
        rig.wait_until_idle()
        at = Operator(rig.manager)
        hosts = [server["name"] for server in at.json("servers")["servers"]]
        random.Random(1).shuffle(hosts)
        for number, (work, pattern) in enumerate(WORKS.items()):
            own = ",".join(hosts[number * JOB_HOSTS :][:JOB_HOSTS])
            mads, began = rig.mads(), time.monotonic()
            answer = at.json("job", "add", f"j{number}", own, "--pattern", pattern)
            figures = {"seconds": time.monotonic() - began, "smps": rig.mads() - mads}
            if pattern == "ring" and answer["job"]["speed"] < 1:
                raise RuntimeError("the ring shares a link")
            yield f"A job of 1,024 among 11,664 hosts, {work}", figures
            if number == 0:
                at.json("job", "remove", "j0")
        rig.check()
