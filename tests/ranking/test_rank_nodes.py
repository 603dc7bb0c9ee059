"""Rankings equal NetworkX, dense linear algebra and published values."""

from itertools import combinations_with_replacement

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from scipy.special import rel_entr

import twomode as tm
from twomode.errors import InputError

METHODS = ["birank", "cohits", "pagerank", "hits", "degree", "strength", "core_number", "butterflies"]
METHODS += ["clustering", "d_prime"]


def generate_matrix(seed, density=0.2):
    """Return counts with an isolated row and an isolated column."""
    rng = np.random.default_rng(seed)
    return np.pad(rng.integers(1, 6, (11, 8)) * (rng.random((11, 8)) < density), (0, 1))


def score_both_sides(matrix, method, **options):
    g = tm.Bipartite.from_matrix(matrix)
    return np.concatenate([tm.rank_nodes(g, side, method, **options).sort_index() for side in g.sides])


def to_networkx(matrix):
    return nx.bipartite.from_biadjacency_matrix(tm.Bipartite.from_matrix(matrix).to_scipy())


@pytest.mark.parametrize("backend", ["numpy", "numba"])
@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize(
    ("method", "reference"),
    [
        ("degree", lambda graph: dict(graph.degree)),
        ("strength", lambda graph: dict(graph.degree(weight="weight"))),
        ("core_number", nx.core_number),
        ("butterflies", nx.bipartite.butterflies),
        ("clustering", nx.bipartite.latapy_clustering),
        ("pagerank", lambda graph: nx.pagerank(graph, tol=1e-13, max_iter=1000)),
    ],
)
def test_method_matches_networkx(method, reference, seed, backend, configure):
    configure(backend=backend)
    matrix = generate_matrix(seed, 0.15 + 0.2 * seed)
    expected = pd.Series(reference(to_networkx(matrix))).sort_index().to_numpy()
    assert score_both_sides(matrix, method) == pytest.approx(expected, abs=1e-9)


def test_personalized_pagerank_matches_networkx():
    matrix, seeds = generate_matrix(0), {0: 3, 2: 1, 11: 1}
    expected = nx.pagerank(to_networkx(matrix), 0.7, seeds, tol=1e-13, max_iter=1000)
    actual = score_both_sides(matrix, "pagerank", seeds=seeds, seed_side="left", damping=0.7)
    assert actual == pytest.approx(pd.Series(expected).sort_index().to_numpy(), abs=1e-9)


@pytest.mark.parametrize(("method", "exponent"), [("birank", 0.5), ("cohits", 1)])
def test_propagation_matches_dense_solution(method, exponent):
    matrix = generate_matrix(1)
    adjacency = np.block([[np.zeros((12, 12)), matrix], [matrix.T, np.zeros((9, 9))]])
    strengths = adjacency.sum(axis=0).clip(min=1)
    transition = adjacency / strengths**exponent / strengths[:, None] ** (1 - exponent)
    expected = np.linalg.solve(np.eye(21) - 0.85 * transition, 0.15 * np.repeat([1 / 12, 1 / 9], [12, 9]))
    assert score_both_sides(matrix, method) == pytest.approx(expected, abs=1e-9)


def test_hits_gives_identical_components_equal_scores():
    matrix = generate_matrix(2, 0.5)
    left, _, right = map(np.abs, np.linalg.svd(matrix))
    expected = np.concatenate([np.tile(vector / vector.sum() / 2, 2) for vector in (left[:, 0], right[0])])
    assert score_both_sides(np.kron(np.eye(2), matrix), "hits") == pytest.approx(expected, abs=1e-9)


@pytest.mark.parametrize("axes", [(0, 1), (1, 0)])
def test_eci_and_pci_match_dense_eigenvector(axes):
    matrix = (generate_matrix(3, 0.6) > 0).astype(float).transpose(axes)
    active = matrix[:-1, :-1]
    product_means = (active / active.sum(axis=0)).T
    values, vectors = np.linalg.eig(active / active.sum(axis=1)[:, None] @ product_means)
    eci = vectors[:, np.argsort(values.real)[-2]].real
    eci *= np.sign(np.corrcoef(eci, active.sum(axis=1))[0, 1])
    g = tm.Bipartite.from_matrix(matrix)
    for side, method, scores in (("left", "eci", eci), ("right", "pci", product_means @ eci)):
        expected = np.append((scores - scores.mean()) / scores.std(ddof=1), np.nan)
        actual = tm.rank_nodes(g, side, method).sort_index().to_numpy()
        assert actual == pytest.approx(expected, abs=1e-7, nan_ok=True)


def test_d_prime_uses_the_least_divergence_of_any_row():
    matrix = np.array([[3, 0, 2, 0], [9, 1, 0, 0], [0, 1, 0, 1], [1, 0, 0, 0]])
    availability, expected = matrix.sum(axis=0) / matrix.sum(), []
    for row in matrix:
        count = row.sum()
        candidates = (
            np.bincount(draw, minlength=4) for draw in combinations_with_replacement(range(4), count)
        )
        minimum = min(rel_entr(candidate / count, availability).sum() for candidate in candidates)
        divergence = rel_entr(row / count, availability).sum()
        expected.append((divergence - minimum) / (np.log(matrix.sum() / count) - minimum))
    assert score_both_sides(matrix, "d_prime")[:4] == pytest.approx(expected)


