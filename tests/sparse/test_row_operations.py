"""The searches and sorts on sparse rows, against dense arrays."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import twomode as tm
from twomode.sparse import (
    Csr,
    argsort_columns,
    csr,
    get_values,
    is_entry_in,
    select_top_k,
    stack_row_stream,
    stack_rows,
    stacking,
)


def build_random_matrix(seed):
    rng = np.random.default_rng(seed)
    dense = rng.random((6, 150)) * (rng.random((6, 150)) < rng.choice([0, 0.01, 0.2, 1], (6, 1)))
    return dense, tm.Bipartite.from_matrix(dense).biadjacency


@given(st.integers(0, 999))
def test_lookups_match_dense_indexing(seed):
    (dense, matrix), (_, other) = build_random_matrix(seed), build_random_matrix(seed + 1)
    assert np.array_equal(get_values(matrix, *np.indices(dense.shape).reshape(2, -1)), dense.ravel())
    assert np.array_equal(is_entry_in(other, matrix), dense[other.get_entry_rows(), other.indices] > 0)


@pytest.mark.parametrize("n_cols", [9, 2**60, 2**62])
def test_argsort_columns_is_stable_at_any_width(n_cols):
    matrix = Csr(np.array([0, 3, 3, 5]), np.array([8, 2, 8, 1, 0]), None, n_cols)
    assert argsort_columns(matrix).tolist() == [1, 0, 2, 4, 3]


@given(st.lists(st.tuples(st.integers(0, 999), st.integers(0, 6)), max_size=3))
def test_stack_rows_matches_vstack(blocks):
    pairs = [(*build_random_matrix(seed), row_count) for seed, row_count in blocks]
    stacked = stack_rows([matrix.slice_rows(0, row_count) for _, matrix, row_count in pairs], 150)
    expected = np.vstack([np.empty((0, 150)), *(dense[:row_count] for dense, _, row_count in pairs)])
    assert np.array_equal(stacked.to_scipy().toarray(), expected)


@given(st.lists(st.integers(-3, 3)), st.integers(1, 9))
def test_select_top_k_breaks_ties_by_index(scores, k):
    expected = sorted(range(len(scores)), key=lambda index: -scores[index])[:k]
    values = np.array(scores, float)
    assert select_top_k(values, k).tolist() == expected
    matrix = Csr(np.array([0, len(scores)]), np.arange(len(scores), dtype=np.int32), values, len(scores))
    assert matrix.select_top_k(k).indices.tolist() == expected


@pytest.mark.parametrize("max_entries", [0, 500, 100_000])
def test_threaded_stacking_matches_vstack_at_any_capacity(max_entries, monkeypatch):
    monkeypatch.setattr(stacking, "CACHE_BATCH_SIZE", 100)
    arrays, blocks = zip(*map(build_random_matrix, range(40)), strict=True)
    stacked = stack_row_stream(blocks, 6 * len(blocks), 150, max_entries, producer_threads=8)
    assert np.array_equal(stacked.to_scipy().toarray(), np.vstack(arrays))


@pytest.mark.parametrize("seed", range(5))
def test_row_statistics_do_not_depend_on_the_blocks(seed, monkeypatch):
    (dense, expected), (_, actual) = build_random_matrix(seed), build_random_matrix(seed)
    assert expected.strength == pytest.approx(dense.sum(axis=1))
    assert expected.norm == pytest.approx(np.linalg.norm(dense, axis=1))
    monkeypatch.setattr(csr, "_SUM_BLOCK_COST", 10)
    assert np.array_equal(actual.strength, expected.strength)
    assert np.array_equal(actual.norm, expected.norm)
