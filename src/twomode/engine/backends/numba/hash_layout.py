"""Build the arguments of the kernel in `kernels/hash_accumulator.py`, which documents their fields."""

import numpy as np

from twomode.engine.backends.numba.arrays import pad_indices
from twomode.engine.backends.numba.kernels.hash_accumulator import (
    CHUNK_FIELDS,
    HashTable,
    Postings,
    run_hash_accumulator,
)
from twomode.engine.backends.numba.structures import PADDING, PreparedKernel
from twomode.engine.job import Job, Targets
from twomode.sparse import remap_codes

NO_POSTINGS = Postings(np.zeros(0, np.int32), np.zeros((0, 0)), 0, 0)


def prepare_hash_accumulator(job: Job, postings: Postings) -> PreparedKernel:
    """Return the kernel for a job."""
    path_count = job.max_row_paths
    return PreparedKernel(
        run_hash_accumulator,
        lambda: (postings, allocate_hash_table(job.target_count, path_count)),
        path_count,
    )


def build_postings(targets: Targets) -> Postings:
    """Return the inverted index with the edge terms and the node terms of each posting."""
    indices, edge_terms = targets.inverted_index.indices, targets.edge_terms
    terms = np.zeros((len(edge_terms) + len(targets.node_terms), len(indices) + PADDING))
    terms[: len(edge_terms), : len(indices)] = edge_terms
    for row, node_terms in zip(terms[len(edge_terms) :], targets.node_terms, strict=True):
        remap_codes(indices, node_terms, row[: len(indices)])
    return Postings(pad_indices(indices), terms, *terms.shape)


def allocate_hash_table(target_count: int, max_row_paths: int) -> HashTable:
    slot_count = 1 << target_count.bit_length()
    return HashTable(
        slots=np.zeros(slot_count, np.int32),
        slot_count=slot_count,
        first_number=np.ones(1, np.int32),
        previous=np.empty(max_row_paths + PADDING, np.int32),
        chunks=np.empty(max_row_paths * CHUNK_FIELDS + PADDING, np.int32),
    )
