"""The implementation of `twomode project --spark`: from Parquet or CSV files to a Parquet directory."""

import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

lazy from pyspark.sql import DataFrame, SparkSession

from twomode.display import format_count
from twomode.errors import InputError
from twomode.io import InputFile, ReadOptions, Table, expand_glob, find_dialect, read_text_table
from twomode.projection import ProjectionOptions
from twomode.runtime import emit_warning
from twomode.spark.graph import SparkGraph
from twomode.spark.parquet_files import ParquetFiles
from twomode.spark.projection import build_projection
from twomode.spark.session import open_session
from twomode.spark.sizing import DEFAULT_TASK_MEMORY, check_sizing
from twomode.spark.times import TIME_STEP_NAMES, TimeStep

_TIME_KEYWORDS = ("time", "time_format", "dayfirst", "timezone")
_TABLE_KEYWORDS = ("left", "right", "weight", "sep", "header", "decimal", "missing", *_TIME_KEYWORDS)
_GRAPH_KEYWORDS = ("duplicates", "drop_negative")
_SUPPORTED_VALUES = {("layout", "edges"), ("encoding", "utf-8"), ("explode", "false")}
_URL = re.compile(r"[A-Za-z][\w+.-]+:/")
_OTHER_FORMATS = (".json", ".jsonl", ".ndjson", ".xlsx", ".xlsm", ".xls", ".ods", ".net", ".paj", ".orc")
_SAMPLE_LINES = 500


def project_files(
    master: str,
    files: Sequence[str],
    output: str | None,
    onto: str,
    options: ProjectionOptions,
    *,
    reading: Mapping[str, Any] | None = None,
    steps: Sequence[TimeStep] = (),
    nodes: Sequence[str] | None = None,
    blocks: int | None = None,
    memory: int = DEFAULT_TASK_MEMORY,
) -> str:
    """Project files on Spark into a new directory of Parquet files, for `twomode project --spark`.

    Parameters
    ----------
    master : str
        The Spark master, such as `local[4]`.
    files : sequence of str
        Parquet or CSV files, globs or directories. A path without a scheme, such as s3a://, is local.
    output : str
        The directory to create.
    options : ProjectionOptions
        The result of `parse_options`.
    reading : mapping, optional
        Keywords of `tm.read`.
    steps : sequence of (str, value)
        "since", "until" or "half_life", each with its value. They apply in order.
    onto, nodes, blocks, memory
        As in `project`.

    Returns
    -------
    str
        A one-line summary of the rows read and the edges written.

    Raises
    ------
    InputError
        If an input is missing or invalid, or `output` exists.

    Examples
    --------
    >>> from twomode.projection import parse_options
    >>> project_files("local[4]", ["sales.csv"], "out", "product", parse_options("lift"))  # doctest: +SKIP
    """
    keywords = dict(reading or {})
    unknown = keywords.keys() - {*_TABLE_KEYWORDS, *_GRAPH_KEYWORDS}
    for name in sorted(unknown | {name for name, _ in steps if name not in TIME_STEP_NAMES}):
        if (name, str(keywords.get(name)).lower()) not in _SUPPORTED_VALUES:
            raise InputError(
                f"--{name.replace('_', '-')} cannot be combined with --spark, which reads a table of "
                "edges in Parquet or UTF-8 CSV. Remove it, or prepare the table first."
            )
    read_options = ReadOptions(**{name: keywords[name] for name in _TABLE_KEYWORDS if name in keywords})
    check_sizing(blocks, memory)
    paths = [path for pattern in files for path in _resolve_input_paths(pattern)]
    target = _resolve_output_path(output)

    with open_session(master) as spark:
        directory = _OutputDirectory(spark, target, paths)
        graph_keywords = {name: keywords[name] for name in _GRAPH_KEYWORDS if name in keywords}
        graph = _read_graph(spark, paths, read_options, time_steps=steps, **graph_keywords)
        side, sources = graph.resolve_side(onto), None
        if not graph.statistics.valid_row_count:
            raise InputError(f"{files[0]} has no rows with two ids.")
        if nodes is not None:
            strings = spark.createDataFrame([(node,) for node in nodes], "id string")
            sources = graph.validate_ids(side, strings.select(strings["id"].cast(graph.id_type(side))), "id")
        directory.write(build_projection(graph, side, options, sources, blocks, memory))
        n_edges = spark.read.parquet(_escape_glob(target)).count()
    row_count = graph.statistics.n_rows
    return f"Read {format_count(row_count, 'row')}. Wrote {format_count(n_edges, 'edge')} to {output}."


