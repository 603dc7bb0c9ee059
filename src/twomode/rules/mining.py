"""`tm.mine_rules`: validate the thresholds, check the size, and build the table of rules."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from twomode.errors import InputError, TooLargeError
from twomode.graph import Bipartite, Nodes, Side, get_attribute_columns, get_side
from twomode.rules.itemsets import ItemsetCounter, Level
from twomode.runtime import (
    Floats,
    Ints,
    check_count,
    check_memory,
    check_number,
    choose_wording,
    emit_warning,
    format_option,
)
from twomode.sparse import Csr

_DEFAULT_MIN_SUPPORT, _DEFAULT_MIN_COUNT = 0.001, 3
_MAX_LONG_RULES = 20_000_000  # frequent rules with several antecedent items, before the other thresholds
_BYTES_PER_COUNT, _BYTES_PER_RULE, _BYTES_PER_ANTECEDENT_ITEM, _BYTES_PER_BASKET_ENTRY = 48, 250, 32, 12
_ESTIMATE_THRESHOLD = 20_000_000  # possible item pairs; fewer need no estimate unless rules are longer
_BULK_RATIO, _MIN_BULK_SIZE = 10, 50  # a bulk basket exceeds both: a multiple of the median, and a size


class _Rules(NamedTuple):
    """The rules of one or more levels, as parallel arrays."""

    antecedents: Ints  # row indices of the antecedents
    consequents: Ints
    counts: Floats
    antecedent_counts: Floats


def mine_rules(
    g: Bipartite,
    onto: str,
    *,
    min_count: int | None = None,
    min_support: float | None = None,
    min_confidence: float = 0.1,
    min_lift: float = 0.0,
    max_length: int = 2,
    threads: int | None = None,
    progress: bool | None = None,
) -> pd.DataFrame:
    """Find association rules: baskets that contain the antecedent also tend to contain the consequent.

    A basket contains an item if their edge weighs more than 0. Baskets without an item are not counted.

    Parameters
    ----------
    g : Bipartite
        A graph of baskets and items.
    onto : str
        The side of the items: its name, "left" or "right".
    min_count : int, optional
        The minimum number of baskets that contain all of a rule's items. Without this and `min_support`,
        it is 0.1% of the baskets, and at least 3.
    min_support : float, optional
        The same threshold as a fraction of the baskets. If both are given, both apply.
    min_confidence : float
        The minimum fraction of the antecedent's baskets that contain the consequent.
    min_lift : float
        The minimum ratio of the confidence to the consequent's own support.
    max_length : int
        The maximum number of items in a rule, including its one consequent.
    threads : int, optional
        Defaults to the CPUs that the process may use. Results do not depend on it.
    progress : bool, optional
        Show a progress bar. By default, long work shows one in a terminal or notebook.

    Returns
    -------
    pandas.DataFrame
        The columns `antecedent`, `consequent`, `count`, `support`, `confidence`, `lift`, `leverage` and
        `conviction`, and then the items' attributes, by descending lift. If `max_length` exceeds 2, every
        antecedent is a tuple of ids, and so is each of its attributes.

    Raises
    ------
    InputError
        If `onto` is not a side, or a threshold is out of range.
    TooLargeError
        If the result would not fit in memory, or over 20 million longer rules would reach `min_count`.

    References
    ----------
    Agrawal, Imielinski and Swami (1993). Mining association rules between sets of items in large databases.
    SIGMOD, 207-216.

    Brin, Motwani, Ullman and Tsur (1997). Dynamic itemset counting and implication rules for market basket
    data. SIGMOD, 255-264.

    Examples
    --------
    >>> import twomode as tm
    >>> baskets = tm.Bipartite.from_edges([(1, "tea"), (1, "jam"), (2, "tea"), (3, "ham"), (4, "ham")])
    >>> tm.mine_rules(baskets, "right", min_count=1)[["antecedent", "consequent", "confidence", "lift"]]
      antecedent consequent  confidence  lift
    0        jam        tea         1.0   2.0
    1        tea        jam         0.5   2.0
    """
    side = get_side(g, onto).positive
    _check_thresholds(min_count, min_support, min_confidence, min_lift)
    check_count("max_length", max_length, 2, required=True)
    check_count("threads", threads)
    basket_count, item_counts = side.other.active_count, side.matrix.deg
    min_count = _resolve_min_count(min_count, min_support, basket_count)
    counter = ItemsetCounter(side.matrix, side.other.matrix, min_count, threads)

    def select_rules(level: Level) -> Csr:
        counts = level.counts
        antecedent_counts = np.repeat(level.baskets.deg, counts.lengths)
        lifts = counts.values * basket_count / (antecedent_counts * item_counts[counts.indices])
        is_confident = counts.values / antecedent_counts >= min_confidence
        return counts.filter_entries(is_confident & (lifts >= min_lift))

    if max_length > 2 or int((item_counts >= min_count).sum()) ** 2 > _ESTIMATE_THRESHOLD:
        budget = _SizeBudget(side, min_count)
        for level in counter.count_levels(max_length, is_sampled=True):
            budget.add_level(level, select_rules(level).nnz)
    _warn_about_bulk_baskets(side.other)

    parts = [_Rules(np.empty(0, np.int32), np.empty(0, np.int32), np.empty(0), np.empty(0))]
    antecedents: list[Ints] = []
    budget = _SizeBudget(side, min_count)  # the exact sizes, in case the sample missed a dense cluster
    for level in counter.count_levels(max_length, progress=progress):
        selected = select_rules(level)
        budget.add_level(level, selected.nnz)
        has_rule = selected.lengths > 0
        rows = np.repeat(np.arange(has_rule.sum()), selected.lengths[has_rule]) + sum(map(len, antecedents))
        antecedent_counts = np.repeat(level.baskets.deg, selected.lengths)
        parts.append(_Rules(rows, selected.indices, selected.values, antecedent_counts))
        antecedents.append(level.antecedents[has_rule])
    rules = _Rules(*map(np.concatenate, zip(*parts, strict=True)))
    if not len(rules.counts):
        emit_warning(
            f"No rule reaches {format_option('min_count', min_count)} of {basket_count:,} baskets, "
            f"{format_option('min_confidence', min_confidence)} and {format_option('min_lift', min_lift)}."
        )
    return _build_table(rules, antecedents, side, max_length > 2)


def get_rule_id_columns(g: Bipartite, onto: str) -> dict[str, Nodes]:
    """Map each id column of a table of rules to the nodes that it refers to."""
    return dict.fromkeys(("antecedent", "consequent"), get_side(g, onto).nodes)


def _check_thresholds(
    min_count: int | None, min_support: float | None, min_confidence: float, min_lift: float
) -> None:
    check_count("min_count", min_count)
    check_number("min_support", min_support)
    check_number("min_confidence", min_confidence, required=True)
    check_number("min_lift", min_lift, required=True)
    for name, value in (("min_support", min_support or 0), ("min_confidence", min_confidence)):
        if not 0 <= value <= 1:
            raise InputError(f"{format_option(name)} must be a fraction from 0 to 1, got {value!r}.")


def _resolve_min_count(min_count: int | None, min_support: float | None, basket_count: int) -> int:
    if min_count is None and min_support is None:
        min_count, min_support = _DEFAULT_MIN_COUNT, _DEFAULT_MIN_SUPPORT
    # Without rounding, a support of 0.07 would require 8 of 100 baskets.
    support_count = int(np.ceil(round((min_support or 0) * basket_count, 6)))
    return min(max(int(min_count or 1), support_count), np.iinfo(np.int32).max)


class _SizeBudget:
    """Sums the sizes of the levels, and raises TooLargeError as soon as they exceed a limit."""

    def __init__(self, side: Side, min_count: int) -> None:
        self._byte_count = self._long_rule_count = 0.0
        self._advice = (
            f"Raise {format_option('min_count')} above {min_count:,}, lower {format_option('max_length')}, "
            f"or drop the largest baskets with {_format_degree_filter(side.other, 'N')}."
        )

    def add_level(self, level: Level, rule_count: int) -> None:
        length = level.antecedents.shape[1]
        self._long_rule_count += level.counts.nnz * level.scale * (length > 1)
        if self._long_rule_count > _MAX_LONG_RULES:
            raise TooLargeError(
                f"About {self._long_rule_count:,.0f} rules of up to {length + 1} items are frequent, and the "
                f"limit is {_MAX_LONG_RULES:,}. {self._advice}"
            )
        self._byte_count += level.scale * (
            rule_count * (_BYTES_PER_RULE + length * _BYTES_PER_ANTECEDENT_ITEM)
            + level.counts.nnz * _BYTES_PER_COUNT
            + level.baskets.nnz * _BYTES_PER_BASKET_ENTRY
        )
        check_memory(self._byte_count, f"The rules of up to {length + 1} items", self._advice)


def _format_degree_filter(baskets: Side, size: object) -> str:
    name = baskets.nodes.name
    return choose_wording(f"g.filter({name!r}, max_degree={size})", f"--max-degree {name}={size}")


def _warn_about_bulk_baskets(baskets: Side) -> None:
    """Warn if a few large baskets hold most item pairs: their number is quadratic in a basket's size."""
    sizes = baskets.matrix.deg[baskets.matrix.lengths > 0]
    if sizes.max(initial=0) <= _MIN_BULK_SIZE:
        return
    limit = max(int(_BULK_RATIO * np.median(sizes)), _MIN_BULK_SIZE)
    pair_counts, is_bulk = sizes * (sizes - 1), sizes > limit
    if (fraction := pair_counts[is_bulk].sum() / pair_counts.sum()) > 0.5:
        emit_warning(
            f"{is_bulk.sum():,} of {len(sizes):,} baskets have over {limit:,} items and hold {fraction:.0%} "
            f"of all item pairs, so they dominate the rules. Drop them with "
            f"{_format_degree_filter(baskets, limit)}."
        )


