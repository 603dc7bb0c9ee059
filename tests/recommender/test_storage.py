"""The model file."""

import datetime
import json
import pickle
import zipfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from pandas.testing import assert_frame_equal

import twomode as tm

# The toy graph, with method="item" and measure="count". Never write it again.
VERSION_1 = Path(__file__).parent / "version1.twomode"
# A hybrid model with times, which drops the user u5 and items of degree 1. Never write it again.
VERSION_2 = Path(__file__).parent / "version2.twomode"


def write_altered_copy(tmp_path, name, change, source=VERSION_1):
    """The `source` file with one member changed, under a checksum that fits."""
    with zipfile.ZipFile(source) as old, zipfile.ZipFile(tmp_path / "altered", "w") as new:
        for member in old.namelist():
            new.writestr(member, change(old.read(member)) if member == name else old.read(member))
    return tmp_path / "altered"


def serialize_arrow_table(**columns):
    sink, table = pa.BufferOutputStream(), pa.table(columns)
    with pa.ipc.new_stream(sink, table.schema) as writer:
        writer.write_table(table)
    return sink.getvalue().to_pybytes()


def test_a_version_1_file_still_loads():
    r = tm.Recommender.load(VERSION_1)
    assert r.recommend("x1").to_dict("records") == [
        {"user": "x1", "item": "y4", "score": pytest.approx(1 / 2 + 1 / 3), "rank": 1}
    ]
    assert r.settings["measure"] == "count" and r.graph.n_edges == 16


@pytest.mark.parametrize(
    "ids",
    [
        ["007", "7", "NA"],
        [-1, 2**62 + 1, 5],
        [2**70, 1, 2],
        [0.5, 1.5, 2.5],
        ["a", 1, ("b", (2, 3.5))],
        [1, 2.5, 3],
        [b"a", b"b", b"\xff"],
        [datetime.date(2024, 1, day) for day in (1, 2, 3)],
        pd.date_range("2024-01-01", periods=3, tz="Asia/Tokyo"),
    ],
)
def test_ids_keep_their_types(ids, tmp_path):
    r = tm.Recommender(tm.Bipartite.from_matrix(np.tril(np.ones((3, 3))), ids, ids))
    r.save(tmp_path / "m")
    loaded = tm.Recommender.load(tmp_path / "m")
    assert list(map(repr, loaded.graph.ids("right"))) == list(map(repr, r.graph.ids("right")))
    assert_frame_equal(loaded.recommend(list(ids)), r.recommend(list(ids)))


def test_attributes_are_kept(tmp_path):
    g = tm.datasets.toy()
    table = pd.DataFrame({"title": ["One", "Two"], "year": [1999, 2001]}, ["y1", "y2"])
    g = replace(g, right=g.right.with_attributes(table))
    tm.Recommender(g).save(tmp_path / "m")
    assert repr(tm.Recommender.load(tmp_path / "m").graph.right.to_records()) == repr(g.right.to_records())


def test_a_failed_save_leaves_the_old_file(tmp_path):
    (tmp_path / "m").write_bytes(VERSION_1.read_bytes())
    r = tm.Recommender(tm.Bipartite.from_edges([("a", object()), ("a", "x")]))
    with pytest.raises(tm.InputError, match="cannot hold"):
        r.save(tmp_path / "m")
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [VERSION_1.read_bytes()]


def test_the_input_is_never_replaced(tmp_path):
    (tmp_path / "in.csv").write_text("user,item\n1,2\n")
    with pytest.raises(tm.InputError, match="is an input"):
        tm.Recommender(tm.read(tmp_path / "in.csv")).save(tmp_path / "in.csv")


def test_corruption_is_reported_or_has_no_effect(tmp_path):
    original, list_arrays = VERSION_1.read_bytes(), tm.Recommender.load(VERSION_1).recommend()
    flipped = (
        original[:offset] + bytes([original[offset] ^ 0x55]) + original[offset + 1 :]
        for offset in range(0, len(original), 7)
    )
    rejected_count = 0
    for content in (*flipped, original[:-30], original[:100], b"", b"user,item\n"):
        (tmp_path / "m").write_bytes(content)
        try:
            assert_frame_equal(tm.Recommender.load(tmp_path / "m").recommend(), list_arrays)
        except tm.InputError as error:
            rejected_count += "is damaged, or is not a twomode model" in str(error)
    assert rejected_count > len(original) // 7 * 0.8


