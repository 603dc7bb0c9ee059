"""Bound each summand by `min(slope * factor + offset, cap)`, which 16-bit SIMD instructions can evaluate.

The factor belongs to a posting, and the three coefficients to an edge of the source. All are nonnegative.
Products, `min(w_u, w_v)` and `w_u + w_v` have this form exactly. Any other summand gets a constant bound for
each edge, by interval arithmetic. NaN marks an edge or a posting that has no safe bound.
"""

from typing import NamedTuple

import numpy as np

from twomode.engine.backends.numba.intervals import INTERVAL_OPERATIONS, Interval, require_finite
from twomode.engine.job import Job, SummandTerms
from twomode.formula import OPERATIONS, Expr, evaluate_expression
from twomode.runtime import Floats

MAX_MAGNITUDE = 1e40  # so that no product of a few terms overflows or underflows

_ZERO, _ONE, _INFINITY = np.zeros(1), np.ones(1), np.full(1, np.inf)


class Envelope(NamedTuple):
    """Each array has a value for each edge or posting, or one value for all of them."""

    slope: Floats = _ZERO
    offset: Floats = _ZERO
    cap: Floats = _INFINITY
    factor: Floats | None = None  # None if the slope is 0
    min_sum: float = -np.inf  # a lower bound on each sum of summands that have an envelope
    # If the summand equals its envelope and is a small positive multiple of a power of two, that power.
    exact_unit: float = 0.0
    factor_unit: float = 0.0  # if also nonzero, each factor is at most 255 times this

    @property
    def is_product(self) -> bool:
        return self.factor is not None and self.offset is _ZERO and self.cap is _INFINITY


_COUNT_ENVELOPE = Envelope(offset=_ONE, cap=_ONE, exact_unit=1.0)


@np.errstate(all="ignore")
def build_envelopes(job: Job) -> list[Envelope]:
    """Return an envelope for each summand, then one for the counts if they matter. All share one factor."""
    summands = job.summand_terms
    envelopes = list(map(_build_exact_envelope, summands, job.exact_units, strict=True))
    if any(
        envelope is None and len(terms.target) for envelope, terms in zip(envelopes, summands, strict=True)
    ):
        envelopes = [None] * len(summands)  # exact factors have 8 bits, and the others need more
    result: list[Envelope] = []
    for terms, exact_envelope in zip(summands, envelopes, strict=True):
        envelope = exact_envelope or _match_envelope(terms.tree, terms)
        if envelope is None or not all(_can_share_factor(envelope, other) for other in result):
            envelope = Envelope(offset=_clip_negative(_bound_by_edge(job, terms)))
        if envelope.factor is None:
            bound = (
                envelope.offset if envelope.cap is _INFINITY else np.minimum(envelope.offset, envelope.cap)
            )
            envelope = envelope._replace(offset=bound, cap=bound)
        result.append(envelope._replace(min_sum=envelope.exact_unit or _compute_min_sum(job, terms)))
    return result + [_COUNT_ENVELOPE] * (job.accumulator_count - len(result))


def _can_share_factor(a: Envelope, b: Envelope) -> bool:
    if a.factor is None or b.factor is None:
        return True
    return a.factor_unit == b.factor_unit and np.array_equal(a.factor, b.factor, equal_nan=True)


def _build_exact_envelope(terms: SummandTerms, units: list[float]) -> Envelope | None:
    """Return the envelope of a source term, or of its product or minimum with a target term."""
    if not units:
        return None
    if len(units) == 1:
        return Envelope(offset=terms.source[0], exact_unit=units[0])
    source, factor = terms.source[0], terms.target[0]
    if terms.tree.op == "*":
        return Envelope(source, factor=factor, exact_unit=units[0] * units[1], factor_unit=units[1])
    return Envelope(_ONE, cap=source, factor=factor, exact_unit=units[0], factor_unit=units[0])


