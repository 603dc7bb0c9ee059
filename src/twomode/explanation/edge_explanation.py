"""`tm.explain`: the derivation of one edge weight from the pair's common neighbors."""

import html
from collections.abc import Hashable, Mapping
from dataclasses import dataclass
from functools import reduce
from typing import Any

import numpy as np
import pandas as pd

from twomode.display import escape_control_characters, format_count
from twomode.explanation.projection_row import ProjectionRow, RowSubsetStats, get_node_index, parse_measure
from twomode.formula import SUMMAND_NAMES, Expr, Formula, evaluate_expression, format_expression, make_number
from twomode.graph import (
    Bipartite,
    Nodes,
    format_node_label,
    format_node_table,
    format_node_table_html,
    get_side,
    join_node_attributes,
)
from twomode.projection import Measure, select_edges
from twomode.runtime import Floats, Ints

_DISPLAY_ROW_COUNT = 20
_MAX_EXPANDED_SUMMANDS = 5  # a longer sum is shown only as its total

type _Variables = dict[str, Any]  # a float, or an array with one value for each common neighbor


@dataclass(frozen=True, eq=False, repr=False)
class Explanation:
    """The derivation of one edge weight of a projection, as returned by `explain`. Print it to read it.

    Attributes
    ----------
    u, v : hashable
        The ids of the source and the target.
    measure : str
        The measure's name or formula.
    label : str
        The name of the value in the printed derivation.
    value : float or None
        The projection's weight, or None if the pair shares no neighbor and so has no edge.
    shared : int
        The number of shared neighbors.
    table : pandas.DataFrame
        For each shared neighbor `z`: both edge weights, its degree, and its contribution to each sum.
    terms : mapping
        The value of each variable and sum in the formula.
    steps : tuple of str
        The formula, the formula with its values substituted, and the result.
    nodes, other : Nodes
        The side of the pair, and the side of the shared neighbors.

    Examples
    --------
    >>> import twomode as tm
    >>> explanation = tm.explain(tm.datasets.shoppers(), "Ava", "Sophia", onto="customer")
    >>> explanation.value
    3.0
    """

    u: Hashable
    v: Hashable
    measure: str
    label: str
    value: float | None
    table: pd.DataFrame
    terms: Mapping[str, float]
    steps: tuple[str, ...]
    nodes: Nodes
    other: Nodes

    @property
    def shared(self) -> int:
        """The number of shared neighbors."""
        return len(self.table)

    def to_pandas(self) -> pd.DataFrame:
        """Return `table` with the pair and its weight repeated on every row.

        Returns
        -------
        pandas.DataFrame
            `u`, `v`, the columns of `table`, and `weight`.

        Examples
        --------
        >>> import twomode as tm
        >>> explanation = tm.explain(tm.datasets.shoppers(), "Ava", "Sophia", onto="customer")
        >>> list(explanation.to_pandas())
        ['u', 'v', 'z', 'w_u', 'w_v', 'deg_z', 'weight']
        """
        table = self.table.assign(weight=np.full(self.shared, self.value, np.float64))
        for name, node in (("v", self.v), ("u", self.u)):
            table.insert(0, name, pd.Series([node]).repeat(self.shared).set_axis(table.index))
        return table

    def text(self, n: int | None = _DISPLAY_ROW_COUNT) -> str:
        """Format the explanation for a terminal.

        Parameters
        ----------
        n : int or None
            How many shared neighbors to list. None lists all.

        Returns
        -------
        str
            A headline, the table of shared neighbors, and the derivation.

        Examples
        --------
        >>> import twomode as tm
        >>> explanation = tm.explain(tm.datasets.shoppers(), "Ava", "Sophia", onto="customer")
        >>> print(explanation.text(n=0))
        Ava (u) and Sophia (v) share 3 neighbors.
        count = shared
              = 3
        """
        if self.value is None:
            return escape_control_characters(self._headline)
        if n == 0:
            return f"{escape_control_characters(self._headline)}\n{self._derivation}"
        table = format_node_table(self.table[:n], {"z": self.other}, "", self.shared, self._column_labels)
        return "\n\n".join([escape_control_characters(self._headline), table, self._derivation])

    def __repr__(self) -> str:
        return self.text()

    def _repr_html_(self) -> str:
        if self.value is None:
            return f'<p class="tex2jax_ignore mathjax_ignore">{html.escape(self.text())}</p>'
        table = format_node_table_html(
            self.table[:_DISPLAY_ROW_COUNT],
            {"z": self.other},
            self._headline,
            self.shared,
            self._column_labels,
        )
        return f"{table}<pre>{html.escape(self._derivation)}</pre>"

    @property
    def _headline(self) -> str:
        pair = f"{format_node_label(self.nodes, self.u)} (u) and {format_node_label(self.nodes, self.v)} (v)"
        if self.value is None:
            return f"{pair} have nothing in common: they share no {self.other.name}, so no edge links them."
        return f"{pair} share {format_count(self.shared, 'neighbor')}."

    @property
    def _derivation(self) -> str:
        label = escape_control_characters(self.label)
        lines = [f"{'' if index else label:{len(label)}} = {step}" for index, step in enumerate(self.steps)]
        return "\n".join(lines)

    @property
    def _column_labels(self) -> dict[str, str]:
        return {"z": f"{self.other.name} (z)"}


