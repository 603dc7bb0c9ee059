import pytest


@pytest.fixture
def save_file(tmp_path):
    """A function that saves text or bytes and returns the path."""

    def save(content, name="in.csv"):
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return save


@pytest.fixture
def get_edge_weights():
    """A function that converts a graph to {(left, right): weight}."""
    return lambda graph: {(u, v): w for u, v, w in graph.to_pandas().itertuples(index=False)}
