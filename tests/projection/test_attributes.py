"""A node's attributes reach every result table, in Python and on the command line."""

import datetime
import io
import sys

import networkx as nx
import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

import twomode as tm
from twomode.cli import main
from twomode.projection import select_strongest_edges

SALES = "basket,code,name\nb1,P1,Tea\nb1,P2,Jam\nb2,P1,Tea\nb2,P2,Jam\nb2,P3,\nb3,P3,\n"
NAMES = [["Tea", "Jam"], ["Tea", ""], ["Jam", ""]]
READERS = {
    "csv": pd.read_csv,
    "parquet": pd.read_parquet,
    "xlsx": lambda path: pd.read_excel(path, engine="openpyxl"),
    "jsonl": lambda path: pd.read_json(path, lines=True),
}


@pytest.fixture
def g(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "sales.csv").write_text(SALES)
    return tm.read("sales.csv", right_attributes="name")


@pytest.fixture
def run(g, capsys):
    def run(command, *words, status=0):
        with pytest.raises(SystemExit) as stop:
            main([command, "sales.csv", "--right-attributes", "name", *" ".join(words).split()])
        out, err = capsys.readouterr()
        assert stop.value.code == status, err
        return err if status else out

    return run


def names(table):
    return table[["source name", "target name"]].fillna("").to_numpy().tolist()


def test_edge_tables_end_with_node_attributes(g):
    p = tm.project(g, "code", via=True)
    streamed = tm.project_batches(g, "code", via=True).read_all()
    for table in (p.to_pandas(), p.to_arrow().to_pandas(), streamed.to_pandas()):
        assert list(table) == ["source", "target", "weight", "via", "source name", "target name"]
        assert names(table) == NAMES


def test_single_node_tables_include_attributes(g):
    assert tm.project(g, "code").neighbors("P3")["target name"].tolist() == ["Tea", "Jam"]
    assert tm.compare(g, "P2", "code", n=1)["target name"].tolist() == ["Tea"]
    assert tm.explain(g, "b1", "b2", "basket").to_pandas()["z name"].tolist() == ["Tea", "Jam"]
    assert str(tm.explain(g, "P1", "P3", "code")).startswith("P1 Tea (u) and P3 (v) share")
    assert str(tm.project(g, "code")).splitlines()[3].split() == ["P1", "Tea", "P2", "Jam", "2"]


@pytest.mark.parametrize("suffix", READERS)
@pytest.mark.parametrize("line", ["project", "project -n 3", "backbone --alpha 1"])
def test_output_file_includes_attributes(run, line, suffix):
    run(*line.split(), f"--onto code -o out.{suffix}")
    assert names(READERS[suffix](f"out.{suffix}")) == NAMES


def test_piped_output_includes_attributes(run):
    assert pd.read_csv(io.StringIO(run("similar", "--onto code --node P2")))["target name"][0] == "Tea"
    assert "Tea" in set(pd.read_csv(io.StringIO(run("recommend", "--user b3")))["item name"])


@pytest.mark.parametrize("suffix", READERS)
def test_attributes_of_any_type_can_be_written(suffix, tmp_path):
    b = nx.Graph([(1, "x"), (2, "x")])
    day = datetime.date(2024, 3, 1)
    b.add_node(1, mixed=1, pos=(0, 1), extra={"a": 1}, on=True, day=day, at=pd.Timestamp(day), size=3)
    b.add_node(2, mixed="two", pos=(2, 3))
    g = tm.Bipartite.from_networkx(b, left_nodes=[1, 2])
    more = pd.DataFrame({"left": [1, 2], "kind": pd.Categorical(["a", "b"]), "gap": [None, None]})
    tm.project(g.with_attributes("left", more), "left").write(tmp_path / f"out.{suffix}")
    row = READERS[suffix](tmp_path / f"out.{suffix}").iloc[0]
    assert row[["target mixed", "target pos", "target kind", "source size"]].tolist() == [
        "two",
        "(2, 3)",
        "b",
        3,
    ]
    assert pd.isna(row["target size"])


def test_a_narrow_terminal_keeps_ids_and_names_before_other_attributes(g, monkeypatch):
    more = pd.DataFrame({"code": ["P1", "P2"], "aisle": [4, 4], "remark": ["x" * 40] * 2})
    monkeypatch.setenv("COLUMNS", "60")
    lines = str(tm.project(g.with_attributes("code", more), "code")).splitlines()
    assert lines[3].split() == ["P1", "Tea", "4", "P2", "Jam", "4", "2"]
    assert lines[-1] == "No room for: remark."


def test_a_long_formula_fits_the_terminal(run, monkeypatch):
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    monkeypatch.setenv("COLUMNS", "60")
    formula = "sum(min(w_u,w_v)/deg_z)/sqrt(strength_u*strength_v)"
    lines = run("similar", f"--onto code --node P2 -m {formula} -m count").splitlines()
    assert lines[0] == "Most like P2 Jam"
    assert lines[1].split()[-3:] == ["rank", "count", "rank"]
    assert max(map(len, lines)) == 60


@pytest.mark.parametrize("n", [1, 7, 150, 1_000])
def test_select_strongest_edges_equals_stable_sort(n):
    edges = pd.DataFrame({"edge": range(400), "weight": np.random.default_rng(n).integers(-9, 9, 400) / 2})
    actual = select_strongest_edges(pa.table(edges).to_reader(30), n).read_pandas()
    assert (
        actual["edge"].tolist()
        == edges.sort_values("weight", ascending=False, kind="stable")["edge"][:n].tolist()
    )


def test_commands_resolve_node_names(run):
    assert run("similar", "--onto code --node jam") == run("similar", "--onto code --node P2")


def test_partial_or_ambiguous_name_error_lists_ids():
    ids = [f"P{n}" for n in range(9)] + ["Sen. Kerry, John"]
    titles = ["Red  mug", "Red mug", "Blue mug", "Tin mug", *(f"Jam {letter}" for letter in "abcdef")]
    table = pd.DataFrame({"code": ids, "basket": 1, "title": titles})
    p = tm.project(tm.read(table, left_attributes="title"), "code")
    for text, advice in {
        "red mug": r"'P0' \(Red mug\) or 'P1' \(Red mug\)\?",
        "mug": "or one of 1 more",
        "kerry": "'Sen. Kerry, John'",
    }.items():
        with pytest.raises(tm.TwomodeError, match=advice):
            p.neighbors(p.nodes.resolve_text(text))


def test_info_describes_both_sides(run):
    lines = run("info").splitlines()
    assert [line.split() for line in lines[3:5]] == [["basket", *"3123"], ["code", *"3222"]]
    assert "Attributes of code: name." in lines


def test_help_shows_no_value_after_a_flag(run):
    shown = run("project", "--help")
    assert "--via" in shown and "<bool>" not in shown


def test_n_option_selects_strongest_edges(run):
    assert run("project", "--onto code -m newman -n 1").split()[-1] == "P1,P2,1.5,Tea,Jam"
    assert len(run("project", "--onto code --min-shared 9 -n 1").splitlines()) == 1
    assert "-n cannot be combined with the graph file" in run(
        "project", "--onto code -n 1 -o out.gexf", status=1
    )
