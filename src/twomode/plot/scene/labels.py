"""Node labels: the value of a name attribute if there is one, and otherwise the id."""

from collections import Counter
from collections.abc import Sequence

import pandas as pd

from twomode import display
from twomode.display import escape_control_characters, format_cell
from twomode.errors import InputError
from twomode.graph import Nodes
from twomode.runtime import Ints, format_option, suggest_matches


def get_attribute(nodes: Nodes, name: str) -> pd.Series | None:
    """Return the attribute `name`, preferring an exact match to a case-insensitive one, or None."""
    columns = _get_attribute_names(nodes)
    matches = [c for c in columns if c == name] or [
        c for c in columns if _normalize_name(c) == _normalize_name(name)
    ]
    return nodes.attributes[matches[0]] if matches and nodes.attributes is not None else None


def make_attribute_error(
    parameter: str, name: object, sides: Sequence[Nodes], keyword: str | None
) -> InputError:
    """Return the error for `parameter=name`, which matches no attribute and is not `keyword`."""
    columns = [column for nodes in sides for column in _get_attribute_names(nodes)]
    advice = (
        f"Choose from: {', '.join([*columns, keyword] if keyword else columns)}."
        if columns
        else f"Add attributes with {format_option('left_attributes')} or {format_option('right_attributes')}."
    )
    side_names = " or ".join(nodes.name for nodes in sides)
    return InputError(
        f"{format_option(parameter, name)} is not an attribute of {side_names}."
        f"{suggest_matches(name, columns)} {advice}"
    )


def check_label(label: str | bool, *sides: Nodes) -> None:
    """Raise InputError if `label` is not an attribute of any of `sides`."""
    if label and label is not True and label != "id" and all(get_attribute(s, label) is None for s in sides):
        raise make_attribute_error("label", label, sides, "id")


def get_name_column(nodes: Nodes, label: str | bool = True) -> pd.Series | None:
    """Return the attribute that holds the node names, or None if the ids are the names."""
    if label == "id":
        return None
    if isinstance(label, str) and (attribute := get_attribute(nodes, label)) is not None:
        return attribute
    column = display.find_name_column(nodes.ids, nodes.attributes)
    return None if column is None else get_attribute(nodes, column)


def get_node_names(nodes: Nodes, node_indices: Ints, label: str | bool = True) -> list[str]:
    """Return the untruncated names of the nodes at `node_indices`."""
    ids = [escape_control_characters(str(node)) for node in nodes.ids.take(node_indices).tolist()]
    column = get_name_column(nodes, label)
    if column is None:
        return ids
    names = column.take(node_indices).tolist()
    return [format_cell(name).strip() or node for name, node in zip(names, ids, strict=True)]


def get_short_labels(
    nodes: Nodes, node_indices: Ints, label: str | bool = True, max_length: int = 36
) -> list[str]:
    """Return names truncated to `max_length`, with the id appended to duplicates."""
    texts = [truncate_middle(name, max_length) for name in get_node_names(nodes, node_indices, label)]
    counts = Counter(texts)
    return [
        text
        if counts[text] == 1
        else f"{truncate_middle(text, max_length - 8)} ({truncate_middle(node, 12)})"
        for text, node in zip(texts, get_node_names(nodes, node_indices, "id"), strict=True)
    ]


def truncate_middle(text: str, max_length: int) -> str:
    """Truncate `text` in the middle, because related names tend to differ at either end."""
    if len(text) <= max_length:
        return text
    tail_length = max_length // 3
    return f"{text[: max_length - tail_length - 1].rstrip()}…{text[-tail_length:].lstrip()}"


def _get_attribute_names(nodes: Nodes) -> list[str]:
    return [] if nodes.attributes is None else list(nodes.attributes.columns)


def _normalize_name(name: object) -> str:
    return str(name).strip().casefold()
