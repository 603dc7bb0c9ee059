"""Align and convert DataFrames of node attributes."""

from collections.abc import Mapping
from typing import Any

lazy import pandas as pd

from twomode.runtime import Ints


def merge_attributes(
    ids: pd.Index, attributes: pd.DataFrame | None, table: pd.DataFrame, node_indices: Ints
) -> pd.DataFrame:
    """Return `attributes` with the columns of `table` added or replaced, indexed by `ids`.

    `node_indices` holds the node of each row of `table`, or -1. A node with several rows takes each column's
    first non-null value.
    """
    matched = table[node_indices >= 0]
    # Nullable dtypes, so that a node without a row does not turn integers into floats.
    matched = matched.apply(lambda column: column.convert_dtypes() if column.dtype.kind in "biu" else column)
    matched = matched.set_axis(node_indices[node_indices >= 0])
    matched = matched if matched.index.is_unique else matched.groupby(level=0).first()
    aligned: pd.DataFrame = matched.reindex(range(len(ids))).set_axis(ids)
    aligned.columns = aligned.columns.map(str)
    if attributes is None:
        return aligned
    return pd.concat([attributes.drop(columns=aligned.columns, errors="ignore"), aligned], axis=1)


def convert_to_records(attributes: pd.DataFrame) -> list[Mapping[str, Any]]:
    """Return each row as a dict of Python values, without its null values."""
    rows = attributes.astype(object).where(attributes.notna(), None).to_dict("records")
    return [{str(key): value for key, value in row.items() if value is not None} for row in rows]


def infer_attribute_types(table: pd.DataFrame) -> pd.DataFrame:
    """Narrow columns of objects. Integers and booleans keep their type beside missing values."""
    columns = {}
    for name, column in table.items():
        present = column.reset_index(drop=True).dropna().infer_objects()  # a NaN would round large integers
        present = present.convert_dtypes() if present.dtype.kind in "biu" else present
        columns[name] = present
    return pd.DataFrame(columns, range(len(table))).set_axis(table.index)
