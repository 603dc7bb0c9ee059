"""Select the edges or nodes that a subgraph keeps."""

import numpy as np

from twomode.errors import InputError
from twomode.graph.build import drop_unit_weights
from twomode.graph.ids import to_id_index, to_id_list
from twomode.graph.nodes import Nodes
from twomode.graph.weight_checks import WeightedGraph, check_weights_read
from twomode.runtime import Bools, choose_wording
from twomode.sparse import Csr, relax_threshold


def filter_by_sign(matrix: Csr, compare: np.ufunc) -> Csr | None:
    """Keep the entries for which `compare(weight, 0)` is true. Return None if that is all of them."""
    if matrix.weights is None or (keep_mask := compare(matrix.weights, 0)).all():
        return None
    return drop_unit_weights(matrix.filter_entries(keep_mask))


def filter_by_weight(g: WeightedGraph, min_weight: float) -> Csr:
    """Return the biadjacency matrix without the entries below `min_weight`."""
    option = choose_wording("min_weight=", "--min-edge-weight ")
    check_weights_read(g, f"The filter {option}{float(min_weight):g}")
    return g.biadjacency.filter_entries(g.biadjacency.values >= relax_threshold(min_weight))


def build_node_mask(nodes: Nodes, ids: object, *, invert: bool, ignore_unknown: bool) -> Bools:
    """Return the mask of the nodes that `Bipartite.select_nodes` keeps."""
    if getattr(ids, "dtype", None) == np.bool_ and nodes.ids.dtype != np.bool_:
        raise InputError("ids must hold node ids, got a Boolean mask. Pass g.ids(side)[mask].")
    indices = nodes.match_indices(to_id_index(to_id_list(ids))) if ignore_unknown else nodes.get_indices(ids)
    keep_mask = np.full(len(nodes), invert)
    keep_mask[indices[indices >= 0]] = not invert
    return keep_mask
