"""Write CSV and TSV."""

from collections.abc import Iterable
from itertools import chain
from typing import BinaryIO

import pyarrow as pa
import pyarrow.compute as pc

from twomode.io.arrays import STRING_TYPE, concatenate_strings, contains_any_byte, is_list_type
from twomode.io.escaping import escape_formulas
from twomode.io.writers.lines import format_json_cells, format_lines, format_scalars, is_unquoted_type


def write_delimited(schema: pa.Schema, batches: Iterable[pa.RecordBatch], file: BinaryIO, sep: str) -> None:
    """Write a header and the rows. Formulas are escaped, and a list becomes a JSON array."""
    file.write((sep.join(_format_cells(pa.array(schema.names, STRING_TYPE)).to_pylist()) + "\n").encode())
    terminators = [sep] * (len(schema) - 1) + ["\n"]
    file.writelines(
        format_lines(batches, _format_cells, lambda cells: [*chain(*zip(cells, terminators, strict=True))])
    )


def _format_cells(column: pa.Array) -> pa.Array:
    text = (format_json_cells(column) if is_list_type(column.type) else format_scalars(column)).fill_null("")
    if is_unquoted_type(column.type):
        return text
    text = escape_formulas(text)
    if not contains_any_byte(text, b'"\r\n,;\t|#%:'):
        return text
    # Other separators are quoted too, so that a reader cannot mistake which one is in use.
    needs_quotes = pc.match_substring_regex(text, '["\r\n,;\t|]|^[#%]|::')
    if not pc.any(needs_quotes).as_py():
        return text
    return pc.if_else(
        needs_quotes, concatenate_strings('"', pc.replace_substring(text, '"', '""'), '"'), text
    )
