"""Convert between arrays and large numbers of Python objects."""

import gc
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from itertools import islice
from typing import Any

import numpy as np
from numpy.typing import NDArray

from twomode.sparse import Csr


@contextmanager
def pause_garbage_collector() -> Iterator[None]:
    """Disable the garbage collector, which creating millions of live containers would trigger repeatedly."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


def to_object_array(values: Collection[Any]) -> NDArray[np.object_]:
    """Convert to a 1-D object array. A tuple stays one element."""
    return np.fromiter(values, object, len(values))


def rows_to_lists(values: NDArray[np.object_], matrix: Csr) -> list[list[Any]]:
    """Return, for each row of `matrix`, the list of the `values` at its column indices."""
    flat = iter(values[matrix.indices].tolist())
    return [list(islice(flat, length)) for length in matrix.lengths.tolist()]
