"""A baseline script for each command, named `run_<command>`. Each imports only what it needs."""

import numpy as np
import pandas as pd


def read_edges(path):
    return pd.read_csv(path, engine="pyarrow", usecols=["user", "item"])


def read_matrix(path):
    from scipy import sparse

    table = read_edges(path)
    (rows, users), (cols, items) = pd.factorize(table["user"]), pd.factorize(table["item"])
    return sparse.csr_array((np.ones(len(rows), np.float32), (rows, cols))), users, items


def scale_rows(a, factors):
    """Multiply each row of `a` by its entry in `factors`."""
    return type(a)(
        (a.data * np.repeat(factors, np.diff(a.indptr)).astype(a.dtype), a.indices, a.indptr), a.shape
    )


def normalize_rows(a):
    return scale_rows(a, np.diff(a.indptr).clip(1) ** -0.5)


def compute_top_k_product(left, right, k, excluded=None):
    """Return each row's top `k` of `left @ right`, sorted, without `excluded` (by default the diagonal)."""
    from scipy import sparse
    from sparse_dot_topn import sp_matmul_topn

    padding = 1 if excluded is None else int(np.quantile(np.diff(excluded.indptr), 0.99))
    left, right = (sparse.csr_matrix(m, dtype=np.float32) for m in (left, right))
    top_k = sp_matmul_topn(left, right, k + padding, sort=True, n_threads=-1)
    rows = np.repeat(np.arange(top_k.shape[0]), np.diff(top_k.indptr))
    keep_mask = rows != top_k.indices if excluded is None else excluded[rows, top_k.indices] == 0
    kept_counts = np.r_[0, keep_mask.cumsum()]
    keep_mask &= kept_counts[1:] - kept_counts[top_k.indptr[rows]] <= k
    indptr = np.r_[0, keep_mask.cumsum()][top_k.indptr]
    return sparse.csr_array((top_k.data[keep_mask], top_k.indices[keep_mask], indptr), top_k.shape)


def write_entries(entries, names, sources, targets):
    entries = entries.tocoo()
    columns = sources[entries.row], targets[entries.col], entries.data
    pd.DataFrame(dict(zip(names, columns, strict=True))).to_csv("peer.csv", index=False)


def run_info(path):
    """Degrees, hubs, and each projection's size from a sample of its rows."""
    a, users, items = read_matrix(path)
    b = a.T.tocsr()
    for rows, inverted_index, hubs in ((a, b, items), (b, a, users)):
        sample = np.random.default_rng(0).integers(rows.shape[0], size=1_000)
        edges = ((rows[sample] @ inverted_index).nnz / len(sample) - 1) * rows.shape[0] / 2
        degrees = np.diff(rows.indptr)
        print(len(degrees), degrees.min(), f"{np.median(degrees):g}", degrees.max())
        print(edges, pd.Series(np.diff(inverted_index.indptr), hubs).nlargest(3))


def run_project(path):
    a, users, _ = read_matrix(path)
    a = normalize_rows(a)
    write_entries(compute_top_k_product(a, a.T.tocsr(), 10), ["source", "target", "weight"], users, users)


def run_similar(path, user):
    a, users, _ = read_matrix(path)
    degrees, row = np.diff(a.indptr), users.get_loc(user)
    scores = a @ a[[row]].toarray()[0] / np.sqrt(degrees * degrees[row])
    top_k = np.argsort(-scores)[1:11]
    pd.DataFrame({"user": users[top_k], "cosine": scores[top_k]}).to_csv("peer.csv", index=False)


def run_explain(path, user, other):
    """List common neighbors directly from the edge table, without building a matrix."""
    table = read_edges(path)
    user_items, other_items = (table["item"][table["user"] == node] for node in (user, other))
    shared = table["item"][table["item"].isin(user_items[user_items.isin(other_items)])].value_counts()
    shared.rename("deg_z").to_frame().assign(weight=len(shared)).to_csv("peer.csv")


def fit_item_similarity(a, measure="default", k=200):
    """Return the row-normalized top-k item similarity. The default measure is a squared matrix product."""
    b = a.T.tocsr()
    degrees = np.diff(b.indptr).clip(1)
    if measure == "cosine":
        similarity = compute_top_k_product(b := normalize_rows(b), b.T.tocsr(), k)
    else:
        inverted_index = scale_rows(a, np.diff(a.indptr).clip(1) ** -0.55)
        inverted_index.data *= ((degrees + 0.01 * a.shape[0]) ** -0.55)[inverted_index.indices]
        similarity = compute_top_k_product(b, inverted_index, k)
        similarity.data **= 2
    return scale_rows(similarity, 1 / similarity.sum(1).clip(1e-30))


def run_recommend(path):
    a, users, items = read_matrix(path)
    write_entries(
        compute_top_k_product(a, fit_item_similarity(a), 10, a), ["user", "item", "score"], users, items
    )


