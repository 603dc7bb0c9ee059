"""Convert a projection's edges to a full adjacency matrix, or to an undirected network."""

from collections.abc import Callable, Iterator

import numpy as np
lazy from scipy import sparse

from twomode.runtime import Floats, Ints, map_ordered, partition_by_cost
from twomode.sparse import Csr, expand_symmetric, extract_upper_triangle, stack_row_stream

MERGE_FUNCTIONS: dict[str, Callable[[Floats, Floats], Floats]] = {
    "max": np.maximum,
    "min": np.minimum,
    "mean": lambda forward, backward: (forward + backward) / 2,
}
_SORT_BATCH_SIZE = 100_000


def build_full_matrix(matrix: Csr, directed: bool) -> sparse.csr_array[np.float64]:
    """Return a new SciPy array with sorted rows, in which an undirected edge has two entries."""
    if not directed:
        return expand_symmetric(matrix).to_scipy(copy=False)
    if matrix.nnz < 2 * _SORT_BATCH_SIZE:
        return matrix.to_scipy(copy=False).sorted_indices()
    result = Csr(matrix.indptr.copy(), np.empty_like(matrix.indices), np.empty(matrix.nnz), matrix.n_cols)

    def sort_block(row_range: tuple[int, int]) -> None:
        block, destination = matrix.slice_rows(*row_range).to_scipy(), result.slice_rows(*row_range)
        block.sort_indices()
        destination.indices[:], destination.values[:] = block.indices, block.data

    list(map_ordered(sort_block, partition_by_cost(matrix.lengths / _SORT_BATCH_SIZE)))
    return result.to_scipy(copy=False)


def merge_directions(matrix: Csr, how: str, with_entries: bool) -> tuple[Csr, Ints]:
    """Return the upper triangle, with each pair's two weights merged by the function `MERGE_FUNCTIONS[how]`.

    With `with_entries`, the second result holds the entry of `matrix` that supplied each pair's weight.
    """
    values = matrix.values
    entries: list[Ints] = [np.zeros(0, np.int32)]

    def merge_weights(pairs: Csr, forward: Ints, backward: Ints) -> tuple[Csr, Ints]:
        forward_weights = values.take(forward)
        weights = MERGE_FUNCTIONS[how](forward_weights, values.take(backward))
        if with_entries and how != "mean":
            forward = np.where(weights == forward_weights, forward, backward)
        return pairs.with_weights(weights), forward

    def iterate_blocks() -> Iterator[Csr]:
        for block, block_entries in extract_upper_triangle(matrix, merge_weights):
            if with_entries:
                entries.append(block_entries)
            yield block

    upper = stack_row_stream(iterate_blocks(), matrix.n_rows, matrix.n_cols, matrix.nnz)
    return upper, np.concatenate(entries)
