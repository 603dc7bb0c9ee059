"""Graph files as other programs write them."""

import gzip
import io
import random
import warnings
import zipfile

import igraph
import networkx as nx
import numpy as np
import pytest
import scipy.io
from scipy import sparse

import twomode as tm

pytestmark = pytest.mark.filterwarnings("error")

VERTICES = '% clubs\n*Vertices 5 3\n1 "Ann Li" 0.1 0.2\n2 Bo\n3 "Cy"\n4 "Bo"\n'
RELATIONS = VERTICES + '*Edges :1 "for"\n1 4\n*Arcs :2 "against"\n2 5 3\n*Edges\n1: 3 4 2\n'
PROJECT = (
    f"*Network May\n{VERTICES}*Edges\n1 4\n\n*Partition club\n*Vertices 2\n1\n2\n"
    "*Network June\n*Vertices 2 1\n1 Di\n2 golf\n*Matrix\n2\n"
)
MATRIX_MARKET = "%%MatrixMarket matrix coordinate real general\n%users by items\n2 3 2\n1 1 2.5\n2 2 1\n"
UCINET = [
    'DL NR=3, NC=2\nFORMAT = FULLMATRIX DIAGONAL PRESENT\nROW LABELS:\n"Ann Li"\nBo\nCy\n'
    "COLUMN LABELS:\ntea,jam\nDATA:\n2 1\n0 1\n0 0\n",
    "dl nr=3 nc=2\nrow labels embedded\ncol labels embedded\ndata:\n tea jam\n'Ann Li' 2 1\nBo 0 1\nCy 0 0\n",
    'dl nr = 3 nc = 2 format = edgelist2\nlabels embedded\ndata:\n"Ann Li" tea 2\n"Ann Li" jam\nBo jam\nCy\n',
    'dl nr 3 nc 2 format=nl2\nrow labels:\n"Ann Li" Bo Cy\ncol labels:\ntea jam\ndata:\n1 1 1 2\n2 2\n',
]
WEB_OF_SCIENCE = (
    "\ufeffFN Export\nVR 1.0\nPT J\nAU Roe, R\n   Poe, P\nTI Moths of\n   the north\n"
    "DE light; flight\n   path\nUT WOS:1\nER\n\nPT J\nAU Roe, R\nDE light\nUT WOS:2\nER\n\nEF"
)
NETWORKX_WRITERS = {"graphml": nx.write_graphml, "gexf": nx.write_gexf, "gml": nx.write_gml}
NETWORK_EDGES = {("Ann", "tea"): 2.5, ("Bo", "tea"): 1}


def build_network(key="bipartite", values=(0, 1), kind=nx.Graph, weight="weight"):
    network = kind()
    network.add_node("Ann", age=31, **{key: values[0]})
    network.add_nodes_from(["tea", "jam"], **{key: values[1]})
    network.add_node("Bo", **{key: values[0]})
    network.add_edges_from([("Ann", "tea", {weight: 2.5}), ("Bo", "tea")])
    return network


@pytest.fixture(params=NETWORKX_WRITERS)
def save_network(request, tmp_path):
    def save(network):
        NETWORKX_WRITERS[request.param](network, path := tmp_path / f"g.{request.param}")
        return path

    return save


