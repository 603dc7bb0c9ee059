"""The inputs of one sparse matrix product: the operands, their formula terms, and the pair filter."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Protocol

import numpy as np

from twomode.engine.cost import CostEstimate, Hubs, estimate_cost, find_hubs
from twomode.engine.exact_sums import find_exact_units
from twomode.engine.plan import Plan
from twomode.formula import Expr, evaluate_expression
from twomode.runtime import Floats, Ints
from twomode.sparse import Csr, remap_codes

type _Lookup = Callable[[Expr], Floats | float]


class NodeStats(Protocol):
    """The degree, weight sum and L2 norm of each node. A `Csr` provides them for its rows."""

    @property
    def deg(self) -> Floats: ...
    @property
    def strength(self) -> Floats: ...
    @property
    def norm(self) -> Floats: ...


class NodeStatsArrays(NamedTuple):
    """Precomputed `NodeStats`, for an operand that holds only some of its nodes' edges."""

    deg: Floats
    strength: Floats
    norm: Floats


class SummandTerms(NamedTuple):
    """The values of one summand's terms, of shape (terms, edges) and (terms, postings)."""

    tree: Expr
    source: Floats
    target: Floats


@dataclass(frozen=True)
class PairFilter:
    """Which pairs of the product to keep.

    Attributes
    ----------
    top_k : int or None
        Keep this many of each source's highest scores. The smaller target wins a tie.
    min_weight : float or None
        The smallest score to keep.
    min_shared : int
        The smallest number of common neighbors to keep.
    exclude : Csr or None
        Pairs to omit, sources by targets.
    first_target : array of int or None
        For each source, the smallest target to keep. This selects the upper triangle of a symmetric product.
    """

    top_k: int | None = None
    min_weight: float | None = None
    min_shared: int = 1
    exclude: Csr | None = None
    first_target: Ints | None = None


class NonFiniteScoreError(ArithmeticError):
    """The formula gives `value`, which is infinite or NaN, for the row `source` and the column `target`."""

    def __init__(self, source: int, target: int, value: float) -> None:
        super().__init__(source, target, value)
        self.source, self.target, self.value = source, target, value


@dataclass(frozen=True, eq=False)
class Targets:
    """The right operand and all that depends only on it, shared by every job of one engine."""

    plan: Plan
    inverted_index: Csr  # neighbors by targets, with ascending indices in each row
    stats: NodeStats
    neighbor_stats: NodeStats
    sizes: dict[str, float]  # the values of `n_nodes` and `n_other`
    rows: Csr | None = None  # the transpose of `inverted_index`, if the caller has it

    @cached_property
    def node_terms(self) -> Floats:
        """The epilogue's target terms, of shape (terms, targets)."""
        return self.evaluate_node_terms(
            self.plan.epilogue.target_terms, self.inverted_index.n_cols, self.stats
        )

    @cached_property
    def edge_terms(self) -> Floats:
        """The summands' target terms, of shape (terms, entries of the inverted index)."""
        terms = [term for summand in self.plan.summands for term in summand.target_terms]
        return self.evaluate_edge_terms(terms, self.inverted_index, self.stats, rows_are_neighbors=True)

    @cached_property
    def entry_keys(self) -> Ints:
        """The row-major linear index of each entry of the inverted index, in ascending order."""
        matrix = self.inverted_index
        return np.repeat(np.arange(matrix.n_rows) * matrix.n_cols, matrix.lengths) + matrix.indices

    def evaluate_node_terms(self, terms: Sequence[Expr], node_count: int, stats: NodeStats) -> Floats:
        """Return one row for each term, with a value for each node that `stats` describes."""
        return _evaluate_terms(terms, node_count, self._make_lookup(stats))

    def evaluate_edge_terms(
        self, terms: Sequence[Expr], matrix: Csr, stats: NodeStats, *, rows_are_neighbors: bool
    ) -> Floats:
        """Return one row for each term, with a value for each entry of `matrix`.

        `stats` describes the axis of `matrix` that is not the neighbors. A subexpression that depends on one
        node only is evaluated once for each node, and then broadcast to the node's entries.
        """

        def hoist_subexpression(node: Expr) -> Expr | None:
            scopes = {name[-2:] if name[0] != "w" else "w" for name in node.names - self.sizes.keys()}
            if scopes == {"w"} and node.op == "name":
                return Expr("evaluated", value=1.0 if matrix.weights is None else matrix.weights)
            if len(scopes) > 1 or "w" in scopes:
                return None
            is_neighbor = scopes == {"_z"}
            values = evaluate_expression(
                node, self._make_lookup(self.neighbor_stats if is_neighbor else stats)
            )
            if scopes:
                is_per_row = is_neighbor == rows_are_neighbors
                values = (
                    np.repeat(values, matrix.lengths) if is_per_row else remap_codes(matrix.indices, values)
                )
            return Expr("evaluated", value=values)

        hoisted_terms = [term.rewrite(hoist_subexpression) for term in terms]
        return _evaluate_terms(hoisted_terms, matrix.nnz, lambda leaf: leaf.value)

    def _make_lookup(self, stats: NodeStats) -> _Lookup:
        """Return a function from a size or a statistic's name, such as `deg_u`, to its values."""
        return lambda leaf: (
            self.sizes[leaf.value] if leaf.value in self.sizes else getattr(stats, leaf.value[:-2])
        )


