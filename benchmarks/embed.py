"""Embeddings against fastnode2vec and scikit-network, and walks against fastnode2vec's.

python -m benchmarks.embed [walks] [growth] [stability] [senate] [groceries] [movietweetings] [gowalla]
"""

import sys
import warnings
from functools import partial

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.cluster import KMeans
from sknetwork.embedding import Spectral

import twomode as tm
from benchmarks import graphs
from benchmarks.harness import THREADS, call_peer, format_duration, measure_best_time, print_header, print_row

DIM = 64
NEIGHBOR_COUNT, RECOMMENDATION_COUNT, BATCH_SIZE = 10, 20, 2_000


def normalize_rows(vectors):
    lengths = np.linalg.norm(vectors, axis=1, keepdims=True)
    return (vectors / np.where(lengths > 0, lengths, 1)).astype(np.float32)


def compute_label_agreement(vectors, labels, node_mask=True):
    """Return the mean Jaccard index of a node's labels and those of its ten nearest labeled nodes."""
    keep_mask = labels.any(axis=1) & node_mask
    vectors, labels, overlaps = normalize_rows(vectors[keep_mask]), labels[keep_mask], []
    for start in range(0, len(vectors), BATCH_SIZE):
        cosines = vectors[start : start + BATCH_SIZE] @ vectors.T
        np.fill_diagonal(cosines[:, start:], -2)
        neighbor_labels = labels[np.argpartition(-cosines, NEIGHBOR_COUNT, axis=1)[:, :NEIGHBOR_COUNT]]
        source_labels = labels[start : start + BATCH_SIZE, None]
        overlaps.append(
            (source_labels & neighbor_labels).sum(axis=2) / (source_labels | neighbor_labels).sum(axis=2)
        )
    return np.concatenate(overlaps).mean()


def compute_recall(users, items, train, test):
    """Recall@20 of the unseen items that are nearest to each user, over a fixed sample of users."""
    sample = np.random.default_rng(0).permutation(np.flatnonzero(test.sum(axis=1)))[:BATCH_SIZE]
    cosines = normalize_rows(users[sample]) @ normalize_rows(items).T
    cosines[train[sample].nonzero()] = -2
    top_items = np.argpartition(cosines, -RECOMMENDATION_COUNT, axis=1)[:, -RECOMMENDATION_COUNT:]
    test_mask = test[sample].astype(bool).toarray()
    return (np.take_along_axis(test_mask, top_items, axis=1).sum(axis=1) / test_mask.sum(axis=1)).mean()


def encode_one_hot(labels, ids):
    return labels.reindex(ids).fillna("").str.get_dummies("|").to_numpy(bool)


# Each task gives a graph, the side to embed, and named scores of the (left, right) vectors.
def build_senate_task():
    g = graphs.load_senate()
    parties = encode_one_hot(
        pd.read_csv(graphs.get_data_path("senate108/senators.csv"), index_col=0).party, g.left.ids
    )
    return g, "left", {"party": lambda left, _: compute_label_agreement(left, parties)}


def build_groceries_task():
    g, table = graphs.load_groceries(), pd.read_csv(graphs.get_data_path("groceries/item_labels.csv"))
    categories = encode_one_hot(table.level1.set_axis(table.labels.str.strip()), g.right.ids.str.strip())
    return g, "right", {"category": lambda _, right: compute_label_agreement(right, categories)}


def build_movietweetings_task():
    g, lines = (
        graphs.load_movietweetings(),
        graphs.get_data_path("movietweetings/movies.dat").read_text("utf-8"),
    )
    films = pd.Series({line.split("::")[0]: line.split("::")[2] for line in lines.strip().split("\n")})
    genres, rated = encode_one_hot(films, g.right.ids), g.degrees("right").to_numpy() >= 5
    scores = {
        "genres": lambda _, right: compute_label_agreement(right, genres),
        "genres, 5+ ratings": lambda _, right: compute_label_agreement(right, genres, rated),
    }
    return g, "right", scores


def build_gowalla_task():
    g, test_edges = graphs.load_gowalla(), graphs.load_gowalla("test").to_pandas()
    train, coordinates = (
        g.to_scipy(),
        (g.left.get_indices(test_edges.iloc[:, 0]), g.right.get_indices(test_edges.iloc[:, 1])),
    )
    test = sparse.csr_array((np.ones(len(test_edges)), coordinates), shape=g.shape)
    scores = {
        "recall, user's vector": lambda left, right: compute_recall(left, right, train, test),
        "recall, mean of places": lambda _, right: compute_recall(
            train @ normalize_rows(right), right, train, test
        ),
    }
    return g, "right", scores


def run_sknetwork_spectral(matrix):
    model = Spectral(DIM).fit(matrix, force_bipartite=True)
    return model.embedding_row_, model.embedding_col_


def run_twomode(g, onto, method):
    e = tm.embed(g, onto, method, dim=DIM)
    return (e.vectors, e.other.vectors) if onto == "left" else (e.other.vectors, e.vectors)


