"""Statistics of a whole graph, and the null models that they are tested against."""

lazy from twomode.metrics.api import compute_statistics
lazy from twomode.metrics.clustering import compute_robins_alexander
lazy from twomode.metrics.null_models import sample_null_graphs

__all__ = ["compute_robins_alexander", "compute_statistics", "sample_null_graphs"]