@pytest.mark.parametrize(
    "body",
    [
        "*Edges\n1 4 2\n5 1\n2 4 c Red\n",
        "*Arcs\n*Edges\n1 4 2 % twice\n% a comment\n1 5 1\n2 4 1\n",
        "*edges\n1 4 2 [1-3]\n1 5 [2]\n2 4\n",
        "*Arcslist\n1 4 4 5\n2 4\n3\n",
        "*Matrix\n2 1\n1 0\n0 0\n",
    ],
)
@pytest.mark.parametrize("name", ["g.net", "g.mat"])
def test_pajek(save_file, get_edge_weights, body, name):
    graph = tm.read(save_file(VERTICES + body, name))
    assert get_edge_weights(graph) == {("Ann Li", "Bo"): 2, ("Ann Li", "5"): 1, ("Bo", "Bo"): 1}
    assert graph.shape == (3, 2)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ('"The "Big" Top" 0.1 0.2 ic "Red"', 'The "Big" Top'),
        ('"Apollo "X" 13"', 'Apollo "X" 13'),
        ('"7" single" 0.5', '7" single'),
        ('"&#34;Al&#34; &amp; R&copy"', '"Al" & R&copy'),
        ('""', "1"),
    ],
)
def test_pajek_labels(save_file, text, expected):
    assert list(tm.read(save_file(f"*Vertices 2 1\n1 {text}\n*Edges\n1 2\n", "g.net")).ids("left")) == [
        expected
    ]


def test_pajek_homonyms_stay_separate(save_file, get_edge_weights):
    graph = tm.read(save_file('*Vertices 4 3\n1 Al\n2 "Al "\n3 "Al (1)"\n4 x\n*Edges\n1 4\n2 4 2\n', "g.net"))
    assert get_edge_weights(graph) == {("Al (1) (1)", "x"): 1, ("Al (2)", "x"): 2}
    assert "2 repeated labels" in graph.account


def test_pajek_networks_and_relations_are_selected(save_file, get_edge_weights):
    relations, project = save_file(RELATIONS, "g.net"), save_file(PROJECT, "g.paj")
    assert get_edge_weights(tm.read(relations, relation="for")) == {("Ann Li", "Bo"): 1, ("Cy", "Bo"): 2}
    assert get_edge_weights(tm.read(relations, relation=2)) == {("Bo", "5"): 3}
    assert get_edge_weights(tm.read(project, network=1)) == {("Ann Li", "Bo"): 1}
    assert get_edge_weights(tm.read(project, network="June")) == {("Di", "golf"): 2}


@pytest.mark.parametrize(
    ("name", "text", "options", "message"),
    [
        ("g.net", "*Vertices 3\n", {}, "line 1.*two-mode"),
        ("g.net", VERTICES + "*Edges\n1 2\n", {}, "line 8.*'1 2'"),
        ("g.net", VERTICES + "*Edges\n1 4 NA\n", {}, "line 8.*'1 4 NA'"),
        ("g.net", VERTICES + "*Edges\n1 4 nan\n", {}, "not finite"),
        ("g.net", VERTICES + "*Matrix\n1 1\n", {}, "3 x 2 cells, got 2"),
        ("g.net", VERTICES, {"weight": "n"}, "weight='n'"),
        ("g.net", "*Vertices 99999999999 1\n", {}, "do not fit"),
        ("g.net", RELATIONS, {}, "'for', 'against'.*relation option"),
        ("g.net", RELATIONS, {"relation": "abstain"}, "no relation 'abstain'"),
        ("g.net", PROJECT, {}, "'May', 'June'.*network option"),
        ("g.net", VERTICES * 2, {}, "2 networks"),
        ("g.csv", "a,b\nc,d\n", {"network": 1}, "only to Pajek and GraphML"),
        ("g.mtx", MATRIX_MARKET.replace("2.5", "2,5"), {}, "'1 1 2,5'"),
        ("g.mtx", MATRIX_MARKET.replace("2.5", "2.5.1"), {}, "'1 1 2.5.1'"),
        ("g.mtx", MATRIX_MARKET.replace("2 2 1", "2 2 1 7"), {}, "'2 2 1 7'"),
        ("g.mtx", MATRIX_MARKET.replace("real", "pattern"), {}, "2 numbers"),
        ("g.mtx", MATRIX_MARKET.replace("real", "complex"), {}, "complex"),
        ("g.mtx", MATRIX_MARKET.replace("2 2 1", "3 2 1"), {}, "entry 2"),
        ("g.mtx", MATRIX_MARKET.replace("2 2 1", ""), {}, "Truncated"),
        ("g.dl", "dl n=2\ndata:\n0 1\n1 0\n", {}, "nr= and nc="),
        ("g.dl", "dl nr=2 nc=2\ndata:\n0 1\n1\n", {}, "4 values, got 3"),
        ("g.dl", "dl nr=1 nc=1 nm=2\ndata:\n1\n2\n", {}, "relation option"),
        ("g.txt", WEB_OF_SCIENCE[:-8], {}, "truncated"),
        ("g.graphml", "<graphml><graph>", {}, "as GraphML"),
        ("g.gexf", "<gexf/>", {}, "as GEXF"),
        ("g.gml", "graph [ node", {}, "as GML"),
    ],
)
def test_invalid_input_is_reported(save_file, name, text, options, message):
    with pytest.raises(tm.TwomodeError, match=message):
        tm.read(save_file(text, name), **options)


