"""`Bipartite.add_edges`: read new rows as the graph's own were read, and repeat its steps."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, nullcontext
from dataclasses import replace
from typing import Any

import pandas as pd

from twomode.errors import InputError
from twomode.graph import (
    Bipartite,
    append_batch,
    compute_digest,
    conform_batch,
    count_repeated_rows,
    describe_lost_step,
    get_rows,
    replay_steps,
    split_lineage,
)
from twomode.io.attributes import is_column_reference, join_attributes
from twomode.io.database import DatabaseRows, is_database
from twomode.io.input_files import InputFile, expand_glob
from twomode.io.options import DATABASE_OPTIONS, FILE_OPTIONS, ReadOptions, TableLike
from twomode.io.readers.database import is_table_reference
from twomode.io.reading import read
from twomode.io.sources import check_database_options, expand_sources, is_file, open_edge_table
from twomode.io.table import NoRowsError
from twomode.runtime import check_choice, choose_wording, emit_warning, format_option

_ON_REPEAT = ("error", "skip", "add")
_ATTRIBUTE_OPTIONS = ("left_attributes", "right_attributes")


def add_edges(g: Bipartite, rows: Any, on_repeat: str, overrides: Mapping[str, Any]) -> Bipartite:
    """Return the graph of the old and the new rows. `overrides` are keywords of `read`."""
    check_choice("on_repeat", on_repeat, _ON_REPEAT)
    base, steps = split_lineage(g)
    _check_updatable(base, overrides)
    options = {**base.origin.read_options, **overrides}
    tables = {}  # joined last, because they describe the old nodes too
    for option in _ATTRIBUTE_OPTIONS:
        value = options.get(option)
        entries = [] if value is None else value if isinstance(value, list | tuple) else [value]
        options[option] = list(filter(is_column_reference, entries))
        tables[option] = [entry for entry in entries if not is_column_reference(entry)]
    is_swapped = sum(step.name == "swap_sides" for step in steps) % 2 == 1
    digests, messages = list(base.origin.batch_digests or [compute_digest(base)]), []
    for name, batch in _read_batches(base, rows, options, overrides, is_swapped):
        digest = compute_digest(batch)
        if options.get("layout") == "baskets" and base.left.ids.dtype.kind == "i":  # continue the numbering
            offset = base.left.ids.to_numpy().max(initial=0)
            batch = _renumber_baskets(batch, int(offset))
        read_count = len(get_rows(batch))
        batch = replay_steps(conform_batch(base, batch, name), base.origin.row_filters)
        row_count, repeated_count = len(get_rows(batch)), count_repeated_rows(base, batch)
        is_repeat = digest in digests or (
            row_count and (repeated_count == row_count or compute_digest(batch) in digests)
        )
        if is_repeat and on_repeat == "error":
            raise InputError(
                f"The rows of {name} were already added, so nothing was changed. Pass "
                f"{format_option('on_repeat', 'skip')} to ignore such a batch, or "
                f"{format_option('on_repeat', 'add')} if its rows really occurred again."
            )
        if is_repeat and on_repeat == "skip":
            messages.append(f"Skipped {name}, which was already added.")
            continue
        if repeated_count and on_repeat != "add":
            raise InputError(
                f"{repeated_count:,} of the {row_count:,} rows of {name} were already added, with the same "
                "ids, weight and time, so nothing was changed. Remove the overlap from the batch, or pass "
                f"{format_option('on_repeat', 'add')} if those rows really occurred again."
            )
        if row_count < read_count:
            emit_warning(
                f"The graph's time window or node selection excludes {read_count - row_count:,} of the "
                f"{read_count:,} rows of {name}."
            )
        base = append_batch(base, batch)
        digests.append(digest)
        messages.append(batch.account)
    for side, option in zip(base.sides, _ATTRIBUTE_OPTIONS, strict=True):
        for table in tables[option]:
            base = _join_table(base, side, table, options, is_required=option in overrides)
    origin = replace(base.origin, batch_digests=tuple(digests))
    return replay_steps(replace(base, origin=origin, account=" ".join(filter(None, messages))), steps)


def _check_updatable(base: Bipartite, overrides: Mapping[str, Any]) -> None:
    if base.origin.lost_step is not None:
        raise InputError(describe_lost_step(base.origin.lost_step))
    if not base.origin.is_recorded:
        emit_warning(
            "This model comes from a file of version 1, which records no input options and no steps, so the "
            "new rows are added as they are. If it was filtered, merged or reweighted, fit it again instead."
        )
    duplicates = base.origin.read_options.get("duplicates", "sum")
    if overrides.get("duplicates", duplicates) != duplicates:
        raise InputError(
            f"{format_option('duplicates', overrides['duplicates'])} differs from {duplicates!r}, by which "
            "the earlier rows were merged. Read all rows again to change it."
        )


def _read_batches(
    base: Bipartite, rows: Any, options: Mapping[str, Any], overrides: Mapping[str, Any], is_swapped: bool
) -> Iterator[tuple[str, Bipartite]]:
    """Yield the name and the graph of each file or table, so that each is checked for repetition."""
    if isinstance(rows, Bipartite):
        is_reversed = rows.sides == base.sides[::-1] or (is_swapped and rows.sides != base.sides)
        yield "the batch", rows.swap_sides() if is_reversed else rows
        return
    rows = list(rows) if isinstance(rows, Iterator | set) and not is_file(rows) else rows
    if isinstance(rows, list | tuple) and all(isinstance(row, list | tuple) for row in rows):
        if rows:
            yield "the batch", _convert_tuples(base, rows, options, is_swapped)
        return
    selection = overrides if overrides.keys() & DATABASE_OPTIONS else options
    table, query = map(selection.get, DATABASE_OPTIONS)
    source_options = ReadOptions(encoding=options.get("encoding"), table=table, query=query)
    sources = []
    for entry in rows if isinstance(rows, list | tuple) else [rows]:
        # Databases are fetched here. Skipping a glob for one empty database would lose the others' rows.
        is_one_database = is_database(entry) and len(expand_glob(entry)) <= 1
        with _skip_empty_batch(base, options) if is_one_database else nullcontext():
            sources += expand_sources(entry, source_options)[0]
    if not sources:
        return
    check_database_options(sources, *map(overrides.get, DATABASE_OPTIONS))
    for source in sources:
        name = source.name if isinstance(source, InputFile | DatabaseRows) else "the batch"
        suffix = source.suffix if isinstance(source, InputFile) else ""
        omitted = () if suffix == base.origin.suffix else FILE_OPTIONS
        keywords = {key: value for key, value in options.items() if key not in omitted} | {
            key: value for key, value in overrides.items() if key not in _ATTRIBUTE_OPTIONS
        }
        keywords |= dict.fromkeys(DATABASE_OPTIONS)  # the rows are already fetched
        if not isinstance(source, DatabaseRows):
            for option in _ATTRIBUTE_OPTIONS:
                for reference in filter(is_table_reference, options[option]):
                    emit_warning(f"{name} is not a database, so new nodes lack the columns of {reference}.")
                keywords[option] = [entry for entry in options[option] if not is_table_reference(entry)]
        batch = None
        with _skip_empty_batch(base, options):
            batch = read(source, **_match_columns(base, source, keywords))
        if batch is None:
            continue
        may_need_weights = base.origin.suffix is None and base.biadjacency.weights is not None
        if may_need_weights and (columns := batch.unused_numeric_columns):
            raise InputError(
                f"The graph has weights, but no column of {name} was read as weights. Pass "
                f"{format_option('weight', columns[0])}, or {format_option('weight', False)} to use 1."
            )
        yield name, batch


@contextmanager
def _skip_empty_batch(base: Bipartite, options: Mapping[str, Any]) -> Iterator[None]:
    """Ignore a source that has only the expected header."""
    try:
        yield
    except NoRowsError as error:
        expected = (options.get(side, name) for side, name in zip(("left", "right"), base.sides, strict=True))
        if not error.has_columns(expected):
            raise
        emit_warning(f"Skipped a batch that has the columns {', '.join(error.columns)!r} and no rows.")


def _match_columns(
    base: Bipartite, source: InputFile | TableLike, keywords: dict[str, Any]
) -> dict[str, Any]:
    """If the id columns were not recorded, select those named after the sides, where `source` has them."""
    table = None if keywords.keys() & {"left", "right", "layout"} else open_edge_table(source, keywords)
    if table and table.has_header and table.has_columns(base.sides):
        return keywords | {"left": base.left.name, "right": base.right.name}
    return keywords


def _convert_tuples(
    base: Bipartite, rows: Iterable[Any], options: Mapping[str, Any], is_swapped: bool
) -> Bipartite:
    """Convert rows of the form `(left, right[, weight][, time])`."""
    rows = [(*row[1::-1], *row[2:]) if is_swapped else row for row in rows]
    if base.events is None:
        kept = (row for row in rows if not (options.get("drop_negative") and row[2:] and row[2] < 0))
        return Bipartite.from_edges(kept, duplicates=options.get("duplicates", "sum"))
    for index, row in enumerate(rows):
        if len(row) not in (3, 4):
            raise InputError(
                f"The graph has times, so rows[{index}] must be (left, right, time) or "
                f"(left, right, weight, time), got {row!r}."
            )
    table = pd.DataFrame(
        [(*row[:2], row[2] if len(row) == 4 else 1, row[-1]) for row in rows],
        columns=["left", "right", "weight", "time"],
    )
    names = ("time_format", "dayfirst", "timezone", "missing", "ignore_case", "duplicates", "drop_negative")
    return read(
        table, time="time", explode=False, **{name: options[name] for name in names if name in options}
    )


def _renumber_baskets(batch: Bipartite, offset: int) -> Bipartite:
    left = replace(batch.left, id_values=batch.left.ids + offset)
    return replace(batch, left=left, origin=replace(batch.origin, untimed_rows=None))


def _join_table(
    base: Bipartite, side: str, table: Any, options: Mapping[str, Any], is_required: bool
) -> Bipartite:
    """Join an attribute table. A node that it lacks keeps its values."""
    if not is_required and not expand_glob(table):
        option = choose_wording(
            "left_attributes or right_attributes", "--left-attributes or --right-attributes"
        )
        emit_warning(
            f"{table} no longer exists, so new {side} nodes lack its attributes. Pass it as {option}."
        )
        return base
    joined = join_attributes(
        base, side, table, encoding=options.get("encoding"), ignore_case=options.get("ignore_case", False)
    )
    old = base.attributes(side)
    if old.columns.empty:
        return joined
    nodes = base.left if side == base.left.name else base.right
    nodes = replace(nodes, attributes=None).with_attributes(pd.concat([joined.attributes(side), old]))
    columns = list(dict.fromkeys([*old.columns, *joined.attributes(side).columns]))
    nodes = replace(nodes, attributes=None if nodes.attributes is None else nodes.attributes[columns])
    return replace(joined, left=nodes) if side == base.left.name else replace(joined, right=nodes)
