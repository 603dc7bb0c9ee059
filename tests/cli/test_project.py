"""`twomode project`, and the commands that introduce it."""

import io

import networkx as nx
import pandas as pd
import pytest

import twomode as tm


def test_project_in_a_pipe_equals_the_library_result(run_cli):
    result = run_cli("project example:shoppers --onto store --param a=2 -m", "shared / deg_v ** a")
    expected = tm.project(tm.datasets.shoppers(), "store", "shared / deg_v ** 2").to_pandas()
    pd.testing.assert_frame_equal(pd.read_csv(io.StringIO(result.stdout)), expected)


def test_project_writes_a_symmetrized_network(run_cli):
    run_cli("project example:shoppers --onto customer -m affinity --symmetrize min -o out.graphml")
    network = nx.read_graphml("out.graphml")
    assert not network.is_directed()
    assert round(network["Ava"]["Sophia"]["weight"], 3) == 1.233


def test_unknown_measure_is_reported_before_reading(run_cli):
    result = run_cli("project example:shoppers --onto customer --measure jacard")
    assert result.exit_code == 1
    assert result.stderr.startswith("Error: ") and "'jaccard'" in result.stderr


@pytest.mark.parametrize(
    ("line", "expected"), [("demo", "Nearest: Alex, Sophia"), ("info example:shoppers", "about 45 edges")]
)
def test_demo_and_info_describe_the_example(run_cli, line, expected):
    assert expected in run_cli(line).stdout


def test_online_retail_neighbors_equal_a_naive_jaccard(run_cli, data):
    source = data / "online_retail/transactions.csv.gz"
    run_cli("project --left InvoiceNo --right StockCode --onto StockCode -m jaccard -k 10 -o out.csv", source)
    invoices = pd.read_csv(source, dtype=str).groupby("StockCode")["InvoiceNo"].agg(set)
    edges = pd.read_csv("out.csv", dtype={"source": str, "target": str})
    for code in ("85123A", "10002", "POST"):
        source_invoices = invoices[code]
        expected = sorted(
            (-len(source_invoices & other) / len(source_invoices | other), name)
            for name, other in invoices.drop(code).items()
        )
        rows = edges[edges["source"] == code]
        assert list(zip(-rows["weight"], rows["target"], strict=True)) == expected[:10]


def test_one_edge_is_reported_in_the_singular(run_cli, tmp_path):
    (tmp_path / "pair.csv").write_text("user,item\na,x\nb,x\n")
    assert "about 1 edge," in run_cli("info pair.csv").stdout
    assert "2 nodes and 1 edge to" in run_cli("project pair.csv --onto user -o out.graphml").stderr
