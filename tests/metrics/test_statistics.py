"""Statistics equal their definitions and published values, and null models are uniform."""

from collections import Counter
from itertools import permutations, product

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from scipy import stats

import twomode as tm
from twomode.errors import InputError, TwomodeWarning
from twomode.metrics import clustering
from twomode.metrics.specialization import _spread_counts

COUNTS = np.array([[5, 3, 1, 1], [4, 1, 0, 0], [2, 0, 0, 1], [0, 0, 6, 0]])


def compute_reference_nodf(matrix, weighted):
    scores = [
        ((v > 0) & ((u > v) if weighted else (u > 0))).sum() / (v > 0).sum() * ((u > 0).sum() > (v > 0).sum())
        for side in (matrix, matrix.T)
        for u, v in permutations(side, 2)
    ]
    return 200 * np.mean(scores)


def compute_reference_opsahl(matrix):
    neighbors = [set(np.flatnonzero(row)) for row in matrix]
    triples = permutations(neighbors, 3)
    return np.mean([bool(u & w - {a, b}) for u, v, w in triples for a, b in product(u & v, v & w) if a != b])


@pytest.mark.parametrize("seed", range(6))
def test_statistics_match_definitions(seed, monkeypatch):
    monkeypatch.setattr(clustering, "_BLOCK_CELL_COUNT", 40)
    monkeypatch.setattr(clustering, "_BATCH_ENTRY_COUNT", 20)
    rng = np.random.default_rng(seed)
    matrix = rng.integers(1, 9, (12, 10)) * (rng.random((12, 10)) < 0.2 + 0.07 * seed)
    matrix = matrix[matrix.any(axis=1)][:, matrix.any(axis=0)]
    graph = nx.bipartite.from_biadjacency_matrix(tm.Bipartite.from_matrix(matrix).to_scipy())
    expected = {
        "connectance": nx.bipartite.density(graph, range(len(matrix))),
        "isolates": 2,
        "components": nx.number_connected_components(graph),
        "butterflies": sum(nx.bipartite.butterflies(graph).values()) / 4,
        "robins_alexander": nx.bipartite.robins_alexander_clustering(graph),
        "opsahl_left": compute_reference_opsahl(matrix),
        "opsahl_right": compute_reference_opsahl(matrix.T),
        "nodf": compute_reference_nodf(matrix, weighted=False),
        "weighted_nodf": compute_reference_nodf(matrix, weighted=True),
    }
    g = tm.Bipartite.from_matrix(np.pad(matrix, (1, 0)))
    assert tm.compute_statistics(g, expected).to_dict() == pytest.approx(expected)


def test_southern_women_match_published_values():
    values = tm.compute_statistics(tm.Bipartite.from_networkx(nx.davis_southern_women_graph()))
    names = ["modularity", "robins_alexander", "opsahl_left", "butterflies", "nodf"]
    assert values[names].tolist() == pytest.approx([0.345537, 0.467764, 0.771897, 341, 48.5812], rel=2e-6)
    assert values.attrs["omitted"] == {}


def test_webs_match_r_bipartite(data):
    table = pd.read_csv(data / "webs/expected.csv", index_col=0).rename(
        columns={"h2_prime_integer": "h2_prime"}
    )
    names = ["connectance", "nodf", "weighted_nodf", "h2_prime", "h2_prime_continuous"]
    for web, expected in table[names].iterrows():
        actual = tm.compute_statistics(tm.read(data / f"webs/{web}.csv", layout="matrix"), names)
        # R breaks ties at random, and one in the integer table of ollerton2003 gives 0.462317 or 0.462149.
        if web == "ollerton2003":
            assert actual.pop("h2_prime") == pytest.approx(expected.pop("h2_prime"), abs=2e-4)
        assert actual.to_dict() == pytest.approx(expected.to_dict(), abs=1e-6), web


@pytest.mark.parametrize(
    ("matrix", "expected"), [([[4, 0], [0, 6]], 1), ([[2, 4], [3, 6]], 0), ([[3, 1]], np.nan)]
)
def test_h2_prime_at_its_bounds(matrix, expected):
    values = tm.compute_statistics(tm.Bipartite.from_matrix(matrix), ["h2_prime", "h2_prime_continuous"])
    assert values.tolist() == pytest.approx([expected] * 2, abs=1e-12, nan_ok=True)


@pytest.mark.parametrize("seed", range(12))
def test_h2_prime_spreads_counts_as_adding_one_at_a_time_does(seed):
    matrix = np.random.default_rng(seed).geometric(0.9 ** (seed + 1), (7, 9)) - 1 + np.eye(7, 9)
    rows, columns = (-np.sort(-totals[totals > 0]) for totals in (matrix.sum(axis=1), matrix.sum(axis=0)))
    means = np.outer(rows, columns) / rows.sum()
    expected = np.floor(means)
    while cells := np.argwhere(
        np.outer(expected.sum(axis=1) < rows, expected.sum(axis=0) < columns)
    ).tolist():
        expected[min(map(tuple, cells), key=lambda cell: (expected[cell], -means[cell]))] += 1
    assert _spread_counts(rows, columns).toarray().tolist() == expected.tolist()


