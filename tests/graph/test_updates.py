"""`Bipartite.add_edges` equals reading all rows again, and `erase_left_nodes` equals never reading some."""

import pickle

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

import twomode as tm
from twomode.graph import add_isolated_nodes, erase_left_nodes

STEPS = {
    "none": lambda g: g,
    "filters": lambda g: g.filter(min_weight=2).filter("item", min_degree=4),
    "tfidf": lambda g: g.filter(min_weight=1).reweight("tfidf"),
    "center": lambda g: g.reweight("center"),
    "drop": lambda g: g.select_nodes("user", ["u1", "u14"], invert=True, ignore_unknown=True),
    "late_drop": lambda g: (
        g.filter("user", min_degree=3, min_weight=1)
        .reweight("log")
        .merge_nodes("item", "aisle")
        .select_nodes("user", "u1", invert=True)
    ),
    "swapped_selection": lambda g: (
        g.swap_sides().select_nodes("left", ["i1", "i3", "i10"], ignore_unknown=True).swap_sides()
    ),
    "merge": lambda g: g.merge_nodes("item", {"i1": "i2", "i11": "i2"}, duplicates="max"),
    "aisles": lambda g: g.filter("user", min_degree=2).merge_nodes("item", "aisle"),
    "swap": lambda g: g.swap_sides().filter("left", min_degree=2).reweight("binary"),
    "attributes": lambda g: g.reweight("binary").with_attributes("item", {"price": {"i1": 2.5}}),
    "window": lambda g: g.select_window("2024-01-05").decay_weights("3d"),
    "late_window": lambda g: g.merge_nodes("item", "aisle").select_window("2024-01-09", "2024-01-25"),
}


def build_rows(seed, count, node_count, first_day):
    rng = np.random.default_rng(seed)
    items = rng.integers(node_count, size=count)
    return pd.DataFrame(
        {
            "day": pd.Timestamp("2024-01-01")
            + pd.to_timedelta(rng.integers(15, size=count) + first_day, "D"),
            "user": [f"u{user}" for user in rng.integers(node_count + 4, size=count)],
            "item": [f"i{item}" for item in items],
            "quantity": rng.integers(-1, 6, size=count),
            "aisle": [f"a{item % 3}" for item in items],
        }
    )


OLD, NEW = build_rows(0, 80, 9, 0), build_rows(1, 40, 12, 15)
OPTIONS = {"left": "user", "right": "item", "weight": "quantity", "right_attributes": "aisle"}


def assert_graphs_equal(actual, expected):
    assert_frame_equal(actual.to_pandas(), expected.to_pandas())
    assert actual.period == expected.period
    for side in expected.sides:
        assert_frame_equal(actual.attributes(side), expected.attributes(side))


def reload_graph(g, path):
    tm.Recommender(g, "popular").save(path)
    return tm.Recommender.load(path).graph


@pytest.mark.filterwarnings("ignore::twomode.errors.TwomodeWarning")
@pytest.mark.parametrize(
    ("name", "duplicates", "time"),
    [
        (name, duplicates, time)
        for name in STEPS
        for duplicates, time in (("sum", "day"), ("max", "day"), ("mean", None), ("sum", None))
        if "window" not in name or (time and (name, duplicates) != ("late_window", "max"))
    ],
)
def test_updates_equal_reading_again(name, duplicates, time, tmp_path):
    def build(rows):
        return STEPS[name](tm.read(rows, **OPTIONS, duplicates=duplicates, time=time))

    g = reload_graph(pickle.loads(pickle.dumps(build(OLD))).add_edges(NEW[:15]), tmp_path / "m")
    g, rows = (
        g.add_edges(NEW[15:].sort_values("item") if time is None else NEW[15:], on_repeat="add"),
        pd.concat([OLD, NEW]),
    )
    assert_graphs_equal(g, build(rows))
    column, node = ("item", "i3") if name == "swap" else ("user", "u3")
    assert_graphs_equal(erase_left_nodes(g, node), build(rows[rows[column] != node]))


