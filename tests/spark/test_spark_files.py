"""From files to Parquet, as `twomode project --spark` does it."""

import gzip
import os
import subprocess
import sys

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import twomode as tm
from twomode.projection import parse_options
from twomode.spark import files

pytestmark = [pytest.mark.extras, pytest.mark.filterwarnings("ignore::twomode.TwomodeWarning")]

IRREGULAR_CSV = (
    "\ufeffCustomer ; store;spent;note\r\n"
    '007;"tea; ""green""";1,5;\r\n'
    '7; "tea; ""green""";2,25;12" pot\r\n'
    "\r\n"
    ";jam;;\r\n"
    "Customer;store;spent;note\r\n"
    "NA;jam;1;\r\n"
    "007;jam;-4;\r\n"
    "a\\b;jam;3;\r\n"
    " 7 ;jam;1.200,5;\r\n"
)


def project_files(
    source, output, onto="left", measure="count", *, reading=None, nodes=None, steps=(), **options
):
    options = parse_options(measure, **options)
    return files.project_files(
        "local[1]", [str(source)], str(output), onto, options, reading=reading, nodes=nodes, steps=steps
    )


def sort_rows(table):
    return sorted(tuple(row.values()) for row in table.to_pylist())


def test_csv_with_bom_quotes_and_decimal_comma(spark, tmp_path):
    source = tmp_path / "sales [1] 100%.csv.gz"
    source.write_bytes(gzip.compress(IRREGULAR_CSV.encode()))
    reading = {
        "left": "customer",
        "weight": "spent",
        "missing": ["NA"],
        "drop_negative": True,
        "decimal": ",",
    }
    summary = project_files(source, tmp_path / "out [2]", "customer", "dot", reading=reading)
    assert sort_rows(pq.read_table(tmp_path / "out [2]")) == [("007", "7", 3.375), ("7", "a\\b", 3601.5)]
    assert sort_rows(tm.project(tm.read(source, **reading), "left", "dot").to_arrow())[0] == (
        "007",
        "7",
        3.375,
    )
    assert "Wrote 2 edges" in summary


def test_headerless_csv_keeps_first_row(spark, tmp_path):
    (tmp_path / "in.csv").write_text("1,1\n1,2\n2,1\n")
    project_files(tmp_path / "in.csv", tmp_path / "out")
    assert sort_rows(pq.read_table(tmp_path / "out")) == [("1", "2", 1.0)]


def test_csv_weight_column_and_escaped_ids(spark, tmp_path):
    (tmp_path / "in.csv").write_text("user,item,weight\n'=a,x,2\nb,x,3\nc,x,0\n")
    project_files(tmp_path / "in.csv", tmp_path / "out", measure="dot")
    assert sort_rows(pq.read_table(tmp_path / "out")) == [("=a", "b", 6.0)]


def test_parquet_directory_keeps_id_types(spark, visits, tmp_path):
    (tmp_path / "in").mkdir()
    pq.write_table(visits[:400], tmp_path / "in/a.parquet")
    pq.write_table(visits[400:], tmp_path / "in/b.parquet")
    project_files(tmp_path / "in", tmp_path / "out", "item", "jaccard", top_k=3, nodes=["-2", "11"])
    local = tm.project(tm.read(visits), "item", "jaccard", top_k=3, nodes=[-2, 11])
    assert sort_rows(pq.read_table(tmp_path / "out")) == sort_rows(local.to_arrow())


@pytest.mark.parametrize(
    ("content", "measure", "message"),
    [
        (b"user,item,n\na,x,1\nb,x,1\nb,y,1,5\n", "count", "b,y.* as many fields"),
        (b"user,item\na,caf\xe9\nb,caf\xe8\n", "count", "not UTF-8"),
        (b"Sales report\nuser,item\na,x\nb,x\n", "count", "title or comments"),
        (b"user,item\na,x\nb,x\n", "log(shared - 1)", r"gives -inf for the pair \('a', 'b'\)"),
    ],
)
def test_failure_reports_cause_and_removes_output(spark, tmp_path, content, measure, message):
    (tmp_path / "in.csv").write_bytes(content)
    with pytest.raises(tm.InputError, match=message):
        project_files(tmp_path / "in.csv", tmp_path / "out", measure=measure)
    assert not (tmp_path / "out").exists()


