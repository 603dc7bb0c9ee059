"""Reproducible PNG, SVG and PDF output."""

import warnings
from typing import Any

import matplotlib as mpl
from matplotlib.axes import Axes

from twomode.errors import InputError
from twomode.io import PathLike, check_output_path, open_atomically
from twomode.runtime import check_count, emit_warning, format_option

SUFFIXES = (".png", ".svg", ".pdf")
_SAVE_OPTIONS: dict[str, dict[str, Any]] = {
    "png": {"pil_kwargs": {"compress_level": 3}},  # a third faster than the default, and about as small
    "svg": {"metadata": {"Date": None}},
    "pdf": {"metadata": {"CreationDate": None}},
}


def save(ax: Axes, path: PathLike, *, dpi: int = 200) -> None:
    """Write the figure that contains `ax` as PNG, SVG or PDF. The same plot gives the same bytes.

    Parameters
    ----------
    ax : matplotlib.axes.Axes
        The result of a plot function.
    path : str or path-like
        The output file. Its suffix selects the format.
    dpi : int
        The resolution in dots per inch, from 30 to 1200.

    Raises
    ------
    InputError
        If `dpi` is out of range, or `path` has an unsupported suffix.

    Examples
    --------
    >>> import tempfile
    >>> import twomode as tm
    >>> with tempfile.TemporaryDirectory() as directory:
    ...     tm.plot.save(tm.plot.bipartite(tm.datasets.toy()), f"{directory}/toy.svg")
    """
    check_count("dpi", dpi, 30, required=True)
    if dpi > 1200:
        raise InputError(
            f"{format_option('dpi')} must be at most 1200, got {dpi}. For vector output, write SVG or PDF."
        )
    file_format = check_output_path(path, SUFFIXES)[1:]
    figure = ax.get_figure(root=True)
    assert figure is not None
    # Journals reject the Type 3 fonts that Matplotlib embeds by default.
    settings = mpl.rc_context({"pdf.fonttype": 42, "svg.hashsalt": "twomode"})
    with settings, open_atomically(path) as file, warnings.catch_warnings(record=True) as caught:
        warnings.filterwarnings("always", "Glyph")
        figure.savefig(file, format=file_format, dpi=dpi, **_SAVE_OPTIONS[file_format])
    messages = {str(warning.message) for warning in caught}
    glyph_messages = {message for message in messages if message.startswith("Glyph")}
    if glyph_messages:
        emit_warning(
            "Some characters are in no installed font and show as boxes. Install one, such as Noto Sans CJK."
        )
    for message in sorted(messages - glyph_messages):
        emit_warning(message)
