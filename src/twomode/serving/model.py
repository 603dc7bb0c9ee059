"""Answer requests from one loaded model, and convert ids between text and their own types."""

import unicodedata
from collections.abc import Hashable, Iterable, Mapping
from contextlib import nullcontext

from twomode.errors import InputError, UnknownIdError
from twomode.graph import Nodes, normalize_id_text
from twomode.recommender import Recommender, parse_max_per, parse_where
from twomode.runtime import config_context, get_config
from twomode.serving.schemas import Id, ListRequest, QueryOptions, SimilarityBody, SimilarityQuery

_UNKNOWN_USER = object()


class IdParser:
    """Finds ids of any type by their text in constant time. `Nodes.resolve_text` scans after a miss."""

    def __init__(self, nodes: Nodes) -> None:
        ids = nodes.ids.tolist()
        self._ids: dict[str, Hashable] = dict(zip(normalize_id_text(nodes.ids).tolist(), ids, strict=True))
        # An exact match takes precedence, and the string "7" over the integer 7.
        self._ids.update((str(node), node) for node in ids)
        self._ids.update((node, node) for node in ids if isinstance(node, str))

    def find_id(self, value: Id) -> Hashable | None:
        node = self._ids.get(text := str(value))
        return self._ids.get(unicodedata.normalize("NFC", text.strip())) if node is None else node


class ServedModel:
    """A recommender whose kernels and lookup tables are loaded. It is thread-safe."""

    def __init__(self, recommender: Recommender) -> None:
        self.recommender = recommender
        self._users, self._items = IdParser(recommender.graph.left), IdParser(recommender.graph.right)
        _warm_up(recommender)

    def answer_request(self, request: ListRequest) -> dict[str, object]:
        """Return an `ItemList`. Unknown ids never reach the library, which would warn or suggest others."""
        unknown_items: list[Id] = []

        def find_items(values: Iterable[Id]) -> list[tuple[Id, Hashable]]:
            pairs = [(value, self._items.find_id(value)) for value in values]
            unknown_items.extend(value for value, item in pairs if item is None)
            return [pair for pair in pairs if pair[1] is not None]

        def list_items(values: list[Id] | list[str] | None) -> list[Hashable] | None:
            return None if values is None else [item for _, item in find_items(values)]

        user = similar_to = None
        basket: list[Hashable] | dict[Hashable, float] | None = None
        if isinstance(request, SimilarityQuery | SimilarityBody):
            exclude_seen, similar_to = True, self._items.find_id(request.item)
            if similar_to is None:
                _check_fallback(request, "item", request.item)
                basket = list_items([request.item])
        elif (request.user is None) == (request.items is None):
            raise InputError("Give exactly one of user and items.")
        else:
            exclude_seen = request.exclude_seen
            if isinstance(request.items, dict):
                basket = {item: request.items[str(value)] for value, item in find_items(request.items)}
            else:
                basket = list_items(request.items)
            if request.user is not None and (user := self._users.find_id(request.user)) is None:
                _check_fallback(request, "user", request.user)
                user = _UNKNOWN_USER
        where: Mapping[str, object] | None
        if isinstance(request, QueryOptions):
            where, max_per = parse_where(request.where or ()), parse_max_per(request.max_per or ())
        else:
            where, max_per = request.where, request.max_per
        entries = self.recommender.recommend_list(
            user,
            items=basket,
            similar_to=similar_to,
            n=request.n,
            exclude_seen=exclude_seen,
            candidates=list_items(request.candidates),
            exclude=list_items(request.exclude),
            where=where,
            max_per=max_per,
            fallback=request.fallback,
            reasons=request.reasons,
        )
        for entry in entries:
            entry["item"] = _format_id(entry["item"])
            if entry.get("because") is not None:
                entry["because"] = _format_id(entry["because"])
        if unknown_items:
            return {"items": entries, "unknown_items": list(dict.fromkeys(unknown_items))}
        return {"items": entries}


def _check_fallback(request: ListRequest, parameter: str, value: Id) -> None:
    if not request.fallback:
        raise UnknownIdError(f"There is no {parameter} {value!r}. With fallback=true, it gets popular items.")


def _format_id(node: Hashable) -> Hashable:
    """Return a string or a number unchanged, and any other id as the text that `IdParser` accepts."""
    return node if type(node) in (str, int, float) else str(node)


def _warm_up(recommender: Recommender) -> None:
    """Make each kind of request with Numba required, which compiles only the kernels that the model uses."""
    g = recommender.graph
    if not g.biadjacency.nnz:
        return
    items, lengths = g.right.ids[:1].tolist(), g.biadjacency.lengths
    users = g.left.ids[[int(lengths.argmin()), int(lengths.argmax())]].tolist()
    for nodes in (g.left, g.right):
        nodes.find_indices([_UNKNOWN_USER])  # a miss builds the hash table
    recommender.recommend_list(similar_to=items[0])  # may fit a model, whose kernels no request needs
    with config_context(backend="numba") if get_config().backend == "auto" else nullcontext():
        for user in (*users, _UNKNOWN_USER):
            recommender.recommend_list(user, fallback=True, reasons=True)
            recommender.recommend_list(user, fallback=True, exclude_seen=False, exclude=items)
        recommender.recommend_list(items=items, fallback=True, reasons=True)
        recommender.recommend_list(similar_to=items[0], fallback=True, reasons=True)
