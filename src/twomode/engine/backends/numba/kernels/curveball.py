"""Curveball trades, which shuffle edges and preserve every degree, and common-neighbor counts of a sample.

Small graphs run these functions as plain Python, and large ones compile them. Both take a matrix of ones
and zeros as CSR and CSC arrays (int64 indptr, int32 indices), and stop early once `cancelled[0]` is set.
"""

import numpy as np

from twomode.runtime import Floats, Ints


def trade_rows(
    indptr: Ints,
    indices: Ints,
    column_indptr: Ints,
    column_indices: Ints,
    rows: Ints,
    uniforms: Floats,
    cancelled: Ints,
) -> None:
    """Exchange entries between random pairs of `rows` in place, then rebuild the columns, sorted.

    `uniforms` has the shape (rounds, len(rows) + nnz // 2). In each round, every row trades once.
    """
    stamps = np.zeros(len(column_indptr) - 1, np.int64)
    stamp = 0
    for round_uniforms in uniforms:
        if cancelled[0]:
            return
        for i in range(len(rows)):
            j = int(round_uniforms[i] * (i + 1))
            rows[i], rows[j] = rows[j], rows[i]
        draw_index = len(rows)
        for i in range(1, len(rows), 2):
            a, a_stop = indptr[rows[i - 1]], indptr[rows[i - 1] + 1]
            b, b_stop = indptr[rows[i]], indptr[rows[i] + 1]
            if a_stop - a > b_stop - b:
                a, a_stop, b, b_stop = b, b_stop, a, a_stop

            # Common neighbors move to the front of both rows, and are not traded.
            stamp += 2
            for entry in range(a, a_stop):
                stamps[indices[entry]] = stamp
            for entry in range(b, b_stop):
                if stamps[indices[entry]] == stamp:
                    stamps[indices[entry]] = stamp + 1
                    indices[entry], indices[b] = indices[b], indices[entry]
                    b += 1
            for entry in range(a, a_stop):
                if stamps[indices[entry]] > stamp:
                    indices[entry], indices[a] = indices[a], indices[entry]
                    a += 1

            # A partial Fisher-Yates shuffle refills the shorter row from the remaining entries of both.
            for entry in range(a, a_stop):
                swap_entry = entry + int(round_uniforms[draw_index] * (a_stop - entry + b_stop - b))
                swap_entry += (b - a_stop) * (swap_entry >= a_stop)
                indices[entry], indices[swap_entry] = indices[swap_entry], indices[entry]
                draw_index += 1

    next_entries = column_indptr[:-1].copy()
    for row in range(len(indptr) - 1):
        for entry in range(indptr[row], indptr[row + 1]):
            column_indices[next_entries[indices[entry]]] = row
            next_entries[indices[entry]] += 1


def count_extremes(
    indptr: Ints,
    indices: Ints,
    column_indptr: Ints,
    column_indices: Ints,
    first_row: int,
    pair_indptr: Ints,
    targets: Ints,
    observed: Floats,
    cancelled: Ints,
    counts: Ints,
) -> None:
    """Add 1 to `counts[0]` where a pair has at least `observed` common neighbors, `counts[1]` where at most.

    The pairs are CSR rows whose sources start at `first_row`. Each target is greater than its source.
    `counts` has the shape (2, pairs).
    """
    # Counts are stored relative to `offset`, which increases from row to row, so they need no reset.
    shared = np.zeros(len(indptr) - 1, np.int64)
    for i in range(len(pair_indptr) - 1):
        if pair_indptr[i] == pair_indptr[i + 1]:
            continue
        if cancelled[0]:
            return
        source = first_row + i
        offset = indptr[source]
        for entry in range(indptr[source], indptr[source + 1]):
            column_entry = column_indptr[indices[entry] + 1] - 1
            while column_indices[column_entry] > source:
                shared[column_indices[column_entry]] = max(shared[column_indices[column_entry]], offset) + 1
                column_entry -= 1
        for pair in range(pair_indptr[i], pair_indptr[i + 1]):
            count = max(shared[targets[pair]] - offset, 0)
            counts[0, pair] += count >= observed[pair]
            counts[1, pair] += count <= observed[pair]
