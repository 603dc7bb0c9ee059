"""What the estimators share: their tags, and the conversion of a sample matrix to a graph."""

from numpy.typing import ArrayLike
from scipy import sparse

from twomode.graph import Bipartite
from twomode.runtime import import_extra

import_extra("sklearn", "sklearn")  # before the imports below, for a message that names the extra

from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin  # noqa: E402
from sklearn.utils import Tags  # noqa: E402
from sklearn.utils.validation import check_is_fitted, validate_data  # noqa: E402

type SampleMatrix = ArrayLike | sparse.sparray


class GraphTransformer(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """A transformer of sparse or dense matrices with non-negative entries."""

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = tags.input_tags.positive_only = True
        tags.transformer_tags.preserves_dtype = []
        return tags

    def _build_graph(self, X: SampleMatrix, *, reset: bool) -> Bipartite:
        """Validate `X`, and return it as a graph from samples to features."""
        if not reset:
            check_is_fitted(self)
        matrix = validate_data(self, X, accept_sparse="csr", ensure_non_negative=True, reset=reset)
        return Bipartite.from_matrix(matrix, left="sample", right="feature")
