"""Node selection, layout and styling without Matplotlib, shared by the plots and the report."""

lazy from twomode.plot.scene.bipartite_subgraphs import select_bipartite_subgraph
lazy from twomode.plot.scene.colors import COLORMAP_NAME, MARKERS, PALETTE, Coloring, choose_colors
lazy from twomode.plot.scene.edge_selection import select_strongest_edges
lazy from twomode.plot.scene.labels import (
    check_label,
    get_attribute,
    get_name_column,
    get_node_names,
    get_short_labels,
    make_attribute_error,
    truncate_middle,
)
lazy from twomode.plot.scene.network_scene import MAX_EDGES, Scene, build_scene
lazy from twomode.plot.scene.node_limits import MAX_NODES, NodeLimit, format_most_active_note
lazy from twomode.plot.scene.node_values import (
    COMMUNITY,
    MAX_KEY_LENGTH,
    NodeValues,
    Sizing,
    check_series_side,
    resolve_bipartite_values,
)
lazy from twomode.plot.scene.ordering import (
    interleave_communities,
    minimize_crossings,
    order_biadjacency,
    order_by_nestedness,
    order_square_matrix,
)
lazy from twomode.plot.scene.subgraphs import select_subgraph
lazy from twomode.plot.scene.submatrices import extract_dense_block
lazy from twomode.plot.scene.weight_styles import (
    format_short_number,
    format_width_note,
    get_line_styles,
    is_skewed,
    normalize_weights,
)

__all__ = [
    "COLORMAP_NAME",
    "COMMUNITY",
    "MARKERS",
    "MAX_EDGES",
    "MAX_KEY_LENGTH",
    "MAX_NODES",
    "PALETTE",
    "Coloring",
    "NodeLimit",
    "NodeValues",
    "Scene",
    "Sizing",
    "build_scene",
    "check_label",
    "check_series_side",
    "choose_colors",
    "extract_dense_block",
    "format_most_active_note",
    "format_short_number",
    "format_width_note",
    "get_attribute",
    "get_line_styles",
    "get_name_column",
    "get_node_names",
    "get_short_labels",
    "interleave_communities",
    "is_skewed",
    "make_attribute_error",
    "minimize_crossings",
    "normalize_weights",
    "order_biadjacency",
    "order_by_nestedness",
    "order_square_matrix",
    "resolve_bipartite_values",
    "select_bipartite_subgraph",
    "select_strongest_edges",
    "select_subgraph",
    "truncate_middle",
]
