"""Convert node ids and node attributes for the graph writers."""

import pyarrow as pa
lazy import pandas as pd

from twomode.errors import InputError
from twomode.graph import Bipartite, Nodes
from twomode.interop import combine_chunks, to_arrow_array
from twomode.io.arrays import is_list_type
from twomode.runtime import emit_warning


def format_ids(nodes: Nodes) -> pa.Array:
    """Return one side's ids as an Arrow array of distinct text."""
    if isinstance(nodes.ids.dtype, pd.StringDtype):
        return combine_chunks(pa.array(nodes.ids.array)).cast(pa.large_string())
    texts = pd.Index([str(node) for node in nodes.ids.tolist()], dtype=object)
    if not texts.is_unique:
        raise InputError(
            f"Two ids of {nodes.name} have the same text, {texts[texts.duplicated()][0]!r}. "
            "Convert the ids to distinct text."
        )
    return pa.array(texts.tolist(), pa.large_string())


def warn_of_omitted_attributes(graph: Bipartite, format_name: str) -> None:
    """Warn if `graph` has node attributes, which the format cannot store."""
    if names := [name for side in graph.sides for name in graph.attributes(side).columns]:
        emit_warning(
            f"{format_name} files do not store the node attributes {', '.join(map(repr, names))}. "
            "Write .graphml or .gexf to keep them."
        )


def convert_attribute(column: pd.Series) -> pa.Array:
    """Return a node attribute as one Arrow array of scalars or lists. Other nested values become text."""
    values = combine_chunks(to_arrow_array(column))
    if pa.types.is_nested(values.type) and not is_list_type(values.type):
        return combine_chunks(to_arrow_array(column.map(str, na_action="ignore")))
    return values.dictionary_decode() if pa.types.is_dictionary(values.type) else values
