"""The configuration model and the tails, against enumeration and plain convolution."""

import itertools
from fractions import Fraction
from math import comb

import numpy as np
import pytest
from scipy import optimize, stats

import twomode as tm
from twomode.backbones import bicm
from twomode.backbones.bicm import DegreeClasses, compute_edge_probabilities
from twomode.backbones.distributions import Hypergeometric, PoissonBinomial, compute_poisson_binomial_pmf
from twomode.backbones.tail_probabilities import compute_tails


def compute_probability_matrix(a):
    rows, cols = DegreeClasses.from_degrees(a.sum(axis=1)), DegreeClasses.from_degrees(a.sum(axis=0))
    return compute_edge_probabilities(rows, cols)[np.ix_(rows.node_classes, cols.node_classes)]


class BernoulliTrials:
    """One pair whose count is the heads of the given coins."""

    width = 1

    def __init__(self, probabilities, sizes):
        self.probabilities, self.sizes = np.array([probabilities], float), np.array(sizes)

    def compute_mean(self, a, b):
        return (self.probabilities @ self.sizes)[a]

    def compute_odds_bound(self, a, b):
        with np.errstate(divide="ignore"):
            return (self.probabilities / (1 - self.probabilities) @ self.sizes)[a]

    def compute_pmf(self, a, b, max_count, length):
        return compute_poisson_binomial_pmf(self.probabilities, self.sizes, max_count, length)

    def compute_tails(self, counts):
        pair = np.zeros(len(counts), np.int64)
        return compute_tails(self, pair, pair, np.array(counts))


def compute_reference_tails(probabilities, sizes):
    compute_pmf = np.ones(1)
    for probability, size in zip(probabilities, sizes, strict=True):
        compute_pmf = np.convolve(compute_pmf, stats.binom.pmf(np.arange(size + 1), size, probability))
    return np.cumsum(compute_pmf[::-1])[::-1], np.cumsum(compute_pmf)


def test_tail_is_exact_where_the_normal_approximation_fails():
    probability = Fraction(1, 10_000)
    exact = 1 - sum(comb(1000, k) * probability**k * (1 - probability) ** (1000 - k) for k in range(3))
    (upper,), _ = BernoulliTrials([1e-4], [1000]).compute_tails([3])
    assert upper == pytest.approx(float(exact), rel=1e-12) == pytest.approx(1.5e-4, rel=0.03)


@pytest.mark.parametrize("seed", range(40))
def test_extreme_tails_are_exact(seed):
    rng = np.random.default_rng(seed)
    n_classes = rng.integers(1, 30)
    probabilities = np.sort(10 ** rng.uniform(rng.uniform(-9, -1), 0, n_classes)) * rng.choice([1, 0.1, 1e-3])
    if seed % 4 == 0:
        probabilities[[0, -1]] = 0, 1
    sizes = np.sort(np.ceil(10 ** rng.uniform(0, rng.uniform(0, 3.3), n_classes)).astype(int))[::-1]
    upper, lower = compute_reference_tails(probabilities, sizes)
    for max_count in rng.integers(0, min(sizes.sum(), 3 * probabilities @ sizes + 150) + 1, 4):
        actual = BernoulliTrials(probabilities, sizes).compute_tails(np.arange(max_count + 1))
        np.testing.assert_allclose(
            actual, [upper[: max_count + 1], lower[: max_count + 1]], rtol=1e-10, atol=1e-290
        )


def test_tails_are_exact_for_large_counts():
    probabilities, sizes = [0.01, 0.2, 0.7], [20_000, 9_000, 4_000]
    upper, lower = compute_reference_tails(probabilities, sizes)
    counts = [0, 3_500, 4_800, 5_000, 6_000, 20_000]
    actual = BernoulliTrials(probabilities, sizes).compute_tails(counts)
    np.testing.assert_allclose(actual, [upper[counts], lower[counts]], rtol=1e-9, atol=1e-290)
    assert 0 < actual[0][4] < 1e-100 and 0 < actual[1][1] < 1e-100


