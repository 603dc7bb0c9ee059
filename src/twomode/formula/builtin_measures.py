"""The built-in measures. A new measure is one entry of `MEASURES`; direction and help are derived from it."""

from collections.abc import Mapping
from types import MappingProxyType
from typing import NamedTuple


class Measure(NamedTuple):
    """The definition of a built-in measure."""

    formula: str
    meaning: str
    defaults: Mapping[str, float] = MappingProxyType({})  # of the formula's parameters
    aliases: tuple[str, ...] = ()
    citation: str = ""
    is_positive_only: bool = False  # it reads weights, but is undefined for negative ones


MEASURES = {
    "binary": Measure("1", "1 for every pair that shares a neighbor"),
    "count": Measure("shared", "how many neighbors they share"),
    "ratio": Measure(
        "shared / n_other",
        "the fraction of the other side that they share",
        aliases=("support",),
        citation="Agrawal et al. (1993)",
    ),
    "newman": Measure(
        "sum(1 / (deg_z - 1))",
        "shared neighbors, of which popular ones count less",
        aliases=("fractional",),
        citation="Newman (2001)",
    ),
    "jaccard": Measure(
        "shared / (deg_u + deg_v - shared)",
        "the fraction of their combined neighbors that they share",
        citation="Jaccard (1901)",
    ),
    "overlap": Measure(
        "shared / min(deg_u, deg_v)",
        "shared neighbors, divided by the smaller degree",
        citation="Simpson (1943)",
    ),
    "cosine": Measure(
        "shared / sqrt(deg_u * deg_v)",
        "shared neighbors, divided by the geometric mean degree",
        aliases=("salton", "ochiai"),
        citation="Ochiai (1957); Salton and McGill (1983)",
    ),
    "dice": Measure(
        "2 * shared / (deg_u + deg_v)", "shared neighbors, divided by the mean degree", citation="Dice (1945)"
    ),
    "proximity": Measure(
        "shared / max(deg_u, deg_v)",
        "shared neighbors, divided by the larger degree",
        citation="Hidalgo et al. (2007)",
    ),
    "confidence": Measure(
        "shared / deg_u", "the fraction of u's neighbors that v also has", citation="Agrawal et al. (1993)"
    ),
    "lift": Measure(
        "shared * n_other / (deg_u * deg_v)",
        "shared neighbors, divided by the number expected by chance",
        aliases=("association_strength",),
        citation="Brin et al. (1997); van Eck and Waltman (2009)",
    ),
    "pmi": Measure(
        "log(shared * n_other / (deg_u * deg_v))", "the logarithm of lift", citation="Church and Hanks (1990)"
    ),
    "adamic_adar": Measure(
        "sum(1 / log(deg_z))",
        "shared neighbors, of which popular ones count slightly less",
        citation="Adamic and Adar (2003)",
    ),
    "resource_allocation": Measure(
        "sum(1 / deg_z)",
        "shared neighbors, each weighted by 1 over its degree",
        citation="Zhou et al. (2009)",
    ),
    "probs": Measure(
        "sum(1 / deg_z) / deg_u",
        "the probability that a two-step walk from u reaches v",
        citation="Zhou et al. (2007)",
    ),
    "heats": Measure(
        "sum(1 / deg_z) / deg_v",
        "the probability that a two-step walk from v reaches u",
        citation="Zhou et al. (2010)",
    ),
    "rp3beta": Measure(
        "sum(deg_z ** -alpha) * deg_u ** -alpha * deg_v ** -beta",
        "a two-step walk that discounts popular targets",
        {"alpha": 1.0, "beta": 0.5},
        citation="Paudel et al. (2016)",
    ),
    "dot": Measure("sum(w_u * w_v)", "the dot product of their weights"),
    "weight_sum": Measure("sum(w_u + w_v)", "the total weight of their edges to shared neighbors"),
    "weight_min": Measure("sum(min(w_u, w_v))", "the weight that they have in common"),
    "weighted_cosine": Measure(
        "sum(w_u * w_v) / (norm_u * norm_v)",
        "the cosine of their weights",
        citation="Salton and McGill (1983)",
    ),
    "weighted_jaccard": Measure(
        "sum(min(w_u, w_v)) / (strength_u + strength_v - sum(min(w_u, w_v)))",
        "their common weight, divided by their combined weight",
        citation="Ruzicka (1958)",
        is_positive_only=True,
    ),
    "weighted_newman": Measure(
        "sum(w_u / (deg_z - 1))", "like newman, multiplied by the weights of u's edges"
    ),
    "affinity": Measure(
        "(shared + 1) * (sum(w_u / deg_z) + 1) / (deg_u * deg_v)",
        "u's weights, discounted for popular neighbors and high degrees",
    ),
}

# The canonical name for every accepted name.
CANONICAL_NAMES = {alias: name for name, measure in MEASURES.items() for alias in (name, *measure.aliases)}
