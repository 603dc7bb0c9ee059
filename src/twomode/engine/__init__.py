"""Operations on arrays, each of which chooses between NumPy and a compiled kernel.

The central one is the row-wise sparse matrix product with fused top-k. The others are in `operations`.
"""

from twomode.engine.dispatch import compile_kernels
from twomode.engine.job import NodeStats, NodeStatsArrays, NonFiniteScoreError, PairFilter
from twomode.engine.spgemm import Engine
lazy from twomode.engine.intersection import intersect_row_blocks, intersect_rows
lazy from twomode.engine.operations.cohesion import compute_core_numbers, count_butterflies, label_components
lazy from twomode.engine.operations.curveball import count_null_extremes, sample_curveball
lazy from twomode.engine.operations.dense_product import prepare_dense_product
lazy from twomode.engine.operations.leiden import maximize_modularity
lazy from twomode.engine.operations.polynomial_filter import HopOperator, apply_polynomial_filter
lazy from twomode.engine.operations.random_walks import WalkBiases, sample_walks
lazy from twomode.engine.operations.row_product import RowProduct
lazy from twomode.engine.operations.skipgram import train_skipgram
lazy from twomode.engine.operations.transpose import transpose_matrix

__all__ = [
    "Engine",
    "HopOperator",
    "NodeStats",
    "NodeStatsArrays",
    "NonFiniteScoreError",
    "PairFilter",
    "RowProduct",
    "WalkBiases",
    "apply_polynomial_filter",
    "compile_kernels",
    "compute_core_numbers",
    "count_butterflies",
    "count_null_extremes",
    "intersect_row_blocks",
    "intersect_rows",
    "label_components",
    "maximize_modularity",
    "prepare_dense_product",
    "sample_curveball",
    "sample_walks",
    "train_skipgram",
    "transpose_matrix",
]