def explain(
    g: Bipartite,
    u: Hashable,
    v: Hashable,
    onto: str,
    measure: Measure = "count",
    *,
    params: Mapping[str, float] | None = None,
) -> Explanation:
    """Show how the weight of the edge from `u` to `v` follows from their shared neighbors.

    The neighbors are sorted by their absolute contribution to the formula's first sum, then to the next
    sum, and then by ascending degree.

    Parameters
    ----------
    g : Bipartite
        The graph.
    u, v : hashable
        The ids of the source and the target.
    onto : str
        The side that both are on.
    measure, params
        As in `project`.

    Returns
    -------
    Explanation
        Its `value` equals the projection's weight exactly.

    Raises
    ------
    UnknownIdError
        If `u` or `v` is not on the side `onto`.
    FormulaError
        If `measure` is invalid, or is not a finite number for this pair.

    Examples
    --------
    >>> import twomode as tm
    >>> tm.explain(tm.datasets.shoppers(), "Ava", "Sophia", onto="customer", measure="newman")
    Ava (u) and Sophia (v) share 3 neighbors.
    <BLANKLINE>
    store (z)     w_u  w_v  deg_z  1 / (deg_z - 1)
    ------------  ---  ---  -----  ---------------
    Bookstores      7    4      5             0.25
    Coffee Shops    7    7      5             0.25
    Clothing        4    4      8         0.142857
    <BLANKLINE>
    newman = sum(1 / (deg_z - 1))
           = 0.25 + 0.25 + 0.142857
           = 0.642857
    """
    parsed_measure = parse_measure(measure, params)
    side = select_edges(get_side(g, onto), parsed_measure)
    u_index, v_index = get_node_index(side, u), get_node_index(side, v)
    row = ProjectionRow.for_pair(side, u_index, v_index)
    variables = _collect_variables(row)
    formula = parsed_measure if isinstance(parsed_measure, Formula) else None
    summands = (
        {sum_node: _evaluate_summand(sum_node.args[0], variables) for sum_node in formula.sums}
        if formula
        else {}
    )
    order = np.lexsort([variables["deg_z"], *(-np.abs(values) for values in reversed(summands.values()))])

    columns = {
        "z": side.other.nodes.ids.take(row.common_neighbors),
        "w_u": variables["w_u"],
        "w_v": variables["w_v"],
    }
    columns["deg_z"] = variables["deg_z"].astype(np.int64)
    if formula and "strength_z" in formula.tree.names:
        columns["strength_z"] = variables["strength_z"]
    for sum_node, values in summands.items():
        columns.setdefault(format_expression(sum_node.args[0]), values)
    table = pd.DataFrame(
        {column_name: column.take(order) for column_name, column in columns.items()}, copy=False
    )
    table = join_node_attributes(table, {"z": side.other.nodes})

    u, v = side.nodes.ids.take([u_index, v_index]).tolist()
    label = "weight" if formula and formula.label == formula.text else parsed_measure.label
    if table.empty:
        return Explanation(
            u, v, str(parsed_measure), label, None, table, {}, (), side.nodes, side.other.nodes
        )
    if formula and formula.symmetric and v_index < u_index:
        row = ProjectionRow.for_pair(
            side, v_index, u_index
        )  # the projection's order, so that the rounding is identical
    value = float(row.compute_scores(parsed_measure)[0])
    terms, steps = _substitute_values(formula, variables, summands, order) if formula else ({}, [])
    steps = [*steps, format_expression(make_number(value))]
    return Explanation(
        u,
        v,
        str(parsed_measure),
        label,
        value,
        table,
        terms,
        tuple(dict.fromkeys(steps)),
        side.nodes,
        side.other.nodes,
    )


