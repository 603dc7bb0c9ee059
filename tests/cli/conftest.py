"""Fixtures for running the command line in this process."""

from typing import NamedTuple

import pytest

import twomode as tm
from twomode.cli import main


class Result(NamedTuple):
    exit_code: int
    stdout: str
    stderr: str


@pytest.fixture
def run_cli(tmp_path, monkeypatch, capsys):
    """Run a command line in `tmp_path`, which contains the shoppers example as visits.csv.

    `line` is split at whitespace, and each of `arguments` is passed whole.
    """
    monkeypatch.chdir(tmp_path)
    tm.datasets.shoppers().to_pandas().to_csv("visits.csv", index=False)

    def run_cli(line, *arguments):
        with pytest.raises(SystemExit) as exit_info:
            main([*line.split(), *map(str, arguments)])
        return Result(exit_info.value.code, *capsys.readouterr())

    return run_cli
