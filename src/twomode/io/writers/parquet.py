"""Write Parquet, with page checksums and a checksum of the whole file."""

from collections.abc import Iterable
from typing import BinaryIO

import pyarrow as pa
lazy import pyarrow.parquet as pq

from twomode.io.checksum import ChecksumWriter


def write_parquet(schema: pa.Schema, batches: Iterable[pa.RecordBatch], file: BinaryIO) -> None:
    # Min/max statistics let a reader skip row groups. For text columns they dominate the write time, and
    # only the first column is sorted, so the other text columns have none.
    statistics_columns = [
        field.name for index, field in enumerate(schema) if not index or pa.types.is_primitive(field.type)
    ]
    sink = ChecksumWriter(file)
    # Without Arrow's own schema, ids read back as plain columns and not as categories.
    with pq.ParquetWriter(
        sink, schema, store_schema=False, write_statistics=statistics_columns, write_page_checksum=True
    ) as writer:
        for batch in batches:
            if batch.num_rows:
                writer.write_batch(batch)
        sink.buffer_footer()
    sink.finish()
