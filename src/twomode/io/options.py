"""The options that control how a source is read."""

import os
from collections.abc import Mapping
from dataclasses import dataclass
from typing import IO, Any, Literal

from twomode.errors import InputError
from twomode.graph import to_id_list
from twomode.runtime import check_choice, check_count, format_option

type Column = str | int  # a name, or a position from 1
# A pandas, Polars, Arrow or DuckDB table, or a dict of columns. These libraries have no common protocol.
type TableLike = Any
type Source = str | os.PathLike[str] | IO[str] | IO[bytes] | TableLike

NETWORK_SUFFIXES = (".graphml", ".gexf")  # the formats that also hold a one-mode network
FILE_OPTIONS = ("sep", "decimal", "encoding", "sheet", "header", "skip", "network", "relation")
DATABASE_OPTIONS = ("table", "query")
LIST_LAYOUTS = ("baskets", "adjacency")  # their rows may have any length
LAYOUTS = ("edges", "matrix", *LIST_LAYOUTS, "undirected")


@dataclass(frozen=True)
class ReadOptions:
    """The keywords of `tm.read` of the same names."""

    left: Column | None = None
    right: Column | None = None
    weight: Column | Literal[False] | None = None
    layout: str = "edges"
    sep: str | None = None
    decimal: str | None = None
    encoding: str | None = None
    sheet: Column | None = None
    header: bool | None = None
    skip: int | None = None
    missing: object = None
    explode: str | Mapping[str, str] | Literal[False] | None = None
    ignore_case: bool = False
    network: str | int | None = None
    relation: str | int | None = None
    time: Column | None = None
    time_format: str | None = None
    dayfirst: bool | None = None
    timezone: str | None = None
    table: str | None = None
    query: str | None = None

    def __post_init__(self) -> None:
        check_choice("layout", self.layout, LAYOUTS)
        check_count("skip", self.skip, 0)
        if self.table is not None and self.query is not None:
            raise InputError(f"{format_option('table')} cannot be combined with {format_option('query')}.")
        if self.decimal not in (None, ".", ","):
            raise InputError(f"{format_option('decimal')} must be '.' or ',', got {self.decimal!r}.")
        if self.weight is True:
            raise InputError(
                f"{format_option('weight')} must be a column's name, its position or False, got True."
            )
        if self.layout not in ("edges", "undirected") and self.weight_column is not None:
            raise InputError(
                f"{format_option('weight')} cannot be combined with {format_option('layout', self.layout)}."
            )
        for name in ("time_format", "dayfirst", "timezone"):
            if self.time is None and (value := getattr(self, name)) is not None:
                raise InputError(f"{format_option(name, value)} requires the {format_option('time')} option.")
        if self.time is not None and self.layout not in ("edges", "undirected"):
            raise InputError(
                f"{format_option('time')} cannot be combined with {format_option('layout', self.layout)}."
            )
        delimiters = self.explode.values() if isinstance(self.explode, Mapping) else [self.explode]
        is_given = self.explode is not None and self.explode is not False
        if is_given and not all(isinstance(delimiter, str) and delimiter for delimiter in delimiters):
            raise InputError(
                f"{format_option('explode')} must be a delimiter such as ';', a dict of delimiters by "
                f"column, or False, got {self.explode!r}."
            )

    @property
    def weight_column(self) -> Column | None:
        """The column that `weight` names, or None if it is None or False."""
        return None if self.weight is False else self.weight

    @property
    def missing_ids(self) -> list[str]:
        return [] if self.missing is None else [str(text).strip() for text in to_id_list(self.missing)]

    @property
    def named_columns(self) -> list[str]:
        """The columns that are requested by name, which implies that the table has a header."""
        requested = (self.left, self.right, self.weight, self.time) if self.layout == "edges" else ()
        return [name for name in requested if isinstance(name, str) and not name.strip().isdecimal()]


SIDES = ("left", "right")
