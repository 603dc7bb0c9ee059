"""Detect a text file's dialect from its first lines: the separator, the quoting, comments and a title."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import islice

from twomode.errors import InputError
from twomode.io.header import SAMPLE_ROWS, is_number
from twomode.io.input_files import InputFile, normalize_newlines
from twomode.io.options import LIST_LAYOUTS, ReadOptions
from twomode.io.text.dialect import COMMENT_PATTERN, WHITESPACE_SEPARATOR, Dialect
from twomode.runtime import emit_warning, format_option

SAMPLE_SIZE = 1 << 16

_SEPARATORS = ("\t", "::", ";", ",", "|")
_SEPARATOR_ALIASES = {
    "tab": "\t",
    "\\t": "\t",
    "space": WHITESPACE_SEPARATOR,
    "comma": ",",
    "semicolon": ";",
    "pipe": "|",
}
_MAX_TITLE_LINES = 3
_QUOTED_CELL = re.compile(r'(?<![^\n\t:;,| ])"(?:\\"(?![,;|\t\n]|$)|""|[^"])*+"(?![^\n\t:;,| ])')
_BACKSLASH_ESCAPE = re.compile(r'\\"\w')  # in standard CSV, no letter follows a closing quote
_SEPARATING_COMMA = re.compile(r"\D,\S|,[^\d ]")  # unlike those of 7,5 and Li, Ann
_EDGE_DATA = re.compile(r"\{('.*)?\}\s*")  # the attribute dictionary of a NetworkX edge list
_R_HEADER = re.compile(r'"[^"]*"( "[^"]*")+')  # as write.table saves it by default
_SPACE_QUOTED_CELL = re.compile(r'^"| "[^"]*"( |$)')
_WEB_OF_SCIENCE_HEADER = re.compile(r"PT(\t[A-Z][A-Z0-9])+\t?")  # this format never quotes


def find_dialect(file: InputFile, options: ReadOptions) -> Dialect:
    """Return the dialect of the lines below `options.skip`, with `options.sep` if it is given."""
    first_line = (options.skip or 0) + 1
    lines = (
        normalize_newlines(next(file.read_blocks(first_line, SAMPLE_SIZE), (0, b""))[1]).decode().split("\n")
    )
    sep = _SEPARATOR_ALIASES.get(options.sep or "", options.sep)
    if directive := re.fullmatch(r'"?sep=(.)"?', lines[0]):  # written for Excel
        sep, first_line, lines = sep or directive[1], first_line + 1, lines[1:]
    if sep and set(sep) & set('"\r\n\0'):
        raise InputError(f"{format_option('sep')} cannot contain a quote, a line break or NUL, got {sep!r}.")
    if options.layout in LIST_LAYOUTS and options.skip is None and options.header is not False:
        title_count = _count_title_lines(lines, sep, file, options)
        if title_count:
            emit_warning(
                f"Skipped the title {lines[0]!r} of {file.name}. If it is data, pass "
                f"{format_option('skip', 0)}."
            )
        first_line, lines = first_line + title_count, lines[title_count:]
    body = _select_body(lines)
    edge_data_sep = _find_edge_data_separator(body, [sep] if sep else [WHITESPACE_SEPARATOR, *_SEPARATORS])
    sep = edge_data_sep or sep or _detect_separator(body, file, options.layout)
    leading_lines = lines[: _count_comment_lines(lines, body, sep, options)]
    first_line += len(leading_lines)
    comments = [line for line in leading_lines if line.strip()]
    is_quoted = not edge_data_sep and _is_quoted(body, sep)
    has_backslash_escapes = any(map(_BACKSLASH_ESCAPE.search, body))
    return Dialect(sep, first_line, is_quoted, bool(edge_data_sep), comments, has_backslash_escapes)


def split_line(line: str, sep: str) -> list[str]:
    """Return the stripped cells of `line`, without regard to quotes."""
    return [cell.strip() for cell in line.split(None if sep == WHITESPACE_SEPARATOR else sep)]


def _select_body(lines: Sequence[str]) -> list[str]:
    uncommented = (line for line in lines if line.strip() and line[0] not in "#%")
    return list(islice(uncommented, SAMPLE_ROWS)) or list(filter(None, lines))[:SAMPLE_ROWS]


def _is_quoted(body: Sequence[str], sep: str) -> bool:
    if sep == WHITESPACE_SEPARATOR:
        return any(map(_SPACE_QUOTED_CELL.search, body))
    return len(sep.encode()) == 1 and not (body and _WEB_OF_SCIENCE_HEADER.fullmatch(body[0]))


def _find_edge_data_separator(body: Sequence[str], separators: Sequence[str]) -> str | None:
    for sep in separators if body else ():
        rows = (line.split(sep, 2) for line in body)
        if all(len(row) == 3 and _EDGE_DATA.fullmatch(row[2]) for row in rows):
            return sep
    return None


def _count_comment_lines(lines: Sequence[str], body: Sequence[str], sep: str, options: ReadOptions) -> int:
    """Return the number of leading lines that are blank or comments."""
    for index, line in enumerate(lines):
        if line.strip() and (line[0] not in "#%" or _is_row(line, body, sep, options)):
            return index
    return len(lines)


def _is_row(line: str, body: Sequence[str], sep: str, options: ReadOptions) -> bool:
    """Return whether a line that starts with # or % belongs to the table, as `#rust,ann` does."""
    usual_width = Counter(_count_cells(body, sep)).most_common(1)[0][0]
    if options.layout not in LIST_LAYOUTS and _count_cells([line], sep) != [usual_width]:
        return False
    if not COMMENT_PATTERN.match(line):
        return True
    # `# of Kids,ava` needs evidence: it is a requested header, or shares an id with another row.
    cells = split_line(line, sep)
    if sep == WHITESPACE_SEPARATOR or len(cells) < 2:
        return False
    other_cells = {cell for other in body if other != line for cell in split_line(other, sep)}
    shared_ids = [cell for cell in cells[:2] if cell in other_cells and cell and not is_number(cell)]
    return cells[0] in options.named_columns or bool(shared_ids)


