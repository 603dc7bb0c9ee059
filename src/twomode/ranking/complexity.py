"""Economic complexity. Rows are economies and columns are products; only the presence of an edge counts."""

import numpy as np

from twomode.engine import label_components
from twomode.errors import InputError
from twomode.graph import Bipartite, Side, check_weights_read, split_lineage
from twomode.ranking.propagation import Scores
from twomode.ranking.solvers import MAX_ITERATIONS, ConvergenceError, Operator, find_leading_eigenvector
from twomode.runtime import Floats, choose_wording, format_option
from twomode.sparse import Csr, select_columns

_EIGENVECTOR_TOLERANCE = 1e-5
_FITNESS_TOLERANCE = 1e-8


def check_specializations(g: Bipartite, method: str) -> None:
    """Raise InputError unless `g` is unweighted, or its weights are RCA values that passed a threshold."""
    check_weights_read(g, f"The RCA step before the method {method!r}")
    is_rca = is_thresholded = False
    for step in split_lineage(g)[1]:
        if step.name == "reweight":
            is_rca, is_thresholded = step.arguments["scheme"] == "rca", False
        elif step.name == "filter" and step.arguments.get("min_weight") is not None:
            is_thresholded = is_rca
    if not is_thresholded and (g.positive.biadjacency.values != 1).any():
        threshold = choose_wording(".filter(min_weight=1)", "--min-edge-weight 1")
        rca, binary = (choose_wording(f"g.reweight({s!r})", f"--reweight {s} ") for s in ("rca", "binary"))
        raise InputError(
            f"The method {method!r} counts each edge as a specialization, but this graph has weights. Keep "
            f"the revealed comparative advantages of 1 or more with {'' if is_rca else rca}{threshold}, or "
            f"use {binary.strip()} if every edge is already a specialization."
        )


def compute_complexity_indices(economies: Side) -> Scores:
    """Return ECI and PCI: the second singular vectors of the degree-normalized matrix, standardized."""
    matrix = _get_connected_matrix(economies)
    if matrix.n_rows <= matrix.n_cols:  # the solver's vectors have the length of the smaller side
        eci, pci = _compute_second_vectors(matrix)
    else:
        pci, eci = _compute_second_vectors(matrix.transpose())
    sign = 1 if eci @ matrix.deg >= 0 else -1
    return _restore_isolates(economies, sign * eci), _restore_isolates(economies.other, sign * pci)


def _compute_second_vectors(matrix: Csr) -> Scores:
    operator, root_degrees = Operator(matrix, 0.5), np.sqrt(matrix.deg)

    def deflate(values: Floats) -> Floats:
        return values - root_degrees * (root_degrees * values).sum() / matrix.nnz

    # Two starting vectors reach the same eigenvector only if it is unique.
    is_defined = min(matrix.n_rows, matrix.n_cols) > 1 and matrix.nnz < matrix.n_rows * matrix.n_cols
    if is_defined:
        first, second = (
            find_leading_eigenvector(lambda values: deflate(operator.multiply_gram(values)), deflate(start))
            for start in np.random.default_rng(0).standard_normal((2, matrix.n_rows))
        )
        is_defined = 1 - abs(float(first @ second)) < _EIGENVECTOR_TOLERANCE
    if not is_defined:
        raise InputError("ECI and PCI are undefined for this graph: its second eigenvector is not unique.")
    column_values = operator.multiply_transpose(first) / np.sqrt(operator.column_strengths)
    return _standardize(first / root_degrees), _standardize(column_values)


def compute_fitness(economies: Side, iterations: int | None) -> Scores:
    """Return fitness and product complexity, each with a mean of 1, by simultaneous updates from ones."""
    matrix = _get_connected_matrix(economies)
    operator = Operator(matrix, 0)
    fitness, complexity = np.ones(matrix.n_rows), np.ones(matrix.n_cols)
    for _ in range(iterations or MAX_ITERATIONS):
        previous = np.concatenate([fitness, complexity])
        # In a strongly nested graph some fitnesses tend to 0, and their reciprocals must stay finite.
        reciprocals = 1 / fitness.clip(min=1e-200)
        fitness, complexity = operator.multiply(complexity), 1 / operator.multiply_transpose(reciprocals)
        fitness, complexity = fitness / fitness.mean(), complexity / complexity.mean()
        change = np.abs(np.concatenate([fitness, complexity]) - previous).max()
        if iterations is None and change < _FITNESS_TOLERANCE:
            break
    else:
        if iterations is None:
            raise ConvergenceError(
                f"Fitness did not converge in {MAX_ITERATIONS:,} iterations (last change: {change:.2g}). "
                f"Pass a fixed number of updates, such as {format_option('iterations', 100)}."
            )
    return _restore_isolates(economies, fitness), _restore_isolates(economies.other, complexity)


def _get_connected_matrix(economies: Side) -> Csr:
    """Return the unweighted matrix without isolated nodes, or raise InputError if it is not connected."""
    matrix, transpose = economies.matrix, economies.other.matrix
    row_mask, column_mask = matrix.lengths > 0, transpose.lengths > 0
    labels = label_components(matrix)[: matrix.n_rows][row_mask]
    if (component_count := len(np.unique(labels))) != 1:
        smallest = np.bincount(labels)[labels].argsort(kind="stable")[:1]
        examples = [
            f", and the smallest contains {node!r}" for node in economies.nodes.ids[row_mask][smallest]
        ]
        raise InputError(
            "Economic complexity compares nodes only within one connected component, but the edges of this "
            f"graph form {component_count:,}{''.join(examples)}. Select the nodes of one component."
        )
    return select_columns(matrix.take(np.flatnonzero(row_mask)), column_mask).with_weights(None)


def _standardize(values: Floats) -> Floats:
    return (values - values.mean()) / values.std(ddof=1)


def _restore_isolates(side: Side, values: Floats) -> Floats:
    scores = np.full(len(side.nodes), np.nan)
    scores[side.matrix.lengths > 0] = values
    return scores
