"""A progress bar on standard error, drawn by Rich."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager

lazy from rich.console import Console
lazy from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn

from twomode.runtime.config import get_config

_DELAY_SECONDS = 1.0


@contextmanager
def progress_bar(label: str, total: float, show: bool | None = None) -> Iterator[Callable[[float], None]]:
    """Yield a function to call with each amount of completed work.

    `show` defaults to the configured value. If both are None, the bar appears after a second, in a terminal
    or a notebook.
    """
    show = get_config().progress if show is None else show
    enabled = sys.stderr is not None and ((is_notebook() or sys.stderr.isatty()) if show is None else show)
    start_time = time.monotonic() + (0 if show else _DELAY_SECONDS)
    completed, drawn_percent = 0.0, -1
    display: Progress | None = None

    with ExitStack() as stack:

        def advance(amount: float) -> None:
            nonlocal completed, drawn_percent, display
            completed += amount
            percent = min(100, int(100 * completed / total)) if total else 100
            if enabled and percent != drawn_percent and time.monotonic() >= start_time:
                display, drawn_percent = display or stack.enter_context(_create_display(label)), percent
                display.update(display.task_ids[0], completed=percent, refresh=True)

        advance(0)
        yield advance


def is_notebook() -> bool:
    """Return whether this process runs a Jupyter kernel. An import is no evidence: PySpark imports it too."""
    kernel_module = sys.modules.get("ipykernel.kernelapp")
    return kernel_module is not None and kernel_module.IPKernelApp.initialized()


def _create_display(label: str) -> Progress:
    # Terminal output also redraws in a notebook, where Rich's own display would require ipywidgets.
    console = Console(stderr=True, force_terminal=True, force_jupyter=False, color_system=None)
    display = Progress(
        TextColumn("{task.description}", markup=False),
        BarColumn(25),
        TaskProgressColumn(),
        console=console,
        auto_refresh=False,  # a refresh thread would make a fork unsafe
        transient=not console.is_dumb_terminal,  # which can show only the final state
        redirect_stdout=False,
        redirect_stderr=False,
    )
    display.add_task(label)
    return display
