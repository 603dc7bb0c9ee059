"""The null distributions of a pair's shared count, which depend only on the two nodes' degree classes."""

from bisect import bisect_left
from typing import Protocol

import numpy as np

from twomode.backbones.bicm import DegreeClasses, compute_edge_probabilities
from twomode.runtime import Floats, Ints

_RESCALE_INTERVAL = 8
_BINOMIAL_THRESHOLD = 32
_CONVOLVE_THRESHOLD = 20_000  # multiplications
_EPSILON = 1e-300


class NullDistribution(Protocol):
    """For arrays of class pairs `a` and `b`: a count distributed as a sum of independent Bernoulli trials."""

    width: int  # the size of the working arrays of `compute_pmf` for each pair

    def compute_mean(self, a: Ints, b: Ints) -> Floats: ...

    def compute_odds_bound(self, a: Ints, b: Ints) -> Floats:
        """An upper bound on P(1) / P(0), which may be infinite."""

    def compute_pmf(self, a: Ints, b: Ints, max_count: Floats, length: int) -> Floats:
        """Return one row for each pair, proportional to P(0), ..., P(length - 1).

        `max_count` is at least the mean. Later entries need only be exact relative to that entry.
        """


class Hypergeometric:
    """Each node picks its number of neighbors uniformly at random."""

    width = 1

    def __init__(self, classes: DegreeClasses, other: DegreeClasses) -> None:
        self.degrees, self.n_other = classes.degrees.astype(np.float64), len(other.node_classes)

    def compute_mean(self, a: Ints, b: Ints) -> Floats:
        return self.degrees[a] * self.degrees[b] / max(self.n_other, 1)

    def compute_odds_bound(self, a: Ints, b: Ints) -> Floats:
        return np.full(len(a), np.inf)

    def compute_pmf(self, a: Ints, b: Ints, max_count: Floats, length: int) -> Floats:
        u, v, k = self.degrees[a, None], self.degrees[b, None], np.arange(length - 1.0)
        numerators = np.maximum(u - k, 0) * np.maximum(v - k, 0)
        return _build_pmf_from_ratios(numerators, (k + 1) * np.maximum(self.n_other - u - v + k + 1, 0))


class PoissonBinomial:
    """Each node of the other side is shared independently, with its configuration model probability."""

    def __init__(self, classes: DegreeClasses, other: DegreeClasses) -> None:
        self.p, self.sizes = compute_edge_probabilities(classes, other), other.sizes
        self.means = (self.p * self.sizes) @ self.p.T
        self.width = len(self.sizes)

    def compute_mean(self, a: Ints, b: Ints) -> Floats:
        return self.means[a, b]

    def compute_odds_bound(self, a: Ints, b: Ints) -> Floats:
        failure_probability = 1 - self.p.max(axis=1, initial=0)[a] * self.p.max(axis=1, initial=0)[b]
        bound = np.full(len(a), np.inf)
        np.divide(self.compute_mean(a, b), failure_probability, out=bound, where=failure_probability > 0)
        return bound

    def compute_pmf(self, a: Ints, b: Ints, max_count: Floats, length: int) -> Floats:
        return compute_poisson_binomial_pmf(self.p[a] * self.p[b], self.sizes, max_count, length)


def compute_poisson_binomial_pmf(
    probabilities: Floats, sizes: Ints, max_count: Floats, length: int
) -> Floats:
    """Return `NullDistribution.compute_pmf` for `sizes[c]` trials of `probabilities[pair, c]`.

    The probabilities ascend with `c`. A recurrence takes one step per count for whole classes, but is stable
    only for trials whose probability stays below 1/2 given `max_count` successes. The other trials, fewer
    than about `2 * max_count`, are added by convolution, which sums only positive numbers.
    """
    with np.errstate(divide="ignore"):
        odds = probabilities / (1 - probabilities)
    trials = sizes.astype(np.float64)

    def is_unstable(c: int) -> bool:
        """Return whether under `max_count` successes are expected with class c's odds scaled to 1."""
        if odds[:, c].max() > 1:
            return True
        successes = (1 - odds[:, c, None] / (odds + (odds[:, c, None] + _EPSILON))) @ trials
        return bool((successes < max_count).any())

    # On sparse graphs few classes are unstable, so use an exponential search from the last.
    step = 1
    while step <= len(sizes) and is_unstable(len(sizes) - step):
        step *= 4
    split_index = bisect_left(
        range(len(sizes)), True, max(len(sizes) - step + 1, 0), len(sizes) - step // 4, key=is_unstable
    )
    stable_pmf = _compute_pmf_by_recurrence(
        np.ascontiguousarray(odds[:, :split_index]), trials[:split_index], length
    )
    return _convolve_columns(
        stable_pmf,
        _compute_pmf_by_convolution(probabilities[:, split_index:], sizes[split_index:], length),
        length,
    ).T


