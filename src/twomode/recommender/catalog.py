"""Items without edges (cold start). Each is scored from its proxies, the items of nearest attributes."""

import os
from collections.abc import Mapping
from dataclasses import replace

import numpy as np
import pandas as pd
lazy from scipy import sparse

from twomode import io
from twomode.errors import InputError
from twomode.graph import (
    Bipartite,
    Nodes,
    add_isolated_nodes,
    convert_to_frame,
    infer_attribute_types,
    to_id_index,
)
from twomode.recommender.models.base import Model
from twomode.recommender.query import Contributions, Query, Reasons
from twomode.recommender.scorer import Scorer
from twomode.runtime import Bools, Floats, suggest_matches
from twomode.sparse import Csr, concatenate_rows, is_entry_in, sort_columns, stack_rows

type ItemTable = pd.DataFrame | Mapping[str, object] | str | os.PathLike[str]

CATALOG_ATTRIBUTE = "from_catalog"  # as an attribute, the marker survives saving and updates
_PROXY_COUNT = 10
_BATCH_ENTRY_COUNT = 2**22


def add_catalog_items(g: Bipartite, table: ItemTable, key: str | None) -> Bipartite:
    """Return `g` with the attributes in `table`, and with an isolated right node for each of its new ids."""
    rows = _index_table(g.right, table, key)
    g = add_isolated_nodes(g, "right", rows.index[g.right.match_indices(rows.index) < 0].unique())
    items, previous = g.right, g.attributes("right")
    attributes = Nodes(items.name, items.ids).with_attributes(rows).attributes
    assert attributes is not None
    for name in attributes.columns.intersection(previous.columns):  # an item without a row keeps its values
        attributes[name] = attributes[name].astype(object).fillna(previous[name].astype(object))
    is_listed = np.isin(np.arange(len(items)), items.match_indices(rows.index))
    is_added = _get_catalog_mask(items) | (is_listed & (g.transpose.lengths == 0))
    attributes = infer_attribute_types(attributes).assign(**{CATALOG_ATTRIBUTE: is_added})
    return g.with_attributes("right", attributes.rename_axis(items.name).reset_index(), items.name)


def _index_table(items: Nodes, table: ItemTable, key: str | None) -> pd.DataFrame:
    """Index by `key`, or else by the column named after the side, a custom index, or the first column."""
    if isinstance(table, str | os.PathLike):
        table = io.read_node_table(items, table)
    frame = convert_to_frame(table, "table")
    if key is None:
        names = [name for name in frame.columns if str(name).casefold() in (items.name.casefold(), "item")]
        has_default_index = frame.index.name is None and frame.index.dtype.kind == "i"
        key = next(iter(names or (frame.columns if has_default_index else ())), None)
    elif key not in frame.columns:
        raise InputError(f"key={key!r} is not a column of the table.{suggest_matches(key, frame.columns)}")
    frame = frame if key is None else frame.dropna(subset=key).set_index(key)
    if frame.empty:
        raise InputError("The table of items needs a column of ids, at least one attribute, and a row.")
    return frame.set_axis(to_id_index(frame.index))


def _get_catalog_mask(items: Nodes) -> Bools:
    if items.attributes is None or CATALOG_ATTRIBUTE not in items.attributes:
        return np.zeros(len(items), np.bool_)
    return np.asarray(items.attributes[CATALOG_ATTRIBUTE].isin([True]), np.bool_)


def find_proxies(g: Bipartite) -> Csr | None:
    """Return an item-by-item matrix of each cold item's proxies and their weights; None if there are none.

    The weights give the similarity-weighted mean of `similarity * score`, so a poor match scores low.
    """
    is_cold = _get_catalog_mask(g.right)
    if g.right.attributes is None or not is_cold.any():
        return None
    degrees = np.bincount(g.biadjacency.indices, minlength=len(is_cold))
    is_cold = is_cold & (degrees == 0)
    vectors = _build_tfidf_vectors(g.right.attributes.drop(columns=CATALOG_ATTRIBUTE))
    rows = vectors.get_entry_rows()
    # Among equally similar items, such as a whole category, the popular ones have the most evidence.
    targets = vectors.with_weights(vectors.values * (1 - 1e-6 / (1 + degrees[rows])))
    scorer = Scorer(targets.filter_entries(degrees[rows] > 0).transpose())
    queries = vectors.filter_entries(is_cold[rows])
    proxies = sort_columns(scorer.compute_scores(queries, Query(queries, n=_PROXY_COUNT, progress=False)))
    weights = proxies.values**2 / np.repeat(proxies.strength, proxies.lengths)
    return proxies.with_weights(weights) if proxies.nnz else None


def _build_tfidf_vectors(attributes: pd.DataFrame) -> Csr:
    """Return unit vectors over the words of each attribute. A float attribute has its quintile as a word."""
    words = [pd.Series([], dtype="str")]
    for name, column in attributes.reset_index(drop=True).items():
        column = column.dropna()
        column = (column.rank(pct=True) * 4.999).astype(int) if column.dtype.kind == "f" else column
        tokens = column.astype(str).astype(object).str.casefold().str.findall(r"\w+").explode().dropna()
        words.append(f"{name}:" + tokens.astype(str))
    tokens = pd.concat(words)
    codes, vocabulary = pd.factorize(tokens)
    counts = sparse.csr_array(
        (np.ones(len(codes)), (tokens.index.to_numpy(np.int64), codes)), (len(attributes), len(vocabulary))
    )
    return normalize_tfidf(Csr.from_scipy(counts))


