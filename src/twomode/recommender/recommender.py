"""`Recommender`, the public facade: it converts ids to queries, and delegates scoring and tables."""

import os
from collections.abc import Hashable, Iterable, Mapping
from dataclasses import replace
from functools import cached_property
from typing import Any, Literal, Self

import numpy as np
import pandas as pd
lazy from scipy import sparse

from twomode.errors import InputError
from twomode.graph import Bipartite, erase_left_nodes, get_side
from twomode.recommender.audiences import build_audience_table
from twomode.recommender.baskets import Basket, build_basket_row, build_candidate_mask, build_user_query
from twomode.recommender.catalog import ItemTable, add_catalog_items
from twomode.recommender.conditions import Where
from twomode.recommender.constraints import ConstraintBuilder, Constraints, Exclusions
from twomode.recommender.default_method import choose_method
from twomode.recommender.models.base import Model
from twomode.recommender.models.registry import get_model_class, make_settings
from twomode.recommender.query import Query
from twomode.recommender.ranking import resolve_list_length
from twomode.recommender.service import RankingOptions, RankingService, Recommendation
from twomode.recommender.settings import Measure, Settings
from twomode.recommender.storage import load_model, save_model
from twomode.recommender.tables import build_contribution_table
from twomode.recommender.updates import refit_model
from twomode.runtime import Bools, Ints, check_count
from twomode.sparse import Csr, lengths_to_indptr


