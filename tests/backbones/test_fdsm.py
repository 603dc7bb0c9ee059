"""The curveball sampler, and FDSM's p-values and trials."""

import itertools
from collections import Counter

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import twomode as tm
from twomode.backbones import fdsm
from twomode.engine.operations import curveball

TINY = np.array([[1, 1, 1, 0, 0], [1, 1, 0, 0, 0], [0, 0, 1, 1, 0], [1, 0, 0, 0, 1]])


def enumerate_graphs(a):
    binary_rows = list(itertools.product([0, 1], repeat=a.shape[1]))
    graphs = map(
        np.array, itertools.product(*([x for x in binary_rows if sum(x) == d] for d in a.sum(axis=1)))
    )
    return [graph for graph in graphs if np.array_equal(graph.sum(axis=0), a.sum(axis=0))]


def sample_graphs(g, n, uses_jit=True):
    chain = curveball.CurveballChain(g.biadjacency, g.transpose, np.random.default_rng(0), uses_jit)
    for _ in range(n):
        chain.shuffle_edges()
        rows, a = chain.get_matrix(), np.zeros(g.shape, int)
        np.add.at(a, (rows.get_entry_rows(), rows.indices), 1)
        yield a


def test_trades_keep_both_degree_sequences_compiled_or_not():
    g = tm.datasets.random(41, 60, 300, skew=1)
    start = g.to_scipy().toarray()
    for a, uncompiled in zip(sample_graphs(g, 10), sample_graphs(g, 10, uses_jit=False), strict=True):
        assert np.array_equal(a, uncompiled) and a.max() == 1 and not np.array_equal(a, start)
        assert all(np.array_equal(a.sum(axis), start.sum(axis)) for axis in (0, 1))


def test_samples_are_uniform():
    graphs = enumerate_graphs(TINY)
    counts = Counter(a.tobytes() for a in sample_graphs(tm.Bipartite.from_matrix(TINY), 100 * len(graphs)))
    assert counts.keys() == {a.tobytes() for a in graphs}
    assert stats.chisquare(list(counts.values())).pvalue > 0.01


@pytest.mark.parametrize("signed", [False, True])
def test_p_values_match_enumeration(signed):
    counts, observed = np.array([a @ a.T for a in enumerate_graphs(TINY)]), TINY @ TINY.T
    upper, lower = (counts >= observed).mean(axis=0), (counts <= observed).mean(axis=0)
    exact = np.minimum(2 * np.minimum(upper, lower), 1) if signed else upper
    g = tm.Bipartite.from_matrix(TINY)
    table = tm.backbone(
        g, "left", "fdsm", alpha=1, correction="none", signed=signed, trials=20_000
    ).to_pandas()
    assert len(table) == (6 if signed else 4)
    assert np.array_equal(table["weight"], observed[table["source"], table["target"]])
    np.testing.assert_allclose(table["p_value"], exact[table["source"], table["target"]], atol=0.02)


@pytest.mark.parametrize("signed", [False, True])
def test_only_the_seed_changes_the_result(signed, monkeypatch):
    g = tm.datasets.random(60, 80, 600)

    def run_test(**options):
        options |= {"alpha": 0.3, "correction": "none", "signed": signed, "trials": 203}
        return tm.backbone(g, "left", "fdsm", **options).to_pandas()

    expected = run_test(threads=1)
    assert not run_test(seed=1).equals(expected)
    np.testing.assert_allclose(expected["p_value"] * 204, np.round(expected["p_value"] * 204))
    monkeypatch.setattr(fdsm, "_choose_block_size", lambda n_edges: 500)
    monkeypatch.setattr(curveball, "_TASK_OPERATION_COUNT", 30_000)
    pd.testing.assert_frame_equal(run_test(threads=3), expected)


def test_blocks_grow_with_the_graph_as_far_as_memory_allows(monkeypatch):
    monkeypatch.setattr(fdsm, "get_free_memory", lambda: 2**40)
    assert fdsm._choose_block_size(10**7) == 10 * fdsm._choose_block_size(10**6)
    monkeypatch.setattr(fdsm, "get_free_memory", lambda: 2**32)
    assert fdsm._choose_block_size(10**7) == fdsm._choose_block_size(10**6) < 2**32 / fdsm._BYTES_PER_PAIR


@pytest.mark.parametrize(
    ("options", "needed"),
    [
        ({"correction": "none"}, 19),
        ({"correction": "none", "signed": True}, 39),
        ({"correction": "holm"}, 899),
        ({"correction": "bonferroni"}, 899),
        ({"correction": "fdr"}, 19),
    ],
)
@pytest.mark.filterwarnings("ignore::twomode.TwomodeWarning")
def test_too_few_trials_reports_the_minimum(options, needed):
    g = tm.datasets.shoppers()
    with pytest.raises(tm.InputError, match=f"at least {needed} trials"):
        tm.backbone(g, "customer", "fdsm", trials=needed - 1, **options)
    assert tm.backbone(g, "customer", "fdsm", trials=needed, **options).trials == needed


def test_fdr_warns_when_no_pair_can_pass_alone():
    g = tm.Bipartite.from_matrix(np.kron(np.eye(2), np.ones((5, 20))))
    with pytest.warns(tm.TwomodeWarning, match="at least 9 pass together.*raise trials to 899"):
        b = tm.backbone(g, "left", "fdsm", trials=99)
    assert b.n_edges == 20 and set(b.columns["p_value"]) == {0.01}
