"""`import twomode` is light, and its subpackages load on first use."""

import subprocess
import sys


def test_subpackages_are_attributes_after_a_bare_import():
    code = """
import sys, twomode
assert not {"numpy", "pandas", "rich"} & sys.modules.keys()
assert callable(twomode.io.join_attributes)
assert twomode.datasets.toy().to_pandas().shape[1] == 3
assert not {"networkx", "numba", "rich", "scipy", "torch"} & sys.modules.keys()
"""
    subprocess.run([sys.executable, "-c", code], check=True, timeout=60)
