"""Group nodes of similar degree into buckets, so that one upper bound on a formula covers each bucket."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from twomode.runtime import Floats, Ints

_BINS_PER_DOUBLING = 32


class DegreeBuckets(NamedTuple):
    """A partition of the nodes, in CSR form."""

    nodes: Ints  # (nodes,): sorted by bucket, and ascending within a bucket
    indptr: Ints  # (buckets + 1,): the range of each bucket in `nodes`

    def label_nodes(self) -> NDArray[np.uint8]:
        """Return the bucket index of each node."""
        labels = np.empty(len(self.nodes), np.uint8)
        labels[self.nodes] = np.repeat(np.arange(len(self.indptr) - 1, dtype=np.uint8), np.diff(self.indptr))
        return labels

    def compute_ranges(self, terms: Floats) -> tuple[Floats, Floats]:
        """Return the minima and maxima of `terms` (terms, nodes) in each bucket, both (terms, buckets)."""
        terms, starts = terms.take(self.nodes, axis=1), self.indptr[:-1]
        return np.minimum.reduceat(terms, starts, axis=1), np.maximum.reduceat(terms, starts, axis=1)


def bucket_by_degree(degrees: Floats, max_buckets: int, alignment: int = 1) -> DegreeBuckets:
    """Return the narrowest log-scale buckets that fit `max_buckets`, starting at multiples of `alignment`."""
    bins = ((np.log2(degrees.clip(0.5), dtype=np.float32) + 1) * _BINS_PER_DOUBLING).astype(np.uint16)
    order, node_count = np.argsort(bins, kind="stable"), len(degrees)
    bin_stops = np.minimum(-(-np.cumsum(np.bincount(bins)) // alignment) * alignment, node_count).tolist()
    width = 1  # in bins
    while len(boundaries := {0, *bin_stops[width - 1 :: width], node_count}) > max_buckets + 1:
        width += 1
    indptr = np.array(sorted(boundaries))
    return DegreeBuckets(np.argsort(DegreeBuckets(order, indptr).label_nodes(), kind="stable"), indptr)
