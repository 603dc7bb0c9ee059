"""The immutable bipartite graph. Its methods delegate to the other modules of this package."""

import os
from collections.abc import Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
lazy import pandas as pd
lazy from scipy import sparse

from twomode.display import format_count
from twomode.errors import InputError
from twomode.graph import igraph_conversion, networkx_conversion
from twomode.graph.build import build_biadjacency
from twomode.graph.edge_attributes import (
    WeightAttribute,
    resolve_weight_attribute,
    sample_igraph_attributes,
    sample_networkx_attributes,
)
from twomode.graph.events import Events
from twomode.graph.ids import explain_surrogate_errors, to_id_index, to_id_list
from twomode.graph.lineage import ROW_FILTERS, SUBGRAPH_STEPS, Derivation, Origin, Step
from twomode.graph.nodes import Nodes
from twomode.graph.side_names import is_left_side, swap_side_names
from twomode.graph.step_order import erase_attributes, hoist_row_filter
from twomode.graph.time_axis import Duration, Time, TimeAxis
from twomode.graph.time_steps import decay_events, mask_window, require_events
from twomode.graph.weight_checks import check_positive_weights, check_weights_read
from twomode.graph.weighting import SCHEMES, apply_scheme
from twomode.interop import NetworkxGraph
from twomode.runtime import Bools, Floats, Ints, check_choice, check_count, check_number, import_extra
from twomode.sparse import Csr, count_column_entries, select_columns
lazy from twomode.engine import transpose_matrix
lazy from twomode.graph.attributes import AttributeTable, index_by_id
lazy from twomode.graph.edge_list import encode_edge_list
lazy from twomode.graph.edge_tables import build_edge_table, format_edge_preview
lazy from twomode.graph.filters import build_node_mask, filter_by_sign, filter_by_weight
lazy from twomode.graph.matrix_conversion import convert_matrix
lazy from twomode.graph.merging import NodeMapping, merge_side, tabulate_mapping
lazy from twomode.graph.pyg import to_hetero_data
lazy from twomode.io import add_edges, write_graph  # the one upward import: only `io` knows formats

_NO_AXIS = TimeAxis("", False, None, None)  # for rows without times, whose `times` are all 0