@dataclass(frozen=True, eq=False)
class Job:
    """One product of a left operand with `targets`."""

    targets: Targets
    sources: Csr  # sources by neighbors, with ascending indices in each row
    stats: NodeStats
    pair_filter: PairFilter

    @cached_property
    def node_terms(self) -> Floats:
        """The epilogue's source terms, of shape (terms, sources)."""
        terms = self.targets.plan.epilogue.source_terms
        return self.targets.evaluate_node_terms(terms, self.sources.n_rows, self.stats)

    @cached_property
    def edge_terms(self) -> Floats:
        """The summands' source terms, of shape (terms, entries of `sources`)."""
        terms = [term for summand in self.targets.plan.summands for term in summand.source_terms]
        return self.targets.evaluate_edge_terms(terms, self.sources, self.stats, rows_are_neighbors=False)

    @cached_property
    def summand_terms(self) -> list[SummandTerms]:
        """Each summand with its rows of the edge terms."""
        summands, source, target = [], self.edge_terms, self.targets.edge_terms
        for program in self.targets.plan.summands:
            source_count, target_count = len(program.source_terms), len(program.target_terms)
            summands.append(SummandTerms(program.tree, source[:source_count], target[:target_count]))
            source, target = source[source_count:], target[target_count:]
        return summands

    @cached_property
    def exact_units(self) -> list[list[float]]:
        """The result of `find_exact_units` for each summand."""
        return [find_exact_units(*terms, self.sources.lengths) for terms in self.summand_terms]

    @cached_property
    def cost(self) -> CostEstimate:
        return estimate_cost(self.sources, self.targets.inverted_index, self.max_row_length)

    @cached_property
    def hubs(self) -> Hubs:
        return find_hubs(self.sources, self.targets.inverted_index)

    @cached_property
    def max_row_paths(self) -> int:
        """An upper bound on the paths of one source, which is tighter than that of `cost`."""
        lengths = self.targets.inverted_index.lengths
        first = len(lengths) - int(self.sources.lengths.max())
        return min(
            int(np.partition(lengths, min(first, len(lengths) - 1))[first:].sum()), self.cost.max_row_paths
        )

    @property
    def accumulator_count(self) -> int:
        """The number of accumulators that each target needs: one for each sum, and one if counts matter."""
        plan = self.targets.plan
        uses_shared = any(program.uses_shared for program in (plan.epilogue, *plan.summands))
        return len(plan.summands) + (uses_shared or self.pair_filter.min_shared > 1)

    @property
    def is_single_sum(self) -> bool:
        """Whether the formula has exactly one sum, and nothing needs the counts of common neighbors."""
        return len(self.targets.plan.summands) == self.accumulator_count == 1

    @property
    def target_count(self) -> int:
        return self.targets.inverted_index.n_cols

    @property
    def max_row_length(self) -> int:
        """An upper bound on the pairs that one source keeps."""
        return min(self.target_count, self.pair_filter.top_k or self.target_count)


def _evaluate_terms(terms: Sequence[Expr], width: int, lookup: _Lookup) -> Floats:
    rows = [evaluate_expression(term, lookup) for term in terms]
    if len(rows) == 1 and np.shape(rows[0]) == (width,):
        return np.asarray(rows[0], np.float64)[None]  # often the edge weights, which then need no copy
    table = np.empty((len(rows), width))
    for index, row in enumerate(rows):
        table[index] = row
    return table