def _compute_min_sum(job: Job, terms: SummandTerms) -> float:
    """Return a lower bound on each sum of summands that have an envelope."""

    def get_interval(leaf: Expr) -> Interval:
        values = getattr(terms, leaf.op)[leaf.value]
        low, high = np.fmin.reduce(values, keepdims=True), np.fmax.reduce(values, keepdims=True)
        return low.clip(min=-MAX_MAGNITUDE), high.clip(max=MAX_MAGNITUDE)

    low = float(evaluate_expression(terms.tree, get_interval, INTERVAL_OPERATIONS)[0][0])
    if np.isnan(low):
        return -np.inf
    return low if low >= 0 else 2 * low * float(job.sources.lengths.max())


def _match_envelope(node: Expr, terms: SummandTerms) -> Envelope | None:
    if (factors := _separate_factors(node, terms)) is not None:
        slope, factor = factors
        if factor is _ONE:
            return Envelope(offset=_clip_negative(slope))
        return Envelope(_take_magnitude(slope), factor=_take_magnitude(factor))
    if node.op not in ("+", "min", "max", "*", "/"):
        return None
    for operand, other in (node.args, node.args[::-1])[: 1 if node.op == "/" else 2]:
        factors = _separate_factors(other, terms)
        if factors is None or factors[1] is not _ONE or (inner := _match_envelope(operand, terms)) is None:
            continue
        term = factors[0]
        if node.op == "min":
            return inner._replace(cap=np.minimum(inner.cap, _clip_negative(term)))
        if node.op in ("+", "max"):
            term = _clip_negative(term)
            return inner._replace(offset=inner.offset + term, cap=inner.cap + term)
        scale = _mark_unsafe(np.where(term > 0, term if node.op == "*" else 1 / term, np.nan))
        slope, offset = _mark_unsafe(inner.slope * scale), _mark_unsafe(inner.offset * scale)
        return Envelope(slope, offset, inner.cap * scale, inner.factor)
    return None


def _separate_factors(node: Expr, terms: SummandTerms) -> tuple[Floats, Floats] | None:
    """Write `node` as a source factor times a target factor, up to rounding, if that is possible."""
    if node.op == "source":
        return _mark_unsafe(terms.source[node.value]), _ONE
    if node.op == "target":
        return _ONE, _mark_unsafe(terms.target[node.value])
    if node.op not in ("*", "/", "sqrt", "abs"):
        return None
    operands = [factors for arg in node.args if (factors := _separate_factors(arg, terms)) is not None]
    if len(operands) < len(node.args):
        return None

    def combine_factors(*factors: Floats) -> Floats:
        if factors[-1] is _ONE or (node.op == "*" and factors[0] is _ONE):
            return factors[0] if factors[-1] is _ONE else factors[-1]
        return _mark_unsafe(OPERATIONS[node.op](*factors))

    source, target = (combine_factors(*factors) for factors in zip(*operands, strict=True))
    return source, target


def _bound_by_edge(job: Job, terms: SummandTerms) -> Floats:
    """Bound a summand for each edge, over the range of the target terms in its neighbor's posting list."""
    index = job.targets.inverted_index
    nonempty = np.flatnonzero(index.lengths)

    def get_interval(leaf: Expr) -> Interval:
        values = _mark_unsafe(getattr(terms, leaf.op)[leaf.value])
        if leaf.op == "source":
            return values, values
        low, high = np.ones((2, index.n_rows))
        low[nonempty] = np.minimum.reduceat(values, index.indptr[nonempty])
        high[nonempty] = np.maximum.reduceat(values, index.indptr[nonempty])
        return require_finite(low.take(job.sources.indices), high.take(job.sources.indices))

    return _mark_unsafe(evaluate_expression(terms.tree, get_interval, INTERVAL_OPERATIONS)[1])


def _mark_unsafe(values: Floats) -> Floats:
    """Replace the values that are neither 0 nor of moderate magnitude with NaN."""
    if values.min() > 1 / MAX_MAGNITUDE and values.max() < MAX_MAGNITUDE:
        return values
    magnitudes = np.abs(values)
    is_safe = (magnitudes < MAX_MAGNITUDE) & ((magnitudes > 1 / MAX_MAGNITUDE) | (values == 0))
    return np.where(is_safe, values, np.nan)


def _clip_negative(values: Floats) -> Floats:
    return values if values.min() >= 0 else np.maximum(values, 0)


def _take_magnitude(values: Floats) -> Floats:
    return values if values.min() >= 0 else np.abs(values)
