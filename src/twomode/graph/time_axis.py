"""The meaning of a graph's times, and the conversion of user-supplied times and durations."""

import datetime
import numbers
import re
from contextlib import suppress
from dataclasses import dataclass

import numpy as np
lazy import pandas as pd

from twomode.errors import InputError
from twomode.runtime import Floats, format_option

type Time = str | float | datetime.date | np.datetime64
type Duration = str | float | datetime.timedelta | np.timedelta64

ISO_ADVICE = "Write dates as year-month-day, such as 2024-03-31 or 2024-03-31 18:05."
_DAY = 86_400
_UNIT_SECONDS = {
    **dict.fromkeys(("s", "sec", "second"), 1.0),
    **dict.fromkeys(("min", "minute"), 60.0),
    **dict.fromkeys(("h", "hr", "hour"), 3_600.0),
    **dict.fromkeys(("d", "day"), _DAY),
    **dict.fromkeys(("w", "week"), 7 * _DAY),
    **dict.fromkeys(("mo", "month"), 365.25 * _DAY / 12),
    **dict.fromkeys(("y", "year"), 365.25 * _DAY),
}
_DURATION_PATTERN = re.compile(r"(\d+\.?\d*|\.\d+)\s*([a-z]+?)s?")
_UNIX_SECONDS_RANGE = 3e8, 5e9  # 1979 to 2128


@dataclass(frozen=True)
class TimeAxis:
    """Describes float64 times: plain numbers, or for dates, seconds since 1970.

    Attributes
    ----------
    name
        The name of the column that the times came from.
    is_datetime
        Whether the column held dates.
    timezone
        The zone in which dates are shown and bounds are read. With None, dates are wall-clock times.
    units_per_second
        1 for dates. For numbers in the range of Unix times, 1, 1e3, 1e6 or 1e9. Otherwise None.
    dayfirst
        The order in which dates such as 01/02/2024 were read, or None if the column had no such dates.
    """

    name: str
    is_datetime: bool
    timezone: str | None = None
    units_per_second: float | None = 1.0
    dayfirst: bool | None = None

    @classmethod
    def from_numbers(cls, name: str, times: Floats) -> TimeAxis:
        low, high = _UNIX_SECONDS_RANGE
        scales = (scale for scale in (1.0, 1e3, 1e6, 1e9) if low <= times.max(initial=0) / scale <= high)
        return cls(name, False, None, next(scales, None))

    def to_index(self, times: Floats) -> pd.Index:
        """Convert `times` to dates, integers or floats."""
        if self.is_datetime:
            return self._to_dates(times)
        is_whole = (times == np.rint(times)).all() and np.abs(times).max(initial=0) < 2**63
        return pd.Index(times.astype(np.int64) if is_whole else times)

    def _to_dates(self, seconds: Floats) -> pd.DatetimeIndex:
        dates = pd.DatetimeIndex(np.rint(seconds * 1e6).astype(np.int64).view("datetime64[us]"))
        return dates if self.timezone is None else dates.tz_localize("UTC").tz_convert(self.timezone)

    def format_time(self, time: float) -> str:
        """Format one time as `parse_time` reads it."""
        text = str(self.to_index(np.array([time]))[0])
        return text.removesuffix(" 00:00:00")

    def parse_time(self, value: object, option: str) -> float:
        """Convert the value of the parameter `option`. A date without a zone is in `timezone`."""
        if not self.is_datetime and (number := _to_number(value)) is not None:
            return number
        date = pd.to_datetime(str(value), format="ISO8601", errors="coerce")
        if not self.units_per_second or not isinstance(date, pd.Timestamp):
            advice = ISO_ADVICE if self.units_per_second else "It holds plain numbers, so give a number."
            raise InputError(
                f"{format_option(option, value)} is not a time like those in {self.name!r}. {advice}"
            )
        if date.tz is None:
            date = date.tz_localize(self.timezone, ambiguous=True, nonexistent="shift_forward")
        elif self.is_datetime and self.timezone is None:
            raise InputError(
                f"{format_option(option, value)} has a time zone, but the column {self.name!r} has none. "
                f"Omit the zone, or read the column with {format_option('timezone')}."
            )
        return float(to_seconds(pd.DatetimeIndex([date]))[0]) * self.units_per_second

    def parse_duration(self, value: object, option: str) -> float:
        """Convert the value of the parameter `option`, such as "30d", to the unit of the times."""
        duration = None if self.is_datetime else _to_number(value)
        if duration is None and self.units_per_second:
            if isinstance(value, datetime.timedelta | np.timedelta64):
                duration = pd.Timedelta(value).total_seconds() * self.units_per_second
            elif match := _DURATION_PATTERN.fullmatch(str(value).strip().lower()):
                duration = float(match[1]) * _UNIT_SECONDS.get(match[2], 0) * self.units_per_second
        if duration is not None and duration > 0:
            return duration
        expected = (
            "a positive duration with a unit (s, min, h, d, w, mo or y), such as 30d"
            if self.units_per_second
            else f"a positive number, because the column {self.name!r} holds plain numbers"
        )
        raise InputError(f"{format_option(option)} must be {expected}, got {value!r}.")

    def format_duration(self, duration: Duration) -> str:
        """Format a valid `duration` as text that `parse_duration` reads."""
        is_timedelta = isinstance(duration, datetime.timedelta | np.timedelta64)
        return f"{pd.Timedelta(duration).total_seconds():f}s" if is_timedelta else str(duration)


def to_seconds(dates: pd.DatetimeIndex) -> Floats:
    """Return the seconds since 1970. A date without a zone counts as UTC."""
    seconds: Floats = dates.as_unit("us").to_numpy("datetime64[us]").view(np.int64) / 1e6
    return seconds


def _to_number(value: object) -> float | None:
    if isinstance(value, str | numbers.Real) and not isinstance(value, bool | np.timedelta64):
        with suppress(ValueError):
            if np.isfinite(number := float(value)):
                return number
    return None
