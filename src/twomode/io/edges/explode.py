"""Cells that list several ids: split them into one row for each id, or detect that they need splitting."""

import ast
import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from twomode.display import format_count
from twomode.errors import InputError
from twomode.graph import Ids, get_text_array
from twomode.interop import is_string_type
from twomode.io.arrays import ArrowColumn, concatenate_columns, contains_any_byte, is_blank
from twomode.io.edges.raw_edges import RawEdges
from twomode.io.options import SIDES, ReadOptions
from twomode.io.table import find_column
from twomode.runtime import Ints, choose_wording, emit_warning, format_option

_DELIMITERS = ";|,"
_SAMPLE_SIZE = 1_000
_RARE_FRACTION = 0.2  # of distinct cells; below it, a delimiter may be punctuation
_BRACKETED_PATTERN = r"^\s*(\[.*\]|\{.*\})?\s*$"
_QUOTED_ITEM_PATTERN = re.compile(r"""\s*[\[{]\s*["']""")


def explode_edges(edges: RawEdges, options: ReadOptions, attribute_sides: Sequence[int] = ()) -> RawEdges:
    """Give each id of a list cell its own row, which repeats the other id, the weight and the extras.

    `attribute_sides` gives the side that each leading extra column describes. Such a column is split
    with its side if it holds parallel lists, such as authors' names beside their ids.
    """
    for side, delimiter in enumerate(_choose_delimiters(edges, options)):
        column = edges.ids[side]
        if delimiter is None and not pa.types.is_nested(column.type):
            continue
        name = edges.names[side]
        lists = column if delimiter is None else _split_cells(concatenate_columns([column]), delimiter)
        if not _is_flat_list(lists.type):
            raise InputError(
                f"The column {name!r} holds records or nested lists ({lists.type}), which cannot be ids. "
                "Select one field of them first."
            )
        if options.explode is False:
            raise InputError(
                f"The column {name!r} holds lists, which {format_option('explode', False)} cannot keep as "
                "ids."
            )
        items, row_indices = _flatten_lists(lists)
        extra_columns = [extra.take(row_indices) for extra in edges.extra_columns]
        for index, attribute_side in enumerate(attribute_sides[: len(extra_columns)]):
            if attribute_side == side:
                arguments = edges.extra_columns[index], edges.extra_column_names[index], lists
                values = _split_parallel_lists(*arguments, delimiter)
                if values is None and delimiter == ";":  # older Scopus exports separate the names by commas
                    values = _split_parallel_lists(*arguments, ",", is_delimiter_guessed=True)
                extra_columns[index] = extra_columns[index] if values is None else values
        edges = replace(
            edges,
            ids=[items if index == side else ids.take(row_indices) for index, ids in enumerate(edges.ids)],
            weights=None if edges.weights is None else edges.weights[row_indices],
            extra_columns=extra_columns,
        )
    return edges


def check_no_lists(name: str, ids: Ids, applied_delimiter: str | None) -> None:
    """Raise an InputError that names `explode` if the distinct `ids` of a column are lists."""
    if (cells := get_text_array(ids)) is None or not len(cells):
        return
    # The items of a list may well contain commas.
    for delimiter in _DELIMITERS if applied_delimiter is None else sorted({";", "|"} - {applied_delimiter}):
        if contains_any_byte(cells, delimiter.encode()) and (example := _find_list_cell(cells, delimiter)):
            advice = (
                ""
                if applied_delimiter is None
                else (
                    " To split each column at its own delimiter, pass "
                    f"{_format_explode_option([name], delimiter)} for each."
                )
            )
            raise InputError(
                f"The column {name!r} lists several ids in a cell, such as {example[:80]!r}. Split the "
                f"cells with {format_option('explode', delimiter)}, or keep each whole with "
                f"{format_option('explode', False)}.{advice}"
            )


def _choose_delimiters(edges: RawEdges, options: ReadOptions) -> list[str | None]:
    """Return the delimiter to split each side at, or None."""
    delimiters: list[str | None] = [None, None]
    if isinstance(options.explode, Mapping):
        for column, delimiter in options.explode.items():
            names = SIDES if column in SIDES and column not in edges.names else edges.names
            side = find_column(names, column, f"{format_option('explode')}: the graph", noun="side")
            delimiters[side] = delimiter if _holds_text(edges.ids[side]) else None
    elif delimiter := options.explode or "":
        cells = [
            concatenate_columns([ids]).unique() if _holds_text(ids) else pa.array([], "string")
            for ids in edges.ids
        ]
        fractions = [pc.mean(pc.match_substring(column, delimiter)).as_py() or 0 for column in cells]
        for side, name in enumerate(edges.names):
            is_rare = 0 < fractions[side] < min(_RARE_FRACTION, fractions[1 - side])
            if is_rare and not _find_list_cell(cells[side].drop_null(), delimiter):
                emit_warning(
                    f"Kept the cells of {name!r} whole: few contain {delimiter!r}, as in titles or DOIs. To "
                    f"split them too, pass {_format_explode_option(edges.names, delimiter)}."
                )
            elif fractions[side] or _is_bracketed(cells[side], delimiter):
                delimiters[side] = delimiter
    return delimiters