def _build_table(rules: _Rules, antecedents: list[Ints], side: Side, has_tuples: bool) -> pd.DataFrame:
    nodes, basket_count, item_counts = side.nodes, side.other.active_count, side.matrix.deg
    # Products of counts are exact, so equal lifts tie, and the sort is stable.
    lifts = rules.counts * basket_count / (rules.antecedent_counts * item_counts[rules.consequents])
    order = np.lexsort((-rules.counts, -lifts))
    rows, consequents = rules.antecedents[order], rules.consequents[order]
    counts, antecedent_counts = rules.counts[order], rules.antecedent_counts[order]
    consequent_support, confidence = item_counts[consequents] / basket_count, counts / antecedent_counts

    first_items = antecedents[0][rows, 0] if antecedents and not has_tuples else rows

    def take_antecedents(values: pd.Index | pd.Series) -> object:
        if not has_tuples:
            return values.array.take(first_items)
        objects = np.array(values.astype(object))
        objects[pd.isna(objects)] = None
        tuples = (tuple(row) for level in antecedents for row in objects[level].tolist())
        return np.fromiter(tuples, object)[rows]

    columns = {
        "antecedent": take_antecedents(nodes.ids) if has_tuples else nodes.take_ids(first_items),
        "consequent": nodes.take_ids(consequents),
        "count": counts.astype(np.int64),
        "support": counts / basket_count,
        "confidence": confidence,
        "lift": lifts[order],
        "leverage": (counts - antecedent_counts * consequent_support) / basket_count,
        "conviction": np.divide(
            1 - consequent_support, 1 - confidence, out=np.full(len(counts), np.inf), where=confidence < 1
        ),
    }
    for name, values in get_attribute_columns("antecedent", nodes).items():
        columns[name] = take_antecedents(values)
    for name, values in get_attribute_columns("consequent", nodes).items():
        columns[name] = values.array.take(consequents)
    return pd.DataFrame(columns, copy=False)
