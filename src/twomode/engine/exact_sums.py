"""Recognize the sums that 16-bit integers hold exactly, such as those of ratings or small quantities.

Floating-point addition of such summands never rounds, so their order does not affect the result.
"""

import numpy as np
from numpy.typing import NDArray

from twomode.formula import Expr
from twomode.runtime import Floats, Ints

_UNITS = (1.0, 0.5, 0.25)
_MAX_SUM_MULTIPLE = 65_535
_SAMPLE_SIZE = 4_096
_MAX_OVERFLOW_SHARE = 0.25  # of the edges; a source that may overflow is scored more slowly
_EXACT_FORMS = (
    ["source"],
    ["*", "source", "target"],
    ["min", "source", "target"],
    ["min", "target", "source"],
)


def find_exact_units(
    summand: Expr, source_terms: Floats, target_terms: Floats, source_degrees: Ints
) -> list[float]:
    """Return the unit of the summand's source term and of any target term, or nothing unless it is exact.

    Each term is then a positive multiple of its unit, and at most 255 times the unit.
    """
    if [node.op for node in summand.walk()] not in _EXACT_FORMS:
        return []
    terms = [*source_terms, *target_terms]
    samples = [values[:: len(values) // _SAMPLE_SIZE + 1] for values in terms]
    units = [_guess_unit(sample) for sample in samples]
    if summand.op == "min":
        units = [min(units)] * 2
    if not all(units):
        return []
    multiples = [_convert_to_multiples(values, unit) for values, unit in zip(terms, units, strict=True)]
    if not all(map(len, multiples)):
        return []
    mean_multiple = samples[0].mean() / units[0] * (multiples[1].max() if summand.op == "*" else 1)
    overflow_edge_count = source_degrees[source_degrees * mean_multiple > _MAX_SUM_MULTIPLE].sum()
    return units if overflow_edge_count <= _MAX_OVERFLOW_SHARE * len(terms[0]) else []


def _guess_unit(sample: Floats) -> float:
    return next((unit for unit in _UNITS if len(_convert_to_multiples(sample, unit))), 0.0)


@np.errstate(all="ignore")  # a value that overflows differs from its byte
def _convert_to_multiples(values: Floats, unit: float) -> NDArray[np.uint8]:
    """Return `values / unit`, or an empty array unless they are all integers from 1 to 255."""
    quotients = values if unit == 1 else values / unit
    multiples = quotients.astype(np.uint8)
    return multiples if multiples.all() and np.array_equal(multiples, quotients) else multiples[:0]
