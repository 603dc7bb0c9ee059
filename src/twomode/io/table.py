"""The result of every table reader: named columns that are loaded on demand."""

import unicodedata
from collections.abc import Callable, Iterable, Sequence, Set
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import cast

lazy import pandas as pd

from twomode.errors import InputError
from twomode.io.arrays import ArrowColumn, concatenate_columns
from twomode.io.escaping import unescape_formulas
from twomode.io.options import Column
from twomode.runtime import format_option, suggest_matches

_MAX_LISTED_COLUMNS = 30


class NoRowsError(InputError):
    """A source has the header `columns`, and no rows."""

    def __init__(self, message: str, columns: Sequence[str] = ()) -> None:
        super().__init__(message)
        self.columns = columns

    def has_columns(self, names: Iterable[object]) -> bool:
        """Return whether the header has all of `names`. If not, its one line may be a row of data."""
        return set(map(normalize_name, names)) <= set(map(normalize_name, self.columns))


@dataclass(frozen=True)
class RowChunk:
    """Consecutive rows: an array for each fetched column, and each row's number in the source."""

    columns: Sequence[ArrowColumn]
    get_row_number: Callable[[int], int] = lambda row: row + 1


@dataclass(frozen=True)
class Table:
    """One file, sheet or dataframe."""

    name: str
    columns: list[str]
    # Takes the indices of the columns to read, and the subset of them that it may parse as numbers.
    fetch_chunks: Callable[[Sequence[int], Set[int]], Iterable[RowChunk]]
    read_head: Callable[[], Iterable[Iterable[object]]]  # the first rows
    has_header: bool = True
    is_header_inferred: bool = False
    row_noun: str = "row"
    sep: str | None = None  # set only for delimited text
    messages: list[str] = field(default_factory=list)  # for `Bipartite.account`

    @cached_property
    def sample(self) -> list[list[str]]:
        """The first rows, as text."""
        return [list(map(_format_cell, row)) for row in self.read_head()]

    def has_columns(self, columns: Iterable[Column]) -> bool:
        try:
            list(map(self.find_column, columns))
        except InputError:
            return False
        return True

    def find_column(self, column: Column) -> int:
        hint = (
            ""
            if self.has_header
            else f" It was read without a header. If it has one, pass {format_option('header', True)}."
        )
        return find_column(self.columns, column, self.name, hint)

    def load_columns(
        self, indices: Sequence[int], encoded_count: int = 0, numeric_count: int = 0
    ) -> tuple[list[ArrowColumn], Callable[[int], str]]:
        """Return the columns at `indices`, and a function that formats a row's location for errors.

        The first `encoded_count` columns may stay dictionary-encoded, and the last `numeric_count` may be
        parsed as numbers.
        """
        output_indices = {index: output_index for output_index, index in enumerate(dict.fromkeys(indices))}
        numeric_indices = output_indices.keys() - indices[: len(indices) - numeric_count]
        fetched = self.fetch_chunks(list(output_indices), numeric_indices)
        if self.sep is not None:
            fetched = (
                replace(chunk, columns=list(map(unescape_formulas, chunk.columns))) for chunk in fetched
            )
        chunks = [chunk for chunk in fetched if len(chunk.columns[0])]
        if not chunks:
            raise NoRowsError(
                f"{self.name} has a header, {', '.join(self.columns)!r}, and no rows below it.", self.columns
            )

        def locate_row(row: int) -> str:
            for chunk in chunks:
                if row < len(chunk.columns[0]):
                    return f"{self.name}, {self.row_noun} {chunk.get_row_number(row):,}"
                row -= len(chunk.columns[0])
            return self.name

        column_chunks = ([chunk.columns[output_indices[index]] for chunk in chunks] for index in indices)
        return [
            arrays[0] if index < encoded_count and len(arrays) == 1 else concatenate_columns(arrays)
            for index, arrays in enumerate(column_chunks)
        ], locate_row


def _format_cell(cell: object) -> str:
    if isinstance(cell, str):
        return cell
    return "" if pd.api.types.is_scalar(cell) and pd.isna(cast("float", cell)) else str(cell)


def normalize_name(name: object) -> str:
    """Normalize the case, whitespace and Unicode composition of a name, for comparisons."""
    return unicodedata.normalize("NFC", " ".join(str(name).split())).casefold()


def find_column(
    names: Sequence[str], column: Column, source: str, hint: str = "", noun: str = "column"
) -> int:
    """Return the index of a column given by name or by position from 1. A name wins over a position."""
    if isinstance(column, str):
        for normalize in (str, normalize_name):
            matches = [index for index, name in enumerate(names) if normalize(name) == normalize(column)]
            if len(matches) > 1:
                positions = " or ".join(str(index + 1) for index in matches)
                raise InputError(
                    f"{source} has {len(matches)} {noun}s {column!r}. Give a position: {positions}."
                )
            if matches:
                return matches[0]
    if str(column).strip().isdecimal():
        if 1 <= int(column) <= len(names):
            return int(column) - 1
        hint = (
            f" If the separator is wrong, set the {format_option('sep')} option." if noun == "column" else ""
        )
        hint = " Positions start at 1." if int(column) == 0 else hint
    listed_names = ", ".join(map(repr, names[:_MAX_LISTED_COLUMNS])) + (
        ", ..." if names[_MAX_LISTED_COLUMNS:] else ""
    )
    raise InputError(
        f"{source} has no {noun} {column!r}.{suggest_matches(column, names)} Its {noun}s are: "
        f"{listed_names}.{hint}"
    )
