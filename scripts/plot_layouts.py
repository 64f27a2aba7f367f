#!/usr/bin/env python3
"""Draws the results of the layout benchmarks as one table of colours for each shape. Needs matplotlib.

scripts/bench layouts --benchmark_out=layouts.json
scripts/plot_layouts.py layouts.json docs/layouts.png
"""

import argparse
import json
from pathlib import Path

from matplotlib.axes import Axes
from matplotlib.colors import LogNorm
from matplotlib.figure import Figure

PEER = "openvdb"

# Cells a second, by layout and then by work.
Rates = dict[str, dict[str, float]]


def read_rates(path: Path) -> dict[str, Rates]:
    """Gives the rates for each shape, and refuses results that differ among layouts."""
    shapes: dict[str, Rates] = {}
    checksums: dict[tuple[str, str], float] = {}
    for run in json.loads(path.read_text())["benchmarks"]:
        if run["run_type"] != "iteration":
            continue
        shape, work, layout, storage = run["name"].split("/")[:4]
        if checksums.setdefault((shape, work), run["checksum"]) != run["checksum"]:
            raise SystemExit(f"{run['name']} computed something other than the runs before it")
        label = layout if layout == PEER else f"{layout}, {storage}"
        shapes.setdefault(shape, {}).setdefault(label, {})[work] = run["items_per_second"]
    return shapes


def draw(axes: Axes, shape: str, rates: Rates) -> None:
    works = list(rates[PEER])
    speedups = [[row[work] / rates[PEER][work] for work in works] for row in rates.values()]
    axes.imshow(speedups, cmap="PuOr_r", norm=LogNorm(1 / 64, 64), aspect="auto")
    for line, row in enumerate(rates.values()):
        for column, work in enumerate(works):
            axes.text(column, line, f"{row[work] / 1e6:.0f}", ha="center", va="center")
    axes.set_xticks(range(len(works)), [work.replace("_", "\n") for work in works])
    axes.set_yticks(range(len(rates)), list(rates))
    axes.set_title(shape)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("results", type=Path, help="Google Benchmark's JSON")
    parser.add_argument("picture", type=Path)
    arguments = parser.parse_args()

    shapes = read_rates(arguments.results)
    figure = Figure(figsize=(2.5 + 4.5 * len(shapes), 6.5), layout="constrained")
    panels = figure.subplots(1, len(shapes), sharey=True, squeeze=False)[0]
    for axes, (shape, rates) in zip(panels, shapes.items(), strict=True):
        draw(axes, shape, rates)
    figure.suptitle("Millions of cells a second. Orange is faster than OpenVDB, and purple slower.")
    figure.savefig(arguments.picture, dpi=80)


if __name__ == "__main__":
    main()
