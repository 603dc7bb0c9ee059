"""The exports against the real PyTorch Geometric."""

import pickle
import re
import subprocess
import sys
import typing
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import twomode as tm

EXAMPLE = Path(__file__).parents[2] / "examples" / "graphsage.py"


@pytest.fixture
def patched_typing(monkeypatch):
    """The manual's workaround for PyTorch Geometric 2.8's layers on Python 3.15."""
    monkeypatch.setattr(typing._eval_type, "__defaults__", ((),))


def dense(edges, shape):
    matrix = np.zeros(shape)
    np.add.at(matrix, tuple(edges.edge_index.numpy()), edges.edge_weight.numpy())
    return matrix


@pytest.mark.extras
@pytest.mark.parametrize("options", [{}, {"self_loops": True}, {"top_k": 2}])
def test_a_projection_feeds_a_convolution(options, patched_typing):
    from torch_geometric.nn import GCNConv

    g = tm.datasets.shoppers()
    p, e = tm.project(g, "customer", "jaccard", **options), tm.embed(g, "customer", dim=4)
    data = p.to_pyg(x=e)
    assert data.validate() and data.is_directed() == p.directed
    assert data.ids == p.ids.tolist() and np.array_equal(data.x, e.vectors)
    np.testing.assert_allclose(dense(data, (10, 10)), p.to_scipy().toarray(), rtol=1e-6)
    assert GCNConv(4, 3)(data.x, data.edge_index, data.edge_weight).shape == (10, 3)
    data.x.zero_()
    assert e.vectors.any()


@pytest.mark.extras
def test_isolates_stay_and_ids_follow_a_subgraph():
    import torch

    data = tm.project(tm.Bipartite.from_matrix([[1], [1], [0]], list("abc")), "left").to_pyg()
    assert data.num_nodes == 3 and data.x is None
    assert data.subgraph(torch.tensor([0, 2])).ids == ["a", "c"]


@pytest.mark.extras
def test_features_are_matched_by_id():
    import torch

    g = tm.datasets.shoppers()
    e, fewer = tm.embed(g, "customer"), tm.project(g.filter("customer", min_degree=4), "customer")
    expected = e.to_pandas().loc[fewer.ids].to_numpy()
    assert 0 < len(expected) < 10
    for x in (e, e.to_pandas()[::-1], expected.astype(float), torch.tensor(expected)):
        assert np.array_equal(fewer.to_pyg(x).x, expected)
    for x, message in [
        (e.other, "x embeds store"),
        (e.to_pandas().drop(fewer.ids[0]), f"0 rows for the customer '{fewer.ids[0]}'"),
        (e.vectors, "needs one row for each"),
        ("text", "array of numbers"),
    ]:
        with pytest.raises(tm.InputError, match=message):
            fewer.to_pyg(x)


@pytest.mark.extras
def test_a_graph_feeds_a_heterogeneous_model(patched_typing, planted):
    from torch_geometric.nn import HeteroConv, SAGEConv
    from torch_geometric.transforms import RandomLinkSplit

    e = tm.embed(planted, "item", dim=8)
    data = planted.to_pyg(e)
    forward, reverse = ("user", "to", "item"), ("item", "rev_to", "user")
    assert data.validate() and data.edge_types == [forward, reverse] and data.is_undirected()
    assert np.array_equal(dense(data[forward], (600, 400)), planted.to_scipy().toarray())
    assert np.array_equal(dense(data[reverse], (400, 600)), planted.to_scipy().toarray().T)
    assert np.array_equal(data["item"].x, e.vectors) and np.array_equal(data["user"].x, e.other.vectors)
    train, _, _ = RandomLinkSplit(edge_types=forward, rev_edge_types=reverse)(data)
    layer = HeteroConv({kind: SAGEConv(8, 5) for kind in data.edge_types})
    assert layer(train.x_dict, train.edge_index_dict)["user"].shape == (600, 5)
    assert planted.to_pyg()["user"].ids == list(range(600))
    assert planted.to_pyg({"left": np.ones(600)})["user"].x.shape == (600, 1)


def test_a_missing_extra_gives_the_install_command(monkeypatch):
    monkeypatch.setitem(sys.modules, "torch_geometric.data", None)
    g = tm.datasets.shoppers()
    for export in (g.to_pyg, tm.project(g, "left").to_pyg):
        with pytest.raises(tm.MissingExtraError, match=r'pip install "\.\[pyg\]"'):
            export()


def example_score(*args):
    done = subprocess.run([sys.executable, EXAMPLE, *args], check=True, capture_output=True, text=True)
    return float(re.search(r"GraphSAGE: ([\d.]+)", done.stdout)[1])


@pytest.mark.extras
def test_the_example_learns():
    assert example_score() > 0.75


@pytest.mark.extras
def test_the_example_reads_adjacency_files(tmp_path):
    rng = np.random.default_rng(0)
    lines = ([user, *user % 10 * 30 + rng.permutation(30)[: 8 + user % 7]] for user in range(300))
    (tmp_path / "train.txt").write_text("".join(" ".join(map(str, line)) + "\n" for line in lines))
    assert example_score(tmp_path / "train.txt", "--layout", "adjacency") > 0.85


@pytest.mark.extras
def test_the_example_learns_nothing_from_noise(tmp_path):
    # If held-out edges leaked into the projection or the features, it would beat chance here.
    tm.datasets.random(600, 400, 8_000, skew=0).to_pandas().to_csv(tmp_path / "noise.csv", index=False)
    assert example_score(tmp_path / "noise.csv") == pytest.approx(0.5, abs=0.04)


