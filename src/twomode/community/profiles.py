"""Find the nodes that distinguish each community, and name the community after them."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse

from twomode.display import find_name_column, format_cell
from twomode.graph import Nodes
from twomode.runtime import Floats, Ints
from twomode.sparse import Csr

NAME_NODE_COUNT = 3
_READABILITY_SAMPLE_SIZE = 1_000


class Profiles(NamedTuple):
    """Parallel arrays, sorted by community and then by descending distinctiveness."""

    communities: Ints
    nodes: Ints
    counts: Ints
    reaches: Floats
    lifts: Floats


def compute_profiles(
    edges: Csr, row_labels: Ints, column_labels: Ints, n: int, *, members_only: bool
) -> Profiles:
    """Return the `n` columns of `edges` that best distinguish the rows of each community.

    A column's reach is the fraction of the community's rows that are adjacent to it, and its lift is that
    reach over its reach among all rows. Lift alone favors rare columns, and reach alone popular ones, so the
    order is by `reach * log(lift)`. `members_only` omits the columns of other communities.
    """
    rows = np.flatnonzero(row_labels >= 0)
    shape = (max(row_labels.max(), column_labels.max()) + 1, edges.n_rows)
    indicator = sparse.csr_array((np.ones(len(rows)), (row_labels[rows], rows)), shape)
    counts = (indicator @ edges.with_weights(None).to_scipy()).tocoo()
    communities, nodes = counts.coords
    reaches = counts.data / np.bincount(row_labels[rows])[communities]
    lifts = reaches * len(rows) / np.bincount(nodes, counts.data)[nodes]
    is_member = column_labels[nodes] == communities
    kept = np.flatnonzero(is_member if members_only else is_member | (lifts > 1))
    scores = reaches[kept] * np.log(lifts[kept])
    kept = kept[np.lexsort((nodes[kept], -reaches[kept], -scores, communities[kept]))]
    kept = kept[np.arange(len(kept)) - np.searchsorted(communities[kept], communities[kept]) < n]
    return Profiles(communities[kept], nodes[kept], counts.data[kept].astype(int), reaches[kept], lifts[kept])


def name_communities(profiles: Profiles, nodes: Nodes, community_count: int) -> list[str]:
    """Join the names of each community's profile nodes. A community without any is named by its number."""
    names: list[list[str]] = [[] for _ in range(community_count)]
    for community, name in zip(profiles.communities, _get_node_names(nodes, profiles.nodes), strict=True):
        names[community].append(name)
    return [", ".join(dict.fromkeys(parts)) or f"community {index}" for index, parts in enumerate(names)]


def has_readable_names(nodes: Nodes) -> bool:
    """Return whether most nodes have a name or an id that is more letters than digits."""
    names = _get_node_names(nodes, np.arange(min(len(nodes), _READABILITY_SAMPLE_SIZE)))
    return 2 * sum(sum(map(str.isalpha, name)) > sum(map(str.isdigit, name)) for name in names) > len(names)


def _get_node_names(nodes: Nodes, indices: Ints) -> list[str]:
    ids, column = nodes.ids[indices], find_name_column(nodes.ids, nodes.attributes)
    names = (
        pd.Series(ids)
        if column is None or nodes.attributes is None
        else nodes.attributes[column].iloc[indices]
    )
    return [" ".join(format_cell(name).split()) or str(node) for node, name in zip(ids, names, strict=True)]
