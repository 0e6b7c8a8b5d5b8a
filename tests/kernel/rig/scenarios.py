"""The scenarios, and how they are shared among guests."""

import re
from dataclasses import dataclass

from rig.cache import SOURCES


@dataclass(frozen=True)
class Scenario:
    """A script in scenarios/. Its line `# Tags:` may have these words:

    main     it runs by default
    weft     it needs what only Weft has, so OpenSM is no control
    systemd  it needs a guest of its own, whose first process is systemd
    demo     it runs only when it is named
    """

    name: str
    tags: frozenset[str]

    def suits(self, sm: str) -> bool:
        return sm == "weftd" or "weft" not in self.tags


def all_scenarios() -> dict[str, Scenario]:
    found = {}
    for path in sorted((SOURCES / "scenarios").glob("*.sh")):
        line = re.search(r"^# Tags:(.*)", path.read_text(), re.M)
        found[path.stem] = Scenario(path.stem, frozenset(line[1].split() if line else []))
    return found


def only_demo(scenarios: list[Scenario]) -> bool:
    return all("demo" in scenario.tags for scenario in scenarios)


def share_out(scenarios: list[Scenario], guests: int) -> list[list[Scenario]]:
    """What each guest runs. A boot costs more than most scenarios do."""
    together = [scenario for scenario in scenarios if "systemd" not in scenario.tags]
    alone = [[scenario] for scenario in scenarios if "systemd" in scenario.tags]
    return [together[first::guests] for first in range(min(guests, len(together)))] + alone
