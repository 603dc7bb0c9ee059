"""Fit the blend: non-negative feature weights for new items and for repeats, and the history's half-life."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
lazy from scipy import optimize

from twomode.graph import Bipartite
from twomode.linalg import limit_blas_threads
from twomode.recommender.dense_scores import get_block_size, select_scores
from twomode.recommender.models.hybrid.features import (
    AMOUNT,
    CONSTANT,
    HALF_LIVES,
    ITEM,
    LOW_RANK,
    MULTIHOP,
    POPULARITY,
    RATES,
    TRENDS,
    USER,
    Features,
    Weights,
)
from twomode.recommender.models.hybrid.recency import Recency
from twomode.recommender.models.hybrid.validation import MIN_USER_COUNT, Validation, split_for_validation
from twomode.recommender.models.item_knn import fit_default_similarities
from twomode.recommender.query import Query
from twomode.recommender.row_operations import normalize_rows
from twomode.recommender.scorer import Scorer
from twomode.runtime import Floats, map_ordered
from twomode.sparse import Csr, concatenate_rows, get_entry_ranks, get_values, stack_rows

_LIST_LENGTH = 10
_DISCOUNTS = 1 / np.log2(np.arange(2, _LIST_LENGTH + 2))
_CANDIDATE_COUNT = 40  # of each source, for each user
_HISTORY_HALF_LIVES = ("4", "all", "16", "64")  # the first is the default
_MIN_GAIN = 2  # standard errors of the mean paired difference
_NEW_EXPONENT, _REPEAT_EXPONENT = 1, 2
_SMOOTHING = 0.01  # added to scores whose mean is 1
_PRIOR_STRENGTH = 5  # in hits
# Random edges favor sharper sources than later edges do, so their fit is averaged with an equal blend.
_RANDOM_SHRINKAGE = 0.5
_MAX_ITERATION_COUNT = 60
_REPEAT_SCALES = np.exp2(np.arange(-4, 9))
_RECENT_POPULARITY, _MIN_POPULARITY_WEIGHT = "16", 0.01


@dataclass(frozen=True)
class Blend:
    """The fitted state of a hybrid model. Without `repeat_weights`, seen items get the repeat term."""

    history_half_life: str  # a key of HALF_LIVES
    new_weights: Weights
    repeat_weights: Weights | None = None

    @property
    def sources(self) -> set[str]:
        return {*self.new_weights, *(self.repeat_weights or ())}


class _Candidates(NamedTuple):
    items: Csr  # one row for each validation user
    sources: dict[str, Floats]  # one value for each entry of `items`


def fit_blend(
    g: Bipartite, recency: Recency, params: Mapping[str, float], weighting: str, threads: int | None
) -> Blend:
    """Fit on a held-out part of `g`. A graph that is too small for that gets the default blend."""
    if (validation := split_for_validation(g)) is None:
        return _make_default_blend(recency.has_times)
    train, query, targets, is_random = validation
    train_recency = Recency(train, weighting, recency.span)
    similarities = fit_default_similarities(train, threads, False, query.histories.indices)
    half_life = _choose_history_half_life(validation, train_recency, similarities, threads)
    features = Features(train, train_recency, HALF_LIVES[half_life], similarities, params, weighting, threads)
    new, seen = _collect_candidates(features, query, threads)

    new_targets = targets.filter_entries(_get_entry_values(query.histories.with_weights(None), targets) == 0)
    new_weights = _fit_weights(features, new, new_targets, _NEW_EXPONENT, _RANDOM_SHRINKAGE * is_random)
    new_weights = new_weights or _make_default_blend(recency.has_times).new_weights
    repeat_weights = _fit_weights(features, seen, targets, _REPEAT_EXPONENT)
    if repeat_weights is not None:
        new_scores, seen_scores = (
            _score_candidates(features, new, new_weights),
            _score_candidates(features, seen, repeat_weights),
        )
        scale = _choose_repeat_scale(new_scores, seen_scores, targets)
        repeat_weights = {
            source: {name: weight * scale for name, weight in factors.items()}
            for source, factors in repeat_weights.items()
        }
    return Blend(half_life, new_weights, repeat_weights)


def _make_default_blend(has_times: bool) -> Blend:
    weights = {
        ITEM: {CONSTANT: 0.35},
        USER: {CONSTANT: 0.1},
        MULTIHOP: {CONSTANT: 0.35},
        LOW_RANK: {CONSTANT: 0.1},
    }
    return Blend(
        _HISTORY_HALF_LIVES[0], weights | ({POPULARITY: {_RECENT_POPULARITY: 0.2}} if has_times else {})
    )


def _choose_history_half_life(
    validation: Validation, recency: Recency, similarities: Csr, threads: int | None
) -> str:
    """Return the half-life with which item kNN ranks best, if its gain over the default is significant."""
    default, *alternatives = _HISTORY_HALF_LIVES
    if not recency.has_times:
        return default
    _, query, targets, _ = validation
    scorer, query = Scorer(similarities), replace(query, n=_LIST_LENGTH, exclude_seen=True, threads=threads)
    assert query.user_indices is not None
    ndcg = {}
    for name in _HISTORY_HALF_LIVES:
        inputs = recency.decay_confidence(HALF_LIVES[name], by_user=True).take(query.user_indices)
        ndcg[name] = _compute_ndcg(scorer.compute_scores(normalize_rows(inputs), query), targets)
    best = max(alternatives, key=lambda name: ndcg[name].mean())
    gains = ndcg[best] - ndcg[default]
    return best if gains.mean() > _MIN_GAIN * gains.std() / np.sqrt(len(gains)) else default


def _collect_candidates(
    features: Features, query: Query, threads: int | None
) -> tuple[_Candidates, _Candidates]:
    """Return each user's new items that some source ranks highly, and their seen items."""
    history_count, item_count = query.histories.n_rows, query.histories.n_cols
    block_size = get_block_size(item_count)
    popularity = features.factors.get(_RECENT_POPULARITY, features.factors["all"])
    trend = features.factors.get(f"trend_{_RECENT_POPULARITY}", features.factors[CONSTANT])

    def collect_block(start: int) -> tuple[_Candidates, _Candidates]:
        block = query.slice_rows(start, min(start + block_size, history_count))
        dense = dict(features.compute_dense_sources(block))
        top_query = replace(block, n=min(_CANDIDATE_COUNT, item_count), exclude_seen=True)
        mask = np.zeros((block.histories.n_rows, item_count), np.bool_)
        rankers = [scores * (1 if source == ITEM else trend) for source, scores in dense.items()]
        for scores in [*rankers, np.tile(popularity, (len(mask), 1))]:
            top = select_scores(scores, top_query)
            mask[top.get_entry_rows(), top.indices] = True
        rows, items = np.nonzero(mask)
        new = Csr(np.searchsorted(rows, np.arange(len(mask) + 1)), items.astype(np.int32), None, item_count)
        seen = block.histories.with_weights(None)

        def gather_sources(matrix: Csr) -> dict[str, Floats]:
            entries = matrix.get_entry_rows(), matrix.indices
            return {source: scores[entries] for source, scores in dense.items()} | {
                POPULARITY: np.ones(matrix.nnz)
            }

        history_sources = features.compute_history_sources(block)
        return _Candidates(new, gather_sources(new)), _Candidates(
            seen, gather_sources(seen) | history_sources
        )

    new_blocks, seen_blocks = zip(
        *map_ordered(collect_block, range(0, history_count, block_size), threads), strict=True
    )
    return _stack_candidates(new_blocks), _stack_candidates(seen_blocks)


