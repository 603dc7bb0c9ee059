"""The hooks through which NetworkX decides whether to call the backend."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from twomode.nx_info import METRICS

_PATH_COUNT_THRESHOLD = 2_000  # below this many two-step paths, NetworkX is faster than building the arrays


def can_run(name: str, args: Sequence[Any], kwargs: dict[str, Any]) -> bool | str:
    """Return True, or the reason that the backend does not support these arguments."""
    if name in METRICS:
        graph = args[0] if args else kwargs["G"]
        if graph.is_directed() or graph.is_multigraph():
            return "the graph is directed or a multigraph"
    return True


def should_run(name: str, args: Sequence[Any], kwargs: dict[str, Any]) -> bool | str:
    """Return True, or the reason to decline. NetworkX calls this for a priority setting, not `backend=`."""
    arguments = dict(zip(("B", "nodes"), args, strict=False)) | kwargs
    B, nodes = arguments["G" if "G" in arguments else "B"], arguments.get("nodes")
    if name in METRICS and (nodes is None or name in ("birank", "butterflies")):
        nodes = B
    if not isinstance(nodes, Iterable) or isinstance(nodes, Iterator):
        return "the nodes can be read only once"
    path_count = 0
    for u in nodes:
        for z in B[u]:
            path_count += len(B[z])
            if path_count >= _PATH_COUNT_THRESHOLD:
                return True
    return "NetworkX is as fast on so small a graph"


def clear_conversion_cache(graph: object) -> None:
    # NetworkX has cached the graph as its own conversion, and would warn next time that it may be stale.
    cache = getattr(graph, "__networkx_cache__", None) or {}
    cache.get("backends", {}).pop("twomode", None)
