"""Every built-in measure against a value that does not come from its formula text."""

from itertools import permutations

import networkx as nx
import numpy as np
import pytest
from scipy.spatial import distance
from scipy.stats.contingency import expected_freq

import twomode as tm

ROW_COUNT, COLUMN_COUNT = 12, 15
_rng = np.random.default_rng(0)
WEIGHTS = _rng.uniform(0.5, 9, (ROW_COUNT, COLUMN_COUNT)) * (_rng.random((ROW_COUNT, COLUMN_COUNT)) < 0.35)
WEIGHTS = WEIGHTS[:, WEIGHTS.any(axis=0)]  # an isolated node is not part of `n_other`
MASK = WEIGHTS > 0
NETWORK = nx.Graph((row, ROW_COUNT + column) for row, column in np.argwhere(MASK).tolist())
ROWS = range(ROW_COUNT)
PAIRS = [(u, v) for u, v in permutations(ROWS, 2) if nx.common_neighbors(NETWORK, u, v)]


def wrap_projection(function, **options):
    return lambda u, v: function(NETWORK, ROWS, **options)[u][v].get("weight", 1)


def wrap_link_prediction(function):
    return lambda u, v: next(function(NETWORK, [(u, v)]))[2]


def compute_lift(u, v):
    table = np.histogram2d(MASK[u], MASK[v], bins=[[0, 0.5, 1]] * 2)[0]
    return table[1, 1] / expected_freq(table)[1, 1]


def compute_walk_probability(u, v):
    adjacency = nx.to_numpy_array(NETWORK, sorted(NETWORK))
    return np.linalg.matrix_power(adjacency / adjacency.sum(axis=1, keepdims=True), 2)[u, v]


def compute_weighted_jaccard(u, v):
    """The Ruzicka similarity is a function of the Bray-Curtis distance."""
    bray_curtis = distance.braycurtis(WEIGHTS[u], WEIGHTS[v])
    return (1 - bray_curtis) / (1 + bray_curtis)


REFERENCES = {
    "binary": wrap_projection(nx.bipartite.projected_graph),
    "count": wrap_projection(nx.bipartite.weighted_projected_graph),
    "ratio": wrap_projection(nx.bipartite.weighted_projected_graph, ratio=True),
    "newman": wrap_projection(nx.bipartite.collaboration_weighted_projected_graph),
    "overlap": wrap_projection(nx.bipartite.overlap_weighted_projected_graph, jaccard=False),
    "jaccard": wrap_link_prediction(nx.jaccard_coefficient),
    "adamic_adar": wrap_link_prediction(nx.adamic_adar_index),
    "resource_allocation": wrap_link_prediction(nx.resource_allocation_index),
    "cosine": lambda u, v: 1 - distance.cosine(MASK[u] * 1.0, MASK[v] * 1.0),
    "dice": lambda u, v: 1 - distance.dice(MASK[u], MASK[v]),
    "confidence": lambda u, v: MASK[v, MASK[u]].mean(),
    "proximity": lambda u, v: min(MASK[v, MASK[u]].mean(), MASK[u, MASK[v]].mean()),
    "lift": compute_lift,
    "pmi": lambda u, v: np.log(compute_lift(u, v)),
    "probs": compute_walk_probability,
    "heats": lambda u, v: compute_walk_probability(v, u),
    "rp3beta": lambda u, v: compute_walk_probability(u, v) / np.sqrt(NETWORK.degree[v]),
    "dot": lambda u, v: WEIGHTS[u] @ WEIGHTS[v],
    "weight_min": lambda u, v: (WEIGHTS[[u, v]].sum() - distance.cityblock(WEIGHTS[u], WEIGHTS[v])) / 2,
    "weighted_cosine": lambda u, v: 1 - distance.cosine(WEIGHTS[u], WEIGHTS[v]),
    "weighted_jaccard": compute_weighted_jaccard,
}

# Ava and Sophia share bookstores (7 and 4 visits, 5 customers), coffee shops (7 and 7 visits, 5 customers)
# and clothing (4 and 4 visits, 8 customers). Ava visits 4 stores and Sophia 3.
WORKED_VALUES = {
    "weight_sum": (33, 33),
    "weighted_newman": (7 / 4 + 7 / 4 + 4 / 7, 4 / 4 + 7 / 4 + 4 / 7),
    "affinity": (4 * (1.4 + 1.4 + 0.5 + 1) / 12, 4 * (0.8 + 1.4 + 0.5 + 1) / 12),
}


def compute_weights(g, measure):
    """The weight of every ordered pair."""
    table = tm.project(g, "left", measure, nodes=g.ids("left")).to_pandas()
    return table.set_index(["source", "target"])["weight"].to_dict()


def test_every_measure_has_a_reference():
    assert sorted([*REFERENCES, *WORKED_VALUES]) == sorted(tm.measures()["name"])


@pytest.mark.parametrize("measure", REFERENCES)
def test_measure_equals_reference(measure):
    expected = {(u, v): REFERENCES[measure](u, v) for u, v in PAIRS}
    assert compute_weights(tm.Bipartite.from_matrix(WEIGHTS), measure) == pytest.approx(expected, rel=1e-12)


@pytest.mark.parametrize("measure", WORKED_VALUES)
def test_measure_equals_worked_value(measure):
    weights = compute_weights(tm.datasets.shoppers(), measure)
    assert (weights["Ava", "Sophia"], weights["Sophia", "Ava"]) == pytest.approx(WORKED_VALUES[measure])


@pytest.mark.parametrize(
    ("alias", "measure"),
    [
        ("fractional", "newman"),
        ("salton", "cosine"),
        ("Ochiai", "cosine"),
        ("association-strength", "lift"),
        ("support", "ratio"),
    ],
)
def test_alias_equals_reference(alias, measure):
    expected = {(u, v): REFERENCES[measure](u, v) for u, v in PAIRS}
    assert compute_weights(tm.Bipartite.from_matrix(WEIGHTS), alias) == pytest.approx(expected, rel=1e-12)