def _resolve_input_paths(pattern: str) -> list[str]:
    if _URL.match(pattern):
        return [pattern]
    paths = expand_glob(pattern)
    if not paths or not all(path.is_file() or path.is_dir() for path in paths) or pattern == "-":
        raise InputError(f"There is no file or directory {pattern}. Spark cannot read a pipe either.")
    for path in paths:
        if path.name.startswith(("_", ".")) and path.is_file() and path.stat().st_size:
            raise InputError(f"Spark would skip {path}, for the first character of its name. Rename it.")
    return [_escape_glob(f"file://{os.path.abspath(path)}") for path in paths]  # noqa: PTH100 (keep symlinks)


def _escape_glob(path: str) -> str:
    """Escape `path` so that Spark does not expand it as a glob."""
    return re.sub(r"[\\{}\[\]*?]", r"\\\g<0>", path)


def _resolve_output_path(output: str | None) -> str:
    if output is None or output == "-":
        raise InputError("--spark writes a directory of Parquet files. Name a new one with -o.")
    if Path(output).suffix.lower() in (".csv", ".tsv", ".gz", ".zst", ".graphml", ".gexf", *_OTHER_FORMATS):
        raise InputError(
            f"--spark writes only Parquet, so it cannot write {output}. End the name with .parquet."
        )
    return output if _URL.match(output) else f"file://{Path(output).expanduser().resolve()}"


class _OutputDirectory:
    """A new directory on any file system that Spark supports. An existing path is never overwritten."""

    def __init__(self, spark: SparkSession, target: str, inputs: Sequence[str]) -> None:
        self._target, self._path = target, spark._jvm.org.apache.hadoop.fs.Path(target)
        self._file_system = self._path.getFileSystem(spark._jsc.hadoopConfiguration())
        display_path = target.removeprefix("file://")
        if self._file_system.exists(self._path):
            raise InputError(
                f"{display_path} exists, and --spark replaces nothing. Remove it, or choose another name."
            )
        if any(_escape_glob(target).startswith(path.rstrip("/") + "/") for path in inputs):
            raise InputError(
                f"{display_path} is inside an input directory, and would become input. Choose another path."
            )

    def write(self, frame: DataFrame) -> None:
        try:
            frame.write.mode("errorifexists").parquet(self._target)
        except Exception as error:
            # Spark deletes its files but not the directory, which would block the next attempt.
            is_leftover = "PATH_ALREADY_EXISTS" not in str(error) and self._file_system.exists(self._path)
            if is_leftover and not len(self._file_system.listStatus(self._path)):
                self._file_system.delete(self._path, False)
            raise


def _read_graph(spark: SparkSession, paths: list[str], options: ReadOptions, **keywords: Any) -> SparkGraph:
    """Return the files as one graph. `keywords` are those of `SparkGraph`."""
    file_names = spark.read.format("binaryFile").load(paths).inputFiles()
    suffixes = {InputFile(name, b"").suffix for name in file_names}
    if suffixes and suffixes <= {".parquet", ".pq"}:
        files = ParquetFiles(spark, paths)
        graph = SparkGraph(files.frame, options, **keywords)
        files.check_columns(graph.names, has_default_weight=options.weight is None)
        if options.time is not None and options.timezone is None:
            graph.options = replace(options, timezone=files.get_timezone(graph.names["moment"]))
        return graph
    if suffixes & {".parquet", ".pq", *_OTHER_FORMATS}:
        raise InputError(
            f"--spark reads either Parquet or CSV, but the input has {', '.join(sorted(suffixes))}."
        )
    table = _sample_text_table(spark, paths[0], min(suffixes, default=""), options)
    # Spark notices a line of the wrong length only if it parses every column.
    spark.conf.set("spark.sql.csv.parser.columnPruning.enabled", False)
    frame = spark.read.csv(
        paths,
        sep=table.sep,
        header=table.has_header,
        escape='"',
        mode="FAILFAST",
        enforceSchema=False,  # a file with other columns is an error
        ignoreLeadingWhiteSpace=True,
    )
    return SparkGraph(frame.toDF(*table.columns), options, table=table, **keywords)


def _sample_text_table(spark: SparkSession, path: str, suffix: str, options: ReadOptions) -> Table:
    """Detect the separator and the header as `tm.read` does."""
    name = re.sub(r"\\(.)", r"\1", path.removeprefix("file://"))
    lines = [row.value for row in spark.read.text(path).take(_SAMPLE_LINES) if row.value.strip()]
    head = InputFile(name if InputFile(name, b"").suffix else f"{name}/*{suffix}", "\n".join(lines).encode())
    table = read_text_table(head, options)
    _, first_row = next(find_dialect(head, options).parse_rows(next(head.read_blocks())[1], 1, name))
    if [cell.strip() for cell in first_row] != (table.columns if table.has_header else table.sample[0]):
        raise InputError(
            f"{name} has a title or comments above its table, which Spark cannot skip. Remove them."
        )
    if table.is_header_inferred:
        emit_warning(
            f"Took {', '.join(table.columns)!r} as the header of {name}. If it is data, add --no-header."
        )
    return table
