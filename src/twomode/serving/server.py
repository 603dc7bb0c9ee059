"""Check the address, load the model, and run uvicorn."""

import ipaddress
import os
import socket
import warnings
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

lazy import uvicorn

from twomode.errors import InputError, TwomodeWarning
from twomode.runtime import check_count, format_option, get_thread_count, import_extra
from twomode.serving.tokens import TOKEN_VARIABLE, read_token
lazy from twomode.recommender import check_model_path
lazy from twomode.serving.app import create_app
lazy from twomode.serving.metrics import Metrics
lazy from twomode.serving.store import ModelStore, logger

_LOOPBACK_HOSTS = ("localhost", "127.0.0.1", "[::1]")
_SHUTDOWN_TIMEOUT_SECONDS = 10
_MIN_WORKER_COUNT = 2  # so that one slow request does not block the others


def serve_model(
    path: str | os.PathLike[str],
    host: str = "127.0.0.1",
    port: int = 8000,
    *,
    token_file: str | os.PathLike[str] | None = None,
    threads: int | None = None,
) -> None:
    """Serve a saved recommender over HTTP until the process is interrupted, and reload it when it changes.

    Parameters
    ----------
    path : str or path
        A file that `Recommender.save` wrote.
    host : str
        The address to listen on. Any address but loopback needs a token.
    port : int
        The TCP port. 0 selects a free one, which the logger `twomode.serving` reports.
    token_file : str or path, optional
        A file with the bearer token. The default is the environment variable `TWOMODE_TOKEN`, if it is set.
    threads : int, optional
        The number of requests that are scored at once. Defaults to the available CPUs, and at least 2.

    Raises
    ------
    InputError
        If the model cannot be read, the address is unavailable, or a token is missing or too short.
    MissingExtraError
        If the extra `serve` is not installed.

    Examples
    --------
    >>> serve_model("shop.twomode", port=8000)  # doctest: +SKIP
    """
    token_path = None if token_file is None else Path(token_file)
    with open_server(Path(path), host, port, token_path, threads) as (server, listener):
        server.run([listener])


@contextmanager
def open_server(
    path: Path, host: str, port: int, token_file: Path | None = None, threads: int | None = None
) -> Iterator[tuple[uvicorn.Server, socket.socket]]:
    """Yield a server whose model is warmed up and watched, and its listening socket."""
    for module in ("fastapi", "uvicorn", "prometheus_client"):
        import_extra(module, "serve")
    check_count("threads", threads)
    token = read_token(token_file)
    check_address(host, has_token=token is not None)
    worker_count = threads or max(get_thread_count(), _MIN_WORKER_COUNT)
    with (
        _bind_socket(host, port) as listener,
        ThreadPoolExecutor(worker_count, "twomode-request") as executor,
        # A warning about a request would copy its values to the log.
        warnings.catch_warnings(action="ignore", category=TwomodeWarning),
    ):
        check_model_path(path)  # before the log quotes it: a URL may contain a password
        logger.info("Loading %s and compiling its kernels.", path)
        metrics, url_host = Metrics(), f"[{host}]" if ":" in host else host
        store = ModelStore(path, metrics, threads)
        config = uvicorn.Config(
            create_app(store, metrics, executor, token, [*_LOOPBACK_HOSTS, url_host]),
            ws="none",
            log_config=None,
            access_log=False,  # URLs contain ids
            proxy_headers=False,
            server_header=False,
            timeout_graceful_shutdown=_SHUTDOWN_TIMEOUT_SECONDS,
        )
        config.load()
        with store.watch_file():
            listener.listen(config.backlog)
            url = f"http://{url_host}:{listener.getsockname()[1]}"
            logger.info("Ready at %s with %r. See /openapi.json for the API.", url, store.model.recommender)
            yield uvicorn.Server(config), listener


def check_address(host: str, *, has_token: bool) -> None:
    """Raise InputError unless `host` is loopback or there is a token. No name is resolved."""
    try:
        is_loopback = host == "localhost" or ipaddress.ip_address(host).is_loopback
    except ValueError:
        is_loopback = False
    if not (is_loopback or has_token):
        raise InputError(
            f"{format_option('host', host)} is not a loopback address, and a model holds people's histories. "
            f"Give a bearer token in {TOKEN_VARIABLE}, or in a file with {format_option('token_file')}."
        )


@contextmanager
def _bind_socket(host: str, port: int) -> Iterator[socket.socket]:
    """Bind without listening, so that a port in use is reported before the model loads."""
    with socket.socket(socket.AF_INET6 if ":" in host else socket.AF_INET) as listener:
        if os.name == "posix":  # on Windows, this option would allow two servers on one port
            listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        try:
            listener.bind(("127.0.0.1" if host == "localhost" else host, port))
        except (OSError, OverflowError) as error:
            raise InputError(
                f"Cannot listen on {format_option('host', host)} {format_option('port', port)}: {error}."
            ) from None
        yield listener