@dataclass(frozen=True, eq=False, repr=False)
class Bipartite:
    """Two sets of nodes, and weighted edges between them.

    Create one with `tm.read` or a `from_*` method. A side is named by its column's name, or by "left" or
    "right". A pair of weight 0 is not an edge, and only a positive edge makes two nodes neighbors.

    Attributes
    ----------
    shape : tuple of int
        The numbers of left and right nodes.
    sides : tuple of str
        The names of the left and right sides.
    n_edges : int
        The number of pairs whose weight is not 0.
    positive : Bipartite
        The same nodes with only the edges of positive weight.
    summary : str
        The numbers of nodes and edges, as text.
    account : str
        One line on what `tm.read` read and skipped.
    weight_name : str or None
        The name of the column that the weights were read from.
    period : tuple or None
        The first and last times, if the graph was read with `time`.

    Examples
    --------
    >>> g = Bipartite.from_edges([("Ava", "Books", 7), ("Alex", "Books", 4)], left="customer", right="store")
    >>> g.shape, g.n_edges, list(g.ids("customer"))
    ((2, 1), 2, ['Alex', 'Ava'])
    """

    left: Nodes
    right: Nodes
    biadjacency: Csr  # stores every pair, including those of weight 0
    account: str = ""  # what `tm.read` read and skipped, in one line
    sources: tuple[Path, ...] = ()  # the files it was read from, which no writer may replace
    unused_numeric_columns: tuple[str, ...] = ()  # columns of the input that might have been the weights
    weight_name: str | None = None
    source_events: Events | None = None  # the rows of this graph or of one that it derives from; see `events`
    origin: Origin = field(default_factory=Origin)
    derivation: Derivation[Bipartite] | None = None  # read it through `split_lineage`

    def __post_init__(self) -> None:
        if self.left.name == self.right.name:
            raise InputError(f"Both sides are named {self.left.name!r}. left and right must differ.")

    def __getstate__(self) -> dict[str, object]:
        """Omit the caches, and the rows that a selection or a window removed, from pickles and copies."""
        base, steps = split_storable_lineage(self)
        state = {entry.name: getattr(self if steps else base, entry.name) for entry in fields(self)}
        untimed_rows = None if steps or base.origin.untimed_rows is None else get_rows(self)
        return state | {
            "source_events": None if self.events is None else replace(self.events),
            "origin": replace(base.origin, untimed_rows=untimed_rows),
        }

    @cached_property
    def events(self) -> Events | None:
        """The timestamped rows, or None without times. Filters defer their work on the rows until now."""
        source = self.source_events
        return None if source is None else source.align_to(self.left, self.right, self.biadjacency)

    @property
    def period(self) -> tuple[Time, Time] | None:
        """The first and last times, or None without times."""
        if not (events := self.events):
            return None
        first, last = events.axis.to_index(np.array([events.times.min(), events.times.max()])).tolist()
        return first, last

    @classmethod
    def from_edges(
        cls,
        edges: Iterable[Sequence[Any]],
        *,
        left: str = "left",
        right: str = "right",
        duplicates: str = "sum",
    ) -> Bipartite:
        """Build a graph from a list of edges.

        Parameters
        ----------
        edges : iterable, DataFrame or dict
            `(left, right)` pairs, `(left, right, weight)` triples, or a dict from pair to weight.
        left, right : str, default "left" and "right"
            The names of the sides.
        duplicates : {"sum", "max", "mean", "error"}, default "sum"
            How the weights of a repeated pair combine.

        Returns
        -------
        Bipartite
            The graph.

        Raises
        ------
        InputError
            If an id is missing or unhashable, or a weight is not a finite number.

        Examples
        --------
        >>> Bipartite.from_edges([("Ava", "tea"), ("Ava", "jam")], left="customer", right="product")
        <Bipartite: 1 customer x 2 product, 2 edges>
        """
        return build_graph(*encode_edge_list(edges, (left, right)), duplicates)

    @classmethod
    def from_matrix(
        cls,
        a: ArrayLike | pd.DataFrame | sparse.sparray | sparse.spmatrix,
        left_ids: Iterable[Hashable] | None = None,
        right_ids: Iterable[Hashable] | None = None,
        *,
        left: str = "left",
        right: str = "right",
    ) -> Bipartite:
        """Build a graph from a biadjacency matrix.

        Parameters
        ----------
        a : array, SciPy sparse matrix or DataFrame
            The weights, with one row for each left node. A cell that is 0 or masked is not an edge.
        left_ids, right_ids : iterable of ids, optional
            The ids of the rows and the columns. By default, a DataFrame's labels, or 0, 1, 2, ...
        left, right : str, default "left" and "right"
            The names of the sides.

        Returns
        -------
        Bipartite
            The graph, which shares no memory with `a`.

        Raises
        ------
        InputError
            If `a` is not a 2-D matrix of finite numbers, or the ids are repeated or do not fit its shape.

        Examples
        --------
        >>> Bipartite.from_matrix([[1, 0], [2, 3]], ["Ava", "Bo"], ["jam", "tea"])
        <Bipartite: 2 left x 2 right, 3 edges>
        """
        if isinstance(a, pd.DataFrame):
            left_ids = a.index if left_ids is None else left_ids
            right_ids = a.columns if right_ids is None else right_ids
        return cls(*convert_matrix(a, (left, right), (left_ids, right_ids)))

    @classmethod
    def from_networkx(
        cls,
        b: NetworkxGraph,
        left_nodes: Iterable[Hashable] | None = None,
        *,
        weight: WeightAttribute = "weight",
        left: str | None = None,
        right: str | None = None,
        duplicates: str = "sum",
    ) -> Bipartite:
        """Build a graph from a NetworkX graph, with its isolated nodes and its node attributes.

        Parameters
        ----------
        b : networkx.Graph
            Any NetworkX graph. Direction is ignored.
        left_nodes : iterable of ids, optional
            The left side. By default, the nodes whose `bipartite` attribute is 0.
        weight : str or False, default "weight"
            The edge attribute that holds the weights. An edge without it has weight 1, as do all with False.
        left, right : str, optional
            The names of the sides. By default, the graph attributes `left` and `right`.
        duplicates : {"sum", "max", "mean", "error"}, default "sum"
            How the weights of parallel edges combine.

        Returns
        -------
        Bipartite
            The graph. `from_networkx(g.to_networkx())` equals `g`.

        Raises
        ------
        InputError
            If the sides are unknown, or an edge joins two nodes of one side.

        Examples
        --------
        >>> import networkx as nx
        >>> Bipartite.from_networkx(nx.davis_southern_women_graph()).shape
        (18, 14)
        """
        names = left or str(b.graph.get("left", "left")), right or str(b.graph.get("right", "right"))
        attribute, unused = resolve_weight_attribute(weight, sample_networkx_attributes(b, weight))
        graph = build_graph(*networkx_conversion.from_networkx(b, left_nodes, names, attribute), duplicates)
        return replace(graph, unused_numeric_columns=unused)

    @classmethod
    def from_igraph(
        cls,
        graph: Any,
        left_nodes: Iterable[Hashable] | None = None,
        *,
        weight: WeightAttribute = "weight",
        left: str | None = None,
        right: str | None = None,
        duplicates: str = "sum",
    ) -> Bipartite:
        """Build a graph from an igraph graph, with its isolated vertices and its vertex attributes.

        Parameters
        ----------
        graph : igraph.Graph
            Ids come from the vertex attribute `name`, or else are the vertex indices. Direction is ignored.
        left_nodes : iterable of ids, optional
            The left side. By default, the vertices whose `type` is False.
        weight : str or False, default "weight"
            The edge attribute that holds the weights. With False, each edge weighs 1.
        left, right : str, optional
            The names of the sides. By default, the graph attributes `left` and `right`.
        duplicates : {"sum", "max", "mean", "error"}, default "sum"
            How parallel edges merge.

        Returns
        -------
        Bipartite
            The graph. `from_igraph(g.to_igraph())` equals `g`.

        Raises
        ------
        InputError
            If the sides are unknown, or an edge joins two vertices of one side.

        Examples
        --------
        >>> import twomode as tm
        >>> Bipartite.from_igraph(tm.datasets.shoppers().to_igraph())
        <Bipartite: 10 customer x 10 store, 35 edges>
        """
        if not isinstance(graph, import_extra("igraph", "igraph").Graph):
            raise InputError(f"graph must be an igraph.Graph, got {type(graph).__name__}.")
        attribute, unused = resolve_weight_attribute(weight, sample_igraph_attributes(graph))
        edges = igraph_conversion.from_igraph(graph, left_nodes, (left, right), attribute)
        return replace(build_graph(*edges, duplicates), unused_numeric_columns=unused)

    @cached_property
    def transpose(self) -> Csr:
        """The transpose of `biadjacency`."""
        return transpose_matrix(self.biadjacency)

    @property
    def positive(self) -> Bipartite:
        """The same nodes with only the edges of positive weight, which are those that make neighbors."""
        return self._positive_subgraph or self

    @cached_property
    def _positive_subgraph(self) -> Bipartite | None:
        return self._select_by_sign(np.greater)

    @cached_property
    def _nonzero_subgraph(self) -> Bipartite | None:
        return self._select_by_sign(np.not_equal)

    def _select_by_sign(self, compare: np.ufunc) -> Bipartite | None:
        """Return the subgraph, or None if it is `self`, whose caching would form a reference cycle."""
        matrix = filter_by_sign(self.biadjacency, compare)
        return None if matrix is None else replace(self, biadjacency=matrix)

    def _get_nodes(self, side: str) -> Nodes:
        return self.left if is_left_side(self.sides, side) else self.right

    @property
    def shape(self) -> tuple[int, int]:
        """The numbers of left and right nodes."""
        return len(self.left), len(self.right)

    @cached_property
    def n_edges(self) -> int:
        """The number of pairs whose weight is not 0."""
        weights = self.biadjacency.weights
        return self.biadjacency.nnz if weights is None else int(np.count_nonzero(weights))

    @property
    def sides(self) -> tuple[str, str]:
        """The names of the left and right sides."""
        return self.left.name, self.right.name

    def ids(self, side: str) -> pd.Index:
        """Return the ids of one side.

        Parameters
        ----------
        side : str
            The side's name, or "left" or "right".

        Returns
        -------
        pandas.Index
            The ids, in sorted order.

        Examples
        --------
        >>> import twomode as tm
        >>> tm.datasets.shoppers().ids("customer")[:2].tolist()
        ['Alex', 'Ava']
        """
        return self._get_nodes(side).ids

    def degrees(self, side: str) -> pd.Series:
        """Count the neighbors of each node on one side.

        Parameters
        ----------
        side : str
            The side's name, or "left" or "right".

        Returns
        -------
        pandas.Series
            The number of edges of positive weight, indexed by id.

        Examples
        --------
        >>> Bipartite.from_edges([("Ava", "jam"), ("Ava", "tea")]).degrees("left").to_dict()
        {'Ava': 2}
        """
        nodes, matrix = self._get_nodes(side), self.positive.biadjacency
        degrees = matrix.lengths.copy() if is_left_side(self.sides, side) else count_column_entries(matrix)
        return pd.Series(degrees, nodes.ids.rename(nodes.name), name="degree", copy=False)

    def attributes(self, side: str) -> pd.DataFrame:
        """Return the node attributes of one side.

        Parameters
        ----------
        side : str
            The side's name, or "left" or "right".

        Returns
        -------
        pandas.DataFrame
            One column for each attribute, indexed by id.

        Examples
        --------
        >>> g = Bipartite.from_edges([("Ava", "P1")]).with_attributes("right", {"name": {"P1": "Tea"}})
        >>> g.attributes("right").loc["P1", "name"]
        'Tea'
        """
        nodes = self._get_nodes(side)
        table = pd.DataFrame(index=nodes.ids) if nodes.attributes is None else nodes.attributes
        return table.rename_axis(nodes.name)

    @explain_surrogate_errors
    def with_attributes(self, side: str, table: AttributeTable, key: str | None = None) -> Bipartite:
        """Return a new graph with attributes added to the nodes of one side.

        Parameters
        ----------
        side : str
            The side's name, or "left" or "right".
        table : dataframe, Series or dict of dicts
            The attributes. A column replaces an attribute of the same name. Rows of unknown ids are ignored.
        key : str, optional
            The column of ids. By default, the column or index that holds the most ids.

        Returns
        -------
        Bipartite
            The same edges, with the added attributes.

        Raises
        ------
        InputError
            If `key` is not a column, or `table` holds no id of `side`.

        Examples
        --------
        >>> g = Bipartite.from_edges([("Ava", "P1")]).with_attributes("right", {"name": {"P1": "Tea"}})
        >>> g.attributes("right").loc["P1", "name"]
        'Tea'
        """
        frame = index_by_id(self._get_nodes(side), table, key)
        result = add_attributes(self, side, frame)
        added = result.attributes(side)[list(map(str, frame.columns))]
        step = Step("with_attributes", {"side": side}, Nodes(side, result.ids(side), added))
        return record_step(self, result, step)

    def filter(
        self,
        side: str | None = None,
        min_degree: int | None = None,
        max_degree: int | None = None,
        min_weight: float | None = None,
    ) -> Bipartite:
        """Return a new graph filtered first by edge weight, and then by the degrees of one side.

        Parameters
        ----------
        side : str, optional
            The side that the degree limits apply to.
        min_degree, max_degree : int, optional
            Inclusive limits on a node's number of positive edges.
        min_weight : float, optional
            The smallest weight to keep, with a relative tolerance of 1e-12 for rounding.

        Returns
        -------
        Bipartite
            The filtered graph. A node that only loses its edges stays.

        Raises
        ------
        InputError
            If a degree limit has no `side`, or `min_weight` is given but the input's weights were not read.

        Examples
        --------
        >>> import twomode as tm
        >>> tm.datasets.shoppers().filter(side="store", min_degree=2).shape
        (10, 6)
        """
        check_count("min_degree", min_degree, 0)
        check_count("max_degree", max_degree, 0)
        check_number("min_weight", min_weight)
        is_left = side is not None and is_left_side(self.sides, side)
        graph = self if min_weight is None else replace(self, biadjacency=filter_by_weight(self, min_weight))
        limits = {"min_degree": min_degree, "max_degree": max_degree, "min_weight": min_weight}
        step = Step(
            "filter", {"side": side} | {name: np.array(limit).item() for name, limit in limits.items()}
        )
        if min_degree is None and max_degree is None:
            return self if min_weight is None else record_step(self, graph, step)
        if side is None:
            raise InputError(
                f"min_degree and max_degree need a side: {self.left.name!r} or {self.right.name!r}."
            )
        keep_mask = graph.degrees(side).between(min_degree or 0, np.inf if max_degree is None else max_degree)
        return record_step(self, graph._keep_nodes(is_left, keep_mask.to_numpy()), step)

    @explain_surrogate_errors
    def select_nodes(
        self,
        side: str,
        ids: Hashable | Iterable[Hashable],
        *,
        invert: bool = False,
        ignore_unknown: bool = False,
    ) -> Bipartite:
        """Return a new graph with only the given nodes on `side`, and their edges.

        Parameters
        ----------
        side : str
            The side to select from. The other side keeps all its nodes.
        ids : id or iterable of ids
            The nodes to keep, in any order.
        invert : bool, default False
            Drop these nodes and keep the others.
        ignore_unknown : bool, default False
            Skip ids that are not in the graph.

        Returns
        -------
        Bipartite
            The subgraph, with its nodes' attributes.

        Raises
        ------
        UnknownIdError
            If an id is not a node of `side`, unless `ignore_unknown` is set.

        Examples
        --------
        >>> import twomode as tm
        >>> tm.datasets.shoppers().select_nodes("customer", ["Ava", "Alex"]).shape
        (2, 10)
        """
        ids = list(ids) if isinstance(ids, Iterator) else ids
        ids = to_id_index(ids) if isinstance(ids, pd.Series) else ids  # an index is searched without a loop
        keep_mask = build_node_mask(self._get_nodes(side), ids, invert=invert, ignore_unknown=ignore_unknown)
        selection = Nodes(side, to_id_index(ids if isinstance(ids, pd.Index) else to_id_list(ids)).unique())
        step = Step("select_nodes", {"side": side, "invert": bool(invert)}, selection)
        return record_step(self, self._keep_nodes(is_left_side(self.sides, side), keep_mask), step)

    def _keep_nodes(self, is_left: bool, keep_mask: Bools) -> Bipartite:
        indices = np.flatnonzero(keep_mask)
        if is_left:
            return replace(self, left=self.left.take(indices), biadjacency=self.biadjacency.take(indices))
        return replace(
            self, right=self.right.take(indices), biadjacency=select_columns(self.biadjacency, keep_mask)
        )

    @explain_surrogate_errors
    def merge_nodes(self, side: str, mapping: NodeMapping, *, duplicates: str = "sum") -> Bipartite:
        """Return a new graph in which the nodes of `side` that map to one id are one node.

        Parameters
        ----------
        side : str
            The side to merge. It keeps its name.
        mapping : dict, Series, dataframe or str
            The new id of each old id, a table with those two columns, or the name of an attribute that
            holds the new ids. A node without a new id keeps its own.
        duplicates : {"sum", "max", "mean", "error"}, default "sum"
            How the weights of edges that now join the same pair combine.

        Returns
        -------
        Bipartite
            The merged graph. A merged node has the attributes of the member whose id it keeps, or else
            those on which its members agree.

        Raises
        ------
        InputError
            If `mapping` holds no id of `side`, gives one node two new ids, or is not an attribute.

        Examples
        --------
        >>> g = Bipartite.from_edges([("Ava", "NYC", 2), ("Ava", "New York", 3)])
        >>> g.merge_nodes("right", {"NYC": "New York"}).to_pandas()
          left     right  weight
        0  Ava  New York     5.0
        """
        is_left = is_left_side(self.sides, side)
        graph = self if duplicates == "sum" else drop_zero_edges(self)
        left, right, matrix, events = merge_side(
            self.left, self.right, graph.biadjacency, graph.events, is_left, mapping, duplicates
        )
        result = replace(self, left=left, right=right, biadjacency=matrix, source_events=events)
        arguments = {"side": side, "duplicates": duplicates}
        if isinstance(mapping, str):
            return record_step(self, result, Step("merge_nodes", arguments | {"mapping": mapping}))
        table = tabulate_mapping(self._get_nodes(side), mapping)
        return record_step(self, result, Step("merge_nodes", arguments, table))

    def swap_sides(self) -> Bipartite:
        """Return a new graph with the left and right sides exchanged.

        Returns
        -------
        Bipartite
            The transpose. Each side keeps its name, except that the names "left" and "right" follow the
            new positions.

        Examples
        --------
        >>> import twomode as tm
        >>> tm.datasets.shoppers().swap_sides().sides
        ('store', 'customer')
        """
        names = swap_side_names(self.sides)
        left, right = replace(self.right, name=names[0]), replace(self.left, name=names[1])
        events = None if self.events is None else self.events.swap_sides(self.transpose)
        result = replace(self, left=left, right=right, biadjacency=self.transpose, source_events=events)
        return record_step(self, result, Step("swap_sides"))

    def add_edges(self, rows: Any, *, on_repeat: str = "error", **read_options: Any) -> Bipartite:
        """Return the graph that the same reading options and steps give for the old rows and `rows`.

        Parameters
        ----------
        rows : path, dataframe, Bipartite or list
            Anything that `tm.read` takes, or tuples `(left, right[, weight][, time])`. Ids may be new.
        on_repeat : {"error", "skip", "add"}, default "error"
            What to do with a file or table whose rows the graph already holds.
        **read_options
            Keywords of `tm.read`, where `rows` differs from the graph's own input.

        Returns
        -------
        Bipartite
            The new graph. Filters, merges, reweighting and decay are applied again, to all rows.

        Raises
        ------
        InputError
            If `rows` cannot be read, lacks the graph's weights or times, or was already added.

        Examples
        --------
        >>> g = Bipartite.from_edges([("Ava", "tea", 1)]).reweight("share")
        >>> g.add_edges([("Ava", "jam", 3)]).to_scipy().data
        array([0.75, 0.25])
        """
        return add_edges(self, rows, on_repeat, read_options)

    def select_window(self, start: Time | None = None, end: Time | None = None) -> Bipartite:
        """Return the graph of the rows whose time is at least `start` and before `end`.

        Parameters
        ----------
        start, end : date, str or number, optional
            The bounds. `end` is excluded, so consecutive windows share no row.

        Returns
        -------
        Bipartite
            The graph of those rows. A node without a row in the window is removed.

        Raises
        ------
        InputError
            If the graph has no times, a bound is not a time, or the window holds no row.

        Examples
        --------
        >>> import twomode as tm
        >>> sales = {"who": ["Ava", "Bo"], "what": ["tea", "jam"], "day": ["2024-01-31", "2024-02-01"]}
        >>> tm.read(sales, time="day").select_window("2024-01-01", "2024-02-01")
        <Bipartite: 1 who x 1 what, 1 edge>
        """
        result = select_events(self, mask_window(self.events, start, end), drop_isolated=True)
        step = Step("select_window", {"start": _format_time(start), "end": _format_time(end)})
        return record_step(self, result, step)

    def decay_weights(self, half_life: Duration, *, now: Time | None = None) -> Bipartite:
        """Return a new graph in which each row's weight is halved for every `half_life` of its age.

        Parameters
        ----------
        half_life : str, timedelta or number
            A duration such as "12h", "30d" or "2w", or a number if the times are plain numbers.
        now : date, str or number, optional
            The time at which ages are measured. By default, the latest time in the graph.

        Returns
        -------
        Bipartite
            The same nodes and pairs with the new weights. No pair changes its sign.

        Raises
        ------
        InputError
            If the graph has no times, `half_life` is not a positive duration, or `now` precedes a row.

        Examples
        --------
        >>> import twomode as tm
        >>> sales = {"who": ["Ava", "Bo"], "what": ["tea", "jam"], "day": ["2024-01-01", "2024-01-31"]}
        >>> tm.read(sales, time="day").decay_weights("30d").to_scipy().data
        array([0.5, 1. ])
        """
        events = decay_events(self.events, half_life, now)
        arguments = {"half_life": events.axis.format_duration(half_life), "now": _format_time(now)}
        result = replace(self, biadjacency=events.matrix, source_events=events)
        return record_step(self, result, Step("decay_weights", arguments))

    def reweight(self, scheme: str) -> Bipartite:
        """Return a new graph with other weights: binary, log, share, tfidf, bm25, rca or center.

        Parameters
        ----------
        scheme : str
            The weighting scheme. A weight of 0 stays 0, and "binary" turns a negative weight into 0.
            "center" is for ratings, including 0: it subtracts the left node's mean rating, in which the
            global mean counts as one more rating, so that a low rating becomes negative.

        Returns
        -------
        Bipartite
            The same nodes and pairs with the new weights.

        Raises
        ------
        InputError
            If a scheme other than "binary" or "center" meets a negative weight, or the input's weights
            were not read.

        References
        ----------
        Robertson, S. and Zaragoza, H. (2009). The probabilistic relevance framework: BM25 and beyond.
        Foundations and Trends in Information Retrieval, 3(4), 333-389.

        Balassa, B. (1965). Trade liberalisation and "revealed" comparative advantage. The Manchester
        School, 33(2), 99-123.

        Examples
        --------
        >>> Bipartite.from_edges([("Ava", "jam", 1), ("Ava", "tea", 3)]).reweight("share").to_scipy().data
        array([0.25, 0.75])
        """
        check_choice("scheme", scheme, SCHEMES)
        if scheme != "binary":
            check_weights_read(self, f"The weighting scheme {scheme!r}")
        if scheme not in ("binary", "center"):
            check_positive_weights(self, f"the weighting scheme {scheme!r}", allow_zero=True)
        matrix = apply_scheme(scheme, self.biadjacency, self.positive.biadjacency)
        result = replace(self, biadjacency=matrix, unused_numeric_columns=())
        return record_step(self, result, Step("reweight", {"scheme": scheme}))

    def _require_weights(self, step: str) -> None:
        """Apply `check_weights_read`. Internal: it is the protocol that Spark graphs also implement."""
        check_weights_read(self, step)

    def write(self, path: str | os.PathLike[str]) -> None:
        """Write the graph as a table of edges or as a graph file, which `tm.read` reads back.

        Parameters
        ----------
        path : str or path
            The extension selects the format: a table such as .csv or .parquet, or .graphml, .gexf,
            .net (Pajek) or .mtx (Matrix Market). A table omits isolated nodes, and is the only
            format that keeps times: it then has one row for each row that was read.

        Raises
        ------
        InputError
            If the extension is unknown, or the graph was read from `path`.

        Examples
        --------
        >>> import tempfile, twomode as tm
        >>> with tempfile.TemporaryDirectory() as directory:
        ...     tm.datasets.shoppers().write(f"{directory}/shoppers.graphml")
        ...     tm.read(f"{directory}/shoppers.graphml")
        <Bipartite: 10 customer x 10 store, 35 edges>
        """
        write_graph(self, path)

    def to_scipy(self) -> sparse.csr_array:
        """Convert the graph to a sparse biadjacency matrix.

        Returns
        -------
        scipy.sparse.csr_array
            A copy of the weights, with left nodes as rows and right nodes as columns, in the order of `ids`.

        Examples
        --------
        >>> import twomode as tm
        >>> tm.datasets.shoppers().to_scipy().shape
        (10, 10)
        """
        return drop_zero_edges(self).biadjacency.to_scipy()

    def to_pandas(self) -> pd.DataFrame:
        """Convert the graph to a table of edges.

        Returns
        -------
        pandas.DataFrame
            One row for each edge: the ids, under the names of their sides, and `weight`.

        Examples
        --------
        >>> Bipartite.from_edges([("Ava", "tea", 2)]).to_pandas()
          left right  weight
        0  Ava   tea     2.0
        """
        return build_edge_table(self.left, self.right, drop_zero_edges(self).biadjacency)

    def to_networkx(self) -> NetworkxGraph:
        """Convert the graph to NetworkX.

        Returns
        -------
        networkx.Graph
            Nodes have their attributes, and `bipartite`: 0 on the left and 1 on the right. If any id is on
            both sides, every node is a pair `(side, id)`.

        Examples
        --------
        >>> import twomode as tm
        >>> tm.datasets.shoppers().to_networkx().number_of_edges()
        35
        """
        return networkx_conversion.to_networkx(self.left, self.right, drop_zero_edges(self).biadjacency)

    def to_igraph(self) -> Any:
        """Convert the graph to igraph.

        Returns
        -------
        igraph.Graph
            Vertices have their attributes, the id as `name`, and `type`, which is False on the left.

        Raises
        ------
        MissingExtraError
            If igraph is not installed.

        Examples
        --------
        >>> import twomode as tm
        >>> tm.datasets.shoppers().to_igraph().ecount()
        35
        """
        return igraph_conversion.to_igraph(self.left, self.right, drop_zero_edges(self).biadjacency)

    def to_pyg(self, x: object = None) -> Any:
        """Convert the graph to PyTorch Geometric.

        Parameters
        ----------
        x : Embedding or dict, optional
            The node features: an embedding of this graph, or a dict from side to a table or an array.

        Returns
        -------
        torch_geometric.data.HeteroData
            One node type for each side, and edge types `(left, "to", right)` and `(right, "rev_to", left)`.

        Raises
        ------
        InputError
            If `x` does not have exactly one row of numbers for each node.
        MissingExtraError
            If PyTorch Geometric is not installed.

        Examples
        --------
        >>> import twomode as tm
        >>> tm.datasets.shoppers().to_pyg().node_types  # doctest: +SKIP
        ['customer', 'store']
        """
        return to_hetero_data(self.left, self.right, drop_zero_edges(self).biadjacency, x)

    @property
    def summary(self) -> str:
        """The numbers of nodes and edges, as text."""
        sides = " x ".join(f"{len(nodes):,} {nodes.name}" for nodes in (self.left, self.right))
        return f"{sides}, {format_count(self.n_edges, 'edge')}"

    def __repr__(self) -> str:
        return f"<Bipartite: {self.summary}>"

    def _repr_html_(self) -> str:
        return format_edge_preview(
            self.left, self.right, drop_zero_edges(self).biadjacency, f"Bipartite: {self.summary}"
        )


