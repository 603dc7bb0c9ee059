"""Apply a polynomial of a bipartite graph's item projection to signals, without forming the projection."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
lazy from scipy import sparse

from twomode.engine.backends.numba.arrays import allocate_aligned, to_kernel_csr
from twomode.engine.dispatch import register_warm_up, should_use_jit
from twomode.runtime import Floats, get_cancellation_flag, get_thread_count, map_ordered, raise_if_cancelled
from twomode.sparse import Csr
lazy from twomode.engine.backends.numba.kernels.polynomial_filter import LANE_COUNT, filter_signals

_REFERENCE_OPERATIONS_PER_SECOND = 2e9
_BLOCK_OPERATION_COUNT = 2**23  # on a small graph, this amortizes a block's overhead in Python
_MIN_BLOCK_SIZE, _MAX_BLOCK_SIZE = 16, 256  # in signals; multiples of the kernel's lane count
_BLOCKING_THRESHOLD = 2**24  # operations per signal from which a block may take a second


@dataclass(frozen=True, eq=False)
class HopOperator:
    """The matrix `diag(item_scales) @ A.T @ diag(user_scales) @ A`: one hop from item to user to item."""

    user_items: Csr  # `A`, without weights
    item_users: Csr  # its transpose
    user_scales: Floats
    item_scales: Floats

    def multiply(self, signals: Floats) -> Floats:
        """Return the product with `signals`, which has the shape (items, signals)."""
        user_items, item_users = self._scipy_matrices
        user_signals = self.user_scales[:, None] * (user_items @ signals)
        return np.asarray(self.item_scales[:, None] * (item_users @ user_signals))

    @cached_property
    def _scipy_matrices(self) -> tuple[sparse.csr_array[np.float64], sparse.csr_array[np.float64]]:
        return self.user_items.to_scipy(copy=False), self.item_users.to_scipy(copy=False)


def apply_polynomial_filter[Result](
    operator: HopOperator,
    horner_steps: Floats,
    inputs: Csr,
    output_scales: Floats,
    epilogue: Callable[[int, Floats], Result],
    threads: int | None = None,
) -> Iterator[Result]:
    """Filter each row of `inputs`, and yield `epilogue(first_row, outputs)` for consecutive blocks of rows.

    Each row `(shift, coefficient)` of `horner_steps` adds `coefficient` times the input, and then multiplies
    by `operator - shift`. `outputs` is dense, with the shape (rows, items), and its columns are multiplied by
    `output_scales`. An overflow gives values that are not finite. `epilogue` runs on a worker thread.
    """
    signal_count, operations_per_signal = inputs.n_rows, operator.user_items.nnz * len(horner_steps)
    reference_seconds = signal_count * operations_per_signal / _REFERENCE_OPERATIONS_PER_SECOND
    uses_jit = signal_count > 1 and should_use_jit("polynomial_filter", reference_seconds)
    filter_block = _filter_compiled if uses_jit else _filter_reference
    block_size = _BLOCK_OPERATION_COUNT // (operations_per_signal + inputs.n_cols + 1)
    block_size = min(max(block_size - block_size % _MIN_BLOCK_SIZE, _MIN_BLOCK_SIZE), _MAX_BLOCK_SIZE)

    def run_block(start: int) -> Result:
        block = inputs.slice_rows(start, min(start + block_size, signal_count))
        with np.errstate(over="ignore", invalid="ignore"):
            return epilogue(start, filter_block(operator, horner_steps, block, output_scales))

    return map_ordered(
        run_block,
        range(0, signal_count, block_size),
        get_thread_count(threads) if signal_count > block_size else 1,
        blocking=uses_jit and operations_per_signal > _BLOCKING_THRESHOLD,
    )


def _filter_reference(operator: HopOperator, horner_steps: Floats, inputs: Csr, scales: Floats) -> Floats:
    entries, signals = (inputs.indices, inputs.get_entry_rows()), np.zeros((inputs.n_cols, inputs.n_rows))
    for shift, coefficient in horner_steps:
        raise_if_cancelled()
        signals[entries] += coefficient * inputs.values
        signals = operator.multiply(signals) - shift * signals
    return np.multiply(signals.T, scales, order="C")


def _filter_compiled(operator: HopOperator, horner_steps: Floats, inputs: Csr, scales: Floats) -> Floats:
    node_count = operator.user_items.n_rows + operator.item_users.n_rows
    scratch = allocate_aligned(node_count * LANE_COUNT, np.float64, alignment=8 * LANE_COUNT)
    outputs = np.empty((inputs.n_rows, inputs.n_cols))
    filter_signals(
        to_kernel_csr(operator.user_items, operator.user_scales),
        to_kernel_csr(operator.item_users, operator.item_scales),
        horner_steps,
        to_kernel_csr(inputs, inputs.values),
        scales,
        scratch.reshape(node_count, LANE_COUNT),
        get_cancellation_flag(),
        outputs,
    )
    raise_if_cancelled()
    return outputs


@register_warm_up("polynomial_filter")
def _warm_up() -> None:
    matrix, scales = Csr(np.array([0, 1]), np.zeros(1, np.int32), None, 1), np.ones(1)
    _filter_compiled(HopOperator(matrix, matrix, scales, scales), np.ones((1, 2)), matrix, scales)
