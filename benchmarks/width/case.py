"""The definition of a benchmark case. A function's parameter names select its `Inputs` attributes."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

TINY, USUAL, TENFOLD = 1_000, 500_000, 5_000_000
SIZES = {"tiny": TINY, "usual": USUAL, "tenfold": TENFOLD}


@dataclass(frozen=True)
class Case:
    name: str  # its code spans name the interfaces that it covers
    function: Callable
    peer_name: str = ""
    peer: Callable | None = None
    results_match: Callable | None = None  # compares twomode's result with the peer's
    peer_max_size: int = TENFOLD
    max_size: int = TENFOLD
    size_divisor: int = 1  # divides the two larger sizes, for a job that is too slow at the usual size
    runs_in_subprocess: bool = False
    input_names: Sequence[str] = ()  # the inputs of both functions, if their parameters do not name them

    def get_edge_count(self, size):
        return max(size // self.size_divisor, TINY)


def make_cases(functions, **limits):
    """Return a case without a baseline for each name and function in `functions`."""
    return [Case(name, function, **limits) for name, function in functions.items()]
