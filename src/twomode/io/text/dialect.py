"""Split lines into cells. Arrow parses each regular block of lines, and Python's `csv` the others."""

import importlib.util
import io
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache, partial
from types import ModuleType

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv as arrow_csv

from twomode.errors import InputError
from twomode.io.arrays import STRING_LIST_TYPE, ArrowColumn
from twomode.io.header import Row
from twomode.io.input_files import BLOCK_SIZE, InputFile, normalize_newlines
from twomode.io.text.quoting import (
    ends_inside_quotes,
    has_irregular_quotes,
    normalize_escapes,
    split_leniently,
)
from twomode.runtime import format_option

WHITESPACE_SEPARATOR = " "
COMMENT_PATTERN = re.compile(r"[#%]+(\s|$)")
_EDGE_WEIGHT = re.compile(r"'weight': (?:np\.\w+\()?([^,})]+)")


@dataclass(frozen=True)
class Dialect:
    """How a text file's lines split into cells."""

    sep: str
    first_line: int  # the first line below any leading comments
    quoted: bool
    has_edge_data: bool = False  # whether each line ends in a NetworkX attribute dictionary
    comments: Sequence[str] = ()
    has_backslash_escapes: bool = False  # whether the first lines write a quote in a cell as \"

    def read_blocks(self, file: InputFile, line: int, size: int = BLOCK_SIZE) -> Iterator[tuple[int, bytes]]:
        """`file.read_blocks`, none of which ends inside a quoted cell."""
        predicate = partial(
            ends_inside_quotes, sep=self.sep, has_backslash_escapes=self.has_backslash_escapes
        )
        return file.read_blocks(line, size, predicate if self.quoted else None)

    def parse_rows(self, data: bytes, line: int, source: str) -> Iterator[tuple[int, Row]]:
        """Yield (line number, cells) for each row of a block that starts at `line`."""
        if self.quoted:
            return self._parse_quoted_rows(normalize_escapes(data, self.sep).decode(), line, source)
        sep, max_splits = (
            None if self.sep == WHITESPACE_SEPARATOR else self.sep,
            2 if self.has_edge_data else -1,
        )
        return enumerate(
            (row.split(sep, max_splits) for row in normalize_newlines(data).decode()[:-1].split("\n")), line
        )

    def parse_table_rows(self, data: bytes, line: int, source: str, width: int) -> Iterator[tuple[int, Row]]:
        """`parse_rows` without blank lines and comments. A row that lacks `width` cells is an error."""
        for line_number, row in self.parse_rows(data, line, source):
            if len(row) != width or self.sep == WHITESPACE_SEPARATOR:
                if (
                    not "".join(row).strip()
                    or COMMENT_PATTERN.match(row[0])
                    or (len(row) == 1 and row[0][0] in "#%")
                ):
                    continue
                if len(row) < width or "".join(row[width:]).strip():
                    raise InputError(
                        f"{source}, line {line_number:,}: expected {width} fields but found {len(row)}: "
                        f"{self.sep.join(row)[:200]!r}. Correct the line, quoting any value that contains "
                        f"the separator; or check {format_option('sep')}, {format_option('decimal')} and "
                        f"{format_option('skip')}. For rows of varying length, pass "
                        f"{format_option('layout', 'baskets')} or {format_option('layout', 'adjacency')}."
                    )
            yield line_number, self.extract_edge_weight(row)

    def extract_edge_weight(self, row: Row) -> Row:
        """Replace a NetworkX attribute dictionary with its weight, which defaults to 1."""
        if not self.has_edge_data or len(row) != 3:
            return row
        match = _EDGE_WEIGHT.search(row[2])
        return [*row[:2], match[1] if match else "1" if row[2].lstrip().startswith("{") else row[2]]

    def parse_columns(
        self, data: bytes, line: int, source: str, width: int, types: Mapping[int, pa.DataType]
    ) -> list[ArrowColumn]:
        """Parse the columns that `types` lists by index. If a cell does not fit its type, all are text."""
        text_types = dict.fromkeys(types, pa.string())
        for attempt in [] if self.has_edge_data else [types] if types == text_types else [types, text_types]:
            if columns := self._parse_with_arrow(data, width, attempt):
                return columns
        rows = [row for _, row in self.parse_table_rows(data, line, source, width)]
        return [pa.array([row[index] for row in rows], pa.string()) for index in types]

    def parse_lists(self, data: bytes, line: int, source: str) -> pa.LargeListArray:
        """`rows` as Arrow lists, whatever their lengths."""
        if self.has_edge_data or (self.quoted and (b'"' in data or self.sep == WHITESPACE_SEPARATOR)):
            return pa.array([row for _, row in self.parse_rows(data, line, source)], STRING_LIST_TYPE)
        lines = pc.split_pattern(pa.array([normalize_newlines(data)], pa.large_string()), "\n").flatten()
        if self.sep == WHITESPACE_SEPARATOR:
            return pc.utf8_split_whitespace(pc.utf8_trim_whitespace(lines)).cast(STRING_LIST_TYPE)
        return pc.split_pattern(lines, self.sep).cast(STRING_LIST_TYPE)

    def _parse_quoted_rows(self, text: str, first_line: int, source: str) -> Iterator[tuple[int, Row]]:
        if (
            self.sep != WHITESPACE_SEPARATOR and '" ' in text
        ):  # strict parsing rejects a space after a closing quote
            closing_quote = rf'((?:^|(?<=[{re.escape(self.sep)}\r\n])) *"(?:[^"]|"")*+") *'
            text = re.sub(closing_quote + rf"(?=[{re.escape(self.sep)}\r\n])", r"\1", text)
        csv = _load_csv_module()
        lines = io.StringIO(text, newline="").readlines()
        index = 0
        while index < len(lines):
            start = index
            remaining = map(lines.__getitem__, range(start, len(lines)))
            reader = csv.reader(remaining, delimiter=self.sep, skipinitialspace=True, strict=True)
            try:
                for row in reader:
                    end = start + reader.line_num
                    if end > index + 1 and self._are_separate_rows(lines[index:end], len(row)):
                        break
                    yield first_line + index, row
                    index = end
                else:
                    return
            except csv.Error:
                spans_lines = start + reader.line_num > index + 1 or lines[index].count('"') % 2
                is_ambiguous = self.sep != "\t" and (spans_lines or self.sep == WHITESPACE_SEPARATOR)
                if is_ambiguous or '\\"' in lines[index]:
                    raise InputError(
                        f"{source}, line {first_line + index:,}: a quote opens a cell and does not close it: "
                        f"{lines[index].rstrip()[:80]!r}. Quote the cell, and double the quotes inside."
                    ) from None
            yield first_line + index, split_leniently(lines[index].rstrip("\r\n"), self.sep)
            index += 1

    def _are_separate_rows(self, lines: Sequence[str], width: int) -> bool:
        """Whether the lines of one quoted record are complete rows of a TSV file that does not quote."""
        rows = (line.split("\t") for line in lines)
        return (
            self.sep == "\t"
            and width > 1
            and lines[0].count('"') == 1
            and all(len(row) == width and row[0].strip('" ') and row[1].strip() for row in rows)
        )

    def _parse_with_arrow(
        self, data: bytes, width: int, types: Mapping[int, pa.DataType]
    ) -> list[ArrowColumn] | None:
        """Return the columns, or None unless every row is regular and has `width` cells."""
        sep = self.sep
        if sep == WHITESPACE_SEPARATOR:
            if b"#" in data or b"%" in data:
                return None
            data = (
                data if self.quoted else normalize_newlines(data).replace(b"\t", b" ").replace(b" \n", b"\n")
            )
        if len(sep.encode()) > 1:
            data, sep = data.replace(sep.encode(), b"\x1f"), "\x1f"
        has_quotes = self.quoted and b'"' in data
        if has_quotes and has_irregular_quotes(data := normalize_escapes(data, sep), sep):
            return None
        names = [str(index) for index in range(width)]
        selected = {
            name: types.get(index, pa.string())
            for index, name in enumerate(names)
            if sep == WHITESPACE_SEPARATOR or index in types
        }
        try:
            table = arrow_csv.read_csv(
                pa.BufferReader(data),
                arrow_csv.ReadOptions(use_threads=False, block_size=len(data) + 1, column_names=names),
                arrow_csv.ParseOptions(delimiter=sep, quote_char='"' if has_quotes else False),
                arrow_csv.ConvertOptions(
                    check_utf8=False, column_types=selected, null_values=[""], include_columns=list(selected)
                ),
            )
        except pa.ArrowInvalid:
            return None
        if sep == WHITESPACE_SEPARATOR and any(
            pc.min(pc.binary_length(column)).as_py() == 0 for column in table.columns
        ):
            return None
        return [table[names[index]] for index in types]


@cache
def _load_csv_module() -> ModuleType:
    """A private instance of the parser behind `csv`, so that the caller's `field_size_limit` is unchanged."""
    spec = importlib.util.find_spec("_csv")
    assert spec is not None and spec.loader is not None
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    module.field_size_limit(2**31 - 1)
    return module
