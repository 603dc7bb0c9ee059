"""Backbones and embeddings, beside SciPy, bicm, igraph, scikit-learn, fastnode2vec and gensim."""

import contextlib
import io

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.linalg import orthogonal_procrustes
from sklearn.neighbors import KNeighborsTransformer

import twomode as tm
from benchmarks.harness import THREADS, call_peer
from benchmarks.width import baselines
from benchmarks.width.case import USUAL, Case, make_cases

DIM, TRIALS = 64, 100


def count_common_neighbors(a):
    return sparse.triu(baselines.compute_gram(baselines.binarize(a)), 1)


def count_discoveries(p, n_nodes, alpha=0.05):
    """Return the test count, the number significant under Benjamini-Hochberg, and the minimum p-value."""
    candidates = np.sort(p[p <= alpha])
    passing = np.flatnonzero(
        candidates <= alpha * np.arange(1, len(candidates) + 1) / (n_nodes * (n_nodes - 1) / 2)
    )
    return len(p), passing.max(initial=-1) + 1, p.min()


def run_degree_test(a, tail):
    """`tail(count, degree, degree)` is computed once for each distinct triple."""
    pairs, degrees = count_common_neighbors(a), np.diff(a.indptr).astype(np.int64)
    shape = (degrees.max() + 1,) * 3
    keys = np.ravel_multi_index((pairs.data.astype(int), degrees[pairs.row], degrees[pairs.col]), shape)
    codes, triples = pd.factorize(keys)
    return count_discoveries(tail(*np.unravel_index(triples, shape))[codes], a.shape[0])


def run_hypergeometric(a):
    from scipy.stats import hypergeom

    return run_degree_test(a, lambda count, u, v: hypergeom.sf(count - 1, a.shape[1], u, v))


def run_sdsm(a):
    """bicm's fit and its Poisson tails. Its own projection visits every pair of nodes, and takes hours."""
    from bicm import BipartiteGraph
    from scipy.stats import poisson

    rows, cols = (side[side > 0] for side in (np.diff(a.indptr), np.bincount(a.indices)))
    with contextlib.redirect_stdout(io.StringIO()):
        model = BipartiteGraph(degree_sequences=(rows, cols))
        model.solve_tool(light_mode=True)
    x, (y, sizes) = np.zeros(rows.max() + 1), np.unique(model.y, return_counts=True)
    x[rows] = model.x
    p = 1 - 1 / (1 + np.outer(x, y))
    means = (p * sizes) @ p.T
    return run_degree_test(a, lambda count, u, v: poisson.sf(count - 1, means[u, v]))


def run_disparity(a):
    pairs, size = count_common_neighbors(a), a.shape[0]
    endpoints = pairs.row, pairs.col
    strengths, degrees = (sum(np.bincount(end, w, size) for end in endpoints) for w in (pairs.data, None))
    p = np.minimum(*((1 - pairs.data / strengths[end]) ** (degrees[end] - 1) for end in endpoints))
    return count_discoveries(p, size)


def make_discovery_comparison(rtol):
    """Return a predicate for equal pair counts and minimum log p-values that agree to `rtol`."""
    return lambda b, expected: (
        (b.n_edges_before, b.n_edges) == expected[:2]
        and np.isclose(np.log(b.smallest_p), np.log(expected[2]), rtol=rtol)
    )


def run_fdsm(a):
    """igraph keeps both sides' degrees when it rewires a directed graph: one swap for each edge and trial."""
    import igraph

    pairs, entries = count_common_neighbors(a), a.tocoo()
    graph = igraph.Graph(sum(a.shape), np.c_[entries.row, entries.col + a.shape[0]], directed=True)
    hits = np.zeros(pairs.nnz, int)
    for _ in range(TRIALS):
        graph.rewire(a.nnz)
        rows, cols = np.array(graph.get_edgelist()).T
        shuffled = sparse.csr_array((np.ones(a.nnz), (rows, cols - a.shape[0])), a.shape)
        hits += baselines.compute_gram(shuffled)[pairs.row, pairs.col] >= pairs.data
    return (1 + hits) / (1 + TRIALS) <= 0.05


