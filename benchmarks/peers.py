"""The peers that have no build for Python 3.15. `harness.call_peer` runs this file in a second interpreter.

It reads pickled (function name, arguments) requests, and replies with the result and the measured seconds.
"""

import gc
import pickle
import sys
import time
from contextlib import contextmanager

import numpy as np

_durations = []


@contextmanager
def measure_time():
    """Time the block. Imports, compilation and the transfer of inputs and results stay outside it."""
    gc.collect()
    start = time.perf_counter()
    yield
    _durations.append(time.perf_counter() - start)


def count_pairs(matrix, threads):
    """Return the number of nonzero entries of `matrix @ matrix.T`, by python-graphblas."""
    import graphblas as gb

    gb.ss.config["nthreads"] = threads
    with measure_time():
        rows = gb.io.from_scipy_sparse(matrix)
        product = gb.semiring.plus_pair(rows @ rows.T).new()
    return product.nvals


def sum_minima(matrix, threads):
    """Return the product of `matrix` and its transpose over python-graphblas's (plus, min) semiring."""
    import graphblas as gb

    gb.ss.config["nthreads"] = threads
    with measure_time():
        rows = gb.io.from_scipy_sparse(matrix)
        return gb.io.to_scipy_sparse(gb.semiring.plus_min(rows @ rows.T).new())


def train_node2vec(matrix, dim, threads):
    """Return fastnode2vec's (left, right) vectors, with twomode's default walks and window."""
    import fastnode2vec

    edges = matrix.tocoo()
    weighted = bool((edges.data != 1).any())
    columns = [edges.row, edges.col + matrix.shape[0], *[edges.data] * weighted]
    rows = zip(*(column.tolist() for column in columns), strict=True)
    graph = fastnode2vec.Graph(rows, directed=False, weighted=weighted, verbose=False)
    graph.generate_random_walk(40, 1.0, 1.0, 0)  # compile
    with measure_time():
        # With a seed, fastnode2vec would reuse the same random numbers in every batch.
        model = fastnode2vec.Node2Vec(graph, dim=dim, walk_length=40, window=5, workers=threads)
        model.train(10, verbose=False)
        vectors = np.zeros((sum(matrix.shape), dim), np.float32)
        vectors[model.wv.index_to_key] = model.wv.vectors
    return np.split(vectors, [matrix.shape[0]])


def sample_walks(adjacency, p, q):
    """Return a walk of 40 nodes from each linked node, by fastnode2vec's kernel without its name lookup."""
    from fastnode2vec.graph import _csr_row_cumsum, _random_walk, _random_walk_weighted

    degrees = np.diff(adjacency.indptr)
    walk, arrays = _random_walk, [adjacency.indptr, adjacency.indices]
    if (adjacency.data != 1).any():
        walk = _random_walk_weighted
        arrays.append(_csr_row_cumsum(adjacency.indptr, adjacency.data / adjacency.sum(1).repeat(degrees)))
    starts = np.flatnonzero(degrees).tolist()
    walk(*arrays, 40, p, q, starts[0])  # compile
    with measure_time():
        walks = [walk(*arrays, 40, p, q, node) for node in starts]
    return np.array(walks)


def write_word2vec(ids, vectors, path):
    """Write word2vec text with gensim."""
    from gensim.models import KeyedVectors

    with measure_time():
        table = KeyedVectors(vectors.shape[1])
        table.add_vectors(ids, vectors)
        table.save_word2vec_format(path)


if __name__ == "__main__":
    requests, replies, sys.stdout = sys.stdin.buffer, sys.stdout.buffer, sys.stderr
    while requests.peek(1):
        name, arguments = pickle.load(requests)
        pickle.dump((globals()[name](*arguments), _durations.pop()), replies)
        replies.flush()
