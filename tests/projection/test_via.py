"""Each edge's shared neighbors."""

import networkx as nx
import numpy as np
import pandas as pd
import pytest

import twomode as tm
from twomode.engine import intersection

OPTIONS = [
    {},
    {"self_loops": True},
    {"measure": "affinity", "min_shared": 2},
    {"measure": "jaccard", "top_k": 2},
    {"nodes": [3, 20]},
    {"min_shared": 99},
    {"measure": lambda pair: pair.deg_v, "top_k": 3},
]


@pytest.mark.parametrize("merge_cost", [1e-9, 4, 1e9], ids=["follow", "either", "merge"])
@pytest.mark.parametrize("options", OPTIONS)
def test_via_is_the_intersection(options, merge_cost, monkeypatch):
    monkeypatch.setattr(intersection, "_MERGE_STEPS_PER_PATH", merge_cost)
    monkeypatch.setattr(intersection, "_BLOCK_COST", 50)
    rng = np.random.default_rng(1)
    cells = rng.random((30, 20)) < rng.random((30, 1)) * 0.5
    g = tm.Bipartite.from_matrix(cells * rng.integers(1, 5, cells.shape))
    p = tm.project(g, "left", via=True, **options)
    for table in (p.to_pandas(), p.symmetrize().to_pandas(), p.neighbors(3).assign(source=3)):
        for edge in table.itertuples():
            assert edge.via == np.flatnonzero(cells[edge.source] & cells[edge.target]).tolist()
    streamed = tm.project_batches(g, "left", via=True, **options).read_all()
    assert streamed.equals(p.to_arrow())
    assert streamed.to_pydict() == p.to_pandas().to_dict("list")
    assert streamed.drop_columns("via").equals(tm.project(g, "left", **options).to_arrow())


def test_the_shoppers_multigraph(expected):
    g = tm.datasets.shoppers()
    graph = tm.project(g, "customer", "jaccard", via=True).to_networkx()
    visits = nx.from_pandas_edgelist(g.to_pandas(), "customer", "store")
    reference_result = nx.bipartite.projected_graph(visits, list(g.ids("customer")), multigraph=True)
    assert type(graph) is nx.MultiGraph
    assert graph.number_of_edges() == expected["shoppers"]["customer_multigraph_edges"]
    assert nx.utils.edges_equal(graph.edges(keys=True), reference_result.edges(keys=True))
    graph["Ava"]["Sophia"]["Clothing"]["weight"] = 0
    assert [edge["weight"] for edge in graph["Sophia"]["Ava"].values()] == [0.75, 0, 0.75]


def test_a_directed_multigraph():
    graph = tm.project(tm.datasets.shoppers(), "customer", "affinity", via=True).to_networkx()
    assert (type(graph), graph.number_of_edges(), len(graph.in_edges)) == (nx.MultiDiGraph, 160, 160)


def test_a_multigraph_needs_via():
    with pytest.raises(tm.InputError, match="via=True"):
        tm.project(tm.datasets.toy(), "left").to_networkx(multigraph=True)


def test_via_is_written_as_a_list(tmp_path):
    g = tm.Bipartite.from_edges([(u, z) for u in "ab" for z in ("x, y", "z")])
    p = tm.project(g, "left", via=True)
    p.write(tmp_path / "out.csv")
    p.write(tmp_path / "out.parquet")
    assert pd.read_csv(tmp_path / "out.csv")["via"][0] == '["x, y","z"]'
    assert list(pd.read_parquet(tmp_path / "out.parquet")["via"][0]) == ["x, y", "z"]
