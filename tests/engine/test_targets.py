"""Every kernel matches the NumPy backend bit for bit, on each instruction set and from the cache."""

import llvmlite.binding
import pytest

HAS_AVX2 = llvmlite.binding.get_host_cpu_features().get("avx2", False)
TARGETS = [
    pytest.param({"NUMBA_CPU_NAME": "generic"}, id="generic"),
    pytest.param(
        {"NUMBA_CPU_NAME": "haswell", "NUMBA_CPU_FEATURES": "+avx,+avx2,+bmi,+bmi2,+fma,+lzcnt,+popcnt"},
        id="avx2",
        marks=pytest.mark.skipif(not HAS_AVX2, reason="the processor has no AVX2"),
    ),
]

PRELUDE = """
import hashlib, os, sys, numpy as np, twomode as tm
from twomode.runtime.config import override_config, set_config
set_config(backend=os.environ["BACKEND"])

def print_checksum(name, *arrays):
    assert all(np.size(array) for array in arrays), name
    print(name, hashlib.sha256(b"".join(np.asarray(array).tobytes() for array in arrays)).hexdigest())
"""
# These kernels hold the vector steps whose code depends on the instruction set.
STRATEGY_CHECKSUMS = """
skewed = tm.datasets.random(700, 500, 5_000, skew=0.9, weighted=True)
wide = tm.datasets.random(70, 900, 17_000, skew=1.0, weighted=True)
for strategy, measure in [
    ("sparse_accumulator", "weight_min"), ("quantized_filter", "dot"), ("hub_search", "affinity"),
    ("quantized_filter", "affinity"), ("quantized_filter", "sum(sqrt(w_u * w_v))"),
    ("dense_accumulator", "weighted_cosine"), ("scan_count", "jaccard"), ("block_max_pruning", "cosine"),
]:
    for g in (skewed, wide):
        for top_k in (None, 3, 100) if strategy.endswith(("accumulator", "count")) else (3, 100):
            with override_config(strategy="reference" if os.environ["BACKEND"] == "numpy" else strategy):
                rows = tm.project(g, "left", measure, top_k=top_k).matrix
            print_checksum(f"{strategy} {top_k}", rows.indptr, rows.indices, rows.values)
"""
OTHER_CHECKSUMS = """
g = tm.datasets.random(300, 40, 1_000, weighted=True)
backbone = tm.backbone(g, "right", "fdsm", trials=20, alpha=0.5, correction="none")
print_checksum("curveball", backbone.to_pandas().to_numpy(float))
print_checksum("dense_product", tm.embed(g, "left", method="spectral", dim=4).vectors)
print_checksum("polynomial_filter", tm.Recommender(g, method="multihop").scores().toarray())
print_checksum("biased_walk", tm.walks(g, walks_per_node=1, p=2).positions)
"""
ALL_CHECKSUMS = PRELUDE + STRATEGY_CHECKSUMS + OTHER_CHECKSUMS


@pytest.fixture(scope="module")
def expected_lines(run_python):
    return run_python(
        f"{ALL_CHECKSUMS}\nassert 'numba' not in sys.modules", BACKEND="numpy"
    ).stdout.splitlines()


def test_native_kernels_match_numpy_and_later_load_without_the_compiler(run_python, expected_lines):
    assert run_python(ALL_CHECKSUMS, BACKEND="numba").stdout.splitlines() == expected_lines
    cached = run_python(f"{ALL_CHECKSUMS}\nassert 'numba.np.arraymath' not in sys.modules", BACKEND="numba")
    assert cached.stdout.splitlines() == expected_lines


@pytest.mark.parametrize("variables", TARGETS)
def test_other_targets_match_numpy(run_python, expected_lines, variables):
    lines = run_python(PRELUDE + STRATEGY_CHECKSUMS, BACKEND="numba", **variables).stdout.splitlines()
    assert len(lines) == 38 and lines == expected_lines[:38]
