"""Parse a column of dates or numbers."""

import re
import threading
import warnings
from contextlib import suppress

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from twomode.display import format_count
from twomode.errors import InputError
from twomode.graph import ISO_ADVICE, TimeAxis, to_seconds
from twomode.interop import combine_chunks, is_string_type
from twomode.io.arrays import ArrowColumn, is_blank
from twomode.io.edges.raw_edges import check_scalar_columns
from twomode.io.options import ReadOptions
from twomode.runtime import Floats, format_option

_WARNINGS_LOCK = threading.Lock()  # `catch_warnings` replaces the filters of the whole process
_OFFSET_PATTERN = r":\d\d(?:\.\d+)?\s*(?:Z|UTC|GMT|[-+]\d\d(?::?\d\d)?)$"
_NUMERIC_DATE_PATTERN = re.compile(r"\d\d?([-/.])\d\d?\1(\d{4}|\d\d)\b")
_MAX_UNIX_SECONDS = 2.5e11  # the year 9892
_CLOCK_FORMATS = ("", " %H:%M", " %H:%M:%S", " %H:%M:%S.%f", " %I:%M %p", " %I:%M:%S %p", " %H:%M:%S%z")


def parse_times(column: ArrowColumn, name: str, options: ReadOptions) -> tuple[Floats, TimeAxis]:
    """Return each row's time. Raise InputError for a blank, invalid or ambiguous one."""
    check_scalar_columns([name], [column])
    if is_string_type(column) and options.time_format is None:
        with suppress(pa.ArrowInvalid):  # ISO 8601 is parsed in less time than its text is deduplicated
            column = _cast_values(column, pa.timestamp("us"))
    if is_string_type(column):
        encoded = combine_chunks(column.dictionary_encode("encode"))
        values, codes = pc.utf8_trim_whitespace(encoded.dictionary), np.asarray(encoded.indices)
    else:
        values, codes = combine_chunks(column), np.arange(len(column))
    blank_mask = is_blank(values) | np.asarray(pc.is_null(values, nan_is_null=True))
    if blank_mask.any():
        raise InputError(
            f"The time column {name!r} is blank in {format_count(int(blank_mask[codes].sum()), 'row')}. "
            "Fill in the times, or remove those rows."
        )
    parsed = _parse_values(values, name, options)
    if isinstance(parsed, pd.DatetimeIndex):
        dates = _apply_timezone(parsed, options.timezone)
        axis = TimeAxis(name, True, _get_timezone_name(dates), dayfirst=_infer_dayfirst(values, parsed))
        return to_seconds(dates)[codes], axis
    if options.timezone is not None:
        raise InputError(
            f"{format_option('timezone')} applies to dates, but the column {name!r} holds numbers. "
            f"If they are Unix times, add {format_option('time_format', 'unix')}."
        )
    return parsed[codes], TimeAxis.from_numbers(name, parsed)


def _parse_values(values: pa.Array, name: str, options: ReadOptions) -> pd.DatetimeIndex | Floats:
    if pa.types.is_timestamp(values.type):
        return pd.DatetimeIndex(values.to_pandas())
    if pa.types.is_date(values.type):
        return pd.DatetimeIndex(values.cast(pa.timestamp("s"), safe=False).to_pandas())
    if options.time_format not in (None, "unix"):
        text = pd.Index(values.cast(pa.large_string()).to_pandas())
        dates = _parse_dates(text, str(options.time_format))
        if dates.hasnans:
            raise InputError(
                f"{text[dates.isna()][0]!r} in the time column {name!r} does not match "
                f"{format_option('time_format', options.time_format)}."
            )
        return dates
    with suppress(pa.ArrowInvalid):
        is_comma_decimal = options.decimal == "," and is_string_type(values)
        digits = pc.replace_substring(values, ",", ".") if is_comma_decimal else values
        numbers = np.asarray(_cast_values(digits, pa.float64(), safe=False))
        if np.isfinite(numbers).all():
            return _interpret_numbers(numbers, name, options)
    with suppress(pa.ArrowInvalid):  # the common case, which Arrow parses many times faster than pandas
        return pd.DatetimeIndex(_cast_values(values, pa.timestamp("us")).to_pandas())
    return _parse_text(pd.Index(values.cast(pa.large_string()).to_pandas()), name, options)


def _cast_values(values: ArrowColumn, dtype: pa.DataType, *, safe: bool = True) -> ArrowColumn:
    """Cast the first value before the rest, because Arrow formats an error for every value that fails."""
    values[:1].cast(dtype, safe=safe)
    return values.cast(dtype, safe=safe)


def _interpret_numbers(numbers: Floats, name: str, options: ReadOptions) -> pd.DatetimeIndex | Floats:
    """Convert Unix times on request, and dates such as 20240331. Reject 31122023 and 12.2023."""
    if options.time_format == "unix":
        seconds = numbers / (TimeAxis.from_numbers(name, numbers).units_per_second or 1)
        if len(invalid := numbers[np.abs(seconds) > _MAX_UNIX_SECONDS]):
            raise InputError(f"{invalid[0]:.15g} in the time column {name!r} is not a Unix time.")
        return pd.DatetimeIndex(TimeAxis(name, True, "UTC").to_index(seconds))
    if not len(numbers) or numbers.min() < 1:
        return numbers
    if numbers.min() >= 19_000_101 and numbers.max() <= 20_991_231 and not (numbers % 1).any():
        distinct, codes = np.unique(numbers.astype(np.int64), return_inverse=True)
        if not (dates := _parse_dates(pd.Index(distinct).astype(str), "%Y%m%d")).hasnans:
            return dates[codes]
    if numbers.max() <= 31_122_099:
        leading, year = np.divmod((numbers * 10_000 if numbers.max() < 13 else numbers).round(6), 10_000)
        if ((year % 1 == 0) & (year >= 1900) & (year < 2100) & (leading >= 1)).all() and np.ptp(leading):
            raise InputError(
                f"{numbers[-1]:.15g} in the time column {name!r} looks like a date with its year last. "
                f"Give its format, as in {format_option('time_format', '%d%m%Y')}."
            )
    return numbers


