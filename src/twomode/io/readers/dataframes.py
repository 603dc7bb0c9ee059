"""Dataframes as tables, and the column conversions that they share with Parquet and JSON."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from importlib import import_module
from itertools import chain
from typing import Any, Self

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from twomode.errors import InputError
from twomode.interop import combine_chunks, to_arrow_array
from twomode.io.arrays import ArrowColumn, build_array, is_list_type
from twomode.io.options import ReadOptions, TableLike
from twomode.io.table import RowChunk, Table, normalize_name
from twomode.sparse import lengths_to_indptr

SAMPLE_ROWS = 50
_SEQUENCE_TYPES = (list, tuple, set, frozenset, np.ndarray)
_PYTHON_DATE_RANGE = range(-719_162, 2_932_897)  # years 1 to 9999, in days since 1970


def read_dataframe(frame: TableLike, options: ReadOptions) -> Table:
    """Read a pandas, Polars, Arrow or DuckDB table, or a dict of columns."""
    if isinstance(frame, pd.DataFrame | pd.Series):
        return _read_pandas_table(frame.to_frame() if isinstance(frame, pd.Series) else frame, options)
    if hasattr(frame, "collect_schema"):
        frame = _convert_polars_types(frame.collect() if hasattr(frame, "collect") else frame)
    elif hasattr(frame, "fetchall") and hasattr(frame, "to_arrow_table"):  # DuckDB's relation or cursor
        frame = frame.to_arrow_table()
    try:
        table = pa.table(frame)
    except (TypeError, ValueError, OverflowError, pa.ArrowNotImplementedError) as error:
        raise InputError(
            f"Cannot read a {type(frame).__name__} ({error}). source must be a path or a dataframe; see "
            "also Bipartite.from_edges, from_matrix and from_networkx."
        ) from None
    layout = PandasLayout.from_schema(table.schema)
    for name, column in layout.build_range_columns(len(table)).items():
        table = table.append_column(name, column)
    if layout.index_names and len(set(table.column_names)) == table.num_columns:
        table = table.select(layout.order_columns(table.column_names, options, table.column, reorder=False))

    def fetch_chunks(indices: Sequence[int], _: object) -> Iterator[RowChunk]:
        yield RowChunk([normalize_column(table.column(index), table.field(index)) for index in indices])

    def read_head() -> Iterator[tuple[object, ...]]:
        columns = table[:SAMPLE_ROWS].columns
        return sample_rows(list(map(normalize_column, columns, table.schema, strict=True)))

    return Table("the table", table.column_names, fetch_chunks, read_head)


@dataclass(frozen=True)
class PandasLayout:
    """What pandas recorded in an Arrow schema: each column's dtype, in the original order, and the index."""

    dtypes: dict[str, str]
    index_names: list[str]
    named_ranges: dict[str, range]  # a RangeIndex is stored in the metadata only

    @classmethod
    def from_schema(cls, schema: pa.Schema) -> Self:
        try:
            metadata = schema.pandas_metadata
            dtypes = {column["field_name"]: str(column["numpy_type"]) for column in metadata["columns"]}
            levels = metadata["index_columns"]
            ranges = {
                str(level["name"]): range(level["start"], level["stop"], level["step"])
                for level in levels
                if isinstance(level, dict) and level["name"] is not None and level["name"] not in schema.names
            }
        except TypeError, LookupError, ValueError:  # absent, or not what pandas writes
            return cls({}, [], {})
        return cls(dtypes, [*(level for level in levels if isinstance(level, str)), *ranges], ranges)

    def build_range_columns(self, row_count: int) -> dict[str, pa.Array]:
        """Return the named RangeIndex as a column, unless rows were removed after pandas recorded it."""
        return {
            name: pa.array(np.arange(values.start, values.stop, values.step))
            for name, values in self.named_ranges.items()
            if len(values) == row_count
        }

    def order_columns(
        self,
        names: list[str],
        options: ReadOptions,
        read_column: Callable[[str], pa.ChunkedArray],
        reorder: bool = True,
    ) -> list[str]:
        """Order `names` as `tm.read` orders the dataframe. `reorder` moves partition columns back too."""
        if reorder and sorted(names) == sorted(self.dtypes):
            names = list(self.dtypes)
        index_names = [
            name
            for name in self.index_names
            if name in names and (options.layout == "matrix" or not name.startswith("__index_level_"))
        ]
        other_names = [name for name in names if name not in index_names]

        def has_duplicates() -> bool:
            column = normalize_column(read_column(index_names[0]))
            return not pa.types.is_nested(column.type) and len(pc.unique(column)) < len(column)

        if index_names and _is_index_leading(len(index_names), other_names, options, has_duplicates):
            return index_names + other_names
        return other_names + index_names


def _is_index_leading(
    level_count: int, names: Sequence[object], options: ReadOptions, has_duplicates: Callable[[], bool]
) -> bool:
    """Whether a named index holds ids and precedes the columns `names`, or only labels rows and follows."""
    id_column_count = sum(
        normalize_name(name) != "weight" and "__index_level_" not in str(name) for name in names
    )
    return options.layout == "matrix" or level_count > 1 or id_column_count < 2 or has_duplicates()