def _format_explode_option(names: Sequence[str], delimiter: str) -> str:
    """Format the option that splits each of the columns `names` at `delimiter`."""
    return choose_wording(
        format_option("explode", dict.fromkeys(names, delimiter)),
        " ".join(format_option("explode", f"{name}={delimiter}") for name in names),
    )


def _holds_text(column: ArrowColumn) -> bool:
    return is_string_type(concatenate_columns([column[:1]])) and not pa.types.is_nested(column.type)


def _is_flat_list(data_type: pa.DataType) -> bool:
    has_items = hasattr(data_type, "value_field") and not pa.types.is_map(data_type)
    return has_items and not pa.types.is_nested(data_type.value_type)


def _is_bracketed(cells: ArrowColumn, delimiter: str) -> bool:
    """Whether every cell is written like {a,b} or ['a', 'b'], as R, PostgreSQL and pandas save lists."""
    return delimiter == "," and bool(pc.all(pc.match_substring_regex(cells, _BRACKETED_PATTERN)).as_py())


def _split_cells(cells: ArrowColumn, delimiter: str) -> ArrowColumn:
    if not _is_bracketed(cells, delimiter):
        return pc.split_pattern(cells, delimiter)
    lists = [cell and _parse_bracketed(cell) for cell in cells.to_pylist()]
    return pa.array([items or [] for items in lists], pa.large_list(pa.large_string()))


def _parse_bracketed(cell: str) -> list[str]:
    """Return the items between the brackets. Quoted items may contain commas."""
    content = cell.strip()[1:-1]
    if not _QUOTED_ITEM_PATTERN.match(cell):
        return [item.strip().strip('"') for item in content.split(",")]
    try:
        return [str(item) for item in ast.literal_eval(f"[{content}]") if item is not None]
    except SyntaxError, ValueError, TypeError:
        return [item.strip().strip("\"'") for item in content.split(",")]


def _flatten_items(lists: ArrowColumn) -> pa.ChunkedArray:
    items = concatenate_columns([pc.list_flatten(lists)])
    return items.cast(pa.large_string()) if pa.types.is_string_view(items.type) else items


def _flatten_lists(lists: ArrowColumn) -> tuple[pa.ChunkedArray, Ints]:
    """The non-blank items and the row of each. A row without any has one null, to be counted as blank."""
    items = _flatten_items(lists)
    lengths = np.asarray(pc.list_value_length(lists).fill_null(0))
    keep_mask = ~is_blank(items)
    row_indices = np.repeat(np.arange(len(lists)), lengths)[keep_mask]
    empty_rows = np.flatnonzero(np.bincount(row_indices, minlength=len(lists)) == 0)
    items = concatenate_columns([items.filter(keep_mask), pa.nulls(len(empty_rows), items.type)])
    return items, np.concatenate([row_indices, empty_rows])