def _stack_candidates(blocks: tuple[_Candidates, ...]) -> _Candidates:
    sources = {name: np.concatenate([block.sources[name] for block in blocks]) for name in blocks[0].sources}
    return _Candidates(stack_rows([block.items for block in blocks], blocks[0].items.n_cols), sources)


def _list_factors(source: str) -> Iterable[str]:
    if source == POPULARITY:
        return HALF_LIVES
    return (CONSTANT, f"trend_{_RECENT_POPULARITY}") if source in (AMOUNT, *RATES) else (CONSTANT, *TRENDS)


def _fit_weights(
    features: Features, candidates: _Candidates, targets: Csr, exponent: int, shrinkage: float = 0
) -> Weights | None:
    """Maximize the likelihood of the targets, if users pick candidates in proportion to `score**exponent`.

    This objective is smooth, so it overfits less than NDCG would. Return None if too few users have a hit.
    `shrinkage` is the share of the result that is an equal blend of the personalized sources.
    """
    items = candidates.items
    # As in NDCG, a hit counts less for a user with many targets.
    hit_weights = _get_entry_values(targets, items) / np.repeat(_compute_ideal_dcg(targets), items.lengths)
    user_weights = items.sum_rows(hit_weights)
    if np.count_nonzero(user_weights) < MIN_USER_COUNT:
        return None
    names = [
        (source, factor)
        for source in candidates.sources
        for factor in _list_factors(source)
        if factor in features.factors
    ]
    has_hit = np.repeat(user_weights > 0, items.lengths)
    items, hit_weights, total_weight = items.filter_entries(has_hit), hit_weights[has_hit], user_weights.sum()
    columns = np.array(
        [
            candidates.sources[source][has_hit].clip(0) * features.factors[factor][items.indices]
            for source, factor in names
        ]
    )
    means = np.maximum(columns.mean(axis=1), np.finfo(np.float64).tiny)
    columns /= means[:, None]
    hits = np.flatnonzero(hit_weights)
    prior = np.full(len(names), 1 / len(names))

    def compute_loss(weights: Floats) -> tuple[float, Floats]:
        scores = weights @ columns + _SMOOTHING
        powers = scores**exponent
        totals = np.where(user_weights > 0, items.sum_rows(powers), 1)
        loss = user_weights @ np.log(totals) - exponent * hit_weights[hits] @ np.log(scores[hits])
        gradient = (
            exponent
            * columns
            @ ((powers * np.repeat(user_weights / totals, items.lengths) - hit_weights) / scores)
        )
        # The likelihood is almost invariant to scale, so a penalty fixes the weights' sum at 1.
        deviations, surplus = weights - prior, weights.sum() - 1
        return (
            (loss + _PRIOR_STRENGTH * deviations @ deviations) / total_weight + surplus**2,
            (gradient + 2 * _PRIOR_STRENGTH * deviations) / total_weight + 2 * surplus,
        )

    # Some recent popularity keeps lists full, and serves an empty basket.
    bounds = [(_MIN_POPULARITY_WEIGHT * (name == (POPULARITY, _RECENT_POPULARITY)), None) for name in names]
    with limit_blas_threads():
        solution = optimize.minimize(
            compute_loss,
            prior,
            jac=True,
            bounds=bounds,
            method="L-BFGS-B",
            options={"maxiter": _MAX_ITERATION_COUNT},
        ).x
    is_personalized = np.array([factor == CONSTANT for _, factor in names])
    solution = (1 - shrinkage) * solution + shrinkage * is_personalized / is_personalized.sum()
    weights: Weights = {}
    for (source, factor), weight, mean, column in zip(names, solution, means, columns, strict=True):
        if weight > 0 and column.any():
            weights.setdefault(source, {})[factor] = float(weight / mean)
    return weights


