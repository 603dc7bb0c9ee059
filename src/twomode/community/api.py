"""`detect_communities`: validate the arguments, and choose between Leiden and balanced clustering."""

from twomode.community.balanced import DEFAULT_RESTART_COUNT, find_balanced_labels
from twomode.community.modularity import ModularityProblem
from twomode.community.result import Communities
from twomode.errors import InputError
from twomode.graph import Bipartite
from twomode.projection import Projection
from twomode.runtime import check_count, check_memory, check_number, format_option, progress_bar

_BYTES_PER_EDGE = 100  # both directions of an edge, in the input and in two aggregated levels


def detect_communities(
    g: Bipartite | Projection,
    resolution: float = 1.0,
    n_communities: int | None = None,
    seed: int = 0,
    *,
    restarts: int | None = None,
    threads: int | None = None,
    progress: bool | None = None,
) -> Communities:
    """Divide the nodes into groups that have more weight inside them than their degrees predict.

    The Leiden algorithm maximizes Barber's modularity on a graph, so that each community has nodes of both
    sides. It maximizes ordinary modularity on a projection or backbone, and signed modularity if there are
    negative edges. Each community is connected, unless you give `n_communities`.

    Parameters
    ----------
    g : Bipartite, Projection or Backbone
        A graph's edges of weight 0 or less are ignored. The two directions of a directed projection are
        summed. The edges of a signed backbone count as 1 and -1.
    resolution : float
        A higher value gives more and smaller communities.
    n_communities : int, optional
        Return exactly this many groups, by clustering the spectral embedding. On each side, a group has from
        half to one and a half times the mean number of nodes. These groups need not be connected.
    seed : int
        The random seed. The result does not depend on the number of threads.
    restarts : int, optional
        The number of runs, of which the best is kept. By default, up to 2,000 on a small graph, and 1 on a
        large one.
    threads : int, optional
        The number of threads that run restarts.
    progress : bool, optional
        Whether to show a progress bar.

    Returns
    -------
    Communities
        The groups, numbered from 0 by descending size. A node without edges has the label -1.

    Raises
    ------
    InputError
        If `g` has no edges, or both `resolution` and `n_communities` are given.

    References
    ----------
    Traag, Waltman and van Eck (2019). From Louvain to Leiden. Scientific Reports 9, 5233.
    Barber (2007). Modularity and community detection in bipartite networks. Physical Review E 76, 066102.
    Gómez, Jensen and Arenas (2009). Analysis of community structure in networks of correlated data.
    Physical Review E 80, 016114.

    Examples
    --------
    >>> import twomode as tm
    >>> c = tm.detect_communities(tm.Bipartite.from_edges([(1, "tea"), (2, "tea"), (3, "jam"), (4, "jam")]))
    >>> c.get_labels("left").tolist(), c.modularity
    ([0, 0, 1, 1], 0.5)
    """
    if not isinstance(g, Bipartite | Projection):
        raise InputError(
            f"g must be a Bipartite, a Projection or a Backbone, not {type(g).__name__}. "
            "tm.read builds a graph from a file or a table."
        )
    check_number("resolution", resolution, required=True)
    check_count("n_communities", n_communities)
    check_count("seed", seed, 0, required=True)
    check_count("restarts", restarts)
    check_count("threads", threads)
    if resolution <= 0:
        raise InputError(f"{format_option('resolution')} must be positive, not {resolution!r}.")
    if n_communities is not None and resolution != 1:
        raise InputError(
            f"{format_option('resolution', resolution)} and {format_option('n_communities', n_communities)} "
            "both determine the number of communities. Give only one of them."
        )
    subject = f"Detecting communities in {g.n_edges:,} edges"
    check_memory(_BYTES_PER_EDGE * g.n_edges, subject, "Filter the edges first.")
    problem = ModularityProblem.from_network(g)
    if not problem.adjacency.nnz or problem.adjacency.values.max() <= 0:
        raise InputError("The network has no edges of positive weight, so it has no communities.")

    restarts = restarts or (DEFAULT_RESTART_COUNT if n_communities else problem.choose_restart_count())
    with progress_bar("Detecting communities", restarts, progress) as advance:
        if n_communities is None:
            labels = problem.find_labels(resolution, restarts, seed, threads, advance)
        else:
            labels = find_balanced_labels(
                g, problem, n_communities, restart_count=restarts, seed=seed, threads=threads, advance=advance
            )
    return Communities(g, labels, problem.compute_modularity(labels, resolution), float(resolution))
