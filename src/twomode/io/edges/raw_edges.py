"""The edges of one source, before their ids are normalized and encoded."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import pyarrow as pa

from twomode.errors import InputError
from twomode.graph import AttributeFrame
from twomode.interop import combine_chunks
from twomode.io.arrays import ArrowColumn
from twomode.io.options import SIDES, ReadOptions
from twomode.io.table import Table
from twomode.runtime import Floats, Ints


@dataclass
class RawEdges:
    """One source's edges. `names`, `ids` and `attributes` hold the left side and then the right side."""

    names: Sequence[str]
    ids: list[ArrowColumn]
    weights: Floats | None = None
    declares_nodes: bool = False  # whether every entry of an id dictionary is a node, even without an edge
    extra_columns: list[ArrowColumn] = field(default_factory=list)  # other requested columns
    extra_column_names: Sequence[str] = ()
    table: Table | None = None
    messages: Sequence[str] = ()  # for `Bipartite.account`
    unused_numeric_columns: Sequence[str] = ()
    attributes: Sequence[AttributeFrame | None] = (None, None)  # each side's node attributes, indexed by id
    weight_name: str | None = None


def get_side_names(options: ReadOptions, defaults: Sequence[str] = SIDES) -> list[str]:
    """Return the side names for a layout without id columns, where `left` and `right` are only names."""
    requested = options.left, options.right
    return [default if name is None else str(name) for name, default in zip(requested, defaults, strict=True)]


def build_dictionary_array(indices: Ints, ids: ArrowColumn) -> pa.DictionaryArray:
    """Return `ids.take(indices)` as a dictionary array, which does not copy the ids."""
    return pa.DictionaryArray.from_arrays(indices, combine_chunks(ids), safe=False)


def check_scalar_columns(names: Sequence[str], columns: Sequence[ArrowColumn]) -> None:
    for name, column in zip(names, columns, strict=False):
        if pa.types.is_nested(column.type):
            raise InputError(f"The column {name!r} holds lists or records. Put one value in a cell.")
