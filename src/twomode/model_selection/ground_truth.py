"""The items that each test user should be recommended, matched to the training graph by id."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import pandas as pd

from twomode.errors import InputError
from twomode.graph import Bipartite, Nodes, get_side
from twomode.runtime import Ints, emit_warning, format_option
from twomode.sparse import Csr, is_entry_in, lengths_to_indptr


class GroundTruth(NamedTuple):
    """The relevant items of each test user."""

    user_indices: Ints  # indices in the training graph; -1 for a new user, who has no history
    relevant_items: Csr  # each user's test items that occur in training, as indices of the training graph
    relevant_counts: Ints  # each user's number of test items, in training or not
    test: Bipartite  # the test edges that count, which may include new items
    test_rows: Ints  # each user's index in `test`

    def take(self, rows: Ints) -> GroundTruth:
        return GroundTruth(
            self.user_indices[rows],
            self.relevant_items.take(rows),
            self.relevant_counts[rows],
            self.test,
            self.test_rows[rows],
        )


def build_ground_truth(
    train: Bipartite,
    test: Bipartite,
    exclude_seen: bool = True,
    warn: Callable[[str], None] = emit_warning,
    find_indices: Callable[[Nodes, pd.Index], Ints] = Nodes.find_indices,
) -> GroundTruth:
    """Match the ids of `test` to those of `train`, and pass a message about each mismatch to `warn`."""
    get_side(test, "left")
    if test.sides == train.sides[::-1]:
        test = test.swap_sides()
    if not test.biadjacency.nnz:
        raise InputError("The test set has no edges. Hold out more, or use users with two or more items.")
    user_indices, item_indices = (
        _match_nodes(train.left, test.left, find_indices),
        _match_nodes(train.right, test.right, find_indices),
    )
    edges = test.biadjacency.filter_entries(test.biadjacency.values > 0).with_weights(None)
    if not edges.nnz:
        raise InputError("No test edge weighs more than 0, so there is nothing to find. Check the weights.")
    if nonpositive_count := test.biadjacency.nnz - edges.nnz:
        warn(f"{nonpositive_count:,} test edges weigh 0 or less, like returns or dislikes, and are left out.")
    histories = get_histories(train, user_indices)
    is_known_item = item_indices[edges.indices] >= 0
    known_edges = edges.filter_entries(is_known_item)
    relevant_items = Csr(
        known_edges.indptr, item_indices[known_edges.indices].astype(np.int32), None, len(train.right)
    )
    is_repeat = np.zeros(edges.nnz, np.bool_)
    is_repeat[is_known_item] = is_entry_in(relevant_items, histories)
    if not exclude_seen:
        _check_test_rows_unseen(train, test, user_indices, item_indices, bool(is_repeat.all()), warn)
        is_repeat[:] = False
    if is_repeat.all():
        raise InputError(
            "Every test edge is also a training edge. Fit on one part of tm.split(g) and test on the other, "
            f"or score repeat purchases with {format_option('exclude_seen', False)}."
        )
    if is_repeat.any():
        warn(
            f"{is_repeat.sum():,} of {edges.nnz:,} test edges are also training edges, and are left out. "
            f"To score repeat purchases, use {format_option('exclude_seen', False)}."
        )
        edges = edges.filter_entries(~is_repeat)
        relevant_items = relevant_items.filter_entries(~is_repeat[is_known_item])
    return GroundTruth(
        np.where(histories.lengths > 0, user_indices, -1),
        relevant_items,
        edges.lengths,
        Bipartite(test.left, test.right, edges),
        np.arange(edges.n_rows),
    ).take(np.flatnonzero(edges.lengths))


def _check_test_rows_unseen(
    train: Bipartite,
    test: Bipartite,
    user_indices: Ints,
    item_indices: Ints,
    has_only_repeats: bool,
    warn: Callable[[str], None],
) -> None:
    """Report test rows that training also has. Only their times distinguish them from repeat purchases."""
    advice = "Test on rows that the model was not fitted on or updated with."
    if not (train.events and test.events):
        if has_only_repeats:
            warn(f"Every test edge is also a training edge, so the metrics may be inflated. {advice}")
        return
    old, new = train.events, test.events
    overlap = old.times >= new.times.min()
    if not overlap.any():
        return
    is_seen = pd.MultiIndex.from_arrays(
        [user_indices[new.left_indices], item_indices[new.right_indices], new.times]
    ).isin(
        pd.MultiIndex.from_arrays([old.left_indices[overlap], old.right_indices[overlap], old.times[overlap]])
    )
    message = (
        f"{is_seen.sum():,} of {len(new):,} test rows are also training rows, with the same ids and time"
    )
    # A few matches can be coincidences, where the times are days and the split falls within one.
    if is_seen.mean() > 0.5:
        raise InputError(f"{message}. {advice}")
    if is_seen.any():
        warn(f"{message}, so the metrics may be inflated. {advice}")


def _match_nodes(train: Nodes, test: Nodes, find_indices: Callable[[Nodes, pd.Index], Ints]) -> Ints:
    if test is train:  # as after `split`
        return np.arange(len(train))
    indices = find_indices(train, test.ids)
    if (indices < 0).all() and (not len(train) or train.ids.inferred_type != test.ids.inferred_type):
        raise InputError(
            f"No test {test.name} is in training: the test ids start with {test.ids[:3].tolist()}, and the "
            f"training ids with {train.ids[:3].tolist()}. Read both with the same columns and types."
        )
    return indices


def get_histories(train: Bipartite, user_indices: Ints) -> Csr:
    """Return the users' rows of the biadjacency matrix; index -1 gives an empty row."""
    rows = train.biadjacency.take(user_indices[user_indices >= 0])
    lengths = np.zeros(len(user_indices), np.int64)
    lengths[user_indices >= 0] = rows.lengths
    return Csr(lengths_to_indptr(lengths), rows.indices, rows.weights, rows.n_cols)
