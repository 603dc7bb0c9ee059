"""Every public data set loads to its published shape, with no more options than its layout needs."""

import pytest

import twomode as tm

pytestmark = pytest.mark.filterwarnings("error::twomode.TwomodeWarning")

RETAIL = "online_retail/transactions.csv.gz"


@pytest.mark.parametrize(
    ("name", "options", "shape", "n_edges"),
    [
        ("gowalla/train.txt.gz", {"layout": "adjacency"}, (29_858, 40_981), 810_128),
        ("gowalla/t*.txt.gz", {"layout": "adjacency"}, (29_858, 40_981), 810_128 + 217_242),
        (RETAIL, {}, (25_900, 4_070), 531_225),
        ("movietweetings/ratings.dat", {}, (16_554, 10_506), 100_000),
        ("movietweetings/ratings.dat", {"weight": 3}, (16_554, 10_506), 100_000 - 12),  # 12 ratings are 0
        ("senate108/edges.csv", {}, (100, 3_035), 19_060),
        ("world_trade/exports.csv", {"weight": "value"}, (226, 785), 124_336),
        ("groceries/groceries.csv", {"layout": "baskets"}, (9_835, 169), 43_367),
        ("pollinators/small1976.csv", {"layout": "matrix"}, (13, 34), 141),
        ("pollinators/small1976long.csv", {"weight": "edge.weight"}, (13, 34), 141),
    ],
)
def test_shape(data, name, options, shape, n_edges):
    graph = tm.read(data / name, **options)
    assert (graph.shape, graph.n_edges) == (shape, n_edges)


def test_retail_customers(data):
    graph = tm.read(data / RETAIL, left="CustomerID", right="StockCode", right_attributes="Description")
    assert (graph.shape, graph.n_edges) == ((4_372, 3_684), 267_615)
    assert "skipped 135,080 rows with a blank id" in graph.account
    assert graph.attributes("StockCode").loc["71053", "Description"] == "WHITE METAL LANTERN"
    assert graph.left.resolve_text("17850") == "17850.0"


@pytest.mark.parametrize("name", ["pollinators/small1976.csv", "world_trade/proximity_product.csv.gz"])
def test_matrix_is_not_read_as_edge_list(data, name):
    with pytest.raises(tm.InputError, match="layout='matrix'"):
        tm.read(data / name)


def test_genres_are_lists_and_titles_are_not(data):
    path = data / "movietweetings/movies.dat"
    with pytest.raises(tm.InputError, match=r"explode='\|'"):
        tm.read(path, left=2, right=3)
    lines = path.read_text().splitlines()
    expected = {genre for line in lines for genre in line.split("::")[2].split("|")} - {""}
    assert set(tm.read(path, left=1, right=3, explode="|").ids("right")) == expected


def test_workbook(data):
    graph = tm.read(data / "pollinators/crop_visitors.xlsx", sheet="watermelon", left="species", right="crop")
    assert list(graph.ids("crop")) == ["watermelon"]
    assert graph.to_scipy().sum() == 440


def test_attribute_tables(data):
    movies = tm.read(data / "movietweetings/ratings.dat", right_attributes=data / "movietweetings/movies.dat")
    assert movies.attributes("right").loc["0004936"].tolist() == ["The Bank (1915)", "Comedy|Short"]
    assert movies.attributes("right").iloc[:, 0].notna().all()
    senate = tm.read(data / "senate108/edges.csv", left_attributes=data / "senate108/senators.csv")
    assert senate.attributes("senator").loc["Sen. Akaka, Daniel K. [D-HI]", "party"] == "D"
    labels = str(data / "groceries/item_labels.csv")
    baskets = tm.read(data / "groceries/groceries.csv", layout="baskets", right_attributes=labels)
    assert baskets.attributes("item")["level1"].notna().all()
