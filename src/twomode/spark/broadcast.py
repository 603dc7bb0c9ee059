"""Collect a table that fits in one task as a single block, so that no task needs a shuffle to see it."""

import pickle
from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np
import pyarrow as pa
lazy from pyspark.sql import DataFrame
lazy from pyspark.sql.types import StructType

from twomode.spark.blocks import Block, compress_entries, encode_ids
from twomode.spark.sizing import choose_fragment_size, fits_in_broadcast, get_collect_limit, get_task_slots
from twomode.spark.sorted_groups import Batches

_TASKS_PER_SLOT = 2  # few, because every task builds its own inverted index


def collect_block(
    edges: DataFrame, max_row_count: float, id_bytes: float, memory: int, is_weighted: bool
) -> Block | None:
    """Return the input of `Block.from_table` as one block, or None if it is empty or cannot be broadcast."""
    context = getattr(edges.sparkSession, "sparkContext", None)
    if context is None:  # Spark Connect cannot broadcast
        return None
    if not fits_in_broadcast(
        max_row_count, id_bytes, is_weighted, memory, get_collect_limit(context.getConf())
    ):
        return None
    fragment_size = choose_fragment_size(id_bytes, memory)

    def pack_fragment(batches: Sequence[pa.RecordBatch]) -> pa.RecordBatch:
        fragment = Block.from_table(pa.Table.from_batches(batches))
        return pa.record_batch({"bytes": [pickle.dumps(fragment, protocol=5)]})

    def run_task(batches: Batches) -> Batches:
        buffered: list[pa.RecordBatch] = []
        row_count = 0
        for batch in filter(len, batches):
            buffered.append(batch)
            row_count += len(batch)
            if row_count >= fragment_size:
                yield pack_fragment(buffered)
                buffered, row_count = [], 0
        if buffered:
            yield pack_fragment(buffered)

    fragments = [pickle.loads(row.bytes) for row in edges.mapInArrow(run_task, "bytes binary").collect()]
    block = _merge_fragments(fragments) if fragments else None
    return None if block is None or block.resident_bytes > memory else block


def _merge_fragments(fragments: Sequence[Block]) -> Block:
    """Return the union of blocks that may share nodes, and if they are unweighted, edges."""
    ids, row_maps = _unify_ids([fragment.ids for fragment in fragments])
    neighbor_ids, column_maps = _unify_ids([fragment.neighbor_ids for fragment in fragments])
    matrices = [fragment.matrix for fragment in fragments]
    is_weighted = any(matrix.weights is not None for matrix in matrices)
    matrix = compress_entries(
        np.concat([rows.repeat(matrix.lengths) for rows, matrix in zip(row_maps, matrices, strict=True)]),
        np.concat([columns[matrix.indices] for columns, matrix in zip(column_maps, matrices, strict=True)]),
        np.concat([matrix.values for matrix in matrices]) if is_weighted else None,
        (len(ids), len(neighbor_ids)),
    )
    sources = [
        rows[fragment.source_indices]
        for rows, fragment in zip(row_maps, fragments, strict=True)
        if fragment.source_indices is not None
    ]
    return Block(ids, neighbor_ids, matrix, {}, np.unique(np.concat(sources)) if sources else None)


def _unify_ids(id_arrays: Sequence[pa.Array]) -> tuple[pa.Array, list[np.ndarray]]:
    """Return the sorted union of `id_arrays`, and for each array its indices in the union."""
    ids, indices = encode_ids(pa.chunked_array(id_arrays))
    return ids, np.split(indices, np.cumsum([len(array) for array in id_arrays[:-1]], dtype=np.int64))


def map_sources(
    frame: DataFrame, block: Block, function: Callable[[Block, Block], Batches], schema: StructType
) -> DataFrame:
    """Broadcast `block` in the session of `frame`, and call `function` on each task's sources."""
    spark, task_count = frame.sparkSession, _TASKS_PER_SLOT * get_task_slots(frame)
    broadcast = spark.sparkContext.broadcast(block)

    def run_task(batches: Batches) -> Batches:
        whole = broadcast.value
        sources = np.arange(len(whole.ids)) if whole.source_indices is None else whole.source_indices
        for batch in batches:
            for task_index in batch["id"].to_pylist():
                # A stride balances an undirected result, in which earlier sources have more targets.
                task_block = replace(whole, source_indices=sources[task_index::task_count])
                yield from function(task_block, task_block)

    return spark.range(task_count, numPartitions=task_count).mapInArrow(run_task, schema)
