"""Validate output paths, and replace output files atomically."""

import os
import secrets
import shutil
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from twomode.errors import InputError
from twomode.io.database import DatabaseTable, check_table_writable, is_connection_string

type PathLike = str | os.PathLike[str]

_PROCESS_STREAM_PREFIXES = ("/dev/stdout", "/dev/stderr", "/dev/fd/", "/proc/self/fd/")


def is_stream(path: PathLike) -> bool:
    """Return whether this is standard output ("-"), a device or a pipe, none of which can be replaced."""
    path = Path(path)
    if str(path) == "-" or str(path).startswith(_PROCESS_STREAM_PREFIXES):
        return True
    return path.exists() and not path.is_file() and not path.is_dir()


def check_output_path(
    path: PathLike | DatabaseTable, suffixes: Sequence[str] = (), inputs: Iterable[PathLike] = ()
) -> str:
    """Validate an output path, and return its suffix.

    Raise InputError if it is not writable, has none of the `suffixes`, or is one of the `inputs`. A device or
    a pipe without a suffix gets the first of `suffixes`, and a database table has no suffix.
    """
    if isinstance(path, DatabaseTable):
        if ".csv" not in suffixes:
            raise InputError(f"Cannot write to {path}: this output is not a table.")
        check_table_writable(path)
        return ""
    if is_connection_string(path):
        raise InputError("Cannot write a file to a URL. For a table, pass DatabaseTable(url, table).")
    if not isinstance(path, str | os.PathLike):
        raise InputError(f"path must be a string or a Path, got {type(path).__name__}.")
    target = Path(path).expanduser()
    suffix = max(
        (candidate for candidate in suffixes if target.name.lower().endswith(candidate)), key=len, default=""
    )
    if is_stream(target):
        return suffix or next(iter(suffixes), "")
    if target.is_dir() or os.fspath(path).endswith(os.sep):
        raise InputError(f"Cannot write {path}: it is a directory. Give a file name.")
    if target.exists() and any(
        Path(input_path).exists() and target.samefile(input_path) for input_path in inputs
    ):
        raise InputError(f"Cannot write {path}: it is an input, and would be lost. Choose another name.")
    if suffixes and not suffix:
        raise InputError(f"Cannot infer the format of {path}. End it with: {', '.join(suffixes)}.")
    directory = target.resolve().parent
    if not directory.is_dir():
        raise InputError(f"Cannot write {path}: there is no directory {directory}. Create it first.")
    if not os.access(directory, os.W_OK | os.X_OK):
        raise InputError(f"Cannot write {path}: the directory {directory} is read-only. Choose another.")
    if target.exists() and not os.access(target, os.W_OK):
        raise InputError(f"Cannot write {path}: the file is read-only. Choose another name.")
    return suffix


@contextmanager
def replace_atomically(path: PathLike, inputs: Iterable[PathLike] = ()) -> Iterator[Path]:
    """Yield a path to write to, with the same extension, which becomes `path` if the block succeeds.

    A device or a pipe is yielded as it is.
    """
    check_output_path(path, inputs=inputs)
    if is_stream(path):
        yield Path("/dev/stdout" if str(path) == "-" else path)
        return
    expanded = Path(path).expanduser()
    target = expanded.resolve()  # write through a link, rather than replace it
    temporary = target.with_name(f".partial-{secrets.token_hex(4)}-{expanded.name[-50:]}")
    try:
        temporary.touch(0o600 if target.exists() else 0o666, exist_ok=False)
        yield temporary
        if target.exists():
            with temporary.open("rb+") as written:
                os.fsync(written.fileno())
            shutil.copymode(target, temporary)
        temporary.replace(target)
    except OSError as error:
        if error.errno and error.filename in (None, str(temporary)):
            error.filename = str(path)
        raise
    finally:
        temporary.unlink(missing_ok=True)


@contextmanager
def open_atomically(path: PathLike) -> Iterator[BinaryIO]:
    """Open a binary file whose content replaces `path` if the block succeeds."""
    if str(path) in ("-", "/dev/stdout"):  # opening it anew would empty a file that the shell appends to
        if sys.stdout is None:
            raise InputError("Cannot write to standard output: it is closed. Give a file name.")
        sys.stdout.flush()
        yield sys.stdout.buffer
        sys.stdout.buffer.flush()
    else:
        with replace_atomically(path) as temporary, temporary.open("wb") as file:
            yield file
