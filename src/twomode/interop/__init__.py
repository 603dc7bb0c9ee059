"""Conversion of arrays to NetworkX, Arrow and Python objects."""

lazy from twomode.interop.arrow import (
    combine_chunks,
    get_string_buffers,
    is_string_type,
    to_arrow_array,
    to_flat_arrow_array,
    to_numpy,
)
lazy from twomode.interop.networkx_edges import NetworkxGraph, add_networkx_edges
lazy from twomode.interop.python_objects import pause_garbage_collector, rows_to_lists, to_object_array

__all__ = [
    "NetworkxGraph",
    "add_networkx_edges",
    "combine_chunks",
    "get_string_buffers",
    "is_string_type",
    "pause_garbage_collector",
    "rows_to_lists",
    "to_arrow_array",
    "to_flat_arrow_array",
    "to_numpy",
    "to_object_array",
]
