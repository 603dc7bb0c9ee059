"""Find the high-degree nodes of the other side, which make a projection large."""

lazy import pandas as pd

from twomode.graph import Side
from twomode.sparse import select_top_k

_HUB_COUNT = 5


def find_hubs(side: Side) -> pd.DataFrame:
    """Return `id`, `degree`, `pairs` and `share` for the other side's nodes of highest degree."""
    degrees = side.other.matrix.lengths
    indices = select_top_k(degrees, _HUB_COUNT)
    indices = indices[degrees[indices] >= 2]
    pair_counts = degrees * (degrees - 1) // 2
    return pd.DataFrame(
        {
            "id": side.other.nodes.take_ids(indices),
            "degree": degrees[indices],
            "pairs": pair_counts[indices],
            "share": pair_counts[indices] / max(pair_counts.sum(), 1),
        }
    )


def format_hubs(hubs: pd.DataFrame) -> str:
    """Return a sentence on the three largest hubs that have 1% of the paths or more, or "" if none has."""
    descriptions = [
        f"{hub['id']!r} (degree {hub['degree']:,}, {hub['share']:.0%} of all paths)"
        for hub in hubs.head(3).to_dict("records")
        if hub["share"] >= 0.01
    ]
    return f"The largest hubs: {', '.join(descriptions)}." if descriptions else ""
