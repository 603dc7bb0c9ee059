"""The nodes of one side: their ids and attributes."""

import unicodedata
from collections.abc import Hashable, Mapping
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
lazy import pandas as pd

from twomode.display import find_name_column
from twomode.errors import InputError, UnknownIdError
from twomode.graph.attribute_frames import convert_to_records, merge_attributes
from twomode.graph.id_lookup import IdLookup
from twomode.graph.ids import (
    Ids,
    explain_surrogate_errors,
    normalize_id_text,
    to_id_index,
    to_id_list,
    to_pandas_index,
    to_string_index,
)
from twomode.graph.suggestions import suggest_ids
from twomode.runtime import Ints

type AttributeFrame = pd.DataFrame  # `dataclass` evaluates annotations, but not aliases


@dataclass(frozen=True, eq=False)
class Nodes:
    """The nodes of one side. `attributes` has one row for each id, in the same order."""

    name: str
    id_values: Ids
    attributes: AttributeFrame | None = None

    def __len__(self) -> int:
        return len(self.id_values)

    @cached_property
    def ids(self) -> pd.Index:
        return to_pandas_index(self.id_values)

    @cached_property
    def _lookup(self) -> IdLookup:
        return IdLookup(self.ids)

    @cached_property
    def _has_normalized_ids(self) -> bool:
        return self.ids.dtype == "str" and normalize_id_text(self.ids).equals(self.ids)

    def __getstate__(self) -> dict[str, object]:
        """Omit the caches from pickles and copies: `_lookup` alone is larger than the ids."""
        return {field.name: getattr(self, field.name) for field in fields(self)}

    def find_indices(self, ids: object) -> Ints:
        """Return the index of each id, or -1 if it is not a node."""
        try:
            return self._lookup.find_indices(ids)
        except TypeError as error:
            raise InputError(f"Expected ids of {self.name}, but got an {error}.") from None

    def match_indices(self, ids: pd.Index) -> Ints:
        """Like `find_indices`, for ids from another table, where 7 may be "7", or "7.0" in every row."""
        indices = self.find_indices(ids) if ids.inferred_type != "mixed" else np.full(len(ids), -1)
        if not (indices < 0).any():
            return indices
        queries = normalize_id_text(ids)
        if ids.dtype == "str" and self._has_normalized_ids and queries.equals(ids):
            return indices
        normalized = normalize_id_text(self.ids)
        if not normalized.is_unique:
            return indices
        return np.where(indices < 0, normalized.get_indexer(queries), indices)

    def get_indices(self, ids: object) -> Ints:
        """Return the index of each id. Raise UnknownIdError, with suggestions, for an unknown one."""
        queries = ids if isinstance(ids, pd.Index) else to_id_list(ids)
        indices = self.find_indices(queries)
        if (indices < 0).any():
            raise self._build_unknown_id_error(queries[int(np.argmin(indices))])
        return indices

    def get_index(self, node: Hashable) -> int:
        return int(self.get_indices([node])[0])

    @explain_surrogate_errors
    def resolve_text(self, text: str) -> Hashable:
        """Return the id whose text or unique name equals `text`, or `text` itself if there is none."""
        if self.find_indices([text])[0] >= 0:
            return text
        normalized = unicodedata.normalize("NFC", text.strip())
        matches = np.flatnonzero(
            (self.ids.astype(str) == normalized) | (normalize_id_text(self.ids) == normalized)
        )
        if normalized and not len(matches) and (names := self._names) is not None:
            name_matches = np.flatnonzero(names.str.casefold() == " ".join(normalized.casefold().split()))
            matches = name_matches if len(name_matches) == 1 else matches
        return self.ids[matches[:1]].tolist()[0] if len(matches) else text

    @cached_property
    def _names(self) -> pd.Index | None:
        """Each node's name, with single spaces, if an attribute gives one."""
        column = find_name_column(self.ids, self.attributes)
        if column is None or self.attributes is None:
            return None
        names = self.attributes[column].astype(str).fillna("")
        return pd.Index(names.str.replace(r"\s+", " ", regex=True).str.strip())

    def take(self, indices: Ints) -> Nodes:
        attributes = None if self.attributes is None else self.attributes.take(indices)
        return Nodes(self.name, self.id_values.take(np.asarray(indices, np.intp)), attributes)

    def take_ids(self, indices: Ints) -> pd.Index:
        """Return the ids at valid `indices`. `ids.take` would bounds-check and widen the indices first."""
        if self.ids.dtype != pd.StringDtype("pyarrow", np.nan):
            return self.ids.take(indices)
        return to_string_index(pc.take(pa.array(self.ids.array), indices, boundscheck=False))

    def with_attributes(self, table: pd.DataFrame) -> Nodes:
        """Return these nodes with the columns of `table`, which is indexed by id, as attributes."""
        indices = self.match_indices(to_id_index(table.index))
        if len(table) and len(self) and (indices < 0).all():
            raise InputError(
                f"No id in the attribute table is a {self.name}: it starts with "
                f"{table.index[:1].tolist()[0]!r}, and the graph with {self.ids[:1].tolist()[0]!r}. "
                "Check the key column and its type."
            )
        return replace(self, attributes=merge_attributes(self.ids, self.attributes, table, indices))

    def to_records(self) -> list[Mapping[str, Any]]:
        """Return each node's non-null attributes as a dict of Python values."""
        if self.attributes is None or self.attributes.columns.empty:
            return [{} for _ in range(len(self))]
        return convert_to_records(self.attributes)

    def _build_unknown_id_error(self, node: object) -> UnknownIdError:
        node = node.item() if isinstance(node, np.generic) else node
        resolved = self.resolve_text(str(node))
        if self.find_indices([resolved])[0] >= 0:
            return UnknownIdError(f"There is no {self.name} {node!r}. Did you mean {resolved!r}?")
        return UnknownIdError(
            f"There is no {self.name} {node!r}.{suggest_ids(str(node), self.ids, self._names)}"
        )
