"""The command line imports pandas only for the work that needs it."""

import subprocess
import sys

import pytest

PREAMBLE = "import sys; from twomode.cli.pandas_import import defer_pandas_import; defer_pandas_import()\n"


def run_python(code, *arguments):
    result = subprocess.run([sys.executable, "-c", code, *arguments], capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    return result.stdout


@pytest.mark.parametrize("trigger", ["import pandas", "pa.nulls(1).to_pandas()", "pa.array([1])"])
def test_pyarrow_converts_pandas_types_after_the_deferred_import(trigger):
    code = f"""
import pyarrow as pa
pa.array(["a"], pa.string())
assert "pandas" not in sys.modules
{trigger}
pd = sys.modules["pandas"]
assert pa.array(pd.Series([pd.NA, pd.NaT, 1], dtype=object)).to_pylist() == [None, None, 1]
print(pa.array(pd.Series(["a", None], dtype="category")).type.id == pa.dictionary("int8", "string").id)
"""
    assert run_python(PREAMBLE + code) == "True\n"


@pytest.mark.parametrize(("output", "user_count"), [("out.parquet", 0), ("out.csv", 600)])
def test_projection_of_a_text_file_does_not_import_pandas(tmp_path, output, user_count):
    rows = "".join(f"user{index},item{index % 300},1,\n" for index in range(user_count))
    (tmp_path / "in.csv").write_text(f"user,item,weight,note\na,x,1,\nb,x,2,\nb,y,-1,\n,y,1,\n{rows}")
    code = """
import atexit, sys
from twomode.cli import main
atexit.register(lambda: print("pandas" in sys.modules))
main()
"""
    options = "--onto", "user", "--measure", "cosine", "--top-k", "1", "-o", tmp_path / output
    assert run_python(code, "project", tmp_path / "in.csv", *options) == "False\n"