def compare_embeddings(name, build_task):
    g, onto, scores = build_task()
    matrix = sparse.csr_matrix(g.to_scipy())
    peers = {
        "fastnode2vec": (lambda: call_peer("train_node2vec", matrix, DIM, THREADS), ["pmi", "node2vec"]),
        "scikit-network": (lambda: run_sknetwork_spectral(matrix), ["spectral"]),
    }
    print_header(name, "time", "speed-up", *scores)
    for peer, (run_peer, methods) in peers.items():
        peer_time, vectors = measure_best_time(run_peer, budget=1.5)
        print_row(
            peer, format_duration(peer_time), "", *(f"{score(*vectors):.3f}" for score in scores.values())
        )
        for method in methods:
            time, vectors = measure_best_time(lambda method=method: run_twomode(g, onto, method), budget=1.5)
            ratio = f"{peer_time / time:.3g}x"
            print_row(
                f"`{method}`",
                format_duration(time),
                ratio,
                *(f"{score(*vectors):.3f}" for score in scores.values()),
            )


def compare_walks():
    networks = {
        "Gowalla": graphs.load_gowalla(),
        "films, cosine top 20": tm.project(
            graphs.load_movietweetings(), "right", "cosine", top_k=20
        ).symmetrize(),
    }
    print_header("one walk a node", "p, q", "fastnode2vec", "1 thread", "speed-up", f"{THREADS} threads")
    for name, network in networks.items():
        adjacency = network.to_scipy()
        if isinstance(network, tm.Bipartite):
            adjacency = sparse.block_array([[None, adjacency], [adjacency.T, None]], format="csr")
        for p, q in [(1.0, 1.0), (0.5, 2.0), (2.0, 0.5)]:

            def sample_walks(threads, network=network, p=p, q=q):
                return tm.walks(network, walks_per_node=1, p=p, q=q, threads=threads)

            peer_time, _ = measure_best_time(partial(call_peer, "sample_walks", adjacency, p, q), repeats=2)
            serial_time, parallel_time = (
                measure_best_time(lambda n=n: sample_walks(n), repeats=3)[0] for n in (1, THREADS)
            )
            print_row(
                name,
                f"{p:g}, {q:g}",
                format_duration(peer_time),
                format_duration(serial_time),
                f"{peer_time / serial_time:.1f}x",
                format_duration(parallel_time),
            )


def measure_stability():
    """Measure fold-in and alignment on Online Retail's customers, before and after its last day."""
    path = graphs.get_data_path("online_retail/transactions.csv.gz")
    g = tm.read(path, left="CustomerID", right="StockCode", weight=False, time="InvoiceDate")
    earlier_graph, ids = g.select_window(end="2011-12-09"), g.ids("left")
    print_header("method", "known nodes", "unseen nodes", "changed segment", "aligned")
    for method in ("pmi", "spectral", "node2vec"):
        e, earlier = (tm.embed(graph, "left", method) for graph in (g, earlier_graph))
        partial_fit = tm.embed(g.select_nodes("left", ids.difference(ids[::20])), "left", method).align_to(e)
        folded = e.embed_nodes(g), partial_fit.embed_nodes(g.select_nodes("left", ids[::20]))
        cosines = [(new.vectors * e.vector(new.ids)).sum(axis=1).mean() for new in folded]
        common_ids = earlier.ids.difference(earlier.isolates)
        segments = KMeans(8, random_state=0).fit(earlier.vector(common_ids))
        changes = [
            np.mean(segments.predict(later.vector(common_ids)) != segments.labels_)
            for later in (e, e.align_to(earlier))
        ]
        print_row(f"`{method}`", *(f"{x:.3f}" for x in cosines), *(f"{x:.1%}" for x in changes))


def benchmark_scaling():
    """Measure how the time grows with ten times the nodes and edges."""
    pair = [tm.datasets.random(50_000 * scale, 10_000 * scale, 400_000 * scale) for scale in (1, 10)]
    print_header("Random edges", "400,000", "4 million", "ratio")
    for method in ("pmi", "spectral"):
        small, large = (
            measure_best_time(lambda g=g, method=method: tm.embed(g, "left", method))[0] for g in pair
        )
        print_row(f"`{method}`", format_duration(small), format_duration(large), f"{large / small:.0f}x")


if __name__ == "__main__":
    warnings.simplefilter("ignore", tm.TwomodeWarning)
    tm.compile_kernels()
    tasks = {
        "senate": build_senate_task,
        "groceries": build_groceries_task,
        "movietweetings": build_movietweetings_task,
        "gowalla": build_gowalla_task,
    }
    others = {"walks": compare_walks, "growth": benchmark_scaling, "stability": measure_stability}
    for name in sys.argv[1:] or [*others, *tasks]:
        others[name]() if name in others else compare_embeddings(name, tasks[name])
