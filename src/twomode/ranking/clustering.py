"""The clustering coefficient of Latapy, Magnien and Del Vecchio (2008)."""

import numpy as np

from twomode.engine import Engine, PairFilter
from twomode.formula import parse_formula
from twomode.runtime import Floats, Ints
from twomode.sparse import Csr

LATAPY_MEASURES = {"dot": "jaccard", "min": "overlap", "max": "shared / max(deg_u, deg_v)"}


def compute_latapy_clustering(
    matrix: Csr, transpose: Csr, mode: str = "dot", rows: Ints | None = None
) -> Floats:
    """Return each row's mean similarity to the rows with which it has a common neighbor, or 0 for none.

    With `rows`, only those are scored. Otherwise each pair is computed once, for both of its rows.
    """
    matrix, transpose, row_count = matrix.with_weights(None), transpose.with_weights(None), matrix.n_rows
    engine = Engine(
        parse_formula(LATAPY_MEASURES[mode]),
        transpose,
        target_stats=matrix,
        neighbor_stats=transpose,
        n_nodes=row_count,
        n_other=matrix.n_cols,
    )
    if rows is None:
        sources, pair_filter = matrix, PairFilter(first_target=np.arange(1, row_count + 1))
    else:
        self_pairs = Csr(np.arange(len(rows) + 1), rows.astype(np.int32), None, row_count)
        sources, pair_filter = matrix.take(rows), PairFilter(exclude=self_pairs)
    sums, counts = np.zeros(sources.n_rows), np.zeros(sources.n_rows)
    for start, block in engine.multiply_blocks(sources, pair_filter):
        sums[start : start + block.n_rows] += block.strength
        counts[start : start + block.n_rows] += block.lengths
        if rows is None:
            targets = block.indices.astype(np.intp)
            np.add.at(sums, targets, block.values)
            np.add.at(counts, targets, 1.0)
    sums /= counts.clip(min=1)
    return sums
