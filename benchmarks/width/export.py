"""The exports of a projection, and files and database tables."""

import sqlite3
from contextlib import closing

import networkx as nx
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv

import twomode as tm
from benchmarks.width import baselines
from benchmarks.width.baselines import is_same_matrix, is_same_table
from benchmarks.width.case import USUAL, Case


def make_write_case(suffix, peer_name, write, read, **limits):
    def run_twomode(p, directory):
        p.write(path := directory / f"ours{suffix}")
        return path

    def run_peer(similar, users, directory):
        write(baselines.build_edge_table(similar, users, users), path := directory / f"peer{suffix}")
        return path

    def results_match(*paths):
        tables = [read(path).astype({"weight": np.float32}) for path in paths]
        return is_same_table(*(table[["source", "target", "weight"]] for table in tables))

    return Case(
        f"`p.write` {suffix}",
        run_twomode,
        peer_name,
        run_peer,
        results_match,
        **{"peer_max_size": USUAL} | limits,
    )


def write_arrow_csv(table, path):
    with pa.output_stream(str(path)) as stream:
        pyarrow.csv.write_csv(pa.table(table), stream)


def make_xml_write_case(suffix, write, read):
    return make_write_case(
        suffix,
        "NetworkX",
        lambda table, path: write(baselines.build_networkx_graph(table, True), path),
        lambda path: nx.to_pandas_edgelist(read(path)),
        size_divisor=25,
    )


def is_same_csr(actual, expected):
    return all(
        np.array_equal(getattr(actual, field), getattr(expected, field))
        for field in ("indptr", "indices", "data")
    )


def build_pyg_data(matrix, ids):
    from torch_geometric.data import Data
    from torch_geometric.utils import from_scipy_sparse_matrix

    edge_index, weights = from_scipy_sparse_matrix(matrix)
    return Data(edge_index=edge_index, edge_weight=weights.float(), num_nodes=len(ids), ids=ids.tolist())


def get_neighbors(matrix, ids, node):
    row = matrix[[ids.get_loc(node)]]
    return pd.DataFrame({"target": ids[row.indices], "weight": row.data}).sort_values(
        "weight", ascending=False
    )


def make_graph_write_case(suffix, size_divisor):
    return Case(
        f"`g.write` {suffix}",
        lambda g, directory: g.write(directory / f"written{suffix}"),
        size_divisor=size_divisor,
    )


def write_sqlite(table, directory):
    with closing(sqlite3.connect(path := directory / "written.db")) as connection:
        table.to_sql("peer", connection, if_exists="replace", index=False)
    return path


def has_same_sql_tables(_, path):
    with closing(sqlite3.connect(path)) as connection:
        return is_same_table(*(pd.read_sql(f"SELECT * FROM {name}", connection) for name in ("own", "peer")))


TITLE = "Exports"
CASES = [
    Case(
        "`p.to_pandas`",
        lambda p: p.to_pandas(),
        "pandas",
        lambda similar, users: baselines.build_edge_table(similar, users, users),
        is_same_table,
    ),
    Case(
        "`p.to_arrow`",
        lambda p: p.to_arrow(),
        "PyArrow",
        lambda similar, users: pa.table(baselines.build_edge_table(similar, users, users)),
        lambda *tables: is_same_table(*(table.to_pandas() for table in tables)),
    ),
    Case(
        "`p.to_scipy`, top 10",
        lambda p: p.to_scipy(),
        "SciPy",
        lambda ranked: ranked.sorted_indices(),
        is_same_csr,
    ),
    Case(
        "`p.to_scipy`, undirected",
        lambda pairs: pairs.to_scipy(),
        "SciPy",
        lambda upper: upper + upper.T,
        is_same_csr,
    ),
    Case(
        "`p.to_pyg`",
        lambda p: p.to_pyg(),
        "PyG",
        lambda similar, users: build_pyg_data(similar, users),
        lambda actual, expected: (
            actual.edge_index.equal(expected.edge_index) and actual.edge_weight.equal(expected.edge_weight)
        ),
    ),
    Case(
        "`p.neighbors`",
        lambda p, user: p.neighbors(user),
        "pandas",
        lambda similar, users, user: get_neighbors(similar, users, user),
        is_same_table,
    ),
    Case(
        "`p.symmetrize`",
        lambda p: p.symmetrize(),
        "SciPy",
        lambda similar: similar.maximum(similar.T),
        is_same_matrix,
    ),
    Case(
        "`p.to_networkx`",
        lambda p: p.to_networkx(),
        "NetworkX",
        lambda similar, users: baselines.build_networkx_graph(
            baselines.build_edge_table(similar, users, users), True
        ),
        baselines.is_same_networkx,
        size_divisor=10,
    ),
    Case(
        "`p.to_igraph`",
        lambda p: p.to_igraph(),
        "igraph",
        lambda similar: baselines.build_igraph_graph(similar, True),
        baselines.is_same_igraph,
        size_divisor=10,
    ),
    make_write_case(".csv", "PyArrow", write_arrow_csv, lambda path: pd.read_csv(path, engine="pyarrow")),
    make_write_case(
        ".csv.gz",
        "PyArrow",
        write_arrow_csv,
        lambda path: pd.read_csv(path, engine="pyarrow"),
        size_divisor=4,
    ),
    make_write_case(".parquet", "pandas", pd.DataFrame.to_parquet, pd.read_parquet),
    make_write_case(
        ".jsonl",
        "pandas",
        lambda table, path: table.to_json(path, orient="records", lines=True, double_precision=15),
        lambda path: pd.read_json(path, lines=True, engine="pyarrow").round(5),
    ),
    make_write_case(
        ".xlsx",
        "pandas",
        lambda table, path: table.to_excel(path, index=False, engine="xlsxwriter"),
        lambda path: pd.read_excel(path, engine="calamine"),
        size_divisor=100,
    ),
    make_xml_write_case(".graphml", nx.write_graphml, nx.read_graphml),
    make_xml_write_case(".gexf", nx.write_gexf, nx.read_gexf),
    *(make_graph_write_case(suffix, 4) for suffix in (".csv", ".parquet", ".mtx", ".net")),
    *(make_graph_write_case(suffix, 10) for suffix in (".graphml", ".gexf")),
    Case(
        "`write_table` to SQLite",
        lambda table, directory: tm.write_table(
            table, tm.DatabaseTable(directory / "written.db", "own", "replace")
        ),
        "pandas",
        write_sqlite,
        has_same_sql_tables,
        size_divisor=10,
    ),
]
