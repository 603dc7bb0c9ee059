"""The JSON record in which twomode stores what a graph format has no field for."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, field

from twomode.graph import Bipartite
from twomode.io.options import SIDES

AXIS_NAMES = ("row", "column")  # the prefixes of the comments that list ids in Matrix Market
_METADATA_PREFIX = "twomode "


@dataclass(frozen=True)
class Metadata:
    """What a format has no field for. It is stored as one line of JSON in a comment or a description."""

    sides: Sequence[str] = SIDES
    integer_ids: Sequence[bool] = (False, False)
    prefixed_ids: bool = False  # whether each id starts with "SIDE:", because the sides share ids
    renamed: dict[str, str | None] = field(default_factory=dict)  # attribute in the file: original, or None
    is_one_mode: bool = False  # whether the file holds a projection

    @classmethod
    def from_graph(cls, graph: Bipartite) -> Metadata:
        return cls(graph.sides, [nodes.ids.dtype.kind == "i" for nodes in (graph.left, graph.right)])

    @classmethod
    def parse(cls, text: object) -> Metadata | None:
        """Return the metadata in `text`, or None if `text` is another comment."""
        if not isinstance(text, str) or not text.startswith(_METADATA_PREFIX):
            return None
        try:
            match json.loads(text.removeprefix(_METADATA_PREFIX)):
                case {
                    "sides": [str(), str()] as sides,
                    "integer_ids": [bool(), bool()] as integer_ids,
                    "prefixed_ids": bool(prefixed_ids),
                    "renamed": dict(renamed),
                    "is_one_mode": bool(is_one_mode),
                }:
                    return cls(sides, integer_ids, prefixed_ids, renamed, is_one_mode)
        except ValueError:
            pass
        return None

    def format(self) -> str:
        return _METADATA_PREFIX + json.dumps(vars(self))
