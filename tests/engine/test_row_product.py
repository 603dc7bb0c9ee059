"""The single-row kernels against the batch path, which must give the same bits."""

import numpy as np
import pytest

import twomode as tm
from twomode.engine.dispatch import require_kernel
from twomode.recommender import Query
from twomode.recommender.scorer import Scorer


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("k", [1, 7, 90])
@pytest.mark.parametrize("mask", [None, np.arange(90) % 3 > 0])
def test_single_rows_equal_the_batch(weighted, k, mask):
    require_kernel("row_product")
    scorer = Scorer(tm.datasets.random(90, 90, 900, weighted=weighted, seed=1).biadjacency)
    vectors = tm.datasets.random(30, 90, 200, seed=2).biadjacency
    vectors = vectors.with_weights(np.random.default_rng(0).choice([-1, 0.3, 0.7, 2], vectors.nnz))
    query = Query(vectors, None, k, True, mask)
    expected = scorer.compute_scores(vectors, query)
    contributors = scorer.find_top_contributors(vectors, expected, 1)
    assert expected.nnz > 20
    for row in range(vectors.n_rows):
        single, entries = query.slice_rows(row, row + 1), expected.get_row_slice(row)
        actual = scorer.compute_scores(single.histories, single)
        assert actual.indices.tolist() == expected.indices[entries].tolist()
        assert actual.values.tolist() == expected.values[entries].tolist()
        assert (scorer.find_top_contributors(single.histories, actual, 1) == contributors[entries]).all()
