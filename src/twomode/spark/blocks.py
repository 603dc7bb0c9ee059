"""Partition a table of edges into serialized CSR blocks, and call a function on each pair of blocks."""

import pickle
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import groupby

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy import sparse
lazy from pyspark.sql import DataFrame
lazy from pyspark.sql import functions as sf
lazy from pyspark.sql.types import StructType

from twomode.engine import NodeStatsArrays
from twomode.runtime import Floats, Ints
from twomode.spark.sorted_groups import Batches
from twomode.sparse import Csr, argsort_stable, lengths_to_indptr

_CHUNK_BYTES = 2**20  # Spark stores a row in one array, so a block is split over many rows
_PACKED_SCHEMA = "block long, chunk long, bytes binary"


@dataclass(frozen=True, eq=False)
class Block:
    """A subset of the nodes with their edges. Both id arrays are sorted, so indices order like ids."""

    ids: pa.Array
    neighbor_ids: pa.Array
    matrix: Csr
    neighbor_stats: dict[str, Floats]  # `deg` and `strength` of `neighbor_ids` in the whole graph
    source_indices: Ints | None  # None makes every node a source
    node_stats: dict[str, Floats] | None = None  # of the whole rows, if `matrix` has only some columns

    @classmethod
    def from_table(cls, edges: pa.Table) -> Block:
        """Build from the distinct pairs `u`, `z`, with any of `weight`, `deg`, `strength` and `is_source`."""
        (ids, row_indices), (neighbor_ids, column_indices) = encode_ids(edges["u"]), encode_ids(edges["z"])
        names = edges.column_names
        weights = edges["weight"].to_numpy() if "weight" in names else None
        matrix = compress_entries(row_indices, column_indices, weights, (len(ids), len(neighbor_ids)))
        neighbor_stats = {name: np.empty(len(neighbor_ids)) for name in ("deg", "strength") if name in names}
        for name, values in neighbor_stats.items():
            values[column_indices] = edges[name].to_numpy()
        source_indices = (
            np.unique(row_indices[edges["is_source"].to_numpy()]) if "is_source" in names else None
        )
        return cls(ids, neighbor_ids, matrix, neighbor_stats, source_indices)

    @property
    def resident_bytes(self) -> int:
        """The size of the ids, the matrix and its transpose."""
        entry_bytes = 4 if self.matrix.weights is None else 12
        indptr_bytes = 8 * (len(self.ids) + len(self.neighbor_ids))
        return int(
            self.ids.nbytes + self.neighbor_ids.nbytes + indptr_bytes + 2 * entry_bytes * self.matrix.nnz
        )

    def get_node_stats(self, rows: Ints | slice = slice(None)) -> NodeStatsArrays:
        """Return the statistics of whole `rows`, for a block with `node_stats`. Omitted ones are 1."""
        stats, unused = self.node_stats or {}, np.ones(len(self.ids))
        return NodeStatsArrays(*(stats.get(name, unused)[rows] for name in NodeStatsArrays._fields))

    def select_columns(self, transpose: Csr, columns: Ints, stat_names: tuple[str, ...]) -> Block:
        """Keep the ascending `columns`, the nodes that have an edge in them, and their `stat_names`."""
        selected = transpose.take(columns)
        rows, indices = np.unique(selected.indices, return_inverse=True)
        return Block(
            self.ids.take(rows),
            self.neighbor_ids.take(columns),
            Csr(selected.indptr, indices.astype(np.int32), selected.weights, len(rows)).transpose(),
            {name: values[columns] for name, values in self.neighbor_stats.items()},
            None if self.source_indices is None else np.flatnonzero(np.isin(rows, self.source_indices)),
            {name: getattr(self.matrix, name)[rows] for name in stat_names},
        )


type BlockFunction = Callable[[Block, Block], Batches]


