"""What every method promises, and each factorization against a dense reference."""

import subprocess
import sys
import warnings
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy import sparse
from threadpoolctl import threadpool_info, threadpool_limits

import twomode as tm
from twomode.engine import prepare_dense_product

FACTORIZATIONS = ["pmi", "spectral"]
pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


def compute_purity(e, groups=4, against=None):
    """Return the fraction of each node's five nearest that are in its group."""
    searched = against or e
    cosines = e.vectors @ searched.vectors.T
    if against is None:
        np.fill_diagonal(cosines, -2)
    nearest = np.argsort(-cosines, axis=1)[:, :5]
    return (nearest % groups == np.arange(len(nearest))[:, None] % groups).mean()


def normalize_rows(x):
    return x / np.linalg.norm(x, axis=1, keepdims=True)


def test_planted_groups_are_found_on_both_sides(planted, method):
    e = tm.embed(planted, onto="user", method=method, dim=16)
    assert e.vectors.shape == (600, 16) and e.vectors.dtype == np.float32
    assert e.ids.equals(planted.ids("user")) and e.other.ids.equals(planted.ids("item"))
    assert np.array_equal(e.degrees, planted.degrees("user"))
    np.testing.assert_allclose(np.linalg.norm(e.vectors, axis=1), 1, atol=1e-5)
    assert min(compute_purity(e), compute_purity(e.other), compute_purity(e, against=e.other)) > 0.9
    assert np.array_equal(e.other.other.vectors, e.vectors)


@pytest.mark.parametrize("top_k", [None, 20])
def test_planted_groups_are_found_in_a_projection(planted, method, top_k):
    e = tm.embed(tm.project(planted, "user", "cosine", top_k=top_k), method=method, dim=16)
    assert compute_purity(e) > 0.9
    assert e.other is None


def test_a_backbone_embeds(planted):
    b = tm.backbone(planted.reweight("binary"), "item", model="hypergeometric", correction="none")
    assert compute_purity(tm.embed(b, dim=16)) > 0.9


def test_measure_determines_the_neighbors(method):
    # Everyone shares a hub with those of the same parity, and a rare item with one of the other parity.
    edges = [(u, f"hub{u % 2}") for u in range(12)] + [(u, f"rare{u // 2}") for u in range(12)]
    g = tm.Bipartite.from_edges(edges)
    by_rare, by_hub = (
        tm.embed(g, "left", method, measure=m) for m in ("sum(deg_z ** -4)", "sum(deg_z ** 4)")
    )
    assert by_rare.similar(4, 1)["target"].tolist() == [5]
    assert set(by_hub.similar(4, 5)["target"]) == {0, 2, 6, 8, 10}


def test_the_shoppers_work_with_the_defaults(method):
    with warnings.catch_warnings():
        warnings.simplefilter("error", tm.TwomodeWarning)
        e = tm.embed(tm.datasets.shoppers(), onto="customer", method=method)
    assert e.vectors.shape == (10, 10 if method == "pmi" else 20)
    assert e.isolates.empty


def test_excess_dim_is_reduced_with_a_warning():
    with pytest.warns(tm.TwomodeWarning, match="only 10 nodes to embed, so dim is 10 rather than 64"):
        assert tm.embed(tm.datasets.shoppers(), onto="customer", dim=64).dim == 10


def test_isolates_get_zeros_and_are_reported(method):
    g = tm.Bipartite.from_matrix([[1, 1], [0, 0], [1, 0], [1, 1]], list("abcd"))
    with pytest.warns(tm.TwomodeWarning, match="1 of the 4 nodes of 'left' is linked to no other.*'b'"):
        e = tm.embed(g, "left", method)
    assert list(e.isolates) == ["b"] and not e.vector("b").any()
    assert e.similar("b").empty
    assert sorted(e.similar("a")["target"]) == ["c", "d"]


@pytest.mark.parametrize("projected", [False, True])
def test_nearest_neighbor_is_in_the_same_component(planted, method, projected):
    blocks = [planted.to_scipy(), *(np.ones((2 + number % 3, 2)) for number in range(60))]
    component = np.repeat(np.arange(len(blocks)), [block.shape[0] for block in blocks])
    g = tm.Bipartite.from_matrix(sparse.block_diag(blocks))
    e = tm.embed(tm.project(g, "left", "cosine") if projected else g, "left", method, dim=32)
    cosines = e.vectors @ e.vectors.T - 3 * np.eye(len(component))
    assert e.isolates.empty
    assert np.array_equal(component[cosines.argmax(axis=1)], component)
    assert np.mean(cosines[:600].argmax(axis=1) % 4 == np.arange(600) % 4) > 0.9


def test_the_two_components_of_the_toy_stay_apart(method):
    g = tm.datasets.toy()
    e, p = tm.embed(g, "right", method), tm.project(g, "right")
    for node in e.ids:
        assert e.similar(node, 1)["target"][0] in set(p.neighbors(node)["target"])


