"""Run the report's analyses. The independent ones overlap, because each has long serial parts."""

import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import pandas as pd

from twomode.errors import TwomodeWarning
from twomode.graph import Bipartite, Side
from twomode.reporting.findings import Groups, evaluate_model, find_groups, find_rules
from twomode.reporting.layout import compute_positions, compute_vectors
from twomode.reporting.measures import ReportMeasure
from twomode.reporting.recommendations import ItemLists, ListBuilder, UserLists
from twomode.runtime import Floats, Ints, map_ordered
from twomode.sparse import Csr, select_top_k


@dataclass(frozen=True)
class SideResults:
    """The results for one side. Rows follow `order`, and columns are node indices in the graph."""

    order: Ints  # the nodes on the map, the most active first
    positions: Floats
    similar: list[Csr]  # for each measure
    lists: UserLists | ItemLists


@dataclass(frozen=True)
class Results:
    """Everything that the page can show, before it is cut to the size limit."""

    graph: Bipartite
    sides: Sequence[SideResults | None]  # None for a side that the page must not name
    groups: Groups
    rules: tuple[pd.DataFrame, int] | None
    evaluation: dict[str, Any] | None


def compute_results(
    builder: ListBuilder,
    measures: Sequence[ReportMeasure],
    map_count: int,
    detail_count: int,
    items_only: bool,
    seed: int,
    threads: int | None,
) -> Results:
    """Analyze `builder.graph`. Per side, `map_count` nodes get positions, and `detail_count` get lists."""
    g, n, allowed_items = builder.graph, builder.n, builder.allowed_items
    sides = {index: Side(g, index == 0) for index in ((1,) if items_only else (0, 1))}
    orders = {index: select_top_k(side.positive.matrix.deg, map_count) for index, side in sides.items()}
    similar = {
        index: [measure.find_similar(side, orders[index][:detail_count], n, threads) for measure in measures]
        for index, side in sides.items()
    }

    def compute_map() -> tuple[Groups, dict[int, Floats]]:
        groups, vectors = find_groups(g, items_only, seed, threads), compute_vectors(g, seed, threads)
        return groups, {
            index: compute_positions(vectors[index][order], groups.labels[index][order], seed)
            for index, order in orders.items()
        }

    def compute_lists() -> dict[int, UserLists | ItemLists]:
        recommenders = builder.recommend_to_users, builder.recommend_for_items
        return {index: recommenders[index](order[:detail_count]) for index, order in orders.items()}

    tasks: list[Callable[[], Any]] = [
        compute_map,
        compute_lists,
        lambda: evaluate_model(g, builder.model, n, threads),
        lambda: find_rules(g, allowed_items, threads),
    ]
    # These analyses warn about options that the report does not have, such as those of `mine_rules`.
    with warnings.catch_warnings(action="ignore", category=TwomodeWarning):
        (groups, positions), lists, evaluation, rules = map_ordered(lambda task: task(), tasks, threads)
    side_results = [
        SideResults(orders[index], positions[index], similar[index], lists[index]) if index in sides else None
        for index in (0, 1)
    ]
    return Results(g, side_results, groups, rules, evaluation)
