"""Update a model with new rows, or erase users from it, by refitting on its stored history."""

import glob
import os
from collections.abc import Hashable, Iterable
from pathlib import Path
from typing import Any

lazy from filelock import FileLock

from twomode.errors import InputError
from twomode.graph import Bipartite, erase_left_nodes, split_lineage, to_id_list
from twomode.recommender.models.base import Model
from twomode.recommender.models.registry import get_model_class, make_settings
from twomode.recommender.storage import check_model_path, check_model_target, load_model, save_model


def refit_model(model: Model, g: Bipartite, threads: int | None, progress: bool | None) -> Model:
    """Fit the settings of `model` to `g`."""
    settings = make_settings(**model.settings.to_keywords())
    return get_model_class(settings.method).fit(g, settings, threads, progress)


def update_model(
    path: str | os.PathLike[str],
    rows: Any = None,
    *,
    remove_users: Hashable | Iterable[Hashable] = (),
    on_repeat: str = "error",
    threads: int | None = None,
    **read_options: Any,
) -> Bipartite:
    """Add rows to a model file, or remove users from it, and refit it in place.

    Concurrent updates of one file run one after another, so none is lost. The file is replaced atomically.

    Parameters
    ----------
    path : str or path
        A file that `Recommender.save` wrote.
    rows : path, dataframe or list, optional
        The new rows, as for `Bipartite.add_edges`.
    remove_users : id or iterable of ids, optional
        The users to erase, after the rows are added. The text of an id, such as "7" for 7, is accepted.
    on_repeat : {"error", "skip", "add"}, default "error"
        What to do with a file or table whose rows the model already holds.
    threads : int, optional
        Defaults to the CPUs that the process may use.
    **read_options
        Keywords of `tm.read`, where the new rows differ from those that the model was fitted on.

    Returns
    -------
    Bipartite
        The model's new training graph.

    Raises
    ------
    InputError
        If the model or the rows cannot be read, or a user is unknown. The file is then unchanged.

    Examples
    --------
    >>> import tempfile, twomode as tm
    >>> with tempfile.TemporaryDirectory() as directory:
    ...     tm.Recommender(tm.datasets.toy()).save(f"{directory}/toy.twomode")
    ...     update_model(f"{directory}/toy.twomode", [("x9", "y1")], remove_users="x1").shape
    (8, 6)
    """
    users = to_id_list(remove_users)
    if rows is None and not users:
        raise InputError("There is nothing to update: give rows, or remove_users.")
    check_model_path(path)
    check_model_target(path)
    target = Path(path).expanduser().resolve()
    with FileLock(target.with_name(f".{target.name}.lock")):
        model = load_model(path)
        g = model.graph if rows is None else model.graph.add_edges(rows, on_repeat=on_repeat, **read_options)
        if users:
            g = erase_left_nodes(g, [_resolve_user(g, user) for user in users])
        save_model(refit_model(model, g, threads, None), target)
        # A killed process leaves its temporary file, which holds the histories of removed users too.
        for leftover in target.parent.glob(f".partial-{'?' * 8}-{glob.escape(target.name[-50:])}"):
            leftover.unlink(missing_ok=True)
    return g


def _resolve_user(g: Bipartite, user: Hashable) -> Hashable:
    """Return the id whose text is `user`, also among the nodes that a filter hides."""
    if not isinstance(user, str):
        return user
    base, _ = split_lineage(g)
    for nodes in (g.left, *(nodes for nodes in (base.left, base.right) if nodes.name == g.left.name)):
        if nodes.find_indices([node := nodes.resolve_text(user)])[0] >= 0:
            return node
    return user
