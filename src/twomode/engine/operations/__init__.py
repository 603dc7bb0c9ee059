"""The engine's operations other than the sparse matrix product: arrays in, arrays out.

To add one, write its kernel in `backends/numba/kernels/` and its operation here, and export the operation
from `twomode.engine`. The operation imports the kernel lazily, registers a warm-up with `register_warm_up`,
and asks `should_use_jit` whether to run the kernel or its NumPy equivalent. `dense_product.py` is the
shortest example.
"""
