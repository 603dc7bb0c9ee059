"""The backend behaves as NetworkX does."""

import itertools
import json
import os
import subprocess
import sys
import warnings

import networkx as nx
import pytest
from hypothesis import given
from hypothesis import strategies as st
from networkx import bipartite

from twomode import nx_backend
from twomode.nx_info import FUNCTIONS, METRICS


def compute_asymmetric_weight(B, u, v):
    return [u, v, sum(data["w"] for data in B[u].values())]


CALLS = [
    ("projected_graph", {}),
    ("projected_graph", {"multigraph": True}),
    ("weighted_projected_graph", {}),
    ("weighted_projected_graph", {"ratio": True}),
    ("collaboration_weighted_projected_graph", {}),
    ("overlap_weighted_projected_graph", {}),
    ("overlap_weighted_projected_graph", {"jaccard": False}),
    ("generic_weighted_projected_graph", {}),
    ("generic_weighted_projected_graph", {"weight_function": compute_asymmetric_weight}),
]
each_call = pytest.mark.parametrize(("name", "options"), CALLS)
LEFT, RIGHT = [0, 1, "a", "b", ("t", 1), 2.5, frozenset()], [10, 11, "x", "y", ("t", 2)]


@st.composite
def generate_cases(draw):
    """Graphs, bipartite or not, and a side, a part of one, or any nodes at all."""
    B = draw(st.sampled_from([nx.Graph, nx.DiGraph]))(name="visits")
    B.add_nodes_from((node, {"tag": repr(node)}) for node in draw(st.permutations(LEFT + RIGHT)))
    edges = [*itertools.product(LEFT, RIGHT), *itertools.product(RIGHT, LEFT)]
    if draw(st.booleans()):
        edges = list(itertools.product(B, B))
    rng, density = draw(st.randoms(use_true_random=True)), draw(st.sampled_from([0.25, 0.5, 0.1, 0]))
    B.add_edges_from((u, v, {"w": rng.randrange(5)}) for u, v in edges if rng.random() < density)
    subset = st.lists(st.sampled_from(LEFT)) | st.lists(st.sampled_from(list(B)))
    return B, draw(st.just(LEFT) | subset | subset.map(set))


def get_result_or_error(name, *args, **options):
    try:
        return getattr(bipartite, name)(*args, **options)
    except Exception as error:
        return type(error)


def assert_matches_networkx(name, B, nodes, options):
    reference_result = get_result_or_error(name, B, nodes, backend="networkx", **options)
    actual = get_result_or_error(name, B, nodes, backend="twomode", **options)
    if isinstance(reference_result, type):
        assert actual is reference_result
        return
    assert (type(actual), actual.graph, dict(actual.nodes)) == (
        type(reference_result),
        reference_result.graph,
        dict(reference_result.nodes),
    )
    assert list(actual)[: len(set(nodes))] == list(reference_result)[: len(set(nodes))]
    assert actual.number_of_edges() == reference_result.number_of_edges()
    for u, v in reference_result.edges():
        data, expected = actual._adj[u][v], reference_result._adj[u][v]
        assert data is (actual._pred if actual.is_directed() else actual._adj)[v][u]
        if name.startswith("collaboration"):  # NetworkX adds in the order of a set
            assert data == pytest.approx(expected, rel=1e-14)
            assert type(data["weight"]) is float
        else:
            assert data == expected
            assert list(map(type, data.values())) == list(map(type, expected.values()))


@each_call
@given(case=generate_cases())
def test_random_graphs(name, options, case):
    assert_matches_networkx(name, *case, options)


class Subclass(nx.Graph):
    pass


def southern_women(kind=nx.Graph):
    B = kind(nx.davis_southern_women_graph())
    nx.set_edge_attributes(B, 2, "w")
    return B, B.graph["top"]


@each_call
def test_views_and_subclasses(name, options):
    B, women = southern_women()
    assert_matches_networkx(name, B.subgraph(list(B)[3:-2]), women[3:], options)
    assert_matches_networkx(name, nx.DiGraph(B).reverse(copy=False), women, options)
    assert_matches_networkx(name, *southern_women(Subclass), options)


