"""What every command shares: input options, output, messages and exit codes."""

import io
import shlex
import subprocess
import sys

import click
import pandas as pd
import pytest

import twomode as tm
from twomode.cli import group, options
from twomode.cli.click_classes import Command
from twomode.cli.input_options import add_input_options
from twomode.cli.output import emit_table

SALES = "customer,item,name,n\nAva,P1,[red]Tea,2\nAva,P2,Jam\x1b[2J,1\nBo,P1,[red]Tea,3\nBo,P1,[red]Tea,-3\n"


@click.command(cls=Command)
@options.add_params()
@options.add_output()
@add_input_options()
def edges(source, params, output):
    """List the edges."""
    source.check_output(output)
    graph = source.load_graph()
    emit_table(graph.to_pandas(), output, nodes={graph.right.name: graph.right})


@pytest.fixture
def run_edges(run_cli, monkeypatch, tmp_path):
    """Run the command above beside sales.csv."""
    monkeypatch.setitem(group.commands, "edges", edges)
    (tmp_path / "sales.csv").write_text(SALES)
    return lambda line: run_cli(f"edges {line}")


@pytest.mark.parametrize(
    ("line", "rows"),
    [
        ("", "Ava,P1,1.0 Ava,P2,1.0 Bo,P1,2.0"),
        ("--weight n", "Ava,P1,2.0 Ava,P2,1.0"),
        ("--weight 4 --drop-negative", "Ava,P1,2.0 Ava,P2,1.0 Bo,P1,3.0"),
        ("--weight n --min-edge-weight 1 --reweight binary", "Ava,P1,1.0 Ava,P2,1.0"),
        ("--min-degree item=2", "Ava,P1,1.0 Bo,P1,2.0"),
        ("--max-degree left=1 --duplicates max", "Bo,P1,1.0"),
        ("--missing Ava -o -", "Bo,P1,2.0"),
    ],
)
def test_pipe_receives_csv(run_edges, line, rows):
    exit_code, stdout, stderr = run_edges(f"sales.csv {line}")
    assert (exit_code, stdout.split()) == (0, ["customer,item,weight", *rows.split()])
    assert stderr.startswith("Read 4 rows: ")


def test_standard_input_is_read_and_warnings_are_printed(run_edges, monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(b"user;item\nNA;x\n")))
    exit_code, stdout, stderr = run_edges("-")
    assert (exit_code, stdout) == (0, "user,item,weight\nNA,x,1.0\n")
    assert stderr.startswith("Note: Kept 'NA' as an id, in 1 row.")


def test_terminal_receives_a_table_with_attributes(run_edges, monkeypatch):
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    lines = [line.split() for line in run_edges("sales.csv --right-attributes name")[1].splitlines()]
    assert lines[0] == ["customer", "item", "name", "weight"]
    assert lines[2:4] == [["Ava", "P1", "[red]Tea", "1"], ["Ava", "P2", r"Jam\x1b[2J", "1"]]


def test_terminal_shows_only_the_first_rows_of_a_stream(run_cli, monkeypatch, tmp_path):
    (tmp_path / "star.csv").write_text("user,item\n" + "".join(f"u{index},x\n" for index in range(30)))
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    result = run_cli("project star.csv --onto user")
    assert sum(line.lstrip().startswith("u") for line in result.stdout.splitlines()) == 200
    assert "These are the first 200 rows" in result.stderr and "-n 20" in result.stderr


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("absent.csv", "no file absent.csv"),
        ("sales.csv --missing not known", "no file known. If it belongs to an option, quote"),
        ("sales.csv --left-attributes sale.csv", "no file sale.csv. Did you mean 'sales.csv'"),
        ("sales.csv --left who", "'customer', 'item'"),
        ("s*.csv -o ./sales.csv", "is an input"),
        ("sales.csv -o nowhere/out.csv", "no directory"),
        ("sales.csv -o out.doc", ".parquet"),
        ("sales.csv --param alpha", "NAME=NUMBER"),
        ("sales.csv --min-degree 2", "a side and an integer"),
        ("sales.csv --reweight tfdif", "Did you mean 'tfidf'"),
    ],
)
def test_invalid_arguments_are_reported_before_reading(run_edges, tmp_path, line, message):
    exit_code, stdout, stderr = run_edges(line)
    assert (exit_code, stdout, (tmp_path / "sales.csv").read_text()) == (1, "", SALES)
    assert stderr.startswith("Error: ")
    assert message in stderr


@pytest.mark.skipif(sys.platform != "linux", reason="needs /dev/full")
def test_full_disk_is_reported(run_edges):
    exit_code, _, stderr = run_edges("sales.csv -o /dev/full")
    assert exit_code == 1
    assert "No space left" in stderr


def test_measures_equals_the_library_table_without_importing_pandas():
    command = [sys.executable, "-X", "importtime", "-m", "twomode", "measures"]
    result = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "pandas" not in result.stderr.split()
    listed = pd.read_csv(io.StringIO(result.stdout), keep_default_na=False)
    pd.testing.assert_frame_equal(listed, tm.measures())


@pytest.mark.parametrize("line", ["--left item --left name", "-o a.csv --output=b.csv"])
def test_repeated_single_value_option_is_a_usage_error(run_edges, line):
    exit_code, stdout, stderr = run_edges(f"sales.csv {line}")
    assert (exit_code, stdout) == (2, "")
    assert "is given 2 times, but `twomode edges` takes only one" in stderr


def test_advice_on_missing_value_markers_is_shell_quoted(run_edges, tmp_path):
    (tmp_path / "odd.csv").write_text("user,item\na,x\nb,#N/A\nc,#REF!\n")
    advice = run_edges("odd.csv").stderr.splitlines()[0].split(" pass ")[1].removesuffix(".")
    arguments = " ".join(shlex.split(advice, comments=True))
    assert run_edges(f"odd.csv {arguments}").stdout == "user,item,weight\na,x,1.0\n"
