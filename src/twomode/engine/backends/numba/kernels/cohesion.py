"""Butterfly counting, core decomposition and connected components.

Small graphs run these functions as plain Python, and large ones compile them. Each takes CSR arrays (int64
indptr, int32 indices) and writes to an int64 array by node. The first two need a symmetric adjacency matrix.
"""

import numpy as np

from twomode.runtime import Ints


def accumulate_butterflies(indptr: Ints, indices: Ints, start: int, stop: int, counts: Ints) -> None:
    """Add 1 to the `counts` of the four nodes of each butterfly whose largest node is in `start:stop`.

    Each row's indices ascend. The time is least if the nodes are numbered in ascending order of degree.
    """
    wedge_counts = np.zeros(len(counts), np.int32)
    endpoints = np.empty(len(counts), np.uint32)
    for source in range(start, stop):
        endpoint_count = 0
        neighbors = indices[indptr[source] : indptr[source + 1]]
        for center in neighbors:
            if center >= source:
                break
            # Unsigned indices skip the check for negative ones. The row contains `source`, which ends it.
            entry = np.uint64(indptr[center])
            while indices[entry] < source:
                endpoint = np.uint32(indices[entry])
                endpoints[np.uint64(endpoint_count)] = endpoint
                endpoint_count += int(wedge_counts[endpoint] == 0)
                wedge_counts[endpoint] += 1
                entry += np.uint64(1)
        for center in neighbors:
            if center >= source:
                break
            entry, total = np.uint64(indptr[center]), 0
            while indices[entry] < source:
                total += int(wedge_counts[np.uint32(indices[entry])]) - 1
                entry += np.uint64(1)
            counts[center] += total
        total = 0
        for endpoint in endpoints[:endpoint_count]:
            wedge_count = np.int64(wedge_counts[endpoint])
            butterfly_count = wedge_count * (wedge_count - 1) >> 1
            counts[endpoint] += butterfly_count
            total += int(butterfly_count)
            wedge_counts[endpoint] = 0
        counts[source] += total


def peel_cores(indptr: Ints, indices: Ints, degrees: Ints) -> None:
    """Replace each node's degree with its core number, by removing the nodes of least degree first."""
    remaining = np.arange(len(degrees))
    queue = np.empty(len(degrees) + 1, np.int64)
    while len(remaining):
        remaining_degrees = degrees[remaining]
        level = remaining_degrees.min()
        head = tail = 0
        for node in remaining[remaining_degrees == level]:
            queue[tail] = node
            tail += 1
        while head < tail:
            node = queue[head]
            head += 1
            for neighbor in indices[indptr[node] : indptr[node + 1]]:
                degree = degrees[neighbor]
                degrees[neighbor] = degree - (degree > level)
                queue[tail] = neighbor
                tail += int(degree == level + 1)
        remaining = remaining[degrees[remaining] > level]


def merge_components(indptr: Ints, indices: Ints, parents: Ints) -> None:
    """Label the components of a biadjacency matrix by union-find, in the order of their first nodes.

    `parents` lists the rows and then the columns. It holds each node's own index, and receives the labels.
    """
    row_count = len(indptr) - 1
    for row in range(row_count):
        root = row
        for column in indices[indptr[row] : indptr[row + 1]]:
            node = row_count + column
            if parents[node] == root:
                continue
            while parents[node] != node:
                parents[node] = parents[parents[node]]
                node = parents[node]
            root, child = min(node, root), max(node, root)
            parents[child] = root
    label_count = 0
    for node in range(len(parents)):  # a parent precedes its children, so it already has its label
        if parents[node] == node:
            parents[node] = label_count
            label_count += 1
        else:
            parents[node] = parents[parents[node]]
