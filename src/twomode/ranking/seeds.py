"""Convert the seeds of a personalized ranking to prior scores."""

from collections.abc import Hashable, Iterable, Mapping, Sequence

import numpy as np
import pandas as pd

from twomode.errors import InputError, UnknownIdError
from twomode.graph import Side, get_side, to_id_list
from twomode.ranking.propagation import Scores
from twomode.runtime import format_option

type Seeds = Hashable | Iterable[Hashable] | Mapping[Hashable, float] | pd.Series


def resolve_seed_texts(ranked: Side, texts: Sequence[str], seed_side: str | None) -> list[Hashable]:
    """Return the ids that command-line arguments name, on the side that `build_priors` would choose."""
    for side in _list_candidate_sides(ranked, seed_side):
        ids = [side.nodes.resolve_text(text) for text in texts]
        if (side.nodes.find_indices(ids) >= 0).any():
            break
    return ids


def _list_candidate_sides(ranked: Side, seed_side: str | None) -> list[Side]:
    return [ranked, ranked.other] if seed_side is None else [get_side(ranked.graph, seed_side, "seed_side")]


def _find_side(sides: list[Side], ids: list[Hashable]) -> Side:
    """Return the first side that has any of `ids`, or raise an error with each side's suggestions."""
    messages = []
    for side in sides:
        if (side.nodes.find_indices(ids) >= 0).any():
            return side
        try:
            side.nodes.get_index(ids[0])
        except UnknownIdError as error:
            messages.append(str(error))
    raise UnknownIdError(" ".join(messages))


def build_priors(ranked: Side, seeds: Seeds, seed_side: str | None) -> Scores:
    """Return the priors of the left and right sides, which sum to 1 together."""
    if isinstance(seeds, pd.Series):  # its names tell the side, even where both sides have the same ids
        if seeds.index.name in ranked.graph.sides:
            seed_side = seed_side or str(seeds.index.name)
        elif seeds.name in ranked.graph.sides:  # a column of ids, whose index holds row numbers
            seed_side, seeds = seed_side or str(seeds.name), seeds.tolist()
    if isinstance(seeds, Mapping | pd.Series):
        ids, values = list(seeds.keys()), pd.Series([value for _, value in seeds.items()])
        weights = pd.to_numeric(values, errors="coerce").to_numpy(np.float64, na_value=np.nan)
    else:
        ids = to_id_list(seeds)
        weights = np.ones(len(ids))
    if not (np.isfinite(weights).all() and (weights >= 0).all() and weights.any()):
        raise InputError(
            f"{format_option('seeds')} must be one or more ids, or map ids to finite weights that are "
            "0 or more and not all 0."
        )
    sides = _list_candidate_sides(ranked, seed_side)
    side = _find_side(sides, ids)
    priors = np.zeros(ranked.graph.shape[0]), np.zeros(ranked.graph.shape[1])
    prior = priors[not side.is_left]
    prior[side.nodes.get_indices(ids)] = weights / weights.max()
    prior /= prior.sum()
    return priors
