"""Resolve the `color` and `size` arguments of a plot to one value for each node."""

import textwrap
from collections.abc import Container
from dataclasses import dataclass

import numpy as np
import pandas as pd

from twomode.community import Communities, detect_communities
from twomode.display import escape_control_characters
from twomode.errors import InputError
from twomode.graph import Bipartite, Nodes, to_id_index
from twomode.plot.scene.labels import get_attribute, make_attribute_error
from twomode.runtime import Floats, Ints, format_option

type NodeValues = str | pd.Series | Communities

COMMUNITY = "community"
MAX_KEY_LENGTH = 36
_MIN_RELATIVE_AREA = 0.05


def resolve_node_values(parameter: str, source: NodeValues, nodes: Nodes) -> pd.Series:
    """Return a named Series in the order of `nodes`, from an attribute's name, a Series or communities."""
    if isinstance(source, str):
        column = get_attribute(nodes, source)
        if column is None:
            raise make_attribute_error(
                parameter, source, [nodes], COMMUNITY if parameter == "color" else None
            )
        return column
    if isinstance(source, Communities):
        source = _get_named_labels(parameter, source, nodes)
    if not isinstance(source, pd.Series):
        raise InputError(
            f"{parameter} must be an attribute's name, a Series indexed by id or Communities, "
            f"got {type(source).__name__}."
        )
    node_indices = nodes.match_indices(to_id_index(source.index))
    matched = np.flatnonzero(node_indices >= 0)
    if len(nodes) and not len(matched):
        raise InputError(
            f"No id in the index of {parameter} is a {nodes.name}: it starts with "
            f"{source.index[:1].tolist()}, and the nodes with {nodes.ids[:1].tolist()}."
        )
    values = source.iloc[matched].set_axis(node_indices[matched])
    if values.index.has_duplicates:
        repeated = nodes.ids[values.index[values.index.duplicated()]].tolist()[0]
        raise InputError(f"{parameter} has more than one value for the {nodes.name} {repeated!r}.")
    name = parameter if source.name is None else str(source.name)
    if values.dtype.kind in "iub":  # so that a missing value does not turn them into floats
        values = values.convert_dtypes()
    return values.reindex(range(len(nodes))).rename(name)


def check_series_side(nodes: Nodes, sides: Container[str | None], **sources: NodeValues | None) -> None:
    """Reject a Series whose index is named after another of `sides`, because integer ids may coincide."""
    for parameter, source in sources.items():
        name = source.index.name if isinstance(source, pd.Series) else None
        if isinstance(name, str) and name != nodes.name and name in sides:
            raise InputError(
                f"{parameter} is indexed by the side {name!r}, but the plot shows {nodes.name!r}. "
                f"Compute it for {nodes.name!r}."
            )


def resolve_bipartite_values(parameter: str, source: NodeValues, g: Bipartite) -> pd.Series:
    """Like `resolve_node_values`, for both sides. The index numbers the left nodes and then the right."""
    sides = [g.left, g.right]
    if isinstance(source, str):
        keyword = COMMUNITY if parameter == "color" else None
        matches = [nodes for nodes in sides if get_attribute(nodes, source) is not None]
        if not matches and source != keyword:
            raise make_attribute_error(parameter, source, sides, keyword)
        if not matches:
            source, matches = detect_communities(g, progress=False), sides
    elif isinstance(source, pd.Series):
        ids = to_id_index(source.index)
        matches = [nodes for nodes in sides if nodes.name == source.index.name] or [
            nodes for nodes in sides if (nodes.match_indices(ids) >= 0).any()
        ]
        if len(matches) == 2 and ((g.left.match_indices(ids) >= 0) & (g.right.match_indices(ids) >= 0)).any():
            raise InputError(
                f"The ids of {parameter} are on both sides. Name its index {g.left.name!r} or "
                f"{g.right.name!r} with rename_axis."
            )
    else:
        matches = [nodes for nodes in sides if nodes.name in getattr(source, "sides", ())]
    columns: list[pd.Series] = []
    for nodes in matches or sides:  # without a match, `resolve_node_values` reports the cause
        offset = 0 if nodes is g.left else len(g.left)
        column = resolve_node_values(parameter, source, nodes)
        columns.append(column.set_axis(range(offset, offset + len(nodes))))
    return pd.Series(pd.concat(columns), name=columns[0].name)


def convert_to_numbers(values: pd.Series) -> Floats:
    """Return `values` as floats, with NaN for each that is missing or not a number."""
    return pd.to_numeric(values.astype(object), errors="coerce").to_numpy(float, na_value=np.nan)


def _get_named_labels(parameter: str, communities: Communities, nodes: Nodes) -> pd.Series:
    if nodes.name not in communities.sides:
        raise InputError(
            f"{parameter} has communities of {' and '.join(communities.sides)}, "
            f"but the plot shows {nodes.name}."
        )
    names = [
        textwrap.shorten(f"{number}: {name}", MAX_KEY_LENGTH, placeholder="…")
        for number, name in enumerate(communities.get_summary()["name"])
    ]
    labels = communities.get_labels(nodes.name)
    return pd.Series(pd.Categorical.from_codes(labels, pd.Index(names)), labels.index, name=COMMUNITY)


@dataclass(frozen=True)
class Sizing:
    """The values that set the marker areas, and the range that they are scaled to."""

    values: Floats  # NaN where a node has none
    low: float
    high: float
    title: str

    @classmethod
    def from_values(cls, source: NodeValues, nodes: Nodes, node_indices: Ints) -> Sizing:
        column = resolve_node_values("size", source, nodes).take(node_indices)
        numbers, title = convert_to_numbers(column), escape_control_characters(str(column.name))
        numbers = np.where(np.isfinite(numbers), numbers, np.nan)
        if len(numbers) and np.isnan(numbers).all():
            raise InputError(
                f"{format_option('size')} needs numbers, but {title!r} has none for these nodes."
            )
        low = float(np.nanmin(numbers, initial=0))
        return cls(numbers, low, float(np.nanmax(numbers, initial=low)), title)

    @property
    def note(self) -> str:
        return f"Nodes without {self.title} have the smallest size." if np.isnan(self.values).any() else ""

    def scale_diameters(self, values: Floats) -> Floats:
        """Return diameters of at most 1, whose areas grow linearly with `values`."""
        fractions = np.nan_to_num((values - self.low) / (self.high - self.low or 1))
        return np.sqrt(_MIN_RELATIVE_AREA + (1 - _MIN_RELATIVE_AREA) * fractions)