def test_curveball_is_uniform_over_graphs_with_the_same_degrees():
    g = tm.Bipartite.from_matrix([[1, 1, 0], [0, 3, 1], [1, 0, 0]])
    samples = [sample.to_scipy().toarray() for sample in tm.sample_null_graphs(g, n_samples=600)]
    assert {(*sample.sum(axis=0), *sample.sum(axis=1)) for sample in samples} == {(2, 2, 1, 2, 2, 1)}
    frequencies = list(Counter(sample.tobytes() for sample in samples).values())
    assert len(frequencies) == 5
    assert stats.chisquare(frequencies).pvalue > 0.01


@pytest.mark.parametrize("matrix", [[[2, 0, 1], [0, 0, 2]], [[9, 0, 1], [2, 0, 8]]], ids=["sparse", "dense"])
def test_patefield_keeps_totals_and_is_hypergeometric(matrix):
    g, matrix = tm.Bipartite.from_matrix(matrix), np.array(matrix)
    samples = np.array([sample.to_scipy().toarray() for sample in tm.sample_null_graphs(g, "patefield", 400)])
    assert (samples.sum(axis=1) == matrix.sum(axis=0)).all()
    assert (samples.sum(axis=2) == matrix.sum(axis=1)).all()
    expected = stats.hypergeom(matrix.sum(), matrix[0].sum(), matrix[:, 0].sum()).stats()
    assert (samples[:, 0, 0].mean(), samples[:, 0, 0].var()) == pytest.approx(expected, rel=0.15)


@pytest.mark.parametrize("null_model", ["curveball", "patefield"])
def test_null_table_summarizes_the_sampled_graphs(null_model):
    g = tm.Bipartite.from_matrix(COUNTS)
    row = tm.compute_statistics(g, "nodf", null_model, 40, seed=3).loc["nodf"]
    graphs = tm.sample_null_graphs(g, null_model, 40, seed=3)
    values = np.round([compute_reference_nodf(graph.to_scipy().toarray(), False) for graph in graphs], 9)
    observed, mean, std = round(compute_reference_nodf(COUNTS, False), 9), values.mean(), values.std(ddof=1)
    p = min(1, 2 * (1 + min((values >= observed).sum(), (values <= observed).sum())) / 41)
    assert row.tolist() == pytest.approx([observed, mean, std, (observed - mean) / std, p])


def test_statistic_that_the_null_model_fixes_has_no_z_score():
    table = tm.compute_statistics(tm.Bipartite.from_matrix(COUNTS[:3]), "connectance", "curveball", 7)
    assert table.iloc[0].tolist() == pytest.approx([2 / 3, 2 / 3, 0, np.nan, 1], nan_ok=True)


def test_default_reports_omitted_statistics(monkeypatch):
    monkeypatch.setattr("twomode.metrics.api._DEFAULT_BUDGET_SECONDS", 1e-3)
    with pytest.warns(TwomodeWarning, match="opsahl_left.*slow.*h2_prime: the weights are not all integers"):
        values = tm.compute_statistics(tm.Bipartite.from_matrix(COUNTS / 2))
    assert "nodf" in values
    assert {"opsahl_left", "h2_prime"} <= values.attrs["omitted"].keys() - set(values.index)


@pytest.mark.parametrize(
    ("matrix", "options", "message"),
    [
        ([[0]], {}, "no edge"),
        (COUNTS, {"names": ["NODF"]}, "Did you mean 'nodf'"),
        (COUNTS, {"names": []}, "at least one"),
        (COUNTS, {"names": "h2_prime", "null_model": "curveball"}, "discards the weights"),
        (COUNTS / 2, {"names": "h2_prime"}, "h2_prime_continuous"),
        (COUNTS - 1, {"names": "weighted_nodf"}, "negative"),
        (COUNTS / 2, {"null_model": "patefield"}, "not all integers"),
        (COUNTS, {"null_model": "curveball", "n_samples": 0}, "n_samples must be"),
    ],
)
def test_invalid_input_raises(matrix, options, message):
    with pytest.raises(InputError, match=message):
        tm.compute_statistics(tm.Bipartite.from_matrix(matrix), **options)


def test_default_statistics_name_an_unread_weight_column():
    rows = tm.Bipartite.from_matrix([[3, 1], [2, 0]]).to_pandas().rename(columns={"weight": "visits"})
    g = tm.read(rows, left="left", right="right")
    with pytest.warns(tm.TwomodeWarning, match="weighted_nodf.*weight='visits'"):
        omitted = tm.compute_statistics(g).attrs["omitted"]
    assert set(omitted) == {"weighted_nodf", "h2_prime", "h2_prime_continuous"}