def build_graph(
    left: Nodes,
    right: Nodes,
    rows: Ints,
    cols: Ints,
    weights: Floats | None = None,
    duplicates: str = "sum",
    times: tuple[Floats, TimeAxis] | None = None,
) -> Bipartite:
    """Build a graph from edges in coordinate format, as indices into `left` and `right`."""
    matrix = build_biadjacency(left, right, rows, cols, weights, duplicates)
    origin = Origin({} if duplicates == "sum" else {"duplicates": duplicates})
    if times is None and (duplicates != "mean" or matrix.nnz == len(rows)):
        return Bipartite(left, right, matrix, origin=origin)
    weights = None if weights is None else np.array(weights, np.float64)  # it may be the caller's memory
    row_times = times or (np.zeros(len(rows)), _NO_AXIS)
    events = Events(
        left, right, rows.astype(np.int32), cols.astype(np.int32), weights, *row_times, duplicates, matrix
    )
    if times is None:
        return Bipartite(left, right, matrix, origin=replace(origin, untimed_rows=events))
    return Bipartite(left, right, matrix, source_events=events, origin=origin)


def get_rows(g: Bipartite) -> Events:
    """Return rows that merge to `g`. If the graph has no times, all their times are 0."""
    if g.events is not None:
        return g.events
    matrix = g.biadjacency
    if g.origin.untimed_rows is not None and g.derivation is None:
        return g.origin.untimed_rows.align_to(g.left, g.right, matrix)
    rows = matrix.get_entry_rows(), matrix.indices, matrix.weights, np.zeros(matrix.nnz)
    return Events(g.left, g.right, *rows, _NO_AXIS, g.origin.read_options.get("duplicates", "sum"), matrix)


