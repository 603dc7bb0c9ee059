"""Fixtures shared by the tests and the examples in docstrings."""

import json
import os
from contextlib import ExitStack
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from twomode.runtime.config import override_config

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=40,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


@pytest.fixture
def configure():
    """A function that sets fields of `twomode.runtime.config.Config` until the end of the test."""
    with ExitStack() as stack:
        yield lambda **fields: stack.enter_context(override_config(**fields))


@pytest.fixture(scope="session")
def data():
    """The directory of public data sets."""
    if not os.environ.get("TWOMODE_DATA"):
        pytest.skip("TWOMODE_DATA does not name the directory of public data sets")
    return Path(os.environ["TWOMODE_DATA"])


@pytest.fixture(scope="session")
def expected():
    """The reference values of the two worked examples."""
    return json.loads((Path(__file__).parent / "tests" / "data" / "expected.json").read_text())
