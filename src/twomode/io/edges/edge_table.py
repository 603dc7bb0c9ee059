"""Convert a table with one edge in each row to edges."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from twomode.errors import InputError
from twomode.io.arrays import ArrowColumn, cast_to_string, concatenate_columns, is_binary_type
from twomode.io.edges.columns import select_columns
from twomode.io.edges.raw_edges import RawEdges
from twomode.io.edges.values import parse_weights
from twomode.io.options import SIDES, Column, ReadOptions
from twomode.io.table import Table
from twomode.runtime import Bools, format_option


def convert_edge_table(table: Table, options: ReadOptions, extra_columns: Sequence[Column]) -> RawEdges:
    """Load the id and weight columns of `table`, and its `extra_columns`."""
    selection = select_columns(table, options, extra_columns)
    sides = [selection.left, selection.right]
    weight_indices = [] if selection.weight is None else [selection.weight]
    columns, locate_row = table.load_columns(
        [*sides, *selection.extra_columns, *weight_indices],
        encoded_count=2,
        numeric_count=len(weight_indices),
    )
    names = [table.columns[index].strip() for index in sides]
    weights = None
    if weight_indices:
        cells = columns.pop()
        try:
            weights = parse_weights(cells, options.decimal, table.sep, locate_row)
        except InputError:
            kept_indices = np.flatnonzero(~_find_skipped_rows(table, columns[:2], names, options.missing_ids))
            weights = np.full(len(cells), np.nan)
            try:
                weights[kept_indices] = parse_weights(
                    cells.take(kept_indices),
                    options.decimal,
                    table.sep,
                    lambda index: locate_row(kept_indices[index]),
                )
            except InputError as error:
                advice = (
                    f" To ignore the column {table.columns[weight_indices[0]]!r}, pass "
                    f"{format_option('weight', False)}."
                )
                raise InputError(f"{error}{advice if options.weight is None else ''}") from None
    if not table.has_header or not all(names) or names[0] == names[1]:
        names = list(SIDES)
    return RawEdges(
        names,
        columns[:2],
        weights,
        extra_columns=columns[2:],
        extra_column_names=[table.columns[index] for index in selection.extra_columns],
        table=table,
        messages=[*table.messages, *selection.messages],
        unused_numeric_columns=selection.unused_numeric_columns,
        weight_name=table.columns[weight_indices[0]].strip() if weight_indices and table.has_header else None,
    )


def _find_skipped_rows(
    table: Table, ids: Sequence[ArrowColumn], names: Sequence[str], missing: Sequence[str]
) -> Bools:
    """Return a mask of the rows that need no weight, because they lack an id or repeat the header."""
    # Only the presence of a list or of bytes matters here.
    ids = [
        pc.if_else(column.is_valid(), "?", None)
        if pa.types.is_nested(column.type) or is_binary_type(column.type)
        else column
        for column in ids
    ]
    texts = [
        pc.utf8_trim_whitespace(cast_to_string(concatenate_columns([column]))).fill_null("") for column in ids
    ]
    skipped = pc.or_(*(pc.is_in(text, pa.array(["", *missing])) for text in texts))
    if table.sep and table.has_header and not table.is_header_inferred:
        skipped = pc.or_(skipped, pc.and_(*map(pc.equal, texts, names, strict=False)))
    return np.asarray(skipped)
