"""`tm.embed`: validate the options, and run one of the embedding methods."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from twomode.display import format_count
from twomode.embedding.fold_in import SideVectors, fit_fold_in
from twomode.embedding.network import Network, build_network
from twomode.embedding.node2vec import Node2vecOptions, embed_node2vec
from twomode.embedding.pmi import DEFAULT_TOP_K, embed_graph_pmi, embed_projection_pmi
from twomode.embedding.result import Embedding
from twomode.embedding.spectral import embed_spectral
from twomode.errors import InputError
from twomode.graph import Bipartite
from twomode.linalg import SubspaceSolver, Vectors, limit_blas_threads
from twomode.projection import Projection, project
from twomode.runtime import (
    check_choice,
    check_count,
    check_memory,
    emit_warning,
    format_option,
    get_thread_count,
    progress_bar,
)

_METHODS = ("pmi", "spectral", "node2vec")
_DEFAULT_DIM = 64
_BYTES_PER_PAIR = 44  # at the peak, when the pairs are made symmetric
_VECTOR_COPY_COUNT = 6  # at the peak of the factorization


def embed(
    g: Bipartite | Projection,
    onto: str | None = None,
    method: str = "pmi",
    *,
    dim: int | None = None,
    seed: int = 0,
    measure: Any = None,
    params: Mapping[str, float] | None = None,
    top_k: int | None = None,
    walks_per_node: int | None = None,
    walk_length: int | None = None,
    p: float | None = None,
    q: float | None = None,
    window: int | None = None,
    epochs: int | None = None,
    threads: int | None = None,
    progress: bool | None = None,
) -> Embedding:
    """Give each node a vector of length 1, such that similar nodes lie close together.

    Parameters
    ----------
    g
        A bipartite graph, or a projection or backbone.
    onto
        The side of a graph to embed.
    method
        "pmi", "spectral" or "node2vec".
    dim
        The number of dimensions, 64 by default, and never more than the number of nodes.
    seed
        On one machine, the same seed gives the same vectors for any `threads`.
    measure, params
        Embed the graph's projection by this measure, formula or function, with these parameters.
    top_k
        For "pmi" on a graph, or with `measure`: how many pairs each node keeps. Default: 100.
    walks_per_node, walk_length, p, q
        For "node2vec", as in `tm.walks`.
    window
        For "node2vec", the maximum number of steps between the nodes of a training pair. Default: 5.
    epochs
        For "node2vec", the passes over the walks. Default: 1, and more on a small network.
    threads
        Defaults to the CPUs that the process may use.
    progress
        Show a progress bar. By default, long work shows one in a terminal or notebook.

    Returns
    -------
    Embedding
        A node that is linked to no other gets zeros, and a warning counts such nodes.

    Raises
    ------
    InputError
        If an option does not apply to `method`, or an edge has a negative weight.
    TooLargeError
        If the vectors or the walks would not fit in memory.

    References
    ----------
    Grover and Leskovec (2016), node2vec: Scalable feature learning for networks.

    Examples
    --------
    >>> import twomode as tm
    >>> e = tm.embed(tm.datasets.shoppers(), onto="customer")
    >>> e.vectors.shape
    (10, 10)
    >>> sorted(e.similar("Ava", n=2)["target"])
    ['Alex', 'Sophia']
    """
    check_choice("method", method, _METHODS)
    check_count("dim", dim)
    check_count("top_k", top_k)
    check_count("seed", seed, 0, required=True)
    threads = get_thread_count(threads)
    node2vec_options = _build_node2vec_options(
        method, walks_per_node=walks_per_node, walk_length=walk_length, p=p, q=q, window=window, epochs=epochs
    )
    _check_option_combination(g, onto, method, measure, params, top_k)
    top_k = top_k or DEFAULT_TOP_K
    projected_graph = None
    if measure is not None and isinstance(g, Bipartite) and onto is not None:
        projected_graph = build_network(g.positive, onto, "an embedding")
        projection = project(
            g, onto, measure, params=params, top_k=top_k, min_weight=0, threads=threads, progress=progress
        )
        g, onto = projection.symmetrize("mean"), None

    network = build_network(g, onto, "an embedding")
    nodes = network.sides[network.onto]
    # All methods but PMI embed both sides together.
    node_count = len(nodes) if method == "pmi" else len(network)
    effective_dim = min(int(dim or _DEFAULT_DIM), max(node_count, 1))
    if dim is not None and effective_dim < dim:
        emit_warning(
            f"There are only {format_count(node_count, 'node')} to embed, so {format_option('dim')} is "
            f"{effective_dim} rather than {dim}."
        )
    _check_memory(network, effective_dim, top_k if method == "pmi" and network.is_bipartite else 0)

    if method == "node2vec":
        vectors = embed_node2vec(network, effective_dim, node2vec_options, int(seed), threads, progress)
    show_progress = progress if method != "node2vec" else False
    with limit_blas_threads(), progress_bar("Factorizing", 1, show_progress) as advance:
        solver = SubspaceSolver(threads, seed, advance)
        if method == "node2vec":
            sides = [
                _add_fold_in(network, side, vectors[network.get_node_slice(side)], solver)
                for side in range(len(network.sides))
            ]
        elif method == "spectral":
            sides = embed_spectral(network, effective_dim, solver)
        elif network.is_bipartite:
            sides = embed_graph_pmi(network, effective_dim, top_k, solver, progress)
        else:
            sides = [(embed_projection_pmi(network, effective_dim, solver), None)]
        if projected_graph is not None:
            sides = [_add_fold_in(projected_graph, projected_graph.onto, sides[0][0], solver)]
    if (projected_graph or network).matrices[0].weights is None:  # new edges must be unweighted too
        sides = [(vectors, fold_in and replace(fold_in, weight_exponent=0.0)) for vectors, fold_in in sides]
    embedding = _build_embedding(network, method, sides)
    if len(isolates := embedding.isolates):
        examples = ", ".join(map(repr, isolates[:3].tolist())) + ", ..." * (len(isolates) > 3)
        emit_warning(
            f"{len(isolates):,} of the {len(nodes):,} nodes of {nodes.name!r} "
            f"{'is' if len(isolates) == 1 else 'are'} linked to no other, and got zeros: {examples}"
        )
    return embedding


def _check_option_combination(
    g: Bipartite | Projection,
    onto: str | None,
    method: str,
    measure: object,
    params: object,
    top_k: int | None,
) -> None:
    if isinstance(g, Bipartite) and onto is None:
        choices = " or ".join(format_option("onto", side.name) for side in (g.left, g.right))
        raise InputError(f"{format_option('onto')} is required for a bipartite graph. Use {choices}.")
    if isinstance(g, Projection) and not (measure is None and top_k is None):
        raise InputError("measure and top_k do not apply to a projection. Pass them to tm.project instead.")
    if measure is None and params is not None:
        raise InputError(f"{format_option('params')} requires {format_option('measure')}.")
    if measure is None and top_k is not None and method != "pmi":
        raise InputError(
            f"{format_option('top_k')} has no effect with {format_option('method', method)}, which uses the "
            f"whole graph, unless {format_option('measure')} is given."
        )


def _build_node2vec_options(method: str, **options: Any) -> Node2vecOptions:
    given = {name: value for name, value in options.items() if value is not None}
    if given and method != "node2vec":
        raise InputError(
            f"Only {format_option('method', 'node2vec')} takes {' and '.join(map(format_option, given))}, "
            f"got {format_option('method', method)}."
        )
    return Node2vecOptions(**given)


def _check_memory(network: Network, effective_dim: int, top_k: int) -> None:
    node_count = len(network.sides[network.onto])
    path_count = float(np.square(network.matrices[-1 - network.onto].deg).sum())
    pair_bytes = _BYTES_PER_PAIR * min(node_count * min(int(top_k), node_count), path_count)
    vector_bytes = _VECTOR_COPY_COUNT * 4 * len(network) * effective_dim
    option = format_option("top_k" if pair_bytes > vector_bytes else "dim")
    check_memory(max(pair_bytes, vector_bytes), "This embedding", f"Lower {option}.")


def _add_fold_in(network: Network, side: int, vectors: Vectors, solver: SubspaceSolver) -> SideVectors:
    if not network.is_bipartite:
        return vectors, None
    edges, transpose = network.matrices[side], network.matrices[1 - side]
    return vectors, fit_fold_in(network.sides[1 - side], edges, transpose, vectors, solver)


def _build_embedding(network: Network, method: str, sides: list[SideVectors]) -> Embedding:
    """Return the embedding of `network.onto`, given the vectors of every side from left to right."""
    embeddings = [
        Embedding(
            network.sides[side],
            vectors,
            method,
            network.degrees[network.get_node_slice(side)],
            network.inputs,
            _fold_in=fold_in,
            _side_alias=("left", "right")[side] if network.is_bipartite else None,
        )
        for side, (vectors, fold_in) in enumerate(sides)
    ]
    return replace(embeddings.pop(network.onto), _other=next(iter(embeddings), None))