@pytest.mark.parametrize("convert", [np.array, sparse.coo_array])
@pytest.mark.parametrize("cells", [[[2, 0, 0], [0.35, 1, 0]], [[1, 4], [4, 0]], [[0, 3], [-3, 0]]])
def test_matrix_market_from_scipy(tmp_path, convert, cells):
    scipy.io.mmwrite(tmp_path / "m.mtx", convert(np.array(cells)), comment="users by items")
    assert tm.read(tmp_path / "m.mtx").to_scipy().toarray().tolist() == cells


def test_matrix_market_does_not_truncate_weights(save_file, get_edge_weights):
    path = save_file(MATRIX_MARKET.replace("real", "integer"), "m.txt")
    assert get_edge_weights(tm.read(path)) == {("1", "1"): 2.5, ("2", "2"): 1}
    assert get_edge_weights(tm.read(path, weight=False)) == {("1", "1"): 1, ("2", "2"): 1}


@pytest.mark.parametrize("text", UCINET)
def test_ucinet(save_file, get_edge_weights, text):
    graph = tm.read(save_file(text, "g.txt"))
    assert get_edge_weights(graph) == {("Ann Li", "tea"): 2, ("Ann Li", "jam"): 1, ("Bo", "jam"): 1}
    assert graph.shape == (3, 2)


@pytest.mark.parametrize(("layout", "data"), [("fullmatrix", "1 0\n0 5"), ("edgelist2", "1 1\n!\n1 2 5")])
def test_ucinet_matrices_are_relations(save_file, get_edge_weights, layout, data):
    path = save_file(
        f"dl nr=1 nc=2 nm=2 format={layout}\nmatrix labels:\nlikes,buys\ndata:\n{data}\n", "g.dl"
    )
    assert get_edge_weights(tm.read(path, relation="buys")) == {("1", "2"): 5}


def test_web_of_science(save_file, get_edge_weights):
    path = save_file(WEB_OF_SCIENCE, "savedrecs.txt")
    graph = tm.read(path, left_attributes="TI")
    assert set(get_edge_weights(graph)) == {("WOS:1", "Roe, R"), ("WOS:1", "Poe, P"), ("WOS:2", "Roe, R")}
    assert graph.left.to_records() == [{"TI": "Moths of the north"}, {}]
    assert tm.read(path, right="DE").degrees("DE").to_dict() == {"flight path": 1, "light": 2}


def test_networkx_files(save_network, get_edge_weights):
    path = save_network(build_network())
    for source in (path, io.BytesIO(path.read_bytes()), io.BytesIO(gzip.compress(path.read_bytes()))):
        graph = tm.read(source)
        assert (get_edge_weights(graph), graph.shape) == (NETWORK_EDGES, (2, 2))
        assert (graph.left.to_records(), graph.right.attributes) == ([{"age": 31}, {}], None)


