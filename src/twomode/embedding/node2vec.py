"""node2vec (Grover and Leskovec, 2016): skip-gram, trained on random walks."""

from dataclasses import dataclass

import numpy as np

from twomode.embedding.network import Network
from twomode.embedding.random_walks import WalkOptions, sample_network_walks
from twomode.engine import train_skipgram
from twomode.errors import InputError
from twomode.linalg import Vectors, center_vectors, normalize_vectors
from twomode.runtime import check_count, format_option

_MAX_WALK_LENGTH = 10_000  # bounds the work of one kernel call, which scans whole walks


@dataclass(frozen=True)
class Node2vecOptions(WalkOptions):
    """The validated options of the walks and of training, which `embed` describes."""

    window: int = 5
    epochs: int | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        check_count("window", self.window)
        check_count("epochs", self.epochs)
        if not 2 <= self.walk_length <= _MAX_WALK_LENGTH:
            raise InputError(
                f"{format_option('walk_length')} must be from 2 to {_MAX_WALK_LENGTH:,} for node2vec, "
                f"got {self.walk_length}."
            )


def embed_node2vec(
    network: Network, dim: int, options: Node2vecOptions, seed: int, threads: int, progress: bool | None
) -> Vectors:
    """Return a vector for each node of every side."""
    if not network.degrees.any():
        return np.zeros((len(network), dim), np.float32)
    walks = sample_network_walks(network, options, seed, threads, progress)
    vectors = train_skipgram(
        walks, len(network), dim, options.window, options.epochs, seed, threads, progress
    )
    vectors[network.degrees == 0] = 0
    for node_slice in map(network.get_node_slice, range(len(network.sides))):
        center_vectors(normalize_vectors(vectors[node_slice]))
    return vectors
