import logging
import os
import subprocess
import sys

import pytest


@pytest.fixture
def force(configure, caplog):
    """A function that forces one strategy. It returns a function that lists the strategies run since."""
    logger_name = "twomode.engine.strategy"
    caplog.set_level(logging.DEBUG, logger_name)

    def force_strategy(name):
        configure(strategy=name)
        caplog.clear()
        return lambda: [record.args[0] for record in caplog.records if record.name == logger_name]

    return force_strategy


@pytest.fixture(scope="session")
def run_python():
    """A function that runs code in a new interpreter with extra environment variables. It must succeed."""

    def run(code, **variables):
        environment = os.environ | {name: str(value) for name, value in variables.items()}
        result = subprocess.run(
            [sys.executable, "-c", code], capture_output=True, text=True, timeout=600, env=environment
        )
        assert result.returncode == 0, result.stderr
        return result

    return run
