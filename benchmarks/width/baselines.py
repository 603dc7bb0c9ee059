"""Baseline implementations without twomode, and predicates that compare their results with twomode's."""

import numpy as np
import pandas as pd
from scipy import sparse

from benchmarks.harness import THREADS, call_peer


def encode_edges(users, items, weights=None):
    """Factorize two id columns; return the biadjacency matrix and its row and column ids."""
    (rows, users), (cols, items) = pd.factorize(users), pd.factorize(items)
    weights = np.ones(len(rows)) if weights is None else np.asarray(weights, float)
    return sparse.csr_array((weights, (rows, cols)), (len(users), len(items))), users, items


def encode_table(table):
    return encode_edges(table["user"], table["item"], table["stars"])


def read_csv(path, **options):
    return encode_table(pd.read_csv(path, engine="pyarrow", **options))


def read_adjacency(path):
    lines = pd.Series(path.read_text().splitlines()).str.split()
    items = lines.str[1:].explode()
    return encode_edges(lines.str[0].loc[items.index], items)


def is_same_graph(g, expected):
    """Compare the edge counts, and a checksum of the weights and hashed ids."""

    def compute_checksum(a, *ids):
        users, items = (pd.util.hash_array(np.asarray(side, object)) % 1009 * 1.0 for side in ids)
        return users @ (a @ items)

    actual = compute_checksum(g.to_scipy(), g.ids("left"), g.ids("right"))
    return g.n_edges == expected[0].nnz and np.isclose(actual, compute_checksum(*expected), rtol=1e-10)


def is_same_matrix(actual, expected):
    probe = np.random.default_rng(0).random(expected.shape[1])
    return np.allclose(actual.to_scipy() @ probe, expected @ probe, rtol=1e-4)


def has_same_row_sums(actual, expected):
    """Compare top-k results by row sums, because libraries break ties arbitrarily."""
    return np.allclose(actual.to_scipy().sum(1), np.ravel(expected.sum(1)), rtol=1e-4)


def binarize(a):
    return sparse.csr_array((np.ones(a.nnz), a.indices, a.indptr), a.shape)


def normalize_rows(a):
    return sparse.diags_array(1 / np.sqrt(a.power(2).sum(1).clip(1e-30))) @ a


def compute_top_k_cosine(a, k):
    from sparse_dot_topn import sp_matmul_topn

    rows = sparse.csr_matrix(normalize_rows(a), dtype=np.float32)
    return sp_matmul_topn(rows, rows.T.tocsr(), k, n_threads=THREADS)


def compute_gram(a):
    return a @ a.T


def drop_below(matrix, threshold):
    matrix.data[matrix.data < threshold] = 0
    matrix.eliminate_zeros()
    return matrix


MULTI_SUM_FORMULA = "sum(w_u * w_v) / sqrt(sum(w_u ** 2) * sum(w_v ** 2))"


def compute_multi_sum(a):
    one_way = a.power(2) @ binarize(a).T
    return compute_gram(a).multiply(one_way.multiply(one_way.T).power(-0.5))


def compute_weight_min(a):
    """Return the product over the (plus, min) semiring, which SciPy lacks and GraphBLAS has."""
    return call_peer("sum_minima", a, THREADS)


def compute_tfidf(a):
    return a @ sparse.diags_array(np.log(a.shape[0] / np.bincount(a.indices, minlength=a.shape[1]).clip(1)))


def build_edge_table(a, sources, targets):
    entries = a.tocoo()
    return pd.DataFrame(
        {"source": sources[entries.row], "target": targets[entries.col], "weight": entries.data}
    )


def is_same_table(actual, expected):
    """Compare two tables, ignoring row order."""
    hashes = (pd.util.hash_pandas_object(table, index=False).sum() for table in (actual, expected))
    return len(set(hashes)) == 1


def build_networkx_graph(table, directed):
    import networkx as nx

    return nx.from_pandas_edgelist(table, edge_attr="weight", create_using=nx.DiGraph if directed else None)


def is_same_networkx(actual, expected):
    return actual.size() == expected.size() and np.isclose(actual.size("weight"), expected.size("weight"))


def build_igraph_graph(a, directed):
    import igraph

    entries, shift = a.tocoo(), 0 if directed else a.shape[0]
    endpoints = np.c_[entries.row, entries.col + shift]
    return igraph.Graph(shift + a.shape[1], endpoints, directed, edge_attrs={"weight": entries.data.tolist()})


def is_same_igraph(actual, expected):
    return sorted(actual.degree()) == sorted(expected.degree()) and np.isclose(
        sum(actual.es["weight"]), sum(expected.es["weight"])
    )


def compute_nearest_cosines(a, row, n=10):
    """Return the `n` highest cosine similarities of `row` to other rows."""
    scores = binarize(a) @ binarize(a[[row]]).toarray()[0]
    degrees = np.diff(a.indptr)
    scores /= np.sqrt(degrees.clip(1) * degrees[row])
    scores[row] = 0
    return -np.sort(-scores[scores > 0])[:n]


def rank_unseen_items(a, similarity, n=10):
    import similaripy

    seen = sparse.csr_matrix(binarize(a), dtype=np.float32)
    return similaripy.dot_product(seen, similarity, k=n, filter_cols=seen, verbose=False, num_threads=THREADS)


def convert_networkx_graph(graph, users, items):
    from networkx.algorithms.bipartite import biadjacency_matrix

    return biadjacency_matrix(graph, users.tolist(), items.tolist()), users, items
