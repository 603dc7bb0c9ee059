"""Double quotes in delimited text: where a quoted cell ends, and how quotes inside it are escaped."""

import re

from twomode.io.arrays import contains_pattern

# Where more lines have quotes, selecting them takes longer than searching all lines.
_PROBE_LINE_COUNT, _MIN_BYTES_PER_QUOTED_LINE = 100, 1000
_MAX_INDENT = 64  # spaces between a separator and an opening quote


def ends_inside_quotes(data: bytes, sep: str, has_backslash_escapes: bool) -> bool:
    """Return whether `data`, which starts at the start of a row, ends inside a quoted cell.

    A lone quote at the start of a cell toggles the state. Any other lone quote closes a cell or is literal,
    as in `12" pipe`; the state after it is "outside" either way, so the backward scan stops there.
    """
    if has_backslash_escapes:
        data = data.replace(b'\\"', b"\\")
    delimiters = (sep.encode(), b"\n", b"\r")
    padding = b"" if sep == " " else b" "
    is_inside, index = False, len(data)
    while (index := data.rfind(b'"', 0, index)) >= 0:
        prefix = data[max(index - _MAX_INDENT, 0) : index]
        if prefix.endswith(b'"'):
            data = data[: index + 1].replace(b'""', b"")
            index = len(data)
        elif not (prefix := prefix.rstrip(padding)) or prefix.endswith(delimiters):
            is_inside = not is_inside
        else:
            break
    return is_inside


def normalize_escapes(data: bytes, sep: str) -> bytes:
    r"""Rewrite the `\"` of R and Spark as `""`, unless `data` is valid CSV as it is, as `"C:\tmp\"` is."""
    if b"\\" not in data or b'\\"' not in data:
        return data
    delimiters = rf"\x{ord(sep):02x}\r\n"

    def is_valid(quoted_content: str) -> bool:
        cell = rf'( *"({quoted_content})*" *|[^"{delimiters}]*)'
        return contains_pattern(data, rf"^({cell}[{delimiters}])*$")

    if not is_valid('[^"]|""') and is_valid(r'[^"\\]|\\+[^\\]'):
        return data.replace(b'\\"', b'""')
    return data


def has_irregular_quotes(data: bytes, sep: str) -> bool:
    """Return whether a quoted cell has spaces before it or text after it, or spans lines.

    Arrow would change such a value, or merge the rows below a quote that never closes.
    """
    delimiter = f"\\x{ord(sep):02x}"
    opened, bare = r'"([^"\r\n]|"")*', rf'[^"{delimiter}\r\n][^{delimiter}\r\n]*'
    pattern = rf'(^|[\r\n])(({opened}"|{bare})?{delimiter})*( +"|{opened}("[^{delimiter}"\r\n]|[\r\n]))'
    return contains_pattern(_select_quoted_lines(data), pattern)


def split_leniently(line: str, sep: str) -> list[str]:
    """Split one line. Quotes that enclose a whole cell are removed; others stay, as in `"Heroes" (1977)`."""
    delimiter = re.escape(sep)
    pattern = rf'(?: *"((?:[^"]|"")*+)" *|([^{delimiter}]*)){delimiter}'
    return [quoted.replace('""', '"') or bare for quoted, bare in re.findall(pattern, line + sep)]


def _select_quoted_lines(data: bytes) -> bytes:
    """Return the lines that contain a quote, or all of `data` if quotes are frequent."""
    lines, stop = list[bytes](), 0
    while (index := data.find(b'"', stop)) >= 0:
        if len(lines) > _PROBE_LINE_COUNT + index // _MIN_BYTES_PER_QUOTED_LINE:
            return data
        start, stop = data.rfind(b"\n", 0, index) + 1, data.find(b"\n", index) + 1 or len(data)
        lines.append(data[start:stop])
    return b"".join(lines)