def embed_pmi(a):
    """Embed by top-100 Newman weights, log(1 + observed / expected) and a randomized SVD."""
    from sklearn.utils.extmath import randomized_svd
    from sparse_dot_topn import sp_matmul_topn

    roots = a.sqrt()
    degrees = np.bincount(a.indices, minlength=a.shape[1])
    inverted_index = (
        sparse.diags_array(degrees / (roots.sum(0) * (degrees - 1)).clip(1e-30) * (degrees > 1)) @ roots.T
    )
    factors = (sparse.csr_matrix(m, dtype=np.float32) for m in (roots, inverted_index))
    pairs = sparse.csr_array(sp_matmul_topn(*factors, 101, n_threads=THREADS))
    pairs.setdiag(0)
    totals = pairs.sum(1)
    scale = sparse.diags_array(np.sqrt(totals.sum()) / totals.clip(1e-9))
    matrix = (scale @ pairs @ scale).log1p()
    u, s, _ = randomized_svd(matrix + matrix.T, min(DIM, a.shape[0]), n_iter=1, random_state=0)
    return a, u * np.sqrt(s)


def embed_spectral(a):
    """Embed by a randomized SVD with twomode's pass count. scikit-network's exact solver is far slower."""
    from sklearn.utils.extmath import randomized_svd

    left, right = (sparse.diags_array((s + 0.3 * s.mean()) ** -0.5) for s in (a.sum(1), a.sum(0)))
    u, s, _ = randomized_svd((left @ a @ right).astype(np.float32), DIM + 1, n_iter=6, random_state=0)
    return a, u[:, 1:] * s[1:] ** 3


def embed_node2vec(a):
    return a, call_peer("train_node2vec", a, DIM, THREADS)[0]


def has_comparable_auc(e, expected):
    """The AUC of pairs with a common neighbor against random pairs must be within 0.05 of the peer's."""
    (a, other), random = expected, np.random.default_rng(0)
    sample = random.integers(a.shape[0], size=2_000)
    u, v = (a[sample] @ a.T).nonzero()
    u, v = sample[u][sample[u] != v], v[sample[u] != v]
    w = random.permutation(v)

    def compute_auc(vectors):
        vectors = vectors / np.linalg.norm(vectors, axis=1, keepdims=True).clip(1e-30)
        return ((vectors[u] * (vectors[v] - vectors[w])).sum(1) > 0).mean()

    return compute_auc(e.vectors) > max(compute_auc(other) - 0.05, 0.5)


def sample_walks(a):
    adjacency = sparse.block_array([[None, a], [a.T, None]], format="csr")
    return np.diff(adjacency.indptr), call_peer("sample_walks", adjacency, 1.0, 1.0)


def has_same_visits(actual, expected):
    """The walks must have equal step counts and visit nodes of the same mean degree."""
    degrees, visits, actual_visits = expected[0], expected[1].ravel(), actual.positions[actual.positions >= 0]
    return len(actual_visits) == len(visits) and np.isclose(
        degrees[actual_visits].mean(), degrees[visits].mean(), rtol=0.05
    )


def find_nearest(e, user):
    index = e.ids.get_loc(user)
    cosines = e.vectors @ e.vectors[index]
    cosines[index] = -2
    top_k = np.argpartition(cosines, -10)[-10:]
    top_k = top_k[np.argsort(-cosines[top_k])]
    return pd.DataFrame({"target": e.ids[top_k], "similarity": cosines[top_k]})


def write_word2vec_text(e, directory):
    call_peer("write_word2vec", e.ids.tolist(), e.vectors, str(directory / "gensim.txt"))
    return directory / "vectors.txt", directory / "gensim.txt"


def has_same_vectors(_, paths):
    actual, expected = (pd.read_csv(path, sep=" ", skiprows=1, header=None, index_col=0) for path in paths)
    return actual.index.equals(expected.index) and np.allclose(actual, expected)


def align_vectors(e, other_e):
    rotation, _ = orthogonal_procrustes(e.vectors, other_e.vectors[other_e.ids.get_indexer(e.ids)])
    return e.vectors @ rotation, e.other.vectors @ rotation


def has_same_distances(actual, expected):
    """Compare each row's sum, because ties are broken differently."""
    return np.allclose(np.ravel(actual.sum(1)), np.ravel(expected.sum(1)), atol=1e-4)


