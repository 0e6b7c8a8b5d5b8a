"""Random QoS tables, partitions, policies and PathRecord queries for the scenarios' fabric.

They stay clear of the deliberate differences from OpenSM in docs/qos.md and docs/partitions.md.
"""

import random
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from typing import TypeVar

Item = TypeVar("Item")

GUIDS = {
    "admin/1": 0x100011,
    "compute1/1": 0x100021,
    "compute2/1": 0x100031,
    "storage/1": 0x100041,
    "storage/2": 0x100042,
    "slow/1": 0x100051,
    "gateway/1": 0x300011,
    "edge/0": 0x200001,
    "core/0": 0x200002,
}
HOSTS = [name for name in GUIDS if not name.endswith("/0")]
KEYS = [0x0001, 0x0010, 0x0102, 0x0201, 0x7000]
SERVICES = [0x10050, 0x11388, 0x10648CA, 0x1060CBC, 0x1060050, 0x5000, 0x5001, 2**63 + 5]
CLASSES = [0, 1, 2, 7, 4095]
# The codes that OpenSM 3.3.23 has, without 30 Gb/s, which it ranks out of order.
RATES = [code for code in range(2, 23) if code != 4]
# "Less than" 25 and 40 Gb/s, whose answers depend on that rank.
NEAR_30 = [1 << 6 | 15, 1 << 6 | 7]
SELECTED_RATES = [
    value
    for selector in range(4)
    for code in RATES
    if (value := selector << 6 | code) not in NEAR_30
]


@dataclass
class Query:
    source: str
    destination: str
    # How each end is given: by "lid", "gid" or "both".
    source_by: str
    destination_by: str
    lid_offset: int
    table: bool
    components: dict[str, int] = field(default_factory=dict)


