"""GraphML, GEXF and GML files, parsed by NetworkX."""

import io
import re
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from itertools import chain
from typing import Any

import networkx as nx
import numpy as np
import pandas as pd

from twomode.errors import InputError, TwomodeError
from twomode.graph import infer_attribute_types, resolve_weight_attribute
from twomode.interop import pause_garbage_collector
from twomode.io.edges.raw_edges import RawEdges
from twomode.io.input_files import InputFile
from twomode.io.metadata import Metadata
from twomode.io.options import SIDES, ReadOptions
from twomode.io.readers.graph_file import ParsedSide, build_edges, select_index
from twomode.io.readers.xml_edges import ParsedNetwork, parse_gexf, parse_graphml
from twomode.runtime import Bools, Floats, Ints, check_memory

type _Record = dict[str, Any]

_SIDE_ATTRIBUTES = ("bipartite", "type")  # the conventions of NetworkX and igraph
_SIDE_CODES = ({"0": 0, "1": 1}, {"0.0": 0, "1.0": 1}, {"false": 0, "true": 1}, {"1": 0, "2": 1})
_STRUCTURAL_EDGE_KEYS = ("id", "key")
_BYTES_PER_XML_EDGE = 500  # a lower bound for the element tree


def read_graphml(file: InputFile, options: ReadOptions) -> RawEdges:
    """Read GraphML. Ids are the node ids, or the `name` attribute where igraph numbered the nodes."""
    with pause_garbage_collector():
        with _translate_parse_errors(file, "GraphML"):
            networks = parse_graphml(_add_graphml_namespace(_read_xml(file, options)))
            if not networks:
                raise ValueError("it has no <graph> element")
        names = [str(network.graph.graph.get("name", number)) for number, network in enumerate(networks, 1)]
        network = networks[select_index(file, "network", names, options.network)]
        metadata = Metadata.parse(network.graph.graph.get("description"))
        is_numbered = not metadata and all(node == f"n{index}" for index, node in enumerate(network.graph))
        return _convert_network(file, options, network, metadata, ("name", "id") if is_numbered else ())


def read_gexf(file: InputFile, options: ReadOptions) -> RawEdges:
    """Read GEXF. Ids are the node ids, and a label that differs from its id is an attribute."""
    with pause_garbage_collector():
        with _translate_parse_errors(file, "GEXF"):
            content = _read_xml(file, options)
            stream = io.StringIO(content) if isinstance(content, str) else io.BytesIO(content)
            network = parse_gexf(stream)
        graph = network.graph
        if all(record.get("label") in (node, None) for node, record in graph.nodes(data=True)):
            for _, record in graph.nodes(data=True):
                record.pop("label", None)
        return _convert_network(file, options, network, Metadata.parse(graph.graph.get("description")), ())


def read_gml(file: InputFile, options: ReadOptions) -> RawEdges:
    """Read GML. Ids are the labels, else the names, else the node numbers."""
    with pause_garbage_collector():
        # Without the flag, NetworkX rejects the parallel edges that `duplicates` merges.
        text = re.sub(r"(?m)^\s*graph\s*\[", r"\g<0> multigraph 1 ", file.read_text(), count=1)
        with _translate_parse_errors(file, "GML"):
            graph = nx.parse_gml(text.split("\n"), label=None)  # type: ignore[call-overload]  # the stubs omit None
            edges = list(graph.edges(data=True))
        network = ParsedNetwork(
            graph,
            [edge[0] for edge in edges],
            [edge[1] for edge in edges],
            graph.is_directed(),
            dict(chain.from_iterable(record.items() for _, _, record in edges)),
            lambda name, default: [record.get(name, default) for _, _, record in edges],
        )
        return _convert_network(file, options, network, None, ("label", "name"))


