"""Compare measures on one node's neighbors, and explain the weight of one edge."""

from twomode.explanation.comparison import compare
from twomode.explanation.edge_explanation import Explanation, explain
lazy from twomode.explanation.comparison import check_params_used

__all__ = ["Explanation", "check_params_used", "compare", "explain"]
