"""Orthogonal Procrustes alignment of two embeddings."""

import numpy as np
import pandas as pd

from twomode.display import format_count
from twomode.errors import InputError
from twomode.graph import Nodes
from twomode.linalg import Vectors
from twomode.runtime import emit_warning


def compute_rotation(
    nodes: Nodes, vectors: Vectors, earlier_nodes: Nodes, earlier_vectors: Vectors
) -> Vectors:
    """Return the orthogonal matrix that best maps `vectors` to `earlier_vectors` on the common nodes."""
    dim = vectors.shape[1]
    if earlier_vectors.shape[1] != dim:
        raise InputError(
            f"The earlier embedding has {earlier_vectors.shape[1]} dimensions, and this one has {dim}. "
            "Embed both with the same dim."
        )
    indices = earlier_nodes.match_indices(nodes.ids)
    source, target = vectors[indices >= 0], earlier_vectors[indices[indices >= 0]]
    common_count = int((source.any(axis=1) & target.any(axis=1)).sum())
    if not common_count:
        raise InputError(
            f"No {nodes.name} has a vector in the earlier embedding of {earlier_nodes.name}. "
            "Align embeddings of the same side, with the same ids."
        )
    is_renamed = nodes.name.casefold() != earlier_nodes.name.casefold()
    if (
        is_renamed
        and pd.to_numeric(pd.Series(nodes.ids[indices >= 0].astype(str)), errors="coerce").notna().all()
    ):
        raise InputError(
            f"The earlier embedding is of {earlier_nodes.name}, and this one is of {nodes.name}. Their only "
            "common ids are numbers, which may coincide. If the sides are the same, give them the same name."
        )
    if common_count < min(dim, len(nodes)):
        emit_warning(
            f"The two embeddings share only {format_count(common_count, 'node')}, which cannot align all "
            f"{dim} dimensions."
        )
    left, _, right = np.linalg.svd((source.T @ target).astype(np.float64))
    rotation: Vectors = (left @ right).astype(np.float32)
    return rotation
