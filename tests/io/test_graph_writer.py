"""What twomode writes, it and other programs read back."""

import random

import igraph
import networkx as nx
import numpy as np
import pandas as pd
import pytest
import scipy.io

import twomode as tm
from twomode.graph import get_side

IDS = [
    "007",
    "7",
    "7.0",
    "n0",
    "a b",
    'The "A" 1',
    '12"',
    "&#34;",
    "<R&D>",
    "é\\n",
    "x\ny",
    "%p",
    "*q",
    "=1+1",
]
ATTRIBUTE_NAMES = ["id", "id_", "label", "name", "type", "bipartite", "weight", "start", "R&D"]
ATTRIBUTE_VALUES = [[1, 2**60 + 1], [0.1, -2.5], ["x", '<"y">'], [True, False]]


def build_random_graph(seed, with_attributes=False):
    rng = random.Random(seed)
    ids = [rng.sample(rng.choice([IDS, IDS, range(-2, 12)]), rng.randint(2, 8)) for _ in range(2)]
    cells = np.array([[rng.choice([0, 0, 1, 1 / 3, -2, 1e-300, 1e22]) for _ in ids[1]] for _ in ids[0]])
    cells[0], cells[1, 0] = 0, 2
    left, right = rng.sample(["user", "left", "right", 'a "b" <é>', "x:y"], 2)
    graph = tm.Bipartite.from_matrix(cells, *ids, left=left, right=right)
    for side in graph.sides if with_attributes else ():
        table = pd.DataFrame(index=graph.ids(side)[1:])
        for name in rng.sample(ATTRIBUTE_NAMES, 4):
            table[name] = rng.choices(rng.choice(ATTRIBUTE_VALUES), k=len(table))
        graph = graph.with_attributes(side, table.rename_axis("key").reset_index(), "key")
    return graph


def assert_same_graph(actual, expected):
    assert actual.sides == expected.sides
    for side in expected.sides:
        assert actual.ids(side).tolist() == expected.ids(side).tolist()
        assert get_side(actual, side).nodes.to_records() == get_side(expected, side).nodes.to_records()
    assert actual.to_scipy().toarray().tolist() == expected.to_scipy().toarray().tolist()


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("suffix", ["graphml", "gexf", "net", "mtx"])
def test_graph_files_round_trip(tmp_path, suffix):
    for seed in range(12):
        graph = build_random_graph(seed, with_attributes=suffix in ("graphml", "gexf"))
        graph.write(tmp_path / f"g.{suffix}")
        assert_same_graph(tm.read(tmp_path / f"g.{suffix}"), graph)


def test_igraph_round_trip():
    for seed in range(12):
        graph = build_random_graph(seed, with_attributes=True)
        assert_same_graph(tm.Bipartite.from_igraph(graph.to_igraph()), graph)


@pytest.mark.parametrize("suffix", ["graphml", "gexf", "net", "mtx"])
def test_graph_without_edges_round_trips(tmp_path, suffix):
    graph = tm.Bipartite.from_matrix(np.zeros((2, 1)))
    graph.write(tmp_path / f"g.{suffix}")
    assert_same_graph(tm.read(tmp_path / f"g.{suffix}"), graph)


@pytest.mark.parametrize("suffix", ["csv", "tsv.gz", "jsonl", "parquet", "xlsx"])
def test_tables_round_trip(tmp_path, get_edge_weights, suffix):
    for seed in range(6):
        graph = build_random_graph(seed)
        with pytest.warns(tm.TwomodeWarning, match="isolated node"):
            graph.write(tmp_path / f"g.{suffix}")
        actual, convert = tm.read(tmp_path / f"g.{suffix}"), str if "sv" in suffix else lambda node: node
        assert actual.sides == graph.sides
        assert get_edge_weights(actual) == {
            (convert(u), convert(v)): weight for (u, v), weight in get_edge_weights(graph).items()
        }


