"""`Backbone`: a projection of significant edges, with a description of its test."""

import html
import textwrap
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
lazy import networkx as nx

from twomode.backbones.criterion import Criterion
from twomode.display import escape_control_characters
from twomode.projection import Projection
lazy from twomode.io import NETWORK_SUFFIXES, PathLike

MODELS = {
    "sdsm": "the stochastic degree sequence model (SDSM: the bipartite configuration model, with exact "
    "Poisson-binomial tails)",
    "fdsm": "the fixed degree sequence model (FDSM: {trials:,} graphs from curveball trades, seed {seed})",
    "hypergeometric": "the hypergeometric model",
    "disparity": "the disparity filter on the measure {measure}",
}
_CORRECTIONS = {
    "fdr": "the Benjamini-Hochberg correction of the false discovery rate",
    "holm": "the Holm correction",
    "bonferroni": "the Bonferroni correction",
}


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Backbone(Projection):
    """The significant edges of a projection, as `tm.backbone` returns them.

    Its tables add `p_value`, `q_value` and, if signed, `sign`. In the network exports of a signed backbone
    (GraphML, GEXF, NetworkX, igraph), a negative edge has `weight` 0, so that layouts and communities follow
    the positive edges. `value` holds each edge's measure.

    Attributes
    ----------
    model : str
        The name of the null model.
    n_edges_before : int
        The number of edges of the whole projection.
    n_tests : int
        The size of the family of tests that the correction is for.
    smallest_p : float
        The smallest p-value of all pairs, significant or not.
    trials : int or None
        For "fdsm", the number of randomized graphs.
    seed : int or None
        For "fdsm", the random seed.

    Examples
    --------
    >>> import twomode as tm
    >>> b = tm.backbone(tm.datasets.shoppers(), onto="customer", model="hypergeometric", correction="none")
    >>> b.n_edges_before, b.n_tests, b.alpha
    (45, 45, 0.05)
    """

    model: str
    criterion: Criterion
    n_edges_before: int
    n_tests: int
    smallest_p: float
    source: str  # a description of the input graph
    trials: int | None = None
    seed: int | None = None

    @property
    def alpha(self) -> float:
        """The significance level."""
        return self.criterion.alpha

    @property
    def correction(self) -> str:
        """The multiple-testing correction."""
        return self.criterion.correction

    @property
    def signed(self) -> bool:
        """Whether both tails were tested."""
        return self.criterion.signed

    def to_networkx(self, multigraph: bool | None = None) -> nx.Graph:  # type: ignore[type-arg]
        """Convert to a NetworkX graph. A negative edge has `weight` 0, and its measure in `value`.

        Parameters
        ----------
        multigraph : bool, optional
            As for `Projection.to_networkx`.

        Returns
        -------
        networkx.Graph
            The backbone, with p-values and q-values as edge attributes.

        Examples
        --------
        >>> import twomode as tm
        >>> edges = [(u, z) for u in range(12) for z in range(40) if u // 6 == z // 20]
        >>> b = tm.backbone(tm.Bipartite.from_edges(edges), onto="left")
        >>> b.to_networkx().number_of_edges()
        30
        """
        return Projection.to_networkx(self._zero_negative_edges(), multigraph)

    def to_igraph(self) -> Any:
        """Convert to an igraph graph. A negative edge has `weight` 0, and its measure in `value`.

        Returns
        -------
        igraph.Graph
            The backbone, with p-values and q-values as edge attributes.

        Examples
        --------
        >>> import twomode as tm
        >>> edges = [(u, z) for u in range(12) for z in range(40) if u // 6 == z // 20]
        >>> b = tm.backbone(tm.Bipartite.from_edges(edges), onto="left")
        >>> b.to_igraph().ecount()
        30
        """
        return Projection.to_igraph(self._zero_negative_edges())

    def write(self, path: PathLike) -> None:
        """Write the edges to a file. In .graphml and .gexf, a negative edge has `weight` 0.

        Parameters
        ----------
        path : str or path
            The output file. Its extension selects the format, as for `Projection.write`.

        Examples
        --------
        >>> import twomode as tm
        >>> edges = [(u, z) for u in range(12) for z in range(40) if u // 6 == z // 20]
        >>> b = tm.backbone(tm.Bipartite.from_edges(edges), onto="left")
        >>> import tempfile
        >>> with tempfile.TemporaryDirectory() as directory:
        ...     b.write(f"{directory}/backbone.csv")
        """
        is_network = str(path).lower().endswith(NETWORK_SUFFIXES)
        Projection.write(self._zero_negative_edges() if is_network else self, path)

    def _zero_negative_edges(self) -> Backbone:
        """Other programs read `weight` as attraction, and igraph's Louvain rejects negative weights."""
        if not self.signed:
            return self
        weights = np.where(np.equal(self.columns["sign"], -1), 0.0, self.matrix.values)
        return replace(
            self,
            matrix=self.matrix.with_weights(weights),
            columns={**self.columns, "value": self.matrix.values},
        )

    def describe(self) -> str:
        """Describe the backbone for the methods section of a paper.

        Returns
        -------
        str
            A paragraph with the model, alpha, correction, and edge counts before and after.

        Examples
        --------
        >>> import twomode as tm
        >>> edges = [(u, z) for u in range(12) for z in range(40) if u // 6 == z // 20]
        >>> b = tm.backbone(tm.Bipartite.from_edges(edges), onto="left")
        >>> b.describe().startswith("We projected a bipartite network")
        True
        """
        model = MODELS[self.model].format(trials=self.trials, seed=self.seed, measure=self.measure)
        sentences = [
            f"We projected {self.source} onto {self.nodes.name}, and extracted the backbone with {model}.",
            f"Edges were kept if significant at alpha = {self.alpha:g} "
            f"({'two' if self.signed else 'one'}-tailed), {self._describe_correction()}.",
            self._describe_outcome(),
        ]
        return " ".join(sentences if self.n_edges else [*sentences, self.why_empty()])

    def why_empty(self) -> str:
        """Explain why no edge is significant.

        Returns
        -------
        str
            The cause and a suggestion, or an empty string if the backbone has edges.

        Examples
        --------
        >>> import twomode as tm
        >>> edges = [(u, z) for u in range(12) for z in range(40) if u // 6 == z // 20]
        >>> b = tm.backbone(tm.Bipartite.from_edges(edges), onto="left")
        >>> b.why_empty()
        ''
        """
        if self.n_edges:
            return ""
        if not self.n_edges_before:
            return f"No two nodes of {self.nodes.name} share a neighbor, so there was no edge to keep."
        prefix = f"The smallest p-value is {self.smallest_p:.3g}"
        if self.smallest_p > self.alpha:
            return (
                f"{prefix}, which is above alpha even without a correction: the model explains every pair. "
                "Small graphs seldom hold enough evidence."
            )
        return (
            f"{prefix}, but after the correction a pair needs "
            f"{self.criterion.compute_threshold(1, self.n_tests):.3g} "
            "to pass alone. A higher alpha or the correction 'none' keeps edges, with more false positives."
        )

    @property
    def summary(self) -> str:
        return f"{super().summary}, {self.model} at alpha {self.alpha:g}, correction {self.correction}"

    def __str__(self) -> str:
        return f"{super().__str__()}\n\n{textwrap.fill(escape_control_characters(self.describe()), 80)}"

    def _repr_html_(self) -> str:
        return f"{super()._repr_html_()}<p>{html.escape(self.describe())}</p>"

    def _describe_correction(self) -> str:
        if self.correction == "none":
            return "with no correction for multiple tests"
        pairs = f"{self.n_tests:,} {'ordered ' if self.directed else ''}pairs"
        family = f"all {pairs}" if self.criterion.family == "all" else f"the {pairs} that share a neighbor"
        return f"with {_CORRECTIONS[self.correction]} over {family}"

    def _describe_outcome(self) -> str:
        total_count = self.n_edges_before
        negative_count = int(np.equal(self.columns["sign"], -1).sum()) if self.signed else 0
        positive_count = self.n_edges - negative_count
        percentage = (
            "over 99.9%"
            if 0 < positive_count < total_count / 1000
            else f"{1 - positive_count / max(total_count, 1):.1%}"
        )
        removed = f" ({percentage} removed)" if total_count else ""
        verb = "was" if positive_count == 1 else "were"
        text = f"Of the projection's {total_count:,} edges, {positive_count:,} {verb} kept"
        if not self.signed:
            return f"{text}{removed}."
        phrase = "edge links a pair" if negative_count == 1 else "edges link pairs"
        negative = f"{negative_count:,} negative {phrase}"
        return f"{text} as positive{removed}, and {negative} with significantly few shared neighbors."