class Recommender:
    """Recommend right nodes (items) to left nodes (users). The constructor fits the model.

    Parameters
    ----------
    g : Bipartite
        The training graph.
    method : {"item", "user", "multihop", "popular", "hybrid"}, optional
        "item" scores items by their similarity to the user's items, and "user" by the similarity of the users
        who have them. "multihop" propagates a history over several hops; it is slower, and can be more
        accurate. "popular" ranks items by their number of users. "hybrid" blends these with the user's own
        history. The default is "hybrid" for a graph with times, unless a setting of the nearest neighbors
        (`measure`, its `params`, `top_k`, `min_shared` or `normalize`) is given; otherwise it is "item".
    measure : str or callable, optional
        The similarity: a name from `tm.measures()`, a formula, or a Python function.
    params : mapping, optional
        Values for the parameters of the measure, or of the multihop filter.
    top_k : int, None or "auto"
        The number of neighbors of each node. None keeps all, and "auto" is the method's default.
    min_shared : int, optional
        The minimum number of users, or items, that two neighbors have in common.
    normalize : bool, optional
        Divide each node's similarities by their sum. True by default.
    weighting : {"log", "binary", "raw", "auto"}, optional
        The confidence of an edge of weight w: log2(1 + w), 1, or w. Except with "raw", a weight of 0 or less
        counts 0. The default is "log". The user and popular methods default to "auto", which counts other
        users' edges as 1 if all weights are integers, and as "log" does otherwise.
    threads : int, optional
        Defaults to the CPUs that the process may use. Results do not depend on it.
    progress : bool, optional
        Show a progress bar. By default, long work shows one in a terminal or notebook.

    Attributes
    ----------
    trials : pandas.DataFrame or None
        The settings that `tm.tune` tried, with their metrics, best first.
    threads : int or None
        The thread count for later calls.
    progress : bool or None
        Whether later calls show a progress bar.

    Raises
    ------
    InputError
        If a setting is invalid, or does not apply to `method`.

    References
    ----------
    Deshpande and Karypis (2004). Item-based top-N recommendation algorithms. ACM Transactions on
    Information Systems 22(1), 143-177.

    Examples
    --------
    >>> import twomode as tm
    >>> r = tm.Recommender(tm.datasets.toy(), method="user", measure="overlap")
    >>> r.recommend("x8")
      user item     score  rank
    0   x8   y3  0.666667     1
    1   x8   y6  0.333333     2
    """

    trials: pd.DataFrame | None = None

    def __init__(
        self,
        g: Bipartite,
        method: str | None = None,
        measure: Measure | None = None,
        *,
        params: Mapping[str, float] | None = None,
        top_k: int | Literal["auto"] | None = "auto",
        min_shared: int | None = None,
        normalize: bool | None = None,
        weighting: str | None = None,
        threads: int | None = None,
        progress: bool | None = None,
    ) -> None:
        get_side(g, "left")
        keywords = {
            "measure": measure,
            "params": params,
            "top_k": top_k,
            "min_shared": min_shared,
            "normalize": normalize,
            "weighting": weighting,
        }
        settings = make_settings(choose_method(g, keywords) if method is None else method, **keywords)
        self._set_model(_fit_model(g, settings, threads, progress), threads, progress)

    @property
    def graph(self) -> Bipartite:
        """The training graph."""
        return self._model.graph

    @property
    def settings(self) -> dict[str, Any]:
        """All settings, defaults included. `Recommender(g, **r.settings)` fits them to another graph."""
        return self._model.settings.to_keywords()

    @property
    def description(self) -> str:
        """The method and its settings, in one line."""
        return str(self._model.settings)

    def recommend(
        self,
        users: Hashable | Iterable[Hashable] | None = None,
        n: int | None = 10,
        exclude_seen: bool = True,
        candidates: Iterable[Hashable] | None = None,
        *,
        exclude: Exclusions | None = None,
        where: Where | None = None,
        max_per: Mapping[str, int] | None = None,
        fallback: bool = False,
        reasons: bool = False,
    ) -> pd.DataFrame:
        """Return each user's top `n` items.

        Parameters
        ----------
        users : id or iterable of ids, optional
            Defaults to all users.
        n : int or None
            The maximum length of a list; None is no limit. Only scores above zero are listed.
        exclude_seen : bool
            Omit the items of the history. Turn it off for repeat purchases.
        candidates : iterable of ids, optional
            Choose among these items only.
        exclude : iterable of ids, mapping or dataframe, optional
            Items that no list may hold; or a mapping from users to such items; or a table of `user`, `item`.
        where : mapping, optional
            For each item attribute: a value, a list of values, or comparisons such as `{"<=": 20}`.
        max_per : mapping, optional
            For each item attribute, how many items of one list may share a value. Like `exclude` and `where`,
            it applies before the cut at `n`.
        fallback : bool
            Fill short lists, and those of unknown users, with popular items. They score 0, and a `fallback`
            column marks them.
        reasons : bool
            Add `because`, the history item that contributes most if there is one, and `reason`, a short text.

        Returns
        -------
        pandas.DataFrame
            The columns `user`, `item`, `score` and `rank`.

        Raises
        ------
        InputError
            If an argument is invalid, or a user is unknown and `fallback` is off.
        TooLargeError
            If the result would not fit in memory.

        Examples
        --------
        >>> import twomode as tm
        >>> r = tm.Recommender(tm.datasets.toy())
        >>> list(r.recommend("x1", n=1).columns)
        ['user', 'item', 'score', 'rank']
        """
        options = RankingOptions(n, exclude_seen, candidates, exclude, where, max_per, fallback, reasons)
        return self._service.build_user_table(users, self._configure_batch(options))

    def recommend_for(
        self,
        items: Basket,
        n: int | None = 10,
        exclude_seen: bool = True,
        candidates: Iterable[Hashable] | None = None,
        *,
        exclude: Exclusions | None = None,
        where: Where | None = None,
        max_per: Mapping[str, int] | None = None,
        fallback: bool = False,
        reasons: bool = False,
    ) -> pd.DataFrame:
        """Return the top `n` items for a basket or a new user, without refitting.

        Parameters
        ----------
        items : iterable of ids, or mapping
            The basket's ids, or each id's weight. Unknown items are dropped with a warning.
        n, exclude_seen, candidates, exclude, where, max_per, fallback, reasons
            As in `recommend`. `exclude` lists items.

        Returns
        -------
        pandas.DataFrame
            The columns `item`, `score` and `rank`.

        Examples
        --------
        >>> import twomode as tm
        >>> list(tm.Recommender(tm.datasets.toy()).recommend_for(["y2", "y4"])["item"])
        ['y1']
        """
        options = RankingOptions(n, exclude_seen, candidates, exclude, where, max_per, fallback, reasons)
        return self._service.build_basket_table(items, self._configure_batch(options))

    def recommend_list(
        self,
        user: Hashable | None = None,
        *,
        items: Basket | None = None,
        similar_to: Hashable | None = None,
        n: int | None = 10,
        exclude_seen: bool = True,
        candidates: Iterable[Hashable] | None = None,
        exclude: Exclusions | None = None,
        where: Where | None = None,
        max_per: Mapping[str, int] | None = None,
        fallback: bool = False,
        reasons: bool = False,
    ) -> list[Recommendation]:
        """Return one list as plain Python values. It is the low-latency path for servers.

        Call `tm.compile_kernels()` at startup. Give exactly one of `user`, `items` and `similar_to`.

        Parameters
        ----------
        user : id, optional
            A user, as in `recommend`.
        items : iterable of ids, or mapping, optional
            A basket, as in `recommend_for`.
        similar_to : id, optional
            An item, as in `find_similar_items`.
        n, exclude_seen, candidates, exclude, where, max_per, fallback, reasons
            As in `recommend`.

        Returns
        -------
        list of dict
            `item` and `score`, highest first, with `fallback`, `because` and `reason` if requested.

        Examples
        --------
        >>> import twomode as tm
        >>> [entry["item"] for entry in tm.Recommender(tm.datasets.toy()).recommend_list(items=["y2", "y4"])]
        ['y1']
        """
        options = RankingOptions(n, exclude_seen, candidates, exclude, where, max_per, fallback, reasons)
        if similar_to is None:
            return self._service.build_list(user, items, options)
        if items is not None:
            raise InputError("items cannot be combined with similar_to.")
        self.graph.right.get_index(similar_to)
        return self._similarity_service.build_list(user, [similar_to], options)

    def find_similar_items(
        self,
        item: Hashable,
        n: int | None = 10,
        candidates: Iterable[Hashable] | None = None,
        *,
        exclude: Exclusions | None = None,
        where: Where | None = None,
        max_per: Mapping[str, int] | None = None,
        fallback: bool = False,
        reasons: bool = False,
    ) -> pd.DataFrame:
        """Return the items that are most similar to one item, as for "customers also bought".

        The item method uses its own similarities. The others fit its default ones on the first call.

        Parameters
        ----------
        item : id
            The item to start from.
        n, candidates, exclude, where, max_per, fallback, reasons
            As in `recommend`. `exclude` lists items.

        Returns
        -------
        pandas.DataFrame
            The columns `item`, `score` and `rank`.

        Raises
        ------
        InputError
            If the item is unknown or an argument is invalid.

        Examples
        --------
        >>> import twomode as tm
        >>> list(tm.Recommender(tm.datasets.toy()).find_similar_items("y2", n=1)["item"])
        ['y1']
        """
        self.graph.right.get_index(item)
        options = RankingOptions(n, True, candidates, exclude, where, max_per, fallback, reasons)
        return self._similarity_service.build_basket_table([item], options)

    def recommend_users(
        self,
        items: Hashable | Iterable[Hashable],
        n: int | None = 10,
        exclude_seen: bool = True,
        *,
        exclude: Hashable | Iterable[Hashable] = (),
    ) -> pd.DataFrame:
        """Return each item's audience: the lookalikes of its users, as `tm.find_lookalikes` scores them.

        Every method gives the same audience. The methods' own scores grow with the length of a history, so
        they would rank the biggest buyers first for every item.

        Parameters
        ----------
        items : id or iterable of ids
            The items.
        n : int or None
            The maximum size of an audience; None is no limit. Only scores above zero are listed.
        exclude_seen : bool
            Omit the users who have the item.
        exclude : id or iterable of ids
            Users that no audience may hold, such as those who opted out.

        Returns
        -------
        pandas.DataFrame
            The columns `item`, `user`, `score` and `rank`.

        Raises
        ------
        InputError
            If an item is unknown or an argument is invalid.

        Examples
        --------
        >>> import twomode as tm
        >>> list(tm.Recommender(tm.datasets.shoppers()).recommend_users("Bookstores").columns[:4])
        ['item', 'user', 'score', 'rank']
        """
        return build_audience_table(self.graph, self._service.ranker.proxies, items, n, exclude_seen, exclude)

    def add_items(self, table: ItemTable, key: str | None = None) -> Recommender:
        """Return a refitted model whose catalog includes items that have attributes but no edges yet.

        Until it has an edge, such an item is represented by the items with the most similar attributes. It
        can be recommended, and be part of a basket. Its attribute `from_catalog` is True.

        Parameters
        ----------
        table : dataframe, dict of columns, or path
            Ids and attributes. Rows of known items update their attributes.
        key : str, optional
            The column of ids. By default, the one named after the side, else the index, else the first.

        Returns
        -------
        Recommender
            A new model with the same settings.

        Raises
        ------
        InputError
            If the table has no ids or no attributes.

        Examples
        --------
        >>> import twomode as tm
        >>> table = {"item": ["y1", "new"], "brand": ["Acme", "Acme"]}
        >>> r = tm.Recommender(tm.datasets.toy()).add_items(table)
        >>> list(r.recommend_for(["y2", "y4"])["item"])
        ['y1', 'new']
        """
        return self._refit(add_catalog_items(self.graph, table, key))

    def add_edges(self, rows: Any, *, on_repeat: str = "error", **read_options: Any) -> Recommender:
        """Return a new model, equal to a refit with the same settings on the old rows and `rows`.

        Parameters
        ----------
        rows : path, dataframe, Bipartite or list
            Anything that `tm.read` takes, or tuples `(user, item[, weight][, time])`. Ids may be new.
        on_repeat : {"error", "skip", "add"}, default "error"
            What to do with a file or table whose rows the model already holds.
        **read_options
            Keywords of `tm.read`, where `rows` differs from the model's own input.

        Returns
        -------
        Recommender
            The updated model. This one does not change.

        Raises
        ------
        InputError
            If `rows` cannot be read, lacks the model's weights or times, or was already added.

        Examples
        --------
        >>> import twomode as tm
        >>> tm.Recommender(tm.datasets.toy()).add_edges([("x9", "y1")]).graph.shape
        (9, 6)
        """
        return self._refit(self.graph.add_edges(rows, on_repeat=on_repeat, **read_options))

    def remove_users(self, users: Hashable | Iterable[Hashable]) -> Recommender:
        """Return a new model, equal to a refit without any row of `users`.

        Parameters
        ----------
        users : id or iterable of ids
            The users whose ids, attributes and histories are erased.

        Returns
        -------
        Recommender
            The model without them. This one does not change.

        Raises
        ------
        UnknownIdError
            If a user is unknown.

        Examples
        --------
        >>> import twomode as tm
        >>> tm.Recommender(tm.datasets.toy()).remove_users("x1").graph.shape
        (7, 6)
        """
        return self._refit(erase_left_nodes(self.graph, users))

    def scores(self, users: Hashable | Iterable[Hashable] | None = None) -> sparse.csr_array:
        """Return the scores of all items, including seen ones.

        Parameters
        ----------
        users : id or iterable of ids, optional
            Defaults to all users.

        Returns
        -------
        scipy.sparse.csr_array
            One row for each of `users`, and one column for each item in id order.

        Raises
        ------
        InputError
            If a user is unknown or an argument is invalid.
        TooLargeError
            If the result would not fit in memory.

        Examples
        --------
        >>> import twomode as tm
        >>> r = tm.Recommender(tm.datasets.toy())
        >>> r.scores(["x1", "x2"]).shape[0]
        2
        """
        query = replace(build_user_query(self.graph, users)[0], threads=self.threads, progress=self.progress)
        matrix: sparse.csr_array = self._service.ranker.compute_scores(query).to_scipy(copy=False)
        return matrix

    def explain(self, user: Hashable, item: Hashable) -> pd.DataFrame:
        """Return the items, or users, that contribute to one score, largest contribution first.

        Parameters
        ----------
        user : id
            The user whose score is explained.
        item : id
            The item whose score is explained.

        Returns
        -------
        pandas.DataFrame
            The columns `item` or `user`, `weight` (the edge's confidence), `similarity`, and their product
            `contribution`, which sums to the score.

        Examples
        --------
        >>> import twomode as tm
        >>> tm.Recommender(tm.datasets.toy(), measure="count").explain("x1", "y4")
          item  weight  similarity  contribution
        0   y1     1.0    0.500000      0.500000
        1   y2     1.0    0.333333      0.333333
        """
        return self._explain_score(build_user_query(self.graph, [user])[0], item)

    def explain_for(self, items: Basket, item: Hashable) -> pd.DataFrame:
        """Return the contributions to a score from `recommend_for`.

        Parameters
        ----------
        items : iterable of ids, or mapping
            The basket's ids, or each id's weight. Unknown items are dropped with a warning.
        item : id
            The item whose score is explained.

        Returns
        -------
        pandas.DataFrame
            The same columns as `explain`.

        Examples
        --------
        >>> import twomode as tm
        >>> r = tm.Recommender(tm.datasets.toy())
        >>> list(r.explain_for(["y2"], "y1")["item"])
        ['y2']
        """
        return self._explain_score(Query(build_basket_row(self.graph.right, items)), item)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model to one file, atomically. The file contains the users' histories.

        Parameters
        ----------
        path : str or path
            A new file, or an earlier model file to replace.

        Raises
        ------
        InputError
            If `path` is another kind of file, or the model has ids or a function that cannot be stored.

        Examples
        --------
        >>> import twomode as tm
        >>> r = tm.Recommender(tm.datasets.toy())
        >>> import tempfile
        >>> with tempfile.TemporaryDirectory() as directory:
        ...     r.save(f"{directory}/toy.twomode")
        ...     tm.Recommender.load(f"{directory}/toy.twomode").settings == r.settings
        True
        """
        save_model(self._model, path)

    @classmethod
    def load(
        cls, path: str | os.PathLike[str], *, threads: int | None = None, progress: bool | None = None
    ) -> Recommender:
        """Read a model that `save` wrote. Nothing in the file is executed.

        Parameters
        ----------
        path : str or path
            The model file.
        threads : int, optional
            Defaults to the CPUs that the process may use. Results do not depend on it.
        progress : bool, optional
            Show a progress bar. By default, long work shows one in a terminal or notebook.

        Returns
        -------
        Recommender
            A model that gives the same results as the saved one.

        Raises
        ------
        InputError
            If the file is missing, corrupt, or of a newer format version.

        Examples
        --------
        >>> import twomode as tm
        >>> r = tm.Recommender(tm.datasets.toy())
        >>> import tempfile
        >>> with tempfile.TemporaryDirectory() as directory:
        ...     r.save(f"{directory}/toy.twomode")
        ...     tm.Recommender.load(f"{directory}/toy.twomode").settings == r.settings
        True
        """
        return cls.__new__(cls)._set_model(load_model(path), threads, progress)

    def __repr__(self) -> str:
        users, items = self.graph.left, self.graph.right
        return f"<Recommender: {self.description}, {len(users):,} {users.name} x {len(items):,} {items.name}>"

    def _set_model(self, model: Model, threads: int | None, progress: bool | None) -> Self:
        check_count("threads", threads)
        self._model, self._service = model, RankingService(model)
        self.threads, self.progress = threads, progress
        return self

    def _configure_batch(self, options: RankingOptions) -> RankingOptions:
        return options._replace(threads=self.threads, progress=self.progress)

    def _refit(self, g: Bipartite) -> Recommender:
        model = refit_model(self._model, g, self.threads, self.progress)
        return Recommender.__new__(Recommender)._set_model(model, self.threads, self.progress)

    @cached_property
    def _similarity_service(self) -> RankingService:
        if self._model.settings.method == "item":
            return self._service
        return RankingService(_fit_model(self.graph, make_settings("item"), self.threads, self.progress))

    def _explain_score(self, query: Query, item: Hashable) -> pd.DataFrame:
        query, item_index = replace(query, threads=1, progress=False), self.graph.right.get_index(item)
        contributions = self._service.ranker.model.get_contributions(query, item_index)
        return build_contribution_table(self.graph, contributions)


def fit_for_items(
    g: Bipartite, items: Ints, *, threads: int | None = None, progress: bool | None = None, **keywords: Any
) -> Recommender:
    """Return `Recommender(g, **keywords)`, fitted only for histories within the item indices `items`."""
    model = _fit_model(g, make_settings(**keywords), threads, progress, items)
    return Recommender.__new__(Recommender)._set_model(model, threads, progress)


def get_model_settings(recommender: Recommender) -> Settings:
    """Return the `Settings` object behind `recommender.settings`."""
    return recommender._model.settings


def _fit_model(
    g: Bipartite,
    settings: Settings,
    threads: int | None,
    progress: bool | None,
    item_indices: Ints | None = None,
) -> Model:
    settings.check_weighting(g)
    return get_model_class(settings.method).fit(g, settings, threads, progress, item_indices)


def rank_items(
    recommender: Recommender,
    query: Query,
    n: int | None,
    exclude_seen: bool,
    candidates: Iterable[Hashable] | None,
    fallback: bool,
) -> Csr:
    """Return the rankings behind `Recommender.recommend`, as item indices and scores."""
    items = recommender.graph.right
    max_length = resolve_list_length(n, len(items))
    mask = None if candidates is None else build_candidate_mask(items, candidates)
    query = Query(
        query.histories,
        query.user_indices,
        max_length,
        exclude_seen,
        mask,
        recommender.threads,
        recommender.progress,
    )
    return recommender._service.ranker.compute_rankings(query, fallback, Constraints())


def rank_similar_items(
    recommender: Recommender,
    items: Ints,
    n: int,
    candidates: Iterable[Hashable] | None,
    max_per: Mapping[str, int] | None,
) -> Csr:
    """Return the rankings of `find_similar_items` for the item indices `items`. The row of -1 is empty."""
    is_known = items >= 0
    baskets = Csr(
        lengths_to_indptr(is_known.astype(np.int64)),
        items[is_known].astype(np.int32),
        None,
        len(recommender.graph.right),
    )
    options = recommender._configure_batch(RankingOptions(n, candidates=candidates, max_per=max_per))
    return recommender._similarity_service.rank_baskets(baskets, options)


def build_item_mask(
    recommender: Recommender,
    candidates: Iterable[Hashable] | None,
    exclude: Exclusions | None,
    where: Where | None,
) -> Bools:
    """Return which items these rules of `Recommender.recommend_for` allow."""
    g = recommender.graph
    mask = ConstraintBuilder(g).build_constraints(None, candidates, exclude, where, None).candidate_mask
    return np.ones(len(g.right), np.bool_) if mask is None else mask
