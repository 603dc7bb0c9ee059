"""`tm.split`: hold out edges to test on, by time or at random for each user."""

import numbers
from dataclasses import replace
from typing import Any

import numpy as np

from twomode import io
from twomode.errors import InputError
from twomode.graph import Bipartite, Events, select_events
from twomode.runtime import check_count, format_option
from twomode.sparse import Csr, argsort_columns, for_each_chunk

type SplitResult = tuple[Bipartite, Bipartite]

VALIDATION_FRACTION = 0.1  # the fraction that tuning holds out


def split(
    g: Any,
    test: float = 0.2,
    seed: int = 0,
    *,
    time: str | int | None = None,
    cutoff: object = None,
    validation: float | None = None,
    shuffle: bool = False,
    **read_options: Any,
) -> tuple[Any, ...]:
    """Split edges into a training graph and a test graph: by time if there are times, or else at random.

    Parameters
    ----------
    g : Bipartite, path or dataframe
        A graph, or anything that `tm.read` takes.
    test : float or int
        With times, the fraction of the rows to hold out: the latest ones, at one split time for all users.
        Without times, the fraction of each user's edges, or their number if it is an integer; every user
        keeps at least one edge.
    seed : int
        The same seed gives the same random split.
    time : str or int, optional
        The column of dates or numbers, when `g` is not a graph.
    cutoff : date, str or number, optional
        Hold out the rows from this time on, instead of a fraction.
    validation : float or int, optional
        Split the training part again in the same way, holding out this much.
    shuffle : bool
        Split at random even if there are times. The model then trains on the future, which inflates metrics.
    **read_options
        Keywords of `tm.read`, when `g` is not a graph.

    Returns
    -------
    tuple
        `(train, test)`. With `validation`, a third element holds the two parts of `train`, which
        `tm.tune` takes as its `validation`.

    Raises
    ------
    InputError
        If a size is out of range, or the times are ambiguous or cannot be split.

    Examples
    --------
    >>> import twomode as tm
    >>> train, test = tm.split(tm.datasets.shoppers(), test=1)
    >>> train.n_edges, test.n_edges
    (25, 10)
    """
    if not isinstance(g, Bipartite):
        g = io.read(g, time=time, **read_options)
    elif read_options or (time is not None and (g.events is None or g.events.axis.name != time)):
        raise InputError(
            f"{next(iter(read_options), 'time')} describes a table, not a graph. Pass the file or dataframe: "
            'tm.split("sales.csv", left="customer", right="item", time="date").'
        )
    is_by_time = g.events is not None and not shuffle
    _check_holdout_size("test", test, is_by_time)
    if validation is not None:
        _check_holdout_size("validation", validation, is_by_time)
    check_count("seed", seed, 0, required=True)
    if cutoff is not None and shuffle:
        raise InputError(f"{format_option('cutoff')} cannot be combined with {format_option('shuffle')}.")
    if cutoff is not None and not is_by_time:
        raise InputError(
            f"{format_option('cutoff')} needs the column that holds the times: add {format_option('time')}."
        )
    graphs = _split_by_time(g, test, cutoff) if is_by_time else _split_randomly(g, test, seed)
    return graphs if validation is None else (*graphs, split(graphs[0], validation, seed, shuffle=shuffle))


def _check_holdout_size(name: str, size: Any, is_by_time: bool) -> None:
    is_count = isinstance(size, numbers.Integral) and not isinstance(size, bool) and not is_by_time
    if not (isinstance(size, numbers.Real) and 0 < float(size) < (np.inf if is_count else 1)):
        count_clause = "" if is_by_time else ", or a whole number of edges for each user"
        raise InputError(
            f"{format_option(name)} must be a share between 0 and 1{count_clause}, got {size!r}."
        )


def _split_randomly(g: Bipartite, test: float, seed: int) -> SplitResult:
    biadjacency, rng = g.biadjacency, np.random.default_rng(seed)
    # Stochastic rounding holds out the expected fraction of short histories too.
    expected_counts = (
        np.floor(biadjacency.deg * test + rng.random(biadjacency.n_rows))
        if test < 1
        else min(test, biadjacency.n_cols)
    )
    random_keys = Csr(
        biadjacency.indptr, rng.integers(2**32, size=biadjacency.nnz, dtype=np.uint32), None, 2**32
    )
    test_counts = np.minimum(expected_counts, biadjacency.lengths - 1).clip(0).astype(np.int64)
    # Mask each user's first edges, then permute the mask onto the edges with the lowest random keys.
    test_mask = np.repeat(
        np.tile([True, False], biadjacency.n_rows),
        np.stack([test_counts, biadjacency.lengths - test_counts], 1).ravel(),
    )

    def shuffle_chunk(chunk: Csr, entries: slice) -> None:
        test_mask[entries][argsort_columns(chunk)] = test_mask[entries].copy()

    for_each_chunk(random_keys, shuffle_chunk, None)
    return replace(g, biadjacency=biadjacency.filter_entries(~test_mask)), replace(
        g, biadjacency=biadjacency.filter_entries(test_mask)
    )


def _split_by_time(g: Bipartite, fraction: float, cutoff: object) -> SplitResult:
    events = g.events
    assert events is not None
    split_time = _find_split_time(events, fraction, cutoff)
    is_later = events.times >= split_time
    account = (
        f"{g.account} Split at {events.axis.format_time(split_time)}: "
        f"{(~is_later).sum():,} rows before, {is_later.sum():,} from then on."
    )
    # Isolated nodes are dropped, because the users and items of later rows must not leak into training.
    train, test = (select_events(g, mask, drop_isolated=True) for mask in (~is_later, is_later))
    return replace(train, account=account), replace(test, account=account)


def _find_split_time(events: Events, fraction: float, cutoff: object) -> float:
    """Return `cutoff`, or else the time that holds out nearest to `fraction` of the rows."""
    times, row_counts = np.unique(events.times, return_counts=True)
    if len(times) < 2:
        raise InputError(
            f"The column {events.axis.name!r} needs at least two different times to split at, "
            "and one more to tune as well as test."
        )
    if cutoff is None:
        later_fractions = 1 - np.cumsum(row_counts)[:-1] / len(events)
        return float(times[1 + np.argmin(np.abs(later_fractions - fraction))])
    split_time = events.axis.parse_time(cutoff, "cutoff")
    if not times[0] < split_time <= times[-1]:
        raise InputError(
            f"The cutoff {cutoff} leaves no rows to {'test' if split_time > times[0] else 'train'} on: "
            f"{events.axis.name!r} runs from {events.format_period()}."
        )
    return split_time
