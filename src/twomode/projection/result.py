"""A one-mode network: the result of a projection, and its exports."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass, field
from functools import partial
from operator import call
from pathlib import Path

import numpy as np
import pyarrow as pa
lazy import igraph
lazy import networkx as nx
lazy import pandas as pd
lazy from scipy import sparse

from twomode.display import escape_control_characters, find_name_column, format_count
from twomode.graph import Nodes, format_node_table, format_node_table_html, get_attribute_columns
from twomode.interop import to_object_array
from twomode.projection.edge_batches import ENDPOINT_COLUMNS, EdgeBatchBuilder, EdgeColumn, to_arrow_ids
from twomode.projection.matrices import MERGE_FUNCTIONS, build_full_matrix, merge_directions
from twomode.projection.networks import build_igraph_graph, build_networkx_graph
from twomode.projection.size_checks import check_export_memory
from twomode.projection.via import Via
from twomode.runtime import Ints, check_choice, check_count, import_extra, map_ordered, partition_by_cost
from twomode.sparse import BYTES_PER_EDGE, Csr, select_top_k
lazy from twomode import io
lazy from twomode.graph import Data, build_edge_fields, build_node_fields

SYMMETRIZE_METHODS = tuple(MERGE_FUNCTIONS)
_PREVIEW_EDGE_COUNT = 10
_EDGE_BATCH_SIZE = 1 << 19
_THREADING_THRESHOLD = 50_000


@dataclass(frozen=True, eq=False, repr=False)
class Projection:
    """A weighted network on the nodes of one side, as returned by `project`.

    An undirected projection lists each pair once, with the smaller id first.

    Attributes
    ----------
    ids : pandas.Index
        Every node of the side, with or without edges.
    n_edges : int
        The number of edges.
    directed : bool
        Whether an edge from `u` to `v` is distinct from one from `v` to `u`.
    measure : str
        The name or formula of the measure that gave the weights.
    nodes : Nodes
        The side's name, ids and node attributes.
    matrix : Csr
        The edges, with one row for each node. Only the upper triangle is stored if undirected.
    columns : mapping
        Further arrays with one value for each edge, such as a backbone's p-values.
    via : Via or None
        The shared neighbors of each edge, if `via=True` was passed.
    inputs : tuple of Path
        The files that the graph was read from, which `write` never overwrites.
    other_side : str or None
        The name of the graph's other side.

    Examples
    --------
    >>> import twomode as tm
    >>> p = tm.project(tm.datasets.shoppers(), onto="customer")
    >>> p.n_edges, p.directed
    (45, False)
    """

    nodes: Nodes
    matrix: Csr
    directed: bool
    measure: str
    columns: Mapping[str, EdgeColumn] = field(default_factory=dict)
    via: Via | None = field(default=None, kw_only=True)
    inputs: tuple[Path, ...] = field(default=(), kw_only=True)
    other_side: str | None = field(default=None, kw_only=True)

    @property
    def ids(self) -> pd.Index:
        """Every node of the side, with or without edges."""
        return self.nodes.ids

    @property
    def n_edges(self) -> int:
        return self.matrix.nnz

    def neighbors(self, node: Hashable, n: int | None = None) -> pd.DataFrame:
        """Return the neighbors of a node, in descending order of weight.

        Parameters
        ----------
        node : hashable
            The node's id.
        n : int, optional
            The maximum number of neighbors. By default, all are returned.

        Returns
        -------
        pandas.DataFrame
            The columns `target` and `weight`, any further columns, and the targets' attributes.

        Raises
        ------
        UnknownIdError
            If `node` is not on the projected side.

        Examples
        --------
        >>> import twomode as tm
        >>> p = tm.project(tm.datasets.shoppers(), onto="customer", measure="jaccard")
        >>> p.neighbors("Ava", n=1)
           target  weight
        0  Sophia    0.75
        """
        check_count("n", n)
        index, matrix = self.nodes.get_index(node), self.matrix
        edges: Ints = np.arange(matrix.indptr[index], matrix.indptr[index + 1])
        targets = matrix.indices[edges]
        if not self.directed:
            incoming = np.flatnonzero(matrix.indices[: matrix.indptr[index]] == index)
            edges = np.r_[incoming, edges]
            targets = np.r_[np.searchsorted(matrix.indptr, incoming, side="right") - 1, targets]
        order = select_top_k(matrix.values[edges], n)
        return self._build_frame({"target": targets[order]}, edges[order])

    def symmetrize(self, how: str = "max") -> Projection:
        """Merge the two directions of each pair into one undirected edge.

        A pair that is linked in one direction keeps its weight. Further columns come from the edge whose
        weight was chosen, or with "mean" from the edge that starts at the smaller id.

        Parameters
        ----------
        how : {"max", "min", "mean"}
            How to combine the two weights.

        Returns
        -------
        Projection
            An undirected network. One that is already undirected is returned unchanged.

        Raises
        ------
        InputError
            If `how` is not one of these.

        Examples
        --------
        >>> import twomode as tm
        >>> p = tm.project(tm.datasets.shoppers(), onto="customer", top_k=2)
        >>> p.directed, p.symmetrize().directed
        (True, False)
        """
        check_choice("how", how, SYMMETRIZE_METHODS)
        if not self.directed:
            return self
        upper_triangle, edge_indices = merge_directions(self.matrix, how, bool(self.columns or self.via))
        columns = {name: column.take(edge_indices) for name, column in self.columns.items()}
        via = self.via.take(edge_indices) if self.via else None
        return Projection(
            self.nodes,
            upper_triangle,
            False,
            self.measure,
            columns,
            via=via,
            inputs=self.inputs,
            other_side=self.other_side,
        )

    def to_pandas(self) -> pd.DataFrame:
        """Return the edge table as a DataFrame.

        Returns
        -------
        pandas.DataFrame
            `source`, `target`, `weight`, any further columns, and the attributes of both endpoints.

        Raises
        ------
        TooLargeError
            If the result would not fit in memory.

        Examples
        --------
        >>> import twomode as tm
        >>> p = tm.project(tm.datasets.shoppers(), onto="customer")
        >>> list(p.to_pandas())
        ['source', 'target', 'weight']
        """
        check_export_memory(self._estimate_table_bytes(), "The edge table")
        return self._build_frame({"source": self.matrix.get_entry_rows(), "target": self.matrix.indices})

    def to_arrow(self) -> pa.Table:
        """Return the edge table for Arrow, Polars or DuckDB.

        Returns
        -------
        pyarrow.Table
            The rows and columns of `to_pandas`.

        Raises
        ------
        TooLargeError
            If the result would not fit in memory.
        InputError
            If the ids have mixed types.

        Examples
        --------
        >>> import twomode as tm
        >>> p = tm.project(tm.datasets.shoppers(), onto="customer")
        >>> p.to_arrow().num_rows
        45
        """
        check_export_memory(self._estimate_table_bytes(), "The edge table")
        return to_edge_batches(self).read_all()

    def to_scipy(self) -> sparse.csr_array:
        """Return the adjacency matrix, with rows and columns in the order of `ids`.

        Returns
        -------
        scipy.sparse.csr_array
            Both triangles of an undirected network. Edges of weight 0 are stored explicitly.

        Raises
        ------
        TooLargeError
            If the result would not fit in memory.

        Examples
        --------
        >>> import twomode as tm
        >>> p = tm.project(tm.datasets.shoppers(), onto="customer")
        >>> p.to_scipy().nnz
        90
        """
        check_export_memory(self.n_edges * BYTES_PER_EDGE * (1 if self.directed else 3), "The matrix")
        return build_full_matrix(self.matrix, self.directed)

    def to_networkx(self, multigraph: bool | None = None) -> nx.Graph:  # type: ignore[type-arg]
        """Return a NetworkX graph with every node, its attributes, and each edge's `weight` and columns.

        Parameters
        ----------
        multigraph : bool, optional
            Make one edge for each shared neighbor, keyed by its id and carrying the whole pair's weight.
            This is the default after `via=True`, where False lists the neighbors on one edge instead.

        Returns
        -------
        networkx.Graph
            A `Graph`, `DiGraph`, `MultiGraph` or `MultiDiGraph`.

        Raises
        ------
        InputError
            If `multigraph=True` and the projection was made without `via=True`.
        TooLargeError
            If the result would not fit in memory.

        Examples
        --------
        >>> import twomode as tm
        >>> p = tm.project(tm.datasets.shoppers(), onto="customer", via=True)
        >>> p.to_networkx().number_of_edges()
        80
        """
        multigraph = self.via is not None if multigraph is None else multigraph
        return build_networkx_graph(
            self.nodes, self.matrix, self._edge_columns, directed=self.directed, multigraph=multigraph
        )

    def to_igraph(self) -> igraph.Graph:
        """Return an igraph graph with the node attributes and each edge's `weight` and columns.

        Returns
        -------
        igraph.Graph
            Its vertices are in the order of `ids`, and have the id as the attribute `name`.

        Raises
        ------
        MissingExtraError
            If igraph is not installed.
        TooLargeError
            If the result would not fit in memory.

        Examples
        --------
        >>> import twomode as tm
        >>> p = tm.project(tm.datasets.shoppers(), onto="customer")
        >>> p.to_igraph().ecount()  # doctest: +SKIP
        45
        """
        return build_igraph_graph(self.nodes, self.matrix, self._edge_columns, directed=self.directed)

    def to_pyg(self, x: object = None) -> Data:
        """Return the network for PyTorch Geometric. An undirected edge is listed in both directions.

        Parameters
        ----------
        x : Embedding, DataFrame, array or tensor, optional
            Node features. An embedding or a DataFrame is matched by id. An array is in the order of `ids`.

        Returns
        -------
        torch_geometric.data.Data
            With `edge_index`, `edge_weight`, any further columns, `ids` and `x`.

        Raises
        ------
        MissingExtraError
            If PyTorch Geometric is not installed.

        Examples
        --------
        >>> import twomode as tm
        >>> p = tm.project(tm.datasets.shoppers(), onto="customer")
        >>> p.to_pyg().edge_index.shape  # doctest: +SKIP
        torch.Size([2, 90])
        """
        import_extra("torch_geometric.data", "pyg")
        graph = Data(**build_node_fields(self.nodes, x), **build_edge_fields(build_adjacency(self)))
        if self.columns:  # expanding a matrix of edge numbers gives the edge behind each entry
            edge_numbers = self.matrix.with_weights(np.arange(1.0, self.n_edges + 1))
            edges = build_full_matrix(edge_numbers, self.directed).data.astype(np.int64) - 1
            for name, column in self.columns.items():
                graph[name] = import_extra("torch", "pyg").from_numpy(column[edges])
        return graph

    def write(self, path: io.PathLike) -> None:
        """Write the edge table, or the network with its node attributes, to a file.

        Parameters
        ----------
        path : str or Path
            The suffix selects the format. Tables are .csv, .tsv, .jsonl (each also with .gz or .zst),
            .parquet and .xlsx. Networks are .graphml and .gexf.

        Raises
        ------
        InputError
            If the suffix is not supported, or `path` is one of the graph's input files.

        Examples
        --------
        >>> import twomode as tm
        >>> p = tm.project(tm.datasets.shoppers(), onto="customer")
        >>> from tempfile import TemporaryDirectory
        >>> with TemporaryDirectory() as directory:
        ...     p.write(f"{directory}/customers.csv")
        """
        suffix = io.check_output_path(path, (*io.TABLE_SUFFIXES, *io.NETWORK_SUFFIXES), self.inputs)
        if suffix in io.NETWORK_SUFFIXES:
            attributes, edges = (
                self.nodes.attributes,
                to_edge_batches(self, for_writer=True, attributes=False),
            )
            ids, label = to_arrow_ids(self.nodes, allow_strings=True), find_name_column(self.ids, attributes)
            io.write_network(ids, edges, path, directed=self.directed, attributes=attributes, label=label)
        else:
            io.write_table(to_edge_batches(self, for_writer=True), path)

    @property
    def summary(self) -> str:
        """The size and measure in one line."""
        edges = format_count(self.n_edges, "directed edge" if self.directed else "undirected edge")
        return f"{type(self).__name__}: {len(self.nodes):,} {self.nodes.name}, {edges}, {self.measure}"

    def __repr__(self) -> str:
        return f"<{escape_control_characters(self.summary)}>"

    def __str__(self) -> str:
        return format_node_table(
            self._build_preview(), dict.fromkeys(ENDPOINT_COLUMNS, self.nodes), self.summary, self.n_edges
        )

    def _repr_html_(self) -> str:
        return format_node_table_html(
            self._build_preview(), dict.fromkeys(ENDPOINT_COLUMNS, self.nodes), self.summary, self.n_edges
        )

    @property
    def _edge_columns(self) -> dict[str, EdgeColumn | Via]:
        columns: dict[str, EdgeColumn | Via] = {"weight": self.matrix.values, **self.columns}
        return columns | {"via": self.via} if self.via else columns

    def _estimate_table_bytes(self) -> int:
        id_bytes = self.ids.nbytes + sum(
            column.nbytes for column in get_attribute_columns("", self.nodes).values()
        )
        node_bytes = max(id_bytes // max(len(self.ids), 1), 8)
        via_bytes = 0 if self.via is None else 8 * self.via.matrix.nnz + 64 * self.n_edges
        return int(self.n_edges * (2 * node_bytes + 8 + 8 * len(self.columns)) + via_bytes)

    def _build_preview(self) -> pd.DataFrame:
        edges = np.arange(min(self.n_edges, _PREVIEW_EDGE_COUNT))
        sources = np.searchsorted(self.matrix.indptr, edges, side="right") - 1
        return self._build_frame({"source": sources, "target": self.matrix.indices[edges]}, edges)

    def _build_frame(self, endpoints: Mapping[str, Ints], edges: Ints | None = None) -> pd.DataFrame:
        """Return a table of the `edges` (None for all), given the node indices of their `endpoints`."""
        column_tasks = {
            endpoint: partial(self.nodes.take_ids, indices) for endpoint, indices in endpoints.items()
        }
        for endpoint, indices in endpoints.items():
            attributes = get_attribute_columns(endpoint, self.nodes)
            column_tasks |= {name: partial(values.array.take, indices) for name, values in attributes.items()}
        threads = None if len(endpoints["target"]) > _THREADING_THRESHOLD else 1
        node_columns = dict(zip(column_tasks, map_ordered(call, column_tasks.values(), threads), strict=True))
        return pd.DataFrame(
            {endpoint: node_columns.pop(endpoint) for endpoint in endpoints}
            | self._copy_edge_columns(edges)
            | node_columns,
            copy=False,
        )

    def _copy_edge_columns(self, edges: Ints | None = None) -> dict[str, EdgeColumn]:
        """Return a copy of every column except the endpoints, for the `edges` (None for all)."""
        columns: dict[str, EdgeColumn] = {"weight": self.matrix.values, **self.columns}
        values: dict[str, EdgeColumn] = {
            name: column.copy() if edges is None else column.take(edges) for name, column in columns.items()
        }
        if self.via:
            values["via"] = to_object_array((self.via if edges is None else self.via.take(edges)).tolist())
        return values


def build_adjacency(projection: Projection) -> Csr:
    """Return the adjacency matrix, in which an undirected edge is stored in both triangles."""
    return Csr.from_scipy(projection.to_scipy())


def to_edge_batches(
    projection: Projection, *, for_writer: bool = False, attributes: bool = True
) -> pa.RecordBatchReader:
    """Return the edge table as a stream of Arrow batches. `EdgeBatchBuilder` describes `for_writer`."""
    matrix, via = projection.matrix, projection.via
    builder = EdgeBatchBuilder(
        projection.nodes,
        via.nodes if via else None,
        projection.columns,
        for_writer=for_writer,
        attributes=attributes,
    )

    def build_batch(row_range: tuple[int, int]) -> pa.RecordBatch:
        start, stop = matrix.indptr[[*row_range]]
        via_rows = via.matrix.slice_rows(start, stop) if via else None
        columns = (column[start:stop] for column in projection.columns.values())
        return builder.build_batch(np.arange(*row_range), matrix.slice_rows(*row_range), via_rows, *columns)

    batches = map_ordered(build_batch, partition_by_cost(matrix.lengths / _EDGE_BATCH_SIZE))
    return pa.RecordBatchReader.from_batches(builder.schema, batches)
