"""A Spark DataFrame as a bipartite graph, following the rules of `tm.read`."""

from collections.abc import Hashable, Iterable, Sequence
from dataclasses import replace
from functools import cached_property

import pandas as pd
lazy from pyspark.sql import DataFrame, Row
lazy from pyspark.sql import functions as sf
lazy from pyspark.sql.types import DataType

from twomode.display import format_count
from twomode.errors import InputError, UnknownIdError
from twomode.graph import (
    DUPLICATES,
    Bipartite,
    Nodes,
    build_biadjacency,
    check_weights_read,
    get_side,
    to_id_list,
)
from twomode.io import (
    MISSING_MARKERS,
    SAMPLE_ROWS,
    ReadOptions,
    Table,
    format_skip_advice,
    select_columns,
)
from twomode.runtime import Floats, check_choice, emit_warning, format_option, import_extra
from twomode.spark.cleaning import SIDES, SKIP_REASONS, TEXT_TYPES, RowCleaner, clean_id_column
from twomode.spark.sorted_groups import sum_weights
from twomode.spark.times import TimedRows, TimeStep
from twomode.sparse import Csr

_NUMBER_TYPES = ("byte", "short", "integer", "long", "float", "double", "decimal")
_WEIGHT_TYPES = (*_NUMBER_TYPES, *TEXT_TYPES, "boolean")
_DATE_TYPES = ("date", "timestamp", "timestamp_ntz")
_ID_TYPES = (*_WEIGHT_TYPES, *_DATE_TYPES, "binary")
_ROLES = {  # the internal column's name, its description and its types; "time" is a reserved word in SQL
    "left": ("an id", _ID_TYPES),
    "right": ("an id", _ID_TYPES),
    "weight": ("a weight", _WEIGHT_TYPES),
    "moment": ("a time", (*_NUMBER_TYPES, *TEXT_TYPES, *_DATE_TYPES)),
}


