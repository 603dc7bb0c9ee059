"""Convert a job to the arrays and scalars that every SpGEMM kernel takes."""

import numpy as np

from twomode.engine.backends.numba.arrays import to_kernel_array
from twomode.engine.backends.numba.bytecode import encode_plan
from twomode.engine.backends.numba.structures import KernelJob, KernelMatrix
from twomode.engine.job import Job, Targets
from twomode.runtime import Floats
from twomode.sparse import Csr


def build_kernel_index(targets: Targets) -> KernelMatrix:
    return _build_kernel_matrix(targets.inverted_index, targets.node_terms, targets.edge_terms)


def _build_kernel_matrix(matrix: Csr, node_terms: Floats, edge_terms: Floats) -> KernelMatrix:
    return KernelMatrix(
        indptr=to_kernel_array(matrix.indptr, np.int64),
        indices=to_kernel_array(matrix.indices, np.int32),
        node_terms=to_kernel_array(node_terms, np.float64),
        edge_terms=to_kernel_array(edge_terms, np.float64),
        node_count=node_terms.shape[1],
        nnz=matrix.nnz,
    )


def build_kernel_job(job: Job, inverted_index: KernelMatrix) -> KernelJob:
    pair_filter, programs = job.pair_filter, encode_plan(job.targets.plan)
    first_target, exclude, zeros = pair_filter.first_target, pair_filter.exclude, np.zeros(2, np.int64)
    return KernelJob(
        sources=_build_kernel_matrix(job.sources, job.node_terms, job.edge_terms),
        inverted_index=inverted_index,
        programs=programs,
        program_size=programs.shape[1],
        sum_count=len(programs) - 1,
        top_k=int(min(pair_filter.top_k or 0, job.target_count)),
        min_weight=-np.inf if pair_filter.min_weight is None else float(pair_filter.min_weight),
        min_shared=int(min(max(pair_filter.min_shared, 1), 2**32)),
        first_target=to_kernel_array(zeros if first_target is None else first_target, np.int64),
        first_target_stride=int(first_target is not None),
        exclude_indptr=to_kernel_array(zeros if exclude is None else exclude.indptr, np.int64),
        exclude_indices=to_kernel_array(zeros if exclude is None else exclude.indices, np.int32),
        exclude_stride=int(exclude is not None),
    )
