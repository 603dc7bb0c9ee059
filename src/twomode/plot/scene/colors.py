"""Colorblind-safe node colors, by group or by numeric value."""

import re
from collections import Counter
from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from twomode.display import escape_control_characters, format_cell
from twomode.errors import InputError
from twomode.graph import Nodes
from twomode.plot.scene.labels import get_attribute
from twomode.plot.scene.node_values import COMMUNITY, NodeValues, convert_to_numbers, resolve_node_values
from twomode.runtime import Floats, Ints

# Okabe and Ito's palette without yellow, which has low contrast on white.
# Further groups repeat the colors with the next marker.
PALETTE = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#333333")
GRAY = "#b4b9bf"
MARKERS = ("o", "s")
_MAX_GROUPS = len(PALETTE) * len(MARKERS)
COLORMAP_NAME = "viridis"
_GROUP_NAME = re.compile(r"(?i)(community|cluster|segment|group|label|module|class)(.?id)?")
_QUANTITY_NAME = re.compile(r"(?i)degree|strength|core|count\b|rank|butterflies")

# Maps values from 0 to 1 to RGBA rows. Callers supply it, so that this package needs no Matplotlib.
type Colormap = Callable[[Floats], Floats]


class NodeStyle(NamedTuple):
    name: str
    color: str
    marker: str = "o"


@dataclass(frozen=True)
class Coloring:
    """Each node's style, with either legend entries, a numeric range for a colorbar, or neither."""

    styles: Sequence[NodeStyle]
    title: str = ""
    legend: Sequence[NodeStyle] = ()
    value_range: tuple[float, float] | None = None  # the values at the two ends of the colormap
    note: str = ""


def choose_colors(
    nodes: Nodes,
    node_indices: Ints,
    color: NodeValues | None,
    palette: Mapping[Hashable, str] | None,
    communities: Ints,
    colormap: Colormap,
) -> Coloring:
    """Return the coloring for `color`. An attribute named "community" overrides detected communities."""
    is_detected = isinstance(color, str) and color == COMMUNITY and get_attribute(nodes, color) is None
    if color is not None and not is_detected:
        return _color_by_values(
            resolve_node_values("color", color, nodes), node_indices, palette or {}, colormap
        )
    if palette is not None:
        raise InputError(f"palette requires color= to name a node attribute, got color={color!r}.")
    return _color_uniformly(len(node_indices)) if color is None else _color_by_community(communities)


def _color_uniformly(count: int) -> Coloring:
    return Coloring([NodeStyle("", PALETTE[0])] * count)


def _color_by_community(communities: Ints) -> Coloring:
    """Color communities, which are numbered by descending size. Singletons are gray."""
    sizes = np.bincount(communities)
    colored_count = min(int((sizes > 1).sum()), _MAX_GROUPS)
    if colored_count == 0:
        return _color_uniformly(len(communities))
    styles = [_make_group_style("", n) if n < colored_count else NodeStyle("", GRAY) for n in communities]
    return Coloring(styles, note="Color: detected community." if len(sizes) > 1 else "")


def _is_categorical(column: pd.Series) -> bool:
    """Return whether numbers are group labels: by dtype, by name, or as repeated consecutive integers."""
    if isinstance(column.dtype, pd.CategoricalDtype):
        return True
    numbers = convert_to_numbers(column)
    distinct = np.unique(numbers[np.isfinite(numbers)])
    if (distinct % 1).any() or _QUANTITY_NAME.search(str(column.name)):
        return False
    is_consecutive = len(distinct) > 0 and abs(distinct[0]) <= 1 and np.ptp(distinct) == len(distinct) - 1
    return bool(
        _GROUP_NAME.fullmatch(str(column.name)) or (is_consecutive and 2 * len(distinct) <= len(column))
    )


def _color_by_values(
    column: pd.Series, node_indices: Ints, palette: Mapping[Hashable, str], colormap: Colormap
) -> Coloring:
    """Map a quantity with many values through `colormap`; treat anything else as categorical."""
    values, title = column.take(node_indices), escape_control_characters(str(column.name))
    texts = [format_cell(value) for value in values.tolist()]
    numbers = convert_to_numbers(values)
    is_finite = np.isfinite(numbers)
    is_numeric = is_finite.sum() == sum(map(bool, texts))
    is_many = len(set(numbers[is_finite])) > len(PALETTE)
    if not palette and is_numeric and is_many and not _is_categorical(column):
        return _color_by_number(numbers, title, colormap)
    is_named_community = title == COMMUNITY and isinstance(column.dtype, pd.CategoricalDtype)
    names_by_key: dict[Hashable, str] = dict(enumerate(column.cat.categories)) if is_named_community else {}
    sizes = Counter(filter(None, texts))
    largest = sorted(sizes, key=lambda text: (-sizes[text], text))[:_MAX_GROUPS]
    # The two largest groups get the two most distinct colors, assigned by name so that they are stable.
    ordered = sorted(largest[:2]) + largest[2:]
    if is_numeric or is_named_community:
        ordered.sort(
            key=dict(zip(texts, values.cat.codes if is_named_community else numbers, strict=True)).__getitem__
        )
    groups = {text: _make_group_style(text, n) for n, text in enumerate(ordered)}
    for value, color in palette.items():
        group = NodeStyle(names_by_key.get(value, format_cell(value)), color)
        if group.name in sizes:
            groups[group.name] = group
    fallback_style = NodeStyle("other" if len(sizes) > len(groups) else "not given", GRAY)
    styles = [groups.get(text, fallback_style) for text in texts]
    return Coloring(styles, title, [*groups.values(), *[fallback_style] * (fallback_style in styles)])


def _color_by_number(numbers: Floats, title: str, colormap: Colormap) -> Coloring:
    is_finite = np.isfinite(numbers)
    low, high = numbers[is_finite].min(), numbers[is_finite].max()
    rgba_rows = colormap((numbers - low) / (high - low))
    styles = [
        NodeStyle("", _format_hex_color(rgba) if has_value else GRAY)
        for rgba, has_value in zip(rgba_rows, is_finite, strict=True)
    ]
    return Coloring(
        styles, title, value_range=(low, high), note="" if is_finite.all() else f"Gray: no {title}."
    )


def _format_hex_color(rgba: Floats) -> str:
    return "#" + bytes(round(255 * channel) for channel in rgba[:3]).hex()


def _make_group_style(name: str, rank: int) -> NodeStyle:
    return NodeStyle(name, PALETTE[rank % len(PALETTE)], MARKERS[rank // len(PALETTE)])
