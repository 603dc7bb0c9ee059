"""Axes, text styles, titles and captions, shared by all plots."""

import textwrap
import warnings
from collections.abc import Iterable
from functools import cache
from typing import Any

import matplotlib as mpl
import numpy as np
from matplotlib.axes import Axes
from matplotlib.backend_bases import FigureCanvasBase
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties, fontManager
from matplotlib.layout_engine import ConstrainedLayoutEngine, TightLayoutEngine
from matplotlib.text import Annotation
from matplotlib.textpath import text_to_path
from matplotlib.transforms import IdentityTransform
lazy from matplotlib import pyplot

from twomode.display import escape_control_characters
from twomode.errors import InputError
from twomode.runtime import Floats

TEXT_COLOR, MUTED_COLOR = "#1f2328", "#59636e"

# Matplotlib's default font has no Chinese, Japanese or Korean glyphs. These ship with common systems.
_CJK_FONTS = ("Noto Sans CJK JP", "Microsoft YaHei", "Malgun Gothic", "Hiragino Sans", "Arial Unicode MS")
_CAPTION_SIZE, _TITLE_SIZE = 8, 12


def prepare_axes(ax: Axes | None, width: float, height: float) -> Axes:
    """Return `ax`, or if it is None the Axes of a new figure of `width` by `height` inches."""
    if ax is None:
        layout = ConstrainedLayoutEngine(h_pad=0.1, w_pad=0.1)
        return pyplot.subplots(figsize=(width, height), layout=layout)[1]
    get_size_in_points(ax)
    if type(ax.figure.canvas) is FigureCanvasBase:  # it would allocate a bitmap to measure each text
        FigureCanvasAgg(ax.figure.canvas.figure)
    return ax


def get_size_in_points(ax: Axes) -> Floats:
    if not isinstance(ax, Axes):
        raise InputError(f"ax must be one Matplotlib Axes, got {type(ax).__name__}.")
    return np.asarray(np.array(ax.bbox.size) * 72 / ax.figure.dpi)


def apply_layout(ax: Axes) -> Floats:
    """Run the figure's layout engine, and return the resulting size of `ax` in points.

    A figure without a layout engine is rearranged only if something would be clipped or overlapped.
    """
    figure = ax.get_figure(root=True)
    assert isinstance(figure, Figure)
    with warnings.catch_warnings(action="ignore"):  # the final draw repeats any relevant warning
        if (engine := figure.get_layout_engine()) is not None:
            engine.execute(figure)
        elif _overflows_layout(ax, figure):
            TightLayoutEngine().execute(figure)
    return get_size_in_points(ax)


def make_text_style(size: float, color: str = TEXT_COLOR, **overrides: Any) -> dict[str, Any]:
    """Return text properties that render user text literally: `$` does not start mathtext."""
    family = [*mpl.rcParams["font.family"], *_find_cjk_fonts()]
    return {
        "fontsize": size,
        "color": color,
        "family": family,
        "parse_math": False,
        "usetex": False,
    } | overrides


def draw_text(ax: Axes, x: float, y: float, text: str, **style: Any) -> None:
    """Draw `text` at data coordinates, centered by default and excluded from the layout."""
    style = {"ha": "center", "va": "center", **style}
    ax.annotate(text, (x, y), in_layout=False, **style)


@cache
def _find_cjk_fonts() -> list[str]:
    return sorted({font.name for font in fontManager.ttflist}.intersection(_CJK_FONTS))


def estimate_text_widths(texts: Iterable[str], size: float) -> Floats:
    """Estimate each text's width in points by summing character widths, which avoids slow typesetting."""
    family = tuple(make_text_style(size)["family"])
    return np.array(
        [size * sum(_measure_character(character, family) for character in text) for text in texts]
    )


def estimate_max_width(texts: Iterable[str], size: float) -> float:
    return float(estimate_text_widths(texts, size).max(initial=0))


@cache
def _measure_character(character: str, family: tuple[str, ...]) -> float:
    font = FontProperties(family=list(family), size=1)
    with warnings.catch_warnings(action="ignore"):  # drawing warns of a missing glyph; measuring need not
        return float(text_to_path.get_text_width_height_descent(character, font, False)[0])


def hide_frame(ax: Axes) -> None:
    ax.set(xticks=[], yticks=[])
    ax.spines[:].set_visible(False)


def add_title_and_caption(ax: Axes, title: object, notes: Iterable[str]) -> Axes:
    """Set the title, join `notes` into the caption, and update the layout so that neither is clipped."""
    heading = str(title).encode(errors="replace").decode()  # arguments may contain undecodable bytes
    for old_caption in [text for text in ax.texts if isinstance(text, _Caption)]:
        old_caption.remove()
    if caption := " ".join(filter(None, notes)):
        annotation = _Caption(caption, (0.5, 0), (0, -4), ("axes fraction", ax.xaxis.label), "offset points")
        annotation.set(
            ha="center",
            va="top",
            gid="caption",
            linespacing=1.4,
            **make_text_style(_CAPTION_SIZE, MUTED_COLOR),
        )
        annotation.set(transform=IdentityTransform(), clip_on=False)
        ax.add_artist(annotation)

    def wrap_texts(width: float) -> tuple[str, int]:
        return _wrap_text(heading, width, _TITLE_SIZE), _wrap_text(caption, width, _CAPTION_SIZE).count("\n")

    for _ in range(4):  # the layout changes the width, which changes the wrapping
        before = wrap_texts(get_size_in_points(ax)[0])
        ax.set_title(before[0], y=1, pad=10, **make_text_style(_TITLE_SIZE))
        if wrap_texts(apply_layout(ax)[0]) == before:
            break
    return ax


class _Caption(Annotation):
    """An annotation that wraps to the current width of its Axes. Matplotlib wraps to the figure's."""

    def get_text(self) -> str:
        assert isinstance(self.axes, Axes)
        return _wrap_text(super().get_text(), get_size_in_points(self.axes)[0], _CAPTION_SIZE)


def _wrap_text(text: str, width: float, size: float) -> str:
    return textwrap.fill(escape_control_characters(text), max(24, int(width / (0.56 * size))))


def _overflows_layout(ax: Axes, figure: Figure) -> bool:
    """Return whether `ax` with its decorations extends past the figure or overlaps another Axes."""
    box = ax.get_tightbbox()
    if box is None or ax.get_subplotspec() is None:
        return False
    other_boxes = [other.get_tightbbox() or other.bbox for other in figure.axes if other is not ax]
    inside = min(box.min) >= 0 and box.x1 <= figure.bbox.x1 and box.y1 <= figure.bbox.y1
    return not inside or box.count_overlaps(other_boxes) > 0
