"""`tm.read` restores every table that twomode writes, and detects corruption in the checksummed formats."""

import random
from contextlib import suppress

import duckdb
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import twomode as tm
from twomode.io import TABLE_SUFFIXES, write_table
from twomode.io.escaping import escape_formulas, unescape_formulas

pytestmark = pytest.mark.filterwarnings("ignore::twomode.TwomodeWarning")

TOKENS = [
    *"ab07=+-@'\"(|!,;#%\\ \t\r\n\x01é茶🙂\ufffe\uff1d",
    *("\r\n", "::", "_x005F_", "x0041_", "_x000D", "<r>", "</r>", "&amp;"),
]


def generate_id(generator):
    """Reading strips outer whitespace, so ids have none."""
    return "".join(generator.choices(TOKENS, k=generator.randint(1, 4))).strip() or "blank"


@pytest.mark.parametrize("suffix", TABLE_SUFFIXES)
def test_random_tables_round_trip(tmp_path, get_edge_weights, suffix):
    path = tmp_path / f"out{suffix}"
    for seed in range(15):
        generator = random.Random(seed)
        expected = {
            (generate_id(generator), generate_id(generator)): generator.choice(
                [1.0, -2.0, 1e22, 1e-9, round(generator.random(), 15)]
            )
            for _ in range(generator.choice([1, 3, 60]))
        }
        users, items = zip(*expected, strict=True)
        table = pa.table({"user": users, "item": items, "weight": list(expected.values())})
        write_table(table.to_reader(max_chunksize=25), path)
        assert get_edge_weights(tm.read(path, explode=False)) == expected, f"{seed=}"


@pytest.mark.parametrize("suffix", [".csv", ".tsv", ".xlsx", ".jsonl", ".parquet"])
def test_formulas_in_headers_and_attributes_round_trip(tmp_path, suffix):
    path = tmp_path / f"out{suffix}"
    write_table(pa.table({"=user": ["=a"], "item": ["'=b"], "@f(x)": ["-g(1)"]}), path)
    graph = tm.read(path, left="=user", right_attributes="@f(x)")
    assert list(graph.ids("=user")) == ["=a"]
    assert graph.attributes("item").to_dict() == {"@f(x)": {"'=b": "-g(1)"}}


@settings(derandomize=True, deadline=None, database=None)
@given(st.lists(st.none() | st.text("'=+-@(| \na\uff1d", max_size=5)))
def test_unescape_inverts_escape(texts):
    escaped = escape_formulas(pa.array(texts, pa.string()))
    assert not any(text.lstrip().startswith("=") for text in escaped.drop_null().to_pylist())
    assert unescape_formulas(escaped).to_pylist() == texts


@pytest.mark.parametrize("suffix", [".parquet", ".csv.zst", ".jsonl.zst", ".csv.gz", ".xlsx"])
def test_flipped_bit_never_changes_the_graph(tmp_path, get_edge_weights, suffix):
    path, generator = tmp_path / f"out{suffix}", random.Random(0)
    write_table(tm.datasets.shoppers().to_pandas(), path)
    content, expected = path.read_bytes(), get_edge_weights(tm.read(path, weight=3))
    for _ in range(100):
        corrupted = bytearray(content)
        corrupted[generator.randrange(len(content))] ^= 1 << generator.randrange(8)
        path.write_bytes(corrupted)
        with suppress(tm.InputError):
            assert get_edge_weights(tm.read(path, weight=3)) == expected


def test_other_libraries_read_and_rewrite_checksummed_parquet(tmp_path, get_edge_weights):
    path = tmp_path / "out.parquet"
    write_table(pa.table({"user": ["a", "b"], "item": [1, 2]}), path)
    assert duckdb.read_parquet(str(path)).fetchall() == pl.read_parquet(path).rows() == [("a", 1), ("b", 2)]
    pq.write_table(pq.read_table(path)[:1], path)
    assert get_edge_weights(tm.read(path)) == {("a", 1): 1}
