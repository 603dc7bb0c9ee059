"""Projections of matrices with difficult shapes."""

import operator

import numpy as np
import pandas as pd
import pyarrow as pa
from networkx.algorithms.bipartite import generic_weighted_projected_graph
from scipy import sparse

import twomode as tm
from benchmarks.width import baselines
from benchmarks.width.baselines import has_same_row_sums, is_same_matrix
from benchmarks.width.case import TENFOLD, USUAL, Case


def make_projection_case(
    name, shape, measure, peer=None, peer_name="SciPy", max_size=TENFOLD, size_divisor=1, **options
):
    def run_twomode(a):
        return tm.project(tm.Bipartite.from_matrix(a), "left", measure, self_loops=True, **options)

    results_match = has_same_row_sums if "top_k" in options else is_same_matrix
    name = f"`project`, {name}"
    return Case(
        name,
        run_twomode,
        peer and peer_name,
        peer,
        results_match,
        USUAL,
        max_size,
        size_divisor,
        input_names=[shape],
    )


def make_top_k_case(name, shape, k, weighted=False, **limits):
    def run_peer(a):
        return baselines.compute_top_k_cosine(a if weighted else baselines.binarize(a), k)

    measure = "weighted_cosine" if weighted else "cosine"
    return make_projection_case(name, shape, measure, run_peer, "sparse_dot_topn", top_k=k, **limits)


def compute_top_k_with_common_neighbors(a):
    top_k = baselines.compute_top_k_cosine(a, 10)
    entries = top_k.tocoo()
    top_k.shared = a[entries.row].multiply(a[entries.col])
    return top_k


def compute_overlap_ratio(graph, u, v):
    return len(graph[u].keys() & graph[v].keys()) / (len(graph[u]) + len(graph[v]))


def iterate_count_batches(a, ids, rows=2_000):
    a, ids = baselines.binarize(a), pa.array(ids)
    transpose = a.T.tocsr()
    for start in range(0, a.shape[0], rows):
        entries = sparse.triu(a[start : start + rows] @ transpose, start + 1)
        yield pa.table(
            {"source": ids.take(entries.row + start), "target": ids.take(entries.col), "weight": entries.data}
        )


def estimate_edge_count(a, rows=500):
    sample = a[:: max(a.shape[0] // rows, 1)]
    return ((a @ sample.T).nnz - sample.shape[0]) * a.shape[0] / sample.shape[0] / 2


def explain_dot_product(a, users, items, *pair):
    u, v = (a[[users.get_loc(node)]] for node in pair)
    shared, u_indices, v_indices = np.intersect1d(u.indices, v.indices, return_indices=True)
    table = pd.DataFrame({"w_u": u.data[u_indices], "w_v": v.data[v_indices]}, items[shared])
    table["product"] = table["w_u"] * table["w_v"]
    return table["product"].sum(), str(table.nlargest(10, "product"))


TITLE = "Projecting"
CASES = [
    make_top_k_case("top 1", "ordinary", 1),
    make_top_k_case("top 1,000", "ordinary", 1_000, size_divisor=4),
    make_top_k_case("top 50, real weights", "real_weights", 50, weighted=True),
    make_top_k_case("top 10, identical rows", "identical_rows", 10, size_divisor=4),
    make_top_k_case("top 10, giant hub", "giant_hub", 10, size_divisor=5),
    make_top_k_case("top 10, giant hub, real weights", "giant_hub", 10, weighted=True, size_divisor=10),
    make_top_k_case("top 10, through five nodes", "five_columns", 10, size_divisor=20),
    make_top_k_case(
        "top 10, through five nodes, real weights", "five_columns", 10, weighted=True, size_divisor=100
    ),
    make_projection_case("onto five nodes", "five_rows", "dot", baselines.compute_gram),
    make_projection_case(
        "`min_weight`",
        "ordinary",
        "cosine",
        lambda a: baselines.drop_below(baselines.compute_gram(baselines.normalize_rows(a)), 0.3001),
        min_weight=0.3001,
    ),
    make_projection_case(
        "`min_shared`",
        "ordinary",
        "count",
        lambda a: baselines.drop_below(baselines.compute_gram(a), 2),
        min_shared=2,
    ),
    make_projection_case(
        "all pairs, real weights", "real_weights", "dot", baselines.compute_gram, size_divisor=4
    ),
    make_projection_case(
        "all pairs, three sums",
        "real_weights",
        baselines.MULTI_SUM_FORMULA,
        baselines.compute_multi_sum,
        size_divisor=4,
    ),
    make_projection_case(
        "all pairs, `min` inside",
        "real_weights",
        "weight_min",
        baselines.compute_weight_min,
        "GraphBLAS",
        size_divisor=4,
    ),
    make_projection_case(
        "top 10 with `via`",
        "ordinary",
        "cosine",
        compute_top_k_with_common_neighbors,
        "sparse_dot_topn",
        top_k=10,
        via=True,
    ),
    Case(
        "`project`, a Python function",
        lambda g: tm.project(g, "user", lambda pair: pair.shared / (pair.deg_u + pair.deg_v), symmetric=True),
        "NetworkX",
        lambda nx, users: generic_weighted_projected_graph(nx, list(users), compute_overlap_ratio),
        lambda actual, expected: np.isclose(actual.matrix.values.sum(), expected.size("weight")),
        USUAL,
        size_divisor=25,
    ),
    Case(
        "`project_batches`",
        lambda g: sum(map(len, tm.project_batches(g, "user"))),
        "SciPy",
        lambda a, users: sum(map(len, iterate_count_batches(a, users))),
        operator.eq,
        USUAL,
    ),
    Case(
        "`estimate`",
        lambda g: tm.estimate(g, "user").edges,
        "SciPy",
        lambda a: estimate_edge_count(a),
        lambda actual, expected: np.isclose(actual, expected, rtol=0.2),
    ),
    Case(
        "`explain`, `Explanation.text`",
        lambda g, user, other_user: (
            (explanation := tm.explain(g, user, other_user, "user", "dot"), str(explanation))[0].value
        ),
        "pandas",
        lambda a, users, items, user, other_user: explain_dot_product(a, users, items, user, other_user)[0],
        np.isclose,
    ),
    Case(
        "`compare`",
        lambda g, user: tm.compare(g, user, "user", ["cosine"]),
        "SciPy",
        lambda a, users, user: baselines.compute_nearest_cosines(a, users.get_loc(user)),
        lambda actual, expected: np.allclose(actual["cosine"], expected),
    ),
    Case("`Explanation.to_pandas`", lambda explanation: explanation.to_pandas()),
]