def compress_entries(rows: Ints, columns: Ints, weights: Floats | None, shape: tuple[int, int]) -> Csr:
    """Convert coordinates to a matrix with sorted indices. Without `weights`, a repeated pair counts once."""
    data = np.ones(len(rows), np.bool_) if weights is None else weights
    converted = sparse.coo_array((data, (rows, columns)), shape=shape).tocsr()
    indptr, indices = converted.indptr.astype(np.int64), converted.indices.astype(np.int32, copy=False)
    return Csr(indptr, indices, None if (data == 1).all() else converted.data, shape[1])


def encode_ids(column: pa.ChunkedArray) -> tuple[pa.Array, Ints]:
    """Return the distinct ids in sorted order, and each value's index among them."""
    if column.type == pa.string():
        column = column.cast(pa.large_string())
    ids = column.unique().sort()
    return ids, pc.index_in(column, ids).to_numpy()


def reindex_columns(matrix: Csr, old_ids: pa.Array, new_ids: pa.Array) -> Csr:
    """Map the columns from the sorted `old_ids` to the sorted `new_ids`, dropping ids that are absent."""
    if old_ids is new_ids:
        return matrix
    new_indices = pc.index_in(old_ids, new_ids).fill_null(-1).to_numpy()[matrix.indices]
    return Csr(matrix.indptr, new_indices, matrix.weights, len(new_ids)).filter_entries(new_indices >= 0)


def pack_blocks(edges: DataFrame, n_blocks: int) -> DataFrame:
    """Serialize the input of `Block.from_table` into rows of `block`, `chunk` and `bytes`.

    A hash of `u` selects the block, so the neighbors of a hub, and their pairs, are spread over all tasks.
    """

    return map_blocks(edges, n_blocks, _serialize_block, _PACKED_SCHEMA)


def map_blocks(
    edges: DataFrame, n_blocks: int, function: Callable[[int, Block], Batches], schema: StructType | str
) -> DataFrame:
    """Partition the input of `Block.from_table`, and call `function` with each block's index and block."""

    def run_task(batches: Batches) -> Batches:
        if nonempty := list(filter(len, batches)):
            table = pa.Table.from_batches(nonempty)
            yield from function(table["block"][0].as_py(), Block.from_table(table))

    return _assign_blocks(edges, n_blocks).repartitionById(n_blocks, "block").mapInArrow(run_task, schema)


def copy_whole_blocks(edges: DataFrame, n_blocks: int) -> DataFrame:
    """Return the rows of `pack_blocks` once for each `partner` block."""
    return pack_blocks(edges, n_blocks).selectExpr("*", f"explode(sequence(0, {n_blocks - 1})) AS partner")


def copy_shared_columns(
    edges: DataFrame, n_blocks: int, stat_names: tuple[str, ...], self_loops: bool
) -> DataFrame:
    """Like `copy_whole_blocks`, but a copy has only the columns in which its partner also has an edge.

    An edge is then copied at most as often as its neighbor has edges, however many blocks there are.
    """

    def run_task(batches: Batches) -> Batches:
        if nonempty := list(filter(len, batches)):
            table = pa.Table.from_batches(nonempty)
            is_edge = table["partners"].is_null()
            block, block_index = Block.from_table(table.filter(is_edge)), table["block"][0].as_py()
            transpose = block.matrix.transpose()
            for partner, columns in _iter_partner_columns(table.filter(pc.invert(is_edge))):
                if partner == block_index and not self_loops:  # a column with one edge gives no pair
                    columns = columns[transpose.lengths[columns] > 1]
                    if not len(columns):
                        continue
                selected = block.select_columns(transpose, columns, stat_names)
                for batch in _serialize_block(block_index, selected):
                    yield batch.append_column("partner", [partner])

    assigned = _assign_blocks(edges, n_blocks)
    partners = assigned.groupBy("z").agg(sf.collect_set("block").alias("partners"))
    rows = assigned.unionByName(
        partners.withColumn("block", sf.explode("partners")), allowMissingColumns=True
    )
    return rows.repartitionById(n_blocks, "block").mapInArrow(run_task, f"{_PACKED_SCHEMA}, partner long")


