"""Whatever is written, another library reads back exactly; and a failure loses nothing."""

import csv
import json
import os
import subprocess
import sys
import threading
from itertools import pairwise

import duckdb
import networkx as nx
import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import twomode as tm
from twomode.io import (
    TABLE_SUFFIXES,
    check_output_path,
    replace_atomically,
    to_batch_reader,
    write_network,
    write_table,
)
from twomode.io.writers.workbook import MAX_ROWS

IDS = ["007", "7.0", "9007199254740993", 'A&B<"', "=1+1", "a,b;c\td", "two\nlines", "é\\", "#1", "<r>x</r>"]
WEIGHTS = [1 / 3, 2.0, 1e-9, -4.5, 0.0, 1e22, 7.0, 7.0, 7.0, 7.0]


def table():
    ids = pa.array(IDS).dictionary_encode()
    via = pa.ListArray.from_arrays(np.arange(len(IDS) + 1, dtype=np.int32), ids)
    return pa.table({"source": ids, "target": IDS[::-1], "weight": WEIGHTS, "via": via})


def read_with_pandas(path):
    if path.suffix == ".parquet":
        return [list(row.values()) for row in pq.read_table(path).to_pylist()]
    if path.suffix == ".xlsx":
        rows = [[cell.value for cell in row] for row in openpyxl.load_workbook(path, data_only=True).active]
    else:
        text = pa.input_stream(path).read().decode()
        if ".jsonl" in path.suffixes:
            return [list(json.loads(line).values()) for line in text.splitlines()]
        rows = list(csv.reader(text.splitlines(True), delimiter="\t" if ".tsv" in path.suffixes else ","))
        rows = [["=1+1" if cell == "'=1+1" else cell for cell in row] for row in rows]
    return [[u, v, float(weight), json.loads(via)] for u, v, weight, via in rows[1:]]


@pytest.mark.parametrize("suffix", TABLE_SUFFIXES)
def test_round_trip(tmp_path, get_edge_weights, suffix):
    path = tmp_path / f"out{suffix}"
    assert write_table(table().to_reader(max_chunksize=3), path) == len(IDS)
    assert read_with_pandas(path) == [[u, v, w, [u]] for u, v, w in zip(IDS, IDS[::-1], WEIGHTS, strict=True)]
    rows = zip(IDS, IDS[::-1], WEIGHTS, strict=True)
    expected = {(u, v): weight for u, v, weight in rows if weight}  # a weight of 0 is no edge
    assert get_edge_weights(tm.read(path, weight="weight")) == expected


def test_long_output_keeps_its_order(tmp_path):
    frame = pd.DataFrame({"n": np.arange(400_000), "x": np.random.default_rng(0).random(400_000)})
    write_table(frame, tmp_path / "out.csv")
    pd.testing.assert_frame_equal(
        pd.read_csv(tmp_path / "out.csv", engine="pyarrow"), frame, check_exact=True
    )


def test_empty_table_has_its_columns(tmp_path):
    write_table(table()[:0], tmp_path / "out.csv")
    write_table(table()[:0], tmp_path / "out.parquet")
    assert (tmp_path / "out.csv").read_text() == "source,target,weight,via\n"
    assert pq.read_table(tmp_path / "out.parquet").column_names == table().column_names


def test_mixed_type_ids_and_nulls(tmp_path):
    write_table(pd.DataFrame({"id": [1, "a", ("b", 2)], "x": [None, 1.5, 2]}), tmp_path / "out.csv")
    assert (tmp_path / "out.csv").read_text() == "id,x\n1,\na,1.5\n\"('b', 2)\",2.0\n"


def test_workbook_stores_booleans(tmp_path):
    write_table(pa.table({"id": ["a", "b"], "flag": [True, False]}), tmp_path / "out.xlsx")
    graph = tm.read(tmp_path / "out.xlsx", left_attributes="flag", left="id", right="flag")
    assert graph.attributes("id")["flag"].tolist() == [True, False]


