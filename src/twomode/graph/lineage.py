"""How a graph was read and transformed, which `add_edges` repeats for new rows."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
lazy import pandas as pd

from twomode.graph.events import Events
from twomode.graph.nodes import Nodes
from twomode.runtime import choose_wording
from twomode.sparse import Csr

# These keep or drop each row by itself, so the rows that they drop are never needed again.
ROW_FILTERS = ("select_nodes", "select_window")
# These change neither a weight nor an id.
SUBGRAPH_STEPS = (*ROW_FILTERS, "filter", "with_attributes", "add_isolated_nodes")
STEP_NAMES = (*SUBGRAPH_STEPS, "merge_nodes", "swap_sides", "reweight", "decay_weights")


@dataclass(frozen=True, eq=False)
class Step:
    """One call of a transformation, in a form that a model file can store."""

    name: str  # one of `STEP_NAMES`
    arguments: Mapping[str, Any] = field(default_factory=dict)  # JSON-serializable
    table: Nodes | None = None  # the argument that holds ids: a selection, a mapping or attributes

    def erase_ids(self, ids: pd.Index) -> Step:
        """Return this step without the rows of `table` that have these ids."""
        if self.table is None or ids.empty:
            return self
        keep_mask = Nodes(self.table.name, ids.unique()).match_indices(self.table.ids) < 0
        return replace(self, table=self.table.take(np.flatnonzero(keep_mask)))


@dataclass(frozen=True, eq=False)
class Origin:
    """How a graph's rows were read."""

    read_options: Mapping[str, Any] = field(default_factory=dict)  # JSON-serializable keywords of `tm.read`
    suffix: str | None = None  # the extension of the first file; empty for a dataframe
    row_filters: tuple[Step, ...] = ()  # the selections and windows that were applied to the rows
    batch_digests: tuple[str, ...] = ()  # of the batches added so far
    untimed_rows: Events | None = None  # for duplicates="mean", which the merged weights cannot continue
    lost_step: str | None = None  # a step that was applied, but whose input was split or not stored
    is_recorded: bool = True  # False for a model file of version 1, which has no options and no steps


@dataclass(frozen=True, eq=False)
class Derivation[Graph]:
    """Applying `steps` to `base` gives the graph whose biadjacency matrix is `result`."""

    base: Graph
    steps: tuple[Step, ...]
    result: Csr


def describe_lost_step(name: str) -> str:
    """Explain why rows cannot be added to a graph whose `Origin.lost_step` is `name`."""
    if name not in ROW_FILTERS:
        return (
            f"This graph was split after {name}, so new rows cannot be transformed in the same way. "
            f"Call {name} after the split, or after add_edges."
        )
    flags = "--since or --until" if name == "select_window" else "--select-nodes or --drop-nodes"
    option = choose_wording(name, flags)
    return (
        f"New rows cannot be added to the saved model: a step before {option} reads the rows that it "
        f"removes, and those are never saved. To allow updates, fit again with {option} as the first step."
    )
