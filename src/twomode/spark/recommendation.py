"""`twomode.spark.recommend`: the item method of `tm.Recommender`."""

from collections.abc import Hashable, Iterable, Mapping
from functools import partial
from typing import Literal

import pyarrow as pa
lazy from pyspark.sql import DataFrame

from twomode.io import ReadOptions
from twomode.projection import Measure, parse_options
from twomode.recommender import (
    Query,
    RepeatScorer,
    Settings,
    compute_confidence,
    compute_repeat_weights,
    compute_row_norms,
    make_settings,
    normalize_rows,
    scale_rows,
)
from twomode.runtime import Ints, check_count
from twomode.spark.adjacency_lists import build_list_batch, build_list_schema, explode_lists, merge_top_k
from twomode.spark.blocks import Block, map_blocks, map_grid, pack_blocks, reindex_columns
from twomode.spark.broadcast import collect_block
from twomode.spark.graph import SparkGraph
from twomode.spark.projection import build_projection
from twomode.spark.sizing import (
    DEFAULT_TASK_MEMORY,
    check_sizing,
    choose_block_count,
    get_task_slots,
    get_task_threads,
)
from twomode.spark.sorted_groups import Batches, map_groups, to_weight_matrix
from twomode.spark.times import list_time_steps

_SCORE_BATCH_SIZE = 2**20
_COLUMNS = ("user", "item", "score", "rank")