def test_parquet_files_with_different_columns_are_rejected(spark, tmp_path):
    pq.write_table(pa.table({"user": ["a", "b"], "item": ["x", "x"]}), tmp_path / "a 1.parquet")
    pq.write_table(pa.table({"customer": ["c"], "item": ["x"]}), tmp_path / "b 1.parquet")
    with pytest.raises(tm.InputError, match=r"1\.parquet has no column '(user|customer)'"):
        project_files(tmp_path / "*.parquet", tmp_path / "out")


def test_nanosecond_timestamps_unused_and_as_times(spark, tmp_path):
    times = pd.date_range("2024-01-01 23:30", periods=4, freq="h", tz="Europe/Paris", unit="ns")
    source = tmp_path / "in.parquet"
    pq.write_table(
        pa.table({"user": list("abcd"), "item": ["x"] * 4, "at": times, "naive": times.tz_localize(None)}),
        source,
    )
    assert "Wrote 6 edges" in project_files(source, tmp_path / "all")
    steps = [("half_life", "1h"), ("since", "2024-01-02"), ("until", "2024-01-02 02:00")]
    project_files(source, tmp_path / "out", measure="dot", reading={"time": "at"}, steps=steps)
    assert sort_rows(pq.read_table(tmp_path / "out")) == [("b", "c", 0.25 * 0.5)]


def test_existing_paths_are_never_overwritten(spark, tmp_path):
    (tmp_path / "in").mkdir()
    source = tmp_path / "in" / "part"
    source.write_text("user,item\na,x\n")
    for output in (source, source.parent, tmp_path):
        with pytest.raises(tm.InputError, match="replaces nothing"):
            project_files(source, output)
    with pytest.raises(tm.InputError, match="inside an input directory"):
        project_files(source.parent, source.parent / "out")
    with pytest.raises(tm.InputError, match="--reweight cannot be combined with --spark"):
        project_files(source, tmp_path / "out", reading={"reweight": "log"})
    assert [path.read_text() for path in source.parent.iterdir()] == ["user,item\na,x\n"]


@pytest.mark.parametrize(
    ("setup", "advice"),
    [("sys.modules['pyspark'] = None", 'pip install ".[spark]"'), ("", "Spark needs Java 17")],
)
def test_missing_dependency_error_gives_advice(tmp_path, setup, advice):
    (tmp_path / "in.csv").write_text("user,item\na,x\n")
    code = f"""
import sys
{setup}
import twomode.spark.files
assert not sys.modules.get("pyspark")
try:
    source, output = sys.argv[1] + "/in.csv", sys.argv[1] + "/out"
    twomode.spark.project_files("local[1]", [source], output, "user", twomode.projection.parse_options())
except twomode.MissingExtraError as error:
    print(error)
"""
    env = os.environ | {"JAVA_HOME": str(tmp_path)}
    assert advice in subprocess.check_output([sys.executable, "-c", code, tmp_path], env=env, text=True)


def test_the_command_starts_and_stops_its_own_session(tmp_path):
    (tmp_path / "in.csv").write_text("user,item\n007,x\n7,x\n7,y\n")
    command = [sys.executable, "-c", "from twomode.cli import main; main()", "project", tmp_path / "in.csv"]
    options = ["--onto", "user", "--measure", "jaccard", "--spark", "local[1]", "--blocks", "2"]
    process = subprocess.run([*command, *options, "-o", tmp_path / "out"], capture_output=True, text=True)
    assert "Wrote 1 edge" in process.stderr
    assert sort_rows(pq.read_table(tmp_path / "out")) == [("007", "7", 0.5)]


def test_via_and_a_missing_id_with_no_weight(spark, tmp_path):
    (tmp_path / "in.csv").write_text("user,item,n\na,x,2\nb,x,3\nNA,x,NA\n")
    reading = {"weight": "n", "missing": ["NA"]}
    project_files(tmp_path / "in.csv", tmp_path / "out", measure="dot", reading=reading, via=True)
    assert pq.read_table(tmp_path / "out").to_pylist() == [
        {"source": "a", "target": "b", "weight": 6, "via": ["x"]}
    ]