@pytest.mark.parametrize(
    ("n", "u", "v"), [(10, 7, 8), (10, 10, 3), (10, 0, 3), (3_000, 300, 1_500), (10**6, 40, 60)]
)
def test_hypergeometric_tails_match_integer_arithmetic(n, u, v):
    u, v = sorted([u, v])
    null = Hypergeometric(
        DegreeClasses.from_degrees(np.array([u, v])), DegreeClasses.from_degrees(np.ones(n, int))
    )
    ways = [comb(v, k) * comb(n - v, u - k) for k in range(u + 1)]
    exact = [[sum(ways[part]) / sum(ways) for part in (np.s_[k:], np.s_[: k + 1])] for k in range(u + 1)]
    actual = compute_tails(null, np.zeros(u + 1, int), np.ones(u + 1, int), np.arange(u + 1))
    np.testing.assert_allclose(np.transpose(actual), exact, rtol=1e-11, atol=1e-290)


def test_batched_tails_match_single_pairs():
    g = tm.datasets.random(300, 900, 9_000, skew=0.9)
    rows, cols = (
        DegreeClasses.from_degrees(g.biadjacency.lengths),
        DegreeClasses.from_degrees(g.transpose.lengths),
    )
    null = PoissonBinomial(rows, cols)
    a, b = np.triu_indices(len(rows.sizes))
    counts = np.random.default_rng(0).integers(0, rows.degrees[a] + 1)
    actual = np.transpose(compute_tails(null, a, b, counts, threads=2))
    for i in range(0, len(a), 29):
        upper, lower = compute_reference_tails(null.p[a[i]] * null.p[b[i]], cols.sizes)
        np.testing.assert_allclose(actual[i], [upper[counts[i]], lower[counts[i]]], rtol=1e-10, atol=1e-290)


def test_probabilities_maximize_the_likelihood():
    a = (np.random.default_rng(3).random((6, 9)) < 0.5).astype(int)

    def compute_negative_log_likelihood(logs):
        logits = logs[:6, None] + logs[6:]
        return (np.logaddexp(0, logits) - a * logits).sum()

    logs = optimize.minimize(compute_negative_log_likelihood, np.zeros(15), tol=1e-10).x
    np.testing.assert_allclose(
        compute_probability_matrix(a), stats.logistic.cdf(logs[:6, None] + logs[6:]), atol=1e-4
    )


def test_every_small_degree_sequence_is_solved_and_forced_cells_are_exact():
    by_degrees = {}
    for cells in itertools.product([0, 1], repeat=16):
        a = np.reshape(cells, (4, 4))
        degrees = a.sum(axis=1).tolist(), a.sum(axis=0).tolist()
        if all(side == sorted(side) for side in degrees):
            by_degrees.setdefault(str(degrees), []).append(a)
    for graphs in by_degrees.values():
        p, share = compute_probability_matrix(graphs[0]), np.mean(graphs, axis=0)
        for axis in (0, 1):
            np.testing.assert_allclose(p.sum(axis), share.sum(axis), atol=1e-9)
        assert np.array_equal(p == 0, share == 0) and np.array_equal(p == 1, share == 1)


@pytest.mark.parametrize("seed", range(12))
def test_nearly_nested_graphs_converge(seed):
    rng = np.random.default_rng(seed)
    n, m = rng.integers(20, 250, 2)
    a = rng.random((n, 1)) + rng.random(m) + rng.normal(0, 10 ** rng.uniform(-3, -1), (n, m)) > 1
    p = compute_probability_matrix(a)
    for axis in (0, 1):
        np.testing.assert_allclose(p.sum(axis), a.sum(axis), rtol=1e-9)


def test_a_solver_that_does_not_converge_is_an_error(monkeypatch):
    monkeypatch.setattr(bicm, "_MAX_ITERATIONS", 1)
    with pytest.raises(tm.TwomodeError, match="did not converge"):
        tm.backbone(tm.datasets.shoppers(), "customer")
