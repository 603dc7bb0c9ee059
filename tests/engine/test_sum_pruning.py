"""The strategies that prune sums, bit for bit against the reference, on inputs that force each code path."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse

import twomode as tm
from tests.engine.test_strategies import OF_NODES, OF_PATHS, RISKY_FORMS, build_formulas
from twomode.engine import Engine, NonFiniteScoreError, PairFilter
from twomode.engine.backends.numba import hash_layout, quantized_layout
from twomode.formula import parse_formula
from twomode.sparse import Csr

MEASURES = [
    "weighted_cosine", "weighted_jaccard", "affinity", "adamic_adar", "newman", "dot", "weight_sum",
    "sum(min(w_u, w_v)) / sum(max(w_u, w_v))", "sum(min(w_u, w_v) / deg_z) * shared / (shared + 5)",
    "sum(sqrt(w_u * w_v)) / (deg_v + strength_v)", "log(sum(w_u * w_v)) - deg_v", "sum(w_v / (deg_z - 1))",
    "sum(w_u * w_v) / (1 + sum(min(w_u, w_v)))", "sum(w_u * w_v) * sum(1 / deg_z)",
    "sum(w_v) + sum(w_v ** 2)", "sum(w_u * w_v) / (norm_u * norm_v) * shared / (shared + 5)",
    "sum(w_u) * sum(w_u * w_v) * shared", "rp3beta", "-sum(abs(w_u - w_v))", "sum(w_u / w_v)",
]  # fmt: skip
WEIGHTS = {
    "tied": lambda rng, size: rng.integers(1, 3, size),
    "half stars": lambda rng, size: rng.integers(1, 11, size) / 2,
    "bytes": lambda rng, size: rng.choice([1, 2, 128, 255], size, p=[0.6, 0.3, 0.05, 0.05]),
    "real": lambda rng, size: rng.lognormal(0, 1.5, size),
    "zero": lambda rng, size: rng.integers(0, 3, size),
    "signed": lambda rng, size: rng.normal(size=size).round(1),
    "nearly tied": lambda rng, size: 1 + rng.integers(4, size=size) * 2.0**-40,
    "tiny": lambda rng, size: rng.integers(1, 4, size) * 1e-35,
    "extreme": lambda rng, size: rng.choice([1, 1e-300, 1e-39, 1e39, 1e150], size, p=[0.96, *[0.01] * 4]),
}


@pytest.fixture(autouse=True)
def filter_short_rows(monkeypatch):
    """Send all but the shortest rows of these small inputs through the filter."""
    monkeypatch.setattr(quantized_layout, "find_min_filtered_paths", lambda job: 20)


def make_matrix(weights):
    """Rows with hubs (dense columns), without them (sparse scans), with degree-1 items, and with bitmaps."""
    rng = np.random.default_rng(0)
    items = tm.datasets.random(3_000, 1_500, 7_000, skew=0.6).to_scipy()
    hubs = sparse.csr_array(rng.random((3_000, 4)) < [0.4, 0.3, 0.2, 0.06])
    matrix = sparse.hstack([items[:, :700], hubs, items[:, 700:]], format="csr", dtype=np.float64)
    matrix.sort_indices()
    return Csr.from_scipy(matrix).with_weights(WEIGHTS[weights](rng, matrix.nnz).astype(np.float64))


@pytest.fixture(scope="module")
def matrices():
    return {weights: make_matrix(weights) for weights in WEIGHTS}


def check_against_reference(force, matrix, measure, **options):
    rows = np.unique(np.r_[np.argsort(matrix.lengths)[-3:], : matrix.n_rows : max(75, matrix.n_rows // 40)])
    diagonal = Csr(np.arange(len(rows) + 1), rows.astype(np.int32), None, matrix.n_rows)
    index, results = matrix.transpose(), {}
    formula = parse_formula(measure)
    lane_count = len(formula.sums) + ("shared" in formula.tree.names or options.get("min_shared", 1) > 1)
    for name in ("reference", "hash_accumulator", "hub_search", *["quantized_filter"] * (lane_count <= 2)):
        get_strategies_run = force(name)
        engine = Engine(formula, index, target_stats=matrix, neighbor_stats=index, n_nodes=9, n_other=7)
        try:
            result = engine.multiply(matrix.take(rows), PairFilter(exclude=diagonal, **options))
            results[name] = result.indptr.tolist(), result.indices.tolist(), result.values.tolist()
        except NonFiniteScoreError as error:
            results[name] = error.source, error.target
        assert get_strategies_run() == [name]
        assert results[name] == results["reference"], name


@pytest.mark.parametrize("measure", MEASURES)
@pytest.mark.parametrize("weights", WEIGHTS)
def test_pruning_loses_no_pair_and_no_error(force, matrices, measure, weights):
    check_against_reference(force, matrices[weights], measure, top_k=7)


@pytest.mark.parametrize("measure", MEASURES[:5])
@pytest.mark.parametrize(
    "options", [{"top_k": 1}, {"top_k": 300}, {"top_k": 9, "min_shared": 2}, {"top_k": 9, "min_weight": 0.4}]
)
def test_pruning_applies_the_filters(force, matrices, measure, options):
    check_against_reference(force, matrices["tied"], measure, **options)


def test_random_formulas_are_bounded_safely(force, matrices):
    path_names = st.sampled_from([name for name in OF_PATHS if name != "shared"])
    sums = build_formulas(path_names, RISKY_FORMS).map("sum({})".format)
    others = build_formulas(st.sampled_from(OF_NODES) | sums, RISKY_FORMS)
    formulas = st.builds(str.format, st.sampled_from(RISKY_FORMS), sums, others)

    @given(formulas, st.sampled_from(list(WEIGHTS)), st.integers(1, 2))
    @settings(max_examples=100)
    def check(measure, weights, min_shared):
        check_against_reference(force, matrices[weights], measure, top_k=5, min_shared=min_shared)

    check()


@pytest.mark.parametrize("measure", ["weighted_cosine", "weighted_jaccard", "affinity"])
@pytest.mark.parametrize("degree", [12_000, 12_001])
def test_accumulators_do_not_overflow(force, measure, degree):
    weights = np.random.default_rng(0).integers(1, 4, (6, degree)).astype(np.float64)
    weights[::2] = 1
    check_against_reference(force, Csr.from_scipy(sparse.csr_array(weights)), measure, top_k=1)


@pytest.mark.parametrize("measure", ["dot", "weight_min", "sum(w_u * w_v) * shared"])
@pytest.mark.parametrize("degree", [1, 2, 256, 257, 258])
def test_exact_sums_do_not_overflow(force, measure, degree):
    """Two rows of weight 255 overflow a product at degree 2, and a minimum at degree 258."""
    weights = (np.random.default_rng(0).random((3_000, 300)) < 0.03).astype(np.float64)
    weights[[0, 75]] = np.where(np.arange(300) < degree, 255, 0)
    weights[weights.any(axis=1) & (np.arange(3_000) > 2_000)] *= 2
    check_against_reference(force, Csr.from_scipy(sparse.csr_array(weights)), measure, top_k=3)


@pytest.mark.parametrize("weights", ["tied", "real", "signed"])
@pytest.mark.parametrize("measure", MEASURES[:4])
def test_many_targets_share_slots_and_leave_few_factor_bits(force, measure, weights):
    items = tm.datasets.random(150_000, 20_000, 250_000, skew=0.5).to_scipy()
    hub = sparse.csr_array(np.random.default_rng(0).random((150_000, 1)) < 0.08)
    matrix = Csr.from_scipy(sparse.hstack([items, hub], format="csr", dtype=np.float64))
    matrix = matrix.with_weights(WEIGHTS[weights](np.random.default_rng(1), matrix.nnz).astype(np.float64))
    check_against_reference(force, matrix, measure, top_k=20)


def test_path_numbers_wrap_around(force, matrices, monkeypatch):
    allocate = hash_layout.allocate_hash_table
    first_number = np.array([2**31 - 5_000], np.int32)
    monkeypatch.setattr(
        hash_layout,
        "allocate_hash_table",
        lambda *sizes: allocate(*sizes)._replace(first_number=first_number),
    )
    check_against_reference(force, matrices["real"], "affinity", top_k=5)
    assert first_number[0] < 2**30
