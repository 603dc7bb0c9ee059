"""Read two-mode Pajek networks, whose `*Vertices` line NetworkX cannot parse."""

import html
import io
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field

import numpy as np

from twomode.errors import InputError
from twomode.io.edges.raw_edges import RawEdges
from twomode.io.input_files import InputFile
from twomode.io.metadata import Metadata
from twomode.io.options import ReadOptions
from twomode.io.readers.graph_file import (
    ParsedSide,
    build_edges,
    check_node_count,
    check_weight_option,
    select_index,
)
from twomode.runtime import Floats

_HEADER = re.compile(r"\n[ \t]*(\*[^\n]*)")
_RELATION = re.compile(r'\s*:\s*(\d+)\s*"?(.*?)"?$')
_LINE_RELATION = re.compile(r"(\d+)\s*:\s*(.*)")
# The closing quote is the first one that ends a word and leaves the inner quotes paired.
_QUOTED_LABEL = re.compile(r'"((?:[^"]*+"[^"]*+")*?[^"]*+)"(?!\S)')
_ENTITY = re.compile(r"&(?:#(\d{1,4})|#\d+|#x[0-9a-fA-F]+|quot|amp|lt|gt|apos);")
_EDGE_KEYWORDS = ("*edges", "*arcs", "*edgeslist", "*arcslist", "*matrix")
_OTHER_OBJECTS = ("*partition", "*vector", "*permutation", "*cluster", "*hierarchy")

type _Triple = tuple[float, float, float]


@dataclass(frozen=True)
class _Section:
    """A line that starts with `*`, and the lines below it."""

    file_name: str
    line_number: int
    header: str
    body: str

    @property
    def keyword(self) -> str:
        return re.split(r"[\s:]", self.header, maxsplit=1)[0].lower()

    @property
    def arguments(self) -> str:
        return self.header[len(self.keyword) :].strip()

    def iterate_lines(self) -> Iterator[tuple[int, str]]:
        for number, line in enumerate(map(str.strip, self.body.split("\n")), self.line_number):
            if line and not line.startswith("%"):
                yield number, line

    def build_error(self, reason: object, number: int | None = None, line: str = "") -> InputError:
        location = f"{self.file_name}, line {number or self.line_number:,}"
        return InputError(f"{location}: cannot read {(line or self.header)[:80]!r} as Pajek: {reason}.")

    @contextmanager
    def report_errors(self) -> Iterator[None]:
        try:
            yield
        except ValueError as error:
            raise self.build_error(error) from None


@dataclass
class _Network:
    name: str
    vertices: _Section | None = None
    edge_sections: list[_Section] = field(default_factory=list)


def read_pajek(file: InputFile, options: ReadOptions) -> RawEdges:
    """Return the first vertices are the left side. Ids are labels, or vertex numbers where there are none."""
    check_weight_option(file, options)
    preamble, *sections = _split_sections(file)
    for number, line in preamble.iterate_lines():
        raise preamble.build_error("expected *Network or *Vertices", number, line)
    networks = _group_networks(sections) or [_Network("1")]
    network = networks[select_index(file, "network", [network.name for network in networks], options.network)]
    if network.vertices is None:
        raise InputError(f"{file.name} has no *Vertices line, so it is not a Pajek network.")
    with network.vertices.report_errors():
        counts = [int(token) for token in network.vertices.arguments.split("%")[0].split()]
        if len(counts) != 2 or not 0 <= counts[1] <= counts[0]:
            raise ValueError("a two-mode network starts with *Vertices TOTAL LEFT")
    vertex_count, left_count = counts
    check_node_count(file, vertex_count)
    labels = _parse_labels(network.vertices, vertex_count)
    relations = _parse_relations(network.edge_sections, left_count, vertex_count)
    triples = relations[select_index(file, "relation", [name for name, _ in relations], options.relation)][1]
    endpoints = np.sort(triples[:, :2].astype(np.int32), axis=1) - 1
    sides = [
        ParsedSide(labels[:left_count], range(1, left_count + 1), endpoints[:, 0]),
        ParsedSide(
            labels[left_count:], range(left_count + 1, vertex_count + 1), endpoints[:, 1] - left_count
        ),
    ]
    metadata = Metadata.parse(preamble.body.strip().partition("\n")[0].removeprefix("% "))
    return build_edges(file, options, sides, triples[:, 2], metadata if len(networks) == 1 else None)


def _split_sections(file: InputFile) -> Iterator[_Section]:
    parts, line_number = ["", *_HEADER.split("\n" + file.read_text())], 0
    for header, body in zip(parts[::2], parts[1::2], strict=True):
        yield _Section(file.name, line_number, header.strip(), body)
        line_number += body.count("\n") + 1


def _group_networks(sections: Sequence[_Section]) -> list[_Network]:
    networks: list[_Network] = []
    in_network = True
    for section in sections:
        if section.keyword == "*network":
            networks.append(_Network(section.arguments.strip('"') or str(len(networks) + 1)))
            in_network = True
        elif section.keyword in _OTHER_OBJECTS:
            in_network = False
        elif section.keyword == "*vertices":
            if in_network and (not networks or networks[-1].vertices):
                networks.append(_Network(str(len(networks) + 1)))
            if in_network:
                networks[-1].vertices = section
        elif section.keyword in _EDGE_KEYWORDS and networks and in_network:
            networks[-1].edge_sections.append(section)
        else:
            raise section.build_error(
                "expected *Vertices, then *Edges, *Arcs, *Edgeslist, *Arcslist or *Matrix"
            )
    return networks


