"""Convert baskets and adjacency lists to edges."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from twomode.io.arrays import ArrowColumn, cast_to_string, is_blank
from twomode.io.edges.raw_edges import RawEdges, build_dictionary_array, get_side_names
from twomode.io.options import SIDES, ReadOptions
from twomode.runtime import Ints
from twomode.sparse import lengths_to_indptr


def convert_lists(lists: ArrowColumn, options: ReadOptions, basket_offset: int) -> RawEdges:
    """Convert rows of items, or of a node and its neighbors. Blank cells and rows are ignored.

    Baskets are numbered from `basket_offset + 1`, so that the numbers continue across sources.
    """
    cells, indptr = pc.list_flatten(lists), lengths_to_indptr(np.asarray(pc.list_value_length(lists)))
    nonempty = ~is_blank(cells)
    lengths = np.diff(np.append(0, np.cumsum(nonempty))[indptr])
    rows = np.flatnonzero(lengths)
    if options.header and len(rows):
        nonempty[: indptr[rows[0] + 1]], rows = False, rows[1:]
    row_starts, lengths = indptr[rows], lengths[rows]
    has_counts = _starts_with_counts(cells, row_starts, lengths, options.layout)
    if options.layout == "baskets" or has_counts:
        left_ids = pa.array(np.arange(len(rows)) + basket_offset + 1)
    else:
        left_ids = cells.take(row_starts)
    if options.layout == "adjacency" or has_counts:
        lengths -= nonempty[row_starts]
        nonempty[row_starts] = False
    names = get_side_names(options, ("basket", "item") if options.layout == "baskets" else SIDES)
    left_column = build_dictionary_array(np.repeat(np.arange(len(rows), dtype=np.int32), lengths), left_ids)
    messages = ["took the first number of each line as its item count"] if has_counts else []
    return RawEdges(names, [left_column, cells.filter(nonempty)], declares_nodes=True, messages=messages)


def _starts_with_counts(cells: ArrowColumn, row_starts: Ints, lengths: Ints, layout: str) -> bool:
    """Return whether each row's first cell is the number of its other cells, which is then not an id."""
    counts = lengths - 1
    if len(counts) < 3 or cells[int(row_starts[0])].as_py() != str(counts[0]):
        return False
    distinct_count = len(np.unique(counts))
    if distinct_count == 1 or (layout == "adjacency" and distinct_count == len(counts)):
        return False  # these are plausible as ids
    return bool(pc.all(pc.equal(cells.take(row_starts), cast_to_string(pa.array(counts)))).as_py())
