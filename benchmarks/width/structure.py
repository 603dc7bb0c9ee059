"""Communities, rankings, statistics, null models and association rules."""

from functools import partial
from inspect import signature

import networkx as nx
import numpy as np
import pandas as pd
from scipy import sparse
from scipy.sparse import csgraph
lazy from mlxtend.frequent_patterns import apriori
lazy from sknetwork.clustering import Leiden
lazy from sknetwork.ranking import HITS

import twomode as tm
from benchmarks.communities import compute_barber_modularity
from benchmarks.width.case import USUAL, Case, make_cases
from twomode.metrics import specialization
lazy from benchmarks import metrics, rules

NULL_SAMPLE_COUNT = 10


def detect_with_leiden(a):
    leiden = Leiden(return_probs=False, return_aggregate=False, random_state=0)
    return a, leiden.fit(sparse.csr_matrix(a), force_bipartite=True)


def has_comparable_modularity(c, expected):
    a, leiden = expected
    return c.modularity > 0.95 * compute_barber_modularity(a, leiden.labels_row_, leiden.labels_col_)


def has_same_values(actual, expected):
    return np.abs(actual.sort_index().to_numpy() - expected).max() <= 1e-5 * np.abs(actual).max()


def make_metric_case(function, name, peer_name="", peer=None, size_divisor=4, graph_name="binary_g"):
    """Return a case of `rank_nodes` or `compute_statistics`, on the input that `graph_name` names."""
    arguments = ("left", name) if function is tm.rank_nodes else (name,)
    return Case(
        f"`{function.__name__}`, {name}",
        lambda g, *_: function(g, *arguments),
        peer_name,
        peer and (lambda _, *peer_inputs: peer(*peer_inputs)),
        has_same_values,
        size_divisor=size_divisor,
        input_names=[graph_name, *(signature(peer).parameters if peer else ())],
    )


make_ranking_case = partial(make_metric_case, tm.rank_nodes)
make_statistic_case = partial(make_metric_case, tm.compute_statistics)


def compute_uncached_statistics(g, names):
    specialization._find_entropy_bounds.cache_clear()  # or a repetition would skip the bounds of H2'
    return tm.compute_statistics(g, names)


def mine_with_mlxtend(baskets, basket_table, max_length):
    find_itemsets = partial(apriori, low_memory=True)
    return baskets, rules.mine_with_mlxtend(find_itemsets, basket_table, get_min_count(baskets), max_length)


def get_min_count(baskets):
    return max(baskets.shape[0] // 200, 3)


def has_same_rules(table, expected):
    rules.check_equal(expected[0], table, expected[1])
    return len(table) > 0


def make_rules_case(max_length):
    return Case(
        f"`mine_rules`, {max_length} items",
        lambda baskets: tm.mine_rules(
            baskets, "right", min_count=get_min_count(baskets), max_length=max_length
        ),
        "mlxtend",
        lambda baskets, basket_table: mine_with_mlxtend(baskets, basket_table, max_length),
        has_same_rules,
        USUAL,
        size_divisor=4,
    )


def make_backend_case(name, results_match):
    """Return a case that calls a function of `networkx.bipartite` with and without twomode's backend."""
    function = getattr(nx.bipartite, name)
    return Case(
        f"NetworkX backend, `{name}`",
        lambda nx, users: function(nx, list(users), backend="twomode"),
        "NetworkX",
        lambda nx, users: function(nx, list(users)),
        results_match,
        USUAL,
        size_divisor=100,
    )


TITLE = "Communities, rankings, statistics and rules"
CASES = [
    Case(
        "`detect_communities`",
        lambda g: tm.detect_communities(g),
        "scikit-network",
        detect_with_leiden,
        has_comparable_modularity,
        USUAL,
        size_divisor=10,
    ),
    *make_cases(
        {
            "`detect_communities`, 8 groups": lambda g: tm.detect_communities(g, n_communities=8),
            "`detect_communities`, a projection": lambda p: tm.detect_communities(p),
            "`c.get_labels`": lambda c: c.get_labels("user"),
            "`c.get_profiles`": lambda c: c.get_profiles(),
            "`c.get_summary`": lambda c: c.get_summary(),
            "`c.to_pandas`": lambda c: c.to_pandas(),
            "`c.write`": lambda c, directory: c.write(directory / "communities.csv"),
        },
        size_divisor=10,
    ),
    make_ranking_case("birank", "SciPy", lambda binary: metrics.compute_birank_scipy(binary), 1),
    make_ranking_case("pagerank", "igraph", lambda igraph, users: igraph.pagerank()[: len(users)]),
    make_ranking_case(
        "hits",
        "scikit-network",
        lambda binary: metrics.normalize_scores(HITS().fit(sparse.csr_matrix(binary)).scores_row_),
    ),
    make_ranking_case("core_number", "igraph", lambda igraph, users: igraph.coreness()[: len(users)]),
    make_ranking_case("butterflies", "SciPy", lambda binary: metrics.count_butterflies_scipy(binary)),
    make_ranking_case("clustering", "SciPy", lambda binary: metrics.compute_clustering_scipy(binary)),
    *map(make_ranking_case, ("cohits", "degree", "strength")),
    make_ranking_case("d_prime", graph_name="counts_g"),
    *(make_ranking_case(name, graph_name="baskets") for name in ("eci", "fitness")),
    make_statistic_case(
        "components",
        "SciPy",
        lambda adjacency: csgraph.connected_components(adjacency, connection="strong")[0],
    ),
    make_statistic_case("nodf", "SciPy", lambda binary: metrics.compute_nodf_scipy(binary)),
    make_statistic_case("robins_alexander"),
    make_statistic_case("opsahl_left", size_divisor=100),
    make_statistic_case("weighted_nodf", size_divisor=40, graph_name="counts_g"),
    *make_cases(
        {
            "`compute_statistics`, h2_prime": lambda counts_g: compute_uncached_statistics(
                counts_g, "h2_prime"
            ),
            "`compute_statistics`, the default": lambda counts_g: compute_uncached_statistics(counts_g, None),
            "`compute_statistics`, with a null model": lambda binary_g: tm.compute_statistics(
                binary_g, "nodf", "curveball", NULL_SAMPLE_COUNT
            ),
            "`sample_null_graphs`, curveball": lambda binary_g: list(
                tm.sample_null_graphs(binary_g, "curveball", NULL_SAMPLE_COUNT)
            ),
            "`sample_null_graphs`, patefield": lambda counts_g: list(
                tm.sample_null_graphs(counts_g, "patefield", NULL_SAMPLE_COUNT)
            ),
        },
        size_divisor=40,
    ),
    *map(make_rules_case, (2, 3)),
    make_backend_case("weighted_projected_graph", lambda *graphs: nx.utils.graphs_equal(*graphs)),
    make_backend_case(
        "clustering", lambda actual, expected: np.allclose(pd.Series(actual) - pd.Series(expected), 0)
    ),
]
