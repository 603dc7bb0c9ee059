import shutil
from itertools import islice
from types import SimpleNamespace

import numpy as np
import pytest
from scipy import sparse

import twomode as tm
from benchmarks.graphs import with_hub
from twomode.projection import (
    check_disk,
    compute_projection,
    create_projector,
    parse_options,
    size_checks,
    stream_edges,
)
from twomode.runtime import memory


@pytest.fixture(scope="module")
def one_hub():
    return tm.Bipartite.from_edges([(customer, "milk") for customer in range(200_000)], right="item")


@pytest.mark.parametrize("onto", ["left", "right"])
@pytest.mark.parametrize("options", [{}, {"top_k": 20}, {"measure": "confidence"}])
def test_estimate_is_within_20_percent(onto, options):
    for g in (tm.datasets.random(2_000, 900, 20_000), with_hub(tm.datasets.random(2_000, 3_000, 5_000), 0.1)):
        p, estimate = tm.project(g, onto, **options), tm.estimate(g, onto, **options)
        actual_bytes = p.matrix.indptr.nbytes + p.matrix.indices.nbytes + p.matrix.values.nbytes
        assert (estimate.edges, estimate.bytes) == pytest.approx((p.n_edges, actual_bytes), rel=0.2)


@pytest.mark.parametrize("options", [{}, {"top_k": 5}])
def test_estimate_with_two_stage_sampling(options):
    for g in (
        tm.datasets.random(40_000, 30_000, 90_000),
        with_hub(tm.datasets.random(40_000, 9_000, 900), 0.03),
    ):
        edges = tm.project(g, "left", **options).n_edges
        assert tm.estimate(g, "left", **options).edges == pytest.approx(edges, rel=0.2)


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("top_k", [None, 5])
def test_estimate_detects_rare_rows_with_all_paths(seed, top_k):
    items = np.arange(1, 400_001)
    items[np.random.default_rng(seed).choice(len(items), 60, replace=False)] = 0
    g = tm.Bipartite.from_matrix(sparse.coo_array((np.ones(len(items)), (np.arange(len(items)), items))))
    assert tm.estimate(g, "left", top_k=top_k).edges == pytest.approx(60 * (top_k or 59 / 2), rel=0.2)


def test_large_hub_raises_with_advice(one_hub, monkeypatch):
    for module in (memory, size_checks):
        monkeypatch.setattr(module, "get_free_memory", lambda: 16 * 10**9)
    with pytest.raises(tm.TooLargeError) as error:
        tm.project(one_hub, "left")
    for word in ("19,999,900,000 edges", "'milk'", "top_k", "min_shared", "max_degree", "project_batches"):
        assert word in str(error.value)


def test_batch_size_is_bounded_with_one_hub():
    g = with_hub(tm.datasets.random(20_000, 100_000, 800_000, skew=0), share=1)
    assert max(map(len, islice(tm.project_batches(g, "left"), 20))) < 1_000_000


def test_large_hub_completes_with_top_k(one_hub):
    p = tm.project(one_hub, "left", "jaccard", top_k=10)
    assert p.n_edges == 2_000_000
    assert p.neighbors(3)["target"].tolist() == [0, 1, 2, *range(4, 11)]


def test_check_disk_uses_measured_row_size(tmp_path, monkeypatch):
    projector, path = (
        create_projector(tm.datasets.random(), "left", parse_options("jaccard")),
        tmp_path / "out.csv",
    )
    compute_projection(projector).write(path)
    needed = path.stat().st_size
    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=2 * needed))
    check_disk(projector, path, lambda: stream_edges(projector))
    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=needed // 2))
    with pytest.raises(tm.TooLargeError, match="on that disk"):
        check_disk(projector, path, lambda: stream_edges(projector))


def test_estimate_reports_no_hubs_for_regular_graph():
    ring = tm.Bipartite.from_edges([(node, (node + step) % 500) for node in range(500) for step in (0, 1)])
    assert "hubs" not in repr(tm.estimate(ring, "left"))


def test_estimate_is_not_zero_when_the_sample_misses_the_only_edge():
    g = tm.datasets.random(3_000, 3_000, 9_000, skew=0)
    g = g.add_edges([(left, 3_000 + right) for left in (3_000, 3_001) for right in range(4)])
    assert tm.estimate(g, "left", min_shared=4).edges == tm.project(g, "left", min_shared=4).n_edges == 1
