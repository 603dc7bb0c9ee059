"""Find the attribute column that holds the names of nodes."""

lazy import pandas as pd

_NAME_KEYWORDS = ("name", "title", "label", "description")
_SAMPLE_SIZE = 1_000


def find_name_column(ids: pd.Index, attributes: pd.DataFrame | None) -> str | None:
    """Return the attribute that holds the nodes' names, or None if there is none."""
    if attributes is None:
        return None
    step = max(1, len(ids) // _SAMPLE_SIZE)
    sample, id_sample = attributes.iloc[::step], ids[::step].astype(str)
    candidates: list[str] = [column for column in sample.columns if _is_name_like(sample[column].dropna())]
    keyword_matches = [
        column for column in candidates if any(word in str(column).casefold() for word in _NAME_KEYWORDS)
    ]
    # Without a keyword, a column counts only if the ids are codes: distinct cities do not name customers.
    ids_are_codes = len(id_sample) > 0 and id_sample.str.contains(r"\d").mean() > 0.5
    return next(iter(keyword_matches or (candidates if ids_are_codes else [])), None)


def _is_name_like(values: pd.Series) -> bool:
    """Return whether `values` are mostly distinct and mostly not digits."""
    text = values.astype(str)
    if text.empty or text.nunique() <= 0.8 * len(text):
        return False
    return bool((text.str.count(r"\d") < text.str.len() / 2).mean() > 0.5)
