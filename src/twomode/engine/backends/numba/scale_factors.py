"""Factor a scaled sum, a formula of the form `source_scale[u] * sum(...) * target_scale[v]`.

Most weighted measures have this form. Their pairs can be ranked, up to rounding, before the epilogue runs.
"""

import numpy as np

from twomode.engine.backends.numba.structures import PADDING, ScaleFactors
from twomode.engine.job import Job, Targets
from twomode.engine.plan import Program
from twomode.formula import evaluate_expression
from twomode.runtime import Floats, Ints

_MAX_MAGNITUDE = 1e30  # so that no product of the factors overflows or underflows


def compute_target_scales(targets: Targets) -> Floats | None:
    """Return the padded factors of the targets, or None unless the formula is a safely bounded scaled sum."""
    if not targets.plan.is_scaled_sum or not _is_bounded(targets.edge_terms):
        return None
    scales = _evaluate_scales(
        targets.plan.epilogue, "target", targets.node_terms, targets.inverted_index.indices
    )
    return None if scales is None else np.r_[scales, np.ones(PADDING)]


def compute_scale_factors(job: Job, target_scales: Floats | None) -> ScaleFactors | None:
    """Return the factors of both operands, or None unless all are positive and every term is bounded."""
    if target_scales is None or not _is_bounded(job.edge_terms):
        return None
    nonempty = np.flatnonzero(job.sources.lengths)
    source_scales = _evaluate_scales(job.targets.plan.epilogue, "source", job.node_terms, nonempty)
    return None if source_scales is None else ScaleFactors(source_scales, target_scales)


def _is_bounded(terms: Floats) -> bool:
    return bool(terms.min(initial=0) > -_MAX_MAGNITUDE and terms.max(initial=0) < _MAX_MAGNITUDE)


def _evaluate_scales(epilogue: Program, operand: str, terms: Floats, connected_nodes: Ints) -> Floats | None:
    """Evaluate the epilogue with 1 for all leaves but the terms of `operand`, "source" or "target"."""
    is_in_range = np.logical_and.reduce((terms > 1 / _MAX_MAGNITUDE) & (terms < _MAX_MAGNITUDE))
    if not is_in_range.all() and not is_in_range[connected_nodes].all():
        return None
    scales = evaluate_expression(epilogue.tree, lambda leaf: terms[leaf.value] if leaf.op == operand else 1.0)
    return np.where(is_in_range, scales, 1.0)