def test_d_prime_matches_r_bipartite(data):
    path = data / "webs/Safariland.csv"
    scores = tm.rank_nodes(tm.read(path, layout="matrix"), "left", "d_prime")
    expected = [0.961397, 0.804323, 0.984661, 0.561980, 0.559041, 1, 0.903684, 0.662575, 0.910693]
    assert scores[pd.read_csv(path, index_col=0).index].tolist() == pytest.approx(expected, abs=1e-6)


def test_economic_complexity_matches_reference(data):
    exports = tm.read(data / "world_trade/exports.csv", weight="value")
    g = exports.reweight("rca").filter(min_weight=1)
    assert tm.rank_nodes(g, "country", "eci")[["jpn", "deu"]].tolist() == pytest.approx(
        [2.2576, 1.8802], abs=1e-4
    )
    fitness = tm.rank_nodes(g, "country", "fitness", iterations=19).head(3).to_dict()
    assert fitness == pytest.approx({"deu": 3.812896, "esp": 3.359721, "ita": 3.234117}, abs=1e-6)


@pytest.mark.parametrize("method", ["eci", "pci", "fitness", "complexity"])
def test_economic_complexity_requires_specializations(method):
    exports = tm.Bipartite.from_matrix(np.random.default_rng(0).integers(1, 99, (9, 12)))
    options = {} if method in ("eci", "pci") else {"iterations": 9}
    for g in (exports, exports.filter(min_weight=70), exports.reweight("rca")):
        with pytest.raises(InputError, match=r"comparative advantages.*filter\(min_weight=1\)"):
            tm.rank_nodes(g, "left", method, **options)
    unread = tm.read(exports.to_pandas().rename(columns={"weight": "usd"}), left="left", right="right")
    with pytest.raises(InputError, match="weight='usd'"):
        tm.rank_nodes(unread, "left", method, **options)
    g = exports.reweight("rca").filter(min_weight=1)
    actual, expected = (tm.rank_nodes(h, "left", method, **options) for h in (g, g.reweight("binary")))
    pd.testing.assert_series_equal(actual, expected)


def test_series_names_identify_the_seeds_and_their_side():
    g = tm.Bipartite.from_matrix(generate_matrix(0, 0.5), left="user", right="item")
    expected = tm.rank_nodes(g, "item", seeds=[3, 5], seed_side="user")
    for seeds in (pd.Series([3, 5], name="user"), pd.Series(1.0, pd.Index([3, 5], name="user"))):
        pd.testing.assert_series_equal(tm.rank_nodes(g, "item", seeds=seeds), expected)


def test_fitness_and_complexity_are_a_fixed_point():
    matrix = (generate_matrix(3, 0.6) > 0)[:-1, :-1].astype(float)
    g = tm.Bipartite.from_matrix(matrix)
    fitness = tm.rank_nodes(g, "left", "fitness").sort_index().to_numpy()
    complexity = tm.rank_nodes(g, "right", "complexity").sort_index().to_numpy()
    for actual, update in ((fitness, matrix @ complexity), (complexity, 1 / (matrix.T @ (1 / fitness)))):
        assert actual == pytest.approx(update / update.mean(), abs=1e-6)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("shape", [(0, 0), (2, 0), (2, 3)])
def test_graph_without_edges_has_a_score_for_each_node(method, shape):
    scores = tm.rank_nodes(tm.Bipartite.from_matrix(np.zeros(shape)), "left", method)
    assert list(scores.index) == list(range(shape[0]))
    assert scores.isna().all() if method == "d_prime" else np.isfinite(scores).all()


def test_result_is_sorted_and_seeds_can_be_on_the_other_side():
    g = tm.Bipartite.from_edges([("Ava", "tea"), ("Bo", "jam"), ("Cy", "jam")], right="product")
    scores = tm.rank_nodes(g, "product", seeds="Ava")
    assert (scores.name, scores.index.name, list(scores.index)) == ("birank", "product", ["tea", "jam"])
    assert scores["jam"] == 0


@pytest.mark.parametrize(
    ("matrix", "options", "message"),
    [
        ([[1]], {"method": "pagernk"}, "Did you mean 'pagerank'"),
        ([[1]], {"method": "degree", "seeds": [0]}, "seeds applies to"),
        ([[1]], {"seeds": []}, "one or more ids"),
        ([[1]], {"seeds": {0: -1}}, "0 or more"),
        ([[1]], {"seeds": [7]}, "There is no left 7"),
        ([[1]], {"damping": 1}, "less than 1"),
        ([[1, -1]], {}, "weights of 0 or more"),
        ([[1, 0], [0, 1]], {"method": "eci"}, "form 2, and the smallest contains 0"),
        ([[0]], {"method": "fitness"}, "form 0"),
        ([[1, 1], [1, 1]], {"method": "eci"}, "not unique"),
        ([[1, 1, 0], [0, 1, 1], [1, 0, 1]], {"method": "eci"}, "not unique"),
        ([[1, 1], [1, 0]], {"method": "fitness"}, "did not converge"),
    ],
)
def test_invalid_input_raises(matrix, options, message):
    with pytest.raises(InputError, match=message):
        tm.rank_nodes(tm.Bipartite.from_matrix(matrix), "left", **options)
