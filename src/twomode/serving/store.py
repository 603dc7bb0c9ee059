"""Hold the current model, and replace it when its file changes."""

import logging
import threading
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from twomode.errors import TwomodeError
from twomode.recommender import Recommender
from twomode.serving.metrics import Metrics
from twomode.serving.model import ServedModel

_POLL_SECONDS = 0.5

logger = logging.getLogger("twomode.serving")


class FileVersion(NamedTuple):
    inode: int
    size: int
    modification_time: float
    change_time_ns: int


class ModelStore:
    """A request reads `model` once, so a reload cannot affect a request in progress."""

    def __init__(self, path: Path, metrics: Metrics, threads: int | None = None) -> None:
        self._path, self._metrics, self._threads = path.expanduser(), metrics, threads
        self._version = self._read_version()
        self.model = self._load_model()
        self.is_current = True

    def reload_if_changed(self) -> None:
        """Load a changed file. If that fails, keep the model until the file changes again."""
        if (version := self._read_version()) == self._version:
            return
        self._version = version
        try:
            self.model = self._load_model()
        except Exception as error:
            self.is_current = False
            cause = str(error) if isinstance(error, TwomodeError | OSError) else describe_exception(error)
            logger.warning("The reload failed, and the previous model is still served. %s", cause)
        else:
            self.is_current = True
            logger.info("Reloaded %s: %r", self._path, self.model.recommender)
        self._metrics.reloads.labels("success" if self.is_current else "failure").inc()

    @contextmanager
    def watch_file(self) -> Iterator[None]:
        """Poll the file on a thread. Unlike notifications, that works for symlinks and network mounts."""
        stopped = threading.Event()

        def poll_file() -> None:
            while not stopped.wait(_POLL_SECONDS):
                self.reload_if_changed()

        threading.Thread(target=poll_file, name="twomode-reload", daemon=True).start()
        try:
            yield
        finally:
            stopped.set()

    def _read_version(self) -> FileVersion | None:
        try:
            status = self._path.stat()
        except OSError:
            return None
        return FileVersion(status.st_ino, status.st_size, status.st_mtime, status.st_ctime_ns)

    def _load_model(self) -> ServedModel:
        model = ServedModel(Recommender.load(self._path, threads=self._threads, progress=False))
        if self._version is not None:
            self._metrics.model_time.set(self._version.modification_time)
        return model


def describe_exception(error: Exception) -> str:
    """Return the type and the traceback of `error`, without its message, which may contain ids."""
    return f"{type(error).__name__} at:\n{''.join(traceback.format_tb(error.__traceback__))}"
