"""The validated options of a projection, shared by local execution and Spark."""

from collections.abc import Mapping
from dataclasses import KW_ONLY, dataclass, replace

from twomode.engine import PairFilter
from twomode.errors import FormulaError
from twomode.formula import Formula, parse_formula
from twomode.projection.function_measure import FunctionMeasure, Measure
from twomode.runtime import Ints, check_count, check_number
from twomode.sparse import Csr, relax_threshold


@dataclass(frozen=True)
class ProjectionOptions:
    """The measure and the pair filters of a projection, independent of any graph. See `project`."""

    formula: Formula
    _: KW_ONLY
    function: FunctionMeasure | None = None  # if set, it scores the candidate pairs that `formula` lists
    top_k: int | None = None
    min_weight: float | None = None
    min_shared: int = 1
    self_loops: bool = False
    via: bool = False
    force_directed: bool = False  # list both directions of a pair even if `formula` is symmetric

    def __post_init__(self) -> None:
        check_count("top_k", self.top_k)
        check_count("min_shared", self.min_shared)
        check_number("min_weight", self.min_weight)

    @property
    def measure(self) -> Formula | FunctionMeasure:
        return self.function or self.formula

    @property
    def directed(self) -> bool:
        return self.force_directed or self.top_k is not None or not self.formula.symmetric

    def get_candidate_options(self) -> ProjectionOptions:
        """Return the options that list the pairs for `function`, before `top_k` and `min_weight` apply."""
        return replace(self, function=None, top_k=None, min_weight=None, force_directed=self.directed)

    def build_pair_filter(self, excluded: Csr | None, first_targets: Ints | None) -> PairFilter:
        """Return the engine's filter, given each source's excluded targets or smallest target index."""
        min_weight = None if self.min_weight is None else relax_threshold(self.min_weight)
        return PairFilter(self.top_k, min_weight, self.min_shared or 1, excluded, first_targets)


def parse_options(
    measure: Measure = "count",
    params: Mapping[str, float] | None = None,
    *,
    top_k: int | None = None,
    min_weight: float | None = None,
    min_shared: int = 1,
    self_loops: bool = False,
    via: bool = False,
    symmetric: bool = False,
) -> ProjectionOptions:
    """Validate the arguments of `project` that do not depend on the graph."""
    if callable(measure):
        formula, function = parse_formula("count"), FunctionMeasure.from_callable(measure, params)
    else:
        formula, function = parse_formula(measure, params), None
        if symmetric and not formula.symmetric:
            raise FormulaError(
                f"symmetric=True applies to a Python function, and measure={str(formula)!r} may change when "
                "u and v are swapped. Remove it, and call symmetrize() on the result."
            )
    return ProjectionOptions(
        formula,
        function=function,
        top_k=top_k,
        min_weight=min_weight,
        min_shared=min_shared,
        self_loops=self_loops,
        via=bool(via),
        force_directed=function is not None and not symmetric,
    )
