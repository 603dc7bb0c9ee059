"""The data in the page, decoded without a browser."""

import base64
import gzip
import json
import re

import numpy as np
import pandas as pd
import pytest

import twomode as tm
from twomode.cli import main
from twomode.reporting import api, layout


def read_payload(path):
    text = re.search(r'<script id="payload"[^>]*>(.*?)</script>', path.read_text(encoding="utf-8"))[1]
    return gzip.decompress(base64.b64decode(text))


def parse_report(path):
    payload = read_payload(path)
    start = 8 + int.from_bytes(payload[:8], "little")

    def decode_array(value):
        if "dtype" not in value:
            return value
        return np.frombuffer(payload, value["dtype"], value["length"], start + value["offset"]).tolist()

    return json.loads(payload[8:start], object_hook=decode_array)


def get_row(matrix, row, side):
    entries = slice(*matrix["indptr"][row : row + 2])
    return {
        side["ids"][i]: v for i, v in zip(matrix["indices"][entries], matrix["values"][entries], strict=True)
    }


def assert_row_equal(row, table, id_column, value_column):
    assert list(row) == [str(node) for node in table[id_column]]
    assert list(row.values()) == pytest.approx(list(table[value_column]), rel=1e-3)


def run_command(*arguments):
    with pytest.raises(SystemExit) as exit_info:
        main(["report", *map(str, arguments)])
    return exit_info.value.code or 0


