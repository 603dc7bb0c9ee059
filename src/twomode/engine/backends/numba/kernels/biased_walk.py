"""Second-order (node2vec) random walks, by rejection sampling.

Small inputs run this function as plain Python. Numba draws the same numbers from a NumPy generator, so both
backends give the same walks.
"""

import numpy as np

from twomode.runtime import Floats, Ints

ALIAS_RESOLUTION = 2**30  # the integer that represents a probability of 1 in an alias table
# After this many rejections more than the node's degree, exact sampling is cheaper.
_EXTRA_ATTEMPT_COUNT = 8


def extend_walks(
    indptr: Ints,
    indices: Ints,
    probabilities: Floats,
    alias_table: Ints,
    return_bias: float,
    neighbor_bias: float,
    outward_bias: float,
    rng: np.random.Generator,
    walks: Ints,
) -> None:
    """Fill `walks`, of the shape (steps, walks), from its first row. After a dead end, a walk holds -1.

    `indptr` and `indices` are an adjacency matrix with sorted rows. An edge's transition probability is
    multiplied by `return_bias` if it leads to the previous node, by `neighbor_bias` if it leads to a neighbor
    of that node, and otherwise by `outward_bias`. `probabilities` has the shape (nnz,) and `alias_table`
    (nnz, 3); both are empty for an unweighted graph.
    """
    weighted = len(probabilities) > 0
    max_bias, min_bias = max(neighbor_bias, outward_bias), min(neighbor_bias, outward_bias)

    def draw_neighbor(first: int, degree: int) -> int:
        variate = int(rng.random() * degree * ALIAS_RESOLUTION)
        edge = first + variate // ALIAS_RESOLUTION
        if weighted:
            return int(alias_table[edge, 1 + (variate % ALIAS_RESOLUTION >= alias_table[edge, 0])])
        return int(indices[edge])

    def find_edge(node: int, target: int) -> int:
        edge, size = indptr[node], indptr[node + 1] - indptr[node]
        while size > 1:
            half = size >> 1
            edge += half * (indices[edge + half] <= target)
            size -= half
        return int(edge) if indices[edge] == target else -1

    def get_probability(edge: int, degree: int) -> float:
        return float(probabilities[edge]) if weighted else 1.0 / degree

    # The walks are interleaved, so that the processor overlaps their cache misses.
    for step in range(1, walks.shape[0]):
        for walk in range(walks.shape[1]):
            node = walks[step - 1, walk]
            if node < 0 or indptr[node] == indptr[node + 1]:
                walks[step, walk] = -1
                continue
            first, degree = indptr[node], indptr[node + 1] - indptr[node]
            if step == 1 or degree == 1:
                walks[step, walk] = draw_neighbor(first, degree)
                continue

            # The return bias above `max_bias` is sampled separately, which keeps the rejection rate low.
            previous, excess, next_node = walks[step - 2, walk], 0.0, -1
            if return_bias > max_bias:
                # Without weights, the search for the return edge is deferred until it is drawn.
                edge = find_edge(node, previous) if weighted else first
                if edge >= 0:
                    excess = (return_bias - max_bias) * get_probability(edge, degree)
            for _ in range(degree + _EXTRA_ATTEMPT_COUNT):
                level = rng.random() * (max_bias + excess)
                target = previous if level >= max_bias else draw_neighbor(first, degree)
                if level >= max_bias:
                    accepted = excess > 0 and (weighted or find_edge(node, previous) >= 0)
                elif target == previous:
                    accepted = level < return_bias
                else:
                    accepted = level < min_bias or (find_edge(previous, target) >= 0) == (
                        neighbor_bias > outward_bias
                    )
                if accepted:
                    next_node = target
                    break
            if next_node < 0:
                total = 0.0
                for edge in range(first, first + degree):
                    target = indices[edge]
                    bias = (
                        return_bias
                        if target == previous
                        else neighbor_bias
                        if find_edge(previous, target) >= 0
                        else outward_bias
                    )
                    weight = bias * get_probability(edge, degree)
                    total += weight
                    if rng.random() * total <= weight:
                        next_node = target
            walks[step, walk] = next_node
