"""`tm.project` and `tm.project_batches`."""

from collections.abc import Hashable, Iterable, Mapping

import pyarrow as pa

from twomode.graph import Bipartite
from twomode.projection.execution import compute_projection, create_projector, stream_edges
from twomode.projection.function_measure import Measure
from twomode.projection.options import parse_options
from twomode.projection.result import Projection


def project(
    g: Bipartite,
    onto: str,
    measure: Measure = "count",
    *,
    params: Mapping[str, float] | None = None,
    top_k: int | None = None,
    min_weight: float | None = None,
    min_shared: int = 1,
    nodes: Iterable[Hashable] | None = None,
    self_loops: bool = False,
    via: bool = False,
    symmetric: bool = False,
    threads: int | None = None,
    progress: bool | None = None,
) -> Projection:
    """Link the nodes of side `onto` that share a neighbor, and weight each edge by `measure`.

    Parameters
    ----------
    g : Bipartite
        The graph.
    onto : str
        The side whose nodes are linked: its name, "left" or "right".
    measure : str or callable
        A name from `tm.measures()`, a formula such as `"shared / sqrt(deg_v)"`, or a Python function that
        takes a `tm.Pair` and returns a number.
    params : mapping, optional
        Values for the formula's parameters.
    top_k : int, optional
        Keep each node's `top_k` highest weights. Ties go to the smaller id.
    min_weight : float, optional
        Keep only edges with at least this weight.
    min_shared : int
        Keep only pairs that share at least this many neighbors.
    nodes : iterable of ids, optional
        Use only these nodes as sources.
    self_loops : bool
        Also pair each node with itself.
    via : bool
        Add each edge's shared neighbors, as the list column `via`.
    symmetric : bool
        Declare that a Python function gives the same value when `u` and `v` are swapped.
    threads : int, optional
        The thread count. It defaults to the CPUs that the process may use, and does not affect the result.
    progress : bool, optional
        Show a progress bar. By default, a long call shows one in a terminal or notebook.

    Returns
    -------
    Projection
        The network. It is directed with `top_k`, `nodes`, a formula that changes when `u` and `v` are
        swapped, or a function that is not declared symmetric.

    Raises
    ------
    InputError
        If `onto` is not a side, or an option is invalid.
    UnknownIdError
        If `nodes` contains an id that is not on that side.
    FormulaError
        If `measure` is invalid, or is not a finite number for some pair.
    TooLargeError
        If the result would not fit in memory.

    Examples
    --------
    >>> import twomode as tm
    >>> p = tm.project(tm.datasets.shoppers(), onto="customer", measure="jaccard", top_k=2)
    >>> p.neighbors("Ava")
       target  weight
    0  Sophia    0.75
    1    Alex    0.60
    """
    options = parse_options(
        measure,
        params,
        top_k=top_k,
        min_weight=min_weight,
        min_shared=min_shared,
        self_loops=self_loops,
        via=via,
        symmetric=symmetric,
    )
    return compute_projection(
        create_projector(g, onto, options, nodes=nodes, threads=threads, progress=progress)
    )


def project_batches(
    g: Bipartite,
    onto: str,
    measure: Measure = "count",
    *,
    params: Mapping[str, float] | None = None,
    top_k: int | None = None,
    min_weight: float | None = None,
    min_shared: int = 1,
    nodes: Iterable[Hashable] | None = None,
    self_loops: bool = False,
    via: bool = False,
    symmetric: bool = False,
    threads: int | None = None,
    progress: bool | None = None,
) -> pa.RecordBatchReader:
    """Stream the edges of `project`, in the same order, without holding them all in memory.

    Parameters
    ----------
    g, onto, measure, params, top_k, min_weight, min_shared, nodes, self_loops, via, symmetric
        As in `project`.
    threads, progress
        As in `project`.

    Returns
    -------
    pyarrow.RecordBatchReader
        The edge table. Each batch is computed when it is read.

    Raises
    ------
    InputError
        If `onto` is not a side, or an option is invalid.
    FormulaError
        If `measure` is invalid or, while reading, is not a finite number for some pair.

    Examples
    --------
    >>> import twomode as tm
    >>> sum(len(batch) for batch in tm.project_batches(tm.datasets.shoppers(), onto="customer"))
    45
    """
    options = parse_options(
        measure,
        params,
        top_k=top_k,
        min_weight=min_weight,
        min_shared=min_shared,
        self_loops=self_loops,
        via=via,
        symmetric=symmetric,
    )
    return stream_edges(create_projector(g, onto, options, nodes=nodes, threads=threads, progress=progress))
