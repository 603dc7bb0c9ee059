"""Write vectors in word2vec's text format."""

from collections.abc import Hashable

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from twomode import io
from twomode.errors import InputError
from twomode.linalg import Vectors
from twomode.runtime import emit_warning

WORD2VEC_SUFFIXES = (".txt", ".vec", ".w2v", ".emb")
_LINE_BATCH_SIZE = 10_000


def write_word2vec(ids: pd.Index, vectors: Vectors, path: io.PathLike) -> None:
    words = _format_words(ids)
    with io.open_atomically(path) as file:
        file.write(f"{len(words)} {vectors.shape[1]}\n".encode())
        for start in range(0, len(words), _LINE_BATCH_SIZE):
            rows = slice(start, start + _LINE_BATCH_SIZE)
            numbers = (pa.array(column).cast(pa.string()) for column in vectors[rows].T)
            lines = pc.binary_join_element_wise(pa.array(words[rows], pa.string()), *numbers, " ")
            file.write(("\n".join(lines.to_pylist()) + "\n").encode())


def _format_words(ids: pd.Index) -> list[str]:
    """Return the ids with underscores for whitespace, which word2vec text cannot quote."""
    ids_by_word: dict[str, Hashable] = {}
    for node in ids.tolist():
        word = "_".join(str(node).split()) or "_"
        if word in ids_by_word:
            raise InputError(
                f"In word2vec text, the ids {ids_by_word[word]!r} and {node!r} would both be {word!r}. "
                "Write .parquet or .csv instead."
            )
        ids_by_word[word] = node
    for word, node in ids_by_word.items():
        if word != str(node):
            emit_warning(f"Word2vec text cannot hold spaces in ids, so {node!r} is written as {word!r}.")
            break
    return list(ids_by_word)
