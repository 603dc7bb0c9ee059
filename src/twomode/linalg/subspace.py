"""Subspace iteration in float32, with results that are bitwise equal for any number of threads.

BLAS rounds differently as its thread count changes. So it is limited to one thread, and the work is split
into blocks of rows that depend only on the data.
"""

import os
import threading
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from functools import cache

import numpy as np
from scipy import sparse
from threadpoolctl import ThreadpoolController

from twomode.engine import prepare_dense_product
from twomode.linalg.vectors import Vectors, normalize_vectors
from twomode.runtime import Bools, Floats, Ints, map_ordered, partition_by_cost

type SparseMatrix = sparse.csr_array[np.floating]
type Operator = Callable[[Vectors], Vectors]

_MAX_EXACT_SIZE = 256  # up to this size, a full eigendecomposition is as fast as the iteration
_OVERSAMPLING = 16  # columns of the basis beyond the requested count
_HASH_TABLE_SIZE = 2_048
_BLOCK_ENTRY_COUNT = 100_000
_BLOCK_ROW_COUNT = 2_048
_RANK_TOLERANCE = 1e-6  # relative to the largest eigenvalue; float32 cannot distinguish less from 0

_get_thread_pools = cache(ThreadpoolController)
_blas_locks: dict[int, threading.Lock] = {}  # by process, since a fork could inherit one that is held


@contextmanager
def limit_blas_threads() -> Iterator[None]:
    """Limit BLAS to one thread. The limit is often process-wide, so a lock serializes the callers."""
    with _blas_locks.setdefault(os.getpid(), threading.Lock()), _limit_blas_to_one_thread():
        yield


def _limit_blas_to_one_thread() -> AbstractContextManager[object]:
    limiter: AbstractContextManager[object] = _get_thread_pools().limit(limits=1, user_api="blas")
    return limiter


