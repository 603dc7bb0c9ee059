"""`tm.report`: validate the arguments, compute the results, and fit them into the page's size limit."""

import os
from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from twomode.display import escape_control_characters
from twomode.errors import InputError
from twomode.graph import Bipartite, drop_zero_edges, get_side
from twomode.io import PathLike, check_output_path, open_atomically
from twomode.plot.scene import COMMUNITY, check_label, get_attribute, make_attribute_error
from twomode.recommender import Exclusions, Recommender, Where
from twomode.reporting.contents import build_contents
from twomode.reporting.findings import summarize_graph
from twomode.reporting.measures import resolve_measures
from twomode.reporting.payload import render_page
from twomode.reporting.recommendations import ListBuilder
from twomode.reporting.results import compute_results
from twomode.runtime import check_count, emit_warning, format_option

SUFFIXES = (".html", ".htm")
MAX_PAGE_BYTES = 9_900_000
_MAX_NODE_COUNT, _MAX_LIST_LENGTH = 50_000, 50
_BYTES_PER_LIST_ENTRY = 9  # about twice the compressed size, which leaves space for the nodes and edges
_MIN_NODE_COUNT = 10
_PREFERRED_DETAIL_COUNT = 5_000  # below this count, the map shrinks with the details


def report(
    g: Bipartite,
    path: PathLike,
    *,
    onto: str = "left",
    measures: Sequence[str] | str | None = None,
    params: Mapping[str, float] | None = None,
    n: int = 10,
    min_shared: int = 1,
    color: str | None = COMMUNITY,
    label: str | bool = True,
    max_nodes: int | None = None,
    title: str | None = None,
    model: Recommender | PathLike | None = None,
    candidates: Iterable[Hashable] | None = None,
    exclude: Exclusions | None = None,
    where: Where | None = None,
    max_per: Mapping[str, int] | None = None,
    items_only: bool = False,
    seed: int = 0,
    threads: int | None = None,
) -> Path:
    """Write a self-contained HTML page that summarizes the graph, and lets a reader explore it offline.

    The page names each left node and its history, unless `items_only` is set.

    Parameters
    ----------
    g : Bipartite
        The graph. Its right nodes are recommended to its left nodes.
    path : str or path-like
        The output file, with the suffix `.html` or `.htm`.
    onto : str
        The side whose map comes first. Both sides can be searched.
    measures : str or sequence of str, optional
        Up to 8 measure names or formulas that the reader can choose from. The page opens with the first.
    params : mapping, optional
        Values for the parameters of the measures.
    n : int
        The number of neighbors and recommendations listed for each node, at most 50.
    min_shared : int
        The minimum number of common neighbors for a pair to be listed. Raise it for lift.
    color : str or None
        The map's initial colors: a node attribute, "community" for the groups, or None for a single color.
    label : str or bool
        The attribute that names the nodes, or "id". By default, a name attribute if there is one.
    max_nodes : int, optional
        How many of each side's most active nodes the page holds, at most 50,000. By default, as many as fit
        in 10 MB.
    title : str, optional
        The page heading. By default, the names of the two sides.
    model : Recommender, str or path-like, optional
        A fitted or saved recommender. By default, the item method is fitted to `g`.
    candidates, exclude, where, max_per
        Business rules for the recommendations, as in `Recommender.recommend`.
    items_only : bool
        Keep only the groups and the right nodes, so that the page has no left node's id, attribute or edge.
    seed : int
        The seed of the layout and of community detection.
    threads : int, optional
        The number of threads. By default, the CPUs that the process may use.

    Returns
    -------
    pathlib.Path
        The path of the written page.

    Raises
    ------
    InputError
        If the graph has no edges, or a parameter is invalid.

    Examples
    --------
    >>> import tempfile
    >>> import twomode as tm
    >>> with tempfile.TemporaryDirectory() as directory:
    ...     tm.report(tm.datasets.shoppers(), f"{directory}/shoppers.html").name
    'shoppers.html'
    """
    initial_side = get_side(g, onto)
    check_output_path(path, SUFFIXES, g.sources)
    _check_arguments(g, n, max_nodes, color, label)
    if items_only:
        g = _remove_user_attributes(g)
    report_measures = resolve_measures(g, measures, params, min_shared)
    if model is None:
        model = Recommender(g, "item", threads=threads)
    elif isinstance(model, str | os.PathLike):
        model = Recommender.load(model, threads=threads)
    elif not isinstance(model, Recommender):
        raise InputError(f"model must be a Recommender or the path of a saved one, got {model!r}.")
    builder = ListBuilder(g, model, n, candidates, {"exclude": exclude, "where": where, "max_per": max_per})
    map_count = max_nodes or _MAX_NODE_COUNT
    detail_count = max_nodes or _estimate_detail_count(g, n * (len(report_measures) + 1))
    results = compute_results(builder, report_measures, map_count, detail_count, items_only, seed, threads)
    metadata = summarize_graph(g) | {
        "initialSide": int(items_only or not initial_side.is_left),
        "listLength": n,
        "measures": [measure.describe() for measure in report_measures],
        "recommender": model.description,
        "evaluation": results.evaluation,
    }
    heading = escape_control_characters(" and ".join(g.sides) if title is None else title)
    map_count, detail_count = (min(count, max(g.shape)) for count in (map_count, detail_count))
    while True:
        page = render_page(heading, metadata | build_contents(results, map_count, detail_count, label, color))
        if max_nodes is not None or len(page) <= MAX_PAGE_BYTES or map_count <= _MIN_NODE_COUNT:
            break
        map_count, detail_count = _reduce_counts(map_count, detail_count, MAX_PAGE_BYTES / len(page))
    with open_atomically(path) as file:
        file.write(page)
    _warn_about_omitted_nodes(g, items_only, detail_count)
    return Path(path).expanduser()


