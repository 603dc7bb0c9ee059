"""NetworkX's GraphML and GEXF readers, changed to list the edge elements and not add them to the graph.

Decoding and adding one edge at a time takes most of NetworkX's time. Here only the weights are decoded.
"""

# The stubs of NetworkX do not annotate the readers' methods.
# mypy: disable-error-code="no-untyped-call"

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import IO, Any
from xml.etree.ElementTree import Element

import networkx as nx
from networkx.readwrite.gexf import GEXFReader
from networkx.readwrite.graphml import GraphMLReader


@dataclass(frozen=True)
class ParsedNetwork:
    """A network's nodes in a NetworkX graph, and its edges in columns."""

    graph: nx.Graph[Any]
    sources: Sequence[Any]
    targets: Sequence[Any]
    is_directed: bool
    samples: Mapping[Any, object]  # one value of each edge attribute
    get_values: Callable[[str, object], Sequence[Any]]  # from an attribute's name and its default


def parse_graphml(content: str | bytes) -> list[ParsedNetwork]:
    """Return each top-level graph of a document."""
    reader = _GraphmlReader(force_multigraph=True)  # which avoids a copy
    return [reader.collect_edges(graph) for graph in reader(string=content)]


def parse_gexf(stream: IO[str] | IO[bytes]) -> ParsedNetwork:
    reader = _GexfReader()
    return reader.collect_edges(reader(stream))


class _GraphmlReader(GraphMLReader):
    def __init__(self, force_multigraph: bool) -> None:
        super().__init__(force_multigraph=force_multigraph)
        self._edges: defaultdict[nx.Graph[Any], list[Element]] = defaultdict(list)

    def add_edge(self, G: nx.Graph[Any], edge_element: Element, graphml_keys: object) -> None:
        self._edges[G].append(edge_element)

    def collect_edges(self, graph: nx.Graph[Any]) -> ParsedNetwork:
        edges, (keys, _) = self._edges.pop(graph, []), self.find_graphml_keys(self.xml)
        samples: dict[str, object] = {}
        examples = {data.get("key"): edge for edge in edges for data in edge}
        for edge in examples.values():
            samples |= self.decode_data_elements(keys, edge)

        def get_values(name: str, default: object) -> list[Any]:
            types = {key: entry["type"] for key, entry in keys.items() if entry["name"] == name}
            if not types or bool in types.values():
                return [self.decode_data_elements(keys, edge).get(name, default) for edge in edges]
            values = [default] * len(edges)
            for index, edge in enumerate(edges):
                for data in edge:
                    if data.get("key") in types:
                        values[index] = data.text or ""
            return values

        is_directed = graph.is_directed() and all(edge.get("directed") != "false" for edge in edges)
        return ParsedNetwork(graph, *_list_endpoints(graph, edges), is_directed, samples, get_values)


class _GexfReader(GEXFReader):
    def __init__(self) -> None:
        super().__init__()
        self.simple_graph = False  # which avoids a copy
        self._edges: list[Element] = []
        self._attributes: Mapping[str, object] = {}

    def add_edge(self, G: object, edge_element: Element, edge_attr: Mapping[str, object]) -> None:
        self._edges.append(edge_element)
        self._attributes = edge_attr

    def collect_edges(self, graph: nx.Graph[Any]) -> ParsedNetwork:
        edges, value_tag = self._edges, f"{{{self.NS_GEXF}}}attvalue"
        samples: dict[str, object] = {}
        examples = {value.get("for"): edge for edge in edges if len(edge) for value in edge.iter(value_tag)}
        for edge in examples.values():
            samples |= self.decode_attr_elements(self._attributes, edge)
        samples.pop("networkx_key", None)
        for name, sample in (("weight", 1.0), ("label", "")):
            if any(name in edge.attrib for edge in edges):
                samples[name] = sample

        def get_values(name: str, default: object) -> list[Any]:
            values: list[Any] = [edge.get(name) if name in ("weight", "label") else None for edge in edges]
            return [
                self.decode_attr_elements(self._attributes, edge).get(name, default)
                if value is None
                else value
                for edge, value in zip(edges, values, strict=True)
            ]

        is_directed = graph.is_directed() and all(
            edge.get("type", "directed") == "directed" for edge in edges
        )
        return ParsedNetwork(graph, *_list_endpoints(graph, edges), is_directed, samples, get_values)


def _list_endpoints(graph: nx.Graph[Any], edges: Sequence[Element]) -> tuple[list[Any], list[Any]]:
    """Return the sources and the targets, and add those that no node element declares to `graph`."""
    sources, targets = ([edge.get(attribute) for edge in edges] for attribute in ("source", "target"))
    if None in (endpoints := dict.fromkeys(sources + targets)):
        raise ValueError("an edge lacks a source or a target")
    graph.add_nodes_from([node for node in endpoints if node not in graph])
    return sources, targets
