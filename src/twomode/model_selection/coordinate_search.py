"""Coordinate search over a grid of settings."""

from collections.abc import Callable, Mapping

import numpy as np

from twomode.runtime import Floats, progress_bar

type Choice = dict[str, object]  # one value for each setting
type Objective = Callable[[Choice], Floats]  # the metric of each user; it should cache its results

_ROUND_COUNT = 2
_MIN_GAIN = 2  # standard errors of the mean paired difference


def run_coordinate_search(
    objective: Objective,
    start: Choice,
    grid: Mapping[str, list[object]],
    exhaustive: bool,
    progress: bool | None,
) -> Choice:
    """Maximize the mean of `objective`, one setting at a time.

    With `exhaustive`, every value of a setting is tried. Otherwise, its ordered values are hill-climbed.
    """
    best = start
    objective(best)  # the start is the first trial, even with an empty grid
    with progress_bar("Tuning", _ROUND_COUNT * len(grid), progress) as advance:
        for name in [*grid] * _ROUND_COUNT:
            if exhaustive:
                choices = [best, *(best | {name: value} for value in grid[name])]
                best = max(choices, key=lambda choice: objective(choice).mean())
            else:
                best = _run_line_search(objective, best, name, grid[name])
            advance(1)
    return best


def _run_line_search(objective: Objective, start: Choice, name: str, values: list[object]) -> Choice:
    """Step through `values` while the mean improves. Return `start` if the total gain is not significant."""
    best, start_index = start, values.index(start[name])
    for direction in (values[start_index + 1 :], values[:start_index][::-1]):
        for value in direction:
            if objective(start | {name: value}).mean() <= objective(best).mean():
                break
            best = start | {name: value}
        if best is not start:
            break
    gains = objective(best) - objective(start)
    return best if gains.mean() > _MIN_GAIN * gains.std() / np.sqrt(len(gains)) else start