@pytest.mark.parametrize(
    "columns",
    [
        {"items": [[99]] * 6},
        {"items": [[-1]] * 6},
        {"items": [[2, 1]] * 6},
        {"items": [[1]] * 5},
        {"items": [[None, 1]] * 6},
        {"items": [[1]] * 6, "weights": [[1.0, 2.0]] * 6},
        {"items": [[1]] * 6, "weights": [[np.inf]] * 6},
    ],
)
def test_load_rejects_invalid_matrices(columns, tmp_path):
    with pytest.raises(tm.InputError, match="damaged"):
        tm.Recommender.load(
            write_altered_copy(tmp_path, "neighbours.arrow", lambda _: serialize_arrow_table(**columns))
        )


def test_load_rejects_a_newer_version(tmp_path):
    newer = write_altered_copy(
        tmp_path, "model.json", lambda text: json.dumps(json.loads(text) | {"version": 3})
    )
    with pytest.raises(tm.InputError, match=r"version 3 model.*Upgrade"):
        tm.Recommender.load(newer)


def test_load_reports_a_missing_file(tmp_path):
    with pytest.raises(tm.InputError, match="no model file"):
        tm.Recommender.load(tmp_path / "absent")


def test_save_replaces_only_models_and_empty_files(tmp_path):
    model, path = tm.Recommender.load(VERSION_1), tmp_path / "target"
    path.touch()
    model.save(path)
    model.save(path)
    assert tm.Recommender.load(path).graph.shape == model.graph.shape
    other_archive = write_altered_copy(
        tmp_path, "model.json", lambda _: b'{"format": "layers-model"}'
    ).read_bytes()
    for content in (b"user,item\na,x\n", other_archive):
        path.write_bytes(content)
        with pytest.raises(tm.InputError, match="not a twomode model"):
            model.save(path)
        assert path.read_bytes() == content


def test_a_version_2_file_keeps_its_lists_times_and_steps():
    r = tm.Recommender.load(VERSION_2)
    table = r.recommend("u0", n=3, exclude_seen=False)
    assert table["item"].tolist() == ["i3", "i9", "i8"]
    assert table["score"].tolist() == pytest.approx([0.356512, 0.296585, 0.288259], rel=1e-4)
    assert (r.settings["method"], r.graph.weight_name, r.graph.n_edges) == ("hybrid", "quantity", 27)
    assert r.graph.period[1] == pd.Timestamp("2024-02-29", tz="Europe/Paris")
    rows = [("u5", "i0", "2024-03-05"), ("u9", "i0", "2024-03-05"), ("u9", "rare", "2024-03-05")]
    with pytest.warns(tm.TwomodeWarning, match="excludes 1 of the 3 rows"):
        updated = r.add_edges(rows)
    assert (updated.graph.shape, updated.graph.n_edges) == ((6, 9), 28)


def test_a_version_1_file_can_be_updated():
    with pytest.warns(tm.TwomodeWarning, match="version 1"):
        updated = tm.Recommender.load(VERSION_1).add_edges([("x9", "y1")])
    expected = tm.Recommender(tm.datasets.toy().add_edges([("x9", "y1")]), measure="count")
    assert_frame_equal(updated.recommend(), expected.recommend())


@pytest.mark.parametrize(
    "columns",
    [
        {"user": [99]},
        {"user": [-1]},
        {"item": [99]},
        {"item": [None]},
        {"time": [np.nan]},
        {"weight": [np.inf]},
    ],
)
def test_load_rejects_invalid_rows(columns, tmp_path):
    item = int(tm.Recommender.load(VERSION_2).graph.biadjacency.indices[0])
    content = serialize_arrow_table(**{"user": [0], "item": [item], "time": [0.0]} | columns)
    with pytest.raises(tm.InputError, match="damaged"):
        tm.Recommender.load(write_altered_copy(tmp_path, "rows.arrow", lambda _: content, VERSION_2))