def _count_title_lines(lines: Sequence[str], sep: str | None, file: InputFile, options: ReadOptions) -> int:
    """Return the number of title lines above baskets or adjacency lists, whose rows may have any length."""
    is_blank = [not line.strip(",;\t ") for line in lines]
    while is_blank and is_blank[-1]:
        is_blank.pop()
    if len(is_blank) < 2 or is_blank[0] or lines[0][0] in "#%":
        return 0
    count = is_blank.index(True) if True in is_blank else 0
    has_gap = 0 < count <= _MAX_TITLE_LINES and is_blank[count:] == sorted(is_blank[count:], reverse=True)
    count = count if has_gap else 1
    titles, body = [line.strip(',;\t "') for line in lines[:count]], _select_body(lines[count:])
    sep = sep or _detect_separator(body, file, options.layout)
    cells = {cell.strip('"') for line in body for cell in split_line(line, sep)} - {""}
    if len(body) < 2 or cells.intersection(titles) or not all(" " in title for title in titles):
        return 0
    if all(map(is_number, cells)) and not any(is_number(title.split()[0]) for title in titles):
        return count
    if sep == WHITESPACE_SEPARATOR or any(
        sep in title.replace(", ", " ") or cells.intersection(split_line(title, sep)) for title in titles
    ):
        return 0
    # Without a blank line below it, a title differs from a basket of one item only in its length.
    is_longest = len(titles[0].split()) > 1 + max((len(cell.split()) for cell in cells), default=0)
    return count if has_gap or is_longest else 0


def _mask_quoted_cells(lines: Sequence[str]) -> list[str]:
    """Return one line for each row, with a placeholder for each quoted cell, which may span lines."""
    return _QUOTED_CELL.sub("x", "\n".join(lines)).split("\n") if lines else []


def _count_cells(lines: Sequence[str], sep: str) -> list[int]:
    return [
        len(line.split(None if sep == WHITESPACE_SEPARATOR else sep)) for line in _mask_quoted_cells(lines)
    ]


def _detect_separator(lines: Sequence[str], file: InputFile, layout: str) -> str:
    """Return the common separator that splits `lines` most evenly."""
    if lines and _R_HEADER.fullmatch(lines[0]):
        return WHITESPACE_SEPARATOR
    lines, is_ragged = _mask_quoted_cells(lines), layout in LIST_LAYOUTS

    def score_separator(sep: str) -> tuple[int, int]:
        widths = Counter(width for width in _count_cells(lines, sep) if width > 1)
        return widths.total(), 0 if is_ragged else max(widths.values(), default=0)

    sample = "".join(lines)
    scores = {sep: score_separator(sep) for sep in _SEPARATORS if sep in sample} or {",": (0, 0)}
    best_sep = max(scores, key=scores.__getitem__)
    if best_sep == ";" and scores.get(",") == scores[";"] and any(map(_SEPARATING_COMMA.search, lines)):
        best_sep = ","
    if scores[best_sep][0] >= max(1, 0 if is_ragged else len(lines) / 3):
        return best_sep
    # In a .csv, or in baskets, a space is more likely part of a name.
    if file.suffix in (".csv", ".tsv") or layout == "baskets":
        return (
            WHITESPACE_SEPARATOR if all(is_number(cell) for line in lines for cell in line.split()) else ","
        )
    return WHITESPACE_SEPARATOR
