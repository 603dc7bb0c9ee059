"""Each strategy, forced in turn, against the naive reference and bit for bit against the others."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse

import twomode as tm
from benchmarks.graphs import with_hub
from tests.engine.reference import naive
from twomode.engine import Engine, PairFilter, job
from twomode.engine.strategy import STRATEGIES, InapplicableStrategyError
from twomode.formula import MEASURES, parse_formula
from twomode.sparse.csr import Csr

SUM_PRUNING = ["quantized_filter", "hub_search"]
OF_NODES = ["shared", "deg_u", "deg_v", "strength_u", "strength_v", "norm_u", "norm_v", "n_nodes", "2", "0.5"]
OF_COUNTS = ["shared", "shared", "shared", "deg_u", "deg_v", "deg_v", "strength_v", "3", "0.25"]
OF_PATHS = ["w_u", "w_v", "w_u", "w_v", "deg_z", "strength_z", "shared", "deg_u", "norm_v", "3"]
SAFE_FORMS = [
    "({} + {})", "({} - {})", "({} * {})", "({} / (1 + abs({})))", "min({}, {})", "max({}, {})", "(-{})",
    "sqrt(abs({}))", "log(1 + abs({}))", "log1p(abs({}))", "exp(-abs({}))", "({}) ** 2",
    "(1 + abs({})) ** -0.7",
]  # fmt: skip
RISKY_FORMS = [*SAFE_FORMS, "({} / {})", "log({})", "sqrt({})", "exp({})", "({}) ** ({})"]


def build_formulas(leaves, forms=SAFE_FORMS):
    return st.recursive(
        leaves, lambda parts: st.builds(str.format, st.sampled_from(forms), parts, parts), max_leaves=6
    )


SUMS = build_formulas(st.sampled_from(OF_PATHS)).map("sum({})".format)
FORMULAS = build_formulas(st.sampled_from(OF_NODES) | SUMS)


def make_small_matrix(seed):
    return tm.datasets.random(14, 9, 45, weighted=True, seed=seed).to_scipy().toarray()


def are_rows_equal(a, b):
    return all(np.array_equal(getattr(a, part), getattr(b, part)) for part in ("indptr", "indices", "values"))


def get_required_strategies(g, measure, options):
    """The strategies that must accept a job, from the formula and the table in the architecture page."""
    formula = parse_formula(measure)
    if g.biadjacency.weights is None:
        formula = formula.unweighted  # a sum of weights becomes a count
    required = {"reference", "sparse_accumulator"}
    has_path_summands = not any("shared" in node.args[0].names for node in formula.sums)
    if options.get("top_k") and has_path_summands:
        required.add("hash_accumulator")
    if not formula.sums:
        is_selective = options.get("top_k") or options.get("min_weight") is not None
        return required | {"scan_count"} | ({"block_max_pruning"} if is_selective else set())
    needs_counts = "shared" in formula.tree.names or options.get("min_shared", 1) > 1
    if options.get("top_k") and has_path_summands:
        required |= set(SUM_PRUNING) if len(formula.sums) + needs_counts <= 2 else {"hub_search"}
    if len(formula.sums) == 1 and not needs_counts:
        required.add("dense_accumulator")
    return required


def project_with_each_strategy(force, g, measure, **options):
    """Map each strategy that accepts the job to its projection or error message, and check that it ran."""
    results = {}
    for name in STRATEGIES:
        get_strategies_run = force(name)
        try:
            results[name] = tm.project(g, "left", measure, **options)
        except InapplicableStrategyError:
            continue
        except tm.FormulaError as error:
            results[name] = str(error)
        assert set(get_strategies_run()) == {name}
    assert results.keys() >= get_required_strategies(g, measure, options)
    return results


def check_against_naive(force, matrix, measure, text, params=None):
    g, expected = tm.Bipartite.from_matrix(matrix), naive(matrix, text, params)
    for top_k in (None, len(matrix)):
        for name, projection in project_with_each_strategy(force, g, measure, top_k=top_k).items():
            actual = projection.to_scipy().tocoo()
            pairs = list(zip(actual.row.tolist(), actual.col.tolist(), strict=True))
            assert sorted(pairs) == sorted(expected), name
            assert actual.data == pytest.approx([expected[pair][0] for pair in pairs], rel=1e-9, abs=1e-7), (
                name
            )


@pytest.mark.parametrize("measure", MEASURES)
@pytest.mark.parametrize("weighted", [True, False])
def test_every_measure_equals_its_definition(force, measure, weighted):
    matrix = make_small_matrix(1) if weighted else make_small_matrix(2) > 0
    text, defaults = MEASURES[measure].formula, MEASURES[measure].defaults
    check_against_naive(force, matrix, measure, text, defaults)


def test_random_formulas_equal_their_definition(force):
    @given(FORMULAS, st.integers(0, 99))
    @settings(max_examples=80)
    def check(text, seed):
        check_against_naive(force, make_small_matrix(seed), text, text)

    check()


@pytest.mark.parametrize("measure", ["jaccard", "dot", "confidence"])
@pytest.mark.parametrize("self_loops", [False, True])
def test_options_select_as_defined(force, measure, self_loops):
    matrix = make_small_matrix(3)
    pairs = naive(matrix, MEASURES[measure].formula, self_loops=self_loops)
    g = tm.Bipartite.from_matrix(matrix)
    for min_shared, min_weight in [(1, None), (2, None), (1, 0.4), (1, 6)]:
        expected = []
        for u in (2, 5, 6, 13):
            own = [(-value, v) for (s, v), (value, n) in pairs.items() if s == u and n >= min_shared]
            expected += [(u, v, -value) for value, v in sorted(own)[:3] if -value >= (min_weight or 0)]
        options = {"min_shared": min_shared, "min_weight": min_weight, "self_loops": self_loops}
        results = project_with_each_strategy(force, g, measure, top_k=3, nodes=[13, 2, 6, 5], **options)
        for name, projection in results.items():
            assert list(projection.to_pandas().itertuples(index=False, name=None)) == expected, name


@pytest.fixture(scope="module")
def graphs():
    """Large enough for several buckets and blocks, hubs, ties, and counts past one byte."""
    skewed = tm.datasets.random(700, 500, 5_000, skew=0.9, weighted=True)
    sparse_rows = tm.datasets.random(3_000, 4_000, 7_000, skew=0.3, weighted=True)
    wide = tm.datasets.random(70, 900, 17_000, skew=1.0)
    signed = skewed.to_scipy()
    signed.data = np.random.default_rng(0).normal(size=signed.nnz)
    hub = with_hub(tm.datasets.random(900, 300, 1_000))
    return [skewed, sparse_rows, wide, hub, tm.Bipartite.from_matrix(signed)]


def check_all_agree(force, g, measure, options):
    results = project_with_each_strategy(force, g, measure, **options)
    expected = results.pop("reference")
    for name, actual in results.items():
        if isinstance(expected, str) or isinstance(actual, str):
            assert actual == expected, name
        else:
            assert are_rows_equal(actual.matrix, expected.matrix), name


OPTIONS = st.fixed_dictionaries(
    {
        "top_k": st.sampled_from([None, 1, 3, 10, 50, 150, 400]),
        "min_shared": st.sampled_from([1, 1, 1, 2, 256]),
        "min_weight": st.sampled_from([None, None, None, 0, 0.2, 2]),
        "self_loops": st.booleans(),
        "threads": st.integers(1, 3),
    }
)


@pytest.mark.parametrize(
    "measures",
    [st.sampled_from(list(MEASURES)), build_formulas(st.sampled_from(OF_COUNTS), RISKY_FORMS), FORMULAS],
    ids=["built-in", "of counts", "any"],
)
def test_strategies_give_identical_bits_and_errors(force, graphs, measures):
    @given(st.integers(0, len(graphs) - 1), measures, OPTIONS)
    @settings(max_examples=70)
    def check(which, measure, options):
        check_all_agree(force, graphs[which], measure, options)

    check()


@pytest.mark.parametrize("measure", ["count", "binary", "jaccard", "cosine", "overlap", "pmi", "dot"])
def test_pruning_keeps_the_order_of_ties(force, graphs, measure):
    for g in graphs[2:]:
        check_all_agree(force, g, measure, {"top_k": 10})


@pytest.mark.parametrize(
    "measure", ["count", "jaccard", "cosine", "lift", "deg_v * shared", "resource_allocation"]
)
@pytest.mark.parametrize("options", [{"top_k": 1}, {"top_k": 40}, {"top_k": 5, "min_shared": 2}])
def test_few_paths_among_many_targets(force, measure, options):
    """Block-max pruning takes its sparse path: it scans chunks, and blocks only for hubs."""
    g = with_hub(with_hub(tm.datasets.random(90_000, 30_000, 250_000, skew=0.5), 0.1, seed=1), 0.05, seed=2)
    check_all_agree(force, g, measure, options | {"nodes": range(0, 90_000, 900)})


@pytest.mark.parametrize("top_k", [3, 64, 65, 700])
def test_values_that_differ_only_in_their_middle_digits_are_ranked_exactly(force, top_k):
    weights = 1 + np.random.default_rng(0).integers(300, size=(1_000, 1)) * 2.0**-35
    force("sparse_accumulator")
    p = tm.project(
        tm.Bipartite.from_matrix(weights), "left", "sum(w_v)", top_k=top_k, nodes=[0], self_loops=True
    )
    assert np.array_equal(p.matrix.indices, np.argsort(-weights[:, 0], kind="stable")[:top_k])


@pytest.mark.parametrize(
    "name", ["sparse_accumulator", "dense_accumulator", "hash_accumulator", *SUM_PRUNING]
)
@pytest.mark.parametrize("top_k", [5, 30, 200])
def test_values_beyond_single_precision_are_ranked_exactly(force, name, top_k):
    rng = np.random.default_rng(0)
    sizes = rng.choice([1.7e308, 1e39, 1, 1e-40, 1e-310, 5e-324], 200)
    weights = rng.choice([-1, 1], 200) * sizes * rng.choice([0.75, 1], 200)
    force(name)
    g = tm.Bipartite.from_matrix(weights[:, None])
    p = tm.project(g, "left", "sum(w_v)", top_k=top_k, nodes=[0], self_loops=True)
    assert np.array_equal(p.matrix.indices, np.argsort(-weights, kind="stable")[:top_k])


@pytest.mark.parametrize("n_hubs", [1, 15, 16, 17, 255, 256])
def test_any_number_of_hubs_is_counted(force, n_hubs):
    matrix = np.random.default_rng(0).random((600, n_hubs)) < 0.8
    matrix[::50] = True
    force("scan_count")
    found = tm.project(tm.Bipartite.from_matrix(matrix), "left", self_loops=True).to_scipy().toarray()
    assert np.array_equal(found, matrix @ matrix.T.astype(int))


@pytest.mark.parametrize("measure", ["count", "dot"])
def test_a_misleading_sample_costs_only_time(force, graphs, monkeypatch, measure):
    estimate = job.estimate_cost
    monkeypatch.setattr(
        job,
        "estimate_cost",
        lambda *given: replace(load := estimate(*given), pair_counts=0 * load.pair_counts),
    )
    check_all_agree(force, graphs[0], measure, {})


def test_pruning_does_not_hide_a_value_that_is_not_finite(force, graphs):
    get_strategies_run = force("block_max_pruning")
    with pytest.raises(tm.FormulaError, match=r"-inf for the pair \(\d+, \d+\)"):
        tm.project(graphs[0], "left", "log(shared - 1)", top_k=1)
    assert get_strategies_run() == ["block_max_pruning"]


@pytest.mark.parametrize("name", STRATEGIES)
def test_counts_do_not_overflow(force, name):
    get_strategies_run = force(name)
    g = tm.Bipartite.from_matrix(np.ones((2, 70_000), np.int8))
    p = tm.project(
        g, "left", "sum(2) / 2" if name in ("dense_accumulator", *SUM_PRUNING) else "count", top_k=1
    )
    assert p.to_pandas()["weight"].tolist() == [70_000, 70_000]
    assert get_strategies_run() == [name]


@pytest.mark.parametrize("name", STRATEGIES[:-2])
def test_sources_may_differ_from_targets(force, name):
    rng = np.random.default_rng(0)
    history, votes = (
        sparse.random_array(shape, density=0.1, rng=rng).tocsr() for shape in [(40, 333), (333, 333)]
    )
    sources, links = Csr.from_scipy(history), Csr.from_scipy(votes)
    get_strategies_run = force(name)
    engine = Engine(
        parse_formula("dot"), links, target_stats=links, neighbor_stats=links, n_nodes=333, n_other=333
    )
    found = engine.multiply(sources, PairFilter(top_k=5, exclude=sources))
    scores = np.where(history.toarray() > 0, 0, (history @ votes).toarray())
    assert np.array_equal(found.indices.reshape(40, 5), np.argsort(-scores)[:, :5])
    assert get_strategies_run() == [name]