class SparkGraph:
    """A validated table of edges. `rows` is the output of `RowCleaner.apply`."""

    def __init__(
        self,
        df: DataFrame,
        options: ReadOptions,
        duplicates: str = "sum",
        time_steps: Sequence[TimeStep] = (),
        *,
        table: Table | None = None,
        drop_negative: bool = False,
    ) -> None:
        """Validate the keywords of `tm.read`. `table` describes the text file that `df` was read from."""
        sql = import_extra("pyspark.sql", "spark")
        if not isinstance(df, sql.DataFrame):
            raise InputError(
                f"df must be a Spark DataFrame, got {type(df).__name__}. Create one with spark.read, "
                "or run locally with tm.read."
            )
        if df.isStreaming:
            raise InputError("df is a streaming DataFrame, whose degrees are not final. Pass a static one.")
        check_choice("duplicates", duplicates, DUPLICATES)
        table = table or Table("The table", df.columns, lambda *_: (), lambda: df.take(SAMPLE_ROWS))
        selection = select_columns(table, options, ())
        indices = {"left": selection.left, "right": selection.right}
        if selection.weight is not None:
            indices["weight"] = selection.weight
        elif drop_negative:
            raise InputError(f"{format_option('drop_negative')} requires {format_option('weight')}.")
        if options.time is not None:
            indices["moment"] = table.find_column(options.time)
        elif time_steps:
            raise InputError(
                f"{format_option(*time_steps[0])} needs the time of each row. "
                f"Name its column with {format_option('time')}."
            )
        names = {role: df.columns[index] for role, index in indices.items()}
        rows = _select_by_index(df, indices)
        for role, name in names.items():
            description, allowed_types = _ROLES[role]
            data_type = rows.schema[role].dataType
            if data_type.typeName() not in allowed_types:
                raise InputError(
                    f"The column {name!r} holds {data_type.simpleString()}, which cannot be "
                    f"{description}. Cast it, or name another column."
                )
        cleaner = RowCleaner(names, tuple(options.missing_ids), options.decimal, table.sep, drop_negative)
        self.options, self._time_steps = options, time_steps
        self.rows, self.names, self.duplicates = cleaner.apply(rows), names, duplicates
        self.unused_numeric_columns = tuple(selection.unused_numeric_columns)

    @property
    def _empty_graph(self) -> Bipartite:
        return Bipartite.from_edges([], left=self.names["left"], right=self.names["right"])

    def resolve_side(self, name: str) -> str:
        """Return "left" or "right" for a side name."""
        return "left" if get_side(self._empty_graph, name).is_left else "right"

    @cached_property
    def unread_weight_columns(self) -> tuple[str, ...]:
        """The unused numeric columns, unless repeated pairs give some edge a weight other than 1."""
        if (
            self.unused_numeric_columns
            and self.merge_duplicates(weighted=True).where("weight != 1").isEmpty()
        ):
            return self.unused_numeric_columns
        return ()

    def _require_weights(self, step: str) -> None:
        """See `check_weights_read`."""
        graph = replace(self._empty_graph, unused_numeric_columns=self.unread_weight_columns)
        check_weights_read(graph, step)

    def id_type(self, side: str) -> DataType:
        return self.rows.schema[side].dataType

    @cached_property
    def _timed_rows(self) -> TimedRows | None:
        if "moment" not in self.names or not self.statistics.valid_row_count:
            return None
        rows = self.rows.where("skip = 0").select(*SIDES, "weight", "moment")
        return TimedRows(rows, self.names["moment"], self.options, self._time_steps)

    @property
    def _valid_rows(self) -> DataFrame:
        """The rows that are neither skipped nor outside the time window."""
        rows = self.rows.where("skip = 0") if self._timed_rows is None else self._timed_rows.rows
        return rows.select(*SIDES, "weight")

    @property
    def row_count(self) -> int:
        """The number of rows that make edges, before duplicates are merged."""
        return int(
            self.statistics.valid_row_count if self._timed_rows is None else self._timed_rows.row_count
        )

    @property
    def id_bytes(self) -> float:
        """The mean size of a row's two ids."""
        return float(self.statistics.id_bytes or 0)

    @cached_property
    def sizes(self) -> dict[str, int]:
        """The approximate numbers of distinct "edges", "left" nodes and "right" nodes."""
        keys = {"edges": sf.xxhash64(*SIDES), **{side: sf.col(side) for side in SIDES}}
        counts = self._valid_rows.select(*map(sf.approx_count_distinct, keys.values())).collect()[0]
        return dict(zip(keys, counts, strict=True))

    @cached_property
    def statistics(self) -> Row:
        """Aggregates from one pass over the table, which also raises InputError for an invalid row."""
        text_sides = [side for side in SIDES if self.id_type(side).typeName() == "string"]
        sizes = [f"octet_length(`{side}`)" if side in text_sides else "8" for side in SIDES]
        aggregates = {
            "valid_row_count": "count(*)",
            "id_bytes": f"avg({' + '.join(sizes)})",
            "has_integer_weights": "bool_and(weight = rint(weight))",
            "min_weight": "min(weight)",
            "absolute_weight_sum": "sum(abs(weight))",
            "marker_count": "count(marker)",
            "marker": "min(marker)",
        }
        # An id such as "NA", which may be a missing-value marker.
        marker = sf.coalesce(
            *(sf.when(sf.col(side).isin(*MISSING_MARKERS), sf.col(side)) for side in text_sides),
            sf.expr("string(NULL)"),
        )
        skip_counts = ", ".join(f"count_if(skip = {n + 1})" for n in range(len(SKIP_REASONS)))
        result = (
            self.rows.withColumn("marker", marker)
            .selectExpr(
                "count(*) AS n_rows",
                "min(error) AS error",
                f"array({skip_counts}) AS skipped",
                *(f"{aggregate} FILTER (WHERE skip = 0) AS {name}" for name, aggregate in aggregates.items()),
            )
            .collect()[0]
        )
        if result.error is not None:
            raise InputError(result.error)
        for count, reason in zip(result.skipped, SKIP_REASONS, strict=True):
            if count:
                emit_warning(f"Skipped {count:,} of {format_count(result.n_rows, 'row')} {reason}.")
        if result.marker_count:
            count = format_count(result.marker_count, "row")
            emit_warning(
                f"Kept ids such as {result.marker!r}, in {count}. {format_skip_advice([result.marker])}"
            )
        if self.duplicates == "error":
            for row in self.rows.where("skip = 0").groupBy(*SIDES).count().where("count > 1").take(1):
                raise InputError(
                    f"The pair {(row.left, row.right)!r} is listed more than once. "
                    f"Set {format_option('duplicates')} to sum, max or mean to merge duplicates."
                )
        return result

    @property
    def has_exact_sums(self) -> bool:
        """Whether the weights have the same floating-point sum in any order."""
        if self._timed_rows is not None and self._timed_rows.has_decay:
            return False
        return not self.statistics.valid_row_count or (
            self.statistics.has_integer_weights and self.statistics.absolute_weight_sum < 2**53
        )

    def merge_duplicates(self, weighted: bool) -> DataFrame:
        """Return each distinct `left` and `right` once, with the merged `weight` if `weighted`."""
        rows = self._valid_rows
        if not weighted:
            return rows.select(*SIDES).distinct()
        if self._timed_rows is not None and self._timed_rows.has_decay:
            return self._timed_rows.merge_decayed(self.duplicates)
        if self.duplicates in ("max", "error"):
            return rows.groupBy(*SIDES).agg(sf.max("weight").alias("weight"))
        weight = "total / n" if self.duplicates == "mean" else "total"
        return sum_weights(rows, SIDES, [], _sum_duplicates, self.has_exact_sums).selectExpr(
            "`left`", "`right`", f"{weight} AS weight"
        )

    def select_edges(self, weighted: bool, is_signed: bool, is_distinct: bool) -> DataFrame:
        """Return the merged edges with a nonzero weight if `is_signed`, and otherwise with a positive one.

        Unless `weighted` or `is_distinct`, an edge may be repeated, which saves a shuffle.
        """
        if not self.statistics.valid_row_count or self.statistics.min_weight > 0:
            return (
                self.merge_duplicates(weighted)
                if weighted or is_distinct
                else self._valid_rows.select(*SIDES)
            )
        edges = self.merge_duplicates(weighted=True).where("weight != 0" if is_signed else "weight > 0")
        return edges if weighted else edges.select(*SIDES)

    def select_node_ids(self, side: str) -> DataFrame:
        """Return the distinct ids of `side`, in the column `id`."""
        return self._valid_rows.selectExpr(f"`{side}` AS id").distinct()

    def validate_ids(
        self, side: str, ids: DataFrame | Iterable[Hashable], column: str, *, must_exist: bool = True
    ) -> DataFrame:
        """Check `ids` (a list or a one-column DataFrame) against `side`, and return them as `column`."""
        name, data_type = self.names[side], self.id_type(side)
        if not isinstance(ids, DataFrame):
            values = [(node.item() if hasattr(node, "item") else node,) for node in to_id_list(ids)]
            try:
                ids = self.rows.sparkSession.createDataFrame(
                    values, self.rows.select(side).schema.toNullable()
                )
            except (TypeError, ValueError) as error:
                raise InputError(
                    f"The ids of {name} are of type {data_type.simpleString()}: {error}"
                ) from None
        if len(ids.columns) != 1:
            raise InputError(
                f"Expected one column of {name} ids, not {len(ids.columns)}. Select that column."
            )
        ids = clean_id_column(ids.toDF("id"))
        actual_type = ids.schema["id"].dataType
        if actual_type != data_type and not {actual_type.typeName(), data_type.typeName()} <= set(
            _NUMBER_TYPES
        ):
            raise InputError(
                f"The ids of {name} are of type {data_type.simpleString()}, "
                f"got {actual_type.simpleString()}. Cast them."
            )
        ids = ids.dropna().distinct()
        for row in ids.join(self.select_node_ids(side).hint("merge"), "id", "anti").take(1):
            if must_exist:
                raise UnknownIdError(f"There is no {name} {row.id!r}.")
            emit_warning(f"Left out ids that are not a known {name}, such as {row.id!r}.")
        return ids.toDF(column).hint("merge")


def _sum_duplicates(duplicates: Csr) -> Floats:
    """Sum each row in the order in which a local graph sums the duplicates of one pair."""
    pairs, single_column = Nodes("pair", pd.RangeIndex(duplicates.n_rows)), Nodes("one", pd.RangeIndex(1))
    return build_biadjacency(
        pairs, single_column, duplicates.get_entry_rows(), duplicates.indices, duplicates.values, "sum"
    ).values


def _select_by_index(df: DataFrame, indices: dict[str, int]) -> DataFrame:
    """Select columns by index, so that a user's column name is never parsed as SQL."""
    renamed = df.toDF(*(f"c{index}" for index in range(len(df.columns))))
    return renamed.selectExpr(*(f"c{index} AS `{role}`" for role, index in indices.items()))
