"""Ranking metrics of each user, and their means with confidence intervals."""

from collections.abc import Mapping

import numpy as np
lazy from scipy import special

from twomode.model_selection.ground_truth import GroundTruth
from twomode.runtime import Floats, Ints
from twomode.sparse import Csr, get_entry_ranks

METRICS = ("recall", "precision", "ndcg", "map", "hit_rate", "coverage")
_INTERVAL_METRICS = ("recall", "ndcg")


def score_rankings(rankings: Csr, relevant_counts: Ints, n: int) -> dict[str, Floats]:
    """Return each metric for each row of `rankings`, whose weights mark the hits; coverage is per item."""
    is_hit = rankings.values > 0
    hits = rankings.filter_entries(is_hit)
    ranks = np.flatnonzero(is_hit) + 1 - np.repeat(rankings.indptr[:-1], hits.lengths)
    max_hit_counts = np.minimum(relevant_counts, n)
    ideal_dcg = np.cumsum(1 / np.log2(np.arange(max_hit_counts.max()) + 2))[max_hit_counts - 1]
    list_counts = np.bincount(rankings.indices, minlength=rankings.n_cols)[: rankings.n_cols]
    return {
        "recall": hits.lengths / relevant_counts,
        "precision": hits.lengths / n,
        "ndcg": hits.sum_rows(1 / np.log2(ranks + 1)) / ideal_dcg,
        "map": hits.sum_rows(get_entry_ranks(hits, 1) / ranks) / max_hit_counts,
        "hit_rate": np.minimum(hits.deg, 1),
        "coverage": np.minimum(list_counts, 1.0),
    }


def average_metrics(metrics: Mapping[str, Floats]) -> dict[str, float]:
    return {name: float(metrics[name].mean()) for name in METRICS}


def summarize_groups(rankings: Csr, ground_truth: GroundTruth, n: int) -> list[dict[str, object]]:
    """Return the metrics of the known users and of the new users, with 95% confidence intervals."""
    summaries: list[dict[str, object]] = []
    is_known = ground_truth.user_indices >= 0
    for group, rows in (("known", np.flatnonzero(is_known)), ("new", np.flatnonzero(~is_known))):
        if len(rows):
            metrics = score_rankings(rankings.take(rows), ground_truth.relevant_counts[rows], n)
            summary = {"users": group, "user_count": len(rows), **average_metrics(metrics)}
            for name in _INTERVAL_METRICS:
                summary[f"{name}_low"], summary[f"{name}_high"] = _compute_interval(metrics[name])
            summaries.append(summary)
    return summaries


def _compute_interval(values: Floats) -> tuple[float, float]:
    """Return Student's 95% interval for the mean of `values`, clipped to the range 0 to 1."""
    if len(values) < 2:
        return 0.0, 1.0
    margin = special.stdtrit(len(values) - 1, 0.975) * values.std(ddof=1) / np.sqrt(len(values))
    return max(float(values.mean() - margin), 0.0), min(float(values.mean() + margin), 1.0)