def normalize_tfidf(matrix: Csr) -> Csr:
    """Weight each entry by its column's inverse document frequency alone, and scale rows to unit length."""
    frequencies = np.bincount(matrix.indices, minlength=matrix.n_cols)
    matrix = matrix.with_weights(np.log1p(matrix.n_rows / np.maximum(frequencies, 1))[matrix.indices])
    return matrix.with_weights(matrix.values / np.repeat(matrix.norm, matrix.lengths))


class CatalogModel:
    """Wraps a model, so that cold items get scores from their proxies, and count as them in a basket."""

    def __init__(self, model: Model, proxies: Csr) -> None:
        self._model, self._proxies, self._scorer = model, proxies, Scorer(proxies.transpose())
        self._is_cold, self._proxy_owners = proxies.lengths > 0, proxies.get_entry_rows()

    def score_queries(self, query: Query) -> Csr:
        """Like `Model.score_queries`."""
        batch_size = max(_BATCH_ENTRY_COUNT // min(self._proxies.nnz, self._proxies.n_cols), 1)
        if query.histories.n_rows > batch_size:
            starts = range(0, query.histories.n_rows, batch_size)
            blocks = [self.score_queries(query.slice_rows(start, start + batch_size)) for start in starts]
            return stack_rows(blocks, self._proxies.n_cols)
        expanded = self._expand_basket(query)
        scores = self._model.score_queries(expanded)
        if expanded is not query and query.exclude_seen:  # the model omitted the proxies as seen
            proxies = expanded.histories.filter_entries(~is_entry_in(expanded.histories, query.histories))
            if query.candidate_mask is not None:
                proxies = proxies.filter_entries(query.candidate_mask[proxies.indices])
            weights = proxies.values.clip(0, 1) * self._compute_best_scores(expanded)
            scores = concatenate_rows(scores, proxies.with_weights(weights).filter_entries(weights > 0))
        is_needed = slice(None) if query.candidate_mask is None else query.candidate_mask[self._proxy_owners]
        cold_scores = self._scorer.compute_scores(self._score_proxies(expanded, is_needed), query)
        scores = sort_columns(
            concatenate_rows(scores.filter_entries(~self._is_cold[scores.indices]), cold_scores)
        )
        return scores if query.n is None else scores.select_top_k(query.n)

    def get_contributions(self, query: Query, item_index: int) -> Contributions:
        """Like `Model.get_contributions`. For a cold item, the weights are the scores of its proxies."""
        query, entries = self._expand_basket(query), self._proxies.get_row_slice(item_index)
        if not self._is_cold[item_index]:
            return self._model.get_contributions(query, item_index)
        proxies = self._proxies.indices[entries]
        scores = self._score_proxies(query, entries).to_scipy().toarray()[0, proxies]
        return Contributions(False, proxies, scores, self._proxies.values[entries])

    def find_reasons(self, query: Query, rankings: Csr) -> Reasons:
        """Like `Model.find_reasons`."""
        expanded = self._expand_basket(query)
        contributors, model_texts = self._model.find_reasons(expanded, rankings)
        contributors, texts = contributors.copy(), list(model_texts)
        if expanded is not query:  # name the basket's cold item, not its proxy
            for item in query.histories.indices[self._is_cold[query.histories.indices]]:
                proxies = self._proxies.indices[self._proxies.get_row_slice(item)]
                proxies = np.setdiff1d(proxies, query.histories.indices)
                for entry in np.flatnonzero(
                    np.isin(contributors, proxies) | np.isin(rankings.indices, proxies)
                ):
                    contributors[entry], texts[entry] = item, ""
        for entry in np.flatnonzero(self._is_cold[rankings.indices]):
            contributors[entry], texts[entry] = -1, "new, and similar to items that fit the history"
        return Reasons(contributors, texts)

    def _score_proxies(self, query: Query, entries: slice | Bools) -> Csr:
        mask = np.zeros(self._proxies.n_cols, np.bool_)
        mask[self._proxies.indices[entries]] = True
        query = replace(query, n=None, exclude_seen=True, candidate_mask=mask, progress=False)
        # A seen item scores on the scale of repeat purchases, so a seen proxy gets the best unseen score.
        seen = query.histories.filter_entries(mask[query.histories.indices] & (query.histories.values > 0))
        if len(rows := np.flatnonzero(seen.lengths)):
            best_scores = self._compute_best_scores(query.take_rows(rows))
            seen = seen.with_weights(np.repeat(best_scores, seen.lengths[rows]))
        return sort_columns(concatenate_rows(self._model.score_queries(query), seen))

    def _compute_best_scores(self, query: Query) -> Floats:
        """Return each history's highest score of an unseen item, or 1 if it has none."""
        query = replace(query, n=1, exclude_seen=True, candidate_mask=None, progress=False)
        best = self._model.score_queries(query)
        return np.where(best.lengths > 0, best.strength, 1.0)

    def _expand_basket(self, query: Query) -> Query:
        """Return the query with the proxies of its cold items added; only a basket can have cold items."""
        basket = query.histories
        if query.user_indices is not None or not self._is_cold[basket.indices].any():
            return query
        vectors = basket.to_scipy()
        expanded = vectors + vectors @ self._proxies.to_scipy(copy=False)
        expanded.sort_indices()
        return replace(query, histories=Csr.from_scipy(expanded))


def wrap_model(model: Model, proxies: Csr | None) -> Model | CatalogModel:
    """Return `model`, with support for cold items if `proxies` has any."""
    return model if proxies is None else CatalogModel(model, proxies)
