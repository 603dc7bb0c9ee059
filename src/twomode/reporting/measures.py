"""The report's similarity measures: their defaults, their descriptions, and each node's nearest neighbors."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass

import numpy as np

from twomode.errors import InputError
from twomode.explanation import check_params_used
from twomode.formula import MEASURES, Formula, parse_formula
from twomode.graph import Bipartite, Side, drop_zero_edges
from twomode.projection import project
from twomode.runtime import Ints, format_option
from twomode.sparse import Csr

_MAX_MEASURE_COUNT = 8


@dataclass(frozen=True)
class ReportMeasure:
    """One measure, with the minimum number of common neighbors of a listed pair."""

    formula: Formula
    min_shared: int

    def find_similar(self, side: Side, nodes: Ints, n: int, threads: int | None) -> Csr:
        """Return a row for each of `nodes` with its `n` most similar nodes, in descending order."""
        projection = project(
            side.graph,
            side.nodes.name,
            self.formula.label,
            params=dict(self.formula.params),
            min_shared=self.min_shared,
            top_k=n,
            nodes=side.nodes.ids.take(nodes),
            threads=threads,
        )
        return projection.matrix.take(nodes).select_top_k(n)

    def describe(self) -> dict[str, object]:
        """Return the texts of the measure, and the summand that the page evaluates for contributions."""
        formula, known = self.formula, MEASURES.get(self.formula.label)
        meaning = [known.meaning] if known else []
        if (self.min_shared or 1) > 1:
            meaning.append(f"among those that share {self.min_shared:,} or more")
        return {
            "name": str(formula),
            "meaning": ", ".join(meaning),
            "formula": formula.text,
            "isSigned": formula.is_signed,
            "summand": asdict(formula.sums[0].args[0]) if formula.sums else None,
        }


def resolve_measures(
    g: Bipartite, measures: Sequence[str] | str | None, params: Mapping[str, float] | None, min_shared: int
) -> list[ReportMeasure]:
    """Parse `measures`, or choose the defaults for `g`."""
    if not measures:
        weights = drop_zero_edges(g).biadjacency.values
        has_usable_weights = np.ptp(weights) > 0 and weights.min() > 0  # two refunds have a positive cosine
        measures = ["jaccard", "count", "newman", "weighted_cosine" if has_usable_weights else "cosine"]
    measures = [measures] if isinstance(measures, str) else list(dict.fromkeys(measures))
    if len(measures) > _MAX_MEASURE_COUNT:
        raise InputError(
            f"{format_option('measures')} must list at most {_MAX_MEASURE_COUNT} measures, "
            f"got {len(measures)}."
        )
    formulas = [parse_formula(measure, params, spare_params=True) for measure in measures]
    check_params_used(formulas, params)
    return [ReportMeasure(formula, min_shared) for formula in formulas]