@pytest.mark.parametrize("method", ["hybrid", "item", "user", "multihop", "popular"])
def test_updates_of_a_loaded_model_equal_a_refit(method, tmp_path):
    rng = np.random.default_rng(0)
    rows = pd.DataFrame(
        {"user": rng.integers(60, size=900), "item": rng.zipf(1.3, 900) % 40, "order": range(900)}
    )

    def fit_model(table):
        return tm.Recommender(tm.read(table, time="order"), method)

    fit_model(rows[:700]).save(tmp_path / "m")
    updated = tm.Recommender.load(tmp_path / "m").add_edges(rows[700:])
    assert_frame_equal(updated.recommend(), fit_model(rows).recommend())
    assert_frame_equal(updated.remove_users([3]).recommend(), fit_model(rows[rows.user != 3]).recommend())


EARLIER_STEPS = {
    "degree": lambda g: g.filter("user", min_degree=1),
    "other_degree": lambda g: g.filter("item", min_degree=1),
    "swap": lambda g: g.swap_sides(),
    "merge": lambda g: g.merge_nodes("item", {"s": "p"}),
    "merge_users": lambda g: g.merge_nodes("user", {"c": "b"}),
    "share": lambda g: g.reweight("share"),
}
ROW_FILTERS = {
    "select": lambda g: g.select_nodes("user", ["a", "b"]),
    "drop": lambda g: g.select_nodes("user", "x", invert=True),
    "since": lambda g: g.select_window(start=2),
}


@pytest.mark.filterwarnings("ignore:New rows cannot be added")
@pytest.mark.parametrize("earlier_step", EARLIER_STEPS)
@pytest.mark.parametrize(
    ("row_filter", "options"),
    [*((name, {"time": "day"}) for name in ROW_FILTERS), ("select", {}), ("drop", {"duplicates": "mean"})],
)
def test_rows_removed_after_another_step_are_not_stored(tmp_path, earlier_step, row_filter, options):
    private_weight, emails = 1234.5678, {"a": "a@example.com", "x": "private@example.com"}
    rows = pd.DataFrame(
        {
            "user": list("xaabbbc"),
            "item": list("ppqpssq"),
            "day": range(7),
            "weight": [private_weight, *[2] * 6],
        }
    )
    g = EARLIER_STEPS[earlier_step](tm.read(rows, left="user", right="item", **options))
    g = g.with_attributes("user", {"email": emails})
    assert np.float64(private_weight).tobytes() in pickle.dumps(g)
    r = tm.Recommender(ROW_FILTERS[row_filter](g), "item")
    r.save(tmp_path / "model")

    for content in ((tmp_path / "model").read_bytes(), pickle.dumps(r.graph)):
        assert b"a@example.com" in content and b"private@example.com" not in content
        assert np.float64(private_weight).tobytes() not in content
    assert_frame_equal(tm.Recommender.load(tmp_path / "model").recommend(), r.recommend())


def test_the_first_batch_is_still_detected_after_a_user_is_removed():
    rows = pd.DataFrame({"user": list("aabx"), "item": list("pqpp")})
    with pytest.raises(tm.InputError, match="already added"):
        tm.Recommender(tm.read(rows)).remove_users("x").add_edges(rows)


@pytest.mark.parametrize("convert", [str, Path])
def test_errors_do_not_quote_the_password_of_a_url(convert):
    url, r = convert("https://ava:s3cret@localhost/shop.twomode"), tm.Recommender(tm.datasets.toy())
    for function in (
        tm.Recommender.load,
        tm.Embedding.load,
        r.save,
        lambda path: tm.update_model(path, [(1, 2)]),
    ):
        with pytest.raises(tm.InputError, match="URL") as error:
            function(url)
        assert "s3cret" not in str(error.value)