@pytest.fixture(scope="module")
def sales():
    rng = np.random.default_rng(0)
    users = rng.integers(40, size=400)
    items = users % 2 * 12 + rng.integers(14, size=400)
    table = pd.DataFrame(
        {
            "customer": [f"secret{user}" for user in users],
            "product": items + 100,
            "units": rng.integers(1, 9, 400),
            "day": pd.Timestamp("2024-01-01") + pd.to_timedelta(np.arange(400) // 4, "D"),
            "city": [f"secret city {user % 3}" for user in users],
            "aisle": items % 5,
        }
    )
    return tm.read(
        table,
        left="customer",
        right="product",
        weight="units",
        time="day",
        left_attributes=["city"],
        right_attributes=["aisle"],
    )


@pytest.mark.parametrize("max_nodes", [None, 7])
def test_lists_match_library_results(tmp_path, max_nodes, recwarn):
    g = tm.datasets.random(30, 20, 90, weighted=True)
    measures = ["jaccard", "affinity", "pmi", "rp3beta"]
    report = parse_report(tm.report(g, tmp_path / "r.html", measures=measures, n=4, max_nodes=max_nodes))
    model, right = tm.Recommender(g), report["sides"][1]
    for name, side in zip(g.sides, report["sides"], strict=True):
        assert side["degrees"][: side["mapCount"]] == sorted(g.degrees(name), reverse=True)[:max_nodes]
        projections = [tm.project(g, name, measure) for measure in measures]
        for row, node in enumerate(map(int, side["ids"][: side["detailCount"]])):
            for p, similar in zip(projections, side["similar"], strict=True):
                assert_row_equal(get_row(similar, row, side), p.neighbors(node, 4), "target", "weight")
            expected = model.recommend([node], 4) if name == "left" else model.recommend_for([node], 4)
            assert_row_equal(get_row(side["recommendations"], row, right), expected, "item", "score")
    is_linked, lists = g.to_scipy().toarray()[:, list(map(int, right["ids"]))] > 0, right["recommendations"]
    rows = np.repeat(np.arange(right["detailCount"]), np.diff(lists["indptr"]))
    assert lists["sharedCounts"] == (is_linked[:, rows] & is_linked[:, lists["indices"]]).sum(0).tolist()
    assert any("most active 7 of 30 left" in str(w.message) for w in recwarn) == bool(max_nodes)


@pytest.mark.filterwarnings("ignore:.*also training edges")
def test_overview_matches_library_results(tmp_path, sales):
    report = parse_report(tm.report(sales, tmp_path / "r.html", n=3))
    left, right = report["sides"]
    assert (report["weightName"], report["period"]) == ("units", ["2024-01-01", "2024-04-09"])
    edges = {
        (user, item): weight
        for row, user in enumerate(left["ids"])
        for item, weight in get_row(report["edges"], row, right).items()
    }
    assert edges == {(user, str(item)): weight for user, item, weight in sales.to_pandas().to_numpy()[:, :3]}
    communities = tm.detect_communities(sales)
    assert left["groups"] == communities.get_labels("customer")[left["ids"]].tolist()
    summary = communities.get_summary(sales.sides[report["groups"]["profileSide"]])
    assert report["groups"]["names"] == summary["name"].tolist()
    assert report["groups"]["shares"] == summary["share"].tolist()
    rules = tm.mine_rules(sales, "product").set_index(["antecedent", "consequent"])
    assert report["rules"]["rows"][0]["lift"] == rules["lift"].max()
    for row in report["rules"]["rows"]:
        expected = rules.loc[tuple(int(right["ids"][row[name]]) for name in rules.index.names)]
        assert [row["count"], row["confidence"], row["lift"]] == list(
            expected[["count", "confidence", "lift"]]
        )
    measure = tm.Recommender(sales, "item").settings["measure"]
    expected = tm.compare_recommenders(sales, n=3, methods=["item"], measures=[measure]).query(
        "users == 'known'"
    )
    assert [row["recall"] for row in report["evaluation"]["rows"]] == expected["recall"].tolist()


@pytest.mark.parametrize("method", ["item", "user", "hybrid"])
def test_saved_model_and_business_rules(tmp_path, sales, method):
    model = tm.Recommender(sales.select_nodes("customer", "secret3", invert=True), method)
    model.save(tmp_path / "m.twomode")
    rules = {"exclude": [101, 113], "where": {"aisle": {"<=": 3}}, "max_per": {"aisle": 1}}
    report = parse_report(tm.report(sales, tmp_path / "r.html", model=tmp_path / "m.twomode", **rules))
    left, right = report["sides"]
    lists = left["recommendations"]
    assert get_row(lists, left["ids"].index("secret3"), right) == {}
    reasons = [
        f"because of {right['ids'][item]}" if item >= 0 else lists["reasons"]["values"][code]
        for item, code in zip(lists["because"], lists["reasons"]["codes"], strict=True)
    ]
    users = [user for user in left["ids"] if user != "secret3"]
    expected = model.recommend(users, reasons=True, **rules)
    assert reasons == expected["reason"].tolist()
    for user, table in expected.groupby("user"):
        assert_row_equal(get_row(lists, left["ids"].index(user), right), table, "item", "score")
    similar = model.find_similar_items(int(right["ids"][0]), **rules)
    assert_row_equal(get_row(right["recommendations"], 0, right), similar, "item", "score")
    assert not {"101", "113"} & {right["ids"][row["consequent"]] for row in report["rules"]["rows"]}


def test_items_only_contains_no_user(tmp_path, sales):
    g = sales.with_attributes("product", {"customer": {100: "secret1"}})
    assert b"secret" in read_payload(tm.report(g, tmp_path / "full.html"))
    path = tm.report(g, tmp_path / "r.html", items_only=True, model=tm.Recommender(g, "user"))
    assert b"secret" not in read_payload(path) + path.read_bytes()
    report = parse_report(path)
    assert set(report["sides"][0]) == {"name", "count", "medianDegree", "maxDegree", "groupSizes"}
    assert "edges" not in report and len(report["sides"][1]["ids"]) == 26


def test_layout_keeps_clusters_apart_beyond_the_landmarks(monkeypatch):
    monkeypatch.setattr(layout, "_LANDMARK_COUNT", 90)
    clusters = np.arange(600) % 3
    vectors = np.eye(3)[clusters] + np.random.default_rng(0).normal(scale=0.05, size=(600, 3))
    positions = layout.compute_positions(vectors, np.zeros(600, int), seed=0)
    centers = np.array([positions[clusters == cluster].mean(0) for cluster in range(3)])
    assert (np.linalg.norm(positions[:, None] - centers, axis=2).argmin(1) == clusters).all()
    assert np.abs(positions).max() == pytest.approx(1)


def test_min_shared_filters_lists(tmp_path):
    assert run_command("example:shoppers", "-m", "lift", "--min-shared", 3, "-o", tmp_path / "r.html") == 0
    report, p = (
        parse_report(tmp_path / "r.html"),
        tm.project(tm.datasets.shoppers(), "customer", "lift", min_shared=3),
    )
    left = report["sides"][0]
    for row, node in enumerate(left["ids"]):
        assert_row_equal(get_row(left["similar"][0], row, left), p.neighbors(node), "target", "weight")
    assert report["measures"][0]["meaning"].endswith("share 3 or more")


def test_size_limit_reduces_node_count(tmp_path, monkeypatch):
    monkeypatch.setattr(api, "MAX_PAGE_BYTES", 90_000)
    with pytest.warns(tm.TwomodeWarning, match="most active"):
        path = tm.report(tm.datasets.random(400, 300, 3_000), tmp_path / "r.html")
    assert path.stat().st_size <= 90_000 and 10 <= parse_report(path)["sides"][0]["detailCount"] < 300


def test_report_is_deterministic(tmp_path):
    first, second = (tm.report(tm.datasets.shoppers(), tmp_path / f"{n}.html", threads=n) for n in (1, 2))
    assert first.read_bytes() == second.read_bytes()


@pytest.mark.parametrize(
    "edges",
    [
        [("a", "x")],
        [("a", "x"), ("b", "y")],
        [("a", "x", 0), ("b", "x", -3), ("b", "y", 2)],
        [("a", "x", -1)],
        [(1, (2, 3)), ("b", (2, 3))],
    ],
    ids=["one edge", "nothing shared", "returns", "only returns", "mixed ids"],
)
def test_degenerate_graphs(tmp_path, edges):
    g = tm.Bipartite.from_edges(edges)
    assert (
        tuple(len(side["ids"]) for side in parse_report(tm.report(g, tmp_path / "r.html"))["sides"])
        == g.shape
    )


def test_single_time_is_reported_as_untestable(tmp_path):
    g = tm.read({"who": ["a", "b"], "what": ["x", "x"], "day": ["2024-01-01"] * 2}, time="day")
    assert parse_report(tm.report(g, tmp_path / "r.html"))["evaluation"]["rows"] == []


def test_params_apply_only_to_measures_that_use_them(tmp_path):
    path = tm.report(
        tm.datasets.toy(), tmp_path / "r.html", measures=["count", "shared * k"], params={"k": 3}
    )
    counts, tripled = parse_report(path)["sides"][0]["similar"]
    assert tripled["values"] == [3 * value for value in counts["values"]] != []


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"measures": ["jacard"]}, "Did you mean 'jaccard'"),
        ({"params": {"alpha": 1}}, "alpha"),
        ({"onto": "shop"}, "shop"),
        ({"color": "party"}, "color='party' is not an attribute"),
        ({"n": 0}, "at least 1"),
        ({"max_nodes": 10**6}, "at most 50,000"),
        ({"model": tm.Recommender(tm.datasets.toy())}, "none of them is a store"),
        ({"model": 3}, "model must be"),
    ],
)
def test_invalid_option_raises_and_preserves_output(tmp_path, options, message):
    (path := tmp_path / "r.html").write_text("before")
    with pytest.raises(tm.InputError, match=message):
        tm.report(tm.datasets.shoppers(), path, **options)
    assert path.read_text() == "before"


