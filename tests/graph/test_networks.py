"""To and from NetworkX and igraph."""

import igraph
import networkx as nx
import pytest

import twomode as tm
from twomode import Bipartite


def get_edges(graph):
    return {(u, v): w for u, v, w in graph.to_pandas().itertuples(index=False)}


@pytest.mark.parametrize("graph_class", [nx.Graph, nx.DiGraph, nx.MultiGraph, nx.MultiDiGraph])
def test_from_networkx_keeps_isolated_nodes(graph_class):
    b = graph_class()
    b.add_nodes_from("xyz", bipartite=1)
    b.add_nodes_from("cab", bipartite=0, team="red")
    b.add_edges_from([("a", "x", {"weight": 2}), ("b", "y"), ("b", "y")])
    for graph in (Bipartite.from_networkx(b), Bipartite.from_networkx(b, "abc")):
        assert get_edges(graph) == {("a", "x"): 2, ("b", "y"): 2 if b.is_multigraph() else 1}
        assert (graph.shape, graph.left.to_records()) == ((3, 3), [{"team": "red"}] * 3)


def test_davis_matches_networkx():
    b = nx.davis_southern_women_graph()
    graph = Bipartite.from_networkx(b)
    expected = nx.bipartite.biadjacency_matrix(b, list(graph.ids("left")), list(graph.ids("right")))
    assert (graph.to_scipy() != expected).nnz == 0
    assert set(map(frozenset, graph.to_networkx().edges)) == set(map(frozenset, b.edges))


@pytest.mark.parametrize(
    ("left", "message"),
    [([0, 1], r"\(0, 1\) joins two left"), (None, "left_nodes="), ([9], "not in the graph")],
)
def test_from_networkx_requires_valid_sides(left, message):
    with pytest.raises(tm.InputError, match=message):
        Bipartite.from_networkx(nx.path_graph(3), left)


def test_an_id_on_both_sides_stays_two_nodes():
    graph = Bipartite.from_edges([(7, 7, 2), (7, 8, 1)], left="user", right="item")
    graph = graph.with_attributes("item", {"name": {8: "Tea"}})
    b = graph.to_networkx()
    assert b.nodes["item", 8] == {"name": "Tea", "bipartite": 1}
    assert b.edges[("user", 7), ("item", 7)] == {"weight": 2}
    restored = Bipartite.from_networkx(b)
    assert (restored.sides, get_edges(restored), restored.right.to_records()) == (
        graph.sides,
        get_edges(graph),
        [{}, {"name": "Tea"}],
    )
    other = graph.to_igraph()
    assert (other.get_edgelist(), other.es["weight"]) == ([(0, 1), (0, 2)], [2, 1])
    assert (other.vs["name"], other.vs["type"], other.vs["name_"][2]) == (
        [7, 7, 8],
        [False, True, True],
        "Tea",
    )


def test_from_igraph_accepts_left_nodes_and_parallel_edges():
    network = igraph.Graph([(0, 1), (1, 0), (2, 1)], directed=True, edge_attrs={"n": [2, 3, None]})
    graph = tm.Bipartite.from_igraph(network, [0, 2], weight="n", left="user")
    assert graph.to_pandas().to_dict("list") == {"user": [0, 2], "right": [1, 1], "weight": [5, 1]}


def test_from_igraph_keeps_homonyms_separate():
    network = igraph.Graph.Bipartite([0, 0, 1], [(0, 2), (1, 2)])
    network.vs["name"] = ["Al", "Al", "Al"]
    with pytest.warns(tm.TwomodeWarning, match="2 repeated names"):
        graph = tm.Bipartite.from_igraph(network)
    assert (list(graph.ids("left")), list(graph.ids("right"))) == (["Al (0)", "Al (1)"], ["Al"])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "attribute `type`"),
        ({"left_nodes": [9]}, "left_nodes holds 9"),
        ({"left_nodes": [0, 1]}, "joins two left nodes"),
        ({"left_nodes": [0], "weight": "n"}, "weight='n'"),
    ],
)
def test_from_igraph_reports_invalid_input(options, message):
    with pytest.raises(tm.InputError, match=message):
        tm.Bipartite.from_igraph(igraph.Graph([(0, 1)]), **options)
