"""Process-level behavior: startup settings, closed standard streams, signals and exit codes."""

import atexit
import gc
import io
import os
import signal
import sys
from collections.abc import Buffer, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import NoReturn

from twomode.cli.output import discard_stream, print_message
from twomode.cli.pandas_import import defer_pandas_import
from twomode.errors import InputError, TwomodeError

_GC_THRESHOLD = 500_000
_TERMINATION_SIGNALS = [getattr(signal, name) for name in ("SIGTERM", "SIGHUP") if hasattr(signal, name)]


def configure_process() -> None:
    """Apply the settings that are safe only in a process that runs nothing but the command line."""
    # Idle BLAS threads would spin for 100 ms after loading, and take a core from the reader.
    os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "20")
    # Avoid garbage collector traversals of pandas, at import and at exit.
    gc.set_threshold(_GC_THRESHOLD)
    atexit.register(gc.freeze)
    defer_pandas_import()
    _replace_closed_streams()


class _ClosedOutput(io.RawIOBase):
    def writable(self) -> bool:
        return True

    def write(self, data: Buffer) -> int:
        if memoryview(data).nbytes:
            raise InputError("Cannot write to standard output: it is closed.")
        return 0


def _replace_closed_streams() -> None:
    """Replace the standard streams that were closed at startup, which Python sets to None.

    Messages are then discarded, and printing a result is an error. The null device occupies each free
    descriptor, which the next output file would otherwise receive, along with native libraries' messages.
    """
    while (descriptor := os.open(os.devnull, os.O_RDWR)) <= 2:
        pass
    os.close(descriptor)
    if sys.stdin is None:
        sys.stdin = Path(os.devnull).open()  # noqa: SIM115
    if sys.stdout is None:
        sys.stdout = io.TextIOWrapper(_ClosedOutput(), write_through=True)
    if sys.stderr is None:
        sys.stderr = Path(os.devnull).open("w")  # noqa: SIM115


@contextmanager
def exit_on_termination_signals() -> Iterator[None]:
    """Turn SIGTERM and SIGHUP into `SystemExit`, because unwinding removes a partly written output."""
    with ExitStack() as stack:
        for number in _TERMINATION_SIGNALS:
            if signal.getsignal(number) is signal.SIG_DFL:  # `nohup` ignores SIGHUP, and that must hold
                signal.signal(number, lambda received, _: sys.exit(128 + received))
                stack.callback(signal.signal, number, signal.SIG_DFL)
        yield


@contextmanager
def report_errors() -> Iterator[None]:
    """Turn each expected exception into a message and an exit code."""
    try:
        yield
        sys.stdout.flush()
    except KeyboardInterrupt:
        sys.exit(128 + signal.SIGINT)
    except BrokenPipeError:  # the consumer, such as `head`, needs no more output
        _flush_or_discard_stdout()
    except TwomodeError as error:
        _exit_with_error(str(error))
    except OSError as error:
        _exit_with_error(f"{error.filename}: {error.strerror}." if error.filename else str(error))


def _flush_or_discard_stdout() -> None:
    """Python would print a traceback if its own flush at exit failed."""
    try:
        sys.stdout.flush()
    except OSError:
        discard_stream(sys.stdout)


def _exit_with_error(message: str) -> NoReturn:
    _flush_or_discard_stdout()
    print_message(f"Error: {message}")
    sys.exit(1)
