"""Run every example in the README and the manual. A page's blocks share a namespace and a directory."""

import doctest
import os
import re
import shutil
import subprocess
import sys
from functools import cache
from importlib.resources import files
from pathlib import Path

import pytest

from twomode.cli import main

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
FLAGS = doctest.NORMALIZE_WHITESPACE | doctest.ELLIPSIS


def needs_extras(page):
    return page.read_text().startswith("<!-- extras -->")


def make_page_case(page):
    marks = [pytest.mark.extras] if needs_extras(page) else []
    return pytest.param(page, id=page.name, marks=marks)


def find_blocks(page):
    return re.findall(r"^```(\w*)\n(.*?)^```", page.read_text(), re.DOTALL | re.MULTILINE)


def find_commands(block):
    return [line for line in block.replace("\\\n", " ").splitlines() if line.startswith("twomode")]


@cache
def find_first_examples():
    """Return the manual's first example of each subcommand."""
    pages = sorted(PAGES, key=needs_extras)
    blocks = [block for page in pages for language, block in find_blocks(page) if language == "sh"]
    lines = [line for block in blocks for line in find_commands(block)]
    return set({line.split()[1]: line for line in reversed(lines)}.values())


def run_command(line):
    """Run a command line. Starting the executable is slow, so that is checked once for each subcommand."""
    if line in find_first_examples():
        path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
        subprocess.run(line, shell=True, check=True, env=os.environ | {"PATH": path})
        return
    arguments = subprocess.check_output(
        f'twomode() {{ printf "%s\\0" "$@"; }}; {line}', shell=True, text=True
    )
    with pytest.raises(SystemExit) as exit_info:
        main(arguments.split("\0")[:-1])
    assert exit_info.value.code == 0, line


def run_page(page):
    names = {"__name__": "__main__"}
    for language, block in find_blocks(page):
        if language == "sh":
            for line in find_commands(block):
                run_command(line)
        elif language in ("python", "pycon") and ">>>" in block:
            example = doctest.DocTestParser().get_doctest(block, names, page.name, str(page), 0)
            assert not doctest.DocTestRunner(optionflags=FLAGS).run(example, clear_globs=False).failed
            names.update(example.globs)
        elif language == "python":
            exec(compile(block, page.name, "exec"), names)


@pytest.mark.parametrize("page", [make_page_case(page) for page in PAGES if find_blocks(page)])
def test_examples_run(page, tmp_path):
    shutil.copy(files("twomode.datasets") / "shoppers.csv", tmp_path / "visits.csv")
    # A process of its own, as a reader's would be: Spark, for one, keeps the directory that it started in.
    result = subprocess.run(
        [sys.executable, "-P", __file__, page], cwd=tmp_path, capture_output=True, text=True
    )
    assert result.returncode == 0, result.stdout + result.stderr


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_resolve(page):
    targets = re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text())
    assert [target for target in targets if not (page.parent / target).exists()] == []


if __name__ == "__main__":
    run_page(Path(sys.argv[1]))