def test_failed_workbook_leaves_no_open_archive(tmp_path, monkeypatch):
    archives = []

    def interrupt(archive, *args, **kwargs):
        archives.append(archive)
        raise KeyboardInterrupt

    monkeypatch.setattr("zipfile.ZipFile.write", interrupt)
    with pytest.raises(KeyboardInterrupt):
        write_table(pa.table({"id": ["a"]}), tmp_path / "out.xlsx")
    assert archives[0].fp is None
    assert not list(tmp_path.iterdir())


def test_sheet_limits(tmp_path):
    write_table(pa.table({"id": [9007199254740993, 7]}), tmp_path / "out.xlsx")
    assert [row[0].value for row in openpyxl.load_workbook(tmp_path / "out.xlsx").active][1:] == [
        "9007199254740993",
        7,
    ]
    with pytest.raises(tm.TooLargeError, match="1,048,575 rows"):
        write_table(pa.table({"n": np.arange(MAX_ROWS)}), tmp_path / "big.xlsx")
    assert [path.name for path in tmp_path.iterdir()] == ["out.xlsx"]


@pytest.mark.parametrize(("suffix", "read"), [(".graphml", nx.read_graphml), (".gexf", nx.read_gexf)])
def test_networks(tmp_path, suffix, read):
    sources, targets = zip(*pairwise(IDS), strict=True)
    edges = pd.DataFrame({"source": sources, "target": targets, "weight": 1 / 3})
    edges["via"] = [["a", "b"]] * len(edges)
    attributes = pd.DataFrame({"R&D": '"<x>"\n', "id": "same", "age": 3, "big": np.inf, "ok": True}, IDS)
    attributes["name"] = [f"name of {node}" if node == "007" else None for node in IDS]
    path = tmp_path / f"g{suffix}"
    write_network(
        pa.array(IDS), to_batch_reader(edges), path, directed=True, attributes=attributes, label="name"
    )
    back = read(path)
    assert (list(back), list(back.edges), back.is_directed()) == (IDS, list(pairwise(IDS)), True)
    assert back.nodes["007"].items() >= {"R&D": '"<x>"\n', "age": 3, "big": np.inf, "ok": True}.items()
    assert [back.nodes[node]["label"] for node in ("007", "7.0")] == ["name of 007", "7.0"]
    assert "name" not in back.nodes["7.0"]
    assert back.edges["007", "7.0"].items() >= {"weight": 1 / 3, "via": '["a","b"]'}.items()


@pytest.mark.parametrize(
    ("nodes", "message"), [([1, "1"], "distinct (text|strings)"), (["a\x01", "b"], "control")]
)
def test_xml_rejects_unrepresentable_ids(tmp_path, nodes, message):
    p = tm.project(tm.Bipartite.from_edges((node, "z") for node in nodes), "left")
    with pytest.raises(tm.InputError, match=message):
        p.write(tmp_path / "g.graphml")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(("suffix", "read"), [(".graphml", nx.read_graphml), (".gexf", nx.read_gexf)])
@pytest.mark.parametrize("ids", [[1, 2, 3], [0.5, 1.0, 2.0], [(1, 2), (1, 3), (2, 2)], [1, "a", (2, "b")]])
@pytest.mark.parametrize("min_shared", [1, 2])
def test_edges_reference_declared_nodes(tmp_path, suffix, read, ids, min_shared):
    p = tm.project(tm.Bipartite.from_edges(zip(ids, "yyz", strict=True)), "left", min_shared=min_shared)
    p.write(tmp_path / f"g{suffix}")
    back = read(tmp_path / f"g{suffix}")
    assert (len(back), back.size(), back.is_directed()) == (3, 2 - min_shared, False)


@pytest.mark.parametrize("failure", [KeyboardInterrupt, OSError])
def test_failed_write_preserves_existing_file(save_file, tmp_path, failure):
    old = save_file("old")
    with pytest.raises(failure), replace_atomically(old) as partial:
        partial.write_text("half")
        raise failure
    assert (old.read_text(), list(tmp_path.iterdir())) == ("old", [old])


def test_symlinks_and_permissions_are_preserved(save_file, tmp_path):
    real, link = save_file("old"), tmp_path / "link.csv"
    real.chmod(0o640)
    link.symlink_to(real)
    write_table(pa.table({"a": [1]}), link)
    assert (link.is_symlink(), real.read_text(), real.stat().st_mode & 0o777) == (True, "a\n1\n", 0o640)


