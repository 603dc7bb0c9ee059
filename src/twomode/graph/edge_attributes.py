"""Choose the edge attribute of a NetworkX or igraph graph that holds the weights."""

from collections.abc import Hashable, Mapping
from itertools import chain
from typing import Any, Literal

lazy import pandas as pd

from twomode.errors import InputError
from twomode.interop import NetworkxGraph
from twomode.runtime import suggest_matches

type WeightAttribute = str | Literal[False] | None


def resolve_weight_attribute(
    weight: WeightAttribute, samples: Mapping[Hashable, object]
) -> tuple[str | None, tuple[str, ...]]:
    """Return the attribute to read, and the unused numeric attributes if there is none.

    `samples` holds one value of each edge attribute. The default name, "weight", matches in any case.
    """
    if weight is None or weight is False:
        return None, ()
    if weight in samples:
        return weight, ()
    if weight != "weight":
        raise InputError(
            f"weight={weight!r} is not an edge attribute.{suggest_matches(weight, samples)} "
            f"Edge attributes: {list(samples)}."
        )
    for name in samples:
        if isinstance(name, str) and name.casefold() == weight:
            return name, ()
    numeric = (
        name
        for name, value in samples.items()
        if pd.api.types.is_integer(value) or pd.api.types.is_float(value)
    )
    return None, tuple(map(str, numeric))


def sample_networkx_attributes(graph: NetworkxGraph, weight: WeightAttribute) -> dict[Hashable, object]:
    """Collect one value of each edge attribute, stopping early once `weight` is among them."""
    if not weight or not any(neighbors for _, neighbors in graph.adjacency()):
        return {weight: None}  # nothing to choose from, so any name is valid
    records = chain.from_iterable(neighbors.values() for _, neighbors in graph.adjacency())
    if graph.is_multigraph():
        records = chain.from_iterable(parallel.values() for parallel in records)
    samples: dict[Hashable, object] = {}
    for record in filter(None, records):
        samples.update(record)
        if weight in samples:
            break
    return samples


def sample_igraph_attributes(graph: Any) -> dict[Hashable, object]:
    """Collect the first value that is present of each edge attribute."""
    return {
        name: next((value for value in graph.es[name] if value is not None), None)
        for name in graph.es.attributes()
    }
