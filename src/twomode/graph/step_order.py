"""Move a node selection or a time window before the earlier steps, where that gives the same graph.

The rows that it removes are then never needed again, so neither a model file nor a pickle holds them.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace

lazy import pandas as pd

from twomode.graph.lineage import Step
from twomode.graph.side_names import is_left_side, swap_side_names

_PAIRWISE_SCHEMES = ("binary", "log")  # a pair's new weight depends on no other pair


def hoist_row_filter(
    sides: tuple[str, str], duplicates: str, steps: Sequence[Step], row_filter: Step
) -> Step | None:
    """Return `row_filter` as a step on the input of `steps`, or None if it does not commute with them.

    `sides` and `duplicates` are the side names and the merge rule of that input.
    """
    if row_filter.name == "select_window":
        return row_filter if _commutes_with_window(steps, duplicates) else None
    *axes, selected_axis = _find_axes(sides, [*steps, row_filter])
    if selected_axis is None or not all(
        _commutes_with_selection(step, axis == selected_axis) for step, axis in zip(steps, axes, strict=True)
    ):
        return None
    return replace(row_filter, arguments={**row_filter.arguments, "side": sides[selected_axis]})


def erase_attributes(sides: tuple[str, str], steps: Sequence[Step], ids: Sequence[pd.Index]) -> list[Step]:
    """Return `steps` without the attributes of `ids`, which has one index for each of the input's `sides`."""
    return [
        step.erase_ids(ids[axis]) if step.name == "with_attributes" and axis is not None else step
        for step, axis in zip(steps, _find_axes(sides, steps), strict=True)
    ]


def _find_axes(sides: tuple[str, str], steps: Sequence[Step]) -> Iterator[int | None]:
    """Yield the index in `sides` of the side that each step names, or None if it names none."""
    is_swapped = False
    for step in steps:
        if step.name == "swap_sides":
            sides, is_swapped = swap_side_names(sides), not is_swapped
        side = step.arguments.get("side")
        yield None if side is None else int(is_left_side(sides, side) == is_swapped)


def _commutes_with_selection(step: Step, is_same_side: bool) -> bool:
    match step.name:
        case "swap_sides" | "with_attributes":
            return True
        case "merge_nodes":
            return not is_same_side
        case "filter":
            return is_same_side or step.arguments["min_degree"] is step.arguments["max_degree"] is None
        case "reweight":
            return step.arguments["scheme"] in _PAIRWISE_SCHEMES
    return False


def _commutes_with_window(steps: Sequence[Step], duplicates: str) -> bool:
    is_merged = False  # `erase_attributes` cannot find the attributes of a merged node
    for step in steps:
        if step.name == "merge_nodes" and step.arguments["duplicates"] == duplicates == "sum":
            is_merged = True
        elif step.name != "swap_sides" and (step.name != "with_attributes" or is_merged):
            return False
    return True
