"""Read Parquet files on Spark, with the checks and conversions that need every file's own schema."""

from collections.abc import Mapping, Sequence
from urllib.parse import unquote

import pyarrow as pa
lazy import pyarrow.parquet as pq
lazy from pyspark.sql import DataFrame, SparkSession
lazy from pyspark.sql import functions as sf

from twomode.errors import InputError

_TRAILER_BYTES = 8  # the footer's length, then the magic number


class ParquetFiles:
    """The files as one `frame`. Spark takes its columns from one file, and fills in nulls for the others."""

    def __init__(self, spark: SparkSession, paths: Sequence[str]) -> None:
        # Spark rejects a file with a nanosecond timestamp, even an unused one, unless it reads an integer.
        spark.conf.set("spark.sql.legacy.parquet.nanosAsLong", True)
        spark.conf.set("spark.sql.session.timeZone", "UTC")
        frame = spark.read.parquet(*paths)
        self._schemas = {uri: _read_schema(spark, uri) for uri in sorted(frame.inputFiles())}
        self._timestamp_types = {
            field.name: field.type
            for schema in self._schemas.values()
            for field in schema
            if pa.types.is_timestamp(field.type)
        }
        self._nanosecond_names = {
            name for name, dtype in frame.dtypes if dtype == "bigint" and name in self._timestamp_types
        }
        self.frame = self._convert_nanoseconds(frame)

    def get_timezone(self, name: str) -> str | None:
        """Return the time zone that the files record for the column `name`, which Spark ignores."""
        return getattr(self._timestamp_types.get(name), "tz", None)

    def check_columns(self, names: Mapping[str, str], has_default_weight: bool) -> None:
        """Raise InputError unless every file has the columns `names`, whose keys are their roles."""
        for name in self._nanosecond_names & {names["left"], names["right"]}:
            raise InputError(f"The column {name!r} holds nanosecond timestamps, which cannot be ids.")
        columns = {uri: {name.lower() for name in schema.names} for uri, schema in self._schemas.items()}
        for name in (*names.values(), *(["weight"] if has_default_weight else [])):
            incomplete = [uri for uri in columns if name.lower() not in columns[uri]]
            if 0 < len(incomplete) < len(columns):  # a partition column is in no file
                raise InputError(
                    f"{_format_uri(incomplete[0])} has no column {name!r}, which other files have. "
                    f"It has {', '.join(map(repr, self._schemas[incomplete[0]].names))}. Rename them."
                )

    def _convert_nanoseconds(self, frame: DataFrame) -> DataFrame:
        names = frame.columns
        frame = frame.toDF(*(f"c{index}" for index in range(len(names))))
        for index, name in enumerate(names):
            if name in self._nanosecond_names:
                converted = sf.expr(f"timestamp_micros((c{index} - pmod(c{index}, 1000)) DIV 1000)")
                data_type = "timestamp_ltz" if self.get_timezone(name) else "timestamp_ntz"
                frame = frame.withColumn(f"c{index}", converted.cast(data_type))
        return frame.toDF(*names)


def _read_schema(spark: SparkSession, uri: str) -> pa.Schema:
    """Read a file's footer through Hadoop, which has the session's file systems and credentials."""
    path = spark._jvm.org.apache.hadoop.fs.Path(spark._jvm.java.net.URI(uri))
    file_system = path.getFileSystem(spark._jsc.hadoopConfiguration())
    file_size, stream = file_system.getFileStatus(path).getLen(), file_system.open(path)

    def read_tail(size: int) -> bytes:
        size = min(size, file_size)
        stream.seek(file_size - size)
        return bytes(stream.readNBytes(size))

    try:
        footer_size = int.from_bytes(read_tail(_TRAILER_BYTES)[:4], "little")
        return pq.read_schema(pa.BufferReader(read_tail(footer_size + _TRAILER_BYTES)))
    except (pa.ArrowException, OSError) as error:
        raise InputError(f"Cannot read {_format_uri(uri)} as Parquet: {error}") from None
    finally:
        stream.close()


def _format_uri(uri: str) -> str:
    return unquote(uri.removeprefix("file://"))
