"""Serve a saved recommender over HTTP. It needs the extra `serve`.

`server` runs the application of `app`, whose requests (`schemas`) pass through `access` and `metrics`.
A `ModelStore` watches the file, and holds the `ServedModel` that answers them.
"""

lazy from twomode.serving.server import serve_model

__all__ = ["serve_model"]