def add_attributes(g: Bipartite, side: str, frame: pd.DataFrame) -> Bipartite:
    """Return `g` with the columns of `frame`, which is indexed by id, as attributes of `side`."""
    nodes = g._get_nodes(side).with_attributes(frame)
    return replace(g, left=nodes) if is_left_side(g.sides, side) else replace(g, right=nodes)


def split_lineage(g: Bipartite) -> tuple[Bipartite, tuple[Step, ...]]:
    """Return the graph of the input rows, and the steps that derive `g` from it."""
    if (derivation := g.derivation) is None:
        return g, ()
    if derivation.result is g.biadjacency:
        return derivation.base, derivation.steps
    # An unrecorded change, such as a split, followed the steps. `base` would leak the rows that it removed.
    lost_steps = (step.name for step in derivation.steps if step.name not in SUBGRAPH_STEPS)
    return _drop_lineage(g, next(lost_steps, g.origin.lost_step)), ()


def split_storable_lineage(g: Bipartite) -> tuple[Bipartite, tuple[Step, ...]]:
    """Like `split_lineage`, but without a lineage that holds rows which a selection or a window removed."""
    base, steps = split_lineage(g)
    row_filter = next((step.name for step in steps if step.name in ROW_FILTERS), None)
    return (base, steps) if row_filter is None else (_drop_lineage(g, row_filter), ())