@pytest.mark.filterwarnings("ignore::twomode.TwomodeWarning")
@pytest.mark.parametrize("shape", [(0, 0), (0, 3), (3, 0), (1, 1), (300, 300)])
def test_a_graph_without_edges_gives_zeros(method, shape):
    e = tm.embed(tm.Bipartite.from_matrix(np.zeros(shape)), "left", method)
    assert len(e.vectors) == shape[0] and not e.vectors.any()


@pytest.mark.filterwarnings("ignore::twomode.TwomodeWarning")
@given(
    arrays(
        float, st.tuples(st.integers(1, 9), st.integers(1, 9)), elements=st.sampled_from([0, 0, 1, 2, 50])
    ),
    st.sampled_from(FACTORIZATIONS),
    st.integers(1, 12),
)
def test_exactly_the_linked_nodes_have_unit_vectors(matrix, method, dim):
    e = tm.embed(tm.Bipartite.from_matrix(matrix), "left", method, dim=dim)
    shares = (matrix[:, np.count_nonzero(matrix, axis=0) > 1] if method == "pmi" else matrix).any(axis=1)
    np.testing.assert_allclose(np.linalg.norm(e.vectors, axis=1), shares, atol=1e-5)


@pytest.mark.parametrize("method", FACTORIZATIONS)
def test_identical_nodes_point_the_same_way(method):
    e = tm.embed(tm.Bipartite.from_matrix(np.ones((300, 5))), "left", method)
    assert (e.vectors @ e.vectors.T).min() > 0.99


@pytest.mark.parametrize("method", FACTORIZATIONS)
@pytest.mark.parametrize("factor", [2.0**-900, 2.0**900])
def test_vectors_are_invariant_to_weight_scale(planted, method, factor):
    rescaled = tm.Bipartite.from_matrix(planted.to_scipy() * factor)
    assert np.array_equal(*(tm.embed(g, "left", method, dim=8).vectors for g in (planted, rescaled)))


@pytest.mark.filterwarnings("ignore::twomode.TwomodeWarning")
@pytest.mark.parametrize("method", FACTORIZATIONS)
def test_one_seed_gives_the_same_bits_for_any_threads(method):
    g = tm.datasets.random(5_000, 4_500, 25_000, skew=0.4, weighted=True)

    def embed_vectors(threads, seed=3):
        return tm.embed(g, "left", method, seed=seed, threads=threads).vectors

    with threadpool_limits(1):
        expected = embed_vectors(1)
    before = threadpool_info()
    with threadpool_limits(4):
        assert np.array_equal(expected, embed_vectors(3))
    with ThreadPoolExecutor(2) as executor:
        assert all(np.array_equal(expected, other) for other in executor.map(embed_vectors, [2, 5]))
    assert threadpool_info() == before
    assert not np.array_equal(expected, embed_vectors(1, seed=4))


def test_spectral_matches_the_svd_of_the_normalized_matrix():
    g = tm.datasets.random(60, 40, 500, weighted=True)
    a = g.to_scipy().toarray()
    left, right = (s + 0.3 * s.mean() for s in (a.sum(axis=1), a.sum(axis=0)))
    u, s, vt = np.linalg.svd(a / np.sqrt(np.outer(left, right)))
    expected = normalize_rows(np.vstack([u[:, 1:9], vt[1:9].T]) * s[1:9] ** 3)
    users, items = (tm.embed(g, side, "spectral", dim=8) for side in g.sides)
    actual = np.vstack([users.vectors, items.vectors])
    np.testing.assert_allclose(actual @ actual.T, expected @ expected.T, atol=1e-3)
    assert np.array_equal(users.other.vectors, items.vectors)


def test_the_iteration_finds_the_leading_singular_vectors(planted):
    a = planted.to_scipy().toarray()
    left, right = (s + 0.3 * s.mean() for s in (a.sum(axis=1), a.sum(axis=0)))
    u, s, _ = np.linalg.svd(a / np.sqrt(np.outer(left, right)))
    expected, actual = (
        normalize_rows(u[:, 1:4] * s[1:4] ** 3),
        tm.embed(planted, "user", "spectral", dim=3).vectors,
    )
    assert np.abs(actual @ actual.T - expected @ expected.T).mean() < 0.02


