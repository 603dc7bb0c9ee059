"""Two worked examples, and a generator of graphs with realistic skew."""

import csv
from importlib.resources import files

import numpy as np
import pandas as pd

from twomode.errors import InputError
from twomode.graph import Bipartite, Nodes, build_graph
from twomode.runtime import Floats, Ints, check_count, check_number

__all__ = ["random", "shoppers", "toy"]


def shoppers() -> Bipartite:
    """Load ten fictional customers and their monthly visits to ten kinds of store.

    The data is from the post "GNN - Projection" on Winnie's blog Live & Learn.

    Returns
    -------
    Bipartite
        A weighted graph with the sides "customer" and "store".

    Examples
    --------
    >>> shoppers()
    <Bipartite: 10 customer x 10 store, 35 edges>
    """
    return _load_example("shoppers.csv")


def toy() -> Bipartite:
    """Load a small example from a teaching notebook on collaborative filtering.

    Returns
    -------
    Bipartite
        Eight users, `x1` to `x8`, and six items, `y1` to `y6`.

    Examples
    --------
    >>> toy().shape
    (8, 6)
    """
    return _load_example("toy.csv")


def random(
    n_left: int = 1_000,
    n_right: int = 500,
    n_edges: int = 10_000,
    *,
    skew: float = 0.7,
    weighted: bool = False,
    seed: int = 0,
) -> Bipartite:
    """Generate a random graph in which a few nodes have most of the edges.

    Parameters
    ----------
    n_left, n_right : int, default 1000 and 500
        The numbers of left and right nodes. The ids are 0, 1, 2, ...
    n_edges : int, default 10000
        The exact number of edges.
    skew : float, default 0.7
        On each side, the node of rank r is sampled in proportion to `r ** -skew`. 0 is uniform.
    weighted : bool, default False
        Give the edges geometrically distributed integer weights of at least 1.
    seed : int, default 0
        The random seed.

    Returns
    -------
    Bipartite
        A graph with the sides "left" and "right".

    Raises
    ------
    InputError
        If `n_edges` exceeds `n_left * n_right`.

    Examples
    --------
    >>> random(100, 50, 400, seed=1).n_edges
    400
    """
    check_count("seed", seed, 0)
    for name, count in {"n_left": n_left, "n_right": n_right, "n_edges": n_edges}.items():
        check_count(name, count, 0, required=True)
    check_number("skew", skew, required=True)
    if n_edges > n_left * n_right:
        raise InputError(f"n_edges must be at most n_left * n_right = {n_left * n_right}, got {n_edges}.")
    rng = np.random.default_rng(seed)
    left, right = (rng.permutation(np.arange(1.0, size + 1) ** -skew) for size in (n_left, n_right))
    rows, cols = np.divmod(_sample_cells(rng, left, right, n_edges), max(n_right, 1))
    weights = rng.geometric(0.4, n_edges).astype(np.float64) if weighted else None
    nodes = Nodes("left", pd.RangeIndex(n_left)), Nodes("right", pd.RangeIndex(n_right))
    return build_graph(*nodes, rows, cols, weights)


def _sample_cells(rng: np.random.Generator, left: Floats, right: Floats, count: int) -> Ints:
    """Sample `count` distinct flat indices of the matrix, given each side's popularity."""
    cells = np.empty(0, np.int64)
    while len(cells) < count:
        sample_size = count + count // 4 + 100
        rows, cols = (_sample_indices(rng, popularity, sample_size) for popularity in (left, right))
        previous_count = len(cells)
        cells = pd.unique(np.concatenate([cells, rows * len(right) + cols]))
        if len(cells) - previous_count < sample_size // 10:  # mostly duplicates: flatten the distribution
            left, right = np.sqrt(left), np.sqrt(right)
    return cells[:count]


def _sample_indices(rng: np.random.Generator, popularity: Floats, count: int) -> Ints:
    """Sample like `rng.choice`, by inverse transform with a guide table that avoids most binary searches."""
    cdf = np.cumsum(popularity / popularity.sum())
    cdf /= cdf[-1]
    uniforms, table_size = rng.random(count), 2 << len(popularity).bit_length()
    indices = cdf.searchsorted(np.arange(table_size) / table_size, side="right")[
        (uniforms * table_size).astype(np.intp)
    ]
    unresolved = np.flatnonzero(cdf[indices] <= uniforms)
    indices[unresolved] += 1
    unresolved = unresolved[cdf[indices[unresolved]] <= uniforms[unresolved]]
    indices[unresolved] = cdf.searchsorted(uniforms[unresolved], side="right")
    return indices


def _load_example(name: str) -> Bipartite:
    header, *edges = csv.reader((files(__name__) / name).read_text(encoding="utf-8").splitlines())
    return Bipartite.from_edges(edges, left=header[0], right=header[1])