class Site:
    def __init__(self, seed: int) -> None:
        self.random = random.Random(seed)
        self.qos = self.chance(0.9)
        self.drops = self.chance(0.5)
        self.both_keys = self.chance(0.2)
        self.lmc = self.random.choice([0, 0, 0, 1, 2])
        self.keys = self.random.sample(KEYS, self.random.randint(0, 3))
        self.requester = self.random.choice(["admin", "admin", "admin", "compute1", "slow"])
        self.files = {"opensm.conf": self.options(), "partitions.conf": self.partitions()}
        if self.chance(0.85):
            self.files["qos-policy.conf"] = self.policy()

    def chance(self, probability: float) -> bool:
        return self.random.random() < probability

    def some(self, choices: Collection[Item], most: int = 2) -> list[Item]:
        return self.random.sample(list(choices), self.random.randint(1, min(most, len(choices))))

    def ranges(self, values: Collection[int], top: int = 2**64 - 1) -> str:
        items = [
            (value, min(top, value + self.random.choice([0, 0, 1, 0x11])))
            for value in self.some(values)
        ]
        return ", ".join(f"{a:#x}-{b:#x}" if a != b else f"{a:#x}" for a, b in items)

    def pkeys(self) -> str:
        bit = self.random.choice([0, 0x8000])
        return self.ranges([key | bit for key in [*self.keys, 0x7FFF]], 0x7FFF | bit)

    def options(self) -> str:
        number = self.random.randint
        lines = [
            "partition_config_file partitions.conf",
            "qos_policy_file qos-policy.conf",
            f"qos {str(self.qos).upper()}",
            f"lmc {self.lmc}",
            f"subnet_timeout {number(8, 20)}",
            f"allow_both_pkeys {str(self.both_keys).upper()}",
        ]
        for prefix in ("qos", "qos_ca", "qos_rtr", "qos_sw0", "qos_swe"):
            if self.chance(0.5):
                lanes = [
                    15 if self.drops and self.chance(0.08) else number(0, 14) for _ in range(16)
                ]
                lines.append(f"{prefix}_sl2vl {','.join(map(str, lanes))}")
            for table in ("vlarb_high", "vlarb_low"):
                if self.chance(0.4):
                    entries = [f"{number(0, 14)}:{number(0, 255)}" for _ in range(number(1, 12))]
                    lines.append(f"{prefix}_{table} {','.join(entries)}")
        return "\n".join(lines) + "\n"

    def partitions(self) -> str:
        memberships = ["", "=full", "=full", "=limited", "=both"]
        if self.both_keys:
            memberships = self.random.choice([memberships[:-1], ["=full", "=both"]])
        keywords = ["ALL", "ALL", "ALL_CAS", "ALL_SWITCHES", "ALL_ROUTERS", "SELF"]
        ports = [*keywords, *map(hex, GUIDS.values())]
        default = self.random.choice(["ALL=full", "ALL=full", "ALL_CAS=full", "ALL, 0x100021=full"])
        lines = [f"Default=0x7fff, sl={self.random.randint(0, 15)} : {default}, SELF=full;"]
        for key in self.keys + self.keys[: self.random.randint(0, 1)]:
            flags = [f"p{key}={key | self.random.choice([0, 0x8000]):#x}"]
            flags += [f"sl={self.random.randint(0, 15)}"] * self.chance(0.7)
            flags += ["defmember=full"] * self.chance(0.4)
            members = [port + self.random.choice(memberships) for port in self.some(ports, 7)]
            lines.append(f"{', '.join(flags)} : {', '.join(members)};")
        return "\n".join(lines) + "\n"

    def blocks(self, section: str, name: str, bodies: Iterable[list[str]]) -> str:
        inner = "".join(f"{name}\n" + "\n".join(body) + f"\nend-{name}\n" for body in bodies)
        return f"{section}\n{inner}end-{section}\n"

    def group(self, name: str) -> list[str]:
        lines = [
            f"port-guid: {self.ranges(GUIDS.values())}",
            "port-name: " + ", ".join(host.replace("/", "/P") for host in self.some(HOSTS)),
            "node-type: " + ", ".join(self.some(["CA", "SWITCH", "ROUTER", "SELF", "ALL"])),
            f"pkey: {self.pkeys()}",
            *(f"partition: p{key}" for key in self.keys[:1]),
        ]
        return [f"name: {name}", *self.some(lines)]

    def level(self, name: str) -> list[str]:
        limits = [
            f"mtu-limit: {self.random.randint(1, 5)}",
            f"rate-limit: {self.random.choice(RATES)}",
            f"packet-life: {self.random.randint(0, 25)}",
            f"pkey: {self.pkeys()}",
        ]
        sl = self.random.randint(0, 15)
        return [f"name: {name}", f"sl: {sl}", *(line for line in limits if self.chance(0.3))]

    def rule(self, groups: list[str], levels: list[str]) -> list[str]:
        criteria = [
            "source: " + ", ".join(self.some(groups)),
            "destination: " + ", ".join(self.some(groups)),
            f"service-id: {self.ranges(SERVICES)}",
            f"qos-class: {self.ranges(CLASSES, 4095)}",
            f"pkey: {self.pkeys()}",
        ]
        return [*self.some(criteria, 3), f"qos-level-name: {self.random.choice(levels)}"]

    def ulps(self) -> str:
        guids = self.ranges(GUIDS.values())
        lines = [
            *("sdp", "rds", "iser", "ipoib"),
            *(f"{ulp}, port-num {self.ranges([80, 5000])}" for ulp in ("sdp", "rds", "iser")),
            f"ipoib, pkey {self.random.choice([0x7FFF, 0xFFFF]):#x}",
            f"any, pkey {self.pkeys()}",
            *(f"any, {end}-port-guid {guids}" for end in ("source", "target", "source-target")),
            f"srp, target-port-guid {self.ranges(GUIDS.values())}",
            f"any, service-id {self.ranges(SERVICES)}",
        ]
        chosen = ["default", *self.some(lines, 7)]
        self.random.shuffle(chosen)
        body = "".join(f"{line} : {self.random.randint(0, 15)}\n" for line in chosen)
        return f"qos-ulps\n{body}end-qos-ulps\n"

    def policy(self) -> str:
        groups = [f"group {number}" for number in range(4)]
        levels = ["a", "b", "c", "d"] + ["DEFAULT"] * self.chance(0.6)
        rules = [self.rule(groups, levels) for _ in range(self.random.randint(1, 10))]
        return (
            self.blocks("port-groups", "port-group", map(self.group, groups))
            + self.blocks("qos-levels", "qos-level", map(self.level, levels))
            + self.blocks("qos-match-rules", "qos-match-rule", rules)
            + (self.ulps() if "DEFAULT" not in levels or self.chance(0.5) else "")
        )

    def query(self) -> Query:
        choice, number = self.random.choice, self.random.randint
        ports = [*HOSTS, *GUIDS]
        ways = ["lid", "gid", "both"]
        query = Query(
            choice(ports), choice(ports), choice(ways), choice(ways), number(0, 3), self.chance(0.6)
        )
        for name, probability, value in (
            ("service_id", 0.4, choice(SERVICES) + choice([0, 0, 1])),
            ("qos_class", 0.4, choice(CLASSES)),
            ("pkey", 0.3, choice([*self.keys, 0x7FFF]) | choice([0, 0x8000])),
            ("sl", 0.08, number(0, 15)),
            ("mtu", 0.15, number(0, 3) << 6 | number(1, 5)),
            ("rate", 0.15, choice(SELECTED_RATES)),
            ("packet_life", 0.15, number(0, 3) << 6 | number(0, 22)),
            ("reversible", 0.3, number(0, 1)),
            ("path_count", 0.3, number(0, 3)),
            ("raw", 0 if self.drops or query.source == query.destination else 0.1, number(0, 1)),
        ):
            if self.chance(probability):
                query.components[name] = value
        return query
