"""Fixtures that run a real server on a free loopback port."""

import threading
from contextlib import ExitStack, contextmanager

import httpx
import pandas as pd
import pytest

import twomode as tm
from twomode.serving.server import open_server


@contextmanager
def run_server(path, token_file):
    with (
        open_server(path, "127.0.0.1", 0, token_file) as (server, listener),
    ):
        url = f"http://127.0.0.1:{listener.getsockname()[1]}"
        thread = threading.Thread(target=server.run, args=([listener],))
        thread.start()
        try:
            with httpx.Client(base_url=url, trust_env=False, timeout=60) as client:
                yield client
        finally:
            server.should_exit = True
            thread.join()


@pytest.fixture(autouse=True)
def isolate_settings(monkeypatch):
    """Remove any token, and keep the server's threads from compiling."""
    monkeypatch.delenv("TWOMODE_TOKEN", raising=False)
    backend = tm.get_config().backend
    tm.set_config(backend="numpy")
    yield
    tm.set_config(backend=backend)


@pytest.fixture(scope="session")
def recommender():
    g = tm.datasets.shoppers()
    stores = {"store": g.ids("right"), "floor": [1, 2, 3] * 3 + [1], "price": range(10, 110, 10)}
    return tm.Recommender(g.with_attributes("right", pd.DataFrame(stores)))


@pytest.fixture
def model_path(tmp_path):
    return tmp_path / "shop.twomode"


@pytest.fixture
def start_server(model_path):
    """Save a model to `model_path`, serve it, and return a client."""
    with ExitStack() as stack:

        def start_server(recommender, token_file=None):
            recommender.save(model_path)
            return stack.enter_context(run_server(model_path, token_file))

        yield start_server


@pytest.fixture
def client(start_server, recommender):
    return start_server(recommender)