@pytest.mark.parametrize(
    "apply_steps",
    [
        lambda g: g.filter("item", min_degree=8).select_nodes("user", "u1", invert=True),
        lambda g: g.filter(min_weight=1).reweight("tfidf").select_nodes("user", ["u2", "u4"]),
        lambda g: g.merge_nodes("item", "aisle").select_nodes("item", "a1"),
        lambda g: g.filter("user", min_degree=5).select_window("2024-01-09"),
        lambda g: g.decay_weights("3d").select_window(end="2024-01-12"),
    ],
)
def test_steps_that_read_removed_rows_are_updated_only_in_memory(apply_steps, tmp_path):
    g = apply_steps(tm.read(OLD, **OPTIONS, time="day"))
    assert_graphs_equal(g.add_edges(NEW), apply_steps(tm.read([OLD, NEW], **OPTIONS, time="day")))
    with pytest.warns(tm.TwomodeWarning, match="as the first step"):
        loaded = reload_graph(g, tmp_path / "m")
    for stored in (loaded, pickle.loads(pickle.dumps(g))):
        assert_graphs_equal(stored, g)
        with pytest.raises(tm.InputError, match="select_"):
            stored.add_edges(NEW)
        user = g.ids("user")[0]
        assert user not in erase_left_nodes(stored, user).ids("user")


def test_repeated_batches_are_detected(tmp_path):
    g = reload_graph(tm.read(OLD, **OPTIONS).add_edges(NEW), tmp_path / "m")
    for batch in (OLD, NEW[::-1]):
        with pytest.raises(tm.InputError, match="already added"):
            g.add_edges(batch)
    assert_graphs_equal(g.add_edges(NEW, on_repeat="skip"), g)
    assert_graphs_equal(g.add_edges(NEW, on_repeat="add"), tm.read([OLD, NEW, NEW], **OPTIONS))


def test_times_reveal_a_partial_overlap():
    rows = NEW.sort_values("day")
    g = tm.read([OLD, rows[:10]], **OPTIONS, time="day")
    with pytest.raises(tm.InputError, match="were already added"):
        g.add_edges(rows[:10])
    with pytest.raises(tm.InputError, match="10 of the 40 rows"):
        g.add_edges(rows, on_repeat="skip")


def test_new_ids_take_the_form_of_the_old(tmp_path):
    (tmp_path / "new.csv").write_text("item,user\nTEA,7.0\njam,10.0\n")
    g = tm.read({"user": [7, 8], "item": ["Tea", "Tea"]}, ignore_case=True).add_edges(tmp_path / "new.csv")
    assert g.to_pandas().to_numpy().tolist() == [[7, "Tea", 2], [8, "Tea", 1], [10, "jam", 1]]
    assert g.add_edges([("x", "jam")]).ids("user").tolist() == ["10", "7", "8", "x"]
    assert tm.read({"user": ["7"], "item": ["a"]}).add_edges([(7, "b"), (9, "b")]).ids("user").tolist() == [
        "7",
        "9",
    ]


def test_inferred_date_order_applies_to_later_files(tmp_path):
    (tmp_path / "old.csv").write_text("user;item;day\nA;tea;31/01/2024\n")
    (tmp_path / "new.csv").write_text("user;item;day\nB;tea;01/02/2024\n")
    g = reload_graph(tm.read(tmp_path / "old.csv", time="day"), tmp_path / "m")
    assert g.add_edges(tmp_path / "new.csv").period[1] == pd.Timestamp("2024-02-01")
    assert g.add_edges([("B", "jam", 2, "2024-03-01")]).period[1] == pd.Timestamp("2024-03-01")
    with pytest.raises(tm.InputError, match="The graph has times"):
        g.add_edges([("B", "jam")])
    with pytest.raises(tm.InputError, match="has plain numbers as times"):
        g.add_edges([("B", "jam", 3)])


