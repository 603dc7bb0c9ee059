"""Stream a network as GraphML or GEXF, a column at a time."""

from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
lazy import pandas as pd

from twomode.display import find_name_column
from twomode.errors import InputError
from twomode.graph import Bipartite
from twomode.io.arrays import cast_to_string, concatenate_strings, is_list_type
from twomode.io.metadata import Metadata
from twomode.io.options import NETWORK_SUFFIXES
from twomode.io.output_files import PathLike, check_output_path, open_atomically
from twomode.io.writers.lines import Segment, format_json_cells, format_lines
from twomode.io.writers.nodes import convert_attribute, format_ids

_DECLARATION = '<?xml version="1.0" encoding="UTF-8"?>\n'
_INVALID_XML_PATTERN = r"[\x00-\x08\x0b\x0c\x0e-\x1f\x{fffe}\x{ffff}]"
_ESCAPES = {"&": "&amp;", "<": "&lt;", ">": "&gt;", '"': "&quot;", "\n": "&#10;", "\r": "&#13;", "\t": "&#9;"}
# Readers of GEXF take attributes of these names for the file's own structure.
_GEXF_RESERVED_NODE_NAMES = {"id", "label", "pid", "start", "end", "parents", "spells", "slices", "viz"}
_GEXF_RESERVED_EDGE_NAMES = _GEXF_RESERVED_NODE_NAMES | {"type", "key"}
# igraph stores the node ids in an attribute `id`, unless the file has an attribute of that name.
_GRAPHML_RESERVED_NAMES = {"id"}


def write_bipartite_network(graph: Bipartite, path: PathLike) -> None:
    """Write both sides as one network, with the node attribute `bipartite`: 0 for left, 1 for right."""
    sides = graph.left, graph.right
    ids = [format_ids(nodes) for nodes in sides]
    labels = []
    for nodes, side_ids in zip(sides, ids, strict=True):
        name = find_name_column(nodes.ids, nodes.attributes)
        display_names = (
            side_ids
            if name is None
            else _format_values(convert_attribute(graph.attributes(nodes.name)[name]))
        )
        labels.append(pc.coalesce(display_names, side_ids))
    if is_shared := bool(pc.any(pc.is_in(ids[0], ids[1])).as_py()):
        ids = [
            concatenate_strings(f"{name}:", side_ids) for name, side_ids in zip(graph.sides, ids, strict=True)
        ]
    all_ids, matrix = pa.concat_arrays(ids), graph.biadjacency
    if is_shared and len(all_ids.unique()) < len(all_ids):
        raise InputError(
            f"The sides {graph.sides!r} share ids even with their names as prefixes. Rename a side."
        )
    columns, renamed = _merge_attributes(graph)
    metadata = replace(Metadata.from_graph(graph), prefixed_ids=is_shared, renamed=renamed | {"label": None})
    endpoints = matrix.get_entry_rows(), matrix.indices + len(graph.left)
    encoded = [
        pa.DictionaryArray.from_arrays(indices.astype(np.int32), all_ids, safe=False) for indices in endpoints
    ]
    edges = pa.table([*encoded, matrix.values], ["source", "target", "weight"]).to_reader()
    columns["bipartite"] = pa.array(np.repeat([0, 1], graph.shape))
    _write_xml(path, all_ids, pa.concat_arrays(labels), columns, edges, "undirected", metadata)


def _merge_attributes(graph: Bipartite) -> tuple[dict[str, pa.Array], dict[str, str | None]]:
    """Columns over the nodes of both sides, and the original name of each column that needed another."""
    reserved = _GEXF_RESERVED_NODE_NAMES | {"bipartite"}
    parts: dict[str, list[pa.Array]] = {}
    originals: dict[str, str] = {}
    for side, side_name in enumerate(graph.sides):
        for key, column in graph.attributes(side_name).items():
            original = str(key)
            name, values = original, convert_attribute(column)
            while name in reserved or (
                name in parts and (originals[name], parts[name][0].type) != (original, values.type)
            ):
                name += "_"
            originals[name] = original
            parts.setdefault(name, [pa.nulls(size, values.type) for size in graph.shape])[side] = values
    columns = {name: pa.concat_arrays(arrays) for name, arrays in parts.items()}
    return columns, {name: original for name, original in originals.items() if name != original}


