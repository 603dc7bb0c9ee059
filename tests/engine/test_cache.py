"""The kernel cache: any failure is a cache miss. The tests use the kernel that compiles fastest."""

import ast
import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

import twomode as tm
from twomode.engine.backends.numba.cache import find_dependencies

PACKAGE_DIRECTORY = Path(tm.__file__).parent
BACKEND = "twomode.engine.backends.numba"
KERNEL_CALL = """
import numpy as np
from scipy import sparse
from twomode.engine import prepare_dense_product
from twomode.runtime import set_config
set_config(backend="numba")
assert prepare_dense_product(sparse.csr_array([[2.5, 1.0]]), 1)(np.ones((2, 1))).tolist() == [[3.5]]
"""


def list_kernel_files(directory):
    return [path for path in directory.glob("twomode/*/*") if path.parent.name != "ledger"]


@pytest.fixture(scope="module")
def filled_cache(tmp_path_factory, run_python):
    """A cache that two concurrent first runs filled."""
    directory = tmp_path_factory.mktemp("cache")
    with ThreadPoolExecutor(2) as pool:
        results = list(pool.map(lambda _: run_python(KERNEL_CALL, NUMBA_CACHE_DIR=directory), range(2)))
    assert any("compiling" in result.stderr for result in results)
    return directory


def test_concurrent_first_runs_leave_one_valid_file(filled_cache, run_python):
    assert [path.suffix for path in list_kernel_files(filled_cache)] == [".bin"]
    assert run_python(KERNEL_CALL, NUMBA_CACHE_DIR=filled_cache).stderr == ""


@pytest.mark.parametrize(
    "damage",
    [
        lambda data: b"",
        lambda data: data[: len(data) // 2],
        lambda data: data[:999] + bytes(99) + data[1098:],
    ],
    ids=["empty", "truncated", "overwritten"],
)
def test_damaged_file_is_compiled_again(filled_cache, tmp_path, run_python, damage):
    shutil.copytree(filled_cache, tmp_path, dirs_exist_ok=True)
    (path,) = list_kernel_files(tmp_path)
    path.write_bytes(damage(path.read_bytes()))
    assert "compiling" in run_python(KERNEL_CALL, NUMBA_CACHE_DIR=tmp_path).stderr
    assert run_python(KERNEL_CALL, NUMBA_CACHE_DIR=tmp_path).stderr == ""


def test_failed_write_does_not_end_the_run(tmp_path, run_python):
    (tmp_path / "file").touch()
    assert "could not cache" in run_python(KERNEL_CALL, NUMBA_CACHE_DIR=tmp_path / "file").stderr


def test_package_imported_from_a_zip_shares_the_cache(filled_cache, tmp_path, run_python):
    archive = shutil.make_archive(tmp_path / "package", "zip", PACKAGE_DIRECTORY.parent, "twomode")
    code = f"{KERNEL_CALL}\nimport twomode\nassert '.zip' in twomode.__file__"
    assert run_python(code, NUMBA_CACHE_DIR=filled_cache, PYTHONPATH=archive).stderr == ""


@pytest.mark.parametrize(
    ("edited_file", "recompiles"), [("kernels/skipgram.py", False), ("intrinsics/llvm.py", True)]
)
def test_only_an_imported_file_invalidates_a_kernel(
    filled_cache, tmp_path, run_python, edited_file, recompiles
):
    shutil.copytree(filled_cache, tmp_path / "cache")
    shutil.copytree(PACKAGE_DIRECTORY, tmp_path / "twomode")
    with (tmp_path / BACKEND.replace(".", "/") / edited_file).open("a") as file:
        file.write("# edited\n")
    result = run_python(KERNEL_CALL, NUMBA_CACHE_DIR=tmp_path / "cache", PYTHONPATH=tmp_path)
    assert ("compiling" in result.stderr) == recompiles


def test_dependencies_include_indirect_imports_and_compiler_options():
    expected = {"kernels.dense_product", "intrinsics.simd", "intrinsics.llvm", "jit", "cache"}
    assert find_dependencies(f"{BACKEND}.kernels.dense_product") >= {f"{BACKEND}.{name}" for name in expected}


def test_kernels_import_only_files_in_the_cache_key():
    paths = list((PACKAGE_DIRECTORY.parent / BACKEND.replace(".", "/")).glob("[ki]*/*.py"))
    assert paths
    for path in paths:
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.ImportFrom) and node.module.startswith("twomode"):
                is_type_alias = {alias.name for alias in node.names} <= {"Bools", "Floats", "Ints"}
                assert is_type_alias or node.module.startswith(BACKEND), path.name
