"""A run as one picture: a dot for each row, and a bar for each group's geometric mean."""

from __future__ import annotations

from pathlib import Path

import matplotlib
import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import NullLocator

from scoreboard.tables import Run, figure, machine_line, mean_ratio


def draw(run: Run, path: Path) -> None:
    """A run of one group gets a line for each function."""
    groups = run["groups"]
    if len(groups) == 1:
        rows = groups[0]["rows"]
        groups = [
            {"title": name, "rows": [row for row in rows if row["function"] == name]}
            for name in dict.fromkeys(row["function"] for row in rows)
        ]
    picture = Figure(figsize=(9, 1.5 + 0.4 * len(groups)), layout="constrained")
    axes = picture.subplots()
    for position, group in enumerate(groups):
        ratios = [row["ratio"] for row in group["rows"]]
        spread = np.random.default_rng(0).uniform(-0.25, 0.25, len(ratios))
        axes.plot(ratios, position + spread, ".", color="#2a6fbb", alpha=0.5, markeredgewidth=0)
        axes.vlines(mean_ratio(group), position - 0.4, position + 0.4, "#c2410c", linewidth=2.5)
    axes.axvline(1, color="black", linewidth=0.8)
    axes.set_xscale("log")
    low, high = axes.get_xlim()
    ticks = [tick for tick in (0.1, 0.3, 1, 2, 5, 10, 30, 100, 500) if low <= tick <= high]
    axes.set_xticks(ticks, [f"{tick}×" for tick in ticks])
    axes.xaxis.set_minor_locator(NullLocator())
    labels = [f"{group['title']}: {figure(mean_ratio(group))}×" for group in groups]
    axes.set_yticks(range(len(groups)), labels)
    axes.invert_yaxis()
    axes.grid(axis="x", alpha=0.3)
    axes.spines[["top", "right"]].set_visible(False)
    subject = run["groups"][0]["title"] if len(run["groups"]) == 1 else "Hyperfold"
    picture.suptitle(f"{subject}: speed over the fastest peer")
    picture.supxlabel(
        f"A dot is a call, size and dtype; a bar, their geometric mean.\n{machine_line(run)}",
        fontsize="small",
    )
    with matplotlib.rc_context({"svg.fonttype": "none", "svg.hashsalt": "hyperfold"}):
        picture.savefig(path, metadata={"Date": None} if path.suffix == ".svg" else None)
