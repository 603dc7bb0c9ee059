"""Store a model's training graph: its nodes, edges and times, and the lineage that updates repeat."""

import zipfile
from collections.abc import Iterable, Mapping
from dataclasses import asdict, replace
from typing import Any

import numpy as np
import pyarrow as pa

from twomode.graph import (
    DUPLICATES,
    LATEST,
    ROW_FILTERS,
    STEP_NAMES,
    Bipartite,
    Derivation,
    Events,
    Origin,
    Step,
    TimeAxis,
    describe_lost_step,
    get_rows,
    split_storable_lineage,
)
from twomode.io import check_invariant, read_nodes, write_member, write_nodes
from twomode.recommender.archive_matrices import read_matrix, write_matrix
from twomode.runtime import emit_warning

type Tables = dict[str, pa.Table]

_BASE_PREFIX = "input."


def write_graph(archive: zipfile.ZipFile, g: Bipartite) -> dict[str, Any]:
    """Write the members of `g`, and return its entries of the header."""
    base, steps = split_storable_lineage(g)
    if (lost_step := base.origin.lost_step) in ROW_FILTERS and g.origin.lost_step is None:
        emit_warning(describe_lost_step(lost_step))
    origin, header = base.origin, _write_edges(archive, "", g if steps else base)
    header["origin"] = {
        "read_options": {
            name: value.item() if isinstance(value, np.generic) else value
            for name, value in origin.read_options.items()
        },
        "suffix": origin.suffix,
        "row_filters": _write_steps(archive, "row_filter", origin.row_filters),
        "batch_digests": origin.batch_digests,
        "lost_step": origin.lost_step,
        "is_recorded": origin.is_recorded,
    }
    if steps:
        header["input"] = _write_edges(archive, _BASE_PREFIX, base)
        header["steps"] = _write_steps(archive, "step", steps)
    return header


def read_graph(tables: Tables, header: Mapping[str, Any]) -> Bipartite:
    """Read what `write_graph` wrote. A file of version 1 has only the nodes and the histories."""
    entry = header.get("origin", {})
    origin = Origin(
        dict(entry.get("read_options", {})),
        entry.get("suffix"),
        _read_steps(tables, "row_filter", entry.get("row_filters", ())),
        tuple(entry.get("batch_digests", ())),
        lost_step=entry.get("lost_step"),
        is_recorded=bool(entry.get("is_recorded")),
    )
    g = _read_edges(tables, "", header, origin)
    if "input" not in header:
        return g
    base = _read_edges(tables, _BASE_PREFIX, header["input"], origin)
    return replace(
        g, derivation=Derivation(base, _read_steps(tables, "step", header["steps"]), g.biadjacency)
    )


def _write_edges(archive: zipfile.ZipFile, prefix: str, g: Bipartite) -> dict[str, Any]:
    entry: dict[str, Any] = {
        "users": write_nodes(archive, f"{prefix}users", g.left),
        "items": write_nodes(archive, f"{prefix}items", g.right),
        "weight_name": g.weight_name,
    }
    write_matrix(archive, f"{prefix}histories", g.biadjacency)
    if g.events is not None or (g.origin.untimed_rows is not None and g.derivation is None):
        rows = get_rows(g)
        columns = {"user": rows.left_indices, "item": rows.right_indices, "time": rows.times}
        write_member(
            archive,
            f"{prefix}rows.arrow",
            columns | ({} if rows.weights is None else {"weight": rows.weights}),
        )
        entry["rows"] = {
            "duplicates": rows.duplicates,
            "has_times": g.events is not None,
            "axis": asdict(rows.axis),
        }
    return entry


def _read_edges(tables: Tables, prefix: str, entry: Mapping[str, Any], origin: Origin) -> Bipartite:
    users, items = (read_nodes(tables, prefix + name, entry[name]) for name in ("users", "items"))
    matrix = read_matrix(tables, f"{prefix}histories", len(users), len(items))
    g = Bipartite(users, items, matrix, weight_name=entry.get("weight_name"), origin=origin)
    if "rows" not in entry:
        return g
    table = tables[f"{prefix}rows.arrow"]
    check_invariant(not any(column.null_count for column in table.columns), "the rows have blank values")
    user_indices, item_indices = (table[name].cast(pa.int32()).to_numpy() for name in ("user", "item"))
    weights = table["weight"].cast(pa.float64()).to_numpy() if "weight" in table.column_names else None
    times, axis = table["time"].cast(pa.float64()).to_numpy(), TimeAxis(**entry["rows"]["axis"])
    rows = Events(
        users, items, user_indices, item_indices, weights, times, axis, entry["rows"]["duplicates"], matrix
    )
    check_invariant(
        rows.duplicates in (*DUPLICATES, LATEST)
        and np.isfinite(times).all()
        and np.isfinite(rows.values).all()
        and ((user_indices >= 0) & (user_indices < len(users))).all()
        and rows.entries.min(initial=0) >= 0,
        "the rows do not match the histories",
    )
    if entry["rows"]["has_times"]:
        return replace(g, source_events=rows)
    return replace(g, origin=replace(origin, untimed_rows=rows))


def _write_steps(archive: zipfile.ZipFile, prefix: str, steps: Iterable[Step]) -> list[dict[str, Any]]:
    return [
        {"name": step.name, "arguments": step.arguments}
        | ({} if step.table is None else {"table": write_nodes(archive, f"{prefix}{index}", step.table)})
        for index, step in enumerate(steps)
    ]


def _read_steps(tables: Tables, prefix: str, entries: Iterable[Mapping[str, Any]]) -> tuple[Step, ...]:
    steps = []
    for index, entry in enumerate(entries):
        check_invariant(entry["name"] in STEP_NAMES, f"the step {entry['name']!r} is unknown")
        table = read_nodes(tables, f"{prefix}{index}", entry["table"]) if "table" in entry else None
        steps.append(Step(entry["name"], dict(entry["arguments"]), table))
    return tuple(steps)