def _add_graphml_namespace(content: str | bytes) -> str | bytes:
    """`nx.read_graphml` does this too, but it returns only the first of several graphs."""
    old, new = "<graphml>", '<graphml xmlns="http://graphml.graphdrawing.org/xmlns">'
    return (
        content.replace(old, new, 1)
        if isinstance(content, str)
        else content.replace(old.encode(), new.encode(), 1)
    )


def _read_xml(file: InputFile, options: ReadOptions) -> str | bytes:
    """Return bytes, because XML declares its own encoding, or text if `encoding` overrides it."""
    content = file.read_text() if options.encoding else file.read_bytes()
    edge_count = content.count("<edge ") if isinstance(content, str) else content.count(b"<edge ")
    check_memory(
        edge_count * _BYTES_PER_XML_EDGE,
        f"Parsing the {edge_count:,} edges of {file.name}",
        "Export the edges as a table, or as Pajek.",
    )
    return content


@contextmanager
def _translate_parse_errors(file: InputFile, format_name: str) -> Iterator[None]:
    try:
        with warnings.catch_warnings(action="ignore", category=UserWarning):
            yield
    except TwomodeError, MemoryError:
        raise
    except Exception as error:  # NetworkX does not validate, so a malformed file can raise any type
        reason = f"unexpected value {error}" if isinstance(error, KeyError) else str(error).rstrip(".")
        raise InputError(f"Cannot read {file.name} as {format_name}: {reason}.") from None


def _convert_network(
    file: InputFile,
    options: ReadOptions,
    network: ParsedNetwork,
    metadata: Metadata | None,
    label_attributes: Sequence[str],
) -> RawEdges:
    keys = list(network.graph)
    node_indices = {key: index for index, key in enumerate(keys)}
    defaults = _get_defaults(network, "node")
    records = [defaults | record for _, record in network.graph.nodes(data=True)]
    endpoints = np.column_stack(
        [np.fromiter(map(node_indices.get, nodes), np.int32) for nodes in (network.sources, network.targets)]
    )
    if metadata and metadata.is_one_mode:  # as in a projection's table, the sides are source and target
        masks = [np.ones(len(keys), np.bool_)] * 2
    else:
        is_right, names = _find_sides(file, network, records, endpoints)
        masks, metadata = [~is_right, is_right], metadata or Metadata(names)
        endpoints = np.where(is_right[endpoints[:, :1]], endpoints[:, ::-1], endpoints)
    label_key = next((key for key in label_attributes if any(key in record for record in records)), "")
    labels = [str(record.pop(label_key, key)) for key, record in zip(keys, records, strict=True)]
    sides = []
    for side, mask in enumerate(masks):
        members = np.flatnonzero(mask).tolist()
        prefix = f"{metadata.sides[side]}:" if metadata.prefixed_ids else ""
        sides.append(
            ParsedSide(
                [labels[index].removeprefix(prefix) for index in members],
                [keys[index] for index in members],
                (np.cumsum(mask) - 1)[endpoints[:, side]],
                _build_attributes([records[index] for index in members], metadata),
            )
        )
    weights, unused = _extract_weights(file, options, network)
    return replace(build_edges(file, options, sides, weights, metadata), unused_numeric_columns=unused)


def _get_defaults(network: ParsedNetwork, element_type: str) -> _Record:
    """Return the declared attribute defaults, which NetworkX stores but does not apply."""
    defaults = network.graph.graph.get(f"{element_type}_default")
    return defaults if isinstance(defaults, dict) else {}


