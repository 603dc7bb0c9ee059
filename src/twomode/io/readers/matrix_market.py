"""Read Matrix Market files with SciPy. Rows are the left side, and columns the right side."""

import io
import json
import re

import numpy as np
lazy import scipy.io
lazy from scipy import sparse

from twomode.display import format_count
from twomode.errors import InputError
from twomode.io.arrays import contains_pattern
from twomode.io.edges.raw_edges import RawEdges
from twomode.io.input_files import InputFile
from twomode.io.metadata import AXIS_NAMES, Metadata
from twomode.io.options import ReadOptions
from twomode.io.readers.graph_file import ParsedSide, build_edges, check_node_count, check_weight_option

_HEADER_PATTERN = re.compile(
    r"\s*%+ ?MatrixMarket([^\n]*)\n((?:[ \t]*(?:%[^\n]*)?\n)*+)([^\n]*)\n", re.IGNORECASE
)
_NUMBER = r"[-+]?(?:\d+(?:\.\d*)?|\.\d+)(?:[eE][-+]?\d+)?"


def read_matrix_market(file: InputFile, options: ReadOptions) -> RawEdges:
    """Ids are the indices from 1, as text, unless the comments list them."""
    check_weight_option(file, options)
    text = file.read_text()
    try:
        if not (header := _HEADER_PATTERN.match(text)):
            raise ValueError("expected a %%MatrixMarket line, then a line of sizes")
        banner, comments, sizes = header.groups()
        matrix = _parse_matrix(file, banner.lower(), sizes, text[header.end() :].encode())
        comment_lines = (match[1] for match in re.finditer("^%(.*)", comments, re.MULTILINE))
        metadata = next(filter(None, map(Metadata.parse, comment_lines)), None)
        sides = [
            ParsedSide(_parse_labels(comments if metadata else "", axis, size), range(1, size + 1), indices)
            for axis, size, indices in zip(AXIS_NAMES, matrix.shape, matrix.coords, strict=True)
        ]
    except (ValueError, OverflowError) as error:
        raise InputError(f"Cannot read {file.name} as Matrix Market: {str(error).rstrip('.')}.") from None
    return build_edges(file, options, sides, np.asarray(matrix.data, np.float64), metadata)


def _parse_matrix(file: InputFile, banner: str, sizes: str, body: bytes) -> sparse.coo_array:
    if "complex" in banner:
        raise ValueError("weights must be real numbers, got the field 'complex'")
    width = 1 if "array" in banner else 2 if "pattern" in banner else 3
    _check_entries(body, width)
    counts = [int(token) for token in sizes.split()]
    check_node_count(file, sum(counts[:2]))
    if len(counts) < 2 or (counts[2] if counts[2:] else counts[0] * counts[1] // 4) > len(body):
        raise ValueError(f"the sizes {sizes.strip()!r} do not match the entries below them")
    if "general" not in banner and counts[0] != counts[1]:
        raise ValueError(f"a matrix that is not 'general' must be square, got the sizes {sizes.strip()!r}")
    if 0 in counts[:2] and not body.strip():
        return sparse.coo_array((counts[0], counts[1]))
    header = f"%%MatrixMarket{banner.replace('integer', 'real')}\n{sizes}\n"  # or 2.5 would be truncated
    try:
        return sparse.coo_array(scipy.io.mmread(io.BytesIO(header.encode() + body), spmatrix=False))
    except ValueError as error:  # its line numbers exclude the comments
        raise ValueError(re.sub(r"Line (\d+)", _format_entry_number, str(error))) from None


def _check_entries(body: bytes, width: int) -> None:
    """SciPy reads `2,5` as 2, and ignores further numbers on a line."""
    fields = {1: [_NUMBER], 2: [r"\d+"] * 2, 3: [r"\d+", r"\d+", _NUMBER]}[width]
    lines = rf"(?:[ \t]*(?:{r'[ \t]+'.join(fields)}[ \t]*)?\n)*"
    if contains_pattern(body, f"^{lines}$"):
        return
    valid = re.match(f"{lines}+".encode(), body)
    if valid and valid.end() < len(body):
        line = body[valid.end() :].partition(b"\n")[0].decode()
        raise ValueError(f"expected {format_count(width, 'number')} on each line, got {line[:80]!r}")


def _format_entry_number(line: re.Match[str]) -> str:
    return f"entry {int(line[1]) - 2:,}" if int(line[1]) > 2 else "header"


def _parse_labels(comments: str, axis: str, size: int) -> list[str | None]:
    quoted_labels = re.findall(f'\n%{axis} (".*")', f"\n{comments}")  # a literal prefix is faster than ^
    labels = json.loads(f"[{','.join(quoted_labels)}]")
    if labels and len(labels) != size:
        raise ValueError(f"its comments name {len(labels):,} {axis}s, but the matrix has {size:,}")
    return list(map(str, labels)) or [None] * size