@pytest.mark.extras
@pytest.mark.parametrize(("kind", "name"), [(int, "e.parquet"), (str, "e.parquet"), (str, "e.csv")])
def test_saved_vectors_serve_as_features(tmp_path, kind, name):
    g = tm.read(tm.datasets.random(30, 20, 200).to_pandas().astype(kind))
    e = tm.embed(g, "right", dim=4)
    e.write(tmp_path / name)
    saved = (pd.read_csv if name.endswith("csv") else pd.read_parquet)(tmp_path / name)
    np.testing.assert_allclose(tm.project(g, "right").to_pyg(x=saved[::-1]).x, e.vectors, atol=1e-6)


@pytest.mark.extras
@pytest.mark.parametrize("kind", [int, str])
def test_row_numbers_are_not_taken_for_ids(kind):
    p = tm.project(tm.Bipartite.from_edges((kind(n), "x") for n in range(12)), "left")
    numbers = np.roll(np.arange(12), 1)
    x = pd.DataFrame({"code": numbers.astype(kind), "half": numbers / 2})
    for frame in (x, x.sample(frac=1, random_state=0)):
        with pytest.raises(tm.InputError, match=r"x.set_index\('code'\)"):
            p.to_pyg(frame)
    assert p.to_pyg(x.set_index("code")).x[:, 0].tolist() == [int(node) / 2 for node in p.ids]
    by_row = x[["half"]]
    assert p.to_pyg(by_row.rename_axis("left")).x[:, 0].tolist() == [numbers[int(n)] / 2 for n in p.ids]
    if kind is int:
        assert p.to_pyg(by_row).x[:, 0].tolist() == list(numbers / 2)
    else:  # the ids run "0", "1", "10"
        with pytest.raises(tm.InputError, match="indexed by row number"):
            p.to_pyg(by_row["half"])


@pytest.mark.extras
def test_a_tensor_lists_ids():
    import torch

    g = tm.datasets.random(30, 20, 200)
    r, e, ids = tm.Recommender(g), tm.embed(g, "right", dim=4), torch.tensor([3, 1])
    assert r.recommend_for(ids).equals(r.recommend_for([3, 1]))
    assert r.recommend(ids[0]).equals(r.recommend(3))
    assert np.array_equal(e.vector(ids), e.vectors[[3, 1]])


@pytest.fixture(params=["abcd", (10, 20, 30, 40)], ids=["text", "integer"])
def graph_with_isolate(request):
    """The second user shares no item."""
    users = list(request.param)
    edges = [(users[0], "x"), (users[2], "x"), (users[2], "y"), (users[3], "y"), (users[1], "z")]
    return tm.Bipartite.from_edges(edges, left="user", right="item"), users


@pytest.mark.extras
def test_ids_follow_mini_batches(graph_with_isolate):
    import torch
    from torch_geometric.loader import RandomNodeLoader
    from torch_geometric.loader.utils import filter_data, filter_hetero_data

    graph, users = graph_with_isolate
    data = tm.project(graph, "user").to_pyg(x=np.arange(4))
    nodes, no_edges = torch.tensor([3, 0]), torch.empty(0, dtype=torch.int64)
    assert data.ids == users
    assert filter_data(data, nodes, no_edges, no_edges, no_edges).ids == [users[3], users[0]]
    assert filter_hetero_data(graph.to_pyg(), {"user": nodes}, {}, {}, {})["user"].ids == [users[3], users[0]]
    for batch in RandomNodeLoader(data, num_parts=2, shuffle=True):
        assert batch.ids == [users[int(index)] for index in batch.x[:, 0]]
    assert data.ids == users


@pytest.mark.extras
def test_ids_follow_a_hetero_subgraph(graph_with_isolate):
    import torch

    graph, users = graph_with_isolate
    data = graph.to_pyg()
    subgraph = data.subgraph({"user": torch.tensor([2]), "item": torch.tensor([False, True, True])})
    assert subgraph.ids_dict == {"user": [users[2]], "item": ["y", "z"]}
    assert subgraph["user", "to", "item"].edge_index.tolist() == [[0], [0]]
    assert data["user"].ids == users


@pytest.mark.extras
def test_ids_follow_remove_isolated_nodes(graph_with_isolate):
    import torch
    from torch_geometric.transforms import RemoveIsolatedNodes

    graph, users = graph_with_isolate
    expected = [users[0], users[2], users[3]]
    assert RemoveIsolatedNodes()(tm.project(graph, "user").to_pyg()).ids == expected
    data = graph.to_pyg().subgraph({"item": torch.tensor([0, 1])})
    assert RemoveIsolatedNodes()(data)["user"].ids == expected


@pytest.mark.extras
def test_ids_survive_copies_and_batches_of_graphs(graph_with_isolate):
    from torch_geometric.data import Batch

    graph, users = graph_with_isolate
    data, hetero = tm.project(graph, "user").to_pyg(), graph.to_pyg()
    assert data.ids == pickle.loads(pickle.dumps(data)).ids == data.clone().to("cpu").ids == users
    assert pickle.loads(pickle.dumps(hetero))["user"].ids == hetero.clone()["user"].ids == users
    batch = Batch.from_data_list([data, tm.project(graph, "item").to_pyg()])
    assert batch.ids == [users, ["x", "y", "z"]] and batch[0].ids == users
    assert Batch.from_data_list([hetero, hetero])["user"].ids == [users, users]
    assert hetero.to_homogeneous().num_nodes == 7
    data.ids = hetero["user"].ids = [1, 2, 3, 4]
    assert data.ids == hetero["user"].ids == [1, 2, 3, 4]
