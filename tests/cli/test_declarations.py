"""Command discovery, help, and the flags that library errors show."""

import subprocess
import sys
import textwrap

import click
import pytest

from twomode.cli import commands, group
from twomode.cli.click_classes import Command
from twomode.runtime import format_option

CONTEXT = click.Context(group)


@pytest.mark.parametrize("name", group.list_commands(CONTEXT))
def test_every_command_uses_the_shared_class_and_documents_its_options(name):
    command = group.get_command(CONTEXT, name)
    assert isinstance(command, Command) and command.help
    assert all(parameter.help for parameter in command.params)


def test_documented_example_becomes_a_command_without_registration(run_cli, tmp_path, monkeypatch):
    example = commands.__doc__.split("::\n")[1].split("\n`--help`")[0]
    (tmp_path / "list_degrees.py").write_text(
        textwrap.dedent(example).replace("def degrees", "def list_degrees")
    )
    monkeypatch.setattr(commands, "__path__", [*commands.__path__, str(tmp_path)])
    monkeypatch.setattr(group, "commands", {})
    assert "list-degrees" in run_cli("--help").stdout
    degrees = [
        int(row.split(",")[1]) for row in run_cli("list-degrees visits.csv --descending").stdout.split()[1:]
    ]
    assert len(degrees) == 10 and degrees == sorted(degrees, reverse=True)


def test_unknown_command_gets_a_suggestion(run_cli):
    result = run_cli("projcet")
    assert result.exit_code == 2 and "Did you mean 'project'" in result.stderr


def test_help_has_sections(run_cli):
    lines = run_cli("recommend --help").stdout.splitlines()
    headings = [line.split()[0].strip(":,") for line in lines if line.endswith(":") and line[0] != " "]
    assert headings == ["Positional", "Options", "Model", "Input", "Node", "Steps"]


def test_help_imports_nothing_heavy():
    command = [sys.executable, "-X", "importtime", "-m", "twomode", "--help"]
    result = subprocess.run(command, capture_output=True, text=True, check=True)
    imported = {line.split("|")[-1].strip() for line in result.stderr.splitlines()}
    assert "click" in imported
    assert not imported & {"numpy", "pandas", "pyarrow", "scipy", "numba", "networkx", "matplotlib", "rich"}


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("project visits.csv --onto left -k 0", "--top-k must be"),
        ("project visits.csv --onto left --min-weight nan", "--min-weight must be"),
        ("project visits.csv --onto left --symmetrize both", "--symmetrize must be"),
        ("project visits.csv --onto left --reweight tf", "--reweight must be"),
        ("project visits.csv --onto custmer", "--onto custmer is not a side"),
        ("project visits.csv --onto left --min-degree stor=2", "--min-degree stor is not a side"),
        ("embed visits.csv --onto left --node Ava --among stor", "--among stor is not a side"),
        ("backbone visits.csv --onto left -n 0", "-n must be"),
    ],
)
def test_library_errors_name_flags(run_cli, line, message):
    assert f"Error: {message}" in run_cli(line).stderr
    assert format_option("top_k") == "top_k"


@pytest.mark.parametrize(
    ("name", "keyword", "expected"),
    [
        ("project", ("params",), "--param"),
        ("project", ("nodes",), "--node"),
        ("project", ("weight", False), "--no-weight"),
        ("project", ("header", False), "--no-header"),
        ("project", ("layout", "matrix"), "--layout matrix"),
        ("recommend", ("exclude_seen", False), "--include-seen"),
        ("evaluate", ("method",), "--method"),
        ("plot", ("model", "fdsm"), "--backbone fdsm"),
    ],
)
def test_keywords_map_to_flags(monkeypatch, name, keyword, expected):
    command, formatted = group.get_command(CONTEXT, name), []
    monkeypatch.setattr(command, "callback", lambda: formatted.append(format_option(*keyword)))
    command.invoke(click.Context(command))
    assert formatted == [expected]
