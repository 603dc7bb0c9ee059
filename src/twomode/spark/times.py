"""Time windows and decay on Spark, with the parser and the arithmetic of a local graph."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
import pyarrow as pa
lazy from pyspark.sql import DataFrame
lazy from pyspark.sql import functions as sf

from twomode.errors import InputError
from twomode.graph import Events, Nodes, TimeAxis
from twomode.io import ReadOptions, parse_times
from twomode.runtime import Floats, Ints, format_option
from twomode.spark.cleaning import SIDES
from twomode.spark.sorted_groups import Batches, map_groups, to_weight_matrix

type TimeStep = tuple[str, object]  # one of TIME_STEP_NAMES, and its value

TIME_STEP_NAMES = ("since", "until", "half_life")

# The extremes of these keys decide how a column is read: numbers or dates, the unit of Unix times, the order
# of day and month, and whether there are UTC offsets.
_ANCHOR_KEYS = (
    "moment",
    "try_cast(string(moment) AS double)",
    "try_cast(regexp_extract(string(moment), '([0-9]+)') AS double)",
    "try_cast(regexp_extract(string(moment), '[0-9]+[^0-9]+([0-9]+)') AS double)",
    "length(trim(string(moment)))",
    "substring(trim(string(moment)), -6)",
)


def list_time_steps(since: object, until: object, half_life: object) -> list[TimeStep]:
    """Return the steps that have a value, the window first."""
    steps = zip(TIME_STEP_NAMES, (since, until, half_life), strict=True)
    return [(name, value) for name, value in steps if value is not None]


@dataclass(frozen=True)
class _Window:
    start: float
    end: float

    def apply(self, events: Events) -> Events:
        return events.select((events.times >= self.start) & (events.times < self.end))


@dataclass(frozen=True)
class _Decay:
    half_life: float
    now: float

    def apply(self, events: Events) -> Events:
        return events.decay(self.half_life, self.now)


class TimedRows:
    """The rows of a table after its time steps. The constructor validates the times and the steps."""

    def __init__(self, rows: DataFrame, name: str, options: ReadOptions, steps: Sequence[TimeStep]) -> None:
        """`rows` has `left`, `right`, `weight` and the unparsed `moment`, which the user calls `name`."""
        if options.timezone is None and rows.schema["moment"].dataType.typeName() == "timestamp":
            options = replace(options, timezone=rows.sparkSession.conf.get("spark.sql.session.timeZone"))
        self.rows, self._axis = _parse_column(rows, name, options)
        # The steps from the first decay on. They need a pair's rows together, and so cannot be filters.
        self._pair_steps: list[_Window | _Decay] = []
        self._decay_input = self.rows
        self._measure_rows()
        for step_name, value in steps:
            if step_name == "half_life":
                self._pair_steps.append(_Decay(self._axis.parse_duration(value, step_name), self._period[1]))
            else:
                self._select_window(step_name, value)

    @property
    def has_decay(self) -> bool:
        return bool(self._pair_steps)

    def merge_decayed(self, duplicates: str) -> DataFrame:
        """Return each `left` and `right` once, with the decayed `weight`."""
        steps, axis = self._pair_steps, self._axis

        def decay_groups(batch: pa.RecordBatch, indptr: Ints) -> pa.RecordBatch:
            rows = to_weight_matrix(batch, indptr)
            nodes = Nodes("pair", pd.RangeIndex(rows.n_rows)), Nodes("one", pd.RangeIndex(1))
            indices, times = (rows.get_entry_rows(), rows.indices), batch["moment"].to_numpy()
            events = Events(*nodes, *indices, rows.values, times, axis, duplicates, rows).merge_rows()
            for step in steps:
                events = step.apply(events)
            row_starts = indptr[events.matrix.get_entry_rows()]
            ids = {side: batch[side].take(row_starts) for side in SIDES}
            return pa.record_batch({**ids, "weight": events.matrix.values})

        # A local graph adds a pair's decayed rows in input order.
        rows = self._decay_input.withColumn("row_index", sf.monotonically_increasing_id())
        return map_groups(rows, SIDES, ["row_index"], decay_groups, rows.select(*SIDES, "weight").schema)

    def _select_window(self, name: str, value: object) -> None:
        bound = self._axis.parse_time(value, name)
        window = _Window(bound, np.inf) if name == "since" else _Window(-np.inf, bound)
        period = " to ".join(map(self._axis.format_time, self._period))
        self.rows = self.rows.where((sf.col("moment") >= window.start) & (sf.col("moment") < window.end))
        if self.has_decay:
            self._pair_steps.append(window)
        else:
            self._decay_input = self.rows
        self._measure_rows()
        if not self.row_count:
            raise InputError(
                f"The window with {format_option(name, value)} holds no rows: {self._axis.name!r} runs from "
                f"{period}. A window includes its start and excludes its end."
            )

    def _measure_rows(self) -> None:
        aggregates = "count(*)", "min(error)", "min(moment)", "max(moment)"
        self.row_count, error, *self._period = self.rows.selectExpr(*aggregates).collect()[0]
        if error is not None:
            raise InputError(error)


def _parse_column(rows: DataFrame, name: str, options: ReadOptions) -> tuple[DataFrame, TimeAxis]:
    """Convert `moment` to the floats of a `TimeAxis`, and add any `error`.

    `parse_times` infers the format from a whole column, but a task sees one batch. Every batch is therefore
    parsed together with the same few anchor values, which fix the format.
    """
    keys = _ANCHOR_KEYS if rows.schema["moment"].dataType.typeName() == "string" else _ANCHOR_KEYS[:1]
    extremes = ", ".join(f"{side}_by(moment, {key})" for key in keys for side in ("min", "max"))
    nonblank = rows.where("trim(string(moment)) != ''")
    anchors = nonblank.selectExpr(f"array_compact(array({extremes}))").toArrow()[0][0].values
    if not len(anchors):
        raise InputError(f"The time column {name!r} is blank in every row. Name another column.")
    anchor_times, axis = parse_times(pa.chunked_array([anchors]), name, options)

    def parse_batch(values: pa.Array) -> Floats:
        times, _ = parse_times(pa.chunked_array([anchors.cast(values.type), values]), name, options)
        if not np.array_equal(times[: len(anchors)], anchor_times):
            raise InputError(
                f"The time column {name!r} mixes several formats. Set {format_option('time_format')}."
            )
        return times[len(anchors) :]

    def run_task(batches: Batches) -> Batches:
        for batch in batches:
            try:
                times, message = parse_batch(batch["moment"]), None
            except InputError as error:
                times, message = np.zeros(len(batch)), str(error)
            messages = pa.repeat(pa.scalar(message, pa.string()), len(batch))
            yield batch.drop_columns("moment").append_column("moment", times).append_column("error", messages)

    schema = rows.drop("moment").schema.toNullable().add("moment", "double").add("error", "string")
    return rows.mapInArrow(run_task, schema), axis