def _collect_variables(row: ProjectionRow) -> _Variables:
    """Return the value of every formula variable, for a row with one target."""
    matrix = row.side.matrix
    endpoint_stats, neighbor_stats = (
        RowSubsetStats(matrix, np.append(row.u, row.targets)),
        RowSubsetStats(row.side.other.matrix, row.common_neighbors),
    )
    sizes = {
        "shared": len(row.common_neighbors),
        "n_nodes": row.side.active_count,
        "n_other": row.side.other.active_count,
    }
    variables: _Variables = {name: float(size) for name, size in sizes.items()}
    for statistic in ("deg", "strength", "norm"):
        variables[f"{statistic}_u"], variables[f"{statistic}_v"] = getattr(endpoint_stats, statistic).tolist()
    weights = {"w_u": row.source_matrix.values, "w_v": row.inverted_index.values}
    return variables | weights | {"deg_z": neighbor_stats.deg, "strength_z": neighbor_stats.strength}


def _evaluate_summand(summand: Expr, variables: _Variables) -> Floats:
    """Return each common neighbor's contribution to a sum."""
    return np.full(
        len(variables["deg_z"]), evaluate_expression(summand, lambda leaf: variables[leaf.value]), np.float64
    )


def _substitute_values(
    formula: Formula, variables: _Variables, summands: dict[Expr, Floats], order: Ints
) -> tuple[dict[str, float], list[str]]:
    """Return the value of each term, and the formula's text after each substitution step."""
    with np.errstate(all="ignore"):
        sum_values = {sum_node: float(np.cumsum(values)[-1]) for sum_node, values in summands.items()}
    used_names = (
        leaf.value for leaf in formula.tree.walk() if leaf.op == "name" and leaf.value not in SUMMAND_NAMES
    )
    terms = {name: variables[name] for name in used_names} | {
        format_expression(sum_node): sum_values[sum_node] for sum_node in sum_values
    }

    def format_with_values(sums: Mapping[Expr, Expr]) -> str:
        return format_expression(
            formula.tree.rewrite(lambda e: make_number(variables[e.value]) if e.op == "name" else sums.get(e))
        )

    steps = [formula.text]
    if len(order) * len(summands) <= _MAX_EXPANDED_SUMMANDS:
        steps.append(
            format_with_values(
                {
                    sum_node: reduce(_add_expressions, map(make_number, values[order]))
                    for sum_node, values in summands.items()
                }
            )
        )
    steps.append(format_with_values({sum_node: make_number(value) for sum_node, value in sum_values.items()}))
    return terms, [" ".join(step.split()) for step in steps]


def _add_expressions(left: Expr, right: Expr) -> Expr:
    return Expr("+", (left, right))
