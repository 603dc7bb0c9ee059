"""A graph's own methods."""

import numpy as np
import pandas as pd
from scipy import sparse

import twomode as tm
from benchmarks.width import baselines
from benchmarks.width.baselines import is_same_matrix, is_same_table
from benchmarks.width.case import TINY, Case, make_cases


def generate_random_matrix(n):
    """The same distribution as `datasets.random`: skewed draws, until there are `n` distinct cells."""
    rng, shape, entries = np.random.default_rng(0), (n // 10, n // 20), np.empty(0, np.int64)
    probabilities = [rng.permutation(np.arange(1.0, size + 1) ** -0.7) for size in shape]
    while len(entries) < n:
        rows, cols = (rng.choice(len(p), n + n // 4, p=p / p.sum()) for p in probabilities)
        entries = pd.unique(np.concatenate([entries, rows * shape[1] + cols]))
    return sparse.csr_array((np.ones(n), np.divmod(entries[:n], shape[1])), shape)


def has_same_distribution(g, a):
    """The shapes and edge counts must be equal, and the degree standard deviations within 20%."""
    deviations = g.degrees("left").std(), np.diff(a.indptr).std()
    return (g.shape, g.n_edges) == (a.shape, a.nnz) and np.isclose(*deviations, rtol=0.2)


def copy_without_zeros(a):
    """Copy `a` and drop explicit zeros. Unlike `from_matrix`, this validates no weights or ids."""
    a = a.copy()
    a.eliminate_zeros()
    return a


def filter_weights(a):
    return baselines.drop_below(a.copy(), 2)


def compute_bm25(a):
    document_frequencies, totals, a = np.bincount(a.indices), a.sum(1), a.tocoo()
    idf = np.log1p((a.shape[0] - document_frequencies + 0.5) / (document_frequencies + 0.5))
    damping = 1.2 * (0.25 + 0.75 * totals / totals.mean())
    a.data = idf[a.col] * a.data * 2.2 / (a.data + damping[a.row])
    return a


def build_hetero_data(a, users, items):
    import torch
    from torch_geometric.data import HeteroData
    from torch_geometric.utils import from_scipy_sparse_matrix

    data, (edge_index, weights) = HeteroData(), from_scipy_sparse_matrix(a)
    for side, ids in (("user", users), ("item", items)):
        data[side].update({"num_nodes": len(ids), "ids": ids.tolist()})
    weights = weights.to(torch.float32)
    data["user", "to", "item"].update({"edge_index": edge_index, "edge_weight": weights})
    data["item", "rev_to", "user"].update({"edge_index": edge_index.flip(0), "edge_weight": weights.clone()})
    return data


def is_same_hetero_data(actual, expected):
    return actual.ids_dict == expected.ids_dict and all(
        actual[kind][field].equal(expected[kind][field])
        for kind in expected.edge_types
        for field in ("edge_index", "edge_weight")
    )


def merge_items(a, items, catalog):
    codes, brands = pd.factorize(catalog.set_index("item")["brand"].reindex(items), sort=True)
    return a @ sparse.csr_array((np.ones(len(items)), codes, np.arange(len(items) + 1))), brands


def change_config():
    with tm.config_context(threads=1):
        tm.set_config(progress=tm.get_config().progress)


TITLE = "A graph's methods"
CASES = [
    Case(
        "`datasets.random`",
        lambda n: tm.datasets.random(n // 10, n // 20, n),
        "NumPy",
        generate_random_matrix,
        has_same_distribution,
        size_divisor=4,
    ),
    Case(
        "`g.from_matrix`, 0 and 1",
        tm.Bipartite.from_matrix,
        "SciPy's copy",
        copy_without_zeros,
        is_same_matrix,
        input_names=["ordinary"],
    ),
    Case(
        "`g.from_matrix`, weights and ids",
        lambda a, users, items: tm.Bipartite.from_matrix(a, users, items),
        "SciPy's copy",
        copy_without_zeros,
        is_same_matrix,
    ),
    Case(
        "`g.degrees`",
        lambda g: g.degrees("item"),
        "NumPy",
        lambda a, items: pd.Series(np.bincount(a.indices), items),
        pd.Series.equals,
    ),
    Case("`g.filter`, weights", lambda g: g.filter(min_weight=2), "SciPy", filter_weights, is_same_matrix),
    Case(
        "`g.filter`, left side",
        lambda g: g.filter("user", min_degree=8),
        "SciPy",
        lambda a, users: (a[kept := np.diff(a.indptr) >= 8], users[kept]),
        lambda actual, expected: (
            is_same_matrix(actual, expected[0]) and actual.ids("user").equals(expected[1])
        ),
    ),
    Case(
        "`g.filter`, right side",
        lambda g: g.filter("item", min_degree=15),
        "SciPy",
        lambda a: a[:, np.bincount(a.indices) >= 15],
        is_same_matrix,
    ),
    Case(
        "`g.reweight`, tfidf",
        lambda g: g.reweight("tfidf"),
        "SciPy",
        lambda a: baselines.compute_tfidf(a),
        is_same_matrix,
    ),
    Case("`g.reweight`, bm25", lambda g: g.reweight("bm25"), "SciPy", compute_bm25, is_same_matrix),
    Case(
        "`g.with_attributes`",
        lambda g, names: g.with_attributes("user", names).attributes("user"),
        "pandas",
        lambda users, names: names.groupby("user").first().reindex(users),
        is_same_table,
    ),
    Case(
        "`g.to_scipy`",
        lambda g: g.to_scipy(),
        "SciPy's copy",
        lambda a: a.copy(),
        lambda a, b: not (a != b).nnz,
    ),
    Case(
        "`g.to_pandas`",
        lambda g: g.to_pandas(),
        "pandas",
        lambda a, users, items: baselines.build_edge_table(a, users, items),
        is_same_table,
    ),
    Case(
        "`g.to_networkx`",
        lambda g: g.to_networkx(),
        "NetworkX",
        lambda a, users, items: baselines.build_networkx_graph(
            baselines.build_edge_table(a, users, items), False
        ),
        baselines.is_same_networkx,
        size_divisor=10,
    ),
    Case(
        "`g.to_igraph`",
        lambda g: g.to_igraph(),
        "igraph",
        lambda a: baselines.build_igraph_graph(a, False),
        baselines.is_same_igraph,
        size_divisor=10,
    ),
    Case("`g.to_pyg`", lambda g: g.to_pyg(), "PyG", build_hetero_data, is_same_hetero_data),
    Case(
        "`g.select_nodes`",
        lambda g, names: g.select_nodes("user", names["user"][::2]),
        "SciPy",
        lambda a, users, names: (a[rows := np.sort(users.get_indexer(names["user"][::2]))], users[rows]),
        lambda actual, expected: is_same_matrix(actual, expected[0]),
    ),
    Case(
        "`g.merge_nodes`",
        lambda g, catalog: g.merge_nodes("item", catalog[["item", "brand"]]),
        "SciPy",
        merge_items,
        lambda actual, expected: is_same_matrix(actual, expected[0]),
    ),
    *make_cases(
        {
            "`g.swap_sides`": lambda g: g.swap_sides(),
            "`g.ids`, `g.attributes`": lambda g: (g.ids("user"), g.attributes("user")),
        }
    ),
    *make_cases(
        {
            "`datasets.toy`, `datasets.shoppers`": lambda: (tm.datasets.toy(), tm.datasets.shoppers()),
            "`measures`": lambda: tm.measures(),
            "`config_context`, `get_config`, `set_config`": change_config,
            "`compile_kernels`, already loaded": lambda: tm.compile_kernels(),
        },
        max_size=TINY,
    ),
]
