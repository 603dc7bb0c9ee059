"""The three phases of the Leiden algorithm: local moving, refinement and aggregation.

Small graphs run these functions as plain Python, and large ones compile them. The graph is a symmetric CSR
matrix (int64 indptr, int32 indices, float64 weights) with an empty diagonal and no stored zero. The expected
weight between nodes `u` and `v` is `coefficients[u] @ masses[v]`; both arrays have the shape (nodes, 2).
Labels are int32 and less than the node count. Each function stops early once `cancelled[0]` is set.
"""

import numpy as np

from twomode.runtime import Floats, Ints


def move_nodes(
    indptr: Ints,
    indices: Ints,
    weights: Floats,
    masses: Floats,
    coefficients: Floats,
    order: Ints,
    labels: Ints,
    cancelled: Ints,
) -> None:
    """Move each node to the community of highest gain, and revisit its neighbors, until no node moves."""
    node_count = len(order)
    totals = np.zeros((node_count, 2))
    sizes = np.zeros(node_count, np.int32)
    for node in range(node_count):
        totals[labels[node], 0] += masses[node, 0]
        totals[labels[node], 1] += masses[node, 1]
        sizes[labels[node]] += 1
    empty_labels = np.empty(node_count, np.int32)
    empty_count = 0
    for label in range(node_count):
        if sizes[label] == 0:
            empty_labels[empty_count] = label
            empty_count += 1

    sums = np.zeros(node_count)
    touched = np.empty(node_count + 1, np.uint32)
    is_touched = np.zeros(node_count, np.uint8)
    queue, is_queued = order.copy(), np.ones(node_count, np.uint8)
    head, tail, queue_length = 0, 0, node_count
    while queue_length and not cancelled[0]:
        node = queue[head]
        head = head + 1 if head + 1 < node_count else 0
        queue_length -= 1
        is_queued[node] = 0

        # Unsigned indices skip the check for negative ones, and the loop has no branch to mispredict.
        touched_count, strength = 0, 0.0
        for entry in range(np.uint64(indptr[node]), np.uint64(indptr[node + 1])):
            candidate = np.uint32(labels[np.uint32(indices[entry])])
            touched[touched_count] = candidate
            touched_count += 1 - int(is_touched[candidate])
            is_touched[candidate] = 1
            sums[candidate] += weights[entry]
            strength += abs(weights[entry])

        current, first, second = labels[node], coefficients[node, 0], coefficients[node, 1]
        sizes[current] -= 1
        for column in range(2):
            totals[current, column] = totals[current, column] - masses[node, column] if sizes[current] else 0
        # Staying wins by more than the rounding error, which guarantees termination.
        best = current
        best_gain = (
            sums[current] - first * totals[current, 0] - second * totals[current, 1] + 1e-11 * strength
        )
        for candidate in touched[:touched_count]:
            gain = sums[candidate] - first * totals[candidate, 0] - second * totals[candidate, 1]
            if gain > best_gain and sums[candidate] > 0:
                best, best_gain = np.int32(candidate), gain
            sums[candidate], is_touched[candidate] = 0, 0
        if best_gain < 0:
            empty_count -= 1
            best = empty_labels[empty_count]
        labels[node] = best
        sizes[best] += 1
        totals[best, 0] += masses[node, 0]
        totals[best, 1] += masses[node, 1]
        if best == current:
            continue
        if sizes[current] == 0:
            empty_labels[empty_count] = current
            empty_count += 1
        for entry in range(np.uint64(indptr[node]), np.uint64(indptr[node + 1])):
            neighbor = np.uint32(indices[entry])
            if not is_queued[neighbor] and labels[neighbor] != best:
                queue[tail], is_queued[neighbor] = neighbor, 1
                tail = tail + 1 if tail + 1 < node_count else 0
                queue_length += 1


def refine_communities(
    indptr: Ints,
    indices: Ints,
    weights: Floats,
    masses: Floats,
    coefficients: Floats,
    order: Ints,
    labels: Ints,
    cancelled: Ints,
    parts: Ints,
) -> None:
    """Split each community into connected parts, and write them to `parts`, numbered without gaps.

    Every node starts alone, and only a node that is still alone joins a neighbor's part.
    """
    node_count = len(order)
    totals, sums = masses.copy(), np.zeros(node_count)
    sizes = np.ones(node_count, np.int32)
    touched = np.empty(node_count + 1, np.uint32)
    is_touched = np.zeros(node_count, np.uint8)
    for node in range(node_count):
        parts[node] = node
    for node in order:
        if sizes[node] != 1 or cancelled[0]:
            continue
        touched_count = 0
        for entry in range(np.uint64(indptr[node]), np.uint64(indptr[node + 1])):
            part = np.uint32(parts[np.uint32(indices[entry])])
            touched[touched_count] = part
            touched_count += 1 - int(is_touched[part])
            is_touched[part] = 1
            sums[part] += weights[entry]
        best, best_gain = node, 0.0
        for part in touched[:touched_count]:
            if labels[part] == labels[node] and sums[part] > 0:  # a part has the index of its first node
                expected = coefficients[node, 0] * totals[part, 0] + coefficients[node, 1] * totals[part, 1]
                if sums[part] - expected > best_gain:
                    best, best_gain = np.int32(part), sums[part] - expected
            sums[part], is_touched[part] = 0, 0
        if best != node:
            parts[node], sizes[node] = best, 0
            sizes[best] += 1
            totals[best, 0] += masses[node, 0]
            totals[best, 1] += masses[node, 1]

    part_count = 0
    for node in range(node_count):
        if sizes[node]:
            touched[node] = part_count
            part_count += 1
    for node in range(node_count):
        parts[node] = touched[parts[node]]


def aggregate_nodes(
    indptr: Ints,
    indices: Ints,
    weights: Floats,
    masses: Floats,
    parts: Ints,
    cancelled: Ints,
    new_indptr: Ints,
    new_indices: Ints,
    new_weights: Floats,
    new_masses: Floats,
) -> None:
    """Write the graph that has one node for each part. `new_indptr` and `new_masses` start as zeros."""
    part_count = len(new_masses)
    first_nodes = np.full(part_count, -1, np.int32)
    next_nodes = np.empty(len(parts), np.int32)
    for node in range(len(parts)):
        next_nodes[node], first_nodes[parts[node]] = first_nodes[parts[node]], node
    sums = np.zeros(part_count)
    touched = np.empty(part_count + 1, np.uint32)
    is_touched = np.zeros(part_count, np.uint8)
    entry_count = 0
    for part in range(part_count):
        if cancelled[0]:
            return
        member, touched_count = first_nodes[part], 0
        while member >= 0:
            new_masses[part, 0] += masses[member, 0]
            new_masses[part, 1] += masses[member, 1]
            for entry in range(np.uint64(indptr[member]), np.uint64(indptr[member + 1])):
                target = np.uint32(parts[np.uint32(indices[entry])])
                touched[touched_count] = target
                touched_count += 1 - int(is_touched[target])
                is_touched[target] = 1
                sums[target] += weights[entry]
            member = next_nodes[member]
        for target in touched[:touched_count]:
            if target != part and sums[target] != 0:
                new_indices[entry_count], new_weights[entry_count] = target, sums[target]
                entry_count += 1
            sums[target], is_touched[target] = 0, 0
        new_indptr[part + 1] = entry_count
