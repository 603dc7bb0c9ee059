"""The warm-ups of the sparse matrix product's kernels."""

import numpy as np

from twomode.engine.dispatch import register_warm_up
from twomode.engine.job import Job, PairFilter, Targets
from twomode.engine.operations.transpose import warm_up_transpose
from twomode.engine.plan import make_plan
from twomode.formula import parse_formula
from twomode.sparse import Csr
lazy from twomode.engine.backends.numba.driver import KernelTargets, build_chunk_scorer

_MATRIX = Csr(np.array([0, 1], np.int64), np.zeros(1, np.int32), np.ones(1), 1)


@register_warm_up("sparse_accumulator")
def _warm_up_sparse_accumulator() -> None:
    _run_strategy("sparse_accumulator", "count")


@register_warm_up("sparse_accumulator_sums")
def _warm_up_sparse_accumulator_sums() -> None:
    _run_strategy("sparse_accumulator", "dot")


@register_warm_up("dense_accumulator")
def _warm_up_dense_accumulator() -> None:
    _run_strategy("dense_accumulator", "dot")


@register_warm_up("hash_accumulator")
def _warm_up_hash_accumulator() -> None:
    _run_strategy("hash_accumulator", "dot", top_k=1)


@register_warm_up("quantized_filter")
def _warm_up_quantized_filter() -> None:
    _run_strategy("quantized_filter", "dot", top_k=1)


@register_warm_up("hub_search")
def _warm_up_hub_search() -> None:
    _run_strategy("hub_search", "dot", top_k=1)


@register_warm_up("scan_count")
def _warm_up_scan_count() -> None:
    _run_strategy("scan_count", "count")


def _run_strategy(strategy: str, measure: str, top_k: int | None = None) -> None:
    warm_up_transpose()  # a transpose alone is too short ever to be compiled
    targets = Targets(
        make_plan(parse_formula(measure)), _MATRIX, _MATRIX, _MATRIX, {"n_nodes": 1.0, "n_other": 1.0}
    )
    build_chunk_scorer(strategy, Job(targets, _MATRIX, _MATRIX, PairFilter(top_k)), KernelTargets(targets))(
        0, 1
    )
