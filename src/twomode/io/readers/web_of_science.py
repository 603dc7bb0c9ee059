"""The plain text export of Web of Science, as a table with one row per record and one column per tag."""

import re
from dataclasses import replace

import pyarrow as pa

from twomode.errors import InputError
from twomode.io.input_files import InputFile
from twomode.io.options import ReadOptions
from twomode.io.readers.dataframes import read_dataframe
from twomode.io.table import Table

_TAG = re.compile(r"[A-Z][A-Z0-9](?!\S)")
_DEFAULT_SIDES = ("UT", "AU")
_ONE_ITEM_PER_LINE = {"AU", "AF", "BA", "BF", "BE", "CA", "GP", "CR", "C1"}
_SEMICOLON_SEPARATED = {"DE", "ID", "WC", "SC", "WE", "C3", "EM", "RI", "OI", "FU"}

type _Record = dict[str, list[str]]


def read_web_of_science(file: InputFile, options: ReadOptions) -> Table:
    """`UT` (the record) and `AU` (its authors) come first. A tag with several items is a list column."""
    records = _parse_records(file)
    tags = dict.fromkeys([*_DEFAULT_SIDES, *(tag for record in records for tag in record)])
    columns = {}
    for tag in tags:
        fields = [record.get(tag) for record in records]
        if tag in _ONE_ITEM_PER_LINE:
            columns[tag] = pa.array(fields, pa.list_(pa.string()))
        elif tag in _SEMICOLON_SEPARATED:
            items = [lines and [item.strip() for item in " ".join(lines).split(";")] for lines in fields]
            columns[tag] = pa.array(items, pa.list_(pa.string()))
        else:
            columns[tag] = pa.array([lines and " ".join(lines) for lines in fields], pa.string())
    return replace(read_dataframe(pa.table(columns), options), name=file.name, row_noun="record")


def _parse_records(file: InputFile) -> list[_Record]:
    records: list[_Record] = []
    record: _Record = {}
    tag = ""
    for number, line in enumerate(file.read_text().split("\n"), 1):
        line = line.lstrip("\ufeff").rstrip()  # concatenated exports each start with a byte order mark
        if not line:
            continue
        if line[0].isspace() and tag in record:
            record[tag].append(line.strip())
        elif not _TAG.match(line):
            raise InputError(
                f"{file.name}, line {number:,}: expected a Web of Science tag, got {line[:80]!r}."
            )
        elif (tag := line[:2]) == "ER":
            records.append(record)
            record = {}
        elif tag in record:
            raise InputError(
                f"{file.name}, line {number:,}: the tag {tag} repeats before the record's ER line."
            )
        elif tag not in ("FN", "VR", "EF"):
            record[tag] = [line[2:].strip()]
    if record:
        raise InputError(f"{file.name} is truncated: its last record has no ER line.")
    if not records:
        raise InputError(f"{file.name} has no Web of Science records.")
    return records
