"""Recommendations, beside similaripy (float32, unsorted lists, no ids), SciPy and NumPy."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
from scipy import sparse

import twomode as tm
from benchmarks.harness import THREADS
from benchmarks.width import baselines
from benchmarks.width.case import USUAL, Case, make_cases

LIST_LENGTH, SEED_COUNT = 10, 20
# The settings that `tm.tune` last tried and selected, which its baseline reuses.
tried_settings, best_settings = [], {}


def compute_top_k_product(left, right, k, excluded, **options):
    import similaripy

    left, right, excluded = (sparse.csr_matrix(m, dtype=np.float32) for m in (left, right, excluded))
    return similaripy.dot_product(
        left,
        right,
        k,
        filter_cols=excluded,
        verbose=False,
        format_output="csr",
        num_threads=THREADS,
        **options,
    )


def apply_weighting(a, weighting="log"):
    values = {"log": lambda w: np.log2(1 + w), "binary": np.ones_like, "raw": np.asarray}[weighting](a.data)
    return sparse.csr_array((values, a.indices, a.indptr), a.shape)


def fit_item_similarity(a, alpha=0.55, beta=1.1, shrink=0.01, top_k=200):
    """Return the row-normalized top-k item similarity. The default measure is a squared matrix product."""
    from sklearn.preprocessing import normalize

    a = baselines.binarize(a)
    by_row, by_column = a.sum(1).clip(1) ** -alpha, (a.sum(0).clip(1) + shrink * a.shape[0]) ** (-beta / 2)
    left, right = (a.T @ sparse.diags_array(by_row)), a @ sparse.diags_array(by_column)
    similarity = compute_top_k_product(left, right, min(top_k, a.shape[1]), sparse.eye_array(a.shape[1]))
    similarity.data **= 2
    return normalize(similarity, "l1", copy=False)


def has_same_similarities(r, expected):
    """For 50 items, compare the sorted similarities: ties are broken differently."""
    items = r.graph.ids("item")
    for item in np.linspace(0, len(items) - 1, 50).astype(int):
        actual, other = r.recommend_for([items[item]], None)["score"], -np.sort(-expected[[item]].data)
        if not np.allclose(actual, other[other > 0], rtol=1e-4):
            return False
    return True


def recommend_user_knn(a):
    return compute_top_k_product(
        fit_item_similarity(a.T.tocsr(), 0.5, 1.0, 0.0, 300), apply_weighting(a), LIST_LENGTH, a
    )


def make_total_comparison(rtol):
    return lambda actual, expected: np.isclose(actual["score"].sum(), expected.sum(dtype=float), rtol=rtol)


def recommend_for_basket(item_matrix, items):
    basket = items.get_indexer(items[:5])
    scores = item_matrix[basket].sum(0)
    scores[basket] = 0
    candidates = np.flatnonzero(scores)
    top_k = candidates[np.argsort(-scores[candidates], kind="stable")[:LIST_LENGTH]]
    return pd.DataFrame({"item": items[top_k], "score": scores[top_k], "rank": np.arange(len(top_k)) + 1})


def compute_contributions(a, item_matrix, users, items, user):
    history = a[[users.get_loc(user)]].indices
    parts = item_matrix[history][:, [items.get_loc(items[0])]].toarray().ravel()
    order = np.argsort(-parts)[: np.count_nonzero(parts)]
    return pd.DataFrame({"item": items[history[order]], "contribution": parts[order]})


def make_column_comparison(name):
    return lambda actual, expected: len(actual) == len(expected) and np.allclose(actual[name], expected[name])


def save_arrays(a, item_matrix, users, items, directory):
    """One `.npz` file with no pickle, as implicit saves its models."""
    arrays = [part for m in (a, item_matrix) for part in (m.data, m.indices, m.indptr)]
    np.savez(directory / "model.npz", *arrays, users=users.to_numpy(str), items=items.to_numpy(str))
    return directory / "model.twomode", directory / "model.npz"


def load_arrays(path):
    with np.load(path) as file:
        users, items = pd.Index(file["users"]), pd.Index(file["items"])
        arrays = [file[f"arr_{number}"] for number in range(6)]
    shapes = (len(users), len(items)), (len(items), len(items))
    return (
        sparse.csr_array(tuple(arrays[:3]), shapes[0]),
        sparse.csr_array(tuple(arrays[3:]), shapes[1]),
        users,
    )


def save_and_load_arrays(a, item_matrix, users, items, directory):
    """Load the model. The first run saves it if the previous case has not."""
    if not (directory / "model.npz").exists():
        save_arrays(a, item_matrix, users, items, directory)
    return load_arrays(directory / "model.npz")


def is_same_model(r, expected):
    a, item_matrix, users = expected
    same_scores = np.allclose(r.scores(users[:50]).sum(1), (baselines.binarize(a[:50]) @ item_matrix).sum(1))
    return same_scores and r.graph.ids("user").equals(users) and baselines.is_same_matrix(r.graph, a)


def recommend_multihop(a, alpha=0.7, beta=0.1, gamma=0.55, damping=5.0, hops=8, width=64):
    """Each user's best scores under the multihop filter, by Clenshaw's rule on blocks of users."""
    from scipy.sparse.linalg import svds

    binary, histories = baselines.binarize(a), apply_weighting(a)
    degrees = binary.sum(0).clip(1)
    normalized = sparse.diags_array(binary.sum(1).clip(1) ** (-alpha / 2)) @ binary
    normalized = normalized @ sparse.diags_array(degrees ** (-alpha / 2))
    normalized /= svds(normalized, 1, return_singular_vectors=False, rng=0)[0]
    transpose, noise = (
        normalized.T.tocsr(),
        damping * np.average(normalized.power(2).sum(0), weights=binary.sum(0)),
    )
    points = (1 - np.cos(np.linspace(0, np.pi, hops + 1))) / 2
    series = np.polynomial.Chebyshev.fit(
        points, (1 + noise**2) * points**2 / (points**2 + noise**2), hops
    ).coef

    def score_block(start):
        seen = histories[start : start + width].T.toarray(order="C")
        x = seen * degrees[:, None] ** (alpha / 2 - gamma)
        current, previous = series[-1] * x, 0
        for coefficient in series[-2:0:-1]:
            current, previous = (
                coefficient * x + 4 * (transpose @ (normalized @ current)) - 2 * current - previous,
                current,
            )
        scores = series[0] * x + 2 * (transpose @ (normalized @ current)) - current - previous
        scores *= degrees[:, None] ** (alpha / 2 - beta) * (seen == 0)
        return np.partition(scores.T, -LIST_LENGTH)[:, -LIST_LENGTH:].clip(0)

    with ThreadPoolExecutor(THREADS) as pool:
        return np.concatenate(list(pool.map(score_block, range(0, a.shape[0], width))))


def recommend_popular(a, users, items):
    """Rank by popularity. Users are batched by history length, which bounds the candidate count."""
    counts, lengths = np.bincount(a.indices, apply_weighting(a).data), np.diff(a.indptr)
    ranked = np.argsort(-counts, kind="stable")
    top_k, sizes = (
        np.empty((a.shape[0], LIST_LENGTH), int),
        np.ceil(np.log2(lengths + LIST_LENGTH)).astype(int),
    )
    for size in np.unique(sizes):
        rows, top = np.flatnonzero(sizes == size), ranked[: 2**size]
        top_k[rows] = top[np.argsort(a[rows][:, top].astype(bool).toarray(), kind="stable")[:, :LIST_LENGTH]]
    columns = {
        "user": users.repeat(LIST_LENGTH),
        "item": items[top_k.ravel()],
        "score": counts[top_k.ravel()],
    }
    return pd.DataFrame(columns | {"rank": np.tile(np.arange(LIST_LENGTH) + 1, a.shape[0])})


def split_edges(a, test_fraction=0.2):
    random, lengths = np.random.default_rng(0), np.diff(a.indptr)
    rows = np.repeat(np.arange(len(lengths)), lengths)
    test_counts = np.minimum(np.floor(lengths * test_fraction + random.random(len(lengths))), lengths - 1)
    test_mask = np.empty(a.nnz, bool)
    test_mask[np.argsort(rows + random.random(a.nnz), kind="stable")] = (
        np.arange(a.nnz) - a.indptr[rows] < test_counts[rows]
    )
    parts = a.copy(), a.copy()
    for part, dropped in zip(parts, (test_mask, ~test_mask), strict=True):
        part.data[dropped] = 0
        part.eliminate_zeros()
    return parts


def compute_metrics(train, similarity, test, weighting="log", users=None, n=20):
    users = np.flatnonzero(np.diff(test.indptr)) if users is None else users
    seen, test = train[users], test[users]
    rankings = compute_top_k_product(apply_weighting(seen, weighting), similarity, n, seen)
    rankings.eliminate_zeros()
    valid_mask = np.arange(n) < np.diff(rankings.indptr)[:, None]
    scores, hits = np.zeros(valid_mask.shape, np.float32), np.zeros(valid_mask.shape, bool)
    scores[valid_mask], hits[valid_mask] = rankings.data, test[valid_mask.nonzero()[0], rankings.indices] > 0
    hits = np.take_along_axis(hits, np.argsort(-scores), 1)
    totals, ranks = np.diff(test.indptr), np.arange(n) + 1
    gains, attainable = 1 / np.log2(ranks + 1), np.minimum(totals, n)
    return {
        "recall": (hits.sum(1) / totals).mean(),
        "precision": hits.mean(),
        "ndcg": (hits @ gains / gains.cumsum()[attainable - 1]).mean(),
        "map": ((hits * hits.cumsum(1)) @ (1 / ranks) / attainable).mean(),
        "hit_rate": hits.any(1).mean(),
        "coverage": np.count_nonzero(np.bincount(rankings.indices)) / train.shape[1],
    }


_matrix_cache = {}


def evaluate_baseline(model_and_test):
    """Compute the metrics. The first run also converts the model to matrices, which are cached."""
    r, test = model_and_test
    if id(r) not in _matrix_cache:
        similarity = tm.project(r.graph, "item", "cosine", top_k=20).to_scipy()
        _matrix_cache[id(r)] = (
            r.graph.to_scipy(),
            sparse.diags_array(1 / similarity.sum(1).clip(1e-30)) @ similarity,
            test.to_scipy(),
        )
    return compute_metrics(*_matrix_cache[id(r)])


def has_same_metrics(actual, expected):
    """Compare to 10%, because random edges give few hits and ties are broken differently."""
    return np.allclose(list(actual.values()), list(expected.values()), rtol=0.1)


def run_tune(g):
    r = tm.tune(g)
    tried_settings[:] = r.trials[["alpha", "beta", "shrink", "top_k", "weighting"]].to_dict("records")
    best_settings.update(r.settings["params"], top_k=r.settings["top_k"])
    return r


def run_grid_search(a):
    """Evaluate the settings that `tm.tune` tried, fitting once for those that differ only in weighting."""
    train, test = split_edges(a, 0.1)
    users = np.sort(np.random.default_rng(0).permutation(np.flatnonzero(np.diff(test.indptr)))[:5_000])
    results = []
    for fit, trials in pd.DataFrame(tried_settings).groupby(["alpha", "beta", "shrink", "top_k"]):
        similarity = fit_item_similarity(train, *fit)
        results += [
            (compute_metrics(train, similarity, test, rule, users)["coverage"])
            for rule in trials["weighting"]
        ]
    fit_item_similarity(a, **best_settings)
    return results


def find_lookalikes(binary, users, names):
    """Score each user by the mean TF-IDF cosine with the seeds, less the mean cosine with all users."""
    vectors = baselines.normalize_rows(binary @ sparse.diags_array(np.log1p(len(users) / binary.sum(0))))
    seeds = users.get_indexer(names["user"][:SEED_COUNT])
    scores = vectors @ (vectors[seeds].mean(0) - vectors.mean(0))
    scores[seeds] = 0
    return pd.Series(scores, users)[scores > 0].nlargest(100).to_frame("score")


TITLE = "Recommending"
CASES = [
    Case(
        "`Recommender`",
        lambda g: tm.Recommender(g),
        "similaripy",
        lambda a: fit_item_similarity(a),
        has_same_similarities,
        size_divisor=2,
    ),
    Case(
        "`r.recommend`",
        lambda r: r.recommend(),
        "similaripy",
        lambda a, item_matrix: baselines.rank_unseen_items(a, item_matrix),
        make_total_comparison(1e-5),
    ),
    Case(
        "`r.scores`",
        lambda r: r.scores(),
        "SciPy",
        lambda a, item_matrix: baselines.binarize(a) @ item_matrix,
        lambda actual, expected: np.allclose(actual.sum(1), expected.sum(1)),
        size_divisor=2,
    ),
    Case(
        "`r.recommend_for`",
        lambda r, items: r.recommend_for(items[:5]),
        "SciPy",
        recommend_for_basket,
        make_column_comparison("score"),
    ),
    Case(
        "`r.explain`",
        lambda r, user, items: r.explain(user, items[0]),
        "SciPy",
        compute_contributions,
        make_column_comparison("contribution"),
    ),
    Case(
        "`r.save`",
        lambda r, directory: r.save(directory / "model.twomode"),
        "NumPy",
        save_arrays,
        lambda _, paths: is_same_model(tm.Recommender.load(paths[0]), load_arrays(paths[1])),
    ),
    Case(
        "`r.load`",
        lambda model: tm.Recommender.load(model),
        "NumPy",
        save_and_load_arrays,
        is_same_model,
    ),
    Case(
        "`recommend`, user method",
        lambda g: tm.Recommender(g, "user").recommend(),
        "similaripy",
        recommend_user_knn,
        make_total_comparison(0.01),  # ties at the last neighbor are broken differently
        size_divisor=10,
    ),
    Case(
        "`recommend`, multihop method",
        lambda g: tm.Recommender(g, "multihop").recommend(),
        "SciPy",
        lambda a: recommend_multihop(a),
        make_total_comparison(0.01),  # twomode scales by a bound on the largest eigenvalue
        size_divisor=100,
    ),
    Case(
        "`recommend`, popular method",
        lambda g: tm.Recommender(g, "popular").recommend(),
        "NumPy",
        recommend_popular,
        lambda actual, expected: actual["item"].equals(expected["item"]),
    ),
    Case(
        "`split`",
        lambda g: tm.split(g),
        "NumPy",
        lambda a: split_edges(a),
        lambda actual, expected: np.array_equal(actual[1].degrees("user"), np.diff(expected[1].indptr)),
    ),
    Case(
        "`evaluate`",
        lambda model_and_test: tm.evaluate(*model_and_test),
        "similaripy",
        evaluate_baseline,
        has_same_metrics,
    ),
    Case(
        "`tune`",
        run_tune,
        "similaripy",
        run_grid_search,
        lambda r, expected: np.isclose(r.trials["coverage"].mean(), np.mean(expected), rtol=0.05),
        USUAL,
        size_divisor=10,
    ),
    Case(
        "`find_lookalikes`",
        lambda g, names: tm.find_lookalikes(g, names["user"][:SEED_COUNT], "user"),
        "SciPy",
        find_lookalikes,
        make_column_comparison("score"),
    ),
    *make_cases(
        {
            "`r.recommend_list`": lambda r, user: r.recommend_list(user),
            "`r.find_similar_items`": lambda r, basket: r.find_similar_items(basket[0]),
            "`r.explain_for`": lambda r, basket, items: r.explain_for(basket, items[-1]),
            "`r.recommend_users`": lambda r, basket: r.recommend_users(basket),
        }
    ),
    *make_cases(
        {
            "`r.recommend`, with reasons": lambda r: r.recommend(reasons=True),
            "`r.recommend`, with business rules": lambda catalog_r: catalog_r.recommend(
                where={"aisle": ["1", "2", "3"]}, max_per={"brand": 1}, fallback=True
            ),
            "`compare_recommenders`": lambda g: tm.compare_recommenders(g),
        },
        size_divisor=10,
    ),
    *make_cases(
        {
            "`Recommender`, hybrid method": lambda timed_g: tm.Recommender(timed_g, "hybrid"),
            "`r.recommend`, hybrid method": lambda hybrid: hybrid.recommend(),
            "`r.recommend_list`, hybrid method": lambda hybrid, user: hybrid.recommend_list(user),
        },
        size_divisor=40,
    ),
]
