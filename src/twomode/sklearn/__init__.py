"""Estimators for scikit-learn. A sample is a row of a matrix, and its nonzero features are its neighbors."""

lazy from twomode.sklearn.bipartite_embedder import BipartiteEmbedder
lazy from twomode.sklearn.neighbors_transformer import NeighborsTransformer

__all__ = ["BipartiteEmbedder", "NeighborsTransformer"]
