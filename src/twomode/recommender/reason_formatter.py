"""Turn the reasons of a ranking into readable text."""

from functools import cached_property

import numpy as np
import pandas as pd

from twomode.display import find_name_column
from twomode.graph import Nodes
from twomode.recommender.query import Reasons
from twomode.sparse import Csr

_FALLBACK_TEXT = "popular"


class ReasonFormatter:
    """Formats reasons with the items' names, or their ids where they have none."""

    def __init__(self, items: Nodes) -> None:
        self._items = items

    def format_reasons(self, rankings: Csr, reasons: Reasons) -> tuple[list[int], list[str]]:
        """Return each entry's contributing item (-1 for none) and text. Entries that score 0 are fallback."""
        contributors, texts = reasons.item_indices.tolist(), list(reasons.texts)
        for entry in np.flatnonzero(rankings.values == 0).tolist():
            contributors[entry], texts[entry] = -1, _FALLBACK_TEXT
        item_texts = self._item_texts
        return contributors, [
            text or item_texts[item] for item, text in zip(contributors, texts, strict=True)
        ]

    @cached_property
    def _item_texts(self) -> list[str]:
        """The text for each contributing item, followed by that for -1."""
        ids, attributes = self._items.ids, self._items.attributes
        labels, column = pd.Series(map(str, ids.tolist()), dtype="str"), find_name_column(ids, attributes)
        if attributes is not None and column is not None:
            names = attributes[column].astype(str).str.strip().reset_index(drop=True)
            labels = names.mask(names == "").fillna(labels)
        return [*("because of " + labels).tolist(), "related to the history"]
