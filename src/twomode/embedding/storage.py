"""The embedding file: an archive of a JSON header and Arrow tables. docs/embeddings.md describes it."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from twomode import io
from twomode.embedding.fold_in import FoldIn
from twomode.graph import Nodes
from twomode.linalg import Vectors
from twomode.runtime import Ints

EMBEDDING_FORMAT = io.ArchiveFormat("twomode embedding", version=1, noun="embedding")


class StoredSide(NamedTuple):
    nodes: Nodes
    vectors: Vectors
    degrees: Ints
    fold_in: FoldIn | None
    alias: str | None


def save_sides(path: io.PathLike, method: str, sides: Sequence[StoredSide], inputs: Iterable[Path]) -> None:
    with EMBEDDING_FORMAT.create_archive(path, inputs) as (archive, header):
        header |= {"method": method, "sides": []}
        for index, side in enumerate(sides):
            prefix = f"side{index}"
            entry: dict[str, Any] = {
                "nodes": io.write_nodes(archive, prefix, side.nodes),
                "alias": side.alias,
            }
            columns = {"vector": _to_arrow(side.vectors), "degree": side.degrees}
            io.write_member(archive, f"{prefix}.vectors.arrow", columns)
            if fold_in := side.fold_in:
                io.write_member(archive, f"{prefix}.contexts.arrow", {"vector": _to_arrow(fold_in.contexts)})
                entry["fold_in"] = {
                    "neighbors": io.write_nodes(archive, f"{prefix}.neighbors", fold_in.neighbors),
                    "weight_exponent": fold_in.weight_exponent,
                    "offset": fold_in.offset[0].tolist(),
                }
            header["sides"].append(entry)


def load_sides(path: io.PathLike) -> tuple[str, list[StoredSide]]:
    """Return the method's name and the sides."""
    return EMBEDDING_FORMAT.read_archive(path, _parse_archive)


def _parse_archive(tables: dict[str, pa.Table], header: dict[str, Any]) -> tuple[str, list[StoredSide]]:
    sides, dim = [], tables["side0.vectors.arrow"]["vector"].type.list_size
    for index, entry in enumerate(header["sides"]):
        prefix, fold_in = f"side{index}", None
        nodes, table = io.read_nodes(tables, prefix, entry["nodes"]), tables[f"{prefix}.vectors.arrow"]
        if stored := entry.get("fold_in"):
            neighbors = io.read_nodes(tables, f"{prefix}.neighbors", stored["neighbors"])
            contexts = _from_arrow(tables[f"{prefix}.contexts.arrow"], len(neighbors), dim)
            offset = np.array(stored["offset"], np.float32).reshape(1, dim)
            fold_in = FoldIn(neighbors, contexts, float(stored["weight_exponent"]), offset)
        vectors = _from_arrow(table, len(nodes), dim)
        sides.append(StoredSide(nodes, vectors, np.array(table["degree"], np.int64), fold_in, entry["alias"]))
    io.check_invariant(len(sides) in (1, 2), "it must have one or two sides")
    return str(header["method"]), sides


def _to_arrow(vectors: Vectors) -> pa.Array:
    return pa.FixedSizeListArray.from_arrays(vectors.ravel(), vectors.shape[1])


def _from_arrow(table: pa.Table, row_count: int, dim: int) -> Vectors:
    vectors = np.array(table["vector"].combine_chunks().flatten(), np.float32).reshape(row_count, dim)
    io.check_invariant(np.isfinite(vectors).all(), "a vector is not finite")
    return vectors