def _score_candidates(features: Features, candidates: _Candidates, weights: Weights) -> Csr:
    items, scores = candidates.items, np.zeros(candidates.items.nnz)
    for source, item_weights in features.combine_factors(weights).items():
        scores += candidates.sources.get(source, 0) * item_weights[items.indices]
    return items.with_weights(scores)


def _choose_repeat_scale(new_scores: Csr, seen_scores: Csr, targets: Csr) -> float:
    """Return the multiplier of the seen items' scores with which they best interleave with new items."""
    new_top, seen_top = new_scores.select_top_k(_LIST_LENGTH), seen_scores.select_top_k(_LIST_LENGTH)
    unit = float(np.abs(new_top.values).sum() / np.abs(seen_top.values).sum()) or 1.0

    def compute_mean_ndcg(scale: float) -> float:
        merged = concatenate_rows(new_top, seen_top.with_weights(seen_top.values * scale))
        return float(_compute_ndcg(merged.select_top_k(_LIST_LENGTH), targets).mean())

    return float(max(unit * _REPEAT_SCALES, key=compute_mean_ndcg))


def _get_entry_values(matrix: Csr, pattern: Csr) -> Floats:
    return get_values(matrix, pattern.get_entry_rows(), pattern.indices)


def _compute_ideal_dcg(targets: Csr) -> Floats:
    return np.asarray(_DISCOUNTS.cumsum()[targets.lengths.clip(1, _LIST_LENGTH) - 1])


def _compute_ndcg(rankings: Csr, targets: Csr) -> Floats:
    gains = _get_entry_values(targets, rankings) * _DISCOUNTS[get_entry_ranks(rankings)]
    return np.asarray(rankings.sum_rows(gains) / _compute_ideal_dcg(targets))