def _parse_text(text: pd.Index, name: str, options: ReadOptions) -> pd.DatetimeIndex:
    """Parse ISO 8601, or else the one order of day and month that fits the whole column."""
    has_offset = np.asarray(text.str.contains(_OFFSET_PATTERN))
    if has_offset.any() and not has_offset.all():
        if options.timezone is None:
            raise InputError(
                f"In the time column {name!r}, {text[has_offset][0]!r} has a time zone and "
                f"{text[~has_offset][0]!r} has none. Give the zone of the latter, as in "
                f"{format_option('timezone', 'UTC')}."
            )
        aware, naive = (
            _apply_timezone(_parse_text(text[mask], name, options), options.timezone).as_unit("us")
            for mask in (has_offset, ~has_offset)
        )
        return pd.DatetimeIndex(aware.append(naive)[np.argsort(np.argsort(~has_offset, kind="stable"))])
    iso_dates = _parse_dates(text.str.replace(r"\s*(UTC|GMT)$", "Z", regex=True), "ISO8601")
    if not iso_dates.hasnans:
        return iso_dates
    orders = (False, True) if options.dayfirst is None else (options.dayfirst,)
    attempts = [_parse_in_order(text, dayfirst) for dayfirst in orders]
    complete = [dates for dates in attempts if not dates.hasnans]
    if not complete:
        is_number = np.asarray(pd.to_numeric(text.to_series(), errors="coerce").notna())
        masks = np.array([*(dates.notna() for dates in (iso_dates, *attempts)), is_number])
        is_valid = masks[masks.sum(axis=1).argmax()]
        raise InputError(
            f"{text[int(np.argmin(is_valid))]!r} in the time column {name!r} is not a date or number like "
            f"the rest. {ISO_ADVICE} For another format, set {format_option('time_format')}."
        )
    if not complete[0].equals(complete[-1]):
        raise InputError(
            f"{text[complete[0] != complete[-1]][0]!r} in the time column {name!r} could have its day or its "
            f"month first. Pass {format_option('dayfirst', True)} or {format_option('dayfirst', False)}."
        )
    return complete[0]


def _parse_in_order(text: pd.Index, dayfirst: bool) -> pd.DatetimeIndex:
    """Parse dates in the format of the first one. Spreadsheets omit the clock time of midnight."""
    if match := _NUMERIC_DATE_PATTERN.match(text[0]):
        parts = ["%d", "%m"] if dayfirst else ["%m", "%d"]
        date_format = match[1].join([*parts, "%Y" if len(match[2]) == 4 else "%y"])
        formats = [date_format + clock_format for clock_format in _CLOCK_FORMATS]
        formats.sort(key=lambda candidate: candidate.count(":") != text[0].count(":"))
    else:
        with _WARNINGS_LOCK, warnings.catch_warnings(action="ignore", category=UserWarning):
            guess = pd.tseries.api.guess_datetime_format(text[0]) or "ISO8601"
        formats = [guess, guess.replace("%B", "%b"), guess.replace("%b", "%B")]  # "May" fits both
        formats += [f"%d-%b-%y{clock_format}" for clock_format in _CLOCK_FORMATS]  # from Excel and Oracle
    dates = _parse_dates(text, formats[0])
    for candidate in formats[1:]:
        if dates.hasnans and (others := _parse_dates(text, candidate)).notna().any():
            dates = others if dates.isna().all() else dates.as_unit("us").where(dates.notna(), others)
    return dates


def _parse_dates(text: pd.Index, date_format: str) -> pd.DatetimeIndex:
    try:
        return pd.DatetimeIndex(pd.to_datetime(text, format=date_format, errors="coerce"))
    except ValueError:  # several UTC offsets, or an invalid format
        try:
            return pd.DatetimeIndex(pd.to_datetime(text, format=date_format, errors="coerce", utc=True))
        except ValueError as error:
            raise InputError(f"{format_option('time_format', date_format)} is invalid: {error}.") from None


def _apply_timezone(dates: pd.DatetimeIndex, timezone: str | None) -> pd.DatetimeIndex:
    if timezone is None:
        return dates
    try:
        if dates.tz is not None:
            return dates.tz_convert(timezone)
        return dates.tz_localize(timezone, np.ones(len(dates), np.bool_), "shift_forward")
    except KeyError, ValueError, TypeError, OSError:
        raise InputError(
            f"{format_option('timezone')} must be a name such as 'UTC' or 'Europe/Paris', got {timezone!r}."
        ) from None


def _infer_dayfirst(values: pa.Array, dates: pd.DatetimeIndex) -> bool | None:
    """Return whether the text `values`, which were parsed as `dates`, start with the day."""
    if not is_string_type(values) or not len(values) or not _NUMERIC_DATE_PATTERN.match(values[0].as_py()):
        return None
    if not len(distinct := np.flatnonzero(dates.day != dates.month)):
        return None
    return bool(int(re.split(r"\D", values[distinct[0]].as_py())[0]) != dates.month[distinct[0]])


def _get_timezone_name(dates: pd.DatetimeIndex) -> str | None:
    return None if dates.tz is None else str(pa.array(dates[:0]).type.tz)