class SubspaceSolver:
    """Operations on tall matrices, with one source of random numbers. Use it inside `limit_blas_threads`."""

    def __init__(self, threads: int, seed: int, advance: Callable[[float], None]) -> None:
        self.threads, self.rng = threads, np.random.default_rng(seed)
        self._seed, self._advance = seed, advance

    def make_operator(self, matrix: SparseMatrix) -> Operator:
        """Return the function `x -> matrix @ x`."""
        return prepare_dense_product(matrix, self.threads)

    def map_entries(
        self, matrix: SparseMatrix, function: Callable[[Floats, Ints, Ints], Floats]
    ) -> SparseMatrix:
        """Return the float32 matrix of `function(values, rows, columns)`, computed in cache-sized blocks."""
        values, lengths = np.empty(matrix.nnz, np.float32), np.diff(matrix.indptr)

        def map_block(block: tuple[int, int]) -> None:
            start, stop = block
            entries = slice(matrix.indptr[start], matrix.indptr[stop])
            rows = np.repeat(np.arange(start, stop), lengths[start:stop])
            old_values = np.asarray(matrix.data[entries], np.float64)
            values[entries] = function(old_values, rows, matrix.indices[entries].astype(np.intp))

        blocks = partition_by_cost(lengths / _BLOCK_ENTRY_COUNT + 0.25 / _BLOCK_ROW_COUNT)
        list(map_ordered(map_block, blocks, self.threads))
        return sparse.csr_array((values, matrix.indices, matrix.indptr), matrix.shape)

    def scale_matrix(self, matrix: SparseMatrix, row_scales: Floats, column_scales: Floats) -> SparseMatrix:
        """Return `diag(row_scales) @ matrix @ diag(column_scales)`."""
        return self.map_entries(matrix, lambda weights, u, v: row_scales[u] * weights * column_scales[v])

    def add_scaled(self, total: Vectors, factors: Vectors, x: Vectors) -> Vectors:
        """Compute `total += factors * x`, for a column of factors, with no temporary as large as `x`."""
        self._map_rows(lambda rows: np.add(total[rows], factors[rows] * x[rows], out=total[rows]), len(x))
        return total

    def compute_eigenpairs(
        self,
        multiply: Operator,
        size: int,
        count: int,
        iteration_count: int,
        shift: float = 0.0,
        row_hashes: Ints | None = None,
    ) -> tuple[Floats, Vectors]:
        """Return a symmetric operator's `count` largest eigenvalues and their eigenvectors.

        Eigenvalues that are not positive, and their vectors, are returned as zeros. An indefinite operator
        needs a `shift`, relative to a typical eigenvalue, or negative eigenvalues dominate the subspace.
        With `row_hashes`, each row's random start depends on its hash rather than its index, so that
        inserting a row changes the result only slightly.
        """
        width = count + _OVERSAMPLING
        if size <= max(_MAX_EXACT_SIZE, 2 * width):
            basis = np.eye(size, dtype=np.float32)
        else:
            basis = self._draw_basis(size, width, row_hashes)
            for _ in range(iteration_count):
                image = multiply(basis)
                if shift:
                    basis *= shift * np.linalg.norm(image) / (np.linalg.norm(basis) or 1)
                    image += basis
                basis = self._orthonormalize(image)
                self._advance(1 / (iteration_count + 1))
        image = multiply(basis)
        values, rotation = np.linalg.eigh(self.compute_inner_products(basis, image))
        kept = np.flatnonzero(values > _RANK_TOLERANCE * np.abs(values).max(initial=0))[::-1][:count]
        eigenvalues, coefficients = np.zeros(count), np.zeros((len(values), count))
        eigenvalues[: len(kept)], coefficients[:, : len(kept)] = (
            values[kept],
            rotation[:, kept] / values[kept],
        )
        return eigenvalues, self.multiply_tall(image, coefficients)

    def scale_eigenvectors(
        self, eigenvectors: Vectors, scales: Floats, components: Ints, is_connected: Bools
    ) -> Vectors:
        """Multiply the columns by `scales`, and return a unit row for every node in `is_connected`.

        The leading eigenvectors can all be zero on a connected component. Its nodes then share a random
        direction, so that they are close to each other and far from the rest.
        """
        component_masses = np.bincount(components, np.einsum("ij,ij->i", eigenvectors, eigenvectors))
        vectors = normalize_vectors(eigenvectors * (scales / (scales.max(initial=0) or 1)).astype(np.float32))
        missed_nodes = np.flatnonzero(
            is_connected & ((component_masses[components] < 0.5) | ~vectors.any(axis=1))
        )
        distinct, component_indices = np.unique(components[missed_nodes], return_inverse=True)
        directions = normalize_vectors(self.rng.standard_normal((len(distinct), len(scales)), np.float32))
        vectors[missed_nodes] = normalize_vectors(vectors[missed_nodes] + 2 * directions[component_indices])
        return vectors

    def _draw_basis(self, size: int, width: int, row_hashes: Ints | None) -> Vectors:
        """Return random, approximately orthonormal columns."""
        if row_hashes is None:
            basis = self.rng.random((size, width), np.float32)
            basis -= 0.5
        else:  # tabulation hashing: a row of one random table, with the signs in a row of another
            tables = np.random.default_rng(self._seed).random((2, _HASH_TABLE_SIZE, width), np.float32) - 0.5
            basis = tables[0][row_hashes % _HASH_TABLE_SIZE]
            basis *= np.sign(tables[1])[row_hashes // _HASH_TABLE_SIZE % _HASH_TABLE_SIZE]
        basis *= np.float32(np.sqrt(12 / size))
        return basis

    def _orthonormalize(self, x: Vectors) -> Vectors:
        """Return an orthonormal basis of the columns. The Gram matrix gives it much faster than QR."""
        squared_norms, rotation = np.linalg.eigh(self.compute_inner_products(x, x))
        kept = squared_norms > _RANK_TOLERANCE * squared_norms.max(initial=0)
        return self.multiply_tall(x, rotation[:, kept] / np.sqrt(squared_norms[kept]))

    def compute_inner_products(self, a: Vectors, b: Vectors) -> Floats:
        """Return `a.T @ b`."""
        block_products = self._map_rows(lambda rows: a[rows].T @ b[rows], len(a))
        total = np.zeros((a.shape[1], b.shape[1]))
        for block_product in block_products:
            total += block_product
        return total

    def multiply_tall(self, tall: Vectors, small: Floats) -> Vectors:
        """Return `tall @ small`."""
        factor, product = small.astype(np.float32), np.empty((len(tall), small.shape[1]), np.float32)
        self._map_rows(lambda rows: np.matmul(tall[rows], factor, out=product[rows]), len(tall))
        return product

    def _map_rows[Result](self, function: Callable[[slice], Result], row_count: int) -> list[Result]:
        def run_block(start: int) -> Result:
            with _limit_blas_to_one_thread():  # some builds of BLAS keep a limit for each thread
                return function(slice(start, start + _BLOCK_ROW_COUNT))

        return list(map_ordered(run_block, range(0, row_count, _BLOCK_ROW_COUNT), self.threads))
