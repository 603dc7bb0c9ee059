"""Vectors in which similar nodes lie close together, and the random walks behind some of them."""

from twomode.embedding.api import embed
from twomode.embedding.random_walks import Walks, walks
from twomode.embedding.result import SUFFIXES, Embedding, get_embedded_side, match_saved_side
from twomode.embedding.storage import EMBEDDING_FORMAT

__all__ = [
    "EMBEDDING_FORMAT",
    "SUFFIXES",
    "Embedding",
    "Walks",
    "embed",
    "get_embedded_side",
    "match_saved_side",
    "walks",
]
