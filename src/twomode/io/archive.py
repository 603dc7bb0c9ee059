"""The container of models and embeddings: a versioned ZIP archive of one JSON header and Arrow tables."""

import json
import os
import zipfile
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import pyarrow as pa

from twomode.errors import InputError
from twomode.io.archive_members import check_invariant, read_member
from twomode.io.database import is_connection_string
from twomode.io.output_files import PathLike, check_output_path, is_stream, replace_atomically
from twomode.runtime import map_ordered
from twomode.version import __version__

type Header = dict[str, Any]

_PARALLEL_THRESHOLD = 2**22  # bytes
_CORRUPTION_ERRORS = (
    *(zipfile.BadZipFile, zlib.error, pa.ArrowException, EOFError, OSError, RuntimeError),
    *(ValueError, LookupError, TypeError, AttributeError, OverflowError),
)


@dataclass(frozen=True)
class ArchiveFormat:
    """One kind of archive. `noun` names it in messages, and its header is the member `noun`.json."""

    name: str
    version: int
    noun: str

    @contextmanager
    def create_archive(
        self, path: PathLike, inputs: Iterable[Path] = ()
    ) -> Iterator[tuple[zipfile.ZipFile, Header]]:
        """Yield an archive and its header to fill. They replace `path` atomically if the block succeeds."""
        inputs = tuple(inputs)
        self.check_target(path, inputs)
        header: Header = {"format": self.name, "version": self.version, "written_by": __version__}
        with (
            replace_atomically(path, inputs) as temporary_path,
            zipfile.ZipFile(temporary_path, "w") as archive,
        ):
            yield archive, header
            archive.writestr(zipfile.ZipInfo(f"{self.noun}.json"), json.dumps(header, indent=1))

    def read_archive[Result](
        self, path: PathLike, parse: Callable[[dict[str, pa.Table], Header], Result]
    ) -> Result:
        """Return `parse(tables, header)`. Raise InputError if the file is missing, corrupt or too new."""
        self.check_source(path)
        with Path(path).expanduser().open("rb") as file:
            try:
                with zipfile.ZipFile(file) as archive:
                    header = self._read_header(archive)
                    if header["version"] <= self.version:
                        return parse(_read_tables(archive), header)
            except _CORRUPTION_ERRORS as error:
                raise InputError(
                    f"{path} is damaged, or is not a twomode {self.noun} ({str(error).rstrip('.')}). "
                    f"Copy it again, or fit the {self.noun} and save it again."
                ) from None
        raise InputError(
            f"{path} is a version {header['version']} {self.noun}, and this twomode reads up to version "
            f"{self.version}. Upgrade twomode, or fit the {self.noun} again."
        )

    def matches_file(self, path: PathLike) -> bool:
        """Return whether `path` is an archive of this kind."""
        with suppress(*_CORRUPTION_ERRORS):
            if Path(path).is_file():
                with zipfile.ZipFile(path) as archive:
                    return bool(self._read_header(archive))
        return False

    def check_source(self, path: PathLike) -> None:
        """Raise InputError unless `path` is a file."""
        if is_connection_string(path):  # the message must not quote its password
            raise InputError(f"The {self.noun} must be a local file, not a URL. Download it first.")
        if not isinstance(path, str | os.PathLike) or not Path(path).expanduser().is_file():
            raise InputError(f"There is no {self.noun} file {path}. Check the path.")

    def check_target(self, path: PathLike, inputs: Iterable[Path] = ()) -> None:
        """Raise unless `path` is writable and is new, empty or an archive of this kind."""
        check_output_path(path, inputs=inputs)
        target = Path(path).expanduser()
        if (
            not is_stream(target)
            and target.is_file()
            and target.stat().st_size
            and not self.matches_file(target)
        ):
            raise InputError(
                f"Cannot save the {self.noun} to {path}: the file exists and is not a twomode {self.noun}. "
                "Choose another path, or delete the file first."
            )

    def _read_header(self, archive: zipfile.ZipFile) -> Header:
        header: Header = json.loads(archive.read(f"{self.noun}.json"))
        check_invariant(header["format"] == self.name and header["version"] >= 1, "its header is wrong")
        return header


def _read_tables(archive: zipfile.ZipFile) -> dict[str, pa.Table]:
    names = [name for name in archive.namelist() if name.endswith(".arrow")]
    threads = None if sum(member.file_size for member in archive.infolist()) > _PARALLEL_THRESHOLD else 1
    return dict(zip(names, map_ordered(partial(read_member, archive), names, threads), strict=True))
