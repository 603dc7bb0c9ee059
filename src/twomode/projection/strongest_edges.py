"""A global top-n over a stream of edges, in bounded memory."""

import numpy as np
import pyarrow as pa

from twomode.sparse import select_top_k


def select_strongest_edges(edges: pa.RecordBatchReader, n: int) -> pa.RecordBatchReader:
    """Return the `n` edges of highest weight, in descending order. Ties keep their input order."""
    strongest, threshold = edges.schema.empty_table(), -np.inf
    for batch in edges:
        weights = batch["weight"].to_numpy()
        candidates = np.flatnonzero(weights > threshold)
        candidates = candidates[select_top_k(weights[candidates], n)]
        strongest = pa.concat_tables([strongest, pa.table(batch.take(candidates))])
        if len(strongest) >= 2 * n:
            strongest = _select_top_rows(strongest, n)
            threshold = strongest["weight"][-1].as_py()
    return _select_top_rows(strongest, n).to_reader()


def _select_top_rows(table: pa.Table, n: int) -> pa.Table:
    return table.take(select_top_k(table["weight"].to_numpy(), n))
