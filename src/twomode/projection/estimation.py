"""Estimate the size of a projection from a weighted sample of its rows."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from twomode.display import format_count
from twomode.formula import parse_formula
from twomode.graph import Bipartite, get_side
from twomode.projection.edge_selection import select_edges
from twomode.projection.hubs import find_hubs, format_hubs
from twomode.projection.options import ProjectionOptions
from twomode.projection.projector import Projector
from twomode.runtime import Floats, Ints, format_bytes
from twomode.sparse import BYTES_PER_EDGE

# Sampling has two stages: paths are counted for many rows, and a subsample of those is projected.
_PATH_SAMPLE_SIZE, _EDGE_SAMPLE_SIZE = 8_192, 128
_PATH_COUNT_TOLERANCE = 0.05


@dataclass(frozen=True, repr=False)
class Estimate:
    """The estimated size of a projection, as returned by `estimate`.

    Attributes
    ----------
    onto : str
        The name of the projected side.
    edges : int
        The estimated number of edges.
    bytes : int
        The estimated memory that the result occupies.
    hubs : pandas.DataFrame
        The other side's nodes of highest degree, with the columns `id`, `degree`, `pairs` (the number of
        pairs that the node links) and `share` (its fraction of all two-step paths).

    Examples
    --------
    >>> import twomode as tm
    >>> tm.estimate(tm.datasets.shoppers(), onto="customer").hubs["id"][0]
    'Clothing'
    """

    onto: str
    edges: int
    bytes: int
    hubs: pd.DataFrame

    def __repr__(self) -> str:
        size = f"Onto {self.onto}: about {format_count(self.edges, 'edge')}, {format_bytes(self.bytes)}."
        return f"{size} {format_hubs(self.hubs)}".strip()


def estimate(
    g: Bipartite,
    onto: str,
    measure: str = "count",
    *,
    params: Mapping[str, float] | None = None,
    top_k: int | None = None,
    min_weight: float | None = None,
    min_shared: int = 1,
) -> Estimate:
    """Estimate the edge count and memory of a projection from a sample of its rows.

    Parameters
    ----------
    g, onto, params, top_k, min_weight, min_shared
        As in `project`.
    measure : str
        A measure name or a formula.

    Returns
    -------
    Estimate
        The size, and the hubs that contribute most to it.

    Raises
    ------
    InputError
        If `onto` is not a side, or an option is invalid.

    Examples
    --------
    >>> import twomode as tm
    >>> tm.estimate(tm.datasets.shoppers(), onto="customer").edges
    45
    """
    formula = parse_formula(measure, params)
    options = ProjectionOptions(formula, top_k=top_k, min_weight=min_weight, min_shared=min_shared)
    side = select_edges(get_side(g, onto), formula)
    projector = Projector(side, options)
    # A sample can miss the few rows that pass a threshold, so only an exact count may report no edges.
    edge_count = estimate_edge_count(projector) or sum(block.nnz for _, block in projector.iter_blocks())
    byte_count = edge_count * BYTES_PER_EDGE + side.matrix.indptr.nbytes
    return Estimate(side.nodes.name, edge_count, byte_count, find_hubs(side))


def estimate_edge_count(projector: Projector) -> int:
    """Project a few rows, each sampled in proportion to an upper bound on its edge count."""
    options, node_count = projector.options, len(projector.side.nodes)
    if options.function is not None:  # count its candidates, without calling it
        options = replace(options, function=None, min_weight=None)
    rows, row_weights, path_counts = _sample_rows(projector)
    upper_bounds = np.minimum(path_counts, min(options.top_k or node_count, node_count - 1))
    upper_bounds += (projector.source_matrix.lengths[rows] > 0) * options.self_loops
    if not upper_bounds.any():
        return 0
    order = np.argsort(path_counts)  # sorting stratifies the systematic sample by path count
    subsample, subsample_weights = _sample_by_size((upper_bounds * row_weights)[order], _EDGE_SAMPLE_SIZE)
    sample_weights = np.bincount(order[subsample], subsample_weights, len(rows)) * row_weights
    is_sampled = sample_weights > 0
    sources = projector.row_nodes[rows[is_sampled]]
    sample = Projector(projector.side, options, source_indices=sources, threads=1, progress=False)
    edge_counts = np.concatenate([block.lengths for _, block in sample.iter_blocks()])
    return round(float(edge_counts @ sample_weights[is_sampled]) / (1 if projector.directed else 2))


def _sample_rows(projector: Projector) -> tuple[Ints, Floats, Ints]:
    """Return row indices sampled by length, their sample weights, and their path counts to other nodes."""
    matrix, transpose = projector.source_matrix, projector.side.other.matrix
    if projector.source_indices is None and matrix.n_rows > _PATH_SAMPLE_SIZE:
        sizes = matrix.lengths + max(matrix.nnz // matrix.n_rows, 1)
        rows, weights = _sample_by_size(sizes, _PATH_SAMPLE_SIZE)
        sample = matrix.take(rows)
        path_counts = sample.count_paths(transpose) - sample.lengths
        # The exact total is known. A mismatch means that a few unsampled rows have most of the paths.
        if np.isclose(path_counts @ weights, projector.path_count - matrix.nnz, rtol=_PATH_COUNT_TOLERANCE):
            return rows, weights, path_counts
    return np.arange(matrix.n_rows), np.ones(matrix.n_rows), matrix.count_paths(transpose) - matrix.lengths


def _sample_by_size(sizes: Floats | Ints, sample_size: int) -> tuple[Ints, Floats]:
    """Return the indices and weights of a systematic sample with probability proportional to `sizes`."""
    if len(sizes) <= sample_size:
        return np.arange(len(sizes)), np.ones(len(sizes))
    cumulative_sizes = np.cumsum(sizes)
    step = cumulative_sizes[-1] / sample_size
    points = ((np.arange(sample_size) + 0.5) * step).astype(cumulative_sizes.dtype)
    indices, counts = np.unique(cumulative_sizes.searchsorted(points, "right"), return_counts=True)
    return indices, counts * step / sizes[indices]
