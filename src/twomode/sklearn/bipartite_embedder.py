"""`tm.embed` as a scikit-learn transformer."""

from typing import Self

from twomode.embedding import embed
from twomode.linalg import Vectors
from twomode.sklearn.base import GraphTransformer, SampleMatrix


class BipartiteEmbedder(GraphTransformer):
    """Embed the rows of a non-negative matrix, such as users by items or documents by words.

    `transform` embeds each row from its own entries, so training and test rows are treated alike.

    Parameters
    ----------
    dim
        The number of dimensions, 64 by default, and never more than the number of embedded nodes.
    method, seed, threads
        As in `tm.embed`.

    Attributes
    ----------
    embedding_ : Embedding
        The embedding of the training rows. Its `other` side holds the columns.

    Examples
    --------
    >>> import twomode as tm
    >>> BipartiteEmbedder(dim=4).fit_transform(tm.datasets.shoppers().to_scipy()).shape
    (10, 4)
    """

    def __init__(
        self, dim: int | None = None, *, method: str = "pmi", seed: int = 0, threads: int | None = None
    ) -> None:
        self.dim, self.method, self.seed, self.threads = dim, method, seed, threads

    def fit(self, X: SampleMatrix, y: object = None) -> Self:
        """Compute the embedding space.

        Parameters
        ----------
        X
            A sparse or dense matrix of samples by features.
        y
            Ignored.

        Returns
        -------
        BipartiteEmbedder
            This estimator.

        Examples
        --------
        >>> BipartiteEmbedder(dim=2).fit([[1, 1, 0], [1, 0, 1], [0, 1, 1]]).embedding_.dim
        2
        """
        graph = self._build_graph(X, reset=True)
        self.embedding_ = embed(
            graph, "sample", self.method, dim=self.dim, seed=self.seed, threads=self.threads
        )
        self._n_features_out = self.embedding_.dim
        return self

    def transform(self, X: SampleMatrix) -> Vectors:
        """Embed rows in the fitted space.

        Parameters
        ----------
        X
            A matrix with the same columns as the training matrix.

        Returns
        -------
        numpy.ndarray
            One float32 row of length 1 for each sample, or zeros if it has no informative feature.

        Examples
        --------
        >>> embedder = BipartiteEmbedder(dim=2).fit([[1, 1, 0], [1, 0, 1], [0, 1, 1]])
        >>> embedder.transform([[2, 1, 0]]).shape
        (1, 2)
        """
        graph = self._build_graph(X, reset=False)
        return self.embedding_.embed_nodes(graph, threads=self.threads).vectors
