"""Draw the README's chart from the top-k tables in docs/benchmarks/projection.md."""

import re
from pathlib import Path

import numpy as np
from matplotlib import rc_context
from matplotlib.figure import Figure

DOCS = Path(__file__).parent.parent / "docs"


def read_speedups(measure):
    table = (
        (DOCS / "benchmarks" / "projection.md").read_text().split(f"| top-50 {measure} |")[1].split("\n\n")[0]
    )
    return {
        name: float(ratio) for name, ratio in re.findall(r"^\| (.+?) \|.* ([\d.]+)x \|$", table, re.MULTILINE)
    }


if __name__ == "__main__":
    figure = Figure(figsize=(7, 4.2), layout="constrained")
    ax = figure.subplots()
    for shift, measure, color in ((-0.2, "cosine", "#0072b2"), (0.2, "jaccard", "#e69f00")):
        speedups = read_speedups(measure)
        bars = ax.barh(
            np.arange(len(speedups)) + shift, list(speedups.values()), 0.4, color=color, label=measure
        )
        ax.bar_label(bars, fmt="%.1fx", padding=2, fontsize=8)
    ax.set_yticks(range(len(speedups)), list(speedups))
    ax.invert_yaxis()
    ax.axvline(1, color="0.3", linewidth=0.8)
    ax.set(title="Top-50 neighbors of every node, on two cores", xlabel="times as fast as the fastest peer")
    ax.spines[["top", "right"]].set_visible(False)
    ax.legend(frameon=False)
    with rc_context({"svg.hashsalt": "twomode"}):
        figure.savefig(DOCS / "images" / "speed.svg", metadata={"Date": None})
