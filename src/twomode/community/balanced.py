"""A given number of groups of comparable size: size-constrained spherical k-means on the embedding."""

import math
import warnings
from collections.abc import Callable
from itertools import pairwise

import numpy as np
from scipy import sparse

from twomode.community.modularity import ModularityProblem
from twomode.embedding import embed
from twomode.errors import InputError, TwomodeWarning
from twomode.graph import Bipartite
from twomode.linalg import limit_blas_threads
from twomode.projection import Projection
from twomode.runtime import Bools, Floats, Ints, check_memory, format_option

DEFAULT_RESTART_COUNT = 4
_SIZE_RANGE = (0.5, 1.5)  # of each group on each side, relative to the mean size
_MAX_ITERATION_COUNT = 25
_CONVERGED_FRACTION = 0.002  # of the nodes, which change their group in one iteration
_DIMENSION_RANGE = (2, 128)


def find_balanced_labels(
    network: Bipartite | Projection,
    problem: ModularityProblem,
    group_count: int,
    *,
    restart_count: int,
    seed: int,
    threads: int | None,
    advance: Callable[[float], None],
) -> Ints:
    """Return each node's group in the run of highest modularity, numbered as in `renumber_labels`."""
    active = np.flatnonzero(problem.adjacency.lengths)
    boundaries = [int(np.searchsorted(active, len(network.left)))] if isinstance(network, Bipartite) else []
    sides = [slice(start, stop) for start, stop in pairwise([0, *boundaries, len(active)])]
    option = format_option("n_communities", group_count)
    if group_count > (limit := max(side.stop - side.start for side in sides)):
        raise InputError(f"{option} is too large: no side has more than {limit:,} nodes with edges.")
    check_memory(16 * len(active) * group_count, f"Clustering with {option}", "Ask for fewer communities.")

    vectors = _embed_nodes(network, problem, group_count, seed, threads)[active]
    negative_edges = problem.adjacency.filter_entries(problem.adjacency.values < 0)
    opponents = negative_edges.to_scipy()[active][:, active]
    opponents = sparse.diags_array(1 / problem.masses.sum(1)[active]) @ opponents
    candidates = []
    with limit_blas_threads():
        for rng in np.random.default_rng(seed).spawn(restart_count):
            labels = np.zeros(problem.adjacency.n_rows, np.int64)
            labels[active] = _run_kmeans(vectors, opponents, sides, group_count, rng)
            candidates.append(problem.renumber_labels(labels))
            advance(1)
    return max(candidates, key=lambda labels: problem.compute_modularity(labels, 1.0))


def _embed_nodes(
    network: Bipartite | Projection, problem: ModularityProblem, count: int, seed: int, threads: int | None
) -> Floats:
    """Return spectral vectors, in which the two sides of a graph share one space."""
    dim = int(np.clip(count, *_DIMENSION_RANGE))
    sources: list[tuple[Bipartite | Projection, str | None]]
    if isinstance(network, Bipartite):
        sources = [(network.positive, side) for side in network.sides]
    else:
        allies = problem.adjacency.filter_entries(problem.adjacency.values > 0)
        sources = [(Projection(network.nodes, allies, True, network.measure), None)]
    # A node without positive edges gets a zero vector, which is expected here.
    with warnings.catch_warnings(action="ignore", category=TwomodeWarning):
        embeddings = [
            embed(source, side, "spectral", dim=dim, seed=seed, threads=threads, progress=False)
            for source, side in sources
        ]
    return np.concatenate([embedding.vectors for embedding in embeddings])


def _run_kmeans(
    vectors: Floats, opponents: sparse.csr_array, sides: list[slice], count: int, rng: np.random.Generator
) -> Ints:
    """`opponents` holds each node's negative weights, relative to its total; they lower a group's score."""
    centroids, labels = _choose_centroids(vectors, count, rng), np.full(len(vectors), -1)
    indicator = sparse.csr_array((len(vectors), count), dtype=np.float32)
    for _ in range(_MAX_ITERATION_COUNT):
        scores: Floats = vectors @ centroids.T
        if opponents.nnz:
            scores += (opponents @ indicator).toarray()
        previous, labels = labels, np.concatenate([_assign_nodes(scores[side]) for side in sides])
        if np.mean(labels != previous) <= _CONVERGED_FRACTION:
            break
        ones = np.ones(len(labels), np.float32)
        indicator = sparse.csr_array((ones, labels, np.arange(len(labels) + 1)), indicator.shape)
        centroids = np.asarray(indicator.T @ vectors)
        centroids /= np.maximum(np.linalg.norm(centroids, axis=1, keepdims=True), 1e-12)
    return labels


def _choose_centroids(vectors: Floats, count: int, rng: np.random.Generator) -> Floats:
    """Return the initial centroids of k-means++."""
    distances, chosen = np.full(len(vectors), 2.0), []
    for _ in range(count):
        chosen.append(rng.choice(len(vectors), p=distances / distances.sum()))
        distances = np.clip(1.0 - vectors @ vectors[chosen[-1]], 1e-9, distances, dtype=np.float64)
    return vectors[chosen]


def _assign_nodes(scores: Floats) -> Ints:
    """Fill every group to its minimum size, and then assign the other nodes up to the maximum size.

    In each round, a node proposes its best group with capacity, and each group accepts its highest scores.
    """
    node_count, group_count = scores.shape
    minimum, maximum = (factor * node_count / group_count for factor in _SIZE_RANGE)
    minimum = min(math.ceil(minimum), node_count // group_count)
    maximum = max(math.floor(maximum), math.ceil(node_count / group_count))
    labels, sizes = np.full(node_count, -1), np.zeros(group_count, np.int64)
    for capacity in (minimum, maximum):
        while len(nodes := np.flatnonzero(labels < 0)) and len(groups := np.flatnonzero(sizes < capacity)):
            open_scores = scores if len(nodes) == node_count else scores.take(nodes, 0).take(groups, 1)
            labels[nodes] = proposals = groups[open_scores.argmax(1)]
            counts = np.bincount(proposals, minlength=group_count)
            for group in groups[(sizes + counts)[groups] > capacity]:
                members, counts[group] = nodes[proposals == group], capacity - sizes[group]
                labels[members[_mask_rejected(scores[members, group], counts[group])]] = -1
            sizes += counts
    return labels


def _mask_rejected(scores: Floats, accepted_count: int) -> Bools:
    """Return the mask of all but the highest `accepted_count` scores. Ties go to the smaller index."""
    threshold = np.partition(scores, -accepted_count)[-accepted_count]
    is_rejected: Bools = scores <= threshold
    is_rejected[np.flatnonzero(scores == threshold)[: accepted_count - np.count_nonzero(~is_rejected)]] = (
        False
    )
    return is_rejected
