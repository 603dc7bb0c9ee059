"""Compressed sparse rows: construction, indexing, top-k selection and symmetrizing."""

lazy from twomode.sparse.chunking import for_each_chunk, transform_in_place
lazy from twomode.sparse.columns import argsort_columns, count_column_entries, select_columns, sort_columns
lazy from twomode.sparse.csr import Csr
lazy from twomode.sparse.entries import get_entry_ranks, get_values, is_entry_in
lazy from twomode.sparse.indexing import (
    CACHE_BATCH_SIZE,
    MAX_INDEX,
    argsort_stable,
    concatenate_ranges,
    lengths_to_indptr,
    remap_codes,
)
lazy from twomode.sparse.stacking import BYTES_PER_EDGE, concatenate_rows, stack_row_stream, stack_rows
lazy from twomode.sparse.symmetry import expand_symmetric, extract_upper_triangle
lazy from twomode.sparse.thresholds import ROUNDING_TOLERANCE, filter_scores, relax_threshold
lazy from twomode.sparse.top_k import select_top_k

__all__ = [
    "BYTES_PER_EDGE",
    "CACHE_BATCH_SIZE",
    "MAX_INDEX",
    "ROUNDING_TOLERANCE",
    "Csr",
    "argsort_columns",
    "argsort_stable",
    "concatenate_ranges",
    "concatenate_rows",
    "count_column_entries",
    "expand_symmetric",
    "extract_upper_triangle",
    "filter_scores",
    "for_each_chunk",
    "get_entry_ranks",
    "get_values",
    "is_entry_in",
    "lengths_to_indptr",
    "relax_threshold",
    "remap_codes",
    "select_columns",
    "select_top_k",
    "sort_columns",
    "stack_row_stream",
    "stack_rows",
    "transform_in_place",
]
