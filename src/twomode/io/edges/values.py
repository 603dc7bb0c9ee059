"""Normalize ids, and parse weights."""

import unicodedata
from collections.abc import Callable

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from twomode.errors import InputError
from twomode.interop import is_string_type, to_numpy
from twomode.io.arrays import ArrowColumn, is_binary_type
from twomode.io.missing_values import BLANK_ID_PLACEHOLDERS
from twomode.runtime import Floats, format_option, map_ordered

_GROUP_SEPARATORS = " \u00a0\u202f'"
_EXPONENT = "([eE][-+]?[0-9]+)?"
# A whole number may be in groups of three, split by the mark that is not the decimal one.
_NUMBER_PATTERNS = {
    mark: rf"^[-+]?(([0-9]+|[1-9][0-9]{{0,2}}([{group}{_GROUP_SEPARATORS}][0-9]{{3}})+)"
    rf"([{mark}][0-9]*)?|[{mark}][0-9]+){_EXPONENT}$"
    for mark, group in (".,", ",.")
}
_UNGROUPED_NUMBER_PATTERN = rf"^[-+]?([0-9]+\.?[0-9]*|\.[0-9]+){_EXPONENT}$"
_AMBIGUOUS_NUMBER_PATTERN = "^[-+]?[1-9][0-9]{0,2}[.,][0-9]{3}$"


def clean_ids(ids: ArrowColumn) -> ArrowColumn:
    """Strip ids and normalize them to NFC. A blank, a placeholder for one, or NaN becomes null."""
    if pa.types.is_floating(ids.type):
        return pc.if_else(pc.is_nan(ids), None, pc.add(ids, pa.scalar(0, ids.type)))  # -0.0 is 0.0
    if not is_string_type(ids):
        return ids
    ids = pc.utf8_trim_whitespace(ids)
    if pc.all(pc.string_is_ascii(ids)).as_py() is False:
        ids = pc.replace_substring(ids, "\u00a0", " ")  # a no-break space, as pasted from a web page
        # Arrow's own utf8_normalize does not compose.
        composed = [text and unicodedata.normalize("NFC", text.strip("\ufeff")) for text in ids.to_pylist()]
        ids = pa.array(composed, ids.type)
    if pc.any(pc.starts_with(ids, "[")).as_py():
        ids = pc.if_else(
            pc.is_in(ids, pa.array(BLANK_ID_PLACEHOLDERS, ids.type)), pa.scalar(None, ids.type), ids
        )
    nonempty = pc.binary_length(ids).cast(pa.bool_())
    return ids if pc.all(nonempty).as_py() else pc.if_else(nonempty, ids, pa.scalar(None, ids.type))


def has_decimal_point(decimal: str | None, sep: str | None) -> bool:
    return decimal == "." or (decimal is None and sep != ";")


def parse_weights(
    column: ArrowColumn, decimal: str | None, sep: str | None, locate_row: Callable[[int], str]
) -> Floats:
    """Convert a column to finite floats. Raise InputError for an invalid or ambiguous value."""
    data_type = column.type
    if not len(column):
        return np.empty(0)
    if is_string_type(column):
        numbers = _parse_text(column, decimal, sep, locate_row)
    elif pa.types.is_temporal(data_type) or pa.types.is_nested(data_type) or is_binary_type(data_type):
        raise InputError(
            f"{locate_row(0)}: the weight {column[0].as_py()!r} is not a number. Check the "
            f"{format_option('weight')} option."
        )
    elif pa.types.is_decimal(data_type):  # Arrow's direct cast is not correctly rounded
        numbers = column.cast(pa.large_string()).cast(pa.float64())
    else:
        numbers = column.cast(pa.float64(), safe=False)
    weights: Floats = to_numpy(numbers)
    is_finite = np.isfinite(weights)
    if is_finite.all():
        return weights
    row = int(np.argmin(is_finite))
    value = column[row].as_py()
    if value is None or not str(value).strip():
        raise InputError(f"{locate_row(row)}: the weight is blank. Fill it in, or remove the row.")
    if any(
        pc.match_substring_regex(pa.array([str(value).strip()]), pattern)[0].as_py()
        for pattern in _NUMBER_PATTERNS.values()
    ):
        raise _create_decimal_error(locate_row(row), value)
    value = str(value) if sep else value  # a text file's inf or nan is text, though Arrow has parsed it
    raise InputError(
        f"{locate_row(row)}: the weight {value!r} is not a finite number. Correct or remove the row."
    )


def _parse_text(
    column: ArrowColumn, decimal: str | None, sep: str | None, locate_row: Callable[[int], str]
) -> ArrowColumn:
    """Parse text as floats, with null for text that is not a number."""
    if has_decimal_point(decimal, sep):
        try:
            return pa.chunked_array(
                list(map_ordered(lambda chunk: chunk.cast(pa.float64()), column.chunks)), pa.float64()
            )
        except pa.ArrowInvalid:
            pass
    text = pc.replace_substring(pc.utf8_trim_whitespace(column), "\u2212", "-")
    if decimal is None and sep == ";":
        # Semicolons hint at a decimal comma. One value such as 7,5 or 7.5 settles it; 1.200 does not.
        point_count, comma_count = (
            pc.sum(pc.match_substring_regex(text, _NUMBER_PATTERNS[mark])).as_py() for mark in ".,"
        )
        if point_count != comma_count:
            decimal = "." if point_count > comma_count else ","
        elif (row := pc.index(pc.match_substring_regex(text, _AMBIGUOUS_NUMBER_PATTERN), True).as_py()) >= 0:
            raise _create_decimal_error(locate_row(row), text[row].as_py())
    text = pc.if_else(
        pc.match_substring_regex(text, _NUMBER_PATTERNS[decimal] if decimal else _UNGROUPED_NUMBER_PATTERN),
        text,
        None,
    )
    if decimal:
        text = pc.replace_substring_regex(text, f"[{'.' if decimal == ',' else ','}{_GROUP_SEPARATORS}]", "")
        text = pc.replace_substring(text, ",", ".")
    return text.cast(pa.float64())


def _create_decimal_error(location: str, value: str) -> InputError:
    return InputError(
        f"{location}: the weight {value!r} depends on the decimal mark. Pass "
        f"{format_option('decimal', ',')} if a comma starts the fraction in this file, or "
        f"{format_option('decimal', '.')} if a point does."
    )
