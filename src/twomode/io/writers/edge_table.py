"""Convert a bipartite graph to record batches with one edge in each row."""

import numpy as np
import pyarrow as pa
lazy import pandas as pd

from twomode.display import format_count
from twomode.errors import InputError
from twomode.graph import Bipartite, Nodes
from twomode.interop import combine_chunks, to_arrow_array
from twomode.io.table import normalize_name
from twomode.io.writers.nodes import convert_attribute, format_ids
from twomode.runtime import emit_warning

_BATCH_SIZE = 1 << 19


def build_edge_batches(graph: Bipartite, weight_name: str) -> pa.RecordBatchReader:
    """Stream the two ids, the weight and the node attributes. Pairs of weight 0 are included.

    A graph with times has one row for each of its timestamped rows, and a fourth column for the time.
    """
    reserved_names = "weight", normalize_name(weight_name)
    if normalize_name(weight_name) in map(normalize_name, graph.sides):
        raise InputError(
            f"A side named {weight_name!r} collides with a table's weight column. Write .graphml or .gexf."
        )
    matrix, sides = graph.biadjacency, (graph.left, graph.right)
    endpoints, weights, times = (matrix.get_entry_rows(), matrix.indices), matrix.values, {}
    if (events := graph.events) is not None:
        endpoints, weights = (events.left_indices, events.right_indices), events.compute_shares()
        name = (
            events.axis.name
            if normalize_name(events.axis.name)
            not in ("", *reserved_names, *map(normalize_name, graph.sides))
            else "time"
        )
        times = {name: _convert_times(events.axis.to_index(events.times))}
    columns = {nodes.name: (side, _convert_ids(nodes)) for side, nodes in enumerate(sides)}
    for side, nodes in enumerate(sides):
        for key, values in graph.attributes(nodes.name).items():
            name = str(key)
            while normalize_name(name) in (*reserved_names, *map(normalize_name, [*columns, *times])):
                name = f"{nodes.name} {name}"
            columns[name] = side, convert_attribute(values)
    isolate_count = sum(graph.shape) - sum(np.count_nonzero(np.bincount(indices)) for indices in endpoints)
    if isolate_count:
        emit_warning(
            f"A table of edges omits {format_count(int(isolate_count), 'isolated node')}. "
            "Write .graphml, .gexf, .net or .mtx to keep every node."
        )
    names = [*graph.sides, weight_name, *times, *list(columns)[2:]]

    def build_batch(start: int) -> pa.RecordBatch:
        window = slice(start, start + _BATCH_SIZE)
        arrays = [values.take(endpoints[side][window]) for side, values in columns.values()]
        time_arrays = [values[window] for values in times.values()]
        return pa.record_batch([*arrays[:2], weights[window], *time_arrays, *arrays[2:]], names)

    batches = map(build_batch, range(0, len(weights), _BATCH_SIZE))
    return pa.RecordBatchReader.from_batches(build_batch(len(weights)).schema, batches)


def _convert_times(times: pd.Index) -> pa.Array:
    """Convert times to the coarsest Arrow type that holds them, so that text shows no needless zeros."""
    if isinstance(times, pd.DatetimeIndex) and not times.microsecond.to_numpy().any():
        return (
            pa.array(times).cast(pa.date32())
            if times.tz is None and times.is_normalized
            else pa.array(times.as_unit("s"))
        )
    return pa.array(times)


def _convert_ids(nodes: Nodes) -> pa.Array:
    return (
        format_ids(nodes)
        if nodes.ids.dtype == object
        else combine_chunks(to_arrow_array(pd.Series(nodes.ids)))
    )
