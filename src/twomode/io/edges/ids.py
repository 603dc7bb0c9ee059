"""Encode columns of ids as indices into one set of normalized ids."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
lazy import pandas as pd

from twomode.graph import Ids, encode_arrow, encode_by_sorting
from twomode.interop import combine_chunks, is_string_type
from twomode.io.arrays import ArrowColumn, concatenate_columns, count_matches, is_binary_type
from twomode.io.edges.values import clean_ids
from twomode.runtime import Ints
from twomode.sparse import remap_codes

_FLOAT_ID_PATTERN = r"^\s*(-?\d+)\.0\s*$"
_NUMERIC_ID_PATTERN = r"^\s*-?\d"
_SAMPLE_ROWS = 100
_CASE_SAMPLE_SIZE = 20_000


def encode_ids(columns: Sequence[ArrowColumn]) -> tuple[Ids, Ints, list[Ints]]:
    """Return the distinct ids of `columns`, each row's index into them, and each dictionary's indices.

    A blank id has the index -1. Dictionary arrays are not decoded, so their unused entries are among the ids.
    """
    encoded = {
        column_index: combine_chunks(column)
        for column_index, column in enumerate(columns)
        if pa.types.is_dictionary(column.type)
    }
    parts = [
        encoded[column_index].dictionary if column_index in encoded else column
        for column_index, column in enumerate(columns)
    ]
    parts = _unify_numeric_ids(_cast_unhashable(parts))
    values = concatenate_columns(parts)
    if not encoded:
        ids, indices = encode_arrow(values, clean_ids)
        return ids, indices, [indices[:0]] * len(parts)
    ids, indices = (
        encode_by_sorting(clean_ids(combine_chunks(values)))
        if len(encoded) == len(parts) == 1
        else encode_arrow(values, clean_ids)
    )
    row_indices = np.split(indices, np.cumsum([len(part) for part in parts[:-1]], dtype=np.int64))
    dictionary_indices = [
        part_indices if column_index in encoded else part_indices[:0]
        for column_index, part_indices in enumerate(row_indices)
    ]
    for column_index, column in encoded.items():
        codes = column.indices.cast(pa.int64()).fill_null(-1) if column.indices.null_count else column.indices
        if np.array_equal(
            row_indices[column_index], np.arange(len(row_indices[column_index]))
        ):  # pandas sorts its categories too
            row_indices[column_index] = np.asarray(codes, np.int32)
        else:
            row_indices[column_index] = remap_codes(
                np.asarray(codes), np.append(row_indices[column_index], np.int32(-1))
            )
    return ids, np.concatenate(row_indices) if row_indices[1:] else row_indices[0], dictionary_indices


def merge_case_variants(ids: pa.Array, row_counts: Ints) -> tuple[pa.Array, Ints]:
    """Merge sorted text ids that differ only in case. Return the merged ids and each old id's new index.

    The spelling with the most rows represents its group, and a tie goes to the first.
    """
    groups, _ = pd.factorize(np.array([text.casefold() for text in ids.to_pylist()], object))
    order = np.lexsort((-row_counts, groups))
    representatives = order[np.unique(groups[order], return_index=True)[1]]
    kept_indices = np.sort(representatives)
    return ids.take(kept_indices), np.searchsorted(kept_indices, representatives)[groups].astype(np.int32)


def find_case_variants(text: pa.Array) -> list[str]:
    """Ids that spell one word or phrase in several cases, if there are any. Codes with digits are ignored."""
    words = pc.match_substring_regex(text[:: len(text) // _SAMPLE_ROWS + 1], r"^\D{3,}$")
    if not words.true_count:
        return []
    lowered = pc.utf8_lower(text)
    if len(text) > _CASE_SAMPLE_SIZE:
        in_sample = pc.is_in(lowered, lowered[:: len(text) // _CASE_SAMPLE_SIZE + 1])
        text, lowered = text.filter(in_sample), lowered.filter(in_sample)
    values, counts = lowered.value_counts().flatten()
    repeated = values.filter(pc.greater(counts, pa.scalar(1, counts.type)))
    repeated = repeated.filter(pc.match_substring_regex(repeated, r"^\D{3,}$"))
    return list(text.filter(pc.equal(lowered, repeated[0])).to_pylist()) if len(repeated) else []


def _cast_unhashable(columns: Sequence[ArrowColumn]) -> list[ArrowColumn]:
    """Widen narrow decimals and floats. Bytes become text: UTF-8 if all are valid, and else hexadecimal."""

    def cast_column(column: ArrowColumn) -> ArrowColumn:
        data_type = column.type
        if pa.types.is_decimal(data_type) and data_type.bit_width < 128:
            return column.cast(pa.decimal128(data_type.precision, data_type.scale))
        if pa.types.is_float16(data_type):
            return column.cast(pa.float32())
        return column.cast(pa.large_binary()).cast(pa.large_string()) if is_binary_type(data_type) else column

    def encode_hex(column: ArrowColumn) -> ArrowColumn:
        return pa.array(
            [None if value is None else value.hex() for value in column.to_pylist()], pa.large_string()
        )

    try:
        return list(map(cast_column, columns))
    except pa.ArrowInvalid:
        return [
            encode_hex(column) if is_binary_type(column.type) else cast_column(column) for column in columns
        ]


def _unify_numeric_ids(columns: list[ArrowColumn]) -> list[ArrowColumn]:
    """Make 11.0 and 11 one id, where some sources hold every id as a float and others as an integer.

    pandas turns an integer column into floats as soon as one value is missing.
    """
    if len({column.type for column in columns}) > 1:
        columns = list(map(_cast_integral_floats, columns))
    is_float = [len(columns) > 1 and _has_only_float_ids(column) for column in columns]
    if not any(is_float):
        return columns
    others = [
        concatenate_columns([column]).unique()
        for column, has_float_ids in zip(columns, is_float, strict=True)
        if not has_float_ids
    ]
    other_ids = concatenate_columns([column.cast(pa.large_string()) for column in others])
    if count_matches(other_ids, _FLOAT_ID_PATTERN) or not count_matches(other_ids, r"^\s*-?\d+\s*$"):
        return columns
    return [
        pc.replace_substring_regex(column, _FLOAT_ID_PATTERN, r"\1") if has_float_ids else column
        for column, has_float_ids in zip(columns, is_float, strict=True)
    ]


def _cast_integral_floats(column: ArrowColumn) -> ArrowColumn:
    if not pa.types.is_floating(column.type):
        return column
    try:
        return clean_ids(column).cast(pa.int64())
    except pa.ArrowInvalid:  # a value has a fraction
        return column


def _has_only_float_ids(column: ArrowColumn) -> bool:
    """Whether every number in a text column ends in ".0". Blanks, "NA" and a repeated header do not count."""

    def count_other_numbers(text: ArrowColumn) -> int:
        return count_matches(text, _NUMERIC_ID_PATTERN) - count_matches(text, _FLOAT_ID_PATTERN)

    if not is_string_type(column):
        return False
    head = column[:_SAMPLE_ROWS]
    if count_other_numbers(head) or count_matches(head, r"\pL") > _SAMPLE_ROWS * 0.9:
        return False
    distinct = column.unique()
    return count_matches(distinct, _FLOAT_ID_PATTERN) > 0 and not count_other_numbers(distinct)