def _find_sides(
    file: InputFile, network: ParsedNetwork, records: list[_Record], endpoints: Ints
) -> tuple[Bools, Sequence[str]]:
    """Return a mask of the right side, and the side names. Removes the deciding attribute from `records`."""
    names = [str(network.graph.graph.get(side, side)) for side in SIDES]
    keys = dict.fromkeys(chain.from_iterable(records))
    splits = {key: split for key in keys if (split := _split_by_attribute(records, key, names))}
    valid = {key: split for key, split in splits.items() if np.not_equal(*split[0][endpoints.T]).all()}
    if "bipartite" in keys and "bipartite" not in valid:
        raise InputError(f"{file.name}: {_describe_invalid_sides(network)}")
    candidates = [key for key in _SIDE_ATTRIBUTES if key in valid][:1] or list(valid)
    if candidates:
        is_right, names = valid[candidates[0]]
        if any(len(set((valid[key][0] == is_right).tolist())) > 1 for key in candidates):
            raise InputError(
                f"The sides of {file.name} are ambiguous: the node attributes {candidates!r} split the nodes "
                "differently. Add the node attribute 'bipartite', with 0 for left and 1 for right."
            )
        for record in records:
            del record[candidates[0]]
        return is_right, names
    is_source, is_target = (np.isin(np.arange(len(records)), column) for column in endpoints.T)
    if not records or (network.is_directed and (is_source != is_target).all()):
        return is_target, names
    raise InputError(
        f"The sides of {file.name} are ambiguous: no node attribute has two values that every edge crosses. "
        "Add the node attribute 'bipartite', with 0 for left and 1 for right. A one-mode network has no "
        "sides: read it with NetworkX."
    )


def _split_by_attribute(records: list[_Record], key: str, names: list[str]) -> tuple[Bools, list[str]] | None:
    """Return the sides that an attribute implies, or None unless it has two values and every node has one."""
    if not all(key in record for record in records):
        return None
    texts = [str(record[key]) for record in records]
    values = list(dict.fromkeys(texts))
    for codes in _SIDE_CODES:
        if all(value.lower() in codes for value in values) and (len(values) == 2 or key == "bipartite"):
            return np.array([codes[text.lower()] for text in texts], np.bool_), names
    return (np.array([text == values[1] for text in texts]), values) if len(values) == 2 else None


def _describe_invalid_sides(network: ParsedNetwork) -> str:
    default = _get_defaults(network, "node").get("bipartite")
    sides = dict(network.graph.nodes(data="bipartite", default=default))
    for node, side in sides.items():
        if side is None:
            return f"the node {node!r} has no 'bipartite' attribute. Set it to 0 (left) or 1 (right)."
    for u, v in zip(network.sources, network.targets, strict=True):
        if sides[u] == sides[v]:
            return f"the edge {(u, v)!r} joins two nodes with bipartite={sides[u]!r}."
    return f"the attribute 'bipartite' must be 0 or 1, got {sorted(set(map(str, sides.values())))[:5]}."


def _build_attributes(records: list[_Record], metadata: Metadata) -> pd.DataFrame:
    """Build a side's attribute table, without the drawing instructions that NetworkX parses as dicts."""
    rows = [
        {
            name: value
            for key, value in record.items()
            if isinstance(name := metadata.renamed.get(key, key), str) and not isinstance(value, dict)
        }
        for record in records
    ]
    return infer_attribute_types(pd.DataFrame(rows, dtype=object))


def _extract_weights(
    file: InputFile, options: ReadOptions, network: ParsedNetwork
) -> tuple[Floats | None, list[str]]:
    """Return the weights, or else the names of the numeric edge attributes."""
    if options.weight is False or not network.sources:
        return None, []
    defaults = _get_defaults(network, "edge")
    samples: dict[Any, object] = {**defaults, **network.samples}
    key, unused = resolve_weight_attribute(str(options.weight_column or "weight"), samples)
    if key is None:
        return None, [name for name in unused if name not in _STRUCTURAL_EDGE_KEYS]
    with _translate_parse_errors(file, "a graph"):
        values = network.get_values(key, defaults.get(key, 1.0))
    weights = np.empty(len(values))
    for index, value in enumerate(values):
        try:
            weights[index] = float(value)
        except TypeError, ValueError, OverflowError:
            pair = network.sources[index], network.targets[index]
            raise InputError(f"{file.name}: the edge {pair!r} has the non-numeric {key} {value!r}.") from None
    return weights, []
