"""`twomode.spark.project`."""

from collections.abc import Hashable, Iterable, Mapping
from dataclasses import replace
from operator import attrgetter
from typing import Any, Literal

lazy from pyspark.sql import DataFrame
lazy from pyspark.sql.types import StructType

from twomode.engine import NodeStatsArrays
from twomode.formula import WEIGHT_NAMES
from twomode.io import ReadOptions
from twomode.projection import Measure, ProjectionOptions, check_measure_weights, parse_options
from twomode.spark.adjacency_lists import build_list_schema, explode_lists, merge_top_k
from twomode.spark.block_projector import BlockProjector
from twomode.spark.blocks import copy_shared_columns, copy_whole_blocks, map_pairs
from twomode.spark.broadcast import collect_block, map_sources
from twomode.spark.graph import SparkGraph
from twomode.spark.sizing import (
    DEFAULT_TASK_MEMORY,
    check_sizing,
    choose_block_count,
    choose_task_count,
    get_task_slots,
)
from twomode.spark.sorted_groups import sum_weights
from twomode.spark.times import list_time_steps

_OTHER_SIDE = {"left": "right", "right": "left"}


def project(
    df: DataFrame,
    onto: str,
    measure: Measure = "count",
    *,
    left: str | int | None = None,
    right: str | int | None = None,
    weight: str | int | Literal[False] | None = None,
    duplicates: str = "sum",
    missing: Iterable[Hashable] | None = None,
    time: str | int | None = None,
    time_format: str | None = None,
    dayfirst: bool | None = None,
    timezone: str | None = None,
    since: object = None,
    until: object = None,
    half_life: object = None,
    params: Mapping[str, float] | None = None,
    top_k: int | None = None,
    min_weight: float | None = None,
    min_shared: int = 1,
    nodes: DataFrame | Iterable[Hashable] | None = None,
    self_loops: bool = False,
    via: bool = False,
    symmetric: bool = False,
    blocks: int | None = None,
    memory: int = DEFAULT_TASK_MEMORY,
) -> DataFrame:
    """Compute the edges of `tm.project` on Spark.

    Parameters
    ----------
    df : pyspark.sql.DataFrame
        The table of edges. The call validates it, and collects it if it is small enough to broadcast.
    onto, measure, params, top_k, min_weight, min_shared, self_loops, via, symmetric
        As in `tm.project`.
    left, right, weight, duplicates, missing, time, time_format, dayfirst, timezone
        As in `tm.read`.
    nodes : iterable of ids or pyspark.sql.DataFrame, optional
        Use only these nodes as sources. A DataFrame must have one column.
    since, until : date, str or number, optional
        Keep the rows from `since` up to, but not including, `until`, as `Bipartite.select_window` does.
    half_life : timedelta, str or number, optional
        Then decay the weights, as `Bipartite.decay_weights` does.
    blocks : int, optional
        Partition the nodes into this many blocks instead of broadcasting. A task holds two blocks at a time.
    memory : int
        The bytes of data that one task may hold, which limits a broadcast and the size of a block.

    Returns
    -------
    pyspark.sql.DataFrame
        `source`, `target`, `weight` and any `via`. It is evaluated lazily, and its rows are unordered.

    Raises
    ------
    InputError
        If `df` has an invalid row or column, or an option is invalid.
    MissingExtraError
        If PySpark is not installed.

    Examples
    --------
    >>> import twomode.spark
    >>> df = spark.read.parquet("purchases.parquet")  # doctest: +SKIP
    >>> twomode.spark.project(df, "product", "jaccard", top_k=10).show()  # doctest: +SKIP
    """
    reading = ReadOptions(
        left,
        right,
        weight,
        missing=missing,
        time=time,
        time_format=time_format,
        dayfirst=dayfirst,
        timezone=timezone,
    )
    graph = SparkGraph(df, reading, duplicates, list_time_steps(since, until, half_life))
    side = graph.resolve_side(onto)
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
    check_sizing(blocks, memory)
    sources = None if nodes is None else graph.validate_ids(side, nodes, "id")
    return build_projection(graph, side, options, sources, blocks, memory)


