"""The backend's metrics equal NetworkX's."""

import networkx as nx
import pytest
from networkx import bipartite


def build_graph(seed):
    """A weighted graph with isolated nodes and several components. Nodes 0 to 11 are one side."""
    graph = bipartite.random_graph(12, 9, 0.1 + 0.05 * seed, seed=seed)
    nx.set_edge_attributes(graph, {(u, v): 1 + u * v % 4 for u, v in graph.edges}, "weight")
    return graph


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("latapy_clustering", {}),
        ("latapy_clustering", {"mode": "min", "nodes": [3, 15, 1]}),
        ("average_clustering", {"mode": "max", "nodes": range(12)}),
        ("butterflies", {}),
        ("butterflies", {"nodes": [2, "unknown"]}),
        ("robins_alexander_clustering", {}),
        ("birank", {"nodes": range(12)}),
        ("birank", {"nodes": range(12), "top_personalization": {0: 2, 5: 1}, "weight": None}),
        ("birank", {"nodes": range(12), "bottom_personalization": {13: 1}, "alpha": 0.5, "beta": 0.9}),
    ],
)
def test_metric_matches_networkx(name, options, seed):
    function, graph = getattr(bipartite, name), build_graph(seed)
    if name == "birank":
        options = options | {"tol": 1e-12, "max_iter": 10_000}
    expected = function(graph, backend="networkx", **options)
    assert function(graph, backend="twomode", **options) == pytest.approx(expected, abs=1e-8)


@pytest.mark.parametrize("function", [bipartite.butterflies, bipartite.robins_alexander_clustering])
@pytest.mark.parametrize("graph", [nx.complete_graph(5), nx.Graph(), nx.empty_graph(3)])
def test_empty_and_non_bipartite_graphs_match_networkx(function, graph):
    assert function(graph, backend="twomode") == function(graph, backend="networkx")


def test_priority_falls_back_for_multigraphs():
    graph = nx.complete_bipartite_graph(15, 15)
    with nx.config.backend_priority(algos=["twomode"]):
        assert (
            bipartite.average_clustering(G=graph) == bipartite.average_clustering(nx.MultiGraph(graph)) == 1
        )
    with pytest.raises(NotImplementedError):
        bipartite.average_clustering(nx.MultiGraph(graph), backend="twomode")