def _iter_partner_columns(table: pa.Table) -> Iterator[tuple[int, Ints]]:
    """Yield each partner with its ascending column indices, given the list of `partners` of each `z`."""
    lists = table["partners"].take(pc.sort_indices(table["z"]))
    partners = pc.list_flatten(lists).to_numpy()
    columns = np.arange(len(table)).repeat(pc.list_value_length(lists).to_numpy())
    columns, indptr = columns[argsort_stable(partners)], lengths_to_indptr(np.bincount(partners))
    for partner in np.flatnonzero(np.diff(indptr)).tolist():
        yield partner, columns[indptr[partner] : indptr[partner + 1]]


def _assign_blocks(edges: DataFrame, n_blocks: int) -> DataFrame:
    return edges.withColumn("block", sf.expr(f"int(pmod(xxhash64(u), {n_blocks}))"))


def _serialize_block(block_index: int, block: Block) -> Batches:
    packed = pickle.dumps(block, protocol=5)
    for chunk, start in enumerate(range(0, len(packed), _CHUNK_BYTES)):
        data = packed[start : start + _CHUNK_BYTES]
        yield pa.record_batch({"block": [block_index], "chunk": [chunk], "bytes": [data]})


def map_pairs(
    copies: DataFrame, n_blocks: int, task_count: int, function: BlockFunction, schema: StructType
) -> DataFrame:
    """Call `function` in both directions on each pair of blocks, in at most `task_count` tasks."""

    def call_in_both_directions(first: Block, second: Block) -> Batches:
        yield from function(first, second)
        if first is not second:
            yield from function(second, first)

    later, earlier = "greatest(block, partner)", "least(block, partner)"
    return _map_by_task(
        copies,
        f"{later} * ({later} + 1) DIV 2 + {earlier}",
        n_blocks * (n_blocks + 1) // 2,
        task_count,
        call_in_both_directions,
        schema,
    )


def map_grid(
    sources: DataFrame, targets: DataFrame, n_blocks: int, function: BlockFunction, schema: StructType
) -> DataFrame:
    """Run one task for each block of `sources` with each block of `targets`."""
    source_copies = sources.selectExpr("*", f"explode(sequence({n_blocks}, {2 * n_blocks - 1})) AS partner")
    target_copies = targets.selectExpr(
        f"block + {n_blocks}", "chunk", "bytes", f"explode(sequence(0, {n_blocks - 1}))"
    )
    pair_index_sql = f"least(block, partner) * {n_blocks} + greatest(block, partner) - {n_blocks}"
    copies, pair_count = source_copies.union(target_copies), n_blocks * n_blocks
    return _map_by_task(copies, pair_index_sql, pair_count, pair_count, function, schema)


def _map_by_task(
    copies: DataFrame,
    pair_index_sql: str,
    pair_count: int,
    task_count: int,
    function: BlockFunction,
    schema: StructType,
) -> DataFrame:
    """Shuffle each copy of a block to the task of its pair, and call `function` on one pair at a time."""

    def run_task(batches: Batches) -> Batches:
        for pair in _iter_block_pairs(batches):
            yield from function(*pair)

    task_count = min(task_count, pair_count)
    partitions = copies.repartitionById(task_count, sf.expr(f"int(({pair_index_sql}) % {task_count})"))
    if task_count < pair_count:
        partitions = partitions.sortWithinPartitions(sf.expr(pair_index_sql))
    return partitions.mapInArrow(run_task, schema)


def _iter_block_pairs(batches: Batches) -> Iterator[tuple[Block, Block]]:
    """Yield each pair of nonempty blocks, the lower index first. The rows of a pair must be consecutive."""
    rows = (row for batch in batches for row in batch.to_pylist())
    for block_indices, pair_rows in groupby(rows, lambda row: sorted({row["block"], row["partner"]})):
        chunks: dict[int, dict[int, bytes]] = {index: {} for index in block_indices}
        for row in pair_rows:
            chunks[row["block"]][row["chunk"]] = row["bytes"]
        if all(chunks.values()):
            blocks = [
                pickle.loads(b"".join(data for _, data in sorted(chunks.pop(index).items())))
                for index in block_indices
            ]
            yield blocks[0], blocks[-1]