def recommend(
    df: DataFrame,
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
    measure: Measure | None = None,
    params: Mapping[str, float] | None = None,
    top_k: int | Literal["auto"] | None = "auto",
    min_shared: int | None = None,
    normalize: bool | None = None,
    weighting: str | None = None,
    users: DataFrame | Iterable[Hashable] | None = None,
    n: int | None = 10,
    exclude_seen: bool = True,
    candidates: DataFrame | Iterable[Hashable] | None = None,
    blocks: int | None = None,
    memory: int = DEFAULT_TASK_MEMORY,
) -> DataFrame:
    """Compute each user's top `n` items on Spark, as `tm.Recommender(method="item")` does locally.

    Parameters
    ----------
    df : pyspark.sql.DataFrame
        The table of edges. The call validates it, and collects it if it is small enough to broadcast.
    left, right, weight, duplicates, missing, time, time_format, dayfirst, timezone
        As in `tm.read`. `left` holds the users and `right` the items.
    measure, params, top_k, min_shared, normalize, weighting
        As in `tm.Recommender`, with the same defaults.
    users, n, exclude_seen, candidates
        As in `Recommender.recommend`. `users` and `candidates` may also be DataFrames of one column.
    since, until : date, str or number, optional
        Keep the rows from `since` up to, but not including, `until`, as `Bipartite.select_window` does.
    half_life : timedelta, str or number, optional
        Then decay the weights, as `Bipartite.decay_weights` does.
    blocks : int, optional
        Partition the nodes into this many blocks instead of broadcasting. Each pair of blocks is one task.
    memory : int
        The bytes of data that one task may hold, which limits a broadcast and the size of a block.

    Returns
    -------
    pyspark.sql.DataFrame
        `user`, `item`, `score` and `rank`.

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
    >>> twomode.spark.recommend(df, left="customer", right="product", n=5).show()  # doctest: +SKIP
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
    settings = make_settings(
        "item",
        measure=measure,
        params=params,
        top_k=top_k,
        min_shared=min_shared,
        normalize=normalize,
        weighting=weighting,
    )
    check_count("n", n)
    check_sizing(blocks, memory)
    settings.check_weighting(graph)

    histories = graph.merge_duplicates(weighted=True).withColumnsRenamed({"left": "u", "right": "z"})
    if users is not None:
        histories = histories.join(graph.validate_ids("left", users, "u"), "u", "semi")
    similarities = _compute_similarities(graph, settings, blocks, memory).selectExpr(
        "target AS u", "source AS z", "weight"
    )
    similarity_bound = 1.0
    if not exclude_seen:
        if not settings.normalize:
            similarity_bound = similarities.selectExpr("greatest(1D, max(abs(weight)))").collect()[0][0]
        # An item without incoming similarities needs a row in its block, to receive the repeat term.
        similarities = similarities.union(histories.selectExpr("z AS u", "z", "0D AS weight").distinct())
    if candidates is not None:
        similarities = similarities.join(
            graph.validate_ids("right", candidates, "u", must_exist=False), "u", "semi"
        )

    score_block = partial(
        _score_block,
        rule=settings.history_weighting,
        n=n,
        exclude_seen=exclude_seen,
        similarity_bound=similarity_bound,
    )
    schema = build_list_schema(graph.id_type("left"), graph.id_type("right"))
    if blocks is None:
        item_count, k, slots = graph.sizes["right"], settings.top_k, get_task_slots(df)
        similarity_count = similarities.count() if k is None else item_count * min(k + 1, item_count)
        items = collect_block(similarities, similarity_count, graph.id_bytes, memory, is_weighted=True)
        blocks = choose_block_count(
            max(graph.sizes["edges"], similarity_count), graph.id_bytes, memory, slots
        )
        if items is not None:
            broadcast = df.sparkSession.sparkContext.broadcast(items)
            lists = map_blocks(
                histories, max(blocks, slots), lambda _, block: score_block(block, broadcast.value), schema
            )
            return explode_lists(lists).toDF(*_COLUMNS)
    lists = map_grid(
        pack_blocks(histories, blocks), pack_blocks(similarities, blocks), blocks, score_block, schema
    )
    return explode_lists(merge_top_k(lists, n)).toDF(*_COLUMNS)


def _compute_similarities(
    graph: SparkGraph, settings: Settings, blocks: int | None, memory: int
) -> DataFrame:
    """Return the item similarity matrix: the weight from each `source` item to each of its neighbors."""
    options = parse_options(
        settings.similarity_measure, settings.params, top_k=settings.top_k, min_shared=settings.min_shared
    )
    neighbors = build_projection(graph, "right", options, None, blocks, memory)
    if not options.directed:
        reversed_edge = "struct(target AS source, source AS target, weight)"
        neighbors = neighbors.selectExpr(f"inline(array(struct(source, target, weight), {reversed_edge}))")

    def normalize_groups(batch: pa.RecordBatch, indptr: Ints) -> pa.RecordBatch:
        return batch.set_column(2, "weight", pa.array(normalize_rows(to_weight_matrix(batch, indptr)).values))

    return (
        map_groups(neighbors, ["source"], ["target"], normalize_groups, neighbors.schema)
        if settings.normalize
        else neighbors
    )


def _score_block(
    users: Block, items: Block, rule: str, n: int | None, exclude_seen: bool, similarity_bound: float
) -> Batches:
    """Yield each user's top `n` within one block of items, whose rows hold their incoming similarities."""
    scorer, confidence = RepeatScorer(items.matrix.transpose(), rule), compute_confidence(users.matrix, rule)
    query_vectors = reindex_columns(confidence, users.neighbor_ids, items.neighbor_ids)
    # The repeat term depends on the whole history, of which `seen` holds only this block's items.
    bounds = compute_row_norms(confidence) * (0 if exclude_seen else similarity_bound)
    terms = scale_rows(compute_repeat_weights(users.matrix, rule), bounds)
    terms = reindex_columns(terms, users.neighbor_ids, items.ids)
    seen = reindex_columns(users.matrix, users.neighbor_ids, items.ids)
    list_length = min(n or len(items.ids), len(items.ids))
    query = Query(seen, n=list_length, exclude_seen=exclude_seen, threads=get_task_threads())
    batch_size = max(1, _SCORE_BATCH_SIZE // list_length)
    for start in range(0, len(users.ids), batch_size):
        stop = min(start + batch_size, len(users.ids))
        top_items = scorer.compute_scores_with_terms(
            query_vectors.slice_rows(start, stop),
            terms.slice_rows(start, stop),
            query.slice_rows(start, stop),
        )
        yield build_list_batch(
            users.ids[start:],
            top_items.lengths,
            target=items.ids.take(top_items.indices),
            weight=top_items.values,
        )
