"""Embeddings that outlive their process: new nodes, alignment and files."""

import json
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.linalg import orthogonal_procrustes
from sklearn.cluster import KMeans

import twomode as tm
from twomode.cli import main


def compute_cosines(a, b):
    return np.einsum("ij,ij->i", a.vectors, b.vector(a.ids))


@pytest.mark.parametrize("onto", ["user", "item"])
def test_embed_nodes_reproduces_known_nodes(planted, method, onto):
    e = tm.embed(planted, onto, method, dim=16)
    minimum = {"pmi": 0.9999, "spectral": 0.99, "node2vec": 0.9}[method]
    for side in (e, e.other):
        assert compute_cosines(side.embed_nodes(planted), side).mean() > minimum


@pytest.mark.parametrize("options", [{}, {"method": "spectral"}, {"measure": "cosine"}], ids=str)
def test_unseen_nodes_join_their_planted_group(planted, options):
    e = tm.embed(planted.select_nodes("user", range(500)), "user", dim=8, **options)
    new = e.embed_nodes(planted.select_nodes("user", range(500, 600)).swap_sides())
    nearest = (new.vectors @ e.vectors.T).argmax(axis=1)
    assert (nearest % 4 == new.ids % 4).mean() > 0.95


def test_unknown_neighbors_are_ignored_and_counted():
    e = tm.embed(tm.datasets.shoppers(), "customer")
    rows = [("Zoe", "Bookstores"), ("Zoe", "Boats"), ("Kim", "Bookstores"), ("Lee", "Boats")]
    with pytest.warns(tm.TwomodeWarning, match=r"Ignored 2 edges.*zeros: 1"):
        new = e.embed_nodes(tm.Bipartite.from_edges(rows))
    np.testing.assert_allclose(new.vector("Zoe"), new.vector("Kim"), atol=1e-6)
    assert new.isolates.tolist() == ["Lee"]
    assert new.similar("Zoe", 1, among="store")["target"].tolist() == ["Bookstores"]
    with pytest.raises(tm.InputError, match=r"knows no store.*'Boats'"):
        e.embed_nodes(tm.Bipartite.from_edges(rows[3:], left="customer"))


def test_embedding_of_a_projection_rejects_new_nodes():
    g = tm.datasets.shoppers()
    with pytest.raises(tm.InputError, match="measure="):
        tm.embed(tm.project(g, "customer")).embed_nodes(g)


def test_alignment_equals_scipy_and_rotates_everything(planted):
    earlier = tm.embed(planted.select_nodes("user", range(50, 600)), "user", dim=8)
    later = tm.embed(planted, "user", dim=8, seed=1)
    rotation, _ = orthogonal_procrustes(later.vector(earlier.ids), earlier.vectors)
    aligned = later.align_to(earlier)
    np.testing.assert_allclose(aligned.vectors, later.vectors @ rotation, atol=1e-4)
    np.testing.assert_allclose(aligned.other.vectors, later.other.vectors @ rotation, atol=1e-4)
    np.testing.assert_allclose(aligned.embed_nodes(planted).vectors, aligned.vectors, atol=1e-4)
    segments = KMeans(4, random_state=0).fit(earlier)
    assert (segments.predict(aligned.vector(earlier.ids)) == segments.labels_).mean() > 0.98


def test_alignment_rejects_incompatible_embeddings():
    e = tm.embed(tm.datasets.shoppers(), "customer", dim=4)
    with pytest.raises(tm.InputError, match="3 dimensions"):
        e.align_to(tm.embed(tm.datasets.shoppers(), "customer", dim=3))
    with pytest.raises(tm.InputError, match="No customer"):
        e.align_to(tm.embed(tm.datasets.toy(), "left", dim=4))


def test_similar_takes_several_ids_or_a_vector(planted):
    e = tm.embed(planted, "user", dim=8)
    mean = e.vector([1, 2]).mean(axis=0)
    expected = np.argsort(-(e.vectors @ mean))
    assert e.similar(mean, 5)["target"].tolist() == expected[:5].tolist()
    assert e.similar(mean.tolist(), 5)["target"].tolist() == expected[:5].tolist()
    assert e.similar([1, 2], None)["target"].tolist()[:5] == [n for n in expected if n not in (1, 2)][:5]
    with pytest.raises(tm.InputError, match="8 finite numbers"):
        e.similar([0.5, 0.25])


@pytest.mark.parametrize("options", [{}, {"method": "spectral"}, {"measure": "jaccard"}], ids=str)
def test_saved_embedding_loads_whole(tmp_path, options):
    g = tm.datasets.shoppers().with_attributes("customer", {"age": {"Ava": 30}})
    e = tm.embed(g, "customer", **options)
    e.save(tmp_path / "e")
    loaded = tm.Embedding.load(tmp_path / "e")
    assert repr(loaded) == repr(e)
    pd.testing.assert_frame_equal(loaded.similar("Alex"), e.similar("Alex"))
    np.testing.assert_array_equal(loaded.embed_nodes(g).vectors, e.embed_nodes(g).vectors)
    if "measure" not in options:
        pd.testing.assert_frame_equal(loaded.other.to_pandas(), e.other.to_pandas())