def test_two_valued_attribute_names_the_sides(save_network, get_edge_weights):
    path = save_network(build_network("kind", ("person", "drink")))
    assert (get_edge_weights(tm.read(path)), tm.read(path).sides) == (NETWORK_EDGES, ("person", "drink"))
    swapped = tm.read(path, left="drink")
    assert (swapped.sides, list(swapped.ids("drink"))) == (("drink", "person"), ["jam", "tea"])


def test_edge_direction_gives_the_sides(save_network, get_edge_weights):
    assert set(get_edge_weights(tm.read(save_network(nx.DiGraph(list(NETWORK_EDGES)))))) == set(NETWORK_EDGES)


def test_parallel_edges_merge(save_network, get_edge_weights):
    network = build_network(kind=nx.MultiGraph)
    network.add_edge("tea", "Ann", weight=4.0)
    assert get_edge_weights(tm.read(save_network(network)))["Ann", "tea"] == 6.5
    assert get_edge_weights(tm.read(save_network(network), duplicates="max"))["Ann", "tea"] == 4


def test_weight_selects_an_edge_attribute(save_network, get_edge_weights):
    path = save_network(build_network(weight="value"))
    assert get_edge_weights(tm.read(path, weight="value")) == NETWORK_EDGES
    with pytest.raises(tm.InputError, match="'value'"):
        tm.project(tm.read(path), "left", "weighted_cosine")
    with pytest.raises(tm.InputError, match="weight='count' is not an edge attribute"):
        tm.read(path, weight="count")


def test_ambiguous_sides_are_reported(save_network):
    network = nx.Graph([("a", "x"), ("b", "y")])
    with pytest.raises(tm.InputError, match="ambiguous: no node attribute"):
        tm.read(save_network(network))
    for key, values in (("color", "rggr"), ("shape", "stst")):
        nx.set_node_attributes(network, dict(zip("axby", values, strict=True)), key)
    with pytest.raises(tm.InputError, match=r"ambiguous.*'color', 'shape'"):
        tm.read(save_network(network))
    network = build_network()
    network.add_edge("Ann", "Bo")
    with pytest.raises(tm.InputError, match="joins two nodes with bipartite=0"):
        tm.read(save_network(network))
    network.add_node("Cy")
    with pytest.raises(tm.InputError, match="has no 'bipartite'"):
        tm.read(save_network(network))


@pytest.mark.parametrize("suffix", ["graphml", "gml", "net"])
def test_igraph_files(tmp_path, get_edge_weights, suffix):
    network = igraph.Graph.Bipartite([0, 0, 1], [(0, 2), (1, 2)])
    network.vs["name"], network.es["weight"] = ["Ann", "Bo", "tea"], [2.5, 1]
    with warnings.catch_warnings(action="ignore"):
        network.write(str(path := tmp_path / f"g.{suffix}"))
    assert get_edge_weights(tm.read(path)) == NETWORK_EDGES


def test_graphml_defaults_encoding_and_several_graphs(save_file, get_edge_weights):
    nodes = '<node id="é"/><node id="{0}"><data key="s">1</data></node>'
    graph = "<graph>" + nodes + '<edge source="{0}" target="é"/></graph>'
    text = (
        '<?xml version="1.0" encoding="ISO-8859-1"?><graphml>'
        '<key id="s" for="node" attr.name="bipartite" attr.type="int"><default>0</default></key>'
        '<key id="w" for="edge" attr.name="Weight" attr.type="double"><default>3</default></key>'
        f"{graph.format('x')}{graph.format('y')}</graphml>"
    )
    path = save_file(text.encode("latin-1"), "g.graphml")
    assert get_edge_weights(tm.read(path, network=2)) == {("é", "y"): 3}
    with pytest.raises(tm.InputError, match="2 networks"):
        tm.read(path)


