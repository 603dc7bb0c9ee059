"""The edges of all sources with their ids encoded as indices, and the removal of invalid rows."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from twomode.display import format_count
from twomode.errors import InputError
from twomode.graph import Ids, get_text_array
from twomode.interop import to_numpy
from twomode.io.arrays import ArrowColumn, concatenate_columns
from twomode.io.edges.ids import encode_ids, find_case_variants, merge_case_variants
from twomode.io.edges.raw_edges import RawEdges
from twomode.io.missing_values import MISSING_MARKERS
from twomode.runtime import Bools, Floats, Ints, choose_wording, emit_warning, format_option, map_ordered
from twomode.sparse import remap_codes

_PARALLEL_ROW_THRESHOLD = 50_000
_MEMORY_RELEASE_ROW_THRESHOLD = 2_000_000


@dataclass
class EncodedEdges:
    """The remaining rows, each side's distinct ids, and messages about the rows that were dropped."""

    ids: list[Ids]
    indices: list[Ints]  # for each side, each row's index into `ids`, or -1 for a blank id
    declared_indices: list[Ints]  # for each side, the nodes that are kept even without an edge
    weights: Floats | None
    extra_columns: list[ArrowColumn]
    messages: list[str]
    has_unused_ids: bool

    @classmethod
    def from_sources(cls, parts: Sequence[RawEdges]) -> EncodedEdges:
        """Concatenate and encode `parts`. Their `ids` are cleared to release memory."""
        sizes = [len(part.ids[0]) for part in parts]
        is_encoded = any(pa.types.is_dictionary(column.type) for part in parts for column in part.ids)

        def encode_side(side: int) -> tuple[Ids, Ints, Ints]:
            columns = [part.ids[side] for part in parts]
            for part in parts:
                part.ids[side] = None  # the text is most of the memory, so release it early
            ids, indices, declared = encode_ids(columns)
            declared_nodes = [
                entries[entries >= 0]
                for entries, part in zip(declared, parts, strict=True)
                if part.declares_nodes
            ]
            return ids, indices, np.concatenate([np.empty(0, np.int32), *declared_nodes])

        weights = parts[0].weights
        if len(parts) > 1 and any(part.weights is not None for part in parts):
            weight_arrays = (
                np.ones(size) if part.weights is None else part.weights
                for size, part in zip(sizes, parts, strict=True)
            )
            weights = np.concatenate(list(weight_arrays))
        sides = map_ordered(encode_side, (0, 1), None if sum(sizes) > _PARALLEL_ROW_THRESHOLD else 1)
        ids, indices, declared = map(list, zip(*sides, strict=True))
        if sum(sizes) > _MEMORY_RELEASE_ROW_THRESHOLD:
            pa.default_memory_pool().release_unused()
        extra_columns = [
            concatenate_columns(columns)
            for columns in zip(*(part.extra_columns for part in parts), strict=True)
        ]
        messages = [message for part in parts for message in part.messages]
        return cls(ids, indices, declared, weights, extra_columns, messages, is_encoded)

    def drop_invalid_rows(self, first: RawEdges, missing: Sequence[str], drop_negative: bool) -> None:
        """Drop rows with a blank or `missing` id, repeated headers, and optionally negative weights."""
        table, (left_indices, right_indices) = first.table, self.indices
        if min(left_indices.min(initial=0), right_indices.min(initial=0)) < 0:
            self._skip_rows((left_indices < 0) | (right_indices < 0), "with a blank id")
        if table and table.is_header_inferred:
            emit_warning(
                f"Took {', '.join(table.columns)!r} as the header of {table.name}. If that row is data, "
                f"pass {format_option('header', False)}. If not, {format_option('header', True)} silences "
                "this warning."
            )
        elif table and table.has_header and table.sep and self._match_ids(0, first.names[:1]).any():
            self._skip_rows(
                self._match_rows(0, first.names[:1]) & self._match_rows(1, first.names[1:]),
                "repeating the header",
            )
        if missing:
            self._skip_rows(
                self._match_rows(0, missing) | self._match_rows(1, missing),
                f"with the id {' or '.join(missing)}",
            )
            self.declared_indices = [
                declared_nodes[~self._match_ids(side, missing)[declared_nodes]]
                for side, declared_nodes in enumerate(self.declared_indices)
            ]
            self.has_unused_ids = True
        if drop_negative and self.weights is not None:
            self._skip_rows(self.weights < 0, "with a negative weight")
        elif drop_negative and table:
            raise InputError(
                f"{format_option('drop_negative')} requires a weight column. Set the "
                f"{format_option('weight')} option."
            )
        if self.has_unused_ids:
            self._drop_unused_ids()
        self._warn_of_missing_ids()

    def merge_case(self) -> None:
        """Merge the ids of each side that differ only in case."""
        for side, ids in enumerate(map(get_text_array, self.ids)):
            if ids is not None and len(ids):
                row_counts = np.bincount(self.indices[side], minlength=len(ids))
                self.ids[side], new_indices = merge_case_variants(ids, row_counts)
                self.indices[side] = remap_codes(self.indices[side], new_indices)
                if count := len(ids) - len(self.ids[side]):
                    self.messages.append(
                        f"merged {format_count(count, 'id')} with another that differs in case"
                    )

    def warn_of_case_variants(self, names: Sequence[str]) -> None:
        for name, ids in zip(names, map(get_text_array, self.ids), strict=True):
            if ids is not None and (variants := find_case_variants(ids)):
                emit_warning(
                    f"The {name} ids {variants[0]!r} and {variants[1]!r} differ only in case, and were read "
                    f"as two nodes. To merge such ids, pass {format_option('ignore_case', True)}."
                )

    def _skip_rows(self, skip_mask: Bools, reason: str) -> None:
        if count := int(np.count_nonzero(skip_mask)):
            keep_mask, self.has_unused_ids = ~skip_mask, True
            self.messages.append(f"skipped {format_count(count, 'row')} {reason}")
            self.indices = [indices[keep_mask] for indices in self.indices]
            self.weights = None if self.weights is None else self.weights[keep_mask]
            self.extra_columns = [column.filter(keep_mask) for column in self.extra_columns]

    def _match_rows(self, side: int, texts: Sequence[str]) -> Bools:
        """Return a mask of the rows whose id on `side` is one of `texts`."""
        return self._match_ids(side, texts)[self.indices[side]]

    def _match_ids(self, side: int, texts: Sequence[str]) -> Bools:
        ids = self.ids[side]
        if (strings := get_text_array(ids)) is None:
            strings = pa.array(ids.astype(str).array)
            texts = [*texts, *(f"{text}.0" for text in texts if ids.dtype.kind == "f")]
        return to_numpy(pc.is_in(strings, pa.array(texts, strings.type)))

    def _drop_unused_ids(self) -> None:
        for side, (ids, indices) in enumerate(zip(self.ids, self.indices, strict=True)):
            is_used = np.zeros(len(ids), np.bool_)
            is_used[self.declared_indices[side]] = True
            if not is_used.all():
                is_used[indices] = True
            if not is_used.all():
                self.ids[side] = ids.take(np.flatnonzero(is_used))
                self.indices[side] = remap_codes(indices, np.cumsum(is_used, dtype=np.int32) - 1)

    def _warn_of_missing_ids(self) -> None:
        markers: list[str] = []
        for side, ids in enumerate(map(get_text_array, self.ids)):
            if ids is not None and (mask := self._match_ids(side, MISSING_MARKERS)).any():
                markers += [text for text in ids.filter(mask).to_pylist() if text not in markers]
        if markers:
            count = int((self._match_rows(0, markers) | self._match_rows(1, markers)).sum())
            description = f"{', '.join(map(repr, markers))} as {'ids' if markers[1:] else 'an id'}"
            emit_warning(
                f"Kept {description}, in {format_count(count, 'row')}. {format_skip_advice(markers)}"
            )


def format_skip_advice(ids: list[str]) -> str:
    """Return the advice on how to skip the rows that have one of `ids`."""
    flags = " ".join(format_option("missing", text) for text in ids)
    return f"To skip those rows, pass {choose_wording(format_option('missing', ids), flags)}."