def test_version_1_file_opens():
    e = tm.Embedding.load(Path(__file__).with_name("version1.embedding"))
    assert sorted(e.similar("Ava", 2)["target"]) == ["Alex", "Sophia"]
    assert compute_cosines(e.embed_nodes(tm.datasets.shoppers()), e).min() > 0.9999


def test_damaged_newer_and_foreign_files_are_errors(tmp_path):
    e, path = tm.embed(tm.datasets.shoppers(), "customer"), tmp_path / "e"
    e.save(path)
    path.write_bytes(path.read_bytes()[:-200])
    with pytest.raises(tm.InputError, match="damaged"):
        tm.Embedding.load(path)
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("embedding.json", json.dumps({"format": "twomode embedding", "version": 2}))
    with pytest.raises(tm.InputError, match="version 2"):
        tm.Embedding.load(path)
    path.write_text("a,b\n")
    with pytest.raises(tm.InputError, match="not a twomode embedding"):
        e.save(path)
    assert path.read_text() == "a,b\n"


def test_command_saves_aligns_and_embeds_new_nodes(tmp_path, monkeypatch, capsys):
    def run_embed(arguments):
        with pytest.raises(SystemExit) as exit_info:
            main(["embed", "--onto", "customer", *arguments.split()])
        return exit_info.value.code

    monkeypatch.chdir(tmp_path)
    Path("new.csv").write_text("customer,store\nZoe,Bookstores\n")
    assert run_embed("example:shoppers --save e") == 0
    first = tm.Embedding.load("e")
    assert run_embed("example:shoppers --seed 1 --align-to e --save e") == 0
    assert compute_cosines(tm.Embedding.load("e"), first).min() > 0.99
    assert run_embed("new.csv --into e -o zoe.csv") == 0
    expected = tm.Embedding.load("e").embed_nodes(tm.read("new.csv")).vectors
    np.testing.assert_allclose(pd.read_csv("zoe.csv", index_col=0), expected, atol=1e-6)
    assert run_embed("new.csv --into e --dim 3") == run_embed("new.csv --into e --save e") == 1
    assert "--dim cannot be combined with --into" in capsys.readouterr().err


def test_new_weights_are_treated_like_those_of_the_embedded_graph():
    g = tm.datasets.shoppers()
    rows = pd.DataFrame({"customer": "Zoe", "store": ["Bookstores", "Clothing"], "visits": [9, 1]})
    unread, weighted = (tm.read(rows, left="customer", right="store", weight=w) for w in (None, "visits"))
    with pytest.raises(tm.InputError, match="weight='visits'"):
        tm.embed(g, "customer").embed_nodes(unread)
    binary = tm.embed(g.reweight("binary"), "customer")
    np.testing.assert_allclose(binary.embed_nodes(weighted), binary.embed_nodes(unread), atol=1e-6)


def test_new_nodes_take_the_name_of_the_embedded_side():
    rows = [("Bookstores", "Zoe"), ("Bookstores", "Kim")]
    new = tm.embed(tm.datasets.shoppers(), "customer").embed_nodes(tm.Bipartite.from_edges(rows))
    assert new.similar("Zoe", among="customer")["target"].tolist() == ["Kim"]
    assert new.similar("Zoe", 1, among="right")["target"].tolist() == ["Bookstores"]


def test_alignment_rejects_another_side_with_the_same_numbers(planted):
    users, items = (tm.embed(tm.project(planted, side), dim=4) for side in planted.sides)
    with pytest.raises(tm.InputError, match="may coincide"):
        users.align_to(items)
    with pytest.raises(tm.InputError, match="same side"):
        tm.embed(planted, "user", dim=4).align_to(items)


@pytest.mark.parametrize(
    ("name", "among"), [("customer", "customer"), ("client", "client"), ("client", "shop")]
)
def test_command_searches_the_saved_nodes(tmp_path, monkeypatch, name, among):
    monkeypatch.chdir(tmp_path)
    e = tm.embed(tm.datasets.shoppers(), "customer")
    e.other.save("e")
    Path("new.csv").write_text(f"shop,{name}\nBookstores,Ava\nClothing,Ava\n")
    with pytest.raises(SystemExit, match="0"):
        main(f"embed new.csv --into e --onto {name} --node Ava --among {among} -n 30 -o out.csv".split())
    searched = e.other if among == "shop" else e
    cosines = searched.to_pandas() @ e.embed_nodes(tm.read("new.csv", header=True)).vector("Ava")
    actual = pd.read_csv("out.csv", index_col="target")["similarity"]
    assert actual.to_dict() == pytest.approx(cosines.drop("Ava", errors="ignore").to_dict(), abs=1e-5)