def _parse_labels(section: _Section, vertex_count: int) -> list[str | None]:
    labels: dict[int, str | None] = {}
    for number, line in section.iterate_lines():
        token, *rest = line.split(maxsplit=1)
        try:
            if not 1 <= (vertex := int(token)) <= vertex_count or vertex in labels:
                raise ValueError(f"expected a new vertex number from 1 to {vertex_count}")
            labels[vertex] = _parse_label(rest[0]) if rest else None
        except ValueError as error:
            raise section.build_error(error, number, line) from None
    return [labels.get(vertex) for vertex in range(1, vertex_count + 1)]


def _parse_label(text: str) -> str:
    if not text.startswith('"'):
        label = text.split()[0]
    elif text.count('"') == 1:
        raise ValueError("the label has no closing quote")
    elif text.count('"') % 2 == 0 and (quoted := _QUOTED_LABEL.match(text)):
        label = quoted[1]
    else:
        label = text[1 : text.rindex('"')]
    return _ENTITY.sub(lambda entity: chr(int(entity[1])) if entity[1] else html.unescape(entity[0]), label)


def _parse_relations(
    sections: Sequence[_Section], left_count: int, vertex_count: int
) -> list[tuple[str, Floats]]:
    """The name and the (vertex, vertex, weight) rows of each relation, in the order of their numbers."""
    names: dict[int, str] = {}
    chunks: dict[int, list[Floats]] = {}
    for section in sections:
        relation = 0
        if declared := _RELATION.match(section.arguments):
            relation = int(declared[1])
            names[relation] = declared[2] or names.get(relation, "")
        if section.keyword == "*matrix":
            if relation in chunks:
                raise section.build_error("several matrices need relation numbers, such as *Matrix :2")
            parsed = {relation: _parse_matrix(section, left_count, vertex_count)}
        elif (triples := _parse_uniform_edges(section, left_count, vertex_count)) is not None:
            parsed = {relation: triples}
        else:
            parsed = _parse_edge_lines(section, relation, left_count, vertex_count)
        for key, triples in parsed.items():
            chunks.setdefault(key, []).append(triples)
    return [
        (names.get(key) or str(key or "unnamed"), np.concatenate(chunks.get(key, [np.empty((0, 3))])))
        for key in sorted(names.keys() | chunks.keys(), key=lambda key: (not key, key)) or [0]
    ]


def _parse_matrix(section: _Section, left_count: int, vertex_count: int) -> Floats:
    with section.report_errors():
        cells = np.array([token for _, line in section.iterate_lines() for token in line.split()], np.float64)
        if len(cells) != left_count * (vertex_count - left_count):
            raise ValueError(f"expected {left_count} x {vertex_count - left_count} cells, got {len(cells)}")
    rows, columns = np.nonzero(cells.reshape(left_count, vertex_count - left_count))
    return np.column_stack([rows + 1, columns + left_count + 1, cells[cells != 0]])


def _parse_uniform_edges(section: _Section, left_count: int, vertex_count: int) -> Floats | None:
    """The fast path, for valid lines that all have two or all have three numbers. None for other input."""
    first_line = next(section.iterate_lines(), (0, ""))[1]
    if section.keyword.endswith("list") or (width := len(first_line.split())) not in (2, 3):
        return None
    with suppress(ValueError):
        table = np.loadtxt(io.StringIO(section.body), "i8,i8,f8"[: 3 * width - 1], comments="%", ndmin=1)
        low, high = np.minimum(table["f0"], table["f1"]), np.maximum(table["f0"], table["f1"])
        if ((low >= 1) & (low <= left_count) & (left_count < high) & (high <= vertex_count)).all():
            return np.column_stack([low, high, table["f2"] if width == 3 else np.ones(len(low))])
    return None


def _parse_edge_lines(
    section: _Section, relation: int, left_count: int, vertex_count: int
) -> dict[int, Floats]:
    triples: dict[int, list[_Triple]] = {}
    is_list = section.keyword.endswith("list")
    for number, line in section.iterate_lines():
        tagged = _LINE_RELATION.match(line)
        try:
            tokens = (tagged[2] if tagged else line).partition("%")[0].split()
            if len(tokens) < 2 - is_list:
                raise ValueError("expected two vertex numbers")
            source, weight = int(tokens[0]), 1.0 if is_list else _parse_weight(tokens[2:])
            for target in map(int, tokens[1:] if is_list else tokens[1:2]):
                if not 1 <= min(source, target) <= left_count < max(source, target) <= vertex_count:
                    raise ValueError(
                        f"an edge joins one of vertices 1 to {left_count} to a later one, up to "
                        f"{vertex_count}"
                    )
                triples.setdefault(int(tagged[1]) if tagged else relation, []).append(
                    (source, target, weight)
                )
        except ValueError as error:
            raise section.build_error(error, number, line) from None
    return {key: np.array(rows, np.float64) for key, rows in triples.items()}


def _parse_weight(tokens: Sequence[str]) -> float:
    """Return a drawing parameter (`c Red`) or a time interval (`[1-3]`) can follow the vertices directly."""
    if not tokens or tokens[0].startswith("[") or (tokens[0][0].isalpha() and len(tokens) > 1):
        return 1.0
    return float(tokens[0])