@each_call
def test_errors_match_networkx(name, options):
    B, women = southern_women()
    for graph, nodes in [(nx.MultiGraph(B), women), (B, ["nobody"]), (B, [[]]), (B, list(B)), (B, None)]:
        assert_matches_networkx(name, graph, nodes, options)
    assert get_result_or_error(name, B, ["nobody"], backend="twomode", **options) is KeyError


@each_call
def test_a_second_call_sees_changes_and_does_not_warn(name, options):
    B, women = southern_women()
    view, project = B.subgraph(list(B)), getattr(bipartite, name)
    with warnings.catch_warnings(action="error"):
        first = project(view, women, backend="twomode", **options)
        first.nodes[women[0]]["seen"] = first.graph["seen"] = True
        B.remove_edges_from(list(B.edges(women[0])))
        B.nodes[women[0]]["left"] = True
        second = project(view, women, backend="twomode", **options)
    assert (second.degree(women[0]), second.nodes[women[0]]) == (0, {"bipartite": 0, "left": True})
    assert "seen" not in B.graph


def test_backend_priority_accepts_only_large_graphs(monkeypatch):
    sizes, actual = [], nx_backend.weighted_projected_graph
    monkeypatch.setattr(
        nx_backend, actual.__name__, lambda B, *rest: sizes.append(len(B)) or actual(B, *rest)
    )
    with nx.config.backend_priority(generators=["twomode"]):
        for size in (2, 30):
            graph = bipartite.weighted_projected_graph(nx.complete_bipartite_graph(size, size), range(size))
            assert graph[0][1] == {"weight": size}
    assert sizes == [60]


def run_python(*args, cwd=None, **environment):
    usual = {key: value for key, value in os.environ.items() if not key.startswith("NETWORKX_")}
    process = subprocess.run(
        [sys.executable, *args], cwd=cwd, env=usual | environment, capture_output=True, text=True, check=False
    )
    assert process.returncode == 0, process.stdout + process.stderr
    return process.stdout


def test_importing_networkx_loads_no_heavy_modules():
    code = (
        "import json, sys, networkx as nx; nx.path_graph(3);"
        "print(json.dumps([list(sys.modules), list(nx.utils.backends.backend_info['twomode']['functions'])]))"
    )
    modules, functions = json.loads(run_python("-c", code, NETWORKX_BACKEND_PRIORITY_GENERATORS="twomode"))
    assert not {"numpy", "scipy", "pandas", "pyarrow", "numba"} & set(modules)
    assert set(functions) == {*bipartite.projection.__all__, *METRICS}


CALL_COUNTER_PLUGIN = """
import collections, json, pathlib
from twomode import nx_backend, nx_info

calls = collections.Counter()

def counting(name, function):
    def counted(*args, **kwargs):
        result = function(*args, **kwargs)
        calls[name] += 1
        return result
    return counted

def pytest_sessionstart():
    for name in nx_info.FUNCTIONS:
        setattr(nx_backend, name, counting(name, getattr(nx_backend, name)))

def pytest_sessionfinish():
    pathlib.Path("calls.json").write_text(json.dumps(calls))
"""


def test_networkx_test_suite_passes_with_backend(tmp_path):
    (tmp_path / "spy.py").write_text(CALL_COUNTER_PLUGIN)
    # Any value of the fallback variable turns it on. The tests need it to build their graphs.
    report = run_python(
        *("-m", "pytest", "-q", "-p", "spy", "-p", "no:cacheprovider"),
        "--pyargs",
        *(
            f"networkx.algorithms.bipartite.tests.test_{name}"
            for name in ("project", "cluster", "link_analysis")
        ),
        cwd=tmp_path,
        NETWORKX_TEST_BACKEND="twomode",
        NETWORKX_FALLBACK_TO_NX="True",
    )
    assert "xfail" not in report
    assert "skipped" not in report
    assert set(json.loads((tmp_path / "calls.json").read_text())) == set(FUNCTIONS)