def write_network(
    ids: pa.Array,
    edges: pa.RecordBatchReader,
    path: PathLike,
    *,
    directed: bool,
    attributes: pd.DataFrame | None = None,
    label: str | None = None,
) -> None:
    """Write an Arrow array of node ids, and batches of `source`, `target`, `weight` and further columns.

    `attributes` has a row for each id, and `label` is the one that a viewer should show. A list becomes
    JSON text, since the formats have none.
    """
    items = () if attributes is None else attributes.items()
    columns = {str(name): convert_attribute(column) for name, column in items}
    labels = None if label is None else pc.coalesce(_format_values(columns[label]), _format_values(ids))
    is_gexf = check_output_path(path, NETWORK_SUFFIXES) == ".gexf"
    reserved = _GEXF_RESERVED_NODE_NAMES if is_gexf else _GRAPHML_RESERVED_NAMES
    renamed: dict[str, str | None] = {} if "label" in columns and not is_gexf else {"label": None}
    renamed |= {_avoid_reserved_name(name, columns, reserved): name for name in columns if name in reserved}
    integer_ids = [pa.types.is_signed_integer(ids.type)] * 2
    metadata = Metadata(("source", "target"), integer_ids, renamed=renamed, is_one_mode=True)
    _write_xml(path, ids, labels, columns, edges, "directed" if directed else "undirected", metadata)


def _write_xml(
    path: PathLike,
    ids: pa.Array,
    labels: pa.Array | None,
    columns: dict[str, pa.Array],
    edges: pa.RecordBatchReader,
    direction: str,
    metadata: Metadata,
) -> None:
    is_gexf = check_output_path(path, NETWORK_SUFFIXES) == ".gexf"
    if labels is not None and not is_gexf:
        columns = columns | {"label": columns.get("label", labels)}
    arrays = [ids, ids if labels is None else labels, *columns.values()]
    nodes = pa.table(arrays, ["id", "label", *columns]).to_reader()
    with open_atomically(path) as file:
        for chunk in (_format_gexf if is_gexf else _format_graphml)(
            nodes, edges, direction, _escape_xml(metadata.format())
        ):
            file.write(chunk.encode() if isinstance(chunk, str) else chunk)


def _avoid_reserved_name(name: str, names: Collection[str], reserved: set[str]) -> str:
    if name in reserved:
        while name in reserved or name in names:
            name += "_"
    return name


def _format_graphml(
    nodes: pa.RecordBatchReader, edges: pa.RecordBatchReader, direction: str, description: str
) -> Iterator[str | pa.Buffer]:
    yield f'{_DECLARATION}<graphml xmlns="http://graphml.graphdrawing.org/xmlns">\n'
    yield '<key id="description" for="graph" attr.name="description" attr.type="string"/>\n'
    for element_type, batches in (("node", nodes), ("edge", edges)):
        for index, field in enumerate(list(batches.schema)[2:]):
            name = _avoid_reserved_name(field.name, batches.schema.names[2:], _GRAPHML_RESERVED_NAMES)
            declaration = f'attr.name="{_escape_xml(name)}" attr.type="{_get_type_name(field.type)}"'
            yield f'<key id="{element_type}{index}" for="{element_type}" {declaration}/>\n'

    def build_data_elements(element_type: str, cells: Sequence[pa.Array]) -> list[Segment]:
        return _build_elements(cells, lambda index: f'<data key="{element_type}{index}">', "</data>")

    yield f'<graph edgedefault="{direction}">\n'
    yield f'<data key="description">{description}</data>\n'
    yield from format_lines(
        nodes,
        _format_xml_cells,
        lambda cells: ['<node id="', cells[0], '">', *build_data_elements("node", cells[2:]), "</node>\n"],
    )
    yield from format_lines(
        edges,
        _format_xml_cells,
        lambda cells: [
            '<edge source="',
            cells[0],
            '" target="',
            cells[1],
            '">',
            *build_data_elements("edge", cells[2:]),
            "</edge>\n",
        ],
    )
    yield "</graph>\n</graphml>\n"