def test_command_reports_file_name_without_directory(tmp_path, capsys):
    (directory := tmp_path / "private-directory").mkdir()
    (directory / "visits.csv").write_text("who,where\nAva,Books\nAlex,Books\n,Books\n")
    assert (
        run_command(directory / "visits.csv", "-m", "dice", "--onto", "where", "-o", tmp_path / "r.html") == 0
    )
    report = parse_report(tmp_path / "r.html")
    assert report["initialSide"] == 1 and [measure["name"] for measure in report["measures"]] == ["dice"]
    assert "visits.csv" in report["account"] and "blank" in report["account"]
    assert b"private-directory" not in read_payload(tmp_path / "r.html")
    assert "names each who" in capsys.readouterr().err


def test_command_takes_model_without_file(tmp_path):
    tm.Recommender(tm.datasets.shoppers()).save(model := tmp_path / "m.twomode")
    (pairs := tmp_path / "pairs.csv").write_text("user,item\nAva,Electronics\n")
    rules = ["--exclude", "Clothing", "--exclude-pairs", pairs]
    assert run_command("--model", model, *rules, "-o", tmp_path / "r.html") == 0
    left, right = parse_report(tmp_path / "r.html")["sides"]
    assert right["ids"].index("Clothing") not in left["recommendations"]["indices"]
    assert "Electronics" not in get_row(left["recommendations"], left["ids"].index("Ava"), right)
    assert run_command("-o", tmp_path / "r.html") != 0
