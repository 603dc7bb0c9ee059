"""Node markers, with their legend or colorbar."""

from collections.abc import Iterable

import numpy as np
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colorbar import Colorbar
from matplotlib.colors import Normalize
from matplotlib.legend import Legend
from matplotlib.lines import Line2D

from twomode.display import escape_control_characters
from twomode.plot.canvas import MUTED_COLOR, get_size_in_points, make_text_style
from twomode.plot.scene import (
    COLORMAP_NAME,
    MARKERS,
    MAX_KEY_LENGTH,
    Coloring,
    Sizing,
    format_short_number,
    truncate_middle,
)
from twomode.runtime import Floats

_SIZE_FACTOR, _MIN_LARGEST_DIAMETER = 1.4, 12


def draw_markers(ax: Axes, coloring: Coloring, xy: Floats, diameters: Floats) -> None:
    for marker in MARKERS:
        indices = [n for n, style in enumerate(coloring.styles) if style.marker == marker]
        if indices:
            area = diameters[indices] ** 2 * (1 if marker == "o" else 0.8)
            colors = [coloring.styles[n].color for n in indices]
            x, y = xy[indices].T
            ax.scatter(x, y, area, colors, marker=marker, edgecolors="white", linewidths=0.7, zorder=3)
    if coloring.value_range is not None:
        draw_colorbar(ax, ScalarMappable(Normalize(*coloring.value_range), COLORMAP_NAME), coloring.title)
    elif coloring.legend:
        _draw_legend(ax, coloring)


def apply_sizing(ax: Axes, sizing: Sizing, default_diameter: float) -> Floats:
    """Draw the key of `sizing`, and return each node's diameter in points."""
    max_diameter = max(_SIZE_FACTOR * default_diameter, _MIN_LARGEST_DIAMETER)
    present = np.sort(sizing.values[~np.isnan(sizing.values)])
    if len(present):
        middle = present[np.abs(present - (present[0] + present[-1]) / 2).argmin()]
        values = np.unique([present[0], middle, present[-1]])[::-1]
        handles = [
            Line2D([], [], ls="", marker="o", color=MUTED_COLOR, markersize=diameter, markeredgewidth=0)
            for diameter in max_diameter * sizing.scale_diameters(values)
        ]
        legend = Legend(
            ax,
            handles,
            ["-"] * len(handles),
            loc="lower left",
            bbox_to_anchor=(1, 0),
            labelspacing=max_diameter / 16,
            frameon=False,
            alignment="left",
        )
        _set_legend_texts(legend, sizing.title, map(format_short_number, values))
        ax.add_artist(legend).set_clip_on(False)
    return max_diameter * sizing.scale_diameters(sizing.values)


def _draw_legend(ax: Axes, coloring: Coloring) -> None:
    handles = [
        Line2D([], [], ls="", marker=style.marker, color=style.color, markersize=7)
        for style in coloring.legend
    ]
    legend = ax.legend(
        handles,
        ["-"] * len(handles),
        loc="upper left",
        bbox_to_anchor=(1, 1),
        frameon=False,
        alignment="left",
    )
    _set_legend_texts(legend, coloring.title, (group.name for group in coloring.legend))


def _set_legend_texts(legend: Legend, title: str, names: Iterable[str]) -> None:
    """Replace placeholder texts. Matplotlib would omit an entry whose name starts with an underscore."""
    legend.set_title("-")
    for text_artist, text in zip([legend.get_title(), *legend.get_texts()], [title, *names], strict=True):
        text_artist.set(text=truncate_middle(text, MAX_KEY_LENGTH), **make_text_style(9))


def draw_colorbar(ax: Axes, mappable: ScalarMappable, title: str) -> Colorbar:
    # An inset does not shrink the Axes, so it works with any layout engine.
    width = get_size_in_points(ax)[0]
    colorbar = ax.figure.colorbar(mappable, cax=ax.inset_axes((1 + 10 / width, 0.25, 10 / width, 0.5)))
    colorbar.set_label(truncate_middle(escape_control_characters(title), 40), **make_text_style(9))
    colorbar.ax.tick_params(labelsize=8)
    colorbar.outline.set_visible(False)
    return colorbar
