"""Process a table in sorted groups, for the steps in which Spark's aggregates have no defined order."""

from collections.abc import Callable, Iterator, Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
lazy from pyspark.sql import DataFrame
lazy from pyspark.sql import functions as sf
lazy from pyspark.sql.types import StructType

from twomode.runtime import Floats, Ints
from twomode.sparse import Csr

type Batches = Iterator[pa.RecordBatch]


def map_groups(
    frame: DataFrame,
    keys: Sequence[str],
    order: Sequence[str],
    function: Callable[[pa.RecordBatch, Ints], pa.RecordBatch],
    schema: StructType,
) -> DataFrame:
    """Call `function(batch, indptr)` on complete groups of equal `keys`, each sorted by `order`.

    Spark sorts, and spills to disk if necessary. Python holds one batch, or one group if that is larger.
    """

    def run_task(batches: Batches) -> Batches:
        for batch in _align_batches(batches, keys):
            yield function(batch, _find_group_bounds(batch, keys))

    return frame.repartition(*keys).sortWithinPartitions(*keys, *order).mapInArrow(run_task, schema)


def _align_batches(batches: Batches, keys: Sequence[str]) -> Batches:
    """Yield the same rows, rebatched so that no group spans two batches."""
    buffered: list[pa.RecordBatch] = []
    for batch in filter(len, batches):
        last_group_start = int(_find_group_bounds(batch, keys)[-2])
        if last_group_start or (buffered and any(buffered[-1][key][-1] != batch[key][0] for key in keys)):
            yield pa.concat_batches([*buffered, batch.slice(0, last_group_start)])
            buffered = []
        buffered.append(batch.slice(last_group_start))
    if buffered:
        yield pa.concat_batches(buffered)


def _find_group_bounds(batch: pa.RecordBatch, keys: Sequence[str]) -> Ints:
    """Return the start of each group, followed by the end of the last."""
    is_boundary = np.zeros(len(batch) + 1, np.bool_)
    is_boundary[[0, -1]] = True
    for key in keys:
        is_boundary[1:-1] |= np.asarray(pc.not_equal(batch[key][1:], batch[key][:-1]))
    return np.flatnonzero(is_boundary)


def to_weight_matrix(batch: pa.RecordBatch, indptr: Ints) -> Csr:
    """Return a matrix with each group's weights as one row."""
    return Csr(indptr, np.zeros(len(batch), np.int32), batch["weight"].to_numpy(), 1)


def sum_weights(
    frame: DataFrame,
    keys: Sequence[str],
    order: Sequence[str],
    sum_rows: Callable[[Csr], Floats],
    is_exact: bool,
) -> DataFrame:
    """Return the `keys`, their row count `n`, and the `total` of their weights.

    Unless `is_exact`, `sum_rows` adds each group's weights in `order`, to match the local result bit for bit.
    """
    summed = frame.groupBy(*keys).agg(sf.count("*").alias("n"), sf.sum("weight").alias("total"))
    if is_exact:
        return summed

    def sum_groups(batch: pa.RecordBatch, indptr: Ints) -> pa.RecordBatch:
        matrix = to_weight_matrix(batch, indptr)
        key_columns = {key: batch[key].take(indptr[:-1]) for key in keys}
        return pa.record_batch({**key_columns, "n": matrix.lengths, "total": sum_rows(matrix)})

    return map_groups(frame, keys, order, sum_groups, summed.schema)
