"""Convert the ids that callers pass to pandas indexes and lists."""

from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Sequence
from contextlib import suppress
from functools import wraps
from typing import Any

import numpy as np
import pyarrow as pa
lazy import pandas as pd

from twomode.errors import InputError
from twomode.interop import combine_chunks

type Ids = pd.Index | pa.Array  # text may stay in an Arrow array, which needs no import of pandas

_CONTEXT_LENGTH = 40  # characters on each side of an invalid one, in the error


def to_string_index(text: pa.Array | pa.ChunkedArray) -> pd.Index:
    """Wrap an Arrow string array in an index, without a copy."""
    dtype = pd.StringDtype("pyarrow", np.nan)
    array = pd.arrays.ArrowStringArray(text, dtype=dtype)  # type: ignore[call-arg]  # not in the stubs
    return pd.Index(array, copy=False)


def to_pandas_index(ids: Ids) -> pd.Index:
    return to_string_index(ids) if isinstance(ids, pa.Array) else ids


def get_text_array(ids: Ids) -> pa.Array | None:
    """Return the ids as an Arrow array if they have a string type, or else None."""
    if isinstance(ids, pa.Array):
        return ids
    return combine_chunks(pa.array(ids.array)) if isinstance(ids.dtype, pd.StringDtype) else None


def explain_surrogate_errors[**Params, Result](
    function: Callable[Params, Result],
) -> Callable[Params, Result]:
    """Decorate `function` to report a lone surrogate as InputError. Checking first would slow every call."""

    @wraps(function)
    def wrapper(*args: Params.args, **kwargs: Params.kwargs) -> Result:
        try:
            return function(*args, **kwargs)
        except UnicodeEncodeError as error:
            if error.encoding != "utf-8":
                raise
            text = error.object[max(error.start - _CONTEXT_LENGTH, 0) : error.start + _CONTEXT_LENGTH]
            raise InputError(
                f"{text!r} is not valid Unicode: it has the lone surrogate {error.object[error.start]!r}, "
                "from a wrong encoding or a truncated character. Correct the source data."
            ) from None

    return wrapper


@explain_surrogate_errors
def to_id_index(ids: Iterable[Any]) -> pd.Index:
    """Convert ids to a flat index in which each keeps its type and value."""
    index: pd.Index
    if isinstance(ids, pd.Index | pd.Series | np.ndarray | range) and not isinstance(ids, pd.MultiIndex):
        index = pd.Index(ids, tupleize_cols=False).rename(None)
    else:
        ids = ids if isinstance(ids, list) else list(ids)
        if ids and isinstance(ids[0], str):
            with suppress(pa.ArrowException):  # some other id is not text
                if (text := pa.array(ids)).type == pa.string() and not text.null_count:
                    return to_string_index(text)
        index = pd.Index(np.fromiter(ids, object, len(ids)), dtype=object, copy=False)
    if isinstance(index, pd.CategoricalIndex):
        index = pd.Index(index.to_numpy(), tupleize_cols=False)
    # Only one kind of value may be narrowed: integers beside floats would be rounded.
    if index.dtype == object and index.inferred_type in ("string", "integer", "floating"):
        return index.infer_objects()
    return index


def normalize_id_text(ids: pd.Index) -> pd.Index:
    """Convert ids to stripped NFC strings. If all end in ".0" (from floats), remove that suffix."""
    text = ids.astype(str).str.strip()
    text = text if text.dropna().str.isascii().all() else text.str.normalize("NFC")
    return text.str.removesuffix(".0") if text.dropna().str.endswith(".0").all() else text


def to_id_list(ids: object) -> list[Hashable]:
    """Convert one id or an iterable of ids to a list. A string is one id."""
    if isinstance(ids, pd.DataFrame):
        raise InputError("Expected ids, got a dataframe. Pass its column of ids.")
    if hasattr(ids, "tolist") and not isinstance(ids, np.ndarray | np.generic):
        ids = ids.tolist()  # the items of a tensor or an Arrow array equal no id
    return [ids] if isinstance(ids, str | bytes) or not isinstance(ids, Iterable) else list(ids)


def disambiguate_labels(labels: Sequence[Any], keys: Sequence[Any]) -> tuple[list[Any], int]:
    """Return unique ids and the number of repeated labels.

    A repeated label becomes "LABEL (KEY)", and None becomes "KEY".
    """
    ids = [str(key) if label is None else label for label, key in zip(labels, keys, strict=True)]
    counts, homonym_count = Counter(ids), 0
    if len(counts) < len(ids):
        for index, label in enumerate(ids):
            if counts[label] > 1:
                while label in counts:
                    label = f"{label} ({keys[index]})"
                ids[index], counts[label] = label, 1
                homonym_count += 1
    return ids, homonym_count
