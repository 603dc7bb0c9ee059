"""The script that `first_run` compares with: from a CSV file to each node's top 10, in pandas and similaripy.

python first_run_peer.py INPUT OUTPUT NEIGHBOR_COLUMN NODE_COLUMN THREADS [WEIGHT_COLUMN]
"""

import sys

import numpy as np
import pandas as pd
import similaripy
from scipy import sparse

input_path, output_path, neighbor_column, node_column, threads, *weight_column = sys.argv[1:]
table = pd.read_csv(
    input_path,
    usecols=[neighbor_column, node_column, *weight_column],
    dtype={neighbor_column: str, node_column: str},
)
rows, ids = pd.factorize(table[node_column])
columns, _ = pd.factorize(table[neighbor_column])
weights = table[weight_column[0]].to_numpy(np.float32) if weight_column else np.ones(len(table), np.float32)
matrix = sparse.csr_array((weights, (rows, columns)))
if not weight_column:
    matrix.data[:] = 1
# The eleventh result is the node itself.
pairs = similaripy.cosine(matrix, k=11, verbose=False, num_threads=int(threads)).tocoo()
is_edge = (pairs.row != pairs.col) & (pairs.data != 0)
pd.DataFrame(
    {"source": ids[pairs.row[is_edge]], "target": ids[pairs.col[is_edge]], "weight": pairs.data[is_edge]}
).to_parquet(output_path)
