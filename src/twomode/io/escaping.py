"""Escape text that a spreadsheet would run as a formula when it opens a CSV or TSV file, and restore it.

The escape is a leading apostrophe. A formula that already has leading apostrophes gets one more, so
`unescape_formulas(escape_formulas(text))` equals `text` for every string.
"""

import pyarrow as pa
import pyarrow.compute as pc

from twomode.io.arrays import contains_any_byte

# After "+", "-" or "@", a function call needs "(", and a DDE command or external reference needs "|" or "!".
# Spreadsheets may skip leading whitespace, and East Asian locales accept the full-width characters.
_FORMULA_PATTERN = r"[\s\pZ]*([=\x{ff1d}]|[-+@\x{ff0d}\x{ff0b}\x{ff20}](?s:.*)[(|!\x{ff08}])"
_FORMULA_BYTES = b"=(|!\xef"  # every match has one; 0xEF starts a full-width character


def escape_formulas(text: pa.Array) -> pa.Array:
    """Prefix an apostrophe to each formula in an Arrow string array.

    >>> escape_formulas(pa.array(["=1+1", "@SUM(A1)", "@ann", "-5"])).to_pylist()
    ["'=1+1", "'@SUM(A1)", '@ann', '-5']
    """
    if not contains_any_byte(text, _FORMULA_BYTES):
        return text
    is_formula = pc.match_substring_regex(text, f"^'*{_FORMULA_PATTERN}")
    return pc.if_else(is_formula, pc.utf8_replace_slice(text, 0, 0, "'"), text)


def unescape_formulas(column: pa.Array | pa.ChunkedArray) -> pa.Array | pa.ChunkedArray:
    """Invert `escape_formulas`. Call it once on each column of a CSV or TSV file; non-strings are unchanged.

    >>> unescape_formulas(pa.array(["'=1+1", "''=1+1", "'tis"])).to_pylist()
    ['=1+1', "'=1+1", "'tis"]
    """
    if isinstance(column, pa.ChunkedArray):
        return pa.chunked_array(map(unescape_formulas, column.chunks), column.type)
    if isinstance(column, pa.DictionaryArray):
        return pa.DictionaryArray.from_arrays(
            column.indices, unescape_formulas(column.dictionary), safe=False
        )
    if column.type not in (pa.string(), pa.large_string()) or not contains_any_byte(column, b"'"):
        return column
    if not pc.any(pc.starts_with(column, "'")).as_py():
        return column
    is_escaped = pc.match_substring_regex(column, f"^'+{_FORMULA_PATTERN}")
    return pc.if_else(is_escaped, pc.utf8_slice_codeunits(column, 1), column)


def unescape_names(names: list[str]) -> list[str]:
    """Apply `unescape_formulas` to the cells of a header."""
    return list(unescape_formulas(pa.array(names, pa.string())).to_pylist())
