"""Write JSON Lines."""

import json
from collections.abc import Iterable
from itertools import chain
from typing import BinaryIO

import pyarrow as pa

from twomode.io.writers.lines import format_json_cells, format_lines


def write_json_lines(schema: pa.Schema, batches: Iterable[pa.RecordBatch], file: BinaryIO) -> None:
    """Write one object for each row."""
    keys = [json.dumps(name, ensure_ascii=False) for name in schema.names]
    prefixes = [f"{',' if index else '{'}{key}:" for index, key in enumerate(keys)]
    file.writelines(
        format_lines(
            batches, format_json_cells, lambda cells: [*chain(*zip(prefixes, cells, strict=True)), "}\n"]
        )
    )