@pytest.mark.parametrize(
    ("name", "text"), [("g.csv", "user,item\nAnn,tea\n"), ("g.net", VERTICES + "*Edges\n1 4")]
)
def test_zip_archive_is_read_as_its_member(tmp_path, name, text):
    with zipfile.ZipFile(tmp_path / "g.zip", "w") as archive:
        archive.writestr(name, text)
    assert tm.read(tmp_path / "g.zip").n_edges == 1


def test_xml_that_exceeds_the_free_memory_is_rejected(tmp_path, monkeypatch):
    monkeypatch.setattr("twomode.runtime.memory.get_free_memory", lambda: 1_000)
    body = '<edge source="a" target="x"/>' * 200_000
    (tmp_path / "g.graphml").write_text(f"<graphml><graph>{body}</graph></graphml>")
    with pytest.raises(tm.TooLargeError, match="200,000 edges"):
        tm.read(tmp_path / "g.graphml")


FUZZ_TOKENS = [*"\"'*%:!=,[]<>\n \t\x00é²0179-.", "1e999", "nan", "9" * 30, "&#0;", "*Matrix\n", "*Vertices "]


@pytest.mark.filterwarnings("ignore::twomode.TwomodeWarning")
@pytest.mark.parametrize(
    ("suffix", "text", "options"),
    [
        ("net", RELATIONS, {"relation": 1}),
        ("paj", PROJECT, {"network": 2}),
        ("net", VERTICES + "*Edgeslist\n1 4 5\n*Edges\n2 4 2\n", {}),
        ("mtx", MATRIX_MARKET, {}),
        ("mtx", "%%MatrixMarket matrix array real symmetric\n2 2\n1\n2\n3\n", {}),
        *(("dl", text, {}) for text in UCINET),
        ("ciw", WEB_OF_SCIENCE, {}),
        ("graphml", "\n".join(nx.generate_graphml(build_network())), {}),
        ("gexf", "\n".join(nx.generate_gexf(build_network())), {}),
        ("gml", "\n".join(nx.generate_gml(build_network())), {}),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 9 else "",
)
def test_fuzzed_input_gives_a_graph_or_a_twomode_error(save_file, suffix, text, options):
    rng, outcomes = random.Random(0), set()
    for _ in range(80):
        mutated = text
        for _ in range(rng.randint(1, 2)):
            start, source = rng.randrange(len(mutated)), rng.randrange(len(text))
            insertion = rng.choice(["", text[source : source + 12], rng.choice(FUZZ_TOKENS)])
            mutated = mutated[:start] + insertion + mutated[start + rng.choice([0, 1, 1, 8]) :]
        try:
            outcomes.add(
                np.isfinite(tm.read(save_file(mutated, f"g.{suffix}"), **options).biadjacency.values).all()
            )
        except tm.TwomodeError:
            outcomes.add("error")
    assert outcomes == {True, "error"}


@pytest.mark.parametrize(("suffix", "write"), [("graphml", nx.write_graphml), ("gexf", nx.write_gexf)])
@pytest.mark.parametrize("attribute", ["weight", "visits", "is_paid"])
def test_xml_edge_attributes_equal_those_in_networkx(tmp_path, suffix, write, attribute):
    rng, network = random.Random(0), nx.MultiGraph()
    network.add_nodes_from("abc", bipartite=0)
    network.add_nodes_from("xyz", bipartite=1)
    expected = {}
    for _ in range(40):
        values = {"weight": rng.randint(1, 9) / 4, "visits": rng.randint(1, 9), "is_paid": True}
        record, pair = dict(rng.sample(list(values.items()), 2)), (rng.choice("abc"), rng.choice("xyz"))
        network.add_edge(*rng.sample(pair, 2), **record)
        expected[pair] = expected.get(pair, 0) + record.get(attribute, 1)
    write(network, tmp_path / f"g.{suffix}")
    edges = tm.read(tmp_path / f"g.{suffix}", weight=attribute).to_pandas()
    assert {(left, right): weight for left, right, weight in edges.to_numpy()} == expected
