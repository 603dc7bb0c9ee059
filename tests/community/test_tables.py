"""Summaries, profiles and files, against values computed by hand."""

import networkx as nx
import pandas as pd
import pytest

import twomode as tm

BASKETS = {1: "tea cup pot", 2: "tea cup pot", 3: "tea cup bag", 4: "bag tag", 5: "bag tag"}


@pytest.fixture
def g():
    edges = [(customer, item) for customer, items in BASKETS.items() for item in items.split()]
    return tm.Bipartite.from_edges(edges, left="customer", right="item")


def test_summary(g):
    assert tm.detect_communities(g).get_summary().to_dict("list") == {
        "community": [0, 1],
        "size": [6, 4],
        "customer count": [3, 2],
        "item count": [3, 2],
        "share": pytest.approx([17 / 26, 9 / 26]),
        "name": ["cup, tea, pot", "tag, bag"],
    }


def test_profiles(g):
    profiles = tm.detect_communities(g).get_profiles(n=2)
    assert profiles["item"].tolist() == ["cup", "tea", "tag", "bag"]
    assert profiles["count"].tolist() == [3, 3, 2, 2]
    assert profiles["reach"].tolist() == [1, 1, 1, 1]
    assert profiles["lift"].tolist() == pytest.approx([5 / 3, 5 / 3, 5 / 2, 5 / 3])


def test_names_come_from_the_readable_side(g):
    assert tm.detect_communities(g.swap_sides()).get_summary()["name"][1] == "tag, bag"
    assert tm.detect_communities(g).to_pandas("item", name_side="customer")["community name"][0] == "4, 5"


def test_projection_tables(g):
    c = tm.detect_communities(tm.project(g, "item", "jaccard"))
    assert c.get_summary()["share"].sum() == pytest.approx(1)
    profiles = c.get_profiles()
    assert profiles["community"].tolist() == c.get_labels()[profiles["item"]].tolist()


def test_table_round_trip(g, tmp_path):
    c = tm.detect_communities(g)
    c.write(tmp_path / "customers.csv", "customer")
    c.write(tmp_path / "all.parquet")
    table = pd.read_csv(tmp_path / "customers.csv", index_col="customer")
    assert table["community"].to_dict() == {1: 0, 2: 0, 3: 0, 4: 1, 5: 1}
    assert pd.read_parquet(tmp_path / "all.parquet")["side"].value_counts().to_dict() == {
        "customer": 5,
        "item": 5,
    }


@pytest.mark.parametrize("is_projected", [False, True])
@pytest.mark.parametrize(("suffix", "read"), [("graphml", nx.read_graphml), ("gexf", nx.read_gexf)])
def test_graph_files_keep_an_input_attribute(g, tmp_path, suffix, read, is_projected):
    g = g.with_attributes("item", pd.DataFrame({"item": ["tag"], "community": ["old"]}))
    c = tm.detect_communities(tm.project(g, "item", "jaccard") if is_projected else g)
    c.write(tmp_path / f"out.{suffix}")
    nodes = read(tmp_path / f"out.{suffix}").nodes.values()
    (tag,) = [node for node in nodes if node.get("input community") == "old"]
    assert (tag["community"], tag["community name"]) == (1, "tag, bag")


def test_write_refuses_the_input_file(g, tmp_path):
    g.write(tmp_path / "edges.csv")
    with pytest.raises(tm.InputError):
        tm.detect_communities(tm.read(tmp_path / "edges.csv")).write(tmp_path / "edges.csv")
    assert tm.read(tmp_path / "edges.csv").n_edges == 13


def test_side_errors(g):
    c = tm.detect_communities(g)
    with pytest.raises(tm.InputError, match="two sides"):
        c.get_labels()
    with pytest.raises(tm.InputError, match="customer"):
        c.get_profiles(side="custmer")


def test_online_retail_names(data):
    path = data / "online_retail/transactions.csv.gz"
    g = tm.read(path, left="CustomerID", right="StockCode", right_attributes="Description")
    names = tm.detect_communities(g, n_communities=8).get_summary()["name"]
    assert names.str.count("REGENCY").max() >= 2 and names.str.count("JUMBO BAG").max() >= 2
