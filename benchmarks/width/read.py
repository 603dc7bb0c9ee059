"""Reading files and tables."""

import re
import sqlite3
from contextlib import closing

import networkx as nx
import numpy as np
import pandas as pd
import scipy.io
from scipy import sparse

import twomode as tm
from benchmarks.width import baselines
from benchmarks.width.baselines import is_same_graph
from benchmarks.width.case import USUAL, Case


def make_read_case(name, input_name, peer, layout="edges", **limits):
    def run_twomode(source):
        return tm.read(source, weight="stars") if layout == "edges" else tm.read(source, layout=layout)

    return Case(
        f"`read` {name}", run_twomode, "pandas", peer, is_same_graph, input_names=[input_name], **limits
    )


def read_wide_csv(path):
    table = pd.read_csv(path, engine="pyarrow", index_col=0)
    return sparse.csr_array(table.to_numpy()), table.index, table.columns


def read_sqlite(database):
    with closing(sqlite3.connect(database)) as connection:
        return baselines.encode_table(pd.read_sql("SELECT * FROM edges", connection))


def convert_igraph_graph(igraph):
    ids, is_item = np.array(igraph.vs["name"], object), np.array(igraph.vs["type"])
    rows, columns = np.array(igraph.get_edgelist()).T
    matrix = sparse.csr_array((igraph.es["weight"], (rows, columns - (~is_item).sum())))
    return matrix, pd.Index(ids[~is_item]), pd.Index(ids[is_item])


def read_pajek(path):
    """NetworkX rejects the second count of a two-mode `*Vertices` line."""
    return nx.parse_pajek(re.sub(r"(\*Vertices \d+) \d+", r"\1", path.read_text(), count=1))


def make_graph_file_case(suffix, peer):
    return Case(
        f"`read` .{suffix}",
        tm.read,
        "NetworkX",
        peer,
        lambda g, graph: g.n_edges == graph.size() and np.isclose(g.to_scipy().sum(), graph.size("weight")),
        USUAL,
        size_divisor=100,
        input_names=[f"graph_{suffix}"],
    )


TITLE = "Reading"
CASES = [
    make_read_case("CSV", "edges_csv", baselines.read_csv),
    make_read_case("CSV, gzip", "edges_csv_gz", baselines.read_csv, size_divisor=4),
    make_read_case("CSV, blank lines", "blank_lines_csv", baselines.read_csv, size_divisor=4),
    make_read_case("CSV, UUIDs", "uuids_csv", baselines.read_csv),
    make_read_case("Parquet", "edges_parquet", lambda x: baselines.encode_table(pd.read_parquet(x))),
    make_read_case(
        "JSON Lines",
        "edges_jsonl",
        lambda x: baselines.encode_table(pd.read_json(x, lines=True, engine="pyarrow")),
    ),
    make_read_case(
        "xlsx",
        "edges_xlsx",
        lambda x: baselines.encode_table(pd.read_excel(x, engine="calamine")),
        size_divisor=100,
    ),
    make_read_case("adjacency", "adjacency_txt", baselines.read_adjacency, "adjacency", peer_max_size=USUAL),
    make_read_case("matrix", "matrix_csv", read_wide_csv, "matrix"),
    make_read_case("dataframe, text ids", "table", baselines.encode_table),
    make_read_case("dataframe, UUIDs", "uuids", baselines.encode_table),
    make_read_case("dataframe, categories", "categories", baselines.encode_table),
    make_read_case("dataframe, integer ids", "integer_ids", baselines.encode_table),
    Case(
        "`g.from_edges`",
        lambda triples: tm.Bipartite.from_edges(triples),
        "pandas",
        lambda triples: baselines.encode_table(pd.DataFrame(triples, columns=["user", "item", "stars"])),
        is_same_graph,
        size_divisor=10,
    ),
    Case(
        "`g.from_networkx`",
        lambda nx: tm.Bipartite.from_networkx(nx),
        "NetworkX",
        lambda nx, users, items: baselines.convert_networkx_graph(nx, users, items),
        is_same_graph,
        size_divisor=10,
    ),
    Case(
        "`g.from_igraph`",
        lambda igraph: tm.Bipartite.from_igraph(igraph),
        "SciPy",
        convert_igraph_graph,
        is_same_graph,
        size_divisor=10,
    ),
    Case(
        "`read` SQLite",
        lambda database: tm.read(database, table="edges", weight="stars"),
        "pandas",
        read_sqlite,
        is_same_graph,
        size_divisor=10,
    ),
    Case(
        "`read` .mtx",
        tm.read,
        "SciPy, without ids",
        lambda path: scipy.io.mmread(path, spmatrix=False).tocsr(),
        lambda g, a: g.n_edges == a.nnz and np.isclose(g.to_scipy().sum(), a.sum()),
        size_divisor=4,
        input_names=["graph_mtx"],
    ),
    make_graph_file_case("graphml", nx.read_graphml),
    make_graph_file_case("gexf", nx.read_gexf),
    make_graph_file_case("net", read_pajek),
    Case(
        "`io.join_attributes`",
        lambda g, names_csv: tm.io.join_attributes(g, "user", names_csv).attributes("user"),
        "pandas",
        lambda users, names_csv: (
            pd.read_csv(names_csv, engine="pyarrow").groupby("user").first().reindex(users)
        ),
        baselines.is_same_table,
    ),
]
