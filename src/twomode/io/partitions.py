"""Parquet datasets: directories of files, with Hive-style `column=value` subdirectories."""

from itertools import takewhile
from pathlib import Path
from urllib.parse import unquote

_NULL_VALUE = "__HIVE_DEFAULT_PARTITION__"
_SUFFIXES = (".parquet", ".pq")


def list_dataset_files(directory: Path) -> list[Path]:
    """Return the Parquet files in a directory and its partitions, sorted; empty for any other path.

    Hidden files and metadata, such as Spark's `_SUCCESS`, are excluded.
    """
    if not directory.is_dir() or any(directory.glob("_delta_log")):  # Delta tables keep deleted files
        return []
    files = []
    for path in sorted(directory.iterdir()):
        if path.is_dir():
            files += list_dataset_files(path) if "=" in path.name else []
        elif path.suffix.lower() in _SUFFIXES and not path.name.startswith((".", "_")):
            files.append(path)
    return files


def parse_partition_values(path: Path) -> dict[str, str | None]:
    """Return the column values that the directories directly above a file encode, outermost first.

    >>> parse_partition_values(Path("sales/year=2024/item=green%20tea/part-0.parquet"))
    {'year': '2024', 'item': 'green tea'}
    """
    names = takewhile(lambda name: "=" in name[1:], reversed(path.absolute().parent.parts))
    pairs = (name.split("=", 1) for name in reversed(list(names)))
    return {unquote(key): None if value == _NULL_VALUE else unquote(value) for key, value in pairs}
