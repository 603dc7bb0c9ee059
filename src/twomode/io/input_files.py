"""Resolve paths, globs and streams to input files, and read their bytes and text."""

import codecs
import glob
import io
import os
import sys
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import islice
from pathlib import Path

import numpy as np
import pyarrow as pa

from twomode.errors import InputError
from twomode.io.database import DatabaseRows
from twomode.io.output_files import PathLike
from twomode.io.partitions import list_dataset_files
from twomode.runtime import format_option, suggest_matches
lazy from twomode.io.archives import extract_single_member

BLOCK_SIZE = 1 << 20

_MIN_BLOCK_SIZE, _MIN_BLOCK_COUNT = 1 << 18, 4
_CODECS_BY_MAGIC = {b"\x1f\x8b": "gzip", b"\x28\xb5\x2f\xfd": "zstd"}
_ZIP_MAGIC = (b"PK\x03\x04", b"PK\x05\x06")
_MAX_LINES_PER_CELL = 100_000
_HEADER_SIZE = 1 << 14  # bytes that hold most headers


def expand_glob(pattern: PathLike) -> list[Path]:
    """Return the path `pattern` if it exists, or else the sorted paths that match it as a glob."""
    if str(pattern) == "-":
        return [Path("/dev/stdin")]
    text = os.path.expanduser(pattern)  # noqa: PTH111 (Path's raises on an unknown user)
    exists = os.path.exists(text)  # noqa: PTH110 (Path's raises on a name that is too long)
    return sorted(map(Path, [text] if exists else glob.glob(text, recursive=True)))  # noqa: PTH207


def list_input_files(pattern: PathLike) -> list[Path]:
    """`expand_glob`, with the directory of each Parquet dataset replaced by its files."""
    matches = expand_glob(pattern)
    return list(dict.fromkeys(path for match in matches for path in list_dataset_files(match) or [match]))


