"""Every file format: how to recognize it, and its reader and writer. A new format is one more entry."""

import re
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from typing import BinaryIO

import pyarrow as pa

from twomode.errors import InputError
from twomode.graph import Bipartite
from twomode.io.edges.raw_edges import RawEdges
from twomode.io.input_files import InputFile
from twomode.io.options import ReadOptions
from twomode.io.output_files import PathLike
from twomode.io.readers.delimited import read_text_lists, read_text_table
from twomode.io.table import Table
from twomode.io.writers.delimited import write_delimited
from twomode.io.writers.parquet import write_parquet
lazy from twomode.io.readers.json_lines import read_json_table
lazy from twomode.io.readers.matrix_market import read_matrix_market
lazy from twomode.io.readers.networkx_files import read_gexf, read_gml, read_graphml
lazy from twomode.io.readers.pajek import read_pajek
lazy from twomode.io.readers.parquet import read_parquet_table
lazy from twomode.io.readers.ucinet import read_ucinet
lazy from twomode.io.readers.web_of_science import read_web_of_science
lazy from twomode.io.readers.workbook import read_sheet_lists, read_sheet_table
lazy from twomode.io.writers.json_lines import write_json_lines
lazy from twomode.io.writers.matrix_market import write_matrix_market
lazy from twomode.io.writers.network_xml import write_bipartite_network
lazy from twomode.io.writers.pajek import write_pajek
lazy from twomode.io.writers.workbook import write_workbook

_HEAD_BYTES = 4096
_XML_PROLOG = rb"(?s)\s*(?:<[?!].*?>\s*)*+"


type TableWriter = Callable[[pa.Schema, Iterable[pa.RecordBatch], BinaryIO], None]
type GraphWriter = Callable[[Bipartite, PathLike], None]


@dataclass(frozen=True)
class TableFormat:
    """A format that stores rows and columns, which a layout then converts to edges."""

    name: str
    suffixes: tuple[str, ...]  # the input suffixes that select this format
    signature: bytes | None  # a regular expression for the start of a file whose suffix is unknown
    read: Callable[[InputFile, ReadOptions], Table]
    options: tuple[str, ...] = ()  # the format-specific fields of `ReadOptions` that it accepts
    read_lists: Callable[[InputFile, ReadOptions], pa.ChunkedArray] | None = None  # for `LIST_LAYOUTS`
    writers: Mapping[str, TableWriter] = field(default_factory=dict)  # by output suffix
    is_compressible: bool = False  # whether an output suffix may be followed by .gz or .zst


@dataclass(frozen=True)
class GraphFormat:
    """A format that stores nodes and edges. The fields are as in `TableFormat`."""

    name: str
    suffixes: tuple[str, ...]
    signature: bytes | None
    read: Callable[[InputFile, ReadOptions], RawEdges]
    options: tuple[str, ...] = ()
    write: GraphWriter | None = None  # for the first suffix


def _defer[**Params, Result](
    get_function: Callable[[], Callable[Params, Result]],
) -> Callable[Params, Result]:
    """Wrap a lazily imported function, so that a format's module is imported only when it is used."""
    return lambda *args, **kwargs: get_function()(*args, **kwargs)


_DELIMITED_TEXT = TableFormat(
    "text",
    (),
    None,
    read_text_table,
    read_lists=read_text_lists,
    writers={".csv": partial(write_delimited, sep=","), ".tsv": partial(write_delimited, sep="\t")},
    is_compressible=True,
)
FORMATS: tuple[TableFormat | GraphFormat, ...] = (
    _DELIMITED_TEXT,  # first, because the first output suffix is the default for streams
    TableFormat(
        "Parquet",
        (".parquet", ".pq"),
        rb"PAR1\x15",
        _defer(lambda: read_parquet_table),
        writers={".parquet": write_parquet},
    ),
    TableFormat(
        "JSON",
        (".jsonl", ".ndjson", ".json"),
        rb'\{"',
        _defer(lambda: read_json_table),
        writers={".jsonl": _defer(lambda: write_json_lines)},
        is_compressible=True,
    ),
    TableFormat(
        "workbook",
        (".xlsx", ".xlsm", ".xls", ".ods"),
        rb"PK\x03\x04",
        _defer(lambda: read_sheet_table),
        ("sheet",),
        read_lists=_defer(lambda: read_sheet_lists),
        writers={".xlsx": _defer(lambda: write_workbook)},
    ),
    TableFormat(
        "Web of Science",
        (".ciw", ".isi"),
        rb"\s*(FN .*\s+VR \d|PT [A-Z] *\r?\n[A-Z]{2} )",
        _defer(lambda: read_web_of_science),
    ),
    GraphFormat(
        "Matrix Market",
        (".mtx",),
        rb"(?i)\s*%+ ?MatrixMarket",
        _defer(lambda: read_matrix_market),
        (),
        _defer(lambda: write_matrix_market),
    ),
    GraphFormat(
        "Pajek",
        (".net", ".paj"),
        rb"(?i)(\s*%.*)*+\s*\*(vertices\s+\d|network\s)",
        _defer(lambda: read_pajek),
        ("network", "relation"),
        _defer(lambda: write_pajek),
    ),
    GraphFormat(
        "GraphML",
        (".graphml",),
        _XML_PROLOG + b"<graphml",
        _defer(lambda: read_graphml),
        ("network",),
        _defer(lambda: write_bipartite_network),
    ),
    GraphFormat(
        "GEXF",
        (".gexf",),
        _XML_PROLOG + b"<gexf",
        _defer(lambda: read_gexf),
        (),
        _defer(lambda: write_bipartite_network),
    ),
    GraphFormat("GML", (".gml",), rb"(\s*(#|Creator |Version ).*)*+\s*graph\s*\[", _defer(lambda: read_gml)),
    GraphFormat(
        "UCINET DL",
        (".dl",),
        rb"(?i)\s*dl[\s,]+(n[rcm]?[\s=]+\d|format\s*=)",
        _defer(lambda: read_ucinet),
        ("relation",),
    ),
)

_TABLE_FORMATS = [entry for entry in FORMATS if isinstance(entry, TableFormat)]
FORMAT_OPTIONS = tuple(dict.fromkeys(name for entry in FORMATS for name in entry.options))
TABLE_WRITERS = {suffix: write for entry in _TABLE_FORMATS for suffix, write in entry.writers.items()}
GRAPH_WRITERS = {
    entry.suffixes[0]: entry.write for entry in FORMATS if isinstance(entry, GraphFormat) and entry.write
}
_COMPRESSIBLE_SUFFIXES = [
    suffix for entry in _TABLE_FORMATS if entry.is_compressible for suffix in entry.writers
]
TABLE_SUFFIXES = (
    *TABLE_WRITERS,
    *(suffix + codec for suffix in _COMPRESSIBLE_SUFFIXES for codec in (".gz", ".zst")),
)
GRAPH_SUFFIXES = (*TABLE_SUFFIXES, *GRAPH_WRITERS)


def detect_format(file: InputFile) -> TableFormat | GraphFormat:
    """The format that the suffix names, else the one that the content starts like, else delimited text."""
    for candidate in FORMATS:
        if file.suffix in candidate.suffixes:
            return candidate
    heads = [file.magic]
    with suppress(InputError):  # binary content is not text, and the text reader reports any other cause
        heads.append(next(file.read_blocks(size=_HEAD_BYTES), (1, b""))[1])
    for candidate in FORMATS:
        if candidate.signature and any(re.match(candidate.signature, head) for head in heads):
            return candidate
    return _DELIMITED_TEXT