@pytest.mark.parametrize("name", ["pipe", "pipe.parquet"])
def test_write_to_named_pipe(tmp_path, name):
    pipe, received = tmp_path / name, []
    os.mkfifo(pipe)
    reader = threading.Thread(target=lambda: received.append(pipe.read_bytes()), daemon=True)
    reader.start()
    write_table(pa.table({"a": [1]}), pipe)
    reader.join()
    assert pipe.is_fifo()
    assert received[0].startswith(b"PAR1" if pipe.suffix else b"a\n1\n")


def test_invalid_output_paths_are_rejected(save_file, tmp_path):
    source = save_file("user,item\na,b\n")
    os.link(source, tmp_path / "alias.csv")
    for name, message in [
        ("alias.csv", "input"),
        ("no/out.csv", "no directory"),
        ("", "directory"),
        ("a.doc", "format"),
    ]:
        with pytest.raises(tm.InputError, match=message):
            check_output_path(tmp_path / name, TABLE_SUFFIXES, tm.read(source).sources)


@pytest.mark.parametrize("suffix", [".csv", ".tsv", ".jsonl"])
def test_duckdb_infers_floats_from_integral_values(tmp_path, suffix):
    path = tmp_path / f"out{suffix}"
    write_table(pa.table({"count": [1] * 30_001, "weight": [1.0] * 30_000 + [0.5]}), path)
    result = duckdb.sql(f"SELECT * FROM '{path}'")
    assert (result.types, result.fetchall()[-1]) == (["BIGINT", "DOUBLE"], (1, 0.5))


@pytest.mark.parametrize("float_type", [pa.float32(), pa.float64()])
def test_float_formatting(tmp_path, float_type):
    values = pa.array([1, -2, -0.0, 0.5, 2**40, None, np.inf], pa.float64()).cast(float_type)
    write_table(pa.table({"x": values}), tmp_path / "out.jsonl")
    parsed = [json.loads(line)["x"] for line in (tmp_path / "out.jsonl").read_text().splitlines()]
    assert [type(value) for value in parsed[:5]] == [float] * 5
    assert parsed == [1, -2, 0, 0.5, pytest.approx(2**40), None, None]


@pytest.mark.parametrize(("suffix", "delimiter"), [(".csv", ","), (".tsv", "\t")])
def test_formulas_are_escaped(tmp_path, suffix, delimiter):
    formulas = ["=1+1", "@SUM(A1)", "+cmd|' /C calc'!A0", "-2+\nABS(1)", " =A1", "\t=A1", "\uff1d1", "'=1"]
    literals = ["@ann", "-5", "+44 20 7946", "a=b", "'tis", "f(x)", "-"]
    path = tmp_path / f"out{suffix}"
    write_table(pa.table({"=name": formulas + literals}), path)
    with path.open(newline="") as stream:
        cells = [row[0] for row in csv.reader(stream, delimiter=delimiter)]
    assert cells == ["'=name", *(f"'{text}" for text in formulas), *literals]


def run_python(script, directory):
    return subprocess.run([sys.executable, "-c", script], cwd=directory, capture_output=True, text=True)


@pytest.mark.skipif(sys.platform == "win32", reason="needs RLIMIT_FSIZE")
def test_full_disk_raises_only_oserror(tmp_path):
    script = """if True:
        import gc, resource, pyarrow as pa
        from twomode.io import write_table
        resource.setrlimit(resource.RLIMIT_FSIZE, (2_000, 2_000))
        for name, row_count in ("a.xlsx", 1), ("a.xlsx", 60), ("a.xlsx", 5_000), ("a.parquet", 5_000):
            try:
                write_table(pa.table({"n": range(row_count)}), name)
            except OSError as error:
                print(error.strerror)
            gc.collect()
    """
    result = run_python(script, tmp_path)
    assert (result.stdout, result.stderr) == ("File too large\n" * 4, "")
    assert not list(tmp_path.iterdir())