@dataclass(frozen=True)
class InputFile:
    """An input that can be read repeatedly: a path, or the buffered content of a stream."""

    name: str
    content: Path | bytes
    encoding: str = "utf-8"
    origin: Path | None = None  # the file on disk from which buffered content was read

    @property
    def suffix(self) -> str:
        """The lowercase extension, ignoring .gz and .zst."""
        return Path(self.name.lower().removesuffix(".gz").removesuffix(".zst")).suffix

    def open_raw(self) -> pa.NativeFile:
        """Open the content without decompressing it."""
        if isinstance(self.content, bytes):
            return pa.BufferReader(self.content)
        return pa.OSFile(os.fsencode(self.content))  # a name need not be UTF-8

    @cached_property
    def magic(self) -> bytes:
        """The first bytes, which identify the format of a file without an extension, such as a pipe."""
        with self.open_raw() as stream:
            return bytes(stream.read(16))

    @property
    def block_size(self) -> int:
        """The bytes to parse in one task. A small file has smaller blocks, to use several threads."""
        with self.open_raw() as stream:
            return int(min(max(stream.size() // _MIN_BLOCK_COUNT, _MIN_BLOCK_SIZE), BLOCK_SIZE))

    def read_bytes(self) -> bytes:
        """Return the whole content, decompressed but not transcoded."""
        try:
            with self._open_decompressed() as stream:
                return bytes(stream.read())
        except OSError as error:
            raise InputError(f"Cannot read {self.name}: {error}.") from None

    def read_text(self) -> str:
        """Return the whole content as text, with LF line endings."""
        return normalize_newlines(b"".join(data for _, data in self.read_blocks())).decode()

    def _open_decompressed(self) -> pa.NativeFile:
        matches = (codec for magic, codec in _CODECS_BY_MAGIC.items() if self.magic.startswith(magic))
        return pa.input_stream(self.open_raw(), next(matches, None))

    def read_blocks(
        self,
        first_line: int = 1,
        size: int = BLOCK_SIZE,
        ends_inside_quotes: Callable[[bytes], bool] | None = None,
    ) -> Iterator[tuple[int, bytes]]:
        """Yield (line number, UTF-8 bytes) for blocks of whole lines, starting at `first_line`.

        A block for which `ends_inside_quotes` is true is extended to the end of its last row.
        """
        line = 1
        try:
            utf8 = pa.transcoding_input_stream(self._open_decompressed(), self.encoding, "utf-8")
            with io.BufferedReader(utf8) as stream:
                while data := stream.read(size) + stream.readline():
                    if line == 1 and (data := data.removeprefix(codecs.BOM_UTF8))[:8].count(0) > 1:
                        raise UnicodeError  # UTF-16 can pass for UTF-8
                    if line < first_line:
                        skipped = _read_first_lines(data, first_line - line)
                        data, line = data[sum(map(len, skipped)) :], line + len(skipped)
                        if line == first_line and len(data) < size:
                            data += stream.read(size - len(data)) + stream.readline()
                    if ends_inside_quotes and ends_inside_quotes(data):
                        data += _read_rest_of_row(stream, ends_inside_quotes)
                    if not data.isascii():
                        data.decode()  # validates the encoding
                    if data:
                        yield line, data if data.endswith((b"\n", b"\r")) else data + b"\n"
                    line += _count_lines(data)
        except UnicodeError as error:
            if isinstance(error, UnicodeDecodeError):
                line += _count_lines(error.object[: error.start])
            raise InputError(
                f"{self.name}, line {line:,}: the text is not valid {self.encoding}. Set the "
                f"{format_option('encoding')} option; Excel on Windows saves cp1252 or utf-16."
            ) from None
        except OSError as error:
            raise InputError(f"Cannot read {self.name}: {error}.") from None


def get_source_paths(sources: Iterable[object]) -> tuple[Path, ...]:
    """Return the paths of the `sources` that are files on disk, which writers must not replace."""
    paths = (
        source.database.path if isinstance(source, DatabaseRows) else source.origin or source.content
        for source in sources
        if isinstance(source, InputFile | DatabaseRows)
    )
    return tuple(path.resolve() for path in paths if isinstance(path, Path))


def normalize_newlines(data: bytes) -> bytes:
    """Convert CRLF and CR line endings to LF."""
    return data.replace(b"\r\n", b"\n").replace(b"\r", b"\n") if b"\r" in data else data


def _count_lines(data: bytes) -> int:
    """Count LF, CRLF and CR line endings. NumPy is faster than `bytes.count`, and releases the GIL."""
    codes = np.frombuffer(data, np.uint8)
    is_line_end = codes == ord("\n")
    if b"\r" in data:
        is_line_end[:-1] |= (codes[:-1] == ord("\r")) > is_line_end[1:]
    return int(np.count_nonzero(is_line_end)) + data.endswith(b"\r")


def _read_first_lines(data: bytes, count: int) -> list[bytes]:
    """Return up to `count` lines with their endings. Skipping a header must not split the whole block."""
    lines = data[:_HEADER_SIZE].splitlines(keepends=True)
    return (lines if len(lines) > count else data.splitlines(keepends=True))[:count]


def _read_rest_of_row(stream: Iterable[bytes], ends_inside_quotes: Callable[[bytes], bool]) -> bytes:
    """The lines up to the first that ends outside quotes, from a `stream` that is inside a quoted cell."""
    lines = []
    for line in islice(stream, _MAX_LINES_PER_CELL):
        lines.append(line)
        if b'"' in line and not ends_inside_quotes(b'"\n' + line):
            break
    return b"".join(lines)


def open_input_files(source: PathLike | io.IOBase, encoding: str | None) -> list[InputFile]:
    """Resolve a path, a glob, "-" or an open file to input files, extracting any zip archive."""
    return [_unzip_file(file) for file in _open_files(source, encoding or "utf-8")]


def _unzip_file(file: InputFile) -> InputFile:
    """Return the only member of a zip archive. Any other file is returned unchanged."""
    if file.suffix not in (".zip", "") or not file.magic.startswith(_ZIP_MAGIC):
        return file
    with file.open_raw() as stream:
        member = extract_single_member(stream, file.name)
    if member is None:
        return file
    origin = file.content if isinstance(file.content, Path) else file.origin
    return replace(file, name=f"{file.name}/{member[0]}", content=member[1], origin=origin)


def _open_files(source: PathLike | io.IOBase, encoding: str) -> list[InputFile]:
    try:
        "".encode(codecs.lookup(encoding).name)
    except LookupError:
        raise InputError(
            f"{format_option('encoding', encoding)} is not a known encoding. Try utf-8, cp1252, latin-1 or "
            "utf-16."
        ) from None
    if isinstance(source, io.IOBase) or str(source) == "-":
        is_stdin = not isinstance(source, io.IOBase)
        name = "standard input" if is_stdin else str(getattr(source, "name", "the open file"))
        content = source.read() if isinstance(source, io.IOBase) else sys.stdin.buffer.read()
        if isinstance(content, str):
            content, encoding = content.encode(), "utf-8"
        is_on_disk = not is_stdin and os.path.isfile(name)  # noqa: PTH113 (Path's raises on a long name)
        return [InputFile(name, content, encoding, Path(name) if is_on_disk else None)]
    paths = list_input_files(source)
    if not paths:
        directory = Path(source).parent
        is_listable = os.access(directory, os.R_OK) and directory.is_dir()
        siblings = [path.name for path in islice(directory.iterdir(), 2_000)] if is_listable else []
        raise InputError(f"There is no file {source}.{suggest_matches(Path(source).name, siblings)}")
    for path in paths:
        if path.is_dir():
            raise InputError(f"{path} is a directory. Use a glob, such as '{path / '*.csv'}'.")
        if not os.access(path, os.R_OK):
            raise InputError(f"Cannot read {path}: permission denied.")
    return [InputFile(str(path), path if path.is_file() else path.read_bytes(), encoding) for path in paths]
