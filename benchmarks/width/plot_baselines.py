"""Baseline implementations of the plots and the report, which select the same nodes as twomode."""

import networkx as nx
import numpy as np

MAX_LABELS = 40  # more labels would overlap, since these baselines have no label placement


def select_top_k(scores, count):
    return np.argsort(-scores, kind="stable")[:count]


def compute_jaccard(rows):
    rows = rows.astype(bool).astype(float)
    shared = (rows @ rows.T).toarray()
    weights = shared / (shared.diagonal() + shared.diagonal()[:, None] - shared)
    np.fill_diagonal(weights, 0)
    return weights


def sparsify_edges(weights):
    """Keep each node's three strongest edges if the network is dense."""
    if np.count_nonzero(weights) <= 10 * len(weights):
        return weights
    keep_mask = np.zeros_like(weights)
    np.put_along_axis(keep_mask, np.argsort(-weights)[:, :3], 1, 1)
    return weights * np.maximum(keep_mask, keep_mask.T)


def compute_layout(weights, directed=False):
    graph = nx.from_numpy_array(weights, create_using=nx.DiGraph if directed else None)
    colors = np.zeros(len(weights), int)
    for color, members in enumerate(nx.community.louvain_communities(graph, seed=0)):
        colors[list(members)] = color
    return graph, nx.spring_layout(graph, seed=0), colors


def draw_adjacency(weights, names, ax, directed=False):
    graph, coordinates, colors = compute_layout(weights, directed)
    widths = [3 * weight / weights.max() for *_, weight in graph.edges(data="weight")]
    labels = {node: names[node] for node in select_top_k(weights.sum(1), MAX_LABELS).tolist()}
    style = {"node_size": 60, "node_color": colors, "cmap": "tab10", "font_size": 7}
    nx.draw_networkx(graph, coordinates, ax=ax, labels=labels, width=widths, edge_color="grey", **style)
    ax.set_title("network")
    return names


def select_strongest_nodes(similar, threshold, subset_size):
    """The nodes of highest total weight, each with its four closest neighbors."""
    if similar.shape[0] <= threshold:
        return np.arange(similar.shape[0])
    seeds = select_top_k(similar.sum(0) + similar.sum(1), subset_size)
    adjacency, selected = similar[seeds].maximum(similar[:, seeds].T).tocsr(), {}
    adjacency.sort_indices()
    for n, seed in enumerate(seeds.tolist()):
        if len(selected) < subset_size - 1:
            row = np.s_[adjacency.indptr[n] : adjacency.indptr[n + 1]]
            selected |= dict.fromkeys(
                [seed, *adjacency.indices[row][select_top_k(adjacency.data[row], 4)].tolist()]
            )
    return np.array(list(selected)[:subset_size])


def draw_network(similar, users, ax):
    nodes = select_strongest_nodes(similar, 250, 100)
    return draw_adjacency(similar[nodes][:, nodes].toarray(), users[nodes], ax, directed=True)


def draw_bipartite(a, users, items, ax, count=18):
    degrees = np.bincount(a.indices, minlength=a.shape[1])
    right = select_top_k(degrees, count)
    left = select_top_k(np.diff(a[:, right].indptr) + np.diff(a.indptr) / (a.shape[1] + 1), count)
    graph = nx.bipartite.from_biadjacency_matrix(a[left][:, right])
    names = [*users[left], *items[right]]
    widths = np.log1p([weight for *_, weight in graph.edges(data="weight")])
    style = {"node_size": 60, "node_color": np.arange(len(names)) < count, "font_size": 8}
    coordinates = nx.bipartite_layout(graph, range(count))
    nx.draw_networkx(graph, coordinates, ax=ax, labels=dict(enumerate(names)), width=widths, **style)
    return names


def draw_heatmap(similar, users, ax):
    from scipy.cluster import hierarchy

    nodes = select_strongest_nodes(similar, 120, 50)
    values = similar[nodes][:, nodes].toarray()
    order = hierarchy.leaves_list(
        hierarchy.linkage(values + values.T + np.eye(len(nodes)), "average", "cosine")
    )
    values, names = values[np.ix_(order, order)], users[nodes[order]]
    ax.figure.colorbar(ax.imshow(np.where(values, values, np.nan), "YlGnBu", aspect="auto"), label="weight")
    ticks = np.arange(0, len(nodes), -(-len(nodes) // 20))  # at most 20 labels fit
    ax.set_xticks(ticks, names[ticks], rotation=90, fontsize=7)
    ax.set_yticks(ticks, names[ticks], fontsize=7)
    ax.set(title="network", xlabel="user", ylabel="user")
    ax.figure.tight_layout()
    return values[values > 0]


def draw_embedding(vectors, degrees, users, ax):
    from sklearn.cluster import KMeans
    from sklearn.manifold import TSNE

    nodes = select_top_k(degrees, len(users) if len(users) <= 1_000 else 500)
    xy = TSNE(max_iter=400, random_state=0).fit_transform(vectors[nodes])
    ax.scatter(*xy.T, 36, KMeans(10, random_state=0).fit_predict(vectors[nodes]), cmap="tab10")
    for name, coordinates in zip(users[nodes[:MAX_LABELS]], xy, strict=False):
        ax.annotate(name, coordinates, fontsize=7)
    ax.set(title="embedding", xticks=[], yticks=[])
    return users[nodes]
