"""`twomode communities`, and the plot options that use communities and rankings."""

import io
from pathlib import Path

import networkx as nx
import pandas as pd
import pytest

import twomode as tm


def test_tables_equal_the_library(run_cli):
    c = tm.detect_communities(tm.read("visits.csv"), n_communities=3)
    for flags, expected in (
        ("", c.get_summary()),
        ("--side customer", c.to_pandas("customer")),
        ("--show profiles -n 2 --name-side customer", c.get_profiles(2, "customer")),
    ):
        result = run_cli(f"communities visits.csv --n-communities 3 {flags}")
        pd.testing.assert_frame_equal(pd.read_csv(io.StringIO(result.stdout)), expected, check_dtype=False)
        assert c.summary in result.stderr


def test_projection_to_a_graph_file(run_cli):
    assert run_cli("communities visits.csv --onto store --top-k 3 -o out.gexf").exit_code == 0
    expected = tm.detect_communities(tm.project(tm.read("visits.csv"), "store", "jaccard", top_k=3))
    assert (
        dict(nx.read_gexf("out.gexf", relabel=True).nodes(data="community"))
        == expected.get_labels().to_dict()
    )


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--measure cosine", "--measure requires --onto"),
        ("--n-communities 50", "--n-communities 50 is too large"),
        ("--show profile", "profiles"),
        ("-n 3", "--show profiles"),
        ("--show summary -o out.gexf", "cannot be combined"),
        ("--side custmer", "customer"),
        ("--name-side custmer", "--name-side"),
        ("-o visits.csv", "input"),
    ],
)
def test_invalid_options(run_cli, flags, message):
    result = run_cli(f"communities visits.csv {flags}")
    assert result.exit_code != 0 and message in result.stderr


def test_plot_by_saved_communities_and_a_ranking(run_cli):
    run_cli("communities visits.csv --side customer -o segments.csv")
    line = "plot visits.csv --left-attributes segments.csv --onto customer --size birank --spanning-tree"
    assert run_cli(f"{line} -o a.svg --color", "community name").exit_code == 0
    assert all(title in Path("a.svg").read_text() for title in ("community name", "birank"))
    assert run_cli("plot visits.csv --order nested -o b.svg").exit_code == 0
    assert "sorted by their number of links" in Path("b.svg").read_text()