def build_projection(
    graph: SparkGraph,
    side: str,
    options: ProjectionOptions,
    sources: DataFrame | None,
    blocks: int | None,
    memory: int,
) -> DataFrame:
    """Build the query for a projection from validated arguments. `sources` limits the source ids."""
    projector = BlockProjector(options if sources is None else replace(options, force_directed=True))
    check_measure_weights(graph, options.measure)
    if options.function is not None:  # only a call shows whether it reads weights
        projector = replace(projector, unused_numeric_columns=graph.unread_weight_columns)
    via_type = graph.id_type(_OTHER_SIDE[side]) if options.via else None
    schema = build_list_schema(graph.id_type(side), graph.id_type(side), via_type)

    block = None
    if blocks is None:
        edges = _mark_sources(_select_edges(graph, side, projector, is_distinct=False), sources)
        # A term of `z` is stored for each edge, as a weight is.
        is_weighted = "weight" in edges.columns or "deg_z" in projector.variable_names
        block = collect_block(edges, graph.row_count, graph.id_bytes, memory, is_weighted)
    if block is not None:
        projector = replace(projector, n_nodes=len(block.ids), n_other=len(block.neighbor_ids))
        lists = map_sources(graph.rows, block, projector, schema)
    else:
        slots = get_task_slots(graph.rows)
        n_blocks = blocks or choose_block_count(graph.sizes["edges"], graph.id_bytes, memory, slots)
        lists = _project_blocks(graph, side, projector, sources, n_blocks, schema)
        lists = lists if options.top_k is None else merge_top_k(lists, options.top_k)
    return explode_lists(lists).drop("rank")


def _select_edges(graph: SparkGraph, side: str, projector: BlockProjector, is_distinct: bool) -> DataFrame:
    """Return the edges that the measure reads, from `u` on `side` to its neighbor `z`."""
    is_weighted = bool(projector.variable_names & WEIGHT_NAMES)
    edges = graph.select_edges(is_weighted, projector.options.measure.is_signed, is_distinct)
    return edges.withColumnsRenamed({side: "u", _OTHER_SIDE[side]: "z"})


def _mark_sources(edges: DataFrame, sources: DataFrame | None) -> DataFrame:
    if sources is None:
        return edges
    marked = edges.join(sources, edges["u"] == sources["id"], "left")
    return marked.selectExpr(*edges.columns, "id IS NOT NULL AS is_source")


def _project_blocks(
    graph: SparkGraph,
    side: str,
    projector: BlockProjector,
    sources: DataFrame | None,
    n_blocks: int,
    schema: StructType,
) -> DataFrame:
    """Return the adjacency lists of every pair of blocks."""
    table, names = _select_edges(graph, side, projector, is_distinct=True), projector.variable_names
    count_columns = {"n_nodes": "u", "n_other": "z"}
    counts: dict[str, Any] = {
        name: table.select(count_columns[name]).distinct().count() for name in names & count_columns.keys()
    }
    # A block holds whole rows, which give the statistics of u and v. Those of z span all the blocks.
    # The hint keeps Spark from broadcasting them.
    if "strength_z" in names:
        neighbor_stats = sum_weights(
            table, ["z"], ["u"], attrgetter("strength"), graph.has_exact_sums and graph.duplicates != "mean"
        )
        table = table.join(neighbor_stats.toDF("z", "deg", "strength").hint("merge"), "z")
    elif "deg_z" in names:
        table = table.join(table.groupBy("z").count().toDF("z", "deg").hint("merge"), "z")
    table = _mark_sources(table, sources)

    # Up to the mean degree of z, most columns have an edge in most blocks, so selecting them saves little.
    # A Python function reads the statistics of u and v from whole rows.
    edge_count = graph.sizes["edges"]
    mean_degree = edge_count / max(graph.sizes[_OTHER_SIDE[side]], 1)
    if projector.options.function is None and n_blocks > mean_degree:
        stat_names = [name for name in NodeStatsArrays._fields if names & {f"{name}_u", f"{name}_v"}]
        copies = copy_shared_columns(
            table, n_blocks, tuple({"deg", *stat_names}), projector.options.self_loops
        )
        copied_edge_count = edge_count * mean_degree
    else:
        copies, copied_edge_count = copy_whole_blocks(table, n_blocks), edge_count * n_blocks
    task_count = choose_task_count(copied_edge_count, n_blocks, get_task_slots(table))
    return map_pairs(copies, n_blocks, task_count, replace(projector, **counts), schema)
