"""The results as a table and as a chart."""

import math
import statistics
from collections.abc import Iterator
from html import escape

from compare.rig import OPENSM, WEFT

# By work, manager and figure: the value of each run.
Samples = dict[str, dict[str, dict[str, list[float]]]]

UNITS = {
    "seconds": "Time, s",
    "cpu_seconds": "CPU, s",
    "simulator_cpu_seconds": "Simulator's CPU, s",
    "cpu_microseconds": "CPU, µs",
    "megabytes": "Peak memory, MB",
    "simulator_megabytes": "Simulator's peak memory, MB",
    "smps": "SMPs",
    "mads": "MADs",
    "mft_sets": "MFT blocks written",
    "smps_a_second": "SMPs a second",
    "answers_a_second": "Answers a second",
    "median_path_wait": "Median wait for a path, s",
    "longest_path_wait": "Longest wait for a path, s",
    "percent_of_a_core": "CPU, % of a core",
    "overflowed": "SMPs lost to full queues",
}


def number(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


def summary(values: list[float] | None) -> str:
    """The median, and the range if the runs differ."""
    if not values:
        return ""
    least, most = number(min(values)), number(max(values))
    return number(statistics.median(values)) + ("" if least == most else f" ({least}–{most})")


def ratio(managers: dict[str, dict[str, list[float]]], figure: str) -> float | None:
    """How many times better Weft does."""
    if len(managers) < 2 or statistics.median(managers[WEFT][figure]) == 0:
        return None
    ours, theirs = (statistics.median(managers[name][figure]) for name in (WEFT, OPENSM))
    return ours / theirs if figure.endswith("_a_second") else theirs / ours


def table(samples: Samples) -> Iterator[str]:
    yield "| Work | Figure | Weft | OpenSM | Ratio |"
    yield "|---|---|---:|---:|---:|"
    for work, managers in samples.items():
        for row, figure in enumerate(managers[WEFT]):
            ours, theirs = (summary(managers.get(name, {}).get(figure)) for name in (WEFT, OPENSM))
            times = ratio(managers, figure)
            cells = (
                "" if row else work,
                UNITS[figure],
                ours,
                theirs,
                f"{times:.1f}" if times else "",
            )
            yield f"| {' | '.join(cells)} |"


def chart(samples: Samples) -> str:
    """An SVG with a logarithmic bar for each work: how many times as long OpenSM takes."""
    ratios = {
        work: ratio(managers, next(iter(managers[WEFT]))) for work, managers in samples.items()
    }
    bars = {work: times for work, times in ratios.items() if times}
    left, decade, row = 340, 120, 26
    bottom = 40 + row * len(bars)
    parts = [f'<text x="{left}" y="20" font-weight="bold">Times faster than tuned OpenSM</text>']
    for power in range(4):
        x = left + power * decade
        parts.append(f'<path d="M{x} 32V{bottom}" stroke="#ccc"/>')
        parts.append(f'<text x="{x}" y="{bottom + 16}" text-anchor="middle">{10**power}</text>')
    for index, (work, times) in enumerate(bars.items()):
        y, length = 40 + row * index, round(decade * math.log10(times))
        parts.append(f'<text x="{left - 30}" y="{y + 14}" text-anchor="end">{escape(work)}</text>')
        parts.append(f'<path d="M{left} {y}h{length}v18H{left}z" fill="#2b6cb0"/>')
        parts.append(f'<text x="{left + max(length, 0) + 6}" y="{y + 14}">{times:.1f}</text>')
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="760" height="{bottom + 28}" '
        'font-family="sans-serif" font-size="12">\n'
        '<rect width="100%" height="100%" fill="white"/>\n' + "\n".join(parts) + "\n</svg>\n"
    )
