"""Suggest existing ids in the error for an unknown one."""

from collections.abc import Hashable

import numpy as np
lazy import pandas as pd

from twomode.runtime import suggest_matches

_MAX_CANDIDATES = 2_000
_MAX_SUGGESTIONS = 3
_MIN_SUBSTRING_LENGTH = 3


def suggest_ids(text: str, ids: pd.Index, names: pd.Index | None) -> str:
    """Return a sentence, with a leading space, that suggests ids for `text`, or "" if none is similar."""
    return _suggest_by_substring(text.strip(), ids, names) or suggest_matches(
        text, _list_candidates(text, ids)
    )


def _suggest_by_substring(text: str, ids: pd.Index, names: pd.Index | None) -> str:
    if len(text) < _MIN_SUBSTRING_LENGTH or text.isdecimal():
        return ""
    labels = ids.astype(str) if names is None else ids.astype(str) + " " + names
    matches = np.flatnonzero(labels.str.contains(text, case=False, regex=False))
    suggestions = [
        repr(node) + (f" ({names[index]})" if names is not None and names[index] else "")
        for index, node in zip(matches.tolist(), ids[matches[:_MAX_SUGGESTIONS]].tolist(), strict=False)
    ]
    omitted_count = len(matches) - len(suggestions)
    suffix = f", or one of {omitted_count:,} more" if omitted_count else ""
    return f" Did you mean {' or '.join(suggestions)}{suffix}?" if suggestions else ""


def _list_candidates(text: str, ids: pd.Index) -> list[Hashable]:
    """Return the ids to compare with `text`: on a large side, only those near it in sort order."""
    if len(ids) > _MAX_CANDIDATES:
        labels = ids.astype(str)
        start = max(0, int((labels < text).sum()) - _MAX_CANDIDATES // 2)
        ids = ids.take(labels.argsort()[start : start + _MAX_CANDIDATES])
    return list(ids.tolist())
