"""The rule options of `twomode recommend`, and `twomode audience`."""

from pathlib import Path

import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

import twomode as tm

GRAPH = tm.datasets.shoppers()
STORES = pd.DataFrame({"store": GRAPH.ids("right")}).assign(floor=lambda table: table.index % 3)


@pytest.fixture
def read_output(run_cli):
    STORES.to_csv("stores.csv", index=False)

    def read_output(line, *arguments):
        result = run_cli(f"{line} -o out.csv", *arguments)
        assert result.exit_code == 0, result.stderr
        return pd.read_csv("out.csv")

    return read_output


def test_rules_equal_those_in_python(read_output):
    r = tm.Recommender(tm.read("visits.csv", right_attributes="stores.csv"))
    r.recommend(n=1).to_csv("shown.csv", index=False)
    table = read_output(
        "recommend visits.csv --right-attributes stores.csv --user Ava --user Zoe --fallback --where floor<2 "
        "--max-per floor=1 --exclude-pairs shown.csv --exclude Bookstores"
    )
    exclude = {"Ava": [*r.recommend("Ava", 1)["item"], "Bookstores"], "Zoe": "Bookstores"}
    expected = r.recommend(
        ["Ava", "Zoe"], exclude=exclude, where={"floor": [0, 1]}, max_per={"floor": 1}, fallback=True
    )
    assert "Zoe" in set(table["user"])
    assert_frame_equal(table[["user", "item", "score"]], expected[["user", "item", "score"]])


def test_catalog_is_saved_with_the_model(read_output):
    Path("new.csv").write_text("store,floor\nToys,1\n")
    read_output("recommend visits.csv --right-attributes stores.csv --catalog new.csv --save m.twomode")
    assert set(read_output("recommend --model m.twomode --where from_catalog=true")["item"]) == {"Toys"}
    assert len(read_output("recommend --model m.twomode --similar-to Toys -n 2")) == 2
    assert len(read_output("audience --model m.twomode --item Toys -n 1")) == 1


def test_audience_equals_python(read_output):
    Path("seeds.txt").write_text("Ava\nAlex\n")
    expected = tm.find_lookalikes(GRAPH, ["Ava", "Alex"], "left")
    assert list(read_output("audience visits.csv --seeds seeds.txt")["target"]) == list(expected["target"])
    expected = tm.Recommender(GRAPH).recommend_users("Bookstores", exclude_seen=False, exclude="Ava")
    table = read_output("audience visits.csv --item Bookstores --include-seen --exclude Ava")
    assert list(table["user"]) == list(expected["user"])


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("recommend visits.csv --where floor", "aisle=4"),
        ("recommend visits.csv --where floor=1", "--right-attributes"),
        ("recommend visits.csv --max-per floor", "brand=2"),
        ("recommend visits.csv --user Zoe", "no customer 'Zoe'"),
        ("recommend visits.csv --similar-to Bookstores --user Ava", "cannot be combined"),
        ("audience visits.csv", "--seeds"),
        ("audience visits.csv --seeds Sofia", "Sophia"),
    ],
)
def test_invalid_arguments_report_the_cause(run_cli, line, message):
    result = run_cli(line)
    assert result.exit_code == 1 and message in result.stderr