def run_evaluate(path):
    """Recall and NDCG at 20, for cosine and for popularity, on a fifth of the edges."""
    train = read_matrix(path)[0]
    test, test_mask = train.copy(), np.random.default_rng(0).random(train.nnz) < 0.2
    for split, dropped in ((train, test_mask), (test, ~test_mask)):
        split.data[dropped] = 0
        split.eliminate_zeros()
    users = np.flatnonzero(np.diff(test.indptr))
    seen, test = train[users], test[users]
    all_users, popularity = np.ones((len(users), 1)), train.sum(0)[None]
    popularity[popularity < np.sort(popularity[0])[-200:][0]] = 0
    results, totals, gains = [], np.diff(test.indptr), 1 / np.log2(np.arange(20) + 2)
    for factors in ((seen, fit_item_similarity(train, "cosine")), (all_users, popularity)):
        rankings = compute_top_k_product(*factors, 20, seen)
        valid_mask = np.arange(20) < np.diff(rankings.indptr)[:, None]
        hits = np.zeros(valid_mask.shape)
        hits[valid_mask] = test[valid_mask.nonzero()[0], rankings.indices]
        ndcg = hits @ gains / gains.cumsum()[totals.clip(1, 20) - 1]
        results.append({"recall": (hits.sum(1) / totals).mean(), "ndcg": ndcg.mean()})
    pd.DataFrame(results).to_csv("peer.csv", index=False)


def run_backbone(path):
    """Hypergeometric tails, once for each distinct case, at 0.001 with no correction."""
    from scipy import sparse
    from scipy.stats import hypergeom

    a, users, _ = read_matrix(path)
    pairs, degrees = sparse.triu(a @ a.T, 1), np.diff(a.indptr).astype(np.int64)
    shape = (degrees.max() + 1,) * 3
    codes, cases = pd.factorize(
        np.ravel_multi_index((pairs.data.astype(int), degrees[pairs.row], degrees[pairs.col]), shape)
    )
    count, u, v = np.unravel_index(cases, shape)
    p = hypergeom.sf(count - 1, a.shape[1], u, v)[codes]
    keep_mask = p <= 0.001
    endpoints = {"source": users[pairs.row[keep_mask]], "target": users[pairs.col[keep_mask]]}
    pd.DataFrame(endpoints | {"weight": pairs.data[keep_mask], "p_value": p[keep_mask]}).to_csv(
        "peer.csv", index=False
    )


def run_embed(path):
    """A randomized SVD of the normalized matrix, with as many passes over it as twomode's spectral method."""
    from sklearn.utils.extmath import randomized_svd

    a, users, _ = read_matrix(path)
    left, right = ((s + 0.3 * s.mean()) ** -0.5 for s in (a.sum(1), a.sum(0)))
    a.data *= right[a.indices]
    u, s, _ = randomized_svd(scale_rows(a, left), 65, n_iter=6, random_state=0)
    vectors = u[:, 1:] * s[1:] ** 3
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True).clip(1e-30)
    pd.DataFrame(vectors, users.rename("user")).add_prefix("dim_").reset_index().to_parquet("peer.parquet")


def run_plot(path):
    from matplotlib.figure import Figure

    from benchmarks.width import plot_baselines

    a, users, _ = read_matrix(path)
    nodes = plot_baselines.select_top_k(np.diff(a.indptr), len(users) if len(users) <= 250 else 100)
    ax = Figure((10, 7.4), layout="tight").subplots()
    plot_baselines.draw_adjacency(
        plot_baselines.sparsify_edges(plot_baselines.compute_jaccard(a[nodes])), users[nodes], ax
    )
    ax.figure.savefig("peer.png", dpi=200)


def run_convert(path):
    table = pd.read_csv(path, engine="pyarrow")
    table.groupby(["user", "item"], as_index=False, sort=False).sum().to_parquet("peer.parquet")


def run_rank(path):
    """PageRank by power iteration."""
    a, users, _ = read_matrix(path)
    a, restart = a.astype(float), 0.15 / sum(a.shape)
    row_factors, column_factors = 0.85 / a.sum(1), 0.85 / a.sum(0)
    scores, previous = np.full(len(users), 1 / sum(a.shape)), 0
    while np.abs(scores - previous).sum() > 1e-8:
        previous, scores = scores, a @ ((a.T @ (scores * row_factors) + restart) * column_factors) + restart
    pd.Series(scores, users, name="pagerank").sort_values(ascending=False).to_csv("peer.csv")


def run_rules(path):
    """Rules of two items, from SciPy's co-occurrence counts."""
    from scipy import sparse

    table = pd.read_csv(path, engine="pyarrow")
    (rows, baskets), (columns, items) = pd.factorize(table["left"]), pd.factorize(table["right"])
    a = sparse.csr_array((np.ones(len(rows)), (rows, columns)))
    pairs, counts = (a.T @ a).tocoo(), np.bincount(columns)
    confidence = pairs.data / counts[pairs.row]
    rules = pd.DataFrame(
        {"antecedent": items[pairs.row], "consequent": items[pairs.col], "count": pairs.data}
    )
    rules = rules.assign(confidence=confidence, lift=confidence * len(baskets) / counts[pairs.col])
    keep_mask = (pairs.row != pairs.col) & (pairs.data >= 0.005 * len(baskets)) & (confidence >= 0.1)
    rules[keep_mask].sort_values("lift", ascending=False).to_csv("peer.csv", index=False)
