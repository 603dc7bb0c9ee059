"""The commands of the width benchmark, each from file to file in a process of its own."""

import re
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.width import command_baselines
from benchmarks.width.baselines import is_same_table
from benchmarks.width.case import TINY, USUAL, Case

AS_COMMAND = "import runpy; runpy.run_module('twomode', run_name='__main__')"
# VmHWM starts afresh at exec, while ru_maxrss inherits the parent's size.
SAVE_PEAK = (
    "import atexit; atexit.register(lambda: open('status', 'w').write(open('/proc/self/status').read()))"
)
AS_SCRIPT = (
    f"import sys; sys.path.append({str(Path(__file__).parents[2])!r}); "
    "from benchmarks.width import command_baselines; "
    "getattr(command_baselines, sys.argv[1])(*sys.argv[2:])"
)


@dataclass(frozen=True)
class Process:
    """The result of a subprocess that ran in `directory`."""

    directory: Path
    status: str
    stdout: str

    @classmethod
    def run(cls, code, argv, directory):
        program = [sys.executable, "-c", f"{SAVE_PEAK}\n{code}", *argv]
        process = subprocess.run(program, cwd=directory, capture_output=True, text=True, check=False)
        assert not process.returncode, process.stderr
        return cls(directory, (directory / "status").read_text(), process.stdout)


def make_command_case(name, arguments="", results_match=None, **limits):
    """Return a case that runs the command `name`, and its baseline script if there is `results_match`.

    The fields of `arguments` name inputs.
    """

    def run_command(directory, *values):
        argv = arguments.format_map(dict(zip(fields, values, strict=True))).split()
        return Process.run(AS_COMMAND, [name, *argv], directory)

    def run_script(directory, *values):
        return Process.run(AS_SCRIPT, [f"run_{name}", *values], directory)

    fields = re.findall(r"\{(\w+)", arguments)
    peer = ("a script", run_script, results_match) if results_match else ()
    return Case(
        f"`twomode {name}`",
        run_command,
        *peer,
        input_names=["directory", *fields],
        runs_in_subprocess=True,
        **limits,
    )


def make_sum_comparison(column, **tolerance):
    def results_match(actual, _):
        sums = (pd.read_csv(actual.directory / name)[column].sum() for name in ("out.csv", "peer.csv"))
        return np.isclose(*sums, **tolerance)

    return results_match


def has_same_degrees(actual, expected):
    table = [line.replace(",", "").split()[1:] for line in actual.stdout.splitlines()[3:5]]
    return all(" ".join(row) in expected.stdout for row in table)


def has_comparable_auc(actual, _):
    """The AUC of user pairs with a common item against random pairs must be within 0.05 of the script's."""
    edges = command_baselines.read_edges(actual.directory / "edges.csv").sort_values("item")[:20_000]
    pairs = edges.assign(other=edges.groupby("item")["user"].shift()).dropna()

    def compute_auc(name):
        vectors = pd.read_parquet(actual.directory / name).set_index("user")
        u, v = (vectors.loc[pairs[end]].to_numpy() for end in ("user", "other"))
        return ((u * (v - np.random.default_rng(0).permutation(v))).sum(1) > 0).mean()

    return compute_auc("out.parquet") > max(compute_auc("peer.parquet") - 0.05, 0.5)


def has_same_image_size(actual, _):
    """Compare the dimensions of the PNG files. The `plot.network` case compares the nodes."""
    return len({(actual.directory / name).read_bytes()[:24] for name in ("out.png", "peer.png")}) == 1


def has_same_parquet_edges(actual, _):
    return is_same_table(
        *(pd.read_parquet(actual.directory / name) for name in ("out.parquet", "peer.parquet"))
    )


TITLE = "Commands"
CASES = [
    make_command_case("--help", max_size=TINY),
    make_command_case("measures", max_size=TINY),
    make_command_case("demo", max_size=TINY),
    make_command_case("info", "{edges_csv}", has_same_degrees),
    make_command_case(
        "project",
        "{edges_csv} --onto user -m cosine --top-k 10 -o out.csv",
        make_sum_comparison("weight"),
        peer_max_size=USUAL,
    ),
    make_command_case(
        "similar", "{edges_csv} --onto user --node {user} -m cosine -o out.csv", make_sum_comparison("cosine")
    ),
    make_command_case(
        "explain",
        "{edges_csv} --onto user --pair {user} {other_user} -o out.csv",
        make_sum_comparison("deg_z"),
    ),
    make_command_case(
        "recommend", "{edges_csv} -o out.csv", make_sum_comparison("score", rtol=0.01), size_divisor=10
    ),
    # The two random splits differ, and the tiny one tests under 100 users.
    make_command_case(
        "evaluate",
        "{edges_csv} -m cosine -o out.csv",
        make_sum_comparison("recall", rtol=0.25),
        size_divisor=10,
    ),
    make_command_case(
        "backbone",
        "{edges_csv} --onto user --model hypergeometric --alpha 0.001 --correction none -o out.csv",
        make_sum_comparison("p_value"),
        size_divisor=10,
    ),
    make_command_case(
        "embed",
        "{edges_csv} --onto user --method spectral -o out.parquet",
        has_comparable_auc,
        size_divisor=10,
    ),
    make_command_case("plot", "{edges_csv} --onto user -o out.png", has_same_image_size, size_divisor=4),
    make_command_case("report", "{edges_csv} -o out.html", size_divisor=40),
    make_command_case("compile", max_size=TINY),
    make_command_case(
        "convert", "{edges_csv} --weight stars -o out.parquet", has_same_parquet_edges, size_divisor=4
    ),
    make_command_case(
        "rank",
        "{edges_csv} --side user --method pagerank -o out.csv",
        make_sum_comparison("pagerank"),
        size_divisor=4,
    ),
    make_command_case(
        "rules", "{baskets_csv} --min-support 0.005 -o out.csv", make_sum_comparison("lift"), size_divisor=4
    ),
    make_command_case("communities", "{edges_csv} -o out.csv", size_divisor=10),
    make_command_case("stats", "{edges_csv} -o out.csv", size_divisor=40),
    make_command_case("audience", "{edges_csv} --seeds {user} -o out.csv", size_divisor=4),
    make_command_case("update", "{updated_model} {new_rows_csv} --on-repeat add", size_divisor=10),
]
