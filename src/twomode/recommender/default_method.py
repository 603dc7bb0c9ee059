"""Choose the method when the caller names none."""

from collections.abc import Mapping

from twomode.graph import Bipartite
from twomode.recommender.confidence import AUTO
from twomode.recommender.models.registry import DEFAULTS


def choose_method(g: Bipartite, keywords: Mapping[str, object]) -> str:
    """Return "hybrid" for a graph with times, unless `keywords` hold a setting of item kNN; else "item"."""
    params = keywords.get("params")
    has_knn_setting = (
        any(keywords.get(name) is not None for name in ("measure", "min_shared", "normalize"))
        or keywords.get("top_k", AUTO) != AUTO
        or (isinstance(params, Mapping) and bool(params.keys() & DEFAULTS["item"].params.keys()))
    )
    return "item" if has_knn_setting or g.events is None else "hybrid"
