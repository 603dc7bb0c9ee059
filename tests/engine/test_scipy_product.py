"""The SciPy backend, bit for bit against the reference backend."""

import numpy as np
import pytest
from scipy import sparse

import twomode as tm
from twomode.engine import Engine, NonFiniteScoreError, PairFilter
from twomode.engine.backends import scipy_product
from twomode.formula import parse_formula
from twomode.sparse import Csr

FORMULAS = [
    "1",
    "deg_v",
    "shared / sqrt(deg_u * deg_v)",
    "log(shared - 1)",
    "sum(w_u * w_v) / (norm_u * norm_v)",
    "sum(1 / deg_z)",
    "sum(min(w_u, w_v)) * shared - sum(w_v / deg_z)",
    "sum(w_u / (w_u + w_v))",
    "1 / sum(abs(w_u / (w_u - w_v)))",
]
WEIGHTS = {"positive": [0.1, 0.7, 3.0], "signed": [-1.0, 0.0, 1.0, 0.3], "extreme": [1e-200, 1e150, 1.0]}


@pytest.mark.parametrize("dense_threshold", [1e-9, 1e9], ids=["dense", "sparse"])
@pytest.mark.parametrize("weights", WEIGHTS)
@pytest.mark.parametrize("formula", FORMULAS)
def test_rows_equal_those_of_the_reference(force, monkeypatch, formula, weights, dense_threshold):
    monkeypatch.setattr(scipy_product, "_DENSE_THRESHOLD", dense_threshold)
    monkeypatch.setattr(scipy_product, "_BLOCK_COST", 8_000)
    rng = np.random.default_rng(0)
    matrix = Csr.from_scipy(tm.datasets.random(90, 40, 400, skew=0.8).to_scipy())
    matrix = matrix.with_weights(rng.choice(WEIGHTS[weights], matrix.nnz))
    index = matrix.transpose()
    engine = Engine(
        parse_formula(formula), index, target_stats=matrix, neighbor_stats=index, n_nodes=90, n_other=40
    )

    def run_strategy(strategy, pair_filter):
        force(strategy)
        try:
            rows = engine.multiply(matrix, pair_filter)
        except NonFiniteScoreError as error:
            return error.source, error.target
        return rows.indptr.tolist(), rows.indices.tolist(), rows.values.tobytes()

    for pair_filter in [
        PairFilter(first_target=np.arange(1, 91)),
        PairFilter(top_k=2, exclude=Csr.from_scipy(sparse.eye_array(90, format="csr"))),
        PairFilter(top_k=1, exclude=Csr.from_scipy(sparse.csr_array(rng.random((90, 90)) < 0.3))),
        PairFilter(top_k=3, min_shared=2),
        PairFilter(min_weight=0.3),
    ]:
        assert run_strategy("scipy_product", pair_filter) == run_strategy("reference", pair_filter)
