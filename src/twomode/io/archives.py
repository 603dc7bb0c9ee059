"""Extract the one table of a .zip archive."""

import zipfile
import zlib
from pathlib import PurePosixPath
from typing import BinaryIO

from twomode.errors import InputError
from twomode.runtime import check_memory

_WORKBOOK_MEMBERS = {"[Content_Types].xml", "mimetype"}
_IGNORED_PREFIXES = (".", "readme", "license", "licence")
_MAX_LISTED_MEMBERS = 10


def extract_single_member(stream: BinaryIO, source: str) -> tuple[str, bytes] | None:
    """Return the name and content of the archive's only data file, or None if the archive is a workbook."""
    try:
        with zipfile.ZipFile(stream) as archive:
            if _WORKBOOK_MEMBERS.intersection(archive.namelist()):
                return None
            members = [
                member
                for member in archive.infolist()
                if not member.is_dir()
                and not PurePosixPath(member.filename).name.lower().startswith(_IGNORED_PREFIXES)
            ]
            if len(members) != 1:
                names = ", ".join(repr(member.filename) for member in members[:_MAX_LISTED_MEMBERS])
                advice = f": {names}. Extract the one to read" if members else ""
                raise InputError(f"{source} must contain one data file, but has {len(members)}{advice}.")
            member = members[0]
            # Parsing needs at least as much memory again.
            check_memory(
                2 * member.file_size,
                f"Reading {member.filename} in {source}",
                "Extract it, and read the extracted file.",
            )
            return member.filename, archive.read(member.filename)
    except InputError:
        raise
    # RuntimeError: the member is encrypted, or its compression method is not supported.
    except (zipfile.BadZipFile, zlib.error, EOFError, OSError, RuntimeError, ValueError) as error:
        raise InputError(f"Cannot read {source} as a zip archive: {error}.") from None
