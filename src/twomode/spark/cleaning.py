"""Clean ids and parse weights with the code of `tm.read`, one Arrow batch at a time."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
lazy from pyspark.sql import DataFrame

from twomode.errors import InputError
from twomode.interop import is_string_type
from twomode.io import clean_ids, parse_weights, unescape_formulas
from twomode.runtime import Bools
from twomode.spark.sorted_groups import Batches

SIDES = ("left", "right")
TEXT_TYPES = ("string", "varchar", "char")
SKIP_REASONS = (
    "with a blank id",
    "repeating the header",
    "with an id named as missing",
    "with a negative weight",
)
_CLEANED_TYPES = ("string", "float", "double")


@dataclass(frozen=True)
class RowCleaner:
    """The keywords of `tm.read` that apply to single rows. `sep` is set only for a text file."""

    names: dict[str, str]  # the user's names for "left", "right", and any "weight" and "moment" (the time)
    missing: tuple[str, ...] = ()
    decimal: str | None = None
    sep: str | None = None
    drop_negative: bool = False

    def apply(self, frame: DataFrame) -> DataFrame:
        """Return clean `left`, `right` and `weight`, `skip` (0, or 1 + a SKIP_REASONS index) and `error`."""
        frame = _remove_collations(frame)
        skip_sql = "int(`left` IS NULL OR `right` IS NULL) AS skip"
        unparsed = ["moment"] if "moment" in self.names else []
        unchanged = frame.selectExpr(
            "`left`", "`right`", "1D AS weight", skip_sql, "string(NULL) AS error", *unparsed
        )
        if "weight" not in self.names and not self.missing and not _needs_cleaning(frame.select(*SIDES)):
            return unchanged

        def run_task(batches: Batches) -> Batches:
            yield from map(self._clean_batch, batches)

        return frame.mapInArrow(run_task, unchanged.schema.toNullable())

    def _clean_batch(self, batch: pa.RecordBatch) -> pa.RecordBatch:
        id_columns = [batch[side] for side in SIDES]
        left, right = map(clean_ids, id_columns if self.sep is None else map(unescape_formulas, id_columns))
        empty_mask = np.zeros(len(batch), np.bool_)
        is_blank = np.asarray(pc.or_(left.is_null(), right.is_null()))
        is_header = is_missing = empty_mask
        if self.sep is not None:
            is_header = _match_ids(left, [self.names["left"]]) & _match_ids(right, [self.names["right"]])
        if self.missing:
            is_missing = _match_ids(left, self.missing) | _match_ids(right, self.missing)
        weights, message = np.ones(len(batch)), None
        if "weight" in self.names:
            valid_rows = np.flatnonzero(~(is_blank | is_header | is_missing))

            def describe_row(row: int) -> str:
                pair = left[valid_rows[row]].as_py(), right[valid_rows[row]].as_py()
                return f"{self.names['weight']} of {pair!r}"

            try:
                cells = pa.chunked_array([batch["weight"].take(valid_rows)])
                weights[valid_rows] = parse_weights(cells, self.decimal, self.sep, describe_row)
            except InputError as error:
                message = str(error)  # Spark would retry a raised error, then wrap it in a Java trace
        if self.sep is not None:  # Spark decodes every bad byte to one character, which would merge ids
            for ids in (left, right):
                for invalid_id in ids.filter(pc.match_substring(ids, "\ufffd"))[:1].to_pylist():
                    message = f"The id {invalid_id!r} is not UTF-8. Save the file as UTF-8, or as Parquet."
        skip = np.select([is_blank, is_header, is_missing, self.drop_negative & (weights < 0)], [1, 2, 3, 4])
        messages = pa.repeat(pa.scalar(message, pa.string()), len(batch))
        cleaned = pa.record_batch(
            [left, right, weights, skip.astype(np.int32), messages], [*SIDES, "weight", "skip", "error"]
        )
        return cleaned.append_column("moment", batch["moment"]) if "moment" in self.names else cleaned


def clean_id_column(ids: DataFrame) -> DataFrame:
    """Clean a table of the single column `id` like the ids of edges."""

    def run_task(batches: Batches) -> Batches:
        for batch in batches:
            yield pa.record_batch({"id": clean_ids(batch["id"])})

    ids = _remove_collations(ids)
    return ids.mapInArrow(run_task, ids.schema.toNullable()) if _needs_cleaning(ids) else ids


def _remove_collations(frame: DataFrame) -> DataFrame:
    """Cast text to plain strings, which compare and sort by code point as they do locally."""
    names = [field.name for field in frame.schema if field.dataType.typeName() in TEXT_TYPES]
    return frame.withColumns({name: frame[name].cast("string") for name in names}) if names else frame


def _needs_cleaning(frame: DataFrame) -> bool:
    return any(field.dataType.typeName() in _CLEANED_TYPES for field in frame.schema)


def _match_ids(ids: pa.Array, texts: Sequence[str]) -> Bools:
    if pa.types.is_floating(ids.type):
        texts = [value.removesuffix(".0") for value in texts]  # Arrow's format for a whole number
    strings = ids if is_string_type(ids) else ids.cast(pa.string())
    return np.asarray(pc.is_in(strings, pa.array(texts, strings.type)))