@pytest.mark.parametrize("top_k", [100, 7])
def test_pmi_matches_a_dense_reference(top_k):
    weights = np.random.default_rng(1).random((40, 25))
    weights[weights < 0.7] = 0
    a = np.sqrt(weights)
    degrees = np.count_nonzero(a, axis=0)
    affinity = a * (degrees / a.sum(axis=0) / (degrees - 1)) @ a.T
    np.fill_diagonal(affinity, 0)
    totals, activity = affinity.sum(axis=1), np.log1p(np.count_nonzero(a, axis=1)) ** 0.75
    np.put_along_axis(affinity, np.argsort(-affinity, axis=1)[:, top_k:], 0, axis=1)
    matrix = np.log1p(affinity * totals.sum() / np.outer(totals, totals)) * np.outer(activity, activity)
    matrix += matrix.T
    values, u = np.linalg.eigh(matrix + np.diag(matrix.max(axis=1)))
    x = normalize_rows(u[:, -6:] * np.sqrt(values[-6:]))
    x = normalize_rows(x - 0.9 * x.mean(axis=0))
    shares, idf = a / a.sum(axis=1, keepdims=True), np.log(41 / (1 + degrees)) + 1
    right_vectors = np.linalg.svd(normalize_rows(a * idf))[2][:6].T
    blocks = shares @ normalize_rows(a.T @ x), shares * idf @ right_vectors
    spreads = [np.median(np.linalg.norm(block - 0.9 * block.mean(axis=0), axis=1)) for block in blocks]
    combined = np.hstack([blocks[0] / spreads[0], 0.35 * blocks[1] / spreads[1]])
    x = normalize_rows(combined)
    _, singular_values, components = np.linalg.svd(normalize_rows(x - 0.9 * x.mean(axis=0)))
    x = normalize_rows(combined @ components[:6].T * singular_values[:6] ** -(0.5 * (1 - 4 * 6 / 40)))
    x = normalize_rows(x - 0.9 * x.mean(axis=0))
    actual = tm.embed(tm.Bipartite.from_matrix(weights), "left", dim=6, top_k=top_k).vectors
    np.testing.assert_allclose(actual @ actual.T, x @ x.T, atol=1e-3)


def test_a_hub_leaves_the_groups_intact(planted):
    g = tm.Bipartite.from_matrix(sparse.hstack([planted.to_scipy(), np.ones((600, 1))]))
    assert compute_purity(tm.embed(g, "left", dim=16, top_k=20)) > 0.9


def test_senators_lie_near_their_own_party(data):
    e = tm.embed(tm.read(data / "senate108" / "edges.csv"), "senator")

    def get_party(senator):
        return senator.split("[")[1][0]

    assert (
        np.mean([get_party(e.similar(senator, 1)["target"][0]) == get_party(senator) for senator in e.ids])
        > 0.8
    )


def test_small_inputs_do_not_load_the_compiler():
    code = (
        "import sys, twomode as tm; g = tm.datasets.shoppers(); tm.walks(g, p=2); tm.embed(g, 'left'); "
        "tm.embed(g, 'left', 'spectral'); sys.exit('numba' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"onto": None}, "onto is required"),
        ({"onto": "custmer"}, "'customer'"),
        ({"method": "spectrl"}, "Did you mean 'spectral'"),
        ({"dim": 0}, "dim must be"),
        ({"seed": -1}, "seed must be"),
        ({"seed": None}, "seed must be .* got None"),
        ({"p": 2}, "Only method='node2vec' takes p"),
        ({"method": "spectral", "top_k": 5}, "top_k has no effect"),
        ({"params": {"a": 1}}, "params requires measure"),
        ({"method": "node2vec", "q": 0}, "q must be a positive number"),
        ({"method": "node2vec", "walk_length": 10_001}, "walk_length must be from 2 to 10,000"),
    ],
)
def test_invalid_option_raises(options, message):
    with pytest.raises(tm.InputError, match=message):
        tm.embed(tm.datasets.shoppers(), **{"onto": "customer", **options})


def test_invalid_network_raises():
    g = tm.datasets.shoppers()
    with pytest.raises(tm.InputError, match="not str"):
        tm.embed("visits.csv", "customer")
    with pytest.raises(tm.InputError, match="already onto 'customer'"):
        tm.embed(tm.project(g, "customer"), "store")
    with pytest.raises(tm.InputError, match="do not apply to a projection"):
        tm.embed(tm.project(g, "customer"), top_k=3)
    with pytest.raises(tm.InputError, match=r"weighs -1.*min_weight=0"):
        tm.embed(tm.project(g, "customer", "shared - 2"))
    with pytest.raises(tm.InputError, match="weights of 0 or more"):
        tm.embed(tm.Bipartite.from_edges([("a", "x", -1), ("b", "x", 1)]), "left")
    with pytest.raises(tm.TooLargeError, match="Lower dim"):
        tm.embed(tm.datasets.random(1_000_000, 10, 10), "left", dim=1_000_000)
    with pytest.raises(tm.TooLargeError, match="Lower top_k"):
        tm.embed(tm.Bipartite.from_matrix(np.ones((500_000, 1))), "left", top_k=10**9)


@pytest.mark.parametrize("width", [0, 1, 16, 81])
def test_compiled_product_matches_scipy(configure, width):
    matrix = tm.datasets.random(20_000, 300, 30_000, weighted=True).to_scipy().astype(np.float32)
    dense = np.random.default_rng(0).random((300, width), np.float32)
    configure(backend="numba")
    one, three = (prepare_dense_product(matrix, threads)(dense) for threads in (1, 3))
    assert np.array_equal(one, three)
    np.testing.assert_allclose(one, matrix @ dense, rtol=1e-5)


@pytest.mark.filterwarnings("ignore::twomode.TwomodeWarning")
@pytest.mark.parametrize("method", ["pmi", "spectral"])
def test_compiled_products_give_the_same_bits_for_any_threads(configure, method):
    g = tm.datasets.random(3_000, 2_500, 15_000, skew=0.4, weighted=True)
    configure(backend="numba")
    assert np.array_equal(*(tm.embed(g, "left", method, threads=threads).vectors for threads in (1, 3)))