def _drop_lineage(g: Bipartite, lost_step: str | None) -> Bipartite:
    return replace(g, origin=replace(g.origin, untimed_rows=None, lost_step=lost_step), derivation=None)


def record_step(g: Bipartite, result: Bipartite, step: Step) -> Bipartite:
    """Return `result`, with the record that `step` derived it from `g`."""
    base, steps = split_lineage(g)
    if steps and step.name in ROW_FILTERS:
        duplicates = base.origin.read_options.get("duplicates", "sum")
        if (hoisted := hoist_row_filter(base.sides, duplicates, steps, step)) is not None:
            kept = apply_row_filter(base, hoisted)
            removed_ids = [base.ids(side)[~base.ids(side).isin(kept.ids(side))] for side in base.sides]
            steps = tuple(erase_attributes(base.sides, steps, removed_ids))
            return replace(result, origin=kept.origin, derivation=Derivation(kept, steps, result.biadjacency))
    if steps or step.name not in (*ROW_FILTERS, "with_attributes", "add_isolated_nodes"):
        derivation = Derivation(base, (*steps, step), result.biadjacency)
        return replace(result, origin=base.origin, derivation=derivation)
    row_filters = (*base.origin.row_filters, *([step] if step.name in ROW_FILTERS else []))
    return replace(result, origin=replace(base.origin, row_filters=row_filters), derivation=None)


def apply_row_filter(g: Bipartite, step: Step) -> Bipartite:
    """Apply a recorded selection or window. Unlike a direct call, it may match no node or no row."""
    if step.table is not None:
        return g.select_nodes(**step.arguments, ids=step.table.ids, ignore_unknown=True)
    mask = mask_window(g.events, **step.arguments, allow_empty=True)
    return record_step(g, select_events(g, mask, drop_isolated=True), step)


def _format_time(time: Time | None) -> str | None:
    return None if time is None else str(time)


def select_events(g: Bipartite, keep_mask: Bools, *, drop_isolated: bool = False) -> Bipartite:
    """Return the graph of the rows `g.events[keep_mask]`, optionally without the nodes that have no row."""
    events = require_events(g.events, "select_events").select(keep_mask)
    g = replace(g, biadjacency=events.matrix, source_events=events)
    if drop_isolated:
        g = g._keep_nodes(True, events.matrix.lengths > 0)
        g = g._keep_nodes(False, count_column_entries(events.matrix) > 0)
    return g


def drop_zero_edges(g: Bipartite) -> Bipartite:
    """Return `g` without the pairs of weight 0, which are stored but are not edges. The result is cached."""
    return g._nonzero_subgraph or g
