"""`Communities`: the labels that `tm.detect_communities` returns, with their tables and files."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from scipy import sparse

from twomode import io
from twomode.community.modularity import UNASSIGNED, ModularityProblem
from twomode.community.profiles import (
    NAME_NODE_COUNT,
    Profiles,
    compute_profiles,
    has_readable_names,
    name_communities,
)
from twomode.display import format_count, format_html_table, format_text_table
from twomode.errors import InputError
from twomode.graph import Bipartite, Nodes, get_side, join_node_attributes
from twomode.projection import Projection
from twomode.runtime import Ints, check_choice, check_count, format_option
from twomode.sparse import Csr

_PREVIEW_ROW_COUNT = 20


@dataclass(frozen=True, eq=False, repr=False)
class Communities:
    """The groups that `tm.detect_communities` found, numbered from 0 by descending size.

    Attributes
    ----------
    network : Bipartite or Projection
        The network that was divided.
    modularity : float
        The modularity of the groups at `resolution`. It is near 0 without structure, and at most 1.
    resolution : float
        The resolution parameter.

    Examples
    --------
    >>> import twomode as tm
    >>> tm.detect_communities(tm.datasets.shoppers(), n_communities=2).n_communities
    2
    """

    network: Bipartite | Projection
    _labels: Ints  # of the left nodes, followed by the right nodes
    modularity: float
    resolution: float

    @property
    def n_communities(self) -> int:
        """The number of communities."""
        return int(self._labels.max()) + 1

    @property
    def sides(self) -> tuple[str, ...]:
        """The names of the sides that have labels: two for a graph, and one for a projection."""
        return self.network.sides if isinstance(self.network, Bipartite) else (self.network.nodes.name,)

    def get_labels(self, side: str | None = None) -> pd.Series:
        """Return the community of each node on one side.

        Parameters
        ----------
        side : str, optional
            The name of the side. A projection has only one, so it needs none.

        Returns
        -------
        pandas.Series
            Integers indexed by id. A node without edges has -1.

        Examples
        --------
        >>> import twomode as tm
        >>> len(tm.detect_communities(tm.datasets.shoppers()).get_labels("customer"))
        10
        """
        nodes, labels = self._select_side(side)
        return pd.Series(labels, nodes.ids.rename(nodes.name), name="community", copy=True)

    def get_summary(self, name_side: str | None = None) -> pd.DataFrame:
        """Return one row for each community, with its size, its share of the weight and a name.

        Parameters
        ----------
        name_side : str, optional
            The side whose nodes name the communities, as in `get_profiles`.

        Returns
        -------
        pandas.DataFrame
            `community`; `size`, its number of nodes; in a graph, `SIDE count` for each side; `share`, the
            fraction of the total weight that is at its nodes; and `name`, its three most distinctive nodes.

        Examples
        --------
        >>> import twomode as tm
        >>> list(tm.detect_communities(tm.datasets.shoppers()).get_summary())
        ['community', 'size', 'customer count', 'store count', 'share', 'name']
        """
        columns = {"community": np.arange(self.n_communities), "size": self._count_members(self._labels)}
        if isinstance(self.network, Bipartite):
            columns |= {
                f"{name} count": self._count_members(self._select_side(name)[1]) for name in self.sides
            }
        strengths = ModularityProblem.from_network(self.network).masses.sum(1)
        shares = np.bincount(self._labels - UNASSIGNED, strengths)[1:]
        return pd.DataFrame({**columns, "share": shares, "name": self._compute_names(name_side)})

    def get_profiles(self, n: int = 10, side: str | None = None) -> pd.DataFrame:
        """Return the most distinctive nodes of each community, in descending order of `reach * log(lift)`.

        Parameters
        ----------
        n : int
            The maximum number of nodes for each community.
        side : str, optional
            The side to list. The default is the right side, unless only the left side has readable names.

        Returns
        -------
        pandas.DataFrame
            `community`, the id, `count`, `reach`, `lift` and the attributes. For products, `count` is
            the number of the community's customers who bought the product, `reach` is their fraction of the
            community's customers, and `lift` is `reach` divided by the same fraction among all customers. In
            a projection, they count the members that are the node's neighbors.

        Examples
        --------
        >>> import twomode as tm
        >>> g = tm.Bipartite.from_edges([(1, "tea"), (2, "tea"), (3, "jam"), (4, "jam")])
        >>> tm.detect_communities(g).get_profiles()
           community right  count  reach  lift
        0          0   tea      2    1.0   2.0
        1          1   jam      2    1.0   2.0
        """
        check_count("n", n, required=True)
        nodes, profiles = self._compute_profiles(side, n)
        table = pd.DataFrame(
            {
                "community": profiles.communities.astype(np.int64),
                "node": nodes.take_ids(profiles.nodes),
                "count": profiles.counts,
                "reach": profiles.reaches,
                "lift": profiles.lifts,
            }
        )
        return _describe_nodes(table, nodes)

    def to_pandas(self, side: str | None = None, *, name_side: str | None = None) -> pd.DataFrame:
        """Return one row for each node.

        Parameters
        ----------
        side : str, optional
            List only this side, with its node attributes. By default, a graph lists both sides.
        name_side : str, optional
            The side whose nodes name the communities, as in `get_profiles`.

        Returns
        -------
        pandas.DataFrame
            The id, `community` and `community name`. The id column is named after its side; with both
            sides it is `node`, and `side` follows it.

        Examples
        --------
        >>> import twomode as tm
        >>> list(tm.detect_communities(tm.datasets.shoppers()).to_pandas())
        ['node', 'side', 'community', 'community name']
        """
        names = self._compute_names(name_side)
        tables = []
        for side_name in self.sides if side is None else [side]:
            nodes, labels = self._select_side(side_name)
            tables.append(
                pd.DataFrame({"node": nodes.ids, "side": nodes.name, **_build_columns(labels, names)})
            )
        if len(tables) == 1:
            return _describe_nodes(tables[0].drop(columns="side"), nodes)
        return pd.concat(tables, ignore_index=True)

    def write(self, path: io.PathLike, side: str | None = None, *, name_side: str | None = None) -> None:
        """Write the table of `to_pandas`, or the network with the communities as node attributes.

        Parameters
        ----------
        path : str or Path
            The suffix selects the format. Tables are .csv, .tsv, .jsonl (each also with .gz or .zst),
            .parquet and .xlsx. Networks are .graphml and .gexf; their nodes get `community` and
            `community name`, and an existing attribute of either name gets the prefix "input".
        side : str, optional
            In a table, list only this side, with its node attributes.
        name_side : str, optional
            The side whose nodes name the communities, as in `get_profiles`.

        Raises
        ------
        InputError
            If the suffix is not supported, or `path` is one of the graph's input files.

        Examples
        --------
        >>> import tempfile, twomode as tm
        >>> with tempfile.TemporaryDirectory() as directory:
        ...     tm.detect_communities(tm.datasets.shoppers()).write(f"{directory}/segments.csv", "customer")
        """
        network = self.network
        inputs = network.sources if isinstance(network, Bipartite) else network.inputs
        suffix = io.check_output_path(path, (*io.TABLE_SUFFIXES, *io.NETWORK_SUFFIXES), inputs)
        if suffix not in io.NETWORK_SUFFIXES:
            io.write_table(self.to_pandas(side, name_side=name_side), path)
            return
        if side is not None:
            raise InputError(
                f"{format_option('side', side)} applies to tables, but {suffix} holds a network."
            )
        names = self._compute_names(name_side)
        labeled = [_attach_columns(*self._select_side(side_name), names) for side_name in self.sides]
        if isinstance(network, Bipartite):
            replace(network, left=labeled[0], right=labeled[1]).write(path)
        else:
            replace(network, nodes=labeled[0]).write(path)

    @property
    def summary(self) -> str:
        """The number of communities and their modularity, in one line."""
        text = f"Communities: {format_count(self.n_communities, 'group')}, modularity {self.modularity:.4f}"
        count = int((self._labels == UNASSIGNED).sum())
        return f"{text}, {format_count(count, 'node')} without edges" if count else text

    def __repr__(self) -> str:
        return f"<{self.summary}>"

    def __str__(self) -> str:
        return format_text_table(self._build_preview(), self.summary, total=self.n_communities)

    def _repr_html_(self) -> str:
        return format_html_table(self._build_preview(), self.summary, total=self.n_communities)

    def _build_preview(self) -> pd.DataFrame:
        return self.get_summary().head(_PREVIEW_ROW_COUNT).round({"share": 3})

    def _count_members(self, labels: Ints) -> Ints:
        return np.bincount(labels[labels != UNASSIGNED], minlength=self.n_communities)

    def _select_side(self, name: str | None, parameter: str = "side") -> tuple[Nodes, Ints]:
        if isinstance(self.network, Projection):
            check_choice(parameter, self.sides[0] if name is None else name, self.sides)
            return self.network.nodes, self._labels
        if name is None:
            raise InputError(f"A graph has two sides. Give side={self.sides[0]!r} or side={self.sides[1]!r}.")
        side, left_count = get_side(self.network, name, parameter), len(self.network.left)
        return side.nodes, self._labels[:left_count] if side.is_left else self._labels[left_count:]

    def _compute_profiles(self, name: str | None, n: int) -> tuple[Nodes, Profiles]:
        network = self.network
        if isinstance(network, Projection):
            nodes, labels = self._select_side(name)
            adjacency = ModularityProblem.from_network(network).adjacency
            # A node counts as its own neighbor, so that reach is 1 in a clique or a singleton.
            edges = adjacency.filter_entries(adjacency.values > 0).to_scipy() + sparse.eye_array(len(nodes))
            return nodes, compute_profiles(
                Csr.from_scipy(edges.tocsr()), labels, labels, n, members_only=True
            )
        if name is None:
            prefers_left = has_readable_names(network.left) and not has_readable_names(network.right)
            name = network.sides[0 if prefers_left else 1]
        nodes, labels = self._select_side(name)
        other = get_side(network, name, "side").other.positive
        other_labels = self._select_side(other.nodes.name)[1]
        return nodes, compute_profiles(other.matrix, other_labels, labels, n, members_only=False)

    def _compute_names(self, side: str | None) -> list[str]:
        if side is not None:
            self._select_side(side, "name_side")
        nodes, profiles = self._compute_profiles(side, NAME_NODE_COUNT)
        return name_communities(profiles, nodes, self.n_communities)


def _describe_nodes(table: pd.DataFrame, nodes: Nodes) -> pd.DataFrame:
    """Name the column "node" after the side, unless that name is taken, and append the node attributes."""
    column = "node" if nodes.name in table else nodes.name
    return join_node_attributes(table.rename(columns={"node": column}), {column: nodes})


def _build_columns(labels: Ints, names: list[str]) -> dict[str, Ints | pd.api.extensions.ExtensionArray]:
    return {"community": labels, "community name": pd.array(names, "str").take(labels, allow_fill=True)}


def _attach_columns(nodes: Nodes, labels: Ints, names: list[str]) -> Nodes:
    columns = _build_columns(labels, names)
    attributes = pd.DataFrame(index=nodes.ids) if nodes.attributes is None else nodes.attributes
    attributes = attributes.rename(columns={name: f"input {name}" for name in columns})
    return replace(nodes, attributes=attributes.assign(**columns))
