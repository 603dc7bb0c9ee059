"""Validate and apply the arguments of `Bipartite.select_window` and `Bipartite.decay_weights`."""

import numpy as np

from twomode.errors import InputError
from twomode.graph.events import Events
from twomode.graph.time_axis import Duration, Time
from twomode.runtime import Bools, choose_wording, format_option


def require_events(events: Events | None, step: str) -> Events:
    """Return `events`, or raise InputError if the graph has no times. `step` is the message's subject."""
    if events is None:
        option = choose_wording("time=COLUMN", "--time COLUMN")
        raise InputError(f"{step} needs the time of each row. Read the input with {option}.")
    return events


def mask_window(
    events: Events | None, start: Time | None, end: Time | None, allow_empty: bool = False
) -> Bools:
    """Return the mask of the rows with `start <= time < end`."""
    bounds = {name: value for name, value in (("start", start), ("end", end)) if value is not None}
    window = " and ".join(format_option(name, value) for name, value in bounds.items())
    events = require_events(events, choose_wording("select_window", window))
    low = -np.inf if start is None else events.axis.parse_time(start, "start")
    high = np.inf if end is None else events.axis.parse_time(end, "end")
    mask = (events.times >= low) & (events.times < high)
    if len(events) and not (allow_empty or mask.any()):
        raise InputError(
            f"The window with {window} holds no rows: {events.axis.name!r} runs from "
            f"{events.format_period()}. A window includes its start and excludes its end."
        )
    return mask


def decay_events(events: Events | None, half_life: Duration, now: Time | None) -> Events:
    """Decay the rows' weights, with ages measured at `now` or else at the latest time."""
    events = require_events(events, choose_wording("decay_weights", "--half-life"))
    latest = float(events.times.max(initial=-np.inf))
    origin = latest if now is None else events.axis.parse_time(now, "now")
    if origin < latest:
        raise InputError(
            f"now={now!r} precedes the latest row, at {events.axis.format_time(latest)}. "
            "Remove the later rows first, with select_window(end=now)."
        )
    return events.decay(events.axis.parse_duration(half_life, "half_life"), origin)
