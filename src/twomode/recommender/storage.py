"""The model file: a ZIP archive of one JSON header and Arrow tables. docs/updates.md describes it."""

from functools import partial
from typing import Any

import pyarrow as pa

from twomode import io
from twomode.recommender.archive_graph import read_graph, write_graph
from twomode.recommender.archive_matrices import read_matrix, write_matrix
from twomode.recommender.models.base import Model
from twomode.recommender.models.registry import get_model_class

MODEL_FORMAT = io.ArchiveFormat("twomode recommender", version=2, noun="model")
check_model_path, check_model_target = MODEL_FORMAT.check_source, MODEL_FORMAT.check_target
is_model_file = MODEL_FORMAT.matches_file


def save_model(model: Model, path: io.PathLike) -> None:
    """Write `model` to `path` atomically."""
    with MODEL_FORMAT.create_archive(path, model.graph.sources) as (archive, header):
        header["settings"], matrices = model.export_state()
        header["counts_all_pairs"] = model.settings.counts_all_pairs
        header |= write_graph(archive, model.graph)
        for name, matrix in matrices.items():
            write_matrix(archive, name, matrix)


def load_model(path: io.PathLike) -> Model:
    """Read a model file. Raise InputError if it is missing, corrupt or of a newer version."""
    return MODEL_FORMAT.read_archive(path, _parse_model)


def _parse_model(tables: dict[str, pa.Table], header: dict[str, Any]) -> Model:
    graph = read_graph(tables, header)
    keywords = dict(header["settings"])
    counts_all_pairs = bool(header.get("counts_all_pairs", True))  # older files lack the key
    model_class = get_model_class(keywords.pop("method"))
    return model_class.restore(graph, keywords, counts_all_pairs, partial(read_matrix, tables))