TITLE = "Backbones and embeddings"
CASES = [
    Case(
        "`backbone`, sdsm",
        lambda g: tm.backbone(g, "user"),
        "bicm, SciPy",
        run_sdsm,
        make_discovery_comparison(0.3),
        USUAL,
    ),
    Case(
        "`backbone`, hypergeometric",
        lambda g: tm.backbone(g, "user", "hypergeometric"),
        "SciPy",
        run_hypergeometric,
        make_discovery_comparison(1e-6),
        USUAL,
    ),
    Case(
        "`backbone`, disparity",
        lambda g: tm.backbone(g, "user", "disparity"),
        "SciPy",
        run_disparity,
        make_discovery_comparison(1e-6),
        USUAL,
    ),
    Case(
        "`backbone`, fdsm",
        lambda g: tm.backbone(g, "user", "fdsm", trials=TRIALS, correction="none"),
        "igraph, SciPy",
        run_fdsm,
        lambda b, expected: np.isclose(b.n_edges, expected.sum(), rtol=0.05, atol=20),
        USUAL,
        size_divisor=50,
    ),
    Case(
        "`embed`, pmi",
        lambda g: tm.embed(g, "user"),
        "scikit-learn",
        embed_pmi,
        has_comparable_auc,
        size_divisor=10,
    ),
    Case(
        "`embed`, spectral",
        lambda g: tm.embed(g, "user", "spectral"),
        "scikit-learn",
        embed_spectral,
        has_comparable_auc,
        size_divisor=4,
    ),
    Case(
        "`embed`, node2vec",
        lambda g: tm.embed(g, "user", "node2vec"),
        "fastnode2vec",
        embed_node2vec,
        has_comparable_auc,
        size_divisor=200,
    ),
    Case(
        "`walks`",
        lambda g: tm.walks(g, walks_per_node=1),
        "fastnode2vec",
        sample_walks,
        has_same_visits,
        USUAL,
    ),
    Case(
        "`e.similar`",
        lambda e, user: e.similar(user),
        "NumPy",
        find_nearest,
        lambda actual, expected: np.allclose(actual["similarity"], expected["similarity"]),
        size_divisor=10,
    ),
    Case(
        "`e.write`",
        lambda e, directory: e.write(directory / "vectors.txt"),
        "gensim",
        write_word2vec_text,
        has_same_vectors,
        size_divisor=10,
    ),
    Case(
        "`e.align_to`",
        lambda e, other_e: e.align_to(other_e),
        "SciPy",
        align_vectors,
        lambda actual, expected: np.allclose(actual.vectors, expected[0], atol=1e-3),
        size_divisor=10,
    ),
    Case(
        "`sklearn.NeighborsTransformer`: `NeighborsTransformer.fit`, `NeighborsTransformer.transform`",
        lambda a: tm.sklearn.NeighborsTransformer().fit(a).transform(a),
        "scikit-learn",
        lambda a: KNeighborsTransformer(metric="cosine", n_jobs=THREADS).fit(a).transform(a),
        has_same_distances,
        USUAL,
        size_divisor=10,
    ),
    *make_cases(
        {
            "`sklearn.BipartiteEmbedder`: `BipartiteEmbedder.fit`": lambda a: tm.sklearn.BipartiteEmbedder(
                16
            ).fit(a),
            "`BipartiteEmbedder.transform`": lambda embedder, a: embedder.transform(a),
            "`e.embed_nodes`": lambda e, g: e.embed_nodes(g),
            "`e.vector`": lambda e, user: e.vector(user),
            "`e.to_pandas`": lambda e: e.to_pandas(),
            "`e.save`": lambda e, directory: e.save(directory / "written.embedding"),
            "`e.load`": lambda embedding_file: tm.Embedding.load(embedding_file),
            "`Walks.to_pandas`": lambda walks: walks.to_pandas(),
            "`b.describe`": lambda b: b.describe(),
            "`b.why_empty`": lambda empty_backbone: empty_backbone.why_empty(),
        },
        size_divisor=10,
    ),
    *make_cases(
        {
            "`b.to_igraph`": lambda b: b.to_igraph(),
            "`b.to_networkx`": lambda b: b.to_networkx(),
            "`b.write`": lambda b, directory: b.write(directory / "backbone.csv"),
        },
        size_divisor=40,
    ),
]
