"""Random graphs that keep the degrees, or the total weights, of a given graph."""

from collections.abc import Iterator

import numpy as np
lazy from scipy import sparse, stats

from twomode.errors import InputError
from twomode.graph import Bipartite, check_positive_weights, check_weights_read, get_side
from twomode.runtime import check_choice, check_count, check_memory, format_option
from twomode.sparse import Csr
lazy from twomode.engine import sample_curveball
lazy from twomode.ranking import has_integer_weights

NULL_MODELS = ("curveball", "patefield")
_BYTES_PER_ELEMENT = 48


def sample_null_graphs(
    g: Bipartite, null_model: str = "curveball", n_samples: int = 1000, seed: int = 0
) -> Iterator[Bipartite]:
    """Draw random graphs that have the same nodes as `g`, and the same degrees or total weights.

    Parameters
    ----------
    g : Bipartite
        The observed graph.
    null_model : {"curveball", "patefield"}, default "curveball"
        "curveball" keeps each node's number of positive edges, and gives unweighted graphs. "patefield"
        keeps each node's total weight, and requires weights that are counts.
    n_samples : int, default 1000
        The number of graphs.
    seed : int, default 0
        The random seed.

    Returns
    -------
    iterator of Bipartite
        The graphs, each drawn when it is requested.

    Raises
    ------
    InputError
        If "patefield" meets a weight that is negative or not an integer.

    References
    ----------
    Strona, G., Nappo, D., Boccacci, F., Fattorini, S. and San-Miguel-Ayanz, J. (2014). A fast and unbiased
    procedure to randomize ecological binary matrices with fixed row and column totals. Nature
    Communications, 5, 4114.

    Patefield, W. M. (1981). An efficient method of generating random R x C tables with given row and
    column totals. Applied Statistics, 30(1), 91-97.

    Examples
    --------
    >>> import twomode as tm
    >>> g = tm.datasets.shoppers()
    >>> [sample.degrees("store").equals(g.degrees("store")) for sample in sample_null_graphs(g, n_samples=2)]
    [True, True]
    """
    get_side(g, "left")
    check_null_model(g, null_model, n_samples, seed)
    matrix, transpose = g.positive.biadjacency, g.positive.transpose
    sample = sample_curveball if null_model == "curveball" else _sample_patefield
    return (Bipartite(g.left, g.right, result) for result in sample(matrix, transpose, n_samples, seed))


def check_null_model(g: Bipartite, null_model: str, n_samples: int, seed: int) -> None:
    """Raise InputError unless `sample_null_graphs` can run with these arguments."""
    check_choice("null_model", null_model, NULL_MODELS)
    check_count("n_samples", n_samples, required=True)
    check_count("seed", seed, 0, required=True)
    if null_model == "patefield":
        subject = format_option("null_model", null_model)
        check_weights_read(g, subject)
        check_positive_weights(g, subject, allow_zero=True)
        if not has_integer_weights(g.biadjacency):
            raise InputError(
                f"{subject} redistributes counts, but the weights are not all integers. "
                f"{format_option('null_model', 'curveball')} ignores the weights."
            )
        element_count = min(g.biadjacency.strength.sum(), g.shape[0] * g.shape[1])
        check_memory(_BYTES_PER_ELEMENT * element_count, f"A sample of {subject}", "Select fewer nodes.")


def _sample_patefield(matrix: Csr, transpose: Csr, sample_count: int, seed: int) -> Iterator[Csr]:
    rng, shape = np.random.default_rng(seed), (matrix.n_rows, matrix.n_cols)
    totals = matrix.strength.astype(np.int64), transpose.strength.astype(np.int64)
    if totals[0].sum() <= shape[0] * shape[1]:
        # Matching single interactions at random gives the same distribution, without a dense table.
        rows, columns = (np.repeat(np.arange(len(counts), dtype=np.int32), counts) for counts in totals)
        for _ in range(sample_count):
            table = sparse.csr_array((np.ones(len(rows)), (rows, rng.permutation(columns))), shape)
            yield Csr.from_scipy(table)
        return
    active_rows, active_columns = map(np.flatnonzero, totals)
    distribution = stats.random_table(totals[0][active_rows], totals[1][active_columns])
    for _ in range(sample_count):
        counts = np.zeros(shape)
        counts[np.ix_(active_rows, active_columns)] = distribution.rvs(method="patefield", random_state=rng)
        yield Csr.from_scipy(sparse.csr_array(counts))
