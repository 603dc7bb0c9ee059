"""Using an embedding, from Python and from the command line."""

import io
import pickle

import numpy as np
import pandas as pd
import pytest

import twomode as tm
from twomode.cli import main


@pytest.fixture(scope="module")
def shoppers():
    return tm.embed(tm.datasets.shoppers(), "customer", dim=4)


def embed_ids(ids):
    return tm.embed(tm.Bipartite.from_matrix(np.ones((len(ids), 2)), ids), "left")


def test_similar_ranks_the_others_by_cosine(shoppers):
    table = shoppers.to_pandas()
    expected = (table @ table.loc["Ava"]).drop("Ava").sort_values(ascending=False)
    actual = shoppers.similar("Ava", n=None)
    assert actual["target"].tolist() == expected.index.tolist()
    np.testing.assert_allclose(actual["similarity"], expected, atol=1e-6)
    assert shoppers.similar("Ava", n=3).equals(actual.head(3))


def test_similar_searches_the_other_side(shoppers):
    expected = (shoppers.other.to_pandas() @ shoppers.vector("Ava")).idxmax()
    assert shoppers.similar("Ava", 1, among="store")["target"].tolist() == [expected]
    with pytest.raises(tm.InputError, match="holds 'customer' and 'store'"):
        shoppers.similar("Ava", among="shop")


def test_ties_go_to_the_smaller_id():
    assert embed_ids(list("abcdef")).similar("c", 3)["target"].tolist() == ["a", "b", "d"]


def test_an_unknown_id_suggests_a_near_one(shoppers):
    with pytest.raises(tm.UnknownIdError, match="Did you mean 'Ava'"):
        shoppers.similar("Avaa")


def test_an_embedding_pickles(shoppers):
    assert np.array_equal(pickle.loads(pickle.dumps(shoppers)).other.vectors, shoppers.other.vectors)


@pytest.mark.parametrize(("name", "read"), [("e.parquet", pd.read_parquet), ("e.csv", pd.read_csv)])
def test_tables_hold_the_exact_vectors(shoppers, tmp_path, name, read):
    shoppers.write(tmp_path / name)
    table = read(tmp_path / name).set_index("customer")
    assert table.index.tolist() == shoppers.ids.tolist()
    assert table.columns.tolist() == ["dim_0", "dim_1", "dim_2", "dim_3"]
    assert np.array_equal(table.to_numpy(np.float32), shoppers.vectors)


def test_word2vec_text_holds_the_exact_vectors(shoppers, tmp_path):
    shoppers.write(tmp_path / "e.txt")
    first, *lines = (line.split(" ") for line in (tmp_path / "e.txt").read_text().splitlines())
    assert first == ["10", "4"] and [line[0] for line in lines] == shoppers.ids.tolist()
    assert np.array_equal(np.array([line[1:] for line in lines], np.float32), shoppers.vectors)


def test_word2vec_text_replaces_whitespace_in_ids(tmp_path):
    e = embed_ids(["whole milk", "two\nlines", 'caffè "nero"', "007"])
    with pytest.warns(tm.TwomodeWarning, match="cannot hold spaces"):
        e.write(tmp_path / "e.vec")
    rows = [line.split(" ") for line in (tmp_path / "e.vec").read_text("utf-8").splitlines()[1:]]
    assert [row[0] for row in rows] == ["007", 'caffè_"nero"', "two_lines", "whole_milk"]
    assert np.array_equal(np.array([row[1:] for row in rows], np.float32), e.vectors)


def test_ids_that_word2vec_text_would_merge_are_refused(tmp_path):
    with pytest.raises(tm.InputError, match="would both be 'a_b'"):
        embed_ids(["a b", "a_b"]).write(tmp_path / "e.txt")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("measure", [None, "jaccard"])
def test_the_input_is_not_written_over(tmp_path, measure):
    path, text = tmp_path / "edges.txt", "user,item\na,x\nb,x\n"
    path.write_text(text)
    with pytest.raises(tm.InputError, match="it is an input"):
        tm.embed(tm.read(path), "user", measure=measure).write(path)
    assert path.read_text() == text


@pytest.fixture
def run_embed(tmp_path, monkeypatch, capfd):
    monkeypatch.chdir(tmp_path)
    tm.datasets.shoppers().to_pandas().to_csv("visits.csv", index=False)

    def run_embed(*args):
        with pytest.raises(SystemExit) as stop:
            main(["embed", "visits.csv", "--weight", "weight", "--onto", "customer", "--dim", "4", *args])
        return stop.value.code, *capfd.readouterr()

    return run_embed


def test_the_command_prints_or_writes_the_same_vectors(run_embed, shoppers):
    status, out, _ = run_embed()
    assert status == 0
    assert np.array_equal(pd.read_csv(io.StringIO(out), index_col=0).to_numpy(np.float32), shoppers.vectors)
    assert "Wrote 10 vectors of 4 dimensions" in run_embed("-o", "e.txt")[2]
    assert np.array_equal(np.loadtxt("e.txt", np.float32, skiprows=1, usecols=range(1, 5)), shoppers.vectors)


def test_the_command_lists_the_nearest_by_a_formula(run_embed):
    _, out, _ = run_embed(
        "--measure", "shared ** a", "--param", "a=2", "--top-k", "3", "--node", "Ava", "-n", "2"
    )
    e = tm.embed(tm.datasets.shoppers(), "customer", dim=4, measure="shared ** 2", top_k=3)
    assert pd.read_csv(io.StringIO(out))["target"].tolist() == e.similar("Ava", 2)["target"].tolist()


@pytest.mark.parametrize(
    ("args", "message"),
    [
        (["-o", "visits.csv"], "it is an input"),
        (["-o", "e.bin"], "Cannot infer the format"),
        (["--node", "Avaa"], "Did you mean 'Ava'"),
        (["--q", "2"], "Only --method node2vec"),
    ],
)
def test_command_reports_invalid_options(run_embed, args, message):
    status, out, err = run_embed(*args)
    assert (status, out) == (1, "") and message in err


def test_vector_accepts_many_ids():
    e = tm.embed(tm.datasets.shoppers(), "customer")
    node_ids = ["Sophia", "Ava", "Sophia"]
    for ids in (node_ids, np.array(node_ids), pd.Series(node_ids)):
        assert np.array_equal(e.vector(ids), [e.vector(one) for one in node_ids])
    assert np.array_equal(np.asarray(e), e.vectors)


def test_among_accepts_left_and_right(capsys):
    e = tm.embed(tm.datasets.shoppers(), "customer")
    stores = e.similar("Ava", among="store")
    assert stores.equals(e.similar("Ava", among="right"))
    assert e.similar("Ava").equals(e.similar("Ava", among="left"))
    with pytest.raises(SystemExit):
        main(["embed", "example:shoppers", "--onto=customer", "--node=Ava", "--among=right"])
    assert capsys.readouterr().out.splitlines()[1].startswith(stores["target"][0])


def test_similar_includes_node_attributes():
    table = pd.DataFrame({"user": list("aabb"), "item": list("xyxy"), "name": ["Tea", "Jam"] * 2})
    e = tm.embed(tm.read(table, right_attributes="name"), "item")
    assert list(e.similar("x")["target name"]) == ["Jam"]
