"""`twomode rank` and `twomode stats`."""

import io
from pathlib import Path

import pandas as pd
import pytest

import twomode as tm


def test_rank_lists_the_highest_scores(run_cli):
    result = run_cli("rank visits.csv --side store --method pagerank --seeds Ava -n 3")
    expected = tm.rank_nodes(tm.read("visits.csv"), "store", "pagerank", seeds=["Ava"]).head(3)
    pd.testing.assert_series_equal(pd.read_csv(io.StringIO(result.stdout), index_col=0)["pagerank"], expected)


def test_rank_resolves_numeric_seeds_on_the_given_side(run_cli):
    Path("edges.csv").write_text("user,item\n1,2\n2,1\n")
    result = run_cli("rank edges.csv --side item --seeds 1 --seed-side user -n 1")
    assert result.stdout.splitlines()[1].startswith("2,")


def test_stats_writes_the_null_table(run_cli):
    run_cli("stats visits.csv --names nodf,butterflies --null-model curveball --n-samples 9 -o table.csv")
    expected = tm.compute_statistics(tm.read("visits.csv"), ["nodf", "butterflies"], "curveball", 9)
    pd.testing.assert_frame_equal(pd.read_csv("table.csv", index_col=0), expected, check_dtype=False)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("rank visits.csv --side store --method degree --damping 0.5", "--damping applies to"),
        ("rank visits.csv --side store --seeds Avaa", "Did you mean 'Ava'"),
        ("stats visits.csv --names nodff", "--names must be one of"),
    ],
)
def test_errors_name_the_flag(run_cli, line, message):
    result = run_cli(line)
    assert result.exit_code
    assert message in result.stderr