def _split_parallel_lists(
    column: ArrowColumn,
    name: str,
    id_lists: ArrowColumn,
    delimiter: str | None,
    is_delimiter_guessed: bool = False,
) -> ArrowColumn | None:
    """Return one value for each item of `_flatten_lists(id_lists)`, or None if the lists are not parallel.

    They are parallel if most rows with several ids have as many values. The other rows get nulls.
    A guessed delimiter may also be part of a value, as in "city, country" or "Hair J.F., Jr.", so the lists
    must then have several lengths, and a trailing blank id has no value.
    """
    if delimiter is not None and _holds_text(column):
        column = _split_cells(concatenate_columns([column]), delimiter)
    if not _is_flat_list(column.type):
        return None
    id_counts, value_counts = (np.asarray(pc.list_value_length(c).fill_null(0)) for c in (id_lists, column))
    offsets = np.concatenate([[0], np.cumsum(id_counts)])
    keep_mask = ~is_blank(_flatten_items(id_lists))  # a blank id drops its value too
    has_trailing_blank = (id_counts > 0) & ~np.append(keep_mask, True)[offsets[1:] - 1]  # as in "1;2;"
    trimmed_counts = id_counts - has_trailing_blank
    is_matched = (trimmed_counts == value_counts) | ((id_counts == value_counts) & (not is_delimiter_guessed))
    matched_lengths = trimmed_counts[is_matched & (trimmed_counts > 1)]
    list_count = np.count_nonzero((trimmed_counts > 1) & (value_counts > 0))
    if 2 * len(matched_lengths) <= list_count or (
        is_delimiter_guessed and len(np.unique(matched_lengths)) < 2
    ):
        return None
    if mismatch_count := int(np.count_nonzero(~is_matched & (id_counts > 0) & (value_counts > 1))):
        emit_warning(
            f"Ignored {name!r} in {format_count(mismatch_count, 'row')} without one value for each id."
        )
    shifts = np.cumsum(value_counts) - value_counts - offsets[:-1]
    value_indices = np.arange(offsets[-1]) + np.repeat(shifts, id_counts)
    indices = pa.array(value_indices[keep_mask], mask=~np.repeat(is_matched, id_counts)[keep_mask])
    values = _flatten_items(column).take(indices)
    if is_string_type(values):
        values = pc.utf8_trim_whitespace(values)
    row_indices = np.repeat(np.arange(len(id_counts)), id_counts)[keep_mask]
    empty_count = len(id_counts) - len(np.unique(row_indices))
    return concatenate_columns([values, pa.nulls(empty_count, values.type)])


def _find_list_cell(cells: pa.Array, delimiter: str) -> str | None:
    """Return an example, if these distinct cells are lists rather than names, addresses or composite keys."""
    has_delimiter = pc.match_substring(cells, delimiter)
    fraction = has_delimiter.true_count / len(cells)
    if fraction < (_RARE_FRACTION if delimiter == "," else 0.01):
        return None
    candidates = cells.filter(has_delimiter)
    sample = candidates.take(np.arange(0, len(candidates), len(candidates) // _SAMPLE_SIZE + 1)).to_pylist()
    lists = {cell: [item.strip() for item in cell.split(delimiter)] for cell in sample}
    lists = {cell: items for cell, items in lists.items() if _has_several_items(items)}
    if not lists:
        return None
    lengths = set(map(len, lists.values()))
    varies_in_length = len(lengths) > 1 or fraction < 1
    if _is_bracketed(cells, delimiter):
        is_list = varies_in_length or all(map(_QUOTED_ITEM_PATTERN.match, lists))
    else:
        items = pa.array({item for items in lists.values() for item in items}, cells.type)
        standalone = cells.filter(pc.is_in(cells, items)).to_pylist()
        indices = _index_items([*lists.values(), *([cell] for cell in standalone)])
        recurring = [pairs for pairs in indices.values() if len(pairs) > 1]
        if delimiter == ",":
            # Names have two parts, and the parts of an address keep their distance from one end.
            unordered = [
                pairs
                for pairs in recurring
                if all(len(set(offsets)) > 1 for offsets in zip(*pairs, strict=True))
            ]
            long_count = sum(len(items) > 2 for items in lists.values())
            is_list = fraction >= 0.5 and 5 * long_count >= len(lists) and 4 * len(unordered) > len(recurring)
        elif fraction >= 0.5 and len(lists) > 1:
            is_reordered = any(len(set(pairs)) > 1 for pairs in recurring)
            is_bibliographic = all("; " in cell for cell in lists) and (fraction == 1 or bool(recurring))
            is_list = len(lengths) > 1 or is_reordered or is_bibliographic
        elif fraction >= _RARE_FRACTION and len(lengths) > 1:
            is_list = bool(recurring)
        else:
            is_list = 2 * len(recurring) > len(indices) and bool(standalone)
    return max(lists, key=lambda cell: min(len(lists[cell]), 3)) if is_list else None


def _has_several_items(items: Sequence[str]) -> bool:
    """Whether two items have a word or a number each. Single lowercase letters are no evidence of a list."""
    return sum(re.search(r"\w.*\w|[\dA-Z]", item) is not None for item in items) > 1


def _index_items(lists: Sequence[Sequence[str]]) -> dict[str, list[tuple[int, int]]]:
    """For each item, its index from the start and from the end of every list that contains it."""
    indices = defaultdict(list)
    for items in lists:
        for index, item in enumerate(items):
            indices[item].append((index, len(items) - index))
    return indices
