"""Fold-in: compute a node's vector from its own edges, without changing the embedding space."""

from dataclasses import dataclass, replace

import numpy as np

from twomode.graph import Nodes
from twomode.linalg import SubspaceSolver, Vectors, center_vectors, invert_nonzero, normalize_vectors
from twomode.sparse import Csr

_RIDGE = 1e-4  # relative to the mean eigenvalue


@dataclass(frozen=True, eq=False)
class FoldIn:
    """The map `normalize(normalize(edges ** weight_exponent @ contexts) - offset)`."""

    neighbors: Nodes  # the side that the edges lead to
    contexts: Vectors  # one row for each of `neighbors`
    weight_exponent: float  # 0 if the space was fitted without weights
    offset: Vectors  # one row

    def embed_rows(self, edges: Csr, solver: SubspaceSolver) -> Vectors:
        """Return a unit vector for each row of positive `edges`, or zeros if it has no useful neighbor."""
        vectors = average_neighbors(raise_weights(edges, self.weight_exponent), self.contexts, solver)
        return center_vectors(vectors, self.offset)

    def rotate_space(self, rotation: Vectors) -> FoldIn:
        return replace(self, contexts=self.contexts @ rotation, offset=self.offset @ rotation)


type SideVectors = tuple[Vectors, FoldIn | None]


def build_fold_in(neighbors: Nodes, contexts: Vectors, weight_exponent: float) -> FoldIn:
    """Return a fold-in without an offset."""
    offset = np.zeros((1, contexts.shape[1]), np.float32)
    return FoldIn(Nodes(neighbors.name, neighbors.ids), contexts, weight_exponent, offset)


def fit_fold_in(
    neighbors: Nodes, edges: Csr, transpose: Csr, vectors: Vectors, solver: SubspaceSolver
) -> FoldIn:
    """Approximate `vectors` that are not linear in their rows of `edges`, such as those of node2vec.

    Each context is the mean of its nodes' vectors. That average favors the common directions, so a linear
    map, fitted by least squares, restores the others.
    """
    contexts = average_neighbors(raise_weights(transpose, 0.5), vectors, solver)
    estimates = average_neighbors(raise_weights(edges, 0.5), contexts, solver)
    gram = solver.compute_inner_products(estimates, estimates)
    gram += np.eye(len(gram)) * (_RIDGE * gram.diagonal().mean() or 1)
    correction = np.linalg.solve(gram, solver.compute_inner_products(estimates, vectors))
    return build_fold_in(neighbors, solver.multiply_tall(contexts, correction), 0.5)


def average_neighbors(edges: Csr, vectors: Vectors, solver: SubspaceSolver) -> Vectors:
    """Return the normalized, weighted mean of each row's neighbors' vectors."""
    if edges.weights is None:  # a plain sum has the same direction, and cannot underflow
        return normalize_vectors(solver.make_operator(edges.to_scipy(copy=False))(vectors))
    return normalize_vectors(compute_weighted_means(edges, vectors, solver))


def compute_weighted_means(edges: Csr, vectors: Vectors, solver: SubspaceSolver) -> Vectors:
    matrix = edges.to_scipy(copy=False)
    shares = solver.scale_matrix(matrix, invert_nonzero(edges.strength), np.ones(edges.n_cols))
    return solver.make_operator(shares)(vectors)


def raise_weights(edges: Csr, exponent: float) -> Csr:
    return edges if edges.weights is None or exponent == 1 else edges.with_weights(edges.weights**exponent)
