"""Interval arithmetic for the operations of the formula language.

An interval is a pair of arrays, `(low, high)`. NaN endpoints mean that the value is unknown and may not be
finite. Rounding is monotonic, so bounds computed in floating point hold for floating-point values.
"""

from collections.abc import Callable
from functools import reduce

import numpy as np

from twomode.engine.backends.reference import PAIR_OPERATIONS
from twomode.runtime import Bools, Floats

type Interval = tuple[Floats, Floats]


def require_finite(low: Floats, high: Floats) -> Interval:
    """Mark unbounded intervals as unknown, because a later operation such as `0 * inf` could give NaN."""
    return _mark_unknown(~np.isfinite(high - low), (low, high))


def _mark_unknown(is_unknown: Bools, interval: Interval) -> Interval:
    if not np.any(is_unknown):
        return interval
    return np.where(is_unknown, np.nan, interval[0]), np.where(is_unknown, np.nan, interval[1])


def _compute_hull(*values: Floats) -> Interval:
    return reduce(np.minimum, values), reduce(np.maximum, values)


def _are_positive(*intervals: Interval) -> bool:
    return all(bool((low > 0).all()) for low, _ in intervals)


def _widen_interval(is_exact: Bools, interval: Interval) -> Interval:
    """Allow for C library functions, which can be non-monotonic by one ULP between distinct arguments."""
    low, high = interval
    return np.where(is_exact, low, low - np.abs(low) * 1e-15), np.where(
        is_exact, high, high + np.abs(high) * 1e-15
    )


def _bound_product(a: Interval, b: Interval) -> Interval:
    if _are_positive(a, b):
        return a[0] * b[0], a[1] * b[1]
    return _compute_hull(*(x * y for x in a for y in b))


def _bound_quotient(a: Interval, b: Interval) -> Interval:
    if _are_positive(a, b):
        return a[0] / b[1], a[1] / b[0]
    return _mark_unknown((b[0] <= 0) & (b[1] >= 0), _compute_hull(*(x / y for x in a for y in b)))


def _bound_absolute_value(a: Interval) -> Interval:
    return np.maximum(np.maximum(a[0], -a[1]), 0), np.maximum(a[1], -a[0])


def _bound_power(a: Interval, b: Interval) -> Interval:
    hull = _compute_hull(*(np.float_power(x, y) for x in a for y in b))
    is_exact = (a[0] == a[1]) & (b[0] == b[1])
    return _mark_unknown(~(a[0] > 0) | np.isnan(b[0] + b[1]), _widen_interval(is_exact, hull))


def _lift_monotonic(name: str) -> Callable[..., Interval]:
    """Return the interval version of an operation that is nondecreasing in every operand."""
    return lambda *operands: tuple(PAIR_OPERATIONS[name](*ends) for ends in zip(*operands, strict=True))


def _lift_libm_function(name: str) -> Callable[[Interval], Interval]:
    return lambda a: _widen_interval(a[0] == a[1], _lift_monotonic(name)(a))


def _add_finite_check(operation: Callable[..., Interval]) -> Callable[..., Interval]:
    return lambda *operands: require_finite(*operation(*operands))


_UNCHECKED_OPERATIONS: dict[str, Callable[..., Interval]] = {
    **{name: _lift_monotonic(name) for name in ("+", "min", "max", "sqrt")},
    **{name: _lift_libm_function(name) for name in ("log", "log1p", "exp")},
    "-": lambda a, b: (a[0] - b[1], a[1] - b[0]),
    "*": _bound_product,
    "/": _bound_quotient,
    "**": _bound_power,
    "neg": lambda a: (-a[1], -a[0]),
    "abs": _bound_absolute_value,
}
INTERVAL_OPERATIONS = {name: _add_finite_check(function) for name, function in _UNCHECKED_OPERATIONS.items()}
