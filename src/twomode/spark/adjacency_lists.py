"""The output format of tasks: one row for each source, with lists of its targets and their weights."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
lazy from pyspark.sql import DataFrame
lazy from pyspark.sql.types import ArrayType, DataType, DoubleType, StructType

from twomode.runtime import Floats, Ints
from twomode.spark.sorted_groups import map_groups
from twomode.sparse import concatenate_ranges, lengths_to_indptr


def build_list_schema(
    source_type: DataType, target_type: DataType, via_type: DataType | None = None
) -> StructType:
    schema = StructType().add("source", source_type)
    schema.add("target", ArrayType(target_type)).add("weight", ArrayType(DoubleType()))
    return schema if via_type is None else schema.add("via", ArrayType(ArrayType(via_type)))


def build_list_batch(sources: pa.Array, lengths: Ints, **entries: pa.Array | Floats) -> pa.RecordBatch:
    """Return a row for each source that has entries, given the concatenated `entries` of all sources."""
    nonempty = np.flatnonzero(lengths)
    lists = {name: build_list_array(lengths[nonempty], values) for name, values in entries.items()}
    return pa.record_batch({"source": sources.take(nonempty), **lists})


def build_list_array(lengths: Ints, values: pa.Array | Floats) -> pa.ListArray:
    return pa.ListArray.from_arrays(pa.array(lengths_to_indptr(lengths), pa.int32()), values)


def merge_top_k(lists: DataFrame, k: int | None) -> DataFrame:
    """Merge each source's lists into its `k` highest weights, descending. Ties go to the smaller id."""

    def merge_groups(batch: pa.RecordBatch, indptr: Ints) -> pa.RecordBatch:
        starts = lengths_to_indptr(pc.list_value_length(batch["weight"]).to_numpy())[indptr]
        lengths = np.diff(starts)
        entries = {name: batch[name].flatten() for name in batch.column_names[1:]}
        group_indices = np.repeat(np.arange(len(lengths), dtype=np.int32), lengths)
        keys = [("group", "ascending"), ("weight", "descending"), ("target", "ascending")]
        order = pc.sort_indices(pa.record_batch({"group": group_indices, **entries}), keys).to_numpy()
        lengths = np.minimum(lengths, min(k or len(group_indices), len(group_indices)))
        selected = order[concatenate_ranges(starts[:-1], lengths)]
        sources = batch["source"].take(indptr[:-1])
        return build_list_batch(
            sources, lengths, **{name: values.take(selected) for name, values in entries.items()}
        )

    return map_groups(lists, ["source"], [], merge_groups, lists.schema)


def explode_lists(lists: DataFrame) -> DataFrame:
    """Return one row for each entry: `source`, `target`, `weight`, any `via`, and its `rank` from 1."""
    names = lists.columns[1:]
    entries = lists.selectExpr("source", f"posexplode(arrays_zip({', '.join(names)})) AS (index, entry)")
    return entries.selectExpr("source", "entry.*", "bigint(index + 1) AS rank")
