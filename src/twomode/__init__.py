"""Bipartite networks: from a table of who-did-what to the network of who-is-like-whom.

>>> import twomode as tm
>>> similar = tm.project(tm.datasets.shoppers(), onto="customer", measure="jaccard")
>>> similar.neighbors("Ava", n=1)
   target  weight
0  Sophia    0.75
"""

from twomode.errors import (
    FormulaError,
    InputError,
    MissingExtraError,
    TooLargeError,
    TwomodeError,
    TwomodeWarning,
    UnknownIdError,
)
from twomode.runtime import config_context, get_config, set_config
from twomode.version import __version__

# These load on first use, so that `import twomode` and `--help` import nothing heavy.
lazy from twomode import datasets, io, plot, spark
lazy from twomode import sklearn as sklearn
lazy from twomode.backbones import Backbone, backbone
lazy from twomode.community import Communities, detect_communities
lazy from twomode.embedding import Embedding, Walks, embed, walks
lazy from twomode.engine import compile_kernels
lazy from twomode.explanation import Explanation, compare, explain
lazy from twomode.formula import measures
lazy from twomode.graph import Bipartite
lazy from twomode.io import DatabaseTable, read, write_table
lazy from twomode.metrics import compute_statistics, sample_null_graphs
lazy from twomode.model_selection import compare_recommenders, evaluate, split, tune
lazy from twomode.projection import Estimate, Pair, Projection, estimate, project, project_batches
lazy from twomode.ranking import rank_nodes
lazy from twomode.recommender import Recommender, find_lookalikes, update_model
lazy from twomode.reporting import report
lazy from twomode.rules import mine_rules

__all__ = [
    "Backbone",
    "Bipartite",
    "Communities",
    "DatabaseTable",
    "Embedding",
    "Estimate",
    "Explanation",
    "FormulaError",
    "InputError",
    "MissingExtraError",
    "Pair",
    "Projection",
    "Recommender",
    "TooLargeError",
    "TwomodeError",
    "TwomodeWarning",
    "UnknownIdError",
    "Walks",
    "__version__",
    "backbone",
    "compare",
    "compare_recommenders",
    "compile_kernels",
    "compute_statistics",
    "config_context",
    "datasets",
    "detect_communities",
    "embed",
    "estimate",
    "evaluate",
    "explain",
    "find_lookalikes",
    "get_config",
    "io",
    "measures",
    "mine_rules",
    "plot",
    "project",
    "project_batches",
    "rank_nodes",
    "read",
    "report",
    "sample_null_graphs",
    "set_config",
    "spark",
    "split",
    "tune",
    "update_model",
    "walks",
    "write_table",
]
