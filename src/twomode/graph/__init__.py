"""The bipartite graph and its two sets of nodes."""

from twomode.graph.bipartite import (
    Bipartite,
    build_graph,
    drop_zero_edges,
    get_rows,
    select_events,
    split_lineage,
    split_storable_lineage,
)
from twomode.graph.events import Events
from twomode.graph.lineage import ROW_FILTERS, STEP_NAMES, Derivation, Origin, Step, describe_lost_step
from twomode.graph.nodes import AttributeFrame, Nodes
from twomode.graph.side import Side, get_side
from twomode.graph.time_axis import ISO_ADVICE, TimeAxis, to_seconds
from twomode.graph.weight_checks import check_positive_weights, check_weights_read
lazy from twomode.graph.attribute_frames import infer_attribute_types
lazy from twomode.graph.attributes import convert_to_frame
lazy from twomode.graph.batches import append_batch, compute_digest, conform_batch, count_repeated_rows
lazy from twomode.graph.build import DUPLICATES, build_biadjacency, drop_unit_weights, format_pair
lazy from twomode.graph.edge_attributes import resolve_weight_attribute
lazy from twomode.graph.encoding import encode_arrow, encode_by_sorting
lazy from twomode.graph.events import LATEST
lazy from twomode.graph.ids import (
    Ids,
    disambiguate_labels,
    explain_surrogate_errors,
    get_text_array,
    normalize_id_text,
    to_id_index,
    to_id_list,
    to_pandas_index,
)
lazy from twomode.graph.node_tables import (
    format_node_label,
    format_node_table,
    format_node_table_html,
    get_attribute_columns,
    join_node_attributes,
)
lazy from twomode.graph.pyg import build_edge_fields, build_node_fields
lazy from twomode.graph.pyg_data import Data
lazy from twomode.graph.replay import add_isolated_nodes, erase_left_nodes, replay_steps
lazy from twomode.graph.weighting import SCHEMES

__all__ = [
    "DUPLICATES",
    "ISO_ADVICE",
    "LATEST",
    "ROW_FILTERS",
    "SCHEMES",
    "STEP_NAMES",
    "AttributeFrame",
    "Bipartite",
    "Data",
    "Derivation",
    "Events",
    "Ids",
    "Nodes",
    "Origin",
    "Side",
    "Step",
    "TimeAxis",
    "add_isolated_nodes",
    "append_batch",
    "build_biadjacency",
    "build_edge_fields",
    "build_graph",
    "build_node_fields",
    "check_positive_weights",
    "check_weights_read",
    "compute_digest",
    "conform_batch",
    "convert_to_frame",
    "count_repeated_rows",
    "describe_lost_step",
    "disambiguate_labels",
    "drop_unit_weights",
    "drop_zero_edges",
    "encode_arrow",
    "encode_by_sorting",
    "erase_left_nodes",
    "explain_surrogate_errors",
    "format_node_label",
    "format_node_table",
    "format_node_table_html",
    "format_pair",
    "get_attribute_columns",
    "get_rows",
    "get_side",
    "get_text_array",
    "infer_attribute_types",
    "join_node_attributes",
    "normalize_id_text",
    "replay_steps",
    "resolve_weight_attribute",
    "select_events",
    "split_lineage",
    "split_storable_lineage",
    "to_id_index",
    "to_id_list",
    "to_pandas_index",
    "to_seconds",
]
