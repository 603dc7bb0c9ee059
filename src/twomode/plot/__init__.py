"""Plots of graphs, projections and embeddings. Each plot function takes `ax=` and returns Matplotlib Axes."""

lazy from twomode.plot.bipartite_plot import bipartite
lazy from twomode.plot.embedding_plot import embedding
lazy from twomode.plot.heatmap_plot import heatmap
lazy from twomode.plot.network_plot import network
lazy from twomode.plot.saving import SUFFIXES, save

__all__ = ["SUFFIXES", "bipartite", "embedding", "heatmap", "network", "save"]
