"""The network specialization index H2' of Blüthgen, Menzel and Blüthgen (2006)."""

import heapq
from bisect import bisect_left
from functools import lru_cache

import numpy as np
lazy from scipy import sparse
lazy from scipy.special import entr

from twomode.runtime import Floats, Ints, check_memory
from twomode.sparse import Csr, concatenate_ranges, lengths_to_indptr

_BYTES_PER_CELL = 48
_MIN_ENTROPY_RANGE = 1e-12

type Totals = tuple[float, ...]
type _Table = sparse.csr_array[np.float64]


def compute_h2_prime(matrix: Csr, transpose: Csr, *, integer_bounds: bool) -> float:
    """Return the entropy of the weights, rescaled from its maximum (0) to its minimum (1) for their totals.

    The result is NaN if the totals allow only one entropy. No row or column may be empty.
    """
    observed = _compute_entropy(matrix.values)
    # R's bipartite package breaks ties at random. Sorting makes them independent of the order of the nodes.
    row_totals, column_totals = (tuple(np.sort(side.strength).tolist()) for side in (matrix, transpose))
    minimum, maximum = _find_entropy_bounds(row_totals, column_totals, integer_bounds)
    minimum, maximum = min(minimum, observed), max(maximum, observed)
    return (maximum - observed) / (maximum - minimum) if maximum - minimum > _MIN_ENTROPY_RANGE else np.nan


def _compute_entropy(weights: Floats) -> float:
    return float(entr(weights / weights.sum()).sum())


@lru_cache(maxsize=2)  # all samples of a null model have the same totals
def _find_entropy_bounds(row_totals: Totals, column_totals: Totals, is_integer: bool) -> tuple[float, float]:
    """Return the least and the greatest entropy of a table with these totals, by the paper's heuristics."""
    minimum = _compute_entropy(_concentrate_counts(row_totals, column_totals))
    rows, columns = np.array(row_totals), np.array(column_totals)
    if not is_integer:
        return minimum, _compute_entropy(rows) + _compute_entropy(columns)
    row_order, column_order = (np.argsort(-totals, kind="stable") for totals in (rows, columns))
    table = _spread_counts(rows[row_order], columns[column_order])
    maximum = _compute_entropy(table.data)
    if (
        rows.max() * columns.max() > rows.sum() ** 2 / np.e
    ):  # past this share, a cell's entropy falls as it grows
        _check_cell_count(len(rows) * len(columns))
        cells = table.toarray()[np.ix_(row_order.argsort(), column_order.argsort())]
        maximum = max(
            maximum, _compute_entropy(_exchange_counts(cells, np.outer(rows, columns) / rows.sum()))
        )
    return minimum, maximum


def _concentrate_counts(row_totals: Totals, column_totals: Totals) -> Floats:
    """Return the nonzero cells of the table that repeatedly pairs the two largest remaining totals."""
    heaps, cells = [sorted(row_totals, reverse=True), sorted(column_totals, reverse=True)], []
    while all(heaps):
        cells.append(min(heap[0] for heap in heaps))
        for heap in heaps:
            if remainder := heapq.heappop_max(heap) - cells[-1]:
                heapq.heappush_max(heap, remainder)
    return np.array(cells)


def _spread_counts(row_totals: Floats, column_totals: Floats) -> _Table:
    """Round the expected table down, then fill the smallest cells first, by descending expectation.

    The totals are descending. A cell then depends only on the earlier cells of its row and of its column, so
    filling row by row gives the same table.
    """
    total = row_totals.sum()
    lengths = np.searchsorted(-column_totals, -np.ceil(total / row_totals), "right")  # cells that reach 1
    _check_cell_count(int(lengths.sum()))
    indptr, columns = lengths_to_indptr(lengths), concatenate_ranges(np.zeros_like(lengths), lengths)
    floors = np.floor(np.repeat(row_totals, lengths) * column_totals[columns] / total)
    shape = len(row_totals), len(column_totals)
    table: _Table = sparse.csr_array((floors, columns, indptr), shape)
    table = table + _fill_empty_cells(
        lengths, row_totals - table.sum(axis=1), column_totals - table.sum(axis=0)
    )

    # No cell is now empty where both its row and its column have a deficit, so this block is dense.
    row_deficits, column_deficits = row_totals - table.sum(axis=1), column_totals - table.sum(axis=0)
    rows, columns = np.flatnonzero(row_deficits), np.flatnonzero(column_deficits)
    block = table[rows][:, columns].toarray()
    increments = sparse.coo_array(_fill_block(block, row_deficits[rows], column_deficits[columns]) - block)
    coordinates = rows[increments.row], columns[increments.col]
    return table + sparse.csr_array((increments.data, coordinates), table.shape)


def _fill_empty_cells(first_columns: Ints, row_deficits: Floats, column_deficits: Floats) -> _Table:
    """Return a 1 in each cell, from a row's first empty column on, whose row and column have a deficit."""
    open_columns, deficits = np.flatnonzero(column_deficits).tolist(), column_deficits.tolist()
    indptr, indices = [0], list[int]()
    for first_column, row_deficit in zip(first_columns.tolist(), row_deficits.tolist(), strict=True):
        start = bisect_left(open_columns, first_column)
        columns = open_columns[start : start + int(row_deficit)]
        for column in columns:
            deficits[column] -= 1
        open_columns[start : start + len(columns)] = [column for column in columns if deficits[column]]
        indices += columns
        indptr.append(len(indices))
    return sparse.csr_array((np.ones(len(indices)), indices, indptr), (len(first_columns), len(deficits)))


def _fill_block(block: Floats, row_deficits: Floats, column_deficits: Floats) -> Floats:
    """Return `block` with counts added to its smallest cells until no deficit remains."""
    block = block.copy()
    while (is_open := np.outer(row_deficits > 0, column_deficits > 0)).any():
        is_smallest = is_open & (block == block[is_open].min())
        for row in np.flatnonzero(is_smallest.any(axis=1)):
            columns = np.flatnonzero(is_smallest[row] & (column_deficits > 0))[: int(row_deficits[row])]
            block[row, columns] += 1
            row_deficits[row] -= len(columns)
            column_deficits[columns] -= 1
    return block


def _check_cell_count(count: int) -> None:
    check_memory(_BYTES_PER_CELL * count, "The integer bounds of 'h2_prime'", "Use 'h2_prime_continuous'.")


def _exchange_counts(table: Floats, expected: Floats) -> Floats:
    """Move one count from the cell most above expectation, around a rectangle that preserves the totals."""
    surplus = table - expected
    row, column = np.unravel_index(surplus.argmax(), surplus.shape)
    if surplus[row].min() <= surplus[:, column].min():
        other_column = surplus[row].argmin()
        other_row = surplus[:, other_column].argmax()
    else:
        other_row = surplus[:, column].argmin()
        other_column = surplus[other_row].argmax()
    result = table.copy()
    np.add.at(result, np.ix_([row, other_row], [column, other_column]), [[-1, 1], [1, -1]])
    return result if result.min() >= 0 else table