def test_table_holds_attributes_as_columns(tmp_path):
    graph = tm.Bipartite.from_edges([("Ann", "P1", 2)], left="user", right="item")
    graph = graph.with_attributes("item", {"name": {"P1": "Tea"}, "Weight": {"P1": 250}})
    graph.write(tmp_path / "g.parquet")
    actual = tm.read(tmp_path / "g.parquet", right_attributes=["name", "item Weight"])
    assert (actual.biadjacency.values.tolist(), actual.right.to_records()) == (
        [2],
        [{"name": "Tea", "item Weight": 250}],
    )
    with pytest.raises(tm.InputError, match="is an input"):
        actual.write(tmp_path / "g.parquet")
    with pytest.warns(tm.TwomodeWarning, match="attributes 'name', 'Weight'"):
        graph.write(tmp_path / "g.net")


def test_other_programs_read_the_files(tmp_path):
    graph = tm.Bipartite.from_edges([(1, 1, 2.5), (2, 1, 1)], left="user", right="item")
    for suffix in ("graphml", "gexf", "net", "mtx"):
        graph.write(tmp_path / f"g.{suffix}")
    for network in (nx.read_graphml(tmp_path / "g.graphml"), nx.read_gexf(tmp_path / "g.gexf")):
        assert dict(network.nodes(data="bipartite")) == {"user:1": 0, "user:2": 0, "item:1": 1}
        assert network.edges["user:1", "item:1"]["weight"] == 2.5
    network = igraph.Graph.Read_Pajek(str(tmp_path / "g.net"))
    assert (network.vs["type"], network.es["weight"]) == ([False, False, True], [2.5, 1])
    assert scipy.io.mmread(tmp_path / "g.mtx", spmatrix=False).toarray().tolist() == [[2.5], [1]]


@pytest.mark.parametrize("suffix", ["graphml", "gexf"])
@pytest.mark.filterwarnings("ignore:.*both id columns")
@pytest.mark.parametrize("top_k", [None, 1])
def test_projection_reads_back_as_source_by_target(tmp_path, get_edge_weights, suffix, top_k):
    graph = tm.datasets.shoppers().with_attributes("customer", {"id": {"Ava": 7}, "label": {"Ava": "A"}})
    projection = tm.project(graph, "customer", "jaccard", top_k=top_k)
    projection.write(tmp_path / f"p.{suffix}")
    actual = tm.read(tmp_path / f"p.{suffix}")
    assert (actual.sides, actual.left.to_records()) == (("source", "target"), graph.left.to_records())
    assert get_edge_weights(actual) == get_edge_weights(tm.read(projection.to_pandas()))


def test_igraph_keeps_ids_beside_an_attribute_named_id(tmp_path):
    graph = tm.Bipartite.from_edges([("Ann", "x"), ("Bo", "x")])
    graph = graph.with_attributes("left", {"id": {"Ann": 7}, "id_": {"Ann": 8}})
    tm.project(graph, "left").write(tmp_path / "p.graphml")
    network = igraph.Graph.Read_GraphML(str(tmp_path / "p.graphml"))
    assert (network.vs["id"], network.vs[0]["id_"], network.vs[0]["id__"]) == (["Ann", "Bo"], 8, 7)


def test_communities_of_a_signed_backbone_follow_the_positive_edges(tmp_path):
    # Both groups share many neighbors, so the negative edges have large counts.
    cells = np.hstack([np.kron(np.eye(2), np.ones((4, 30))), np.ones((8, 20))])
    backbone = tm.backbone(tm.Bipartite.from_matrix(cells), "left", model="hypergeometric", signed=True)
    backbone.write(tmp_path / "b.gexf")
    backbone.write(tmp_path / "b.graphml")
    networks = nx.read_gexf(tmp_path / "b.gexf", int), nx.read_graphml(tmp_path / "b.graphml", int)
    for network in (*networks, backbone.to_networkx(), backbone.to_igraph().to_networkx()):
        values = {(data["sign"], data["weight"], data["value"]) for *_, data in network.edges(data=True)}
        assert values == {(1, 50, 50), (-1, 0, 20)}
        communities = nx.community.louvain_communities(network, seed=0)
        assert sorted(map(sorted, communities)) == [[0, 1, 2, 3], [4, 5, 6, 7]]
    assert set(backbone.to_pandas()["weight"]) == {20, 50}
