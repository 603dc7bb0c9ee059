"""UCINET's DL files, in the two-mode formats `fullmatrix`, `edgelist2` and `nodelist2`."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np

from twomode.errors import InputError, TwomodeError
from twomode.io.edges.raw_edges import RawEdges
from twomode.io.input_files import InputFile
from twomode.io.options import ReadOptions
from twomode.io.readers.graph_file import (
    ParsedSide,
    build_edges,
    check_node_count,
    check_weight_option,
    select_index,
)

_TOKEN = re.compile(r""""([^"\n]*)"|'([^'\n]*)'(?![^\s,])|([^\s,]+)""")
_SECTION = re.compile(r"\b((?:(?:row|col|column|matrix|level)\s+)?labels|data)\s*:", re.IGNORECASE)
_EMBEDDED = re.compile(r"\b(?:(row|col)(?:umn)?\s+)?labels[\s=]+embedded\b:?", re.IGNORECASE)
_SETTING = re.compile(r"\b(n|nr|nc|nm|format)[\s=,]+(\w+)")
_MATRIX_SEPARATOR = re.compile(r"^[ \t]*[!|][ \t]*$", re.MULTILINE)
_FORMATS = {"fm": "fullmatrix", "el2": "edgelist2", "nl2": "nodelist2"}

type _Triple = tuple[int, int, float]


@dataclass
class _Axis:
    """The rows or the columns."""

    setting: str
    size: int
    labels: list[str]
    is_embedded: bool  # whether the data holds labels, and not numbers from 1
    indices: dict[str, int] = field(init=False)

    def __post_init__(self) -> None:
        if self.labels and len(self.labels) != self.size:
            raise ValueError(f"{self.setting}={self.size}, but there are {len(self.labels)} labels")
        self.indices = {label: index for index, label in enumerate(self.labels)}

    def find_index(self, token: str) -> int:
        if not self.is_embedded:
            if not token.isdecimal() or not 1 <= int(token) <= self.size:
                raise ValueError(f"expected a number from 1 to {self.setting}={self.size}, got {token!r}")
            return int(token) - 1
        if token not in self.indices:
            if len(self.labels) == self.size:
                raise ValueError(f"the label {token!r} is one more than {self.setting}={self.size}")
            self.indices[token] = len(self.labels)
            self.labels.append(token)
        return self.indices[token]


def read_ucinet(file: InputFile, options: ReadOptions) -> RawEdges:
    """Rows are the left side. Each of several matrices is a relation."""
    check_weight_option(file, options)
    try:
        axes, triples = _parse_file(file, options)
    except TwomodeError:
        raise
    except ValueError as error:
        raise InputError(f"Cannot read {file.name} as UCINET DL: {error}.") from None
    table = np.array(triples, np.float64).reshape(-1, 3)
    sides = []
    for axis, indices in zip(axes, table.T, strict=False):
        labels = axis.labels if axis.labels or axis.is_embedded else [None] * axis.size
        sides.append(ParsedSide(labels, range(1, len(labels) + 1), indices.astype(np.int32)))
    return build_edges(file, options, sides, table[:, 2])


def _parse_file(file: InputFile, options: ReadOptions) -> tuple[list[_Axis], list[_Triple]]:
    head, *rest = re.split(r"\bdata\s*:", file.read_text(), maxsplit=1, flags=re.IGNORECASE)
    if not rest:
        raise ValueError("it has no 'data:' line")
    embedded = {axis.lower() for axis in _EMBEDDED.findall(head)}
    preamble, *parts = _SECTION.split(_EMBEDDED.sub(" ", head))
    labels = {
        name.lower()[:3]: _split_tokens(text) for name, text in zip(parts[::2], parts[1::2], strict=True)
    }
    settings = dict(_SETTING.findall(preamble.lower()))
    if not {"nr", "nc"} <= settings.keys():
        raise ValueError("a two-mode file declares nr= and nc=")
    if "lab" in labels:
        raise ValueError("a two-mode file has 'row labels:' and 'column labels:', not 'labels:'")
    axes = [
        _Axis(setting, int(settings[setting]), labels.get(name, []), bool(embedded & {"", name}))
        for setting, name in (("nr", "row"), ("nc", "col"))
    ]
    check_node_count(file, axes[0].size + axes[1].size)
    if not 1 <= (matrix_count := int(settings.get("nm", 1))) <= len(rest[0]) + 1:
        raise ValueError(f"nm={matrix_count} does not match the data")
    names = labels.get("mat") or labels.get("lev") or [str(index + 1) for index in range(matrix_count)]
    if len(names) != matrix_count:
        raise ValueError(f"nm={matrix_count}, but there are {len(names)} matrix labels")
    index = select_index(file, "relation", names, options.relation)
    layout = settings.get("format", "fullmatrix")
    layout = _FORMATS.get(layout, layout)
    if layout not in _FORMATS.values():
        raise ValueError(f"format must be one of {', '.join(_FORMATS.values())}, got {layout!r}")
    blocks = _MATRIX_SEPARATOR.split(rest[0].rstrip().rstrip("!|"))
    if layout == "fullmatrix":
        return axes, _parse_matrix(_split_tokens("\n".join(blocks)), axes, index, matrix_count)
    if len(blocks) != matrix_count:
        raise ValueError(f"nm={matrix_count}, but the data has {len(blocks)} blocks separated by '!'")
    # The nodes of every relation belong to the graph.
    return axes, [list(_parse_lines(block, axes, layout)) for block in blocks][index]


def _split_tokens(text: str) -> list[str]:
    if '"' in text or "'" in text:
        return ["".join(groups) for groups in _TOKEN.findall(text)]
    return text.replace(",", " ").split()


def _parse_matrix(tokens: list[str], axes: list[_Axis], index: int, matrix_count: int) -> list[_Triple]:
    rows, columns = axes
    header_size, width = columns.size * columns.is_embedded, columns.size + rows.is_embedded
    size = header_size + rows.size * width
    if len(tokens) != size * matrix_count:
        raise ValueError(f"nr, nc and nm imply {size * matrix_count:,} values, got {len(tokens):,}")
    tokens = tokens[index * size : (index + 1) * size]
    body = np.array(tokens[header_size:], object).reshape(rows.size, width)
    columns.labels = tokens[:header_size] or columns.labels
    rows.labels = body[:, 0].tolist() if rows.is_embedded else rows.labels
    cells = body[:, int(rows.is_embedded) :].astype(np.float64)
    row_indices, column_indices = np.nonzero(cells)
    return list(zip(row_indices.tolist(), column_indices.tolist(), cells[cells != 0].tolist(), strict=True))


def _parse_lines(text: str, axes: list[_Axis], layout: str) -> Iterator[_Triple]:
    for line in text.split("\n"):
        if not (tokens := _split_tokens(line)):
            continue
        try:
            row = axes[0].find_index(tokens[0])
            if layout == "nodelist2":
                yield from ((row, axes[1].find_index(token), 1.0) for token in tokens[1:])
            elif len(tokens) > 3:
                raise ValueError("expected a row, a column and an optional weight")
            elif tokens[1:]:
                yield row, axes[1].find_index(tokens[1]), float(tokens[2]) if tokens[2:] else 1.0
        except ValueError as error:
            raise ValueError(f"{error}, in the line {line.strip()[:80]!r}") from None
