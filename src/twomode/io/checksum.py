"""A CRC-32 of a whole Parquet file, because page checksums cover neither page headers nor the footer.

It is stored in unreferenced bytes directly before the footer, which other readers skip. In the footer's
metadata, it would be copied into files that are derived from this one, and be wrong there.
"""

import io
import zlib
from collections.abc import Buffer
from typing import BinaryIO

import pyarrow as pa

_MARKER = b"twomode.crc32"
_RECORD_SIZE = len(_MARKER) + 4
_TRAILER_SIZE = 8  # the footer's length and "PAR1"
_BLOCK_SIZE = 1 << 20


class ChecksumWriter(io.RawIOBase):
    """A sink for `ParquetWriter`. Call `buffer_footer` before closing that writer, and `finish` after."""

    def __init__(self, file: BinaryIO) -> None:
        self._file = file
        self._checksum = 0
        self._tail: bytearray | None = None

    def writable(self) -> bool:
        return True

    def write(self, data: Buffer) -> int:
        if self._tail is None:
            self._checksum = zlib.crc32(data, self._checksum)
            self._file.write(data)
        else:
            self._tail.extend(memoryview(data).cast("B"))
        return memoryview(data).nbytes

    def buffer_footer(self) -> None:
        self._tail = bytearray()

    def finish(self) -> None:
        """Write the buffered bytes, with the checksum record before the footer."""
        assert self._tail is not None
        tail = bytes(self._tail)
        footer_start = len(tail) - _get_footer_size(tail)
        record = _MARKER + zlib.crc32(tail, self._checksum).to_bytes(4, "little")
        self._file.write(tail[:footer_start] + record + tail[footer_start:])


def has_checksum_mismatch(stream: pa.NativeFile) -> bool:
    """Return whether a Parquet file has a checksum record that differs from its content."""
    size = stream.size()
    footer_size = _get_footer_size(stream.read_at(_TRAILER_SIZE, max(size - _TRAILER_SIZE, 0)))
    record_start = size - footer_size - _RECORD_SIZE
    if record_start < 0 or not (record := stream.read_at(_RECORD_SIZE, record_start)).startswith(_MARKER):
        return False
    checksum = 0
    for start in range(0, record_start, _BLOCK_SIZE):
        checksum = zlib.crc32(stream.read_at(min(_BLOCK_SIZE, record_start - start), start), checksum)
    checksum = zlib.crc32(stream.read_at(footer_size, size - footer_size), checksum)
    return checksum != int.from_bytes(record[-4:], "little")


def _get_footer_size(tail: bytes) -> int:
    return int.from_bytes(tail[-_TRAILER_SIZE:-4], "little") + _TRAILER_SIZE