def _format_gexf(
    nodes: pa.RecordBatchReader, edges: pa.RecordBatchReader, direction: str, description: str
) -> Iterator[str | pa.Buffer]:
    yield f'{_DECLARATION}<gexf xmlns="http://www.gexf.net/1.2draft" version="1.2">\n'
    yield f"<meta><description>{description}</description></meta>\n"
    yield f'<graph defaultedgetype="{direction}" mode="static">\n'
    yield from _format_gexf_attributes("node", list(nodes.schema)[2:], _GEXF_RESERVED_NODE_NAMES)
    yield from _format_gexf_attributes("edge", list(edges.schema)[3:], _GEXF_RESERVED_EDGE_NAMES)

    def build_closing_segments(element_type: str, cells: Sequence[pa.Array]) -> list[Segment]:
        values = _build_elements(cells, lambda index: f'<attvalue for="{element_type}{index}" value="', '"/>')
        return ['"><attvalues>', *values, f"</attvalues></{element_type}>\n"] if cells else ['"/>\n']

    def arrange_edge(cells: list[pa.Array]) -> list[Segment]:
        endpoints = '" source="', cells[1], '" target="', cells[2]
        return [
            '<edge id="',
            cells[0],
            *endpoints,
            '" weight="',
            cells[3],
            *build_closing_segments("edge", cells[4:]),
        ]

    yield "<nodes>\n"
    yield from format_lines(
        nodes,
        _format_xml_cells,
        lambda cells: [
            '<node id="',
            cells[0],
            '" label="',
            cells[1],
            *build_closing_segments("node", cells[2:]),
        ],
    )
    yield "</nodes>\n<edges>\n"
    yield from format_lines(_add_edge_ids(edges), _format_xml_cells, arrange_edge)
    yield "</edges>\n</graph>\n</gexf>\n"


def _format_gexf_attributes(
    element_type: str, fields: Sequence[pa.Field], reserved: set[str]
) -> Iterator[str]:
    if fields:
        yield f'<attributes class="{element_type}" mode="static">\n'
        for index, field in enumerate(fields):
            title = _escape_xml(_avoid_reserved_name(field.name, [other.name for other in fields], reserved))
            type_name = _get_type_name(field.type)
            yield f'<attribute id="{element_type}{index}" title="{title}" type="{type_name}"/>\n'
        yield "</attributes>\n"


def _add_edge_ids(batches: pa.RecordBatchReader) -> Iterator[pa.RecordBatch]:
    offset = 0
    for batch in batches:
        yield batch.add_column(0, "id", pa.array(np.arange(offset, offset + batch.num_rows)))
        offset += batch.num_rows


def _build_elements(
    cells: Sequence[pa.Array], format_prefix: Callable[[int], str], suffix: str
) -> list[Segment]:
    """Return the segments of one XML element for each column. A null value has no element."""
    parts = []
    for index, column in enumerate(cells):
        element = [format_prefix(index), column, suffix]
        parts += [concatenate_strings(*element).fill_null("")] if column.null_count else element
    return parts


def _get_type_name(data_type: pa.DataType) -> str:
    predicates = {"boolean": pa.types.is_boolean, "long": pa.types.is_integer, "double": pa.types.is_floating}
    return next((name for name, predicate in predicates.items() if predicate(data_type)), "string")


def _format_values(column: pa.Array) -> pa.Array:
    return (
        pc.if_else(column.is_valid(), format_json_cells(column), None)
        if is_list_type(column.type)
        else cast_to_string(column)
    )


def _format_xml_cells(column: pa.Array) -> pa.Array:
    """Format values as escaped text, for an XML element or attribute."""
    text = _format_values(column)
    if pa.types.is_floating(column.type) and pc.any(pc.is_inf(column)).as_py():
        return pc.replace_substring(text, "inf", "INF")
    if _get_type_name(column.type) != "string":
        return text
    if pc.any(forbidden := pc.match_substring_regex(text, _INVALID_XML_PATTERN)).as_py():
        raise InputError(
            f"{text.filter(forbidden)[0].as_py()!r} holds a control character, which XML forbids. "
            "Write .csv or .parquet."
        )
    if pc.any(pc.match_substring_regex(text, f"[{''.join(_ESCAPES)}]")).as_py():
        for character, entity in _ESCAPES.items():
            text = pc.replace_substring(text, character, entity)
    return text


def _escape_xml(name: str) -> str:
    return str(_format_xml_cells(pa.array([name]))[0].as_py())
