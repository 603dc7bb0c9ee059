"""Validation and edge construction that the readers of graph files share."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa

from twomode.display import format_count
from twomode.errors import InputError, TooLargeError
from twomode.graph import disambiguate_labels
from twomode.io.edges.raw_edges import RawEdges, build_dictionary_array, get_side_names
from twomode.io.edges.values import clean_ids
from twomode.io.input_files import InputFile
from twomode.io.metadata import Metadata
from twomode.io.options import Column, ReadOptions
from twomode.io.table import find_column, normalize_name
from twomode.runtime import Floats, Ints, fits_in_memory, format_option

_BYTES_PER_NODE = 200


@dataclass(frozen=True)
class ParsedSide:
    """One side of a parsed file."""

    labels: Sequence[str | None]
    keys: Sequence[object]  # the file's own unique node numbers or ids
    edge_indices: Ints  # for each edge, an index into `labels`
    attributes: pd.DataFrame | None = None  # one row for each label


def build_edges(
    file: InputFile,
    options: ReadOptions,
    sides: Sequence[ParsedSide],
    weights: Floats | None,
    metadata: Metadata | None = None,
) -> RawEdges:
    """Build edges from the parsed `sides`. They swap if `left` or `right` names the file's other side."""
    metadata = metadata or Metadata()
    names, columns, attributes, messages = list(metadata.sides), [], [], []
    for side, is_integer in zip(sides, metadata.integer_ids, strict=True):
        ids, homonym_count = clean_ids(pa.array(side.labels, pa.large_string())), 0
        if ids.null_count or len(ids.unique()) < len(ids):
            labels, homonym_count = disambiguate_labels(ids.to_pylist(), side.keys)
            ids = pa.array(labels, pa.large_string())
        if homonym_count:
            messages.append(f"appended the node number to {format_count(homonym_count, 'repeated label')}")
        try:
            ids = ids.cast(pa.int64()) if is_integer else ids
        except pa.ArrowInvalid:
            raise InputError(
                f"{file.name} declares integer ids in its metadata, but has other ids."
            ) from None
        columns.append(build_dictionary_array(np.asarray(side.edge_indices, np.int32), ids))
        table = side.attributes
        attributes.append(None if table is None or table.empty else table.set_axis(ids.to_pandas()))
    if normalize_name(names[1]) == normalize_name(options.left or "") or normalize_name(
        names[0]
    ) == normalize_name(options.right or ""):
        names, columns, attributes = names[::-1], columns[::-1], attributes[::-1]
    if weights is not None and options.weight is not False and not np.isfinite(weights).all():
        index = int(np.argmin(np.isfinite(weights)))
        pair = tuple(column[index].as_py() for column in columns)
        raise InputError(
            f"{file.name}: the edge {pair!r} has the weight {weights[index]}, which is not finite."
        )
    names = get_side_names(options, names)
    return RawEdges(names, columns, weights, declares_nodes=True, messages=messages, attributes=attributes)


def check_weight_option(file: InputFile, options: ReadOptions) -> None:
    """Validate `weight` for a format with one value per edge, which counts as column 3, "weight"."""
    if options.weight_column is not None and normalize_name(options.weight_column) not in ("weight", "3"):
        raise InputError(
            f"{format_option('weight', options.weight)} is not in {file.name}. Its only edge value is "
            "'weight', the default."
        )


def check_node_count(file: InputFile, node_count: int) -> None:
    """Raise TooLargeError if a header declares more nodes than fit in memory."""
    if node_count >= 2**31 or not fits_in_memory(node_count * _BYTES_PER_NODE):
        raise TooLargeError(f"{file.name} declares {node_count:,} nodes, which do not fit in memory.")


def select_index(file: InputFile, parameter: str, names: Sequence[str], value: Column | None) -> int:
    """Return the index of the network or relation that `value` names. Several are never merged."""
    if value is not None:
        return find_column(names, value, file.name, noun=parameter)
    if len(names) > 1:
        raise InputError(
            f"{file.name} has {len(names)} {parameter}s: {', '.join(map(repr, names[:30]))}. Select one "
            f"with the {format_option(parameter)} option, by name or by position from 1."
        )
    return 0
