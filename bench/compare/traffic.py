"""Throughput on plain, fitted and OpenSM's routes, as a table and as a chart."""

from collections.abc import Iterator
from html import escape

KINDS = ("ring", "all-to-all", "pairs")
OURS = ("plain", "fitted")

# Gb/s, by the routes (plain, fitted or an engine of OpenSM) and the figure.
Figures = dict[str, dict[str, float]]


def best_rival(figures: Figures, name: str) -> tuple[float, str]:
    rivals = [(own[name], routes) for routes, own in figures.items() if routes not in OURS]
    return max(rivals, default=(0.0, "none"))


def table(results: dict[str, Figures]) -> Iterator[str]:
    yield "| Fabric | Gb/s | OpenSM's best | Plain routes | Fitted routes |"
    yield "|---|---|---:|---:|---:|"
    for fabric, figures in results.items():
        for name, plain in figures["plain"].items():
            theirs, engine = best_rival(figures, name)
            fitted = f"{figures['fitted'][name]:.4g}" if "fitted" in figures else ""
            yield f"| {fabric} | {name} | {theirs:.4g}, {engine} | {plain:.4g} | {fitted} |"


def chart(results: dict[str, Figures]) -> str:
    """An SVG with three bars for each fabric: a ring's throughput as a share of the line rate."""
    left, full, row = 290, 400, 20
    parts = [f'<text x="{left}" y="20" font-weight="bold">A ring, as a share of line rate</text>']
    y = 34
    for fabric, figures in results.items():
        parts.append(f'<text x="10" y="{y + 13}" font-weight="bold">{escape(fabric)}</text>')
        for label, colour, gigabits in (
            ("OpenSM's best", "#999", best_rival(figures, "ring")[0]),
            ("Weft, plain", "#90b8e0", figures["plain"]["ring"]),
            ("Weft, fitted", "#2b6cb0", figures["fitted"]["ring"]),
        ):
            share = gigabits / figures["fitted"]["line_rate"]
            length = round(full * share)
            parts.append(f'<text x="{left - 8}" y="{y + 13}" text-anchor="end">{label}</text>')
            parts.append(f'<path d="M{left} {y}h{length}v17H{left}z" fill="{colour}"/>')
            parts.append(f'<text x="{left + length + 6}" y="{y + 13}">{share:.0%}</text>')
            y += row
        y += 12
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="760" height="{y}" '
        'font-family="sans-serif" font-size="12">\n'
        '<rect width="100%" height="100%" fill="white"/>\n' + "\n".join(parts) + "\n</svg>\n"
    )
