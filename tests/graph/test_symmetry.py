"""Triangle extraction and expansion against dictionaries of entries."""

import numpy as np
from hypothesis import example, given
from hypothesis import strategies as st

import twomode as tm
from twomode.sparse import Csr, expand_symmetric, extract_upper_triangle, lengths_to_indptr


def list_coordinates(matrix):
    return list(zip(matrix.get_entry_rows().tolist(), matrix.indices.tolist(), strict=True))


@given(st.lists(st.lists(st.integers(0, 5), unique=True), min_size=6, max_size=6), st.sampled_from([0, 1]))
@example([[3, 1], [0], [], [], [2], []], 1)
def test_triangle_and_expansion_keep_loops_and_zero_weights(rows, min_weight):
    indices = np.array([column for row in rows for column in row], np.int32)
    matrix = Csr(lengths_to_indptr([len(row) for row in rows]), indices, np.zeros(len(indices)), 6)
    entries = {pair: index for index, pair in enumerate(list_coordinates(matrix))}
    expected_pairs = sorted({(min(pair), max(pair)) for pair in entries})

    ((pairs, forward, backward),) = extract_upper_triangle(matrix, lambda *block: block)
    assert list_coordinates(pairs) == expected_pairs
    assert forward.tolist() == [entries.get((u, v), entries.get((v, u))) for u, v in expected_pairs]
    assert backward.tolist() == [entries.get((v, u), entries.get((u, v))) for u, v in expected_pairs]

    full = expand_symmetric(pairs.with_weights(np.arange(pairs.nnz, dtype=float) + min_weight))
    assert list_coordinates(full) == sorted({*entries, *(pair[::-1] for pair in entries)})
    assert (full.values - min_weight).tolist() == [
        expected_pairs.index((min(p), max(p))) for p in list_coordinates(full)
    ]


def test_symmetrizing_several_blocks_matches_scipy():
    projection = tm.project(tm.datasets.random(4_000, 300, 12_000, weighted=True), "left", "heats", top_k=50)
    matrix = projection.to_scipy()
    assert matrix.nnz > 2**17
    assert (projection.symmetrize("max").to_scipy() != matrix.maximum(matrix.T)).nnz == 0
