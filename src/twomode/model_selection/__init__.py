"""Splits, ranking metrics, evaluation and tuning of recommenders."""

lazy from twomode.model_selection.comparison import compare_recommenders
lazy from twomode.model_selection.evaluation import evaluate
lazy from twomode.model_selection.model_grid import build_model_grid
lazy from twomode.model_selection.splitting import VALIDATION_FRACTION, SplitResult, split
lazy from twomode.model_selection.tuning import tune

__all__ = [
    "VALIDATION_FRACTION",
    "SplitResult",
    "build_model_grid",
    "compare_recommenders",
    "evaluate",
    "split",
    "tune",
]