def _read_pandas_table(frame: pd.DataFrame, options: ReadOptions) -> Table:
    for column in (options.left, options.right, options.weight_column):
        if isinstance(column, int) and column in frame.columns and list(frame).index(column) != column - 1:
            raise InputError(
                f"{column} could be a column's name or its position. Give the name as text, such as "
                f"'{column}'."
            )
    index = frame.index
    has_row_names = options.layout == "matrix" and (
        not isinstance(index, pd.RangeIndex) or _is_unlabeled_numeric(frame)
    )
    columns = list(frame.items())
    if has_row_names or any(name is not None for name in index.names):
        levels = [
            (name or "", index.get_level_values(level_index).to_series())
            for level_index, name in enumerate(index.names)
        ]
        levels = [level for level in levels if level[0] not in frame.columns]
        is_leading = _is_index_leading(index.nlevels, list(frame), options, lambda: index.has_duplicates)
        columns = levels + columns if is_leading else columns + levels

    def fetch_chunks(indices: Sequence[int], _: object) -> Iterator[RowChunk]:
        yield RowChunk([normalize_column(_convert_series(columns[index][1], options)) for index in indices])

    def read_head() -> Iterable[tuple[object, ...]]:
        return zip(*(_sample_values(column.array) for _, column in columns), strict=True)

    return Table("the dataframe", [str(name) for name, _ in columns], fetch_chunks, read_head)


def _is_unlabeled_numeric(frame: pd.DataFrame) -> bool:
    return all(map(pd.api.types.is_numeric_dtype, frame.dtypes)) and isinstance(frame.columns, pd.RangeIndex)


def _convert_series(series: pd.Series, options: ReadOptions) -> pa.Array:
    if series.dtype != object or not pd.api.types.infer_dtype(series).startswith("mixed"):
        return to_arrow_array(series)
    if not options.explode:  # a tuple is then a composite id, not a list
        series = pd.Series([str(cell) if isinstance(cell, tuple) else cell for cell in series], dtype=object)
    if any(isinstance(value, _SEQUENCE_TYPES) for value in series):
        return build_list_column(series.tolist())
    return to_arrow_array(series)


def _convert_polars_types(frame: TableLike) -> TableLike:
    """Replace the types that Polars exports as pointers (Object) or in a private format (128-bit)."""
    polars = import_module("polars")  # already loaded by the caller
    for name, dtype in frame.schema.items():
        if dtype == polars.Object:
            values = [None if value is None else str(value) for value in frame[name]]
            frame = frame.with_columns(polars.Series(name, values, polars.String))
        elif dtype in (polars.Int128, polars.UInt128):
            narrowed = frame[name].cast(polars.Int64, strict=False)
            is_exact = narrowed.null_count() == frame[name].null_count()
            frame = frame.with_columns(narrowed if is_exact else frame[name].cast(polars.String))
    return frame


def build_list_column(cells: Sequence[Any]) -> pa.Array:
    """Convert Python sequences to an Arrow list array. A scalar among them is a list of one item."""
    lists = [
        list(cell) if isinstance(cell, _SEQUENCE_TYPES) else [] if pd.isna(cell) else [cell] for cell in cells
    ]
    items = combine_chunks(build_array(list(chain.from_iterable(lists))))
    return pa.LargeListArray.from_arrays(lengths_to_indptr(np.fromiter(map(len, lists), np.int64)), items)


def normalize_column(column: pa.ChunkedArray, field: pa.Field | None = None) -> pa.ChunkedArray:
    """Convert the types that Arrow's compute functions reject: extension types and views, also in lists."""
    if field is not None and (field.metadata or {}).get(b"ARROW:extension:name", b"").startswith(b"pandas."):
        # Until pandas registers its extension types, a period is an integer with this metadata.
        import_module("pandas.core.arrays.arrow.extension_types")
        column = pa.ipc.read_schema(pa.schema([field]).serialize()).types[0].wrap_array(column)
    if pa.types.is_date32(column.type):
        extremes = pc.min_max(column.cast(pa.int32())).as_py().values()
        if any(days is not None and days not in _PYTHON_DATE_RANGE for days in extremes):
            return column.cast(pa.timestamp("s"))  # DuckDB's date 'infinity'
    is_encoded = pa.types.is_dictionary(column.type)
    value_type = column.type.value_type if is_encoded else column.type
    if isinstance(value_type, pa.BaseExtensionType) or pa.types.is_interval(value_type):
        if getattr(value_type, "extension_name", "").startswith("pandas."):
            return to_arrow_array(column.to_pandas())
        return pa.array([None if value is None else str(value) for value in column.to_pylist()], pa.string())
    if pa.types.is_string_view(value_type) or pa.types.is_binary_view(value_type):
        value_type = pa.large_string() if pa.types.is_string_view(value_type) else pa.large_binary()
        return column.cast(pa.dictionary(column.type.index_type, value_type) if is_encoded else value_type)
    if (
        is_list_type(column.type)
        or pa.types.is_list_view(column.type)
        or pa.types.is_large_list_view(column.type)
    ):
        lengths = np.asarray(pc.list_value_length(column).fill_null(0))
        items = combine_chunks(normalize_column(pc.list_flatten(column)))
        return pa.LargeListArray.from_arrays(
            lengths_to_indptr(lengths), items, mask=combine_chunks(column.is_null())
        )
    return column


def sample_rows(columns: Sequence[pa.ChunkedArray]) -> Iterator[tuple[object, ...]]:
    """Return the first rows of some Arrow columns, as Python values."""
    return zip(*map(_sample_values, columns), strict=True)


def _sample_values(column: ArrowColumn | pd.api.extensions.ExtensionArray) -> list[object]:
    head = column[:SAMPLE_ROWS]
    try:
        return list(head.to_pylist() if hasattr(head, "to_pylist") else head.tolist())
    except OverflowError, ValueError:  # such as DuckDB's timestamp 'infinity', which Python cannot represent
        return ["?"] * len(head)
