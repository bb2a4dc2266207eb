"""Draws the collectives, `sizes` and `scale`, from what `odeon bench --save` wrote."""

import argparse
import json
from collections import defaultdict
from pathlib import Path

import matplotlib.pyplot as plt
from matplotlib.axes import Axes

Curves = dict[str, list[tuple[float, float]]]


def curves_of(points: list[dict], study: str, unit: str) -> Curves:
    curves: Curves = defaultdict(list)
    for point in points:
        if point["name"] == study and point["unit"] == unit:
            curves[point["series"]].append((point["at"], point["ours"]))
    return curves


def draw(axes: Axes, curves: Curves, across: str, up: str) -> None:
    for series, curve in curves.items():
        axes.plot(*zip(*curve), marker=".", label=series,
                  linestyle="--" if series.endswith("TCP") else "-",
                  linewidth=2.5 if series.startswith("Odeon") else 1.2)
    axes.set_xscale("log", base=2)
    axes.set(xlabel=across, ylabel=up)
    axes.grid(alpha=0.3)


def draw_sizes(points: list[dict], folder: Path) -> None:
    times = curves_of(points, "sizes", "us")
    if not times:
        return
    rates = {series: [(size, 2e-3 * size / time) for size, time in curve]
             for series, curve in times.items()}
    figure, (left, right) = plt.subplots(1, 2, figsize=(10, 4), layout="constrained")
    draw(left, times, "bytes", "round trip (µs)")
    draw(right, rates, "bytes", "bandwidth (GB/s)")
    left.set_yscale("log")
    left.legend()
    figure.savefig(folder / "sizes.png")


def draw_scale(points: list[dict], folder: Path) -> None:
    if not curves_of(points, "scale", "steps"):
        return
    figure, panels = plt.subplots(1, 3, figsize=(10, 4), layout="constrained")
    for axes, unit in zip(panels, ["messages", "steps", "KiB"]):
        draw(axes, curves_of(points, "scale", unit), "simulated ranks", unit)
    panels[0].set_yscale("symlog")
    panels[0].set_ylim(bottom=0)
    panels[2].legend(fontsize="small", loc="upper left", bbox_to_anchor=(1, 1))
    figure.savefig(folder / "scale.png")


def draw_collectives(points: list[dict], folder: Path) -> None:
    """A panel for each kind of call and each network, of the speedups on two ranks."""
    panels: dict[tuple[str, bool], Curves] = defaultdict(lambda: defaultdict(list))
    targets = {}
    for point in points:
        if point.get("ranks") == 2 and point["bytes"] > 0 and point["speedup"] is not None:
            place = (point["network"], point["family"] == "by-value")
            operation = point["operation"].removeprefix("value-")
            panels[place][operation].append((point["bytes"], point["speedup"]))
            targets.setdefault(place, set()).add(point["target"])
    if not panels:
        return
    figure, row = plt.subplots(1, len(panels), figsize=(2 + 2.2 * len(panels), 3.2), sharey=True,
                               squeeze=False, layout="constrained")
    lines = {}
    for axes, place in zip(row[0], sorted(panels, key=lambda place: place[::-1])):
        for operation, curve in panels[place].items():
            name = "alltoall" if operation == "alltoallv" else operation
            colour = lines[name].get_color() if name in lines else f"C{len(lines)}"
            lines[name], = axes.plot(*zip(*curve), marker=".", linewidth=1.2, color=colour)
        for target in targets[place]:
            axes.axhline(target, color="black", linestyle=":", linewidth=1)
        axes.set_title(f"{'by value' if place[1] else 'on spans'}, {place[0]}", fontsize="medium")
        axes.set_xscale("log", base=2)
        axes.set_yscale("log", base=2)
        axes.set_xticks([8, 1 << 10, 64 << 10, 1 << 20, 16 << 20], ["8", "1K", "64K", "1M", "16M"],
                        fontsize="small")
        axes.yaxis.set_major_formatter("{x:g}")
        axes.set_xlabel("bytes")
        axes.grid(alpha=0.3)
    row[0][0].set_ylabel("speedup over MPI (dotted: targets)")
    row[0][-1].legend(lines.values(), lines, fontsize="small", loc="upper left",
                      bbox_to_anchor=(1, 1))
    figure.savefig(folder / "collectives.png")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("results", type=Path, help="the pictures go beside this file")
    results = parser.parse_args().results
    points = [json.loads(line) for line in results.read_text().splitlines() if line.strip()]
    draw_collectives(points, results.parent)
    draw_sizes(points, results.parent)
    draw_scale(points, results.parent)


if __name__ == "__main__":
    main()