def _compute_pmf_by_recurrence(odds: Floats, trials: Floats, length: int) -> Floats:
    """The coefficients e(k) of the product of (1 + odds * t) ** trials, one scaled column for each pair.

    Let s(k) be the part of e(k) in which one given trial succeeds. Then s(k) = odds * (e(k - 1) - s(k - 1)),
    and k * e(k) is the sum of s(k) over all trials.
    """
    e, exponents = np.zeros((length, len(odds))), np.zeros((length, len(odds)), np.int32)
    e[0] = 1
    s = np.zeros_like(odds)
    with np.errstate():  # which also restores the buffer size
        np.setbufsize(128)  # with a larger buffer, NumPy spends half of the subtraction copying `e` into it
        for k in range(1, min(length, int(trials.sum()) + 1)):
            np.subtract(e[k - 1, :, None], s, out=s)
            s *= odds
            np.divide(s @ trials, k, out=e[k])
            if k % _RESCALE_INTERVAL == 0:
                e[k], exponents[k] = np.frexp(e[k])
                s *= np.ldexp(1.0, -exponents[k])[:, None]
    np.cumsum(exponents, axis=0, out=exponents)
    np.ldexp(np.maximum(e, 0), exponents - exponents.max(axis=0), out=e)
    return e


def _compute_pmf_by_convolution(probabilities: Floats, sizes: Ints, length: int) -> Floats:
    """Return the PMF of the number of successes, one column for each pair, up to `length` entries."""
    is_small = sizes <= _BINOMIAL_THRESHOLD
    pmf = np.zeros((min(int(sizes[is_small].sum()) + 1, length), len(probabilities)))
    pmf[0] = 1
    for trial_count, probability in enumerate(
        np.repeat(probabilities.T[is_small], sizes[is_small], axis=0), 1
    ):
        partial_pmf = pmf[: trial_count + 1]
        successes = partial_pmf[:-1] * probability
        partial_pmf *= 1 - probability
        partial_pmf[1:] += successes
    for probability, count in zip(probabilities.T[~is_small], sizes[~is_small], strict=True):
        pmf = _convolve_columns(pmf, _compute_binomial_pmf(probability, count, length).T, length)
    return pmf


def _convolve_columns(x: Floats, y: Floats, length: int) -> Floats:
    """Convolve column by column, up to `length` entries. Neither input is longer than that."""
    result = np.zeros((min(len(x) + len(y) - 1, length), x.shape[1]))
    if len(x) * len(y) < _CONVOLVE_THRESHOLD:
        for shift, factor in enumerate(y):
            window = result[shift : shift + len(x)]
            window += x[: len(window)] * factor
        return result
    for column, x_column, y_column in zip(result.T, x.T, y.T, strict=True):
        # Far from their means both are 0 in floating point, so large counts cost only their nonzero range.
        (start, x_column), (shift, y_column) = _trim_zeros(x_column), _trim_zeros(y_column)
        window = column[start + shift : start + shift + len(x_column) + len(y_column) - 1]
        window[:] = np.convolve(x_column, y_column)[: len(window)]
    return result


def _compute_binomial_pmf(probability: Floats, count: int, length: int) -> Floats:
    k, p = np.arange(min(count, length - 1)), probability[:, None]
    pmf = _build_pmf_from_ratios((count - k) * p, (k + 1) * (1 - p))
    pmf /= pmf.sum(axis=1, keepdims=True)
    return pmf


def _trim_zeros(pmf: Floats) -> tuple[int, Floats]:
    nonzero = np.flatnonzero(pmf)
    return nonzero[0], pmf[nonzero[0] : nonzero[-1] + 1]


def _build_pmf_from_ratios(numerators: Floats, denominators: Floats) -> Floats:
    """Return unimodal rows with a maximum of 1, where entry k + 1 is entry k times the k-th ratio."""
    # Products that run outward from the mode cannot overflow.
    ratios = np.divide(
        numerators, denominators, out=np.ones_like(numerators), where=numerators < denominators
    )
    inverse_ratios = np.divide(
        denominators, numerators, out=np.ones_like(numerators), where=numerators > denominators
    )
    pmf = np.ones((len(numerators), numerators.shape[1] + 1))
    pmf[:, 1:] *= np.cumprod(ratios, axis=1)
    pmf[:, :-1] *= np.cumprod(inverse_ratios[:, ::-1], axis=1)[:, ::-1]
    return pmf
