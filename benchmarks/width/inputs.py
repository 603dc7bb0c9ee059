"""The inputs of the width benchmark at one size, each created on first access."""

import uuid
from functools import cached_property

import numpy as np
import pandas as pd
from scipy import sparse

import twomode as tm
from benchmarks.serve import start_server
from benchmarks.width import baselines, shapes
from twomode.io import write_table


class Inputs:
    """Cached inputs: the properties, the matrices of shapes.py, and files.

    `edges_csv` is `table` in the file edges.csv, and `graph_gexf` is `g` in the file graph.gexf.
    """

    def __init__(self, n, directory, exit_stack):
        self.n, self.directory, self._exit_stack = n, directory, exit_stack

    def __getattr__(self, name):
        if generate := getattr(shapes, f"generate_{name}", None):
            value = generate(self.n)
        elif name.startswith("graph_"):
            self.g.write(value := self.directory / name.replace("_", "."))
        elif name.startswith("edges_"):
            write_table(self.table, value := self.directory / name.replace("_", "."))
        else:
            raise AttributeError(name)
        setattr(self, name, value)
        return value

    @cached_property
    def table(self):
        """Text ids and real weights, in random order."""
        a, random = self.real_weights, np.random.default_rng(0)
        users, items = (
            prefix + pd.Index(random.permutation(size)).astype(str)
            for prefix, size in zip(("user", "item"), a.shape, strict=True)
        )
        table = baselines.build_edge_table(a, users, items).set_axis(["user", "item", "stars"], axis=1)
        table["stars"] = table["stars"].round(3) + 1
        return table.take(random.permutation(len(table))).reset_index(drop=True)

    @cached_property
    def categories(self):
        return self.table.astype({"user": "category", "item": "category"})

    @cached_property
    def integer_ids(self):
        """The table with integer ids."""
        codes = {side: self.categories[side].cat.codes.astype(np.int64) * 7 for side in ("user", "item")}
        return self.table.assign(**codes)

    @cached_property
    def uuids(self):
        """Ids too long for one machine word."""
        random = np.random.default_rng(0)

        def convert_to_uuids(side):
            renamed = self.categories[side].cat.rename_categories(
                lambda _: str(uuid.UUID(bytes=random.bytes(16)))
            )
            return renamed.astype(str)

        return self.table.assign(user=convert_to_uuids("user"), item=convert_to_uuids("item"))

    @cached_property
    def uuids_csv(self):
        write_table(self.uuids, path := self.directory / "uuids.csv")
        return path

    @cached_property
    def triples(self):
        return list(zip(*(column.tolist() for _, column in self.table.items()), strict=True))

    @cached_property
    def blank_lines_csv(self):
        """A blank line after every row, as Python's `csv` module leaves on Windows."""
        path = self.directory / "gaps.csv"
        path.write_bytes(self.edges_csv.read_bytes().replace(b"\n", b"\r\r\n"))
        return path

    @cached_property
    def adjacency_txt(self):
        path, g = self.directory / "adjacency.txt", self.g
        items = np.split(g.ids("item").to_numpy(object)[g.biadjacency.indices], g.biadjacency.indptr[1:-1])
        path.write_text(
            "".join(
                f"{u} {' '.join(user_items)}\n" for u, user_items in zip(g.ids("user"), items, strict=True)
            )
        )
        return path

    @cached_property
    def matrix_csv(self):
        """A wide table of `n` cells."""
        path, counts = (
            self.directory / "matrix.csv",
            np.random.default_rng(0).poisson(0.3, (self.n // 100, 100)),
        )
        pd.DataFrame(counts).add_prefix("item").add_prefix("user", axis=0).to_csv(path)
        return path

    @cached_property
    def g(self):
        return tm.read(self.table, weight="stars")

    @cached_property
    def a(self):
        return self.g.to_scipy()

    @cached_property
    def users(self):
        return self.g.ids("user")

    @cached_property
    def items(self):
        return self.g.ids("item")

    @cached_property
    def user(self):
        return self.g.degrees("user").idxmax()

    @cached_property
    def other_user(self):
        return tm.project(self.g, "user", nodes=[self.user], top_k=1).to_pandas()["target"][0]

    @cached_property
    def names(self):
        """A table of attributes, in another order than the ids."""
        ids = self.users[np.random.default_rng(0).permutation(len(self.users))]
        return pd.DataFrame({"user": ids, "name": "name of " + ids})

    @cached_property
    def nx(self):
        return self.g.to_networkx()

    @cached_property
    def p(self):
        """About `n` edges."""
        return tm.project(self.g, "user", "weighted_cosine", top_k=10)

    @cached_property
    def similar(self):
        return self.p.to_scipy()

    @cached_property
    def ranked(self):
        """The same edges, with each row sorted by descending weight."""
        return self.p.matrix.to_scipy()

    @cached_property
    def pairs(self):
        return self.p.symmetrize()

    @cached_property
    def upper(self):
        return self.pairs.matrix.to_scipy()

    @cached_property
    def edges(self):
        return self.p.to_pandas()

    @cached_property
    def r(self):
        return tm.Recommender(self.g, measure="cosine", top_k=20, normalize=False, weighting="binary")

    @cached_property
    def item_matrix(self):
        return tm.project(self.g, "item", "cosine", top_k=20).to_scipy()

    @cached_property
    def model(self):
        self.r.save(path := self.directory / "saved.twomode")
        return path

    @cached_property
    def updated_model(self):
        """A copy of the model file, which an update may replace."""
        return self.model.copy(self.directory / "copy.twomode")

    @cached_property
    def model_and_test(self):
        train, test = tm.split(self.g)
        return tm.Recommender(train, measure="cosine", top_k=20), test

    @cached_property
    def e(self):
        return tm.embed(self.g, "user", dim=16)

    @cached_property
    def other_e(self):
        """An embedding of the graph with the new rows."""
        return tm.embed(self.g.add_edges(self.new_rows), "user", "spectral", dim=16)

    @cached_property
    def embedding_file(self):
        self.e.save(path := self.directory / "saved.embedding")
        return path

    @cached_property
    def embedder(self):
        return tm.sklearn.BipartiteEmbedder(16).fit(self.a)

    @cached_property
    def walks(self):
        return tm.walks(self.g, walks_per_node=1)

    @cached_property
    def b(self):
        """A backbone that keeps about `n` edges."""
        return tm.backbone(self.g, "user", "hypergeometric", alpha=50 / len(self.items), correction="none")

    @cached_property
    def empty_backbone(self):
        return tm.backbone(self.g, "user", "hypergeometric", alpha=1e-30)

    @cached_property
    def c(self):
        return tm.detect_communities(self.g)

    @cached_property
    def explanation(self):
        return tm.explain(self.g, self.user, self.other_user, "user", "dot")

    @cached_property
    def binary_g(self):
        return self.g.reweight("binary")

    @cached_property
    def binary(self):
        return self.binary_g.to_scipy()

    @cached_property
    def counts_g(self):
        """The graph with integer weights."""
        return tm.Bipartite.from_matrix(self.a.floor())

    @cached_property
    def adjacency(self):
        return sparse.block_array([[None, self.binary], [self.binary.T, None]], format="csr")

    @cached_property
    def igraph(self):
        return self.g.to_igraph()

    @cached_property
    def baskets(self):
        return tm.Bipartite.from_matrix(self.basket_matrix)

    @cached_property
    def basket_table(self):
        return pd.DataFrame(self.basket_matrix.astype(bool).toarray())

    @cached_property
    def baskets_csv(self):
        self.baskets.write(path := self.directory / "baskets.csv")
        return path

    @cached_property
    def basket(self):
        return self.items[:5].tolist()

    @cached_property
    def names_csv(self):
        write_table(self.names, path := self.directory / "names.csv")
        return path

    @cached_property
    def catalog(self):
        """Two attributes of every item, and of 1% more items that have no edges."""
        ids = [*self.items, *(f"new{index}" for index in range(len(self.items) // 100 + 1))]
        aisles, brands = np.random.default_rng(0).integers([20, len(ids) // 10], size=(len(ids), 2)).T
        return pd.DataFrame({"item": ids, "aisle": aisles.astype(str), "brand": brands.astype(str)})

    @cached_property
    def catalog_r(self):
        return self.r.add_items(self.catalog)

    @cached_property
    def database(self):
        write_table(self.table, tm.DatabaseTable(path := self.directory / "edges.db", "edges"))
        return path

    @cached_property
    def timed_table(self):
        """The table with a random second of one year in each row."""
        seconds = np.random.default_rng(0).integers(365 * 86_400, size=len(self.table))
        return self.table.assign(time=np.datetime64("2024-01-01T00:00:00") + seconds)

    @cached_property
    def timed_csv(self):
        write_table(self.timed_table, path := self.directory / "timed.csv")
        return path

    @cached_property
    def timed_g(self):
        return tm.read(self.timed_table, weight="stars", time="time")

    @cached_property
    def entry_indices(self):
        """The index in `a.data` of each row of the table."""
        rows, columns = self.users.get_indexer(self.table["user"]), self.items.get_indexer(self.table["item"])
        return np.unique(rows * len(self.items) + columns, return_inverse=True)[1]

    @cached_property
    def new_rows(self):
        """1% as many rows as the table has. Half of them have new users."""
        rows = self.table[: self.n // 100]
        return rows.assign(user=rows["user"].where(rows.index % 2 == 0, "new" + rows["user"]))

    @cached_property
    def new_rows_csv(self):
        write_table(self.new_rows, path := self.directory / "new.csv")
        return path

    @cached_property
    def hybrid(self):
        return tm.Recommender(self.timed_g, "hybrid")

    @cached_property
    def server(self):
        return self._exit_stack.enter_context(start_server(self.model))
