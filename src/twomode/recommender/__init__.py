"""Recommendations from a bipartite graph.

`Recommender` is a facade over `service`, which converts ids to a `Query` (`baskets`) and business rules to
arrays (`constraints`), has a `Model` score it (`models`, through `ranking`), and converts the result to ids
(`tables`). `models.base` explains how to add a method.
"""

lazy from twomode.recommender.audiences import find_lookalikes
lazy from twomode.recommender.baskets import find_excluded_indices
lazy from twomode.recommender.conditions import Where
lazy from twomode.recommender.confidence import AUTO, WEIGHTINGS, choose_weighting, compute_confidence
lazy from twomode.recommender.constraints import Exclusions
lazy from twomode.recommender.default_method import choose_method
lazy from twomode.recommender.models.registry import DEFAULTS, get_model_class, make_settings, select_params
lazy from twomode.recommender.query import Query
lazy from twomode.recommender.recommender import (
    Recommender,
    build_item_mask,
    fit_for_items,
    get_model_settings,
    rank_items,
    rank_similar_items,
)
lazy from twomode.recommender.repeats import RepeatScorer, compute_repeat_weights
lazy from twomode.recommender.row_operations import compute_row_norms, normalize_rows, scale_rows
lazy from twomode.recommender.rule_syntax import parse_max_per, parse_where
lazy from twomode.recommender.service import Recommendation
lazy from twomode.recommender.settings import Measure, Settings
lazy from twomode.recommender.storage import check_model_path, check_model_target, is_model_file
lazy from twomode.recommender.tables import get_id_columns
lazy from twomode.recommender.updates import update_model

__all__ = [
    "AUTO",
    "DEFAULTS",
    "WEIGHTINGS",
    "Exclusions",
    "Measure",
    "Query",
    "Recommendation",
    "Recommender",
    "RepeatScorer",
    "Settings",
    "Where",
    "build_item_mask",
    "check_model_path",
    "check_model_target",
    "choose_method",
    "choose_weighting",
    "compute_confidence",
    "compute_repeat_weights",
    "compute_row_norms",
    "find_excluded_indices",
    "find_lookalikes",
    "fit_for_items",
    "get_id_columns",
    "get_model_class",
    "get_model_settings",
    "is_model_file",
    "make_settings",
    "normalize_rows",
    "parse_max_per",
    "parse_where",
    "rank_items",
    "rank_similar_items",
    "scale_rows",
    "select_params",
    "update_model",
]