def test_attribute_tables_are_read_again(tmp_path):
    catalog = tmp_path / "catalog.csv"
    catalog.write_text("item,title\ntea,Tea\njam,Jam\n")
    g = tm.read({"user": ["A"], "item": ["tea"]}, right_attributes=catalog).add_edges([("A", "jam")])
    assert g.attributes("item")["title"].tolist() == ["Jam", "Tea"]
    catalog.unlink()
    with pytest.warns(tm.errors.TwomodeWarning, match="no longer exists"):
        g.add_edges([("A", "oil")])
    renamed = g.add_edges(
        [], right_attributes=pd.DataFrame({"item": ["tea"], "title": ["Green"]}), on_repeat="add"
    )
    assert renamed.attributes("item")["title"].tolist() == ["Jam", "Green"]


def test_basket_numbers_continue(tmp_path):
    paths = [tmp_path / "a.txt", tmp_path / "b.txt"]
    paths[0].write_text("tea,jam\ntea,oil\n")
    paths[1].write_text("jam,oil\n")
    assert_graphs_equal(
        tm.read(paths[0], layout="baskets").add_edges(paths[1]), tm.read(paths, layout="baskets")
    )


def test_missing_weights_are_rejected():
    with pytest.raises(tm.InputError, match="quantity"):
        tm.read(OLD, **OPTIONS).add_edges(NEW.drop(columns="quantity"))
    with pytest.raises(tm.InputError, match="quantity"):
        tm.Bipartite.from_edges([("u1", "i1", 3)], left="user", right="item").add_edges(NEW)


def test_a_split_does_not_bring_test_rows_back():
    g = tm.read(OLD, **OPTIONS)
    train, _ = tm.split(g.filter(min_weight=1))
    assert train.add_edges([("u99", "i1")]).n_edges == train.n_edges + 1
    with pytest.raises(tm.InputError, match="split after reweight"):
        tm.split(g.reweight("binary"))[0].add_edges(NEW)


def test_isolated_nodes_survive_updates():
    g = add_isolated_nodes(tm.read(OLD, **OPTIONS, time="day").reweight("binary"), "item", pd.Index(["a"]))
    assert erase_left_nodes(g.add_edges(NEW), "u1").degrees("item")["a"] == 0


@pytest.mark.parametrize("suffix", [".csv", ".parquet", ".xlsx", ".db", None])
def test_a_batch_with_only_a_header_adds_nothing(suffix, tmp_path):
    g, source, options = tm.read(OLD, **OPTIONS, time="day"), NEW[:0], {}
    if suffix == ".db":
        pytest.importorskip("adbc_driver_sqlite")
        source, options = tmp_path / "shop.db", {"query": "SELECT * FROM sales WHERE quantity > 99"}
        tm.write_table(NEW, tm.DatabaseTable(source, "sales"))
    elif suffix:
        tm.write_table(NEW[:0], source := tmp_path / f"sunday{suffix}")
    with pytest.warns(tm.TwomodeWarning, match="no rows"):
        assert_graphs_equal(g.add_edges(source, **options), g)
        assert suffix == ".db" or g.add_edges([source, NEW]).n_edges == g.add_edges(NEW).n_edges


@pytest.mark.parametrize("text", ["", "Zoe,tea\n"])
def test_a_batch_without_the_header_is_not_taken_for_an_empty_one(text, tmp_path):
    (tmp_path / "new.csv").write_text(text)
    with pytest.raises(tm.InputError):
        tm.read({"user": ["Ava"], "item": ["tea"]}).add_edges(tmp_path / "new.csv")


def test_an_empty_database_does_not_hide_the_others_of_a_glob(tmp_path):
    pytest.importorskip("adbc_driver_sqlite")
    for name, rows in {"1.db": NEW, "2.db": NEW[NEW["quantity"] > 0]}.items():
        tm.write_table(rows, tm.DatabaseTable(tmp_path / name, "sales"))
    with pytest.raises(tm.InputError, match="no rows"):
        tm.read(OLD, **OPTIONS).add_edges(tmp_path / "*.db", query="SELECT * FROM sales WHERE quantity < 0")