def _check_arguments(
    g: Bipartite, n: int, max_nodes: int | None, color: str | None, label: str | bool
) -> None:
    if drop_zero_edges(g).biadjacency.nnz == 0:
        raise InputError("The graph has no edges, so there is nothing to report. Check the filters.")
    for name, value, maximum in (("n", n or 0, _MAX_LIST_LENGTH), ("max_nodes", max_nodes, _MAX_NODE_COUNT)):
        check_count(name, value)
        if value is not None and value > maximum:
            raise InputError(f"{format_option(name)} must be at most {maximum:,}, got {value:,}.")
    nodes = [g.left, g.right]
    check_label(label, *nodes)
    if color is not None and color != COMMUNITY and all(get_attribute(side, color) is None for side in nodes):
        raise make_attribute_error("color", color, nodes, COMMUNITY)


def _remove_user_attributes(g: Bipartite) -> Bipartite:
    """Return `g` without an item attribute that is named after the left side, and so holds its ids."""
    column = get_attribute(g.right, g.left.name)
    if column is None or g.right.attributes is None:
        return g
    return replace(g, right=replace(g.right, attributes=g.right.attributes.drop(columns=column.name)))


def _estimate_detail_count(g: Bipartite, entries_per_node: int) -> int:
    """Return how many nodes of a side can have lists. The larger side gets what the smaller does not use."""
    total = MAX_PAGE_BYTES // (_BYTES_PER_LIST_ENTRY * entries_per_node)
    return max(total - min(*g.shape, total // 2), _MIN_NODE_COUNT)


def _reduce_counts(map_count: int, detail_count: int, ratio: float) -> tuple[int, int]:
    """Return smaller counts, for a page whose size must be multiplied by `ratio`."""
    factor = float(np.clip(0.9 * ratio**2, 0.1, 0.9))
    if detail_count > _PREFERRED_DETAIL_COUNT:
        return map_count, max(int(factor * detail_count), _PREFERRED_DETAIL_COUNT)
    map_count = max(int(factor * map_count), _MIN_NODE_COUNT)
    return map_count, min(map_count, detail_count)


def _warn_about_omitted_nodes(g: Bipartite, items_only: bool, count: int) -> None:
    sides = [g.right] if items_only else [g.left, g.right]
    if limits := [f"{count:,} of {len(nodes):,} {nodes.name}" for nodes in sides if len(nodes) > count]:
        emit_warning(
            f"The report has similar nodes and recommendations for the most active {' and '.join(limits)} "
            f"nodes. See {format_option('max_nodes')}."
        )
